//! The algorithms of rarekin, free of Python.
//!
//! [`geometry`] defines distances and [`neighbours`] finds exact neighbours under them.
//! [`members`] evaluates a pool, and [`selection`] weighs its members row by row.
//! Models are built from typed [`state`]s.
//! Every constructor checks the lengths and indices it is given, because they may come from a file.

pub mod arff;
mod bitmap;
pub mod boosting;
pub mod columns;
pub mod committee;
pub mod error;
pub mod executor;
pub mod fuzzy;
pub mod geometry;
mod lookup;
pub mod matrix;
pub mod members;
mod memory;
pub mod neighbours;
mod random;
pub mod selection;
pub mod simd;
pub mod state;

pub use error::{Error, Result};
pub use executor::Executor;
pub use matrix::Matrix;
pub use memory::zeros;

#[cfg(test)]
mod testing;
