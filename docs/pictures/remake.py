"""Remakes the pictures in this folder from the real screen. It needs tmux.

    python3 docs/pictures/remake.py --program target/release/sceneshift --workspace small

The workspace is that of docs/results.md, with its runs finished.
"""

import argparse
import itertools
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from screen import to_svg

PATIENCE = 60


@dataclass(frozen=True)
class Shot:
    name: str
    keys: str
    """As tmux names them."""
    shows: str
    size: tuple[int, int] | None = None
    """In the docs, if it is there."""


CYCLEGAN = "j j j j j"
SHOTS = [
    Shot("runs", CYCLEGAN, "Validation", (120, 32)),
    Shot("launch", f"{CYCLEGAN} n ident Tab 1,5,10 Tab 1-3", "reused", (100, 20)),
    Shot("curves", "j j j Space j j 2 a ] ] ] , , , , , , , , ,", "seeds)", (120, 34)),
    Shot("confusion", f"{CYCLEGAN} 3 w", "taken for", (120, 24)),
    Shot("difference", f"3 b {CYCLEGAN} l l l l l", "less na"),
    Shot("clips", f"{CYCLEGAN} 3 w Enter", "votes"),
    Shot("compare", "Space j Space j Space j Space j Space j Space j Space 4 k k k k k k b l l o", "Best", (120, 20)),
    Shot("settings", "4 ] ]", "differ"),
    Shot("sweep", "/ eat-thr Enter 4 ] ] ]", "Best"),
    Shot("thresholds", "/ eat-thr Enter 5 j", "Retrained", (120, 32)),
    Shot("spectra", f"{CYCLEGAN} 6 d d l l", "Adapted", (120, 36)),
    Shot("means", f"{CYCLEGAN} 6 ]", "After adaptation"),
    Shot("tsne", f"{CYCLEGAN} 6 ] ]", "After adaptation", (120, 32)),
    Shot("log", f"{CYCLEGAN} 7", "finished"),
    Shot("help", "2 ?", "Keys in"),
]


def capture(program: Path, workspace: Path, keys: list[str], shows: str, size: tuple[int, int]) -> str:
    with tempfile.TemporaryDirectory() as folder:

        def tmux(*args: str | Path) -> str:
            command: list[str | Path] = ["tmux", "-u", "-f", "/dev/null", "-S", f"{folder}/socket", *args]
            return subprocess.run(command, capture_output=True, text=True, check=True).stdout

        def settle(text: str) -> str:
            last, deadline = "", time.monotonic() + PATIENCE
            while (screen := tmux("capture-pane", "-p", "-e", "-N")) != last or text not in screen:
                if time.monotonic() > deadline:
                    raise TimeoutError(f"never saw {text!r}:\n{tmux('capture-pane', '-p')}")
                last = screen
                time.sleep(0.15)
            return screen

        variables = ["LC_ALL=C.UTF-8", "TERM=tmux-256color", "NO_COLOR=", f"XDG_STATE_HOME={folder}"]
        tmux("new-session", "-d", "-x", str(size[0]), "-y", str(size[1]), "env", *variables, program, "-C", workspace)
        try:
            settle("finished")
            for key in keys:
                tmux("send-keys", key)
                # Keys that complete or step act on what has been read by then.
                if key in ("n", "2", "6", "d"):
                    settle("")
            return settle(shows)
        finally:
            tmux("kill-server")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--program", type=Path, required=True)
    parser.add_argument("--workspace", type=Path, required=True)
    parser.add_argument("--every", type=Path, metavar="DIR", help="every view instead, small and large, dark and light")
    args = parser.parse_args()

    pictures = [(Path(__file__).with_name(f"{shot.name}.svg"), shot, shot.size, "") for shot in SHOTS if shot.size]
    if args.every:
        args.every.mkdir(parents=True, exist_ok=True)
        looks = itertools.product(SHOTS, [(80, 24), (200, 50)], [("dark", ""), ("light", "t")])
        pictures = [(args.every / f"{it.name}-{size[0]}-{name}.svg", it, size, key) for it, size, (name, key) in looks]
    for file, shot, size, theme in pictures:
        screen = capture(
            args.program.resolve(), args.workspace, f"{theme} PPage PPage {shot.keys}".split(), shot.shows, size
        )
        file.write_text(to_svg(screen, size), encoding="utf-8")


if __name__ == "__main__":
    main()
