//! Fuzzy and fuzzy rough classifiers, for rows and for bags of rows.
//!
//! All of them are one pipeline ([`classifier`]), in which a row is a bag of one instance:
//!
//! 1. [`training`] measures a *probe* (a query bag, or one of its instances) against every *unit*
//!    (a training bag, or a training instance). Where only the nearest instances matter, an
//!    integer filter finds them first ([`filtered_bags`], [`screen`]). Otherwise every pair is
//!    measured in float64 ([`dense_bags`], [`instance_scan`]).
//! 2. [`terms`] reduces those distances to a few ordered weighted averages ([`owa`]).
//! 3. [`rule`] says which terms a method needs, and turns them into class scores.
//!
//! The papers work with similarities. Here everything is a *distance* in [0, 1], one minus the
//! similarity, so that small differences keep their precision and every OWA is a soft minimum.

mod bag_scan;
mod bags;
mod classifier;
mod dense_bags;
mod explain;
mod filtered_bags;
mod hausdorff;
mod instance_scan;
mod layout;
mod matches;
mod network;
mod owa;
mod packed;
mod rule;
mod ruler;
mod scan;
mod screen;
mod sort;
mod state;
mod terms;
mod training;

pub use bags::Bags;
pub use classifier::{Classifier, Output};
pub use explain::Evidence;
pub use owa::{Family, Owa};
pub use sort::Sorter;
pub use state::{Data, FuzzyState, Settings};
