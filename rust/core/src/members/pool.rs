//! A whole pool: its native groups and the places of its foreign members.

use std::ops::Range;

use serde::Deserialize;

use super::boosted::{BoostedMembers, BoostedState};
use super::group::{Group, PoolShape};
use super::linear::{LinearMembers, LinearState};
use super::outputs::{Class, Outputs};
use super::ramps::{RampState, Ramps};
use super::trees::{TreeMembers, TreeState};
use crate::bitmap::ROWS;
use crate::memory::refill;
use crate::simd::Level;
use crate::state::{Vector, indices};
use crate::{Executor, Matrix, Result, ensure};

const BLOCK_BYTES: usize = 1 << 20;

/// Members that none of `linear`, `trees` and `boosted` holds are foreign.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PoolState<'a> {
    pub n_members: usize,
    pub n_classes: usize,
    pub n_features: usize,
    /// The features in which some native member refuses missing values.
    #[serde(borrow)]
    pub complete_features: Vector<'a, i64>,
    /// What the native members read in place of the features themselves.
    pub ramps: Option<RampState<'a>>,
    pub linear: Option<LinearState<'a>>,
    pub trees: Option<TreeState<'a>>,
    pub boosted: Option<BoostedState<'a>>,
}

/// What the members need for some rows.
#[derive(Clone, Copy)]
pub struct MemberInput<'a> {
    pub rows: Matrix<'a>,
    /// A column for each foreign member.
    pub foreign_votes: Option<Matrix<'a, Class>>,
    /// A run of classes for each foreign member.
    pub foreign_probabilities: Option<Matrix<'a>>,
}

impl MemberInput<'_> {
    pub fn slice(&self, rows: Range<usize>) -> Self {
        Self {
            rows: self.rows.slice(rows.clone()),
            foreign_votes: self.foreign_votes.map(|votes| votes.slice(rows.clone())),
            foreign_probabilities: self.foreign_probabilities.map(|values| values.slice(rows)),
        }
    }
}

pub struct Pool {
    shape: PoolShape,
    ramps: Option<Ramps>,
    groups: Vec<Box<dyn Group>>,
    foreign: Vec<usize>,
    complete_features: Vec<usize>,
}

impl Pool {
    pub fn new(state: &PoolState) -> Result<Self> {
        let shape = PoolShape::new(state.n_members, state.n_classes, state.n_features)?;
        let ramps = state.ramps.as_ref().map(|ramps| Ramps::new(ramps, shape.n_features));
        let ramps = ramps.transpose()?;
        let width = ramps.as_ref().map_or(shape.n_features, Ramps::width);
        let inner = PoolShape::new(shape.n_members, shape.n_classes, width)?;
        let mut groups: Vec<Box<dyn Group>> = Vec::new();
        if let Some(linear) = &state.linear {
            groups.push(Box::new(LinearMembers::new(linear, inner)?));
        }
        if let Some(trees) = &state.trees {
            groups.push(Box::new(TreeMembers::new(trees, inner)?));
        }
        if let Some(boosted) = &state.boosted {
            groups.push(Box::new(BoostedMembers::new(boosted, inner)?));
        }
        let mut native = vec![false; shape.n_members];
        for &member in groups.iter().flat_map(|group| group.members()) {
            ensure!(native.get(member) == Some(&false), "member {member} is defined twice");
            native[member] = true;
        }
        let foreign = (0..shape.n_members).filter(|&member| !native[member]).collect();
        let complete_features = indices(&state.complete_features, shape.n_features, "a feature")?;
        Ok(Self { shape, ramps, groups, foreign, complete_features })
    }

    pub fn shape(&self) -> PoolShape {
        self.shape
    }

    /// Whether every probability is sure to be 0 or 1.
    pub fn is_crisp(&self) -> bool {
        self.foreign.is_empty() && self.groups.iter().all(|group| group.is_crisp())
    }

    /// Whether [`Self::check`] covers `rows`, as it does when the members read those very values.
    pub fn checks(&self, input: &MemberInput, rows: Matrix) -> bool {
        !self.groups.is_empty() && std::ptr::eq(input.rows.values(), rows.values())
    }

