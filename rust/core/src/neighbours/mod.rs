//! Nearest neighbours: exact, or among the most promising rows only.
//!
//! An [`Index`] keeps its rows in `leaves` of 64, and has a guide that says which leaves a query
//! reads. The exact guide is a tree of `boxes` over a k-d `partition`. The approximate one is `lists`
//! around `centres`, which `planning` has found by `clustering` and sized for a recall.
//!
//! A `packet` of queries follows the guide together, so that a leaf is loaded once for all of them.
//! Rows then pass through ever dearer filters, each with a proven bound, so that none changes the
//! answer:
//!
//! 1. the `scanner` reads whole leaves on the `fine` 16-bit grid or, where that suffices, on the
//!    `coarse` 8-bit one;
//! 2. the `shortlist` sifts the few rows left in `single` precision, which lowers the queries' bounds;
//! 3. it measures the last of them in float64, and those measurements alone decide (`nearest`).
//!
//! [`Regions`] joins the searches of several indexes.

mod boxes;
mod centres;
mod clustering;
mod coarse;
mod copies;
mod fine;
mod index;
mod leaves;
mod lists;
mod nearest;
mod packet;
mod partition;
mod planning;
mod query;
mod regions;
mod scanner;
mod searcher;
mod shortlist;
mod single;

pub use boxes::PACKET;
pub use index::Index;
pub use nearest::Neighbour;
pub use planning::ListPlan;
pub use regions::{Near, RegionFinder, RegionShape, Regions};
pub use searcher::Searcher;
