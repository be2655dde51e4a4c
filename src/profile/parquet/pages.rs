//! Reads one column of a row group straight from its pages. Dictionary indexes are tallied, and never looked up.

use parquet::basic::Encoding;
use parquet::column::page::{Page, PageReader};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ColumnChunkMetaData;

use super::hybrid;
use super::leaf::Leaf;
use super::sinks::{Defined, Lookup, Tally};
use super::{BATCH, damage};
use crate::profile::cells::{Cells, NULL};
use crate::profile::count::Part;
use crate::profile::sample::Placement;
use crate::spark::value::KeyType;

#[allow(deprecated)]
pub fn can_read(leaf: &Leaf, chunk: &ColumnChunkMetaData, rows: usize) -> bool {
    let is_known = |encoding| match encoding {
        Encoding::PLAIN | Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY | Encoding::RLE => true,
        // Spark lists it for the levels that a column does not have.
        Encoding::BIT_PACKED => leaf.column.max_def_level() == 0 || chunk.encodings().any(|own| own == Encoding::RLE),
        _ => false,
    };
    leaf.is_common() && u32::try_from(rows).is_ok() && chunk.encodings().all(is_known)
}

pub fn count(leaf: &Leaf, kind: KeyType, mut pages: Box<dyn PageReader>, rows: usize, part: &mut Part) -> Result<()> {
    let (mut dictionary, mut plain) = (Cells::new(kind), Cells::new(kind));
    let mut tally = Tally::default();
    let (mut left, mut nulls) = (rows, 0);
    while let Some(page) = next_data(&mut *pages, leaf, &mut dictionary)? {
        let (data, own) = (Data::of(&page, leaf)?, page.num_values() as usize);
        left = left.checked_sub(own).ok_or_else(wrong_length)?;
        let mut defined = Defined { level: data.defined, rows: 0 };
        data.levels(own, &mut defined)?;
        nulls += (own - defined.rows) as u64;
        tally.make_room(dictionary.ids().len());
        data.values(leaf, defined.rows, &mut tally, &mut plain, |batch| part.add_rows(&[batch]))?;
    }
    if left > 0 {
        return Err(wrong_length());
    }
    part.add_counted(&dictionary, tally.rows(dictionary.ids().len())?, tally.repeats());
    part.add_counted(&Cells::constant(kind, None, 1), &[nulls], 0);
    Ok(())
}

/// Where a shuffle by this column puts the first `rows`.
pub fn place(leaf: &Leaf, kind: KeyType, mut pages: Box<dyn PageReader>, rows: usize) -> Result<Placement> {
    let (mut dictionary, mut plain, mut all) = (Cells::new(kind), Cells::new(kind), Placement::default());
    while all.0.len() < rows {
        let page = next_data(&mut *pages, leaf, &mut dictionary)?.ok_or_else(wrong_length)?;
        let data = Data::of(&page, leaf)?;
        let mut has_value = Lookup::new((0..=data.defined).map(|level| u8::from(level == data.defined)).collect());
        data.levels((page.num_values() as usize).min(rows - all.0.len()), &mut has_value)?;
        let count = has_value.found.iter().map(|&has| usize::from(has)).sum();
        let mut indexed = Lookup::new(dictionary.ids().iter().copied().map(Placement::of).collect());
        let mut listed = Placement::default();
        data.values(leaf, count, &mut indexed, &mut plain, |batch| listed.extend(&[batch]))?;
        let mut values = indexed.found.into_iter().chain(listed.0);
        let own = has_value.found.iter().map(|&has| if has == 1 { values.next() } else { None });
        all.0.extend(own.map(|partition| partition.unwrap_or(Placement::of(NULL))));
    }
    Ok(all)
}

fn wrong_length() -> ParquetError {
    damage("a column and its row group differ in rows")
}

/// The next data page. A dictionary page on the way goes into `dictionary`.
fn next_data(pages: &mut dyn PageReader, leaf: &Leaf, dictionary: &mut Cells) -> Result<Option<Page>> {
    loop {
        match pages.get_next_page()? {
            Some(Page::DictionaryPage { buf, num_values, .. }) => {
                leaf.take_plain(&mut &buf[..], num_values as usize, dictionary)?;
            }
            page => return Ok(page),
        }
    }
}

/// The two halves of a data page.
struct Data<'a> {
    levels: &'a [u8],
    /// The level of a row that has a value.
    defined: u32,
    values: &'a [u8],
    encoding: Encoding,
}

impl<'a> Data<'a> {
    fn of(page: &'a Page, leaf: &Leaf) -> Result<Self> {
        let short = || damage("a page ends early");
        let (mut bytes, defined) = (&page.buffer()[..], leaf.column.max_def_level() as u32);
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
        Ok(Self { levels: levels.ok_or_else(short)?, defined, values: bytes, encoding: page.encoding() })
    }

    /// Those of the first `rows`.
    fn levels(&self, rows: usize, sink: &mut impl hybrid::Sink) -> Result<()> {
        match self.defined {
            0 => sink.repeated(0, rows),
            defined => hybrid::decode(self.levels, defined.ilog2() as usize + 1, rows, sink),
        }
    }

    /// The first `count` values go to `indexes`, or else in batches through `cells` to `plain`.
    fn values(
        &self,
        leaf: &Leaf,
        count: usize,
        indexes: &mut impl hybrid::Sink,
        cells: &mut Cells,
        mut plain: impl FnMut(&Cells),
    ) -> Result<()> {
        let mut bytes = self.values;
        match self.encoding {
            _ if count == 0 => Ok(()),
            Encoding::PLAIN => (0..count).step_by(BATCH).try_for_each(|start| {
                cells.clear();
                leaf.take_plain(&mut bytes, BATCH.min(count - start), cells).map(|()| plain(cells))
            }),
            Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY => {
                let (&width, bytes) = bytes.split_first().ok_or_else(|| damage("a page ends early"))?;
                hybrid::decode(bytes, width.into(), count, indexes)
            }
            _ => Err(damage("a page has an encoding that its column does not list")),
        }
    }
}
