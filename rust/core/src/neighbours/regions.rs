//! Regions: a query's nearest rows overall, or as many of every class.

use super::index::Index;
use super::nearest::Neighbour;
use super::searcher::Searcher;
use crate::geometry::Space;
use crate::simd::Level;
use crate::{Executor, Matrix, Result};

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
}

impl Regions {
    /// `spare` more are searched for, so that an indexed row can leave itself out.
    pub fn nearest(
        space: &Space,
        rows: Matrix,
        depth: usize,
        spare: usize,
        executor: &Executor,
    ) -> Result<Self> {
        if depth == 0 {
            return Ok(Self::default());
        }
        Ok(Self { indexes: vec![Index::new(space, rows, depth + spare, executor)?], depth })
    }

    /// The `depth` nearest rows of every class, sorted together.
    pub fn balanced(
        space: &Space,
        rows: Matrix,
        labels: &[u16],
        depth: usize,
        spare: usize,
        executor: &Executor,
    ) -> Result<Self> {
        let mut by_class =
            vec![Vec::new(); labels.iter().max().map_or(0, |&last| usize::from(last) + 1)];
        for (row, &label) in labels.iter().enumerate() {
            by_class[usize::from(label)].push(row);
        }
        let present = by_class.into_iter().filter(|own| !own.is_empty());
        let indexes = present
            .map(|own| Index::of_rows(space, rows, own.into_iter(), depth + spare, executor));
        Ok(Self { indexes: indexes.collect::<Result<_>>()?, depth })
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
