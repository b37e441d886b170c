//! Finding the leaves of a block of rows at once, with a bit for each row.
//!
//! The block's keys are indexed as sets of rows (`runs`). Each split of a tree then takes a few
//! operations on whole sets (`steps`), from which follows a byte for each row that tells its leaf
//! (`coding`). The work grows with a tree's size and not with the rows, so a few rows or very large
//! trees are better walked.

mod coding;
mod runs;
mod steps;

pub use coding::{Codes, Coding};
pub use steps::Sieve;
