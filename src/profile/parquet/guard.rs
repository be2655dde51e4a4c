//! The `parquet` crate takes as much memory as a page says it needs, and a damaged page would end the process.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};

use bytes::Bytes;
use parquet::basic::Encoding;
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::{ChunkReader, Length};

use super::damage;
use super::hybrid::varint;
use super::leaf::Leaf;
use super::pages::Data;
use crate::memory::can_allocate;
use crate::units;

/// A page up to this size is taken at its word.
const ORDINARY_PAGE: u64 = 32 << 20;
/// A column chunk up to this size is read at once, which saves ten system calls for each page.
const SMALL_CHUNK: u64 = 256 << 10;

/// One column chunk's file, which looks at each page's size on the way.
pub struct Chunk {
    file: File,
    /// The offset and the bytes of a small one.
    whole: Option<(u64, Bytes)>,
    /// Of all its pages, by the footer.
    unpacked_bytes: u64,
}

impl Chunk {
    pub fn new(mut file: File, footer: &ColumnChunkMetaData) -> Result<Self> {
        let ((start, length), mut whole) = (footer.byte_range(), None);
        if length <= SMALL_CHUNK {
            let mut bytes = Vec::with_capacity(length as usize);
            file.seek(SeekFrom::Start(start))?;
            file.by_ref().take(length).read_to_end(&mut bytes)?;
            whole = Some((start, bytes.into()));
        }
        Ok(Self { file, whole, unpacked_bytes: footer.uncompressed_size().max(0) as u64 })
    }
}

impl Length for Chunk {
    fn len(&self) -> u64 {
        self.file.len()
    }
}

impl ChunkReader for Chunk {
    type T = Box<dyn BufRead>;

    /// This is called for page headers. One starts with two 32-bit fields: the type, and the size when unpacked.
    fn get_read(&self, start: u64) -> Result<Self::T> {
        let mut reader: Self::T = match &self.whole {
            Some((first, bytes)) => Box::new(bytes.get_read(start - first)?),
            None => Box::new(BufReader::with_capacity(256, self.file.get_read(start)?.into_inner())),
        };
        let size = reader.fill_buf()?.split_first_chunk().and_then(|(first, mut rest)| match first {
            [0x15, _, 0x15] => varint(&mut rest).map(|zigzag| zigzag / 2),
            _ => None,
        });
        match size.unwrap_or(0) {
            ..=ORDINARY_PAGE => Ok(reader),
            size if size > self.unpacked_bytes => Err(damage("a page is larger than its column")),
            // Its values are copied, and other threads are likely to have such pages too.
            size if !can_allocate(size.min(1 << 31) * 2 * (1 + rayon::current_num_threads().min(4) as u64)) => {
                Err(ParquetError::NYI(format!("there is too little memory for pages of {}", units::Bytes(size))))
            }
            _ => Ok(reader),
        }
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        match &self.whole {
            Some((first, bytes)) => bytes.get_bytes(start - first, length),
            None => self.file.get_bytes(start, length),
        }
    }
}

/// Pages whose numbers of values are possible.
pub struct Counted {
    pub pages: Box<dyn PageReader>,
    pub leaf: Leaf,
    /// Of the chunk, by the footer.
    pub values: u64,
}

impl Counted {
    fn is_sound(&self, page: &Page) -> Result<bool> {
        let values = u64::from(page.num_values());
        let streams = match page.encoding() {
            _ if page.is_dictionary_page() => return Ok(values <= page.buffer().len() as u64 + 2),
            Encoding::DELTA_LENGTH_BYTE_ARRAY => 1,
            Encoding::DELTA_BYTE_ARRAY => 2,
            _ => return Ok(values <= self.values),
        };
        let mut bytes = Data::of(page, &self.leaf)?.values;
        let is_short = |_| bytes.is_empty() || skip_deltas(&mut bytes).is_some_and(|lengths| lengths <= values);
        Ok(values <= self.values && (0..streams).all(is_short))
    }
}

/// Passes over numbers in the encoding DELTA_BINARY_PACKED, and returns how many they are.
fn skip_deltas(bytes: &mut &[u8]) -> Option<u64> {
    let (block, parts, count, _first) = (varint(bytes)?, varint(bytes)?, varint(bytes)?, varint(bytes)?);
    let (each, mut left) = (block.checked_div(parts)?, count.saturating_sub(1));
    while left > 0 {
        let (_least, widths) = (varint(bytes)?, bytes.split_off(..parts as usize)?);
        for &width in widths {
            if left > 0 {
                // Some writers leave out the padding of the very last part.
                *bytes = bytes.get((each / 8).checked_mul(width.into())? as usize..).unwrap_or_default();
                left = left.saturating_sub(each);
            }
        }
    }
    Some(count)
}

impl Iterator for Counted {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Result<Page>> {
        self.get_next_page().transpose()
    }
}

impl PageReader for Counted {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        match self.pages.get_next_page()? {
            Some(page) if !self.is_sound(&page)? => Err(damage("a page claims more values than it can have")),
            page => Ok(page),
        }
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.pages.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.pages.skip_next_page()
    }
}
