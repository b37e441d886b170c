//! Sorting and selection of finite floats.
//!
//! A vector holds twice as many 32-bit integers as floats, and compares them faster. So a value
//! is sorted by a key of its place in the range of the values, followed by its position. The few
//! values whose places are equal are put in order afterwards.

use fearless_simd::{Level, dispatch, f64x4, f64x8, prelude::*};

use super::network::sort_keys;
use crate::geometry::dense::{Lanes, WIDTH};
use crate::memory::room;

/// Fewer values sort faster by insertion. With more, positions would crowd places out of the keys.
const KEYED: std::ops::RangeInclusive<usize> = 12..=1 << 14;

/// The working memory of one thread's sorts.
pub struct Sorter {
    pub level: Level,
    minima: Vec<Lanes>,
    keys: Vec<Lanes>,
    unsorted: Vec<f64>,
}

impl Sorter {
    pub fn new(level: Level) -> Self {
        Self { level, minima: Vec::new(), keys: Vec::new(), unsorted: Vec::new() }
    }

    /// Puts the `k` smallest values first, in order, and overwrites the others.
    pub fn smallest_first(&mut self, values: &mut [f64], k: usize) {
        let mut kept = values.len();
        if kept >= 3 * k.max(WIDTH) {
            kept = dispatch!(self.level, simd => self.shortlist(simd, values, k));
        }
        self.sort(&mut values[..kept]);
    }

    fn sort(&mut self, values: &mut [f64]) {
        if values.len() < *KEYED.start() {
            values.sort_unstable_by(f64::total_cmp);
        } else if values.len() > *KEYED.end() {
            let half = values.len().next_power_of_two() / 2;
            let (low, _, high) = values.select_nth_unstable_by(half, f64::total_cmp);
            self.sort(low);
            self.sort(high);
        } else {
            dispatch!(self.level, simd => self.sort_by_keys(simd, values));
        }
    }

    #[inline(always)]
    fn sort_by_keys<S: Simd>(&mut self, simd: S, values: &mut [f64]) {
        /// Adding this to a smaller float leaves it, rounded, in the low bits.
        const TO_INTEGER: f64 = (1_u64 << 52) as f64;
        let n_keys = values.len().next_power_of_two();
        let (position_bits, n_rows) = (n_keys.trailing_zeros(), n_keys / WIDTH);
        let (low, high) = range(simd, values);
        let scale = f64::from((u32::MAX >> position_bits) - 1) / (high - low);
        if !scale.is_finite() {
            return values.sort_unstable_by(f64::total_cmp);
        }
        let place = |value: f64| ((value - low) * scale + TO_INTEGER).to_bits() as u32;

        let keys: &mut [u32] = bytemuck::cast_slice_mut(room(&mut self.keys, n_rows / 2));
        let unsorted = room(&mut self.unsorted, n_keys);
        unsorted[..values.len()].copy_from_slice(values);
        for (position, (key, &value)) in keys.iter_mut().zip(&*values).enumerate() {
            *key = place(value) << position_bits | position as u32;
        }
        keys[values.len()..].fill(u32::MAX);
        let rows = keys.as_chunks_mut::<WIDTH>().0;
        sort_keys(simd.level(), rows, values.len().div_ceil(WIDTH));
        for (lane, values) in values.chunks_mut(n_rows).enumerate().take(WIDTH) {
            for (value, row) in values.iter_mut().zip(&*rows) {
                *value = unsorted[row[lane] as usize & (unsorted.len() - 1)];
            }
        }

        let mut checked = 0;
        while let Some(descent) = first_descent(simd, values, checked) {
            let shared = place(values[descent]);
            let (mut start, mut end) = (descent, descent + 2);
            while start > 0 && place(values[start - 1]) == shared {
                start -= 1;
            }
            while end < values.len() && place(values[end]) == shared {
                end += 1;
            }
            values[start..end].sort_unstable_by(f64::total_cmp);
            checked = end;
        }
    }

