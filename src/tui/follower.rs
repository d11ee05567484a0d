//! Reading the records and the log of the runs that are showing.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use super::state::Update;
use super::watch::Wants;
use crate::runs::{Attempt, RecordReader, Scan};

const LOG_BYTES: u64 = 256 * 1024;

#[derive(Default)]
pub struct Follower {
    /// By id. A run that is removed and trained again has the same attempt, but not the same time.
    readers: HashMap<String, ((Attempt, jiff::Timestamp), RecordReader)>,
    log: (String, String),
    /// Whether there are more records than the last call took.
    pub is_behind: bool,
}

impl Follower {
    /// The news of each wanted run's newest attempt.
    pub fn read(&mut self, wants: &Wants, scan: &Scan) -> Vec<Update> {
        let newest = |id: &String| scan.get(id).and_then(|run| Some((run.recorded()?.clone(), run.request.queued)));
        let stale =
            self.readers.extract_if(|id, (read, _)| !wants.runs.contains(id) || newest(id).as_ref() != Some(read));
        let mut news: Vec<_> = stale.map(|(id, _)| Update::Forget(id)).collect();
        self.is_behind = false;
        for (id, source) in wants.runs.iter().filter_map(|id| Some((id, newest(id)?))) {
            let fresh = RecordReader::new(source.0.metrics());
            let records = self.readers.entry(id.clone()).or_insert((source, fresh)).1.read().unwrap_or_default();
            self.is_behind |= records.len() == RecordReader::MOST_AT_ONCE;
            news.extend((!records.is_empty()).then(|| Update::Records(id.clone(), records.into_iter().collect())));
        }
        if let Some(id) = &wants.log {
            let log = (
                id.clone(),
                scan.get(id)
                    .and_then(|run| run.attempts.iter().find_map(|it| tail(&it.log()).ok()))
                    .unwrap_or_default(),
            );
            news.extend((log != self.log).then(|| Update::Log(log.0.clone(), log.1.clone())));
            self.log = log;
        }
        news
    }
}

fn tail(path: &Path) -> io::Result<String> {
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(LOG_BYTES)))?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8(bytes).unwrap_or_else(|cut| String::from_utf8_lossy(cut.as_bytes()).into()))
}
