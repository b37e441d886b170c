//! Ordered weighted averages, as soft minima: rank 0 is the smallest value.

use fearless_simd::{Level, dispatch, f64x8, prelude::*};
use serde::Deserialize;

use super::network::sort_lanes;
use super::sort::Sorter;
use crate::geometry::dense::{Lanes, WIDTH};

/// Exponential weights beyond this rank add up to less than 4e-15.
const EXP_RANKS: usize = 48;

/// How weights fall with rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Family {
    Strict,
    Exp,
    Invadd,
    Add,
    Mean,
}

impl Family {
    /// The weight of a rank among `len`, before the weights are scaled to sum to 1. Both are
    /// whole numbers, and floats so that loops over ranks become vector code.
    #[inline(always)]
    fn raw_weight(self, rank: f64, len: f64) -> f64 {
        match self {
            Self::Strict | Self::Mean => 1.0,
            Self::Exp => f64::from_bits(((1023 - rank as i64) as u64) << 52),
            Self::Invadd => 1.0 / (rank + 1.0),
            Self::Add => len - rank,
        }
    }
}

/// A weighted average of the `len` smallest values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Owa {
    family: Family,
    len: usize,
}

impl Owa {
    /// Weights of length `len`, which is at least 1. Those that vanish are dropped.
    pub fn new(family: Family, len: usize) -> Self {
        let most = match family {
            Family::Strict => 1,
            Family::Exp => EXP_RANKS,
            _ => len,
        };
        Self { family, len: len.min(most) }
    }

    pub fn n_ranks(self) -> usize {
        self.len
    }

    /// Whether each rank weighs less than the one before.
    pub fn falls(self) -> bool {
        self.family != Family::Mean
    }

    /// Whether the order of `count` values matters.
    pub fn needs_order(self, count: usize) -> bool {
        self.family != Family::Mean || self.len < count
    }

    pub fn weights(self) -> impl Iterator<Item = f64> {
        let raw =
            (0..self.len).map(move |rank| self.family.raw_weight(rank as f64, self.len as f64));
        let total: f64 = raw.clone().sum();
        raw.map(move |weight| weight / total)
    }

    /// The average of values in any order, which it overwrites.
    pub fn of(self, values: &mut [f64], sorter: &mut Sorter) -> f64 {
        if self.needs_order(values.len()) {
            sorter.smallest_first(values, self.len);
        }
        self.of_sorted(values, sorter.level)
    }

    /// The average of values that start with the smallest, in order.
    pub fn of_sorted(self, values: &[f64], level: Level) -> f64 {
        let values = &values[..self.len];
        // One loop for each family, so that none has a branch in it.
        dispatch!(level, simd => match self.family {
            Family::Strict => values[0],
            Family::Exp => weighted_mean(simd, Family::Exp, values),
            Family::Invadd => weighted_mean(simd, Family::Invadd, values),
            Family::Add => weighted_mean(simd, Family::Add, values),
            Family::Mean => weighted_mean(simd, Family::Mean, values),
        })
    }
}

/// The sums run in the same order on every instruction set.
#[inline(always)]
fn weighted_mean<S: Simd>(simd: S, family: Family, values: &[f64]) -> f64 {
    let (whole, rest) = values.as_chunks::<WIDTH>();
    let (mut sums, mut totals) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, 0.0));
    let (mut ranks, len) = (f64x8::from_fn(simd, |lane| lane as f64), values.len() as f64);
    for values in whole {
        let weights = f64x8::from_fn(simd, |lane| family.raw_weight(ranks[lane], len));
        sums += weights * f64x8::load_array_ref(simd, values);
        totals += weights;
        ranks += WIDTH as f64;
    }
    let (mut sum, mut total) = (sums.iter().sum::<f64>(), totals.iter().sum::<f64>());
    for (value, &rank) in rest.iter().zip(ranks.iter()) {
        sum += family.raw_weight(rank, len) * value;
        total += family.raw_weight(rank, len);
    }
    sum / total
}

/// Eight full-length averages at once, each of the first `counts` values of its lane. The values
/// are at most 1, and are overwritten.
#[inline(always)]
pub fn of_lanes<S: Simd>(
    simd: S,
    family: Family,
    values: &mut [Lanes],
    counts: f64x8<S>,
) -> f64x8<S> {
    let (zero, one) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, 1.0));
    if family != Family::Mean {
        for (rank, value) in values.iter_mut().enumerate().skip(counts.reduce_min() as usize) {
            value.store(counts.simd_gt(rank as f64).select(value.load(simd), one));
        }
        if family == Family::Strict {
            return lane_minima(simd, values);
        }
        sort_lanes(simd.level(), values);
    }
    let (mut sum, mut total, mut left) = (zero, zero, counts);
    let len = Owa::new(family, values.len()).len;
    for (rank, value) in values[..len].iter().enumerate() {
        let weight = match family {
            Family::Add => left,
            _ => f64x8::splat(simd, family.raw_weight(rank as f64, len as f64)),
        };
        let weight = left.simd_gt(zero).select(weight, zero);
        sum += weight * value.load(simd);
        total += weight;
        left -= one;
    }
    sum / total
}

#[inline(always)]
fn lane_minima<S: Simd>(simd: S, values: &[Lanes]) -> f64x8<S> {
    let mut minima = values[0].load(simd);
    for value in &values[1..] {
        minima = minima.min(value.load(simd));
    }
    minima
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn weights_fall_sum_to_one_and_are_the_ones_applied() {
        for family in [Family::Strict, Family::Exp, Family::Invadd, Family::Add, Family::Mean] {
            for len in (1..70).chain([1024, 5000]) {
                let owa = Owa::new(family, len);
                let weights: Vec<f64> = owa.weights().collect();
                assert!(weights.is_sorted_by(|a, b| a >= b && *b > 0.0));
                assert!((weights.iter().sum::<f64>() - 1.0).abs() < 1e-12);

                let value = |rank: usize| rank as f64 / len as f64;
                let expected: f64 = weights.iter().zip(0..).map(|(w, rank)| w * value(rank)).sum();
                let mut values: Vec<f64> = (0..len).rev().map(value).collect();
                let mut sorter = Sorter::new(Level::new());
                assert!((owa.of(&mut values, &mut sorter) - expected).abs() < 1e-12);
            }
        }
    }
}
