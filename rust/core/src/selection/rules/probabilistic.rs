//! Rules that average a member's probabilities over the region.

use super::rule::{closeness, divide};
use crate::memory::refill;
use crate::neighbours::Near;
use crate::selection::case::{Case, Decision};

/// A Priori: the probability given to the true class, weighted by closeness.
pub fn a_priori(case: &Case, decision: &mut Decision) {
    for near in case.region {
        let weight = closeness(near);
        for (sum, support) in decision.competence.iter_mut().zip(case.set.support(near.row)) {
            *sum += weight * support;
        }
    }
    divide(&mut decision.competence, case.region.iter().map(closeness).sum());
}

/// A Posteriori, weighted by closeness.
pub fn a_posteriori(case: &Case, decision: &mut Decision) {
    soft_precision(case, closeness, &mut decision.numbers, &mut decision.competence);
}

/// Of the probability that a member gives its predicted class across the region, the share that
/// falls on rows of that class. `shares` must be zero.
pub fn soft_precision(
    case: &Case,
    weight: impl Fn(&Near) -> f64,
    totals: &mut Vec<f64>,
    shares: &mut [f64],
) {
    let n_members = case.n_members();
    let totals = refill(totals, n_members, 0.0);
    for near in case.region {
        let (label, probabilities, weight) =
            (case.label(near), case.set.probabilities(near.row), weight(near));
        for (member, &vote) in case.votes.iter().enumerate() {
            let given = weight * probabilities[usize::from(vote) * n_members + member];
            totals[member] += given;
            shares[member] += given * f64::from(vote == label);
        }
    }
    for (share, &total) in shares.iter_mut().zip(totals.iter()) {
        *share = if total > 0.0 { *share / total } else { 0.0 };
    }
}
