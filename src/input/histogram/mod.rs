//! The CSV of `SELECT key, count(*) ... GROUP BY key`, as people export it.

mod bulk;
mod count;
mod layout;
mod listing;
mod pairs;

use std::sync::LazyLock;

use csv::StringRecord;
use memchr::memchr2_iter;

use super::limits;
use super::text::Text;
use crate::problem::Problem;
use crate::profile;
use crate::spark::value::{KeyType, Value};
use count::Notation;
use layout::Layout;
pub(super) use listing::Histogram;

/// The address space that a key can take beside its text, until it is in a table.
const BYTES_PER_KEY: usize = 250;
/// The same for a whole number, whose text is not kept.
const BYTES_PER_NUMBER: usize = 100;
/// How Spark, Hive and database clients print NULL.
const SQL_NULLS: [&str; 3] = ["NULL", "null", "\\N"];
/// How pandas, R and spreadsheets do. As strings these are plausible keys: NA is Namibia.
const OTHER_NULLS: [&str; 8] = ["null", "none", "nan", "na", "<na>", "nat", "(null)", "(blank)"];

/// Reads the histogram of the key column `name`, whose type is long unless given.
pub(super) fn read(text: &Text, name: &str, kind: Option<KeyType>) -> Result<Histogram, Problem> {
    let histogram = match text.file.ends_with(".json") && text.content.trim_start().starts_with('[') {
        true => pairs::read(text, kind)?,
        false => Reader { text, layout: &Layout::of(text, name)?, kind }.entries()?,
    };
    let histogram = histogram.sorted();
    match histogram.rows {
        0.0 => Err(Problem::new(format!("`{}` counts no rows", text.file))),
        rows if rows > limits::ROWS as f64 => {
            Err(Problem::new(format!("`{}` counts more than the limit of {:e} rows", text.file, limits::ROWS)))
        }
        _ => Ok(histogram),
    }
}

struct Reader<'a> {
    text: &'a Text,
    layout: &'a Layout,
    kind: Option<KeyType>,
}

