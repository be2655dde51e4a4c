//! Opens directories, archives and compressed streams until it reaches event text. Formats are told by their first
//! bytes, since names mislead.

use std::cell::Cell;
use std::fs::{self, File};
use std::io::{self, BufReader, Cursor, Read, Seek};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytes;
use flate2::read::MultiGzDecoder;
use memchr::memmem;
use zip::ZipArchive;

use super::framing::{self, Blocks};
use super::parts;
use crate::units::Bytes;

/// Real logs shrink 10 to 100 times. Past both of these limits, the input is refused.
pub(super) const MAX_EXPANSION: u64 = 500;
pub(super) const FREE_EXPANSION: Bytes = Bytes::mib(256);
const MAX_NESTING: u32 = 4;
const HEAD: u64 = 64 << 10;
const ZIP_MAGIC: &[u8] = b"PK\x03\x04";

#[derive(Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error("not a Spark event log")]
    NotALog,
    #[error("holds {0} event logs")]
    SeveralLogs(usize),
    #[error("expands to over {FREE_EXPANSION} and over {MAX_EXPANSION} times its size")]
    Expands,
    #[error("is packed more than {MAX_NESTING} layers deep")]
    Nested,
    #[error("cannot be unzipped: {0}")]
    Zip(#[from] zip::result::ZipError),
    #[error("cannot be read: {0}")]
    Io(#[from] io::Error),
}

/// Takes the text of each part of a log in turn.
pub(super) type Sink<'a> = &'a mut dyn FnMut(&mut dyn Read);

#[derive(Default)]
pub(super) struct Unpacker {
    packed: Cell<u64>,
    unpacked: Cell<u64>,
    /// Set when a stream fails part of the way through. What came before still counts.
    pub cut_short: Cell<bool>,
}

/// Counts what is read, and ends where the stream fails or the expansion limit is passed.
struct Metered<'a, R> {
    input: Option<R>,
    count: &'a Cell<u64>,
    unpacker: &'a Unpacker,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Some(input) = self.input.as_mut().filter(|_| !self.unpacker.is_over_limit()) else { return Ok(0) };
        match input.read(buffer) {
            Ok(length) => {
                self.count.set(self.count.get() + length as u64);
                Ok(length)
            }
            Err(error) if error.kind() == io::ErrorKind::Interrupted => Err(error),
            Err(_) => {
                self.unpacker.cut_short.set(true);
                self.input = None;
                Ok(0)
            }
        }
    }
}

impl Unpacker {
    pub(super) fn path(&self, path: &Path, sink: Sink) -> Result<(), Refusal> {
        if path.is_dir() {
            return self.directory(path, sink);
        }
        let mut file = File::open(path)?;
        let metadata = file.metadata()?;
        if metadata.is_file() {
            let mut magic = Vec::new();
            (&file).take(ZIP_MAGIC.len() as u64).read_to_end(&mut magic)?;
            file.rewind()?;
            if magic == ZIP_MAGIC {
                self.packed.set(self.packed.get() + metadata.len());
                return self.zip(file, 1, sink);
            }
        }
        self.stream(&mut file, sink)
    }

    pub(super) fn stream(&self, input: &mut dyn Read, sink: Sink) -> Result<(), Refusal> {
        self.layer(&mut Metered { input: Some(input), count: &self.packed, unpacker: self }, 0, sink)
    }

    fn is_over_limit(&self) -> bool {
        self.unpacked.get() > FREE_EXPANSION.0.max(self.packed.get().saturating_mul(MAX_EXPANSION))
    }

    fn expand(&self, input: impl Read, depth: u32, sink: Sink) -> Result<(), Refusal> {
        let mut input = Metered { input: Some(input), count: &self.unpacked, unpacker: self };
        let result = self.layer(&mut input, depth, sink);
        if self.is_over_limit() { Err(Refusal::Expands) } else { result }
    }

