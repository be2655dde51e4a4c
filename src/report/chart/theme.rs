//! The look that all charts share. The hues are Okabe and Ito's, which colour-blind readers can tell apart.

use plotters::style::RGBColor;

use super::font::Pen;

pub(super) const BLUE: RGBColor = RGBColor(0x00, 0x72, 0xb2);
pub(super) const ORANGE: RGBColor = RGBColor(0xe6, 0x9f, 0x00);
pub(super) const VERMILION: RGBColor = RGBColor(0xd5, 0x5e, 0x00);
pub(super) const SKY: RGBColor = RGBColor(0x56, 0xb4, 0xe9);
pub(super) const GREEN: RGBColor = RGBColor(0x00, 0x9e, 0x73);
pub(super) const PURPLE: RGBColor = RGBColor(0xcc, 0x79, 0xa7);
const YELLOW: RGBColor = RGBColor(0xf0, 0xe4, 0x42);
pub(super) const SERIES: [RGBColor; 7] = [SKY, GREEN, ORANGE, BLUE, PURPLE, VERMILION, YELLOW];

pub(super) const INK: RGBColor = RGBColor(0x1c, 0x21, 0x28);
pub(super) const MUTED: RGBColor = RGBColor(0x5c, 0x66, 0x70);
pub(super) const GREY: RGBColor = RGBColor(0xb4, 0xbc, 0xc5);
pub(super) const GRID: RGBColor = RGBColor(0xe6, 0xe9, 0xed);
pub(super) const PANEL: RGBColor = RGBColor(0xf5, 0xf6, 0xf8);

pub(super) const TITLE: Pen = Pen::new(36.0, INK).bold(true);
pub(super) const SUBTITLE: Pen = Pen::new(21.0, MUTED);
pub(super) const HEADING: Pen = Pen::new(23.0, INK).bold(true);
pub(super) const LABEL: Pen = Pen::new(21.0, INK);
pub(super) const NOTE: Pen = Pen::new(18.0, MUTED);

/// The colour, half way to white.
pub(super) fn pale(RGBColor(red, green, blue): RGBColor) -> RGBColor {
    let lighten = |channel: u8| 255 - ((255 - u16::from(channel)) / 2) as u8;
    RGBColor(lighten(red), lighten(green), lighten(blue))
}
