//! Limits that a run must keep to, for use in CI.

use std::str::FromStr;

use super::subject::percent;
use super::{Cause, Diagnosis, Observed, Review};
use crate::problem::Problem;
use crate::units::{Bytes, Seconds};

type Measure<T> = (&'static str, fn(&Observed) -> T);

const TIMES: [Measure<Seconds>; 4] = [
    ("time", |run| run.duration),
    ("job-time", |run| run.job_time),
    ("task-time", |run| run.task_time),
    ("longest-task", |run| run.longest_task),
];
const SIZES: [Measure<Bytes>; 2] = [("shuffle", |run| run.shuffle_written), ("spill", |run| run.spill)];
const SLOWER: &str = "slower";

#[derive(Debug, Clone)]
pub struct Budget {
    text: String,
    limit: Limit,
}

#[derive(Debug, Clone)]
enum Limit {
    Causes(Vec<Cause>),
    Time(fn(&Observed) -> Seconds, Seconds),
    Size(fn(&Observed) -> Bytes, Bytes),
    /// The share by which the second log's job time may pass the first's.
    Slower(f64),
}

impl FromStr for Budget {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        let limit = match text.split_once('=') {
            Some((name, value)) => limit(name.trim(), value.trim()),
            None => causes(text.trim()),
        };
        Ok(Self { text: text.to_owned(), limit: limit.map_err(|problem| problem.within("--fail-on"))? })
    }
}

fn limit_names() -> impl Iterator<Item = &'static str> {
    TIMES.iter().map(|time| time.0).chain(SIZES.iter().map(|size| size.0)).chain([SLOWER])
}

fn limit(name: &str, value: &str) -> Result<Limit, Problem> {
    if let Some(&(_, measure)) = TIMES.iter().find(|time| time.0 == name) {
        Ok(Limit::Time(measure, value.parse()?))
    } else if let Some(&(_, measure)) = SIZES.iter().find(|size| size.0 == name) {
        Ok(Limit::Size(measure, value.parse()?))
    } else if name == SLOWER {
        let percent = value.strip_suffix('%').and_then(|number| number.trim().parse::<f64>().ok());
        let percent = percent.filter(|percent| (0.0..f64::INFINITY).contains(percent));
        Ok(Limit::Slower(
            percent.ok_or_else(|| format!("`{value}` is not a percentage; write one such as `10%`"))? / 100.0,
        ))
    } else {
        Err(Problem::unknown("limit", name, limit_names()))
    }
}

fn causes(name: &str) -> Result<Limit, Problem> {
    let is_meant = |cause: &Cause| name == "any" || name == "skew" && cause.is_skew() || name == cause.name();
    match Cause::ALL.into_iter().filter(is_meant).collect::<Vec<_>>() {
        causes if !causes.is_empty() => Ok(Limit::Causes(causes)),
        _ if limit_names().any(|limit| limit == name) => Err(Problem::new(format!("`{name}` needs a limit"))
            .hint("write one as in `time=10m`, `shuffle=2g` or `slower=10%`")),
        _ => Err(Problem::unknown("cause", name, ["any", "skew"].into_iter().chain(Cause::ALL.map(Cause::name)))),
    }
}

impl Budget {
    pub fn needs_two_logs(&self) -> bool {
        matches!(self.limit, Limit::Slower(_))
    }

    /// A line for each log that breaks it. Of two logs, the first is the baseline and is not judged.
    pub fn breaches(&self, review: &Review) -> Vec<String> {
        let (baseline, judged) = (&review.logs[0], &review.logs[usize::from(review.logs.len() == 2)..]);
        let line = |log: &Diagnosis| Some(format!("{}: {} {}", self.text, log.name, self.breach(log, baseline)?));
        judged.iter().filter_map(line).collect()
    }

    fn breach(&self, log: &Diagnosis, baseline: &Diagnosis) -> Option<String> {
        let observed = &log.observed;
        let breach = match self.limit {
            Limit::Causes(ref causes) => {
                let finding = log.findings.iter().find(|finding| causes.contains(&finding.cause));
                finding.map(|finding| format!("has {} in {}", finding.cause.label(), log.place(finding)))
            }
            Limit::Time(measure, most) => (measure(observed) > most).then(|| format!("has {}", measure(observed))),
            Limit::Size(measure, most) => (measure(observed) > most).then(|| format!("has {}", measure(observed))),
            Limit::Slower(_) if let Some(shortfall) = &baseline.observed.shortfall => {
                Some(format!("cannot be compared with {}, because there {shortfall}", baseline.name))
            }
            Limit::Slower(share) => {
                let (before, after) = (baseline.observed.job_time.0, observed.job_time.0);
                (after > before * (1.0 + share))
                    .then(|| format!("takes {} more job time", percent(after - before, before.max(1e-3))))
            }
        };
        // A run that stopped early would pass any limit.
        breach.or_else(|| match &observed.shortfall {
            Some(shortfall) => Some(format!("cannot pass, because {shortfall}")),
            None => (observed.jobs == 0).then(|| "cannot pass, because it has no job".to_owned()),
        })
    }
}
