//! Turns a block of CSV or JSON lines into cells of the wanted columns.

use super::csv::{Malformed, Span};
use super::header::Header;
use super::json;
use crate::profile::cells::Cells;
use crate::profile::infer;
use crate::spark::value::KeyType;
use crate::units::counted;

/// A wanted column that is stored in the files.
#[derive(Debug, Clone)]
pub struct Column {
    pub name: String,
    /// Unknown until a value is met.
    pub kind: Option<KeyType>,
    pub is_inferred: bool,
}

/// Why a block was not read to its end.
pub enum Stop {
    Malformed(Malformed),
    /// The column with this name has a value of that type.
    Widen(String, KeyType),
    /// What is wrong with the value at an offset.
    Misfit(usize, String),
}

impl From<Malformed> for Stop {
    fn from(malformed: Malformed) -> Self {
        Self::Malformed(malformed)
    }
}

impl Column {
    pub fn cells(&self) -> Cells {
        Cells::new(self.kind.unwrap_or(KeyType::String))
    }

    #[cold]
    fn misfit(&self, offset: usize, text: &[u8], own: KeyType) -> Stop {
        match self.kind {
            Some(kind) if !self.is_inferred => {
                let text = String::from_utf8_lossy(&text[..text.len().min(100)]);
                Stop::Misfit(offset, format!("`{text}` in column `{}` is not a value of type {kind}", self.name))
            }
            known => {
                let wider = infer::wider(known, own);
                Stop::Widen(self.name.clone(), if Some(wider) == known { KeyType::String } else { wider })
            }
        }
    }
}

/// How one CSV file is laid out.
pub struct Csv {
    pub header: Header,
    /// The field that holds each column.
    pub fields: Vec<usize>,
    pub null: Option<String>,
}

impl Csv {
    #[inline]
    pub fn value<'a>(&self, text: &'a [u8], (start, end): Span, room: &'a mut Vec<u8>) -> Option<&'a [u8]> {
        let value = self.header.dialect.unquoted(&text[start..end], room);
        (!value.is_empty() && self.null.as_ref().is_none_or(|null| null.as_bytes() != value)).then_some(value)
    }

    /// Returns the number of rows.
    pub fn parse(&self, text: &[u8], columns: &[Column], cells: &mut [Cells]) -> Result<usize, Stop> {
        let (mut rows, mut room, width) = (0, Vec::new(), self.header.names.len());
        self.header.dialect.records(text, |fields| {
            if fields.len() != width {
                if text[fields[0].0..fields[fields.len() - 1].1].trim_ascii().is_empty() {
                    return Ok(());
                }
                let cause = format!("the record has {}, but the first has {width}", counted(fields.len(), "field"));
                return Err(Stop::from(Malformed(fields[0].0, cause)));
            }
            for ((&field, column), cells) in self.fields.iter().zip(columns).zip(&mut *cells) {
                match self.value(text, fields[field], &mut room) {
                    None => cells.push(None),
                    Some(value) if column.kind.is_some() && infer::push_text(cells, value, column.is_inferred) => {}
                    Some(value) => return Err(column.misfit(fields[field].0, value, infer::narrowest(value))),
                }
            }
            rows += 1;
            Ok(())
        })?;
        Ok(rows)
    }
}

/// Returns the number of rows.
pub fn json_lines(text: &[u8], columns: &[Column], cells: &mut [Cells]) -> Result<usize, Stop> {
    let mut rows = 0;
    for (offset, line) in json::lines(text) {
        let object = json::object(offset, line)?;
        for (column, cells) in columns.iter().zip(&mut *cells) {
            let Some((value, own)) = object.get(&column.name).and_then(json::scalar) else {
                cells.push(None);
                continue;
            };
            let may_fit = !column.is_inferred || Some(infer::wider(column.kind, own)) == column.kind;
            if !(may_fit && infer::push_text(cells, value.as_bytes(), false)) {
                return Err(column.misfit(offset, value.as_bytes(), own));
            }
        }
        rows += 1;
    }
    Ok(rows)
}
