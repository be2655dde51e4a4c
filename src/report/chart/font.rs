//! Measures and draws text in the font that is built into the program.

use std::sync::LazyLock;

use ab_glyph::{Font, FontRef, Glyph, GlyphId, point};
use plotters::style::RGBColor;

use crate::report::text::printable;

/// The fallbacks are no wider, so text that fits here fits in any viewer.
pub(super) const FAMILY: &str = "DejaVu Sans, Verdana, Arial, sans-serif";

static FACES: LazyLock<[FontRef; 2]> = LazyLock::new(|| {
    [dejavu::sans::regular(), dejavu::sans::bold()].map(|face| FontRef::try_from_slice(face).expect("a valid font"))
});

/// How text looks.
#[derive(Clone, Copy)]
pub(super) struct Pen {
    /// Pixels to the em.
    pub size: f64,
    pub bold: bool,
    pub colour: RGBColor,
}

impl Pen {
    pub const fn new(size: f64, colour: RGBColor) -> Self {
        Self { size, bold: false, colour }
    }

    pub const fn bold(self, bold: bool) -> Self {
        Self { bold, ..self }
    }

    pub const fn coloured(self, colour: RGBColor) -> Self {
        Self { colour, ..self }
    }

    pub fn width(self, text: &str) -> f64 {
        self.lay_out(text).last().map_or(0.0, |(_, _, right)| right)
    }

    /// The text, cut short with an ellipsis if it is wider than `width`.
    pub fn fit(self, text: &str, width: f64) -> String {
        let text = printable(text);
        if self.lay_out(&text).all(|(_, _, right)| right <= width + 0.5) {
            return text.into_owned();
        }
        let room = width - self.width("…");
        let kept = self.lay_out(&text).take_while(|&(_, _, right)| right <= room).count();
        format!("{}…", text.chars().take(kept).collect::<String>().trim_end())
    }

    /// Gives each pixel of the text and how much of it is covered. The text starts at `x` on the baseline `y`.
    pub fn rasterize(self, text: &str, (x, y): (f64, f64), mut plot: impl FnMut((i32, i32), f64)) {
        let face = self.face();
        let scale = (self.pixels_per_unit() as f32 * face.height_unscaled()).into();
        for (id, left, _) in self.lay_out(text) {
            let position = point((x + left) as f32, y.round() as f32);
            if let Some(outline) = face.outline_glyph(Glyph { id, scale, position }) {
                let corner = outline.px_bounds().min;
                outline
                    .draw(|x, y, cover| plot((corner.x as i32 + x as i32, corner.y as i32 + y as i32), cover.into()));
            }
        }
    }

    /// Each glyph with its left and right edge. A missing one gets the full em that a viewer's own font may need.
    fn lay_out(self, text: &str) -> impl Iterator<Item = (GlyphId, f64, f64)> {
        let (face, scale) = (self.face(), self.pixels_per_unit());
        text.chars().scan((None, 0.0), move |(previous, right), character| {
            let id = face.glyph_id(character);
            let kerning = previous.replace(id).map_or(0.0, |previous| face.kern_unscaled(previous, id));
            let left = *right + f64::from(kerning) * scale;
            *right = left + if id.0 == 0 { self.size } else { f64::from(face.h_advance_unscaled(id)) * scale };
            Some((id, left, *right))
        })
    }

    fn face(self) -> &'static FontRef<'static> {
        &FACES[usize::from(self.bold)]
    }

    fn pixels_per_unit(self) -> f64 {
        self.size / f64::from(self.face().units_per_em().unwrap_or(2048.0))
    }
}
