//! A weighted sum of Cauchy kernels, 1 / (1 + squared distance), around landmark points.

use fearless_simd::{f32x16, prelude::*};
use serde::Deserialize;

use super::planes::{Planes, WIDTH, bounded};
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
    pub(super) fn score<S: Simd>(&self, simd: S, points: Planes, scores: &mut [f32]) {
        let (zero, one) = (f32x16::splat(simd, 0.0), f32x16::splat(simd, 1.0));
        let mut point = vec![zero; self.n_axes];
        for (vector, scores) in scores.as_chunks_mut::<WIDTH>().0.iter_mut().enumerate() {
            let mut length = zero;
            for axis in 0..self.n_axes {
                point[axis] = f32x16::simd_from(simd, points.get(axis).as_chunks().0[vector]);
                length += point[axis] * point[axis];
            }
            let mut sum = f32x16::splat(simd, self.intercept);
            for terms in self.terms.chunks_exact(self.n_axes + 2) {
                let mut gap = length;
                for (&values, &factor) in point.iter().zip(&terms[2..]) {
                    gap += values * factor;
                }
                sum += f32x16::splat(simd, terms[0]) / (gap + terms[1]).max(one);
            }
            *scores = sum.into();
        }
    }
}