    fn layer(&self, input: &mut dyn Read, depth: u32, sink: Sink) -> Result<(), Refusal> {
        if depth > MAX_NESTING {
            return Err(Refusal::Nested);
        }
        let mut head = Vec::new();
        input.take(HEAD).read_to_end(&mut head)?;
        let mut whole = BufReader::new(Cursor::new(&head).chain(input));
        let depth = depth + 1;
        match &head[..] {
            [0x28, 0xb5, 0x2f, 0xfd, ..] => self.expand(zstd::Decoder::with_buffer(whole)?, depth, sink),
            // PowerShell's `>` writes UTF-16.
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => self.expand(DecodeReaderBytes::new(whole), depth, sink),
            [0x1f, 0x8b, ..] => self.expand(MultiGzDecoder::new(whole), depth, sink),
            h if h.starts_with(framing::LZ4_MAGIC) => self.expand(Blocks::new(whole, framing::lz4_block), depth, sink),
            h if h.starts_with(framing::LZF_MAGIC) => self.expand(Blocks::new(whole, framing::lzf_block), depth, sink),
            h if h.starts_with(framing::SNAPPY_MAGIC) => {
                self.expand(Blocks::new(whole, framing::snappy_block), depth, sink)
            }
            h if h.starts_with(ZIP_MAGIC) => {
                // A zip's index is at its end.
                let mut copy = tempfile::tempfile()?;
                io::copy(&mut whole, &mut copy)?;
                self.zip(copy, depth, sink)
            }
            h if has_event(h) => {
                sink(&mut whole);
                Ok(())
            }
            _ => Err(Refusal::NotALog),
        }
    }

    fn zip(&self, file: File, depth: u32, sink: Sink) -> Result<(), Refusal> {
        let mut archive = ZipArchive::new(BufReader::new(file))?;
        let names: Vec<String> = archive.file_names().map(|name| name.unwrap_or_default().replace('\\', "/")).collect();
        self.one_log(&names, &mut |member, sink| self.expand(archive.by_index(member)?, depth, sink), sink)
    }

    fn directory(&self, path: &Path, sink: Sink) -> Result<(), Refusal> {
        let files_in = |folder: &Path| -> io::Result<Vec<PathBuf>> {
            fs::read_dir(folder)?.map(|entry| entry.map(|entry| entry.path())).collect()
        };
        // One level down, so that `spark.eventLog.dir` may be given when it holds one rolling log.
        let mut files = Vec::new();
        for entry in files_in(path)? {
            let is_rolling = entry.file_name().is_some_and(|name| name.to_string_lossy().starts_with("eventlog_v2_"));
            files.extend(if is_rolling && entry.is_dir() { files_in(&entry)? } else { vec![entry] });
        }
        files.retain(|file| file.is_file());
        files.sort();
        let names: Vec<String> = files.iter().map(|file| file.to_string_lossy().replace('\\', "/")).collect();
        self.one_log(&names, &mut |file, sink| self.path(&files[file], sink), sink)
    }

    fn one_log(
        &self,
        names: &[String],
        open: &mut dyn FnMut(usize, Sink) -> Result<(), Refusal>,
        sink: Sink,
    ) -> Result<(), Refusal> {
        let mut logs = parts::candidates(names);
        if logs.len() > 1 {
            let was_cut_short = self.cut_short.get();
            logs.retain(|log| is_log(&open(log.parts[0], &mut |_| ())));
            self.cut_short.set(was_cut_short);
        }
        let refusal = if logs.is_empty() { Refusal::NotALog } else { Refusal::SeveralLogs(logs.len()) };
        let mut found = false;
        for &part in &parts::choose(&logs).ok_or(refusal)?.parts {
            match open(part, sink) {
                Ok(()) => found = true,
                // A part that has just been rolled over to is empty.
                Err(Refusal::NotALog) => self.cut_short.set(true),
                Err(refusal) => return Err(refusal),
            }
        }
        if found { Ok(()) } else { Err(Refusal::NotALog) }
    }
}

/// Whether unpacking met event text, even if it would not read it.
pub(super) fn is_log(unpacked: &Result<(), Refusal>) -> bool {
    matches!(unpacked, Ok(()) | Err(Refusal::SeveralLogs(_) | Refusal::Expands))
}

fn has_event(head: &[u8]) -> bool {
    let head = head.strip_prefix("\u{feff}".as_bytes()).unwrap_or(head);
    head.split(|&byte| byte == b'\n').any(|line| line.starts_with(b"{") && memmem::find(line, b"\"Event\"").is_some())
}
