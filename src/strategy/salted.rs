//! Joining on the key and a salt.

use super::joins::{self, Skewed};
use super::{Given, Rewrite, Strategy, WhyNot};
use crate::units::counted;

pub struct Salted;
pub struct SaltedHot;

/// The salts that cut the hottest key down to half of what each slot has to do.
fn enough(given: &Given, joins: &[Skewed]) -> f64 {
    2.0 * joins[0].share * given.lanes()
}

impl Strategy for Salted {
    fn name(&self) -> &'static str {
        "salted"
    }

    fn summary(&self) -> &'static str {
        "Join on key and salt, with the other side copied for each salt"
    }

    fn candidates(&self, given: &Given) -> Result<Vec<Rewrite>, WhyNot> {
        // With no hot key it still applies, to the most skewed join, and shows what the copies cost.
        let mut joins = joins::spreadable(given)?;
        joins.truncate(joins.iter().filter(|join| !join.hot.is_empty()).count().max(1));
        // The hot key's time falls with the salts and the copies' time rises; their sum is least where they meet.
        let Skewed { site, side, share, .. } = &joins[0];
        let [spread, copied] = [*side, side.other()].map(|side| site.inputs[side as usize].raw_bytes());
        let balanced = (share * spread.max(site.output.raw_bytes()) * given.lanes() / copied.max(1.0))
            .sqrt()
            .min(enough(given, &joins));
        let titles = joins::titles(joins.iter().map(|join| &join.site));
        let rewrite = |salts: u32| {
            let action = format!(
                "spreads every key of {titles} over {}, and copies the other side for each",
                counted(salts, "salt")
            );
            let mut rewrite = Rewrite::new(given.job, action).choosing(counted(salts, "salt"));
            joins.iter().try_for_each(|join| {
                joins::salt(rewrite.plan(), given, &join.site, Some(join.side.other()), salts, None)
            })?;
            Ok(rewrite)
        };
        given.salt_counts([balanced / 2.0, balanced, balanced * 2.0]).into_iter().map(rewrite).collect()
    }
}

impl Strategy for SaltedHot {
    fn name(&self) -> &'static str {
        "salted-hot"
    }

    fn summary(&self) -> &'static str {
        "Salt only the hot keys, so that only their rows are copied"
    }

    fn candidates(&self, given: &Given) -> Result<Vec<Rewrite>, WhyNot> {
        let joins = joins::with_hot_keys(given)?;
        let (titles, keys) = (joins::titles(joins.iter().map(|join| &join.site)), joins::count_hot(&joins));
        let rewrite = |salts: u32| {
            let action = format!("spreads {keys} of {titles} over {}", counted(salts, "salt"));
            let mut rewrite = Rewrite::new(given.job, action).choosing(format!("{}, {keys}", counted(salts, "salt")));
            for join in &joins {
                joins::salt(
                    rewrite.plan(),
                    given,
                    &join.site,
                    Some(join.side.other()),
                    salts,
                    Some((join.column.clone(), join.hot_keys())),
                )?;
            }
            Ok(rewrite)
        };
        let enough = enough(given, &joins);
        given.salt_counts([enough, enough * 4.0, enough * 16.0]).into_iter().map(rewrite).collect()
    }
}
