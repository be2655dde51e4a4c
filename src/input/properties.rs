//! The file that spark-submit's `--properties-file` reads, such as `spark-defaults.conf`. People also paste
//! spark-submit's own flags into it.

use super::limits;
use super::text::Text;
use crate::problem::Problem;
use crate::spark::{self, Conf};

/// The flags of spark-submit that stand for a setting which the model reads.
const FLAGS: [(&str, &str); 4] = [
    ("--num-executors", "spark.executor.instances"),
    ("--executor-cores", "spark.executor.cores"),
    ("--executor-memory", "spark.executor.memory"),
    ("--driver-memory", "spark.driver.memory"),
];

/// The same four in Livy's JSON and in Airflow's operator.
const FIELDS: [[&str; 2]; 4] = [
    ["numExecutors", "num_executors"],
    ["executorCores", "executor_cores"],
    ["executorMemory", "executor_memory"],
    ["driverMemory", "driver_memory"],
];
/// What a word processor makes of hyphens.
const DASHES: [char; 4] = ['‐', '–', '—', '−'];

pub(super) fn apply(text: &Text, conf: &mut Conf) -> Result<(), Problem> {
    let mut lines = text.content.lines().flat_map(|line| line.split('\r')).map(str::trim);
    let (mut count, mut from_flags) = (0, Vec::new());
    while let Some(first) = lines.next() {
        if first.is_empty() || first.starts_with(['#', '!']) {
            continue;
        }
        count += 1;
        limits::check_settings(count).map_err(|problem| problem.within(&text.file))?;
        let mut line = first.to_owned();
        while (line.len() - line.trim_end_matches('\\').len()) % 2 == 1 {
            line.pop();
            line.push_str(lines.next().unwrap_or_default());
        }
        let (name, rest) = line.split_at(line.find(['=', ':', ' ', '\t']).unwrap_or(line.len()));
        let value = rest.trim_start().strip_prefix(['=', ':']).unwrap_or(rest).trim();

        let start = first.as_ptr().addr() - text.content.as_ptr().addr();
        let name_end = start + name.len().min(first.len());
        // The rest of the line may be a secret, so the excerpt ends with what it points at.
        let up_to = |end: usize, problem: Problem| {
            problem.at(&text.file, &text.content[..text.content.floor_char_boundary(end)], start..end)
        };
        let at_name = |problem: Problem| up_to(name_end, problem);
        if is_command_line(name) {
            let settings = flags(&retyped(&line), conf).map_err(at_name)?;
            count += settings.len();
            limits::check_settings(count).map_err(|problem| problem.within(&text.file))?;
            for (name, value, is_flag) in settings {
                conf.set(&name, &value).map_err(at_name)?;
                from_flags.extend(is_flag.then_some((name, value)));
            }
            continue;
        }
        let value_start = start + (line.len() - value.len()).min(first.len());
        match conf.set_if_modelled(name, value) {
            Ok(true) => {}
            Err(problem) => return Err(text.blame(value_start..start + first.len(), problem)),
            Ok(false) if let Some(hidden) = hidden_setting(name, &line) => {
                let problem =
                    Problem::new(format!("this line has `{hidden}`, but not in the form of a properties file"));
                let problem = problem.hint(format!("write `{hidden} VALUE` or `--conf {hidden}=VALUE`"));
                return Err(up_to(start + 1, problem));
            }
            // spark-submit passes over these too.
            Ok(false) if !name.starts_with("spark.") && !is_near_spark(name) => drop(conf.ignored.insert(name.into())),
            Ok(false) => conf.set(name, value).map_err(at_name)?,
        }
    }
    // As in spark-submit, a flag wins over a setting, wherever the two stand.
    from_flags.iter().try_for_each(|(name, value)| conf.set(name, value))
}

fn is_dash(c: char) -> bool {
    c == '-' || DASHES.contains(&c)
}

