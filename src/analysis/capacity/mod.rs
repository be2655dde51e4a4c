//! Capacity planning: the machines, executors, strategy and settings that meet a deadline or a budget.
//!
//! `market` builds clusters from machine types, `shortlist` picks the strategies to size them for, and `search` does
//! the sizing. Every choice that is reported has been simulated; estimates only decide what to simulate next.

mod floor;
mod goal;
mod growth;
mod market;
mod prospect;
mod rig;
mod search;
mod shortlist;
mod space;
mod spot;

pub use floor::Floor;
pub use goal::Goal;
pub use growth::{Event, Growth, Limit};
pub use market::{Cluster, Driver, Market, Setup, Shape, USABLE_MEMORY};
use shortlist::Shortlist;
use space::Space;
pub use spot::Spot;

use super::trials::{Figures, Progress, room_for};
use super::{Options, notes};
use crate::codegen::{self, Code};
use crate::input::Machines;
use crate::memory::on_threads_with_room;
use crate::problem::Problem;
use crate::spark::Conf;
use crate::units::{Seconds, counted};
use crate::workload::{Shortfall, Workload};

#[derive(Debug, Clone, PartialEq)]
pub struct Plan {
    pub name: String,
    /// The input's own settings.
    pub conf: Conf,
    pub seed: u64,
    /// The name of the cost table.
    pub costs: String,
    pub goal: Goal,
    pub machines: Machines,
    pub driver: Driver,
    /// For a stream, whose run is one micro-batch: the time from one to the next.
    pub trigger: Option<Seconds>,
    pub today: Today,
    /// One for each [`Freedom`] under which some choice finishes, the freest first. That one is recommended.
    pub answers: Vec<Answer>,
    /// The first answer's job, if that changes the code.
    pub code: Option<Code>,
    /// Of the recommended choice.
    pub growth: Option<Growth>,
    /// The recommended choice on spot machines, or why that has no estimate.
    pub spot: Option<Result<Spot, String>>,
    /// Every choice that was simulated and finishes, the cheapest first.
    pub choices: Vec<Choice>,
    /// Why the job as it is fails on a cluster that was tried, if it does.
    pub failure: Option<String>,
    /// Why the input, if it is a log, is not that of a whole run. Nothing is then priced.
    pub shortfall: Option<Shortfall>,
    pub notes: Vec<String>,
}

/// The input as it is, on its own cluster.
#[derive(Debug, Clone, PartialEq)]
pub struct Today {
    pub figures: Result<Figures, String>,
    /// The cheapest listed machines that hold its executors, if any do.
    pub cluster: Option<Cluster>,
    pub cost: Option<f64>,
}

/// What an answer may change beside the cluster.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Freedom {
    Anything,
    SettingsOnly,
    MachinesOnly,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Answer {
    pub freedom: Freedom,
    /// The best for the goal. If none meets the goal, the nearest.
    pub choice: Choice,
    /// If it misses the deadline.
    pub floor: Option<Floor>,
    /// The choices that no other is both faster and cheaper than, the cheapest first.
    pub frontier: Vec<Choice>,
}

/// A strategy on a cluster, and how it ran.
#[derive(Debug, Clone, PartialEq)]
pub struct Choice {
    pub cluster: Cluster,
    pub setup: Setup,
    pub strategy: String,
    pub parameters: String,
    pub settings: Vec<(String, String)>,
    pub edits_code: bool,
    pub figures: Figures,
    /// The wall time at the goal's percentile.
    pub time: Seconds,
    /// Of a typical run.
    pub cost: f64,
}

/// A thread holds the job as it is, the strategy that it builds on, the best candidate so far and the next one. While
/// it waits for another thread, it may start on a second cluster.
const RUNS_AT_ONCE: usize = 8;

/// Searches the strategies that `options` names, or else all with their tunings, on the clusters that `machines` make.
pub fn plan(
    job: &Workload,
    machines: &Machines,
    mut goal: Goal,
    options: &Options,
    progress: Progress,
) -> Result<Plan, Problem> {
    let (strategies, sim, market) = (options.combinations(job)?, options.simulator(), Market::new(machines, job)?);
    let run = sim.run(job);
    let room = room_for(&run, RUNS_AT_ONCE);
    let figures = job.shortfall().map_or_else(|| Figures::of(&run), |shortfall| Err(shortfall.to_string()));
    let peak = if job.allocates() && figures.is_ok() { run.executors } else { job.conf.executors };
    drop(run);

    let mut notes = notes::of(job);
    notes.extend(market.notes.iter().filter(|_| job.shortfall().is_none()).cloned());
    if let Some(trigger) = market.trigger.filter(|&trigger| goal.deadline > Some(trigger)) {
        notes.push(format!("the deadline is the trigger's {trigger}, as a stream with longer micro-batches lags"));
        goal.deadline = Some(trigger);
    }
    if job.conf.dynamic_allocation && figures.is_ok() {
        notes.push(format!("today's cost is that of its peak, {}, for the whole run", counted(peak, "executor")));
    }
    let cluster = market.housing(&Conf { executors: peak, ..job.conf.clone() });
    let cost = figures.as_ref().ok().zip(cluster.as_ref()).map(|(run, on)| market.cost(on.price, run.times.wall));
    let (salts, tried) = (options.salts, Default::default());
    let space = Space { sim: &sim, job, market: &market, goal, salts, progress, strategies, tried };
    Ok(on_threads_with_room(room, || searched(space, Today { figures, cluster, cost }, notes, options)))
}

