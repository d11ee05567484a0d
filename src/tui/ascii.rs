//! A finished frame, turned into ASCII for terminals that have nothing else.

use std::env;

use ratatui::buffer::Buffer;

/// An unset locale says nothing: SSH often leaves it so.
pub fn is_needed() -> bool {
    let locale = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().flat_map(env::var).find(|locale| !locale.is_empty());
    locale.is_some_and(|locale| !locale.to_lowercase().contains("utf"))
}

pub fn convert(buffer: &mut Buffer) {
    for cell in buffer.content.iter_mut().filter(|cell| !cell.symbol().is_ascii()) {
        let likeness = cell.symbol().chars().next().map_or('?', likeness);
        cell.set_char(likeness);
    }
}

fn likeness(character: char) -> char {
    const BRAILLE: u32 = 0x2800;
    const UPPER_DOTS: u32 = 0b0001_1011;
    match character {
        '⠀'..='⣿' => match [UPPER_DOTS, !UPPER_DOTS].map(|half| (u32::from(character) - BRAILLE) & half != 0) {
            [true, true] => ':',
            [true, false] => '\'',
            [false, true] => '.',
            [false, false] => ' ',
        },
        '\u{a0}' => ' ',
        '─' | '┄' | '–' => '-',
        '│' | '┊' | '▏' | '▎' | '▍' => '|',
        '╭' | '╮' | '╰' | '╯' | '└' | '┤' | '✓' => '+',
        '█' | '▉' | '▊' | '▋' | '▌' | '▇' | '▆' | '▓' | '■' => '#',
        '▅' | '▄' | '▃' | '▒' | '━' => '=',
        '▂' | '▁' => '_',
        '░' | '·' => '.',
        '⋮' => ':',
        '…' | '±' => '~',
        '●' | '•' | '◆' => '*',
        '◌' => 'o',
        '✗' | '×' => 'x',
        '↑' => '^',
        '↓' | '▾' => 'v',
        '←' | '◂' => '<',
        '→' | '▸' => '>',
        _ => '?',
    }
}
