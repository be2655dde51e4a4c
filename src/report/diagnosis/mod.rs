//! The diagnosis of real runs, in every format.

mod contrast;
mod data;
mod remedies;
mod story;

use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::AtomicBool;

pub(super) use story::name as log_name;

use super::document::{self, Block};
use super::folder::{self, Output};
use super::{DATA_FILES, Format, Report, SaveError, Saved, chart, page};
use crate::analysis::Comparison;
use crate::analysis::diagnosis::Review;

/// The diagnoses of one or more logs, ready to be shown.
pub struct DiagnosisReport<'a>(pub &'a Review);

type Renderer = fn(&Review, &mut dyn Write) -> io::Result<()>;

const FILES: [(&str, Renderer); 3] =
    [("findings.csv", data::findings), ("critical-path.csv", data::critical_path), ("diagnosis.json", data::json)];

impl DiagnosisReport<'_> {
    pub fn print(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        match format {
            Format::Table => document::terminal(&self.blocks(), out),
            Format::Markdown => document::markdown(&self.blocks(), out),
            Format::Json => data::json(self.0, out),
            Format::Csv => data::findings(self.0, out),
        }
    }

    /// Replaces the results in `folder`, as [`Report::save`] does. `runs` are from [`Review::comparison`].
    pub fn save(&self, runs: &Comparison, folder: &Path, charts: bool, stop: &AtomicBool) -> Result<Saved, SaveError> {
        let (review, runs) = (self.0, &Report::new(runs));
        let of_runs = DATA_FILES.into_iter().filter(|(name, _)| name.ends_with(".csv")).map(|(name, render)| Output {
            name: name.to_owned(),
            content: Some(Box::new(move |out| render(runs, out))),
        });
        let own = FILES.map(|(name, render)| Output {
            name: name.to_owned(),
            content: Some(Box::new(move |out| render(review, out))),
        });
        let pages =
            page::outputs("report", charts.then(|| self.page()), chart::diagnosis::charts(review, runs, charts));
        let outputs: Vec<_> = of_runs.chain(own).chain(pages).collect();
        folder::save(folder, &outputs, stop)
    }

    /// A page starts with the verdict, and has the notes that a terminal gets on standard error.
    fn page(&self) -> Vec<Block> {
        let mut blocks = self.blocks();
        if let Some(verdict) = blocks.iter().position(|block| matches!(block, Block::Paragraph(_))) {
            blocks[1..=verdict].rotate_right(1);
        }
        let notes = self.0.logs.iter().flat_map(|log| log.notes.iter().map(|note| (log.name.clone(), note.clone())));
        let notes: Vec<_> = notes.collect();
        if !notes.is_empty() {
            blocks.extend([Block::Heading("Notes".to_owned()), Block::Terms(notes)]);
        }
        blocks
    }

    fn blocks(&self) -> Vec<Block> {
        match (&self.0.logs[..], self.0.contrast()) {
            ([a, b], Some(change)) => contrast::blocks([a, b], &change),
            ([only], _) => story::blocks(only),
            (many, _) => contrast::overview(many),
        }
    }
}
