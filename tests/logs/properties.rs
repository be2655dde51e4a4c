//! What holds for any log, however it was damaged.

use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use skewsim::analysis::diagnosis::{Diagnosis, Review};
use skewsim::eventlog::{self, Application};
use skewsim::report::{DiagnosisReport, Format};

use super::{path, text};

const NAMES: [&str; 11] = [
    "skewed-bytes",
    "join-explosion",
    "failures",
    "traps/cold-column-loop",
    "traps/udf-filter",
    "traps/small-writes",
    "traps/jdbc-bounds",
    "traps/jdbc-row-writes",
    "traps/nested-loop",
    "traps/stream-backlog",
    "traps/stream-healthy",
];

static LOGS: LazyLock<[String; NAMES.len()]> = LazyLock::new(|| NAMES.map(text));

fn check(application: &Application) {
    let diagnosis = Diagnosis::new("log", application).with_remedies(application);
    let mut reached = 0.0;
    for segment in &diagnosis.path {
        assert!(segment.start.0 == reached && segment.end.0 > reached, "{:?}", diagnosis.path);
        reached = segment.end.0;
    }
    assert_eq!(reached, application.duration().0);
    assert!(diagnosis.findings.iter().all(|finding| finding.lost.0.is_finite() && finding.lost.0 >= 0.0));
    let review = Review::new(vec![diagnosis]);
    assert_eq!(application.run().stages.len(), application.stages.len());
    for format in [Format::Table, Format::Json, Format::Csv] {
        DiagnosisReport(&review).print(format, &mut std::io::sink()).unwrap();
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_path_covers_any_schedule_once(steps in prop::collection::vec([0..20u8, 0..3u8, 0..9u8], 0..12), end in 0..40u8) {
        let times = |&[start, wait, run]: &[u8; 3]| [start, start + wait, start + wait + run].map(f64::from);
        check(&path::application(&steps.iter().map(times).collect::<Vec<_>>(), 2.0, end.into()));
    }

    #[test]
    fn a_log_cut_anywhere_keeps_its_whole_lines(log in 0..NAMES.len(), cut: Index) {
        let text = &LOGS[log][..200 + cut.index(LOGS[log].len() - 200)];
        let application = eventlog::read_from(text.as_bytes()).unwrap();
        let whole = text.lines().filter(|line| line.contains("SparkListenerTaskEnd") && serde_json::from_str::<serde_json::Value>(line).is_ok());
        prop_assert_eq!(Diagnosis::new("", &application).observed.task_end_events, whole.count() as u64);
        check(&application);
    }

    #[test]
    fn lost_and_misplaced_events_are_survived(log in 0..NAMES.len(), moves: [(Index, Index); 20]) {
        let mut lines: Vec<&str> = LOGS[log].lines().collect();
        for (from, to) in moves {
            let (from, to) = (from.index(lines.len()), to.index(lines.len()));
            lines[to] = lines[from];
        }
        check(&eventlog::read_from(lines.join("\n").as_bytes()).unwrap());
    }

    #[test]
    fn absurd_numbers_are_survived(log in 0..NAMES.len(), changes: [(Index, Index); 200]) {
        let mut pieces: Vec<String> = LOGS[log].split("\":").map(str::to_owned).collect();
        for (at, number) in changes {
            let piece = at.get_mut(&mut pieces);
            if piece.starts_with(|c: char| c.is_ascii_digit()) {
                let number = number.get(&["0", "-1", "4294967295", "9223372036854775807"]);
                *piece = format!("{number}{}", piece.trim_start_matches(|c: char| c.is_ascii_digit()));
            }
        }
        check(&eventlog::read_from(pieces.join("\":").as_bytes()).unwrap());
    }
}
