//! Decision trees, compiled into flat arrays and walked without branches.
//!
//! As in scikit-learn, values are rounded to float32, go left on `<=`, and follow each node's own
//! direction when missing.

use fearless_simd::{Level, dispatch};
use serde::Deserialize;

use super::group::{Group, PoolShape};
use super::outputs::{Class, Outputs, first_largest};
use crate::state::{Vector, indices, runs};
use crate::{Matrix, Result, ensure};

/// Walks in step, which hides the latency of each other's loads.
const ABREAST: usize = 16;
/// Steps between the sweeps that retire finished walks.
const STRIDE: usize = 5;
/// Walks started together. A small block takes several trees at once to reach it.
const WALKS: usize = 256;

/// The nodes of all trees, one tree after another, each parent before its children.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TreeState<'a> {
    #[serde(borrow)]
    pub members: Vector<'a, i64>,
    pub node_offsets: Vector<'a, i64>,
    /// Children are counted from their tree's root, and are −1 at a leaf.
    pub left: Vector<'a, i32>,
    pub right: Vector<'a, i32>,
    pub feature: Vector<'a, i32>,
    pub threshold: Vector<'a>,
    pub missing_goes_left: Vector<'a, u8>,
    /// A row of class probabilities for each leaf, in node order.
    pub leaf_values: Matrix<'a>,
}

/// The right child follows the left. A leaf is its own left child, and nothing exceeds its threshold.
#[derive(Clone, Copy, Default)]
struct Node {
    threshold: u32,
    feature: u32,
    left: u32,
}

/// What a walk needs only at its end, or when values are missing. Kept apart to keep nodes small.
#[derive(Clone, Copy, Default)]
struct Detail {
    missing_goes_left: bool,
    vote: Class,
    leaf_row: u32,
}

#[derive(Clone, Copy, Default)]
#[repr(align(8))]
struct Place {
    /// Where the walk's row starts among the block's keys.
    start: u32,
    id: u32,
}

/// Walks under way, in two arrays of equal length.
struct Walks {
    nodes: Vec<u32>,
    places: Vec<Place>,
}

pub struct TreeMembers {
    positions: Vec<usize>,
    roots: Vec<u32>,
    nodes: Vec<Node>,
    details: Vec<Detail>,
    leaf_values: Vec<f64>,
    shape: PoolShape,
}

impl TreeMembers {
    pub fn new(state: &TreeState, shape: PoolShape) -> Result<Self> {
        let TreeState { left, right, feature, threshold, missing_goes_left, leaf_values, .. } =
            *state;
        let positions = indices(&state.members, shape.n_members, "a tree's position")?;
        let n_nodes = left.len();
        ensure!(
            [right.len(), feature.len(), threshold.len(), missing_goes_left.len()] == [n_nodes; 4]
                && n_nodes < u32::MAX as usize
                && leaf_values.n_cols() == shape.n_classes
                && leaf_values.n_rows() == left.iter().filter(|&&child| child < 0).count(),
            "the trees' arrays differ in length"
        );
        ensure!(
            leaf_values.values().iter().all(|value| (0.0..=1.0).contains(value)),
            "a leaf holds no probabilities"
        );

        let (mut nodes, mut details) =
            (vec![Node::default(); n_nodes], vec![Detail::default(); n_nodes]);
        let (mut roots, mut n_leaves, mut places) = (Vec::new(), 0, Vec::new());
        for tree in runs(&state.node_offsets, positions.len(), n_nodes)? {
            roots.push(tree.start as u32);
            places.clear();
            places.resize(tree.len(), None);
            places[0] = Some(tree.start);
            let mut free = tree.start + 1;
            for source in tree.clone() {
                let Some(place) = places[source - tree.start] else {
                    return Err(crate::Error::Invalid("a tree node has no parent".into()));
                };
                if left[source] < 0 {
                    let vote = first_largest(leaf_values.row(n_leaves)) as Class;
                    nodes[place] = Node { threshold: u32::MAX, feature: 0, left: place as u32 };
                    details[place] =
                        Detail { missing_goes_left: false, vote, leaf_row: n_leaves as u32 };
                    n_leaves += 1;
                    continue;
                }
                ensure!(
                    (0..shape.n_features as i32).contains(&feature[source]),
                    "a tree's feature is out of range"
                );
                let threshold = key(round_down(threshold[source]));
                nodes[place] =
                    Node { threshold, feature: feature[source] as u32, left: free as u32 };
                details[place].missing_goes_left = missing_goes_left[source] != 0;
                // Each node takes a place once, so `free` stays inside the tree and walks end.
                for child in [left[source] as usize, right[source] as usize] {
                    ensure!(places.get(child) == Some(&None), "a tree's child is out of range");
                    places[child] = Some(free);
                    free += 1;
                }
            }
        }
        Ok(Self {
            positions,
            roots,
            nodes,
            details,
            leaf_values: leaf_values.values().into(),
            shape,
        })
    }

