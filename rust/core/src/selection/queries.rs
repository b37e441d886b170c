//! The input of one call.

use std::ops::Range;

use serde::Deserialize;

use crate::Matrix;
use crate::members::{Class, MemberInput};
use crate::state::Vector;

/// Rows to classify, with whatever the caller supplies in place of a stage.
#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Queries<'a> {
    /// The rows as the neighbourhood sees them.
    #[serde(borrow)]
    pub rows: Matrix<'a>,
    /// The rows as the native members see them, if that is different.
    pub member_rows: Option<Matrix<'a>>,
    pub foreign_votes: Option<Matrix<'a, Class>>,
    pub foreign_probabilities: Option<Matrix<'a>>,
    /// Each row's region, nearest first, and the distances.
    pub regions: Option<(Matrix<'a, i64>, Matrix<'a>)>,
    /// Each member's competence for each row.
    pub competence: Option<Matrix<'a>>,
    /// For rows of the selection set itself: each one's place there, to keep it out of its region.
    pub own_rows: Option<Vector<'a, i64>>,
}

impl<'a> Queries<'a> {
    pub fn members(&self) -> MemberInput<'a> {
        MemberInput {
            rows: self.member_rows.unwrap_or(self.rows),
            foreign_votes: self.foreign_votes,
            foreign_probabilities: self.foreign_probabilities,
        }
    }

    pub(super) fn slice(&self, rows: Range<usize>) -> Self {
        let members = self.members().slice(rows.clone());
        Self {
            rows: self.rows.slice(rows.clone()),
            member_rows: Some(members.rows),
            foreign_votes: members.foreign_votes,
            foreign_probabilities: members.foreign_probabilities,
            regions: self
                .regions
                .map(|(near, distances)| (near.slice(rows.clone()), distances.slice(rows.clone()))),
            competence: self.competence.map(|competence| competence.slice(rows.clone())),
            own_rows: self.own_rows.map(|own| Vector(&own.0[rows])),
        }
    }
}
