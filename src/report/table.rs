//! A table, before it has a format.

use std::fmt;

use super::Note;
use crate::metrics::{Difference, Spread};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Audience {
    /// Few columns, and a shared run shown once.
    People,
    /// One plain value a cell, and a row for each stage of each experiment.
    Programs,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    pub title: String,
    pub notes: Vec<Note>,
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Cell>>,
}

impl Table {
    /// One below the other, with each column that any has.
    pub fn joined(tables: Vec<Self>) -> Self {
        tables
            .into_iter()
            .reduce(|mut all, next| {
                all.columns.extend(
                    next.columns.iter().filter(|name| !all.columns.contains(name)).cloned().collect::<Vec<_>>(),
                );
                let places: Vec<_> =
                    all.columns.iter().map(|name| next.columns.iter().position(|it| it == name)).collect();
                all.rows.iter_mut().for_each(|row| row.resize(places.len(), Cell::Empty));
                let cells =
                    |row: &Vec<Cell>| places.iter().map(|at| at.map_or(Cell::Empty, |at| row[at].clone())).collect();
                all.rows.extend(next.rows.iter().map(cells));
                all
            })
            .unwrap_or_default()
    }

    /// Each column comes with its name.
    pub fn of_columns(columns: Vec<(String, Vec<Cell>)>) -> Self {
        let mut table = Self::default();
        for (name, cells) in columns {
            table.columns.push(name);
            table.rows.resize(cells.len(), Vec::new());
            table.rows.iter_mut().zip(cells).for_each(|(row, cell)| row.push(cell));
        }
        table
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Cell {
    Text(String),
    Count(usize),
    Figure {
        value: f64,
        sd: Option<f64>,
        decimals: usize,
        best: bool,
        /// Shown in parentheses after it.
        caveat: Option<Box<str>>,
    },
    /// A percentage that could not be measured where it applies.
    Estimate(f64),
    /// With its decimals.
    Lead(Difference, usize),
    Empty,
}

impl Cell {
    pub fn text(text: impl fmt::Display) -> Self {
        Self::Text(text.to_string())
    }

    pub fn figure(value: Option<f64>, decimals: usize) -> Self {
        value.map_or(Self::Empty, |value| Self::Figure { value, sd: None, decimals, best: false, caveat: None })
    }

    pub fn spread(spread: Option<Spread>, decimals: usize) -> Self {
        spread.map_or(Self::Empty, |Spread { mean, sd }| Self::Figure {
            value: mean,
            sd,
            decimals,
            best: false,
            caveat: None,
        })
    }

    /// Adds `text` to the caveat of a figure.
    pub fn with_caveat(mut self, text: Option<impl fmt::Display>) -> Self {
        if let (Self::Figure { caveat, .. }, Some(text)) = (&mut self, text) {
            let combined = caveat.take().map_or_else(|| text.to_string(), |earlier| format!("{earlier}, {text}"));
            *caveat = Some(combined.into());
        }
        self
    }

    pub fn value(&self) -> Option<f64> {
        match *self {
            Self::Count(count) => Some(count as f64),
            Self::Figure { value, .. } | Self::Estimate(value) | Self::Lead(Difference { mean: value, .. }, _) => {
                Some(value)
            }
            Self::Text(_) | Self::Empty => None,
        }
    }

    pub fn is_best(&self) -> bool {
        matches!(self, Self::Figure { best: true, .. })
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Text(ref text) => f.write_str(text),
            Self::Count(count) => write!(f, "{count}"),
            Self::Figure { value, sd, decimals, ref caveat, .. } => {
                // Never "-0".
                let value = if value.abs() * 10f64.powi(decimals as i32) <= 0.5 { 0.0 } else { value };
                write!(f, "{value:.decimals$}")?;
                sd.map_or(Ok(()), |sd| write!(f, " ± {sd:.decimals$}"))?;
                caveat.as_ref().map_or(Ok(()), |caveat| write!(f, " ({caveat})"))
            }
            Self::Estimate(value) => write!(f, "~{value:.1}"),
            Self::Lead(Difference { mean, margin: None, .. }, decimals) => write!(f, "{mean:+.decimals$}"),
            Self::Lead(Difference { mean, margin: Some(margin), .. }, decimals) => {
                write!(f, "{mean:+.decimals$} [{:+.decimals$}, {:+.decimals$}]", mean - margin, mean + margin)
            }
            Self::Empty => Ok(()),
        }
    }
}