    /// Must pass before `input` is evaluated.
    pub fn check(&self, input: &MemberInput, probabilities: bool) -> Result<()> {
        if !self.groups.is_empty() {
            input.rows.check_features(self.shape.n_features)?;
            let gap = |row: &[f64]| self.complete_features.iter().any(|&at| row[at].is_nan());
            ensure!(
                self.complete_features.is_empty()
                    || !input.rows.has_gaps()
                    || !input.rows.rows().any(gap),
                "X contains NaN, which some members of the pool do not accept; impute it, or use a pool of trees"
            );
        }
        if self.foreign.is_empty() {
            return Ok(());
        }
        let (n_rows, n_foreign, n_classes) =
            (input.rows.n_rows(), self.foreign.len(), self.shape.n_classes);
        ensure!(
            input
                .foreign_votes
                .is_some_and(|votes| (votes.n_rows(), votes.n_cols()) == (n_rows, n_foreign)
                    && votes.values().iter().all(|&vote| usize::from(vote) < n_classes)),
            "expected a label from each of {n_foreign} members for each of {n_rows} rows"
        );
        ensure!(
            !probabilities
                || input.foreign_probabilities.is_some_and(|given| {
                    (given.n_rows(), given.n_cols()) == (n_rows, n_foreign * n_classes)
                        && given.values().iter().all(|value| (0.0..=1.0).contains(value))
                }),
            "expected {n_classes} probabilities in [0, 1] from each of {n_foreign} members for each of {n_rows} rows"
        );
        Ok(())
    }

    /// The rows per task: few enough to stay in cache and to give each thread several tasks.
    pub fn block_rows(&self, n_rows: usize, probabilities: bool, threads: usize) -> usize {
        let PoolShape { n_members, n_classes, n_features } = self.shape;
        let width = self.ramps.as_ref().map_or(n_features, Ramps::width);
        let row_bytes = 8 * width + n_members * (2 + usize::from(probabilities) * 8 * n_classes);
        let shared = (n_rows / threads.saturating_mul(8).max(1)).max(1).next_multiple_of(64);
        (BLOCK_BYTES / row_bytes).min(shared).clamp(1, ROWS)
    }

    /// Fills `outputs` for one block of checked input.
    pub fn evaluate(
        &self,
        level: Level,
        input: &MemberInput,
        probabilities: bool,
        outputs: &mut Outputs,
    ) {
        let PoolShape { n_members, n_classes, .. } = self.shape;
        let n_rows = input.rows.n_rows();
        outputs.n_members = n_members;
        outputs.width = usize::from(probabilities) * n_members * n_classes;
        outputs.votes.resize(n_rows * n_members, 0);
        refill(&mut outputs.probabilities, n_rows * outputs.width, 0.0);
        let mut ramped = Vec::new();
        let rows = match &self.ramps {
            Some(ramps) if !self.groups.is_empty() => {
                ramped.resize(n_rows * ramps.width(), 0.0);
                ramps.apply(level, input.rows, &mut ramped)
            }
            _ => input.rows,
        };
        for group in &self.groups {
            group.evaluate(level, rows, outputs);
        }
        for (row, votes) in
            input.foreign_votes.iter().flat_map(|votes| votes.rows()).take(n_rows).enumerate()
        {
            for (&member, &vote) in self.foreign.iter().zip(votes) {
                outputs.set_vote(row, member, vote);
            }
        }
        let given = input.foreign_probabilities.filter(|_| probabilities);
        for (row, values) in given.iter().flat_map(|given| given.rows()).take(n_rows).enumerate() {
            for (&member, values) in self.foreign.iter().zip(values.chunks_exact(n_classes)) {
                for (class, &value) in values.iter().enumerate() {
                    outputs.set_probability(row, member, class, value);
                }
            }
        }
    }

    /// Writes the outputs for any number of rows, laid out as in [`Outputs`].
    /// `probabilities` is empty if they are not wanted.
    pub fn outputs(
        &self,
        input: &MemberInput,
        votes: &mut [Class],
        probabilities: &mut [f64],
        executor: &Executor,
    ) -> Result<()> {
        let (n_rows, wanted, level) =
            (input.rows.n_rows(), !probabilities.is_empty(), executor.level);
        self.check(input, wanted)?;
        let PoolShape { n_members, n_classes, .. } = self.shape;
        ensure!(
            votes.len() == n_rows * n_members
                && (!wanted || probabilities.len() == votes.len() * n_classes),
            "the outputs have the wrong size"
        );
        let block = self.block_rows(n_rows, wanted, executor.threads);
        let mut probabilities = probabilities.chunks_mut(block * n_members * n_classes);
        let tasks = votes
            .chunks_mut(block * n_members)
            .map(|votes| (votes, probabilities.next().unwrap_or_default()));
        executor.run(
            tasks.enumerate(),
            Outputs::default,
            |outputs, (task, (votes, probabilities))| {
                self.evaluate(
                    level,
                    &input.slice(task * block..n_rows.min((task + 1) * block)),
                    wanted,
                    outputs,
                );
                votes.copy_from_slice(&outputs.votes);
                probabilities.copy_from_slice(&outputs.probabilities);
            },
        )
    }
}
