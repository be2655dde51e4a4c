//! Text for people: written once as blocks, then laid out for a terminal or as Markdown.

use std::io::{self, Write};

use comfy_table::{CellAlignment, ColumnConstraint, ContentArrangement, ContentLineStyle, LineStyle, TableStyle};
use textwrap::{Options, WordSplitter};

use super::text::{markdown_text, printable};

/// Fixed, so that output is the same in a terminal, a pipe and a log.
const WIDTH: usize = 100;

/// Its text is raw. Each layout escapes it in its own way.
pub(super) enum Block {
    Title(String),
    Heading(String),
    Paragraph(String),
    /// Lines to be read or pasted as they are.
    Code(Vec<String>),
    /// A program in this language. It is never indented, so that Python can be pasted.
    Source(&'static str, String),
    /// Terms, each with its explanation.
    Terms(Vec<(String, String)>),
    Table(Table),
}

pub(super) struct Table {
    pub columns: Vec<(&'static str, Align)>,
    pub rows: Vec<Vec<String>>,
    /// The row to draw the eye to.
    pub marked: Option<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Align {
    Left,
    Right,
    /// Left, and wrapped in a terminal so that the table fits.
    Wrap,
}

pub(super) fn terminal(blocks: &[Block], out: &mut dyn Write) -> io::Result<()> {
    let mut gap = "";
    for block in blocks {
        let text = match block {
            Block::Title(text) | Block::Heading(text) | Block::Paragraph(text) => wrap(text, "", ""),
            Block::Code(lines) => join_lines(lines.iter().map(|line| format!("  {}", printable(line)))),
            Block::Source(_, code) => {
                join_lines([""].into_iter().chain(code.lines()).map(|line| printable(line).into()))
            }
            Block::Terms(terms) => terminal_terms(terms),
            Block::Table(table) => terminal_table(table),
        };
        writeln!(out, "{gap}{text}")?;
        gap = if matches!(block, Block::Heading(_)) { "" } else { "\n" };
    }
    Ok(())
}

pub(super) fn markdown(blocks: &[Block], out: &mut dyn Write) -> io::Result<()> {
    let blocks = blocks.iter().map(|block| match block {
        Block::Title(text) => format!("## {}", markdown_text(text)),
        Block::Heading(text) => format!("### {}", markdown_text(text)),
        Block::Paragraph(text) => markdown_text(text),
        Block::Code(lines) => fenced("text", lines.iter().map(String::as_str)),
        Block::Source(language, code) => fenced(language, code.lines()),
        Block::Terms(terms) => join_lines(
            terms.iter().map(|(term, text)| format!("- **{}**: {}", markdown_text(term), markdown_text(text))),
        ),
        Block::Table(table) => markdown_table(table),
    });
    writeln!(out, "{}", blocks.collect::<Vec<_>>().join("\n\n"))
}

fn fenced<'a>(language: &str, lines: impl Iterator<Item = &'a str>) -> String {
    let code = join_lines(lines.map(|line| printable(line).into_owned()));
    let longest_run = code.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}{language}\n{code}\n{fence}")
}

fn join_lines(lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().collect::<Vec<_>>().join("\n")
}

/// Never breaks a word, so that the names of settings and strategies can be copied and searched for.
fn wrap(text: &str, first: &str, others: &str) -> String {
    let options = Options::new(WIDTH).word_splitter(WordSplitter::NoHyphenation).break_words(false);
    textwrap::fill(&printable(text), options.initial_indent(first).subsequent_indent(others))
}

fn terminal_terms(terms: &[(String, String)]) -> String {
    let width = terms.iter().map(|(term, _)| printable(term).chars().count()).max().unwrap_or(0);
    let indent = " ".repeat(width + 4);
    join_lines(terms.iter().map(|(term, text)| wrap(text, &format!("  {:width$}  ", printable(term)), &indent)))
}

fn terminal_table(table: &Table) -> String {
    const STYLE: TableStyle = TableStyle::new()
        .header_lines(ContentLineStyle::none())
        .header_separator(LineStyle::none().fill('─'))
        .content_lines(ContentLineStyle::none());
    let mut grid = comfy_table::Table::new();
    grid.load_style(STYLE).set_content_arrangement(ContentArrangement::Dynamic).set_width(WIDTH as u16);
    grid.set_header([" "].into_iter().chain(table.columns.iter().map(|&(name, _)| name)));
    for (at, row) in table.rows.iter().enumerate() {
        let mark = if table.marked == Some(at) { "*" } else { " " };
        grid.add_row([mark.into()].into_iter().chain(row.iter().map(|cell| printable(cell))));
    }
    let aligns = [Align::Left].into_iter().chain(table.columns.iter().map(|&(_, align)| align));
    for (column, align) in grid.column_iter_mut().zip(aligns) {
        column.set_padding((column.index.saturating_sub(1).min(1) as u16 * 2, u16::from(column.index == 0)));
        column.set_cell_alignment(if align == Align::Right { CellAlignment::Right } else { CellAlignment::Left });
        if align != Align::Wrap {
            column.set_constraint(ColumnConstraint::ContentWidth);
        }
    }
    grid.trim_fmt()
}

fn markdown_table(table: &Table) -> String {
    let line = |cells: Vec<String>| format!("| {} |", cells.join(" | "));
    let header = table.columns.iter().map(|&(name, _)| name.to_owned());
    let rule = table.columns.iter().map(|&(_, align)| if align == Align::Right { "--:" } else { ":--" }.to_owned());
    let rows = table.rows.iter().enumerate().map(|(at, row)| {
        let cells = row.iter().map(|cell| match markdown_text(cell) {
            text if table.marked == Some(at) && !text.is_empty() => format!("**{text}**"),
            text => text,
        });
        line(cells.collect())
    });
    join_lines([line(header.collect()), line(rule.collect())].into_iter().chain(rows))
}
