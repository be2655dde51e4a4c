//! The row count of every key in a column.

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use rand::{Rng, RngExt};
use rayon::prelude::*;

use super::{Code, Count, NULL};

/// Consecutive keys that belong to one class.
#[derive(Debug, Clone, Copy)]
pub struct Span {
    pub start: Code,
    pub keys: u64,
    pub class: u32,
}

impl Span {
    pub fn end(&self) -> Code {
        self.start + Code::from(self.keys)
    }
}

/// Keys that have the same count.
#[derive(Debug, Clone, Copy)]
pub struct Class {
    pub keys: f64,
    pub count: Count,
}

impl Class {
    pub fn rows(&self) -> f64 {
        self.keys * self.count.rows
    }
}

/// Some keys, all but some, or those on one side of a value.
#[derive(Debug, Clone, PartialEq)]
pub enum KeySet {
    Only(Vec<Code>),
    Except(Vec<Code>),
    /// The values under this one, without NULL.
    Below(Code),
    /// All others: this value, those over it, and NULL.
    NotBelow(Code),
}

impl KeySet {
    pub fn not_null() -> Self {
        Self::Except(vec![NULL])
    }

    pub fn contains(&self, code: Code) -> bool {
        match self {
            Self::Only(codes) => codes.contains(&code),
            Self::Below(bound) => code != NULL && code < *bound,
            Self::Except(_) | Self::NotBelow(_) => !self.complement().contains(code),
        }
    }

    pub fn listed(&self) -> &[Code] {
        match self {
            Self::Only(codes) | Self::Except(codes) => codes,
            Self::Below(_) | Self::NotBelow(_) => &[],
        }
    }

    pub fn complement(&self) -> Self {
        match self {
            Self::Only(codes) => Self::Except(codes.clone()),
            Self::Except(codes) => Self::Only(codes.clone()),
            Self::Below(bound) => Self::NotBelow(*bound),
            Self::NotBelow(bound) => Self::Below(*bound),
        }
    }
}

/// Keys in ascending spans, each of which points to its class.
///
/// A billion Zipf keys take about a thousand spans. A histogram takes a span for each key but has few
/// classes, and most operations read only the classes.
#[derive(Debug, Clone, Default)]
pub struct Distribution {
    spans: Arc<Vec<Span>>,
    classes: Vec<Class>,
    /// The keys and rows up to the end of each span.
    running: OnceLock<Vec<[f64; 2]>>,
}

impl Distribution {
    /// From `(first key, keys, count of each)`, ascending and without overlap.
    pub fn from_ranges(ranges: impl IntoIterator<Item = (Code, u64, Count)>) -> Self {
        let (mut spans, mut classes) = (Vec::new(), Vec::new());
        for (start, keys, count) in ranges.into_iter().filter(|&(_, keys, count)| keys > 0 && count.rows > 0.0) {
            spans.push(Span { start, keys, class: classes.len() as u32 });
            classes.push(Class { keys: keys as f64, count });
        }
        Self::new(spans.into(), classes)
    }

    /// From known counts in any order. A key that is listed twice has the sum.
    pub fn from_counts(mut counts: Vec<(Code, f64)>) -> Self {
        counts.par_sort_by_key(|&(code, _)| code);
        let (mut spans, mut classes) = (Vec::with_capacity(counts.len()), Vec::<Class>::new());
        let mut class_of = HashMap::default();
        for listed in counts.chunk_by(|a, b| a.0 == b.0) {
            let rows: f64 = listed.iter().map(|&(_, rows)| rows).sum();
            let class = *class_of.entry(rows.to_bits()).or_insert_with(|| {
                classes.push(Class { keys: 0.0, count: Count::exactly(rows) });
                classes.len() as u32 - 1
            });
            classes[class as usize].keys += 1.0;
            spans.push(Span { start: listed[0].0, keys: 1, class });
        }
        Self::new(spans.into(), classes)
    }

    fn new(spans: Arc<Vec<Span>>, classes: Vec<Class>) -> Self {
        Self { spans, classes, running: OnceLock::new() }
    }

    pub fn spans(&self) -> &[Span] {
        &self.spans
    }

    pub fn classes(&self) -> &[Class] {
        &self.classes
    }

    pub fn count(&self, span: &Span) -> Count {
        self.classes[span.class as usize].count
    }

    pub fn count_of(&self, code: Code) -> Count {
        let span = self.spans.get(self.spans.partition_point(|span| span.end() <= code));
        span.filter(|span| span.start <= code).map_or_else(Count::default, |span| self.count(span))
    }

    pub fn rows(&self) -> f64 {
        self.classes.iter().map(Class::rows).sum()
    }

    /// The expected number of keys that have a row.
    pub fn distinct(&self) -> f64 {
        self.classes.iter().map(|class| class.keys * class.count.any()).sum()
    }

    pub fn is_unique(&self) -> bool {
        self.classes.iter().all(|class| class.count.rows <= class.count.any() * (1.0 + 1e-9))
    }

