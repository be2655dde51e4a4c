//! The fix as code: the winner's beside the ranking, and every strategy's in a file.

use std::io::{self, Write};

use super::document::{self, Block};
use super::figures::Report;
use super::ranking::conf_lines;
use crate::analysis::{Outcome, Status};
use crate::units::counted;

pub(super) const FILE: &str = "fixes.md";
/// Longer code would push the ranking off the screen.
const MOST_LINES: usize = 40;

/// The PySpark of a strategy that changes the job's code. Settings alone need none. `place` has the rest.
pub(super) fn short(outcome: &Outcome, place: &str) -> Vec<Block> {
    let Some(code) = outcome.code.as_ref().filter(|_| outcome.edits_plan) else { return Vec::new() };
    let heading =
        Block::Heading(format!("PySpark for {} ({place} has the SQL, and every other fix)", outcome.strategy));
    let body = match code.pyspark.lines().count() {
        lines if lines > MOST_LINES => Block::Paragraph(format!("It has {}: see {place}.", counted(lines, "line"))),
        _ => Block::Source("python", code.pyspark.clone()),
    };
    vec![heading, body]
}

pub(super) fn all(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let comparison = report.comparison;
    let mut blocks =
        vec![Block::Title(format!("Fixes for {}", comparison.name)), Block::Paragraph(comparison.verdict.clone())];
    for outcome in &comparison.outcomes {
        let Some(code) = &outcome.code else { continue };
        let result = match outcome.finished() {
            Some(run) => run.times.wall.to_string(),
            None => Status::Fails.name().to_owned(),
        };
        blocks.extend([
            Block::Heading(format!("{}: {result}", outcome.strategy)),
            Block::Paragraph(outcome.reason.clone()),
        ]);
        blocks.extend((!outcome.settings.is_empty()).then(|| conf_lines(&outcome.settings)));
        if outcome.edits_plan || !outcome.settings.is_empty() || outcome.strategy == super::BASELINE {
            blocks.extend([Block::Source("python", code.pyspark.clone()), Block::Source("sql", code.sql.clone())]);
        }
    }
    document::markdown(&blocks, out)
}
