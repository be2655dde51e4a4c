//! Counts one column of a row group straight from its pages. Dictionary indexes are tallied, and never looked up.

use parquet::basic::Encoding;
use parquet::column::page::{Page, PageReader};
use parquet::errors::Result;
use parquet::file::metadata::ColumnChunkMetaData;

use super::hybrid::{self, Run};
use super::leaf::Leaf;
use super::{BATCH, damage};
use crate::profile::cells::Cells;
use crate::profile::count::Part;
use crate::spark::value::KeyType;

#[allow(deprecated)]
pub fn can_count(leaf: &Leaf, chunk: &ColumnChunkMetaData) -> bool {
    let is_known = |encoding| match encoding {
        Encoding::PLAIN | Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY | Encoding::RLE => true,
        // Spark lists it for the levels that a column does not have.
        Encoding::BIT_PACKED => leaf.column.max_def_level() == 0 || chunk.encodings().any(|own| own == Encoding::RLE),
        _ => false,
    };
    leaf.is_common() && chunk.encodings().all(is_known)
}

pub fn count(leaf: &Leaf, kind: KeyType, mut pages: Box<dyn PageReader>, rows: usize, part: &mut Part) -> Result<()> {
    let (mut dictionary, mut plain) = (Cells::new(kind), Cells::new(kind));
    let mut tally = Tally::default();
    let (mut seen, mut nulls) = (0, 0);
    while let Some(page) = pages.get_next_page()? {
        if let Page::DictionaryPage { buf, num_values, .. } = &page {
            leaf.take_plain(&mut &buf[..], *num_values as usize, &mut dictionary)?;
            tally.rows.resize(dictionary.ids().len(), 0);
            continue;
        }
        let (mut values, mut left) = defined_values(&page, leaf.column.max_def_level() as u32)?;
        seen += page.num_values() as usize;
        nulls += u64::from(page.num_values()) - left as u64;
        match page.encoding() {
            _ if left == 0 => {}
            Encoding::PLAIN => {
                while left > 0 {
                    plain.clear();
                    leaf.take_plain(&mut values, left.min(BATCH), &mut plain)?;
                    part.add_rows(&[&plain]);
                    left -= left.min(BATCH);
                }
            }
            Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY => {
                let (&width, indexes) = values.split_first().ok_or_else(|| damage("a page ends early"))?;
                hybrid::decode(indexes, width.into(), left, |run| tally.add(run))?;
            }
            _ => return Err(damage("a page has an encoding that its column does not list")),
        }
    }
    if seen != rows {
        return Err(damage("a column and its row group differ in rows"));
    }
    part.add_counted(&dictionary, &tally.rows, tally.repeats);
    part.add_counted(&Cells::constant(kind, None, 1), &[nulls], 0);
    Ok(())
}

/// The rows of each dictionary entry, and how many rows repeat the one before.
#[derive(Default)]
struct Tally {
    rows: Vec<u64>,
    repeats: u64,
}

impl Tally {
    fn add(&mut self, run: Run) -> Result<()> {
        let outside = || damage("an index is outside its dictionary");
        let rows = &mut self.rows[..];
        match run {
            Run::Repeated { number, times } => {
                *rows.get_mut(number as usize).ok_or_else(outside)? += times as u64;
                self.repeats += times.saturating_sub(1) as u64;
            }
            Run::Listed(indexes) => {
                for &index in indexes {
                    *rows.get_mut(index as usize).ok_or_else(outside)? += 1;
                }
                let repeats: u32 = indexes.iter().zip(&indexes[1..]).map(|(a, b)| u32::from(a == b)).sum();
                self.repeats += u64::from(repeats);
            }
        }
        Ok(())
    }
}

/// A data page's encoded values, and how many there are. A row has one if its level is `defined`.
fn defined_values(page: &Page, defined: u32) -> Result<(&[u8], usize)> {
    let short = || damage("a page ends early");
    let (mut bytes, rows) = (&page.buffer()[..], page.num_values() as usize);
    let levels = match *page {
        Page::DataPageV2 { rep_levels_byte_len, def_levels_byte_len, .. } => {
            bytes.split_off(..rep_levels_byte_len as usize).and(bytes.split_off(..def_levels_byte_len as usize))
        }
        _ if defined == 0 => Some(&[][..]),
        _ => {
            let length = u32::from_le_bytes(bytes.split_off(..4).ok_or_else(short)?.as_chunks().0[0]);
            bytes.split_off(..length as usize)
        }
    };
    let (levels, mut values) = (levels.ok_or_else(short)?, 0);
    if defined == 0 {
        return Ok((bytes, rows));
    }
    hybrid::decode(levels, defined.ilog2() as usize + 1, rows, |run| {
        values += match run {
            Run::Repeated { number, times } => usize::from(number == defined) * times,
            Run::Listed(levels) => levels.iter().map(|&level| u32::from(level == defined)).sum::<u32>() as usize,
        };
        Ok(())
    })?;
    Ok((bytes, values))
}
