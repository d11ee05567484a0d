//! Users' text, made unable to steer the terminal.

/// Replaces control characters but the line feed, and those that reorder what is shown after them.
pub fn printable(text: &str) -> String {
    let steers =
        |c: char| c.is_control() && c != '\n' || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.replace(steers, "\u{fffd}")
}

/// As [`printable`], for a name or a cell, which must not pass for several lines.
pub fn one_line(text: &str) -> String {
    printable(&text.replace('\n', " "))
}
