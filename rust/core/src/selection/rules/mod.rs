//! Competence rules. A new method implements [`Rule`] and becomes a variant of [`RuleState`].

mod accuracy;
mod fixed;
mod knora;
mod meta;
mod potential;
mod probabilistic;
mod rule;
mod source;
mod state;

pub use rule::{Material, Rule};
pub use state::RuleState;
