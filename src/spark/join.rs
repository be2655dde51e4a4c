//! What each join type allows, and which algorithm Spark picks (`JoinSelection`).

use std::fmt;

use serde::Serialize;

use super::Conf;
use crate::units::Bytes;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Side {
    Left,
    Right,
}

impl Side {
    pub const BOTH: [Self; 2] = [Self::Left, Self::Right];

    pub fn other(self) -> Self {
        Self::BOTH[1 - self as usize]
    }
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["left", "right"][*self as usize])
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum JoinType {
    Inner,
    Left,
    Right,
    Full,
    Semi,
    Anti,
}

impl JoinType {
    /// Whether rows of `side` that match nothing are in the result.
    pub fn keeps_unmatched(self, side: Side) -> bool {
        matches!((self, side), (Self::Full, _) | (Self::Left | Self::Anti, Side::Left) | (Self::Right, Side::Right))
    }

    /// Whether the result has only the left side's columns.
    pub fn is_filter(self) -> bool {
        matches!(self, Self::Semi | Self::Anti)
    }

    /// Whether several tasks may each hold a copy of `side`'s rows without changing the result.
    /// This one fact lets `side` be broadcast, and the other side be split or salted.
    pub fn may_copy(self, side: Side) -> bool {
        !(self.keeps_unmatched(side) || self.is_filter() && side == Side::Left)
    }
}

impl fmt::Display for JoinType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["inner", "left", "right", "full", "semi", "anti"][*self as usize])
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Hint {
    Broadcast,
    Merge,
    ShuffleHash,
    ShuffleReplicateNl,
}

/// A join algorithm, with the side that it holds in memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Algorithm {
    BroadcastHash(Side),
    ShuffledHash(Side),
    SortMerge,
    BroadcastNestedLoop(Side),
    Cartesian,
}

impl Algorithm {
    pub fn broadcast_side(self) -> Option<Side> {
        match self {
            Self::BroadcastHash(side) | Self::BroadcastNestedLoop(side) => Some(side),
            _ => None,
        }
    }

    /// Whether both sides must be partitioned by the key.
    pub fn is_shuffled(self) -> bool {
        matches!(self, Self::ShuffledHash(_) | Self::SortMerge)
    }
}

impl fmt::Display for Algorithm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::BroadcastHash(_) => "BroadcastHashJoin",
            Self::ShuffledHash(_) => "ShuffledHashJoin",
            Self::SortMerge => "SortMergeJoin",
            Self::BroadcastNestedLoop(_) => "BroadcastNestedLoopJoin",
            Self::Cartesian => "CartesianProduct",
        })
    }
}

/// What the planner knows about one side of a join.
#[derive(Debug, Clone, Copy, Default)]
pub struct Input {
    pub size: f64,
    /// The size comes from a finished shuffle, and not from an estimate.
    pub measured: bool,
    pub hint: Option<Hint>,
    /// Few of its finished shuffle's partitions hold any rows.
    pub sparse: bool,
    /// Every partition of its finished shuffle is small enough to hash.
    pub hashable: bool,
}

impl Input {
    fn threshold(&self, conf: &Conf) -> Option<Bytes> {
        conf.adaptive_broadcast_threshold.filter(|_| self.measured).unwrap_or(conf.broadcast_threshold)
    }

    fn is_small(&self, conf: &Conf) -> bool {
        self.threshold(conf).is_some_and(|threshold| self.size <= threshold.get())
    }
}

/// Why a join got its algorithm.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(tag = "because", rename_all = "snake_case")]
pub enum Reason {
    Hinted,
    Small { side: Side, size: Bytes, threshold: Bytes, measured: bool },
    TooLarge { side: Side, size: Bytes, threshold: Bytes, measured: bool },
    Sparse { side: Side },
    Hashable,
    BroadcastOff,
    NeitherSideMayBeCopied,
    OnlyALoop,
}

