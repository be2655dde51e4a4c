//! What the user can name: the built-in scenarios and the strategies.

use std::io::{self, Write};

use serde::Serialize;

use super::columns::Value;
use super::document::{self, Block};
use super::{Format, csv, json};

#[derive(Debug, Serialize)]
pub struct Catalogue {
    pub scenarios: Vec<Entry>,
    pub strategies: Vec<Entry>,
}

#[derive(Debug, Serialize)]
pub struct Entry {
    pub name: String,
    pub summary: String,
}

impl Catalogue {
    pub fn print(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        match format {
            Format::Table => document::terminal(&self.blocks(), out),
            Format::Markdown => document::markdown(&self.blocks(), out),
            Format::Json => json::write(self, out),
            Format::Csv => {
                let kinds = [("scenario", &self.scenarios), ("strategy", &self.strategies)];
                let rows = kinds.into_iter().flat_map(|(kind, entries)| {
                    entries.iter().map(move |entry| [kind, &entry.name, &entry.summary].map(Value::from))
                });
                csv::write(["kind", "name", "summary"], rows, out)
            }
        }
    }

    fn blocks(&self) -> [Block; 4] {
        let terms = |entries: &[Entry]| {
            Block::Terms(entries.iter().map(|entry| (entry.name.clone(), entry.summary.clone())).collect())
        };
        [
            Block::Heading("Built-in scenarios".to_owned()),
            terms(&self.scenarios),
            Block::Heading("Strategies".to_owned()),
            terms(&self.strategies),
        ]
    }
}
