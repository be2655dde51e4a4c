//! Short jobs that between them do every kind of work, on narrow rows and on wide ones.

use std::path::Path;

use crate::input::{self, Changes};
use crate::problem::Problem;
use crate::spark::Conf;
use crate::workload::Workload;

/// The rows for each slot, their payload and its compression. With fewer rows, the JVM's compiler takes much of the time.
const SHAPES: [(&str, u64, &str, f64); 2] = [("narrow", 3_000_000, "16b", 1.0), ("wide", 1_000_000, "320b", 2.0)];

const MERGE_JOIN: &str = r#"{ op = "join", with = "large", on = "id" }"#;
const BROADCAST_JOIN: &str = r#"{ op = "join", with = "small", on = "id", hint = "broadcast" }"#;

/// A name, the steps, a setting, and the strategy that is applied.
const PROBES: [(&str, &str, &str, &str); 10] = [
    ("sum of few keys", r#"{ op = "aggregate", by = "day" }"#, "", "as-is"),
    ("sum of many keys", r#"{ op = "aggregate", by = "id" }"#, "", "as-is"),
    ("merge join", MERGE_JOIN, "", "as-is"),
    ("join in 200 partitions", MERGE_JOIN, "spark.sql.shuffle.partitions=200", "as-is"),
    ("join in 400 partitions", MERGE_JOIN, "spark.sql.shuffle.partitions=400", "as-is"),
    ("salted join", MERGE_JOIN, "", "salted-hot"),
    ("broadcast join", BROADCAST_JOIN, "", "as-is"),
    ("window", r#"{ op = "window", by = "id" }"#, "", "as-is"),
    ("write", r#"{ op = "write" }"#, "", "as-is"),
    ("join that spills", MERGE_JOIN, "spark.memory.fraction=0.02", "as-is"),
];

pub struct Probe {
    pub name: String,
    pub job: Workload,
    pub strategy: &'static str,
}

/// For each shape, a job that reads all of its tables, and its probes.
pub fn probes(cluster: &Conf) -> Result<Vec<(Workload, Vec<Probe>)>, Problem> {
    let slots = u64::from(cluster.slots());
    let of_shape = |(shape, rows, payload, compression): (&str, u64, &str, f64)| {
        let (rows, keys, files) = (rows * slots, 200_000 * slots, 4 * slots);
        let job = |steps: &str, setting: &str| {
            let text = format!(
                r#"job = {{ from = "facts", steps = [{steps}] }}
                tables.large = {{ rows = {keys}, partitions = {slots}, payload = "64b", keys.id.distribution = "unique" }}
                tables.small = {{ rows = 400_000, partitions = 2, payload = "32b", keys.id.distribution = "unique" }}
                [tables.facts]
                rows = {rows}
                partitions = {files}
                payload = "{payload}"
                compression = {compression:?}
                keys.id = {{ distinct = {keys}, hot = [{:?}] }}
                keys.day = {{ type = "int", distinct = 30 }}"#,
                0.6 / (slots as f64).max(2.0)
            );
            let mut job = input::from_toml(&text, Path::new("probe"), &Changes::default())?;
            let shuffle_partitions = 8 * cluster.slots();
            job.conf = Conf { adaptive: false, broadcast_threshold: None, shuffle_partitions, ..cluster.clone() };
            setting.split_once('=').map(|(name, value)| job.conf.set(name, value)).transpose()?;
            Ok::<_, Problem>(job)
        };
        let probe = |(name, steps, setting, strategy): (&str, _, _, _)| {
            Ok(Probe { name: format!("{name}, {shape} rows"), job: job(steps, setting)?, strategy })
        };
        let probes = PROBES.into_iter().map(probe).collect::<Result<_, Problem>>()?;
        Ok((job(&format!("{MERGE_JOIN}, {BROADCAST_JOIN}"), "")?, probes))
    };
    SHAPES.into_iter().map(of_shape).collect()
}
