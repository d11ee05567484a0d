//! Results go to standard output, and all else to standard error.

use std::io::{self, Write};
use std::path::Path;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::corpus::Progress;
use crate::report::{Format, Table};
use crate::text::printable;

pub fn print(text: impl AsRef<str>) -> Result<()> {
    Ok(io::stdout().write_all(printable(text.as_ref()).as_bytes())?)
}

pub fn tables(tables: &[Table], format: Format) -> Result<()> {
    print(format.render_all(tables))
}

pub fn note(text: impl AsRef<str>) {
    // With standard error gone, there is nobody left to tell.
    let _ = writeln!(io::stderr(), "{}", printable(text.as_ref()));
}

pub fn print_warnings(warnings: &[String]) {
    warnings.iter().for_each(|warning| note(format!("warning: {warning}")));
}

/// A path as it must be typed in a shell.
pub fn quoted(path: &Path) -> String {
    shlex::try_quote(&path.to_string_lossy()).unwrap_or_default().into()
}

pub fn bar() -> ProgressBar {
    let style = ProgressStyle::with_template("{prefix} {bar:24} {wide_msg}").unwrap_or(ProgressStyle::default_bar());
    ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear)
}

pub fn with_progress<T>(doing: &'static str, work: impl FnOnce(Progress) -> T) -> T {
    let bar = bar().with_prefix(doing);
    work(&|done, total| {
        bar.set_length(total as u64);
        bar.set_position(done as u64);
        bar.set_message(format!("{done}/{total}"));
    })
}
