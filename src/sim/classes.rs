//! Tasks of about the same size, taken together so that cost follows sizes and not tasks.

use std::collections::BTreeMap;

#[derive(Debug, Clone, Copy)]
pub struct SizeClass {
    pub tasks: f64,
    pub mean: f64,
}

#[derive(Debug, Clone, Default)]
pub struct SizeClasses {
    pub classes: Vec<SizeClass>,
    /// The class of each task.
    pub of: Vec<u32>,
}

impl SizeClasses {
    /// Sizes within 3% share a class, or within more if that is needed to keep to `most` classes.
    pub fn new(sizes: &[f64], most: usize) -> Self {
        const FINEST: f64 = 0.03;
        const EMPTY: i32 = i32::MIN;
        let mut last = (0.0, EMPTY);
        let mut level = |size: f64| {
            if (size - last.0).abs() > last.0 * 1e-3 {
                last = (size, if size > 0.0 { (size.ln() / FINEST).round() as i32 } else { EMPTY });
            }
            last.1
        };
        let levels: Vec<i32> = sizes.iter().map(|&size| level(size)).collect();
        let mut class_of: BTreeMap<i32, u32> = levels.chunk_by(|a, b| a == b).map(|run| (run[0], 0)).collect();
        let fine: Vec<i32> = class_of.keys().copied().collect();
        let count = |shift: u32| fine.chunk_by(|a, b| a >> shift == b >> shift).count();
        let shift = (0..24).find(|&shift| count(shift) <= most).unwrap_or(24);
        for (class, run) in fine.chunk_by(|a, b| a >> shift == b >> shift).enumerate() {
            class_of.extend(run.iter().map(|&level| (level, class as u32)));
        }
        let of: Vec<u32> =
            levels.chunk_by(|a, b| a == b).flat_map(|run| std::iter::repeat_n(class_of[&run[0]], run.len())).collect();
        let mut classes = vec![SizeClass { tasks: 0.0, mean: 0.0 }; count(shift)];
        for (&class, size) in of.iter().zip(sizes) {
            classes[class as usize].tasks += 1.0;
            classes[class as usize].mean += size;
        }
        classes.iter_mut().for_each(|class| class.mean /= class.tasks);
        Self { classes, of }
    }
}
