//! From the committees' scores to class probabilities.

use serde::Deserialize;

use super::contributions::Attribution;
use super::pipeline::{Committee, CommitteeState};
use super::planes::bounded;
use crate::boosting::TILE;
use crate::members::first_largest;
use crate::state::Vector;
use crate::{Executor, Matrix, Result, ensure};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ModelState<'a> {
    n_columns: usize,
    /// One for all classes, or one for each class against the rest.
    #[serde(borrow)]
    committees: Vec<CommitteeState<'a>>,
    /// Of two classes, the one whose log odds the committee gives.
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
        let n_scores: usize = committees.iter().map(Committee::n_outputs).sum();
        ensure!(
            target < n_classes
                && n_classes >= 2
                && n_scores == if n_classes == 2 { 1 } else { n_classes }
                && [1, n_scores].contains(&committees.len()),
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
        let (n_rows, n_classes, level) = (rows.n_rows(), self.n_classes(), executor.level);
        ensure!(
            n_rows.checked_mul(n_classes) == Some(output.len()),
            "the output has the wrong size"
        );
        let workspaces =
            || self.committees.iter().map(|own| own.workspace(level, n_rows)).collect::<Vec<_>>();
        let tiles = output.chunks_mut(TILE * n_classes).enumerate();
        executor.run(tiles, workspaces, |workspaces, (tile, output)| {
            let rows = rows.slice(tile * TILE..tile * TILE + output.len() / n_classes);
            for (class, (committee, work)) in self.committees.iter().zip(workspaces).enumerate() {
                if committee.n_outputs() > 1 {
                    committee.judge(rows, output, work, None);
                    continue;
                }
                let scores = &mut [0.0; TILE][..rows.n_rows()];
                committee.judge(rows, scores, work, None);
                for (row, &log_odds) in output.chunks_exact_mut(n_classes).zip(&*scores) {
                    if n_classes == 2 {
                        (row[self.target], row[1 - self.target]) = (log_odds, 0.0);
                    } else {
                        row[class] = log_odds.min(0.0) - (-log_odds.abs()).exp().ln_1p();
                    }
                }
            }
            output.chunks_exact_mut(n_classes).for_each(|row| self.normalise(row));
        })
    }

    /// Writes the contributions by row, owner and output, and the probabilities by row and class.
    ///
    /// `bases` gets, by row and output, what the contributions leave of the target's log odds, or
    /// with more classes of each one's log probability.
    pub fn contributions(
        &self,
        rows: Matrix,
        attribution: &Attribution,
        [values, bases, probabilities]: [&mut [f64]; 3],
        executor: &Executor,
    ) -> Result<()> {
        let (committee, n_classes) = (&self.committees[0], self.n_classes());
        ensure!(self.committees.len() == 1, "contributions need one committee for all classes");
        ensure!(
            rows.n_rows().checked_mul(n_classes) == Some(probabilities.len()),
            "the output has the wrong size"
        );
        committee.contributions(rows, attribution, [values, bases], executor)?;
        let n_outputs = committee.n_outputs();
        let by_row =
            bases.chunks_exact_mut(n_outputs).zip(probabilities.chunks_exact_mut(n_classes));
        for ((bases, row), values) in
            by_row.zip(values.chunks_exact(attribution.n_owners * n_outputs))
        {
            if let [log_odds] = bases {
                (row[self.target], row[1 - self.target]) = (*log_odds, 0.0);
                *log_odds += self.log_weights[self.target] - self.log_weights[1 - self.target];
                self.normalise(row);
            } else {
                row.copy_from_slice(bases);
                bases.iter_mut().zip(&self.log_weights).for_each(|(base, weight)| *base += weight);
                self.normalise(row);
                // The largest probability cannot have underflowed, so it tells the common shift.
                let likeliest = first_largest(row);
                let shift = row[likeliest].ln() - bases[likeliest];
                bases.iter_mut().for_each(|base| *base += shift);
            }
            for own in values.chunks_exact(n_outputs) {
                bases.iter_mut().zip(own).for_each(|(base, value)| *base -= value);
            }
        }
        Ok(())
    }

    /// Weighs log probabilities, which need not sum to 1, and turns them into probabilities.
    fn normalise(&self, row: &mut [f64]) {
        row.iter_mut().zip(&self.log_weights).for_each(|(value, weight)| *value += weight);
        if let [first, second] = row {
            // Unlike a ratio of two exponentials, this never falls as the score rises.
            let chance = |log_odds: f64| (1.0 + (-log_odds).exp()).recip();
            (*first, *second) = (chance(*first - *second), chance(*second - *first));
            return;
        }
        let largest = row.iter().copied().fold(f64::MIN, f64::max);
        row.iter_mut().for_each(|value| *value = (*value - largest).exp());
        let total: f64 = row.iter().sum();
        row.iter_mut().for_each(|value| *value /= total);
    }
}
