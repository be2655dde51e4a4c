//! What Spark's events mean, where a plain reading would get it wrong.

use skewsim::analysis::diagnosis::{Budget, Diagnosis, Review};
use skewsim::eventlog::{Application, Ending, Stage};

use super::{read, text};

fn without(event: &str) -> Application {
    read(text("healthy").lines().filter(|line| !line.contains(event)).collect::<Vec<_>>().join("\n"))
}

fn breaches(application: &Application) -> String {
    "any".parse::<Budget>().unwrap().breaches(&Review::new(vec![Diagnosis::new("log", application)])).concat()
}

#[test]
fn an_executor_has_the_slots_that_its_resource_profile_allows() {
    let slots = |cpus: f64, gpu: f64| {
        let profile = format!(
            r#"{{"Event":"SparkListenerResourceProfileAdded","Resource Profile Id":1,"Executor Resource Requests":{{"gpu":{{"Amount":2}}}},"Task Resource Requests":{{"cpus":{{"Amount":{cpus}}},"gpu":{{"Amount":{gpu}}}}}}}"#
        );
        let executor = r#"{"Event":"SparkListenerExecutorAdded","Timestamp":1,"Executor ID":"1","Executor Info":{"Total Cores":16,"Resource Profile Id":1}}"#;
        let [start, end] = [("Start", 1), ("End", 9)]
            .map(|(event, time)| format!(r#"{{"Event":"SparkListenerApplication{event}","Timestamp":{time}}}"#));
        read([&start, &profile, executor, &end].join("\n")).peak_size().1
    };
    assert_eq!([slots(1.0, 0.01), slots(4.0, 0.1), slots(1.0, 0.3), slots(1.0, 2.0)], [16, 4, 6, 1]);
}

#[test]
fn a_job_whose_end_was_dropped_ends_with_its_last_stage() {
    let (whole, lossy) = (read(text("healthy")), without("SparkListenerJobEnd"));
    assert!(lossy.jobs.iter().all(|job| job.ending == Ending::Succeeded));
    assert!((lossy.job_time() - whole.job_time()).0.abs() < 0.05);
}

#[test]
fn a_log_without_task_ends_is_not_called_healthy() {
    let application = without("SparkListenerTaskEnd");
    let diagnosis = Diagnosis::new("log", &application);
    assert!(diagnosis.verdict().contains("cannot be judged"));
    assert!(diagnosis.notes.iter().any(|note| note.contains("no end for 17 tasks")));
    assert!(breaches(&application).contains("not in the log"));
}

#[test]
fn a_failed_exit_or_a_missing_part_passes_no_budget() {
    let mut application = read(text("healthy"));
    assert_eq!(breaches(&application), "");
    application.gaps.missing_part = true;
    assert!(breaches(&application).contains("not in the log"));
    let end = r#"{"Event":"SparkListenerApplicationEnd","Timestamp":9999999999999,"ExitCode":1}"#;
    assert!(breaches(&read(text("healthy") + end)).contains("its exit code is 1"));
}

#[test]
fn a_stage_is_named_for_what_it_does() {
    let name = |action: &str, scopes: &[&str]| {
        let scopes = scopes.iter().map(|&scope| scope.to_owned()).collect();
        Application::default().stage_name(&Stage { action: action.to_owned(), scopes, ..Stage::default() })
    };
    assert_eq!(name("parquet", &["parallelize", "mapPartitions"]), "read schema");
    assert_eq!(name("csv", &["Scan text", "mapPartitions"]), "infer schema");
    assert_eq!(name("count", &["textFile", "filter", "map", "mapPartitions"]), "textFile, filter, count");
}
