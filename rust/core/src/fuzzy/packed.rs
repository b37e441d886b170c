//! The training instances in float64, laid out so that eight bags are measured at once.

use std::ops::Range;

use super::bags::Bags;
use super::layout::Layout;
use crate::geometry::dense::{Lanes, WIDTH};
use crate::geometry::{Dense, Space};

/// The bags of eight slots. Lane by lane, its panels hold their instances; a bag that is shorter
/// than the others repeats its last one.
pub struct Group {
    pub panels: Range<usize>,
    pub sizes: Lanes,
}

pub struct PackedInstances {
    pub dense: Dense,
    pub groups: Vec<Group>,
}

impl PackedInstances {
    pub fn new(space: &Space, units: Bags, layout: &Layout) -> Self {
        let (mut rows, mut groups) = (Vec::new(), Vec::new());
        for slots in layout.units.as_chunks::<WIDTH>().0 {
            let bags = slots.map(|unit| units.rows(unit));
            let first = rows.len() / WIDTH;
            for position in 0..bags[0].len() {
                rows.extend(bags.iter().map(|bag| (bag.start + position).min(bag.end - 1)));
            }
            let sizes = Lanes(bags.map(|bag| bag.len() as f64));
            groups.push(Group { panels: first..rows.len() / WIDTH, sizes });
        }
        Self { dense: Dense::new(space, units.instances(), rows.into_iter()), groups }
    }
}
