//! Where a corpus's labels, groups and splits came from.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use serde::Serialize;

use super::Split;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Provenance {
    #[serde(flatten)]
    pub columns: ColumnUsage,
    /// Whether the groups were inferred from the clips' file names.
    pub groups_from_file_names: bool,
    /// Whether the corpus assigns any clip to a split, directly or by its fold.
    pub has_given_splits: bool,
    /// The fold that each held-out split consists of.
    pub fold_splits: BTreeMap<Split, String>,
    /// The splits that the corpus does not give, and that `split_seed` therefore decides.
    pub created_splits: BTreeSet<Split>,
}

/// The columns of a corpus's lists, by their headings as written.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct ColumnUsage {
    /// What each column was read as, such as `label`.
    pub used_columns: BTreeMap<String, &'static str>,
    pub ignored_columns: BTreeSet<String>,
}

impl ColumnUsage {
    pub(super) fn merge(&mut self, other: ColumnUsage) {
        self.used_columns.extend(other.used_columns);
        self.ignored_columns.extend(other.ignored_columns);
    }
}

impl Provenance {
    /// One line each for the columns, inferred groups and the splits.
    pub fn describe(&self) -> Vec<String> {
        let ColumnUsage { used_columns, ignored_columns } = &self.columns;
        let mut lines = Vec::new();
        if !used_columns.is_empty() {
            let mut used = used_columns.iter().map(|(heading, role)| match heading == role {
                true => heading.clone(),
                false => format!("{heading} as {role}"),
            });
            let ignored = if ignored_columns.is_empty() { "none".into() } else { ignored_columns.iter().join(", ") };
            lines.push(format!("Columns used: {}. Ignored: {ignored}.", used.join(", ")));
        }
        if self.groups_from_file_names {
            lines.push("Groups: inferred from file names, so that the slices of one recording share a split.".into());
        }
        lines.push(format!("Splits: {}.", self.describe_splits()));
        lines
    }

    fn describe_splits(&self) -> String {
        let mut parts = self.fold_splits.iter().map(|(split, fold)| format!("{split} is fold {fold}")).collect_vec();
        if !self.created_splits.is_empty() {
            parts.push(format!("{} made by sceneshift from split_seed", self.created_splits.iter().join(" and ")));
        }
        if !parts.is_empty() {
            parts.join(", ")
        } else if self.has_given_splits {
            "as given; sceneshift made none".into()
        } else {
            "none given and none made, so every clip is a training clip".into()
        }
    }
}
