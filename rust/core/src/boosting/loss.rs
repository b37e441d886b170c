//! The log loss of one fold's rows, for two classes and for more.
//!
//! Rows hold odds, not their logarithms. A tree then multiplies them by the exponential of each
//! leaf's value, and no exponential is taken row by row.

use fearless_simd::{f32x8, f32x16, prelude::*};

use super::bins::{TILE, WIDTH};
use super::sample::Derivatives;
use super::tree::{MAX_LEAVES, look_up};
use crate::random::Random;

/// Odds stay within this factor of 1, far from overflow and from slow subnormal numbers.
const MAX_ODDS: f32 = 1e12;
/// Classes side by side in a vector.
const CLASSES: usize = 8;

/// Each padded row's label, and its weight in training.
#[derive(Clone, Copy)]
pub(super) struct Targets<'a> {
    pub labels: &'a [u16],
    pub weights: &'a [f32],
}

/// The rows' current odds. Arrays by leaf and output have all of a leaf's outputs together.
pub(super) enum Odds {
    /// Of class 1 against class 0.
    Two(Vec<f32>),
    Many(Chances),
}

pub(super) struct Chances {
    n_classes: usize,
    /// Each row's chances, padded with zeros to whole vectors.
    rows: Vec<[f32; CLASSES]>,
    /// How much each class stood to gain from the last tree.
    needs: Vec<f32>,
}

impl Odds {
    /// Every row starts with the scores `base`: one, or one for each class.
    pub fn new(base: &[f32], n_rows: usize) -> Self {
        let mut row: Vec<f32> = base.iter().map(|&score| libm::expf(score)).collect();
        if let [odds] = row[..] {
            return Self::Two(vec![odds; n_rows]);
        }
        let needs = row.clone();
        row.resize(base.len().next_multiple_of(CLASSES), 0.0);
        Self::Many(Chances { n_classes: base.len(), rows: row.as_chunks().0.repeat(n_rows), needs })
    }

    /// The derivatives that the next tree's splits follow. With many classes they are those of one
    /// class, drawn by its need, so that a tree costs little more than with two.
    #[inline(always)]
    pub fn derive(&self, targets: Targets, random: &mut Random, derivatives: &mut Derivatives) {
        let Targets { labels, weights } = targets;
        let n_rows = labels.len();
        derivatives.gradients.resize(n_rows, 0.0);
        derivatives.hessians.resize(n_rows, 0.0);
        let (gradients, hessians) =
            (&mut derivatives.gradients[..n_rows], &mut derivatives.hessians[..n_rows]);
        let weights = &weights[..n_rows];
        match self {
            Self::Two(odds) => {
                let odds = &odds[..n_rows];
                for row in 0..n_rows {
                    let against = (1.0 + odds[row]).recip();
                    let chance = odds[row] * against;
                    let error = if labels[row] == 1 { -against } else { chance };
                    gradients[row] = weights[row] * error;
                    hessians[row] = weights[row] * chance * against;
                }
            }
            Self::Many(chances) => {
                let (class, stride) = (chances.draw_class(random), chances.n_vectors() * CLASSES);
                let own = chances.rows.as_flattened()[class..].iter().step_by(stride);
                hessians.iter_mut().zip(own).for_each(|(copy, &chance)| *copy = chance);
                for row in 0..n_rows {
                    let chance = hessians[row];
                    let truth = if labels[row] == class as u16 { 1.0 } else { 0.0 };
                    gradients[row] = weights[row] * (chance - truth);
                    hessians[row] = weights[row] * chance * (1.0 - chance);
                }
            }
        }
    }

    /// The gradient and the hessian of each leaf and output, over all rows.
    #[inline(always)]
    pub fn sum_by_leaf<S: Simd>(
        &mut self,
        simd: S,
        targets: Targets,
        derivatives: &Derivatives,
        leaves: &[u8],
    ) -> Vec<[f32; 2]> {
        match self {
            Self::Two(_) => sum_derivatives(derivatives, leaves),
            Self::Many(chances) => chances.sum_by_leaf(simd, targets, leaves),
        }
    }

    /// Adds a tree, given its values by leaf and output.
    #[inline(always)]
    pub fn add<S: Simd>(&mut self, simd: S, values: &[f32], leaves: &[u8]) {
        match self {
            Self::Two(odds) => {
                let mut factors = [1.0; MAX_LEAVES];
                factors.iter_mut().zip(values).for_each(|(out, &value)| *out = libm::expf(value));
                for (odds, &leaves) in odds.as_chunks_mut().0.iter_mut().zip(leaves.as_chunks().0) {
                    let new = f32x16::simd_from(simd, *odds) * look_up(simd, &factors, leaves);
                    *odds = <[f32; WIDTH]>::from(new.min(MAX_ODDS).max(MAX_ODDS.recip()));
                }
            }
            Self::Many(chances) => chances.add(simd, values, leaves),
        }
    }

