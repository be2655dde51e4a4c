//! The strategies, fastest first, and what to do about them.

use indexmap::IndexMap;

use super::document::{Align, Block, Table};
use super::figures::{Report, StrategyFigures};
use super::fixes;
use super::text::times;
use crate::analysis::Status;
use crate::units::{Bytes, Seconds};

pub(super) fn blocks(report: &Report) -> Vec<Block> {
    let comparison = report.comparison;
    let mut blocks = vec![
        Block::Title(format!("{}: {}", report.name(), report.setup())),
        Block::Table(table(report)),
        Block::Paragraph(comparison.verdict.clone()),
    ];
    if let Some(winner) = comparison.winning().filter(|winner| !winner.settings.is_empty()) {
        blocks.extend([Block::Heading(format!("Settings for {}", winner.strategy)), conf_lines(&winner.settings)]);
    }
    blocks.extend(comparison.winning().into_iter().flat_map(|winner| fixes::short(winner, fixes::FILE)));
    for (status, heading) in [(Status::Fails, "Fails"), (Status::NotApplicable, "Does not apply")] {
        let outcomes = comparison.outcomes.iter().filter(|outcome| outcome.status == status);
        // Strategies with the same reason share a line.
        let mut by_reason: IndexMap<&str, Vec<&str>> = IndexMap::new();
        outcomes.for_each(|outcome| by_reason.entry(&outcome.reason).or_default().push(&outcome.strategy));
        let term = |(reason, names): (&str, Vec<&str>)| match &names[1..] {
            [] => (names[0].to_owned(), reason.to_owned()),
            others => (names[0].to_owned(), format!("{reason} (also {})", others.join(", "))),
        };
        let reasons: Vec<_> = by_reason.into_iter().map(term).collect();
        if !reasons.is_empty() {
            blocks.extend([Block::Heading(heading.to_owned()), Block::Terms(reasons)]);
        }
    }
    blocks
}

/// Why each strategy that finishes gains or does not. A page has room for this, and a terminal has not.
pub(super) fn reasons(report: &Report) -> Vec<Block> {
    let reason = |(strategy, _): (&StrategyFigures, _)| (strategy.name().to_owned(), strategy.outcome.reason.clone());
    let reasons: Vec<_> = report.finished().map(reason).collect();
    if reasons.len() > 1 { vec![Block::Heading("Why".to_owned()), Block::Terms(reasons)] } else { Vec::new() }
}

/// The settings as arguments of `spark-submit`, one to a line.
pub(super) fn conf_lines(settings: &[(String, String)]) -> Block {
    let lines = settings.iter().enumerate().map(|(at, (name, value))| {
        let continued = if at + 1 < settings.len() { " \\" } else { "" };
        format!("--conf {name}={value}{continued}")
    });
    Block::Code(lines.collect())
}

/// A dash for nothing, so that the sizes that matter stand out.
pub(super) fn size(bytes: Bytes) -> String {
    if bytes.0 == 0 { "–".to_owned() } else { bytes.to_string() }
}

/// `41–48 s`, or `110 s–2.1 min` where the units differ.
pub(super) fn range((low, high): (Seconds, Seconds)) -> String {
    let (low, high) = (low.to_string(), high.to_string());
    match low.split_once(' ') {
        Some((amount, unit)) if high.ends_with(&format!(" {unit}")) => format!("{amount}–{high}"),
        _ => format!("{low}–{high}"),
    }
}

fn table(report: &Report) -> Table {
    let ranked = || report.strategies.iter().filter(|strategy| strategy.outcome.status != Status::NotApplicable);
    Table {
        columns: vec![
            (
                "strategy",
                if ranked().any(|strategy| strategy.name().contains('+')) { Align::Wrap } else { Align::Left },
            ),
            ("time", Align::Right),
            ("range", Align::Right),
            ("speed-up", Align::Right),
            ("max task", Align::Right),
            ("shuffle", Align::Right),
            ("spill", Align::Right),
            ("choice", Align::Wrap),
        ],
        rows: ranked().map(row).collect(),
        marked: ranked().position(|strategy| strategy.wins),
    }
}

fn row(strategy: &StrategyFigures) -> Vec<String> {
    let mut figures: [String; 6] = Default::default();
    match &strategy.totals {
        None => figures[0] = strategy.outcome.status.name().to_owned(),
        Some(totals) => {
            figures = [
                totals.run.times.wall.to_string(),
                range(totals.run.times.wall_range()),
                strategy.outcome.speedup.map_or("–".to_owned(), times),
                totals.longest_task.to_string(),
                size(totals.write_bytes),
                size(totals.spill),
            ];
        }
    }
    [strategy.name().to_owned()].into_iter().chain(figures).chain([strategy.outcome.parameters.clone()]).collect()
}
