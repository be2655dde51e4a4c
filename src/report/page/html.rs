//! One file that needs no network: the blocks as HTML, and the charts as SVG within it.

use std::io::{self, Write};

use super::Page;
use crate::report::chart::Canvas;
use crate::report::document::{Align, Block, Table};
use crate::report::text::html_text;

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:";

pub(super) fn write(page: &Page, out: &mut dyn Write) -> io::Result<()> {
    let title = match page.lead.first() {
        Some(Block::Title(title)) => html_text(title),
        _ => "skewsim".to_owned(),
    };
    writeln!(
        out,
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<link rel="icon" href="data:,">
<title>{title}</title>
<style>{}</style>
<main>
<header>"#,
        include_str!("page.css")
    )?;
    page.lead.iter().try_for_each(|lead| block(lead, out))?;
    writeln!(out, "</header>")?;
    page.charts.iter().flat_map(|chart| &chart.canvas).try_for_each(|canvas| figure(canvas, out))?;
    page.sections.iter().try_for_each(|section| block(section, out))?;
    writeln!(out, "</main>\n<div id=\"tip\" role=\"tooltip\" hidden></div>")?;
    writeln!(out, "<script>{}</script>\n</html>", include_str!("page.js"))
}

fn block(block: &Block, out: &mut dyn Write) -> io::Result<()> {
    match block {
        Block::Title(text) => writeln!(out, "<h1>{}</h1>", html_text(text)),
        Block::Heading(text) => writeln!(out, "<h2>{}</h2>", html_text(text)),
        Block::Paragraph(text) => writeln!(out, "<p>{}</p>", html_text(text)),
        Block::Code(lines) => code(lines.iter().map(String::as_str), out),
        Block::Source(_, source) => code(source.lines(), out),
        Block::Terms(terms) => {
            let term = |(term, text): &(String, String)| format!("<dt>{}<dd>{}\n", html_text(term), html_text(text));
            writeln!(out, "<dl>\n{}</dl>", terms.iter().map(term).collect::<String>())
        }
        Block::Table(rows) => table(rows, out),
    }
}

fn code<'a>(lines: impl Iterator<Item = &'a str>, out: &mut dyn Write) -> io::Result<()> {
    let code = lines.map(html_text).collect::<Vec<_>>().join("\n");
    writeln!(out, r#"<div class="code"><button>Copy</button><pre>{code}</pre></div>"#)
}

fn table(table: &Table, out: &mut dyn Write) -> io::Result<()> {
    let class = |align| match align {
        Align::Left => "",
        Align::Right => r#" class="figure""#,
        Align::Wrap => r#" class="words""#,
    };
    write!(out, r#"<div class="scroll"><table><thead><tr>"#)?;
    for (name, align) in &table.columns {
        write!(out, "<th{}><button>{}</button>", class(*align), html_text(name))?;
    }
    writeln!(out, "<tbody>")?;
    for (at, row) in table.rows.iter().enumerate() {
        write!(out, "<tr{}>", if table.marked == Some(at) { r#" class="marked""# } else { "" })?;
        for (cell, (_, align)) in row.iter().zip(&table.columns) {
            write!(out, "<td{}>{}", class(*align), html_text(cell))?;
        }
        writeln!(out)?;
    }
    writeln!(out, "</table></div>")
}

/// The title becomes a caption, which wraps on a phone, and the view is cut down to what is drawn under it.
fn figure(canvas: &Canvas, out: &mut dyn Write) -> io::Result<()> {
    let [title, subtitle] = [&canvas.title, &canvas.subtitle].map(|text| html_text(text));
    writeln!(out, "<figure><figcaption><b>{title}</b>{subtitle}</figcaption>")?;
    write!(out, r#"<div class="scroll"><svg viewBox="{}" role="img" aria-label="{title}">"#, canvas.body_view())?;
    canvas.write_svg(out)?;
    // No `<` may stand in a script element, or a name could end it.
    let tips = serde_json::to_string(&canvas.tips)?.replace('<', r"\u003c");
    writeln!(out, r#"</svg></div><script type="application/json">{tips}</script></figure>"#)
}
