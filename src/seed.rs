//! Random streams that depend on a seed and a name, and on nothing else.

use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;

/// The stream for one piece of work. Each piece has its own, so neither order nor threads change a draw.
pub fn stream(seed: u64, purpose: &str, item: u64) -> ChaCha8Rng {
    let mut key = [0; 32];
    key[..8].copy_from_slice(&seed.to_le_bytes());
    key[8..16].copy_from_slice(&item.to_le_bytes());
    for (index, byte) in purpose.bytes().enumerate() {
        let slot = &mut key[16 + index % 16];
        *slot = slot.rotate_left(3).wrapping_add(byte);
    }
    ChaCha8Rng::from_seed(key)
}
