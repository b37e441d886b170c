//! Gradient-boosted members, each of whose scores is the sum of a leaf from each of many trees.
//!
//! Values first become exact integer keys (`bins`). A few rows then walk down the trees
//! (`row_walk`), and a block passes through the `sieve`. Both find the same
//! leaves and add them in the same order, so a row's answer does not depend on its batch.

mod members;
mod row_walk;
mod state;

pub use members::BoostedMembers;
pub use state::BoostedState;
