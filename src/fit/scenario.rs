//! Writes the slowest understood stage of a fitted job as a scenario to edit.

use std::collections::BTreeMap;

use crate::keys::NULL;
use crate::problem::Problem;
use crate::sim::Simulator;
use crate::spark::join::Hint;
use crate::units::three_digits;
use crate::workload::{Exchange, Logged, Node, Op, RowCost, Workload};

const MOST_HOT_SHARES: usize = 20;

/// `settings` are the Spark settings that the log gave.
pub fn scenario<'a>(
    job: &Workload,
    settings: impl Iterator<Item = (&'a String, &'a String)>,
) -> Result<String, Problem> {
    let run = Simulator::default().run(job);
    let stage_of = |logged: &Logged| run.stages.iter().find(|stage| stage.logged == Some(logged.stage));
    let readers = job.live().into_iter().filter_map(|node| match &job[node] {
        node @ Node { op: Op::Logged(logged), inputs, .. } if !inputs.is_empty() => {
            Some((node, logged, stage_of(logged)?))
        }
        _ => None,
    });
    let (end, logged, _) =
        readers.max_by(|a, b| (a.2.end - a.2.start).0.total_cmp(&(b.2.end - b.2.start).0)).ok_or_else(|| {
            let cause = job.shortfall().map(|shortfall| format!("; {shortfall}")).unwrap_or_default();
            Problem::new(format!("no stage of this log reads a SQL shuffle that can be modelled{cause}"))
                .hint("`skewsim run` still takes the log, and `skewsim new` starts a scenario from nothing")
        })?;
    let main = &job[end.inputs[0]];
    let inputs = if let Op::Logged(_) = main.op { &end.inputs } else { &main.inputs };
    let sources =
        inputs.iter().filter_map(|&input| if let Op::Logged(source) = &job[input].op { Some(source) } else { None });
    let sources: Vec<&Logged> = sources.collect();

    let conf = &job.conf;
    let warning = job.shortfall().map(|shortfall| format!("# This is not the whole job, because {shortfall}.\n"));
    let mut text = warning.unwrap_or_default();
    text += &format!(
        "# Fitted to an event log: {}, and the shuffles that it reads.\n\
         # A log shows where keys fell but not their values, so the keys here are stand-ins with the same shares.\n\
         name = {}\nspark_version = \"{}\"\n\n[cluster]\nexecutors = {}\ncores = {}\nmemory = \"{}\"\n\n[spark]\n",
        logged.title.replace(char::is_control, " "),
        quoted(&job.name),
        conf.version.modelled(),
        conf.executors,
        conf.executor_slots(),
        conf.executor_memory.spark_text(),
    );
    let mut settings: BTreeMap<&str, String> = settings.map(|(name, value)| (name.as_str(), value.clone())).collect();
    settings.insert("spark.sql.adaptive.enabled", conf.adaptive.to_string());
    settings.retain(|name, value| {
        ["spark.sql.", "spark.shuffle.", "spark.memory."].iter().any(|family| name.starts_with(family))
            && conf.clone().set_if_modelled(name, value) == Ok(true)
    });
    settings.iter().for_each(|(name, value)| text += &format!("{} = {}\n", quoted(name), quoted(value)));
    for source in &sources {
        text += &table(source, stage_of(source).map_or(1, |stage| stage.tasks.len()));
    }
    Ok(text
        + &format!(
            "\n[job]\nfrom = {}\nsteps = [{}]\n",
            quoted(&sources[0].table.name),
            step(&main.op, &sources, end.cost)
        ))
}

fn quoted(text: &str) -> String {
    toml::Value::from(text).to_string()
}

fn table(source: &Logged, tasks: usize) -> String {
    let (table, (name, key)) = (&source.table, &source.table.keys[0]);
    let (rows, light) = (table.rows.round().max(1.0), key.counts.spans().last().map_or(1, |span| span.keys));
    let share = |rows_of_key: f64| (rows_of_key / table.rows * 1e6).floor() / 1e6;
    let mut hot = key.counts.heaviest(2.0 * table.rows / light as f64, MOST_HOT_SHARES);
    hot.retain(|&(code, rows)| code != NULL && share(rows) > 0.0);
    let hot: Vec<f64> = hot.iter().map(|&(_, rows)| share(rows)).collect();
    let shape = match light as f64 / rows {
        0.99..1.01 if hot.is_empty() => "distribution = \"unique\"".to_owned(),
        _ => format!(
            "distinct = {}, hot = {hot:?}, nulls = {:?}",
            light + hot.len() as u64,
            share(key.counts.count_of(NULL).rows)
        ),
    };
    let (width, compression) =
        table.payload.as_ref().map_or((8.0, 1.0), |payload| (payload.width, payload.compression));
    // The recorded bytes include about this many for each row's key and offsets.
    let packed = (width / compression - 8.0).max(width / 1000.0);
    format!(
        "\n[tables.{}]\nrows = {rows}\npartitions = {tasks}\npayload = \"{width}b\"\ncompression = {:.2}\nkeys.{} = {{ {shape} }}\n",
        table.name,
        (width / packed).max(1.0),
        quoted(name),
    )
}

fn step(op: &Op, sources: &[&Logged], cost: RowCost) -> String {
    let key = quoted(&sources[0].table.keys[0].0);
    let times = [("cpu", cost.cpu), ("wait", cost.wait)].into_iter().filter(|(_, time)| time.0 >= 1e-9);
    let cost: String = times.map(|(name, time)| format!(", {name} = \"{}us\"", three_digits(time.0 * 1e6))).collect();
    let by = |by: &[String]| if by.is_empty() { String::new() } else { format!(", by = {key}") };
    let fields = match op {
        Op::Join(join) => {
            let hint = if join.hints.contains(&Some(Hint::ShuffleHash)) { "shuffle_hash" } else { "merge" };
            let with = quoted(&sources[1].table.name);
            format!("\"join\", with = {with}, on = {key}, how = \"{}\", hint = \"{hint}\"{cost}", join.how)
        }
        Op::Window { .. } => format!("\"window\", by = {key}{cost}"),
        Op::Exchange(Exchange::Rebalance { by: keys }) => {
            format!("\"rebalance\"{} }}, {{ op = \"project\"{cost}", by(keys))
        }
        Op::Exchange(Exchange::Repartition { by: keys, partitions } | Exchange::Range { by: keys, partitions }) => {
            let count = partitions.map(|count| format!(", partitions = {count}")).unwrap_or_default();
            format!("\"repartition\"{}{count} }}, {{ op = \"project\"{cost}", by(keys))
        }
        _ => format!("\"repartition\", by = {key} }}, {{ op = \"project\"{cost}"),
    };
    format!("{{ op = {fields} }}")
}
