//! The winner's time over two axes of a sweep. Further axes stand at the best point.

use plotters::style::text_anchor::HPos;
use plotters::style::{RGBColor, WHITE};

use super::canvas::{Area, BODY, Canvas};
use super::sweep_lines::{tip, title};
use super::theme::{GRID, INK, LABEL, NOTE, ORANGE, VERMILION};
use crate::analysis::Status;
use crate::analysis::sweep::Sweep;
use crate::report::figures::titled;
use crate::units::Seconds;

/// Of an axis's values, no more than this are drawn.
const MOST_CELLS: usize = 60;
/// From the fastest to the slowest.
const RAMP: [RGBColor; 3] = [RGBColor(0xea, 0xf4, 0xfb), RGBColor(0x56, 0xb4, 0xe9), RGBColor(0x08, 0x3a, 0x66)];

pub(super) fn draw(sweep: &Sweep, [across, up]: [usize; 2]) -> Option<Canvas> {
    let (best, _) = sweep.best?;
    let [columns, rows] = [across, up].map(|axis| {
        let (count, own) = (sweep.axes[axis].values.len(), sweep.place(best, axis));
        let step = count.div_ceil(MOST_CELLS);
        Vec::from_iter((own % step..count).step_by(step))
    });
    let corner = sweep.line(sweep.line(best, across)[0], up)[0];
    let point =
        |column: usize, row: usize| corner + columns[column] * sweep.stride(across) + rows[row] * sweep.stride(up);
    let won =
        |point: usize| sweep.points[point].winner.and_then(|at| Some((at, sweep.points[point].cells[at].wall()?)));
    let grid: Vec<_> = (0..columns.len()).flat_map(|column| (0..rows.len()).map(move |row| (column, row))).collect();
    let walls = || grid.iter().filter_map(|&(column, row)| Some(won(point(column, row))?.1));
    let (least, most) = (walls().reduce(f64::min)?, walls().reduce(f64::max)?);

    let whose = match &sweep.strategies[..] {
        [only] => format!("wall time with {only}"),
        _ => "the winner's wall time; the winner changes across an orange line".to_owned(),
    };
    let mut canvas =
        Canvas::new(&title(sweep), &format!("{}: {whose}", titled(&sweep.name, sweep.shortfall.is_some())));
    let plot =
        Area { left: BODY.left + 110.0, top: BODY.top + 44.0, right: BODY.right - 140.0, bottom: BODY.bottom - 64.0 };
    let (width, height) = (plot.width() / columns.len() as f64, plot.height() / rows.len() as f64);
    let area = |column: usize, row: usize| {
        Area::around(
            (plot.left + (column as f64 + 0.5) * width, plot.bottom - (row as f64 + 0.5) * height),
            width,
            height,
        )
    };
    for &(column, row) in &grid {
        let (point, area) = (point(column, row), area(column, row));
        let failed = sweep.points[point].cells.iter().position(|cell| cell.status == Status::Fails);
        canvas.tip(area, tip(sweep, point, sweep.points[point].winner.or(failed).unwrap_or(0)));
        match won(point) {
            Some((winner, wall)) => {
                let name = (sweep.strategies.len() > 1).then(|| sweep.strategies[winner].as_str());
                cell(&mut canvas, area, (wall / least).ln() / (most / least).ln().max(0.1), Seconds(wall), name);
            }
            None => {
                canvas.fill(area, GRID);
                let text = if failed.is_some() { "✕" } else { "–" };
                canvas.text_within(text, area.centre(), HPos::Center, NOTE.coloured(VERMILION), width);
            }
        }
    }
    for &(column, row) in &grid {
        let (own, area) = (won(point(column, row)), area(column, row));
        let differs = |other: usize| own.zip(won(other)).is_some_and(|(own, other)| own.0 != other.0);
        if column > 0 && differs(point(column - 1, row)) {
            canvas.fill(Area::around((area.left, area.centre().1), 4.0, height + 4.0), ORANGE);
        }
        if row > 0 && differs(point(column, row - 1)) {
            canvas.fill(Area::around((area.centre().0, area.bottom), width + 4.0, 4.0), ORANGE);
        }
    }
    let fastest = sweep.best.map(|(_, strategy)| strategy);
    for &(column, row) in &grid {
        let (point, area) = (point(column, row), area(column, row));
        if point == best {
            outline(&mut canvas, area);
        } else if sweep.knees.iter().any(|knee| knee.point == point && Some(knee.strategy) == fastest) {
            knee(&mut canvas, (area.left + 12.0_f64.min(width / 2.0), area.top + 12.0_f64.min(height / 2.0)));
        }
    }

    let value = |axis: usize, place: usize| sweep.axes[axis].values[place].text.as_str();
    let widest = columns.iter().map(|&place| NOTE.width(value(across, place))).fold(0.0, f64::max);
    for (column, &place) in columns.iter().enumerate().step_by(((widest + 16.0) / width).ceil() as usize) {
        canvas.text(value(across, place), (area(column, 0).centre().0, plot.bottom + 20.0), HPos::Center, NOTE);
    }
    for (row, &place) in rows.iter().enumerate().step_by((26.0 / height).ceil() as usize) {
        canvas.text_within(value(up, place), (plot.left - 12.0, area(0, row).centre().1), HPos::Right, NOTE, 140.0);
    }
    canvas.text(&sweep.axes[across].name, (plot.centre().0, plot.bottom + 50.0), HPos::Center, NOTE);
    canvas.text_within(&sweep.axes[up].name, (BODY.left, BODY.top + 20.0), HPos::Left, NOTE, plot.width());
    key(&mut canvas, plot, least, most.max(least * 0.1_f64.exp()));
    Some(canvas)
}

