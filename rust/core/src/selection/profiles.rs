//! Output profiles: a row as the members' probabilities describe it.

use super::hamming::{BitIndex, BitSearcher};
use super::set::SelectionSet;
use crate::geometry::{Metric, Space};
use crate::members::{Outputs, Pool};
use crate::neighbours::{Near, RegionFinder, RegionShape, Regions};
use crate::simd::Level;
use crate::{Executor, Matrix, Result};

/// The selection set's profiles, indexed in one of two ways that find the same rows.
#[derive(Default)]
pub struct Profiles {
    pub regions: Regions,
    /// For a pool whose probabilities are all 0 or 1, such as a forest of fully grown trees.
    bits: Option<BitIndex>,
    /// How many of a row's probabilities make its profile. With two classes, one says it all.
    width: usize,
    depth: usize,
}

/// One thread's searches among [`Profiles`].
pub struct ProfileFinder<'a> {
    profiles: &'a Profiles,
    level: Level,
    regions: RegionFinder<'a>,
    bits: BitSearcher,
    found: Vec<Near>,
}

impl Profiles {
    /// The set must hold probabilities unless `depth` is 0.
    pub fn new(
        pool: &Pool,
        set: &SelectionSet,
        shape: RegionShape,
        executor: &Executor,
    ) -> Result<Self> {
        let RegionShape { depth, spare, .. } = shape;
        if depth == 0 {
            return Ok(Self::default());
        }
        let (n_rows, n_classes) = (set.n_rows(), set.shape.n_classes);
        let width = set.shape.n_members * if n_classes == 2 { 1 } else { n_classes };
        let rows = (0..n_rows).map(|row| &set.probabilities(row)[..width]);
        if pool.is_crisp() {
            let bits = Some(BitIndex::new(rows, width, depth + spare));
            return Ok(Self { regions: Regions::default(), bits, width, depth });
        }
        let mut values = crate::zeros(n_rows * width)?;
        values.chunks_exact_mut(width).zip(rows).for_each(|(out, row)| out.copy_from_slice(row));
        let space = Space::unscaled(Metric::Euclidean, width)?;
        let rows = Matrix::new(&values, n_rows, width)?;
        let regions = Regions::new(&space, rows, shape, executor)?;
        Ok(Self { regions, bits: None, width, depth })
    }
}

impl<'a> ProfileFinder<'a> {
    pub fn new(profiles: &'a Profiles, level: Level) -> Self {
        let regions = RegionFinder::new(&profiles.regions, level);
        Self { profiles, level, regions, bits: BitSearcher::default(), found: Vec::new() }
    }

    /// Starts on one packet of the rows of `outputs`.
    pub fn search(&mut self, outputs: &Outputs, packet: &[usize]) {
        let width = self.profiles.width;
        self.regions.search(packet.iter().map(|&row| &outputs.probabilities(row)[..width]));
    }

    /// The rows nearest to one row of the packet, which has these `probabilities`, without `own`.
    pub fn found(&mut self, query: usize, probabilities: &[f64], own: Option<i64>) -> &[Near] {
        let Profiles { bits: Some(index), width, depth, .. } = self.profiles else {
            return self.regions.found(query, own);
        };
        let nearest = self.bits.search(self.level, index, &probabilities[..*width]);
        self.found.clear();
        self.found.extend(nearest.filter(|near| Some(near.row as i64) != own).take(*depth));
        &self.found
    }
}
