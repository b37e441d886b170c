//! The boosted members of a pool, evaluated together so that they share their keys.

use std::ops::Range;

use fearless_simd::{Level, Simd, dispatch};

use super::bins::{Binner, MISSING, Test, bin_splits};
use super::replay::{LANES, Replay};
use super::state::BoostedState;
use crate::matrix::MAX_MAGNITUDE;
use crate::members::group::{Group, PoolShape};
use crate::members::nodes::{Kind, Trees};
use crate::members::outputs::Outputs;
use crate::members::scores::ScoredMembers;
use crate::members::walk::Walker;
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
    walker: Walker,
    score_of_tree: Vec<u32>,
    /// By the walker's node: a leaf's value.
    values: Vec<f64>,
    /// By the walker's node: the words of `set_bits` with a categorical split's codes. It is empty
    /// if there is no such split.
    sets: Vec<Range<u32>>,
    set_bits: Vec<u64>,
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
        let values = trees.nodes.iter().map(|node| match node.kind {
            Kind::Leaf { number } => leaf_values[number as usize],
            Kind::Split { .. } => 0.0,
        });
        let (sets, set_bits) = bit_sets(&trees, &tests)?;
        Ok(Self {
            members,
            intercepts: intercepts.to_vec(),
            score_of_tree: (by_score.iter().zip(0..))
                .flat_map(|(trees, score)| trees.clone().map(move |_| score))
                .collect(),
            trees: by_score,
            replay: Replay::new(&trees, &tests, &leaf_values, binners.len()),
            binners,
            // Each binner has two keys. In the second, a missing value is the lowest.
            walker: Walker::new(&trees, |split| match tests[split] {
                Test::AtMost { binner, key, missing_goes_left } => {
                    (2 * binner + u32::from(missing_goes_left), key)
                }
                Test::Among { binner, .. } => (2 * binner, 0),
            }),
            values: values.collect(),
            sets,
            set_bits,
        })
    }

    /// Adds the leaves to `sums`, which has a run of rows for each score.
    fn walk(&self, rows: Matrix, sums: &mut [f64]) {
        let (n_rows, width) = (rows.n_rows(), 2 * self.binners.len());
        let (mut values, mut found) = (vec![0.0; n_rows], vec![0; n_rows]);
        let mut keys = vec![0; n_rows * width + 1];
        for (at, binner) in self.binners.iter().enumerate() {
            binner.find_keys(rows, &mut values, &mut found);
            for (keys, &key) in keys.chunks_exact_mut(width).zip(&found) {
                (keys[2 * at], keys[2 * at + 1]) = (key, if key == MISSING { 0 } else { key });
            }
        }
        let add = |tree: usize, leaves: &[u32]| {
            let sums = &mut sums[self.score_of_tree[tree] as usize * n_rows..];
            for (sum, &leaf) in sums.iter_mut().zip(leaves) {
                *sum += self.values[leaf as usize];
            }
        };
        if self.sets.is_empty() {
            return self.walker.find_leaves(&keys, (n_rows, width), |_, key| key, add);
        }
        // No branch: the kinds of split follow each other at random.
        let outside_set = |node: usize, key: u32| {
            let Range { start, end } = self.sets[node];
            let word = self.set_bits[(start + key / 64).min(end) as usize];
            std::hint::select_unpredictable(start == end, key, !(word >> (key % 64)) as u32 & 1)
        };
        self.walker.find_leaves(&keys, (n_rows, width), outside_set, add);
    }

    /// The same sums, for `V` vectors of rows at a time.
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

/// Each set is followed by an empty word, which answers for all higher codes.
fn bit_sets(trees: &Trees, tests: &[Test]) -> Result<(Vec<Range<u32>>, Vec<u64>)> {
    let (mut sets, mut bits) = (Vec::new(), vec![0]);
    for (place, node) in trees.nodes.iter().enumerate() {
        if let Test::Among { codes, .. } = &tests[node.source as usize] {
            let start = bits.len();
            let end = start + codes.last().map_or(0, |last| *last as usize / 64) + 1;
            ensure!(end < 1 << 27, "the boosted members have too many categorical splits");
            bits.resize(end + 1, 0);
            codes.iter().for_each(|code| bits[start + *code as usize / 64] |= 1 << (code % 64));
            sets.resize(trees.nodes.len(), 0..0);
            sets[place] = start as u32..end as u32;
        }
    }
    Ok((sets, bits))
}

impl Group for BoostedMembers {
    fn members(&self) -> &[usize] {
        &self.members.positions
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
            _ => self.walk(rows, &mut sums),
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