    /// Takes the first `count` walks to their leaves, and writes each one's leaf at its id.
    ///
    /// # Safety
    /// Every walk, even past `count`, must hold a node of `self`, and a start from which `keys`
    /// has a value for each feature, and at least one.
    #[inline(never)]
    unsafe fn finish<const MISSING: bool>(
        &self,
        walks: &mut Walks,
        mut count: usize,
        keys: &[u32],
        leaves: &mut [u32],
    ) {
        while count > 0 {
            let groups = walks.nodes.as_chunks_mut::<ABREAST>().0.iter_mut();
            for (group, places) in
                groups.zip(walks.places.as_chunks::<ABREAST>().0).take(count.div_ceil(ABREAST))
            {
                for _ in 0..STRIDE {
                    for (node, &Place { start, .. }) in group.iter_mut().zip(places) {
                        // SAFETY: `new` checked that both children of a node exist, that a leaf
                        // leads to itself, and that features are in range. The caller vouches for
                        // the first node and for `start`.
                        let Node { threshold, feature, left } =
                            unsafe { *self.nodes.get_unchecked(*node as usize) };
                        // SAFETY: as above.
                        let mut value = unsafe { *keys.get_unchecked((start + feature) as usize) };
                        if MISSING {
                            let goes_left = self.details[*node as usize].missing_goes_left;
                            value *= u32::from(!(goes_left & (value == MISSING_KEY)));
                        }
                        *node = left + u32::from(threshold < value);
                    }
                }
            }
            let (nodes, places) = (&mut walks.nodes[..count], &mut walks.places[..count]);
            let mut unfinished = 0;
            for walk in 0..count {
                let (node, place) = (nodes[walk], places[walk]);
                (nodes[unfinished], places[unfinished]) = (node, place);
                leaves[place.id as usize] = node;
                unfinished += usize::from(self.nodes[node as usize].left != node);
            }
            count = unfinished;
        }
    }
}

/// The largest float32 that is at most `threshold`: it splits float32 values the same way.
fn round_down(threshold: f64) -> f32 {
    let nearest = threshold as f32;
    if f64::from(nearest) > threshold { nearest.next_down() } else { nearest }
}

/// Above every number's key, so that it goes right wherever it is not sent left.
const MISSING_KEY: u32 = u32::MAX;

/// An integer that orders as the number does. Integers compare in fewer cycles.
#[inline(always)]
fn key(value: f32) -> u32 {
    // Adding zero turns −0 into 0.
    let bits = (value + 0.0).to_bits();
    let ordered = if bits >> 31 == 0 { bits | 1 << 31 } else { !bits };
    if value.is_nan() { MISSING_KEY } else { ordered }
}

impl Group for TreeMembers {
    fn members(&self) -> &[usize] {
        &self.positions
    }

    fn evaluate(&self, level: Level, rows: Matrix, outputs: &mut Outputs) {
        let (n_rows, PoolShape { n_features, n_classes, .. }) = (rows.n_rows(), self.shape);
        if n_rows == 0 {
            return;
        }
        let mut keys = vec![0; n_rows * n_features + 1];
        let largest = dispatch!(level, _ => {
            let mut largest = 0;
            for (out, &value) in keys.iter_mut().zip(rows.values()) {
                *out = key(value as f32);
                largest = largest.max(*out);
            }
            largest
        });
        let finish =
            if largest == MISSING_KEY { Self::finish::<true> } else { Self::finish::<false> };
        let together = WALKS.div_ceil(n_rows).min(self.roots.len()).max(1);
        let mut leaves = vec![0; (together * n_rows).next_multiple_of(ABREAST)];
        let mut walks =
            Walks { nodes: leaves.clone(), places: vec![Place::default(); leaves.len()] };
        for (roots, positions) in self.roots.chunks(together).zip(self.positions.chunks(together)) {
            for (tree, &root) in roots.iter().enumerate() {
                walks.nodes[tree * n_rows..][..n_rows].fill(root);
                for (row, place) in walks.places[tree * n_rows..][..n_rows].iter_mut().enumerate() {
                    *place = Place {
                        start: (row * n_features) as u32,
                        id: (tree * n_rows + row) as u32,
                    };
                }
            }
            // SAFETY: each walk holds a root, node 0 or a node that an earlier walk reached, and
            // starts at or before the last row of `keys`, which has one value to spare.
            unsafe { finish(self, &mut walks, roots.len() * n_rows, &keys, &mut leaves) };
            for (&member, leaves) in positions.iter().zip(leaves.chunks_exact(n_rows)) {
                let details = leaves.iter().map(|&leaf| self.details[leaf as usize]);
                for (votes, detail) in
                    outputs.votes.chunks_exact_mut(outputs.n_members).zip(details.clone())
                {
                    votes[member] = detail.vote;
                }
                if outputs.wants_probabilities() {
                    for (row, detail) in details.enumerate() {
                        let values =
                            &self.leaf_values[detail.leaf_row as usize * n_classes..][..n_classes];
                        for (class, &value) in values.iter().enumerate() {
                            outputs.set_probability(row, member, class, value);
                        }
                    }
                }
            }
        }
    }
}
