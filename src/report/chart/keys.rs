//! The key column that holds the job up, or else the most skewed: its top keys, and every key's rows by rank.

use plotters::style::text_anchor::HPos;

use super::axis::Axis;
use super::canvas::{Area, BODY, Canvas};
use super::theme::{BLUE, HEADING, INK, LABEL, NOTE, SKY, pale};
use crate::analysis::KeyFrequency;
use crate::report::figures::Report;
use crate::report::text::percent;
use crate::units::{Rows, three_digits};

pub(super) const TOP_KEYS: usize = 12;
const PLOT_TOP: f64 = BODY.top + 60.0;
const PLOT_BOTTOM: f64 = BODY.bottom - 64.0;

pub(super) fn draw(report: &Report) -> Option<Canvas> {
    of(straggler(report).or(report.comparison.keys.first()).filter(|key| key.rows >= 1.0)?)
}

pub(super) fn of(key: &KeyFrequency) -> Option<Canvas> {
    let (_, most) = *key.top.first()?;
    let nulls = if key.nulls > 0.0 { format!(", {} NULL", percent(key.nulls / key.rows)) } else { String::new() };
    let [rows, distinct] = [key.rows, key.distinct].map(Rows::rounded);
    let subtitle = format!("{}: {rows} rows, {distinct} distinct{nulls}", column(key));
    let mut canvas = Canvas::new(&title(key, most), &subtitle);
    top_keys(&mut canvas, key, most, Area::spanning((BODY.left, 740.0), (PLOT_TOP, PLOT_BOTTOM)));
    rank_curve(&mut canvas, key, most, Area::spanning((880.0, BODY.right - 20.0), (PLOT_TOP, PLOT_BOTTOM)));
    Some(canvas)
}

fn straggler<'a>(report: &Report<'a>) -> Option<&'a KeyFrequency> {
    let hot = report.baseline()?.totals.as_ref()?.run.straggling_stage()?.hot_key.as_ref()?;
    report.comparison.keys.iter().find(|key| key.column == hot.column)
}

fn column(key: &KeyFrequency) -> String {
    format!("{}.{}", key.table, key.column)
}

fn title(key: &KeyFrequency, most: f64) -> String {
    let (share, over_mean) = (percent(most / key.rows), most * key.distinct / key.rows);
    match over_mean {
        _ if most == key.nulls => format!("NULL holds {share} of the rows of {}", column(key)),
        ..1.5 if key.distinct >= 2.0 => format!("The keys of {} are even", column(key)),
        ..1.5 => format!("One key holds {share} of the rows"),
        ..1000.0 => format!("One key holds {share} of the rows, {} times the average", three_digits(over_mean)),
        _ => format!("One key holds {share} of the rows, {} times the average", Rows::rounded(over_mean)),
    }
}

fn top_keys(canvas: &mut Canvas, key: &KeyFrequency, most: f64, area: Area) {
    canvas.text("Most frequent keys", (area.left, BODY.top + 22.0), HPos::Left, HEADING);
    let top = listed(key);
    let names = top.iter().map(|(name, _)| LABEL.width(&LABEL.fit(name, 230.0))).fold(0.0, f64::max);
    let (left, height) = (area.left + names + 16.0, (area.height() / top.len().max(6) as f64).floor());
    let share = |rows: f64| percent(rows / key.rows);
    let count = |rows: f64| format!("{} rows", Rows::rounded(rows));
    let room = area.right - left - LABEL.width(&share(most)) - NOTE.width(&count(most)) - 24.0;
    for (rank, (name, rows)) in top.iter().enumerate() {
        let y = area.top + (rank as f64 + 0.5) * height;
        let end = left + (room * rows / most).max(2.0);
        canvas.text_within(name, (left - 16.0, y), HPos::Right, LABEL, names);
        canvas.fill(
            Area::spanning((left, end), (y - 0.3 * height, y + 0.3 * height)),
            if *rows == most { BLUE } else { SKY },
        );
        let x = end + 12.0 + canvas.text(&share(*rows), (end + 12.0, y), HPos::Left, LABEL);
        canvas.text(&count(*rows), (x + 12.0, y + 1.0), HPos::Left, NOTE);
    }
}

/// The top keys, with one row for all the rest if those have equal counts.
fn listed(key: &KeyFrequency) -> Vec<(String, f64)> {
    let mut top = key.top[..key.top.len().min(TOP_KEYS)].to_vec();
    if let Some(&(keys, fewest)) = key.curve.last()
        && let Some(first) = top.iter().position(|&(_, rows)| rows == fewest).filter(|_| keys > TOP_KEYS as f64)
    {
        top.truncate(first);
        top.push((
            format!("each of {}{}", Rows::rounded(keys - first as f64), if first > 0 { " more" } else { "" }),
            fewest,
        ));
    }
    top
}

fn rank_curve(canvas: &mut Canvas, key: &KeyFrequency, most: f64, plot: Area) {
    let Some(&(last_rank, fewest)) = key.curve.last() else { return };
    canvas.text("Rows of every key (log scale)", (plot.left - 60.0, BODY.top + 22.0), HPos::Left, HEADING);
    let (ranks, rows) = (Axis::log_count(1.0, last_rank), Axis::log_count(fewest / 2.0, 1.5 * most));
    let place = |&(rank, count): &(f64, f64)| (ranks.x(rank, plot), rows.y(count, plot).min(plot.bottom - 4.0));
    ranks.grid_x(canvas, plot);
    rows.grid_y(canvas, plot);
    let mut curve: Vec<_> = key.curve.iter().map(place).collect();
    curve.dedup_by(|next, kept| next.0 - kept.0 < 2.0 && next.1 - kept.1 < 2.0);
    let floor = [(ranks.x(last_rank, plot), plot.bottom), (plot.left, plot.bottom)];
    canvas.polygon(curve.iter().copied().chain(floor), pale(SKY));
    canvas.fill(Area { top: plot.bottom, bottom: plot.bottom + 2.0, ..plot }, INK);
    for point in curve {
        canvas.dot(point, 4, BLUE);
    }
    ranks.label_x(canvas, plot, "keys, from the most frequent (log scale)");
    rows.label_y(canvas, plot);
}
