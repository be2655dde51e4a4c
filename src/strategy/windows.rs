//! Two ways to take a window off its one task. Both change the result, so the scenario has to allow them.

use super::{Given, Rewrite, Strategy, WhyNot, operators, some};
use crate::units::counted;
use crate::workload::{Leeway, NodeId, Op, Workload};

pub struct PartitionedWindow;
pub struct TopK;

/// The windows whose leeway passes `test`.
fn windows(job: &Workload, test: fn(&Leeway) -> bool) -> Vec<(NodeId, Op)> {
    let all = operators(job, |op| matches!(op, Op::Window { .. }).then(|| op.clone()));
    all.into_iter().filter(|(node, _)| test(&job[*node].leeway)).collect()
}

fn has_global(job: &Workload) -> bool {
    !operators(job, |op| matches!(op, Op::Window { by, .. } if by.is_empty()).then_some(())).is_empty()
}

impl Strategy for PartitionedWindow {
    fn name(&self) -> &'static str {
        "partitioned-window"
    }

    fn summary(&self) -> &'static str {
        "Number the rows within each value of a further key"
    }

    fn concerns(&self, job: &Workload) -> bool {
        has_global(job) || !windows(job, |leeway| !leeway.by.is_empty()).is_empty()
    }

    fn candidates(&self, given: &Given) -> Result<Vec<Rewrite>, WhyNot> {
        let why_not = "it changes the result, and no window allows that in `allow_by`";
        let mut sites = some(windows(given.job, |leeway| !leeway.by.is_empty()), why_not)?;
        for (node, op) in &mut sites {
            if let Op::Window { by, .. } = op {
                let more: Vec<_> = given.job[*node].leeway.by.iter().filter(|key| !by.contains(key)).cloned().collect();
                by.extend(more);
            }
        }
        let keys = given.job[sites[0].0].leeway.by.join(", ");
        let rewrite = Rewrite::new(given.job, format!("numbers the rows afresh for each {keys}")).choosing(keys);
        Ok(vec![rewrite.reworking(sites)?])
    }
}

impl Strategy for TopK {
    fn name(&self) -> &'static str {
        "top-k"
    }

    fn summary(&self) -> &'static str {
        "Keep a window's first rows, which Spark picks before the shuffle"
    }

    fn concerns(&self, job: &Workload) -> bool {
        has_global(job) || !windows(job, |leeway| leeway.top.is_some()).is_empty()
    }

    fn candidates(&self, given: &Given) -> Result<Vec<Rewrite>, WhyNot> {
        let why_not = "it changes the result, and no window allows that in `allow_top`";
        let mut sites = some(windows(given.job, |leeway| leeway.top.is_some()), why_not)?;
        let allowed = |node: NodeId| given.job[node].leeway.top.unwrap_or_default();
        for (node, op) in &mut sites {
            if let Op::Window { top, .. } = op {
                *top = Some(allowed(*node).min(top.unwrap_or(u32::MAX)));
            }
        }
        let most = sites.iter().map(|&(node, _)| allowed(node)).max().unwrap_or_default();
        let rows = counted(most, "row");
        let action = format!("keeps the first {rows} of each group, which Spark picks out before the shuffle");
        let rewrite = Rewrite::new(given.job, action).choosing(rows).reworking(sites)?;
        Ok(vec![match f64::from(most) > given.job.conf.window_limit_threshold {
            true => rewrite.set("spark.sql.optimizer.windowGroupLimitThreshold", most)?,
            false => rewrite,
        }])
    }
}
