//! TOML as people type it, to settings by dotted key.

use std::{env, mem};

use serde::Deserialize;
use serde_json::Value;
use toml::de::{DeTable, DeValue, ValueDeserializer};

use super::fault::{Fault, Place};
use super::layers::Layers;

/// How the keys end whose values are paths.
const PATHS: [&str; 6] = ["path", "folder", "checkpoint", "extends", "runs", "cache"];
/// What word processors and Chinese keyboards put in place of TOML's punctuation.
const LOOK_ALIKES: [char; 11] = ['“', '”', '‘', '’', '\u{a0}', '\u{3000}', '\u{200b}', '＝', '，', '−', '–'];
const BACKSLASH: &str = "between double quotes a backslash starts an escape, so write paths with /";

/// `source` names the text in faults.
pub fn parse(text: &str, source: &str) -> Result<Layers, Fault> {
    let place = |offset| Place::within(source, text, offset);
    let table = DeTable::parse(text).map_err(|why| {
        let place = place(why.span().map(|at| at.start));
        let line = place.line.and_then(|line| text.lines().nth(line - 1));
        place.fault(format!("{}{}", why.message(), line.and_then(hint).unwrap_or_default()))
    })?;

    let (mut layers, mut tables) = (Layers::default(), vec![(String::new(), table.into_inner())]);
    while let Some((prefix, table)) = tables.pop() {
        for (key, value) in table {
            let (place, key) = (place(Some(key.span().start)), format!("{prefix}{}", key.get_ref().to_lowercase()));
            if let DeValue::Table(inner) = value.get_ref() {
                tables.push((format!("{key}."), inner.clone()));
                continue;
            }
            let mut value = Value::deserialize(ValueDeserializer::from(value)).map_err(|e| place.fault(e.message()))?;
            tidy(&key, &mut value).map_err(|why| place.fault(format!("{key}: {why}")))?;
            if layers.0.insert(key.clone(), (value, place.clone())).is_some() {
                return Err(place.fault(format!("{key} is set twice")));
            }
        }
    }
    Ok(layers)
}

/// Makes paths this machine's, and refuses values that TOML reads as something else than was meant.
pub fn tidy(key: &str, value: &mut Value) -> Result<(), &'static str> {
    match value {
        // What `nan` and `inf` have become, and would pass for a setting left out.
        Value::Null => Err("expected a finite number"),
        Value::Array(values) => values.iter_mut().try_for_each(|value| tidy(key, value)),
        // Its keys are the user's own names.
        Value::Object(_) if key == "classes" => Ok(()),
        Value::Object(table) => {
            let keys = table.len();
            *table = mem::take(table).into_iter().map(|(key, value)| (key.to_lowercase(), value)).collect();
            if table.len() < keys {
                return Err("a key is set twice");
            }
            table.iter_mut().try_for_each(|(key, value)| tidy(key, value))
        }
        Value::String(path) if key.rsplit('.').next().is_some_and(|name| PATHS.contains(&name)) => {
            if path.contains(char::is_control) {
                return Err(BACKSLASH);
            }
            *path = path.trim().replace('\\', "/");
            if let Some((rest, home)) = path.strip_prefix("~/").zip(env::home_dir()) {
                *path = home.join(rest).to_string_lossy().into();
            }
            Ok(())
        }
        _ => Ok(()),
    }
}

/// Why a line that looks right may not be TOML.
fn hint(line: &str) -> Option<String> {
    let look_alike = line.chars().find(|c| LOOK_ALIKES.contains(c));
    let look_alike = look_alike.map(|c| format!("; the line holds {c:?}, where TOML takes only plain punctuation"));
    look_alike.or_else(|| line.contains('\\').then(|| format!("; {BACKSLASH}")))
}
