//! A mistake in a settings file, and where it is.

use std::fmt;

use itertools::Itertools;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::text::suggestion;

#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    /// A file, or a flag of the command line.
    pub source: String,
    pub line: Option<usize>,
    pub message: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    pub source: String,
    pub line: Option<usize>,
}

impl Place {
    pub fn whole(source: &str) -> Self {
        Self { source: source.into(), line: None }
    }

    pub fn within(source: &str, text: &str, offset: Option<usize>) -> Self {
        let line = offset.map(|offset| 1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count());
        Self { source: source.into(), line }
    }

    pub fn fault(&self, message: impl fmt::Display) -> Fault {
        Fault { source: self.source.clone(), line: self.line, message: message.to_string() }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        write!(f, "{}{line}: {}", self.source, self.message)
    }
}

impl std::error::Error for Fault {}

/// Fails with the dotted key at fault and what is wrong there. A choice may be in any letter case, as `CycleGAN` is.
pub fn deserialize<T: DeserializeOwned>(mut tree: Value) -> Result<T, (String, String)> {
    let error = match serde_path_to_error::deserialize(&tree) {
        Ok(settings) => return Ok(settings),
        Err(error) => error,
    };
    let (key, message) = (error.path().to_string(), error.inner().to_string());
    // serde quotes the unknown name, then the known ones, in backticks.
    let names = message.split('`').skip(1).step_by(2).collect_vec();
    let message = match (message.split_whitespace().next_array(), names.split_first()) {
        (Some(["unknown", "field"]), Some((typed, known))) => {
            format!("unknown key{}", suggestion(typed, known.to_vec()))
        }
        (Some(["unknown", "variant"]), Some((typed, known))) => {
            let meant = known.iter().find(|name| name.eq_ignore_ascii_case(typed.trim()));
            let place = tree.pointer_mut(&format!("/{}", key.replace('.', "/")));
            if let Some((place, &meant)) = place.zip(meant).filter(|(place, meant)| **place != **meant) {
                *place = meant.into();
                return deserialize(tree);
            }
            format!("unknown value {typed:?}{}", suggestion(typed, known.to_vec()))
        }
        _ => message.replace("usize", "a whole number").replace("u64", "a whole number").replace("f64", "a number"),
    };
    Err((key, message))
}
