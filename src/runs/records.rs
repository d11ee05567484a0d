//! `metrics.jsonl`: a line for each step and each validation.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::files;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Line")]
pub struct Record {
    pub step: usize,
    pub epoch: usize,
    /// Spent training so far, over all attempts.
    pub seconds: f32,
    #[serde(flatten)]
    pub entry: Entry,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Entry {
    /// JSON has no NaN or infinity, so such a loss is `None`.
    Step {
        learning_rate: f32,
        losses: BTreeMap<String, Option<f32>>,
    },
    Validation {
        validation: Validation,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Validation {
    /// Over all the clips scored. It chooses the checkpoint.
    pub accuracy: f64,
    /// Each device's name, accuracy and LSD.
    pub devices: Vec<(String, Option<f64>, Option<f64>)>,
}

/// A record as it is read. serde would buffer a flattened, untagged [`Entry`] twice.
#[derive(Deserialize)]
struct Line {
    step: usize,
    epoch: usize,
    seconds: f32,
    learning_rate: Option<f32>,
    losses: Option<BTreeMap<String, Option<f32>>>,
    validation: Option<Validation>,
}

impl TryFrom<Line> for Record {
    type Error = &'static str;

    fn try_from(Line { step, epoch, seconds, learning_rate, losses, validation }: Line) -> Result<Self, Self::Error> {
        let entry = match (learning_rate.zip(losses), validation) {
            (Some((learning_rate, losses)), _) => Entry::Step { learning_rate, losses },
            (_, Some(validation)) => Entry::Validation { validation },
            _ => return Err("neither a step nor a validation"),
        };
        Ok(Self { step, epoch, seconds, entry })
    }
}

pub struct RecordWriter {
    path: PathBuf,
    file: File,
}

impl RecordWriter {
    pub fn create(path: PathBuf) -> Result<Self> {
        let file = files::open_for_writing(&path, File::options().create(true).write(true).truncate(true))?;
        Ok(Self { path, file })
    }

    /// Copies the first `bytes` of an earlier attempt's file, so that one file holds each point once.
    /// Tells whether they were all there.
    pub fn inherit(&mut self, earlier: &Path, bytes: u64) -> Result<bool> {
        let copied = match File::open(earlier) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(0),
            opened => opened.and_then(|earlier| io::copy(&mut earlier.take(bytes), &mut self.file)),
        };
        let whole =
            bytes == copied.with_context(|| format!("cannot copy {} to {}", earlier.display(), self.path.display()))?;
        if !whole {
            // Half a line would spoil the next.
            self.write(b"\n")?;
        }
        Ok(whole)
    }

    pub fn append(&mut self, records: &[Record]) -> Result<()> {
        let mut lines = Vec::new();
        for record in records {
            serde_json::to_writer(&mut lines, record)?;
            lines.push(b'\n');
        }
        self.write(&lines)
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.write_all(bytes).with_context(|| format!("cannot write {}", self.path.display()))
    }

    /// Puts what was written on the disk, and returns its length.
    pub fn sync(&mut self) -> Result<u64> {
        let length = self.file.sync_data().and_then(|()| self.file.stream_position());
        length.with_context(|| format!("cannot write {}", self.path.display()))
    }
}

/// Follows a file that is still being written.
#[derive(Debug)]
pub struct RecordReader {
    path: PathBuf,
    offset: u64,
}

impl RecordReader {
    /// A long file comes in parts, which bounds both the memory and the wait.
    pub const MOST_AT_ONCE: usize = 20_000;

    pub fn new(path: PathBuf) -> Self {
        Self { path, offset: 0 }
    }

    /// To the end, or to where the file cannot be read.
    pub fn all(mut self) -> impl Iterator<Item = Record> {
        std::iter::from_fn(move || self.read().ok().filter(|records| !records.is_empty())).flatten()
    }

    /// The next records. A half-written line waits for its end; a damaged one is passed over.
    pub fn read(&mut self) -> io::Result<Vec<Record>> {
        let mut file = BufReader::new(File::open(&self.path)?);
        file.seek(SeekFrom::Start(self.offset))?;
        let (mut records, mut line) = (Vec::new(), Vec::new());
        while records.len() < Self::MOST_AT_ONCE && file.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
            self.offset += line.len() as u64;
            records.extend(serde_json::from_slice::<Record>(&line));
            line.clear();
        }
        Ok(records)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use proptest::collection::{btree_map, vec};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use proptest::{num, option, sample::Index};

    use super::*;

    fn any_record() -> impl Strategy<Value = Record> {
        let losses = btree_map("(?s).{0,8}", option::of(num::f32::NORMAL | num::f32::ZERO), 0..4);
        let step = (0.0..1_f32, losses).prop_map(|(learning_rate, losses)| Entry::Step { learning_rate, losses });
        let validation = ("(?s).{0,8}", 0..800).prop_map(|(device, eighths)| {
            let accuracy = f64::from(eighths) / 8.0;
            Entry::Validation { validation: Validation { accuracy, devices: vec![(device, Some(accuracy), None)] } }
        });
        let record = |(step, seconds, entry)| Record { step, epoch: step / 7, seconds, entry };
        (any::<usize>(), 0.0..1e6_f32, prop_oneof![step, validation]).prop_map(record)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_file_with_junk_that_arrives_in_any_pieces_gives_each_record_once(
            lines in vec((any_record(), option::of(vec(any::<u8>(), 0..40))), 1..8),
            cuts in vec(any::<Index>(), 0..8),
        ) {
            let file = tempfile::NamedTempFile::new().unwrap();
            let mut writer = RecordWriter::create(file.path().into()).unwrap();
            for (record, junk) in &lines {
                junk.iter().for_each(|junk| writer.write(&[junk.as_slice(), b"\n"].concat()).unwrap());
                writer.append(std::slice::from_ref(record)).unwrap();
            }
            let (whole, mut reader) = (fs::read(&file).unwrap(), RecordReader::new(file.path().into()));
            let mut read = Vec::new();
            for end in itertools::sorted(cuts.iter().map(|cut| cut.index(whole.len()))).chain([whole.len()]) {
                fs::write(&file, &whole[..end]).unwrap();
                read.extend(reader.read().unwrap());
            }
            prop_assert!(read.iter().eq(lines.iter().map(|(record, _)| record)));
        }
    }
}
