//! A second, 8-bit grid, which x86 reads twice as fast as the fine one.
//!
//! Half the squared gap over each block of axes is summed in 16 bits, and may wrap around. That can
//! only make a far row look near, which costs a measurement and never an answer. A query for which
//! this grid is too coarse notices from its false positives, and goes back to the fine one.

use fearless_simd::{Level, prelude::*, u16x32};

use crate::geometry::grid::{Grid, Survey};
use crate::geometry::kernels::LEAF;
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
#[derive(Clone, Copy, bytemuck::Zeroable)]
#[repr(align(64))]
struct BytePair([[u8; 64]; 2]);

pub struct Coarse {
    pub grid: Grid,
    leaves: Vec<BytePair>,
    /// By leaf and block.
    own_terms: Vec<[[u16; HALF]; 2]>,
    n_blocks: usize,
    block_pairs: usize,
    /// The bits that each block's sum gives up, so that the total fits 16 too.
    shift: u32,
    /// The largest rounding error of a row, in steps.
    row_error: f64,
}

pub struct CoarseLeaf<'a> {
    pairs: &'a [BytePair],
    own_terms: &'a [[[u16; HALF]; 2]],
}

/// A query's part in the sums, besides its operands.
#[derive(Default)]
pub struct CoarseQuery {
    own_terms: Vec<u16>,
    slack: f64,
    limit: u16,
}

impl Coarse {
    /// `None` where this grid would not pay.
    pub fn new(
        survey: &Survey,
        points: &[f64],
        point_len: usize,
        executor: &Executor,
    ) -> Result<Option<Self>> {
        let n_rows = points.len() / point_len;
        if !(survey.squared
            && AXES.contains(&survey.n_axes())
            && n_rows >= MIN_ROWS
            && Self::runs_on(executor.level))
        {
            return Ok(None);
        }
        let (n_leaves, n_pairs) = (n_rows.div_ceil(LEAF), survey.n_axes().div_ceil(2));
        let block_pairs =
            n_pairs.div_ceil(((survey.n_axes() + BLOCK_AXES / 2) / BLOCK_AXES).max(1));
        let n_blocks = n_pairs.div_ceil(block_pairs);
        let grid = survey.tight_grid(REACH.into(), MEAN_GAP * n_blocks as f64);
        let mut leaves: Vec<BytePair> = zeros(n_leaves * n_pairs)?;
        let (mut own_terms, mut errors) =
            (vec![[[0; HALF]; 2]; n_leaves * n_blocks], vec![0.0; n_leaves]);
        let tasks = points
            .chunks(LEAF * point_len)
            .zip(leaves.chunks_mut(n_pairs))
            .zip(own_terms.chunks_mut(n_blocks).zip(&mut errors));
        executor.run(
            tasks,
            || vec![0; 2 * n_pairs],
            |cell, ((points, leaf), (own_terms, error))| {
                for (lane, point) in points.chunks_exact(point_len).enumerate() {
                    grid.round(point, cell);
                    *error = grid.rounding_error(point, cell).max(*error);
                    for (terms, block) in own_terms.iter_mut().zip(cell.chunks(2 * block_pairs)) {
                        terms.as_flattened_mut()[lane] = own_term(block, 0);
                    }
                    for (pair, values) in leaf.iter_mut().zip(cell.as_chunks::<2>().0) {
                        pair.0.as_flattened_mut()[2 * lane..][..2]
                            .copy_from_slice(&values.map(|value| (value + REACH) as u8));
                    }
                }
            },
        )?;
        let (shift, row_error) =
            (n_blocks.next_power_of_two().ilog2(), errors.into_iter().fold(0.0, f64::max));
        Ok(Some(Self { grid, leaves, own_terms, n_blocks, block_pairs, shift, row_error }))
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

    /// Turns `operands` into those of `point`: each pair of negated coordinates, as bytes, twice.
    #[inline(always)]
    pub fn prepare(&self, point: &[f64], operands: &mut [[i16; 2]], query: &mut CoarseQuery) {
        let cell = operands.as_flattened_mut();
        // `round` leaves the padding alone, and it holds the last query's operand.
        cell.fill(0);
        self.grid.round(point, cell);
        query.slack = self.row_error + self.grid.rounding_error(point, cell);
        query.own_terms.clear();
        query
            .own_terms
            .extend(cell.chunks(2 * self.block_pairs).map(|block| own_term(block, REACH)));
        for pair in operands {
            *pair = [i16::from_le_bytes(pair.map(|value| -value as u8)); 2];
        }
    }

    /// Lets the query pass over rows whose true gap exceeds `gap`, and returns whether the grid is
    /// still fine enough to tell rows apart there. Distances spread over about 1/√axes of their size.
    #[inline(always)]
    pub fn tighten(&self, query: &mut CoarseQuery, gap: f64) -> bool {
        // In each block, the two halves that were rounded up add at most 1.
        let limit = self.grid.ceiling_with(gap, query.slack) / 2 + self.n_blocks as i32;
        query.limit = (limit >> self.shift).min(u16::MAX.into()) as u16;
        query.slack.powi(2) * self.grid.cell_len() as f64 <= f64::from(limit)
    }

    #[inline(always)]
    pub fn leaf(&self, leaf: usize) -> CoarseLeaf<'_> {
        let n_pairs = self.grid.cell_len() / 2;
        CoarseLeaf {
            pairs: &self.leaves[leaf * n_pairs..][..n_pairs],
            own_terms: &self.own_terms[leaf * self.n_blocks..][..self.n_blocks],
        }
    }

