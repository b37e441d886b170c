//! Weighted sums of features: the linear member, and the axes of the learned metric.

use fearless_simd::{f32x16, prelude::*};

use super::tile::{PerRow, VECTORS, WIDTH, bounded};
use crate::state::indices;
use crate::{Result, ensure};

pub struct WeightedSum {
    terms: Vec<(usize, f32)>,
    intercept: f32,
}

impl WeightedSum {
    /// Each of `features` must be below `n_features`.
    pub fn new(
        features: &[i64],
        coefficients: &[f64],
        intercept: f64,
        n_features: usize,
    ) -> Result<Self> {
        ensure!(
            features.len() == coefficients.len(),
            "a weighted sum's coefficients do not match the features"
        );
        bounded(&[intercept], "a weighted sum")?;
        let features = indices(features, n_features, "a weighted sum's feature")?;
        let terms = features.into_iter().zip(bounded(coefficients, "a weighted sum")?);
        let terms = terms.map(|(feature, coefficient)| (feature, coefficient as f32));
        Ok(Self { terms: terms.collect(), intercept: intercept as f32 })
    }

    #[inline(always)]
    pub(super) fn of<S: Simd>(&self, simd: S, features: &[PerRow<f32>]) -> PerRow<f32> {
        let mut sums = [f32x16::splat(simd, self.intercept); VECTORS];
        for &(feature, coefficient) in &self.terms {
            let values = features[feature].as_chunks::<WIDTH>().0;
            for vector in 0..VECTORS {
                sums[vector] += f32x16::simd_from(simd, values[vector]) * coefficient;
            }
        }
        bytemuck::cast(sums.map(<[f32; WIDTH]>::from))
    }
}
