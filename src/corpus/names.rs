//! The names of classes, devices, pairs, groups and files, as people type them.

use std::collections::{BTreeMap, HashMap};
use std::mem;

use itertools::Itertools;
use unicode_normalization::UnicodeNormalization;

use crate::text::printable;

/// Equal for spellings that differ only in letter case, spacing, width or how accents are encoded.
pub fn key(name: &str) -> String {
    // Normalising is slow, and most names are ASCII.
    let plain = if name.is_ascii() { tidy(name) } else { tidy(&name.nfkc().collect::<String>()) };
    plain.to_lowercase()
}

/// Gives each name the commonest of its spellings. Returns the others, each with the one that replaced it.
pub fn unify<'a>(names: impl Iterator<Item = &'a mut String>) -> BTreeMap<String, String> {
    let mut names = names.collect_vec();
    names.iter_mut().for_each(|name| **name = tidy(name));
    let counts = names.iter().map(|name| name.as_str()).counts();
    let rarest_first = counts.into_iter().sorted_unstable_by_key(|&(name, count)| (count, name));
    let commonest: HashMap<_, _> = rarest_first.map(|(name, _)| (key(name), name.to_owned())).collect();
    let replaced = names.into_iter().filter_map(|name| {
        let common = Some(&commonest[&key(name)]).filter(|common| *common != name)?;
        Some((mem::replace(name, common.clone()), common.clone()))
    });
    replaced.collect()
}

/// Each name once, in natural order.
pub fn distinct<'a>(names: impl Iterator<Item = &'a str>) -> Vec<String> {
    names.unique().sorted_by_cached_key(|name| natural(name)).map(Into::into).collect()
}

/// A key that sorts `s2` before `s10`.
pub fn natural(name: &str) -> (String, String) {
    let runs = name.chars().chunk_by(char::is_ascii_digit);
    let padded = runs.into_iter().map(|(digits, run)| {
        let run = run.collect::<String>().to_lowercase();
        if digits { format!("{run:0>20}") } else { run }
    });
    (padded.collect(), name.to_owned())
}

/// Pasting and fixed-width exports leave these. Joiners are not among them, as some scripts spell with those.
pub fn is_invisible(c: char) -> bool {
    let sets_direction = matches!(c, '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    sets_direction || matches!(c, '\0' | '\u{ad}' | '\u{200b}' | '\u{2060}' | '\u{feff}')
}

/// One printable line with single spaces and composed accents.
fn tidy(name: &str) -> String {
    if name.bytes().all(|byte| byte.is_ascii_graphic()) {
        return name.into();
    }
    let visible: String = name.chars().filter(|&c| !is_invisible(c)).nfc().collect();
    printable(&visible.split_whitespace().join(" "))
}
