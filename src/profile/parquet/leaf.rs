//! A Parquet column as Spark sees it: its SQL type, and its values in that type.

use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type as Physical};
use parquet::column::page::PageReader;
use parquet::column::reader::{ColumnReader, ColumnReaderImpl, get_column_reader};
use parquet::data_type::DataType;
use parquet::errors::Result;
use parquet::schema::types::ColumnDescPtr;

use super::damage;
use crate::profile::cells::Cells;
use crate::spark::value::KeyType;

/// How a stored integer differs from Spark's.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Stored {
    Same,
    Unsigned32,
    Unsigned64,
    Millis,
    Nanos,
}

#[derive(Clone)]
pub struct Leaf {
    pub column: ColumnDescPtr,
    pub kind: KeyType,
    stored: Stored,
}

impl Leaf {
    /// Follows Spark's `ParquetToSparkSchemaConverter`. A type that Spark lacks is taken as what it is stored in.
    pub fn new(column: ColumnDescPtr) -> Self {
        let unit = match column.logical_type_ref() {
            Some(LogicalType::Timestamp(timestamp)) => Some(timestamp.unit),
            _ => None,
        };
        let (kind, stored) = match (column.converted_type(), column.physical_type()) {
            (ConvertedType::DECIMAL, _) if column.type_precision() <= 38 => {
                let (precision, scale) = (column.type_precision() as u8, column.type_scale() as u8);
                (KeyType::Decimal { precision, scale }, Stored::Same)
            }
            (ConvertedType::INT_8, _) => (KeyType::Byte, Stored::Same),
            (ConvertedType::INT_16 | ConvertedType::UINT_8, _) => (KeyType::Short, Stored::Same),
            (ConvertedType::UINT_32, _) => (KeyType::Long, Stored::Unsigned32),
            (ConvertedType::UINT_64, _) => (KeyType::Decimal { precision: 20, scale: 0 }, Stored::Unsigned64),
            (ConvertedType::DATE, _) => (KeyType::Date, Stored::Same),
            (ConvertedType::TIMESTAMP_MILLIS, _) => (KeyType::Timestamp, Stored::Millis),
            (ConvertedType::TIMESTAMP_MICROS, _) | (_, Physical::INT96) => (KeyType::Timestamp, Stored::Same),
            (ConvertedType::UTF8 | ConvertedType::ENUM | ConvertedType::JSON, _) => (KeyType::String, Stored::Same),
            (_, Physical::INT64) => match unit {
                Some(TimeUnit::MILLIS) => (KeyType::Timestamp, Stored::Millis),
                Some(TimeUnit::MICROS) => (KeyType::Timestamp, Stored::Same),
                Some(TimeUnit::NANOS) => (KeyType::Timestamp, Stored::Nanos),
                None => (KeyType::Long, Stored::Same),
            },
            (_, Physical::BOOLEAN) => (KeyType::Boolean, Stored::Same),
            (_, Physical::INT32) => (KeyType::Int, Stored::Same),
            (_, Physical::FLOAT) => (KeyType::Float, Stored::Same),
            (_, Physical::DOUBLE) => (KeyType::Double, Stored::Same),
            (_, Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY) => (KeyType::Binary, Stored::Same),
        };
        Self { column, kind, stored }
    }

    /// pandas gives this type to a column that is NULL throughout one file.
    pub fn is_void(&self) -> bool {
        self.column.logical_type_ref() == Some(&LogicalType::Unknown)
    }

    fn push_integers(&self, numbers: impl Iterator<Item = i64>, cells: &mut Cells) {
        if self.stored == Stored::Same && cells.fits_in_id() {
            return cells.extend_integers(numbers);
        }
        for number in numbers {
            cells.push_integer(match self.stored {
                Stored::Same => number.into(),
                Stored::Unsigned32 => (number as u32).into(),
                Stored::Unsigned64 => (number as u64).into(),
                Stored::Millis => number.saturating_mul(1000).into(),
                Stored::Nanos => number.div_euclid(1000).into(),
            });
        }
    }

    #[inline]
    fn push_bytes(&self, bytes: &[u8], cells: &mut Cells) {
        if let KeyType::Decimal { .. } = self.kind {
            let sign = bytes.first().map_or(0, |&first| i128::from(first as i8 >> 7));
            cells.push_integer(bytes.iter().fold(sign, |number, &byte| number << 8 | i128::from(byte)));
        } else {
            cells.push_bytes(bytes);
        }
    }

