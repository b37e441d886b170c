//! Which training bags carry the OWA weight of a prediction.

use std::cmp::Ordering;
use std::ops::Range;

use super::bags::Bags;
use super::classifier::{Classifier, Output, table};
use super::owa::Owa;
use super::scan::{Distances, Scratch, Target};
use super::terms::{Source, Term};
use crate::geometry::{Dense, DenseScratch};
use crate::{Executor, Matrix, Result, ensure};

/// Query instances whose distances are held at once.
const BLOCK: usize = 16;
/// Pairs of instances that are named for each training bag.
const MATCHES: usize = 3;

/// What speaks for one class in the contest that decided a prediction.
pub struct Evidence {
    pub class: usize,
    /// The heaviest first.
    pub witnesses: Vec<Witness>,
}

pub struct Witness {
    pub bag: usize,
    /// Its share of the OWA weight. The shares of all training bags sum to 1.
    pub weight: f64,
    /// Its similarity to the query; for instance-based methods, averaged by weight.
    pub similarity: f64,
    pub matches: Vec<Match>,
}

/// An instance of the query, and the most similar instance of a training bag.
pub struct Match {
    pub query_instance: usize,
    pub training_instance: usize,
    pub similarity: f64,
}

impl Classifier {
    /// For each query, the `top` witnesses of the predicted class and of the runner-up.
    /// `training` is the bags that the classifier was built from. `probabilities` gets the answers.
    pub fn explain(
        &self,
        training: Bags,
        queries: Bags,
        top: usize,
        probabilities: &mut [f64],
        executor: &Executor,
    ) -> Result<Vec<[Evidence; 2]>> {
        let m = self.n_classes();
        self.predict(queries, Output::Probabilities, probabilities, executor)?;
        let owners: Vec<usize> = match &self.training.packed {
            None => (0..self.n_units()).collect(),
            Some(packed) => {
                training.instances().check_features(packed.space().n_features())?;
                let units = |bag| self.training.units_of(training, bag).map(move |_| bag);
                (0..training.n_bags()).flat_map(units).collect()
            }
        };
        ensure!(owners.len() == self.n_units(), "these are not the training bags");

        let explain = |(query, probabilities): (usize, &[f64])| {
            let ranked = smallest(probabilities.iter().map(|share| -share).zip(0..).collect(), 2);
            let sides = [(ranked[0].1, ranked[1].1), (ranked[1].1, ranked[0].1)];
            let terms = sides.map(|(class, rival)| self.scorer.support(class, rival));
            let tallies = self.weigh(queries, query, terms, &owners, executor)?;
            let mut evidence = sides.map(|(class, _)| Evidence { class, witnesses: Vec::new() });
            for (evidence, tallies) in evidence.iter_mut().zip(tallies) {
                let weights = tallies.iter().map(|tally| -tally.weight).zip(0..);
                for (_, bag) in smallest(weights.filter(|(weight, _)| *weight < 0.0).collect(), top)
                {
                    let Tally { weight, weighted_distance } = tallies[bag];
                    let matches = self.matches(queries.bag(query), training, bag, executor)?;
                    let similarity = 1.0 - weighted_distance / weight;
                    evidence.witnesses.push(Witness { bag, weight, similarity, matches });
                }
            }
            Ok(evidence)
        };
        probabilities.chunks(m).enumerate().map(explain).collect()
    }

    /// The weight of each training bag in two of one query's terms.
    fn weigh(
        &self,
        queries: Bags,
        query: usize,
        terms: [usize; 2],
        owners: &[usize],
        executor: &Executor,
    ) -> Result<[Vec<Tally>; 2]> {
        let (training, width) = (&self.training, self.training.layout.units.len());
        let (probes, range) = match training.relation.probes_are_instances() {
            true => (Bags::of_rows(queries.instances()), queries.rows(query)),
            false => (queries, query..query + 1),
        };
        let shares = self.pooling_weights(probes, range.clone(), terms, executor)?;
        let mut tallies = [(); 2].map(|_| vec![Tally::default(); owners[owners.len() - 1] + 1]);
        let sink = &|_: &mut Scratch, _, distances: Distances, out: &mut [f64]| {
            out.copy_from_slice(distances.values);
        };
        for first in range.clone().step_by(BLOCK) {
            let block = first..(first + BLOCK).min(range.end);
            let mut distances = vec![0.0; block.len() * width];
            let target = Target { out: &mut distances, width, sink };
            training.scan(probes, block.clone(), None, target, executor)?;
            for (probe, distances) in block.zip(distances.chunks(width)) {
                for ((tallies, shares), term) in tallies.iter_mut().zip(&shares).zip(terms) {
                    for (slot, weight) in self.slot_weights(self.terms.list[term], distances) {
                        let tally = &mut tallies[owners[training.layout.units[slot]]];
                        let weight = weight * shares[probe - range.start];
                        tally.weight += weight;
                        tally.weighted_distance += weight * distances[slot];
                    }
                }
            }
        }
        Ok(tallies)
    }

