//! The members that judge one class against the rest, and their weighted mean.

use std::ops::RangeInclusive;

use fearless_simd::{Level, dispatch, prelude::*};
use serde::Deserialize;

use super::features::{FeatureState, Features};
use super::kernel::{KernelMember, KernelState};
use super::linear::WeightedSum;
use super::region::{Region, RegionState};
use super::tile::{PerRow, TILE, bounded};
use super::trees::{BoostedTrees, TreeState};
use crate::neighbours::Searcher;
use crate::simd::{low_bits, set_bits};
use crate::state::Vector;
use crate::{Executor, Matrix, Result, ensure};

/// The members are the linear one, the boosted ones, the kernel machine and the fuzzy rough one.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CommitteeState<'a> {
    #[serde(borrow)]
    features: FeatureState<'a>,
    /// Its score is one more feature for the trees.
    linear: LinearState<'a>,
    boosted: Vec<TreeState<'a>>,
    /// The features that make the points that the kernel and the region measure.
    metric_features: Vector<'a, i64>,
    /// A row of coefficients on those for each axis.
    projection: Matrix<'a>,
    kernel: KernelState<'a>,
    region: RegionState<'a>,
    /// The region is consulted only if the other members' mean lies in this range.
    contested: [f64; 2],
    /// Slope and intercept from the log ratio of lower approximations to log odds.
    fuzzy_line: [f64; 2],
    /// Each member's weight where all do equally well.
    base_weights: Vector<'a>,
    /// A local loss of l multiplies a member's weight by exp(−sharpness × l).
    sharpness: f64,
    /// Slope and intercept from the members' mean to log odds at the true class frequency.
    final_line: [f64; 2],
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct LinearState<'a> {
    #[serde(borrow)]
    coefficients: Vector<'a>,
    intercept: f64,
}

/// The parts of a [`CommitteeState`], built and checked against each other.
pub struct Committee {
    features: Features,
    linear: WeightedSum,
    boosted: Vec<BoostedTrees>,
    axes: Vec<WeightedSum>,
    kernel: KernelMember,
    region: Region,
    contested: RangeInclusive<f64>,
    fuzzy_line: [f64; 2],
    base_weights: Vec<f64>,
    sharpness: f64,
    final_line: [f64; 2],
}

/// One thread's memory, which holds every stage's result for the last tile.
pub(super) struct Workspace<'a> {
    level: Level,
    searchers: [Searcher<'a>; 2],
    features: Vec<PerRow<f32>>,
    points: Vec<PerRow<f32>>,
    points_by_row: Vec<f64>,
    scores: Vec<PerRow<f32>>,
    /// A bit for each row whose region counted. Only those rows have weights.
    contested: u64,
    weights_by_row: Vec<f64>,
}

/// Why a committee decided as it did. Each array has one run per row.
#[derive(Default)]
pub struct Findings {
    pub scores: Vec<f64>,
    pub weights: Vec<f64>,
    pub neighbours: Vec<i64>,
    pub distances: Vec<f64>,
}

impl Committee {
    pub fn new(state: &CommitteeState, n_columns: usize, executor: &Executor) -> Result<Self> {
        let CommitteeState { base_weights, fuzzy_line, sharpness, final_line, .. } = *state;
        let features = Features::new(&state.features, n_columns)?;
        let n_features = features.n_features();
        let every_feature: Vec<i64> = (0..n_features as i64).collect();
        let LinearState { coefficients, intercept } = state.linear;
        let linear = WeightedSum::new(&every_feature, &coefficients, intercept, n_features)?;
        let boosted = state.boosted.iter().map(|trees| BoostedTrees::new(trees, n_features + 1));
        let boosted = boosted.collect::<Result<Vec<_>>>()?;
        let axis = |row| WeightedSum::new(&state.metric_features, row, 0.0, n_features);
        let axes = state.projection.rows().map(axis).collect::<Result<Vec<_>>>()?;
        let (kernel, region) =
            (KernelMember::new(&state.kernel)?, Region::new(&state.region, executor)?);
        ensure!(
            [kernel.n_axes(), region.n_axes()] == [axes.len(); 2],
            "the kernel and the region differ in their axes"
        );
        let base_weights = bounded(&base_weights, "the members' weighting")?;
        ensure!(
            [base_weights.len(), region.n_members()] == [boosted.len() + 3; 2]
                && base_weights.iter().all(|&weight| weight >= 0.0)
                && base_weights.iter().rev().skip(1).sum::<f64>() > 1e-12
                && (0.0..=100.0).contains(&sharpness),
            "the weights do not match the members"
        );
        bounded([fuzzy_line, final_line].as_flattened(), "the calibration")?;
        let contested = state.contested[0]..=state.contested[1];
        Ok(Self {
            features,
            linear,
            boosted,
            axes,
            kernel,
            region,
            contested,
            fuzzy_line,
            base_weights,
            sharpness,
            final_line,
        })
    }

    pub fn n_columns(&self) -> usize {
        self.features.n_columns()
    }

