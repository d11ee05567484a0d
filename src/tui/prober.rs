//! The thread that reads and adapts clips for the Spectra view.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::Message;
use super::state::Update;
use crate::corpus::{Corpus, Split};
use crate::experiment::Workspace;
use crate::infer::{Ear, Version};
use crate::report::figure::Figure;
use crate::report::spectra::{Survey, choose_clip, specimen};
use crate::runs::{Stage, Status};

/// Others train on this host, or work on it.
const MOST_THREADS: usize = 4;
const LOOK_EVERY: Duration = Duration::from_secs(2);
/// A picture of a run in training is remade no sooner than so many times what it took.
const REST: u32 = 50;

#[derive(Clone, Debug, PartialEq)]
pub struct Probe {
    pub run: String,
    pub split: Split,
    pub subject: Subject,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Subject {
    /// By its file, or any.
    Clip(Option<String>),
    Survey,
}

pub struct Sighting {
    pub probe: Probe,
    /// Which weights adapt.
    pub model: String,
    pub sight: Sight,
}

pub enum Sight {
    Clip(Arc<Corpus>, usize, Figure),
    Survey(Split, Arc<Survey>),
    /// How far it has come, or why it failed.
    Words(String),
}

pub struct Prober {
    requests: Sender<Option<Probe>>,
    wanted: Option<Probe>,
}

impl Prober {
    pub fn start(workspace: Workspace, messages: Sender<Message>) -> Self {
        let (requests, inbox) = mpsc::channel();
        let lab = Lab { workspace, messages, inbox, next: None, ear: None, survey: None };
        thread::spawn(|| lab.run());
        Self { requests, wanted: None }
    }

    pub fn want(&mut self, probe: Option<Probe>) {
        if probe != self.wanted {
            self.wanted.clone_from(&probe);
            self.requests.send(probe).ok();
        }
    }
}

/// A run's id, and the state of its adapter.
type Key = (String, Option<Version>);

struct Lab {
    workspace: Workspace,
    messages: Sender<Message>,
    inbox: Receiver<Option<Probe>>,
    /// A request that cut a survey short.
    next: Option<Option<Probe>>,
    ear: Option<(Key, Arc<Ear>)>,
    survey: Option<(Key, Split, Arc<Survey>)>,
}

impl Lab {
    fn run(mut self) {
        let (mut wanted, mut pause, mut pool) = (None::<Probe>, LOOK_EVERY, None);
        loop {
            let request = self.next.take().map_or_else(|| self.inbox.recv_timeout(pause), Ok);
            let is_new = request.is_ok();
            match request {
                Ok(request) => wanted = self.inbox.try_iter().last().unwrap_or(request),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return,
            }
            let Some(probe) = &wanted else { continue };
            let threads = rayon::ThreadPoolBuilder::new().num_threads(rayon::current_num_threads().min(MOST_THREADS));
            let Ok(pool) = pool.get_or_insert_with(|| threads.build()) else { return };
            let (start, lab) = (Instant::now(), &mut self);
            if let Err(why) = pool.install(move || lab.look(probe, is_new))
                && is_new
                && self.next.is_none()
            {
                self.send(probe, "", Sight::Words(format!("{why:#}")));
            }
            pause = LOOK_EVERY.max(REST * start.elapsed());
        }
    }

    /// Sends nothing unless the request or the weights are new.
    fn look(&mut self, probe: &Probe, is_new: bool) -> Result<()> {
        let run = self.workspace.runs.open(&probe.run)?;
        let key = (probe.run.clone(), Version::of(&run));
        let ear = match &self.ear {
            Some((known, _)) if *known == key && !is_new => return Ok(()),
            Some((known, ear)) if *known == key => ear.clone(),
            _ => self.ear.insert((key.clone(), Ear::new(&run, key.1.as_ref(), &self.workspace.root)?.into())).1.clone(),
        };
        let model = match ear.epoch {
            Some(epoch) => format!("generator of epoch {epoch}"),
            None if run.spec.stage == Stage::Adapt && key.1.is_some() => "corrected for its device".into(),
            None if run.spec.stage == Stage::Adapt => "not adapted yet".into(),
            None => "this run adapts nothing".into(),
        };
        // What shows while a run trains invites a choice.
        let can_test = run.status == Status::Finished && ear.corpus.indices(Split::Test).next().is_some();
        let split = if can_test { probe.split } else { Split::Validation };
        let sight = match (&probe.subject, &self.survey) {
            (Subject::Clip(file), _) => {
                let allowed = |&clip: &usize| ear.corpus.clips[clip].split == Some(split);
                let asked = choose_clip(&ear.corpus, file.as_deref(), split).ok().filter(allowed);
                let clip = asked.map_or_else(|| choose_clip(&ear.corpus, None, split), Ok)?;
                Sight::Clip(ear.corpus.clone(), clip, specimen(&ear, clip)?)
            }
            (Subject::Survey, Some((known, of, survey))) if (known, *of) == (&key, split) => {
                Sight::Survey(split, survey.clone())
            }
            (Subject::Survey, _) => {
                let survey = Arc::new(Survey::of(&ear, split, |done, total| {
                    self.next = self.inbox.try_iter().last();
                    ensure!(self.next.is_none(), "something else is wanted");
                    if is_new {
                        self.send(probe, &model, Sight::Words(format!("Listening to clip {} of {total}.", done + 1)));
                    }
                    Ok(())
                })?);
                self.survey = Some((key, split, survey.clone()));
                Sight::Survey(split, survey)
            }
        };
        self.send(probe, &model, sight);
        Ok(())
    }

    fn send(&self, probe: &Probe, model: &str, sight: Sight) {
        let sighting = Sighting { probe: probe.clone(), model: model.into(), sight };
        self.messages.send(Message::Update(Update::Sighting(sighting))).ok();
    }
}
