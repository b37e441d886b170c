//! Gradient-boosted trees on binned features: the trainer, and the [`Forest`] that it makes.
//!
//! Features are rounded once to bytes (`edges`, `bins`), which every fold and every member then share. One
//! round of boosting (`train`) takes these steps:
//!
//! 1. the gradients of the log loss (`loss`);
//! 2. a compact sample of rows, drawn by the size of their gradients (`sample`);
//! 3. a tree grown leaf by leaf on that sample (`grow`), from sums by bin (`histogram`, `split`);
//! 4. each leaf's Newton step, from all rows and for all classes (`loss`).
//!
//! Sums by bin are integers, and sums of floats have a fixed order. So the trees depend neither
//! on the number of threads nor on the instruction set.

// Indexed loops over vectors are unrolled into registers; zipped iterators often are not.
#![allow(clippy::needless_range_loop)]

mod bins;
mod cuts;
mod edges;
mod forest;
mod grow;
mod histogram;
mod loss;
mod sample;
mod settings;
mod shap;
mod split;
mod sums;
mod train;
mod tree;

pub use bins::{BYTES, BinTile, BinnedTable, FeatureKind, TILE};
pub use edges::Edges;
pub use forest::{Forest, ForestState};
pub use settings::Settings;
pub use shap::AtPoints;
pub use train::{Boosted, Problem, train};
