//! The members that judge one class against the rest, and their weighted mean.

use std::ops::RangeInclusive;

use fearless_simd::{Level, dispatch, prelude::*};

use super::{BoostedTrees, Features, KernelMember, Lanes, Region, TILE, WeightedSum, bounded};
use crate::neighbours::Searcher;
use crate::simd::{low_bits, set_bits};
use crate::{Executor, Matrix, Result, ensure};

/// The members are the linear one, the boosted ones, the kernel machine and the fuzzy rough one.
pub struct CommitteeParts {
    pub features: Features,
    /// Its score is one more feature for the trees.
    pub linear: WeightedSum,
    pub boosted: Vec<BoostedTrees>,
    /// Each axis of the points that the kernel and the region measure.
    pub axes: Vec<WeightedSum>,
    pub kernel: KernelMember,
    pub region: Region,
    /// The region is consulted only if the other members' mean lies in this range.
    pub contested: RangeInclusive<f64>,
    /// Slope and intercept from the log ratio of lower approximations to log odds.
    pub fuzzy_line: [f64; 2],
    /// Each member's weight where all do equally well.
    pub base_weights: Vec<f64>,
    /// A local loss of l multiplies a member's weight by exp(−sharpness × l).
    pub sharpness: f64,
    /// Slope and intercept from the members' mean to log odds at the true class frequency.
    pub final_line: [f64; 2],
}

/// Parts that have been checked against each other.
pub struct Committee(CommitteeParts);

/// One thread's memory, which holds every stage's result for the last tile.
pub(super) struct Workspace<'a> {
    level: Level,
    searchers: [Searcher<'a>; 2],
    features: Vec<Lanes<f32>>,
    points: Vec<Lanes<f32>>,
    points_by_row: Vec<f64>,
    scores: Vec<Lanes<f32>>,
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
    pub fn new(parts: CommitteeParts) -> Result<Self> {
        let CommitteeParts { boosted, axes, kernel, region, base_weights, .. } = &parts;
        ensure!(
            [kernel.n_axes(), region.n_axes()] == [axes.len(); 2],
            "the kernel and the region differ in their axes"
        );
        bounded(base_weights, "the members' weighting")?;
        ensure!(
            [base_weights.len(), region.n_members()] == [boosted.len() + 3; 2]
                && base_weights.iter().all(|&weight| weight >= 0.0)
                && base_weights.iter().rev().skip(1).sum::<f64>() > 1e-12
                && (0.0..=100.0).contains(&parts.sharpness),
            "the weights do not match the members"
        );
        bounded([parts.fuzzy_line, parts.final_line].as_flattened(), "the calibration")?;
        Ok(Self(parts))
    }

    pub fn n_columns(&self) -> usize {
        self.0.features.n_columns()
    }

    pub(super) fn workspace(&self, level: Level) -> Workspace<'_> {
        let (n_axes, n_members) = (self.0.axes.len(), self.0.base_weights.len());
        Workspace {
            level,
            searchers: self.0.region.searchers(level),
            features: vec![[0.0; TILE]; self.0.features.n_features() + 1],
            points: vec![[0.0; TILE]; n_axes],
            points_by_row: Vec::new(),
            contested: 0,
            scores: vec![[0.0; TILE]; n_members],
            weights_by_row: vec![0.0; TILE * n_members],
        }
    }

    /// The log odds of the committee's class for at most a tile of checked rows.
    pub(super) fn judge(&self, rows: Matrix, work: &mut Workspace) -> Lanes<f64> {
        dispatch!(work.level, simd => self.score_members(simd, rows, work));
        let n_members = self.0.base_weights.len();
        let (mut means, mut contested) = ([0.0; TILE], 0);
        for lane in 0..rows.n_rows() {
            means[lane] = work.mean(lane, &self.0.base_weights[..n_members - 1]);
            contested |= u64::from(self.0.contested.contains(&means[lane])) << lane;
        }
        work.contested = contested;
        work.search(contested);
        let mut weights = std::mem::take(&mut work.weights_by_row);
        for (query, lane) in set_bits(contested).enumerate() {
            let weights = &mut weights[lane * n_members..][..n_members];
            let ratio = self
                .0
                .region
                .weigh(work.searchers.each_ref().map(|side| side.found(query)), weights);
            work.scores[n_members - 1][lane] =
                (self.0.fuzzy_line[0] * ratio + self.0.fuzzy_line[1]) as f32;
            for member in 0..n_members {
                weights[member] =
                    self.0.base_weights[member] * (-self.0.sharpness * weights[member]).exp();
            }
            means[lane] = work.mean(lane, weights);
        }
        work.weights_by_row = weights;
        means.map(|mean| self.0.final_line[0] * mean + self.0.final_line[1])
    }

    /// Every member but the fuzzy rough one, which needs the search.
    #[inline(always)]
    fn score_members<S: Simd>(&self, simd: S, rows: Matrix, work: &mut Workspace) {
        self.0.features.derive(rows, &mut work.features);
        work.scores[0] = self.0.linear.of(simd, &work.features);
        work.features[self.0.features.n_features()] = work.scores[0];
        for (position, member) in self.0.boosted.iter().enumerate() {
            work.scores[1 + position] = member.score(simd, &work.features);
        }
        for (position, axis) in self.0.axes.iter().enumerate() {
            work.points[position] = axis.of(simd, &work.features);
        }
        work.scores[1 + self.0.boosted.len()] = self.0.kernel.score(simd, &work.points);
    }

    /// Rows that are not contested get neighbours too, but no score from the fuzzy rough member.
    pub fn explain(&self, rows: Matrix, executor: &Executor) -> Result<Findings> {
        rows.check_features(self.n_columns())?;
        let mut tiles: Vec<Findings> =
            (0..rows.n_rows().div_ceil(TILE)).map(|_| Findings::default()).collect();
        let (level, n_members) = (executor.level, self.0.base_weights.len());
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
                        weights.copy_from_slice(&self.0.base_weights);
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
