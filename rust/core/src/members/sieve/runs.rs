//! The index of a block's keys, which gives the rows that pass any test.
//!
//! A set for each threshold would take too long to fill. So a key is cut into a high and a low
//! digit, and each value of each digit has the set of rows that reach it. Three of those sets tell
//! which rows reach a key.

use fearless_simd::{prelude::*, u64x4};

use crate::bitmap::Bitmap;
use crate::members::bins::{Binner, MISSING};

/// A position in a block's table of bitmaps.
pub type Slot = u16;
/// The table starts with the empty set and the full one.
pub const NOBODY: Slot = 0;
pub const EVERYBODY: Slot = 1;

/// One binner's run of the table.
///
/// For categories, it has the rows outside each. For numbers, it has the rows that reach each high
/// digit, an empty set, the rows without a value, and the rows that reach each low digit.
#[derive(Clone, Copy)]
pub struct Run {
    start: usize,
    pub end: usize,
    low_bits: u32,
    /// The place in the run of the rows without a value. Categories have none.
    missing: Option<usize>,
}

impl Run {
    pub fn new(binner: &Binner, start: usize) -> Self {
        if binner.is_categorical() {
            return Self { start, end: start + binner.n_keys(), low_bits: 0, missing: None };
        }
        let low_bits = binner.depth() / 2;
        let missing = binner.n_keys().div_ceil(1 << low_bits) + 1;
        Self { start, end: start + missing + 1 + (1 << low_bits), low_bits, missing: Some(missing) }
    }

    /// The rows outside a category.
    pub fn outside(&self, code: u32) -> usize {
        self.start + code as usize
    }

    /// The rows without a value.
    pub fn missing(&self) -> usize {
        self.start + self.missing.unwrap_or(0)
    }

    /// The rows that reach `key` are those in both of these sets, or in the one after the first.
    pub fn reaching(&self, key: u32) -> [usize; 2] {
        let (high, low) = (key as usize >> self.low_bits, key as usize % (1 << self.low_bits));
        [self.start + high, self.missing() + 1 + low]
    }

    /// Fills the run, which must be empty, from the rows' keys. Returns whether one is missing.
    #[inline(always)]
    pub fn fill<S: Simd>(&self, simd: S, keys: &[u32], table: &mut [Bitmap]) -> bool {
        let run = &mut table[self.start..self.end];
        let Some(missing) = self.missing else {
            Bitmap::insert_all(run, keys, |&code| code as usize);
            run.iter_mut().for_each(|rows| *rows = Bitmap::of(!rows.load(simd)));
            return false;
        };
        let (highs, lows) = run.split_at_mut(missing + 1);
        let (low_bits, last_low) = (self.low_bits, lows.len() - 1);
        Bitmap::insert_all(highs, keys, |&key| (key as usize >> low_bits).min(missing));
        Bitmap::insert_all(lows, keys, |&key| key as usize & last_low);
        for digits in [&mut highs[..missing], lows] {
            let mut reaching = u64x4::splat(simd, 0);
            for rows in digits.iter_mut().rev() {
                reaching |= rows.load(simd);
                *rows = Bitmap::of(reaching);
            }
        }
        keys.iter().fold(false, |found, &key| found | (key == MISSING))
    }
}
