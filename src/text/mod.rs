//! Text on its way in and out, and wording that messages, tables and screens share.

pub mod csv;
mod read;
mod safe;

pub use read::read;
pub use safe::{one_line, printable};

/// `; did you mean "…"?` with the closest of `names`, or nothing when there are no names.
pub fn suggestion<'a>(typed: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    let typed = typed.to_lowercase();
    let likeness = |name: &str| strsim::jaro_winkler(&typed, &name.to_lowercase());
    let nearest = names.into_iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    nearest.map(|name| format!("; did you mean {name:?}?")).unwrap_or_default()
}

/// `1 clip`, `23,035 clips`.
pub fn count(n: usize, noun: &str) -> String {
    format!("{} {noun}{}", indicatif::HumanCount(n as u64), if n == 1 { "" } else { "s" })
}

/// `45s`, `2m 56s`, `3h 05m`.
pub fn duration(time: std::time::Duration) -> String {
    match time.as_secs() {
        seconds @ 0..60 => format!("{seconds}s"),
        seconds @ 60..3600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h {:02}m", seconds / 3600, seconds / 60 % 60),
    }
}