/// A command line as it was before a word processor changed its dashes and quotes.
fn retyped(line: &str) -> String {
    let word = |word: &str| match word.trim_start_matches(is_dash) {
        rest if word.contains(DASHES) && rest.len() < word.len() => format!("--{rest}"),
        _ => word.to_owned(),
    };
    let line = line.replace(['“', '”'], "\"").replace(['‘', '’'], "'").replace('\u{a0}', " ");
    line.split(' ').map(word).collect::<Vec<_>>().join(" ")
}

fn is_command_line(first_word: &str) -> bool {
    let program = first_word.rsplit('/').next().unwrap_or_default();
    first_word.starts_with(is_dash) || ["spark-submit", "spark-shell", "spark-sql", "pyspark"].contains(&program)
}

/// The settings on a command line, each with whether a flag of its own gave it. Other flags are noted in `conf`.
fn flags(line: &str, conf: &mut Conf) -> Result<Vec<(String, String, bool)>, Problem> {
    let words = shlex::split(line).ok_or_else(|| Problem::new("a quote on this command line is not closed"))?;
    let mut words = words.into_iter().skip(usize::from(!line.starts_with('-'))).peekable();
    let mut settings = Vec::new();
    // The first word that is no flag is the application, and the words after it are the application's own.
    while let Some(word) = words.next_if(|word| word.starts_with('-')) {
        let (flag, value) = match word.split_once('=') {
            Some((flag, value)) => (flag, Some(value.to_owned())),
            None if ["--verbose", "-v", "--supervise"].contains(&&*word) => continue,
            None => (&*word, words.next_if(|next| !next.starts_with("--"))),
        };
        let value = value.ok_or_else(|| Problem::new(format!("`{flag}` has no value")))?;
        if let Some(&(_, name)) = FLAGS.iter().find(|(own, _)| *own == flag) {
            settings.push((name.to_owned(), value, true));
        } else if matches!(flag, "--conf" | "-c") {
            let (name, value) = value.split_once('=').ok_or_else(|| Problem::new("`--conf` needs KEY=VALUE"))?;
            settings.push((name.trim().to_owned(), value.to_owned(), false));
        } else if let Some(meant) = crate::problem::nearest(flag, FLAGS.iter().map(|own| own.0).chain(["--conf"]), 2) {
            return Err(Problem::new(format!("unknown flag `{flag}`")).hint(format!("did you mean `{meant}`?")));
        } else if let Some(hidden) = hidden_setting(flag, &format!("{flag} {value}")) {
            return Err(Problem::new(format!("`{hidden}` is not given by `--conf`"))
                .hint(format!("write `--conf {hidden}=VALUE`")));
        } else {
            conf.ignored.insert(flag.to_owned());
        }
    }
    let mut flags = words.map(|word| word.split('=').next().unwrap_or_default().to_owned());
    match flags.find(|word| word == "--conf" || FLAGS.iter().any(|(own, _)| own == word)) {
        Some(late) => {
            Err(Problem::new(format!("`{late}` stands after the application, where spark-submit does not read it"))
                .hint("move it before the application's file"))
        }
        None => Ok(settings),
    }
}

/// A modelled setting, or its flag, within a line of SQL, code, a shell script, JSON or YAML, which would
/// otherwise pass for a name of no use here.
fn hidden_setting(name: &str, line: &str) -> Option<&'static str> {
    if name.starts_with("spark.") && !name.contains('(') {
        return None;
    }
    let of_flag = |word: &str| {
        let mut flags = FLAGS.iter().zip(FIELDS);
        flags.find(|((flag, _), fields)| *flag == word || fields.contains(&word)).map(|((_, name), _)| *name)
    };
    let of_name = |word: &str| spark::conf::names().find(|&known| known == word.trim_start_matches(['-', 'D']));
    let mut words = line.split(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c));
    words.find_map(|word| of_name(word).or_else(|| of_flag(word)))
}

/// Whether the first word of `name` looks like a slip for `spark`.
fn is_near_spark(name: &str) -> bool {
    crate::problem::nearest(name.split('.').next().unwrap_or_default(), ["spark"].into_iter(), 1).is_some()
}
