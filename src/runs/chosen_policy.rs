//! `policy.json`: the self-training policy that the user last chose for a fine-tuned run.

use anyhow::{Context, Result};

use super::Folder;
use crate::files;
use crate::metrics::Policy;

const FILE: &str = "policy.json";

impl Folder {
    pub fn write_chosen_policy(&self, finetune_id: &str, policy: Policy) -> Result<()> {
        files::write_json(&self.path().join(finetune_id).join(FILE), &policy)
    }

    /// `None` if none was chosen.
    pub fn read_chosen_policy(&self, finetune_id: &str) -> Result<Option<Policy>> {
        let path = self.path().join(finetune_id).join(FILE);
        let policy = path.exists().then(|| files::read_json(&path)).transpose();
        policy.context("cannot read the chosen threshold; choose it again with `run --set self_train.threshold=X`")
    }
}
