//! Sorting and selection of finite floats.
//!
//! A vector holds twice as many 32-bit integers as floats, and compares them faster. So a value
//! is sorted by a key of its place in the range of the values, followed by its position. The few
//! values whose places are equal are put in order afterwards.

use fearless_simd::{Level, dispatch, f64x4, f64x8, prelude::*, u32x16};

use super::network::sort_keys;
use crate::geometry::dense::{Lanes, WIDTH};
use crate::memory::room;
use crate::simd::set_bits;

/// Fewer values sort faster by insertion. With more, positions would crowd places out of the keys.
const KEYED: std::ops::RangeInclusive<usize> = 12..=1 << 14;

/// The working memory of one thread's sorts.
pub struct Sorter {
    pub level: Level,
    minima: Vec<Lanes>,
    keys: Vec<Lanes>,
    unsorted: Vec<f64>,
    copy: Vec<f64>,
    ranked: Vec<u32>,
    spare: Vec<usize>,
}

impl Sorter {
    pub fn new(level: Level) -> Self {
        let (minima, keys, unsorted, copy, ranked, spare) = Default::default();
        Self { level, minima, keys, unsorted, copy, ranked, spare }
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

    /// Makes `positions` those of the `k` smallest values, in order. Ties go to the earlier one.
    pub fn rank(&mut self, values: &[f64], k: usize, positions: &mut Vec<usize>) {
        let by_value = |&a: &usize, &b: &usize| {
            (values[a] + 0.0).total_cmp(&(values[b] + 0.0)).then(a.cmp(&b))
        };
        positions.clear();
        let mut copy = std::mem::take(&mut self.copy);
        if values.len() >= 3 * k.max(WIDTH) {
            values.clone_into(&mut copy);
            self.smallest_first(&mut copy, k);
            let last = copy[k - 1];
            dispatch!(self.level, simd => find_up_to(simd, values, last, positions));
        } else {
            positions.extend(0..values.len());
        }
        let is_whole = positions.len() == values.len();
        if !is_whole {
            copy.clear();
            copy.extend(positions.iter().map(|&position| values[position]));
        }
        let kept = if is_whole { values } else { &copy };
        let keyed = KEYED
            .contains(&kept.len())
            .then(|| dispatch!(self.level, simd => sorted_keys(simd, kept, &mut self.keys)));
        if let Some(Some(keys)) = keyed {
            let (mask, ranked) = (keys.keys.len() as u32 - 1, room(&mut self.ranked, kept.len()));
            keys.read(ranked, |key| key);
            std::mem::swap(positions, &mut self.spare);
            positions.clear();
            let order = ranked.iter().map(|&key| (key & mask) as usize);
            if is_whole {
                positions.extend(order);
            } else {
                positions.extend(order.map(|place| self.spare[place]));
            }
            // Keys whose places are equal do not tell the order of their values.
            let mut start = 0;
            while let Some(first) =
                dispatch!(self.level, simd => first_shared_place(simd, ranked, mask, start))
            {
                start = first;
                let len =
                    ranked[start..].iter().take_while(|&key| key ^ ranked[start] <= mask).count();
                positions[start..start + len].sort_unstable_by(by_value);
                start += len;
            }
        } else {
            positions.sort_unstable_by(by_value);
        }
        self.copy = copy;
        positions.truncate(k);
    }

    #[inline(always)]
    fn sort_by_keys<S: Simd>(&mut self, simd: S, values: &mut [f64]) {
        let Some(keys) = sorted_keys(simd, values, &mut self.keys) else {
            return values.sort_unstable_by(f64::total_cmp);
        };
        let place = |value: f64| keys.places.of(value);
        let unsorted = room(&mut self.unsorted, keys.keys.len());
        unsorted[..values.len()].copy_from_slice(values);
        let mask = unsorted.len().checked_sub(1).expect("there are keys");
        keys.read(values, |key| unsorted[key as usize & mask]);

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

/// Maps values to their places in a range.
#[derive(Clone, Copy)]
struct Places {
    low: f64,
    scale: f64,
}

impl Places {
    #[inline(always)]
    fn of(self, value: f64) -> u32 {
        /// Adding this to a smaller float leaves it, rounded, in the low bits.
        const TO_INTEGER: f64 = (1_u64 << 52) as f64;
        ((value - self.low) * self.scale + TO_INTEGER).to_bits() as u32
    }
}

/// Keys in order, lane after lane in rows of `width`.
struct SortedKeys<'k> {
    keys: &'k [u32],
    width: usize,
    places: Places,
}

impl SortedKeys<'_> {
    /// Fills `out` with what the first keys stand for.
    #[inline(always)]
    fn read<T>(&self, out: &mut [T], meaning: impl Fn(u32) -> T) {
        for (lane, out) in out.chunks_mut(self.keys.len() / self.width).enumerate().take(self.width)
        {
            // Four at a time, since one takes fewer instructions than the loop around it.
            let (fours, rest) = out.as_chunks_mut::<4>();
            for (out, rows) in fours.iter_mut().zip(self.keys.chunks_exact(4 * self.width)) {
                *out = std::array::from_fn(|row| meaning(rows[row * self.width + lane]));
            }
            for (row, out) in (4 * fours.len()..).zip(rest) {
                *out = meaning(self.keys[row * self.width + lane]);
            }
        }
    }
}

/// The keys of `values` in order, unless the values are too close to have places.
#[inline(always)]
fn sorted_keys<'k, S: Simd>(
    simd: S,
    values: &[f64],
    buffer: &'k mut Vec<Lanes>,
) -> Option<SortedKeys<'k>> {
    let n_keys = values.len().next_power_of_two();
    let (position_bits, n_rows) = (n_keys.trailing_zeros(), n_keys / WIDTH);
    let (low, high) = range(simd, values);
    let places = Places { low, scale: f64::from((u32::MAX >> position_bits) - 1) / (high - low) };
    if !places.scale.is_finite() {
        return None;
    }
    let keys: &mut [u32] = bytemuck::cast_slice_mut(room(buffer, n_rows / 2));
    for (position, (key, &value)) in keys.iter_mut().zip(values).enumerate() {
        *key = places.of(value) << position_bits | position as u32;
    }
    keys[values.len()..].fill(u32::MAX);
    let width = sort_keys(simd.level(), keys, values.len());
    Some(SortedKeys { keys, width, places })
}

