//! Every figure that an experiment's runs can give.

use anyhow::Result;
use itertools::Itertools;

use super::curves::{History, Lens, Strand, terms};
use super::figure::{COLOURS, Figure};
use super::spectra::{Grouping, Survey, choose_clip, specimen};
use super::{Chain, Matrix, Measure, Question, Row, Sweep};
use crate::corpus::{Progress, Split};
use crate::experiment::{Index, Workspace};
use crate::infer::{Ear, Version};
use crate::metrics::{Policy, Rule};
use crate::runs::{Run, Scan};

pub struct Album<'a> {
    pub workspace: &'a Workspace,
    pub scan: &'a Scan,
    /// Unset, sweeps show validation, and other figures the default split of their row.
    pub split: Option<Split>,
    pub lens: Lens,
    /// For the spectrograms.
    pub clip: Option<&'a str>,
}

/// Each with a name of letters, digits and dashes, which LaTeX and shells take as it is.
pub type Figures = Vec<(String, Figure)>;

impl Album<'_> {
    /// For each stage a chart of each term, with a line for each variant. `rows` tell which of `runs` are outdated.
    pub fn curves(&self, runs: &[&Run], rows: &[Row]) -> Figures {
        let (index, mut figures) = (Index::new(self.scan), Figures::new());
        for (stage, runs) in runs.iter().into_group_map_by(|run| run.spec.stage).into_iter().sorted_by_key(|it| it.0) {
            let configurations = runs.iter().map(|run| index.configuration(run)).collect_vec();
            let differs = |key: &str| !configurations.iter().map(|it| it.flat.get(key)).all_equal();
            let has_one_origin = runs.iter().map(|run| run.spec.origin()).all_equal();
            let variants = runs.iter().zip(&configurations).map(|(run, configuration)| {
                let origin = if has_one_origin { String::new() } else { run.spec.origin() };
                let is_outdated = rows.iter().any(|row| row.outdated.is_some() && row.ids.contains(&run.spec.id));
                let outdated = if is_outdated { " (outdated)" } else { "" };
                let variant = format!("{} {origin}", configuration.spell(differs));
                (format!("{}{outdated}", variant.trim()).trim().to_owned(), History::read(run))
            });
            let variants = variants.into_group_map().into_iter().sorted_by(|a, b| a.0.cmp(&b.0)).collect_vec();
            for (page, variants) in variants.chunks(COLOURS).enumerate() {
                let strands = variants.iter().enumerate().map(|(colour, (name, seeds))| Strand {
                    name: name.clone(),
                    colour,
                    seeds: seeds.iter().collect(),
                });
                let (strands, page) =
                    (strands.collect_vec(), if page > 0 { (page + 1).to_string() } else { String::new() });
                figures.extend(
                    self.lens
                        .figure(&strands, &terms(&strands))
                        .map(|it| (name(&["curves", &stage.title(), &page]), it)),
                );
            }
        }
        figures
    }

    pub fn sweeps(&self, rows: &[&Row]) -> Figures {
        let question = Question::new(Measure::Accuracy, self.split);
        let sweep = |row: &&Row| {
            Some((
                name(&["sweep", &row.stage.title()]),
                Figure::Heat(Sweep::of(rows, row, &question).ok()?.heat.into()),
            ))
        };
        rows.iter().filter(|row| row.seeds() > 0).unique_by(|row| row.stage).filter_map(sweep).collect()
    }

    pub fn thresholds(chains: &[Chain]) -> Figures {
        let previews = chains.iter().flat_map(|chain| chain.previews.iter().map(move |preview| (chain, preview)));
        // One figure has every threshold of a rule.
        let label = |(chain, preview): &(&Chain, &super::Preview)| {
            let (Policy { rule, calibrated, .. }, variant) = (chain.policy(), &preview.model.variant);
            let rule = if rule == Rule::Fixed { String::new() } else { rule.to_string() };
            let words = [rule.as_str(), if calibrated { "calibrated" } else { "" }]
                .map(|word| if variant.contains(word) { "" } else { word });
            name(&["thresholds round", &preview.round.to_string(), variant, words[0], words[1]])
        };
        let distinct =
            previews.unique_by(|(chain, preview)| (&preview.model.ids, chain.policy().rule, chain.policy().calibrated));
        distinct.map(|it @ (chain, preview)| (label(&it), chain.figure(preview, chain.policy()))).collect()
    }

    pub fn matrices(&self, row: &Row, label: &str) -> Figures {
        let matrices = Matrix::all(row, self.split.unwrap_or(row.default_split), None).into_iter();
        matrices.map(|matrix| (name(&["confusion", label, matrix.device()]), matrix.figure())).collect()
    }

    /// Under a ResNet's first seed. They alone need the corpus.
    pub fn spectra(&self, row: &Row, label: &str, progress: Progress) -> Result<Figures> {
        let (run, mut figures) = (row.scorecards.first().and_then(|card| self.scan.get(&card.run)), Figures::new());
        if let Some(run) = run.filter(|_| row.has_lsd()) {
            let split = self.split.unwrap_or(row.default_split);
            let ear = Ear::new(run, Version::finished(run).as_ref(), &self.workspace.root)?;
            let clip = specimen(&ear, choose_clip(&ear.corpus, self.clip, split)?)?;
            let survey = Survey::of(&ear, split, |done, total| {
                progress(done, total);
                Ok(())
            })?;
            let spectra = [
                ("spectrograms", clip),
                ("mean spectra", survey.means(Grouping::Device)),
                ("tsne by device", survey.map(Grouping::Device)),
                ("tsne by scene", survey.map(Grouping::Scene)),
            ];
            figures.extend(spectra.map(|(kind, figure)| (name(&[kind, label]), figure.with_split_in_titles(split))));
        }
        Ok(figures)
    }
}

pub fn name(parts: &[&str]) -> String {
    const LONGEST: usize = 120;
    let words = parts.iter().flat_map(|part| part.split(|c: char| !c.is_ascii_alphanumeric()));
    words.filter(|word| !word.is_empty()).join("-").chars().take(LONGEST).collect()
}