impl Reader<'_> {
    fn entries(&self) -> Result<Histogram, Problem> {
        // Each of these takes a pass over the file, which few files need.
        let notation = LazyLock::new(|| self.notation());
        let null_is_a_word = LazyLock::new(|| self.null_is_a_word());

        let bytes = self.text.content.as_bytes();
        let ends = memchr2_iter(b'\n', b'\r', bytes).filter(|&end| !matches!(bytes[..end], [] | [.., b'\n' | b'\r']));
        let most = ends.take(limits::HISTOGRAM_LINES + 1).count() + usize::from(!matches!(bytes, [.., b'\n' | b'\r']));
        if most > limits::HISTOGRAM_LINES {
            let problem = format!("`{}` is over the limit of {} lines", self.text.file, limits::HISTOGRAM_LINES);
            return Err(Problem::new(problem).hint("describe the column with `distribution`, `distinct` and `hot`"));
        }
        let is_whole = self.kind.is_none_or(KeyType::is_countable);
        self.text
            .needs(if is_whole { most * BYTES_PER_NUMBER } else { most * BYTES_PER_KEY + 2 * bytes.len() } as u64)?;
        let mut histogram = Histogram::new(self.kind, most);
        let start = self.read_bulk(&mut histogram, &|line| {
            let (key, count) = self.layout.cells(line).ok()?;
            Some((self.key(key, || *null_is_a_word).ok()?, count::parse(count, || *notation).ok()?))
        });
        let mut lines = self.layout.lines_from(&self.text.content, start);
        let (mut line, mut next) = (StringRecord::new(), StringRecord::new());
        let mut more = lines.read(&mut next);
        while more && !lines.is_cut() {
            std::mem::swap(&mut line, &mut next);
            more = lines.read(&mut next);
            let blame = |problem| lines.blame(self.text, &line, problem);
            if is_footer(&line, histogram.lines).map_err(blame)? || self.layout.is_header(&line) {
                continue;
            }
            let (key, count) = self.layout.cells(&line).map_err(blame)?;
            let rows = count::parse(count, || *notation).map_err(blame)?;
            let is_last = !more || next.as_slice().starts_with('(') && next.len() == 1;
            if is_last && is_total(key, rows, &histogram).map_err(blame)? {
                break;
            }
            histogram.add(self.key(key, || *null_is_a_word).map_err(blame)?, rows);
        }
        if lines.is_cut() { Err(layout::overlong(self.text)) } else { Ok(histogram) }
    }

    fn visit(&self, mut visit: impl FnMut(&str, &str)) {
        let (mut lines, mut line) =
            (self.layout.lines_from(&self.text.content, self.layout.start), StringRecord::new());
        while lines.read(&mut line) {
            if let Ok((key, count)) = self.layout.cells(&line) {
                visit(key, count);
            }
        }
    }

    fn notation(&self) -> Notation {
        let mut notation = Notation::new(self.layout.delimiter());
        self.visit(|_, count| notation.observe(count));
        notation
    }

    /// A CSV file with an empty key has shown how it writes NULL, so there the word is a string like any other.
    fn null_is_a_word(&self) -> bool {
        let mut has_empty_key = false;
        self.visit(|key, _| has_empty_key |= key.is_empty());
        has_empty_key && !self.layout.is_drawn()
    }

    fn key(&self, text: &str, null_is_a_word: impl Fn() -> bool) -> Result<Option<Value>, Problem> {
        let kind = self.kind.unwrap_or(KeyType::Long);
        if kind == KeyType::String {
            self.check_intact(text)?;
            let is_null = text.is_empty() || SQL_NULLS.contains(&text) && !null_is_a_word();
            return Ok(kind.parse(text).filter(|_| !is_null));
        }
        let text = text.trim();
        let is_null = || SQL_NULLS.contains(&text) || OTHER_NULLS.iter().any(|null| null.eq_ignore_ascii_case(text));
        match kind.parse(text) {
            _ if text.is_empty() => Ok(None),
            Some(value) => Ok(Some(value)),
            None if is_null() => Ok(None),
            None => Err(Problem::new(format!("`{text}` is not a key of type {kind}")).hint(match self.kind {
                None => "add type = \"string\" beside `histogram`, or whichever type the column has",
                Some(KeyType::Date | KeyType::Timestamp | KeyType::TimestampNtz) => {
                    "write it as Spark does: 2024-01-31 or 2024-01-31 18:30:00"
                }
                Some(_) => "export the keys unformatted, or correct `type` in the scenario",
            })),
        }
    }

    /// A string that differs by one byte from the real key hashes to another partition.
    fn check_intact(&self, key: &str) -> Result<(), Problem> {
        if self.text.damaged && key.contains(char::REPLACEMENT_CHARACTER) {
            return Err(
                Problem::new("this key is not valid UTF-8").hint("save the file as UTF-8 (in Excel, CSV UTF-8)")
            );
        }
        if self.layout.is_drawn() && key.ends_with("...") && key.chars().count() == 20 {
            return Err(Problem::new("show() has cut this key short").hint("call it with `truncate=False`"));
        }
        if key.contains('\n') && key.contains(self.layout.delimiter()) {
            return Err(Problem::new("this key runs on into the next line").hint("close its quotes"));
        }
        Ok(())
    }
}

/// Whether `line` is psql's `(3 rows)`, and agrees with the keys `listed` above it.
fn is_footer(line: &StringRecord, listed: usize) -> Result<bool, Problem> {
    let text = line.as_slice();
    if text.starts_with("only showing top") {
        return Err(Problem::new("the histogram is cut short").hint("save it with `write.csv`, or show() every row"));
    }
    let words = text.strip_prefix('(').and_then(|rest| rest.trim_end().strip_suffix(')')?.split_once(" row"));
    match words.and_then(|(number, _)| number.parse::<usize>().ok()) {
        Some(stated) if stated != listed => {
            Err(Problem::new(format!("this line counts {stated} keys, but {listed} come before it"))
                .hint("export the whole result, or remove this line"))
        }
        stated => Ok(stated.is_some()),
    }
}

/// Whether the last line is a labelled sum of those `above`. One that only might be is refused.
fn is_total(key: &str, rows: f64, above: &Histogram) -> Result<bool, Problem> {
    let sum = above.rows;
    let label = key.trim().to_lowercase();
    let doubt = match (profile::is_total(key), rows == sum) {
        (true, true) => return Ok(true),
        (true, false) if above.lines > 0 => format!("this looks like a total, but the lines above add up to {sum}"),
        (false, true) if above.lines > 1 && (label.is_empty() || label == "null") => {
            "this may be the NULL key, or the total of the lines above".to_owned()
        }
        _ => return Ok(false),
    };
    Err(Problem::new(doubt).hint("remove a total; if it is a real key, move the line up"))
}
