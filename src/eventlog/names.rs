//! Takes the names that are safe to show out of texts that also hold paths, hosts and literals.

const FORMATS: [&str; 10] =
    ["parquet", "orc", "csv", "json", "text", "avro", "hive", "ExistingRDD", "JDBCRelation", "OneRowRelation"];

pub(super) fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// The leading word, if it is not the start of a path, a host or an address.
fn leading_word(text: &str) -> Option<&str> {
    let (word, rest) = text.split_at(text.find(|c| !is_word(c)).unwrap_or(text.len()));
    (!word.is_empty() && (rest.is_empty() || rest.starts_with([' ', '(', '[', '\n']))).then_some(word)
}

/// `Scan parquet` from `Scan parquet sales.orders`, and `WholeStageCodegen` from `WholeStageCodegen (3)`.
pub(super) fn operator(text: &str) -> String {
    let name = leading_word(text).unwrap_or("Operator");
    match text.split_once(' ').and_then(|(_, rest)| leading_word(rest)) {
        Some(second) if FORMATS.contains(&second) || name == "Execute" && second.ends_with("Command") => {
            format!("{name} {second}")
        }
        _ => name.to_owned(),
    }
}

/// `collect` from `collect at /jobs/report.py:12`. Any other stage name is the user's own text.
pub(super) fn action(stage_name: &str) -> String {
    let method = stage_name.split_once(" at ").filter(|(_, place)| place.contains(':'));
    method.map(|(method, _)| method).filter(|method| method.chars().all(is_word)).unwrap_or_default().to_owned()
}

/// How many paths a job lists, from the description that Spark gives such a job.
pub(super) fn listed_paths(description: &str) -> Option<u64> {
    description.strip_prefix("Listing leaf files and directories for ")?.split(' ').next()?.parse().ok()
}

/// The first exception class in a message, without its package.
pub(super) fn exception(message: &str) -> Option<String> {
    let classes = message.split([' ', '\n', '\t', ':', '(', ')']).filter(|word| !word.contains(['/', '\\', '@']));
    classes
        .filter_map(|class| class.rsplit_once(['.', '$']).map(|(_, name)| name))
        .find(|name| (name.ends_with("Exception") || name.ends_with("Error")) && name.chars().all(is_word))
        .map(str::to_owned)
}

/// Whether the message of a job's or a query's failure only says that it was told to stop.
pub(super) fn is_cancellation(message: &str) -> bool {
    let first = message.lines().next().unwrap_or_default();
    // Any other text after these words is the user's own.
    let own = first.trim_start_matches("org.apache.spark.SparkException: ");
    let is_job = own.strip_prefix("Job ").map(|rest| rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == ' '));
    is_job.is_some_and(|rest| rest.starts_with("cancelled"))
        || ["[SPARK_JOB_CANCELLED]", "java.lang.InterruptedException"].iter().any(|start| own.starts_with(start))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn operators_lose_their_tables_and_paths() {
        let texts = ["Scan parquet hr.pay", "Scan Relation[hdfs://h/u]", "WholeStageCodegen (3)", "s3://bucket/key"];
        assert_eq!(texts.map(operator), ["Scan parquet", "Scan", "WholeStageCodegen", "Operator"]);
    }

    #[test]
    fn only_a_call_site_gives_an_action() {
        assert_eq!(["count at /home/ann/a.py:3", "ann's run at noon", "ann"].map(action), ["count", "", ""]);
    }

    #[test]
    fn a_failure_is_reduced_to_its_class() {
        let message = "Lost task 1.0 (host7.corp executor 2): java.io.FileNotFoundException: /home/ann/x";
        assert_eq!(exception(message).as_deref(), Some("FileNotFoundException"));
        assert_eq!(exception("cannot open /home/ann/my.Error"), None);
    }

    #[test]
    fn a_cancellation_is_told_from_a_failure_that_mentions_one() {
        let stops = ["Job 79 cancelled because SparkContext was shut down", "[SPARK_JOB_CANCELLED] Job 5 cancelled"];
        assert!(stops.into_iter().all(is_cancellation));
        assert!(!is_cancellation("Job aborted due to stage failure: the order was cancelled"));
    }
}
