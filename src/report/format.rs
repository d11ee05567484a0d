//! A table as text, CSV, JSON, Markdown or LaTeX. Users' text stays text in each.

use comfy_table::{CellAlignment, presets};
use itertools::Itertools;
use serde_json::{Value, json};

use super::{Audience, Cell, Table, latex};
use crate::text::{self, one_line};

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Csv,
    Json,
    Md,
    Latex,
}

impl Format {
    pub fn audience(self) -> Audience {
        if matches!(self, Self::Csv | Self::Json) { Audience::Programs } else { Audience::People }
    }

    pub fn extension(self) -> &'static str {
        match self {
            Self::Text => "txt",
            Self::Csv => "csv",
            Self::Json => "json",
            Self::Md => "md",
            Self::Latex => "tex",
        }
    }

    pub fn render_all(self, tables: &[Table]) -> String {
        tables.iter().map(|table| self.render(table)).join("\n")
    }

    fn render(self, table: &Table) -> String {
        match self {
            Self::Text => text(table),
            Self::Csv => csv(table),
            Self::Json => format!("{:#}\n", json(table)),
            Self::Md => markdown(table),
            Self::Latex => latex(table),
        }
    }
}

fn is_text(table: &Table, column: usize) -> bool {
    table.rows.iter().any(|row| matches!(row[column], Cell::Text(_)))
}

/// The header and the rows, escaped, with the best cells passed through `mark`.
fn strings(table: &Table, escape: fn(&str) -> String, mark: fn(&str) -> String) -> (Vec<String>, Vec<Vec<String>>) {
    let cell = |cell: &Cell| {
        let text = escape(&cell.to_string());
        if cell.is_best() { mark(&text) } else { text }
    };
    let header = table.columns.iter().map(|name| escape(name)).collect();
    (header, table.rows.iter().map(|row| row.iter().map(cell).collect()).collect())
}

fn grid(table: &Table, style: comfy_table::TableStyle, (header, rows): (Vec<String>, Vec<Vec<String>>)) -> String {
    let mut grid = comfy_table::Table::new();
    grid.load_style(style).set_header(header).add_rows(rows);
    for (_, column) in grid.column_iter_mut().enumerate().filter(|(index, _)| !is_text(table, *index)) {
        column.set_cell_alignment(CellAlignment::Right);
    }
    grid.trim_fmt()
}

fn text(table: &Table) -> String {
    let grid = grid(table, presets::NOTHING, strings(table, one_line, |best| format!("*{best}")));
    let parts = [one_line(&table.title), grid].into_iter().chain(table.notes.iter().map(|note| one_line(&note.text)));
    parts.filter(|part| !part.is_empty()).map(|part| part + "\n").collect()
}

fn csv(table: &Table) -> String {
    let (header, rows) = strings(table, str::to_owned, str::to_owned);
    [header].into_iter().chain(rows).map(text::csv::row).collect()
}

fn json(table: &Table) -> Value {
    let value = |cell: &Cell| match cell {
        Cell::Text(text) => json!(text),
        Cell::Count(count) => json!(count),
        Cell::Figure { value, .. } | Cell::Estimate(value) => json!(value),
        Cell::Lead(lead, _) => json!(lead.mean),
        Cell::Empty => Value::Null,
    };
    table.rows.iter().map(|row| table.columns.iter().cloned().zip(row.iter().map(value)).collect::<Value>()).collect()
}

fn markdown(table: &Table) -> String {
    let escape = |text: &str| {
        one_line(text).chars().map(|c| format!("{}{c}", if "\\`*_[]<>|&$~#".contains(c) { "\\" } else { "" })).collect()
    };
    let grid = grid(table, presets::ASCII_MARKDOWN, strings(table, escape, |best| format!("**{best}**")));
    let parts = [escape(&table.title), grid].into_iter().chain(table.notes.iter().map(|note| escape(&note.text)));
    parts.filter(|part| !part.is_empty()).join("\n\n") + "\n"
}

fn latex(table: &Table) -> String {
    let (header, rows) = strings(table, latex::escape, |best| format!("\\textbf{{{best}}}"));
    let line = |cells: &Vec<String>| format!("{} \\\\\n", cells.join(" & "));
    let comments: String = table.notes.iter().map(|note| format!("% {}\n", one_line(&note.text))).collect();
    let columns: String = (0..header.len()).map(|column| if is_text(table, column) { 'l' } else { 'r' }).collect();
    // The title names the split, so it is typeset.
    let title = match latex::escape(&table.title) {
        title if title.is_empty() => title,
        title => format!("\\multicolumn{{{}}}{{l}}{{{title}}} \\\\\n", header.len()),
    };
    let header = line(&header);
    let rows = rows.iter().map(line).join("");
    format!(
        "{comments}\\begin{{tabular}}{{{columns}}}\n{title}\\toprule\n{header}\\midrule\n{rows}\\bottomrule\n\\end{{tabular}}\n"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hostile_name_stays_text_and_the_best_cell_is_marked() {
        let best = Cell::Figure { value: 71.26, sd: None, decimals: 1, best: true, caveat: None };
        let rows = vec![vec![Cell::text("=a_b|\x1b[1m\\x"), best]];
        let table = Table { columns: vec!["name".into(), "all".into()], rows, ..Table::default() };
        let render = |format: Format| format.render(&table);
        assert_eq!(render(Format::Csv), "name,all\n'=a_b|\u{fffd}[1m\\x,71.3\n");
        assert!(render(Format::Text).contains("=a_b|\u{fffd}[1m\\x  *71.3"));
        assert!(render(Format::Md).contains("| =a\\_b\\|\u{fffd}\\[1m\\\\x | **71.3** |"));
        assert!(render(Format::Latex).contains("=a\\_b$|$?{[}1m\\textbackslash{}x & \\textbf{71.3} \\\\"));
    }

    #[test]
    fn nothing_that_latex_treats_specially_reaches_it() {
        let name = "*#$%&_{}~^<\"`e\u{301}\n\u{202e}";
        let table = Table { title: "a\n\\b".into(), columns: vec![name.into()], ..Table::default() };
        let escaped = r"{*}\#\$\%\&\_\{\}\textasciitilde{}\textasciicircum{}$<${''}\textasciigrave{}é ? \\";
        let title = r"\multicolumn{1}{l}{a \textbackslash{}b} \\";
        let latex = Format::Latex.render(&table);
        assert_eq!(latex.lines().take(4).collect_vec(), [r"\begin{tabular}{r}", title, r"\toprule", escaped]);
    }
}
