//! Decision trees that each vote. As in scikit-learn, they round values to float32.
//!
//! Rows either walk down the trees (`members`) or pass through the sieve (`sifted`), whichever is
//! estimated to be sooner. Both report the same `leaves`.

mod leaves;
mod members;
mod sifted;

pub use members::{TreeMembers, TreeState};
