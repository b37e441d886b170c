//! From competences to weights: who votes, and with what weight.

use serde::Deserialize;

use super::case::{Case, Decision};
use super::diversity::Diverse;
use super::ranking::{keep_best, share_of};
use crate::random::Random;

/// The competence of a pruned member.
pub const PRUNED: f64 = f64::NEG_INFINITY;

/// Which eligible members are selected. Wherever that would be nobody, it is everybody.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Pick {
    Everybody,
    /// The first of the most competent.
    Best,
    AllBest,
    /// A draw among the most competent, and those less than `margin` behind that reach `floor`.
    Draw {
        margin: f64,
        floor: f64,
        seed: u64,
    },
    /// The most competent, if it leads by more than the margin.
    ClearBest {
        margin: f64,
    },
    Above {
        threshold: f64,
    },
    TopShare {
        share: f64,
    },
    Diverse(Diverse),
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Mode {
    /// The selected members vote equally.
    Selection,
    /// Every eligible member votes with its competence.
    Weighting,
    /// The selected members vote with their competences.
    Hybrid,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Choice {
    pick: Pick,
    mode: Mode,
}

impl Choice {
    /// Sets the weights. They are not negative, and at least one is positive.
    #[inline(always)]
    pub fn weigh(&self, case: &Case, decision: &mut Decision) {
        let Decision { competence, weights, order, .. } = decision;
        let pick = if self.mode == Mode::Weighting { Pick::Everybody } else { self.pick };
        match pick {
            Pick::Everybody => mark(competence, weights, |competence| competence > PRUNED),
            Pick::AllBest => {
                let best = largest(competence);
                mark(competence, weights, |competence| competence == best);
            }
            Pick::Above { threshold } => {
                let threshold = if largest(competence) > threshold { threshold } else { PRUNED };
                mark(competence, weights, |competence| competence > threshold);
            }
            _ => {
                order.clear();
                order.extend((0..competence.len()).filter(|&member| competence[member] > PRUNED));
                pick.narrow(case, competence, order);
                weights.fill(0.0);
                order.iter().for_each(|&member| weights[member] = 1.0);
            }
        }
        // Nobody has a positive competence unless a selected member has.
        if self.mode != Mode::Selection && largest(competence) > 0.0 {
            for (weight, &competence) in weights.iter_mut().zip(competence.iter()) {
                *weight *= if competence > 0.0 { competence } else { 0.0 };
            }
        }
    }
}

impl Pick {
    /// Narrows the eligible `members`, given in order, to the selected ones.
    fn narrow(self, case: &Case, competence: &[f64], members: &mut Vec<usize>) {
        // Differences of shares such as 3/10 − 2/10 must not fall on either side of 0.1 by rounding.
        const ROUNDING: f64 = 1e-12;
        let best = largest(competence);
        let first_best = competence.iter().position(|&competence| competence == best);
        match self {
            Self::Best => members.retain(|&member| Some(member) == first_best),
            Self::Draw { margin, floor, seed } => {
                let floor = if best >= floor { floor } else { PRUNED };
                let close =
                    |own: f64| own == best || (best - own < margin - ROUNDING && own >= floor);
                members.retain(|&member| close(competence[member]));
                let drawn = members.get(draw(seed, case.row, members.len())).copied();
                members.retain(|&member| Some(member) == drawn);
            }
            Self::ClearBest { margin } => {
                let close = |member: &&usize| best - competence[**member] <= margin + ROUNDING;
                if members.iter().filter(close).count() == 1 {
                    members.retain(|&member| Some(member) == first_best);
                }
            }
            Self::TopShare { share } => {
                keep_best(members, share_of(members.len(), share), |member| competence[member])
            }
            Self::Diverse(diverse) => diverse.choose(
                case.set,
                case.region.iter().map(|near| near.row),
                competence,
                members,
            ),
            Self::Everybody | Self::AllBest | Self::Above { .. } => {}
        }
    }
}

#[inline(always)]
fn mark(competence: &[f64], weights: &mut [f64], selected: impl Fn(f64) -> bool) {
    for (weight, &competence) in weights.iter_mut().zip(competence) {
        *weight = if selected(competence) { 1.0 } else { 0.0 };
    }
}

#[inline(always)]
fn largest(values: &[f64]) -> f64 {
    let larger = |a: f64, b: f64| if b > a { b } else { a };
    let (whole, rest) = values.as_chunks::<8>();
    let mut lanes = [PRUNED; 8];
    for values in whole {
        for lane in 0..8 {
            lanes[lane] = larger(lanes[lane], values[lane]);
        }
    }
    lanes.iter().chain(rest).copied().fold(PRUNED, larger)
}

/// A number below `count` that depends only on the seed and the row's values.
fn draw(seed: u64, row: &[f64], count: usize) -> usize {
    let mix = |state: u64, value: &f64| {
        let bits = if value.is_nan() { 1 } else { (value + 0.0).to_bits() };
        Random(state ^ bits).next()
    };
    ((u128::from(row.iter().fold(seed, mix)) * count as u128) >> 64) as usize
}
