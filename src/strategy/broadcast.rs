//! Sending the smaller side of a join to every executor, so that the larger is never shuffled.

use super::joins::{self, Site};
use super::{Given, Rewrite, Strategy, WhyNot};
use crate::spark::join::{Hint, Side};
use crate::units::Bytes;

pub struct Broadcast;

impl Strategy for Broadcast {
    fn name(&self) -> &'static str {
        "broadcast"
    }

    fn summary(&self) -> &'static str {
        "Broadcast the small side of a join"
    }

    fn candidates(&self, given: &Given) -> Result<Vec<Rewrite>, WhyNot> {
        let sites = joins::shuffled(given)?;
        let smaller_side = |site: &Site| {
            // A stream's batch grows with its backlog, so only a table is safe to broadcast.
            let is_static = |side: Side| given.job.trigger(given.job[site.node].inputs[side as usize]).is_none();
            let sides =
                [Side::Right, Side::Left].into_iter().filter(|&side| site.join.how.may_copy(side) && is_static(side));
            sides
                .map(|side| (Bytes::rounded(site.inputs[side as usize].raw_bytes()), side))
                .min_by_key(|&(size, _)| size)
        };
        let mut choices: Vec<_> = sites.iter().filter_map(|site| Some((smaller_side(site)?, site))).collect();
        if choices.is_empty() {
            return Err("a full outer join can broadcast neither side".into());
        }
        // The smallest, then the two smallest, and so on: a side that is too large fails all that follow it.
        choices.sort_by_key(|&((size, _), _)| size);
        let rewrite = |count: usize| {
            let chosen = &choices[..count];
            let table = |&((_, side), site): &((Bytes, Side), &Site)| {
                given.job.leading_table(given.job[site.node].inputs[side as usize]).name.clone()
            };
            let tables = chosen.iter().map(table).collect::<Vec<_>>().join(", ");
            let size: Bytes = chosen.iter().map(|&((size, _), _)| size).sum();
            let action = format!(
                "sends {tables} ({size} in memory) to every executor, so the other side is joined where it is read"
            );
            let mut rewrite = Rewrite::new(given.job, action).choosing(tables);
            for (node, hints) in rewrite.plan().hints_mut() {
                if let Some(&((_, side), _)) = chosen.iter().find(|(_, site)| site.node == node) {
                    *hints = Side::BOTH.map(|own| (own == side).then_some(Hint::Broadcast));
                }
            }
            rewrite
        };
        Ok((1..=choices.len()).map(rewrite).collect())
    }
}
