//! Rounding points to integers, with a bound on what that loses.
//!
//! Each axis is shifted, scaled by a common factor, clamped and rounded. Clamping never lengthens
//! a difference, and rounding both ends adds at most one step per axis. So the grid distance of
//! two points is at most their true distance in steps plus a `slack` of √axes (Euclidean) or axes
//! (Manhattan), however far outside the grid they lie. The same holds for clamping to a ball.

use super::moments::extend_ranges;
use super::space::{Metric, Space};
use crate::Matrix;

/// Rows sampled to find the bulk of the data.
const SAMPLE: usize = 256;
/// Covers the float64 rounding in scaling and in the gaps themselves.
const MARGIN: f64 = 1.0 + 1e-6;

/// Adding 1.5 × 2^52 leaves the nearest integer in the low bits, and vectorises.
pub(super) const ROUNDER: f64 = (3_u64 << 51) as f64;
/// Twice a coordinate must fit 16 bits.
const MOST_STEPS: f64 = (i16::MAX / 2) as f64;
/// With fewer axes, a cube is fine enough. With more, rounding would take up the ball's room.
const BALL_AXES: std::ops::Range<usize> = 24..1 << 24;

/// Where some points lie.
pub struct Survey {
    /// Whether gaps are sums of squares, rather than of absolute differences.
    pub squared: bool,
    weights: Vec<f64>,
    low: Vec<f64>,
    high: Vec<f64>,
    medians: Vec<f64>,
    /// The widest weighted span of an axis: of its middle 96%, and of all of it.
    bulk: f64,
    full: f64,
    /// Half the mean squared distance between points, leaving out the extremes of each axis.
    variance: f64,
    /// The distance from the medians within which 98% of the points lie.
    radius: f64,
}

impl Survey {
    pub fn new(space: &Space, data: Matrix, rows: &[u32]) -> Self {
        let (n_axes, len) = (space.n_axes(), space.point_len());
        let weights = space.axis_weights()[..n_axes].to_vec();
        let (mut low, mut high) = (vec![f64::MAX; n_axes], vec![f64::MIN; n_axes]);
        let (mut point, mut sampled, stride) =
            (vec![0.0; len], Vec::new(), rows.len().div_ceil(SAMPLE));
        for (place, &row) in rows.iter().enumerate() {
            space.embed(data.row(row as usize), &mut point);
            if place * len == sampled.len() * stride {
                sampled.extend_from_slice(&point);
            }
            extend_ranges(&mut low, &mut high, &point);
        }
        let (mut medians, mut bulk, mut full, mut variance) = (Vec::new(), 0.0_f64, 0.0_f64, 0.0);
        for axis in 0..n_axes {
            let mut sample: Vec<f64> = sampled[axis..].iter().step_by(len).copied().collect();
            let last = sample.len() - 1;
            let mut ranked = |rank| *sample.select_nth_unstable_by(rank, f64::total_cmp).1;
            let (least, median, most) =
                (ranked(last / 50), ranked(last / 2), ranked(last - last / 50));
            medians.push(median);
            bulk = bulk.max((most - least) * weights[axis]);
            let offsets =
                sample.iter().map(|value| (value.max(least).min(most) - median) * weights[axis]);
            variance += offsets.map(|offset| offset * offset).sum::<f64>() / sample.len() as f64;
            full = full.max((high[axis] - low[axis]) * weights[axis]);
        }
        let bulk = if bulk > 0.0 { bulk } else { full };
        let distance = |point: &[f64]| {
            let offsets = (0..n_axes).map(|axis| (point[axis] - medians[axis]) * weights[axis]);
            offsets.map(|offset| offset * offset).sum::<f64>().sqrt()
        };
        let mut distances: Vec<f64> = sampled.chunks(len).map(distance).collect();
        let last = distances.len() - 1;
        let radius = *distances.select_nth_unstable_by(last - last / 50, f64::total_cmp).1;
        Self {
            radius,
            squared: space.metric() != Metric::Manhattan,
            weights,
            low,
            high,
            medians,
            bulk,
            full,
            variance,
        }
    }