    /// Moves a few more than the `k` smallest values to the front, and returns how many.
    #[inline(always)]
    fn shortlist<S: Simd>(&mut self, simd: S, values: &mut [f64], k: usize) -> usize {
        // Deal the values into piles. At least k are as small as the k-th smallest pile minimum.
        let mut piles = std::mem::take(&mut self.minima);
        let minima = room(&mut piles, (2 * k).div_ceil(WIDTH));
        minima.fill(Lanes([f64::INFINITY; WIDTH]));
        for round in values.as_chunks::<WIDTH>().0.chunks(minima.len()) {
            for (least, value) in minima.iter_mut().zip(round) {
                least.store(least.load(simd).min(f64x8::load_array_ref(simd, value)));
            }
        }
        let minima: &mut [f64] = bytemuck::cast_slice_mut(minima);
        self.sort(minima);
        let bound = minima[k - 1];
        self.minima = piles;

        // Skipping pays only while it is the usual case, and so well predicted.
        let sparse = values.len() > 64 * k;
        let (mut kept, mut read) = (0, 0);
        while let Some(next) = values[read..].first_chunk::<WIDTH>() {
            let next = f64x8::load_array_ref(simd, next);
            read += WIDTH;
            if sparse && !next.simd_lt(bound).any_true() {
                continue;
            }
            let (first, second) = next.split();
            kept += keep_below(first, bound, &mut values[kept..]);
            kept += keep_below(second, bound, &mut values[kept..]);
        }
        for position in read..values.len() {
            values[kept] = values[position];
            kept += usize::from(values[kept] < bound);
        }
        // Copies of the bound were dropped, since there can be very many.
        values[kept..k.max(kept)].fill(bound);
        k.max(kept)
    }
}

#[inline(always)]
fn keep_below<S: Simd>(values: f64x4<S>, bound: f64, out: &mut [f64]) -> usize {
    let below = values.simd_lt(bound);
    values.compress(below).store_slice(&mut out[..4]);
    below.to_bitmask().count_ones() as usize
}

/// The least and the greatest of at least [`WIDTH`] values.
#[inline(always)]
fn range<S: Simd>(simd: S, values: &[f64]) -> (f64, f64) {
    let last = f64x8::from_slice(simd, &values[values.len() - WIDTH..]);
    let (mut low, mut high) = (last, last);
    for next in values.as_chunks::<WIDTH>().0 {
        let next = f64x8::load_array_ref(simd, next);
        (low, high) = (low.min(next), high.max(next));
    }
    (low.reduce_min(), high.reduce_max())
}

/// The first position from `start` on whose value is greater than the next.
#[inline(always)]
fn first_descent<S: Simd>(simd: S, values: &[f64], mut start: usize) -> Option<usize> {
    while let Some(window) = values.get(start..start + WIDTH + 1) {
        let next = f64x8::from_slice(simd, &window[1..]);
        if f64x8::from_slice(simd, &window[..WIDTH]).simd_gt(next).any_true() {
            break;
        }
        start += WIDTH;
    }
    (start..values.len() - 1).find(|&position| values[position] > values[position + 1])
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::super::network::sort_lanes;
    use super::*;
    use crate::simd::levels;

    fn sorted(mut values: Vec<f64>) -> Vec<f64> {
        values.sort_by(f64::total_cmp);
        values
    }

    /// Values that are spread out, tied, bunched far from an outlier, or tiny.
    fn values() -> impl Strategy<Value = Vec<f64>> {
        let len = prop_oneof![8 => 1..70_usize, 8 => 70..1100_usize, 1 => 16380..16400_usize];
        (len.prop_flat_map(|len| prop::collection::vec(-1.0..1.0_f64, len)), 0..4).prop_map(
            |(values, shape)| {
                let reshape = |value: f64| match shape {
                    0 => value,
                    1 => (3.0 * value).round(),
                    2 if value < 0.9 => 1e-7 * value,
                    2 => value,
                    _ => 1e-305 * value,
                };
                values.into_iter().map(reshape).collect()
            },
        )
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn the_smallest_come_first(values in values(), share in 0.0..1.0_f64) {
            let k = 1 + (share.powi(3) * values.len() as f64) as usize;
            let expected = sorted(values.clone());
            for (_, level) in levels() {
                let mut found = values.clone();
                Sorter::new(level).smallest_first(&mut found, k);
                prop_assert_eq!(&found[..k], &expected[..k]);
            }
        }

        #[test]
        fn lanes_are_sorted_apart(values in values()) {
            let rows: Vec<Lanes> = values.as_chunks().0.iter().copied().map(Lanes).collect();
            for (_, level) in levels() {
                let mut found = rows.clone();
                sort_lanes(level, &mut found);
                for lane in 0..WIDTH {
                    let column = |rows: &[Lanes]| rows.iter().map(|row| row.0[lane]).collect();
                    prop_assert_eq!(column(&found), sorted(column(&rows)));
                }
            }
        }
    }
}
