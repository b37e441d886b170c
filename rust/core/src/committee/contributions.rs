//! How much each column adds to a row's scores.
//!
//! The first stack is a weighted sum of the members, so their Shapley values add up in the same
//! way. A feature's value goes to its column, and a pair's is halved between its two. What the
//! neighbours change belongs to no column.

use fearless_simd::dispatch;

use super::members::Member;
use super::pipeline::Committee;
use super::planes::Planes;
use crate::{Executor, Matrix, Result, ensure};

/// Few enough that a small batch still occupies every thread.
const ROWS_PER_TASK: usize = 8;

/// To which of the user's columns each value is attributed, and against what baseline.
pub struct Attribution<'a> {
    /// For each column, its place among the owners, or −1 if it has none.
    pub owners: &'a [i64],
    pub n_owners: usize,
    /// Each feature's mean in training, with a missing one as 0.
    pub feature_means: &'a [f64],
}

impl Committee {
    /// Writes `values` by row, owner and output, and the `scores` by row and output.
    pub(super) fn contributions(
        &self,
        rows: Matrix,
        attribution: &Attribution,
        [values, scores]: [&mut [f64]; 2],
        executor: &Executor,
    ) -> Result<()> {
        rows.check_features(self.n_columns())?;
        let (n_outputs, n_features) = (self.n_outputs(), self.features.n_features());
        ensure!(
            attribution.owners.len() == self.n_columns()
                && attribution.owners.iter().all(|&owner| owner < attribution.n_owners as i64)
                && attribution.feature_means.len() == n_features
                && attribution.n_owners > 0,
            "the owners or means do not match the committee"
        );
        ensure!(
            rows.n_rows().checked_mul(n_outputs) == Some(scores.len())
                && scores.len().checked_mul(attribution.n_owners) == Some(values.len()),
            "the output has the wrong size"
        );
        let (level, width) = (executor.level, attribution.n_owners * n_outputs);
        let scale = self.stack.line.slope / self.stack.weights.iter().sum::<f64>();
        let tasks = values.chunks_mut(ROWS_PER_TASK * width);
        let tasks = tasks.zip(scores.chunks_mut(ROWS_PER_TASK * n_outputs)).enumerate();
        let workspace = || self.workspace(level, ROWS_PER_TASK);
        executor.run(tasks, workspace, |work, (task, (values, scores))| {
            let first = task * ROWS_PER_TASK;
            self.judge(rows.slice(first..first + scores.len() / n_outputs), scores, work, None);
            let inputs = Planes { values: &work.planes, len: work.plane_len };
            values.fill(0.0);
            for (row, values) in values.chunks_exact_mut(width).enumerate() {
                let value_of = |input: usize| inputs.get(input)[row];
                let offset_of = |input: usize| {
                    let value = if value_of(input).is_nan() { 0.0 } else { value_of(input) };
                    f64::from(value) - attribution.feature_means.get(input).unwrap_or(&0.0)
                };
                for (member, weight) in self.members.iter().zip(&self.stack.weights) {
                    let report = |input: usize, output: usize, value: f64| {
                        // Any later input is another member's score.
                        let columns = (input < n_features).then(|| self.features.columns_of(input));
                        for column in columns.into_iter().flatten() {
                            if let Ok(owner) = usize::try_from(attribution.owners[column]) {
                                values[owner * n_outputs + output] += scale * weight * value / 2.0;
                            }
                        }
                    };
                    match member {
                        Member::Linear(sums) => sums.attribute(offset_of, report),
                        Member::Trees(trees) => dispatch!(level, simd => {
                            trees.attribute(simd, value_of, &mut work.trees, report);
                        }),
                        Member::Kernel(_) => {}
                    }
                }
            }
        })
    }
}
