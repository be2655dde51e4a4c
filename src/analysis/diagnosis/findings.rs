//! Runs every check on every stage, and keeps what matters to the application as a whole.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::cause::Cause;
use super::subject::{Context, Subject, Symptom};
use super::traps::{self, Fix};
use super::{aqe, failures, host, imbalance, overhead};
use crate::eventlog::Keys;
use crate::units::Seconds;

/// A cause counts in a stage from this share of its time, and from this many seconds.
const OF_STAGE: (f64, f64) = (0.1, 0.25);
/// It is reported from this share of the job time, and from this many seconds, over all the stages that have it.
const OF_JOBS: (f64, f64) = (0.05, 1.0);
/// A trap shows in the plan, so chance cannot feign it, and fewer seconds are enough.
const LEAST_FOR_TRAP: f64 = 0.5;

/// One cause, in one stage or in several.
#[derive(Debug, Clone, PartialEq)]
pub struct Finding {
    pub cause: Cause,
    /// The stage attempts that have it, as indexes into the application's. The rest describes the first, the worst.
    pub stages: Vec<usize>,
    /// A rough measure of the time that it costs, for ranking. It is not the saving of any remedy.
    pub lost: Seconds,
    pub on_critical_path: bool,
    /// Spark's number for the SQL execution.
    pub query: Option<u64>,
    pub operator: Option<String>,
    pub key_columns: Vec<String>,
    pub evidence: String,
    /// Why adaptive query execution did not help, where it might have been expected to.
    pub aqe: Vec<String>,
    pub advice: String,
    /// A trap has one. The remedies for other causes are simulated.
    pub fix: Option<Fix>,
}

struct Case {
    stage: usize,
    symptom: Symptom,
    /// The part of the loss that lies on the critical path.
    on_path: f64,
}

/// `on_path` has each stage's time on the critical path. The costliest finding comes first.
pub(super) fn find(context: &Context, on_path: &[Seconds]) -> Vec<Finding> {
    let application = context.application;
    let cases = application.stages.par_iter().enumerate().flat_map_iter(|(at, stage)| {
        let subject = Subject::new(context, at);
        let share = (on_path[at].0 / subject.span.max(1e-3)).min(1.0);
        symptoms(&subject).into_iter().map(move |symptom| {
            let kind = (symptom.cause, application.stage_name(stage), key_columns(&subject, &symptom));
            (kind, Case { stage: at, on_path: symptom.lost * share, symptom })
        })
    });
    let between_stages = traps::between_stages(application).map(|(stage, symptom)| {
        ((symptom.cause, String::new(), Vec::new()), Case { stage, on_path: symptom.lost, symptom })
    });
    let mut alike: BTreeMap<_, Vec<Case>> = BTreeMap::new();
    for (kind, case) in cases.collect::<Vec<_>>().into_iter().chain(between_stages) {
        alike.entry(kind).or_default().push(case);
    }
    let job_time = application.job_time().0;
    let matters = |cases: &Vec<Case>| {
        cost(cases) >= least(cases[0].symptom.cause, job_time) || cases.iter().any(|case| case.symptom.grave)
    };
    let (mut groups, minor): (Vec<_>, Vec<_>) = alike.into_values().partition(matters);
    let mut pooled: BTreeMap<Cause, Vec<Case>> = BTreeMap::new();
    for case in minor.into_iter().flatten() {
        pooled.entry(case.symptom.cause).or_default().push(case);
    }
    groups.extend(pooled.into_values().filter(matters));

    let mut findings: Vec<Finding> = groups.into_iter().map(|cases| describe(context, cases)).collect();
    findings.sort_by(|a, b| b.on_critical_path.cmp(&a.on_critical_path).then(b.lost.0.total_cmp(&a.lost.0)));
    findings
}

/// The seconds from which a cause is reported.
pub(super) fn least(cause: Cause, job_time: f64) -> f64 {
    (OF_JOBS.0 * job_time).max(if cause.is_trap() { LEAST_FOR_TRAP } else { OF_JOBS.1 })
}

fn symptoms(subject: &Subject) -> Vec<Symptom> {
    let counts = |symptom: &Symptom| {
        // These make short stages, which matter by their number.
        let floor = if matches!(symptom.cause, Cause::TinyTasks | Cause::StatePartitions) { 0.0 } else { OF_STAGE.1 };
        symptom.grave || symptom.lost >= (OF_STAGE.0 * subject.span).max(floor)
    };
    let slow_host = host::slow_host(subject).filter(counts);
    let straggler = imbalance::straggler(subject, slow_host.is_some()).filter(counts);
    // Skew leaves slots idle too, and is then the more telling of the two.
    let is_skewed = straggler.as_ref().is_some_and(|symptom| symptom.cause.is_skew());
    let few_partitions = imbalance::few_partitions(subject, straggler.is_some()).filter(|_| !is_skewed);
    let all = [
        imbalance::stuck(subject),
        straggler,
        imbalance::even_explosion(subject),
        few_partitions,
        slow_host,
        failures::failures(subject),
        overhead::tiny_tasks(subject),
        overhead::spill(subject),
        Some(overhead::gc(subject)),
        Some(overhead::fetch_wait(subject)),
    ];
    let mut found: Vec<Symptom> = all.into_iter().flatten().filter(counts).collect();
    traps::explain(subject, &mut found, counts);
    found.sort_by(|a, b| a.cause.cmp(&b.cause).then(b.grave.cmp(&a.grave)).then(b.lost.total_cmp(&a.lost)));
    found.dedup_by_key(|symptom| symptom.cause);
    found
}

/// Losses on the critical path add up. Those beside it run at the same time as others, and do not.
fn cost(cases: &[Case]) -> f64 {
    cases.iter().map(|case| case.symptom.lost).fold(cases.iter().map(|case| case.on_path).sum(), f64::max)
}

fn key_columns(subject: &Subject, symptom: &Symptom) -> Vec<String> {
    let keyed = symptom.operator.into_iter().chain(subject.main_read(symptom.task));
    keyed.map(|at| Keys::of(subject.plan, at).columns).next().unwrap_or_default()
}

fn describe(context: &Context, mut cases: Vec<Case>) -> Finding {
    cases.sort_by(|a, b| b.symptom.grave.cmp(&a.symptom.grave).then(b.symptom.lost.total_cmp(&a.symptom.lost)));
    let Case { stage, symptom, .. } = &cases[0];
    let subject = Subject::new(context, *stage);
    let operator = symptom.operator.or_else(|| subject.main_operator(symptom.task));
    Finding {
        cause: symptom.cause,
        stages: cases.iter().map(|case| case.stage).collect(),
        lost: Seconds(cost(&cases)),
        on_critical_path: cases.iter().any(|case| case.on_path >= case.symptom.lost / 2.0),
        query: context.application.query_of(subject.stage).map(|query| query.id),
        operator: operator.map(|at| subject.plan[at].name.clone()),
        key_columns: key_columns(&subject, symptom),
        evidence: symptom.evidence.clone(),
        aqe: aqe::obstacles(&subject, symptom),
        advice: symptom.advice.clone(),
        fix: symptom.fix.clone(),
    }
}