    /// Whether [`take_plain`](Self::take_plain) knows the physical type. These are the ones that keys mostly have.
    pub fn is_common(&self) -> bool {
        matches!(self.column.physical_type(), Physical::INT32 | Physical::INT64 | Physical::BYTE_ARRAY)
    }

    /// Takes `count` values in the PLAIN encoding off the front of `page`.
    pub fn take_plain(&self, page: &mut &[u8], count: usize, cells: &mut Cells) -> Result<()> {
        let short = || damage("a page ends early");
        let mut take = |length: usize| page.split_off(..length).ok_or_else(short);
        match self.column.physical_type() {
            Physical::INT32 => {
                let words = take(count.saturating_mul(4))?.as_chunks().0.iter();
                self.push_integers(words.map(|&word| i32::from_le_bytes(word).into()), cells);
            }
            Physical::INT64 => {
                let words = take(count.saturating_mul(8))?.as_chunks().0.iter();
                self.push_integers(words.map(|&word| i64::from_le_bytes(word)), cells);
            }
            _ if matches!(self.kind, KeyType::String | KeyType::Binary) => {
                cells.take_strings(page, count).ok_or_else(short)?;
            }
            _ => {
                for _ in 0..count {
                    let length = u32::from_le_bytes(take(4)?.as_chunks().0[0]);
                    self.push_bytes(take(length as usize)?, cells);
                }
            }
        }
        Ok(())
    }
}

/// Reads a column of any type and encoding, row by row.
pub struct Rows {
    pub leaf: Leaf,
    reader: ColumnReader,
}

impl Rows {
    pub fn new(leaf: Leaf, pages: Box<dyn PageReader>) -> Self {
        Self { reader: get_column_reader(leaf.column.clone(), pages), leaf }
    }

    /// Passes over `skip` rows, then replaces `cells` with the next `rows`. In a list, a row has a cell per element.
    pub fn read(&mut self, skip: usize, rows: usize, cells: &mut Cells) -> Result<()> {
        let leaf = &self.leaf;
        cells.clear();
        let batch = Batch { leaf, skip, rows, cells };
        match &mut self.reader {
            ColumnReader::BoolColumnReader(reader) => {
                batch.read(reader, |&flag, cells| cells.push_integer(flag.into()))
            }
            ColumnReader::Int32ColumnReader(reader) => {
                batch.read(reader, |&number, cells| leaf.push_integers([number.into()].into_iter(), cells))
            }
            ColumnReader::Int64ColumnReader(reader) => {
                batch.read(reader, |&number, cells| leaf.push_integers([number].into_iter(), cells))
            }
            ColumnReader::Int96ColumnReader(reader) => {
                batch.read(reader, |moment, cells| cells.push_integer(moment.to_micros().into()))
            }
            ColumnReader::FloatColumnReader(reader) => batch.read(reader, |&real, cells| cells.push_real(real.into())),
            ColumnReader::DoubleColumnReader(reader) => batch.read(reader, |&real, cells| cells.push_real(real)),
            ColumnReader::ByteArrayColumnReader(reader) => {
                batch.read(reader, |bytes, cells| leaf.push_bytes(bytes.data(), cells))
            }
            ColumnReader::FixedLenByteArrayColumnReader(reader) => {
                batch.read(reader, |bytes, cells| leaf.push_bytes(bytes.data(), cells))
            }
        }
    }
}

struct Batch<'a> {
    leaf: &'a Leaf,
    skip: usize,
    rows: usize,
    cells: &'a mut Cells,
}

impl Batch<'_> {
    fn read<T: DataType>(self, reader: &mut ColumnReaderImpl<T>, push: impl Fn(&T::T, &mut Cells)) -> Result<()> {
        let (mut levels, mut values) = (Vec::new(), Vec::new());
        reader.skip_records(self.skip)?;
        if reader.read_records(self.rows, Some(&mut levels), Some(&mut Vec::new()), &mut values)?.0 != self.rows {
            return Err(damage("a column has fewer rows than its row group"));
        }
        let defined = self.leaf.column.max_def_level();
        levels.resize(levels.len().max(values.len()), defined);
        let mut values = values.iter();
        for level in levels {
            match (level == defined).then(|| values.next()).flatten() {
                Some(value) => push(value, self.cells),
                None => self.cells.push(None),
            }
        }
        Ok(())
    }
}
