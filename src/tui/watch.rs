//! The thread that reads the workspace and reports what has changed.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant};

use notify::{Config, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

use super::Message;
use super::data::Listed;
use super::follower::Follower;
use super::scorer::Scorer;
use super::state::{Notice, Update};
use super::theme::Themes;
use crate::experiment::{Entry, Index, Override, Sources, Workspace};
use crate::runs::{Change, Scanner};
use crate::worker::Queue;

/// Network disks raise no events, so the files are also read this often. More would flood a slow link with curves.
const POLL: Duration = Duration::from_secs(1);
/// Lets a burst of events, such as an editor's save, end before the files are read.
const SETTLE: Duration = Duration::from_millis(20);
const REVIVE: Duration = Duration::from_secs(5);

enum Wake {
    FilesChanged,
    RunsChanged,
    Want(Wants),
    Close,
}

pub struct Watch {
    wake: Sender<Wake>,
    wants: Wants,
}

/// What is read only while it shows.
#[derive(Clone, Default, PartialEq)]
pub struct Wants {
    /// The ids of the runs whose records are followed.
    pub runs: Vec<String>,
    pub log: Option<String>,
    /// An experiment and changes to it, to forecast.
    pub draft: Option<(String, Vec<Override>)>,
}

impl Watch {
    pub fn start(workspace: Workspace, messages: Sender<Message>) -> Self {
        let (wake, wakes) = mpsc::channel();
        let on_change = wake.clone();
        thread::spawn(move || {
            let _notifier = notifier(&workspace, on_change);
            Reader::new(workspace, messages).run(&wakes);
        });
        Self { wake, wants: Wants::default() }
    }

    /// Has the runs read at once, as after a command.
    pub fn hurry(&self) {
        self.wake.send(Wake::RunsChanged).ok();
    }

    pub fn want(&mut self, wants: Wants) {
        if self.wants != wants {
            self.wants.clone_from(&wants);
            self.wake.send(Wake::Want(wants)).ok();
        }
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.wake.send(Wake::Close).ok();
    }
}

/// Watches folders, as editors save by renaming. Polling covers whatever cannot be watched.
fn notifier(workspace: &Workspace, wake: Sender<Wake>) -> Option<RecommendedWatcher> {
    // Without this, each read of a file would raise the event that leads to the next.
    let config = Config::default().with_event_kinds(EventKindMask::CORE);
    let mut watcher = RecommendedWatcher::new(move |_| drop(wake.send(Wake::FilesChanged)), config).ok()?;
    for folder in [workspace.experiments_dir(), workspace.themes_dir()] {
        watcher.watch(&folder, RecursiveMode::NonRecursive).ok();
    }
    Some(watcher)
}

struct Reader {
    workspace: Workspace,
    messages: Sender<Message>,
    scorer: Scorer,
    scanner: Scanner,
    catalog: Arc<[Entry]>,
    sources: Sources,
    queue: Queue,
    experiments: Vec<Listed>,
    /// What was last reported.
    themes: Option<Themes>,
    revival: Option<Option<Notice>>,
}

impl Reader {
    fn new(workspace: Workspace, messages: Sender<Message>) -> Self {
        let ((catalog, sources), scanner) = (workspace.catalog_and_sources(), Scanner::new(workspace.runs.clone()));
        Self {
            scorer: Scorer::start(workspace.clone(), messages.clone()),
            workspace,
            messages,
            scanner,
            catalog: catalog.into(),
            sources,
            queue: Queue::default(),
            experiments: Vec::new(),
            themes: None,
            revival: None,
        }
    }

    fn run(mut self, wakes: &Receiver<Wake>) {
        let (mut wants, mut follower, mut forecast) = (Wants::default(), Follower::default(), None);
        let (mut next_poll, mut next_revival) = (Instant::now() + POLL, Instant::now());
        self.read_themes();
        self.report(Change::Runs);
        loop {
            if Instant::now() >= next_poll {
                self.read_themes();
                let change = self.scanner.look().max(self.read_catalog());
                self.report(change);
                forecast.take_if(|_| change == Change::Runs);
                next_poll = Instant::now() + POLL;
            }
            follower.read(&wants, self.scanner.scan()).into_iter().for_each(|news| self.send(news));
            if let Some((experiment, overrides)) = news(&mut forecast, wants.draft.clone()).flatten() {
                let made = self.workspace.forecast(&[experiment], &overrides, &Index::new(self.scanner.scan()));
                self.send(Update::Forecast(made.map_err(|why| format!("{why:#}"))));
            }
            if Instant::now() >= next_revival {
                self.revive();
                next_revival = Instant::now() + REVIVE;
            }

            let pause = if follower.is_behind { Duration::ZERO } else { next_poll.duration_since(Instant::now()) };
            for wake in wakes.recv_timeout(pause).into_iter().chain(wakes.try_iter()) {
                match wake {
                    Wake::FilesChanged => next_poll = next_poll.min(Instant::now() + SETTLE),
                    Wake::RunsChanged => {
                        self.scanner.hurry();
                        next_poll = Instant::now();
                    }
                    Wake::Want(new) => wants = new,
                    Wake::Close => return,
                }
            }
        }
    }

    fn read_themes(&mut self) {
        if let Some(themes) = news(&mut self.themes, Themes::load(&self.workspace.themes_dir())) {
            self.send(Update::Themes(themes));
        }
    }

    fn read_catalog(&mut self) -> Change {
        if !self.workspace.has_changed(&self.sources) {
            return Change::Nothing;
        }
        let (catalog, sources) = self.workspace.catalog_and_sources();
        (self.catalog, self.sources) = (catalog.into(), sources);
        Change::Runs
    }

    fn report(&mut self, change: Change) {
        let scan = self.scanner.scan();
        let queue = Queue::read(&self.workspace, scan);
        match change {
            Change::Nothing if queue == self.queue => return,
            Change::Nothing | Change::Progress => self.experiments.iter_mut().for_each(|it| it.refresh(scan, &queue)),
            Change::Runs => {
                let index = Index::new(scan);
                let files = self.catalog.iter().map(|entry| Listed::new(entry, &index, &queue));
                self.experiments = files.chain(Listed::imported(scan, &queue)).collect();
            }
        }
        self.queue = queue;
        self.send(Update::Experiments { experiments: self.experiments.clone(), problems: scan.problems.clone() });
        if change == Change::Runs {
            self.scorer.score(self.catalog.clone(), scan.clone());
        }
    }

    fn revive(&mut self) {
        let failure = self.queue.revive(&self.workspace).err().map(Notice::from);
        if let Some(failure) = news(&mut self.revival, failure).flatten() {
            self.send(Update::Notice(failure));
        }
    }

    fn send(&self, update: Update) {
        self.messages.send(Message::Update(update)).ok();
    }
}

/// `now`, unless it is what was seen last time.
fn news<T: Clone + PartialEq>(seen: &mut Option<T>, now: T) -> Option<T> {
    (seen.as_ref() != Some(&now)).then(|| seen.insert(now).clone())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::report::sample::Study;

    #[test]
    fn reading_a_watched_file_raises_no_event_and_saving_it_does() {
        let (study, (wake, wakes)) = (Study::new(&[], &[]), mpsc::channel());
        let file = study.workspace.experiments_dir().join("mine.toml");
        fs::write(&file, "").unwrap();
        let _notifier = notifier(&study.workspace, wake).unwrap();
        assert_eq!(study.workspace.catalog().len(), 1);
        assert!(wakes.recv_timeout(Duration::from_millis(300)).is_err());
        fs::write(&file, "seed = 2").unwrap();
        assert!(wakes.recv_timeout(Duration::from_secs(60)).is_ok());
    }
}
