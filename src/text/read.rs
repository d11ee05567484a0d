//! Text files, as editors and spreadsheets save them.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use itertools::Itertools;

/// Room for millions of clips, yet an archive given in place of a list is refused without being read.
const LARGEST: u64 = 1_000_000_000;

/// UTF-8, or the UTF-16 that a BOM announces, with `\n` for any line ending. Errors do not name the file.
pub fn read(path: &Path) -> Result<String> {
    ensure!(fs::metadata(path)?.len() <= LARGEST, "it is over 1 GB, too large to be a list or settings");
    let bytes = fs::read(path)?;
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    // As in UTF-16 without a BOM.
    let is_malformed = is_malformed || text.chars().take(2).contains(&'\0');
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    ensure!(
        !is_malformed,
        "line {} is not UTF-8 text; save the file as UTF-8, which spreadsheets call \"CSV UTF-8\"",
        1 + text.lines().position(|line| line.contains(char::REPLACEMENT_CHARACTER)).unwrap_or(0)
    );
    Ok(text)
}
