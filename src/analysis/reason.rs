//! Why a strategy gains or does not, read from its run and the baseline's.

use super::compare::CLEAR_GAIN;
use super::{Outcome, traps};
use crate::run::{Run, SkewVerdict, Stage, Verdict};
use crate::strategy::Rewrite;
use crate::units::{Bytes, Seconds, counted, three_digits};
use crate::workload::Shortfall;

/// A figure that moves by less than this factor is not worth a mention.
const NOTABLE: f64 = 1.2;
/// Nor is a shuffle of this size.
const SLIGHT: Bytes = Bytes::mib(10);

pub fn verdict(outcomes: &[Outcome], winner: Option<usize>, as_is: &Run) -> String {
    let Some((winner, run)) = winner.and_then(|winner| Some((&outcomes[winner], outcomes[winner].finished()?))) else {
        return format!(
            "No strategy finishes. {}",
            sentence(&format!("as it is, the job fails: {}", as_is.failure.as_deref().unwrap_or_default()))
        );
    };
    let (name, wall, reason) = (&winner.strategy, run.times.wall, &winner.reason);
    let is_gain = |outcome: &&Outcome| {
        !outcome.settings.is_empty() && outcome.speedup.is_none_or(|speedup| speedup >= CLEAR_GAIN)
    };
    let easier = outcomes.iter().filter(|outcome| winner.edits_plan && !outcome.edits_plan).filter(is_gain);
    let easier = easier.filter_map(|outcome| Some((&outcome.strategy, outcome.finished()?.times.wall))).next();
    let easier = easier.map(|(name, wall)| format!(" With settings alone, {name} takes {wall}.")).unwrap_or_default();
    match winner.speedup {
        _ if name == "as-is" && outcomes.len() == 1 => format!("The job takes {wall}. {reason}"),
        _ if name == "as-is" && outcomes.iter().filter_map(Outcome::finished).count() == 1 => {
            format!("Only as-is finishes, in {wall}. {reason}")
        }
        _ if name == "as-is" => format!("No strategy clearly beats as-is, at {wall}. {reason}"),
        Some(speedup) => {
            format!(
                "{name} wins: {wall} against {}, {}x faster. {reason}{easier}",
                as_is.times.wall,
                three_digits(speedup)
            )
        }
        None => format!("{name} wins, in {wall}; as it is, the job fails. {reason}{easier}"),
    }
}

/// A verdict on the job of a log, with what the reader has to know first if that log is not of a whole run.
pub fn qualified(shortfall: Option<&Shortfall>, verdict: String) -> String {
    let Some(shortfall) = shortfall else { return verdict };
    let cause = sentence(&shortfall.to_string());
    match shortfall {
        Shortfall::Failed(_) => format!(
            "{cause} The time until then is not the job's time, so nothing is predicted. `skewsim diagnose` shows what \
             went wrong. If the job caught that error and did all its work, pass --whole-run."
        ),
        Shortfall::Incomplete(_) => format!("{cause} All figures are for the logged part only. {verdict}"),
    }
}

pub fn of_baseline(run: &Run) -> String {
    run.failure.clone().unwrap_or_else(|| sentence(&bottleneck(run)) + &pace(run))
}

pub fn of_rewrite(rewrite: &Rewrite, run: &Run, as_is: &Run) -> String {
    if let Some(failure) = &run.failure {
        return failure.clone();
    }
    if rewrite.changes_nothing() {
        return sentence(&format!("it {}, which is how the job already runs", rewrite.action));
    }
    let effect = if as_is.failure.is_some() {
        bottleneck(run)
    } else if as_is.times.wall.0 / run.times.wall.0 >= CLEAR_GAIN {
        changes(as_is, run, "falls", |before, after| before > after * NOTABLE)
            .unwrap_or_else(|| "the slots are better filled".to_owned())
    } else {
        let worse = changes(as_is, run, "rises", |before, after| after > before * NOTABLE);
        let cause = rewrite.handicap.clone().or(worse).unwrap_or_else(|| bottleneck(run));
        format!(
            "{}: {cause}",
            if run.times.wall.0 / as_is.times.wall.0 >= CLEAR_GAIN { "that is slower" } else { "that gains nothing" }
        )
    };
    format!("{} {}", sentence(&format!("it {}", rewrite.action)), sentence(&effect))
        + &side_effects(run, as_is, &effect)
        + &pace(run)
}

/// Further sentences on what else a fix brings with it, unless its `effect` has said so.
fn side_effects(run: &Run, as_is: &Run, effect: &str) -> String {
    let mut text = String::new();
    if run.lookup_time.0 > 0.0 {
        text += &format!(" About {} of its time goes to the query that finds the hot keys.", run.lookup_time);
    }
    if as_is.failure.is_none() && !run.writes_as_many_files(as_is) && !effect.contains("files written") {
        text += &format!(" It writes {} in place of {}.", counted(run.files_written, "file"), as_is.files_written);
    }
    text
}

