//! The names of splits and folds, as cells, headings, directories and lists spell them.

use std::collections::BTreeSet;

use itertools::{Itertools, iproduct};

use crate::corpus::{Split, names};

const SPLIT_WORDS: [(SplitName, &[&str]); 5] = [
    (SplitName::Train, &["train", "training", "trn"]),
    (SplitName::Validation, &["validation", "validate", "valid", "val"]),
    (SplitName::Test, &["test", "testing", "tst"]),
    (SplitName::Development, &["dev", "devel", "development"]),
    (SplitName::Evaluation, &["eval", "evaluate", "evaluation", "holdout", "heldout"]),
];
/// May precede or follow a split word, as in `audio_train` and `Test set`.
const AFFIXES: [&str; 11] = ["", "set", "subset", "split", "data", "dataset", "audio", "wav", "wavs", "clips", "files"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum SplitName {
    Train,
    Validation,
    Test,
    Development,
    Evaluation,
}

impl SplitName {
    /// Ignores letter case, digits and punctuation. `train station` names no split.
    pub fn parse(text: &str) -> Option<Self> {
        let mut letters = names::key(text);
        letters.retain(char::is_alphabetic);
        let without_prefix = AFFIXES.iter().filter_map(|prefix| letters.strip_prefix(prefix));
        let mut words = iproduct!(without_prefix, AFFIXES).filter_map(|(rest, suffix)| rest.strip_suffix(suffix));
        words.find_map(|word| SPLIT_WORDS.iter().find(|(_, words)| words.contains(&word)).map(|&(name, _)| name))
    }

    /// `dev` and `eval` stand for a split that the corpus's other names, `all_names`, leave vacant.
    pub fn resolve(self, all_names: &BTreeSet<Self>) -> Option<Split> {
        let has = |name| all_names.contains(&name);
        match self {
            Self::Train => Some(Split::Train),
            Self::Validation => Some(Split::Validation),
            Self::Test => Some(Split::Test),
            Self::Development if has(Self::Train) => (!has(Self::Validation)).then_some(Split::Validation),
            Self::Development => (has(Self::Test) || has(Self::Evaluation)).then_some(Split::Train),
            Self::Evaluation if !has(Self::Test) => Some(Split::Test),
            Self::Evaluation => {
                let has_validation = has(Self::Validation) || has(Self::Train) && has(Self::Development);
                (!has_validation).then_some(Split::Validation)
            }
        }
    }
}

/// The split that each of `texts` names, given the others.
pub fn parse_splits<'a>(texts: impl Iterator<Item = &'a str>) -> Vec<Option<Split>> {
    let split_names: Vec<_> = texts.map(SplitName::parse).collect();
    let all_names = split_names.iter().flatten().copied().collect();
    split_names.into_iter().map(|name| name?.resolve(&all_names)).collect()
}

/// 3 from `fold3` or `Fold_03`.
pub fn parse_fold(directory_name: &str) -> Option<u32> {
    directory_name.to_lowercase().strip_prefix("fold")?.trim_start_matches(['_', '-', ' ']).parse().ok()
}

/// Whether sibling directories are splits or folds instead of classes. One such name may be a class, as `train` is.
pub fn are_splits_or_folds<'a>(directory_names: impl Iterator<Item = &'a str>) -> bool {
    let meanings = directory_names.unique().map(|name| (SplitName::parse(name), parse_fold(name)));
    meanings.filter(|&meaning| meaning != (None, None)).unique().count() > 1
}