    /// For each of two queries, the rows of a leaf that this grid cannot exclude.
    #[inline(always)]
    pub fn near_rows<S: Simd>(
        &self,
        simd: S,
        leaf: &CoarseLeaf,
        queries: [&CoarseQuery; 2],
        operands: [&[[i16; 2]]; 2],
    ) -> [u64; 2] {
        let terms = |block: usize| [queries[0].own_terms[block], queries[1].own_terms[block]];
        let [first, second] = if let [own] = leaf.own_terms {
            block_sums(simd, leaf.pairs, own, terms(0), operands)
        } else {
            let mut totals = [[u16x32::splat(simd, 0); 2]; 2];
            for (block, (pairs, own)) in
                leaf.pairs.chunks(self.block_pairs).zip(leaf.own_terms).enumerate()
            {
                let start = block * self.block_pairs;
                let sums = block_sums(
                    simd,
                    pairs,
                    own,
                    terms(block),
                    [&operands[0][start..], &operands[1][start..]],
                );
                for half in 0..2 {
                    totals[0][half] += sums[0][half] >> self.shift;
                    totals[1][half] += sums[1][half] >> self.shift;
                }
            }
            totals
        };
        let (a, b) = (queries[0].limit, queries[1].limit);
        if (first[0].min(first[1]).simd_le(a) | second[0].min(second[1]).simd_le(b)).all_false() {
            return [0; 2];
        }
        [
            first[0].simd_le(a).to_bitmask() | first[1].simd_le(a).to_bitmask() << HALF,
            second[0].simd_le(b).to_bitmask() | second[1].simd_le(b).to_bitmask() << HALF,
        ]
    }
}

/// Half the squared gaps, over one block of axes, from two queries to the rows of a leaf.
#[inline(always)]
fn block_sums<S: Simd>(
    simd: S,
    pairs: &[BytePair],
    own: &[[u16; HALF]; 2],
    [a, b]: [u16; 2],
    operands: [&[[i16; 2]]; 2],
) -> [[u16x32<S>; 2]; 2] {
    let own = [u16x32::simd_from(simd, own[0]), u16x32::simd_from(simd, own[1])];
    let (mut first, mut second) = ([own[0] + a, own[1] + a], [own[0] + b, own[1] + b]);
    for ((pair, &a), &b) in pairs.iter().zip(operands[0]).zip(operands[1]) {
        for half in 0..2 {
            first[half] += products(simd, pair.0[half], bytemuck::cast(a));
            second[half] += products(simd, pair.0[half], bytemuck::cast(b));
        }
    }
    [first, second]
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
