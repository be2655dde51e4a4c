//! A report to hand on: a document with its charts, as one HTML file and as Markdown.

mod html;

use std::io::{self, Write};
use std::sync::Arc;

use super::chart::{self, Drawn};
use super::document::{self, Block};
use super::folder::{Content, Output};
use super::text::{executors_of, markdown_text, spark_on};
use crate::spark::Conf;

/// The answer comes first, then the charts, and then everything that has a heading.
struct Page {
    lead: Vec<Block>,
    charts: Vec<Drawn>,
    sections: Vec<Block>,
}

type Layout = fn(&Page, &mut dyn Write) -> io::Result<()>;

/// `STEM.html`, `STEM.md` and each chart's own files. Without `blocks`, those of an earlier run have to go.
pub(super) fn outputs<'a>(stem: &str, blocks: Option<Vec<Block>>, charts: Vec<Drawn>) -> Vec<Output<'a>> {
    let pictures = chart::files(&charts);
    let page = blocks.map(|blocks| Arc::new(Page::new(blocks, charts)));
    let layouts: [(&str, Layout); 2] = [("html", html::write), ("md", markdown)];
    let pages = layouts.map(|(extension, write)| Output {
        name: format!("{stem}.{extension}"),
        content: page.clone().map(|page| Box::new(move |out: &mut dyn Write| write(&page, out)) as Content),
    });
    pages.into_iter().chain(pictures).collect()
}

/// What every simulated result rests on, after what is particular to this one.
pub(super) fn assumptions(own: Vec<(String, String)>, seed: u64, costs: &str, notes: &[String]) -> [Block; 2] {
    let times = format!(
        "Simulated by skewsim {} with seed {seed}, and not measured. A range is meant to hold four real runs in five.",
        env!("CARGO_PKG_VERSION")
    );
    let notes = notes.iter().map(|note| ("note".to_owned(), note.clone()));
    let terms =
        own.into_iter().chain([("times".to_owned(), times), ("costs".to_owned(), costs.to_owned())]).chain(notes);
    [Block::Heading("Assumptions".to_owned()), Block::Terms(terms.collect())]
}

/// The input's own cluster, in a few words.
pub(super) fn setup(conf: &Conf) -> String {
    let executors = executors_of(conf.executors, conf.executor_cores, conf.executor_memory);
    spark_on(conf.version, &executors, conf.dynamic_allocation)
}

impl Page {
    fn new(mut lead: Vec<Block>, charts: Vec<Drawn>) -> Self {
        let sections = lead.split_off(lead.iter().take_while(|block| !matches!(block, Block::Heading(_))).count());
        // A terminal shows the answer last, next to the prompt. A page is read from the top.
        if let Some(answer) = lead.iter().position(|block| matches!(block, Block::Paragraph(_))).filter(|&at| at > 0) {
            lead[1..=answer].rotate_right(1);
        }
        Self { lead, charts, sections }
    }
}

fn markdown(page: &Page, out: &mut dyn Write) -> io::Result<()> {
    document::markdown(&page.lead, out)?;
    for Drawn { name, canvas } in &page.charts {
        if let Some(canvas) = canvas {
            writeln!(out, "\n![{}]({name}.png)", markdown_text(&canvas.title))?;
        }
    }
    writeln!(out)?;
    document::markdown(&page.sections, out)
}
