//! A metric together with the scaling of each feature.

use fearless_simd::{Level, dispatch, f64x4, prelude::*};
use serde::Deserialize;

use crate::matrix::MAX_MAGNITUDE;
use crate::state::Vector;
use crate::{Error, Result, ensure};

/// Points are padded to a multiple of this, and summed in as many lanes on every instruction set,
/// so that distances agree to the last bit across machines.
const LANES: usize = 4;
const MAX_WEIGHT: f64 = 1e50;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Metric {
    Euclidean,
    Manhattan,
    /// 1 − cos. Two zero vectors have cosine 1; one zero vector has cosine 0 with any other.
    Cosine,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SpaceState<'a> {
    metric: Metric,
    #[serde(borrow)]
    fill: Vector<'a>,
    centre: Vector<'a>,
    weight: Vector<'a>,
}

impl TryFrom<SpaceState<'_>> for Space {
    type Error = Error;

    fn try_from(state: SpaceState) -> Result<Self> {
        Self::new(state.metric, &state.fill, &state.centre, &state.weight)
    }
}

/// Maps rows to *points* and measures the *gap* between points.
///
/// A gap orders pairs as their distance does, but is cheaper: it is the squared distance unless
/// the metric is Manhattan. Points keep the raw values and differences are weighted afterwards,
/// so a huge offset costs no precision and equal differences stay tied. Under the cosine, points
/// are unit vectors with one more axis that only zero vectors use.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "SpaceState")]
pub struct Space {
    metric: Metric,
    fill: Vec<f64>,
    centre: Vec<f64>,
    weight: Vec<f64>,
    axis_weight: Vec<f64>,
}

impl Space {
    /// A feature is scaled as `(value − centre) × weight`, and NaN stands for `fill`.
    pub fn new(metric: Metric, fill: &[f64], centre: &[f64], weight: &[f64]) -> Result<Self> {
        let n_features = weight.len();
        ensure!(
            n_features > 0 && fill.len() == n_features && centre.len() == n_features,
            "the scaling needs one fill value, centre and weight per feature"
        );
        ensure!(
            fill.iter().chain(centre).all(|value| value.abs() <= MAX_MAGNITUDE)
                && weight.iter().all(|weight| (0.0..=MAX_WEIGHT).contains(weight)),
            "the scaling holds a value out of range"
        );
        let mut axis_weight = match metric {
            Metric::Cosine => vec![1.0; n_features + 1],
            _ => weight.to_vec(),
        };
        axis_weight.resize(axis_weight.len().next_multiple_of(LANES), 0.0);
        Ok(Self {
            metric,
            fill: fill.into(),
            centre: centre.into(),
            weight: weight.into(),
            axis_weight,
        })
    }

    pub fn unscaled(metric: Metric, n_features: usize) -> Result<Self> {
        let zeros = vec![0.0; n_features];
        Self::new(metric, &zeros, &zeros, &vec![1.0; n_features])
    }

    pub fn metric(&self) -> Metric {
        self.metric
    }

    pub fn n_features(&self) -> usize {
        self.weight.len()
    }

    /// The number of leading values of a point that are not padding.
    pub fn n_axes(&self) -> usize {
        self.n_features() + usize::from(self.metric == Metric::Cosine)
    }

    /// The length of a point, padding included.
    pub fn point_len(&self) -> usize {
        self.axis_weight.len()
    }

    /// The factor on a difference along each axis of a point.
    pub fn axis_weights(&self) -> &[f64] {
        &self.axis_weight
    }

    /// Writes the point of `row`. The padding of `point` must be zero already.
    #[inline(always)]
    pub fn embed(&self, row: &[f64], point: &mut [f64]) {
        let (features, rest) = point.split_at_mut(self.n_features());
        for ((out, &value), &fill) in features.iter_mut().zip(row).zip(&self.fill) {
            *out = if value.is_nan() { fill } else { value };
        }
        if self.metric == Metric::Cosine {
            for ((out, centre), weight) in features.iter_mut().zip(&self.centre).zip(&self.weight) {
                *out = (*out - centre) * weight;
            }
            rest[0] = if normalise(features) { 0.0 } else { 1.0 };
        }
    }

    #[inline(always)]
    pub fn gap(&self, a: &[f64], b: &[f64]) -> f64 {
        dispatch!(Level::baseline(), simd => self.gap_with(simd, a, b))
    }

    /// [`Self::gap`], for a caller that has already chosen its instruction set.
    #[inline(always)]
    pub fn gap_with<S: Simd>(&self, simd: S, a: &[f64], b: &[f64]) -> f64 {
        let (a, b, weights) = (a.as_chunks().0, b.as_chunks().0, self.axis_weight.as_chunks().0);
        let mut sums = f64x4::splat(simd, 0.0);
        for ((&a, &b), &weight) in a.iter().zip(b).zip(weights) {
            let load = |values: [f64; LANES]| f64x4::simd_from(simd, values);
            let difference = (load(a) - load(b)) * load(weight);
            sums += if self.metric == Metric::Manhattan {
                difference.abs()
            } else {
                difference * difference
            };
        }
        (sums[0] + sums[2]) + (sums[1] + sums[3])
    }

    #[inline(always)]
    pub fn distance(&self, gap: f64) -> f64 {
        match self.metric {
            Metric::Euclidean => gap.sqrt(),
            Metric::Manhattan => gap,
            Metric::Cosine => gap / 2.0,
        }
    }
}

/// Scales `vector` to length 1, or returns false if it is zero.
fn normalise(vector: &mut [f64]) -> bool {
    // Dividing by the largest entry first keeps the squares from underflowing.
    let largest = vector.iter().fold(0.0, |largest, value| value.abs().max(largest));
    if largest == 0.0 {
        return false;
    }
    vector.iter_mut().for_each(|value| *value /= largest);
    let length = vector.iter().map(|value| value * value).sum::<f64>().sqrt();
    vector.iter_mut().for_each(|value| *value /= length);
    true
}
