//! The boosted members of a pool, evaluated together so that they share their keys.

use std::ops::Range;

use fearless_simd::{Level, Simd, dispatch};

use super::bins::{Binner, bin_splits};
use super::replay::{LANES, Replay};
use super::row_walk::RowWalk;
use super::state::BoostedState;
use crate::matrix::MAX_MAGNITUDE;
use crate::members::group::{Group, PoolShape};
use crate::members::nodes::Trees;
use crate::members::outputs::Outputs;
use crate::members::scores::ScoredMembers;
use crate::state::indices;
use crate::{Matrix, Result, ensure};

/// Replaying one vector of rows takes as long as walking about this many.
const MOST_ROWS_TO_WALK: usize = 2;
/// The vectors that share each step, where a block has rows enough.
const VECTORS: usize = 4;

pub struct BoostedMembers {
    members: ScoredMembers,
    intercepts: Vec<f64>,
    /// Each score's run of trees.
    trees: Vec<Range<usize>>,
    binners: Vec<Binner>,
    replay: Option<Replay>,
    row_walk: RowWalk,
    score_of_tree: Vec<u32>,
}

impl BoostedMembers {
    pub fn new(state: &BoostedState, shape: PoolShape) -> Result<Self> {
        let BoostedState { intercepts, leaf_values, .. } = *state;
        let members = ScoredMembers::new(&state.scores, intercepts.len(), shape)?;
        let trees = Trees::new(&state.nodes, state.input_features.len())?;
        let offsets = indices(&state.tree_offsets, trees.trees.len() + 1, "a score's trees")?;
        ensure!(
            leaf_values.len() == trees.n_leaves
                && offsets.len() == intercepts.len() + 1
                && offsets.is_sorted()
                && (offsets[0], offsets[intercepts.len()]) == (0, trees.trees.len()),
            "the boosted members' arrays differ in length"
        );
        ensure!(
            intercepts.iter().chain(leaf_values.0).all(|value| value.abs() <= MAX_MAGNITUDE),
            "a boosted member holds a value out of range"
        );
        let (binners, tests) = bin_splits(state, &trees, shape.n_features)?;
        let by_score: Vec<_> = offsets.windows(2).map(|pair| pair[0]..pair[1]).collect();
        Ok(Self {
            members,
            intercepts: intercepts.to_vec(),
            score_of_tree: (by_score.iter().zip(0..))
                .flat_map(|(trees, score)| trees.clone().map(move |_| score))
                .collect(),
            trees: by_score,
            replay: Replay::new(&trees, &tests, &leaf_values, binners.len()),
            row_walk: RowWalk::new(&trees, &tests, &leaf_values, binners.len())?,
            binners,
        })
    }

    /// Adds the leaves to `sums`, which has a run of rows for each score, `V` vectors at a time.
    #[inline(always)]
    fn replay<S: Simd, const V: usize>(
        &self,
        simd: S,
        replay: &Replay,
        rows: Matrix,
        sums: &mut [f64],
    ) {
        let (n_rows, mut planes) = (rows.n_rows(), replay.empty_planes::<V>());
        let (mut values, mut keys) = ([[0.0; LANES]; V], [[0; LANES]; V]);
        for first in (0..n_rows).step_by(V * LANES) {
            let count = (n_rows - first).min(V * LANES);
            for (at, binner) in self.binners.iter().enumerate() {
                binner.find_keys(
                    rows.slice(first..first + count),
                    &mut values.as_flattened_mut()[..count],
                    &mut keys.as_flattened_mut()[..count],
                );
                replay.fill_planes(at, &keys, &mut planes);
            }
            for (trees, sums) in self.trees.iter().zip(sums.chunks_exact_mut(n_rows)) {
                replay.add_leaves(simd, trees.clone(), &planes, &mut sums[first..first + count]);
            }
        }
    }
}

impl Group for BoostedMembers {
    fn members(&self) -> &[usize] {
        &self.members.positions
    }

    fn is_crisp(&self) -> bool {
        self.members.is_crisp()
    }

    fn evaluate(&self, level: Level, rows: Matrix, outputs: &mut Outputs) {
        let n_rows = rows.n_rows();
        let mut sums: Vec<f64> =
            self.intercepts.iter().flat_map(|&start| std::iter::repeat_n(start, n_rows)).collect();
        match &self.replay {
            Some(replay) if n_rows > VECTORS / 2 * LANES => {
                dispatch!(level, simd => self.replay::<_, VECTORS>(simd, replay, rows, &mut sums));
            }
            Some(replay) if n_rows > MOST_ROWS_TO_WALK => {
                dispatch!(level, simd => self.replay::<_, 1>(simd, replay, rows, &mut sums));
            }
            _ => self.row_walk.leaves(level, &self.binners, rows, |tree, row, value| {
                sums[self.score_of_tree[tree] as usize * n_rows + row] += value;
            }),
        }
        let mut scores = vec![0.0; self.intercepts.len()];
        for row in 0..n_rows {
            for (score, sums) in scores.iter_mut().zip(sums.chunks_exact(n_rows)) {
                *score = sums[row];
            }
            self.members.report(&mut scores, row, outputs);
        }
    }
}
