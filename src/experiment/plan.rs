//! The runs that some experiments need, checked against their corpora.

use std::rc::Rc;

use anyhow::{Context, Result};
use itertools::Itertools;

use super::{Override, Workspace};
use crate::corpus::Progress;
use crate::runs::{Spec, Stage};
use crate::train::{Checked, Inputs, Settings};

pub struct Planned {
    pub experiment: String,
    pub spec: Spec,
    /// Whether no later stage of its chain trains.
    pub last: bool,
    /// The corpora that it reads, the target first.
    pub corpora: Vec<Rc<Checked>>,
}

/// Upstream runs come first. A run that several chains share appears once for each.
pub fn plan(
    workspace: &Workspace,
    names: &[String],
    overrides: &[Override],
    progress: Progress,
) -> Result<Vec<Planned>> {
    let experiments = workspace.experiments(names, overrides)?;
    let (mut inputs, mut planned) = (Inputs::new(&workspace.root, &workspace.cache, progress), Vec::new());
    for (name, experiment) in experiments {
        let open_corpus =
            |settings: &Settings| inputs.corpus(&settings.corpus, &settings.features(settings.stages()[0]));
        let targets: Vec<_> = experiment.settings.iter().map(open_corpus).try_collect()?;
        experiment.validate_keys_on(&targets.iter().map(|target| &target.corpus).collect_vec(), overrides)?;
        for point in experiment.points() {
            let kind = point.settings.features(point.settings.stages()[0]);
            let (target, cannot) = (inputs.corpus(&point.settings.corpus, &kind)?, || format!("cannot run {name}"));
            point.settings.fit(&target.corpus).with_context(cannot)?;
            let others = |stage| inputs.others(&point.settings, stage);
            let specs = point.specs(&target.fingerprint.corpus, others).with_context(cannot)?;
            let trained_last = specs.iter().rposition(|spec| spec.stage != Stage::Knn);
            for (at, spec) in specs.into_iter().enumerate() {
                let corpora = inputs.corpora(&point.settings, spec.stage)?;
                planned.push(Planned { experiment: name.clone(), spec, last: Some(at) >= trained_last, corpora });
            }
        }
    }
    Ok(planned)
}

/// Each warning about the corpora that `plan` reads, once.
pub fn list_corpus_warnings(plan: &[Planned]) -> Vec<String> {
    let corpora = plan.iter().flat_map(|planned| &planned.corpora).unique_by(|checked| Rc::as_ptr(checked));
    corpora.flat_map(|checked| checked.list_warnings()).unique().collect()
}
