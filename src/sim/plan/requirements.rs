//! Adds the shuffles, broadcasts and sorts that each step needs of its inputs (`EnsureRequirements`).

use super::physical::{Origin, Partitioning, Plan, Progress, ShuffleSpec};
use super::steps::{Kind, Step, Steps};
use crate::data::KeyExpr;
use crate::spark::Conf;
use crate::spark::join::{Algorithm, JoinType, Side};
use crate::workload::{Exchange, Join};

/// What is known of how a step's output lies.
#[derive(Debug, Clone, Default)]
struct Lie {
    shuffled: Option<ShuffleSpec>,
    /// The columns that each task's rows are sorted by.
    order: Vec<String>,
}

impl Lie {
    fn partitioning(&self) -> Option<&Partitioning> {
        self.shuffled.as_ref().map(|spec| &spec.partitioning)
    }

    /// Whether rows that agree on `keys` are in one task.
    fn clusters(&self, keys: &[String]) -> bool {
        match self.partitioning() {
            Some(Partitioning::Single) => true,
            Some(Partitioning::Hash { keys: own, spread_nulls: false }) => {
                own.iter().all(|key| keys.contains(&key.column) && !key.null_safe)
            }
            Some(Partitioning::Range(own)) => own.iter().all(|key| keys.contains(key)),
            _ => false,
        }
    }

    /// The same under a project's `names`.
    fn renamed(mut self, names: &[(String, String)]) -> Self {
        let rename = |column: &mut String| {
            let new = names.iter().find(|(old, _)| old == column);
            *column = new.map(|(_, new)| new.clone()).unwrap_or_default();
        };
        match self.shuffled.as_mut().map(|spec| &mut spec.partitioning) {
            Some(Partitioning::Hash { keys, .. }) => keys.iter_mut().for_each(|key| rename(&mut key.column)),
            Some(Partitioning::Range(keys)) => keys.iter_mut().for_each(rename),
            _ => {}
        }
        self.order.iter_mut().for_each(rename);
        self
    }

    /// What still holds when only the columns of `step`'s output remain.
    fn within(mut self, step: &Step) -> Self {
        let columns = match self.partitioning() {
            Some(Partitioning::Hash { keys, .. }) => keys.iter().map(|key| key.column.clone()).collect(),
            Some(Partitioning::Range(keys)) => keys.clone(),
            _ => Vec::new(),
        };
        self.shuffled.take_if(|_| !step.relation.has_all(&columns));
        self.order.truncate(self.order.iter().take_while(|name| step.relation.field(name).is_some()).count());
        self
    }
}

struct Ensuring<'a> {
    plan: &'a mut Plan,
    steps: &'a Steps,
    open: &'a [bool],
    progress: &'a Progress,
    conf: &'a Conf,
    lies: Vec<Lie>,
}

/// Sets what lies between each `open` step and its inputs. A shuffle that has started stays.
pub fn ensure(plan: &mut Plan, steps: &Steps, open: &[bool], progress: &Progress, conf: &Conf) {
    let mut ensuring = Ensuring { plan, steps, open, progress, conf, lies: Vec::new() };
    for (index, step) in steps.iter() {
        // A step that has started is past changing, and its reader sees only the shuffle that took its output.
        let lie = if ensuring.open[index] { ensuring.step(index, step).within(step) } else { Lie::default() };
        ensuring.lies.push(lie);
    }
}

/// The later step that counts on how `step`'s output is partitioned, if there is one.
pub fn relying_step(plan: &Plan, steps: &Steps, step: usize) -> Option<usize> {
    let parent = steps.parent(step).filter(|_| plan.boundary(step).is_none())?;
    match &steps[parent].kind {
        Kind::Final { .. } | Kind::Window { .. } | Kind::Sort { .. } => Some(parent),
        Kind::Join { .. } if plan.algorithm(parent).is_some_and(Algorithm::is_shuffled) => Some(parent),
        Kind::Logged(logged) => (!logged.clustered_by.is_empty()).then_some(parent),
        Kind::Exchange(_) if ends_query(steps, parent) => Some(parent),
        Kind::Union | Kind::Coalesce(_) => None,
        _ => relying_step(plan, steps, parent),
    }
}

/// Whether the result lies as `step`'s output does. AQE keeps the promise of a repartition only there (`AQEUtils`).
fn ends_query(steps: &Steps, step: usize) -> bool {
    steps.parent(step).is_none_or(|parent| {
        matches!(steps[parent].kind, Kind::Filter(_) | Kind::Project | Kind::Derive(_)) && ends_query(steps, parent)
    })
}

fn window_order(by: &[String], order: &Option<String>) -> Vec<String> {
    by.iter().chain(order.iter().filter(|order| !by.contains(order))).cloned().collect()
}

