//! A fuzzy classifier's fitted state: its settings, its training set and what it learned from that.

use serde::{Deserialize, Deserializer};

use super::bags::Bags;
use super::owa::Family;
use super::rule::Rule;
use crate::geometry::Space;
use crate::state::Vector;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FuzzyState<'a> {
    pub settings: Settings,
    #[serde(borrow)]
    pub data: Data<'a>,
    pub learned: Learned<'a>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    pub relation: Relation,
    pub rule: Rule,
    /// `None` makes the memberships crisp.
    pub membership: Option<Membership>,
    /// How the memberships of a query's instances become the bag's, if they are the probes.
    pub pooling: Family,
}

/// What is measured against what.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Relation {
    /// A Hausdorff distance whose extremes are softened by `family`; or its average form.
    BagToBag {
        family: Family,
        average: bool,
    },
    /// A soft minimum over the bag's instances.
    InstanceToBag {
        family: Family,
    },
    InstanceToInstance,
    /// Each query is a row of its similarities to the training bags.
    Precomputed,
}

impl Relation {
    pub fn probes_are_instances(self) -> bool {
        matches!(self, Self::InstanceToBag { .. } | Self::InstanceToInstance)
    }
}

/// How a training unit's fuzzy class memberships are found.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Membership {
    pub relation: Relation,
    pub family: Family,
}

/// A training set.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Data<'a> {
    /// With precomputed similarities, those; only fitting reads them.
    #[serde(borrow)]
    pub bags: Bags<'a>,
    /// The class of each bag, from 0.
    #[serde(deserialize_with = "labels")]
    pub labels: Vec<usize>,
    /// Absent if the similarities are precomputed.
    pub similarity: Option<Similarity>,
}

/// A negative label wraps to a huge one, which the classifier refuses.
fn labels<'de, D: Deserializer<'de>>(source: D) -> Result<Vec<usize>, D::Error> {
    Ok(Vector::<i64>::deserialize(source)?.iter().map(|&label| label as usize).collect())
}

/// How alike two instances are.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Similarity {
    pub space: Space,
    /// The distance at which similarity ends, if not the diagonal of the data's box.
    pub diameter: Option<f64>,
    /// How far outside that box a query may lie, as a share of the diameter.
    pub reach: f64,
}

/// What fitting finds by measuring the training set against itself.
#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Learned<'a> {
    /// With fuzzy memberships, each unit's distance to each class. For FROVOCO, each class's mean
    /// affinity to each class.
    #[serde(borrow)]
    pub table: Vector<'a>,
    /// A typical gap between the two best scores.
    pub spread: f64,
}
