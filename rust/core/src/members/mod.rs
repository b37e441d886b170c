//! The members of a pool, evaluated on blocks of rows.
//!
//! Members of one kind form a group and are evaluated together. The outputs of *foreign* members,
//! which the core cannot evaluate, arrive with the rows.

mod group;
mod linear;
mod outputs;
mod pool;
mod trees;

pub use group::PoolShape;
pub use outputs::{Class, Outputs};
pub use pool::{MemberInput, Pool, PoolState};

pub(crate) use outputs::first_largest;
