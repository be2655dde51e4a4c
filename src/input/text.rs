//! A text file, however it was saved.

use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::limits;
use crate::memory::can_allocate;
use crate::problem::Problem;
use crate::units::Bytes;

pub(super) struct Text {
    pub file: String,
    pub content: String,
    /// Some bytes were not UTF-8, and `content` has U+FFFD in their place.
    pub damaged: bool,
}

impl Text {
    /// Reads UTF-8, or UTF-16 with a byte order mark.
    pub fn read(path: &Path, limit: Bytes) -> Result<Self, Problem> {
        let file = path.display().to_string();
        let unreadable = |error| Problem::new(format!("cannot read `{file}`: {error}"));
        let too_large = || Problem::new(format!("`{file}` is over the limit of {limit}"));
        let source = File::open(path).map_err(unreadable)?;
        let length = source.metadata().map_err(unreadable)?.len();
        if length > limit.0 {
            return Err(too_large());
        }
        check_memory(&file, length)?;
        let mut bytes = Vec::with_capacity(length as usize);
        // A pipe has no length to check beforehand.
        let mut decoded =
            DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source).take(limit.0 + 1);
        decoded.read_to_end(&mut bytes).map_err(unreadable)?;
        if decoded.limit() == 0 {
            return Err(too_large());
        }
        let (content, damaged) = match String::from_utf8(bytes) {
            Ok(content) => (content, false),
            Err(error) => {
                check_memory(&file, 4 * error.as_bytes().len() as u64)?;
                (String::from_utf8_lossy(error.as_bytes()).into_owned(), true)
            }
        };
        if content.contains('\0') {
            return Err(Problem::new(format!("`{file}` is not a text file")).hint("save it as plain text in UTF-8"));
        }
        Ok(Self { file, content, damaged })
    }

    /// A scenario, or a file of machines or costs.
    pub fn read_toml(path: &Path) -> Result<Self, Problem> {
        /// What the parser can need for each byte, with a table for every other one.
        const GROWTH: u64 = 500;
        let text = Self::read(path, limits::SCENARIO_SIZE)?;
        text.needs(GROWTH * text.content.len() as u64).map(|()| text)
    }

    /// Refuses the file unless there are so many `bytes` of memory to work on it.
    pub fn needs(&self, bytes: u64) -> Result<(), Problem> {
        check_memory(&self.file, bytes)
    }

    pub fn blame(&self, span: Range<usize>, problem: Problem) -> Problem {
        problem.at(&self.file, &self.content, span)
    }
}

fn check_memory(file: &str, bytes: u64) -> Result<(), Problem> {
    if can_allocate(bytes) {
        return Ok(());
    }
    Err(Problem::new(format!("`{file}` may need {} of memory, more than this process can get", Bytes(bytes)))
        .hint("raise the limit on its memory, or use a smaller file"))
}
