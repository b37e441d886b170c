//! The recommended model: a committee of named members, corrected by a row's neighbours.
//!
//! A committee runs these stages on a tile of rows:
//!
//! 1. bounded numeric features (`features`);
//! 2. each member's scores (`members`): boosted trees (`trees`), weighted sums (`linear`) or a
//!    kernel machine (`kernel`);
//! 3. their weighted mean (`stack`);
//! 4. where that mean is contested, a class-balanced region (`region`), whose evidence joins the
//!    members in a second mean (`local`).
//!
//! `pipeline` holds the stages together, `model` turns scores into probabilities, and
//! `contributions` shares them out among the columns. The state says which stages there are. With
//! two classes a score is the log odds of one; with more, there is a score for each class. No stage
//! fuses a multiplication with an addition, so every instruction set gives the same bits.

// Indexed loops over vectors are unrolled into registers; zipped iterators often are not.
#![allow(clippy::needless_range_loop)]

mod contributions;
mod features;
mod kernel;
mod linear;
mod local;
mod members;
mod model;
mod pipeline;
mod planes;
mod region;
mod stack;
mod trees;

pub use contributions::Attribution;
pub use features::{FeatureState, Features};
pub use linear::{SumState, Sums};
pub use model::{Model, ModelState};
pub use region::{Region, RegionState};
