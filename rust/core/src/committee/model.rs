//! From the committees' log odds to class probabilities.

use serde::Deserialize;

use super::members::{Committee, CommitteeState};
use super::tile::{TILE, bounded};
use crate::state::Vector;
use crate::{Executor, Matrix, Result, ensure};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ModelState<'a> {
    n_columns: usize,
    /// One for each class or, with two classes, one for the class `target`.
    #[serde(borrow)]
    committees: Vec<CommitteeState<'a>>,
    target: usize,
    /// The logarithm of the factor on each class's probability.
    log_weights: Vector<'a>,
}

pub struct Model {
    committees: Vec<Committee>,
    target: usize,
    log_weights: Vec<f64>,
}

impl Model {
    pub fn new(state: &ModelState, executor: &Executor) -> Result<Self> {
        let ModelState { n_columns, target, log_weights: Vector(log_weights), .. } = *state;
        let committees =
            state.committees.iter().map(|own| Committee::new(own, n_columns, executor));
        let committees = committees.collect::<Result<Vec<_>>>()?;
        let n_classes = log_weights.len();
        ensure!(
            target < n_classes
                && n_classes >= 2
                && committees.len() == if n_classes == 2 { 1 } else { n_classes },
            "the committees do not match the classes"
        );
        Ok(Self { committees, target, log_weights: bounded(log_weights, "the class weighting")? })
    }

    pub fn n_classes(&self) -> usize {
        self.log_weights.len()
    }

    pub fn committees(&self) -> &[Committee] {
        &self.committees
    }

    pub fn predict_proba(
        &self,
        rows: Matrix,
        output: &mut [f64],
        executor: &Executor,
    ) -> Result<()> {
        rows.check_features(self.committees[0].n_columns())?;
        let (n_classes, level) = (self.n_classes(), executor.level);
        ensure!(
            rows.n_rows().checked_mul(n_classes) == Some(output.len()),
            "the output has the wrong size"
        );
        let scratch = || {
            self.committees.iter().map(|committee| committee.workspace(level)).collect::<Vec<_>>()
        };
        executor.run(
            output.chunks_mut(TILE * n_classes).enumerate(),
            scratch,
            |workspaces, (task, output)| {
                let rows = rows.slice(task * TILE..task * TILE + output.len() / n_classes);
                for (class, (committee, work)) in self.committees.iter().zip(workspaces).enumerate()
                {
                    for (row, log_odds) in
                        output.chunks_exact_mut(n_classes).zip(committee.judge(rows, work))
                    {
                        if n_classes == 2 {
                            (row[self.target], row[1 - self.target]) = (log_odds, 0.0);
                        } else {
                            row[class] = log_odds.min(0.0) - (-log_odds.abs()).exp().ln_1p();
                        }
                    }
                }
                output.chunks_exact_mut(n_classes).for_each(|row| self.normalise(row));
            },
        )
    }

    /// Weighs log probabilities, which need not sum to 1, and turns them into probabilities.
    fn normalise(&self, row: &mut [f64]) {
        row.iter_mut().zip(&self.log_weights).for_each(|(value, weight)| *value += weight);
        let largest = row.iter().copied().fold(f64::MIN, f64::max);
        row.iter_mut().for_each(|value| *value = (*value - largest).exp());
        let total: f64 = row.iter().sum();
        row.iter_mut().for_each(|value| *value /= total);
    }
}
