//! Trained trees, and their sum for a tile of rows or for one row.

use std::ops::Range;
use std::sync::OnceLock;

use fearless_simd::{f32x16, prelude::*, u8x64};
use serde::Deserialize;

use super::bins::{BYTES, BinTile, TILE, WIDTH};
use super::cuts::{Cuts, Lines, TOGETHER};
use super::shap::TreeShap;
use super::tree::{MAX_LEAVES, Split, look_up};
use crate::bitmap::{Bitmap, place_of};
use crate::memory::prefetch;
use crate::state::owned;
use crate::{Result, ensure};

/// A tile takes about as long as this many steps over single rows, pages and outputs.
const TILE_COST: usize = 64;

/// Trees one after another. A tree with n leaves has n − 1 splits, in the order in which it grew.
///
/// Every row starts in leaf 0. Split `i` keeps the rows of its leaf whose bin is one of
/// `low..=low + span`, and moves the others to the new leaf `i + 1`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ForestState {
    /// The scores before any tree: one for each output.
    #[serde(deserialize_with = "owned")]
    pub base: Vec<f32>,
    #[serde(deserialize_with = "owned")]
    pub leaf_counts: Vec<u8>,
    #[serde(deserialize_with = "owned")]
    pub split_leaves: Vec<u8>,
    #[serde(deserialize_with = "owned")]
    pub split_features: Vec<i32>,
    #[serde(deserialize_with = "owned")]
    pub split_lows: Vec<u8>,
    #[serde(deserialize_with = "owned")]
    pub split_spans: Vec<u8>,
    /// What each leaf adds to each output.
    #[serde(deserialize_with = "owned")]
    pub leaf_values: Vec<f32>,
    /// About how many training rows reach each leaf. A split's cover is the sum over its leaves.
    #[serde(deserialize_with = "owned")]
    pub leaf_covers: Vec<f32>,
}

impl ForestState {
    pub(super) fn push_splits(&mut self, splits: &[Split]) {
        self.leaf_counts.push(splits.len() as u8 + 1);
        self.split_leaves.extend(splits.iter().map(|split| split.leaf));
        self.split_features.extend(splits.iter().map(|split| split.feature as i32));
        self.split_lows.extend(splits.iter().map(|split| split.low));
        self.split_spans.extend(splits.iter().map(|split| split.span));
    }
}

/// The splits that 64 trees make at the same step. A feature is a place in a page of 64 features.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Step {
    leaves: [u8; BYTES],
    pages: [u8; BYTES],
    places: [u8; BYTES],
    lows: [u8; BYTES],
    spans: [u8; BYTES],
}

pub struct Forest {
    base: Vec<f32>,
    splits: Vec<Split>,
    /// Each tree's run of `splits`.
    trees: Vec<Range<usize>>,
    /// For each tree, a table by leaf for each output.
    values: Vec<[f32; MAX_LEAVES]>,
    /// The same trees with vectors across them, for a single row: the steps of each 64 trees.
    steps: Vec<Vec<Step>>,
    n_pages: usize,
    covers: Vec<f32>,
    /// These are built when first asked for, since many services never ask.
    cuts: OnceLock<Cuts>,
    shap: OnceLock<TreeShap>,
}

