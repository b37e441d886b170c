//! A record of every stage, for showing to the user.

use super::case::{Case, Decision};
use crate::members::Class;
use crate::neighbours::Near;

/// Each field holds equally many values for each row, one row after another.
#[derive(Default)]
pub struct Explanation {
    pub neighbours: Vec<i64>,
    pub distances: Vec<f64>,
    pub kept: Vec<bool>,
    pub votes: Vec<Class>,
    /// One run of members for each class; empty if the selector uses no probabilities.
    pub member_probabilities: Vec<f64>,
    pub competence: Vec<f64>,
    pub weights: Vec<f64>,
    pub by_neighbours: Vec<bool>,
    pub probabilities: Vec<f64>,
}

impl Explanation {
    /// `region` is the one that the rule judged the members on.
    pub(super) fn push(
        &mut self,
        case: &Case,
        region: &[Near],
        decision: &Decision,
        probabilities: &[f64],
    ) {
        self.neighbours.extend(region.iter().map(|near| near.row as i64));
        self.distances.extend(region.iter().map(|near| near.distance));
        self.kept.extend((0..region.len()).map(|place| decision.kept.get(place) != Some(&false)));
        self.votes.extend(case.votes);
        self.member_probabilities.extend(case.probabilities);
        self.competence.extend(&decision.competence);
        self.weights.extend(&decision.weights);
        self.by_neighbours.push(decision.by_neighbours);
        self.probabilities.extend(probabilities);
    }

    pub(super) fn append(mut self, later: Self) -> Self {
        self.neighbours.extend(later.neighbours);
        self.distances.extend(later.distances);
        self.kept.extend(later.kept);
        self.votes.extend(later.votes);
        self.member_probabilities.extend(later.member_probabilities);
        self.competence.extend(later.competence);
        self.weights.extend(later.weights);
        self.by_neighbours.extend(later.by_neighbours);
        self.probabilities.extend(later.probabilities);
        self
    }
}
