//! The `join` step.

use super::chain::{Chain, key_names};
use super::field::{At, Fault, Names, given, refuse_others};
use super::format::{self, How, Step};
use crate::spark::join::{Hint, JoinType};
use crate::workload::{Between, Column, Expr, Join, Op, Table};

impl Chain<'_> {
    pub fn join(&mut self, step: &Step) -> Result<(), Fault> {
        let with =
            step.with.as_ref().ok_or_else(|| step.op.refuse("the join has no right side", "name a table in `with`"))?;
        let from = self.tables.named(with)?;
        let scan = with.read(|_| self.job.push(Op::Source(from.clone()), &[]))?;
        let steps = step.with_steps.as_deref().map_or(&[][..], Vec::as_slice);
        let mut right = Chain { job: self.job, tables: self.tables, from, end: scan }.follow(steps)?;

        let on = key_names(self.columns(), &step.on)?;
        let how = join_type(step, &on)?;
        let theirs = &self.job[right].columns;
        let with_on = key_names(theirs, if step.with_on.is_some() { &step.with_on } else { &step.on })?;
        let written = |names: &At<Names>| names.0.len();
        if let Some(names) = step.with_on.as_ref().filter(|names| Some(written(names)) != step.on.as_ref().map(written))
        {
            return Err(names.refuse("`with_on` and `on` differ in length", "name the same keys in the same order"));
        }
        if with_on.len() != on.len() {
            let hint = "profile both tables with --key a,b, or both with --key a --key b";
            return Err(with.refuse("only one side's key columns were measured together", hint));
        }
        let join = Join {
            on,
            between: self.between(step, from)?,
            how,
            null_safe: step.null_safe.as_deref() == Some(&true),
            hints: [None, step.hint.as_deref().copied().map(hint)],
        };
        if let Some(renaming) = renaming(&join, &with_on, self.columns(), theirs, with) {
            right = with.read(|_| self.job.push(renaming, &[right]))?;
        }
        let joined = self.job.push(Op::Join(join), &[self.end, right]);
        self.end = joined
            .map_err(|problem| step.on.as_ref().map_or(step.op.blame(problem.clone()), |on| on.blame(problem)))?;
        match step.bucketed.as_ref().filter(|bucketed| ***bucketed) {
            Some(bucketed) => bucketed.read(|_| self.job.bucket_join(self.end).map(drop)),
            None => Ok(()),
        }
    }

    fn between(&self, step: &Step, right: &Table) -> Result<Option<Between>, Fault> {
        let Some(ends) = &step.between else {
            let taken = ["with", "on", "with_on", "how", "hint", "null_safe", "with_steps", "cpu", "wait"];
            return refuse_others("a join without `between`", &given!(step, column, matches, bucketed), &taken)
                .map(|()| None);
        };
        let taken = ["with", "column", "between", "matches", "bucketed", "how", "hint", "with_steps", "cpu", "wait"];
        refuse_others("a range join", &given!(step, on, with_on, null_safe), &taken)?;
        let column =
            step.column.as_ref().ok_or_else(|| ends.refuse("nothing lies between them", "name a key in `column`"))?;
        self.ranged(column)?;
        let [start, end] = (**ends).clone();
        if start == end || [&start, &end].iter().any(|name| self.columns().iter().any(|own| own.name == **name)) {
            return Err(ends.refuse("the two ends need names of their own", "use two that the left side does not have"));
        }
        let matches = step.matches.as_ref().map_or(Ok(1.0), |matches| matches.between("matches", 0.0..=right.rows))?;
        Ok(Some(Between { column: column.to_string(), start, end, matches }))
    }
}

fn join_type(step: &Step, on: &[String]) -> Result<JoinType, Fault> {
    let how = step.how.as_deref().copied().unwrap_or(How::Inner);
    if how == How::Cross {
        let keyed = given!(step, on, with_on, null_safe, between);
        refuse_others("a cross join", &keyed, &["with", "hint", "with_steps", "cpu", "wait"])?;
    } else if on.is_empty() && step.between.is_none() {
        return Err(step.op.refuse("the join has no key", "name one with `on`, or say `how = \"cross\"`"));
    }
    Ok(match how {
        How::Inner | How::Cross => JoinType::Inner,
        How::Left => JoinType::Left,
        How::Right => JoinType::Right,
        How::Full => JoinType::Full,
        How::Semi => JoinType::Semi,
        How::Anti => JoinType::Anti,
    })
}

fn hint(hint: format::Hint) -> Hint {
    match hint {
        format::Hint::Broadcast => Hint::Broadcast,
        format::Hint::Merge => Hint::Merge,
        format::Hint::ShuffleHash => Hint::ShuffleHash,
        format::Hint::ShuffleReplicateNl => Hint::ShuffleReplicateNl,
    }
}

/// The project, if one is needed, that gives the right side's keys the left's names and its other columns free ones.
fn renaming(join: &Join, with_on: &[String], left: &[Column], right: &[Column], table: &str) -> Option<Op> {
    let mut taken = [left, right].concat();
    let mut outputs: Vec<(String, &String)> = join.on.iter().cloned().zip(with_on).collect();
    for column in right.iter().filter(|column| !join.how.is_filter() && !with_on.contains(&column.name)) {
        let mut name = column.name.clone();
        if left.iter().any(|ours| ours.name == name) {
            let qualified = format!("{table}.{}", name.strip_prefix(&format!("{table}.")).unwrap_or(&name));
            name = Column::free_name(&qualified, &taken);
            taken.push(Column { name: name.clone(), key: None });
        }
        outputs.push((name, &column.name));
    }
    let renames = outputs.iter().any(|(name, source)| name != *source);
    renames
        .then(|| Op::Project(outputs.into_iter().map(|(name, source)| (name, Expr::Column(source.clone()))).collect()))
}
