//! Reads Spark event logs, as a stream and on several threads.
//!
//! A source is unpacked into text, the text is parsed line by line into events, and the events are folded into an
//! [`Application`].

mod application;
mod build;
mod column;
mod event;
mod excerpt;
mod executors;
mod framing;
mod history;
mod lineage;
mod lines;
mod names;
mod parts;
mod placement;
mod query;
mod run;
mod settings;
mod unpack;

use std::io::{self, Read};
use std::path::Path;

pub use application::{Application, Batch, CachedRdd, Ending, Executor, Job, Outcome, Settings, Stage, Task};
pub use column::Column;
pub use query::{AccumulatorId, Columns, JdbcWrite, Operator, Plan, Query, metric};
use unpack::{Refusal, Sink, Unpacker};

use crate::problem::Problem;

/// Reads a file, a directory of parts, `-` for standard input, or an application's URL on a History Server.
/// Only a URL makes it touch the network.
pub fn read(source: &str) -> Result<Application, Problem> {
    if history::is_url(source) {
        read_from(history::download(source)?).map_err(|problem| problem.within("the History Server's answer"))
    } else if source == "-" {
        read_from(io::stdin().lock()).map_err(|problem| problem.within("standard input"))
    } else {
        assemble(|unpacker, sink| unpacker.path(Path::new(source), sink))
            .map_err(|problem| problem.within(format_args!("`{source}`")))
    }
}

/// Reads a log in any of the formats that a single file can have.
pub fn read_from(mut input: impl Read) -> Result<Application, Problem> {
    assemble(|unpacker, sink| unpacker.stream(&mut input, sink))
}

/// Hands the text of each part of a file's or a directory's log to `take`, in order, whatever it is packed in.
pub fn unpack(path: &Path, mut take: impl FnMut(&mut dyn Read)) -> Result<(), Problem> {
    Unpacker::default().path(path, &mut take).map_err(explain)
}

/// What to call the log at `source` in a report: its application's id or its own name, without any host or folder.
pub fn name(source: &str) -> String {
    const EXTENSIONS: [&str; 10] = ["inprogress", "zstd", "zst", "lz4", "lzf", "snappy", "gz", "zip", "json", "txt"];
    let file = Path::new(source).file_name().and_then(|name| name.to_str());
    let name = if history::is_url(source) { history::application_id(source) } else { file.filter(|&name| name != "-") };
    let mut name = name.unwrap_or("log");
    while let Some((stem, _)) = name.rsplit_once('.').filter(|(stem, end)| !stem.is_empty() && EXTENSIONS.contains(end))
    {
        name = stem;
    }
    name.trim_start_matches("eventlog_v2_").to_owned()
}

/// Whether this is a URL, or a file or directory whose first bytes are those of an event log.
pub fn is_log(path: impl AsRef<Path>) -> bool {
    let path = path.as_ref();
    // Looking into a pipe would use up what it holds.
    let can_look = path.is_file() || path.is_dir();
    path.to_str().is_some_and(history::is_url)
        || can_look && unpack::is_log(&Unpacker::default().path(path, &mut |_| ()))
}

fn assemble(unpack: impl FnOnce(&Unpacker, Sink) -> Result<(), Refusal>) -> Result<Application, Problem> {
    let (unpacker, mut builder) = (Unpacker::default(), build::Builder::default());
    std::thread::scope(|scope| {
        let mut parser = lines::Parser::new(scope, |event| builder.take(event));
        unpack(&unpacker, &mut |text| parser.feed(text)).map(|()| parser.finish())
    })
    .map_err(explain)?;
    Ok(Application { cut_short: unpacker.cut_short.get(), ..builder.finish()? })
}

fn explain(refusal: Refusal) -> Problem {
    let problem = Problem::new(refusal.to_string());
    match refusal {
        Refusal::NotALog => problem.hint(
            "Spark writes one to `spark.eventLog.dir` when `spark.eventLog.enabled` is true; \
             it is not the driver's text log",
        ),
        Refusal::SeveralLogs(_) => problem.hint("name the one to read"),
        Refusal::Expands | Refusal::Nested => problem.hint("if you trust it, unpack it and give the plain file"),
        Refusal::Zip(_) | Refusal::Io(_) => problem,
    }
}
