//! The `profile` command.

use std::path::{Path, PathBuf};

use clap::{Args, ValueHint, value_parser};
use indicatif::{ProgressBar, ProgressStyle};

use super::Failure;
use super::args::{FileArgs, PrintArgs};
use super::commands::save;
use super::console::{print, tell};
use crate::profile::{self, KeyColumns, Progress, Request};
use crate::report::{ProfileReport, folder_name};
use crate::spark::conf::MAX_PARTITIONS;
use crate::spark::value::KeyType;
use crate::units::Bytes;

const EXAMPLES: &str = "\
Examples:
  skewsim profile orders/ --key customer_id
  skewsim profile events.csv.gz --key user_id --key country,city --type user_id=long
  skewsim profile orders/ --key customer_id --hide-values
  skewsim profile sales.orders --key customer_id --spark-sql > profile.sql";

#[derive(Debug, Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct ProfileArgs {
    /// The table's files or folders: Parquet, CSV or JSON lines
    #[arg(required = true, value_hint = ValueHint::AnyPath)]
    data: Vec<PathBuf>,
    /// A column to count; repeat for more, and write a,b for one key of several columns
    #[arg(long = "key", value_name = "COLUMN", required = true)]
    keys: Vec<KeyColumns>,
    /// The Spark type in which the job hashes a column [default: as stored or inferred]
    #[arg(long = "type", value_name = "COLUMN=TYPE", value_parser = typed_column)]
    types: Vec<(String, KeyType)>,
    /// The table's name [default: that of its file or folder]
    #[arg(long)]
    name: Option<String>,
    /// How many keys the profile lists one by one
    #[arg(long, value_name = "N", default_value_t = 10_000, value_parser = value_parser!(u32).range(1..=1_000_000))]
    top: u32,
    /// Memory for the counts. Past it, the number of rare keys is estimated
    #[arg(long, value_name = "SIZE", default_value = "256m", value_parser = memory)]
    memory: Bytes,
    /// The shuffle partitions that the verdict assumes
    #[arg(long, value_name = "N", default_value_t = 200)]
    #[arg(value_parser = value_parser!(u32).range(1..=i64::from(MAX_PARTITIONS)))]
    partitions: u32,
    /// Keep each key's hash, and so its partition, but not its value
    #[arg(long)]
    hide_values: bool,
    /// Read nothing; print a query with which Spark profiles the table or folder DATA
    #[arg(long)]
    spark_sql: bool,

    /// The character between fields, or `tab` [default: found from the header]
    #[arg(long, value_name = "CHARACTER", value_parser = delimiter, help_heading = "CSV")]
    delimiter: Option<u8>,
    /// Text that stands for NULL, beside an empty field
    #[arg(long, value_name = "TEXT", help_heading = "CSV")]
    null: Option<String>,

    #[command(flatten)]
    print: PrintArgs,
    #[command(flatten)]
    files: FileArgs,
}

pub(super) fn profile(args: ProfileArgs) -> Result<(), Failure> {
    let ProfileArgs { data, keys, types, name, top, memory, hide_values, delimiter, null, .. } = args;
    let name = name.unwrap_or_else(|| table_name(&data, args.spark_sql));
    let request = Request { name, paths: data, keys, types, top: top as usize, memory, hide_values, delimiter, null };
    if args.spark_sql {
        let query = profile::spark_sql(&request)?;
        return print(|out| out.write_all(query.as_bytes()));
    }
    // As one of the workers, this thread has no other to wake before and after each step.
    // That fails only if there is a pool already, which does as well.
    let _ = rayon::ThreadPoolBuilder::new().use_current_thread().build_global();
    // It draws only if standard error is a terminal.
    let style = ProgressStyle::with_template("reading {wide_bar} {bytes} of {total_bytes}, {eta} left");
    let bar = ProgressBar::no_length().with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
    let profile = profile::measure(&request, &bar);
    bar.finish_and_clear();
    let report = ProfileReport { profile: &profile?, partitions: args.partitions };
    print(|out| report.print(args.print.format, out))?;
    let mut stored = None;
    save(args.files, &request.name, |folder, charts, stop| {
        stored = Some(folder.join(report.file_name()));
        report.save(folder, charts, stop)
    })?;
    if let Some(path) = stored {
        let (table, path) = (folder_name(&request.name).replace('.', "-"), toml::Value::from(&*path.to_string_lossy()));
        tell(format_args!("to simulate it, give a scenario in this folder:\n  [tables.{table}]\n  profile = {path}"));
    }
    Ok(())
}

impl Progress for ProgressBar {
    fn start(&self, bytes: u64) {
        self.set_length(bytes);
        self.reset();
    }

    fn advance(&self, bytes: u64) {
        self.inc(bytes);
    }
}

/// That of the one file or folder without its endings, or that of the folder of several.
fn table_name(data: &[PathBuf], may_be_table: bool) -> String {
    let path = std::path::absolute(&data[0]).unwrap_or_default();
    let path = if data.len() > 1 { path.parent().unwrap_or(Path::new("")) } else { &path };
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let mut words = name.split('.').filter(|word| !word.is_empty());
    let is_table = may_be_table && !name.ends_with(".parquet") && !name.ends_with(".json");
    if is_table { words.next_back() } else { words.next() }.unwrap_or("table").to_owned()
}

fn typed_column(text: &str) -> Result<(String, KeyType), String> {
    let (column, kind) = text.rsplit_once('=').ok_or("write COLUMN=TYPE, such as id=long")?;
    let kind = kind.parse::<KeyType>().map_err(|problem| problem.to_string().replacen("error: ", "", 1))?;
    Ok((column.trim().to_owned(), kind))
}

fn memory(text: &str) -> Result<Bytes, String> {
    let size: Bytes = text.parse()?;
    if size < Bytes::mib(1) { Err("give at least 1m".to_owned()) } else { Ok(size) }
}

fn delimiter(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        &[byte] if !b"\"\r\n".contains(&byte) => Ok(byte),
        _ => Err("give one ASCII character, other than a quote or a line end"),
    }
}
