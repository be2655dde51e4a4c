//! A Parquet column as Spark sees it: its SQL type, and its values in that type.

use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type as Physical};
use parquet::column::page::PageReader;
use parquet::column::reader::{ColumnReader, ColumnReaderImpl, get_column_reader};
use parquet::data_type::{DataType, Int96};
use parquet::errors::Result;
use parquet::file::metadata::FileMetaData;
use parquet::schema::types::ColumnDescPtr;

use super::damage;
use crate::profile::cells::Cells;
use crate::profile::moment::{MICROS_PER_DAY, gregorian_day};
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
    /// Its early dates are in the Julian calendar.
    is_julian: bool,
}

impl Leaf {
    /// Follows Spark's `ParquetToSparkSchemaConverter`. A type that Spark lacks is taken as what it is stored in.
    pub fn new(file: &FileMetaData, column: usize) -> Self {
        let column = file.schema_descr().column(column);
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
        // Spark's own files have this mark for `timestamp_ntz`, and so have pandas' for a time without a zone.
        let has_no_zone =
            matches!(column.logical_type_ref(), Some(LogicalType::Timestamp(own)) if !own.is_adjusted_to_u_t_c);
        let kind = if has_no_zone && kind == KeyType::Timestamp { KeyType::TimestampNtz } else { kind };
        let is_julian = matches!(kind, KeyType::Date | KeyType::Timestamp) && is_julian(file, column.physical_type());
        Self { column, kind, stored, is_julian }
    }

    /// pandas gives this type to a column that is NULL throughout one file.
    pub fn is_void(&self) -> bool {
        self.column.logical_type_ref() == Some(&LogicalType::Unknown)
    }

    fn push_integers(&self, numbers: impl Iterator<Item = i64>, cells: &mut Cells) {
        if self.stored == Stored::Same && !self.is_julian && cells.fits_in_id() {
            return cells.extend_integers(numbers);
        }
        let per_day = if self.kind == KeyType::Date { 1 } else { MICROS_PER_DAY };
        for number in numbers {
            let number = match self.stored {
                Stored::Unsigned32 => (number as u32).into(),
                Stored::Millis => number.saturating_mul(1000),
                Stored::Nanos => number.div_euclid(1000),
                Stored::Same | Stored::Unsigned64 => number,
            };
            cells.push_integer(match self.stored {
                Stored::Unsigned64 => (number as u64).into(),
                _ if self.is_julian => {
                    let day = number.div_euclid(per_day);
                    (number + (gregorian_day(day) - day) * per_day).into()
                }
                _ => number.into(),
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

    /// Takes `count` values in the PLAIN encoding, which are not booleans, off the front of `page`.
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
            Physical::INT96 => {
                let micros = |moment: &[u8; 12]| {
                    let ([a, b, c], mut whole) =
                        ([0, 1, 2].map(|at| u32::from_le_bytes(moment.as_chunks().0[at])), Int96::new());
                    whole.set_data(a, b, c);
                    whole.to_micros()
                };
                self.push_integers(take(count.saturating_mul(12))?.as_chunks().0.iter().map(micros), cells);
            }
            Physical::FLOAT => {
                let words = take(count.saturating_mul(4))?.as_chunks().0.iter();
                words.for_each(|&word| cells.push_real(f32::from_le_bytes(word).into()));
            }
            Physical::DOUBLE => {
                let words = take(count.saturating_mul(8))?.as_chunks().0.iter();
                words.for_each(|&word| cells.push_real(f64::from_le_bytes(word)));
            }
            Physical::FIXED_LEN_BYTE_ARRAY => {
                for _ in 0..count {
                    self.push_bytes(take(self.column.type_length().max(1) as usize)?, cells);
                }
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

/// As in Spark's `DataSourceUtils`: a file says so itself, or an old Spark wrote it.
fn is_julian(file: &FileMetaData, physical: Physical) -> bool {
    let (mark, first_gregorian) = match physical {
        Physical::INT96 => ("org.apache.spark.legacyINT96", "3.1.0"),
        _ => ("org.apache.spark.legacyDateTime", "3.0.0"),
    };
    file.key_value_metadata().into_iter().flatten().any(|pair| match (&pair.key[..], &pair.value) {
        ("org.apache.spark.version", Some(version)) => &version[..] < first_gregorian,
        (key, _) => key == mark,
    })
}

/// Reads a column of any type and encoding, row by row.
pub struct Rows {
    leaf: Leaf,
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
                batch.read(reader, |moment, cells| leaf.push_integers([moment.to_micros()].into_iter(), cells))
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