    /// The rows of the most frequent key.
    pub fn peak(&self) -> f64 {
        self.classes.iter().map(|class| class.count.rows).fold(0.0, f64::max)
    }

    pub fn most_frequent(&self) -> Code {
        let peak = self.peak();
        self.spans.iter().find(|span| self.count(span).rows >= peak).map_or(NULL, |span| span.start)
    }

    /// Up to `most` keys with at least `rows` rows each, largest first.
    pub fn heaviest(&self, rows: f64, most: usize) -> Vec<(Code, f64)> {
        let mut spans: Vec<&Span> = self.spans.iter().filter(|span| self.count(span).rows >= rows.max(1e-9)).collect();
        spans.sort_by(|a, b| self.count(b).rows.total_cmp(&self.count(a).rows));
        let keys =
            spans.into_iter().flat_map(|span| (span.start..span.end()).map(|code| (code, self.count(span).rows)));
        keys.take(most).collect()
    }

    pub fn map(&self, change: impl Fn(Count) -> Count) -> Self {
        let classes = self.classes.iter().map(|class| Class { count: change(class.count), ..*class });
        Self::new(self.spans.clone(), classes.collect())
    }

    pub fn select(&self, set: &KeySet) -> Self {
        let listed = Self::from_counts(set.listed().iter().map(|&code| (code, 1.0)).collect());
        match set {
            KeySet::Only(_) => {
                Self::from_ranges(listed.spans.iter().map(|span| (span.start, 1, self.count_of(span.start))))
            }
            KeySet::Except(_) => {
                self.zip(&listed).map(|pair| if pair.counts[1].rows > 0.0 { Count::default() } else { pair.counts[0] })
            }
            KeySet::Below(bound) | KeySet::NotBelow(bound) => {
                let halves = self.spans.iter().flat_map(|span| {
                    let cut = (*bound).clamp(span.start, span.end());
                    [span.start..cut, cut..span.end()]
                        .map(|keys| (keys.start, (keys.end - keys.start) as u64, self.count(span)))
                });
                Self::from_ranges(halves.filter(|&(start, ..)| set.contains(start)))
            }
        }
    }

    /// The least and the greatest key, NULL aside.
    pub fn extent(&self) -> Option<[Code; 2]> {
        let mut spans = self.spans.iter().filter(|span| span.start != NULL && self.count(span).rows > 0.0);
        let first = spans.next()?;
        Some([first.start, spans.next_back().unwrap_or(first).end() - 1])
    }

    /// The counts of `floor(key / width)`.
    pub fn coarsened(&self, width: Code) -> Self {
        let mut ranges: Vec<(Code, u64, f64)> = Vec::new();
        for span in self.spans.iter() {
            let mut at = span.start;
            while at < span.end() {
                let (bucket, into) = if at == NULL { (NULL, 0) } else { (at.div_euclid(width), at.rem_euclid(width)) };
                // Whole buckets go as one range, and a part of one by itself.
                let whole = if into == 0 { (span.end() - at) / width } else { 0 };
                let keys = if whole > 0 { width } else { (width - into).min(span.end() - at) };
                let rows = self.count(span).rows * keys as f64;
                match ranges.last_mut().filter(|last| last.0 == bucket) {
                    Some(last) => last.2 += rows,
                    None => ranges.push((bucket, whole.max(1) as u64, rows)),
                }
                at += keys * whole.max(1);
            }
        }
        Self::from_ranges(ranges.into_iter().map(|(start, keys, rows)| (start, keys, Count::drawn(rows))))
    }

    pub fn plus(&self, other: &Self) -> Self {
        self.zip(other).map(|pair| pair.counts[0].plus(pair.counts[1]))
    }

    /// Lines two columns up by key.
    pub fn zip(&self, other: &Self) -> Zipped {
        let sides = [self, other];
        let (mut spans, mut pairs) = (Vec::with_capacity(self.spans.len().max(other.spans.len())), Vec::<Pair>::new());
        let (mut pair_of, mut last) = (HashMap::default(), (0, 0));
        let (mut next, mut reached) = ([0, 0], NULL);
        loop {
            let ahead = [0, 1].map(|side| sides[side].spans.get(next[side]));
            let Some(start) = ahead.iter().flatten().map(|span| span.start.max(reached)).min() else { break };
            let edges = ahead.iter().flatten().map(|span| if span.start > start { span.start } else { span.end() });
            reached = edges.min().unwrap_or(start);
            let here = ahead.map(|span| span.filter(|span| span.start <= start));
            let classes = here.map(|span| span.map_or(0, |span| u64::from(span.class) + 1));
            let name = classes[0] << 33 | classes[1] << 1 | u64::from(start == NULL);
            if last.0 != name {
                let class = *pair_of.entry(name).or_insert_with(|| {
                    let counts =
                        [0, 1].map(|side| here[side].map_or_else(Count::default, |span| sides[side].count(span)));
                    pairs.push(Pair { keys: 0.0, counts, is_null: start == NULL });
                    pairs.len() as u32 - 1
                });
                last = (name, class);
            }
            let class = last.1;
            let keys = (reached - start) as u64;
            pairs[class as usize].keys += keys as f64;
            spans.push(Span { start, keys, class });
            for side in [0, 1] {
                next[side] += usize::from(here[side].is_some_and(|span| span.end() == reached));
            }
        }
        Zipped { spans: spans.into(), pairs }
    }

