//! The key-frequency chart of each key of a profile.

use rayon::prelude::*;

use super::{Drawn, files, keys};
use crate::analysis::KeyFrequency;
use crate::profile::{Band, KeyProfile, Profile};
use crate::report::folder::Output;
use crate::report::folder_name;
use crate::report::profile::hottest;

/// Without content unless they are `wanted`.
pub(in crate::report) fn outputs<'a>(profile: &Profile, wanted: bool) -> Vec<Output<'a>> {
    let mut charts: Vec<(String, KeyFrequency)> = Vec::new();
    for (column, key) in &profile.keys {
        let mut name = format!("{}.{}", folder_name(&profile.name), folder_name(column));
        while charts.iter().any(|(taken, _)| taken.eq_ignore_ascii_case(&name)) {
            name.push('_');
        }
        charts.push((name, frequency(profile, column, key)));
    }
    let named = charts.par_iter().flat_map_iter(|(name, key)| {
        let unnamed = files(&[Drawn::new("", wanted, || keys::of(key))]).into_iter();
        unnamed.map(move |file| Output { name: format!("{name}{}", file.name), ..file })
    });
    named.collect()
}

fn frequency(profile: &Profile, column: &str, key: &KeyProfile) -> KeyFrequency {
    let mut bands: Vec<Band> =
        key.bands().chain((key.nulls > 0).then_some(Band { keys: 1, rows: key.nulls })).collect();
    bands.sort_by(|a, b| b.rows_per_key().total_cmp(&a.rows_per_key()));
    KeyFrequency {
        table: profile.name.clone(),
        column: column.to_owned(),
        rows: profile.rows as f64,
        distinct: key.distinct as f64,
        nulls: key.nulls as f64,
        top: hottest(key, keys::TOP_KEYS).into_iter().map(|hot| (hot.label, hot.rows as f64)).collect(),
        curve: KeyFrequency::curve(bands.iter().map(|band| (band.keys as f64, band.rows_per_key()))),
    }
}
