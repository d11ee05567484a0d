//! Fitting text into cells. All text from users and their files passes through here.

use std::mem;

use itertools::Itertools;
use ratatui::text::Text;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::text::{one_line, printable};

/// One line of at most `width` cells. The middle goes, as names tend to differ at their ends.
pub fn shorten(text: &str, width: usize) -> String {
    let text = one_line(text);
    if text.width() <= width {
        return text;
    }
    let Some(room) = width.checked_sub(1) else { return String::new() };
    let head = within(text.chars(), room.div_ceil(2));
    let tail = within(text.chars().rev(), room / 2);
    head.into_iter().chain(['…']).chain(tail.into_iter().rev()).collect()
}

/// One line of exactly `width` cells.
pub fn fit(text: &str, width: usize) -> String {
    let text = shorten(text, width);
    let padding = " ".repeat(width.saturating_sub(text.width()));
    text + &padding
}

/// Breaks lines between words, and within a word that is longer than a line.
pub fn wrap(text: &str, width: u16) -> Text<'static> {
    let (width, mut lines) = (usize::from(width), Vec::new());
    for paragraph in printable(&text.replace('\t', "  ")).lines() {
        let mut line = String::new();
        for word in paragraph.split_inclusive(' ') {
            let mut used = line.width();
            if used > 0 && word != " " && used + word.trim_end().width() > width {
                lines.push(mem::take(&mut line));
                used = 0;
            }
            for character in word.chars() {
                if used > 0 && used + cells(character) > width && character != ' ' {
                    lines.push(mem::take(&mut line));
                    used = 0;
                }
                line.push(character);
                used += cells(character);
            }
        }
        lines.push(line);
    }
    lines.iter().map(|line| line.trim_end().to_owned()).collect()
}

/// Short entries side by side, `gap` cells apart, in as many lines as it takes.
pub fn entries(entries: impl Iterator<Item = String>, gap: usize, width: u16) -> Text<'static> {
    // The spaces within an entry do not break.
    wrap(&entries.map(|entry| entry.replace(' ', "\u{a0}")).join(&" ".repeat(gap)), width)
}

fn within(characters: impl Iterator<Item = char>, width: usize) -> Vec<char> {
    let mut used = 0;
    let fits = |&character: &char| {
        used += cells(character);
        used <= width
    };
    characters.take_while(fits).collect()
}

fn cells(character: char) -> usize {
    character.width().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_begin_alike_stay_apart() {
        for width in 3..14 {
            assert_ne!(shorten("metro", width), shorten("metro_station", width));
        }
    }

    #[test]
    fn widths_are_in_cells_and_escapes_are_disarmed() {
        assert_eq!(fit("地下鉄の駅", 6), "地…駅 ");
        assert_eq!(wrap("a \u{1b}[2J /a/long/path", 6).to_string(), "a \u{fffd}[2J\n/a/lon\ng/path");
    }
}
