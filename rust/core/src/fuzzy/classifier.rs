//! Fitting and prediction.

use std::ops::Range;

use serde::Deserialize;

use super::bags::{Bags, runs};
use super::owa::{Family, Owa};
use super::rule::{Rule, Scorer};
use super::scan::{Coverage, Distances, Scratch, Target};
use super::state::{Data, FuzzyState, Learned, Membership, Relation, Settings};
use super::terms::{TIE_BREAK, Terms};
use super::training::Training;
use crate::memory::room;
use crate::{Executor, Result, ensure};

const MAX_CLASSES: usize = 1000;
/// Values for single instances that are held at once, unless one bag has more.
const WAVE: usize = 1 << 18;
/// The most values in the table of memberships, or of one bag's terms: 2 GB.
const MAX_TABLE: usize = 1 << 28;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Output {
    LowerApproximations,
    Scores,
    /// How far each class's score is ahead of the best other one.
    Margins,
    Probabilities,
}

pub struct Classifier<'a> {
    pub(super) training: Training<'a>,
    pub(super) scorer: Scorer,
    pub(super) terms: Terms,
    pub(super) pooling: Family,
    signatures: Vec<f64>,
    spread: f64,
}

impl<'a> Classifier<'a> {
    /// Returns the classifier, and the table and the spread of its [`Learned`].
    pub fn fit(
        settings: Settings,
        data: &Data<'a>,
        executor: &Executor,
    ) -> Result<(Self, Vec<f64>, f64)> {
        let mut model = Self::assemble(settings, data, executor)?;
        model.training.check(data.bags)?;
        ensure!(data.bags.n_bags() == data.labels.len(), "each bag needs one label");
        let table = match (settings.membership, settings.rule) {
            (Some(membership), _) => model.learn_memberships(membership, data, executor)?,
            (_, Rule::Affinity { .. }) => model.learn_signatures(data, executor)?,
            _ => Vec::new(),
        };
        model.adopt(settings, &table)?;
        model.spread = model.learn_spread(data.bags, executor)?;
        let spread = model.spread;
        Ok((model, table, spread))
    }

    /// Rebuilds a fitted classifier without measuring the training set again.
    pub fn restore(state: &FuzzyState<'a>, executor: &Executor) -> Result<Self> {
        let FuzzyState { settings, ref data, learned: Learned { table, spread } } = *state;
        let mut model = Self::assemble(settings, data, executor)?;
        model.adopt(settings, &table)?;
        ensure!((TIE_BREAK..=1e6).contains(&spread), "the spread is out of range");
        model.spread = spread;
        Ok(model)
    }

    /// Whether an integer filter finds the instances that matter. Only then does the classifier go on
    /// reading the training instances that it was given.
    pub fn is_filtered(&self) -> bool {
        self.training.is_filtered()
    }

    pub fn n_classes(&self) -> usize {
        self.scorer.n_classes()
    }

    /// The number of training bags, or of instances if those are what queries are compared with.
    pub fn n_units(&self) -> usize {
        self.training.n_units()
    }

    /// Writes one value for each bag and class.
    pub fn predict(
        &self,
        queries: Bags,
        output: Output,
        out: &mut [f64],
        executor: &Executor,
    ) -> Result<()> {
        self.training.check(queries)?;
        ensure!(out.len() == queries.n_bags() * self.n_classes(), "the output has the wrong size");
        self.score(queries, output, &[], out, executor)
    }

    /// Writes the similarity of each bag to each training bag.
    pub fn similarities(&self, queries: Bags, out: &mut [f64], executor: &Executor) -> Result<()> {
        self.training.check(queries)?;
        let (n_bags, width) = (queries.n_bags(), self.n_units());
        ensure!(!self.training.relation.probes_are_instances(), "this model compares no bags");
        ensure!(Some(out.len()) == n_bags.checked_mul(width), "the output has the wrong size");
        let sink = &|_: &mut Scratch, _, distances: Distances, out: &mut [f64]| {
            for (out, &slot) in out.iter_mut().zip(&self.training.layout.slots) {
                *out = 1.0 - distances.values[slot];
            }
        };
        let target = Target { out, width, sink };
        self.training.scan(queries, 0..n_bags, Coverage::All, target, executor)
    }

    fn assemble(settings: Settings, data: &Data<'a>, executor: &Executor) -> Result<Self> {
        let labels = &data.labels;
        let mut seen = [false; MAX_CLASSES + 1];
        labels.iter().for_each(|&label| seen[label.min(MAX_CLASSES)] = true);
        ensure!(
            seen[1] && !seen[MAX_CLASSES] && seen.is_sorted_by(|a, b| a >= b),
            "the labels must be 2 to {MAX_CLASSES} classes, numbered from 0 without gaps"
        );
        ensure!(
            settings.relation == Relation::Precomputed || data.bags.n_bags() == labels.len(),
            "each bag needs one label"
        );
        let layout = Training::layout(settings.relation, data);
        let (sizes, fuzzy) = (layout.class_sizes(), settings.membership.is_some());
        let scorer = Scorer::new(settings.rule, sizes.clone(), fuzzy)?;
        let terms = Terms::new(scorer.terms(), &sizes);
        let training = Training::new(settings.relation, data, layout, &terms, executor)?;
        let (pooling, signatures) = (settings.pooling, Vec::new());
        Ok(Self { training, scorer, terms, pooling, signatures, spread: 1.0 })
    }

