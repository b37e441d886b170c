//! META-DES: a naive Bayes model predicts, from meta-features, whether a member will be right.
//!
//! Every meta-feature lies in [0, 1] and is held as its *level*: how many of 0.1, 0.2, …, 1 it
//! reaches. The model is then a table of log-odds by feature and level.

use fearless_simd::dispatch;
use serde::Deserialize;

use super::probabilistic::soft_precision;
use super::rule::{Material, Rule, divide};
use super::source::{self, Answer, Source, tabulate};
use crate::lookup::{Lookups, PAGE};
use crate::memory::{prefetch, refill};
use crate::neighbours::Near;
use crate::selection::case::{Case, Decision};
use crate::{Matrix, Result, ensure};

const LEVELS: usize = 11;

/// Features that each neighbour contributes. META-DES uses the first two.
const PER_NEIGHBOUR: [Source; 8] = [
    |answer| f64::from(answer.hit),
    |answer| answer.support(),
    |answer| from_signed(source::logarithmic(answer)),
    source::reference_classifier,
    |answer| from_signed(source::minimum_difference(answer)),
    |answer| 1.0 - certainty(answer),
    |answer| from_signed(source::exponential(answer)),
    certainty,
];

fn from_signed(value: f64) -> f64 {
    value.midpoint(1.0)
}

fn certainty(answer: &Answer) -> f64 {
    source::divergence(answer) / answer.n_classes().ln()
}

#[inline(always)]
fn level(value: f64) -> u8 {
    // The margin lets 0.3 reach 0.3, however it was rounded.
    let tenths = value * 10.0 + 1e-9;
    let tenths = if tenths > 0.0 { tenths.min(10.0) } else { 0.0 };
    // SAFETY: it lies in 0 to 10, even if the value is NaN. A checked cast is not vectorised.
    unsafe { tenths.to_int_unchecked::<i32>() as u8 }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MetaState<'a> {
    pub n_neighbors: u32,
    pub n_profiles: u32,
    /// How far META-DES.Oracle follows a member's run of hits. Absent for META-DES.
    pub ranking_depth: Option<u32>,
    /// Absent while it is being learnt, or if the caller has a meta-classifier of its own.
    #[serde(borrow)]
    pub classifier: Option<NaiveBayes<'a>>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NaiveBayes<'a> {
    prior: f64,
    #[serde(borrow)]
    log_odds: Matrix<'a>,
}

pub struct Meta {
    /// For each feature in `PER_NEIGHBOUR` that is used: its levels by row and member.
    tables: Vec<Vec<u8>>,
    n_neighbours: usize,
    n_profiles: usize,
    /// Whether to use all fifteen sets of META-DES.Oracle.
    extended: bool,
    prior: f64,
    /// Empty until the model has been learnt.
    log_odds: Vec<[f64; PAGE]>,
}

impl Meta {
    pub fn new(state: &MetaState, material: &Material) -> Result<Self> {
        let (n_rows, extended) = (material.set.n_rows(), state.ranking_depth.is_some());
        let used = if extended { &PER_NEIGHBOUR[..] } else { &PER_NEIGHBOUR[..2] };
        let tables = used.iter().map(|feature| tabulate(material, |answer| level(feature(answer))));
        let mut meta = Self {
            tables: tables.collect::<Result<_>>()?,
            n_neighbours: (state.n_neighbors as usize).min(n_rows),
            n_profiles: (state.n_profiles as usize).min(n_rows),
            extended,
            prior: 0.0,
            log_odds: Vec::new(),
        };
        if let Some(NaiveBayes { prior, log_odds }) = state.classifier {
            ensure!(
                (log_odds.n_rows(), log_odds.n_cols()) == (meta.n_meta_features(), LEVELS)
                    && log_odds.values().iter().all(|value| value.is_finite()),
                "the meta-classifier has the wrong size, or is not finite"
            );
            let padded = |own: &[f64]| std::array::from_fn(|level| own[level.min(LEVELS - 1)]);
            (meta.prior, meta.log_odds) = (prior, log_odds.rows().map(padded).collect());
        }
        Ok(meta)
    }
}

/// Appends the levels of the first `count` rows, and zeros for any that are lacking.
fn copy_rows(table: &[u8], rows: &[Near], count: usize, n_members: usize, levels: &mut Vec<u8>) {
    let end = levels.len() + count * n_members;
    for near in rows.iter().take(count) {
        levels.extend_from_slice(&table[near.row * n_members..][..n_members]);
    }
    levels.resize(end, 0);
}

/// Writes each member's largest and second-largest probability on the query over zeros.
#[inline(always)]
fn top_two(case: &Case, firsts: &mut [f64], seconds: &mut [f64]) {
    for values in case.probabilities.chunks_exact(case.n_members()) {
        for ((first, second), &value) in firsts.iter_mut().zip(&mut *seconds).zip(values) {
            (*first, *second) = (value.max(*first), value.min(*first).max(*second));
        }
    }
}

/// Appends the levels of `values`, and leaves zeros in their place.
#[inline(always)]
fn take_levels(values: &mut [f64], levels: &mut Vec<u8>) {
    let start = levels.len();
    levels.resize(start + values.len(), 0);
    for (out, value) in levels[start..].iter_mut().zip(values) {
        *out = level(std::mem::take(value));
    }
}

impl Rule for Meta {
    fn assess(&self, case: &Case, decision: &mut Decision) {
        self.describe(case, decision);
        decision.competence.fill(self.prior);
        let lookups = Lookups {
            tables: &self.log_odds,
            pages_per_table: 1,
            codes: &decision.levels,
            codes_per_table: case.n_members(),
        };
        lookups.add_to(case.level, &mut decision.competence);
        decision.competence.iter_mut().for_each(|sum| *sum = (-*sum).exp());
        dispatch!(case.level, _ => for odds in &mut decision.competence {
            *odds = 1.0 / (1.0 + *odds);
        });
    }

    fn n_meta_features(&self) -> usize {
        self.tables.len() * self.n_neighbours + self.n_profiles + if self.extended { 6 } else { 2 }
    }

    fn describe(&self, case: &Case, decision: &mut Decision) {
        let Decision { levels, competence: values, numbers, words, .. } = decision;
        let n_members = case.n_members();
        for near in case.region {
            self.tables.iter().for_each(|own| prefetch(&own[near.row * n_members..][..n_members]));
            if self.extended {
                prefetch(case.set.probabilities(near.row));
            }
        }
        levels.clear();
        for table in &self.tables {
            copy_rows(table, case.region, self.n_neighbours, n_members, levels);
        }
        copy_rows(&self.tables[0], case.profiles, self.n_profiles, n_members, levels);

        let values = refill(values, n_members, 0.0);
        let (leads, totals) = refill(numbers, 2 * n_members, 0.0).split_at_mut(n_members);
        dispatch!(case.level, _ => {
            case.count_hits(case.region, values);
            divide(values, case.region.len() as f64);
            take_levels(values, levels);
            top_two(case, values, leads);
            leads.iter_mut().zip(&*values).for_each(|(second, first)| *second = first - *second);
            take_levels(values, levels);
            if self.extended {
                soft_precision(case, |_| 1.0, totals, values);
                take_levels(values, levels);
                take_levels(leads, levels);
                for ranking in [case.ranking, case.profiles] {
                    case.add_streaks(ranking, words, values);
                    divide(values, ranking.len() as f64);
                    take_levels(values, levels);
                }
            }
        });
    }
}
