//! Which training bags carry the OWA weight of a prediction.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;
use std::sync::OnceLock;

use super::bags::{Bags, runs};
use super::classifier::{Classifier, Output, table};
use super::matches::{Match, find_matches};
use super::owa::Owa;
use super::scan::{Coverage, Distances, Scratch, Target};
use super::sort::Sorter;
use super::state::Relation;
use super::terms::{Source, Term};
use crate::geometry::dense::origin;
use crate::memory::room;
use crate::{Executor, Result, ensure};

/// Values held at once, unless a few probes have more.
const WAVE: usize = 1 << 20;
/// The ranks of one probe for each query in a task.
const TASK: usize = 256;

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
    /// Empty unless the training set is made of bags.
    pub matches: Vec<Match>,
}

/// One class's part in a query's contest, while its probes are counted.
struct Side {
    evidence: Evidence,
    term: usize,
    /// How many ranks of each probe are counted.
    n_ranks: usize,
    /// The sums so far of a query that is spread over several waves.
    carried: Vec<Tally>,
}

/// A bag, its weight, and the sum of its weighted distances.
type Tally = (usize, [f64; 2]);

/// The sums of one side for every bag, and the bags that have any.
struct Ledger {
    sums: Vec<[f64; 2]>,
    bags: Vec<usize>,
}

