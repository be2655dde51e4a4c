//! Short jobs that between them do every kind of work, on rows of several shapes.

use std::path::Path;

use crate::input::{self, Changes};
use crate::problem::Problem;
use crate::spark::Conf;
use crate::workload::Workload;

/// The table that the probes read.
struct Shape {
    name: &'static str,
    /// For each slot. With fewer, the JVM's compiler takes much of the time.
    rows: u64,
    payload: &'static str,
    compression: f64,
    /// The rows of the hot key, as a share of one slot's.
    hot: f64,
}

/// They tell the price of a row from that of a byte, and that of a byte from that of a compressed one.
const SHAPES: [Shape; 3] = [
    Shape { name: "narrow", rows: 3_000_000, payload: "16b", compression: 1.0, hot: 0.6 },
    Shape { name: "wide", rows: 1_000_000, payload: "320b", compression: 5.0, hot: 0.6 },
    Shape { name: "dense", rows: 750_000, payload: "160b", compression: 1.0, hot: 0.001 },
];

const SHUFFLE: &str = r#"{ op = "repartition", by = "id" }"#;
const WINDOW: &str = r#"{ op = "window", by = "id" }"#;
const MERGE_JOIN: &str = r#"{ op = "join", with = "large", on = "id" }"#;
const BROADCAST_JOIN: &str = r#"{ op = "join", with = "small", on = "id", hint = "broadcast" }"#;
const LOOK_UP: &str = r#"{ op = "join", with = "days", on = "day", hint = "broadcast" }"#;
const COALESCED: &str = "spark.sql.shuffle.partitions=8000 spark.sql.adaptive.enabled=true";

/// A name, the shapes, the steps, their settings, and the strategy that is applied.
const PROBES: [(&str, &str, &str, &str, &str); 17] = [
    ("sum of few keys", "narrow wide dense", r#"{ op = "aggregate", by = "day" }"#, "", "as-is"),
    ("sum of many keys", "narrow wide", r#"{ op = "aggregate", by = "id" }"#, "", "as-is"),
    ("shuffle", "narrow wide dense", SHUFFLE, "", "as-is"),
    ("sum after a shuffle", "narrow", r#"{ op = "aggregate", by = "day", map_side = false }"#, "", "as-is"),
    ("merge join", "narrow wide dense", MERGE_JOIN, "", "as-is"),
    ("join in 200 partitions", "narrow wide", MERGE_JOIN, "spark.sql.shuffle.partitions=200", "as-is"),
    ("join in 400 partitions", "narrow wide", MERGE_JOIN, "spark.sql.shuffle.partitions=400", "as-is"),
    ("salted join", "narrow", MERGE_JOIN, "", "salted-hot"),
    ("window", "narrow wide", WINDOW, "", "as-is"),
    ("window in 100 partitions", "dense", WINDOW, "spark.sql.shuffle.partitions=100", "as-is"),
    ("window in 400 partitions", "dense", WINDOW, "spark.sql.shuffle.partitions=400", "as-is"),
    ("shuffle of tiny blocks", "dense", SHUFFLE, COALESCED, "as-is"),
    ("shuffle to tiny tasks", "dense", SHUFFLE, "spark.sql.shuffle.partitions=800", "as-is"),
    ("broadcast join", "narrow wide", BROADCAST_JOIN, "", "as-is"),
    ("broadcast of a few rows", "narrow", LOOK_UP, "", "as-is"),
    ("write", "narrow wide", r#"{ op = "write" }"#, "", "as-is"),
    ("join that spills", "narrow wide", MERGE_JOIN, "spark.memory.fraction=0.02", "as-is"),
];

pub struct Probe {
    pub name: String,
    pub job: Workload,
    pub strategy: &'static str,
}

/// For each shape, a job that reads all of its tables, and its probes.
pub fn probes(cluster: &Conf) -> Result<Vec<(Workload, Vec<Probe>)>, Problem> {
    let slots = u64::from(cluster.slots());
    let of_shape = |Shape { name: shape, rows, payload, compression, hot }| {
        let (rows, keys, files) = (rows * slots, 200_000 * slots, 4 * slots);
        let job = |steps: &str, settings: &str| {
            let text = format!(
                r#"job = {{ from = "facts", steps = [{steps}] }}
                tables.large = {{ rows = {keys}, partitions = {files}, payload = "64b", keys.id.distribution = "unique" }}
                tables.small = {{ rows = 400_000, partitions = 2, payload = "32b", keys.id.distribution = "unique" }}
                tables.days = {{ rows = 30, payload = "32b", keys.day = {{ type = "int", distribution = "unique" }} }}
                [tables.facts]
                rows = {rows}
                partitions = {files}
                payload = "{payload}"
                compression = {compression:?}
                keys.id = {{ distinct = {keys}, hot = [{:?}] }}
                keys.day = {{ type = "int", distinct = 30 }}"#,
                hot / (slots as f64).max(2.0)
            );
            let mut job = input::from_toml(&text, Path::new("probe"), &Changes::default())?;
            let shuffle_partitions = 8 * cluster.slots();
            job.conf = Conf { adaptive: false, broadcast_threshold: None, shuffle_partitions, ..cluster.clone() };
            for (name, value) in settings.split(' ').filter_map(|setting| setting.split_once('=')) {
                job.conf.set(name, value)?;
            }
            Ok::<_, Problem>(job)
        };
        let probe = |(name, _, steps, settings, strategy): (&str, _, _, _, _)| {
            Ok(Probe { name: format!("{name}, {shape} rows"), job: job(steps, settings)?, strategy })
        };
        let own = PROBES.into_iter().filter(|(_, shapes, ..)| shapes.contains(shape));
        let probes = own.map(probe).collect::<Result<_, Problem>>()?;
        Ok((job(&format!("{MERGE_JOIN}, {BROADCAST_JOIN}, {LOOK_UP}"), "")?, probes))
    };
    SHAPES.into_iter().map(of_shape).collect()
}
