//! Plants each effect of a real cluster in a made-up run, and predicts other sizes of that cluster from its log.

use skewsim::eventlog::{Application, Ending, Executor, Job, Outcome, Stage, Task};
use skewsim::fit;
use skewsim::input::Changes;
use skewsim::sim::Simulator;
use skewsim::units::{Bytes, Rows, Seconds};
use skewsim::workload::Workload;

const CORES: usize = 4;
const TASKS: u32 = 960;

#[derive(Clone, Copy, Default)]
struct Planted {
    warm_up: f64,
    /// Between one executor's arrival and the next.
    arrival_gap: f64,
    /// For a task whose input is all remote.
    fetch_wait: f64,
    remoteness: f64,
    /// Every second executor has its host to itself, and the others share one with this cost.
    host_sharing: f64,
    /// The scan's last task takes this many times as long, as its host is slow or else its input is large.
    straggler: f64,
    straggler_is_large: bool,
}

/// A scan and a stage that reads its shuffle, played out by hand.
fn application(planted: Planted, executors: usize) -> Application {
    let added = |executor: usize| executor as f64 * planted.arrival_gap;
    let is_sharing = |executor: usize| planted.host_sharing > 0.0 && executor % 2 == 1;
    let mut free: Vec<f64> = (0..executors * CORES).map(|slot| added(slot / CORES)).collect();
    let (mut stages, mut start) = (Vec::<Stage>::new(), 0.0_f64);
    for id in 0..2 {
        let mut is_warm = vec![id == 1; free.len()];
        let mut task = |index: u32| {
            let slot = (0..free.len()).min_by(|&a, &b| free[a].max(start).total_cmp(&free[b].max(start))).unwrap();
            let (from, is_straggler) =
                (free[slot].max(start), id == 0 && index == TASKS - 1 && planted.straggler > 0.0);
            let remote = f64::from(id) * (1.0 - 1.0 / executors as f64) * [0.4, 1.0, 1.0][index as usize % 3];
            let own = (1.0 + f64::from(index * 7 % 11) / 50.0)
                * (1.0 + planted.remoteness * remote)
                * if is_sharing(slot / CORES) { 1.0 + planted.host_sharing } else { 1.0 }
                * if is_straggler { planted.straggler } else { 1.0 };
            let cold = if std::mem::replace(&mut is_warm[slot], true) { 0.0 } else { planted.warm_up };
            let time = own + cold + planted.fetch_wait * remote;
            free[slot] = from + time;
            let size = 1e8 * if is_straggler && planted.straggler_is_large { planted.straggler } else { 1.0 };
            let bytes = |share: f64| Bytes::rounded(size * share);
            Task {
                index,
                executor: (slot / CORES) as u32,
                outcome: Outcome::Success,
                start: Seconds(from),
                end: Seconds(from + time),
                run: Seconds(time),
                cpu: Seconds(own),
                fetch_wait: Seconds(planted.fetch_wait * remote),
                input_bytes: bytes(f64::from(1 - id)),
                write_bytes: bytes(f64::from(1 - id)),
                read_rows: Rows(1000 * u64::from(id)),
                remote_bytes: bytes(remote),
                local_bytes: bytes(f64::from(id) - remote),
                ..Task::default()
            }
        };
        let tasks: Vec<Task> = (0..TASKS).map(&mut task).collect();
        let end = tasks.iter().map(|task| task.end.0).fold(0.0, f64::max);
        let (parents, ending) = ((0..id as usize).collect(), Ending::Succeeded);
        stages.push(Stage {
            id,
            job: Some(0),
            parents,
            start: Seconds(start),
            end: Seconds(end),
            ending,
            tasks,
            ..Stage::default()
        });
        start = end;
    }
    let executor = |at: usize| Executor {
        id: Some(at as u32),
        host: if is_sharing(at) { 1 } else { at as u32 },
        cores: CORES as u32,
        added: Seconds(added(at)),
        ..Executor::default()
    };
    Application {
        end: Some(Seconds(start)),
        last_event: Seconds(start),
        executors: (0..executors).map(executor).collect(),
        jobs: vec![Job { end: Seconds(start), ending: Ending::Succeeded, stages: vec![0, 1], ..Job::default() }],
        stages,
        ..Application::default()
    }
}

fn fitted(planted: Planted, executors: usize) -> Workload {
    fit::workload(&application(planted, executors), "planted".to_owned()).unwrap()
}

fn time(mut job: Workload, settings: &[(&str, &str)]) -> f64 {
    let conf = settings.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())).collect();
    Changes { conf, ..Changes::default() }.apply(&mut job).unwrap();
    Simulator::default().run(&job).times.job.0
}

#[test]
fn other_cluster_sizes_are_predicted_with_each_effect_planted() {
    let none = Planted::default();
    let effects = [
        ("warm-up", Planted { warm_up: 6.0, ..none }),
        ("late executors", Planted { arrival_gap: 0.4, ..none }),
        ("fetch wait", Planted { fetch_wait: 3.0, ..none }),
        ("all", Planted { warm_up: 6.0, arrival_gap: 0.4, fetch_wait: 3.0, remoteness: 0.15, ..none }),
    ];
    for (name, planted) in effects {
        for (from, to) in [(3, 12), (12, 3), (4, 32), (32, 8)] {
            let predicted = time(fitted(planted, from), &[("spark.executor.instances", &to.to_string())]);
            let real = application(planted, to).job_time().0;
            assert!((predicted / real - 1.0).abs() < 0.04, "{name}, {from} to {to}: {predicted} against {real}");
        }
    }
}

#[test]
fn the_size_of_each_effect_is_recovered() {
    let log = |planted: Planted| fitted(planted, 8).log.unwrap();
    let cold = log(Planted { warm_up: 6.0, ..Planted::default() });
    let mean = |stage: usize| cold.stages[stage].warm_up.iter().sum::<f64>() / 32.0;
    assert!((mean(0) - 6.0).abs() < 0.1 && mean(1) < 0.1, "{} {}", mean(0), mean(1));
    let remoteness = log(Planted { remoteness: 0.15, ..Planted::default() }).remoteness;
    assert!((0.1..0.17).contains(&remoteness) && cold.remoteness < 0.01, "{remoteness}");
    let crowding = log(Planted { host_sharing: 0.2, ..Planted::default() }).crowding;
    assert!((0.16..0.24).contains(&crowding), "{crowding}");
}

#[test]
fn speculation_cures_a_slow_host_and_not_a_large_task() {
    let gain = |straggler_is_large: bool| {
        let job = fitted(Planted { straggler: 60.0, straggler_is_large, ..Planted::default() }, 8);
        time(job.clone(), &[]) / time(job, &[("spark.speculation", "true")])
    };
    assert!(gain(false) > 1.5 && gain(true) < 1.001, "{} {}", gain(false), gain(true));
}

#[test]
fn neither_speculation_nor_dynamic_allocation_cures_a_hot_key() {
    let job = skewsim::input::load("hot-key-join", &Changes::default()).unwrap();
    let plain = time(job.clone(), &[]);
    assert!(time(job.clone(), &[("spark.speculation", "true")]) > 0.98 * plain);
    let dynamic = time(job, &[("spark.dynamicAllocation.enabled", "true")]);
    assert!(dynamic > 0.95 * plain && dynamic < plain + 60.0, "{dynamic} against {plain}");
}
