//! Lists with one JSON object on each line, such as Hugging Face's `metadata.jsonl`.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use serde_json::{Map, Value};

use super::has_extension;
use super::table::{LABEL, column_name, trimmed};

pub const EXTENSIONS: [&str; 3] = ["jsonl", "ndjson", "json"];

pub struct JsonLines {
    /// The keys of all objects.
    pub headings: Vec<String>,
    /// Each object's line, and a cell for each heading.
    pub records: Vec<(usize, Vec<String>)>,
}

pub fn is_json(path: &Path) -> bool {
    has_extension(path, EXTENSIONS)
}

pub fn parse_json_lines(text: &str) -> Result<JsonLines> {
    let is_ast_data_file = serde_json::from_str::<Value>(text).is_ok_and(|json| json["data"][0]["wav"].is_string());
    ensure!(
        !is_ast_data_file,
        "this is AST's JSON format, whose labels are ids from another file; write a CSV with the columns file and label"
    );
    let mut objects = Vec::new();
    for (text, line) in text.lines().zip(1..).filter(|(text, _)| !text.trim().is_empty()) {
        let object: Map<String, Value> = serde_json::from_str(text)
            .with_context(|| format!("line {line} is not a JSON object; expected JSON Lines, one object per clip"))?;
        objects.push((line, object));
    }
    let headings = objects.iter().flat_map(|(_, object)| object.keys()).unique().cloned().collect_vec();
    let mut records = Vec::new();
    for (line, object) in &objects {
        let cells = headings.iter().map(|key| format_cell(key, object.get(key).unwrap_or(&Value::Null)));
        let cells: Result<_> = cells.collect();
        records.push((*line, cells.with_context(|| format!("line {line}"))?));
    }
    Ok(JsonLines { headings, records })
}

fn format_cell(key: &str, value: &Value) -> Result<String> {
    match value {
        Value::Null => Ok(String::new()),
        Value::String(text) => Ok(trimmed(text).into()),
        Value::Array(items) if items.len() <= 1 => format_cell(key, items.first().unwrap_or(&Value::Null)),
        Value::Array(_) | Value::Object(_) if LABEL.contains(&column_name(key).as_str()) => {
            bail!("{key} is {value}, but a clip takes one class name")
        }
        _ => Ok(value.to_string()),
    }
}
