//! A selector's fitted state: its pool, its selection set and a setting for each stage.

use serde::Deserialize;

use super::choice::Choice;
use super::pruning::Shortcut;
use super::queries::Queries;
use super::rules::RuleState;
use super::vote::Voting;
use crate::geometry::Space;
use crate::members::PoolState;
use crate::neighbours::ListPlan;
use crate::state::Vector;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SelectorState<'a> {
    #[serde(borrow)]
    pub pool: PoolState<'a>,
    /// Absent if the members were chosen at fit.
    pub selection_set: Option<SelectionSetState<'a>>,
    /// Absent if no stage reads a row's neighbours in feature space.
    pub region: Option<RegionSettings>,
    pub rule: RuleState<'a>,
    pub choice: Choice,
    pub voting: Voting,
    /// Present where the search, in feature space or among output profiles, is approximate.
    pub region_lists: Option<ListPlan>,
    pub profile_lists: Option<ListPlan>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SelectionSetState<'a> {
    pub space: Space,
    #[serde(borrow)]
    pub queries: Queries<'a>,
    pub labels: Vector<'a, i64>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RegionSettings {
    pub n_neighbors: u32,
    /// Whether every class contributes `n_neighbors` rows.
    pub balanced: bool,
    pub fire: bool,
    pub shortcut: Option<Shortcut>,
}
