//! How one member's trees are grown.

use serde::Deserialize;

use super::tree::MAX_LEAVES;
use crate::{Result, ensure};

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    pub learning_rate: f32,
    pub max_leaves: usize,
    pub max_depth: usize,
    /// Added to a leaf's hessian, which shrinks the step of a leaf with little evidence.
    pub l2: f32,
    /// The least sum of hessians on each side of a split.
    pub min_hessian: f32,
    /// The largest Newton step of a leaf, before the learning rate.
    pub max_step: f32,
    /// The share of the features that each tree may split on.
    pub feature_share: f32,
    /// About how many rows each tree's splits are found on.
    pub sample_size: f32,
    /// No row is likelier than this to be in a sample.
    pub max_chance: f32,
    /// Each feature offers one random threshold to a node, not its best one.
    pub random_thresholds: bool,
    /// Each feature's gain at a node is scaled by a random factor in [1 − this, 1].
    pub gain_noise: f32,
    pub min_rounds: usize,
    pub max_rounds: usize,
    /// Training stops after this many rounds that do not lower the held-out loss.
    pub patience: usize,
    /// The loss counts as lower if it fell by this share of its first measurement.
    pub tolerance: f64,
    pub seed: u64,
}

impl Settings {
    pub(super) fn check(&self) -> Result<()> {
        let shares = [self.learning_rate, self.feature_share, self.max_chance];
        ensure!(
            shares.iter().all(|&share| share > 0.0 && share <= 1.0)
                && (2..=MAX_LEAVES).contains(&self.max_leaves)
                && (1e-6..=1e12).contains(&self.l2)
                && self.min_hessian >= 0.0
                && (0.0..=30.0).contains(&self.max_step)
                && self.sample_size >= 1.0
                && (0.0..=1.0).contains(&self.gain_noise)
                && (0.0..1.0).contains(&self.tolerance)
                && self.max_rounds > 0,
            "a setting of the booster is out of range"
        );
        Ok(())
    }

    /// The Newton step that lowers the loss of rows with these sums.
    #[inline(always)]
    pub(super) fn step(&self, gradient: f32, hessian: f32) -> f32 {
        (-gradient / (hessian + self.l2)).clamp(-self.max_step, self.max_step)
    }
}
