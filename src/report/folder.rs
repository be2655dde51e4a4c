//! Replaces the results in a folder, leaving none stale or half-written, and destroying nobody else's file.
//!
//! A manifest holds the size and checksum of each file that was written. A file is ours only while it still
//! matches. The manifest is only ever asked about names that the caller gives, so it cannot point at other files.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::json;

const MANIFEST: &str = ".skewsim-files.json";
const BUFFER: usize = 1 << 18;

type Manifest = BTreeMap<String, Fingerprint>;

pub(super) type Content<'a> = Box<dyn Fn(&mut dyn Write) -> io::Result<()> + Send + Sync + 'a>;

/// A file that a command can write.
pub(super) struct Output<'a> {
    pub name: String,
    /// `None` if this run does not produce it, so that an earlier run's has to go.
    pub content: Option<Content<'a>>,
}

impl<'a> Output<'a> {
    pub fn new(name: &str, write: impl Fn(&mut dyn Write) -> io::Result<()> + Send + Sync + 'a) -> Self {
        Self { name: name.to_owned(), content: Some(Box::new(write)) }
    }
}

#[derive(Debug, Default)]
pub struct Saved {
    /// The names of the files written.
    pub files: Vec<String>,
    /// Where each file went that had a result's name and was not, or was no longer, as skewsim wrote it.
    pub set_aside: Vec<PathBuf>,
}

#[derive(Debug, thiserror::Error)]
#[error("cannot {action} {}: {source}", path.display())]
pub struct SaveError {
    action: &'static str,
    path: PathBuf,
    source: io::Error,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
struct Fingerprint {
    bytes: u64,
    crc32: u32,
}

/// Every file is complete before the first one takes its place. Setting `stop` abandons the work until then.
pub(super) fn save(folder: &Path, outputs: &[Output], stop: &AtomicBool) -> Result<Saved, SaveError> {
    fs::create_dir_all(folder).map_err(failed("create the folder", folder))?;
    // Files in a temporary folder get the usual permissions, which temporary files do not.
    let staging = tempfile::Builder::new().prefix(".skewsim-partial-").tempdir_in(folder);
    let staging = staging.map_err(|error| failed("write in", folder)(error.kind().into()))?;
    let stage = |name: &str, content: &Content| {
        write_file(&staging.path().join(name), content, stop).map_err(failed("write", &folder.join(name)))
    };
    let place = |name: &str| {
        fs::rename(staging.path().join(name), folder.join(name)).map_err(failed("write", &folder.join(name)))
    };

    let staged = outputs.par_iter().with_max_len(1).map(|Output { name, content }| {
        let new = content.as_ref().map(|content| stage(name, content)).transpose()?;
        Ok((name, new))
    });
    let staged: Vec<_> = staged.collect::<Result<_, SaveError>>()?;
    let _turn = take_turn(folder);
    let with_present = |(name, new)| (name, fingerprint(&folder.join(name)), new);
    let staged: Vec<(&String, _, _)> = staged.into_par_iter().with_max_len(1).map(with_present).collect();
    let earlier = read_manifest(&folder.join(MANIFEST)).unwrap_or_default();
    let mut manifest = earlier.clone();
    manifest.retain(|name, _| outputs.iter().all(|output| output.name != *name));
    manifest.extend(staged.iter().filter_map(|&(name, _, new)| Some((name.clone(), new?))));
    stage(MANIFEST, &(Box::new(|out: &mut dyn Write| json::write(&manifest, out)) as Content))?;

    let mut saved = Saved::default();
    for (name, present, new) in staged {
        let path = folder.join(name);
        let ours = present.is_some() && (present.as_ref() == earlier.get(name) || present == new);
        if new.is_some() {
            if !ours && path.symlink_metadata().is_ok() {
                saved.set_aside.push(set_aside(&path).map_err(failed("move", &path))?);
            }
            place(name)?;
            saved.files.push(name.clone());
        } else if ours {
            fs::remove_file(&path).map_err(failed("remove", &path))?;
        }
    }
    place(MANIFEST)?;
    Ok(saved)
}

/// Waits until no other run is replacing the folder's files, and keeps others waiting for as long as the result lives.
/// A file system without locks still gets its files.
fn take_turn(folder: &Path) -> Option<File> {
    // Windows cannot lock a folder.
    let file = if cfg!(windows) { File::create(folder.join(".skewsim-lock")) } else { File::open(folder) };
    file.ok().filter(|file| file.lock().is_ok())
}

fn failed(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> SaveError {
    move |source| SaveError { action, path: path.to_owned(), source }
}

fn write_file(path: &Path, content: &Content, stop: &AtomicBool) -> io::Result<Fingerprint> {
    let file = Stoppable { inner: File::create(path)?, stop };
    let mut out = BufWriter::with_capacity(BUFFER, Fingerprinted { inner: file, seen: Fingerprint::default() });
    content(&mut out)?;
    out.flush()?;
    Ok(out.get_ref().seen)
}

/// Opens a regular file only: a link may lead anywhere, and a pipe may never answer.
fn open(path: &Path) -> Option<BufReader<File>> {
    path.symlink_metadata().ok().filter(fs::Metadata::is_file)?;
    Some(BufReader::with_capacity(BUFFER, File::open(path).ok()?))
}

fn read_manifest(path: &Path) -> Option<Manifest> {
    serde_json::from_reader(open(path)?).ok()
}

fn fingerprint(path: &Path) -> Option<Fingerprint> {
    let mut sink = Fingerprinted { inner: io::sink(), seen: Fingerprint::default() };
    io::copy(&mut open(path)?, &mut sink).ok()?;
    Some(sink.seen)
}

/// Renames a file to the first free name among `NAME.bak`, `NAME.bak2` and so on.
fn set_aside(path: &Path) -> io::Result<PathBuf> {
    let mut aside = path.with_added_extension("bak");
    for number in 2.. {
        if aside.symlink_metadata().is_err() {
            break;
        }
        aside = path.with_added_extension(format!("bak{number}"));
    }
    fs::rename(path, &aside).map(|()| aside)
}

struct Fingerprinted<W> {
    inner: W,
    seen: Fingerprint,
}

impl<W: Write> Write for Fingerprinted<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.inner.write(bytes)?;
        let mut checksum = crc32fast::Hasher::new_with_initial(self.seen.crc32);
        checksum.update(&bytes[..written]);
        self.seen = Fingerprint { bytes: self.seen.bytes + written as u64, crc32: checksum.finalize() };
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}

struct Stoppable<'a> {
    inner: File,
    stop: &'a AtomicBool,
}

impl Write for Stoppable<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // Not `ErrorKind::Interrupted`, which writers take as a cue to try again.
        if self.stop.load(Ordering::Relaxed) { Err(io::Error::other("interrupted")) } else { self.inner.write(bytes) }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}
