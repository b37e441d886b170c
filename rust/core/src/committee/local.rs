//! The second mean, for contested rows: the region's evidence joins the members.

use std::ops::RangeInclusive;

use serde::Deserialize;

use super::region::Region;
use super::stack::{Line, LineState, Stack, StackState, weighted_mean};
use crate::neighbours::Near;
use crate::{Matrix, Result, ensure};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LocalState<'a> {
    /// The range of the members' mean in which a row is worth a search. With several outputs,
    /// the first one counts.
    contested: [f64; 2],
    /// From the region's fuzzy rough evidence to a score.
    #[serde(borrow)]
    fuzzy_line: LineState<'a>,
    competence: Option<CompetenceState<'a>>,
    /// The members are followed by the fuzzy rough one.
    stack: StackState<'a>,
    /// The factor on the step that the neighbours' residuals add to the result.
    step_size: f64,
}

/// A mean loss of l over the region multiplies a member's weight by exp(−sharpness × l).
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CompetenceState<'a> {
    /// Each member's held-out loss on each point, in [0, 1].
    #[serde(borrow)]
    losses: Matrix<'a>,
    sharpness: f64,
}

pub struct Local {
    pub contested: RangeInclusive<f64>,
    fuzzy_line: Line,
    competence: Option<(Vec<f64>, f64)>,
    stack: Stack,
    step_size: f64,
}

/// Every member's scores and weight for one row. A member that was not asked has NaN and 0.
pub struct Opinions {
    /// Member after member, each with all its outputs.
    pub scores: Vec<f32>,
    pub weights: Vec<f64>,
    pub evidence: Vec<f64>,
}

impl Local {
    /// `n_members` includes the fuzzy rough one.
    pub fn new(
        state: &LocalState,
        region: &Region,
        n_members: usize,
        n_outputs: usize,
    ) -> Result<Self> {
        ensure!((0.0..=100.0).contains(&state.step_size), "the step size is out of range");
        let mut competence = None;
        if let Some(CompetenceState { losses, sharpness }) = state.competence {
            ensure!(
                [losses.n_rows(), losses.n_cols()] == [region.n_points(), n_members]
                    && losses.values().iter().all(|loss| (0.0..=1.0).contains(loss))
                    && (0.0..=100.0).contains(&sharpness),
                "each point of the region needs losses in [0, 1]"
            );
            competence = Some((losses.values().into(), sharpness));
        }
        Ok(Self {
            contested: state.contested[0]..=state.contested[1],
            fuzzy_line: Line::new(&state.fuzzy_line, n_outputs)?,
            competence,
            step_size: state.step_size,
            stack: Stack::new(&state.stack, n_members, n_outputs)?,
        })
    }

    /// Completes `opinions`, and writes the row's scores.
    pub fn correct(
        &self,
        region: &Region,
        near: &[Near],
        opinions: &mut Opinions,
        scores: &mut [f64],
    ) {
        let (n_outputs, n_members) = (scores.len(), self.stack.weights.len());
        region.weigh(near, &mut opinions.evidence);
        let added = &mut opinions.scores[(n_members - 1) * n_outputs..];
        let (ratios, steps) = opinions.evidence.split_at(n_outputs);
        for (output, &ratio) in ratios.iter().enumerate() {
            added[output] = self.fuzzy_line.at(output, ratio) as f32;
        }
        opinions.weights.copy_from_slice(&self.stack.weights);
        if let Some((losses, sharpness)) = &self.competence {
            let closeness = |near: &Near| (near.distance + region.floor).powi(2).recip();
            let total: f64 = near.iter().map(closeness).sum();
            for (member, weight) in opinions.weights.iter_mut().enumerate() {
                let loss = |near: &Near| closeness(near) * losses[near.row * n_members + member];
                *weight *= (-sharpness * near.iter().map(loss).sum::<f64>() / total).exp();
            }
        }
        for (output, score) in scores.iter_mut().enumerate() {
            let own = |member| opinions.scores[member * n_outputs + output];
            *score = self.stack.line.at(output, weighted_mean(&opinions.weights, own));
            *score += steps.get(output).map_or(0.0, |step| self.step_size * step);
        }
    }
}
