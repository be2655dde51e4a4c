//! What charts of lines share: the plot's place, its frame, the key to the lines and the labels of marked points.

use plotters::style::text_anchor::HPos;
use plotters::style::{RGBColor, WHITE};

use super::axis::Axis;
use super::canvas::{Area, BODY, Canvas};
use super::theme::{GREY, INK, LABEL, NOTE};

pub(super) const LINE: f64 = 4.0;

pub(super) struct Plot {
    pub area: Area,
    pub x: Axis,
    pub y: Axis,
    /// Where labels already stand.
    taken: Vec<Area>,
}

impl Plot {
    /// Draws the key above the plot, and the axes with their captions.
    pub fn new(
        canvas: &mut Canvas,
        key: &[(&str, RGBColor)],
        (x, across): (Axis, &str),
        (y, up): (Axis, &str),
    ) -> Self {
        let top = legend(canvas, key) + 50.0;
        let area = Area { left: BODY.left + 90.0, top, right: BODY.right - 30.0, bottom: BODY.bottom - 64.0 };
        x.grid_x(canvas, area);
        y.grid_y(canvas, area);
        x.label_x(canvas, area, across);
        y.label_y(canvas, area);
        canvas.text(up, (BODY.left, top - 28.0), HPos::Left, NOTE);
        canvas.fill(Area { top: area.bottom, bottom: area.bottom + 2.0, ..area }, GREY);
        Self { area, x, y, taken: Vec::new() }
    }

    pub fn place(&self, (x, y): (f64, f64)) -> (f64, f64) {
        (self.x.x(x, self.area), self.y.y(y, self.area))
    }

    /// Keeps labels off a line through these pixels.
    pub fn keep_clear(&mut self, line: &[(f64, f64)]) {
        for pair in line.windows(2) {
            let (dx, dy) = (pair[1].0 - pair[0].0, pair[1].1 - pair[0].1);
            let steps = (dx.hypot(dy) / 12.0).ceil();
            let along = (0..steps as u32).map(|step| f64::from(step) / steps);
            self.taken
                .extend(along.map(|share| Area::around((pair[0].0 + share * dx, pair[0].1 + share * dy), 2.0, 2.0)));
        }
    }

    /// Rings a point, and names it in the nearest place that is free.
    pub fn mark(&mut self, canvas: &mut Canvas, at: (f64, f64), colour: RGBColor, text: &str) {
        let (pen, inside) = (LABEL.bold(true), self.area);
        let width = pen.width(&pen.fit(text, inside.width() / 2.0));
        let places = [30.0, -30.0, 62.0, -62.0, 94.0, -94.0].into_iter().flat_map(|rise| {
            [1.0, -1.0, 0.0].map(|side| Area::around((at.0 + side * (width / 2.0 + 10.0), at.1 - rise), width, 28.0))
        });
        let fits = |place: &Area| place.left > inside.left && place.right < BODY.right && place.bottom < inside.bottom;
        let clashes = |place: &Area| self.taken.iter().filter(|taken| taken.meets(place)).map(Area::width).sum::<f64>();
        let Some(place) = places.filter(fits).min_by_key(|place| clashes(place) as u32) else { return };
        let nearest = (at.0.clamp(place.left, place.right), at.1.clamp(place.top, place.bottom));
        if (nearest.1 - at.1).abs() > 20.0 {
            canvas.line(&[at, nearest], 2.0, GREY);
        }
        for (radius, colour) in [(12, INK), (9, WHITE), (7, colour)] {
            canvas.dot(at, radius, colour);
        }
        canvas.text_within(text, (place.left, place.centre().1), HPos::Left, pen, width);
        self.taken.extend([place, Area::around(at, 24.0, 24.0)]);
    }
}

/// Names the colours in rows from the top of the chart, and returns the height at which they end.
pub(super) fn legend(canvas: &mut Canvas, entries: &[(&str, RGBColor)]) -> f64 {
    const KEY: f64 = 28.0;
    const SPACE: f64 = 30.0;
    const ROW: f64 = 30.0;
    if entries.is_empty() {
        return BODY.top;
    }
    let widest = BODY.width() / entries.len().div_ceil(3).max(2) as f64 - KEY - SPACE;
    let (mut x, mut y) = (BODY.left, BODY.top + 6.0);
    for &(name, colour) in entries {
        if x + KEY + NOTE.width(&NOTE.fit(name, widest)) > BODY.right {
            (x, y) = (BODY.left, y + ROW);
        }
        canvas.fill(Area::around((x + 9.0, y), 18.0, 18.0), colour);
        x += KEY + canvas.text_within(name, (x + KEY, y), HPos::Left, NOTE.coloured(INK), widest) + SPACE;
    }
    y + ROW / 2.0
}