    /// The chance that `row` gives to `label`.
    pub fn chance(&self, row: usize, label: u16) -> f32 {
        match self {
            Self::Two(odds) => (if label == 1 { odds[row] } else { 1.0 }) / (1.0 + odds[row]),
            Self::Many(chances) => chances.of_row(row)[usize::from(label)],
        }
    }
}

/// Runs of rows are summed apart, so that float32 loses little, and in four interleaved sets, so
/// that a row seldom waits for the one before.
#[inline(never)]
fn sum_derivatives(derivatives: &Derivatives, leaves: &[u8]) -> Vec<[f32; 2]> {
    const RUN: usize = 32 * TILE;
    let mut totals = vec![[0.0; 2]; MAX_LEAVES];
    let runs = derivatives.gradients.chunks(RUN).zip(derivatives.hessians.chunks(RUN));
    for ((gradients, hessians), leaves) in runs.zip(leaves.chunks(RUN)) {
        let mut sums = [[[0.0; 2]; 4]; 256];
        let pairs = gradients.as_chunks::<4>().0.iter().zip(hessians.as_chunks::<4>().0);
        for ((gradients, hessians), leaves) in pairs.zip(leaves.as_chunks::<4>().0) {
            for set in 0..4 {
                let sums = &mut sums[usize::from(leaves[set])][set];
                *sums = [sums[0] + gradients[set], sums[1] + hessians[set]];
            }
        }
        for (total, sets) in totals.iter_mut().zip(&sums) {
            sets.iter().for_each(|sums| *total = [total[0] + sums[0], total[1] + sums[1]]);
        }
    }
    totals
}

impl Chances {
    fn n_vectors(&self) -> usize {
        self.n_classes.div_ceil(CLASSES)
    }

    fn of_row(&self, row: usize) -> &[f32] {
        self.rows[row * self.n_vectors()..].as_flattened()
    }

    fn draw_class(&self, random: &mut Random) -> usize {
        let mut lot = random.uniform() * self.needs.iter().map(|need| need.sqrt()).sum::<f32>();
        let drawn = self.needs.iter().position(|need| {
            lot -= need.sqrt();
            lot < 0.0
        });
        drawn.unwrap_or(0)
    }

    #[inline(always)]
    fn sum_by_leaf<S: Simd>(&mut self, simd: S, targets: Targets, leaves: &[u8]) -> Vec<[f32; 2]> {
        let (n_classes, n_vectors) = (self.n_classes, self.n_vectors());
        let mut expected = vec![[f32x8::splat(simd, 0.0); 2]; MAX_LEAVES * n_vectors];
        let mut observed = vec![0.0; MAX_LEAVES * n_classes];
        let rows = self.rows.chunks_exact(n_vectors).zip(leaves);
        for ((chances, &leaf), (&label, &weight)) in
            rows.zip(targets.labels.iter().zip(targets.weights))
        {
            let leaf = usize::from(leaf);
            observed[leaf * n_classes + usize::from(label)] += weight;
            for (sums, &chances) in expected[leaf * n_vectors..].iter_mut().zip(chances) {
                let chances = f32x8::simd_from(simd, chances);
                let mass = chances * weight;
                *sums = [sums[0] + mass, sums[1] + (mass - mass * chances)];
            }
        }
        self.needs.fill(0.0);
        let mut sums = Vec::with_capacity(observed.len());
        for leaf in 0..MAX_LEAVES {
            for class in 0..n_classes {
                let [mass, hessian] = &expected[leaf * n_vectors + class / CLASSES];
                let hessian = hessian[class % CLASSES].max(0.0);
                sums.push([mass[class % CLASSES] - observed[leaf * n_classes + class], hessian]);
                self.needs[class] += hessian;
            }
        }
        sums
    }

    #[inline(always)]
    fn add<S: Simd>(&mut self, simd: S, values: &[f32], leaves: &[u8]) {
        let n_vectors = self.n_vectors();
        let mut factors = vec![[0.0; CLASSES]; MAX_LEAVES * n_vectors];
        for (factors, values) in factors.chunks_mut(n_vectors).zip(values.chunks(self.n_classes)) {
            for (factor, &value) in factors.as_flattened_mut().iter_mut().zip(values) {
                *factor = libm::expf(value);
            }
        }
        for (chances, &leaf) in self.rows.chunks_exact_mut(n_vectors).zip(leaves) {
            let factors = &factors[usize::from(leaf) * n_vectors..][..n_vectors];
            let mut total = f32x8::splat(simd, 0.0);
            for (&chances, &factors) in chances.iter().zip(factors) {
                total += f32x8::simd_from(simd, chances) * f32x8::simd_from(simd, factors);
            }
            let (low, high) = total.split();
            let total = low + high;
            let scale = ((total[0] + total[2]) + (total[1] + total[3])).recip();
            for (chances, &factors) in chances.iter_mut().zip(factors) {
                let new = f32x8::simd_from(simd, *chances) * f32x8::simd_from(simd, factors);
                *chances = (new * scale).max(MAX_ODDS.recip()).into();
            }
        }
    }
}
