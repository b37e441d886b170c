//! Stages before the competence rule: the hardness shortcut and FIRE pruning.

use std::num::NonZeroU32;

use serde::Deserialize;

use super::case::{Case, Decision};
use crate::members::first_largest;
use crate::memory::refill;

/// Lets the nearest neighbours decide where they largely agree.
#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Shortcut {
    pub n_neighbors: NonZeroU32,
    /// The share of dissenting neighbours below which a row is easy.
    pub hardness: f64,
}

impl Shortcut {
    /// Writes the neighbours' class shares, and returns whether they settle the row.
    pub fn settles(&self, case: &Case, shares: &mut [f64]) -> bool {
        let nearest = &case.region[..(self.n_neighbors.get() as usize).min(case.region.len())];
        shares.fill(0.0);
        nearest.iter().for_each(|near| shares[usize::from(case.label(near))] += 1.0);
        let count = nearest.len() as f64;
        let easy = (count - shares[first_largest(shares)]) / count < self.hardness;
        shares.iter_mut().for_each(|share| *share /= count);
        easy
    }
}

/// Keeps the members that are right on neighbours of two different classes, if there are any.
pub fn keep_border_crossers(case: &Case, decision: &mut Decision) {
    let words = case.set.words();
    let by_class = refill(&mut decision.words, (case.set.shape.n_classes + 2) * words, 0);
    let (once, rest) = by_class.split_at_mut(words);
    let (twice, by_class) = rest.split_at_mut(words);
    for near in case.region {
        let own = &mut by_class[usize::from(case.label(near)) * words..][..words];
        for (word, &hits) in case.set.hits(near.row).iter().enumerate() {
            twice[word] |= hits & once[word] & !own[word];
            once[word] |= hits;
            own[word] |= hits;
        }
    }
    if twice.iter().any(|&word| word != 0) {
        decision.eligible.copy_from_slice(twice);
    }
}