impl Classifier<'_> {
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
        ensure!(top > 0, "at least one witness must be asked for");
        self.predict(queries, Output::Probabilities, probabilities, executor)?;
        let (ruler, by_instance) =
            (self.training.ruler(), self.training.relation == Relation::InstanceToInstance);
        let n_units = if by_instance { training.instances().n_rows() } else { training.n_bags() };
        ensure!(
            ruler.is_none_or(|ruler| {
                n_units == self.n_units()
                    && training.instances().n_cols() == ruler.space.n_features()
            }),
            "these are not the training bags"
        );
        let owners: Option<Vec<usize>> = (by_instance && n_units > training.n_bags())
            .then(|| training.owners(0..training.n_bags()).collect());

        let contest = |(query, shares): (usize, &[f64])| {
            let best = |but| {
                (0..shares.len()).filter(|&class| Some(class) != but).fold(None, |best, class| {
                    best.filter(|&best: &usize| shares[best] >= shares[class]).or(Some(class))
                })
            };
            let first = best(None).unwrap_or(0);
            let second = best(Some(first)).unwrap_or(0);
            [(first, second), (second, first)].map(|(class, rival)| {
                let term = self.scorer.support(class, rival);
                let owa = self.terms.list[term].owa;
                // If a bag gets weight from one rank alone, the first ranks are the heaviest bags.
                let is_direct =
                    owners.is_none() && self.probes_of(queries, query).len() == 1 && owa.falls();
                let n_ranks = if is_direct { owa.n_ranks().min(top) } else { owa.n_ranks() };
                Side {
                    evidence: Evidence { class, witnesses: Vec::new() },
                    term,
                    n_ranks,
                    carried: Vec::new(),
                }
            })
        };
        let mut contests: Vec<_> =
            probabilities.chunks(self.n_classes()).enumerate().map(contest).collect();
        self.weigh(queries, owners.as_deref(), top, &mut contests, executor)?;
        let mut evidence: Vec<_> =
            contests.into_iter().map(|sides| sides.map(|side| side.evidence)).collect();

        if let (Some(ruler), true) = (ruler, training.has_offsets()) {
            let mut couples = Vec::new();
            for (query, sides) in evidence.iter_mut().enumerate() {
                for witness in sides.iter_mut().flat_map(|side| &mut side.witnesses) {
                    couples.push((
                        queries.bag(query),
                        training.bag(witness.bag),
                        &mut witness.matches,
                    ));
                }
            }
            find_matches(ruler, &origin(&ruler.space, training.instances()), couples, executor)?;
        }
        Ok(evidence)
    }

    fn probes_of(&self, queries: Bags, query: usize) -> Range<usize> {
        if self.training.relation.probes_are_instances() {
            queries.rows(query)
        } else {
            query..query + 1
        }
    }

    /// Finds the witnesses of each side. `owners` has the bag of each unit, unless units are bags.
    fn weigh(
        &self,
        queries: Bags,
        owners: Option<&[usize]>,
        top: usize,
        contests: &mut [[Side; 2]],
        executor: &Executor,
    ) -> Result<()> {
        let by_instance = self.training.relation.probes_are_instances();
        let probes = if by_instance { Bags::of_rows(queries.instances()) } else { queries };
        let askers: Vec<usize> = (0..contests.len())
            .flat_map(|query| self.probes_of(queries, query).map(move |_| query))
            .collect();
        let shares = self.pooling_weights(queries, contests, executor)?;
        let weights = vec![OnceLock::<Vec<f64>>::new(); self.terms.list.len()];
        let n_bags = owners.map_or(self.n_units(), |owners| owners[owners.len() - 1] + 1);
        // A probe's record has, for each side and rank, the bits of a bag's number and a distance.
        let most_ranks = contests.iter().flatten().map(|side| side.n_ranks).max().unwrap_or(1);
        let (width, mut records) = (4 * most_ranks, Vec::new());
        for wave in runs(0..askers.len(), (WAVE / width).max(64), |probe| probe) {
            let out = room(&mut records, wave.len() * width);
            let sink = &|scratch: &mut Scratch,
                         probe: usize,
                         distances: Distances,
                         out: &mut [f64]| {
                let sides = &contests[askers[wave.start + probe]];
                for (side, out) in sides.iter().zip(out.as_chunks_mut().0.chunks_mut(most_ranks)) {
                    self.rank(
                        owners,
                        self.terms.list[side.term],
                        &distances,
                        scratch,
                        &mut out[..side.n_ranks],
                    );
                }
            };
            self.training.scan(
                probes,
                wave.clone(),
                Coverage::Weighted,
                Target { out, width, sink },
                executor,
            )?;

            let (records, first) = (records.as_chunks::<2>().0, askers[wave.start]);
            let step = (TASK / most_ranks).max(1);
            let asking = contests[first..=askers[wave.end - 1]].chunks_mut(step).enumerate();
            let ledger = || Ledger { sums: vec![[0.0; 2]; n_bags], bags: Vec::new() };
            executor.run(asking, ledger, |ledger, (task, contests)| {
                for (query, sides) in (first + step * task..).zip(contests) {
                    let own = self.probes_of(queries, query);
                    for (place, side) in sides.iter_mut().enumerate() {
                        let weights = weights[side.term]
                            .get_or_init(|| self.terms.list[side.term].owa.weights().collect());
                        ledger.add(std::mem::take(&mut side.carried).into_iter());
                        for probe in own.start.max(wave.start)..own.end.min(wave.end) {
                            let ranks = &records[(2 * (probe - wave.start) + place) * most_ranks..]
                                [..side.n_ranks];
                            let share = shares[probe][place];
                            ledger.add(ranks.iter().zip(weights).map(
                                |(&[bag, distance], weight)| {
                                    (
                                        bag.to_bits() as usize,
                                        [weight * share, weight * share * distance],
                                    )
                                },
                            ));
                        }
                        if own.end > wave.end {
                            side.carried.extend(ledger.close());
                        } else {
                            side.evidence.witnesses = heaviest(ledger.close(), top);
                        }
                    }
                }
            })?;
        }
        Ok(())
    }

    /// The weight of each probe in the terms of its query's two sides.
    fn pooling_weights(
        &self,
        queries: Bags,
        contests: &[[Side; 2]],
        executor: &Executor,
    ) -> Result<Vec<[f64; 2]>> {
        let counts = (0..contests.len()).map(|query| self.probes_of(queries, query).len());
        if counts.clone().all(|count| count == 1 || !Owa::new(self.pooling, count).falls()) {
            return Ok(counts
                .flat_map(|count| std::iter::repeat_n([1.0 / count as f64; 2], count))
                .collect());
        }
        let (width, mut shares) =
            (self.terms.list.len(), vec![[0.0; 2]; queries.instances().n_rows()]);
        let (mut sorter, mut ranked) = (Sorter::new(executor.level), Vec::new());
        let sink = &|scratch: &mut Scratch, _, distances: Distances, out: &mut [f64]| {
            self.terms.evaluate(distances, scratch, out);
        };
        for wave in runs(0..contests.len(), WAVE / width, |query| queries.start(query)) {
            let first = queries.start(wave.start);
            let mut values = table(queries.start(wave.end) - first, width)?;
            let target = Target { out: &mut values, width, sink };
            self.training.scan(queries, wave.clone(), Coverage::Weighted, target, executor)?;
            for query in wave {
                let (rows, sign) = (queries.rows(query), self.pooling_sign());
                let owa = Owa::new(self.pooling, rows.len());
                for (place, side) in contests[query].iter().enumerate() {
                    let column =
                        rows.clone().map(|row| sign * values[(row - first) * width + side.term]);
                    sorter.rank(&column.collect::<Vec<_>>(), owa.n_ranks(), &mut ranked);
                    for (&probe, weight) in ranked.iter().zip(owa.weights()) {
                        shares[rows.start + probe][place] = weight;
                    }
                }
            }
        }
        Ok(shares)
    }

    /// Writes the records of the first ranks of a term.
    fn rank(
        &self,
        owners: Option<&[usize]>,
        term: Term,
        distances: &Distances,
        scratch: &mut Scratch,
        out: &mut [[f64; 2]],
    ) {
        let layout = &self.training.layout;
        let bag = |unit: usize| f64::from_bits(owners.map_or(unit, |owners| owners[unit]) as u64);
        let slot = |class: usize, place: usize| {
            let (places, slots) = (&distances.classes[class], &layout.classes[class]);
            match distances.slots {
                Some(found) if places.len() < slots.len() => found[places.start + place],
                _ => slots.start + place,
            }
        };
        let Scratch { sorter, values, positions, .. } = scratch;
        if let (Source::Class(class), None) = (term.source, distances.slots) {
            // Long weights come here, where no value has to be copied or traced to its class.
            let slots = layout.classes[class].clone();
            let (units, values) = (&layout.units[slots.clone()], &distances.values[slots]);
            sorter.rank(values, out.len(), positions);
            let records = positions.iter().map(|&at| [bag(units[at]), values[at]]);
            return out.iter_mut().zip(records).for_each(|(out, record)| *out = record);
        }
        let classes: Vec<usize> = match term.source {
            Source::Class(class) => vec![class],
            Source::Rest(class) => (0..self.n_classes()).filter(|&other| other != class).collect(),
            Source::Implication { class, rival } => vec![class.min(rival), class.max(rival)],
        };
        values.clear();
        for &own in &classes {
            let start = values.len();
            values.extend_from_slice(&distances.values[distances.classes[own].clone()]);
            if let Source::Implication { class, .. } = term.source {
                // Uncapped, so that the units whose implication is 1 keep an order.
                let (far, values) = (&self.terms.to_class[class], values[start..].iter_mut());
                values.enumerate().for_each(|(place, value)| *value -= far[slot(own, place)]);
            }
        }
        sorter.rank(values, out.len(), positions);
        for (&position, out) in positions.iter().zip(out) {
            let (mut class, mut place) = (0, position);
            while place >= distances.classes[classes[class]].len() {
                place -= distances.classes[classes[class]].len();
                class += 1;
            }
            let distance = distances.values[distances.classes[classes[class]].start + place];
            *out = [bag(layout.units[slot(classes[class], place)]), distance];
        }
    }
}

