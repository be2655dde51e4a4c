//! Streams that pay for state partitions they do not need, or that cannot keep up.

use super::Fix;
use crate::analysis::diagnosis::cause::Cause;
use crate::analysis::diagnosis::overhead::fixed_seconds;
use crate::analysis::diagnosis::subject::{Subject, Symptom, time};
use crate::eventlog::{Application, Batch, metric};
use crate::stats::lower_median;
use crate::units::{Rows, Seconds};

/// Fewer waves of tasks than this leave little to save.
const LEAST_WAVES: f64 = 4.0;
/// A store with more rows than this may take long to commit because of them.
const AMPLE_STATE: f64 = 100_000.0;
/// Milliseconds within which a batch follows the one before it, or the tick of its trigger.
const PROMPT: i64 = 50;
/// One or two long batches are a start or a hiccup.
const LEAST_LATE: usize = 3;
/// Batches that have grown by this factor are not just varying.
const GROWTH: f64 = 1.5;
const LONGEST_TRIGGER: i64 = 86_400;

pub(super) fn state_partitions(subject: &Subject) -> Option<Symptom> {
    let (stage, committing) = (subject.stage, subject.timer(metric::COMMIT_TIME)?);
    let (count, state) = (stage.successes().count() as f64, Rows(stage.total(metric::STATE_ROWS).unwrap_or(0)));
    let needed = subject.slots.max((state.get() / AMPLE_STATE).ceil());
    if count < LEAST_WAVES * needed {
        return None;
    }
    let fixed: f64 = stage.successes().map(|task| fixed_seconds(task, committing / count)).sum();
    let evidence = format!(
        "A batch opens and commits {count} state partitions on {} slots, for {} new rows and {state} rows of state. \
         Commits take {} of the tasks' {}.",
        subject.slots,
        subject.total(|task| task.read_rows),
        time(committing.min(subject.work)),
        time(subject.work),
    );
    let advice = "Use about as many state partitions as slots; AQE never merges them. The checkpoint fixes their \
                  number, so the change needs a new checkpoint, which starts without the state.";
    let code = format!("spark.conf.set(\"spark.sql.shuffle.partitions\", {needed})  # before the stream first starts");
    let operator = subject.operators(|operator| operator.metric(metric::COMMIT_TIME).is_some()).next();
    let lost = subject.share_of_span(fixed * (1.0 - needed / count));
    let symptom = Symptom::new(Cause::StatePartitions, lost, evidence, advice);
    Some(Symptom { operator, ..symptom.with_fix(Fix::new("stream-state", &["state-partitions"], code)) })
}

fn end_ms(batch: &Batch) -> i64 {
    batch.start_epoch_ms.saturating_add((batch.duration.0 * 1e3) as i64)
}

/// Whether the second of two batches started as soon as the first had ended.
fn is_prompt(pair: &[Batch]) -> bool {
    pair[1].start_epoch_ms.saturating_sub(end_ms(&pair[0])) <= PROMPT
}

/// A log does not name the trigger. But a batch that waited starts on a multiple of the interval, and one that did
/// not follows a batch during which such a moment passed. This is the longest interval in whole seconds that fits.
fn trigger(batches: &[Batch]) -> Option<f64> {
    let (prompt, waited): (Vec<_>, Vec<_>) = batches.windows(2).partition(|pair| is_prompt(pair));
    let longest = batches.iter().map(|batch| batch.duration.0.ceil() as i64).max()?.min(LONGEST_TRIGGER);
    let fits = |&ms: &i64| {
        waited.iter().all(|pair| pair[1].start_epoch_ms % ms <= PROMPT)
            && prompt.iter().all(|pair| pair[0].start_epoch_ms / ms < pair[1].start_epoch_ms / ms)
    };
    (1..=longest)
        .rev()
        .map(|seconds| seconds * 1000)
        .find(fits)
        .filter(|_| !waited.is_empty())
        .map(|ms| ms as f64 / 1e3)
}

/// The seconds by which batches overran, with the evidence.
fn overruns(batches: &[Batch]) -> Option<(f64, String)> {
    let interval = trigger(batches)?;
    let late: Vec<f64> = batches.iter().map(|batch| batch.duration.0).filter(|&took| took > interval).collect();
    (late.len() >= LEAST_LATE.max(batches.len() / 4)).then(|| {
        let evidence = format!(
            "{} of {} batches outlast the trigger, which their starts show to be {}. Their median is {}, and the \
             longest takes {}.",
            late.len(),
            batches.len(),
            time(interval),
            time(lower_median(late.iter().copied())),
            time(late.iter().copied().fold(0.0, f64::max)),
        );
        (late.iter().map(|took| took - interval).sum(), evidence)
    })
}

/// The same for a stream that never rests, and whose batches grow because each leaves more to the next.
fn growth(batches: &[Batch]) -> Option<(f64, String)> {
    let restless = batches.chunk_by(|a, b| is_prompt(&[*a, *b])).last()?;
    let restless = &restless[restless.iter().position(|batch| batch.rows.0 > 0)?..];
    let third = Some(restless.len() / 3).filter(|_| restless.len() > LEAST_LATE)?;
    let [(took, rows), (takes, more)] = [&restless[..third], &restless[restless.len() - third..]].map(|part| {
        (
            lower_median(part.iter().map(|batch| batch.duration.0)),
            lower_median(part.iter().map(|batch| batch.rows.get())),
        )
    });
    (takes >= GROWTH * took && more >= GROWTH * rows).then(|| {
        let evidence = format!(
            "The last {} batches run without a pause, and grow from {} for {} rows to {} for {}.",
            restless.len(),
            time(took),
            Rows::rounded(rows),
            time(takes),
            Rows::rounded(more),
        );
        (restless.iter().map(|batch| (batch.duration.0 - took).max(0.0)).sum(), evidence)
    })
}

/// Each is filed under the longest stage of its longest batch.
pub(super) fn backlogs(application: &Application) -> impl Iterator<Item = (usize, Symptom)> {
    application.streams.values().filter_map(|batches| {
        let (lost, evidence) = overruns(batches).or_else(|| growth(batches))?;
        let worst = batches.iter().max_by(|a, b| a.duration.0.total_cmp(&b.duration.0))?;
        let start = Seconds(worst.start_epoch_ms.saturating_sub(application.start_epoch_ms?) as f64 / 1e3);
        let stages = application.stages.iter().enumerate();
        let during = stages.filter(|(_, stage)| stage.start >= start && stage.end <= start + worst.duration);
        let (stage, _) = during.max_by(|a, b| a.1.duration().0.total_cmp(&b.1.duration().0))?;
        let advice = "Rows wait ever longer unless a batch gets cheaper: cure this stage's other findings, or add \
                      slots. A longer trigger helps only where most of a batch's cost is fixed.";
        let code = format!(
            "writer = df.writeStream.trigger(processingTime=\"{} seconds\")  # if the cost is fixed",
            worst.duration.0.ceil(),
        );
        let fix = Fix::new("stream-state", &["state-partitions"], code);
        Some((stage, Symptom::new(Cause::Backlog, lost, evidence, advice).with_fix(fix)))
    })
}
