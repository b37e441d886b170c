//! A weighted sum of Cauchy kernels, 1 / (1 + squared distance), around landmark points.

use fearless_simd::{f32x16, prelude::*};
use serde::Deserialize;

use super::tile::{PerRow, VECTORS, WIDTH, bounded};
use crate::state::Vector;
use crate::{Matrix, Result, ensure};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KernelState<'a> {
    #[serde(borrow)]
    landmarks: Matrix<'a>,
    coefficients: Vector<'a>,
    intercept: f64,
}

pub struct KernelMember {
    /// For each landmark l: its coefficient, 1 + |l|², then −2 l.
    terms: Vec<f32>,
    intercept: f32,
    n_axes: usize,
}

impl KernelMember {
    pub fn new(state: &KernelState) -> Result<Self> {
        let KernelState { landmarks, coefficients: Vector(coefficients), intercept } = *state;
        ensure!(coefficients.len() == landmarks.n_rows(), "each landmark needs one coefficient");
        for values in [landmarks.values(), coefficients, &[intercept]] {
            bounded(values, "the kernel member")?;
        }
        let mut terms = Vec::new();
        for (landmark, &coefficient) in landmarks.rows().zip(coefficients) {
            let length: f64 = landmark.iter().map(|value| value * value).sum();
            terms.extend([coefficient as f32, 1.0 + length as f32]);
            terms.extend(landmark.iter().map(|value| -2.0 * *value as f32));
        }
        Ok(Self { terms, intercept: intercept as f32, n_axes: landmarks.n_cols() })
    }

    pub(super) fn n_axes(&self) -> usize {
        self.n_axes
    }

    /// Points are bounded and centred, so expanding the square loses no precision that matters.
    #[inline(always)]
    pub(super) fn score<S: Simd>(&self, simd: S, points: &[PerRow<f32>]) -> PerRow<f32> {
        let (points, one) = (&points[..self.n_axes], f32x16::splat(simd, 1.0));
        let mut lengths = [f32x16::splat(simd, 0.0); VECTORS];
        for axis in points {
            for vector in 0..VECTORS {
                let values = f32x16::simd_from(simd, axis.as_chunks::<WIDTH>().0[vector]);
                lengths[vector] += values * values;
            }
        }
        let mut sums = [f32x16::splat(simd, self.intercept); VECTORS];
        for terms in self.terms.chunks_exact(self.n_axes + 2) {
            let (mut gaps, factors) = (lengths, &terms[2..][..points.len()]);
            for axis in 0..points.len() {
                for vector in 0..VECTORS {
                    let values =
                        f32x16::simd_from(simd, points[axis].as_chunks::<WIDTH>().0[vector]);
                    gaps[vector] += values * factors[axis];
                }
            }
            for vector in 0..VECTORS {
                sums[vector] += f32x16::splat(simd, terms[0]) / (gaps[vector] + terms[1]).max(one);
            }
        }
        bytemuck::cast(sums.map(<[f32; WIDTH]>::from))
    }
}