impl Ledger {
    #[inline(always)]
    fn add(&mut self, tallies: impl Iterator<Item = Tally>) {
        let Self { sums, bags } = self;
        let sums = &mut sums[..];
        for (bag, [weight, weighted_distance]) in tallies.filter(|(_, [weight, _])| *weight > 0.0) {
            let [total, weighted_total] = sums[bag];
            if total == 0.0 {
                bags.push(bag);
            }
            sums[bag] = [total + weight, weighted_total + weighted_distance];
        }
    }

    /// Empties the ledger.
    fn close(&mut self) -> impl Iterator<Item = Tally> {
        self.bags.drain(..).map(|bag| (bag, std::mem::take(&mut self.sums[bag])))
    }
}

/// Ties go to the earlier bag.
fn heaviest(tallies: impl Iterator<Item = Tally>, top: usize) -> Vec<Witness> {
    let mut kept = BinaryHeap::new();
    for (bag, sums) in tallies {
        // Weights are positive, so their bits order as they do.
        let entry = (Reverse(sums[0].to_bits()), bag, sums[1].to_bits());
        if kept.len() < top {
            kept.push(entry);
        } else if let Some(mut lightest) = kept.peek_mut().filter(|lightest| entry < **lightest) {
            *lightest = entry;
        }
    }
    let witness = |(Reverse(weight), bag, weighted_distance)| {
        let [weight, weighted_distance] = [weight, weighted_distance].map(f64::from_bits);
        Witness { bag, weight, similarity: 1.0 - weighted_distance / weight, matches: Vec::new() }
    };
    kept.into_sorted_vec().into_iter().map(witness).collect()
}
