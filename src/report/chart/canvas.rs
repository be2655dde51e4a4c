//! A slide-sized drawing, kept as a list of shapes so that its SVG and its PNG are the same picture.

use std::io::{self, Write};

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::font::{FAMILY, Pen};
use super::theme::{SUBTITLE, TITLE};
use crate::report::text::printable;

const SIZE: (u32, u32) = (1600, 900);

/// What is left for the chart under the title.
pub(super) const BODY: Area = Area { left: 60.0, top: 150.0, right: 1540.0, bottom: 870.0 };

/// In pixels from the top left corner.
#[derive(Clone, Copy)]
pub(super) struct Area {
    pub left: f64,
    pub top: f64,
    pub right: f64,
    pub bottom: f64,
}

impl Area {
    pub fn spanning((left, right): (f64, f64), (top, bottom): (f64, f64)) -> Self {
        Self { left, top, right, bottom }
    }

    pub fn around((x, y): (f64, f64), width: f64, height: f64) -> Self {
        Self::spanning((x - width / 2.0, x + width / 2.0), (y - height / 2.0, y + height / 2.0))
    }

    pub fn width(&self) -> f64 {
        self.right - self.left
    }

    pub fn height(&self) -> f64 {
        self.bottom - self.top
    }

    pub fn meets(&self, other: &Self) -> bool {
        self.left < other.right && other.left < self.right && self.top < other.bottom && other.top < self.bottom
    }

    pub fn centre(&self) -> (f64, f64) {
        (self.left.midpoint(self.right), self.top.midpoint(self.bottom))
    }
}

type Pixel = (i32, i32);

enum Shape {
    Rectangle([Pixel; 2], RGBColor),
    Polygon(Vec<Pixel>, RGBColor),
    Dot(Pixel, u32, RGBColor),
    Line(Vec<Pixel>, f64, RGBColor),
}

struct Label {
    text: String,
    /// The anchor's x, and the y of the middle of a lower-case letter.
    at: Pixel,
    anchor: HPos,
    pen: Pen,
}

/// Labels lie over all shapes.
#[derive(Default)]
pub(in crate::report) struct Canvas {
    pub title: String,
    pub subtitle: String,
    /// What a page shows when the pointer is on or near `left, top, right, bottom`. Later ones lie on top.
    pub tips: Vec<(i32, i32, i32, i32, String)>,
    shapes: Vec<Shape>,
    labels: Vec<Label>,
}

impl Canvas {
    /// The title should state the finding, and the subtitle what is drawn.
    pub fn new(title: &str, subtitle: &str) -> Self {
        let mut canvas = Self { title: title.to_owned(), subtitle: subtitle.to_owned(), ..Self::default() };
        for (text, pen, y) in [(title, TITLE, 64.0), (subtitle, SUBTITLE, 110.0)] {
            let shrink = (0.98 * BODY.width() / pen.width(text)).clamp(0.75, 1.0);
            let pen = Pen { size: (pen.size * shrink).floor(), ..pen };
            canvas.text_within(text, (BODY.left, y), HPos::Left, pen, BODY.width());
        }
        canvas
    }

    /// Covers at least a pixel each way, so that nothing vanishes.
    pub(super) fn fill(&mut self, area: Area, colour: RGBColor) {
        let (from, to) = (pixel((area.left, area.top)), pixel((area.right, area.bottom)));
        self.shapes.push(Shape::Rectangle([from, (to.0.max(from.0 + 1), to.1.max(from.1 + 1))], colour));
    }

    pub fn polygon(&mut self, corners: impl IntoIterator<Item = (f64, f64)>, colour: RGBColor) {
        let mut corners: Vec<_> = corners.into_iter().map(pixel).collect();
        corners.dedup();
        self.shapes.push(Shape::Polygon(corners, colour));
    }

    pub fn dot(&mut self, centre: (f64, f64), radius: u32, colour: RGBColor) {
        self.shapes.push(Shape::Dot(pixel(centre), radius, colour));
    }

    pub fn line(&mut self, through: &[(f64, f64)], width: f64, colour: RGBColor) {
        self.shapes.push(Shape::Line(through.iter().copied().map(pixel).collect(), width, colour));
    }

    /// Lines of text for a page to show on hovering. The first is their heading.
    pub(super) fn tip(&mut self, area: Area, text: String) {
        let (from, to) = (pixel((area.left, area.top)), pixel((area.right, area.bottom)));
        let lines: Vec<_> = text.lines().map(printable).collect();
        self.tips.push((from.0, from.1, to.0, to.1, lines.join("\n")));
    }

    /// An SVG `viewBox` around what is drawn under the title.
    pub fn body_view(&self) -> String {
        const MARGIN: f64 = 16.0;
        let (left, top) = (BODY.left - MARGIN, BODY.top - MARGIN);
        format!("{left} {top} {} {}", BODY.width() + 2.0 * MARGIN, BODY.height() + 2.0 * MARGIN)
    }

    /// Writes text whose length is known to be modest, centred on the height `at.1`, and returns its width.
    pub(super) fn text(&mut self, text: &str, at: (f64, f64), anchor: HPos, pen: Pen) -> f64 {
        self.text_within(text, at, anchor, pen, BODY.width())
    }

