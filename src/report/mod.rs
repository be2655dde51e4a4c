//! One result, many renderers: terminal, Markdown, CSV, JSON, charts and HTML.

mod calibration;
mod capacity;
mod catalogue;
mod chart;
mod columns;
mod csv;
mod diagnosis;
mod document;
mod explanation;
mod figures;
mod fixes;
mod folder;
mod json;
mod page;
mod profile;
mod ranking;
mod sweep;
mod text;
mod verification;

use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::AtomicBool;

pub use calibration::{COST_FILE, print_calibration, save_calibration};
pub use capacity::PlanReport;
pub use catalogue::{Catalogue, Entry};
pub use diagnosis::DiagnosisReport;
pub use figures::{BASELINE, Report};
use folder::Output;
pub use folder::{SaveError, Saved};
pub use profile::ProfileReport;
pub use sweep::SweepReport;
pub use text::{folder_name, printable};
pub use verification::{print_verification, save_verification};

use crate::analysis::Comparison;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Table,
    Json,
    Csv,
    Markdown,
}

type Renderer = fn(&Report, &mut dyn Write) -> io::Result<()>;

/// The largest comes first, so that it is under way while the others are written.
const DATA_FILES: [(&str, Renderer); 5] = [
    ("tasks.csv", csv::tasks),
    ("stages.csv", csv::stages),
    ("summary.csv", csv::summary),
    ("result.json", json::result),
    (fixes::FILE, fixes::all),
];

impl Report<'_> {
    /// The strategies, fastest first, and why the winner wins.
    pub fn print_ranking(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        match format {
            Format::Table => document::terminal(&ranking::blocks(self), out),
            Format::Markdown => document::markdown(&ranking::blocks(self), out),
            Format::Json => json::result(self, out),
            Format::Csv => csv::summary(self, out),
        }
    }

    /// Each strategy's plans, the verdicts of Spark's rules, and its stages.
    pub fn print_explanation(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        match format {
            Format::Table => document::terminal(&explanation::blocks(self), out),
            Format::Markdown => document::markdown(&explanation::blocks(self), out),
            Format::Json => json::result(self, out),
            Format::Csv => csv::decisions(self, out),
        }
    }

    /// Replaces the results in `folder`. If this fails early, or `stop` is set meanwhile, the earlier ones stay.
    pub fn save(&self, folder: &Path, charts: bool, stop: &AtomicBool) -> Result<Saved, SaveError> {
        let data = DATA_FILES.map(|(name, render)| Output {
            name: name.to_owned(),
            content: Some(Box::new(move |out| render(self, out))),
        });
        let Comparison { seed, costs, notes, .. } = self.comparison;
        let blocks = || ranking::blocks(self).into_iter().chain(ranking::reasons(self));
        let blocks = charts.then(|| blocks().chain(page::assumptions(Vec::new(), *seed, costs, notes)).collect());
        let pages = page::outputs("report", blocks, chart::of_run(self, charts));
        let outputs: Vec<_> = data.into_iter().chain(pages).collect();
        folder::save(folder, &outputs, stop)
    }
}
