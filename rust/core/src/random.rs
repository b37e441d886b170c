//! Random numbers that are the same on every machine.

use fearless_simd::{f32x16, prelude::*, u32x16};

const UNIT: f32 = 1.0 / (1 << 24) as f32;

/// The SplitMix64 generator.
pub struct Random(pub u64);

impl Random {
    pub fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    /// A number in [0, 1).
    pub fn uniform(&mut self) -> f32 {
        (self.next() >> 40) as f32 * UNIT
    }

    pub fn below(&mut self, limit: usize) -> usize {
        (((self.next() >> 32) * limit as u64) >> 32) as usize
    }
}

/// A number in [0, 1) for each of the sixteen counters from `first`.
#[inline(always)]
pub fn uniform_lanes<S: Simd>(simd: S, first: u32) -> f32x16<S> {
    let mut bits = (u32x16::from_fn(simd, |lane| lane as u32) + first) * 0x9e37_79b1;
    bits = (bits ^ (bits >> 16)) * 0x85eb_ca6b;
    bits = (bits ^ (bits >> 13)) * 0xc2b2_ae35;
    (bits >> 8).to_float::<f32x16<S>>() * UNIT
}
