//! The weighted mean of members' scores, and the line that calibrates it.

use serde::Deserialize;

use super::planes::bounded;
use crate::state::Vector;
use crate::{Result, ensure};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LineState<'a> {
    slope: f64,
    /// One for each output.
    #[serde(borrow)]
    intercepts: Vector<'a>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StackState<'a> {
    #[serde(borrow)]
    weights: Vector<'a>,
    line: LineState<'a>,
}

pub struct Line {
    pub slope: f64,
    intercepts: Vec<f64>,
}

pub struct Stack {
    pub weights: Vec<f64>,
    pub line: Line,
}

impl Line {
    pub fn new(state: &LineState, n_outputs: usize) -> Result<Self> {
        ensure!(
            state.intercepts.len() == n_outputs && state.slope.abs() <= 1e7,
            "a line needs a slope, and an intercept for each output"
        );
        Ok(Self { slope: state.slope, intercepts: bounded(&state.intercepts, "a line")? })
    }

    #[inline(always)]
    pub fn at(&self, output: usize, value: f64) -> f64 {
        self.slope * value + self.intercepts[output]
    }
}

impl Stack {
    pub fn new(state: &StackState, n_members: usize, n_outputs: usize) -> Result<Self> {
        let weights = bounded(&state.weights, "the members' weighting")?;
        ensure!(
            weights.len() == n_members
                && weights.iter().all(|&weight| weight >= 0.0)
                && weights.iter().sum::<f64>() > 1e-12,
            "the weights do not match the members"
        );
        Ok(Self { weights, line: Line::new(&state.line, n_outputs)? })
    }
}

#[inline(always)]
pub fn weighted_mean(weights: &[f64], score: impl Fn(usize) -> f32) -> f64 {
    let (mut sum, mut total) = (0.0, 0.0);
    for (member, weight) in weights.iter().enumerate() {
        sum += weight * f64::from(score(member));
        total += weight;
    }
    sum / total
}
