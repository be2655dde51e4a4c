//! The job on one cluster, and each strategy's trial there.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use crate::analysis::compare::{Trial, combine};
use crate::analysis::trials::Figures;
use crate::run::Run;
use crate::sim::Simulator;
use crate::sim::plan::Steps;
use crate::strategy::{Given, Rewrite, Strategy};
use crate::workload::Workload;

pub(super) struct Rig<'a> {
    sim: &'a Simulator,
    job: Workload,
    salts: Option<u32>,
    steps: Steps,
    as_is: Arc<Run>,
    /// By the names of their parts, so that `a+b` goes on from `a`.
    known: Mutex<HashMap<Vec<&'static str>, Tried>>,
}

#[derive(Clone)]
pub(super) struct Tried {
    /// The parts that changed anything.
    parts: Vec<&'static str>,
    pub rewrite: Rewrite,
    /// Or else why the run fails.
    pub figures: Result<Figures, String>,
    /// `None` if it is too large to keep beside those of the other strategies.
    run: Option<Arc<Run>>,
}

/// A run with more tasks is simulated again in the few cases that need it.
const MOST_KEPT_TASKS: usize = 250_000;

impl Tried {
    pub fn run(&self, sim: &Simulator) -> Arc<Run> {
        self.run.clone().unwrap_or_else(|| Arc::new(sim.run(&self.rewrite.job)))
    }

    pub fn name(&self) -> String {
        if self.parts.is_empty() { "as-is".to_owned() } else { self.parts.join("+") }
    }
}

impl<'a> Rig<'a> {
    pub fn new(sim: &'a Simulator, job: Workload, salts: Option<u32>) -> Self {
        let steps = sim.lower(&job);
        let as_is = Arc::new(sim.run_lowered(&job, &steps));
        Self { sim, job, salts, steps, as_is, known: Mutex::default() }
    }

    /// Chooses as `compare` does, so `run` gives the same time. The error says why the strategy does not apply.
    pub fn trial(&self, parts: &[&dyn Strategy]) -> Result<Tried, String> {
        let names: Vec<_> = parts.iter().map(|part| part.name()).collect();
        let known = || self.known.lock().expect("nothing panics under the lock");
        if let Some(tried) = known().get(&names) {
            return Ok(tried.clone());
        }
        let (earlier, last) = parts.split_at(parts.len() - 1);
        let before = (!earlier.is_empty()).then(|| self.trial(earlier)).transpose()?;
        let tried = match before.filter(|before| !before.parts.is_empty()) {
            None => self.apply(last[0], &self.job, &self.steps, &self.as_is)?,
            Some(before) => {
                let job = &before.rewrite.job;
                match self.apply(last[0], job, &self.sim.lower(job), &before.run(self.sim))? {
                    next if next.parts.is_empty() => before,
                    next => Tried {
                        parts: [before.parts, next.parts].concat(),
                        rewrite: before.rewrite.then(next.rewrite),
                        ..next
                    },
                }
            }
        };
        known().insert(names, tried.clone());
        Ok(tried)
    }

    fn apply(&self, part: &dyn Strategy, job: &Workload, steps: &Steps, run: &Arc<Run>) -> Result<Tried, String> {
        let given = Given { job, steps, run, salts: self.salts };
        let Trial { mut rewrite, run } = combine(self.sim, &[part], given, run).map_err(|why| why.0)?;
        if rewrite.changes_nothing() {
            rewrite.parameters.clear();
        }
        let parts = Vec::from_iter((!rewrite.changes_nothing()).then(|| part.name()));
        let (figures, run) = (Figures::of(&run), Some(run).filter(|run| run.task_count() <= MOST_KEPT_TASKS));
        Ok(Tried { parts, rewrite, figures, run })
    }
}
