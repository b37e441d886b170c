//! Weighted sums of features: a linear member, or the axes along which distance is measured.

use serde::Deserialize;

use super::planes::{Planes, bounded};
use crate::state::{Vector, indices};
use crate::{Matrix, Result, ensure};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SumState<'a> {
    #[serde(borrow)]
    inputs: Vector<'a, i64>,
    /// A row for each sum, and a column for each input.
    coefficients: Matrix<'a>,
    intercepts: Vector<'a>,
}

/// Each sum's intercept and terms. A missing input counts as 0, which is its column's centre.
pub struct Sums(Vec<(f32, Vec<(usize, f32)>)>);

impl Sums {
    pub fn new(state: &SumState, n_inputs: usize) -> Result<Self> {
        let SumState { coefficients, intercepts, .. } = *state;
        let inputs = indices(&state.inputs, n_inputs, "a weighted sum's input")?;
        ensure!(
            [coefficients.n_rows(), coefficients.n_cols()] == [intercepts.len(), inputs.len()]
                && !intercepts.is_empty(),
            "a weighted sum's coefficients do not match its inputs"
        );
        bounded(coefficients.values(), "a weighted sum")?;
        bounded(&intercepts, "a weighted sum")?;
        let sums = intercepts.iter().zip(coefficients.rows()).map(|(&intercept, row)| {
            let terms = inputs.iter().zip(row).filter(|term| *term.1 != 0.0);
            (intercept as f32, terms.map(|(&input, &factor)| (input, factor as f32)).collect())
        });
        Ok(Self(sums.collect()))
    }

    pub fn n_outputs(&self) -> usize {
        self.0.len()
    }

    #[inline(always)]
    pub(super) fn score(&self, inputs: Planes, outputs: &mut [f32]) {
        for ((intercept, terms), sums) in self.0.iter().zip(outputs.chunks_mut(inputs.len)) {
            sums.fill(*intercept);
            for &(input, factor) in terms {
                for (sum, &value) in sums.iter_mut().zip(inputs.get(input)) {
                    *sum += if value.is_nan() { 0.0 } else { value } * factor;
                }
            }
        }
    }

    /// Reports each term with its input and output. `offset_of` is an input's lead over its mean.
    pub(super) fn attribute(
        &self,
        offset_of: impl Fn(usize) -> f64,
        mut report: impl FnMut(usize, usize, f64),
    ) {
        for (output, (_, terms)) in self.0.iter().enumerate() {
            for &(input, factor) in terms {
                report(input, output, f64::from(factor) * offset_of(input));
            }
        }
    }

    /// For training. `inputs`, which has as many rows as `new` was told, and `outputs` have a row
    /// for each quantity.
    pub fn transform(&self, inputs: Matrix<f32>, outputs: &mut [f32]) {
        self.score(Planes { values: inputs.values(), len: inputs.n_cols().max(1) }, outputs);
    }
}
