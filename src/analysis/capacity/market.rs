//! The clusters that can be built from a list of machine types, and what each costs.

use crate::input::{Changes, Machine, Machines};
use crate::problem::Problem;
use crate::spark::Conf;
use crate::units::{Bytes, Seconds};
use crate::workload::Workload;

/// The share of a machine's memory that the system leaves to Spark.
pub const USABLE_MEMORY: f64 = 0.9;
/// Spark asks for this much beside a heap (`spark.executor.memoryOverheadFactor`), and for 384 MiB at least.
const OVERHEAD: f64 = 0.1;
const LEAST_OVERHEAD: Bytes = Bytes::mib(384);
/// A machine is one executor, or is divided into executors of these many cores.
const EXECUTOR_CORES: [u32; 2] = [8, 4];

/// Some machines of one type, and the executors on them.
#[derive(Debug, Clone, PartialEq)]
pub struct Cluster {
    pub machine: String,
    pub machines: u32,
    pub executors: u32,
    pub cores: u32,
    pub memory: Bytes,
    /// For an hour, with the driver's machine.
    pub price: f64,
}

/// The machine that the driver has to itself. It is the same for every cluster.
#[derive(Debug, Clone, PartialEq)]
pub struct Driver {
    pub machine: String,
    pub memory: Bytes,
    pub price: f64,
}

/// One way to divide a machine into executors.
#[derive(Debug, Clone, Copy)]
pub struct Shape<'a> {
    pub machine: &'a Machine,
    pub executors: u32,
    pub cores: u32,
    pub memory: Bytes,
}

#[derive(Debug)]
pub struct Market<'a> {
    pub machines: &'a Machines,
    pub driver: Driver,
    /// At least one.
    pub shapes: Vec<Shape<'a>>,
}

impl Shape<'_> {
    pub fn machine_cores(&self) -> f64 {
        f64::from(self.executors * self.cores)
    }

    pub fn memory_per_core(&self) -> f64 {
        self.memory.get() / f64::from(self.cores)
    }

    /// Whether it can build every cluster that `other` can, for no more money.
    fn covers(&self, other: &Self) -> bool {
        let machines = other.executors / self.executors;
        (self.cores, self.memory) == (other.cores, other.memory)
            && other.executors.is_multiple_of(self.executors)
            && self.machine.price * f64::from(machines) <= other.machine.price
            && self.machine.most >= other.machine.most.saturating_mul(machines).min(Machine::MOST)
    }
}

impl<'a> Market<'a> {
    /// Keeps the shapes on which Spark can start `job`.
    pub fn new(machines: &'a Machines, job: &Workload) -> Result<Self, Problem> {
        let mut market = Self { machines, driver: driver(machines, &job.conf), shapes: Vec::new() };
        for machine in &machines.types {
            let divided =
                EXECUTOR_CORES.into_iter().filter(|&cores| cores < machine.cores && machine.cores % cores == 0);
            for cores in [machine.cores].into_iter().chain(divided) {
                let executors = machine.cores / cores;
                let shape = Shape { machine, executors, cores, memory: heap(machine, executors, off_heap(&job.conf)) };
                let is_new = market.shapes.iter().all(|known| !known.covers(&shape));
                if is_new && market.install(job, &market.cluster(&shape, 1)).is_ok() {
                    market.shapes.retain(|known| !shape.covers(known));
                    market.shapes.push(shape);
                }
            }
        }
        if market.shapes.is_empty() {
            return Err(Problem::new("no machine type has the cores and the memory for one executor of this job")
                .hint("see `spark.task.cpus` and `spark.memory.offHeap.size`, or list larger machines"));
        }
        Ok(market)
    }

    pub fn cluster(&self, shape: &Shape, machines: u32) -> Cluster {
        Cluster {
            machine: shape.machine.name.clone(),
            machines,
            executors: machines * shape.executors,
            cores: shape.cores,
            memory: shape.memory,
            price: self.price(shape.machine, machines),
        }
    }

    pub fn price(&self, machine: &Machine, machines: u32) -> f64 {
        self.driver.price + machine.price * f64::from(machines)
    }

    /// Of one run, at this price for an hour.
    pub fn cost(&self, price: f64, wall: Seconds) -> f64 {
        price * (wall + self.machines.startup).0 / 3600.0
    }

    /// The cheapest machines that hold the executors of `conf` as they are.
    pub fn housing(&self, conf: &Conf) -> Option<Cluster> {
        let clusters = self.machines.types.iter().filter_map(|machine| {
            let fits = |&executors: &u32| room(machine, executors, off_heap(conf)) >= conf.executor_memory;
            let executors = (1..=machine.cores / conf.executor_cores).rfind(fits)?;
            let shape = Shape { machine, executors, cores: conf.executor_cores, memory: conf.executor_memory };
            Some(Cluster { executors: conf.executors, ..self.cluster(&shape, conf.executors.div_ceil(executors)) })
        });
        clusters.min_by(|a, b| a.price.total_cmp(&b.price))
    }

    /// The job on that cluster, changed exactly as the command line would change it.
    pub fn install(&self, job: &Workload, cluster: &Cluster) -> Result<Workload, Problem> {
        let changes = Changes {
            executors: Some(cluster.executors.to_string()),
            executor_cores: Some(cluster.cores.to_string()),
            executor_memory: Some(cluster.memory.spark_text()),
            conf: self.settings(),
            ..Changes::default()
        };
        let mut job = job.clone();
        changes.apply(&mut job).map(|()| job)
    }

    /// What every cluster sets beside its executors.
    pub fn settings(&self) -> Vec<(String, String)> {
        vec![("spark.driver.memory".to_owned(), self.driver.memory.spark_text())]
    }
}

/// The cheapest machine that holds the driver's heap. If none does, the heap shrinks to fit the largest.
fn driver(machines: &Machines, conf: &Conf) -> Driver {
    let on = |machine: &Machine| Driver {
        machine: machine.name.clone(),
        memory: room(machine, 1, Bytes(0)).min(conf.driver_heap()),
        price: machine.price,
    };
    let drivers = machines.types.iter().map(on);
    drivers.min_by(|a, b| b.memory.cmp(&a.memory).then(a.price.total_cmp(&b.price))).expect("a list has a machine")
}

fn off_heap(conf: &Conf) -> Bytes {
    if conf.off_heap_enabled { conf.off_heap_size } else { Bytes(0) }
}

/// The largest heap that each of a machine's executors can have, in whole MiB.
fn room(machine: &Machine, executors: u32, off_heap: Bytes) -> Bytes {
    let share = machine.memory.get() * USABLE_MEMORY / f64::from(executors) - off_heap.get();
    Bytes::mib((share / (1.0 + OVERHEAD)).min(share - LEAST_OVERHEAD.get()) as u64 >> 20)
}

/// That heap as people would write it.
fn heap(machine: &Machine, executors: u32, off_heap: Bytes) -> Bytes {
    let room = room(machine, executors, off_heap);
    let unit = if room >= Bytes::gib(4) { Bytes::gib(1) } else { Bytes::mib(128) };
    Bytes(room.0 / unit.0 * unit.0)
}
