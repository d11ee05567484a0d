//! An attempt's `log`. It also takes the libraries' warnings, and the last words of a process that crashes.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use anyhow::Result;
use log::{Level, LevelFilter, Log, Metadata, Record};

use crate::files;
use crate::text::printable;

pub struct Journal {
    path: PathBuf,
    inode: u64,
}

impl Journal {
    /// Makes the file this process's standard error, and its logger.
    pub fn start(path: PathBuf) -> Result<Self> {
        let file = files::open_for_writing(&path, File::options().create(true).append(true))?;
        rustix::stdio::dup2_stderr(&file)?;
        log::set_logger(&StandardError)?;
        log::set_max_level(LevelFilter::Info);
        Ok(Self { path, inode: file.metadata()?.ino() })
    }

    /// Whether the file has left its place, even if another has taken that.
    pub fn is_gone(&self) -> bool {
        fs::metadata(&self.path).map_or_else(|why| why.kind() == ErrorKind::NotFound, |file| file.ino() != self.inode)
    }
}

struct StandardError;

impl Log for StandardError {
    fn enabled(&self, about: &Metadata) -> bool {
        about.level() <= Level::Warn || about.target().starts_with(env!("CARGO_CRATE_NAME"))
    }

    fn log(&self, record: &Record) {
        if self.enabled(record.metadata()) {
            let line = format!("{:.0} {}\n", jiff::Timestamp::now(), record.args());
            // A full disk is reported by the next write that matters.
            let _ = io::stderr().write_all(printable(&line).as_bytes());
        }
    }

    fn flush(&self) {}
}