impl Ensuring<'_> {
    fn step(&mut self, index: usize, step: &Step) -> Lie {
        for &input in &step.inputs {
            let choices = &mut self.plan.0[input];
            choices.shuffle.take_if(|_| !self.progress.is_shuffling(input));
            (choices.broadcast, choices.sort) = (false, None);
        }
        let Some(&input) = step.inputs.first() else { return Lie::default() };
        match &step.kind {
            Kind::Logged(logged) if !logged.clustered_by.is_empty() => {
                self.cluster(input, &logged.clustered_by);
                Lie::default()
            }
            Kind::Scan(_) | Kind::Union | Kind::Logged(_) | Kind::Application => Lie::default(),
            Kind::Filter(_) | Kind::Salt(_) | Kind::Derive(_) | Kind::Udf(_) | Kind::Bucket(_) => self.lie(input),
            Kind::Project => self.lie(input).renamed(&step.names),
            Kind::Coalesce(1) => {
                let spec = ShuffleSpec { partitioning: Partitioning::Single, partitions: 1, origin: Origin::Count };
                Lie { shuffled: Some(spec), order: Vec::new() }
            }
            Kind::Coalesce(_) | Kind::Insert(_) => Lie::default(),
            // With no key, each task keeps a heap (`TakeOrderedAndProjectExec`).
            Kind::Limit { by, .. } if by.is_empty() => self.lie(input),
            Kind::Limit { by, order, .. } => {
                self.order(input, &window_order(by, order));
                self.lie(input)
            }
            Kind::Partial(aggregate) => self.grouped(input, &aggregate.by),
            Kind::Join { join, .. } => self.join(index, step, join),
            Kind::Final { aggregate, .. } => {
                self.cluster(input, &aggregate.by);
                self.grouped(input, &aggregate.by)
            }
            Kind::Window { by, order } => {
                self.cluster(input, by);
                self.order(input, &window_order(by, order));
                self.lie(input)
            }
            Kind::Sort { by } => {
                let range = Partitioning::Range(by.clone());
                if !self.lie(input).partitioning().is_some_and(|own| *own == range || *own == Partitioning::Single) {
                    self.shuffle(input, range, None, Origin::Planner);
                }
                self.order(input, by);
                self.lie(input)
            }
            Kind::Exchange(exchange) => {
                self.exchange(index, input, exchange);
                self.lie(input)
            }
            Kind::Write { by } => {
                self.order(input, by);
                Lie::default()
            }
        }
    }

    /// Since 4.3, Spark aggregates sorted rows in their order by default (`ReplaceHashWithSortAgg`).
    fn grouped(&self, input: usize, by: &[String]) -> Lie {
        let lie = self.lie(input);
        let stays = self.conf.sort_aggregation && lie.order.starts_with(by);
        Lie { order: if stays { by.to_vec() } else { Vec::new() }, ..lie }
    }

    fn exchange(&mut self, index: usize, input: usize, exchange: &Exchange) {
        let spread = match exchange {
            Exchange::Repartition { partitions: Some(1), .. } => Partitioning::Single,
            Exchange::Range { by, .. } => Partitioning::Range(by.clone()),
            _ if exchange.by().is_empty() => Partitioning::RoundRobin,
            _ => self.hash(input, exchange.by()),
        };
        let (partitions, origin) = match *exchange {
            Exchange::Rebalance { .. } => return self.shuffle(input, spread, None, Origin::Rebalance),
            Exchange::Repartition { partitions, .. } | Exchange::Range { partitions, .. } => {
                (partitions, if partitions.is_some() { Origin::Count } else { Origin::Columns })
            }
        };
        let count = partitions.unwrap_or(self.conf.planned_partitions());
        let is_same = |spec: ShuffleSpec| spec.partitioning == spread && spec.partitions == count;
        let changes_nothing = matches!(spread, Partitioning::Hash { .. })
            && !self.progress.is_shuffling(input)
            && self.lie(input).shuffled.is_some_and(is_same);
        // Once dropped, it does not come back for a skewed join that is then split.
        let absorbed = &mut self.plan.0[index].absorbed;
        *absorbed = changes_nothing || *absorbed && !ends_query(self.steps, index);
        if !*absorbed {
            self.shuffle(input, spread, partitions, origin);
        }
    }

    fn join(&mut self, index: usize, step: &Step, join: &Join) -> Lie {
        let inputs = [step.inputs[0], step.inputs[1]];
        let Some(algorithm) = self.plan.algorithm(index).filter(|&algorithm| algorithm != Algorithm::Cartesian) else {
            return Lie::default();
        };
        let is_split = !self.plan.0[index].split.is_empty();
        if let Some(side) = algorithm.broadcast_side() {
            self.plan.0[inputs[side as usize]].broadcast = true;
            return if is_split || !join.how.may_copy(side) {
                Lie::default()
            } else {
                self.lie(inputs[side.other() as usize])
            };
        }
        let keys = join.on.iter().map(|column| {
            let [left, right] = inputs.map(|input| self.steps[input].relation.key(column).source.kind);
            KeyExpr { column: column.clone(), kind: left.common(right).unwrap_or(left), null_safe: join.null_safe }
        });
        let keys: Vec<KeyExpr> = keys.collect();
        // A side that is already partitioned by exactly the keys stays, and the other follows it.
        let reusable = inputs.into_iter().filter_map(|input| {
            let spec = self.lie(input).shuffled?;
            let Partitioning::Hash { keys: own, .. } = &spec.partitioning else { return None };
            let fits = own.iter().all(|key| keys.contains(key)) && keys.iter().all(|key| own.contains(key));
            let is_bare = self.bare_shuffle(input).is_some();
            let enough = !is_bare || spec.partitions >= self.conf.planned_partitions();
            (fits && enough).then(|| ((!is_bare, spec.partitions), own.clone()))
        });
        let best = reusable.max_by_key(|&(rank, _)| rank).map(|((_, partitions), keys)| (keys, partitions));
        let (keys, partitions) = best.unwrap_or((keys, self.conf.planned_partitions()));
        for (side, input) in Side::BOTH.into_iter().zip(inputs) {
            let spread_nulls = self.conf.spread_null_keys && !join.null_safe && join.how.keeps_unmatched(side);
            let is_placed = |spec: ShuffleSpec| {
                spec.partitions == partitions
                    && matches!(spec.partitioning, Partitioning::Hash { keys: own, .. } if own == keys)
            };
            if !self.lie(input).shuffled.is_some_and(is_placed) {
                let partitioning = Partitioning::Hash { keys: keys.clone(), spread_nulls };
                match self.bare_shuffle(input) {
                    // Spark retargets a repartition by some of the keys. After any other, it shuffles again.
                    Some((below, origin))
                        if !self.progress.is_shuffling(below)
                            && !join.null_safe
                            && self.lie(below).clusters(&join.on) =>
                    {
                        self.shuffle(below, partitioning, Some(partitions), origin);
                        self.lies[input] = self.lie(below);
                    }
                    _ => self.shuffle(input, partitioning, Some(partitions), Origin::Planner),
                }
            }
            if algorithm == Algorithm::SortMerge {
                self.order(input, &join.on);
            }
        }
        let streamed = match (algorithm, join.how) {
            (Algorithm::ShuffledHash(build), _) => build.other(),
            (_, JoinType::Right) => Side::Right,
            _ => Side::Left,
        };
        if is_split || join.how == JoinType::Full { Lie::default() } else { self.lie(inputs[streamed as usize]) }
    }

    /// If `step` is nothing but a shuffle: the step that it shuffles, and who asked.
    fn bare_shuffle(&self, step: usize) -> Option<(usize, Origin)> {
        let Step { kind, inputs, relation, names, .. } = &self.steps[step];
        let is_kept = |name: &String| names.iter().any(|(old, new)| old == name && new == name);
        match kind {
            Kind::Exchange(_) => Some((inputs[0], self.plan.0[inputs[0]].shuffle.as_ref()?.origin)),
            Kind::Project if relation.names().iter().all(is_kept) => self.bare_shuffle(inputs[0]),
            _ => None,
        }
    }

    /// How `step`'s output lies when its reader gets it.
    fn lie(&self, step: usize) -> Lie {
        let choices = &self.plan.0[step];
        let lie = choices
            .shuffle
            .clone()
            .map_or_else(|| self.lies[step].clone(), |spec| Lie { shuffled: Some(spec), order: Vec::new() });
        Lie { order: choices.sort.clone().unwrap_or(lie.order), ..lie }
    }

    fn hash(&self, step: usize, by: &[String]) -> Partitioning {
        let key = |column: &String| KeyExpr {
            column: column.clone(),
            kind: self.steps[step].relation.key(column).source.kind,
            null_safe: false,
        };
        Partitioning::Hash { keys: by.iter().map(key).collect(), spread_nulls: false }
    }

    fn cluster(&mut self, step: usize, by: &[String]) {
        match by {
            _ if self.lie(step).clusters(by) => {}
            [] => self.shuffle(step, Partitioning::Single, Some(1), Origin::Planner),
            _ => self.shuffle(step, self.hash(step, by), None, Origin::Planner),
        }
    }

    fn order(&mut self, step: usize, by: &[String]) {
        if !self.lie(step).order.starts_with(by) {
            self.plan.0[step].sort = Some(by.to_vec());
        }
    }

    fn shuffle(&mut self, step: usize, partitioning: Partitioning, partitions: Option<u32>, origin: Origin) {
        if !self.progress.is_shuffling(step) {
            let partitions = partitions.unwrap_or(self.conf.planned_partitions());
            self.plan.0[step].shuffle = Some(ShuffleSpec { partitioning, partitions, origin });
        }
    }
}
