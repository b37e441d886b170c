//! Sums of small regression trees, evaluated without walking them.
//!
//! A tree has at most 32 leaves, one bit each from left to right. A row that goes right at a split
//! cannot reach the leaves to its left. After every split has struck those out, the first leaf
//! that remains is the row's. That is one comparison per split for a whole vector of rows.

use std::ops::Range;

use fearless_simd::{f32x16, prelude::*, u32x16};
use serde::Deserialize;

use super::tile::{PerRow, TILE, VECTORS, WIDTH, bounded};
use crate::members::round_down;
use crate::state::{Vector, runs};
use crate::{Result, ensure};

const MAX_LEAVES: usize = u32::BITS as usize;

/// The nodes of all trees, one tree after another, each parent before its children.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TreeState<'a> {
    #[serde(borrow)]
    pub node_offsets: Vector<'a, i64>,
    /// Children are counted from their tree's root, and are −1 at a leaf.
    pub left: Vector<'a, i64>,
    pub right: Vector<'a, i64>,
    pub feature: Vector<'a, i64>,
    pub threshold: Vector<'a>,
    pub value: Vector<'a>,
}

struct Split {
    feature: usize,
    threshold: f32,
    left_leaves: u32,
}

struct Tree {
    splits: Vec<Split>,
    /// With a spare entry, so that any count of trailing zeros is in bounds.
    leaf_values: [f32; MAX_LEAVES + 1],
}

pub struct BoostedTrees(Vec<Tree>);

impl BoostedTrees {
    pub fn new(state: &TreeState, n_features: usize) -> Result<Self> {
        let TreeState { node_offsets, left, right, feature, threshold, value } = *state;
        ensure!(
            [left.len(), right.len(), feature.len(), threshold.len()] == [value.len(); 4],
            "the trees' arrays differ in length"
        );
        bounded(&value, "a tree")?;
        let compile = |nodes: Range<usize>| {
            ensure!(nodes.len() < 2 * MAX_LEAVES, "a tree has more than {MAX_LEAVES} leaves");
            let mut tree = Tree { splits: Vec::new(), leaf_values: [0.0; _] };
            tree.add(state, &nodes, nodes.start, 0, n_features)?;
            Ok(tree)
        };
        let trees = runs(&node_offsets, node_offsets.len().saturating_sub(1), value.len())?;
        trees.into_iter().map(compile).collect::<Result<_>>().map(Self)
    }

    #[inline(always)]
    pub(super) fn score<S: Simd>(&self, simd: S, features: &[PerRow<f32>]) -> PerRow<f32> {
        let (mut sums, none) = ([0.0; TILE], u32x16::splat(simd, 0));
        for tree in &self.0 {
            let mut struck = [none; VECTORS];
            for split in &tree.splits {
                let left_leaves = u32x16::splat(simd, split.left_leaves);
                let values = features[split.feature].as_chunks::<WIDTH>().0;
                for vector in 0..VECTORS {
                    let right = f32x16::simd_from(simd, values[vector]).simd_gt(split.threshold);
                    struck[vector] |= right.select(left_leaves, none);
                }
            }
            for vector in 0..VECTORS {
                let remaining: [u32; WIDTH] = (!struck[vector]).into();
                for lane in 0..WIDTH {
                    sums[vector * WIDTH + lane] +=
                        tree.leaf_values[remaining[lane].trailing_zeros() as usize];
                }
            }
        }
        sums
    }
}

impl Tree {
    /// Adds the subtree at `node`, whose leaves are numbered from `first`. Returns the next number.
    fn add(
        &mut self,
        state: &TreeState,
        nodes: &Range<usize>,
        node: usize,
        first: usize,
        n_features: usize,
    ) -> Result<usize> {
        ensure!(first < MAX_LEAVES, "a tree has more than {MAX_LEAVES} leaves");
        if state.left[node] < 0 {
            self.leaf_values[first] = state.value[node] as f32;
            return Ok(first + 1);
        }
        let children = [state.left[node], state.right[node]];
        // Children follow their parent, so the recursion ends.
        let later = (node - nodes.start + 1) as i64..nodes.len() as i64;
        ensure!(
            children.iter().all(|child| later.contains(child))
                && (0..n_features as i64).contains(&state.feature[node]),
            "a tree's child or feature is out of range"
        );
        let [left, right] = children.map(|child| nodes.start + child as usize);
        let middle = self.add(state, nodes, left, first, n_features)?;
        let end = self.add(state, nodes, right, middle, n_features)?;
        self.splits.push(Split {
            feature: state.feature[node] as usize,
            threshold: round_down(state.threshold[node]),
            left_leaves: (1 << middle) - (1 << first),
        });
        Ok(end)
    }
}
