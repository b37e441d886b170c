//! The boosted members of a pool, evaluated together so that they share their keys.

use std::ops::Range;

use fearless_simd::{Level, Simd, dispatch};

use super::row_walk::RowWalk;
use super::state::BoostedState;
use crate::bitmap::ROWS;
use crate::lookup::{Lookups, PAGE};
use crate::matrix::MAX_MAGNITUDE;
use crate::members::bins::{Binner, Input, Test, bin_splits};
use crate::members::group::{Group, PoolShape};
use crate::members::nodes::Trees;
use crate::members::outputs::Outputs;
use crate::members::scores::ScoredMembers;
use crate::members::sieve::{Coding, Sieve};
use crate::state::{indices, runs};
use crate::{Matrix, Result, ensure};

/// Trees whose leaves are added in one pass over the sums.
const TOGETHER: usize = 16;

/// The trees as blocks of rows need them. A leaf's code is its place from the left.
struct Sifted {
    sieve: Sieve,
    coding: Coding,
    /// Each tree's values by code.
    values: Vec<[f64; PAGE]>,
    pages_per_table: usize,
}

pub struct BoostedMembers {
    members: ScoredMembers,
    intercepts: Vec<f64>,
    /// Each score's run of trees.
    trees: Vec<Range<usize>>,
    binners: Vec<Binner>,
    sifted: Option<Sifted>,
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
        let (binners, tests) = bin(state, &trees, shape.n_features)?;
        let by_score: Vec<_> = offsets.windows(2).map(|pair| pair[0]..pair[1]).collect();
        Ok(Self {
            members,
            intercepts: intercepts.to_vec(),
            score_of_tree: (by_score.iter().zip(0..))
                .flat_map(|(trees, score)| trees.clone().map(move |_| score))
                .collect(),
            trees: by_score,
            sifted: Sifted::new(&trees, &binners, &tests, &leaf_values),
            row_walk: RowWalk::new(&trees, &tests, &leaf_values, binners.len())?,
            binners,
        })
    }

    /// Adds the leaves to `sums`, which has a run of rows for each score.
    #[inline(always)]
    fn sift<S: Simd>(&self, simd: S, sifted: &Sifted, rows: Matrix, sums: &mut [f64]) {
        let Sifted { sieve, coding, values, pages_per_table } = sifted;
        let (mut block, mut codes) =
            (sieve.index(simd, &self.binners, rows), [[0; ROWS]; TOGETHER]);
        for (trees, sums) in self.trees.iter().zip(sums.chunks_exact_mut(rows.n_rows())) {
            for first in trees.clone().step_by(TOGETHER) {
                let end = trees.end.min(first + TOGETHER);
                for (tree, codes) in (first..end).zip(&mut codes) {
                    coding.find(simd, &mut block, tree, codes);
                }
                let lookups = Lookups {
                    tables: &values[first * pages_per_table..end * pages_per_table],
                    pages_per_table: *pages_per_table,
                    codes: codes.as_flattened(),
                    codes_per_table: ROWS,
                };
                lookups.add_to(simd.level(), sums);
            }
        }
    }
}

impl Sifted {
    /// None if a tree has more leaves than there are codes.
    fn new(trees: &Trees, binners: &[Binner], tests: &[Test], leaf_values: &[f64]) -> Option<Self> {
        let most_leaves = trees.trees.iter().map(|tree| tree.len().div_ceil(2)).max()?;
        let pages_per_table = usize::from(u8::try_from(most_leaves - 1).ok()?) / PAGE + 1;
        let sieve = Sieve::new(trees, binners, tests)?;
        let mut values = vec![[0.0; PAGE]; trees.trees.len() * pages_per_table];
        let mut counts = vec![0; trees.trees.len()];
        let coding = Coding::new(&sieve, trees, |tree, leaf| {
            values[tree * pages_per_table..].as_flattened_mut()[counts[tree]] = leaf_values[leaf];
            counts[tree] += 1;
            u8::try_from(counts[tree] - 1).ok()
        })?;
        Some(Self { sieve, coding, values, pages_per_table })
    }
}

/// The binners and tests of the state's splits.
fn bin(state: &BoostedState, trees: &Trees, n_features: usize) -> Result<(Vec<Binner>, Vec<Test>)> {
    let BoostedState { nodes, input_gaps, categories, .. } = *state;
    let features = indices(&state.input_features, n_features, "an input's feature")?;
    ensure!(
        (input_gaps.n_rows(), input_gaps.n_cols()) == (features.len(), 2),
        "each input needs a range of gaps"
    );
    let mut sets: Vec<Option<&[i32]>> = vec![None; trees.nodes.len()];
    let set_nodes = indices(&state.category_nodes, sets.len(), "a categorical node")?;
    let set_runs = runs(&state.category_offsets, set_nodes.len(), categories.len())?;
    for (node, run) in set_nodes.into_iter().zip(set_runs) {
        sets[node] = Some(&categories.0[run]);
    }
    let inputs = (features.into_iter().zip(input_gaps.values().as_chunks().0))
        .map(|(feature, &gap)| Input { feature, gap, rounds_to_float32: false });
    Ok(bin_splits(&nodes, trees, &inputs.collect::<Vec<_>>(), |split| sets[split]))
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
        match &self.sifted {
            Some(own)
                if own.sieve.cycles(0) + own.coding.cycles() < n_rows * self.row_walk.cycles() =>
            {
                dispatch!(level, simd => self.sift(simd, own, rows, &mut sums));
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