    /// The key that holds the row at `position` in key order, and the share of its rows that come before.
    pub fn key_at(&self, position: f64) -> (Code, f64) {
        self.locate(1, position)
    }

    /// The key of a random row.
    pub fn draw_row(&self, rng: &mut impl Rng) -> Code {
        self.draw(1, rng)
    }

    /// A random key, however many rows it has.
    pub fn draw_key(&self, rng: &mut impl Rng) -> Code {
        self.draw(0, rng)
    }

    fn draw(&self, measure: usize, rng: &mut impl Rng) -> Code {
        let total = self.running().last().map_or(0.0, |sums| sums[measure]);
        self.locate(measure, total * rng.random::<f64>()).0
    }

    fn locate(&self, measure: usize, position: f64) -> (Code, f64) {
        let running = self.running();
        let index = running.partition_point(|sums| sums[measure] <= position);
        let Some(span) = self.spans.get(index) else {
            return self.spans.last().map_or((NULL, 0.0), |span| (span.end() - 1, 1.0));
        };
        let before = index.checked_sub(1).map_or(0.0, |index| running[index][measure]);
        let keys = (position - before) / (running[index][measure] - before) * span.keys as f64;
        let whole = (keys as u64).min(span.keys - 1);
        (span.start + Code::from(whole), (keys - whole as f64).clamp(0.0, 1.0))
    }

    fn running(&self) -> &[[f64; 2]] {
        self.running.get_or_init(|| {
            let add = |sums: &mut [f64; 2], span: &Span| {
                let (keys, rows) = (span.keys as f64, self.count(span).rows);
                *sums = [sums[0] + keys * rows.min(1.0), sums[1] + keys * rows];
                Some(*sums)
            };
            self.spans.iter().scan([0.0; 2], add).collect()
        })
    }
}

/// Keys that have the same count in each of two columns.
#[derive(Debug, Clone, Copy)]
pub struct Pair {
    pub keys: f64,
    pub counts: [Count; 2],
    pub is_null: bool,
}

/// Two columns lined up by key. The class of a span is an index into `pairs`.
#[derive(Debug)]
pub struct Zipped {
    pub spans: Arc<Vec<Span>>,
    pub pairs: Vec<Pair>,
}

impl Zipped {
    pub fn map(&self, combine: impl FnMut(&Pair) -> Count) -> Distribution {
        self.with_counts(self.pairs.iter().map(combine))
    }

    /// The distribution in which each pair's keys have the count given for it.
    pub fn with_counts(&self, counts: impl Iterator<Item = Count>) -> Distribution {
        let classes = self.pairs.iter().zip(counts).map(|(pair, count)| Class { keys: pair.keys, count });
        Distribution::new(self.spans.clone(), classes.collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn zipping_cuts_spans_where_either_side_changes() {
        let left = Distribution::from_ranges([(0, 10, Count::exactly(2.0))]);
        let right = Distribution::from_counts(vec![(12, 5.0), (3, 7.0), (NULL, 1.0)]);
        let sum = left.plus(&right);
        let rows = [NULL, 2, 3, 4, 10, 12].map(|code| sum.count_of(code).rows);
        assert_eq!((rows, sum.rows()), ([1.0, 2.0, 9.0, 2.0, 0.0, 5.0], 33.0));
    }

    #[test]
    fn a_bound_and_its_complement_share_out_every_row() {
        let counts = Distribution::from_ranges([(NULL, 1, Count::exactly(7.0)), (0, 10, Count::exactly(2.0))]);
        let rows = [KeySet::Below(3), KeySet::NotBelow(3)].map(|set| counts.select(&set).rows());
        assert_eq!(rows, [6.0, 21.0]);
    }

    #[test]
    fn coarsening_adds_up_the_keys_of_each_bucket() {
        let ranges = [(NULL, 1, 5.0), (-3, 25, 1.0), (23, 1, 100.0)];
        let counts = Distribution::from_ranges(ranges.map(|(start, keys, rows)| (start, keys, Count::exactly(rows))));
        let rows = [NULL, -1, 0, 1, 2, 3].map(|code| counts.coarsened(10).count_of(code).rows);
        assert_eq!(rows, [5.0, 3.0, 10.0, 10.0, 102.0, 0.0]);
    }

    #[test]
    fn a_position_falls_inside_a_key() {
        let counts = Distribution::from_counts(vec![(5, 10.0), (9, 40.0)]);
        assert_eq!((counts.key_at(5.0), counts.key_at(20.0)), ((5, 0.5), (9, 0.25)));
    }
}