    pub fn n_axes(&self) -> usize {
        self.weights.len()
    }

    /// The finest grid that the 16-bit kernels can read. It leaves room around the points, but
    /// clamps a few extreme ones rather than let them coarsen it.
    pub fn fine_grid(&self) -> Grid {
        if self.squared && BALL_AXES.contains(&self.n_axes()) && self.radius > 0.0 {
            return self.ball_grid();
        }
        // The longest gap must fit 31 bits.
        let longest_per_axis = f64::from(i32::MAX - 1) / self.n_axes() as f64;
        let reach =
            if self.squared { longest_per_axis.sqrt() / 2.0 } else { longest_per_axis / 4.0 };
        self.grid(reach.min(MOST_STEPS), (0.75 * self.full).min(4.0 * self.bulk))
    }

    /// A cube that leaves room for two points in opposite corners has few steps along each of many
    /// axes. Points hardly ever reach its corners, so a ball serves them with finer steps.
    fn ball_grid(&self) -> Grid {
        let root = (self.n_axes() as f64).sqrt();
        let radius = f64::from(i32::MAX).sqrt() / 2.0 - root;
        // Finer steps gain nothing once the slack is small beside the spread of the distances.
        let enough = root / (2.0 * self.variance).sqrt() * (10.0 * root).max(400.0);
        let spans = self.low.iter().zip(&self.high).zip(&self.weights);
        let diagonal =
            spans.map(|((low, high), weight)| ((high - low) * weight).powi(2)).sum::<f64>().sqrt();
        let (for_all, for_most) =
            (radius / (0.55 * diagonal), enough.min(radius / (1.3 * self.radius)));
        let grid = Grid { radius, ..self.grid(MOST_STEPS, MOST_STEPS / for_all.max(for_most)) };
        if for_all >= for_most { grid } else { Grid { origin: self.medians.clone(), ..grid } }
    }

    /// A grid from −`reach` to `reach` around the medians, with `steps` across the bulk of the points.
    pub fn wide_grid(&self, reach: f64, steps: f64) -> Grid {
        Grid { origin: self.medians.clone(), ..self.grid(reach, reach / steps * self.bulk) }
    }

    /// A grid from −`reach` to `reach` that spends its few steps on the bulk of the points.
    /// The mean squared gap on it is at most `mean_gap`.
    pub fn tight_grid(&self, reach: f64, mean_gap: f64) -> Grid {
        let least = reach * (2.0 * self.variance / mean_gap).sqrt();
        self.grid(reach, (0.5 * self.full).min(0.7 * self.bulk).max(least))
    }

    fn grid(&self, reach: f64, half_width: f64) -> Grid {
        let (reach, half_width, n_axes) = (reach.floor(), half_width.max(1e-100), self.n_axes());
        let origin = (0..n_axes).map(|axis| {
            let (low, high) = (self.low[axis], self.high[axis]);
            let fits = (high - low) * self.weights[axis] <= 2.0 * half_width;
            if fits { low.midpoint(high) } else { self.medians[axis] }
        });
        let steps = reach / half_width;
        Grid {
            squared: self.squared,
            origin: origin.collect(),
            axis_steps: self.weights.iter().map(|weight| weight * steps).collect(),
            steps,
            reach,
            radius: f64::INFINITY,
            slack: if self.squared { (n_axes as f64).sqrt() } else { n_axes as f64 },
        }
    }
}

pub struct Grid {
    pub squared: bool,
    origin: Vec<f64>,
    /// Steps per unit of each raw axis.
    axis_steps: Vec<f64>,
    /// Steps per unit of distance.
    steps: f64,
    /// Points are clamped to this many steps along each axis, and then to a ball of this radius.
    reach: f64,
    radius: f64,
    slack: f64,
}

