//! A table that takes its rows, sizes, files and keys from a `profile`.

use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;

use super::format::Step;
use super::overlap::Neighbours;
use crate::data::Relation;
use crate::input::{limits, profile, stand_in};
use crate::keys::{Code, Count, Dictionary, Key, NULL};
use crate::problem::Problem;
use crate::profile::{KeyProfile, Profile, SHUFFLE_PARTITIONS, TopKey};
use crate::sim::{Compressor, KeyMix, Sample};
use crate::spark::Conf;
use crate::spark::codec::Codec;
use crate::spark::value::{KeyType, Value};
use crate::units::Bytes;
use crate::workload::{Files, Payload, Table};

/// For a profile from Spark's query, which cannot measure it.
const ASSUMED_COMPRESSION: f64 = 2.0;

/// A profile that has been read, and waits for the scenario's dictionary.
pub struct Profiled {
    profile: Profile,
    pub keys: Vec<ProfiledKey>,
    /// The first of them by which the job shuffles.
    shuffled_by: Option<String>,
}

pub struct ProfiledKey {
    pub name: String,
    pub kind: KeyType,
    /// The most frequent first.
    pub listed: Vec<(Value, f64)>,
    /// Set if the values only stand in for keys with these types. With it, whether those are hidden.
    pub stands_for: Option<(Vec<KeyType>, bool)>,
}

impl ProfiledKey {
    fn read(name: &str, key: &KeyProfile) -> Result<Self, Problem> {
        let types = key.types.iter().map(|kind| kind.parse()).collect::<Result<Vec<KeyType>, _>>()?;
        let is_hidden = key.hides_values();
        let kind = match types[..] {
            [only] if !is_hidden => only,
            [only] if !matches!(only, KeyType::String | KeyType::Binary) => KeyType::Long,
            _ => KeyType::String,
        };
        let value = |top: &TopKey| match kind {
            KeyType::Long if is_hidden => Ok(stand_in::long(top.hash)),
            _ if is_hidden => Ok(stand_in::text("hidden", top.hash)),
            _ if types.len() != 1 => Ok(stand_in::text(&top.label(), top.hash)),
            _ => kind.parse(&top.label()).ok_or_else(|| format!("`{}` is not a value of type {kind}", top.label())),
        };
        let listed: Vec<_> = key.top.par_iter().map(|top| Ok((value(top)?, top.count as f64))).collect();
        let listed = listed.into_iter().collect::<Result<_, String>>()?;
        let stands_for = (is_hidden || types.len() != 1).then_some((types, is_hidden));
        Ok(Self { name: name.to_owned(), kind, listed, stands_for })
    }

    fn build(&self, key: &KeyProfile, rows: f64, neighbours: &Neighbours, dictionary: &Arc<Dictionary>) -> Key {
        let code = |value| dictionary.code(self.kind, value).unwrap_or(NULL);
        let mut listed: Vec<(Code, f64)> = self.listed.iter().map(|(value, rows)| (code(value), *rows)).collect();
        let mut tail: Vec<(u64, f64)> = key.tail.iter().map(|band| (band.keys, band.rows_per_key())).collect();
        if key.error.is_some() {
            let left = rows - key.nulls as f64 - listed.iter().map(|(_, rows)| rows).sum::<f64>();
            let factor = left.max(0.0) / key.tail.iter().map(|band| band.rows as f64).sum::<f64>();
            tail.iter_mut().for_each(|(keys, _)| *keys = (*keys as f64 * factor).round() as u64);
            let factor = left.max(0.0) / tail.iter().map(|&(keys, each)| keys as f64 * each).sum::<f64>();
            tail.iter_mut().for_each(|(_, each)| *each *= factor);
        }
        listed.extend((key.nulls > 0).then_some((NULL, key.nulls as f64)));
        let counts = neighbours.complete(listed, tail.into_iter().map(|(keys, each)| (keys, Count::exactly(each))));
        // The tail's values are whole numbers, of which a narrow decimal has too few. Its hash does not change.
        let kind = match self.kind {
            KeyType::Decimal { precision: ..18, scale } if Code::from(key.distinct) > self.kind.whole_range().1 / 2 => {
                if key.tail.is_empty() {
                    self.kind
                } else {
                    KeyType::Decimal { precision: 18, scale }
                }
            }
            kind => kind,
        };
        Key { kind, dictionary: dictionary.clone(), counts: Arc::new(counts) }
    }
}

impl Profiled {
    pub fn read(path: &Path, steps: &[Step]) -> Result<Self, Problem> {
        let profile = profile::read(path)?;
        let keys = profile.keys.iter().map(|(name, key)| {
            ProfiledKey::read(name, key).map_err(|problem| problem.within(format!("`{}`", path.display())))
        });
        Ok(Self { keys: keys.collect::<Result<_, _>>()?, shuffled_by: first_key(steps, &profile), profile })
    }

