//! The nodes of decision trees: the one schema for trees that vote and for trees that add up.

use std::ops::Range;

use serde::Deserialize;

use crate::state::{Vector, runs};
use crate::{Result, ensure};

/// The nodes of all trees, one tree after another.
///
/// A value goes left if it is at most the threshold, and where the node says if it is missing.
#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NodeState<'a> {
    /// Where each tree starts. Its first node is its root.
    #[serde(borrow)]
    pub offsets: Vector<'a, i64>,
    /// Children are counted from their tree's root, and are −1 at a leaf.
    pub left: Vector<'a, i32>,
    pub right: Vector<'a, i32>,
    pub feature: Vector<'a, i32>,
    pub threshold: Vector<'a>,
    pub missing_goes_left: Vector<'a, u8>,
}

#[derive(Clone, Copy)]
pub(super) struct Node {
    /// Its position in the state's arrays.
    pub source: u32,
    pub kind: Kind,
}

#[derive(Clone, Copy)]
pub(super) enum Kind {
    /// The right child follows the left.
    Split { left: u32 },
    /// Leaves are numbered in the state's order.
    Leaf { number: u32 },
}

/// Checked trees, each in breadth-first order.
pub(super) struct Trees {
    pub trees: Vec<Range<usize>>,
    pub nodes: Vec<Node>,
    pub n_leaves: usize,
}

impl Trees {
    pub fn new(state: &NodeState, n_features: usize) -> Result<Self> {
        let NodeState { offsets, left, right, feature, threshold, missing_goes_left } = *state;
        let n_nodes = left.len();
        ensure!(
            [right.len(), feature.len(), threshold.len(), missing_goes_left.len()] == [n_nodes; 4]
                && n_nodes < i32::MAX as usize,
            "the trees' arrays differ in length"
        );
        let mut n_leaves = 0;
        let mut waiting: Vec<Option<Kind>> = Vec::with_capacity(n_nodes);
        for &child in left.iter() {
            let is_leaf = child < 0;
            let kind =
                if is_leaf { Kind::Leaf { number: n_leaves } } else { Kind::Split { left: 0 } };
            waiting.push(Some(kind));
            n_leaves += u32::from(is_leaf);
        }
        let trees = runs(&offsets, offsets.len().saturating_sub(1), n_nodes)?;
        let mut nodes: Vec<Node> = Vec::with_capacity(n_nodes);
        for tree in &trees {
            // Each node is taken once, so there are no circles, and every walk ends.
            let mut take = |child: i32| {
                let kind = waiting[tree.clone()].get_mut(child as usize).and_then(Option::take);
                kind.map(|kind| Node { source: tree.start as u32 + child as u32, kind })
                    .ok_or_else(|| crate::Error::Invalid("a tree's child is out of range".into()))
            };
            nodes.push(take(0)?);
            for place in tree.clone() {
                ensure!(place < nodes.len(), "a tree node has no parent");
                if let Node { source, kind: Kind::Split { .. } } = nodes[place] {
                    let source = source as usize;
                    ensure!(
                        (0..n_features as i64).contains(&feature[source].into())
                            && !threshold[source].is_nan(),
                        "a tree's feature or threshold is out of range"
                    );
                    nodes[place].kind = Kind::Split { left: nodes.len() as u32 };
                    nodes.extend([take(left[source])?, take(right[source])?]);
                }
            }
        }
        Ok(Self { trees, nodes, n_leaves: n_leaves as usize })
    }

    /// The sum over the trees of the mean depth of their leaves: about the steps of one row.
    pub fn total_depth(&self) -> usize {
        let mean_depth = |tree: &Range<usize>| {
            let (mut depth, mut level_end, mut sum) = (0, tree.start + 1, 0);
            let mut next_end = level_end;
            for place in tree.clone() {
                if place == level_end {
                    (depth, level_end) = (depth + 1, next_end);
                }
                match self.nodes[place].kind {
                    Kind::Split { .. } => next_end += 2,
                    Kind::Leaf { .. } => sum += depth,
                }
            }
            sum / tree.len().div_ceil(2)
        };
        self.trees.iter().map(mean_depth).sum()
    }

    /// The position in the state of each node that splits.
    pub fn splits(&self) -> impl Iterator<Item = usize> {
        let splits = self.nodes.iter().filter(|node| matches!(node.kind, Kind::Split { .. }));
        splits.map(|node| node.source as usize)
    }
}
