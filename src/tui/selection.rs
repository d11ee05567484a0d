//! The experiment, run and result that show, among those that the filter and the marks leave.

use itertools::{Itertools, chain};

use super::data::{Job, JobKey, Launched, Listed};
use super::place::Mark;
use super::state::State;
use super::views::compare;
use crate::corpus::Split;
use crate::report::Row;
use crate::report::curves::History;

impl State {
    /// Whether each word of the filter is in one of `texts`.
    pub fn admits<'a>(&self, texts: impl Iterator<Item = &'a str> + Clone) -> bool {
        let is_in = |word: &str| texts.clone().any(|text| text.to_lowercase().contains(word));
        self.place.filter.to_lowercase().split_whitespace().all(is_in)
    }

    pub fn listed(&self) -> impl Iterator<Item = &Listed> {
        let variants = |listed| Listed::variants(listed).dedup();
        self.experiments.iter().filter(move |listed| self.admits(chain!([listed.name.as_str()], variants(listed))))
    }

    pub fn experiment(&self) -> Option<&Listed> {
        self.listed().find_or_first(|listed| listed.name == self.place.selected)
    }

    pub fn picked(&self) -> Option<&Job> {
        let key = self.place.picked.as_ref()?;
        self.experiment()?.jobs.iter().find(|job| job.key == *key)
    }

    /// The picked job; without one, the workbench follows the experiment from run to run.
    pub fn job(&self) -> Option<&Job> {
        self.picked().or_else(|| self.experiment()?.foremost())
    }

    pub fn run(&self) -> Option<&Launched> {
        self.job()?.run.as_ref()
    }

    pub fn history(&self) -> Option<&History> {
        self.histories.get(&self.run()?.id)
    }

    /// What stopping and resuming act on.
    pub fn target(&self) -> Option<String> {
        match self.picked() {
            Some(job) => Some(job.run.as_ref()?.id.clone()),
            None => Some(self.experiment()?.name.clone()),
        }
    }

    pub fn select(&mut self, experiment: String) {
        (self.place.selected, self.place.picked, self.place.result) = (experiment, None, None);
    }

    pub fn move_experiment(&mut self, by: isize) {
        let (listed, showing) = (self.listed().map(|it| &it.name).collect_vec(), self.experiment().map(|it| &it.name));
        if let Some(name) = neighbour(&listed, |&name| Some(name) == showing, by) {
            self.select(name.to_string());
        }
    }

    pub fn move_job(&mut self, by: isize) {
        let (Some(Listed { jobs, .. }), showing) = (self.experiment(), self.job()) else { return };
        self.place.picked = neighbour(jobs, |job| Some(job) == showing, by).map(|job| job.key.clone());
    }

    pub fn is_marked(&self, experiment: &str, job: Option<&JobKey>) -> bool {
        self.marks().any(|mark| mark.experiment == experiment && mark.job.as_ref() == job)
    }

    /// Those whose experiment is still there.
    pub fn marks(&self) -> impl Iterator<Item = &Mark> {
        self.place.marks.iter().filter(|mark| self.experiments.iter().any(|listed| listed.name == mark.experiment))
    }

    /// What space would mark.
    pub fn mark_at_cursor(&self) -> Option<Mark> {
        Some(Mark { experiment: self.experiment()?.name.clone(), job: self.picked().map(|job| job.key.clone()) })
    }

    pub fn toggle_mark(&mut self) {
        let Some(mark) = self.mark_at_cursor() else { return };
        if self.place.marks.extract_if(.., |other| *other == mark).count() == 0 {
            self.place.marks.push(mark);
        }
    }

    /// Of the marked experiments, or of all.
    pub fn shown_results(&self) -> Vec<&Row> {
        let marked = self.marks().map(|mark| &mark.experiment).collect_vec();
        let rows = self.results.iter().filter(|row| marked.is_empty() || marked.contains(&&row.experiment));
        rows.filter(|row| self.admits([row.title().as_str(), &row.variant].into_iter())).collect()
    }

    /// Between validation and each row's default. A sweep defaults to validation, so it needs the test split named.
    pub fn switch_split(&mut self) {
        let is_sweep = compare::is_showing_sweep(self);
        self.place.split = match self.place.split {
            Some(Split::Test) if is_sweep => None,
            _ if is_sweep => Some(Split::Test),
            Some(Split::Validation) => None,
            _ => Some(Split::Validation),
        };
    }

    pub fn result_named(&self, title: &str) -> Option<&Row> {
        self.results.iter().find(|row| title.starts_with(&row.experiment) && row.title() == title)
    }

    /// The chosen one of `rows`, or else the last current one of the selected experiment, or of the first.
    pub fn result_among<'a>(&self, rows: &[&'a Row]) -> Option<&'a Row> {
        let is_selected = |row: &&&Row| row.experiment == self.place.selected;
        let selected = rows.iter().find(is_selected).or(rows.first())?;
        let own = || rows.iter().filter(|row| row.experiment == selected.experiment);
        let chosen = own().find(|row| Some(row.title()) == self.place.result);
        chosen.or_else(|| own().max_by_key(|row| row.outdated.is_none())).copied()
    }

    pub fn choose_result(&mut self, title: String) {
        if let Some(row) = self.result_named(&title) {
            self.select(row.experiment.clone());
            self.place.result = Some(title);
        }
    }
}

/// The item `by` places from the one that `is_present`, or the nearest that there is.
pub fn neighbour<T>(items: &[T], is_present: impl FnMut(&T) -> bool, by: isize) -> Option<&T> {
    items.get(items.iter().position(is_present).unwrap_or(0).saturating_add_signed(by)).or(items.last())
}
