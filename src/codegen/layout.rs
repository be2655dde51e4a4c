//! The one-time job that stores a table again: in fewer files, in folders, or in order.

use super::names::Namer;
use super::program::{Action, Program, Shuffle, Sink, Source};
use super::translate::Translation;
use crate::spark::value::KeyType;
use crate::workload::{Table, Workload};

const ONCE: &str = "Run this part once. It stores a copy of the table under a new name, and fails if that name is \
    taken. Whatever adds rows to the table has to add them to the copy from then on.";
const EMPTY_TEXT: &str = " A folder cannot be named after an empty string, so Spark reads those values back as NULL.";

/// The table that the job reads `table`'s rows from.
pub fn stored_name(job: &Workload, table: &Table) -> String {
    if !table.access.is_rewritten {
        return table.name.clone();
    }
    let suffix = match (&table.access.partitioned_by, &table.sorted_by) {
        (_, Some(_)) => "sorted",
        (Some(_), None) => "partitioned",
        (None, None) => "compacted",
    };
    let (database, own) = table.name.split_at(table.name.rfind('.').map_or(0, |dot| dot + 1));
    let mut namer = Namer::default();
    job.tables().iter().filter_map(|other| other.name.strip_prefix(database)).for_each(|name| namer.reserve(name));
    format!("{database}{}", namer.fresh(&format!("{own}_{suffix}")))
}

pub fn program(job: &Workload, table: &Table) -> Program {
    let mut translation = Translation::new(job);
    let read = translation.add(&table.name, Action::Read(Source::Table(table.name.clone())), Vec::new());
    translation.variables.reserve(&table.name);
    let (files, folders) =
        (u32::try_from(table.files.count()).ok(), Vec::from_iter(table.access.partitioned_by.clone()));
    let last = match table.sorted_by.as_ref().filter(|order| !folders.contains(order)) {
        Some(order) => {
            let by = [&folders[..], std::slice::from_ref(order)].concat();
            let ranges = translation.shuffle(read, Shuffle::Range, files, by.clone());
            translation.add("ordered", Action::SortWithin(ranges, by), Vec::new())
        }
        None if folders.is_empty() => translation.shuffle(read, Shuffle::Hash, files, Vec::new()),
        // AQE cuts a large folder's rows into several files, and a plain shuffle gives each folder one.
        None if table.files.count() > table.folders() && job.conf.adaptive => {
            translation.shuffle(read, Shuffle::Rebalance, None, folders.clone())
        }
        None => translation.shuffle(read, Shuffle::Hash, None, folders.clone()),
    };
    translation.program.steps[last].name = translation.variables.fresh("laid_out");
    let has_text_folders = folders.iter().any(|name| table.key(name).is_some_and(|key| key.kind == KeyType::String));
    Program {
        preface: Some(format!("{ONCE}{}", if has_text_folders { EMPTY_TEXT } else { "" })),
        sink: Sink::NewTable { name: stored_name(job, table), by: folders },
        ..translation.program
    }
}