fn shade(share: f64) -> RGBColor {
    let (from, to, share) =
        if share < 0.5 { (RAMP[0], RAMP[1], 2.0 * share) } else { (RAMP[1], RAMP[2], 2.0 * share - 1.0) };
    let mix = |from: u8, to: u8| (f64::from(from) + share * (f64::from(to) - f64::from(from))).round() as u8;
    RGBColor(mix(from.0, to.0), mix(from.1, to.1), mix(from.2, to.2))
}

/// With as much text as fits.
fn cell(canvas: &mut Canvas, area: Area, share: f64, wall: Seconds, name: Option<&str>) {
    canvas.fill(area, shade(share));
    let (colour, (x, y)) = (if share > 0.68 { WHITE } else { INK }, area.centre());
    let pen = if area.width() > 110.0 { LABEL } else { NOTE }.coloured(colour);
    let name = name.filter(|_| area.height() >= 50.0 && area.width() >= 100.0);
    if area.height() >= 24.0 && area.width() > pen.width("88.8 min") + 6.0 {
        canvas.text(&wall.to_string(), (x, y - if name.is_some() { 12.0 } else { 0.0 }), HPos::Center, pen);
    }
    if let Some(name) = name {
        canvas.text_within(name, (x, y + 12.0), HPos::Center, NOTE.coloured(colour), area.width() - 8.0);
    }
}

fn outline(canvas: &mut Canvas, area: Area) {
    let Area { left, top, right, bottom } = area;
    canvas.line(&[(left, top), (right, top), (right, bottom), (left, bottom), (left, top)], 4.0, INK);
}

fn knee(canvas: &mut Canvas, at: (f64, f64)) {
    canvas.dot(at, 8, WHITE);
    canvas.dot(at, 6, VERMILION);
}

fn key(canvas: &mut Canvas, plot: Area, least: f64, most: f64) {
    const STEPS: u32 = 40;
    let (left, top, height) = (plot.right + 24.0, plot.top + 10.0, 360.0);
    for step in 0..STEPS {
        let share = (f64::from(step) + 0.5) / f64::from(STEPS);
        canvas.fill(
            Area::around((left + 12.0, top + (1.0 - share) * height), 24.0, height / f64::from(STEPS)),
            shade(share),
        );
    }
    for share in [0.0, 0.5, 1.0] {
        let time = Seconds(least * (most / least).powf(share));
        canvas.text(&time.to_string(), (left + 34.0, top + (1.0 - share) * height), HPos::Left, NOTE);
    }
    let row = |row: f64| top + height + 50.0 + 36.0 * row;
    outline(canvas, Area::around((left + 12.0, row(0.0)), 20.0, 20.0));
    knee(canvas, (left + 12.0, row(1.0)));
    canvas.text("✕", (left + 12.0, row(2.0)), HPos::Center, NOTE.coloured(VERMILION));
    for (at, name) in [(0.0, "best"), (1.0, "knee"), (2.0, "fails")] {
        canvas.text(name, (left + 34.0, row(at)), HPos::Left, NOTE);
    }
}
