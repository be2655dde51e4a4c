//! What happened in a real run: where the time went, and what made each slow stage slow.

mod aqe;
mod budget;
mod cause;
mod failures;
mod findings;
mod host;
mod imbalance;
mod observed;
mod overhead;
mod path;
mod remedies;
mod review;
mod subject;
mod traps;
mod usage;

pub use budget::Budget;
pub use cause::Cause;
pub use findings::Finding;
pub use observed::Observed;
pub use path::{Activity, Segment};
use rayon::prelude::*;
pub use remedies::Remedies;
pub use review::{Contrast, Review};
use subject::{Context, percent};
pub use traps::Fix;
use usage::Usage;

use super::sentence;
use crate::eventlog::{Application, Settings, Stage};
use crate::spark::Conf;
use crate::stats::lower_median;
use crate::units::{Seconds, counted};

#[derive(Debug, Clone, PartialEq)]
pub struct Diagnosis {
    pub name: String,
    pub observed: Observed,
    /// The critical path, from the application's start to its end.
    pub path: Vec<Segment>,
    /// The share of the slots' time that went to tasks, while any job ran.
    pub busy_in_jobs: Option<f64>,
    /// The same over the whole application.
    pub busy_overall: Option<f64>,
    /// In the order of the application's stage attempts, which segments and findings index.
    pub stages: Vec<StageSummary>,
    /// The costliest first. A healthy run has none.
    pub findings: Vec<Finding>,
    /// `None` if none was simulated.
    pub remedies: Option<Remedies>,
    /// The application's settings over Spark's defaults.
    pub conf: Conf,
    /// The settings of the longest job.
    pub settings: Settings,
    /// What is wrong with the log itself, or could not be done with it or told from it.
    pub notes: Vec<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct StageSummary {
    pub id: u32,
    pub attempt: u32,
    pub name: String,
    pub duration: Seconds,
    pub on_path: Seconds,
    pub tasks: u32,
    pub median_task: Seconds,
    pub longest_task: Seconds,
    /// The share of all slots that were at work while it ran, on its tasks or others.
    pub busy: Option<f64>,
    /// The costliest first.
    pub causes: Vec<Cause>,
}

impl Diagnosis {
    /// Reads the causes from the log alone, and simulates nothing.
    pub fn new(name: &str, application: &Application) -> Self {
        let (usage, observed) = rayon::join(|| Usage::of(application), || Observed::of(application));
        let path = path::trace(application, &usage);
        let mut on_path = vec![Seconds(0.0); application.stages.len()];
        for segment in &path {
            if let (Activity::Stage, Some(stage)) = (segment.activity, segment.stage) {
                on_path[stage] = on_path[stage] + segment.duration();
            }
        }
        let findings = findings::find(&Context::new(application, &usage), &on_path);
        let summary = |(stage, on_path): (&Stage, Seconds)| StageSummary {
            id: stage.id,
            attempt: stage.attempt,
            name: application.stage_name(stage),
            duration: stage.duration(),
            on_path,
            tasks: stage.planned_tasks,
            median_task: Seconds(lower_median(stage.successes().map(|task| task.duration().0))),
            longest_task: Seconds(stage.attempts().map(|task| task.duration().0).fold(0.0, f64::max)),
            busy: usage.busy_share(&[(stage.start, stage.end)]),
            causes: Vec::new(),
        };
        let mut stages: Vec<_> = application.stages.par_iter().zip(on_path).map(summary).collect();
        for finding in findings.iter().filter(|finding| !finding.cause.is_on_driver()) {
            finding.stages.iter().for_each(|&stage| stages[stage].causes.push(finding.cause));
        }
        let longest_job = application.jobs.iter().max_by(|a, b| (a.end - a.start).0.total_cmp(&(b.end - b.start).0));
        Self {
            name: name.to_owned(),
            busy_in_jobs: usage.busy_share(&application.busy_spans()),
            busy_overall: usage.busy_share(&[(Seconds(0.0), application.duration())]),
            settings: application
                .given_settings(longest_job)
                .map(|(name, value)| (name.clone(), value.clone()))
                .collect(),
            notes: application.notes().into_iter().chain(traps::doubt(application)).collect(),
            remedies: None,
            conf: application.conf(None),
            observed,
            path,
            stages,
            findings,
        }
    }

    /// Simulates the strategies too, if a finding is of a kind that they could cure.
    pub fn with_remedies(mut self, application: &Application) -> Self {
        match remedies::simulate(&self.name, application, &self.findings) {
            Ok(remedies) => self.remedies = remedies,
            Err(problem) => self.notes.push(format!("no remedy was simulated: {}", problem.message())),
        }
        self
    }

    pub fn time_in(&self, activity: Activity) -> Seconds {
        self.path.iter().filter(|segment| segment.activity == activity).map(Segment::duration).sum()
    }

    /// `stage 12`, `stage 12 and 3 more`, or `the driver before stage 12`.
    pub fn place(&self, finding: &Finding) -> String {
        let worst = self.stages[finding.stages[0]].number();
        let driver = if finding.cause.is_on_driver() { "the driver before " } else { "" };
        match finding.stages.len() - 1 {
            0 => format!("{driver}stage {worst}"),
            others => format!("{driver}stage {worst} and {others} more"),
        }
    }

    /// The upshot, in a sentence or two.
    pub fn verdict(&self) -> String {
        let Observed { duration, job_time, failed_jobs, jobs, ref shortfall, .. } = self.observed;
        let mut sentences = Vec::from_iter(shortfall.iter().map(|shortfall| sentence(&shortfall.to_string())));
        sentences.push(match self.findings.first() {
            Some(first) => {
                let in_jobs = !first.cause.is_on_driver() && first.lost <= job_time;
                let whole = if in_jobs { format!("{job_time} in jobs") } else { format!("{duration} in all") };
                let (label, place) = (first.cause.label(), self.place(first));
                format!("The main cause is {label}, in {place}: about {} of the {whole}.", first.lost)
            }
            None if self.stages.is_empty() => "No stage has run, so there is nothing to judge.".to_owned(),
            None if self.observed.lacks_tasks() => {
                "The log has no task ends, so its stages cannot be judged.".to_owned()
            }
            None if shortfall.is_some() => "No stage in the log is slow.".to_owned(),
            None => "There is nothing to fix in the stages: none loses much time to any cause.".to_owned(),
        });
        if failed_jobs > 0 && shortfall.is_none() {
            sentences.push(format!(
                "{failed_jobs} of {} failed or {} cancelled.",
                counted(jobs, "job"),
                if failed_jobs == 1 { "was" } else { "were" }
            ));
        }
        let outside = duration - self.time_in(Activity::Stage);
        if !self.stages.is_empty() && outside.0 > duration.0 / 2.0 {
            let share = percent(outside.0, duration.0);
            sentences
                .push(format!("{share} of the time passes outside the stages, where no change to a shuffle helps."));
        }
        sentences.join(" ")
    }
}

impl StageSummary {
    /// Spark's id, with the attempt if it is not the first: `12`, `12.1`.
    pub fn number(&self) -> String {
        if self.attempt == 0 { self.id.to_string() } else { format!("{}.{}", self.id, self.attempt) }
    }
}
