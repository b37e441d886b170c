//! From weights to class probabilities.

use serde::Deserialize;

use super::case::Case;

const LANES: usize = 8;
/// Up to this many classes, one vector pass per class beats adding member by member.
const FEW_CLASSES: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Voting {
    Hard,
    Soft,
}

/// Writes each class's share of the weighted votes, or of the weighted probabilities.
#[inline(always)]
pub fn vote(case: &Case, weights: &[f64], voting: Voting, shares: &mut [f64]) {
    if voting == Voting::Soft {
        for (share, probabilities) in
            shares.iter_mut().zip(case.probabilities.chunks_exact(weights.len()))
        {
            *share = sum_pairs(weights, probabilities, |weight, probability| weight * probability);
        }
    } else if shares.len() <= FEW_CLASSES {
        for (class, share) in (0..).zip(shares.iter_mut()) {
            *share = sum_pairs(
                weights,
                case.votes,
                |weight, vote| if vote == class { weight } else { 0.0 },
            );
        }
    } else {
        shares.fill(0.0);
        case.votes
            .iter()
            .zip(weights)
            .for_each(|(&vote, weight)| shares[usize::from(vote)] += weight);
    }
    let (total, uniform) = (shares.iter().sum::<f64>(), 1.0 / shares.len() as f64);
    shares.iter_mut().for_each(|share| *share = if total > 0.0 { *share / total } else { uniform });
}

/// Sums in a fixed order, so that every instruction set gives the same bits.
#[inline(always)]
fn sum_pairs<T: Copy>(weights: &[f64], values: &[T], term: impl Fn(f64, T) -> f64) -> f64 {
    let ((weights, last_weights), (values, last_values)) =
        (weights.as_chunks::<LANES>(), values.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (weights, values) in weights.iter().zip(values) {
        for lane in 0..LANES {
            sums[lane] += term(weights[lane], values[lane]);
        }
    }
    let rest = last_weights.iter().zip(last_values).map(|(&weight, &value)| term(weight, value));
    sums.into_iter().chain(rest).fold(0.0, |total, sum| total + sum)
}