    fn adopt(&mut self, settings: Settings, table: &[f64]) -> Result<()> {
        let m = self.n_classes();
        let n_rows = match (settings.membership, settings.rule) {
            (Some(_), _) => self.n_units(),
            (_, Rule::Affinity { .. }) => m,
            _ => 0,
        };
        ensure!(
            table.len() == n_rows * m && table.iter().all(|value| (0.0..=1.0).contains(value)),
            "the memberships have the wrong size, or lie outside [0, 1]"
        );
        if settings.membership.is_some() {
            let units = &self.training.layout.units;
            let column = |class| units.iter().map(|unit| table[unit * m + class]).collect();
            self.terms.to_class = (0..m).map(column).collect();
            self.training.adopt(&self.terms);
        } else {
            self.signatures = table.to_vec();
        }
        Ok(())
    }

    /// The plain fuzzy classifier's distances from each training unit to each class.
    fn learn_memberships(
        &self,
        Membership { relation, family }: Membership,
        data: &Data,
        executor: &Executor,
    ) -> Result<Vec<f64>> {
        let own = self.training.relation;
        let by_instance = own == Relation::InstanceToInstance;
        ensure!(
            match relation {
                Relation::InstanceToBag { .. } => by_instance,
                _ => own == relation && !by_instance,
            },
            "the relations disagree"
        );
        let layout = Training::layout(relation, data);
        let sizes = layout.class_sizes();
        let terms =
            Terms::new(Scorer::new(Rule::Fuzzy { family }, sizes.clone(), false)?.terms(), &sizes);
        let other = by_instance.then(|| Training::new(relation, data, layout, &terms, executor));
        let other = other.transpose()?;
        let training = other.as_ref().unwrap_or(&self.training);
        let mut table = table(self.n_units(), sizes.len())?;
        let sink = &|scratch: &mut Scratch, _, distances: Distances, out: &mut [f64]| {
            terms.evaluate(distances, scratch, out);
        };
        training.scan_own(
            data.bags,
            Target { out: &mut table, width: sizes.len(), sink },
            executor,
        )?;
        Ok(table)
    }

    fn learn_signatures(&self, data: &Data, executor: &Executor) -> Result<Vec<f64>> {
        let (m, sizes) = (self.n_classes(), self.training.layout.class_sizes());
        ensure!(self.n_units() == data.bags.instances().n_rows(), "FROVOCO takes rows, not bags");
        let (mut signatures, mut wave) = (vec![0.0; m * m], Vec::new());
        let sink = &|scratch: &mut Scratch, _, distances: Distances, out: &mut [f64]| {
            self.with_terms(distances, scratch, |terms| {
                out.iter_mut().zip(self.scorer.affinities(terms)).for_each(|(out, a)| *out = a);
            });
        };
        for rows in runs(0..data.labels.len(), WAVE / m, |row| row) {
            let out = room(&mut wave, rows.len() * m);
            let target = Target { out, width: m, sink };
            self.training.scan(data.bags, rows.clone(), Coverage::Weighted, target, executor)?;
            for (affinities, &label) in out.chunks(m).zip(&data.labels[rows]) {
                signatures[label * m..].iter_mut().zip(affinities).for_each(|(sum, a)| *sum += a);
            }
        }
        for (signature, size) in signatures.chunks_mut(m).zip(sizes) {
            signature.iter_mut().for_each(|sum| *sum /= size as f64);
        }
        Ok(signatures)
    }

    /// The median winning margin of a few training bags, each scored without itself.
    fn learn_spread(&self, bags: Bags, executor: &Executor) -> Result<f64> {
        let (n_bags, m) = (bags.n_bags(), self.n_classes());
        let count = (n_bags / 64).clamp(12, 32).min(n_bags);
        let mut sample: Vec<usize> = (0..count).map(|draw| draw * n_bags / count).collect();
        sample.sort_by_key(|&bag| bags.rows(bag).len());
        let usual_size = bags.rows(sample[count / 2]).len();
        sample.retain(|&bag| bags.rows(bag).len() <= 8 * usual_size);

        let own_slots = |&bag: &usize| {
            let units = self.training.units_of(bags, bag);
            let first = self.training.layout.slots[units.start];
            first..first + units.len()
        };
        let hidden: Vec<_> = sample.iter().map(own_slots).collect();
        let mut margins = vec![0.0; sample.len() * m];
        bags.with_subset(&sample, |bags| {
            self.score(bags, Output::Margins, &hidden, &mut margins, executor)
        })?;
        margins.retain(|&margin| margin > 10.0 * TIE_BREAK);
        margins.sort_by(f64::total_cmp);
        Ok(margins.get(margins.len() / 2).copied().unwrap_or(1.0))
    }

