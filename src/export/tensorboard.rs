//! A run's records as a TensorBoard event file.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use itertools::chain;
use prost::Message;

use crate::files;
use crate::runs::{Entry, Record, Validation};

/// The fields of TensorFlow's messages that scalars need.
#[derive(Message)]
struct Event {
    #[prost(double, tag = "1")]
    wall_time: f64,
    #[prost(int64, tag = "2")]
    step: i64,
    #[prost(string, optional, tag = "3")]
    file_version: Option<String>,
    #[prost(message, optional, tag = "5")]
    summary: Option<Summary>,
    #[prost(message, optional, tag = "7")]
    session_log: Option<SessionLog>,
}

#[derive(Message)]
struct SessionLog {
    #[prost(int32, tag = "1")]
    status: i32,
}

/// The `SessionLog` status that makes TensorBoard discard what it has read from the event's step on.
const SESSION_START: i32 = 1;
/// The bytes of a TFRecord before its message: the length and the length's checksum.
const RECORD_HEADER_BYTES: usize = 12;

#[derive(Message)]
struct Summary {
    #[prost(message, repeated, tag = "1")]
    value: Vec<Scalar>,
}

#[derive(Message)]
struct Scalar {
    #[prost(string, tag = "1")]
    tag: String,
    #[prost(float, optional, tag = "2")]
    simple_value: Option<f32>,
}

/// Into `directory`, which TensorBoard takes for one run. Its clock starts at `start` and counts only training.
///
/// A running TensorBoard keeps its file open, and reads only appended bytes and files whose names sort later. So new
/// records are appended. If the run has been trained again, they go to a further file that supersedes the others.
pub fn write_events<I: Iterator<Item = Record>>(
    directory: &Path,
    start: jiff::Timestamp,
    read_records: impl Fn() -> I,
) -> Result<()> {
    let file_count = (0..).take_while(|&index| get_event_path(directory, index).exists()).count();
    if let Some(last_index) = file_count.checked_sub(1) {
        let path = get_event_path(directory, last_index);
        let stored = files::read(&path)?;
        // Resuming moves `start`, which must not move the events that are stored.
        let stored_start = decode_first_event(&stored).map_or(0.0, |event| event.wall_time);
        if let Some(new_bytes) =
            encode_events(read_records(), stored_start, last_index > 0).strip_prefix(stored.as_slice())
        {
            let appended = File::options().append(true).open(&path).and_then(|mut file| file.write_all(new_bytes));
            return appended.with_context(|| format!("cannot write {}", path.display()));
        }
    }
    let bytes = encode_events(read_records(), start.as_second() as f64, file_count > 0);
    files::write_export(&get_event_path(directory, file_count), |file| file.write_all(&bytes))
}

/// The names sort in the order of `index`.
fn get_event_path(directory: &Path, index: usize) -> PathBuf {
    let number = if index == 0 { "0".into() } else { format!("{index:06}") };
    directory.join(format!("events.out.tfevents.{number}.sceneshift"))
}

fn decode_first_event(bytes: &[u8]) -> Option<Event> {
    let length = u64::from_le_bytes(*bytes.first_chunk()?);
    Event::decode(bytes.get(RECORD_HEADER_BYTES..)?.get(..length as usize)?).ok()
}

fn encode_events(records: impl Iterator<Item = Record>, start: f64, supersedes_earlier_files: bool) -> Vec<u8> {
    let version = Event { wall_time: start, file_version: Some("brain.Event:2".into()), ..Event::default() };
    let restart =
        Event { wall_time: start, session_log: Some(SessionLog { status: SESSION_START }), ..Event::default() };
    let events = records.map(|Record { step, seconds, entry, .. }| {
        let value = scalars(entry).into_iter().map(|(tag, value)| Scalar { tag, simple_value: Some(value) });
        let summary = Some(Summary { value: value.collect() });
        Event { wall_time: start + f64::from(seconds), step: step as i64, summary, ..Event::default() }
    });
    let mut bytes = Vec::new();
    for event in chain!([version], supersedes_earlier_files.then_some(restart), events) {
        append_record(&mut bytes, &event.encode_to_vec());
    }
    bytes
}

fn scalars(entry: Entry) -> Vec<(String, f32)> {
    match entry {
        Entry::Step { learning_rate, losses } => {
            let losses = losses.into_iter().map(|(term, loss)| (format!("loss/{term}"), loss.unwrap_or(f32::NAN)));
            losses.chain([("learning_rate".into(), learning_rate)]).collect()
        }
        Entry::Validation { validation: Validation { accuracy, devices } } => {
            let devices = devices.into_iter().flat_map(|(name, accuracy, lsd)| {
                [
                    (format!("validation_accuracy/device_{name}"), accuracy),
                    (format!("validation_lsd/device_{name}"), lsd),
                ]
            });
            let all = chain!([("validation_accuracy/all".into(), Some(accuracy))], devices);
            all.filter_map(|(tag, value)| Some((tag, value? as f32))).collect()
        }
    }
}

/// As a TFRecord: its length and then itself, each with a masked checksum.
fn append_record(bytes: &mut Vec<u8>, message: &[u8]) {
    for part in [&(message.len() as u64).to_le_bytes(), message] {
        bytes.extend(part);
        bytes.extend(crc32c::crc32c(part).rotate_right(15).wrapping_add(0xa282_ead8).to_le_bytes());
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::io::Read;

    use super::*;

    fn export_losses(directory: &Path, start_second: i64, losses: &[f32]) {
        let create_record = |(step, &loss)| {
            let entry = Entry::Step { learning_rate: 0.1, losses: [("total".into(), Some(loss))].into() };
            Record { step, epoch: 1, seconds: step as f32, entry }
        };
        let start = jiff::Timestamp::from_second(start_second).unwrap();
        write_events(directory, start, || (1..).zip(losses).map(create_record)).unwrap();
    }

    #[test]
    fn a_reader_of_the_first_export_receives_the_second() {
        let [twice, once] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        export_losses(twice.path(), 100, &[3.0, 2.0]);
        let mut reader = File::open(get_event_path(twice.path(), 0)).unwrap();
        let mut received = Vec::new();
        reader.read_to_end(&mut received).unwrap();
        export_losses(twice.path(), 200, &[3.0, 2.0, 1.0]);
        reader.read_to_end(&mut received).unwrap();

        export_losses(once.path(), 100, &[3.0, 2.0, 1.0]);
        assert_eq!(received, fs::read(get_event_path(once.path(), 0)).unwrap());
    }

    #[test]
    fn other_records_go_to_a_later_file() {
        let directory = tempfile::tempdir().unwrap();
        for losses in [&[3.0, 2.0][..], &[4.0], &[4.0, 5.0]] {
            export_losses(directory.path(), 100, losses);
        }
        let mut paths: Vec<_> = files::paths(directory.path()).collect();
        paths.sort();
        assert_eq!(paths, [0, 1].map(|index| get_event_path(directory.path(), index)));
    }
}
