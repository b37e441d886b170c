//! An 8-bit grid, which x86 reads twice as fast as the fine one.
//!
//! Half the squared gap over each block of axes is summed in 16 bits, and may wrap around. That can
//! only make a far row look near, which costs a closer look and never an answer. A query for which
//! this grid is too coarse notices from its false positives, and goes back to the fine one.

use std::ops::Range;

use fearless_simd::{Level, dispatch, i32x16, prelude::*, u16x32};

use crate::geometry::grid::{Grid, Survey};
use crate::geometry::kernels::LEAF;
use crate::memory::prefetch;
use crate::{Executor, Result, zeros};

/// With a row's coordinates raised by this to be unsigned, two products just fit 16 bits.
const REACH: i16 = 90;
/// With fewer axes, boxes prune most leaves.
const AXES: std::ops::RangeInclusive<usize> = 10..=4096;
const MIN_ROWS: usize = 2048;
/// About this many axes make a block.
const BLOCK_AXES: usize = 32;
/// The mean gap over a block. Half of it leaves room in 16 bits, so that few sums wrap around.
const MEAN_GAP: f64 = 56_000.0;
const HALF: usize = LEAF / 2;

/// Two axes of a leaf's rows.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
struct BytePair([[u8; 64]; 2]);

pub struct Coarse {
    grid: Grid,
    leaves: Vec<BytePair>,
    /// By leaf and block.
    own_terms: Vec<[[u16; HALF]; 2]>,
    n_pairs: usize,
    n_blocks: usize,
    block_pairs: usize,
    /// The bits that each block's sum gives up, so that the total fits 16 too.
    shift: u32,
    /// The largest rounding error of a row, in steps.
    row_error: f64,
}

impl Coarse {
    /// Rounds the `points` in the `filled` lanes of each leaf. `None` where this grid would not pay.
    pub fn new(
        survey: &Survey,
        points: &[f64],
        point_len: usize,
        filled: &[u64],
        executor: &Executor,
    ) -> Result<Option<Self>> {
        if !(survey.squared
            && AXES.contains(&survey.n_axes())
            && filled.len() * LEAF >= MIN_ROWS
            && Self::runs_on(executor.level))
        {
            return Ok(None);
        }
        let (n_leaves, n_pairs) = (filled.len(), survey.n_axes().div_ceil(2));
        let block_pairs =
            n_pairs.div_ceil(((survey.n_axes() + BLOCK_AXES / 2) / BLOCK_AXES).max(1));
        let n_blocks = n_pairs.div_ceil(block_pairs);
        let grid = survey.tight_grid(REACH.into(), MEAN_GAP * n_blocks as f64);
        let mut leaves: Vec<BytePair> = zeros(n_leaves * n_pairs)?;
        let (mut own_terms, mut errors) =
            (vec![[[0; HALF]; 2]; n_leaves * n_blocks], vec![0.0; n_leaves]);
        let tasks = (points.chunks(LEAF * point_len).zip(filled))
            .zip(leaves.chunks_mut(n_pairs))
            .zip(own_terms.chunks_mut(n_blocks).zip(&mut errors));
        let level = executor.level;
        executor.run(
            tasks,
            || vec![0; 2 * n_pairs],
            |cell, (((points, filled), leaf), (own_terms, error))| {
                let points = points.chunks_exact(point_len).take(filled.count_ones() as usize);
                dispatch!(level, _ => for (lane, point) in points.enumerate() {
                    grid.round(point, cell);
                    *error = grid.rounding_error(point, cell).max(*error);
                    for (terms, block) in own_terms.iter_mut().zip(cell.chunks(2 * block_pairs)) {
                        terms.as_flattened_mut()[lane] = own_term(block, 0);
                    }
                    for (pair, values) in leaf.iter_mut().zip(cell.as_chunks::<2>().0) {
                        pair.0.as_flattened_mut()[2 * lane..][..2]
                            .copy_from_slice(&[(values[0] + REACH) as u8, (values[1] + REACH) as u8]);
                    }
                });
            },
        )?;
        let (shift, row_error) =
            (n_blocks.next_power_of_two().ilog2(), errors.into_iter().fold(0.0, f64::max));
        Ok(Some(Self { grid, leaves, own_terms, n_pairs, n_blocks, block_pairs, shift, row_error }))
    }

    pub fn runs_on(level: Level) -> bool {
        #[cfg(target_arch = "x86_64")]
        return level.as_avx2().is_some();
        #[cfg(not(target_arch = "x86_64"))]
        return {
            _ = level;
            false
        };
    }

    /// The length of a query's operands.
    pub fn n_operands(&self) -> usize {
        self.n_pairs + self.n_blocks
    }

    /// Writes the operands of `point`, and returns its slack. They are each pair of negated
    /// coordinates as bytes, and then its own term in each block, all twice over.
    #[inline(always)]
    pub fn prepare(&self, point: &[f64], operands: &mut [[i16; 2]]) -> f64 {
        let (pairs, own_terms) = operands.split_at_mut(self.n_pairs);
        let cell = pairs.as_flattened_mut();
        // `round` leaves the padding alone, and it holds the last query's operand.
        cell[2 * self.n_pairs - 1] = 0;
        self.grid.round(point, cell);
        let slack = self.row_error + self.grid.rounding_error(point, cell);
        for (term, block) in own_terms.iter_mut().zip(cell.chunks(2 * self.block_pairs)) {
            *term = [own_term(block, REACH) as i16; 2];
        }
        for pair in pairs {
            *pair = [i16::from_le_bytes([-pair[0] as u8, -pair[1] as u8]); 2];
        }
        slack
    }