    /// The weight of each of a query's probes in two terms.
    fn pooling_weights(
        &self,
        probes: Bags,
        range: Range<usize>,
        terms: [usize; 2],
        executor: &Executor,
    ) -> Result<[Vec<f64>; 2]> {
        let (count, width) = (range.len(), self.terms.list.len());
        if count == 1 {
            return Ok([vec![1.0], vec![1.0]]);
        }
        let mut values = table(count, width)?;
        let sink = &|scratch: &mut Scratch, _, distances: Distances, out: &mut [f64]| {
            self.terms.evaluate(distances, scratch, out);
        };
        self.training.scan(
            probes,
            range,
            None,
            Target { out: &mut values, width, sink },
            executor,
        )?;
        let owa = Owa::new(self.pooling, count);
        Ok(terms.map(|term| {
            let column = values.chunks(width).map(|values| self.pooling_sign() * values[term]);
            let mut shares = vec![0.0; count];
            let ranked = smallest(column.zip(0..).collect(), owa.n_ranks());
            ranked.iter().zip(owa.weights()).for_each(|(&(_, probe), w)| shares[probe] = w);
            shares
        }))
    }

    fn slot_weights(&self, term: Term, distances: &[f64]) -> impl Iterator<Item = (usize, f64)> {
        let classes = &self.training.layout.classes;
        let slots = |class: usize| classes[class].clone();
        let distance = |slot: usize| (distances[slot], slot);
        let values = match term.source {
            Source::Class(class) => slots(class).map(distance).collect(),
            Source::Rest(class) => {
                (0..classes.len()).filter(|&c| c != class).flat_map(slots).map(distance).collect()
            }
            Source::Implication { class, rival } => {
                // Uncapped, so that the units whose implication is 1 keep an order.
                let value =
                    |slot: usize| (distances[slot] - self.terms.to_class[class][slot], slot);
                slots(class).chain(slots(rival)).map(value).collect()
            }
        };
        smallest(values, term.owa.n_ranks())
            .into_iter()
            .map(|(_, slot)| slot)
            .zip(term.owa.weights())
    }

    fn matches(
        &self,
        query: Matrix,
        training: Bags,
        bag: usize,
        executor: &Executor,
    ) -> Result<Vec<Match>> {
        let Some(packed) = &self.training.packed else { return Ok(Vec::new()) };
        let dense = Dense::new(packed.space(), training.bag(bag), 0..training.rows(bag).len());
        let (mut scratch, mut pulled) = (DenseScratch::default(), vec![0.0; query.n_cols()]);
        let mut nearest = Vec::new();
        for row in query.rows() {
            executor.check()?;
            packed.pull_in(row, &mut pulled);
            let pulled = Matrix::new(&pulled, 1, pulled.len())?;
            for gaps in dense.gaps_from(executor.level, pulled, &mut scratch) {
                nearest.extend(gaps.iter().copied().zip(0..).min_by(by_value));
            }
        }
        let closest = smallest(nearest.iter().map(|&(gap, _)| gap).zip(0..).collect(), MATCHES);
        let named = closest.into_iter().map(|(gap, query_instance)| Match {
            query_instance,
            training_instance: nearest[query_instance].1,
            similarity: 1.0 - packed.normaliser.distance(gap),
        });
        Ok(named.collect())
    }
}

#[derive(Clone, Copy, Default)]
struct Tally {
    weight: f64,
    weighted_distance: f64,
}

fn by_value(a: &(f64, usize), b: &(f64, usize)) -> Ordering {
    (a.0 + 0.0).total_cmp(&(b.0 + 0.0)).then(a.1.cmp(&b.1))
}

/// The `k` smallest of some numbered values, in order. Ties go to the lower number.
fn smallest(mut values: Vec<(f64, usize)>, k: usize) -> Vec<(f64, usize)> {
    if k < values.len() {
        values.select_nth_unstable_by(k, by_value);
        values.truncate(k);
    }
    values.sort_unstable_by(by_value);
    values
}