/// A further sentence on whether a stream keeps up.
fn pace(run: &Run) -> String {
    let verdicts = run.decisions.iter().map(|decision| &decision.verdict);
    verdicts
        .filter(|verdict| matches!(verdict, Verdict::Triggered { .. }))
        .map(|verdict| format!(" {}", sentence(&verdict.to_string())))
        .collect()
}

/// The two most telling figures that `moved` from one run to the other.
fn changes(before: &Run, after: &Run, verb: &str, moved: impl Fn(f64, f64) -> bool) -> Option<String> {
    let time = |what: &str, of: fn(&Run) -> Seconds| {
        moved(of(before).0, of(after).0).then(|| (what.to_owned(), of(before).to_string(), of(after).to_string()))
    };
    let size = |what: &str, of: fn(&Run) -> Bytes| {
        moved(of(before).get(), of(after).get())
            .then(|| (what.to_owned(), of(before).to_string(), of(after).to_string()))
    };
    let tasks = Run::task_count;
    let holds_up = |run: &Run| run.longest_task().0 > run.times.wall.0 / 4.0;
    let driver = time("the driver's own time", |run| run.times.wall - run.times.job);
    let driver_leads = [before, after].iter().any(|run| run.times.job.0 < run.times.wall.0 / 2.0);
    let files = [before, after].map(|run| run.files_written);
    let figures = [
        driver.clone().filter(|_| driver_leads),
        moved(files[0] as f64, files[1] as f64)
            .then(|| ("the number of files written".to_owned(), files[0].to_string(), files[1].to_string())),
        time("the longest task", Run::longest_task).filter(|_| holds_up(before) || holds_up(after)),
        size("the shuffle", Run::shuffled_bytes)
            .filter(|_| before.shuffled_bytes().max(after.shuffled_bytes()) > SLIGHT),
        size("the spill", Run::spilled),
        time("the total task time", Run::core_time),
        moved(tasks(before) as f64, tasks(after) as f64)
            .then(|| ("the number of tasks".to_owned(), tasks(before).to_string(), tasks(after).to_string())),
        driver.filter(|_| !driver_leads),
    ];
    let clause = |(index, (what, from, to)): (usize, (String, String, String))| match index {
        0 => format!("{what} {verb} from {from} to {to}"),
        _ => format!(", and {what} from {from} to {to}"),
    };
    Some(figures.into_iter().flatten().take(2).enumerate().map(clause).collect::<String>())
        .filter(|text| !text.is_empty())
}

/// What sets a finished run's time.
fn bottleneck(run: &Run) -> String {
    let Some(stage) = run.straggling_stage() else { return "the job has no stage".to_owned() };
    let (longest, wall) = (stage.longest_task(), run.times.wall);
    if let Some(cause) = traps::cause(run) {
        return cause;
    }
    let fair = stage.core_time().0 / f64::from(run.slots);
    if longest.0 > wall.0 / 4.0 && longest.0 > 1.25 * fair {
        return format!("one task of `{}` takes {longest} of the {wall}{}", stage.name, straggler_cause(run, stage));
    }
    let (tasks, busy) = (run.tasks().count(), run.core_time().0 / (wall.0 * f64::from(run.slots)));
    let mean = Seconds(run.core_time().0 / tasks as f64);
    let percent = (busy * 100.0).round();
    if mean.0 < 0.1 && tasks > 10 * run.slots as usize {
        format!("the time goes to {} of {mean} each, which are mostly overhead", counted(tasks, "task"))
    } else {
        format!("no task holds the job up: the longest takes {longest}, and the slots are {percent}% busy")
    }
}

fn straggler_cause(run: &Run, stage: &Stage) -> String {
    let cause = match &stage.hot_key {
        _ if stage.tasks.len() == 1 => ", because the stage has no other".to_owned(),
        Some(key) if key.share * f64::from(run.slots) > 0.5 => {
            format!(", because {} = {} has {}% of the rows", key.column, key.value, three_digits(key.share * 100.0))
        }
        _ if stage.tasks.len() < run.slots as usize => {
            format!(", because it has only {} for {} slots", counted(stage.tasks.len(), "task"), run.slots)
        }
        _ => String::new(),
    };
    let verdicts =
        run.decisions.iter().filter(|_| stage.name.contains("join")).filter_map(|decision| decision.verdict.skew());
    let telling = verdicts.max_by_key(|verdict| match verdict {
        SkewVerdict::UnderThreshold { largest, .. } | SkewVerdict::UnderFactor { largest, .. } => largest.0,
        _ => u64::MAX,
    });
    match telling.filter(|verdict| !matches!(verdict, SkewVerdict::Split { .. })) {
        Some(verdict) => format!("{cause}. It is {verdict}"),
        None => cause,
    }
}

/// With a capital and a full stop.
pub fn sentence(clause: &str) -> String {
    let mut letters = clause.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).chain(['.']).collect()
}
