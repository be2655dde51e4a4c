//! How a table is read, and the part of it that the job keeps.

use super::columns::{Column, Content};
use super::program::{Action, Source};
use super::translate::Translation;
use super::{jdbc, layout};
use crate::units::counted;
use crate::workload::{Between, Join, Language, NodeId, Op, Origin, Selection, Table};

const RDD: &str = "This stands for your own RDD code. Spark cannot see into it, and reads every row and column.";

impl Translation<'_> {
    /// The step that names the table's rows.
    pub fn read(&mut self, table: &Table) -> usize {
        let is_stream = table.access.trigger.is_some();
        let source = match &table.access.origin {
            Origin::Generated => return self.numbers(table),
            Origin::Jdbc(read) => Source::Database(jdbc::source(table, read)),
            Origin::Files if is_stream => Source::Stream(table.name.clone()),
            Origin::Files => Source::Table(layout::stored_name(self.job, table)),
        };
        self.add(&table.name, Action::Read(source), self.table_columns(table))
    }

    /// The step that has the rows of `read` as the job's operators see them.
    pub fn scan(&mut self, table: &Table, read: usize) -> usize {
        let input = if table.access.origin == Origin::Generated { self.generated(table, read) } else { read };
        // Generated rows are made with the selected columns alone.
        let selection = table.access.select.as_ref().filter(|_| input == read);
        let (columns, note) = match selection {
            Some(selection) => self.selected(input, selection),
            None => (self.columns[input].clone(), None),
        };
        match table.access.rdd {
            Some(language) => {
                let kept = selection.map(|_| columns.iter().flat_map(Column::parts).collect());
                let action = Action::Rdd { input, in_python: language == Language::Python, kept };
                let added = self.add(&self.name_after(input, "mapped"), action, columns);
                self.program.steps[added].note = Some(note.map_or(RDD.to_owned(), |note| format!("{RDD} {note}")));
                added
            }
            None if selection.is_some() => {
                let values = columns.into_iter().map(|column| (column.clone(), column.value()));
                self.select(input, "needed", values.collect(), note)
            }
            None => input,
        }
    }

    /// The keys, the ends of the intervals that the job joins on, and the payload.
    pub fn table_columns(&self, table: &Table) -> Vec<Column> {
        let key = |(name, key): &(String, _)| Column { name: name.clone(), content: Content::Key(Clone::clone(key)) };
        let mut columns: Vec<Column> = table.keys.iter().map(key).collect();
        for name in self.range_joins(table).flat_map(|(_, between)| [&between.start, &between.end]) {
            if columns.iter().all(|column| column.name != *name) {
                columns.push(Column { name: name.clone(), content: Content::Bound });
            }
        }
        let payload = Column { name: self.names.get(&table.payload_name()), content: Content::Payload };
        columns.extend(table.payload.as_ref().map(|_| payload));
        columns
    }

    /// The joins whose intervals are the rows of `table`.
    pub fn range_joins(&self, table: &Table) -> impl Iterator<Item = (NodeId, &Between)> {
        self.live.iter().filter_map(move |&node| match (&self.job[node].op, &self.job[node].inputs[..]) {
            (Op::Join(Join { between: Some(between), .. }), &[_, right]) => {
                (self.job.leading_table(right).name == table.name).then_some((node, between))
            }
            _ => None,
        })
    }

    /// The columns of `input` with the payload cut down to `selection`, and a note if its columns have no names.
    fn selected(&self, input: usize, selection: &Selection) -> (Vec<Column>, Option<String>) {
        let mut columns = self.columns[input].clone();
        let is_new = |name: &&String| columns.iter().all(|column| column.name != **name);
        let parts = selection.names.iter().filter(is_new).cloned().collect();
        let mut note = None;
        match columns.last_mut().filter(|column| matches!(column.content, Content::Payload)) {
            Some(payload) if selection.names.is_empty() && selection.columns > 0 => {
                let needed = counted(selection.columns as usize, "other column");
                note = Some(format!("In place of {}, list the {needed} that the job needs.", payload.name));
            }
            Some(payload) => payload.content = Content::Bundle(parts),
            None => {}
        }
        (columns, note)
    }
}
