//! Ramps: clipped and scaled copies of features, which free the default pools of the data's units.
//!
//! Several ramps over adjoining ranges of one feature make a linear member piecewise linear.

use fearless_simd::{Level, dispatch};
use serde::Deserialize;

use crate::matrix::MAX_MAGNITUDE;
use crate::state::{Vector, indices};
use crate::{Matrix, Result, ensure};

/// A ramp clips its feature to `low..=high`, subtracts `centre` and multiplies by `weight`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RampState<'a> {
    #[serde(borrow)]
    pub feature: Vector<'a, i64>,
    pub low: Vector<'a>,
    pub high: Vector<'a>,
    pub centre: Vector<'a>,
    pub weight: Vector<'a>,
    /// What a missing value gives. NaN leaves it missing.
    pub missing: Vector<'a>,
}

pub struct Ramps {
    features: Vec<usize>,
    /// `low`, `high`, `centre`, `weight` and `missing`.
    settings: [Vec<f64>; 5],
}

impl Ramps {
    pub fn new(state: &RampState, n_features: usize) -> Result<Self> {
        let RampState { feature, low, high, centre, weight, missing } = *state;
        let settings = [low, high, centre, weight, missing].map(|values| values.to_vec());
        ensure!(
            !feature.is_empty() && settings.iter().all(|values| values.len() == feature.len()),
            "the ramps' arrays differ in length"
        );
        let in_range = |value: f64| value.abs() <= MAX_MAGNITUDE;
        ensure!(
            (0..feature.len()).all(|at| {
                [low[at], high[at]].iter().all(|end| in_range((end - centre[at]) * weight[at]))
                    && (in_range(missing[at]) || missing[at].is_nan())
            }),
            "a ramp is out of range"
        );
        Ok(Self { features: indices(&feature, n_features, "a ramp's feature")?, settings })
    }

    pub fn width(&self) -> usize {
        self.features.len()
    }

    /// Fills `output`, which has room for every ramp of each row, and returns it as rows.
    pub fn apply<'a>(&self, level: Level, rows: Matrix, output: &'a mut [f64]) -> Matrix<'a> {
        let width = self.width();
        let [low, high, centre, weight, missing] =
            self.settings.each_ref().map(|own| &own[..width]);
        for (row, output) in rows.rows().zip(output.chunks_exact_mut(width)) {
            for (value, &feature) in output.iter_mut().zip(&self.features) {
                *value = row[feature];
            }
            dispatch!(level, _ => {
                for (at, value) in output[..width].iter_mut().enumerate() {
                    let ramp = (value.max(low[at]).min(high[at]) - centre[at]) * weight[at];
                    *value = if value.is_nan() { missing[at] } else { ramp };
                }
            });
        }
        Matrix::new(output, rows.n_rows(), width).expect("the caller made room for every row")
    }
}
