//! Keeps a scan up to date, reading only the runs that may have changed.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::mem;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use itertools::Itertools;

use super::run::EXPERIMENTS;
use super::{Folder, Run, Scan, Status};

/// The pause between surveys grows with the number of runs, so that their share of a core does not.
const PAUSE_A_RUN: Duration = Duration::from_micros(2500);
const LONGEST_PAUSE: Duration = Duration::from_secs(4);
/// Two changes this close may get the same time from a file system.
const GRAIN: Duration = Duration::from_secs(2);

/// Every run is read again after so long, in case a passing fault of the disk spoilt its last reading.
const TRUST: Duration = Duration::from_secs(120);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    Nothing,
    /// Only heartbeats differ.
    Progress,
    Runs,
}

/// When a run's folder, and that of its experiments, last gained, lost or replaced a file.
/// Everything but a heartbeat does one of those.
type Stamp = [Option<SystemTime>; 2];

pub struct Scanner {
    folder: Folder,
    scan: Arc<Scan>,
    stamps: HashMap<String, Stamp>,
    next_survey: Instant,
    trusted_since: Instant,
}

impl Scanner {
    pub fn new(folder: Folder) -> Self {
        Self {
            scan: Arc::new(folder.scan()),
            folder,
            stamps: HashMap::new(),
            next_survey: Instant::now(),
            trusted_since: Instant::now(),
        }
    }

    pub fn scan(&self) -> &Arc<Scan> {
        &self.scan
    }

    /// Makes the next look a survey, for a caller who knows of a change.
    pub fn hurry(&mut self) {
        self.next_survey = Instant::now();
    }

    /// Reads the running runs again. When a survey is due, it also finds every other change.
    pub fn look(&mut self) -> Change {
        let is_survey = Instant::now() >= self.next_survey;
        let running = self.scan.runs.iter().filter(|run| run.status == Status::Running);
        let running = running.map(|run| run.id().to_owned()).collect_vec();
        let names = if is_survey { self.survey() } else { running };

        let fresh = self.folder.read(&names);
        let problems = if is_survey { &fresh.problems } else { &self.scan.problems }.clone();
        let changes = names.iter().map(|name| Change::between(self.scan.get(name), fresh.get(name)));
        let change = changes.chain((problems != self.scan.problems).then_some(Change::Runs)).max();
        if change > Some(Change::Nothing) {
            let (mut runs, names) =
                (Arc::unwrap_or_clone(mem::take(&mut self.scan)).runs, HashSet::<_>::from_iter(names));
            runs.retain(|run| !names.contains(run.id()));
            runs.extend(fresh.runs);
            self.scan = Arc::new(Scan::new(runs, problems));
        }
        change.unwrap_or(Change::Nothing)
    }

    /// The names that must be read again, with those of the runs that have gone.
    fn survey(&mut self) -> Vec<String> {
        if self.trusted_since.elapsed() > TRUST {
            (self.stamps, self.trusted_since) = (HashMap::new(), Instant::now());
        }
        let (now, earlier) = (self.folder.now(), mem::take(&mut self.stamps));
        let (names, mut unchanged) = (self.folder.names(), HashSet::new());
        for name in &names {
            let stamp = stamp(&self.folder.path().join(name));
            let may_beat = self.scan.get(name).is_none_or(|run| matches!(run.status, Status::Running | Status::Lost));
            if !may_beat && earlier.get(name) == Some(&stamp) {
                unchanged.insert(name.as_str());
            }
            if stamp.iter().flatten().all(|&time| now.duration_since(time).is_ok_and(|age| age > GRAIN)) {
                self.stamps.insert(name.clone(), stamp);
            }
        }
        self.next_survey = Instant::now() + (PAUSE_A_RUN * names.len() as u32).min(LONGEST_PAUSE);
        let all = names.iter().map(String::as_str).chain(self.scan.runs.iter().map(Run::id));
        all.filter(|name| !unchanged.contains(name)).unique().map(String::from).collect()
    }
}

impl Change {
    fn between(old: Option<&Run>, new: Option<&Run>) -> Self {
        let but_heartbeat = |run: &Run| Run { heartbeat: None, ..run.clone() };
        if old == new {
            Self::Nothing
        } else if old.map(but_heartbeat) == new.map(but_heartbeat) {
            Self::Progress
        } else {
            Self::Runs
        }
    }
}

fn stamp(run: &Path) -> Stamp {
    // Opening asks an NFS server, whereas `stat` may answer from a cache that is a minute old.
    [run, &run.join(EXPERIMENTS)].map(|folder| File::open(folder).and_then(|open| open.metadata()?.modified()).ok())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::compute::Compute;
    use crate::runs::{Heartbeat, Progress, Spec, Stage};

    #[test]
    fn it_finds_each_change_to_a_run_that_had_long_been_still() {
        let root = tempfile::tempdir().unwrap();
        let (folder, path) = (Folder::new(root.path().into(), |_| true), root.path().join("abcd"));
        let spec = Spec {
            id: "abcd".into(),
            stage: Stage::Classifier,
            revision: 1,
            seed: 1,
            settings: serde_json::json!({}),
            corpus: String::new(),
            inputs: Vec::new(),
            upstream: Vec::new(),
        };
        let run = || folder.open("abcd").unwrap();
        let beat = |status, step| {
            run().requested().beat(&Heartbeat::new(status, Compute::Cpu, Progress { step, ..Progress::default() }))
        };
        let mut scanner = Scanner::new(folder.clone());
        let mut expect = |change, act: &dyn Fn() -> anyhow::Result<()>| {
            for still in [path.clone(), path.join(EXPERIMENTS)].iter().flat_map(File::open) {
                still.set_modified(SystemTime::UNIX_EPOCH).unwrap();
            }
            scanner.hurry();
            assert_eq!(scanner.look(), Change::Nothing);
            act().unwrap();
            scanner.hurry();
            assert_eq!((scanner.look(), &**scanner.scan()), (change, &folder.scan()));
        };
        expect(Change::Runs, &|| folder.queue(None, &spec, None, Compute::Cpu, false));
        expect(Change::Runs, &|| folder.label("abcd", "one"));
        expect(Change::Runs, &|| folder.label("abcd", "another"));
        expect(Change::Runs, &|| run().requested().claim().map(drop));
        expect(Change::Progress, &|| beat(Status::Running, 1));
        expect(Change::Runs, &|| beat(Status::Finished, 2));
        expect(Change::Runs, &|| folder.queue(None, &spec, Some(&run()), Compute::Cpu, true));
        expect(Change::Runs, &|| run().requested().ask_to_stop());
        expect(Change::Runs, &|| crate::files::write_json(&path.join("run.json"), &"damaged"));
        expect(Change::Runs, &|| Ok(fs::remove_dir_all(&path)?));
    }
}
