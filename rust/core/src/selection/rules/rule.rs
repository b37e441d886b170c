//! What a competence rule is, and what it is built from.

use crate::geometry::Space;
use crate::neighbours::Near;
use crate::selection::case::{Case, Decision};
use crate::selection::set::SelectionSet;
use crate::{Error, Executor, Matrix, Result};

pub trait Rule: Send + Sync {
    /// Writes each member's competence: a finite number, larger for a better member.
    fn assess(&self, case: &Case, decision: &mut Decision);

    /// The rows that the members are judged on, for explanations.
    fn evidence<'a>(&self, case: &Case<'a>) -> &'a [Near] {
        case.region
    }

    /// A rule that is slow for each row keeps tasks short, so that they can be shared and stopped.
    fn most_rows_per_task(&self) -> usize {
        usize::MAX
    }

    /// How many features [`Self::describe`] gives each member.
    fn n_meta_features(&self) -> usize {
        0
    }

    /// For a rule that learns: writes a run of members for each feature to `decision.levels`.
    fn describe(&self, _case: &Case, _verdict: &mut Decision) {}
}

/// A rule without settings is a plain function.
impl<F: Fn(&Case, &mut Decision) + Send + Sync> Rule for F {
    fn assess(&self, case: &Case, decision: &mut Decision) {
        self(case, decision);
    }
}

/// What a rule is built from.
pub struct Material<'a> {
    /// The space and the rows of the selection set, if there is one.
    pub rows: Option<(&'a Space, Matrix<'a>)>,
    pub set: &'a SelectionSet,
    pub executor: &'a Executor<'a>,
}

impl<'a> Material<'a> {
    pub fn rows(&self) -> Result<(&'a Space, Matrix<'a>)> {
        self.rows.ok_or_else(|| Error::Invalid("this rule needs a selection set".into()))
    }
}

/// Divides sums by their total weight. With no weight, they are all zero and stay so.
#[inline(always)]
pub fn divide(sums: &mut [f64], total: f64) {
    if total > 0.0 {
        sums.iter_mut().for_each(|sum| *sum /= total);
    }
}

/// The weight 1/d, kept finite at zero.
pub fn closeness(near: &Near) -> f64 {
    1.0 / near.distance.max(1e-10)
}
