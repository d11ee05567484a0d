//! Lists of clips, as spreadsheets, Windows and people save them.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::iter;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;

use super::json_lines::{JsonLines, is_json, parse_json_lines};
use super::{is_audio, is_hidden};
use crate::corpus::names;
use crate::corpus::provenance::ColumnUsage;
use crate::text;

/// The names that one column goes by, in lower case. The first is the one that messages use.
pub type Column = &'static [&'static str];

const FILE: Column = &[
    "file",
    "filename",
    "file_name",
    "path",
    "fname",
    "filename_audio",
    "slice_file_name",
    "filepath",
    "file_path",
    "audio_path",
    "audio_file",
    "audio_filename",
    "audio_filepath",
    "wav_path",
];
pub const LABEL: Column = &["label", "scene_label", "class", "category", "scene", "class_name"];

/// A tab comes first, so that a list of one column keeps the commas in its names.
const DELIMITERS: [u8; 3] = [b'\t', b';', b','];
const NO_HEADER: &str = "no header: expected a row that names a column \"file\"";
const MAX_TITLE_ROWS: usize = 50;
/// How R, pandas and spreadsheets write a missing value.
const BLANKS: [&str; 6] = ["", "NA", "N/A", "n/a", "NaN", "nan"];

pub struct Row<const N: usize> {
    pub line: usize,
    /// With forward slashes.
    pub file: String,
    /// The columns that were asked for; `None` where a cell is blank or the column is absent.
    pub cells: [Option<String>; N],
}

/// One column's heading and cells.
#[derive(Clone)]
pub struct ColumnView<'a> {
    pub index: usize,
    /// As it is written.
    pub heading: &'a str,
    /// As a [`Column`] spells it.
    pub name: &'a str,
    /// One for each row.
    pub cells: Vec<&'a str>,
}

impl ColumnView<'_> {
    /// The cells that are not blank.
    pub fn iter_values(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().copied().filter(|cell| !BLANKS.contains(cell))
    }

    pub fn has_heading_word(&self, words: &[&str]) -> bool {
        self.name.split('_').any(|word| words.contains(&word))
    }
}

/// A list whose every row names a file. Rows that name hidden files are dropped.
#[derive(Debug)]
pub struct Table {
    pub path: PathBuf,
    header: Header,
    /// The place of the file column.
    file: usize,
    /// Each row's line and cells.
    records: Vec<(usize, Vec<String>)>,
}

impl Table {
    pub fn read(path: &Path) -> Result<Table> {
        let table = Self::parse(path, &text::read(path).with_context(|| unreadable(path))?)?;
        table.context(NO_HEADER).with_context(|| unreadable(path))
    }

    /// `None` if there is no header.
    pub fn parse(path: &Path, text: &str) -> Result<Option<Table>> {
        Self::parse_with_header(path, text).with_context(|| unreadable(path))
    }

    /// A list without a header has the first few of `columns`. Errors do not name the file.
    pub fn parse_with_default_header(path: &Path, text: &str, columns: &[&str]) -> Result<Table> {
        if let Some(table) = Self::parse_with_header(path, text)? {
            return Ok(table);
        }
        let header = DELIMITERS.into_iter().filter_map(|delimiter| {
            let first_row = records(text, delimiter).map(|(_, cells)| cells).find(|cells| !cells.is_empty())?;
            let headings = columns.get(..first_row.len())?.iter().map(|&heading| heading.into()).collect();
            is_audio(Path::new(&first_row[0])).then(|| Header::new(0, delimiter, headings))
        });
        let header = header.min_by_key(|header| Reverse(header.names.len())).context(NO_HEADER)?;
        let records = records(text, header.delimiter);
        Self::below(header, path, records)
    }

    fn parse_with_header(path: &Path, text: &str) -> Result<Option<Table>> {
        if is_json(path) {
            let JsonLines { headings, records } = parse_json_lines(text)?;
            return Self::below(Header::new(0, b',', headings), path, records.into_iter()).map(Some);
        }
        let Some(header) = Header::find(text) else { return Ok(None) };
        let records = records(text, header.delimiter);
        Self::below(header, path, records).map(Some)
    }