    /// Like `text`, but shortens it to `width`.
    pub(super) fn text_within(&mut self, text: &str, at: (f64, f64), anchor: HPos, pen: Pen, width: f64) -> f64 {
        let text = pen.fit(text, width);
        let width = pen.width(&text);
        self.labels.push(Label { text, at: pixel((at.0, at.1 + 0.07 * pen.size)), anchor, pen });
        width
    }

    pub fn write_svg(&self, out: &mut dyn Write) -> io::Result<()> {
        /// plotters divides a font's size by this for SVG.
        const LINE_HEIGHT: f64 = 1.24;
        let mut svg = String::new();
        {
            let page = SVGBackend::with_string(&mut svg, SIZE).into_drawing_area();
            self.draw_shapes(&page, false)?;
            for Label { text, at, anchor, pen } in &self.labels {
                let weight = if pen.bold { FontStyle::Bold } else { FontStyle::Normal };
                let font = FontDesc::new(FAMILY.into(), pen.size * LINE_HEIGHT, weight);
                let style = font.color(&pen.colour).pos(Pos::new(*anchor, VPos::Center));
                page.draw_text(text, &style, *at).map_err(failed)?;
            }
            page.present().map_err(failed)?;
        }
        out.write_all(svg.as_bytes())
    }

    pub fn write_png(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut pixels = vec![0; 3 * (SIZE.0 * SIZE.1) as usize];
        {
            let page = BitMapBackend::with_buffer(&mut pixels, SIZE).into_drawing_area();
            self.draw_shapes(&page, true)?;
            self.labels.iter().try_for_each(|label| label.paint(&page))?;
        }
        let mut encoder = png::Encoder::new(out, SIZE.0, SIZE.1);
        encoder.set_color(png::ColorType::Rgb);
        encoder.set_compression(png::Compression::Balanced);
        encoder.set_filter(png::Filter::Up);
        let mut image = encoder.write_header()?;
        image.write_image_data(&pixels)?;
        Ok(image.finish()?)
    }

    fn draw_shapes<B: DrawingBackend>(&self, page: &DrawingArea<B, Shift>, is_bitmap: bool) -> io::Result<()> {
        page.fill(&WHITE).map_err(failed)?;
        let draw = |shape: &Shape| match shape {
            Shape::Rectangle([from, to], colour) => page.draw(&Rectangle::new([*from, *to], colour.filled())),
            Shape::Polygon(corners, colour) => page.draw(&Polygon::new(corners.clone(), colour)),
            Shape::Dot(centre, radius, colour) => page.draw(&Circle::new(*centre, *radius, colour.filled())),
            Shape::Line(through, width, colour) if is_bitmap => {
                let mut pixels = through.windows(2).flat_map(|ends| stroke(ends[0], ends[1], *width));
                pixels.try_for_each(|(at, cover)| page.draw_pixel(at, &colour.mix(cover)))
            }
            Shape::Line(through, width, colour) => {
                page.draw(&PathElement::new(through.clone(), colour.stroke_width(*width as u32)))
            }
        };
        self.shapes.iter().try_for_each(draw).map_err(failed)
    }
}

impl Label {
    /// plotters' own bitmap text drops each glyph's side bearing, which spaces the letters unevenly.
    fn paint(&self, page: &DrawingArea<BitMapBackend, Shift>) -> io::Result<()> {
        const HALF_X_HEIGHT: f64 = 0.273;
        let before = match self.anchor {
            HPos::Left => 0.0,
            HPos::Center => 0.5,
            HPos::Right => 1.0,
        };
        let x = f64::from(self.at.0) - before * self.pen.width(&self.text);
        let baseline = f64::from(self.at.1) + HALF_X_HEIGHT * self.pen.size;
        let mut result = Ok(());
        self.pen.rasterize(&self.text, (x, baseline), |at, cover| {
            if cover > 0.0 && result.is_ok() {
                result = page.draw_pixel(at, &self.pen.colour.mix(cover.min(1.0)));
            }
        });
        result.map_err(failed)
    }
}

/// The pixels of a line, and how much of each it covers. plotters' own thick lines are jagged.
fn stroke(from: Pixel, to: Pixel, width: f64) -> impl Iterator<Item = (Pixel, f64)> {
    let (dx, dy, reach) = (f64::from(to.0 - from.0), f64::from(to.1 - from.1), width as i32);
    let around = move |a: i32, b: i32| a.min(b) - reach..=a.max(b) + reach;
    let pixels = around(from.0, to.0).flat_map(move |x| around(from.1, to.1).map(move |y| (x, y)));
    pixels.filter_map(move |at| {
        let (x, y) = (f64::from(at.0 - from.0), f64::from(at.1 - from.1));
        let along = ((x * dx + y * dy) / (dx * dx + dy * dy).max(1.0)).clamp(0.0, 1.0);
        let cover = width / 2.0 + 0.5 - ((x - along * dx).powi(2) + (y - along * dy).powi(2)).sqrt();
        (cover > 0.0).then_some((at, cover.min(1.0)))
    })
}

/// Stays on the page, even for a coordinate that is not a number.
fn pixel((x, y): (f64, f64)) -> Pixel {
    ((x.round() as i32).clamp(0, SIZE.0 as i32 - 1), (y.round() as i32).clamp(0, SIZE.1 as i32 - 1))
}

fn failed(error: impl ToString) -> io::Error {
    io::Error::other(error.to_string())
}
