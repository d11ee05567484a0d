//! From what is typed in the form to a launch.

use itertools::Itertools;

use crate::experiment::Override;
use crate::worker::Wish;

/// Each `key=value`, with the spaces that people put around `=` and in lists taken out or kept within it.
pub fn words(text: &str) -> Vec<String> {
    let tidy = text.split('=').map(str::trim).join("=");
    let is_open = |word: &str| {
        word.ends_with(',')
            || word.matches('[').count() > word.matches(']').count()
            || word.matches(['"', '\'']).count() % 2 == 1
    };
    let joined = |word: String, next: String| {
        if is_open(&word) && !next.contains('=') { Ok(format!("{word} {next}")) } else { Err((word, next)) }
    };
    tidy.split_whitespace().map(String::from).coalesce(joined).collect()
}

/// `key=1,5,10` is a sweep.
pub fn change(word: &str) -> Result<Override, String> {
    let parse = |text: &str| text.parse::<Override>().map_err(|why| format!("{word}: {why}"));
    match word.trim_end_matches(',').split_once('=') {
        Some((_, "")) => Err(format!("{word} needs a value")),
        Some((key, values)) if values.contains(',') && !values.starts_with(['[', '"', '\'']) => {
            let values = values.split(',').map(|value| Ok::<_, String>(parse(&format!("{key}={value}"))?.value));
            let key = format!("sweep.{}", key.to_lowercase().trim_start_matches("sweep."));
            Ok(Override { key, value: values.try_collect()? })
        }
        _ => parse(word.trim_end_matches(',')),
    }
}

/// `1,2,3`, `1 2 3` or `1-3`. Nothing keeps the file's.
pub fn seeds(text: &str) -> Result<Option<Override>, String> {
    const MOST: u64 = 1000;
    let stretch = |word: &str| {
        let (first, last) = word.split_once('-').unwrap_or((word, word));
        let ends = first.parse::<u64>().ok().zip(last.parse::<u64>().ok());
        let ends = ends.filter(|&(first, last)| last.checked_sub(first).is_some_and(|more| more < MOST));
        ends.map(|(first, last)| first..=last).ok_or(format!("seeds: expected the like of 1,2,3 or 1-5, not {word:?}"))
    };
    let seeds: Vec<_> =
        text.split([',', ' ']).filter(|word| !word.is_empty()).map(stretch).flatten_ok().try_collect()?;
    Ok((!seeds.is_empty()).then(|| Override::seeds(&seeds)))
}

/// A compute, `slurm` or `local`, or one of each.
pub fn wish(text: &str) -> Result<Wish, String> {
    let mut wish = Wish::default();
    for word in text.to_lowercase().split([',', ' ']).filter(|word| !word.is_empty()) {
        match word {
            "slurm" | "local" => wish.slurm = Some(word == "slurm"),
            _ => wish.compute = Some(word.parse().map_err(|why| format!("{why:#}"))?),
        }
    }
    Ok(wish)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn changes_are_read_as_people_type_them() {
        let read = |text| {
            let changes =
                words(text).into_iter().map(|word| change(&word).map(|set| format!("{}={}", set.key, set.value)));
            changes.map(|it| it.unwrap_or_else(|why| why)).join(" ")
        };
        assert_eq!(read("Adapt.Identity = 1, 2.5,10  adapt.cycle=5"), "sweep.adapt.identity=[1,2.5,10] adapt.cycle=5");
        assert_eq!(read("a=1, b=gan,cyclegan sweep.c=[1, 2]"), r#"a=1 sweep.b=["gan","cyclegan"] sweep.c=[1,2]"#);
        assert_eq!(read("corpus.path='my data, new' b="), r#"corpus.path="my data, new" b= needs a value"#);
        assert_eq!(seeds("1-3, 7").unwrap().unwrap().value.to_string(), "[1,2,3,7]");
        assert!(["3-1", "x", "1-99999"].iter().all(|text| seeds(text).is_err()));
    }
}
