"""A screen as tmux captures it, drawn in SVG. Blocks, dots and rules are shapes, so that no font has to have them."""

import html
import itertools
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

WIDTH, HEIGHT = 8, 16
FONT = 'font-family="DejaVu Sans Mono, Menlo, Consolas, monospace" font-size="13.28"'
# Left, top, right and bottom, in a cell.
Box = tuple[float, float, float, float]
BLOCKS: dict[str, list[Box]] = {
    "▀": [(0, 0, 8, 8)],
    "─": [(0, 8, 8, 9)],
    "│": [(4, 0, 5, 16)],
    "┤": [(4, 0, 5, 16), (0, 8, 4, 9)],
    **{sign: [(4, 8, 5, 16), (left, 8, right, 9)] for sign, left, right in [("╭", 4, 8), ("╮", 0, 5)]},
    **{sign: [(4, 0, 5, 8), (left, 8, right, 9)] for sign, left, right in [("╰", 4, 8), ("└", 4, 8), ("╯", 0, 5)]},
    **{sign: [(0, 14 - 2 * index, 8, 16)] for index, sign in enumerate("▁▂▃▄▅▆▇█")},
    **{sign: [(0, 0, index + 1, 16)] for index, sign in enumerate("▏▎▍▌▋▊▉")},
}
BRAILLE = 0x2800
DOTS = [(1, 1), (1, 5), (1, 9), (5, 1), (5, 5), (5, 9), (1, 13), (5, 13)]


@dataclass(frozen=True)
class Style:
    ink: str = "#d0d0d0"
    paper: str = "#1c1c1c"
    bold: bool = False
    underlined: bool = False
    reversed: bool = False

    def after(self, sequence: str) -> "Style":
        style, codes = self, (int(code or 0) for code in sequence.split(";"))
        for code in codes:
            match code:
                case 0:
                    style = Style()
                case 1 | 4 | 7:
                    bold, underlined, back = style.bold or code == 1, style.underlined or code == 4, code == 7
                    style = replace(style, bold=bold, underlined=underlined, reversed=style.reversed or back)
                case 39 | 49:
                    style = replace(style, ink=Style.ink) if code == 39 else replace(style, paper=Style.paper)
                case 38 | 48:
                    _, chosen = next(codes), colour(next(codes))
                    style = replace(style, ink=chosen) if code == 38 else replace(style, paper=chosen)
        return style

    def colours(self) -> tuple[str, str]:
        return (self.paper, self.ink) if self.reversed else (self.ink, self.paper)


def colour(index: int) -> str:
    """Of xterm's 256, from 16 on."""
    cube = [(index - 16) // step % 6 for step in (36, 6, 1)]
    levels = [8 + 10 * (index - 232)] * 3 if index >= 232 else [level and 55 + 40 * level for level in cube]
    return "#" + bytes(levels).hex()


def rows(screen: str) -> Iterator[list[tuple[str, Style]]]:
    style = Style()
    for line in screen.splitlines():
        cells = []
        for sequence, sign in re.findall(r"\x1b\[([0-9;]*)m|(.)", line):
            if sign:
                cells.append((sign, style))
            else:
                style = style.after(sequence)
        yield cells


def boxes(sign: str) -> list[Box]:
    if 0 <= (dots := ord(sign) - BRAILLE) < 256:
        return [(x, y, x + 2.4, y + 2.4) for bit, (x, y) in enumerate(DOTS) if dots >> bit & 1]
    return BLOCKS.get(sign, [])


def to_svg(screen: str, size: tuple[int, int]) -> str:
    papers: dict[str, str] = defaultdict(str)
    inks: dict[str, str] = defaultdict(str)
    texts = []

    def outline(x: int, y: int, box: Box) -> str:
        left, top, right, bottom = box
        return f"M{x * WIDTH + left:g} {y * HEIGHT + top:g}h{right - left:g}v{bottom - top:g}h{left - right:g}z"

    for y, cells in enumerate(rows(screen)):
        for style, group in itertools.groupby(enumerate(cells), key=lambda cell: cell[1][1]):
            signs, (ink, paper) = [(x, sign) for x, (sign, _) in group], style.colours()
            papers[paper] += outline(signs[0][0], y, (0, 0, WIDTH * len(signs), HEIGHT))
            inks[ink] += "".join(outline(x, y, box) for x, sign in signs for box in boxes(sign))
            if style.underlined:
                inks[ink] += outline(signs[0][0], y, (0, HEIGHT - 1, WIDTH * len(signs), HEIGHT))
            for x, sign in signs:
                if not boxes(sign) and not sign.isspace():
                    texts.append(((y, ink, style.bold), x, sign))

    def text(y: int, ink: str, bold: bool, letters: list[tuple[int, str]]) -> str:
        spans = "".join(f'<tspan x="{x * WIDTH}">{html.escape(word)}</tspan>' for x, word in words(letters))
        weight = ' font-weight="bold"' if bold else ""
        return f'<text y="{y * HEIGHT + 12}" fill="{ink}"{weight}>{spans}</text>'

    lines = itertools.groupby(texts, key=lambda letter: letter[0])
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {size[0] * WIDTH} {size[1] * HEIGHT}" {FONT}>',
        *(f'<path fill="{fill}" d="{path}" shape-rendering="crispEdges"/>' for fill, path in papers.items()),
        *(f'<path fill="{fill}" d="{path}" shape-rendering="crispEdges"/>' for fill, path in inks.items() if path),
        *(text(y, ink, bold, [letter[1:] for letter in letters]) for (y, ink, bold), letters in lines),
    ]
    return "\n".join([*parts, "</svg>\n"])


def words(letters: list[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """Each is placed by itself, so that a font of another width does not shift a line."""
    for _, word in itertools.groupby(enumerate(letters), key=lambda letter: letter[1][0] - letter[0]):
        places, signs = zip(*(letter for _, letter in word), strict=True)
        yield places[0], "".join(signs)
