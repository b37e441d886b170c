//! Dynamic selection: for each row, weigh the members by how they do near it.
//!
//! [`Selector`] runs these stages on a block of rows while it is in cache:
//!
//! 1. the members' outputs ([`crate::members`]);
//! 2. the region of competence ([`crate::neighbours::Regions`]), drawn from the selection set (`set`);
//! 3. the hardness shortcut and FIRE pruning (`pruning`);
//! 4. each member's competence (`rules`), the only stage that most methods need to define;
//! 5. the choice of members and their weights (`choice`);
//! 6. the vote (`vote`).

mod case;
mod choice;
mod diversity;
mod explanation;
mod hamming;
mod profiles;
mod pruning;
mod queries;
mod ranking;
mod rules;
mod selector;
mod set;
mod state;
mod vote;

pub use explanation::Explanation;
pub use queries::Queries;
pub use selector::Selector;
pub use state::SelectorState;
