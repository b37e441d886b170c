//! Distances between rows, shared by the neighbour search and the fuzzy rough classifiers.

pub(crate) mod ball;
pub mod dense;
pub(crate) mod grid;
pub(crate) mod kernels;
mod moments;
pub(crate) mod partners;
pub(crate) mod points;
mod space;

pub use dense::{Dense, DenseScratch};
pub use moments::column_moments;
pub(crate) use moments::extend_ranges;
pub use space::{Metric, Space};