    pub(super) fn workspace(&self, level: Level) -> Workspace<'_> {
        let (n_axes, n_members) = (self.axes.len(), self.base_weights.len());
        Workspace {
            level,
            searchers: self.region.searchers(level),
            features: vec![[0.0; TILE]; self.features.n_features() + 1],
            points: vec![[0.0; TILE]; n_axes],
            points_by_row: Vec::new(),
            contested: 0,
            scores: vec![[0.0; TILE]; n_members],
            weights_by_row: vec![0.0; TILE * n_members],
        }
    }

    /// The log odds of the committee's class for at most a tile of checked rows.
    pub(super) fn judge(&self, rows: Matrix, work: &mut Workspace) -> PerRow<f64> {
        dispatch!(work.level, simd => self.score_members(simd, rows, work));
        let n_members = self.base_weights.len();
        let (mut means, mut contested) = ([0.0; TILE], 0);
        for lane in 0..rows.n_rows() {
            means[lane] = work.mean(lane, &self.base_weights[..n_members - 1]);
            contested |= u64::from(self.contested.contains(&means[lane])) << lane;
        }
        work.contested = contested;
        work.search(contested);
        let mut weights = std::mem::take(&mut work.weights_by_row);
        for (query, lane) in set_bits(contested).enumerate() {
            let weights = &mut weights[lane * n_members..][..n_members];
            let ratio =
                self.region.weigh(work.searchers.each_ref().map(|side| side.found(query)), weights);
            work.scores[n_members - 1][lane] =
                (self.fuzzy_line[0] * ratio + self.fuzzy_line[1]) as f32;
            for member in 0..n_members {
                weights[member] =
                    self.base_weights[member] * (-self.sharpness * weights[member]).exp();
            }
            means[lane] = work.mean(lane, weights);
        }
        work.weights_by_row = weights;
        means.map(|mean| self.final_line[0] * mean + self.final_line[1])
    }

    /// Every member but the fuzzy rough one, which needs the search.
    #[inline(always)]
    fn score_members<S: Simd>(&self, simd: S, rows: Matrix, work: &mut Workspace) {
        self.features.derive(rows, &mut work.features);
        work.scores[0] = self.linear.of(simd, &work.features);
        work.features[self.features.n_features()] = work.scores[0];
        for (position, member) in self.boosted.iter().enumerate() {
            work.scores[1 + position] = member.score(simd, &work.features);
        }
        for (position, axis) in self.axes.iter().enumerate() {
            work.points[position] = axis.of(simd, &work.features);
        }
        work.scores[1 + self.boosted.len()] = self.kernel.score(simd, &work.points);
    }

    /// Rows that are not contested get neighbours too, but no score from the fuzzy rough member.
    pub fn explain(&self, rows: Matrix, executor: &Executor) -> Result<Findings> {
        rows.check_features(self.n_columns())?;
        let mut tiles: Vec<Findings> =
            (0..rows.n_rows().div_ceil(TILE)).map(|_| Findings::default()).collect();
        let (level, n_members) = (executor.level, self.base_weights.len());
        executor.run(
            tiles.iter_mut().enumerate(),
            || self.workspace(level),
            |work, (task, found)| {
                let rows = rows.slice(task * TILE..rows.n_rows().min((task + 1) * TILE));
                self.judge(rows, work);
                work.search(low_bits(rows.n_rows()));
                for lane in 0..rows.n_rows() {
                    let weights = &mut work.weights_by_row[lane * n_members..][..n_members];
                    if work.contested >> lane & 1 == 0 {
                        weights.copy_from_slice(&self.base_weights);
                        (weights[n_members - 1], work.scores[n_members - 1][lane]) =
                            (0.0, f32::NAN);
                    }
                    let total: f64 = weights.iter().sum();
                    found.weights.extend(weights.iter().map(|weight| weight / total));
                    found.scores.extend(work.scores.iter().map(|scores| f64::from(scores[lane])));
                    for neighbour in work.searchers.iter().flat_map(|side| side.found(lane)) {
                        found.neighbours.push(neighbour.row.into());
                        found.distances.push(neighbour.gap.sqrt());
                    }
                }
            },
        )?;
        let mut all = Findings::default();
        for tile in tiles {
            all.scores.extend(tile.scores);
            all.weights.extend(tile.weights);
            all.neighbours.extend(tile.neighbours);
            all.distances.extend(tile.distances);
        }
        Ok(all)
    }
}

impl Workspace<'_> {
    /// The weighted mean of the first members' scores for one row.
    #[inline(always)]
    fn mean(&self, lane: usize, weights: &[f64]) -> f64 {
        let (mut sum, mut total) = (0.0, 0.0);
        for member in 0..weights.len() {
            sum += weights[member] * f64::from(self.scores[member][lane]);
            total += weights[member];
        }
        sum / total
    }

    /// Finds the regions of the rows at the set bits of `lanes`, which become queries 0, 1 and so on.
    fn search(&mut self, lanes: u64) {
        self.points_by_row.clear();
        for lane in set_bits(lanes) {
            self.points_by_row.extend(self.points.iter().map(|axis| f64::from(axis[lane])));
        }
        if lanes != 0 {
            for searcher in &mut self.searchers {
                searcher.search(self.points_by_row.chunks_exact(self.points.len()));
            }
        }
    }
}