fn searched(mut space: Space, today: Today, notes: Vec<String>, options: &Options) -> Plan {
    let Space { sim, job, market, goal, .. } = space;
    if job.shortfall().is_none() {
        let shortlist = Shortlist::new(&mut space, today.figures.as_ref().ok(), options.strategies.is_empty());
        search::search(&mut space, shortlist);
    }

    let answers: Vec<_> = Freedom::ALL.into_iter().filter_map(|freedom| answer(&space, freedom)).collect();
    let recommended = answers.first().and_then(|answer| Some((&answer.choice, space.replay(&answer.choice)?)));
    let (growth, spot) = rayon::join(
        || recommended.as_ref().map(|(_, trial)| growth::growth(sim, &trial.rewrite.job, &trial.run(sim), &goal)),
        || recommended.as_ref().map(|(choice, trial)| spot::spot(&space, choice, &trial.rewrite.job, options.seed)),
    );
    let rewrite = recommended.as_ref().map(|(_, trial)| &trial.rewrite).filter(|rewrite| rewrite.edits_plan);
    let code = rewrite.map(|rewrite| codegen::generate(&rewrite.job, &rewrite.settings));
    let mut choices: Vec<_> = space.among(Freedom::Anything).cloned().collect();
    let rest = |choice: &Choice| (choice.cluster.machine.clone(), choice.cluster.cores, choice.strategy.clone());
    choices.sort_by(|a, b| a.cost.total_cmp(&b.cost).then_with(|| rest(a).cmp(&rest(b))));
    choices.dedup();
    let as_is = space.tried.iter().filter(|(line, _)| line.strategy == 0).flat_map(|(_, tried)| tried.values());
    Plan {
        name: job.name.clone(),
        conf: job.conf.clone(),
        seed: options.seed,
        costs: options.costs.name.clone(),
        goal,
        machines: market.machines.clone(),
        driver: market.driver.clone(),
        trigger: market.trigger,
        today,
        answers,
        code,
        growth,
        spot,
        choices,
        failure: as_is.filter_map(|choice| choice.clone().err()).next_back(),
        shortfall: job.shortfall().cloned(),
        notes,
    }
}

fn answer(space: &Space, freedom: Freedom) -> Option<Answer> {
    let choice = space.goal.pick(space.among(freedom))?.clone();
    let floor = if space.goal.is_in_time(&choice) { None } else { floor::floor(space, space.among(freedom)) };
    let mut frontier: Vec<_> = space.among(freedom).cloned().collect();
    frontier.sort_by(|a, b| a.cost.total_cmp(&b.cost).then(a.time.0.total_cmp(&b.time.0)));
    frontier.dedup_by(|dearer, kept| dearer.time >= kept.time);
    Some(Answer { freedom, choice, floor, frontier })
}

impl Freedom {
    pub const ALL: [Self; 3] = [Self::Anything, Self::SettingsOnly, Self::MachinesOnly];

    pub fn allows(self, choice: &Choice) -> bool {
        match self {
            Self::Anything => true,
            Self::SettingsOnly => !choice.edits_code,
            Self::MachinesOnly => !choice.edits_code && choice.settings.is_empty(),
        }
    }
}

impl Choice {
    /// All that it sets beside its executors.
    pub fn all_settings(&self) -> impl Iterator<Item = &(String, String)> {
        self.setup.settings.iter().chain(&self.settings)
    }
}

impl Plan {
    /// One a day, or all of a stream's micro-batches.
    pub fn usual_runs_per_month(&self) -> f64 {
        30.0 * self.trigger.map_or(1.0, |trigger| 86_400.0 / trigger.0)
    }

    pub fn answer(&self, freedom: Freedom) -> Option<&Answer> {
        self.answers.iter().find(|answer| answer.freedom == freedom)
    }
}
