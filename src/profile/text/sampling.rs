//! Whole rows from a few blocks of text, in the types that Spark would infer for them.

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::IndexMap;

use super::csv::Malformed;
use super::json;
use super::parse::Csv;
use crate::profile::infer;
use crate::profile::listing::Partition;
use crate::profile::sample::{Field, Sample};
use crate::spark::value::{KeyType, Value};

const BLOCKS: usize = 8;
const ROWS: usize = 1024;

pub struct Drawn {
    pub file: usize,
    /// `None` for JSON lines.
    pub layout: Option<Arc<Csv>>,
    pub text: Vec<u8>,
    pub rows: usize,
}

/// The blocks that have drawn the lowest lots so far.
#[derive(Default)]
pub struct Draw(BTreeMap<u64, Drawn>);

/// The type of each column, and each row's file and values.
#[derive(Default)]
pub struct Rows {
    kinds: IndexMap<String, Option<KeyType>>,
    rows: Vec<(usize, BTreeMap<usize, Vec<u8>>)>,
}

impl Draw {
    pub fn offer(&mut self, lot: u64, block: Drawn) {
        if block.rows > 0 {
            self.0.insert(lot, block);
        }
        if self.0.len() > BLOCKS {
            self.0.pop_last();
        }
    }

    /// Rows at even steps, since neighbours are more alike than the rows of a shuffle block.
    pub fn rows(self) -> Rows {
        let step = self.0.values().map(|block| block.rows).sum::<usize>().div_ceil(ROWS);
        let mut rows = Rows::default();
        for Drawn { file, layout, text, .. } in self.0.into_values() {
            let Some(csv) = layout else {
                let lines = json::lines(&text).step_by(step);
                for object in lines.filter_map(|(offset, line)| json::object(offset, line).ok()) {
                    let values = object.0.iter().map(|(name, value)| {
                        (&name[..], json::scalar(value).map(|(text, kind)| (text.as_bytes().to_vec(), kind)))
                    });
                    rows.push(file, values);
                }
                continue;
            };
            let mut record = 0;
            // The block was read without fault when it was counted.
            let _ = csv.header.dialect.records::<Malformed>(&text, |fields| {
                if record % step == 0 {
                    let value =
                        |&span| csv.value(&text, span, &mut Vec::new()).map(|v| (v.to_vec(), infer::narrowest(v)));
                    rows.push(file, csv.header.names.iter().map(String::as_str).zip(fields.iter().map(value)));
                }
                record += 1;
                Ok(())
            });
        }
        rows
    }
}

impl Rows {
    fn push<'a>(&mut self, file: usize, values: impl Iterator<Item = (&'a str, Option<(Vec<u8>, KeyType)>)>) {
        let mut row = BTreeMap::new();
        for (name, value) in values {
            let column = self.kinds.get_index_of(name).unwrap_or_else(|| self.kinds.insert_full(name.into(), None).0);
            if let Some((text, kind)) = value {
                self.kinds[column] = Some(infer::wider(self.kinds[column], kind));
                row.insert(column, text);
            }
        }
        self.rows.push((file, row));
    }

    pub fn names(&self) -> impl Iterator<Item = &str> + Clone {
        self.kinds.keys().map(String::as_str)
    }

    /// `known` gives the types of the columns that were read in full.
    pub fn sample(&self, known: impl Fn(&str) -> Option<KeyType>, partitions: &[Partition]) -> Sample {
        let kinds = self.kinds.iter().map(|(name, kind)| known(name).or(*kind).unwrap_or(KeyType::String));
        let (kinds, mut sample) = (kinds.collect::<Vec<_>>(), Sample::default());
        for (file, row) in &self.rows {
            let field = |(column, &kind): (usize, &KeyType)| -> Field {
                let value = row.get(&column).and_then(|text| match kind {
                    KeyType::String | KeyType::Binary => Some(Value::Bytes(text[..].into())),
                    _ => kind.parse(str::from_utf8(text).ok()?),
                });
                (kind, value)
            };
            sample.push(&kinds.iter().enumerate().map(field).collect::<Vec<_>>(), partitions, *file);
        }
        sample
    }
}