    /// The limit that passes over rows whose true gap exceeds `gap`, if the grid is still fine
    /// enough to tell rows apart there. Distances spread over about 1/√axes of their size.
    #[inline(always)]
    pub fn limit(&self, gap: f64, slack: f64) -> Option<u16> {
        // In each block, the two halves that were rounded up add at most 1.
        let limit = self.grid.ceiling_with(gap, slack) / 2 + self.n_blocks as i32;
        (slack.powi(2) * (2 * self.n_pairs) as f64 <= f64::from(limit))
            .then_some((limit >> self.shift).min(u16::MAX.into()) as u16)
    }

    #[inline(always)]
    pub fn bytes(&self, leaves: Range<usize>) -> &[u8] {
        bytemuck::cast_slice(&self.leaves[leaves.start * self.n_pairs..leaves.end * self.n_pairs])
    }

    #[inline(always)]
    pub fn prefetch(&self, leaf: usize) {
        prefetch(&self.leaves[leaf * self.n_pairs..][..self.n_pairs]);
        prefetch(&self.own_terms[leaf * self.n_blocks..][..self.n_blocks]);
    }

    /// For each of `N` queries, the lanes of a leaf that this grid cannot exclude.
    #[inline(always)]
    pub fn near_rows<S: Simd, const N: usize>(
        &self,
        simd: S,
        leaf: usize,
        operands: [&[[i16; 2]]; N],
        limits: [u16; N],
    ) -> [u64; N] {
        let totals = if self.n_blocks == 1 {
            self.block_sums(simd, leaf, 0, 0..self.n_pairs, operands)
        } else {
            let mut totals = [[u16x32::splat(simd, 0); 2]; N];
            for block in 0..self.n_blocks {
                let pairs =
                    block * self.block_pairs..self.n_pairs.min((block + 1) * self.block_pairs);
                let sums = self.block_sums(simd, leaf, block, pairs, operands);
                for slot in 0..N {
                    for half in 0..2 {
                        totals[slot][half] += sums[slot][half] >> self.shift;
                    }
                }
            }
            totals
        };
        let mut near = [0; N];
        for slot in 0..N {
            let [low, high] = totals[slot];
            near[slot] = low.simd_le(limits[slot]).to_bitmask()
                | high.simd_le(limits[slot]).to_bitmask() << HALF;
        }
        near
    }

    /// Half the squared gaps, over one block of axes, from `N` queries to the rows of a leaf.
    #[inline(always)]
    fn block_sums<S: Simd, const N: usize>(
        &self,
        simd: S,
        leaf: usize,
        block: usize,
        pairs: Range<usize>,
        mut operands: [&[[i16; 2]]; N],
    ) -> [[u16x32<S>; 2]; N] {
        let rows = &self.leaves[leaf * self.n_pairs..][pairs.clone()];
        let own = &self.own_terms[leaf * self.n_blocks + block];
        let mut sums = [[u16x32::simd_from(simd, own[0]), u16x32::simd_from(simd, own[1])]; N];
        for (sums, operands) in sums.iter_mut().zip(&mut operands) {
            let term: u16x32<S> =
                i32x16::splat(simd, bytemuck::cast(operands[self.n_pairs + block])).bitcast();
            *sums = [sums[0] + term, sums[1] + term];
            *operands = &operands[pairs.start..][..rows.len()];
        }
        for (place, pair) in rows.iter().enumerate() {
            for (sums, operands) in sums.iter_mut().zip(&operands) {
                for (sum, &rows) in sums.iter_mut().zip(&pair.0) {
                    *sum += products(simd, rows, bytemuck::cast(operands[place]));
                }
            }
        }
        sums
    }
}

/// Half of a block's squared length, rounded up so that no sum falls below zero. A query's term
/// also undoes the amount by which the rows' coordinates were `raised`.
#[inline(always)]
fn own_term(block: &[i16], raised: i16) -> u16 {
    let twice = block.iter().map(|&value| i32::from(value) * i32::from(value + 2 * raised));
    ((twice.sum::<i32>() + 1) >> 1) as u16
}

/// For each row, its two unsigned coordinates times the query's two signed ones.
#[inline(always)]
fn products<S: Simd>(simd: S, rows: [u8; 2 * HALF], query: i32) -> u16x32<S> {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::x86_64::*;
        fearless_simd::kernel!(
            #[inline(always)]
            fn wide(token: Avx512, rows: [u8; 64], query: i32) -> [u16; 32] {
                bytemuck::cast(_mm512_maddubs_epi16(bytemuck::cast(rows), _mm512_set1_epi32(query)))
            }
        );
        fearless_simd::kernel!(
            #[inline(always)]
            fn narrow(token: Avx2, rows: [u8; 64], query: i32) -> [u16; 32] {
                let ([low, high], query): ([__m256i; 2], _) =
                    (bytemuck::cast(rows), _mm256_set1_epi32(query));
                bytemuck::cast([
                    _mm256_maddubs_epi16(low, query),
                    _mm256_maddubs_epi16(high, query),
                ])
            }
        );
        if let Some(token) = simd.level().as_avx512() {
            return u16x32::simd_from(simd, wide(token, rows, query));
        } else if let Some(token) = simd.level().as_avx2() {
            return u16x32::simd_from(simd, narrow(token, rows, query));
        }
    }
    let product =
        |place: usize| i16::from(rows[place]) * i16::from(query.to_le_bytes()[place % 2] as i8);
    u16x32::from_fn(simd, |row| (product(2 * row) + product(2 * row + 1)) as u16)
}
