//! The recommended model: a committee for the rare class, or one for each of several classes.
//!
//! A committee runs these stages on a tile of rows:
//!
//! 1. bounded numeric features (`features`);
//! 2. the members' log odds: linear (`linear`), boosted trees (`trees`) and a kernel machine (`kernel`);
//! 3. unless those agree on the commoner side, a class-balanced region, which gives the fuzzy
//!    rough member and everyone's local loss (`region`);
//! 4. the weighted mean of the log odds (`members`).
//!
//! Unlike the pools of dynamic selection, which have many members that vote, a committee has a few
//! members that are long sums. So vectors run across rows here, not across members. No stage fuses
//! a multiplication with an addition, so every instruction set gives the same bits.

// Indexed loops over vectors are unrolled into registers; zipped iterators often are not.
#![allow(clippy::needless_range_loop)]

mod features;
mod kernel;
mod linear;
mod members;
mod model;
mod region;
mod tile;
mod trees;

pub use features::{FeatureState, Features};
pub use model::{Model, ModelState};
