//! `report confusion` and `report clips`.

use anyhow::{Context, Result, ensure};
use itertools::Itertools;

use super::{Kind, Report, describe_split};
use crate::report::{Audience, Matrix, Question, Reference, Row, Table};
use crate::runs::Devices;
use crate::text::suggestion;

impl Report {
    pub(super) fn matrices<'a>(&'a self, rows: &[&'a Row], question: &Question<'a>) -> Result<Vec<Matrix<'a>>> {
        let split = describe_split(question, rows);
        let reference = self.less.as_deref().map(Reference::Device).or(question.baseline.map(Reference::Model));
        let rows =
            if self.format.audience() == Audience::People { Row::distinct(rows.iter().copied()) } else { rows.into() };
        let is_wanted = |matrix: &Matrix| match &self.device {
            Some(name) => matrix.device().eq_ignore_ascii_case(name),
            None => (matrix.devices == Devices::All) == (self.table == Kind::Clips),
        };
        let mut matrices = rows
            .iter()
            .flat_map(|row| Matrix::all(row, question.get_split(row), reference))
            .filter(is_wanted)
            .collect_vec();
        let of_device = self.device.as_ref().map(|device| format!(" of device {device:?}")).unwrap_or_default();
        ensure!(!matrices.is_empty(), "no finished run has labelled {split} clips{of_device}");
        matrices.retain(|matrix| matrix.less.is_some() == reference.is_some());
        ensure!(!matrices.is_empty(), "there are no {split} clips of the same corpus to take the difference from");
        Ok(matrices)
    }

    pub(super) fn clips(&self, matrices: &[Matrix]) -> Result<Vec<Table>> {
        let audience = self.format.audience();
        let tables = matrices.iter().map(|matrix| {
            let classes = &matrix.listing.classes;
            let class = |name: &String| {
                let found = classes.iter().position(|class| class.eq_ignore_ascii_case(name));
                found.with_context(|| {
                    format!("there is no class {name:?}{}", suggestion(name, classes.iter().map(String::as_str)))
                })
            };
            let (own, taken) =
                (self.truth.as_ref().map(class).transpose()?, self.predicted.as_ref().map(class).transpose()?);
            let cases = matrix.cases(|truth, guess| {
                own.is_none_or(|it| it == truth) && taken.map_or(guess != truth, |it| it == guess)
            });
            Ok(matrix.clips(&cases, audience))
        });
        tables.collect()
    }
}
