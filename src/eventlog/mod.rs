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
mod keys;
mod lineage;
mod lines;
mod names;
mod parts;
mod placement;
mod query;
mod refusal;
mod run;
mod settings;
mod shortfall;
mod unpack;
mod weight;

use std::io::{self, Read};
use std::path::Path;

pub use application::{
    Application, Batch, CachedRdd, Ending, Executor, Gaps, Job, Outcome, Settings, Stage, StreamEnd, Task,
};
pub use column::Column;
pub use keys::Keys;
pub use query::{AccumulatorId, Columns, JdbcWrite, MetricName, Operator, Plan, Query, QueryEnding, metric};
use refusal::Refusal;
use unpack::{Sink, Text, Unpacker};

use crate::problem::Problem;

/// Reads a file, a directory of parts, `-` for standard input, or an application's URL on a History Server.
/// Only a URL makes it touch the network.
pub fn read(source: &str) -> Result<Application, Problem> {
    if history::is_url(source) {
        let mut answer = history::download(source)?;
        assemble(|unpacker, sink| unpacker.stream(&mut answer, sink), history::explain)
    } else if source == "-" {
        read_from(io::stdin().lock()).map_err(|problem| problem.within("standard input"))
    } else {
        let path = local_path(source)?;
        assemble(
            |unpacker, sink| unpacker.path(path, sink),
            |refusal| Problem::from(refusal).within(format!("`{source}`")),
        )
    }
}

/// The path in a source that may be written as `spark.eventLog.dir` is.
fn local_path(source: &str) -> Result<&Path, Problem> {
    match source.split_once(":/") {
        _ if Path::new(source).exists() => Ok(Path::new(source)),
        Some(("file", path)) => Ok(Path::new(&source[source.len() - path.len() - 1..])),
        Some((scheme, _)) if scheme.len() > 1 && scheme.chars().all(|c| c.is_ascii_alphanumeric()) => {
            Err(Problem::new(format!("a log cannot be read straight from `{scheme}:`"))
                .hint("copy it here first, or pipe it in, as in `hdfs dfs -cat LOG | skewsim diagnose -`"))
        }
        _ if history::application_id(source).is_some() => Err(Problem::new("there is no such file")
            .hint("if this is a History Server's address, start it with `http://` or `https://`")),
        _ => Ok(Path::new(source)),
    }
}

/// Reads a log in any of the formats that a single file can have.
pub fn read_from(mut input: impl Read) -> Result<Application, Problem> {
    assemble(|unpacker, sink| unpacker.stream(&mut input, sink), Problem::from)
}

/// Hands the text of each part of a file's or a directory's log to `take`, in order, whatever it is packed in.
pub fn unpack(path: &Path, mut take: impl FnMut(&mut dyn Read)) -> Result<(), Problem> {
    let sink: Sink = &mut |text| {
        match text {
            Text::File(mut file) => take(&mut file),
            Text::Stream(stream) => take(stream),
        }
        Ok(())
    };
    Ok(Unpacker::default().path(path, sink)?)
}

/// What to call the log at `source` in a report: its application's id or its own name, without any host or folder.
pub fn name(source: &str) -> String {
    const EXTENSIONS: [&str; 13] =
        ["inprogress", "compact", "zstd", "zst", "lz4", "lzf", "snappy", "gz", "zip", "tar", "tgz", "json", "txt"];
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
    let path = path.to_str().and_then(|source| local_path(source).ok()).unwrap_or(path);
    // Looking into a pipe would use up what it holds.
    let can_look = path.is_file() || path.is_dir();
    path.to_str().is_some_and(history::is_url)
        || can_look && unpack::is_log(|sink| Unpacker::default().path(path, sink))
}

fn assemble(
    unpack: impl FnOnce(&Unpacker, Sink) -> Result<(), Refusal>,
    explain: impl FnOnce(Refusal) -> Problem,
) -> Result<Application, Problem> {
    let (unpacker, mut builder) = (Unpacker::default(), build::Builder::new(refusal::max_tasks()?));
    let folded = std::thread::scope(|scope| {
        let mut parser = lines::Parser::new(scope, |events| builder.take_all(events));
        unpack(&unpacker, &mut |text| parser.feed(text)).and_then(|()| parser.finish())
    });
    folded.and_then(|()| builder.finish(unpacker.gaps.get())).map_err(explain)
}
