//! Whole rows from a few blocks of text, in the types that Spark would infer for them.

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::IndexMap;

use super::csv::Malformed;
use super::json;
use super::parse::Csv;
use crate::profile::listing::Partition;
use crate::profile::sample::{Field, Picks, Placement, Sample};
use crate::profile::{infer, lot};
use crate::spark::value::{KeyType, Value};

const BLOCKS: usize = 8;
const ROWS: usize = 1024;

pub struct Drawn {
    pub file: usize,
    /// `None` for JSON lines.
    pub layout: Option<Arc<Csv>>,
    pub text: Vec<u8>,
    pub rows: usize,
    pub keys: Vec<Placement>,
}

/// The blocks that have drawn the lowest lots so far.
#[derive(Default)]
pub struct Draw {
    /// Each with its own lot. They stand for the table.
    scattered: BTreeMap<(u64, usize), Arc<Drawn>>,
    /// With one lot for neighbours. They stand for what one task shuffles.
    stretch: BTreeMap<(u64, usize), Arc<Drawn>>,
}

/// The type of each column, and each row's file and values.
pub struct Rows {
    picks: Picks,
    kinds: IndexMap<String, Option<KeyType>>,
    rows: Vec<(usize, BTreeMap<usize, Vec<u8>>)>,
}

impl Draw {
    /// Whether block `index` of a file is one whose [`keys`](Drawn::keys) may be needed.
    pub fn wants_keys(&self, file: usize, index: usize) -> bool {
        self.stretch.range(..(lot(file, index / BLOCKS), index)).count() < BLOCKS
    }

    pub fn offer(&mut self, index: usize, block: Drawn) {
        let block = Arc::new(block);
        for (blocks, part) in [(&mut self.scattered, index), (&mut self.stretch, index / BLOCKS)] {
            if block.rows > 0 {
                blocks.insert((lot(block.file, part), index), block.clone());
            }
            if blocks.len() > BLOCKS {
                blocks.pop_last();
            }
        }
    }

    /// The rows of the stretch are numbered first.
    fn picks(&self) -> Picks {
        let (mut keys, mut start, mut columns) = (Vec::new(), 0, 0);
        for block in self.stretch.values() {
            keys.resize_with(block.keys.len(), Placement::default);
            keys.iter_mut().zip(&block.keys).for_each(|(all, own)| all.0.extend(&own.0));
            start += block.rows;
            columns = columns.max(block.layout.as_ref().map_or(0, |csv| csv.header.names.len()));
        }
        // At even steps, since neighbours are more alike than the rows of a shuffle block.
        let step = self.scattered.values().map(|block| block.rows).sum::<usize>().div_ceil(ROWS);
        let mut mixed = Vec::new();
        for block in self.scattered.values() {
            mixed.extend((start..start + block.rows).step_by(step));
            start += block.rows;
        }
        Picks::new(mixed, &keys, columns, 1)
    }

    pub fn rows(self) -> Rows {
        let picks = self.picks();
        let (mut picked, mut numbers) = (picks.all.clone().into_iter().peekable(), 0..);
        let mut is_picked = || numbers.next().is_some_and(|number| picked.next_if_eq(&number).is_some());
        let mut rows = Rows { picks, kinds: IndexMap::new(), rows: Vec::new() };
        for block in self.stretch.values().chain(self.scattered.values()) {
            let &Drawn { file, ref layout, ref text, .. } = &**block;
            let Some(csv) = layout else {
                let lines = json::lines(text).filter(|_| is_picked());
                for object in lines.filter_map(|(offset, line)| json::object(offset, line).ok()) {
                    let values = object.0.iter().map(|(name, value)| {
                        (&name[..], json::scalar(value).map(|(text, kind)| (text.as_bytes().to_vec(), kind)))
                    });
                    rows.push(file, values);
                }
                continue;
            };
            // The block was read without fault when it was counted.
            let _ = csv.header.dialect.records::<Malformed>(text, |fields| {
                if fields.len() == csv.header.names.len() && is_picked() {
                    let value =
                        |&span| csv.value(text, span, &mut Vec::new()).map(|v| (v.to_vec(), infer::narrowest(v)));
                    rows.push(file, csv.header.names.iter().map(String::as_str).zip(fields.iter().map(value)));
                }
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
        let kinds: Vec<_> = kinds.collect();
        let typed = |(file, row): &(usize, BTreeMap<usize, Vec<u8>>)| {
            let field = |(column, &kind): (usize, &KeyType)| -> Field {
                let value = row.get(&column).and_then(|text| match kind {
                    KeyType::String | KeyType::Binary => Some(Value::Bytes(text[..].into())),
                    _ => kind.parse(str::from_utf8(text).ok()?),
                });
                (kind, value)
            };
            (*file, kinds.iter().enumerate().map(field).collect())
        };
        self.picks.sample(&self.rows.iter().map(typed).collect::<Vec<_>>(), partitions)
    }
}
