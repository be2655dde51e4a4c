//! Scattering the NULL keys that an outer join must keep. They match nothing, so nothing is copied.

use super::{Given, Rewrite, Strategy, WhyNot, joins};
use crate::keys::{KeySet, NULL};
use crate::spark::join::JoinType;
use crate::units::Rows;

pub struct SpreadNulls;

impl Strategy for SpreadNulls {
    fn name(&self) -> &'static str {
        "spread-nulls"
    }

    fn summary(&self) -> &'static str {
        "Scatter the NULL keys of an outer join"
    }

    fn candidates(&self, given: &Given) -> Result<Vec<Rewrite>, WhyNot> {
        let sites = joins::shuffled(given)?;
        let mut rewrite = Rewrite::new(given.job, "");
        // Enough salts that every partition gets about the same.
        let salts = given.job.conf.planned_partitions().saturating_mul(64);
        let (mut treated, mut all_nulls) = (Vec::new(), 0.0);
        for site in sites.iter().filter(|site| !site.is_switched && !site.join.null_safe) {
            let nulls = |column: &String| {
                site.inputs.map(|input| input.key(column).counts.count_of(NULL).rows).iter().sum::<f64>()
            };
            let most = site.join.on.iter().max_by(|a, b| nulls(a).total_cmp(&nulls(b)));
            let Some(key) = most.filter(|key| nulls(key) >= 1.0) else { continue };
            joins::salt(rewrite.plan(), given, site, None, salts, Some((key.clone(), KeySet::Only(vec![NULL]))))?;
            all_nulls += nulls(key);
            treated.push(site);
        }
        if treated.is_empty() {
            return Err(if sites.iter().all(|site| site.join.null_safe) {
                "NULL matches NULL in this join, so those rows must meet".into()
            } else if sites.iter().all(|site| site.join.how == JoinType::Inner) {
                "an inner join drops NULL keys before its shuffle".into()
            } else {
                "no NULL key reaches a shuffle join".into()
            });
        }
        rewrite.action = format!(
            "scatters the {} NULL keys of {} over all partitions",
            Rows::rounded(all_nulls),
            joins::titles(treated)
        );
        Ok(vec![rewrite])
    }
}
