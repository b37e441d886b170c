//! Bitonic sorting networks on vectors.
//!
//! They have no branch that depends on the data, and each pass over memory takes three steps of
//! the network in registers.

// Index loops over a few vectors unroll into registers; iterators over them often do not.
#![allow(clippy::needless_range_loop)]

use fearless_simd::{Level, dispatch, f64x8, prelude::*, u32x8, u32x16};

use crate::geometry::dense::Lanes;
use crate::simd::has_wide_registers;

/// Sorts each lane on its own.
pub fn sort_lanes(level: Level, values: &mut [Lanes]) {
    let rows = bytemuck::cast_slice_mut(values);
    dispatch!(level, simd => sort_rows(simd, rows, f64x8::splat(simd, f64::INFINITY)));
}

/// Sorts all keys, which end up lane after lane in rows of the returned width. Their number is a
/// power of two, at least 16, and only the first `n_used` are anything but `u32::MAX`.
pub fn sort_keys(level: Level, keys: &mut [u32], n_used: usize) -> usize {
    dispatch!(level, simd => {
        if has_wide_registers(simd) && keys.len() >= 128 {
            sort_key_rows::<_, u32x16<_>, 16>(simd, keys.as_chunks_mut().0, n_used)
        } else {
            sort_key_rows::<_, u32x8<_>, 8>(simd, keys.as_chunks_mut().0, n_used)
        }
    })
}

/// A vector of `W` keys.
trait Keys<S: Simd, const W: usize>: SimdInt<S, Element = u32, Array = [u32; W]> {}

impl<S: Simd> Keys<S, 8> for u32x8<S> {}
impl<S: Simd> Keys<S, 16> for u32x16<S> {}

#[inline(always)]
fn sort_key_rows<S: Simd, V: Keys<S, W>, const W: usize>(
    simd: S,
    rows: &mut [[u32; W]],
    n_used: usize,
) -> usize {
    let last = V::splat(simd, u32::MAX);
    sort_rows(simd, &mut rows[..n_used.div_ceil(W)], last);
    for round in 0..W.ilog2() {
        match round {
            0 => merge_lanes::<S, V, W, 2>(simd, rows),
            1 => merge_lanes::<S, V, W, 4>(simd, rows),
            2 => merge_lanes::<S, V, W, 8>(simd, rows),
            _ => merge_lanes::<S, V, W, W>(simd, rows),
        }
        finish_merge(simd, rows, rows.len(), last);
    }
    W
}

/// What a pass does to each set of rows that it loads.
const SORT: u8 = 0;
/// The first steps of merging two sorted halves, which meet as mirror images.
const MIRROR: u8 = 1;
/// Later steps of a merge.
const HALVE: u8 = 2;

/// Sorts lane by lane. Rows past the end count as `last`, so their number is free.
#[inline(always)]
fn sort_rows<S: Simd, V: SimdBase<S>>(simd: S, rows: &mut [V::Array], last: V) {
    if rows.len() <= 4 {
        return pass::<S, V, 4, SORT>(simd, rows, 4, last);
    }
    pass::<S, V, 8, SORT>(simd, rows, 8, last);
    let mut span = 16;
    while span / 2 < rows.len() {
        pass::<S, V, 8, MIRROR>(simd, rows, span, last);
        finish_merge(simd, rows, span / 8, last);
        span *= 2;
    }
}

/// Sorts every run of `span` rows, each of which is bitonic.
#[inline(always)]
fn finish_merge<S: Simd, V: SimdBase<S>>(simd: S, rows: &mut [V::Array], mut span: usize, last: V) {
    // With registers for sixteen rows, a fourth step saves the pass that would take only one.
    while has_wide_registers(simd) && span >= 16 && !span.ilog2().is_multiple_of(3) {
        pass::<S, V, 16, HALVE>(simd, rows, span, last);
        span /= 16;
    }
    while span > 8 {
        pass::<S, V, 8, HALVE>(simd, rows, span, last);
        span /= 8;
    }
    match span {
        8 => pass::<S, V, 8, HALVE>(simd, rows, 8, last),
        4 => pass::<S, V, 4, HALVE>(simd, rows, 4, last),
        2 => pass::<S, V, 2, HALVE>(simd, rows, 2, last),
        _ => {}
    }
}

