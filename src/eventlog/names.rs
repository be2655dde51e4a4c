//! Takes the names that are safe to show out of texts that also hold paths, hosts and literals.

const FORMATS: [&str; 10] =
    ["parquet", "orc", "csv", "json", "text", "avro", "hive", "ExistingRDD", "JDBCRelation", "OneRowRelation"];

fn is_word(c: char) -> bool {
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

/// The columns in the first bracketed list. Spark prints a column as `name#12`, which tells it from a literal.
pub(super) fn columns_in_first_list(text: &str, opening: char) -> Vec<String> {
    let text = text.replacen("(skew=true)", "", 1);
    let Some((_, list)) = text.split_once(opening) else { return Vec::new() };
    let mut columns: Vec<String> = Vec::new();
    let mut depth = 0;
    for (at, c) in list.char_indices() {
        match c {
            '(' | '[' => depth += 1,
            ')' | ']' if depth == 0 => break,
            ')' | ']' => depth -= 1,
            '#' if list[at + 1..].starts_with(|c: char| c.is_ascii_digit()) => {
                let before = list[..at].trim_end_matches(is_word);
                let name = &list[before.len()..at];
                let stands_alone = before.is_empty() || before.ends_with([' ', '(', '[', ',']);
                if stands_alone && !name.is_empty() && !columns.iter().any(|known| known == name) {
                    columns.push(name.to_owned());
                }
            }
            _ => {}
        }
    }
    columns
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
    fn key_lists_give_columns_and_no_literals() {
        let exchange = "Exchange hashpartitioning(coalesce(id#1L, ann@x.org), day#2, id#1L, 200), [plan_id=#9]";
        assert_eq!(columns_in_first_list(exchange, '('), ["id", "day"]);
        assert_eq!(columns_in_first_list("SortMergeJoin(skew=true) [a#1], [b#2], Inner", '['), ["a"]);
    }
}
