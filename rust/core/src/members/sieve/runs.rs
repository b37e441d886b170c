//! Sets of rows, and the index from which they give the rows that pass any test.
//!
//! A set for each threshold would take too long to fill. So a key is cut into a high and a low
//! digit, and each value of each digit has the set of rows that reach it. Three of those sets tell
//! which rows reach a key.

use bytemuck::{Pod, Zeroable};
use fearless_simd::{prelude::*, u64x4};

use crate::members::bins::{Binner, MISSING};

/// The most rows in a block.
pub const ROWS: usize = 256;
const BYTES: usize = ROWS / 8;

/// Row `r` is bit `r / 32` of byte `r % 32`, so that eight sets turn into bytes by mere shifts.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(32))]
pub struct Bitmap(pub [u8; BYTES]);

/// A position in a block's table of bitmaps.
pub type Slot = u16;
/// The table starts with the empty set and the full one.
pub const NOBODY: Slot = 0;
pub const EVERYBODY: Slot = 1;

impl Bitmap {
    #[inline(always)]
    pub fn load<S: Simd>(self, simd: S) -> u64x4<S> {
        u64x4::simd_from(simd, bytemuck::cast::<_, [u64; 4]>(self))
    }

    #[inline(always)]
    pub fn of<S: Simd>(words: u64x4<S>) -> Self {
        bytemuck::cast::<[u64; 4], _>(words.into())
    }

    #[inline(always)]
    fn insert(&mut self, row: usize) {
        self.0[row % BYTES] |= 1 << (row / BYTES);
    }
}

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
            keys.iter().enumerate().for_each(|(row, &code)| run[code as usize].insert(row));
            run.iter_mut().for_each(|rows| *rows = Bitmap::of(!rows.load(simd)));
            return false;
        };
        let (highs, lows) = run.split_at_mut(missing + 1);
        for (row, &key) in keys.iter().enumerate() {
            highs[(key as usize >> self.low_bits).min(missing)].insert(row);
            lows[key as usize & (lows.len() - 1)].insert(row);
        }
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