/// Works on every run of `span` rows, `N` evenly spaced rows at a time.
#[inline(always)]
fn pass<S: Simd, V: SimdBase<S>, const N: usize, const STEP: u8>(
    simd: S,
    rows: &mut [V::Array],
    span: usize,
    last: V,
) {
    let (stride, mut start) = (span / N, 0);
    while start + span <= rows.len() {
        let run = &mut rows[start..start + span];
        for offset in 0..stride {
            let mut held = [last; N];
            for i in 0..N {
                // SAFETY: `place` is below `N * stride`, which is at most the length of the run.
                let row = unsafe { run.get_unchecked(place::<N, STEP>(i, offset, stride)) };
                held[i] = V::load_array_ref(simd, row);
            }
            exchange::<S, V, N, STEP>(&mut held);
            for i in 0..N {
                // SAFETY: as above.
                let row = unsafe { run.get_unchecked_mut(place::<N, STEP>(i, offset, stride)) };
                held[i].store_array(row);
            }
        }
        start += span;
    }
    let run = &mut rows[start..];
    for offset in 0..stride.min(run.len()) {
        let mut held = [last; N];
        for i in 0..N {
            if let Some(row) = run.get(place::<N, STEP>(i, offset, stride)) {
                held[i] = V::load_array_ref(simd, row);
            }
        }
        exchange::<S, V, N, STEP>(&mut held);
        for i in 0..N {
            if let Some(row) = run.get_mut(place::<N, STEP>(i, offset, stride)) {
                held[i].store_array(row);
            }
        }
    }
}

/// Where in its run the `i`-th held row is, for `i < N` and `offset < stride`.
#[inline(always)]
fn place<const N: usize, const STEP: u8>(i: usize, offset: usize, stride: usize) -> usize {
    i * stride + if STEP == MIRROR && i >= N / 2 { stride - 1 - offset } else { offset }
}

#[inline(always)]
fn exchange<S: Simd, V: SimdBase<S>, const N: usize, const STEP: u8>(held: &mut [V; N]) {
    match STEP {
        SORT => {
            order_pairs(held, 1);
            order_pairs(held, 3);
            order_pairs(held, 1);
            order_pairs(held, 7);
        }
        MIRROR => order_pairs(held, 7),
        _ => {
            order_pairs(held, 8);
            order_pairs(held, 4);
        }
    }
    if STEP != SORT || N == 8 {
        order_pairs(held, 2);
        order_pairs(held, 1);
    }
}

/// Orders each pair of rows whose positions differ in the bits of `mask`, if there are any.
#[inline(always)]
fn order_pairs<S: Simd, V: SimdBase<S>, const N: usize>(held: &mut [V; N], mask: usize) {
    for i in 0..N {
        let j = i ^ mask;
        if i < j && j < N {
            (held[i], held[j]) = (held[i].min(held[j]), held[i].max(held[j]));
        }
    }
}

/// The steps that cross lanes, in merging sorted runs of `N / 2` lanes into runs of `N`.
#[inline(always)]
fn merge_lanes<S: Simd, V: Keys<S, W>, const W: usize, const N: usize>(
    simd: S,
    rows: &mut [[u32; W]],
) {
    let (front, back) = rows.split_at_mut(rows.len() / 2);
    for (front, back) in front.iter_mut().zip(back.iter_mut().rev()) {
        let ahead = V::load_array_ref(simd, front);
        let behind = swap_lanes(simd, V::load_array_ref(simd, back), N - 1);
        let (low, high) = (ahead.min(behind), ahead.max(behind));
        let mut pair =
            [blend(simd, low, high, N / 2), swap_lanes(simd, blend(simd, high, low, N / 2), N - 1)];
        for i in 0..2 {
            if N >= 16 {
                pair[i] = order_lanes(simd, pair[i], 4);
            }
            if N >= 8 {
                pair[i] = order_lanes(simd, pair[i], 2);
            }
            if N >= 4 {
                pair[i] = order_lanes(simd, pair[i], 1);
            }
        }
        pair[0].store_array(front);
        pair[1].store_array(back);
    }
}

#[inline(always)]
fn order_lanes<S: Simd, V: Keys<S, W>, const W: usize>(simd: S, keys: V, bit: usize) -> V {
    let other = swap_lanes(simd, keys, bit);
    blend(simd, keys.min(other), keys.max(other), bit)
}

/// With a constant `mask` this compiles to one shuffle.
#[inline(always)]
fn swap_lanes<S: Simd, V: Keys<S, W>, const W: usize>(simd: S, keys: V, mask: usize) -> V {
    let (keys, mut swapped) = (keys.to_array(), [0; W]);
    for lane in 0..W {
        swapped[lane] = keys[lane ^ mask];
    }
    V::load_array(simd, swapped)
}

/// Takes `set` in the lanes whose number has `bit`, and `clear` in the others.
#[inline(always)]
fn blend<S: Simd, V: Keys<S, W>, const W: usize>(simd: S, clear: V, set: V, bit: usize) -> V {
    let mut bits = [0; W];
    for lane in 0..W {
        bits[lane] = (lane & bit) as u32;
    }
    V::load_array(simd, bits).simd_eq(V::splat(simd, 0)).select(clear, set)
}
