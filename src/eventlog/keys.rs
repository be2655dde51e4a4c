//! The key columns in an operator's text.
//!
//! Spark prints a column as `name#12`, and a literal without quotes, so a literal can look like a column. A name is
//! therefore shown only if an operator further down makes that column.

use super::names::is_word;
use super::query::Operator;

/// What the keys of an exchange, a join's left side or an aggregate are made of.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Keys {
    /// The columns that they read, each once.
    pub columns: Vec<String>,
    /// Some key is worked out from columns or literals by more than a cast or a test for NULL.
    pub are_computed: bool,
}

impl Keys {
    /// Of the operator at this index of a plan. Any other kind of operator has none.
    pub fn of(plan: &[Operator], at: usize) -> Self {
        let operator = &plan[at];
        let text = operator.text.replacen("(skew=true)", "", 1);
        let list = match text.split_once(if operator.is_shuffle() { '(' } else { '[' }) {
            Some((_, list)) if operator.is_shuffle() || operator.is_join() || operator.is_aggregate() => list,
            _ => return Self::default(),
        };
        let mut items = items(list);
        items.truncate(items.len() - usize::from(operator.is_shuffle() && !items.is_empty()));
        let below = &plan[at + 1..=last_under(plan, at)];
        let is_made = |column: &str| below.iter().any(|operator| makes(operator, column));
        let is_open = below.iter().any(hides_columns);
        let mut keys = Self::default();
        for item in items.into_iter().map(unwrapped) {
            let is_plain = columns(item).eq([item]) && (is_open || is_made(item));
            keys.are_computed |= !is_plain;
            for column in columns(item).filter(|column| is_plain || is_made(column)) {
                let name = name(column);
                // Spark names the column of a literal after that literal.
                let is_literal = below.iter().any(|operator| is_constant(operator, column));
                keys.are_computed |= is_literal;
                if !is_literal && !keys.columns.iter().any(|known| known == name) {
                    keys.columns.push(name.to_owned());
                }
            }
        }
        keys
    }
}

impl Operator {
    /// Whether it is a join on equal columns and nothing else, of a kind that the user can write.
    pub fn is_plain_join(&self) -> bool {
        let Some((_, text)) = self.text.split_once(" [") else { return false };
        let mut parts = text.split("], ");
        let are_columns = |list: &str| list.trim_start_matches('[').split(", ").all(|key| columns(key).eq([key]));
        let is_usual = |word: &str| {
            ["Inner", "LeftOuter", "RightOuter", "FullOuter", "LeftSemi", "LeftAnti", "BuildLeft", "BuildRight"]
                .contains(&word)
        };
        parts.by_ref().take(2).all(are_columns) && parts.flat_map(|rest| rest.split(", ")).all(is_usual)
    }
}

/// A plan is in pre-order, so the operators under one follow it.
fn last_under(plan: &[Operator], mut at: usize) -> usize {
    while let Some(&last) = plan[at].inputs.last() {
        at = last;
    }
    at
}

/// The items of a list, from after its opening bracket.
fn items(list: &str) -> Vec<&str> {
    let (mut items, mut start, mut depth) = (Vec::new(), 0, 0);
    for (at, mark) in list.match_indices(['(', '[', ')', ']', ',']) {
        match mark {
            "(" | "[" => depth += 1,
            _ if depth == 0 => {
                items.push(list[start..at].trim());
                start = at + 1;
                if mark != "," {
                    break;
                }
            }
            ")" | "]" => depth -= 1,
            _ => {}
        }
    }
    items.retain(|item| !item.is_empty());
    items
}

/// A key without what Spark itself puts around a column to hash it, to sort by it, or to match it with `<=>`.
fn unwrapped(key: &str) -> &str {
    let ordered = [" ASC NULLS ", " DESC NULLS "].iter().find_map(|order| Some(key.rsplit_once(order)?.0));
    let inner = key.split_once('(').and_then(|(function, rest)| match (function, rest.strip_suffix(')')?) {
        ("knownfloatingpointnormalized" | "normalizenanandzero" | "isnull", inner) => Some(inner),
        ("cast", inner) => {
            let is_number = |kind: &str| ["int", "bigint", "double", "decimal"].iter().any(|own| kind.starts_with(own));
            inner.rsplit_once(" as ").filter(|(_, kind)| is_number(kind)).map(|(inner, _)| inner)
        }
        ("coalesce", inner) => {
            inner.rsplit_once(", ").filter(|(_, other)| ["", "0"].contains(other)).map(|(inner, _)| inner)
        }
        _ => None,
    });
    ordered.or(inner).map_or(key, unwrapped)
}

/// Whatever looks like a column, such as `id#12L`.
fn columns(text: &str) -> impl Iterator<Item = &str> {
    text.split([' ', '(', ')', '[', ']', ',']).filter(|word| {
        word.split_once('#').is_some_and(|(name, id)| {
            !name.is_empty() && name.chars().all(is_word) && id.trim_end_matches('L').parse::<u64>().is_ok()
        })
    })
}

fn name(column: &str) -> &str {
    column.split('#').next().unwrap_or_default()
}

/// The text before each alias that defines `column`.
fn aliases<'a>(operator: &'a Operator, column: &'a str) -> impl Iterator<Item = &'a str> {
    let ends = operator
        .text
        .match_indices(column)
        .filter(|(at, _)| operator.text[at + column.len()..].starts_with([',', ']']));
    ends.filter_map(|(at, _)| operator.text[..at].strip_suffix(" AS "))
}

