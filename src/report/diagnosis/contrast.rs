//! Two runs as A and B, or many as a list.

use super::story;
use crate::analysis::diagnosis::{Cause, Contrast, Diagnosis, Observed};
use crate::report::document::{Align, Block, Table};
use crate::report::ranking::size;
use crate::report::text::{grouped, times};
use crate::units::{Bytes, Seconds};

const MOST_STAGES: usize = 6;

pub(super) fn blocks(logs: [&Diagnosis; 2], contrast: &Contrast) -> Vec<Block> {
    let [a, b] = logs;
    let mut blocks = vec![
        Block::Title(format!("{} against {}", b.name, a.name)),
        Block::Terms(vec![("A".to_owned(), story::title(a)), ("B".to_owned(), story::title(b))]),
        side_by_side("total", totals(logs.map(|log| &log.observed))),
        side_by_side(
            "stages on the critical path",
            contrast.stages.iter().take(MOST_STAGES).map(|(name, pair)| time_row(name, *pair)).collect(),
        ),
    ];
    if !contrast.settings.is_empty() {
        let shown = |value: &Option<String>| value.clone().unwrap_or_else(|| "default".to_owned());
        let rows = contrast.settings.iter().map(|(name, [a, b])| vec![name.clone(), shown(a), shown(b)]).collect();
        let columns = vec![("setting", Align::Left), ("A", Align::Wrap), ("B", Align::Wrap)];
        blocks.push(Block::Table(Table { columns, rows, marked: None }));
    }
    let listed = |what: &str, causes: &[Cause]| {
        let labels: Vec<_> = causes.iter().map(|cause| cause.label()).collect();
        if labels.is_empty() { String::new() } else { format!(" {what}: {}.", labels.join(", ")) }
    };
    let changes = listed("Gone in B", &contrast.cured) + &listed("New in B", &contrast.new);
    blocks.push(Block::Paragraph(format!("{}{changes}", contrast.verdict)));
    blocks.extend([Block::Heading("B on its own".to_owned()), Block::Paragraph(b.verdict())]);
    blocks.extend(story::findings(b));
    blocks
}

fn side_by_side(what: &'static str, rows: Vec<Vec<String>>) -> Block {
    let columns = vec![(what, Align::Wrap), ("A", Align::Right), ("B", Align::Right), ("B / A", Align::Right)];
    Block::Table(Table { columns, rows, marked: None })
}

fn row(name: &str, [a, b]: [f64; 2], show: impl Fn(f64) -> String) -> Vec<String> {
    vec![name.to_owned(), show(a), show(b), if a > 0.0 && b > 0.0 { times(b / a) } else { "–".to_owned() }]
}

fn time_row(name: &str, pair: [Seconds; 2]) -> Vec<String> {
    row(name, pair.map(|time| time.0), |time| Seconds(time).to_string())
}

fn totals(pair: [&Observed; 2]) -> Vec<Vec<String>> {
    let time = |name, of: fn(&Observed) -> Seconds| time_row(name, pair.map(of));
    let bytes =
        |name, of: fn(&Observed) -> Bytes| row(name, pair.map(|run| of(run).get()), |n| size(Bytes::rounded(n)));
    vec![
        time("application", |run| run.duration),
        time("jobs", |run| run.job_time),
        time("all tasks", |run| run.task_time),
        time("longest task", |run| run.longest_task),
        time("garbage collection", |run| run.gc),
        time("fetch wait", |run| run.fetch_wait),
        bytes("input", |run| run.input),
        bytes("shuffle", |run| run.shuffle_written),
        bytes("spill", |run| run.spill),
        row("failed tasks", pair.map(|run| run.failed_tasks as f64), |count| grouped(count as u64)),
    ]
}

pub(super) fn overview(logs: &[Diagnosis]) -> Vec<Block> {
    let row = |log: &Diagnosis| {
        let first = log.findings.first();
        vec![
            story::name(log),
            log.observed.duration.to_string(),
            log.observed.job_time.to_string(),
            log.busy_in_jobs.map_or("–".to_owned(), |busy| story::share(1.0 - busy)),
            first.map_or("–", |finding| finding.cause.name()).to_owned(),
            first.map(|finding| log.stages[finding.stages[0]].number()).unwrap_or_default(),
            first.map(|finding| finding.lost.to_string()).unwrap_or_default(),
        ]
    };
    let [time, jobs, idle, stage, lost] =
        ["time", "in jobs", "idle", "stage", "costs"].map(|name| (name, Align::Right));
    let columns = vec![("log", Align::Wrap), time, jobs, idle, ("main cause", Align::Left), stage, lost];
    vec![
        Block::Title(format!("{} logs", logs.len())),
        Block::Table(Table { columns, rows: logs.iter().map(row).collect(), marked: None }),
        Block::Paragraph("Give one log for its evidence and remedies, or two to compare them.".to_owned()),
    ]
}
