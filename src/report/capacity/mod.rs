//! A capacity plan, in every format.

mod answer;
mod commands;
mod data;
mod outlook;

use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::AtomicBool;

use super::document::{self, Block};
use super::folder::{self, Output, SaveError, Saved};
use super::text::{grouped, money};
use super::{Format, chart, page};
use crate::analysis::Status;
use crate::analysis::capacity::{Cluster, Freedom, Plan};
use crate::units::three_digits;

/// A plan, with what its figures are multiplied by and what its commands repeat.
pub struct PlanReport<'a> {
    pub plan: &'a Plan,
    pub runs_per_month: f64,
    /// The factor by which the data grows in a month.
    pub monthly_growth: Option<f64>,
    /// The input, and the flags of `run` that Spark does not have.
    pub input: Vec<String>,
    /// The user's flags that both `run` and `spark-submit` take, each with its value.
    pub flags: Vec<(&'static str, String)>,
}

impl PlanReport<'_> {
    pub fn print(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        match format {
            Format::Table => document::terminal(&self.blocks(), out),
            Format::Markdown => document::markdown(&self.blocks(), out),
            Format::Json => data::json(self, out),
            Format::Csv => data::csv(self, out),
        }
    }

    /// Replaces the plan in `folder`. If this fails early, or `stop` is set meanwhile, the earlier one stays.
    pub fn save(&self, folder: &Path, charts: bool, stop: &AtomicBool) -> Result<Saved, SaveError> {
        let data = [
            Output::new("plan.csv", |out| data::csv(self, out)),
            Output::new("plan.json", |out| data::json(self, out)),
        ];
        let pages = page::outputs("plan", charts.then(|| self.blocks()), chart::of_plan(self, charts));
        folder::save(folder, &Vec::from_iter(data.into_iter().chain(pages)), stop)
    }

    fn blocks(&self) -> Vec<Block> {
        let parts =
            [answer::blocks, commands::blocks, outlook::frontier, outlook::growth, outlook::spot, outlook::assumptions];
        let shown = if self.plan.shortfall.is_some() { 1 } else { parts.len() };
        parts.into_iter().take(shown).flat_map(|part| part(self)).collect()
    }

    /// Of the input as it is, on its own cluster.
    fn status_today(&self) -> Status {
        match (&self.plan.shortfall, &self.plan.today.figures) {
            (None, Err(_)) => Status::Fails,
            (shortfall, _) => Status::of_log(shortfall.as_ref()),
        }
    }

    pub(super) fn money(&self, amount: f64) -> String {
        money(amount, &self.plan.machines.currency)
    }

    /// Such as `90% of runs`.
    pub(super) fn share_of_runs(&self) -> String {
        format!("{}% of runs", self.plan.goal.percentile)
    }

    /// To follow an amount of money.
    pub(super) fn prices(&self) -> &'static str {
        if self.plan.machines.example { " at example prices" } else { "" }
    }

    /// The month in which the data reaches a scale.
    fn month(&self, scale: f64) -> Option<f64> {
        self.monthly_growth.map(|growth| (scale.ln() / growth.ln()).ceil())
    }

    /// Such as `3.2× the data (month 24)`.
    pub(super) fn grown(&self, scale: f64) -> String {
        let month = self.month(scale).map_or(String::new(), |month| format!(" (month {month})"));
        format!("{}× the data{month}", three_digits(scale))
    }
}

/// Such as `12 × general-4`.
pub(super) fn machines(cluster: &Cluster) -> String {
    format!("{} × {}", grouped(cluster.machines.into()), cluster.machine)
}

pub(super) fn freedom_name(freedom: Freedom) -> &'static str {
    ["any change", "no code change", "machines only"][freedom as usize]
}