/// Picks the algorithm for a join, which has equality keys or none.
pub fn select(how: JoinType, has_keys: bool, inputs: [Input; 2], conf: &Conf) -> (Algorithm, Reason) {
    let input = |side: Side| inputs[side as usize];
    // Ties go right, because `min_by` keeps the first of equals.
    let smallest = |allowed: &dyn Fn(Side) -> bool| {
        let sides = [Side::Right, Side::Left].into_iter().filter(|&side| allowed(side));
        sides.min_by(|&a, &b| input(a).size.total_cmp(&input(b).size))
    };
    let hinted = |hint: Hint, side: Side| input(side).hint == Some(hint);
    let anywhere = |hint: Hint| Side::BOTH.into_iter().any(|side| hinted(hint, side));
    let may_hash = |side: Side| side == Side::Right || !how.is_filter();
    let broadcast = if has_keys { Algorithm::BroadcastHash } else { Algorithm::BroadcastNestedLoop };
    let demoted = |side: Side| match how {
        _ if !has_keys => false,
        JoinType::Left | JoinType::Right | JoinType::Anti => input(side.other()).sparse && !input(side).sparse,
        _ => input(side).sparse,
    };
    let by_size = |side: Side| {
        let (Input { measured, .. }, size) = (input(side), Bytes::rounded(input(side).size));
        match input(side).threshold(conf) {
            None => Reason::BroadcastOff,
            Some(threshold) if !input(side).is_small(conf) => Reason::TooLarge { side, size, threshold, measured },
            Some(_) if demoted(side) => Reason::Sparse { side },
            Some(threshold) => Reason::Small { side, size, threshold, measured },
        }
    };

    // A nested loop can hold either side, though one whose unmatched rows are kept costs it a second pass.
    let to_broadcast = |fits: &dyn Fn(Side) -> bool| {
        smallest(&|side| fits(side) && how.may_copy(side)).or_else(|| smallest(&|side| fits(side) && !has_keys))
    };

    if let Some(side) = to_broadcast(&|side| hinted(Hint::Broadcast, side)) {
        return (broadcast(side), Reason::Hinted);
    }
    if has_keys && anywhere(Hint::Merge) {
        return (Algorithm::SortMerge, Reason::Hinted);
    }
    if let Some(side) = smallest(&|side| has_keys && hinted(Hint::ShuffleHash, side) && may_hash(side)) {
        return (Algorithm::ShuffledHash(side), Reason::Hinted);
    }
    if how == JoinType::Inner && anywhere(Hint::ShuffleReplicateNl) {
        return (Algorithm::Cartesian, Reason::Hinted);
    }
    if let Some(side) = to_broadcast(&|side| matches!(by_size(side), Reason::Small { .. })) {
        return (broadcast(side), by_size(side));
    }
    let reason = smallest(&|side| how.may_copy(side)).map_or(Reason::NeitherSideMayBeCopied, by_size);
    if !has_keys {
        let side = to_broadcast(&|_| how != JoinType::Inner);
        return side.map_or((Algorithm::Cartesian, reason), |side| (broadcast(side), Reason::OnlyALoop));
    }
    let fits_by_estimate = |side: Side| {
        let limit = conf.broadcast_threshold.map_or(-1.0, Bytes::get) * f64::from(conf.shuffle_partitions);
        let much_smaller = input(side).size * conf.shuffled_hash_factor <= input(side.other()).size;
        !conf.prefer_sort_merge && input(side).size < limit && much_smaller
    };
    // Before 4.3, Spark asks for a hash join by a hint of its own, and never over the user's (`DynamicJoinSelection`).
    let fits = |side: Side| input(side).hashable && (conf.version.is_from(4, 3) || input(side).hint.is_none());
    match smallest(&|side| may_hash(side) && (fits(side) || fits_by_estimate(side))) {
        Some(side) => (Algorithm::ShuffledHash(side), Reason::Hashable),
        None => (Algorithm::SortMerge, reason),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pick(how: JoinType, mib: [f64; 2], conf: &Conf) -> Algorithm {
        select(how, true, mib.map(|mib| Input { size: mib * 1_048_576.0, ..Input::default() }), conf).0
    }

    #[test]
    fn the_smaller_side_is_broadcast_and_ties_go_right() {
        let conf = Conf::default();
        assert_eq!(pick(JoinType::Inner, [1.0, 2.0], &conf), Algorithm::BroadcastHash(Side::Left));
        assert_eq!(pick(JoinType::Inner, [10.0, 10.0], &conf), Algorithm::BroadcastHash(Side::Right));
    }

    #[test]
    fn a_side_whose_unmatched_rows_are_kept_is_never_broadcast() {
        for how in [JoinType::Left, JoinType::Full, JoinType::Semi, JoinType::Anti] {
            assert_eq!(pick(how, [1.0, 99.0], &Conf::default()), Algorithm::SortMerge);
        }
    }

    #[test]
    fn a_shuffled_hash_join_needs_a_side_three_times_smaller() {
        let conf = Conf { prefer_sort_merge: false, ..Conf::default() };
        assert_eq!(pick(JoinType::Inner, [300.0, 100.0], &conf), Algorithm::ShuffledHash(Side::Right));
        assert_eq!(pick(JoinType::Inner, [299.0, 100.0], &conf), Algorithm::SortMerge);
    }
}
