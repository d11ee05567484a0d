//! Changes to the queue and to files. Each has a thread of its own, as checking a corpus can take minutes.

use std::path::{Path, PathBuf};
use std::sync::mpsc::Sender;
use std::{env, thread};

use anyhow::Result;
use itertools::Itertools;

use super::Message;
use super::state::{Notice, Update};
use crate::experiment::{Override, Workspace};
use crate::files;
use crate::report::figure::{Figure, Medium};
use crate::runs::{Scan, Stage};
use crate::text::count;
use crate::worker::{self, Launch, Launched, Wish};

#[derive(Clone, Debug, PartialEq)]
pub enum Command {
    Launch {
        experiment: String,
        how: Launch,
    },
    SaveAs {
        name: String,
        original: String,
        overrides: Vec<Override>,
    },
    /// An experiment's name, or a run's id.
    Stop(String),
    Resume(String),
    Hurry(String),
    Export(PathBuf, Content),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    Text(String),
    Figure(Figure, Medium),
}

impl Command {
    pub fn launch(experiment: &str, overrides: Vec<Override>) -> Self {
        Self::Launch { experiment: experiment.into(), how: Launch { overrides, ..Launch::default() } }
    }

    pub fn spawn(self, workspace: Workspace, messages: Sender<Message>) {
        thread::spawn(move || {
            let send = |update| drop(messages.send(Message::Update(update)));
            send(Update::Done(self.execute(&workspace, send).map_or_else(Notice::from, Notice::News)));
        });
    }

    fn execute(self, workspace: &Workspace, send: impl Fn(Update) + Sync) -> Result<String> {
        let tell = |news| send(Update::Notice(Notice::News(news)));
        Ok(match self {
            Self::Launch { experiment, how } => {
                tell(format!("{experiment}: checking the corpus"));
                let progress = |done: usize, total: usize| {
                    if done.is_multiple_of((total / 100).max(1)) {
                        tell(format!("{experiment}: checking the corpus, {done} of {total}"));
                    }
                };
                let before = workspace.runs.scan();
                let Launched { ids, warnings } =
                    worker::launch(workspace, std::slice::from_ref(&experiment), &how, &progress)?;
                let queued = set_going(&before, &ids).map(|id| workspace.runs.open(id).map(|run| run.spec.stage));
                let summary = describe(&queued.collect::<Result<Vec<_>>>()?, ids.len());
                let warnings: String = warnings.iter().map(|warning| format!("\nwarning: {warning}")).collect();
                format!("{experiment}: {summary}{warnings}")
            }
            Self::SaveAs { name, original, overrides } => {
                let name = workspace.save_as(&name, &original, &overrides)?;
                send(Update::Select(name.clone()));
                format!("Saved experiments/{name}.toml. Press enter to launch it.")
            }
            Self::Stop(target) => {
                format!("{target}: stopping {}", count(worker::stop(workspace, &target)?.len(), "run"))
            }
            Self::Resume(target) => {
                format!(
                    "{target}: resumed {}",
                    count(worker::resume(workspace, &target, Wish::default())?.queued, "run")
                )
            }
            Self::Hurry(target) => {
                format!("{target}: moved {} to the front", count(worker::hurry(workspace, &target)?, "run"))
            }
            Self::Export(typed, content) => {
                let bytes = match content {
                    Content::Text(text) => text.into(),
                    Content::Figure(figure, medium) => figure.render(medium, workspace.is_demo())?,
                };
                let at_home = typed.strip_prefix("~").ok().zip(env::home_dir()).map(|(rest, home)| home.join(rest));
                let path = unused(&at_home.unwrap_or_else(|| workspace.root.join(typed)));
                files::write_export(&path, |file| file.write_all(&bytes))?;
                format!("Saved {}", path.strip_prefix(&workspace.root).unwrap_or(&path).display())
            }
        })
    }
}

/// Those of `ids` that were neither live nor finished `before`.
fn set_going<'a>(before: &Scan, ids: &'a [String]) -> impl Iterator<Item = &'a String> {
    ids.iter().filter(|id| before.get(id).is_none_or(|run| run.status.can_resume()))
}

/// `queued 6 runs (round 1, round 2), reusing 6`.
fn describe(queued: &[Stage], needed: usize) -> String {
    if queued.is_empty() {
        return "nothing to queue, as every run has finished or is on its way".into();
    }
    let stages = queued.iter().sorted().dedup().map(|stage| stage.title()).join(", ");
    format!("queued {} ({stages}), reusing {}", count(queued.len(), "run"), needed - queued.len())
}

/// `path`, or else the like with a number, so that nothing is written over.
fn unused(path: &Path) -> PathBuf {
    let [stem, ending] = [path.file_stem(), path.extension()].map(|part| part.unwrap_or_default().to_string_lossy());
    let numbered = (2..).map(|number| path.with_file_name(format!("{stem}-{number}.{ending}")));
    [path.into()].into_iter().chain(numbered).find(|path: &PathBuf| !path.exists()).unwrap_or_default()
}
