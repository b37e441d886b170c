//! Regions: a query's nearest rows overall, or as many of every class.

use super::boxes::PACKET;
use super::index::Index;
use super::nearest::Neighbour;
use super::planning::{ListPlan, plan_lists};
use super::searcher::Searcher;
use crate::geometry::Space;
use crate::simd::Level;
use crate::{Executor, Matrix, Result, ensure};

/// An indexed row, and its distance from the query.
#[derive(Clone, Copy, Debug)]
pub struct Near {
    pub row: usize,
    pub distance: f64,
}

/// Where neighbours come from: no index, one, or one for each class.
#[derive(Default)]
pub struct Regions {
    indexes: Vec<Index>,
    /// The neighbours that each index contributes.
    depth: usize,
    n_rows: usize,
}

/// What [`Regions`] are to hold.
#[derive(Clone, Copy, Default)]
pub struct RegionShape<'a> {
    /// The neighbours wanted: of every class if there are `labels`, and otherwise in all.
    pub depth: usize,
    pub labels: Option<&'a [u16]>,
    /// This many more are searched for, so that an indexed row can leave itself out.
    pub spare: usize,
    /// Makes the search approximate.
    pub plan: Option<&'a ListPlan>,
}

impl Regions {
    pub fn new(
        space: &Space,
        rows: Matrix,
        shape: RegionShape,
        executor: &Executor,
    ) -> Result<Self> {
        let RegionShape { depth, labels, spare, plan } = shape;
        if depth == 0 {
            return Ok(Self::default());
        }
        let mut groups = Vec::new();
        for row in 0..rows.n_rows() {
            let group = labels.map_or(0, |labels| labels[row].into());
            groups.resize(groups.len().max(group + 1), Vec::new());
            groups[group].push(row);
        }
        groups.retain(|own| !own.is_empty());
        ensure!(!groups.is_empty(), "a neighbour search needs at least one row");
        ensure!(
            plan.is_none_or(
                |plan| (plan.row_lists.len(), plan.n_probes.len()) == (rows.n_rows(), groups.len())
            ),
            "the lists of the approximate search do not match its rows"
        );
        let indexes = groups.into_iter().enumerate().map(|(group, own)| {
            match plan.map(|plan| (&plan.row_lists[..], plan.n_probes[group] as usize)) {
                Some(lists @ (_, 1..)) => {
                    Index::of_lists(space, rows, own.into_iter(), lists, depth + spare, executor)
                }
                _ => Index::of_rows(space, rows, own.into_iter(), depth + spare, executor),
            }
        });
        Ok(Self { indexes: indexes.collect::<Result<_>>()?, depth, n_rows: rows.n_rows() })
    }

    /// A plan that would make these exact regions approximate, if that pays. See [`plan_lists`].
    pub fn plan(
        &self,
        rare: &[bool],
        recall: f64,
        executor: &Executor,
    ) -> Result<Option<ListPlan>> {
        if self.indexes.is_empty() {
            return Ok(None);
        }
        ensure!(rare.len() == self.n_rows, "each row is either rare or not");
        plan_lists(&self.indexes, rare, recall, executor)
    }

    /// How many queries are best searched for together.
    pub fn packet(&self) -> usize {
        self.indexes.iter().map(Index::packet).fold(PACKET, usize::max)
    }
}

/// One thread's searches in some [`Regions`].
pub struct RegionFinder<'a> {
    regions: &'a Regions,
    searchers: Vec<Searcher<'a>>,
    merged: Vec<Neighbour>,
    region: Vec<Near>,
}

impl<'a> RegionFinder<'a> {
    pub fn new(regions: &'a Regions, level: Level) -> Self {
        let searchers = regions.indexes.iter().map(|index| Searcher::new(index, level)).collect();
        Self { regions, searchers, merged: Vec::new(), region: Vec::new() }
    }

    /// Searches for one packet of rows.
    pub fn search<'r>(&mut self, rows: impl ExactSizeIterator<Item = &'r [f64]> + Clone) {
        self.searchers.iter_mut().for_each(|searcher| searcher.search(rows.clone()));
    }

    /// The region of one row of the packet, without the indexed row `own`.
    pub fn found(&mut self, query: usize, own: Option<i64>) -> &[Near] {
        self.merged.clear();
        for searcher in &self.searchers {
            let others = searcher.found(query).iter().filter(|found| Some(found.row.into()) != own);
            self.merged.extend(others.take(self.regions.depth));
        }
        if self.searchers.len() > 1 {
            self.merged.sort_unstable_by_key(Neighbour::key);
        }
        self.region.clear();
        if let Some(index) = self.regions.indexes.first() {
            let near = |found: &Neighbour| Near {
                row: found.row as usize,
                distance: index.space().distance(found.gap),
            };
            self.region.extend(self.merged.iter().map(near));
        }
        &self.region
    }

    /// A region that the caller found.
    pub fn given(&mut self, rows: &[i64], distances: &[f64]) -> &[Near] {
        self.region.clear();
        self.region.extend(
            rows.iter()
                .zip(distances)
                .map(|(&row, &distance)| Near { row: row as usize, distance }),
        );
        &self.region
    }
}