impl Grid {
    /// The length of a grid point: axes go in pairs, the last one padded with zero.
    #[inline(always)]
    pub fn cell_len(&self) -> usize {
        self.origin.len().next_multiple_of(2)
    }

    /// Writes the grid point of `point`, and returns its own term in any gap (see `kernels`).
    #[inline(always)]
    pub fn round(&self, point: &[f64], cell: &mut [i16]) -> i32 {
        let own_term = self.round_scaled(point, 1.0, cell);
        if !self.squared || (own_term as f64) < (self.radius - self.slack).powi(2) {
            return own_term as i32;
        }
        let length = self.place(point).map(|position| position * position).sum::<f64>().sqrt();
        self.round_scaled(point, (self.radius / length).min(1.0), cell) as i32
    }

    #[inline(always)]
    fn round_scaled(&self, point: &[f64], factor: f64, cell: &mut [i16]) -> i64 {
        let mut own_term = 0;
        for (out, position) in cell.iter_mut().zip(self.place(point)) {
            let rounded = i64::from((position * factor + ROUNDER).to_bits() as i32);
            own_term += if self.squared { rounded * rounded } else { rounded };
            *out = rounded as i16;
        }
        own_term
    }

    /// The Euclidean distance, in steps, by which rounding moved `point`: its share of the slack.
    #[inline(always)]
    pub fn rounding_error(&self, point: &[f64], cell: &[i16]) -> f64 {
        self.place(point)
            .zip(cell)
            .map(|(exact, &rounded)| (exact - f64::from(rounded)).powi(2))
            .sum::<f64>()
            .sqrt()
    }

    /// The largest grid gap that two points can have if their true gap is at most `gap`.
    #[inline(always)]
    pub fn ceiling(&self, gap: f64) -> i32 {
        self.ceiling_with(gap, self.slack)
    }

    /// The same, for points whose rounding errors are known to add up to at most `slack`.
    #[inline(always)]
    pub fn ceiling_with(&self, gap: f64, slack: f64) -> i32 {
        whole(self.most_on_grid(gap, slack))
    }

    /// [`Self::ceiling_with`], as a number that may be beyond 31 bits.
    #[inline(always)]
    pub fn most_on_grid(&self, gap: f64, slack: f64) -> f64 {
        self.loosen(gap, self.steps, slack, MARGIN)
    }

    /// The largest true gap that two unclamped points can have at this grid gap.
    #[inline(always)]
    pub fn unclamped_gap(&self, grid_gap: f64, slack: f64) -> f64 {
        self.loosen(grid_gap, 1.0, slack, MARGIN / self.steps)
    }

    /// What [`Self::ceiling`] can be at most for two unclamped points at this grid gap.
    #[inline(always)]
    pub fn widen(&self, grid_gap: i32) -> i32 {
        whole(self.loosen(grid_gap.into(), 1.0, 2.0 * self.slack, MARGIN.powi(3)))
    }

    /// The coordinates of `point` in steps, before any ball and any rounding.
    #[inline(always)]
    pub fn place(&self, point: &[f64]) -> impl Iterator<Item = f64> {
        point.iter().zip(&self.origin).zip(&self.axis_steps).map(|((value, origin), steps)| {
            let scaled = (value - origin) * steps;
            let scaled = if scaled > -self.reach { scaled } else { -self.reach };
            if scaled < self.reach { scaled } else { self.reach }
        })
    }

    /// The gap whose length is that of `gap` in `steps`, plus `slack`, times `factor`.
    #[inline(always)]
    fn loosen(&self, gap: f64, steps: f64, slack: f64, factor: f64) -> f64 {
        let length = (if self.squared { gap.sqrt() } else { gap } * steps + slack) * factor;
        if self.squared { length * length } else { length }
    }
}

/// The cast saturates. The largest value is kept for rows and boxes that do not exist.
#[inline(always)]
fn whole(gap: f64) -> i32 {
    (gap as i32).min(i32::MAX - 1)
}
