//! The recording that a file stem names, in the naming schemes of published corpora and of slicing tools.

use std::iter;

use itertools::Itertools;

/// Before a slice's number, as in `market_chunk03`.
const SLICE_WORDS: [&str; 5] = ["segment", "seg", "slice", "chunk", "part"];
const SEPARATORS: [char; 4] = ['_', '-', ' ', '.'];
/// ESC and UrbanSound name a recording by its Freesound id.
const MIN_FREESOUND_DIGITS: usize = 3;

/// By any published scheme but TAU's, which ordinary names can match.
pub fn parse_published(stem: &str) -> Option<String> {
    let freesound_id = split_affixes(stem).find_map(|part| parse_esc(part).or_else(|| parse_urbansound(part)));
    freesound_id.or_else(|| parse_tut(stem)).or_else(|| parse_cochlscene(stem))
}

/// `stem`, then its parts, since a hyphenated name may have gained a prefix or a suffix: `bus_1-1000-A-0_aug`.
fn split_affixes(stem: &str) -> impl Iterator<Item = &str> {
    iter::once(stem).chain(stem.split(['_', ' ', '.']))
}

/// `fold-recording-take`, then the class in ESC-50: `2-122104-B-0`.
fn parse_esc(name: &str) -> Option<String> {
    name.split('-').tuple_windows().find_map(|(fold, recording, take)| {
        let is_take = matches!(take.as_bytes(), [b'A'..=b'Z']);
        (fold.len() == 1 && is_number(fold) && is_freesound_id(recording) && is_take).then(|| recording.into())
    })
}

/// `recording-class-occurrence-slice`: `100263-2-0-117`. A date with a counter has the same form.
fn parse_urbansound(name: &str) -> Option<String> {
    let fields = name.split('-').skip_while(|field| !is_number(field)).take_while(|field| is_number(field));
    let (recording, class, occurrence, _slice) = fields.collect_tuple()?;
    (is_freesound_id(recording) && !is_date(recording, class, occurrence)).then(|| recording.into())
}

/// `scene-city-location-segment`, then any part, device and suffix: `bus-lyon-1001-40001-a`.
pub fn parse_tau(stem: &str) -> Option<String> {
    let fields = stem.split('-').collect_vec();
    let is_name = |field: &str| field.starts_with(char::is_alphabetic);
    let start = fields.iter().position(|field| !is_name(field))?.checked_sub(1).filter(|&start| start > 0)?;
    let [city, location, segment, ..] = fields[start..] else { return None };
    let is_match = is_number(location) && is_number(segment) && !is_year_and_month(location, segment);
    is_match.then(|| format!("{city}-{location}"))
}

/// `recording_start_end`, in TUT 2016 and 2017: `b020_90_100`.
fn parse_tut(stem: &str) -> Option<String> {
    let (recording, start, end) = stem.split('_').collect_tuple()?;
    let number = recording.strip_prefix(|c: char| c.is_ascii_lowercase())?;
    (number.len() == 3 && [number, start, end].into_iter().all(is_number)).then(|| recording.into())
}

/// `user0138_14982408` from `Bus_user0138_14982408_001`. One user records many places.
pub fn parse_cochlscene(stem: &str) -> Option<String> {
    let (_segment, number, user) = stem.rsplit('_').next_tuple()?;
    user.starts_with("user").then(|| format!("{user}_{number}"))
}

/// `market` from `market_chunk03` or `market-Part-3`.
pub fn strip_slice_suffix(stem: &str) -> Option<&str> {
    let unnumbered = stem.trim_end_matches(|c: char| c.is_ascii_digit());
    let (prefix, word) = unnumbered.trim_end_matches(SEPARATORS).rsplit_once(SEPARATORS)?;
    let is_slice_word = SLICE_WORDS.iter().any(|slice_word| word.eq_ignore_ascii_case(slice_word));
    (is_slice_word && unnumbered != stem).then_some(prefix)
}

/// `market` from `market_012`.
pub fn strip_number(stem: &str) -> Option<&str> {
    let (prefix, number) = stem.rsplit_once(SEPARATORS)?;
    (is_number(number) && !prefix.is_empty() && !ends_with_date(stem)).then_some(prefix)
}

/// A name that ends in two numbers, which may be times: `rec12_10_20` or `rec12-0.5-1.5`.
pub struct TimeRange<'a> {
    pub prefix: &'a str,
    pub start: f64,
    pub end: f64,
}

pub fn parse_time_range(stem: &str) -> Option<TimeRange<'_>> {
    let (end, start, prefix) = stem.rsplitn(3, ['_', '-']).collect_tuple()?;
    let range = TimeRange { prefix, start: start.parse().ok()?, end: end.parse().ok()? };
    (!ends_with_date(stem)).then_some(range)
}

fn ends_with_date(stem: &str) -> bool {
    stem.rsplit(SEPARATORS).next_tuple().is_some_and(|(day, month, year)| month.len() == 2 && is_date(year, month, day))
}

fn is_date(year: &str, month: &str, day: &str) -> bool {
    is_year_and_month(year, month) && matches!(day.parse(), Ok(1..=31))
}

fn is_year_and_month(year: &str, month: &str) -> bool {
    matches!(year.parse(), Ok(1970..=2100)) && matches!(month.parse(), Ok(1..=12))
}

fn is_freesound_id(field: &str) -> bool {
    field.len() >= MIN_FREESOUND_DIGITS && is_number(field)
}

fn is_number(field: &str) -> bool {
    !field.is_empty() && field.bytes().all(|byte| byte.is_ascii_digit())
}
