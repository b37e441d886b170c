//! The members of a pool, evaluated on blocks of rows.
//!
//! Members of one kind form a group and are evaluated together. The outputs of *foreign* members,
//! which the core cannot evaluate, arrive with the rows.

mod bins;
mod boosted;
mod group;
mod linear;
mod nodes;
mod outputs;
mod pool;
mod ramps;
mod scores;
mod sieve;
mod trees;
mod walk;

pub use group::PoolShape;
pub use outputs::{Class, Outputs};
pub use pool::{MemberInput, Pool, PoolState};
pub use ramps::Ramps;

pub(crate) use outputs::first_largest;
