//! The critical path of schedules that can be worked out by hand.

use skewsim::analysis::diagnosis::{Activity, Diagnosis};
use skewsim::eventlog::{Application, Executor, Outcome, Stage, Task};
use skewsim::units::Seconds;

/// One-task stages, each as its submission, launch and end, on two slots that are there from `added`.
pub fn application(stages: &[[f64; 3]], added: f64, end: f64) -> Application {
    let stage = |(id, times): (u32, &[f64; 3])| {
        let [start, launch, end] = times.map(Seconds);
        let task = Task { start: launch, end, outcome: Outcome::Success, ..Task::default() };
        Stage { id, start, end, tasks: vec![task], ..Stage::default() }
    };
    Application {
        stages: (0..).zip(stages).map(stage).collect(),
        executors: vec![Executor { cores: 2, added: Seconds(added), ..Executor::default() }],
        end: Some(Seconds(end)),
        last_event: Seconds(end),
        ..Application::default()
    }
}

fn path(application: &Application) -> Vec<(Activity, Option<usize>, f64)> {
    Diagnosis::new("", application).path.iter().map(|each| (each.activity, each.stage, each.duration().0)).collect()
}

#[test]
fn the_path_follows_the_branch_that_ends_last() {
    let stages = [[1.0, 1.0, 10.0], [1.0, 1.0, 3.0], [3.0, 3.0, 12.0], [14.0, 14.0, 15.0]];
    let expected = [
        (Activity::StartUp, Some(1), 1.0),
        (Activity::Stage, Some(1), 2.0),
        (Activity::Stage, Some(2), 9.0),
        (Activity::Driver, Some(3), 2.0),
        (Activity::Stage, Some(3), 1.0),
        (Activity::ShutDown, None, 5.0),
    ];
    assert_eq!(path(&application(&stages, 0.0, 20.0)), expected);
}

#[test]
fn time_in_the_queue_goes_to_the_stage_that_held_the_slots() {
    let queued = application(&[[0.0, 0.0, 8.0], [0.0, 7.0, 10.0]], 0.0, 10.0);
    assert_eq!(path(&queued), [(Activity::Stage, Some(0), 7.0), (Activity::Stage, Some(1), 3.0)]);
}

#[test]
fn slots_are_idle_only_once_they_exist() {
    let late = application(&[[0.0, 6.0, 10.0]], 6.0, 10.0);
    assert_eq!(path(&late), [(Activity::NoExecutor, Some(0), 6.0), (Activity::Stage, Some(0), 4.0)]);
    assert_eq!(Diagnosis::new("", &late).busy_overall, Some(0.5));
}
