//! Placement that does not hash: round-robin shuffles, and AQE's reads by map task.

use std::ops::Range;

use super::hash;

/// The partition that gets a map task's first row; the rest follow in turn (`ShuffleExchangeExec`).
pub fn round_robin_first(map: u32, partitions: u32) -> u32 {
    // Spark's `XORShiftRandom` hashes its seed with Scala's Murmur3, then feeds Java's `Random.nextInt`.
    let seed = u64::from(map).to_be_bytes();
    let low = hash::bytes(&seed, 0x3c07_4a61);
    let mut state = (hash::bytes(&seed, low) as u64) << 32 | u64::from(low as u32);
    let start = loop {
        state ^= state << 21;
        state ^= state >> 35;
        state ^= state << 4;
        let bits = state as u32 & 0x7fff_ffff;
        if partitions.is_power_of_two() {
            break ((u64::from(bits) * u64::from(partitions)) >> 31) as u32;
        }
        if bits - bits % partitions + (partitions - 1) <= 0x7fff_ffff {
            break bits % partitions;
        }
    };
    (start + 1) % partitions
}

/// The map tasks and partitions that each task reads once a join no longer needs its shuffle's placement
/// (`OptimizeShuffleWithLocalRead`). `wanted` is the number of tasks after coalescing.
pub fn local_reads(maps: usize, partitions: usize, wanted: usize) -> Vec<(Range<usize>, Range<usize>)> {
    if wanted < maps {
        return divide(maps, wanted).map(|maps| (maps, 0..partitions)).collect();
    }
    (0..maps).flat_map(|map| divide(partitions, wanted / maps).map(move |part| (map..map + 1, part))).collect()
}

/// Nearly equal ranges; the earlier ones take the remainder.
fn divide(length: usize, parts: usize) -> impl Iterator<Item = Range<usize>> {
    let start = move |part: usize| part * (length / parts) + part.min(length % parts);
    (0..parts).map(move |part| start(part)..start(part + 1))
}
