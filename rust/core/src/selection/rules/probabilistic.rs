//! Rules that average a member's probabilities over the region.

use fearless_simd::dispatch;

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
    let totals = refill(&mut decision.numbers, case.n_members(), 0.0);
    dispatch!(case.level, _ => soft_precision(case, closeness, totals, &mut decision.competence));
}

/// Of the probability that a member gives its predicted class across the region, the share that
/// falls on rows of that class. `totals` is scratch, and both it and `shares` must be zero.
#[inline(always)]
pub fn soft_precision(
    case: &Case,
    weight: impl Fn(&Near) -> f64,
    totals: &mut [f64],
    shares: &mut [f64],
) {
    let n_members = case.n_members();
    let (totals, shares) = (&mut totals[..n_members], &mut shares[..n_members]);
    for near in case.region {
        let (label, probabilities, weight) =
            (case.label(near), case.set.probabilities(near.row), weight(near));
        let mut add = |member: usize, probability: f64| {
            totals[member] += weight * probability;
            shares[member] += if case.votes[member] == label { weight * probability } else { 0.0 };
        };
        if case.set.shape.n_classes == 2 {
            // Choosing between two runs takes whole vectors, which indexing by the vote does not.
            let (firsts, seconds) =
                (&probabilities[..n_members], &probabilities[n_members..][..n_members]);
            for member in 0..n_members {
                let (first, second) = (firsts[member], seconds[member]);
                add(member, if case.votes[member] == 0 { first } else { second });
            }
        } else {
            for (member, &vote) in case.votes.iter().enumerate() {
                add(member, probabilities[usize::from(vote) * n_members + member]);
            }
        }
    }
    for (share, &total) in shares.iter_mut().zip(totals.iter()) {
        *share = if total > 0.0 { *share / total } else { 0.0 };
    }
}
