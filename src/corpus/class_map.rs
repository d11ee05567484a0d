//! Which classes of one corpus are classes of another.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};

use super::{Corpus, names};
use crate::text::suggestion;

/// The scenes that TAU and CAS share under different names.
const TAU_TO_CAS: [(&str, &str); 2] = [("park", "Urban park"), ("street_traffic", "Traffic street")];

/// For each class of `from`, its class in `to`. `given` overrides what the names suggest, and `""` drops a class.
pub fn class_map(from: &Corpus, to: &Corpus, given: &BTreeMap<String, String>) -> Result<Vec<Option<usize>>> {
    let as_in_cas = |name: &str| TAU_TO_CAS.iter().find(|(tau, _)| alike(tau, name)).and_then(|(_, cas)| find(to, cas));
    let mut map: Vec<_> = from.classes.iter().map(|name| find(to, name).or_else(|| as_in_cas(name))).collect();
    for (theirs, ours) in given {
        map[require(from, theirs)?] = if ours.is_empty() { None } else { Some(require(to, ours)?) };
    }
    ensure!(
        map.iter().any(Option::is_some),
        "{} shares no class with {}; say which of [{}] is which of [{}]",
        from.root.display(),
        to.root.display(),
        from.classes.join(", "),
        to.classes.join(", ")
    );
    Ok(map)
}

fn require(corpus: &Corpus, name: &str) -> Result<usize> {
    find(corpus, name).with_context(|| {
        let nearest = suggestion(name, corpus.classes.iter().map(String::as_str));
        format!("{} has no class {name:?}{nearest}", corpus.root.display())
    })
}

fn find(corpus: &Corpus, name: &str) -> Option<usize> {
    let exact = corpus.classes.iter().position(|class| class == name);
    exact.or_else(|| corpus.classes.iter().position(|class| alike(class, name)))
}

fn alike(a: &str, b: &str) -> bool {
    let plain = |name: &str| names::key(name).replace([' ', '-', '_'], "");
    plain(a) == plain(b)
}
