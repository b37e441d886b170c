//! Exact nearest neighbours.
//!
//! Points are rounded to a 16-bit `geometry::grid`, whose distances give a proven lower bound on the true
//! ones. The grid points are sorted into the leaves of a tree of bounding boxes ([`index`]). A
//! packet of queries walks that tree together ([`searcher`]), so that in few dimensions most boxes
//! are pruned and in many each leaf is read once for the whole packet (`geometry::kernels`, or
//! [`coarse`] where 8 bits suffice). Only rows that the bound cannot exclude are measured in
//! float64, and those measurements alone decide the answer ([`nearest`]). [`regions`] joins the
//! searches of several indexes.

mod boxes;
mod coarse;
mod copies;
mod fine;
mod index;
mod leaves;
mod nearest;
mod packet;
mod partition;
mod query;
mod regions;
mod scanner;
mod searcher;
mod shortlist;
mod single;

pub use boxes::PACKET;
pub use index::Index;
pub use nearest::Neighbour;
pub use regions::{Near, RegionFinder, Regions};
pub use searcher::Searcher;
