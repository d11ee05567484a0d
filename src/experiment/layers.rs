//! Settings by dotted key, each with its place, laid over one another: `extends`, the file, then `--set`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use itertools::Itertools;
use serde::Deserialize;
use serde_json::Value;
use toml::de::ValueDeserializer;

use super::fault::{Fault, Place};
use super::{Sources, naming, syntax};
use crate::text;

const DEEPEST_EXTENDS: usize = 16;
pub const SWEEP: &str = "sweep.";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Layers(pub BTreeMap<String, (Value, Place)>);

/// `KEY=VALUE` from the command line. A value that is not TOML is a string.
#[derive(Clone, Debug, PartialEq)]
pub struct Override {
    pub key: String,
    pub value: Value,
}

impl Override {
    pub fn seeds(seeds: &[u64]) -> Self {
        Self { key: format!("{SWEEP}seed"), value: seeds.into() }
    }
}

impl FromStr for Override {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (key, value) = text.split_once('=').ok_or("expected KEY=VALUE, such as adapt.identity=2.5")?;
        let parsed = ValueDeserializer::parse(value.trim()).and_then(Value::deserialize);
        if parsed.as_ref().is_ok_and(Value::is_object) {
            return Err("set one key at a time, such as adapt.identity=2.5");
        }
        let (key, mut value) = (key.trim().to_lowercase(), parsed.unwrap_or_else(|_| value.trim().into()));
        syntax::tidy(&key, &mut value)?;
        Ok(Self { key, value })
    }
}

impl Layers {
    /// One file, named `source` in faults.
    pub fn read(path: &Path, source: &str) -> Result<Self, Fault> {
        syntax::parse(&text::read(path).map_err(|why| Place::whole(source).fault(why))?, source)
    }

    /// A file and those that it extends, the furthest first.
    pub fn chain(path: &Path, root: &Path, sources: &mut Sources) -> Result<Vec<Self>, Fault> {
        let (mut chain, mut seen, mut path) = (Vec::new(), Vec::new(), PathBuf::from(path));
        sources.note(&path);
        loop {
            let mut layer = Self::read(&path, &path.strip_prefix(root).unwrap_or(&path).to_string_lossy())?;
            let extends = layer.0.remove("extends");
            chain.insert(0, layer);
            let Some((name, place)) = extends else { return Ok(chain) };
            let name = name.as_str().ok_or_else(|| place.fault("extends takes a file's name"))?;
            seen.extend(path.canonicalize());
            path = naming::beside(&path, name);
            sources.note(&path);
            let next = path.canonicalize().ok().filter(|next| next.is_file());
            let next = next.ok_or_else(|| place.fault(format!("extends {name:?}, which is not there")))?;
            if let Some(start) = seen.iter().position(|file| *file == next) {
                let circle = seen[start..].iter().chain([&next]).filter_map(|file| Some(file.file_name()?.display()));
                return Err(place.fault(format!("extends goes in a circle: {}", circle.format(" -> "))));
            }
            if chain.len() > DEEPEST_EXTENDS {
                return Err(place.fault(format!("extends goes more than {DEEPEST_EXTENDS} files deep")));
            }
        }
    }

    /// A value replaces an earlier sweep of its key.
    pub fn cover(&mut self, upper: Self) {
        self.0.retain(|key, _| key.strip_prefix(SWEEP).is_none_or(|swept| !upper.0.contains_key(swept)));
        self.0.extend(upper.0);
    }

    /// The nested tables of `tree`, with these settings put in.
    pub fn tree(&self, mut tree: Value) -> Result<Value, Fault> {
        for (key, (value, place)) in &self.0 {
            let mut node = &mut tree;
            for part in key.split('.') {
                let table = node.as_object_mut().ok_or_else(|| place.fault(format!("{key}: unknown key")))?;
                node = table.entry(part).or_insert_with(|| Value::Object(Default::default()));
            }
            *node = value.clone();
        }
        Ok(tree)
    }

    /// Blames the line that set `key`, or one inside it; failing that, `otherwise`.
    pub fn blame(&self, (key, why): (String, String), otherwise: &Place) -> Fault {
        let inside = || self.0.iter().find(|(other, _)| other.starts_with(&format!("{key}."))).map(|(_, set)| set);
        self.0.get(&key).or_else(inside).map_or(otherwise, |(_, place)| place).fault(format!("{key}: {why}"))
    }
}

impl From<&Override> for Layers {
    fn from(set: &Override) -> Self {
        Self(BTreeMap::from([(set.key.clone(), (set.value.clone(), Place::whole("--set")))]))
    }
}
