//! The recommended model: a [`Committee`] for the rare class, or one for each of several classes.
//!
//! A committee runs these stages on a tile of rows:
//!
//! 1. bounded numeric features (`features`);
//! 2. the members' log odds: linear (`linear`), boosted trees (`trees`) and a kernel machine (`kernel`);
//! 3. unless those agree on the commoner side, a class-balanced region, which gives the fuzzy
//!    rough member and everyone's local loss (`region`);
//! 4. the weighted mean of the log odds (`committee`).
//!
//! Unlike the pools of dynamic selection, which have many members that vote, a committee has a few
//! members that are long sums. So vectors run across rows here, not across members. No stage fuses
//! a multiplication with an addition, so every instruction set gives the same bits.

// Indexed loops over vectors are unrolled into registers; zipped iterators often are not.
#![allow(clippy::needless_range_loop)]

mod committee;
mod features;
mod kernel;
mod linear;
mod model;
mod region;
mod trees;

pub use committee::{Committee, CommitteeParts, Findings};
pub use features::{FeatureArrays, Features};
pub use kernel::KernelMember;
pub use linear::WeightedSum;
pub use model::Model;
pub use region::{Region, RegionArrays};
pub use trees::{BoostedTrees, TreeArrays};

use crate::{Result, ensure};

/// The rows that are evaluated together.
const TILE: usize = crate::neighbours::PACKET;
/// Rows side by side in a vector.
const WIDTH: usize = 16;
const VECTORS: usize = TILE / WIDTH;

/// One value for each row of a tile.
type Lanes<T> = [T; TILE];

/// Refuses fitted numbers that could make a score overflow.
fn bounded(values: &[f64], what: &str) -> Result<Vec<f64>> {
    ensure!(values.iter().all(|value| value.abs() <= 1e7), "{what} holds a value out of range");
    Ok(values.into())
}
