//! A tree as one step for each split.
//!
//! Read from left to right, a tree's leaves have one split between each two. Its step finds the
//! rows *beyond* it: those that end in a leaf to its right. A node's leaves lie between two earlier
//! splits. Of the rows that pass its test, those beyond the left one are beyond the node too, and
//! of the other rows, only those beyond the right one are.

use std::ops::Range;

use fearless_simd::{prelude::*, u64x4};

use super::runs::{EVERYBODY, NOBODY, Run, Slot};
use crate::Matrix;
use crate::bitmap::{Bitmap, ROWS};
use crate::members::bins::{Binner, Test};
use crate::members::nodes::{Kind, Trees};

/// The sets in one [`Intersection`].
const OPERANDS: usize = 7;

#[derive(Clone, Copy)]
struct Step {
    /// The rows that go right: see [`Run::reaching`].
    digits: [Slot; 2],
    /// The rows that go right for lack of a value.
    missing: Slot,
    /// The rows beyond the splits to the left and to the right of the node.
    between: [Slot; 2],
}

/// The rows that go right at a categorical split are outside each of its categories.
#[derive(Clone, Copy)]
struct Intersection {
    of: [Slot; OPERANDS],
    into: Slot,
}

/// A block's table holds the binners' runs, then a set for each step of the current tree, then one
/// for each of its categorical splits.
pub struct Sieve {
    runs: Vec<Run>,
    /// Each tree's runs of `intersections` and `steps`.
    trees: Vec<[Range<usize>; 2]>,
    intersections: Vec<Intersection>,
    steps: Vec<Step>,
    first_step: usize,
    n_slots: usize,
    /// About the cycles that a block takes, and that each of its rows adds.
    cycles: [usize; 2],
}

/// The indexed rows of one block.
pub struct Block<'a> {
    sieve: &'a Sieve,
    table: Vec<Bitmap>,
    has_gaps: bool,
}

impl Sieve {
    /// The cycles of one step.
    pub const STEP_CYCLES: usize = 4;

    /// None if the table would be too large.
    pub fn new(trees: &Trees, binners: &[Binner], tests: &[Test]) -> Option<Self> {
        let (mut runs, mut first_step) = (Vec::new(), usize::from(EVERYBODY) + 1);
        for binner in binners {
            runs.push(Run::new(binner, first_step));
            first_step = runs[runs.len() - 1].end;
        }
        let (mut lowered, mut intersections, mut steps) = (Vec::new(), Vec::new(), Vec::new());
        let (mut n_slots, mut between) = (first_step, Vec::new());
        for tree in &trees.trees {
            let (starts, mut free) =
                ([intersections.len(), steps.len()], first_step + tree.len() / 2);
            between.clear();
            between.push([EVERYBODY, NOBODY]);
            for (place, node) in trees.nodes[tree.clone()].iter().enumerate() {
                let Kind::Split { .. } = node.kind else { continue };
                let (digits, missing) = match &tests[node.source as usize] {
                    &Test::AtMost { binner, key, missing_goes_left } => {
                        let run = runs[binner as usize];
                        let missing =
                            if missing_goes_left { NOBODY } else { run.missing() as Slot };
                        (run.reaching(key + 1).map(|slot| slot as Slot), missing)
                    }
                    Test::Among { binner, codes } => {
                        let outside = |&code: &u32| runs[*binner as usize].outside(code) as Slot;
                        intersect(codes.iter().map(outside), free as Slot, &mut intersections);
                        free += 1;
                        ([(free - 2) as Slot, NOBODY], NOBODY)
                    }
                };
                let (own, [left, right]) =
                    ((first_step + steps.len() - starts[1]) as Slot, between[place]);
                steps.push(Step { digits, missing, between: [left, right] });
                between.extend([[left, own], [own, right]]);
            }
            lowered.push([starts[0]..intersections.len(), starts[1]..steps.len()]);
            n_slots = n_slots.max(free);
        }
        let cycles = [
            Self::STEP_CYCLES * (n_slots + steps.len() + intersections.len()) + 80 * lowered.len(),
            binners.iter().map(|binner| 8 + binner.depth() as usize).sum(),
        ];
        let sieve =
            Self { runs, trees: lowered, intersections, steps, first_step, n_slots, cycles };
        (n_slots <= Slot::MAX.into()).then_some(sieve)
    }

    /// About how long a block of so many rows takes.
    pub fn cycles(&self, n_rows: usize) -> usize {
        self.cycles[0] + n_rows * self.cycles[1]
    }

    /// Where a tree's step of this number leaves its rows.
    pub(super) fn slot_of(&self, step: usize) -> Slot {
        (self.first_step + step) as Slot
    }

    /// Indexes at most [`ROWS`] rows, with the binners that the sieve was built from.
    #[inline(always)]
    pub fn index<S: Simd>(&self, simd: S, binners: &[Binner], rows: Matrix) -> Block<'_> {
        let (mut table, mut has_gaps) = (vec![Bitmap::EMPTY; self.n_slots], false);
        table[usize::from(EVERYBODY)] = Bitmap::FULL;
        let (values, keys) = (&mut [0.0; ROWS][..rows.n_rows()], &mut [0; ROWS][..rows.n_rows()]);
        for (binner, run) in binners.iter().zip(&self.runs) {
            binner.find_keys(rows, values, keys);
            has_gaps |= run.fill(simd, keys, &mut table);
        }
        Block { sieve: self, table, has_gaps }
    }
}

/// Appends the operations that leave the rows common to `sets` in the slot `into`.
fn intersect(
    mut sets: impl ExactSizeIterator<Item = Slot>,
    into: Slot,
    all: &mut Vec<Intersection>,
) {
    let mut so_far = None;
    while so_far.is_none() || sets.len() > 0 {
        let mut operands = so_far.into_iter().chain(&mut sets);
        let of = std::array::from_fn(|_| operands.next().unwrap_or(EVERYBODY));
        all.push(Intersection { of, into });
        so_far = Some(into);
    }
}

impl Block<'_> {
    /// Finds the rows beyond each split of one tree, and returns the table.
    #[inline(always)]
    pub(super) fn sift<S: Simd>(&mut self, simd: S, tree: usize) -> &[Bitmap] {
        let [intersections, steps] = self.sieve.trees[tree].clone();
        let (table, has_gaps) = (&mut self.table[..], self.has_gaps);
        for &Intersection { of, into } in &self.sieve.intersections[intersections] {
            let mut common = u64x4::splat(simd, u64::MAX);
            for slot in of {
                common &= table[usize::from(slot)].load(simd);
            }
            table[usize::from(into)] = Bitmap::of(common);
        }
        for (own, step) in (self.sieve.first_step..).zip(&self.sieve.steps[steps]) {
            let get = |slot: Slot, skip: usize| {
                // SAFETY: the table has `n_slots` sets, which `Sieve::new` counted as it gave out every
                // slot of every step. A high digit's set is never the last of its run, and a
                // categorical split names the slot before its own.
                unsafe { *table.get_unchecked(usize::from(slot) + skip) }.load(simd)
            };
            let Step { digits: [high, low], missing, between: [left, right] } = *step;
            let mut passing = get(high, 0) & get(low, 0) | get(high, 1);
            if has_gaps {
                passing |= get(missing, 0);
            }
            let beyond = passing & get(left, 0) | get(right, 0);
            table[own] = Bitmap::of(beyond);
        }
        table
    }
}