    /// `hidden` is empty, or holds for each bag the slots that it must not see.
    pub(super) fn score(
        &self,
        queries: Bags,
        output: Output,
        hidden: &[Range<usize>],
        out: &mut [f64],
        executor: &Executor,
    ) -> Result<()> {
        let (n_bags, m, n_terms) = (queries.n_bags(), self.n_classes(), self.terms.list.len());
        let coverage = if hidden.is_empty() { Coverage::Weighted } else { Coverage::All };
        let hide = |bag: usize, distances: &mut Distances| {
            hidden.get(bag).inspect(|&slots| distances.hide(slots.clone()));
        };
        if !self.training.relation.probes_are_instances() || queries.instances().n_rows() == n_bags
        {
            let sink = &|scratch: &mut Scratch, bag, mut distances: Distances, out: &mut [f64]| {
                hide(bag, &mut distances);
                self.with_terms(distances, scratch, |terms| self.finish(terms, output, out));
            };
            let target = Target { out, width: m, sink };
            return self.training.scan(queries, 0..n_bags, coverage, target, executor);
        }
        for wave in runs(0..n_bags, WAVE / n_terms, |bag| queries.start(bag)) {
            let owners: Vec<usize> = queries.owners(wave.clone()).collect();
            let mut terms = table(owners.len(), n_terms)?;
            let sink = &|scratch: &mut Scratch, row, mut distances: Distances, out: &mut [f64]| {
                hide(owners[row], &mut distances);
                self.terms.evaluate(distances, scratch, out);
            };
            let target = Target { out: &mut terms, width: n_terms, sink };
            self.training.scan(queries, wave.clone(), coverage, target, executor)?;

            let level = executor.level;
            executor.run(
                wave.clone().zip(out[wave.start * m..].chunks_mut(m)),
                || (Scratch::new(level), Vec::new()),
                |(scratch, column), (bag, out)| {
                    let (rows, sign) = (queries.rows(bag), self.pooling_sign());
                    let first = rows.start - queries.start(wave.start);
                    let own = terms[first * n_terms..][..rows.len() * n_terms].chunks(n_terms);
                    let owa = Owa::new(self.pooling, rows.len());
                    for (term, pooled) in room(&mut scratch.terms, n_terms).iter_mut().enumerate() {
                        column.clear();
                        column.extend(own.clone().map(|terms| sign * terms[term]));
                        *pooled = sign * owa.of(column, &mut scratch.sorter);
                    }
                    self.finish(&scratch.terms, output, out);
                },
            )?;
        }
        Ok(())
    }

    /// The factor on an instance's terms that makes pooling a soft minimum.
    pub(super) fn pooling_sign(&self) -> f64 {
        if self.scorer.terms_are_memberships() { -1.0 } else { 1.0 }
    }

    fn with_terms(&self, distances: Distances, scratch: &mut Scratch, job: impl FnOnce(&[f64])) {
        let mut terms = std::mem::take(&mut scratch.terms);
        self.terms.evaluate(distances, scratch, room(&mut terms, self.terms.list.len()));
        job(&terms);
        scratch.terms = terms;
    }

    fn finish(&self, terms: &[f64], output: Output, out: &mut [f64]) {
        if output == Output::LowerApproximations {
            return self.scorer.lower_approximations(terms, out);
        }
        self.scorer.leads(terms, &self.signatures, out);
        if output == Output::Scores {
            return out.iter_mut().for_each(|lead| *lead += self.scorer.base());
        }
        let (best, second) = out.iter().fold((f64::MIN, f64::MIN), |(best, second), &lead| {
            (best.max(lead), second.max(best.min(lead)))
        });
        out.iter_mut().for_each(|lead| *lead -= if *lead == best { second } else { best });
        if output == Output::Probabilities {
            out.iter_mut().for_each(|margin| *margin = squash(*margin / self.spread));
            let total: f64 = out.iter().sum();
            out.iter_mut().for_each(|share| *share /= total);
        }
    }
}

/// A sigmoid whose tails are long enough to keep the order of extreme margins. A typical margin
/// of 1 gives 0.85, and no positive margin is rounded to a half.
fn squash(margin: f64) -> f64 {
    let root = (1.0 + margin * margin).sqrt();
    let tail = 0.5 / (root * (root + margin.abs()));
    if margin > 0.0 { (1.0 - tail).max(0.5 + f64::EPSILON) } else { tail }
}

pub(super) fn table(n_rows: usize, n_columns: usize) -> Result<Vec<f64>> {
    ensure!(
        n_rows.saturating_mul(n_columns) <= MAX_TABLE,
        "this many instances and classes need a table of over 2 GB; use fewer of either"
    );
    Ok(vec![0.0; n_rows * n_columns])
}
