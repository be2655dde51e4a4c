//! Turns any number of tasks into a bounded number of strips on a timeline.

use crate::run::Run;

/// Keeps an SVG of two timelines under 300 KB.
const MOST_STRIPS: usize = 1300;
const MOST_LANES: usize = 128;
const MOST_COLUMNS: usize = 640;

pub(super) struct Occupancy {
    /// A lane is one slot, or several neighbouring ones.
    pub lanes: usize,
    pub strips: Vec<Strip>,
    /// Whether each strip is one task.
    pub exact: bool,
}

pub(super) struct Strip {
    pub lane: usize,
    /// In seconds.
    pub span: (f64, f64),
    /// An index into the run's stages.
    pub stage: usize,
    /// Under half of the lane's slots are at work.
    pub sparse: bool,
}

#[derive(Clone, Copy, Default)]
struct Cell {
    /// In slot-columns.
    busy: f64,
    /// The stage of the task that covers the most of the cell, and how much that is.
    leader: Option<(usize, f64)>,
}

impl Occupancy {
    /// `horizon` is the time at the end of the axis.
    pub fn new(run: &Run, horizon: f64) -> Self {
        let slots = run.slots.max(1) as usize;
        if slots <= MOST_LANES && run.tasks().nth(MOST_STRIPS).is_none() {
            let strips = run.stages.iter().enumerate().flat_map(|(stage, tasks)| {
                let tasks = tasks.tasks.iter();
                tasks.map(move |t| Strip { lane: t.slot as usize, span: (t.start.0, t.end.0), stage, sparse: false })
            });
            return Self { lanes: slots, strips: strips.collect(), exact: true };
        }
        let (mut lanes, mut columns) = (slots.div_ceil(slots.div_ceil(MOST_LANES)), MOST_COLUMNS);
        loop {
            let strips = binned(run, lanes, columns, horizon);
            if strips.len() <= MOST_STRIPS {
                return Self { lanes, strips, exact: false };
            }
            (lanes, columns) = (lanes.div_ceil(2), columns * 3 / 4);
        }
    }
}

pub(super) fn lane(slot: u32, run: &Run, lanes: usize) -> usize {
    (slot as usize * lanes / run.slots.max(1) as usize).min(lanes - 1)
}

fn binned(run: &Run, lanes: usize, columns: usize, horizon: f64) -> Vec<Strip> {
    let column_time = horizon / columns as f64;
    let mut cells = vec![Cell::default(); lanes * columns];
    for (index, stage) in run.stages.iter().enumerate() {
        for task in &stage.tasks {
            let row = &mut cells[lane(task.slot, run, lanes) * columns..][..columns];
            let (start, end) = (task.start.0 / column_time, task.end.0 / column_time);
            for (column, cell) in row.iter_mut().enumerate().take(end.ceil() as usize).skip(start as usize) {
                let covered = end.min(column as f64 + 1.0) - start.max(column as f64);
                cell.busy += covered;
                if cell.leader.is_none_or(|(_, most)| covered > most) {
                    cell.leader = Some((index, covered));
                }
            }
        }
    }

    let slots_per_lane = f64::from(run.slots) / lanes as f64;
    let look = |cell: &Cell| cell.leader.map(|(stage, _)| (stage, cell.busy < 0.5 * slots_per_lane));
    let mut strips = Vec::new();
    for (lane, row) in cells.chunks(columns).enumerate() {
        let mut start = 0.0;
        for alike in row.chunk_by(|a, b| look(a) == look(b)) {
            let span = (start, start + alike.len() as f64 * column_time);
            strips.extend(look(&alike[0]).map(|(stage, sparse)| Strip { lane, span, stage, sparse }));
            start = span.1;
        }
    }
    strips
}
