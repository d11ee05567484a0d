//! Files that other processes read while we write them.

use std::env;
use std::fs::{self, File, OpenOptions, Permissions};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// How the name of a file starts until it is whole.
pub const UNFINISHED: &str = ".tmp";

/// Who gets access to a new file or directory.
#[derive(Clone, Copy, PartialEq)]
enum Access {
    /// As the umask allows.
    Umask,
    /// In a shared directory, also the group.
    Shared,
}

/// Writes beside `path` and renames, so a reader or a crash finds the old contents or the new, never a part.
pub fn replace(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    replace_with_access(path, Access::Shared, write)
}

/// As [`replace`], for an output whose path the user names. The umask applies even in a shared directory.
pub fn write_export(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    replace_with_access(path, Access::Umask, write)
}

fn replace_with_access(
    path: &Path,
    access: Access,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let attempt = || {
        let folder = path.parent().unwrap_or(Path::new("."));
        match access {
            Access::Umask => fs::create_dir_all(folder)?,
            Access::Shared => create_directories(folder)?,
        }
        let shared = Permissions::from_mode(0o666);
        let mut file = tempfile::Builder::new().prefix(UNFINISHED).permissions(shared).tempfile_in(folder)?;
        if access == Access::Shared {
            grant_group_access(file.path());
        }
        let mut buffered = BufWriter::new(&mut file);
        write(&mut buffered)?;
        buffered.into_inner()?.as_file().sync_data()?;
        file.persist(path)?;
        io::Result::Ok(())
    };
    attempt().map_err(|error| describe_write_error(error, path))
}

/// [`fs::create_dir`], with group access in a shared directory.
pub fn create_directory(path: &Path) -> io::Result<()> {
    fs::create_dir(path)?;
    grant_group_access(path);
    Ok(())
}

/// [`fs::create_dir_all`], with group access in a shared directory.
pub fn create_directories(path: &Path) -> io::Result<()> {
    let is_missing = |directory: &&Path| !directory.as_os_str().is_empty() && !directory.is_dir();
    let missing: Vec<_> = path.ancestors().take_while(is_missing).collect();
    for directory in missing.into_iter().rev() {
        match create_directory(directory) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists && directory.is_dir() => {}
            result => result?,
        }
    }
    Ok(())
}

/// Opens a file that `options` may create, with group access in a shared directory.
pub fn open_for_writing(path: &Path, options: &OpenOptions) -> Result<File> {
    let file = options.open(path).map_err(|error| describe_write_error(error, path))?;
    grant_group_access(path);
    Ok(file)
}

/// Creates the file and the directories above it if they are missing.
pub fn open_for_appending(path: &Path) -> Result<File> {
    path.parent().map_or(Ok(()), create_directories).map_err(|error| describe_write_error(error, path))?;
    open_for_writing(path, File::options().create(true).append(true))
}

/// In a shared directory, gives the group the access to `path` that its owner has, whatever the umask.
fn grant_group_access(path: &Path) {
    if path.parent().is_some_and(is_shared_directory)
        && let Ok(metadata) = fs::metadata(path)
    {
        let group_bits = (metadata.mode() & 0o700) >> 3;
        // This fails for another user's file, whose owner has done the same, and on file systems without modes.
        fs::set_permissions(path, Permissions::from_mode(metadata.mode() | group_bits)).ok();
    }
}

/// Whether `directory` is setgid and group-writable, which is how Unix users share one.
///
/// A sticky directory is not shared: that bit protects each user's files from the others.
fn is_shared_directory(directory: &Path) -> bool {
    const SHARED_MODE: u32 = 0o2020;
    const STICKY_BIT: u32 = 0o1000;
    // The parent of a bare file name is the empty path.
    fs::metadata(directory.join(".")).is_ok_and(|metadata| metadata.mode() & (SHARED_MODE | STICKY_BIT) == SHARED_MODE)
}

/// Adds the remedy if `path` is below a shared directory, but something there lacks group access.
fn describe_write_error(error: io::Error, path: &Path) -> anyhow::Error {
    let shared_directory = path.ancestors().skip(1).find(|directory| is_shared_directory(directory));
    let advice = match shared_directory {
        Some(directory) if error.kind() == ErrorKind::PermissionDenied => {
            format!(" (its owner can share it with `chmod -R g+rwX {}`)", directory.display())
        }
        _ => String::new(),
    };
    anyhow::Error::new(error).context(format!("cannot write {}{advice}", path.display()))
}

pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    replace(path, |file| {
        serde_json::to_writer_pretty(&mut *file, value)?;
        writeln!(file)
    })
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    parse_json(&read(path)?, path)
}

/// `bytes` are those of the file at `path`.
pub fn parse_json<T: DeserializeOwned>(bytes: &[u8], path: &Path) -> Result<T> {
    serde_json::from_slice(bytes).with_context(|| format!("{} is damaged", path.display()))
}

/// Since it was last written, where `now` is by its disk's clock.
pub fn age(path: &Path, now: SystemTime) -> Option<Duration> {
    Some(now.duration_since(fs::metadata(path).ok()?.modified().ok()?).unwrap_or_default())
}

/// What `folder` holds; nothing, if it cannot be read.
pub fn paths(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// The names of those of [`paths`] that are UTF-8.
pub fn names(folder: &Path) -> impl Iterator<Item = String> + use<> {
    paths(folder).filter_map(|path| Some(path.file_name()?.to_str()?.into()))
}

/// This program's directory below the XDG base directory in `variable`, which defaults to `~/{default}`.
pub fn get_user_directory(variable: &str, default: &str) -> Result<PathBuf> {
    let configured = env::var_os(variable).map(PathBuf::from).filter(|directory| directory.is_absolute());
    let base = configured.or_else(|| Some(env::home_dir()?.join(default)));
    Ok(base.with_context(|| format!("neither HOME nor {variable} is set"))?.join(env!("CARGO_PKG_NAME")))
}

/// For what belongs to no workspace and can be recreated.
pub fn get_user_cache_directory() -> Result<PathBuf> {
    get_user_directory("XDG_CACHE_HOME", ".cache")
}

/// Runs this program from the file `program`, or from this process's image if that file has been moved or deleted.
pub fn make_program_command(program: &Path) -> Command {
    let mut command = Command::new(if program.exists() { program } else { Path::new("/proc/self/exe") });
    command.arg0(program);
    command
}

#[derive(Clone, Copy)]
pub struct Disk {
    pub id: u64,
    /// In bytes.
    pub free: u64,
}

/// Where `path` lies, or would if it were made. `None` if that disk does not tell its size.
pub fn disk(path: &Path) -> Option<Disk> {
    let (folder, metadata) = path.ancestors().find_map(|folder| Some((folder, fs::metadata(folder).ok()?)))?;
    let blocks = rustix::fs::statvfs(folder).ok().filter(|blocks| blocks.f_blocks > 0)?;
    Some(Disk { id: metadata.dev(), free: blocks.f_bavail.saturating_mul(blocks.f_frsize) })
}
