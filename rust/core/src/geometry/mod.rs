//! Distances between rows, shared by the neighbour search and the fuzzy rough classifiers.

pub mod dense;
pub(crate) mod grid;
pub(crate) mod kernels;
mod space;

pub use dense::{Dense, DenseScratch};
pub use space::{Metric, Space};
