//! `withColumn` in a loop, whose time passes on the driver before Spark logs anything.
//!
//! The physical plan is that of one `select`. Before Spark 4 the columns' ids tell the two apart. Since then only time
//! does: a loop leaves a projection for each call, and the optimiser must merge them after the query has started.

use super::Fix;
use crate::analysis::diagnosis::cause::Cause;
use crate::analysis::diagnosis::findings::least;
use crate::analysis::diagnosis::subject::{Symptom, time};
use crate::eventlog::{Application, Columns, Query};

/// With fewer calls a loop is about as quick as one `select`.
const LEAST_CALLS: u64 = 100;
/// Seconds to build one column's expression, in a loop or not.
const EXPRESSION: f64 = 3e-3;
/// Seconds of analysis for each call, times each earlier call, times each column: 400 calls take about 8 s.
const ANALYSIS: f64 = 1.1e-7;
/// Machines and expressions make a loop up to this many times slower or quicker than that.
const SPREAD: f64 = 5.0;
/// Seconds to merge a column of a projection into the next. It is half the usual, to allow for a quick machine.
const MERGE: f64 = 1.5e-6;
/// Seconds in which any query of that width can be planned.
const PLANNING: f64 = 0.05;
/// Seconds that a JVM's first query spends loading classes: before it starts, and in planning.
const COLD: (f64, f64) = (2.0, 0.7);

/// A query that computes many new columns, after the driver took long.
struct Suspect<'a> {
    query: &'a Query,
    /// The first stage after the columns were made.
    stage: usize,
    calls: u64,
    /// Seconds in which the driver was on its own, before the query and from its start to its first job.
    building: f64,
    planning: f64,
    lost: f64,
    proof: Proof,
}

#[derive(PartialEq)]
enum Proof {
    Plan,
    SlowPlanning,
    /// Loading classes may account for the planning.
    Doubtful,
}

/// A query that ran a stage.
struct Action<'a> {
    query: &'a Query,
    first_stage: usize,
    first_job: f64,
    /// When the driver was last busy with an earlier one.
    free_from: f64,
    /// The highest column id of this and the earlier ones.
    newest_id: u64,
}

fn actions(application: &Application) -> Vec<Action<'_>> {
    let mut firsts = vec![None; application.queries.len()];
    for job in application.jobs.iter().rev() {
        if let (Some(query), Some(&stage)) = (job.query, job.stages.first()) {
            firsts[query] = Some((stage, job.start.0));
        }
    }
    // A context is not ready until executors have come, unless it starts without any.
    let mut ready = application.executors.iter().map(|executor| executor.added.0).reduce(f64::min);
    let (mut actions, mut free_from, mut newest_id) = (Vec::new(), 0.0, 0);
    for (query, first) in application.queries.iter().zip(firsts) {
        let Some((first_stage, first_job)) = first else { continue };
        free_from = ready.take().filter(|&ready| ready <= query.start.0).unwrap_or(free_from);
        newest_id = query.columns.newest_id.unwrap_or(0).max(newest_id);
        actions.push(Action { query, first_stage, first_job, free_from, newest_id });
        free_from = f64::max(free_from, query.end.0);
    }
    actions
}

fn suspects(application: &Application) -> Vec<Suspect<'_>> {
    let calls = |columns: &Columns| match application.release() {
        _ if columns.one_by_one >= LEAST_CALLS => Some(columns.one_by_one.max(columns.computed)),
        Some((4.., _)) => Some(columns.computed).filter(|&computed| computed >= LEAST_CALLS),
        _ => None,
    };
    if !application.queries.iter().any(|query| calls(&query.columns).is_some()) {
        return Vec::new();
    }
    let (actions, busy) = (actions(application), application.busy_spans());
    let alone = |from: f64, to: f64| {
        let during = busy[busy.partition_point(|span| span.1.0 <= from)..].iter().take_while(|span| span.0.0 < to);
        (to - from - during.map(|span| span.1.0.min(to) - span.0.0.max(from)).sum::<f64>()).max(0.0)
    };
    let suspect = |(at, action): (usize, &Action)| {
        let (query, columns) = (actions[at].query, action.query.columns);
        let calls = calls(&columns)?;
        // An earlier action, such as a count, may have come after the loop and pruned its columns.
        let made = columns.middle_id.map_or(at, |id| actions[..at].partition_point(|each| each.newest_id < id));
        let cold = |at: usize, seconds: f64| if at == 0 && application.queries[0].id == 0 { seconds } else { 0.0 };
        let (building, planning) =
            (alone(actions[made].free_from, actions[made].query.start.0), alone(query.start.0, action.first_job));
        let (count, width) = (calls as f64, columns.width.max(calls) as f64);
        let (analysis, merging) = (ANALYSIS * count * count * width, PLANNING + MERGE * count * (width - count / 2.0));
        let excess = building - cold(made, COLD.0) - EXPRESSION * count;
        let proof = match planning - merging {
            _ if columns.one_by_one >= LEAST_CALLS => Proof::Plan,
            spare if spare < 0.0 || excess < analysis / SPREAD => return None,
            spare if spare < cold(at, COLD.1) - PLANNING => Proof::Doubtful,
            _ => Proof::SlowPlanning,
        };
        let lost = excess.clamp(0.0, SPREAD * analysis);
        Some(Suspect { query, stage: actions[made].first_stage, calls, building, planning, lost, proof })
    };
    let mut suspects: Vec<Suspect> = actions.iter().enumerate().filter_map(suspect).collect();
    // Columns that several queries use were made once.
    suspects.sort_by_key(|suspect| suspect.stage);
    suspects.dedup_by_key(|suspect| suspect.stage);
    suspects
}

pub(super) fn loops(application: &Application) -> impl Iterator<Item = (usize, Symptom)> {
    let symptom = |Suspect { query, stage, calls, building, planning, lost, proof }: Suspect| {
        let (building, planning, id) = (time(building), time(planning), query.id);
        let evidence = if proof == Proof::Plan {
            format!(
                "The driver runs no job for {building} while it makes {calls} columns, which the plan of SQL query \
                 {id} shows to have had a call each. Each call analyses all the earlier ones again."
            )
        } else {
            format!(
                "The driver runs no job for {building} while it makes {calls} columns, and then needs {planning} to \
                 plan SQL query {id}. Both fit a call for each column, though Spark 4 logs no calls."
            )
        };
        let advice = "Add all the columns in one withColumns or one select. reduce() is the same loop, and temporary \
                      views are slower still.";
        let code = "df = df.withColumns({name: expression(name) for name in names})";
        let fix = Fix::new("column-loop", &["one-select", "with-columns"], code);
        let plan = application.plan_of(&application.stages[stage]);
        let projections = (0..plan.len()).filter(|&at| plan[at].name == "Project");
        let operator = projections.max_by_key(|&at| plan[at].text.len());
        (stage, Symptom { operator, ..Symptom::new(Cause::ColumnLoop, lost, evidence, advice).with_fix(fix) })
    };
    suspects(application).into_iter().filter(|suspect| suspect.proof != Proof::Doubtful).map(symptom)
}

/// A note on a first query that may or may not have come from a loop.
pub(in crate::analysis::diagnosis) fn doubt(application: &Application) -> Option<String> {
    let suspect = suspects(application).into_iter().find(|suspect| suspect.proof == Proof::Doubtful)?;
    (suspect.lost >= least(Cause::ColumnLoop, application.job_time().0)).then(|| {
        format!(
            "the driver runs no job for {} before a query that computes {} columns, and the log does not show why; if \
             they are added in a loop, use one withColumns",
            time(suspect.building),
            suspect.calls,
        )
    })
}