/// Appends the positions of the values that are at most `bound`.
#[inline(always)]
fn find_up_to<S: Simd>(simd: S, values: &[f64], bound: f64, positions: &mut Vec<usize>) {
    let (whole, rest) = values.as_chunks::<WIDTH>();
    for (word, vectors) in whole.chunks(8).enumerate() {
        let mut bits = 0;
        for (place, vector) in vectors.iter().enumerate() {
            bits |=
                f64x8::load_array_ref(simd, vector).simd_le(bound).to_bitmask() << (place * WIDTH);
        }
        positions.extend(set_bits(bits).map(|bit| word * 64 + bit));
    }
    positions.extend((values.len() - rest.len()..values.len()).filter(|&at| values[at] <= bound));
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

/// The first position from `start` on whose key differs from the next only in the bits of `mask`.
#[inline(always)]
fn first_shared_place<S: Simd>(
    simd: S,
    keys: &[u32],
    mask: u32,
    mut start: usize,
) -> Option<usize> {
    while let Some(window) = keys.get(start..start + 17) {
        let changes =
            u32x16::from_slice(simd, &window[..16]) ^ u32x16::from_slice(simd, &window[1..]);
        if changes.simd_le(mask).any_true() {
            break;
        }
        start += 16;
    }
    (start..keys.len() - 1).find(|&position| keys[position] ^ keys[position + 1] <= mask)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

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
        #![proptest_config(crate::testing::seeded(256))]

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
        fn ranks_are_those_of_a_stable_sort(values in values(), share in 0.0..1.0_f64) {
            let k = 1 + (share.powi(3) * values.len() as f64) as usize;
            let mut expected: Vec<usize> = (0..values.len()).collect();
            expected.sort_by(|&a, &b| (values[a] + 0.0).total_cmp(&(values[b] + 0.0)));
            for (_, level) in levels() {
                let mut found = Vec::new();
                Sorter::new(level).rank(&values, k, &mut found);
                prop_assert_eq!(&found[..], &expected[..k]);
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
