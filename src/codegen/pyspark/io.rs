//! Where a program's rows come from, and where they go.

use super::{Call, chain, references, text, texts};
use crate::codegen::comment;
use crate::codegen::jdbc::LOGIN;
use crate::codegen::names::table_identifier;
use crate::codegen::program::{Action, Connection, OutputMode, Program, Sink, Source, Stream};

const OWN_SINK: &str = "The noop format stores nothing: put your own sink in its place.";
const NEW_CHECKPOINT: &str = "A checkpoint keeps the partition count that it began with, so this needs a new one. The \
    stream then starts with no state and no offsets: set where it starts to read, and expect repeats in the sink.";
const BATCHES: &str = "After a failure Spark runs the last batch again, so its rows can be appended twice.";

fn call(method: &'static str, argument: String) -> Call {
    (method, vec![argument])
}

fn option(name: &str, value: String) -> Call {
    ("option", vec![text(name), value])
}

pub fn read(source: &Source) -> (String, Vec<Call>) {
    let (subject, calls) = match source {
        Source::Table(name) => ("spark", vec![call("table", text(&table_identifier(name)))]),
        Source::Stream(name) => ("spark.readStream", vec![call("table", text(&table_identifier(name)))]),
        Source::Range { rows, partitions, is_stream: false } => {
            ("spark", vec![call("range", format!("{rows}, numPartitions={partitions}"))])
        }
        Source::Range { rows, partitions, .. } => {
            let options = [option("rowsPerBatch", rows.to_string()), option("numPartitions", partitions.to_string())];
            let last = [("load", vec![]), call("selectExpr", text("value AS id"))];
            ("spark.readStream", [&[call("format", text("rate-micro-batch"))], &options[..], &last[..]].concat())
        }
        Source::Database(connection) => ("spark.read", [connect(connection), vec![("load", vec![])]].concat()),
    };
    (subject.to_owned(), calls)
}

pub fn note(action: &Action) -> Option<&'static str> {
    if let Action::Read(Source::Database(connection)) = action { connection.note } else { None }
}

fn connect(connection: &Connection) -> Vec<Call> {
    let secret = |ending: &str| format!("os.environ[\"{}_{ending}\"]", connection.variables);
    let login = LOGIN.iter().map(|(name, ending)| option(name, secret(ending)));
    let others = connection.options.iter().map(|(name, value)| option(name, text(value)));
    [call("format", text("jdbc"))].into_iter().chain(login).chain(others).collect()
}

/// `frame` to an RDD and back. PySpark reaches the JVM's own RDD only through its private attributes.
pub fn rdd(frame: &str, in_python: bool, kept: Option<&[String]>) -> (String, Vec<Call>) {
    let selected = kept.map(|kept| ("select", references(kept)));
    if !in_python {
        let rows = format!("spark._jsparkSession.createDataFrame({frame}._jdf.rdd(), {frame}._jdf.schema())");
        return (format!("DataFrame({rows}, spark)"), Vec::from_iter(selected));
    }
    let arguments = match kept {
        None => vec![format!("{frame}.rdd"), format!("{frame}.schema")],
        Some(kept) => {
            let fields = kept.iter().map(|name| format!("row[{}]", text(name))).collect::<Vec<_>>().join(", ");
            let names = references(kept).join(", ");
            vec![format!("{frame}.rdd.map(lambda row: [{fields}])"), format!("{frame}.select({names}).schema")]
        }
    };
    ("spark".to_owned(), vec![("createDataFrame", arguments)])
}

fn folders(by: &[String]) -> Vec<Call> {
    Vec::from_iter((!by.is_empty()).then(|| ("partitionBy", texts(by))))
}

/// The lines that store the last step's rows, or start their stream.
pub fn sink(program: &Program) -> Vec<String> {
    let frame = program.steps.last().map_or("", |step| &step.name);
    match &program.stream {
        Some(stream) => start(frame, &program.sink, stream),
        None => write(frame, &program.sink, false),
    }
}

fn write(frame: &str, sink: &Sink, is_repeated: bool) -> Vec<String> {
    let append = call("mode", text("append"));
    let (note, calls) = match sink {
        Sink::None => return Vec::new(),
        Sink::Files { by } => {
            let mode = Vec::from_iter(is_repeated.then_some(append));
            (None, [folders(by), mode, vec![call("parquet", "output_path".to_owned())]].concat())
        }
        Sink::NewTable { name, by } => {
            let save = call("saveAsTable", text(&table_identifier(name)));
            (None, [vec![call("format", text("parquet"))], folders(by), vec![save]].concat())
        }
        Sink::Database(connection) => {
            let last = vec![option("dbtable", "output_table".to_owned()), append, ("save", vec![])];
            (connection.note, [connect(connection), last].concat())
        }
    };
    note.map(|note| comment("# ", note)).into_iter().chain([chain("", &format!("{frame}.write"), &calls)]).collect()
}

fn start(frame: &str, sink: &Sink, stream: &Stream) -> Vec<String> {
    let (mode, repeats) = match stream.mode {
        OutputMode::Append => ("append", ""),
        OutputMode::Update => ("update", " A key is also appended again whenever its value changes."),
        OutputMode::Complete => ("complete", " Every batch also appends the whole result again."),
    };
    let mut lines = Vec::new();
    let target = match sink {
        Sink::None => {
            lines.push(comment("# ", OWN_SINK));
            vec![call("format", text("noop"))]
        }
        // Files take only rows that never change.
        Sink::Files { by } if stream.mode == OutputMode::Append => {
            [vec![call("format", text("parquet")), option("path", "output_path".to_owned())], folders(by)].concat()
        }
        _ => {
            let note = format!("{BATCHES}{repeats}");
            let body = textwrap::indent(&write("batch", sink, true).join("\n"), "    ");
            lines.push(format!("\n\n{}\ndef write_batch(batch, _):\n{body}\n\n", comment("# ", &note)));
            vec![call("foreachBatch", "write_batch".to_owned())]
        }
    };
    lines.extend(stream.needs_new_checkpoint.then(|| comment("# ", NEW_CHECKPOINT)));
    let checkpoint = if stream.needs_new_checkpoint { "new_checkpoint_path" } else { "checkpoint_path" };
    let rest = vec![
        call("outputMode", text(mode)),
        option("checkpointLocation", checkpoint.to_owned()),
        call("trigger", format!("processingTime={}", text(&stream.trigger))),
        ("start", vec![]),
    ];
    lines.push(chain("query = ", &format!("{frame}.writeStream"), &[target, rest].concat()));
    lines
}
