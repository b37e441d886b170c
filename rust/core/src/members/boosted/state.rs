//! Boosted members as they are saved.

use serde::Deserialize;

use crate::Matrix;
use crate::members::nodes::NodeState;
use crate::members::scores::ScoreState;
use crate::state::Vector;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BoostedState<'a> {
    #[serde(borrow)]
    pub scores: ScoreState<'a>,
    /// Each score before any tree.
    pub intercepts: Vector<'a>,
    /// Each score's run of trees.
    pub tree_offsets: Vector<'a, i64>,
    /// A node's feature is a position in `input_features`.
    pub nodes: NodeState<'a>,
    /// In node order.
    pub leaf_values: Vector<'a>,
    /// The feature that each input reads.
    pub input_features: Vector<'a, i64>,
    /// For each input, the first and last value of a range that counts as missing, beside NaN.
    pub input_gaps: Matrix<'a>,
    /// These nodes have a run of `categories` in place of a threshold. A value goes left if its
    /// whole part is one of them.
    pub category_nodes: Vector<'a, i64>,
    pub category_offsets: Vector<'a, i64>,
    pub categories: Vector<'a, i32>,
}
