//! The training set, and the distances from probes to its units.

use std::ops::Range;

use super::bag_scan::BagScan;
use super::bags::Bags;
use super::dense_bags::DenseBags;
use super::filtered_bags::{FilteredBags, filter_bags, scan_instances};
use super::hausdorff::BagDistance;
use super::instance_scan::{InstanceScan, Shortlists};
use super::layout::Layout;
use super::owa::Family;
use super::packed::PackedInstances;
use super::ruler::Ruler;
use super::scan::{Coverage, Distances, Scratch, Target};
use super::screen::Screen;
use super::state::{Data, Relation};
use super::terms::Terms;
use crate::geometry::partners::Partners;
use crate::memory::room;
use crate::{Error, Executor, Result, ensure};

pub struct Training<'a> {
    pub relation: Relation,
    pub layout: Layout,
    /// Absent if the similarities are precomputed.
    instances: Option<(Ruler, Store<'a>)>,
}

/// The form in which the instances are measured. The data alone decides it, so that no answer
/// depends on the machine.
enum Store<'a> {
    /// Every pair in float64, but for the classes that have a neighbour search.
    Packed(PackedInstances, Option<Shortlists>),
    /// Only an instance's nearest partner in each bag matters.
    Partners(Partners<'a>),
    /// Only a few of all instances get any weight.
    Screen(Screen<'a>),
}

impl<'a> Training<'a> {
    /// `data` has been checked.
    pub fn layout(relation: Relation, data: &Data) -> Layout {
        let Data { bags, ref labels, .. } = *data;
        match relation {
            Relation::Precomputed => Layout::new(labels, |_| 1),
            Relation::InstanceToInstance => {
                let inherited = bags.owners(0..labels.len()).map(|bag| labels[bag]);
                Layout::new(&inherited.collect::<Vec<_>>(), |_| 1)
            }
            _ => Layout::new(labels, |bag| bags.rows(bag).len()),
        }
    }

    /// `terms` are what will be taken of the distances.
    pub fn new(
        relation: Relation,
        data: &Data<'a>,
        layout: Layout,
        terms: &Terms,
        executor: &Executor,
    ) -> Result<Self> {
        if relation == Relation::Precomputed {
            return Ok(Self { relation, layout, instances: None });
        }
        let similarity = data.similarity.as_ref();
        let similarity = similarity.ok_or(Error::Invalid("the metric is missing".into()))?;
        let (bags, rows) = (data.bags, data.bags.instances());
        let ruler = Ruler::new(similarity, rows)?;
        let filtered = match relation {
            Relation::InstanceToInstance => {
                Screen::new(&ruler, rows, &layout, terms, executor)?.map(Store::Screen)
            }
            Relation::BagToBag { family: Family::Strict, .. }
            | Relation::InstanceToBag { family: Family::Strict } => {
                let mutual = !relation.probes_are_instances();
                filter_bags(&ruler, bags, &layout, mutual, executor)?.map(Store::Partners)
            }
            _ => None,
        };
        let store = match filtered {
            Some(store) => store,
            None if relation == Relation::InstanceToInstance => {
                let shortlists = (!terms.has_implications())
                    .then(|| Shortlists::new(&ruler.space, &layout, rows, &terms.needed, executor));
                let packed = PackedInstances::new(&ruler.space, Bags::of_rows(rows), &layout);
                Store::Packed(packed, shortlists.transpose()?)
            }
            None => Store::Packed(PackedInstances::new(&ruler.space, bags, &layout), None),
        };
        Ok(Self { relation, layout, instances: Some((ruler, store)) })
    }

    /// Takes note of the memberships in `terms`, once they are known.
    pub fn adopt(&mut self, terms: &Terms) {
        if let Some((_, Store::Screen(screen))) = &mut self.instances {
            screen.adopt(&self.layout, &terms.to_class);
        }
    }

    pub fn ruler(&self) -> Option<&Ruler> {
        self.instances.as_ref().map(|(ruler, _)| ruler)
    }

    pub fn is_filtered(&self) -> bool {
        matches!(self.instances, Some((_, Store::Partners(_) | Store::Screen(_))))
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
        if let Some(ruler) = self.ruler() {
            return rows.check_features(ruler.space.n_features());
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
        coverage: Coverage,
        target: Target,
        executor: &Executor,
    ) -> Result<()> {
        let rows = queries.instances().slice(queries.start(range.start)..queries.start(range.end));
        let layout = &self.layout;
        let Some((ruler, store)) = &self.instances else {
            let level = executor.level;
            return executor.run(
                rows.rows().zip(target.out.chunks_mut(target.width)).enumerate(),
                || (Scratch::new(level), Vec::new()),
                |(scratch, values), (probe, (similarities, out))| {
                    let values = room(values, layout.units.len());
                    for (value, &unit) in values.iter_mut().zip(&layout.units) {
                        *value = 1.0 - similarities[unit];
                    }
                    let distances = Distances { values, classes: &layout.classes, slots: None };
                    (target.sink)(scratch, probe, distances, out);
                },
            );
        };
        let family = match self.relation {
            Relation::BagToBag { .. } => {
                return self.with_bag_scan(|scan| scan.run(queries, range, target, executor));
            }
            Relation::InstanceToBag { family } => family,
            _ => Family::Strict,
        };
        match store {
            Store::Packed(packed, shortlists) => {
                let shortlists = shortlists.as_ref().filter(|_| coverage == Coverage::Weighted);
                InstanceScan { ruler, packed, layout, family, shortlists }
                    .run(rows, target, executor)
            }
            Store::Partners(partners) => {
                scan_instances(ruler, partners, layout, rows, target, executor)
            }
            Store::Screen(screen) => screen.scan(ruler, layout, rows, coverage, target, executor),
        }
    }

    /// Measures the training `bags` themselves.
    pub fn scan_own(&self, bags: Bags, target: Target, executor: &Executor) -> Result<()> {
        if let Relation::BagToBag { .. } = self.relation {
            return self.with_bag_scan(|scan| scan.run_own(bags, target, executor));
        }
        self.scan(bags, 0..bags.n_bags(), Coverage::All, target, executor)
    }

    fn with_bag_scan(&self, job: impl FnOnce(BagScan) -> Result<()>) -> Result<()> {
        let layout = &self.layout;
        match (self.relation, &self.instances) {
            (Relation::BagToBag { family, average }, Some((ruler, Store::Packed(packed, _)))) => {
                let distance = BagDistance { family, average };
                job(BagScan { measure: &DenseBags { ruler, packed, distance }, layout })
            }
            (Relation::BagToBag { family, average }, Some((ruler, Store::Partners(partners)))) => {
                let distance = BagDistance { family, average };
                job(BagScan { measure: &FilteredBags { ruler, partners, distance }, layout })
            }
            _ => Err(Error::Invalid("this model compares no bags".into())),
        }
    }
}
