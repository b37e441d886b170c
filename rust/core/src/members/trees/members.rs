//! The voting trees of a pool, and the walk of rows down them.

use fearless_simd::{Level, dispatch};
use serde::Deserialize;

use super::leaves::Leaves;
use super::sifted::Sifted;
use crate::bitmap::ROWS;
use crate::members::group::{Group, PoolShape};
use crate::members::nodes::{Kind, NodeState, Trees};
use crate::members::outputs::{Class, Outputs};
use crate::members::sieve::Sieve;
use crate::members::walk::Walker;
use crate::state::{Vector, indices};
use crate::{Matrix, Result, ensure};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TreeState<'a> {
    #[serde(borrow)]
    pub members: Vector<'a, i64>,
    pub nodes: NodeState<'a>,
    /// Each leaf, in node order, has a run of rising classes and their probabilities. Other
    /// classes have none, so that many classes cost no memory.
    pub leaf_offsets: Vector<'a, i64>,
    pub leaf_classes: Vector<'a, Class>,
    pub leaf_probabilities: Vector<'a>,
}

/// What a walk needs only at its end, or when values are missing. Kept apart to keep nodes small.
#[derive(Clone, Copy, Default)]
struct Detail {
    missing_goes_left: bool,
    vote: Class,
    leaf: u32,
}

pub struct TreeMembers {
    positions: Vec<usize>,
    walker: Walker,
    details: Vec<Detail>,
    sifted: Option<Sifted>,
    leaves: Leaves,
}

impl TreeMembers {
    pub fn new(state: &TreeState, shape: PoolShape) -> Result<Self> {
        let TreeState { nodes, leaf_classes, leaf_probabilities, .. } = *state;
        let positions = indices(&state.members, shape.n_members, "a tree's position")?;
        let trees = Trees::new(&nodes, shape.n_features)?;
        let offsets = indices(&state.leaf_offsets, leaf_classes.len() + 1, "a leaf's offset")?;
        ensure!(
            trees.trees.len() == positions.len()
                && offsets.len() == trees.n_leaves + 1
                && offsets.is_sorted()
                && leaf_classes.len() == leaf_probabilities.len(),
            "the trees' arrays differ in length"
        );
        ensure!(
            leaf_probabilities.iter().all(|value| (0.0..=1.0).contains(value))
                && leaf_classes.iter().all(|&class| usize::from(class) < shape.n_classes),
            "a leaf holds no probabilities"
        );
        let leaves = Leaves::new(offsets, &leaf_classes, &leaf_probabilities);
        let details = trees.nodes.iter().map(|node| match node.kind {
            Kind::Split { .. } => {
                let missing_goes_left = nodes.missing_goes_left[node.source as usize] != 0;
                Detail { missing_goes_left, ..Detail::default() }
            }
            Kind::Leaf { number } => {
                Detail { missing_goes_left: false, vote: leaves.vote(number), leaf: number }
            }
        });
        let walker = Walker::new(&trees, |split| {
            (nodes.feature[split] as u32, key(round_down(nodes.threshold[split])))
        });
        let may_pay = Sieve::STEP_CYCLES * trees.n_leaves < ROWS * walker.cycles;
        let sifted =
            may_pay.then(|| Sifted::new(&nodes, &trees, &leaves, shape.n_features)).flatten();
        Ok(Self { positions, walker, details: details.collect(), sifted, leaves })
    }

    fn report(&self, member: usize, ends: &[u32], outputs: &mut Outputs) {
        let details = ends.iter().map(|&node| self.details[node as usize]);
        for (votes, detail) in
            outputs.votes.chunks_exact_mut(outputs.n_members).zip(details.clone())
        {
            votes[member] = detail.vote;
        }
        if outputs.wants_probabilities() {
            for (row, Detail { leaf, .. }) in details.enumerate() {
                self.leaves.report(leaf, row, member, outputs);
            }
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

    fn is_crisp(&self) -> bool {
        self.leaves.is_crisp
    }

    fn evaluate(&self, level: Level, rows: Matrix, outputs: &mut Outputs) {
        let walking = rows.n_rows() * (self.walker.cycles + rows.n_cols() / 2);
        if let Some(sifted) = &self.sifted
            && sifted.evaluate(level, rows, (&self.positions, &self.leaves), walking, outputs)
        {
            return;
        }
        let mut keys = vec![0; rows.values().len() + 1];
        let largest = dispatch!(level, _ => {
            let mut largest = 0;
            for (out, &value) in keys.iter_mut().zip(rows.values()) {
                *out = key(value as f32);
                largest = largest.max(*out);
            }
            largest
        });
        let shape = (rows.n_rows(), rows.n_cols());
        let report =
            |tree: usize, leaves: &[u32]| self.report(self.positions[tree], leaves, outputs);
        if largest == MISSING_KEY {
            let route = |node: usize, key: u32| {
                key * u32::from(!(self.details[node].missing_goes_left & (key == MISSING_KEY)))
            };
            self.walker.find_leaves(&keys, shape, route, report);
        } else {
            self.walker.find_leaves(&keys, shape, |_, key| key, report);
        }
    }
}
