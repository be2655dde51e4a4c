//! The remedies that clearly gain, and the settings to paste.

use crate::analysis::diagnosis::Remedies;
use crate::report::document::{Align, Block, Table};
use crate::report::figures::Report;
use crate::report::ranking::{conf_lines, range};

/// The best remedies are spelt out, and so is the best that needs only settings.
const MOST_DETAILED: usize = 2;

pub(super) fn blocks(remedies: &Remedies) -> Vec<Block> {
    let Remedies { query, comparison, gains } = remedies;
    let scope = query.map(|query| format!(" on SQL query {query} alone")).unwrap_or_default();
    let mut blocks = vec![Block::Heading(format!("Remedies, simulated{scope}"))];
    let report = Report::new(comparison);
    let rows = gains.iter().filter_map(|&(at, saving)| {
        let (strategy, totals) = (&report.strategies[at], report.strategies[at].totals.as_ref()?);
        let figures = [saving.to_string(), totals.run.times.wall.to_string(), range(totals.run.times.wall_range())];
        Some(
            [strategy.name().to_owned()]
                .into_iter()
                .chain(figures)
                .chain([strategy.outcome.parameters.clone()])
                .collect(),
        )
    });
    let [saves, time, bounds] = ["saves", "new time", "range"].map(|name| (name, Align::Right));
    let columns = vec![("strategy", Align::Left), saves, time, bounds, ("choice", Align::Wrap)];
    blocks.push(match &gains[..] {
        [] if query.is_some() => Block::Paragraph("No strategy clearly gains.".to_owned()),
        [] => Block::Paragraph("No strategy clearly gains. `skewsim run` on this log says why, for each.".to_owned()),
        _ => Block::Table(Table { columns, rows: rows.collect(), marked: Some(0) }),
    });
    blocks.extend(comparison.notes.iter().map(|note| Block::Paragraph(format!("Note: {note}."))));

    let ranked = || gains.iter().map(|&(at, _)| &comparison.outcomes[at]);
    let has_settings = ranked().take(MOST_DETAILED).any(|outcome| !outcome.settings.is_empty());
    let to_paste = ranked().find(|outcome| !has_settings && !outcome.settings.is_empty());
    for outcome in ranked().take(MOST_DETAILED).chain(to_paste) {
        blocks.extend([Block::Heading(outcome.strategy.clone()), Block::Paragraph(outcome.reason.clone())]);
        blocks.extend((!outcome.settings.is_empty()).then(|| conf_lines(&outcome.settings)));
    }
    blocks.extend(ranked().take(1).flat_map(|best| crate::report::fixes::short(best, "--format json")));
    blocks
}
