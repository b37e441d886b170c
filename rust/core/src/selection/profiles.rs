//! Output profiles: a row as the members' probabilities describe it.

use super::set::SelectionSet;
use crate::geometry::{Metric, Space};
use crate::members::PoolShape;
use crate::neighbours::Regions;
use crate::{Executor, Matrix, Result};

/// Neighbours among the members' outputs. The set must hold probabilities unless `depth` is 0.
pub fn profile_regions(
    set: &SelectionSet,
    depth: usize,
    spare: usize,
    executor: &Executor,
) -> Result<Regions> {
    if depth == 0 {
        return Ok(Regions::default());
    }
    let width = profile_len(set.shape);
    let mut profiles = crate::zeros(set.n_rows() * width)?;
    for (row, profile) in profiles.chunks_exact_mut(width).enumerate() {
        profile.copy_from_slice(&set.probabilities(row)[..width]);
    }
    let space = Space::unscaled(Metric::Euclidean, width)?;
    Regions::nearest(&space, Matrix::new(&profiles, set.n_rows(), width)?, depth, spare, executor)
}

/// How many of a row's probabilities make its profile. With two classes, one says it all.
pub fn profile_len(shape: PoolShape) -> usize {
    shape.n_members * if shape.n_classes == 2 { 1 } else { shape.n_classes }
}
