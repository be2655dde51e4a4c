//! Causes that lie in a job's code, files or sources. Several look like skew or like too few partitions, and need
//! another remedy.

mod columns;
mod files;
mod groups;
mod jdbc;
mod joins;
mod python;
mod scans;
mod streams;

pub(super) use columns::doubt;
use serde::Serialize;

use super::cause::Cause;
use super::subject::{Subject, Symptom};
use crate::eventlog::Application;

/// The way out of a trap.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Fix {
    /// A built-in scenario with the same trap.
    pub scenario: &'static str,
    /// The strategies that are its remedies there.
    pub strategies: &'static [&'static str],
    /// The pattern to follow. Its names are placeholders, since a log's own are not shown.
    pub pyspark: String,
}

impl Fix {
    fn new(scenario: &'static str, strategies: &'static [&'static str], pyspark: impl Into<String>) -> Self {
        Self { scenario, strategies, pyspark: pyspark.into() }
    }
}

/// The traps of the driver and of whole streams, each with the stage that it is filed under.
pub(super) fn between_stages(application: &Application) -> impl Iterator<Item = (usize, Symptom)> {
    columns::loops(application).chain(streams::backlogs(application))
}

/// Adds the stage's traps that count, in place of the symptoms that they account for.
pub(super) fn explain(subject: &Subject, found: &mut Vec<Symptom>, counts: impl Fn(&Symptom) -> bool) {
    let traps = [
        python::udf(subject),
        scans::udf_filter(subject),
        scans::rdd(subject),
        files::small_reads(subject),
        files::listing(subject),
        files::small_writes(subject),
        groups::huge_group(subject, found),
        groups::global_window(subject),
        joins::nested_loop(subject),
        jdbc::read(subject),
        jdbc::write(subject),
        streams::state_partitions(subject),
    ];
    let mut traps: Vec<Symptom> = traps.into_iter().flatten().filter(counts).collect();
    found.retain(|symptom| !traps.iter().any(|trap| accounts_for(trap, symptom)));
    // Costly rows only make a hot task longer. What they would cost in even tasks is their own.
    let imbalances = found.iter().chain(&traps).filter(|symptom| is_imbalance(symptom.cause));
    let even = 1.0 - imbalances.map(|symptom| symptom.lost / subject.span.max(1e-3)).fold(0.0, f64::max).min(1.0);
    for trap in traps.iter_mut().filter(|trap| [Cause::PythonUdf, Cause::NestedLoop].contains(&trap.cause)) {
        trap.lost *= even;
    }
    found.extend(traps);
}

fn is_imbalance(cause: Cause) -> bool {
    cause.is_skew() || matches!(cause, Cause::HugeGroup | Cause::GlobalWindow | Cause::JdbcBounds)
}

fn accounts_for(trap: &Symptom, symptom: &Symptom) -> bool {
    use Cause::*;
    let effects: &[Cause] = match trap.cause {
        SmallFiles | StatePartitions => &[TinyTasks],
        FileListing => &[TinyTasks, Straggler],
        HugeGroup if trap.grave => &[SkewedBytes, SkewedRecords, Spill, Gc, Failures],
        HugeGroup => &[SkewedBytes, SkewedRecords, Spill, Gc],
        GlobalWindow => &[FewPartitions, Spill],
        NestedLoop if trap.operator == symptom.operator => &[JoinExplosion],
        JdbcOneTask | JdbcBounds => &[SkewedBytes, SkewedRecords, FewPartitions, Straggler],
        _ => &[],
    };
    effects.contains(&symptom.cause)
}
