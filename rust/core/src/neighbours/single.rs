//! Points in single precision, which are read one row at a time.
//!
//! Their gaps are nearly the true ones, for half the memory traffic, and unlike a grid's they stay
//! so among outliers and within tight clusters.

use fearless_simd::{dispatch, f32x8, prelude::*};

use crate::geometry::grid::{Grid, Survey};
use crate::geometry::kernels::LEAF;
use crate::{Executor, Result, zeros};

const LANES: usize = 8;
/// With fewer axes or rows, a search lists hardly more rows than it has to measure.
const FEWEST_AXES: usize = 7;
const FEWEST_ROWS: usize = 8 * LEAF + 1;
/// With more, keeping their gaps in order costs more than it saves.
const MOST_NEIGHBOURS: usize = 256;
/// With coordinates up to this, no sum of squares overflows.
const REACH: f64 = 1e14;
/// With this many steps across the bulk of the points, hardly any square underflows.
const STEPS: f64 = 1e4;

/// Eight coordinates of a point. The last eight are padded with zeros.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(32))]
pub struct Octet([f32; LANES]);

pub struct Single {
    frame: Grid,
    pub n_octets: usize,
    points: Vec<Octet>,
    /// Covers the relative rounding errors in a gap.
    margin: f64,
}

impl Single {
    /// Rounds the float64 `points`. `None` where measuring those at once is faster.
    pub fn new(
        survey: &Survey,
        points: &[f64],
        point_len: usize,
        k: usize,
        executor: &Executor,
    ) -> Result<Option<Self>> {
        if survey.n_axes() < FEWEST_AXES
            || points.len() / point_len < FEWEST_ROWS
            || k > MOST_NEIGHBOURS
        {
            return Ok(None);
        }
        let (frame, n_octets, level) =
            (survey.wide_grid(REACH, STEPS), survey.n_axes().div_ceil(LANES), executor.level);
        let mut rounded = zeros(points.len() / point_len * n_octets)?;
        executor.run(
            points.chunks(LEAF * point_len).zip(rounded.chunks_mut(LEAF * n_octets)),
            || (),
            |_, (points, rounded)| {
                let pairs = points.chunks_exact(point_len).zip(rounded.chunks_exact_mut(n_octets));
                dispatch!(level, _ => for (point, rounded) in pairs {
                    round(&frame, point, rounded);
                });
            },
        )?;
        let margin = (1.0 + f64::from(f32::EPSILON)).powf((n_octets + 8) as f64);
        Ok(Some(Self { frame, n_octets, points: rounded, margin }))
    }

    /// Rounds a query, and returns its slack. A row's rounding error is in proportion to its
    /// length, which is at most the query's plus their distance.
    #[inline(always)]
    pub fn prepare<S: Simd>(&self, simd: S, point: &[f64], rounded: &mut [Octet]) -> f64 {
        round(&self.frame, point, rounded);
        let mut length = f32x8::splat(simd, 0.0);
        for octet in rounded {
            length += f32x8::simd_from(simd, octet.0).abs();
        }
        // The constant covers what underflows.
        f64::from(length.reduce_sum() * f32::EPSILON) * self.margin + 1e-15
    }

    #[inline(always)]
    pub fn point(&self, position: usize) -> &[Octet] {
        &self.points[position * self.n_octets..][..self.n_octets]
    }

    #[inline(always)]
    pub fn gap<S: Simd, const SQUARED: bool>(
        &self,
        simd: S,
        position: usize,
        query: &[Octet],
    ) -> f32 {
        let mut sums = f32x8::splat(simd, 0.0);
        for (own, other) in self.point(position).iter().zip(query) {
            let difference = f32x8::simd_from(simd, own.0) - f32x8::simd_from(simd, other.0);
            sums += if SQUARED { difference * difference } else { difference.abs() };
        }
        sums.reduce_sum()
    }

    /// The most that [`Self::gap`] can give for two points whose true gap is at most `gap`.
    #[inline(always)]
    pub fn ceiling(&self, gap: f64, slack: f64) -> f32 {
        (self.frame.most_on_grid(gap, slack) * self.margin) as f32
    }

    /// The largest true gap of two points for which [`Self::gap`] gave `rounded_gap`.
    #[inline(always)]
    pub fn bound(&self, rounded_gap: f32, slack: f64) -> f64 {
        let gap = f64::from(rounded_gap) * self.margin;
        let most = if self.frame.squared { REACH * REACH / 4.0 } else { REACH / 2.0 };
        // Otherwise one of the points may have been clamped, and be farther than it looks.
        let is_inside = gap < most && slack < REACH / 4.0 * f64::from(f32::EPSILON);
        if is_inside { self.frame.unclamped_gap(gap, slack) } else { f64::INFINITY }
    }
}

#[inline(always)]
fn round(frame: &Grid, point: &[f64], rounded: &mut [Octet]) {
    for (out, position) in
        bytemuck::cast_slice_mut::<_, f32>(rounded).iter_mut().zip(frame.place(point))
    {
        *out = position as f32;
    }
}
