//! Gaps on the fine grid, from queries to many rows or boxes at a time.
//!
//! A gap splits into a term for each point and a cross term: |q|² + |x|² − 2 q·x when squared, and
//! Σq + Σx − 2 Σ min(q, x) otherwise. In integers this is exact, and one instruction covers two
//! axes of the cross term.

use fearless_simd::{i16x32, i32x16, prelude::*};

/// Rows, or boxes, side by side in a vector.
pub const WIDTH: usize = 16;
/// Rows in a leaf.
pub const LEAF: usize = 64;
/// Rows in a panel: two vectors, which two queries read together within sixteen AVX2 registers.
pub const PANEL: usize = 2 * WIDTH;

/// Two axes of a panel's rows, or of the low and then the high corners of sixteen boxes.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub struct AxisPair(pub [[i16; 2 * WIDTH]; 2]);

/// Writes `cell` into one lane of a panel, which has an [`AxisPair`] for each two axes.
pub fn store(panel: &mut [AxisPair], lane: usize, cell: &[i16]) {
    for (pair, values) in panel.iter_mut().zip(cell.as_chunks::<2>().0) {
        pair.0.as_flattened_mut()[2 * lane..][..2].copy_from_slice(values);
    }
}

#[inline(always)]
fn broadcast<S: Simd>(simd: S, pair: [i16; 2]) -> i16x32<S> {
    i32x16::splat(simd, bytemuck::cast(pair)).bitcast()
}

/// What a query's coordinate is replaced by in [`partial_gaps`].
#[inline(always)]
pub fn cross_operand<const SQUARED: bool>(coordinate: i16) -> i16 {
    if SQUARED { -2 * coordinate } else { coordinate }
}

/// The gaps from `N` queries to the rows of `panel`, less each query's own term.
#[inline(always)]
pub fn partial_gaps<S: Simd, const SQUARED: bool, const N: usize>(
    simd: S,
    panel: &[AxisPair],
    own_terms: &[[i32; WIDTH]; 2],
    operands: [&[[i16; 2]]; N],
) -> [[i32x16<S>; 2]; N] {
    let mut sums =
        [[i32x16::simd_from(simd, own_terms[0]), i32x16::simd_from(simd, own_terms[1])]; N];
    // With equal lengths in sight, the loop needs no bounds checks.
    let panel = &panel[..operands[0].len()];
    let mut operands = operands;
    for own in &mut operands {
        *own = &own[..panel.len()];
    }
    for (place, pair) in panel.iter().enumerate() {
        for (sums, operands) in sums.iter_mut().zip(&operands) {
            let operand = broadcast(simd, operands[place]);
            for (sum, &rows) in sums.iter_mut().zip(&pair.0) {
                let rows = i16x32::simd_from(simd, rows);
                *sum += if SQUARED {
                    rows.pairwise_dot_product(operand)
                } else {
                    rows.min(operand).pairwise_dot_product(i16x32::splat(simd, -2))
                };
            }
        }
    }
    sums
}

/// The gaps from a query to the nearest points of sixteen boxes.
#[inline(always)]
pub fn box_gaps<S: Simd, const SQUARED: bool>(
    simd: S,
    boxes: &[AxisPair],
    cell: &[[i16; 2]],
) -> i32x16<S> {
    let mut sums = i32x16::splat(simd, 0);
    for (AxisPair([low, high]), &pair) in boxes.iter().zip(cell) {
        let query = broadcast(simd, pair);
        let outside =
            query.max(i16x32::simd_from(simd, *low)) - query.min(i16x32::simd_from(simd, *high));
        sums +=
            outside.pairwise_dot_product(if SQUARED { outside } else { i16x32::splat(simd, 1) });
    }
    sums
}

/// The `k`-th smallest lane, counting from 1.
#[inline(always)]
pub fn kth_smallest<S: Simd>(simd: S, lanes: i32x16<S>, k: usize) -> i32 {
    let (zero, one) = (i32x16::splat(simd, 0), i32x16::splat(simd, 1));
    let mut larger = zero;
    for &lane in lanes.as_slice() {
        larger += lanes.simd_lt(lane).select(one, zero);
    }
    larger.simd_gt((WIDTH - k) as i32).select(i32x16::splat(simd, i32::MAX), lanes).reduce_min()
}

/// Puts all but the first `count` lanes beyond every ceiling.
#[inline(always)]
pub fn first_lanes<S: Simd>(simd: S, gaps: i32x16<S>, count: usize) -> i32x16<S> {
    if count >= WIDTH {
        return gaps;
    }
    let lanes = i32x16::from_fn(simd, |lane| lane as i32);
    lanes.simd_lt(count as i32).select(gaps, i32x16::splat(simd, i32::MAX))
}
