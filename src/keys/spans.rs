//! A column's keys in order, apart from their counts.
//!
//! Operators change the counts far more often than the keys. So what takes a pass over millions of listed keys is
//! worked out here, once for all the candidates of a comparison.

use std::ops::Deref;
use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};

use foldhash::HashMap;

use super::{Code, NULL};

/// With fewer spans, a pass costs less than remembering it.
pub(super) const MANY: usize = 20_000;
/// How many answers of one kind are remembered. A sweep may ask for thousands.
const REMEMBERED: usize = 8;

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

#[derive(Debug, Default)]
pub struct Spans {
    list: Vec<Span>,
    alignments: Memo<(Peer, [bool; 2]), Alignment>,
    tallies: Memo<(String, u32), Tally>,
}

/// Two columns' keys, cut wherever either changes its class.
#[derive(Debug)]
pub(super) struct Alignment {
    pub spans: Arc<Spans>,
    /// For each class of `spans`: its keys, their class on each side, and whether they are NULL.
    pub classes: Vec<(f64, [Option<u32>; 2], bool)>,
}

/// Where the keys fall among some bins.
#[derive(Debug)]
pub struct Tally {
    /// The classes that have more listed keys than there are bins, each with the number of those in each bin.
    pub crowds: Vec<(u32, Vec<u32>)>,
    /// All other spans, in order.
    pub rest: Vec<Span>,
}

impl From<Vec<Span>> for Spans {
    fn from(list: Vec<Span>) -> Self {
        Self { list, ..Self::default() }
    }
}

impl Deref for Spans {
    type Target = [Span];

    fn deref(&self) -> &[Span] {
        &self.list
    }
}

impl Spans {
    /// Keys that only one side has get a class, but may get no span unless `wanted` for that side.
    pub(super) fn aligned(sides: [&Arc<Self>; 2], wanted: [bool; 2]) -> Arc<Alignment> {
        let larger = usize::from(sides[1].len() > sides[0].len());
        if sides[larger].len() < MANY {
            return align(sides.map(|side| &side[..]), [true; 2]).into();
        }
        let peer = Peer { spans: Arc::downgrade(sides[1 - larger]), side: 1 - larger };
        sides[larger].alignments.get((peer, wanted), || align(sides.map(|side| &side[..]), wanted))
    }

    /// `name` stands for the function `bin`, which must be the same whenever the name is.
    pub(super) fn tally(&self, name: String, bins: u32, classes: usize, bin: impl Fn(Code) -> u32) -> Arc<Tally> {
        self.tallies.get((name, bins), || {
            let is_listed = |span: &Span| span.keys == 1 && span.start != NULL;
            let mut listed = vec![0; classes];
            self.iter().filter(|span| is_listed(span)).for_each(|span| listed[span.class as usize] += 1);
            let empty = |&keys: &u32| vec![0; if keys > bins { bins as usize } else { 0 }];
            let (mut counts, mut rest): (Vec<Vec<u32>>, _) = (listed.iter().map(empty).collect(), Vec::new());
            for span in self.iter() {
                match &mut counts[span.class as usize] {
                    counts if is_listed(span) && !counts.is_empty() => counts[bin(span.start) as usize] += 1,
                    _ => rest.push(*span),
                }
            }
            Tally { crowds: (0..).zip(counts).filter(|(_, counts)| !counts.is_empty()).collect(), rest }
        })
    }
}

fn align(sides: [&[Span]; 2], wanted: [bool; 2]) -> Alignment {
    let (mut spans, mut classes) = (Vec::with_capacity(sides[0].len().max(sides[1].len())), Vec::new());
    // Runs of keys alternate between a few classes, so the last two spare most look-ups.
    let (mut class_of, mut recent) = (HashMap::default(), [(0, 0); 2]);
    let (mut next, mut reached) = ([0, 0], NULL);
    loop {
        let ahead = [0, 1].map(|side| sides[side].get(next[side]));
        let Some(start) = ahead.iter().flatten().map(|span| span.start.max(reached)).min() else { break };
        let edges = ahead.iter().flatten().map(|span| if span.start > start { span.start } else { span.end() });
        reached = edges.min().unwrap_or(start);
        let here = ahead.map(|span| span.filter(|span| span.start <= start));
        let own = here.map(|span| span.map_or(0, |span| u64::from(span.class) + 1));
        let (name, is_lone) = (own[0] << 33 | own[1] << 1 | u64::from(start == NULL), own.contains(&0));
        let last = &mut recent[usize::from(is_lone)];
        if last.0 != name {
            let class = *class_of.entry(name).or_insert_with(|| {
                classes.push((0.0, here.map(|span| span.map(|span| span.class)), start == NULL));
                classes.len() as u32 - 1
            });
            *last = (name, class);
        }
        let (keys, class) = ((reached - start) as u64, last.1);
        classes[class as usize].0 += keys as f64;
        if !is_lone || wanted[usize::from(own[0] == 0)] {
            spans.push(Span { start, keys, class });
        }
        for side in [0, 1] {
            next[side] += usize::from(here[side].is_some_and(|span| span.end() == reached));
        }
    }
    Alignment { spans: Arc::new(spans.into()), classes }
}

/// The other side of an alignment. It is held weakly, which still keeps its address from being used again.
#[derive(Debug)]
struct Peer {
    spans: Weak<Spans>,
    side: usize,
}

impl PartialEq for Peer {
    fn eq(&self, other: &Self) -> bool {
        self.spans.ptr_eq(&other.spans) && self.side == other.side
    }
}

/// An answer, which the first thread to want it works out while the others wait.
type Pending<V> = Arc<OnceLock<Arc<V>>>;

/// The latest answers, the most recent last.
#[derive(Debug)]
struct Memo<K, V>(Mutex<Vec<(K, Pending<V>)>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: PartialEq, V> Memo<K, V> {
    fn get(&self, question: K, answer: impl FnOnce() -> V) -> Arc<V> {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let pending =
            known.iter().position(|(own, _)| *own == question).map(|at| known.remove(at).1).unwrap_or_default();
        let forgotten = (known.len() + 1).saturating_sub(REMEMBERED);
        known.drain(..forgotten);
        known.push((question, pending.clone()));
        drop(known);
        pending.get_or_init(|| answer().into()).clone()
    }
}