impl Forest {
    pub fn new(state: &ForestState, n_features: usize) -> Result<Self> {
        let (n_outputs, n_splits) = (state.base.len(), state.split_features.len());
        let n_leaves: usize = state.leaf_counts.iter().map(|&count| usize::from(count)).sum();
        ensure!(
            n_outputs > 0
                && state.leaf_counts.iter().all(|&count| (1..=MAX_LEAVES as u8).contains(&count))
                && n_leaves == n_splits + state.leaf_counts.len()
                && [&state.split_leaves, &state.split_lows, &state.split_spans].map(Vec::len)
                    == [n_splits; 3]
                && state.leaf_covers.len() == n_leaves
                && Some(state.leaf_values.len()) == n_leaves.checked_mul(n_outputs),
            "the trees' arrays differ in length"
        );
        ensure!(
            state.base.iter().chain(&state.leaf_values).all(|value| value.abs() <= 1e7)
                && state.leaf_covers.iter().all(|cover| (0.0..=1e12).contains(cover)),
            "a tree holds a value out of range"
        );
        let (mut splits, mut trees) = (Vec::with_capacity(n_splits), Vec::new());
        let mut values: Vec<[f32; MAX_LEAVES]> = crate::zeros(state.leaf_counts.len() * n_outputs)?;
        let mut leaf_values = state.leaf_values.chunks_exact(n_outputs);
        for (&count, tables) in state.leaf_counts.iter().zip(values.chunks_exact_mut(n_outputs)) {
            let own = splits.len()..splits.len() + usize::from(count) - 1;
            for at in own.clone() {
                let (feature, leaf) = (state.split_features[at] as u32, state.split_leaves[at]);
                ensure!(
                    (feature as usize) < n_features && usize::from(leaf) <= at - own.start,
                    "a split's leaf or feature is out of range"
                );
                let (low, span) = (state.split_lows[at], state.split_spans[at]);
                splits.push(Split { feature, leaf, low, span });
            }
            for (leaf, outputs) in leaf_values.by_ref().take(count.into()).enumerate() {
                tables.iter_mut().zip(outputs).for_each(|(table, &value)| table[leaf] = value);
            }
            trees.push(own);
        }
        let n_pages = n_features.div_ceil(BYTES);
        let by_row = trees.chunks(BYTES).filter(|_| n_pages < TILE_COST);
        let steps = by_row.map(|trees| steps(trees, &splits)).collect();
        let (base, covers, shap) = (state.base.clone(), state.leaf_covers.clone(), OnceLock::new());
        Ok(Self {
            base,
            splits,
            trees,
            values,
            steps,
            n_pages,
            covers,
            cuts: OnceLock::new(),
            shap,
        })
    }

    pub fn shap(&self) -> &TreeShap {
        self.shap.get_or_init(|| {
            let tables = self.values.chunks_exact(self.n_outputs());
            // Each earlier tree has one more leaf than it has splits.
            let trees = self.trees.iter().zip(tables).enumerate().map(|(at, (own, tables))| {
                (&self.splits[own.clone()], &self.covers[own.start + at..=own.end + at], tables)
            });
            TreeShap::new(trees, self.n_outputs())
        })
    }

    pub fn n_outputs(&self) -> usize {
        self.base.len()
    }

    /// Whether [`Self::score_row`] for each of so many rows beats [`Self::score_tile`].
    pub fn is_faster_by_row(&self, n_rows: usize) -> bool {
        !self.steps.is_empty() && n_rows * (3 + self.n_pages + self.n_outputs()) <= TILE_COST
    }

    /// Writes each output's scores for a tile, which has the bins of every feature. `moved` is scratch.
    #[inline(always)]
    pub fn score_tile<S: Simd>(
        &self,
        simd: S,
        tile: &[BinTile],
        moved: &mut Vec<Bitmap>,
        scores: &mut [[f32; TILE]],
    ) {
        let cuts = self.cuts.get_or_init(|| Cuts::new(&self.trees, &self.splits));
        cuts.test(simd, tile, moved);
        let (n_outputs, mut lines, mut leaves) =
            (self.n_outputs(), Lines::default(), [[0; TILE]; TOGETHER]);
        scores.iter_mut().zip(&self.base).for_each(|(scores, &base)| scores.fill(base));
        // The tables of many outputs outgrow the cache, so each group fetches the next one's.
        let mut ahead = self.values.iter().skip(TOGETHER * n_outputs);
        for (group, tables) in self.values.chunks(TOGETHER * n_outputs).enumerate() {
            cuts.find_leaves(simd, group, moved, &mut lines, &mut leaves);
            let leaves = &leaves[..tables.len() / n_outputs];
            for (output, scores) in scores.iter_mut().enumerate() {
                let scores = scores.as_chunks_mut::<WIDTH>().0;
                let mut sums = [f32x16::splat(simd, 0.0); TILE / WIDTH];
                for vector in 0..TILE / WIDTH {
                    sums[vector] = f32x16::simd_from(simd, scores[vector]);
                }
                for (at, leaves) in leaves.iter().enumerate() {
                    let table = &tables[at * n_outputs + output];
                    if let Some(later) = ahead.next() {
                        prefetch(later);
                    }
                    for vector in 0..TILE / WIDTH {
                        sums[vector] += look_up(simd, table, leaves.as_chunks().0[vector]);
                    }
                }
                for vector in 0..TILE / WIDTH {
                    scores[vector] = sums[vector].into();
                }
            }
        }
        for scores in scores {
            let shuffled = *scores;
            scores.iter_mut().enumerate().for_each(|(row, score)| *score = shuffled[place_of(row)]);
        }
    }

