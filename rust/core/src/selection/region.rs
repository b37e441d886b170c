//! Finding regions of competence.

use super::case::Near;
use super::set::SelectionSet;
use crate::geometry::{Metric, Space};
use crate::members::PoolShape;
use crate::neighbours::{Index, Neighbour, Searcher};
use crate::simd::Level;
use crate::{Executor, Matrix, Result};

/// Where neighbours come from: no index, one, or one for each class.
#[derive(Default)]
pub struct Regions {
    indexes: Vec<Index>,
    /// The neighbours that each index contributes.
    depth: usize,
}

impl Regions {
    /// `spare` more are searched for, so that a row of the selection set can leave itself out.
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
        set: &SelectionSet,
        depth: usize,
        spare: usize,
        executor: &Executor,
    ) -> Result<Self> {
        let mut by_class = vec![Vec::new(); set.shape.n_classes];
        for (row, &label) in set.labels.iter().enumerate() {
            by_class[usize::from(label)].push(row);
        }
        let present = by_class.into_iter().filter(|own| !own.is_empty());
        let indexes = present
            .map(|own| Index::of_rows(space, rows, own.into_iter(), depth + spare, executor));
        Ok(Self { indexes: indexes.collect::<Result<_>>()?, depth })
    }

    /// Neighbours among the members' outputs. The set must hold probabilities unless `depth` is 0.
    pub fn profiles(
        set: &SelectionSet,
        depth: usize,
        spare: usize,
        executor: &Executor,
    ) -> Result<Self> {
        if depth == 0 {
            return Ok(Self::default());
        }
        let width = profile_len(set.shape);
        let mut profiles = crate::zeros(set.n_rows() * width)?;
        for (row, profile) in profiles.chunks_exact_mut(width).enumerate() {
            profile.copy_from_slice(&set.probabilities(row)[..width]);
        }
        let space = Space::unscaled(Metric::Euclidean, width)?;
        Self::nearest(&space, Matrix::new(&profiles, set.n_rows(), width)?, depth, spare, executor)
    }
}

/// How many of a row's probabilities make its profile. With two classes, one says it all.
pub fn profile_len(shape: PoolShape) -> usize {
    shape.n_members * if shape.n_classes == 2 { 1 } else { shape.n_classes }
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

    /// The region of one row of the packet, without the selection set's row `own`.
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