    fn below(header: Header, path: &Path, records: impl Iterator<Item = (usize, Vec<String>)>) -> Result<Table> {
        let file = header.place(FILE)?.context("no column names the files; expected one named \"file\"")?;
        let names_audio = |name: Option<&str>| name.is_some_and(|name| is_audio(Path::new(name)));
        let mut kept = Vec::new();
        for (line, cells) in records.filter(|(line, _)| *line > header.line) {
            // Lists that were joined end to end repeat their header.
            if cells.is_empty() || header.is_repeated_by(&cells) {
                continue;
            }
            // A note may run over several lines, but one with a stray quote swallows the rows below it.
            let is_row = |text: &str| {
                let mut parts = text.split(char::from(header.delimiter));
                match names_audio(cells.get(file).map(String::as_str)) {
                    true => names_audio(parts.nth(file)),
                    false => parts.count() >= header.names.len(),
                }
            };
            let has_swallowed_row = cells.iter().flat_map(|cell| cell.lines().skip(1)).any(is_row);
            ensure!(!has_swallowed_row || is_json(path), open_quote(line));
            ensure!(
                cells.len() <= header.names.len(),
                "line {line} has {} cells, but the header has {}; put quotes around a name that holds {:?}",
                cells.len(),
                header.names.len(),
                char::from(header.delimiter)
            );
            let name = value(line, cells.get(file))?.with_context(|| format!("line {line} names no file"))?;
            if !names_hidden_file(name) {
                kept.push((line, cells));
            }
        }
        Ok(Table { path: path.to_owned(), header, file, records: kept })
    }

    pub fn has(&self, column: &str) -> bool {
        self.header.names.iter().any(|name| name == column)
    }

    /// The file column, as it is written.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.records.iter().map(|(_, cells)| cells[self.file].as_str())
    }

    /// The index of the first of its names that is there. Fails if the column is there twice or seems misspelled.
    pub fn find_column(&self, column: Column) -> Result<Option<usize>> {
        self.header.place(column)
    }

    /// The file column and the columns at `indices`.
    pub fn read_rows<const N: usize>(&self, indices: [Option<usize>; N]) -> Result<Vec<Row<N>>> {
        let rows = self.records.iter().map(|&(line, ref record)| {
            let mut cells = [const { None }; N];
            for (cell, index) in cells.iter_mut().zip(indices) {
                *cell = value(line, index.and_then(|index| record.get(index)))?.map(Into::into);
            }
            Ok(Row { line, file: portable(&record[self.file]), cells })
        });
        rows.collect::<Result<_>>().with_context(|| unreadable(&self.path))
    }

    /// All but the file column.
    pub fn list_columns(&self) -> Vec<ColumnView<'_>> {
        let indices = (0..self.header.names.len()).filter(|&index| index != self.file);
        let columns = indices.map(|index| ColumnView {
            index,
            heading: &self.header.cells[index],
            name: &self.header.names[index],
            cells: self.records.iter().map(|(_, cells)| cells.get(index).map_or("", String::as_str)).collect(),
        });
        columns.collect()
    }

    /// `roles` says what the column at each index was read as, besides the file column.
    pub fn summarize_columns(&self, roles: &BTreeMap<usize, &'static str>) -> ColumnUsage {
        let mut usage = ColumnUsage::default();
        for (index, heading) in self.header.cells.iter().enumerate() {
            let heading = text::one_line(heading);
            if let Some(role) = roles.get(&index).copied().or((index == self.file).then_some(FILE[0])) {
                usage.used_columns.insert(heading, role);
            } else if !heading.is_empty() {
                usage.ignored_columns.insert(heading);
            }
        }
        usage
    }

    pub fn has_header(&self) -> bool {
        self.header.line > 0 || is_json(&self.path)
    }

    /// The table as plain CSV, with `values` in `column`, which is added if it is absent.
    pub fn filled(&self, column: &str, values: &[&str]) -> String {
        let Header { names, cells: titles, .. } = &self.header;
        let place = names.iter().position(|name| name == column).unwrap_or(names.len());
        let line = |cells: &[String], value: &str| {
            let cell = |at: usize| if at == place { value } else { cells.get(at).map_or("", String::as_str) };
            text::csv::row((0..names.len().max(place + 1)).map(cell))
        };
        let rows = self.records.iter().zip(values).map(|((_, cells), value)| line(cells, value));
        iter::once(line(titles, column)).chain(rows).collect()
    }
}