/// Whether an alias of the operator defines `column`, or it is a scan that lists it.
fn makes(operator: &Operator, column: &str) -> bool {
    let listed = operator.text.split_once('[').filter(|_| is_source(operator)).and_then(|(_, rest)| {
        match operator.name.as_str() {
            "Scan JDBCRelation" => rest.split_once("] [").map(|(_, list)| list),
            _ => Some(rest),
        }
    });
    let is_range = operator.name == "Range" && name(column) == "id";
    is_range || listed.is_some_and(|list| items(list).contains(&column)) || aliases(operator, column).next().is_some()
}

fn is_constant(operator: &Operator, column: &str) -> bool {
    let mut before = aliases(operator, column).filter_map(|before| before.strip_suffix(name(column)));
    before.any(|before| before.ends_with('[') || before.ends_with(", ")) || is_pivoted(operator, name(column))
}

/// A pivot names its columns after its values, each with an aggregate's name if there are several.
fn is_pivoted(operator: &Operator, name: &str) -> bool {
    let lists = ["<=> ", "pivotfirst("].into_iter().flat_map(|mark| operator.text.split(mark).skip(1));
    let is_name = |value: &str| name.strip_prefix(value).is_some_and(|rest| rest.is_empty() || rest.starts_with('_'));
    operator.is_aggregate() && lists.flat_map(items).any(is_name)
}

fn is_source(operator: &Operator) -> bool {
    operator.inputs.is_empty() || operator.name.contains("Scan")
}

/// Whether the operator may make a column that its text does not define.
fn hides_columns(operator: &Operator) -> bool {
    let is_cut = operator.text.contains(" more field") || operator.text.len() + 4 > Operator::MOST_TEXT;
    let passes_on = operator.is_wrapper()
        || operator.is_join()
        || operator.name.ends_with("Exchange")
        || ["Project", "Filter", "Sort", "Window", "Union", "ColumnarToRow"].contains(&operator.name.as_str());
    is_cut || !passes_on && !operator.text.starts_with("FileScan") && operator.name != "Range"
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A chain of operators, from the top down.
    fn keys(texts: &[&str]) -> (Vec<String>, bool) {
        let operator = |(at, text): (usize, &&str)| Operator {
            name: text.split([' ', '(']).next().unwrap().to_owned(),
            text: (*text).to_owned(),
            inputs: Vec::from_iter((at + 1 < texts.len()).then_some(at + 1)),
            ..Operator::default()
        };
        let keys = Keys::of(&texts.iter().enumerate().map(operator).collect::<Vec<_>>(), 0);
        (keys.columns, keys.are_computed)
    }

    const SCAN: &str = "FileScan parquet t[id#1L,day#2] Batched: true, DataFilters: [(day#2 = ORDER#7)]";

    #[test]
    fn columns_are_found_under_what_spark_puts_around_them() {
        let exchange =
            "Exchange hashpartitioning(coalesce(id#1L, 0), isnull(id#1L), cast(day#2 as bigint), 200), [plan_id=#9]";
        assert_eq!(keys(&[exchange, SCAN]), (vec!["id".into(), "day".into()], false));
        assert_eq!(keys(&["SortMergeJoin(skew=true) [id#1L], [b#2], Inner", SCAN]).0, ["id"]);
        assert_eq!(keys(&["Exchange hashpartitioning(total#5, 8)", "HashAggregate(keys=[day#2])", SCAN]).0, ["total"]);
        assert_eq!(keys(&["Exchange hashpartitioning(id#1L, 8)", "Range (0, 9, step=1, splits=2)"]).0, ["id"]);
    }

    #[test]
    fn a_literal_that_looks_like_a_column_is_left_out() {
        for (key, below) in [
            ("coalesce(id#1L, ORDER#7, x)", "HashAggregate(keys=[id#1L])"),
            ("id#1L, ORDER#7", "Filter (day#2 = ORDER#7)"),
            ("concat(id#1L, a), ORDER#7, (b)", "Project [id#1L, ORDER#7 AS label#8]"),
            ("id#1L, ORDER#7", "Project [id#1L, ORDER AS ORDER#7]"),
            ("id#1L, ORDER#7", "SortAggregate(key=[id#1L], functions=[first(if ((c#3 <=> ORDER)) day#2 else null)])"),
            (
                "id#1L, ORDER_n#7",
                "HashAggregate(keys=[id#1L], functions=[pivotfirst(c#3, sum(day)#4L, A, ORDER, 0, 0)])",
            ),
        ] {
            assert_eq!(
                keys(&[&format!("Exchange hashpartitioning({key}, 8)"), below, SCAN]),
                (vec!["id".into()], true),
                "{key}"
            );
        }
    }

    #[test]
    fn a_join_is_plain_only_on_equal_columns() {
        let is_plain =
            |text: &str| Operator { text: format!("SortMergeJoin {text}"), ..Operator::default() }.is_plain_join();
        assert!(is_plain("[a#1, b#2L], [c#3, d#4L], LeftOuter"));
        let others =
            ["[a#1], [b#2], Inner, (c#3 < d#4)", "[a#1], [lower(b#2)], Inner", "[a#1], [b#2], ExistenceJoin(exists#3)"];
        assert!(!others.into_iter().any(is_plain));
    }
}
