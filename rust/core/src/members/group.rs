//! What every kind of native member provides.

use super::outputs::Outputs;
use crate::simd::Level;
use crate::{Matrix, Result, ensure};

const MAX_MEMBERS: usize = 100_000;
const MAX_CLASSES: usize = 1_000;

#[derive(Clone, Copy, Debug)]
pub struct PoolShape {
    pub n_members: usize,
    pub n_classes: usize,
    pub n_features: usize,
}

impl PoolShape {
    pub fn new(n_members: usize, n_classes: usize, n_features: usize) -> Result<Self> {
        ensure!(
            (1..=MAX_MEMBERS).contains(&n_members),
            "a pool must have 1 to {MAX_MEMBERS} members, not {n_members}"
        );
        ensure!(
            (2..=MAX_CLASSES).contains(&n_classes),
            "a pool must have 2 to {MAX_CLASSES} classes, not {n_classes}"
        );
        ensure!(n_features < 1 << 22, "{n_features} features are too many");
        Ok(Self { n_members, n_classes, n_features })
    }
}

/// Members of one kind.
pub trait Group: Send + Sync {
    /// The members' positions in the pool.
    fn members(&self) -> &[usize];

    /// Whether every probability is sure to be 0 or 1.
    fn is_crisp(&self) -> bool;

    /// Sets these members' outputs for a block of at most 256 rows of the pool's width.
    fn evaluate(&self, level: Level, rows: Matrix, outputs: &mut Outputs);
}