    /// The same scores, to the last bit, for one row whose bins are padded to whole pages.
    #[inline(always)]
    pub fn score_row<S: Simd>(&self, simd: S, pages: &[[u8; BYTES]], scores: &mut [f32]) {
        let n_outputs = self.n_outputs();
        scores.copy_from_slice(&self.base);
        for (steps, tables) in self.steps.iter().zip(self.values.chunks(BYTES * n_outputs)) {
            let (mut leaves, mut new_leaf) = (u8x64::splat(simd, 0), u8x64::splat(simd, 0));
            for step in steps {
                new_leaf += 1;
                let places = u8x64::simd_from(simd, step.places);
                let mut bins = u8x64::simd_from(simd, pages[0]).swizzle_dyn(places);
                for page in 1..pages.len() {
                    let there = u8x64::simd_from(simd, pages[page]).swizzle_dyn(places);
                    bins =
                        u8x64::simd_from(simd, step.pages).simd_eq(page as u8).select(there, bins);
                }
                let outside = (bins - u8x64::simd_from(simd, step.lows)).simd_gt(step.spans);
                leaves = (leaves.simd_eq(step.leaves) & outside).select(new_leaf, leaves);
            }
            let leaves: [u8; BYTES] = leaves.into();
            for (output, score) in scores.iter_mut().enumerate() {
                let mut sum = *score;
                for (tables, &leaf) in tables.chunks_exact(n_outputs).zip(&leaves) {
                    sum += tables[output][usize::from(leaf) % MAX_LEAVES];
                }
                *score = sum;
            }
        }
    }
}

/// A tree that has run out of splits makes one that moves no row.
fn steps(trees: &[Range<usize>], splits: &[Split]) -> Vec<Step> {
    let none = [0; BYTES];
    let idle = Step { leaves: none, pages: none, places: none, lows: none, spans: [u8::MAX; _] };
    let mut steps = vec![idle; trees.iter().map(Range::len).max().unwrap_or(0)];
    for (lane, tree) in trees.iter().enumerate() {
        for (step, split) in steps.iter_mut().zip(&splits[tree.clone()]) {
            let feature = split.feature as usize;
            (step.pages[lane], step.places[lane]) =
                ((feature / BYTES) as u8, (feature % BYTES) as u8);
            (step.leaves[lane], step.lows[lane], step.spans[lane]) =
                (split.leaf, split.low, split.span);
        }
    }
    steps
}

#[cfg(test)]
mod tests {
    use fearless_simd::dispatch;
    use proptest::prelude::*;

    use super::*;
    use crate::random::Random;

    const FEATURES: usize = 3;

    proptest! {
        #![proptest_config(crate::testing::seeded(48))]

        #[test]
        fn a_tile_adds_the_leaves_that_its_rows_reach(
            sizes in prop::collection::vec(0..MAX_LEAVES, 0..20),
            n_outputs in 1..4_usize,
            seed: u64,
        ) {
            let mut random = Random(seed);
            let mut below = |end: usize| (random.next() % end as u64) as u8;
            let mut tile = [BinTile([[0; BYTES]; _]); FEATURES];
            bytemuck::cast_slice_mut(&mut tile).fill_with(|| below(256));
            let mut state = ForestState { base: vec![0.1; n_outputs], ..Default::default() };
            let mut expected = vec![[0.1; TILE]; n_outputs];
            for size in sizes {
                let split = |at| {
                    let (leaf, feature) = (below(at + 1), below(FEATURES).into());
                    Split { leaf, feature, low: below(8) * 36, span: below(6) * 51 }
                };
                let splits: Vec<_> = (0..size).map(split).collect();
                let values: Vec<_> = (0..(size + 1) * n_outputs).map(|_| f32::from(below(256)) / 7.0).collect();
                for row in 0..TILE {
                    let mut leaf = 0;
                    for (split, new_leaf) in splits.iter().zip(1..) {
                        let bin = tile[split.feature as usize].0.as_flattened()[row];
                        leaf = if leaf == split.leaf && split.moves(bin) { new_leaf } else { leaf };
                    }
                    for (sums, value) in expected.iter_mut().zip(&values[usize::from(leaf) * n_outputs..]) {
                        sums[row] += value;
                    }
                }
                state.push_splits(&splits);
                state.leaf_values.extend(values);
                state.leaf_covers.extend(vec![1.0; size + 1]);
            }
            let forest = Forest::new(&state, FEATURES)?;
            for (name, level) in crate::simd::levels() {
                let mut found = vec![[0.0; TILE]; n_outputs];
                dispatch!(level, simd => forest.score_tile(simd, &tile, &mut Vec::new(), &mut found));
                prop_assert_eq!(&found, &expected, "on {}", name);
            }
        }
    }
}