/// A listed path with forward slashes.
pub fn portable(name: &str) -> String {
    name.replace('\\', "/").trim_start_matches("./").to_owned()
}

pub fn names_hidden_file(name: &str) -> bool {
    is_hidden(Path::new(&portable(name)))
}

pub fn trimmed(cell: &str) -> &str {
    text::csv::unmarked(cell.trim_matches(|c: char| c == '"' || c.is_whitespace() || names::is_invisible(c)))
}

fn value(line: usize, cell: Option<&String>) -> Result<Option<&str>> {
    let Some(cell) = cell.map(String::as_str).filter(|cell| !BLANKS.contains(cell)) else { return Ok(None) };
    ensure!(!cell.contains('\n'), open_quote(line));
    // Such as `#REF!` or `#NAME?`, in any language.
    let is_failure = cell.starts_with('#') && (cell.ends_with(['!', '?']) || ["#N/A", "#NV"].contains(&cell));
    ensure!(!is_failure, "line {line} holds {cell}, where a spreadsheet's formula failed");
    Ok(Some(cell))
}

fn open_quote(line: usize) -> String {
    format!("line {line} has a cell that runs over several lines; is a quote left open?")
}

pub fn unreadable(path: &Path) -> String {
    format!("cannot read {}", path.display())
}

#[derive(Debug)]
struct Header {
    line: usize,
    delimiter: u8,
    /// As they are written.
    cells: Vec<String>,
    /// As a [`Column`] spells them.
    names: Vec<String>,
}

impl Header {
    fn new(line: usize, delimiter: u8, cells: Vec<String>) -> Header {
        Header { line, delimiter, names: cells.iter().map(|cell| column_name(cell)).collect(), cells }
    }

    /// The first row that names the file column, with any delimiter.
    fn find(text: &str) -> Option<Header> {
        let candidates = DELIMITERS.into_iter().filter_map(|delimiter| {
            let rows = records(text, delimiter).take(MAX_TITLE_ROWS);
            let mut rows = rows.map(|(line, cells)| Header::new(line, delimiter, cells));
            rows.find(|row| row.names.iter().any(|name| FILE.contains(&name.as_str())))
        });
        candidates.min_by_key(|header| header.line)
    }

    fn is_repeated_by(&self, cells: &[String]) -> bool {
        cells.iter().map(|cell| column_name(cell)).eq(self.names.iter().map(String::as_str))
    }

    fn place(&self, column: Column) -> Result<Option<usize>> {
        for alias in column {
            match self.names.iter().positions(|name| name == alias).at_most_one() {
                Ok(None) => {}
                Ok(place) => return Ok(place),
                Err(_) => bail!("line {}: two columns are named {alias:?}", self.line),
            }
        }
        // Ignoring a column "spilt" would silently cut other splits than those meant.
        match self.names.iter().find(|name| strsim::damerau_levenshtein(name, column[0]) == 1) {
            Some(typo) => bail!("line {}: unknown column {typo:?}; did you mean {:?}?", self.line, column[0]),
            None => Ok(None),
        }
    }
}

pub fn column_name(cell: &str) -> String {
    names::key(cell).trim_start_matches(['#', ' ']).replace([' ', '-'], "_")
}

/// Each row's line, and its trimmed cells up to the last that is not blank.
fn records(text: &str, delimiter: u8) -> impl Iterator<Item = (usize, Vec<String>)> {
    let reader =
        csv::ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(text.as_bytes());
    // Rows of any length, from text in memory: no record can be an error.
    reader.into_records().flatten().map(|record| {
        // A record's position lies before the blank lines that precede it.
        let line = record.position().map_or(0, |start| {
            start.line() as usize + text.bytes().skip(start.byte() as usize).take_while(|&byte| byte == b'\n').count()
        });
        // The parser leaves the quotes on a cell that starts with a space.
        let mut cells = record.iter().map(|cell| trimmed(cell).to_owned()).collect_vec();
        cells.truncate(cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1));
        (line, cells)
    })
}
