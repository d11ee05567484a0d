//! `export --figures`.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Result, ensure};
use clap::Args;
use itertools::{Itertools, iproduct};
use rayon::prelude::*;
use strum::VariantArray;

use super::list::report_unreadable_runs;
use super::output;
use super::report::create_checked_results;
use crate::corpus::Split;
use crate::experiment::Workspace;
use crate::report::Chain;
use crate::report::album::{self, Album};
use crate::report::curves::{Clock, Lens};
use crate::report::figure::Medium;
use crate::runs::Scan;
use crate::{files, worker};

/// With more, only what compares them is drawn.
const MOST_MODELS: usize = 12;

#[derive(Args)]
#[command(next_help_heading = "Figures")]
pub struct Style {
    /// The clip whose spectrograms are drawn, as `report clips` names it
    #[arg(long, value_name = "FILE", requires = "figures")]
    clip: Option<String>,
    /// Draw each loss as its mean over so many steps
    #[arg(long, value_name = "STEPS", default_value = "1", requires = "figures")]
    smooth: usize,
    /// Draw losses on a logarithmic scale
    #[arg(long, requires = "figures")]
    log: bool,
    /// Draw curves against wall time
    #[arg(long, requires = "figures")]
    time: bool,
}

impl Style {
    pub fn draw(
        &self,
        workspace: &Workspace,
        scan: &Scan,
        target: &str,
        split: Option<Split>,
        folder: &Path,
    ) -> Result<()> {
        report_unreadable_runs(scan);
        let runs = worker::select(scan, target)?;
        let catalog = workspace.catalog();
        let is_experiment = runs[0].experiments.iter().any(|name| name == target);
        let names =
            if is_experiment { vec![target.into()] } else { runs[0].experiments.iter().take(1).cloned().collect() };
        let mut results = create_checked_results(workspace, &catalog, scan, &names);
        let all = results.rows(&catalog, scan, &names);
        let mut chains = Chain::all(&mut results, &all, &catalog, scan);
        chains
            .iter_mut()
            .for_each(|chain| chain.previews.retain(|it| is_experiment || it.model.ids.contains(&runs[0].spec.id)));
        let rows =
            if is_experiment { all.clone() } else { all.iter().filter_map(|row| row.of_seed(runs[0].id())).collect() };

        let clock = if self.time { Clock::Seconds } else { Clock::Steps };
        let lens = Lens { clock, logarithmic: self.log, smoothing: self.smooth, window: None };
        let album = Album { workspace, scan, split, lens, clip: self.clip.as_deref() };
        let mut figures =
            [album.curves(&runs, &all), album.sweeps(&rows.iter().collect_vec()), Album::thresholds(&chains)].concat();
        let models =
            rows.iter().filter(|row| row.seeds() > 0 && (row.last || row.is_eat() || !is_experiment)).collect_vec();
        if models.len() > MOST_MODELS {
            output::note(format!(
                "{} has {} models. For the matrices and spectra of one, name its run.",
                target,
                models.len()
            ));
        }
        let mut failure = Ok(());
        for row in models.iter().filter(|_| models.len() <= MOST_MODELS) {
            let is_earlier_stage = is_experiment && !row.is_final && !row.is_eat();
            let needs_label = models.len() > 1 || is_earlier_stage || row.outdated.is_some();
            let label = if needs_label { row.title().replacen(&row.experiment, "", 1) } else { String::new() };
            figures.extend(album.matrices(row, &label));
            match output::with_progress("listening", |progress| album.spectra(row, &label, progress)) {
                Ok(spectra) => figures.extend(spectra),
                Err(why) => failure = Err(why.context(format!("cannot draw the spectra of {}", row.title()))),
            }
        }
        ensure!(!figures.is_empty(), "{} has recorded nothing to draw yet", target);

        // Names that differ only in what a file's name leaves out.
        let mut taken = HashMap::<_, usize>::new();
        for (name, _) in &mut figures {
            *name = album::name(&[target, name]);
            let number = *taken.entry(name.to_lowercase()).and_modify(|number| *number += 1).or_insert(1);
            *name += &if number > 1 { format!("_{number}") } else { String::new() };
        }
        let paths =
            iproduct!(&figures, Medium::VARIANTS).collect_vec().into_par_iter().map(|((name, figure), &medium)| {
                let (path, bytes) =
                    (folder.join(format!("{name}.{medium}")), figure.render(medium, workspace.is_demo())?);
                files::write_export(&path, |file| file.write_all(&bytes))?;
                Ok(format!("{}\n", path.display()))
            });
        output::print(paths.collect::<Result<String>>()?)?;
        failure
    }
}