    /// The table as it was measured. `neighbours` has an entry for each key.
    pub fn table(&self, name: &str, neighbours: &[Neighbours], dictionary: &Arc<Dictionary>, conf: &Conf) -> Table {
        let profile = &self.profile;
        let rows = profile.rows as f64;
        let keys = (self.keys.iter().zip(profile.keys.values()).zip(neighbours))
            .map(|((own, key), neighbours)| (own.name.clone(), own.build(key, rows, neighbours, dictionary)));
        let files = profile.files.as_ref().map_or(Files::Tasks(profile.scan_tasks.unwrap_or(1)), |files| {
            Files::Sized { count: files.count, size: Bytes(files.bytes / files.count), splittable: files.splittable }
        });
        let clustered = profile.keys.iter().filter(|(_, key)| key.is_clustered());
        // Of several, the finest is the one that the others follow.
        let sorted_by = clustered.max_by_key(|(_, key)| key.distinct).map(|(name, _)| name.clone());
        let mut table = Table { keys: keys.collect(), sorted_by, ..Table::new(name.to_owned(), rows, files) };
        table.payload = self.payload(&table, conf.shuffle_codec().unwrap_or_default());
        table
    }

    /// The payload with which the simulator's rows have the measured sizes, before and after the codec.
    fn payload(&self, keys_only: &Table, codec: Codec) -> Option<Payload> {
        let key_columns: usize = self.profile.keys.values().map(|key| key.types.len()).sum();
        let bare = Relation::of_table(keys_only).width();
        if self.profile.columns <= key_columns && self.profile.row_bytes < bare + 8.0 {
            return None;
        }
        let width = ((self.profile.row_bytes - bare - 8.0).max(0.0) / 8.0).round() * 8.0;
        let by = self.shuffled_by.as_ref().filter(|&name| self.profile.keys[name].shuffle_row_bytes.is_some());
        let key = by.map(|name| &self.profile.keys[name]);
        let measured = key.map_or(self.profile.shuffle_row_bytes, |key| key.shuffle_row_bytes);
        let Some(target) = measured.map(|bytes| bytes.get(codec)) else {
            return Some(Payload { width, compression: ASSUMED_COMPRESSION, by_key: None });
        };
        // A narrow column lives in its slot, where a payload has only its offset. Such rows need a wider payload.
        let with_random = |random: f64| {
            let width = width.max((random / 8.0).ceil() * 8.0);
            Payload { width, compression: (width / random.max(1e-9)).clamp(1.0, limits::COMPRESSION), by_key: None }
        };
        // The simulator takes the rows of a clustered key as neighbours, and their order is in the measure already.
        let runs =
            key.filter(|_| by == keys_only.sorted_by.as_ref()).map_or(1.0, |key| key.distinct as f64 / keys_only.rows);
        let repeated = |name: &String| if by == Some(name) { 1.0 - runs } else { 0.0 };
        let compressor = Compressor::default();
        let miss = |random: f64| {
            let relation = &Relation::of_table(&Table { payload: Some(with_random(random)), ..keys_only.clone() });
            let (keys, mix) = (by.map_or(&[][..], std::slice::from_ref), key.map(mix).unwrap_or_default());
            let sample = Sample { relation, keys, mix, repeated: &repeated, block_rows: f64::INFINITY };
            compressor.measure(&sample, Some(codec)).row - target
        };
        let (mut low, mut high) = (0.0, target.ceil());
        while high - low > 1.0 {
            let middle = ((low + high) / 2.0_f64).floor();
            if miss(middle) < 0.0 { low = middle } else { high = middle }
        }
        Some(with_random(if miss(low).abs() <= miss(high).abs() { low } else { high }))
    }
}

fn first_key(steps: &[Step], profile: &Profile) -> Option<String> {
    steps.iter().find_map(|step| {
        let mut names = [&step.on, &step.with_on, &step.by].into_iter().flatten().map(|names| names.0.join(","));
        first_key(step.with_steps.as_deref().map_or(&[], Vec::as_slice), profile)
            .or_else(|| names.find(|name| profile.keys.contains_key(name)))
    })
}

/// The keys of a block in the shuffle that the profile measured.
fn mix(key: &KeyProfile) -> KeyMix {
    let classes = || {
        key.bands().map(|band| (band.rows as f64, band.rows_per_key())).chain([(key.nulls as f64, key.nulls as f64)])
    };
    let per_partition = |below: f64| {
        classes().filter(|&(_, each)| each < below).map(|(rows, _)| rows).sum::<f64>() / SHUFFLE_PARTITIONS as f64
    };
    let others = per_partition(per_partition(f64::INFINITY));
    KeyMix::new(classes().map(|(rows, each)| (rows, if each > 1.0 { each / (each + others) } else { 0.0 })))
}
