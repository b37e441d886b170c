//! Linear classifiers, compiled into one matrix.

use fearless_simd::{Level, dispatch, f64x8, prelude::*};
use serde::Deserialize;

use super::group::{Group, PoolShape};
use super::outputs::Outputs;
use super::scores::{ScoreState, ScoredMembers};
use crate::state::Vector;
use crate::{Matrix, Result, ensure};

/// Scores side by side in a vector.
const WIDTH: usize = 8;
/// Rows that share each load of the coefficients.
const TILE: usize = 4;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LinearState<'a> {
    #[serde(borrow)]
    pub scores: ScoreState<'a>,
    /// A row for each score.
    pub coefficients: Matrix<'a>,
    pub intercepts: Vector<'a>,
}

pub struct LinearMembers {
    members: ScoredMembers,
    /// For each eight scores: their intercepts, then their coefficients feature by feature.
    panels: Vec<[f64; WIDTH]>,
    n_features: usize,
}

impl LinearMembers {
    pub fn new(state: &LinearState, shape: PoolShape) -> Result<Self> {
        let (n_scores, n_features) = (state.intercepts.len(), shape.n_features);
        let members = ScoredMembers::new(&state.scores, n_scores, shape)?;
        state.coefficients.check_features(n_features)?;
        ensure!(
            state.coefficients.n_rows() == n_scores,
            "the linear members' arrays differ in length"
        );
        ensure!(
            state
                .coefficients
                .values()
                .iter()
                .chain(state.intercepts.0)
                .all(|value| value.is_finite()),
            "a linear member has a coefficient that is not finite"
        );
        let mut panels = vec![[0.0; WIDTH]; n_scores.div_ceil(WIDTH) * (n_features + 1)];
        for (score, (coefficients, intercept)) in
            state.coefficients.rows().zip(state.intercepts.0).enumerate()
        {
            let panel = &mut panels[score / WIDTH * (n_features + 1)..];
            for (line, &value) in panel.iter_mut().zip([intercept].into_iter().chain(coefficients))
            {
                line[score % WIDTH] = value;
            }
        }
        Ok(Self { members, panels, n_features })
    }

    /// No fused multiply-add: a row on a boundary must get the same label on every machine.
    #[inline(always)]
    fn score<S: Simd>(&self, simd: S, mut rows: [&[f64]; TILE], scores: &mut [[f64; WIDTH]]) {
        let n_panels = scores.len() / TILE;
        for row in &mut rows {
            *row = &row[..self.n_features];
        }
        for (panel, lines) in self.panels.chunks_exact(self.n_features + 1).enumerate() {
            let mut sums = [f64x8::splat(simd, 0.0); TILE];
            for (feature, &line) in lines[1..][..self.n_features].iter().enumerate() {
                for row in 0..TILE {
                    sums[row] += f64x8::simd_from(simd, line) * rows[row][feature];
                }
            }
            for row in 0..TILE {
                scores[row * n_panels + panel] =
                    (sums[row] + f64x8::simd_from(simd, lines[0])).into();
            }
        }
    }
}

impl Group for LinearMembers {
    fn members(&self) -> &[usize] {
        &self.members.positions
    }

    fn is_crisp(&self) -> bool {
        self.members.is_crisp()
    }

    fn evaluate(&self, level: Level, rows: Matrix, outputs: &mut Outputs) {
        // A gap can only be in a feature that other members read, but 0 × NaN is not 0.
        let filled: Vec<f64>;
        let mut values = rows.values();
        if rows.has_gaps() {
            filled = values.iter().map(|&value| if value.is_nan() { 0.0 } else { value }).collect();
            values = &filled;
        }
        let n_panels = self.panels.len() / (self.n_features + 1);
        let mut scores = vec![[0.0; WIDTH]; TILE * n_panels];
        for first in (0..rows.n_rows()).step_by(TILE) {
            // The last tile repeats its last row.
            let tile = std::array::from_fn(|offset| {
                &values[(first + offset).min(rows.n_rows() - 1) * self.n_features..]
            });
            dispatch!(level, simd => self.score(simd, tile, &mut scores));
            for (row, scores) in
                (first..rows.n_rows()).zip(scores.chunks_exact_mut(n_panels.max(1)))
            {
                self.members.report(scores.as_flattened_mut(), row, outputs);
            }
        }
    }
}
