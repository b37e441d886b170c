//! The training instances, laid out so that eight bags are measured at once.

use std::ops::Range;

use fearless_simd::{f64x8, prelude::*};

use super::bags::Bags;
use super::layout::Layout;
use super::owa::{self, Family};
use super::state::Similarity;
use crate::geometry::dense::{Lanes, WIDTH};
use crate::geometry::{Dense, Metric, Space};
use crate::{Matrix, Result, ensure};

/// The bags of eight slots. Lane by lane, its panels hold their instances; a bag that is shorter
/// than the others repeats its last one.
pub struct Group {
    pub panels: Range<usize>,
    pub sizes: Lanes,
}

pub struct PackedInstances {
    pub dense: Dense,
    pub groups: Vec<Group>,
    pub normaliser: Normaliser,
    /// The corners of the box around the training points. Cosine points need none.
    corners: Option<[Vec<f64>; 2]>,
    reach: f64,
}

/// Turns gaps into distances in [0, 1].
#[derive(Clone, Copy)]
pub struct Normaliser {
    takes_root: bool,
    factor: f64,
}

impl Normaliser {
    #[inline(always)]
    pub fn distance(self, gap: f64) -> f64 {
        (if self.takes_root { gap.sqrt() } else { gap } * self.factor).min(1.0)
    }

    #[inline(always)]
    pub fn distances<S: Simd>(self, gaps: f64x8<S>) -> f64x8<S> {
        (if self.takes_root { gaps.sqrt() } else { gaps } * self.factor).min(1.0)
    }

    #[inline(always)]
    pub fn convert<S: Simd>(self, simd: S, gaps: &mut [Lanes]) {
        for gap in gaps {
            gap.store(self.distances(gap.load(simd)));
        }
    }

    /// The distances from one instance to eight bags, from its gaps to their group's panels.
    #[inline(always)]
    pub fn to_bags<S: Simd>(
        self,
        simd: S,
        family: Family,
        gaps: &mut [Lanes],
        sizes: f64x8<S>,
    ) -> f64x8<S> {
        if family == Family::Strict {
            return self.distances(owa::lane_minima(simd, gaps));
        }
        self.convert(simd, gaps);
        owa::of_lanes(simd, family, gaps, sizes)
    }
}

impl PackedInstances {
    pub fn new(similarity: &Similarity, units: Bags, layout: &Layout) -> Result<Self> {
        let Similarity { ref space, diameter, reach } = *similarity;
        ensure!((0.0..=1.0).contains(&reach), "the reach must lie between 0 and 1");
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
        let corners = (space.metric() != Metric::Cosine).then(|| corners(space, units.instances()));
        let diameter = match (&corners, diameter) {
            (_, Some(diameter)) => diameter,
            (Some([low, high]), _) => {
                Some(space.distance(space.gap(low, high))).filter(|d| d.is_normal()).unwrap_or(1.0)
            }
            // The gap between opposite unit vectors.
            (None, _) => 4.0,
        };
        ensure!(diameter.is_normal() && diameter > 0.0, "the diameter must be positive");
        Ok(Self {
            dense: Dense::new(space, units.instances(), rows.into_iter()),
            groups,
            normaliser: Normaliser {
                takes_root: space.metric() == Metric::Euclidean,
                factor: 1.0 / diameter,
            },
            corners,
            reach,
        })
    }

    pub fn space(&self) -> &Space {
        self.dense.space()
    }

    /// Copies a query, moving it straight toward the training data if it is out of reach.
    /// Otherwise all its distances would be 1, and nearer rows would count no more than others.
    pub fn pull_in(&self, row: &[f64], pulled: &mut [f64]) {
        let Some([low, high]) = &self.corners else { return pulled.copy_from_slice(row) };
        let space = self.space();
        space.embed(row, pulled);
        let bounds = pulled.iter().zip(low).zip(high);
        if bounds.fold(true, |all, ((value, low), high)| all & (low <= value) & (value <= high)) {
            return;
        }
        let inside = |axis: usize, value: f64| value.max(low[axis]).min(high[axis]);
        let mut gap = 0.0;
        for (axis, (&value, weight)) in pulled.iter().zip(space.axis_weights()).enumerate() {
            let outside = ((value - inside(axis, value)) * weight).abs();
            gap += if self.normaliser.takes_root { outside * outside } else { outside };
        }
        let reach = self.reach / self.normaliser.factor;
        if space.distance(gap) > reach {
            let shrink = reach / space.distance(gap);
            for (axis, value) in pulled.iter_mut().enumerate() {
                *value = inside(axis, *value) + (*value - inside(axis, *value)) * shrink;
            }
        }
    }
}

fn corners(space: &Space, data: Matrix) -> [Vec<f64>; 2] {
    let mut point = vec![0.0; space.point_len()];
    let [mut low, mut high] = [f64::INFINITY, f64::NEG_INFINITY].map(|end| vec![end; point.len()]);
    for row in data.rows() {
        space.embed(row, &mut point);
        for ((low, high), &value) in low.iter_mut().zip(&mut high).zip(&point) {
            *low = if value < *low { value } else { *low };
            *high = if value > *high { value } else { *high };
        }
    }
    [low, high]
}
