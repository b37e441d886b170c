//! The list of rules, with what each needs and how it is built.

use serde::Deserialize;

use super::fixed::{self, Clusters};
use super::knora::{self, Eliminate, ProfileUnion};
use super::meta::{Meta, MetaState};
use super::potential::Potential;
use super::rule::{Material, Rule};
use super::source::SourceCompetence;
use super::{accuracy, probabilistic};
use crate::Result;
use crate::selection::case::{Case, Decision};
use crate::selection::set::Reads;
use crate::state::Vector;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum RuleState<'a> {
    Union,
    Accuracy,
    AboveChance,
    Streak,
    Precision,
    ClassWeighted,
    APriori,
    APosteriori,
    /// The caller supplies the competences with the queries.
    Supplied,
    Eliminate {
        protected: Vec<bool>,
    },
    ProfileUnion {
        n_profiles: u32,
    },
    Behaviour {
        similarity_threshold: f64,
    },
    RarityWeighted {
        alpha: f64,
    },
    Potential {
        source: SourceCompetence,
        everywhere: bool,
    },
    #[serde(borrow)]
    Meta(MetaState<'a>),
    Fixed {
        scores: Vector<'a>,
    },
    Clusters(Clusters<'a>),
}

impl RuleState<'_> {
    pub fn reads(&self) -> Reads {
        match self {
            Self::Precision | Self::Behaviour { .. } => Reads::Votes,
            Self::APriori
            | Self::APosteriori
            | Self::ProfileUnion { .. }
            | Self::Potential { .. }
            | Self::Meta(_) => Reads::Probabilities,
            _ => Reads::Hits,
        }
    }

    /// How far the rule looks down the rankings by features, past the region, and by profiles.
    pub fn depths(&self) -> (usize, usize) {
        let (by_features, by_profiles) = match *self {
            Self::ProfileUnion { n_profiles } => (0, n_profiles),
            Self::Meta(MetaState { n_profiles, ranking_depth, .. }) => {
                (ranking_depth.unwrap_or(0), n_profiles.max(ranking_depth.unwrap_or(0)))
            }
            _ => (0, 0),
        };
        (by_features as usize, by_profiles as usize)
    }

    pub fn build(&self, material: &Material) -> Result<Box<dyn Rule>> {
        Ok(match *self {
            Self::Union => Box::new(knora::union),
            Self::Accuracy => Box::new(accuracy::overall),
            Self::AboveChance => Box::new(accuracy::above_chance),
            Self::Streak => Box::new(accuracy::streak),
            Self::Precision => Box::new(accuracy::precision),
            Self::ClassWeighted => Box::new(accuracy::distance_weighted_in_class),
            Self::APriori => Box::new(probabilistic::a_priori),
            Self::APosteriori => Box::new(probabilistic::a_posteriori),
            Self::Supplied => Box::new(|_: &Case, _: &mut Decision| ()),
            Self::Eliminate { ref protected } => Box::new(Eliminate::new(protected, material)?),
            Self::ProfileUnion { .. } => Box::new(ProfileUnion),
            Self::Behaviour { similarity_threshold } => {
                Box::new(accuracy::on_similar_rows(similarity_threshold))
            }
            Self::RarityWeighted { alpha } => Box::new(accuracy::rarity_weighted(alpha.abs())),
            Self::Potential { source, everywhere } => {
                Box::new(Potential::new(source, everywhere, material)?)
            }
            Self::Meta(ref state) => Box::new(Meta::new(state, material)?),
            Self::Fixed { scores } => Box::new(fixed::everywhere(&scores, material)?),
            Self::Clusters(ref clusters) => Box::new(fixed::by_cluster(clusters, material)?),
        })
    }
}
