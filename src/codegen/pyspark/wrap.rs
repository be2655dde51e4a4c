//! Breaks a long Python expression at its brackets.

use crate::codegen::WIDTH;

/// `code` on lines that fit after `indent` columns, as far as its brackets allow.
pub fn wrapped(code: &str, indent: usize) -> String {
    if indent + code.len() < WIDTH || code.contains('\n') {
        return code.to_owned();
    }
    let length = |marks: &Vec<usize>| marks[marks.len() - 1] - marks[0];
    let Some(marks) = outer_brackets(code).into_iter().max_by_key(length).filter(|marks| length(marks) > 1) else {
        return code.to_owned();
    };
    let (open, close) = (marks[0], marks[marks.len() - 1]);
    let items = marks.windows(2).map(|pair| wrapped(code[pair[0] + 1..pair[1]].trim_start(), indent + 4));
    // There is no comma after the last, which would make a tuple of a bracketed value.
    let inside = textwrap::indent(&items.collect::<Vec<_>>().join(",\n"), "    ");
    format!("{}\n{inside}\n{}", &code[..=open], wrapped(&code[close..], indent))
}

/// For each pair of brackets that is within no other: where it opens, where its own commas are, and where it closes.
fn outer_brackets(code: &str) -> Vec<Vec<usize>> {
    let (mut pairs, mut marks, mut depth, mut is_text) = (Vec::new(), Vec::new(), 0, false);
    let mut characters = code.char_indices();
    while let Some((at, c)) = characters.next() {
        match c {
            '\\' => drop(characters.next()),
            '"' => is_text = !is_text,
            _ if is_text => {}
            '(' | '[' => {
                marks.extend((depth == 0).then_some(at));
                depth += 1;
            }
            ',' if depth == 1 => marks.push(at),
            ')' | ']' if depth == 1 => {
                marks.push(at);
                pairs.push(std::mem::take(&mut marks));
                depth = 0;
            }
            ')' | ']' if depth > 1 => depth -= 1,
            _ => {}
        }
    }
    pairs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_brackets_are_broken_and_text_is_not() {
        let code = r#"f(1).g("a, (\" b", h(2, 3)).k()"#;
        assert_eq!(wrapped(code, 0), code);
        assert_eq!(wrapped(code, WIDTH - 20), "f(1).g(\n    \"a, (\\\" b\",\n    h(2, 3)\n).k()");
    }
}
