//! Everything that is known about one row when its members are weighed.

use fearless_simd::{Level, dispatch, f64x8, mask64x8, prelude::*};

use super::set::SelectionSet;
use crate::geometry::DenseScratch;
use crate::members::Class;
use crate::memory::{prefetch, refill};
use crate::neighbours::Near;

pub struct Case<'a> {
    pub level: Level,
    pub set: &'a SelectionSet,
    pub row: &'a [f64],
    pub votes: &'a [Class],
    /// One run of members for each class, if the selector uses probabilities.
    pub probabilities: &'a [f64],
    /// The region of competence, nearest first.
    pub region: &'a [Near],
    /// The region, continued for rules that look further.
    pub ranking: &'a [Near],
    /// The rows on which the members' probabilities are most like those on the query.
    pub profiles: &'a [Near],
}

/// What the stages conclude about one row. Its buffers serve row after row.
#[derive(Default)]
pub struct Decision {
    /// The set of members that pruning left.
    pub eligible: Vec<u64>,
    /// For each neighbour, whether it is still in the region after the rule's reduction.
    pub kept: Vec<bool>,
    /// Zero when a rule starts; −∞ for pruned members once it is done.
    pub competence: Vec<f64>,
    pub weights: Vec<f64>,
    /// Whether the neighbours' labels decided, without the members.
    pub by_neighbours: bool,
    /// Working memory, free for any stage.
    pub numbers: Vec<f64>,
    pub words: Vec<u64>,
    pub order: Vec<usize>,
    pub levels: Vec<u8>,
    pub dense: DenseScratch,
}

impl Case<'_> {
    pub fn n_members(&self) -> usize {
        self.votes.len()
    }

    pub fn label(&self, near: &Near) -> Class {
        self.set.labels[near.row]
    }

    /// Adds, for each member, the weights of the rows that it labels correctly.
    pub fn add_hits(&self, weighted_rows: impl Iterator<Item = (usize, f64)>, sums: &mut [f64]) {
        dispatch!(self.level, simd => for (row, weight) in weighted_rows {
            add_to_members(simd, self.set.hits(row), weight, sums);
        });
    }

    /// Adds, for each member, the number of `rows` that it labels correctly.
    pub fn count_hits(&self, rows: &[Near], sums: &mut [f64]) {
        rows.iter().for_each(|near| prefetch(self.set.hits(near.row)));
        self.add_hits(rows.iter().map(|near| (near.row, 1.0)), sums);
    }

    /// Adds, for each member, how many of `rows` it labels correctly before its first miss.
    pub fn add_streaks(&self, rows: &[Near], unbeaten: &mut Vec<u64>, sums: &mut [f64]) {
        refill(unbeaten, self.set.words(), u64::MAX);
        rows.iter().for_each(|near| prefetch(self.set.hits(near.row)));
        dispatch!(self.level, simd => for near in rows {
            if !narrow(unbeaten, self.set.hits(near.row)) {
                break;
            }
            add_to_members(simd, unbeaten, 1.0, sums);
        });
    }

    /// Adds `amount` to the sum of each of a set of members.
    pub fn add_to_members(&self, members: &[u64], amount: f64, sums: &mut [f64]) {
        dispatch!(self.level, simd => add_to_members(simd, members, amount, sums));
    }
}

#[inline(always)]
fn add_to_members<S: Simd>(simd: S, members: &[u64], amount: f64, sums: &mut [f64]) {
    let (zero, amounts) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, amount));
    let byte = |position: usize| members[position / 8] >> (position % 8 * 8);
    let (whole, rest) = sums.as_chunks_mut::<8>();
    for (position, sums) in whole.iter_mut().enumerate() {
        let added = mask64x8::from_bitmask(simd, byte(position)).select(amounts, zero);
        *sums = (f64x8::simd_from(simd, *sums) + added).into();
    }
    for (lane, sum) in rest.iter_mut().enumerate() {
        *sum += amount * (byte(whole.len()) >> lane & 1) as f64;
    }
}

/// Intersects `members` with `others`, unless that would leave nobody. Returns whether it did.
#[inline(always)]
pub fn narrow(members: &mut [u64], others: &[u64]) -> bool {
    let somebody = members.iter().zip(others).any(|(a, b)| a & b != 0);
    if somebody {
        members.iter_mut().zip(others).for_each(|(a, b)| *a &= b);
    }
    somebody
}
