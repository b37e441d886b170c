//! The training set, and the distances from probes to all of its units.

use std::ops::Range;

use super::bag_scan::{BagDistance, BagScan};
use super::bags::Bags;
use super::instance_scan::{InstanceScan, Shortlists};
use super::layout::Layout;
use super::owa::Family;
use super::packed::PackedInstances;
use super::scan::{Distances, Scratch, Target};
use super::state::{Data, Relation};
use crate::memory::room;
use crate::{Error, Executor, Result, ensure};

pub struct Training {
    pub relation: Relation,
    pub layout: Layout,
    /// Absent if the similarities are precomputed.
    pub packed: Option<PackedInstances>,
}

impl Training {
    /// `data` has been checked.
    pub fn new(relation: Relation, data: &Data) -> Result<Self> {
        let Data { bags, ref labels, .. } = *data;
        if relation == Relation::Precomputed {
            return Ok(Self { relation, layout: Layout::new(labels, |_| 1), packed: None });
        }
        let (units, layout) = if relation == Relation::InstanceToInstance {
            let inherited =
                (0..labels.len()).flat_map(|bag| bags.rows(bag).map(move |_| labels[bag]));
            (Bags::of_rows(bags.instances()), Layout::new(&inherited.collect::<Vec<_>>(), |_| 1))
        } else {
            (bags, Layout::new(labels, |bag| bags.rows(bag).len()))
        };
        let similarity = data.similarity.as_ref();
        let similarity = similarity.ok_or(Error::Invalid("the metric is missing".into()))?;
        bags.instances().check_features(similarity.space.n_features())?;
        let packed = PackedInstances::new(similarity, units, &layout)?;
        Ok(Self { relation, layout, packed: Some(packed) })
    }

    pub fn n_units(&self) -> usize {
        self.layout.slots.len()
    }

    /// The units that one of the training `bags` became.
    pub fn units_of(&self, bags: Bags, bag: usize) -> Range<usize> {
        if self.relation == Relation::InstanceToInstance { bags.rows(bag) } else { bag..bag + 1 }
    }

    pub fn check(&self, queries: Bags) -> Result<()> {
        let rows = queries.instances();
        if let Some(packed) = &self.packed {
            return rows.check_features(packed.space().n_features());
        }
        ensure!(
            rows.n_cols() == self.n_units() && rows.n_rows() == queries.n_bags(),
            "precomputed similarities need one column for each of the {} training bags",
            self.n_units()
        );
        ensure!(
            rows.values().iter().fold(true, |all, value| all & (0.0..=1.0).contains(value)),
            "precomputed similarities must lie between 0 and 1"
        );
        Ok(())
    }

    /// Measures the probes of the bags `range` of `queries`. They are numbered from 0.
    pub fn scan(
        &self,
        queries: Bags,
        range: Range<usize>,
        shortlists: Option<&Shortlists>,
        target: Target,
        executor: &Executor,
    ) -> Result<()> {
        let rows = queries.instances().slice(queries.start(range.start)..queries.start(range.end));
        let layout = &self.layout;
        let Some(packed) = &self.packed else {
            let level = executor.level;
            return executor.run(
                rows.rows().zip(target.out.chunks_mut(target.width)).enumerate(),
                || (Scratch::new(level), Vec::new()),
                |(scratch, values), (probe, (similarities, out))| {
                    let values = room(values, layout.units.len());
                    for (value, &unit) in values.iter_mut().zip(&layout.units) {
                        *value = 1.0 - similarities[unit];
                    }
                    let distances = Distances { values, classes: &layout.classes };
                    (target.sink)(scratch, probe, distances, out);
                },
            );
        };
        match self.relation {
            Relation::BagToBag { family, average } => {
                let distance = BagDistance { family, average };
                BagScan { packed, layout, distance }.run(queries, range, target, executor)
            }
            Relation::InstanceToBag { family } => {
                InstanceScan { packed, layout, family, shortlists }.run(rows, target, executor)
            }
            _ => InstanceScan { packed, layout, family: Family::Strict, shortlists }
                .run(rows, target, executor),
        }
    }

    /// Measures the training `bags` themselves.
    pub fn scan_own(&self, bags: Bags, target: Target, executor: &Executor) -> Result<()> {
        match (self.relation, &self.packed) {
            (Relation::BagToBag { family, average }, Some(packed)) => {
                let distance = BagDistance { family, average };
                BagScan { packed, layout: &self.layout, distance }.run_own(bags, target, executor)
            }
            _ => self.scan(bags, 0..bags.n_bags(), None, target, executor),
        }
    }
}
