//! A table whose figures are shaded.

use super::Axis;
use crate::report::Cell;

#[derive(Clone, Debug, PartialEq)]
pub struct Heat {
    pub title: String,
    /// What the rows are, and their names.
    pub rows: (String, Vec<String>),
    pub columns: (String, Vec<String>),
    /// Row by row.
    pub cells: Vec<Vec<Cell>>,
    /// Of the shades. One that starts below 0 has two colours.
    pub scale: Axis,
}
