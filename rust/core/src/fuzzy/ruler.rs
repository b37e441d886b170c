//! How far apart two instances are, on a scale from 0 to 1.

use fearless_simd::{Level, dispatch, f64x8, prelude::*};

use super::state::Similarity;
use crate::geometry::ball::{Ball, Probes};
use crate::geometry::dense::Lanes;
use crate::geometry::{Metric, Space, extend_ranges};
use crate::{Matrix, Result, ensure};

pub struct Ruler {
    pub space: Space,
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
    /// The distance at which similarity ends.
    pub fn diameter(self) -> f64 {
        1.0 / self.factor
    }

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
}

impl Ruler {
    pub fn new(similarity: &Similarity, instances: Matrix) -> Result<Self> {
        let Similarity { ref space, diameter, reach } = *similarity;
        ensure!((0.0..=1.0).contains(&reach), "the reach must lie between 0 and 1");
        instances.check_features(space.n_features())?;
        let corners = (space.metric() != Metric::Cosine)
            .then(|| dispatch!(Level::new(), _ => corners(space, instances)));
        let diameter = match (&corners, diameter) {
            (_, Some(diameter)) => diameter,
            (Some([low, high]), _) => {
                Some(space.distance(space.gap(low, high))).filter(|d| d.is_normal()).unwrap_or(1.0)
            }
            // The gap between opposite unit vectors.
            (None, _) => 4.0,
        };
        ensure!(diameter.is_normal() && diameter > 0.0, "the diameter must be positive");
        let takes_root = space.metric() == Metric::Euclidean;
        let normaliser = Normaliser { takes_root, factor: 1.0 / diameter };
        Ok(Self { space: space.clone(), normaliser, corners, reach })
    }

    /// Makes `probes` hold some queries, pulled in.
    pub fn load<'r>(
        &self,
        level: Level,
        ball: &Ball,
        rows: impl Iterator<Item = &'r [f64]>,
        probes: &mut Probes,
    ) {
        let mut pulled = vec![0.0; self.space.n_features()];
        dispatch!(level, simd => for (count, row) in rows.enumerate() {
            self.pull_in(row, &mut pulled);
            ball.add_probe(simd, &pulled, count, probes);
        });
    }

    /// Copies a query, moving it straight toward the training data if it is out of reach.
    /// Otherwise all its distances would be 1, and nearer rows would count no more than others.
    #[inline(always)]
    pub fn pull_in(&self, row: &[f64], pulled: &mut [f64]) {
        let Some([low, high]) = &self.corners else { return pulled.copy_from_slice(row) };
        let space = &self.space;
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

#[inline(always)]
fn corners(space: &Space, data: Matrix) -> [Vec<f64>; 2] {
    let mut point = vec![0.0; space.point_len()];
    let [mut low, mut high] = [f64::INFINITY, f64::NEG_INFINITY].map(|end| vec![end; point.len()]);
    for row in data.rows() {
        space.embed(row, &mut point);
        extend_ranges(&mut low, &mut high, &point);
    }
    [low, high]
}
