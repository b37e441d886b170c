//! Every gap from a few points to many, in float64.
//!
//! Gaps agree with [`Space::gap`] to rounding. In many dimensions a squared gap is expanded into
//! |q|² + |x|² − 2 q·x, which halves the operations. That cancels digits when two points are much
//! nearer to each other than to the origin, so such pairs are measured again by their differences.

// Index loops over a few vectors unroll into registers; iterators over them often do not.
#![allow(clippy::needless_range_loop)]

use std::ops::Range;

use fearless_simd::{Level, dispatch, f64x8, prelude::*};

use super::space::{Metric, Space};
use crate::Matrix;
use crate::memory::room;
use crate::simd::has_wide_registers;

/// Points side by side in a vector.
pub const WIDTH: usize = 8;
/// Points that share each load of a panel. A multiple of this many is measured fastest.
pub const TILE: usize = 4;
/// Rows whose median is the origin.
const ORIGIN_SAMPLE: usize = 31;

/// Below this many axes, expanding saves little and cancellation is common.
const EXPANDED_AXES: usize = 16;
/// An expanded gap below this share of the query's squared length has lost over eight bits.
const CANCELLED: f64 = 1.0 / 128.0;

/// The ways to compute a gap.
const ABSOLUTE: u8 = 0;
const SQUARED: u8 = 1;
const EXPANDED: u8 = 2;

/// One value for each of eight points. A *panel* is one of these for each value of a point.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(64))]
pub struct Lanes(pub [f64; WIDTH]);

// SAFETY: eight floats fill the 64 bytes, so there is no padding, and any bits are a float.
unsafe impl bytemuck::Zeroable for Lanes {}
// SAFETY: as above.
unsafe impl bytemuck::Pod for Lanes {}

impl Lanes {
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> f64x8<S> {
        f64x8::load_array_ref(simd, &self.0)
    }

    #[inline(always)]
    pub fn store<S: Simd>(&mut self, vector: f64x8<S>) {
        vector.store_array(&mut self.0);
    }
}

/// Rows laid out in panels.
pub struct Dense {
    space: Space,
    form: u8,
    /// Squared gaps scale each point once, about this origin, to save a product per difference.
    origin: Vec<f64>,
    n_rows: usize,
    panels: Vec<Lanes>,
}

/// The working memory of [`Dense::gaps_from`].
#[derive(Default)]
pub struct DenseScratch {
    points: Vec<f64>,
    gaps: Vec<Lanes>,
}

impl Dense {
    /// Lays out `rows` of `data`, which has passed `check_features`. A row may come twice.
    pub fn new(space: &Space, data: Matrix, rows: impl ExactSizeIterator<Item = usize>) -> Self {
        Self::about(&origin(space, data), space, data, rows)
    }

    /// The same, for a caller that has the [`origin`] of these rows or of similar ones.
    pub(crate) fn about(
        origin: &[f64],
        space: &Space,
        data: Matrix,
        rows: impl ExactSizeIterator<Item = usize>,
    ) -> Self {
        let form = match space.metric() {
            Metric::Manhattan => ABSOLUTE,
            _ if space.n_axes() < EXPANDED_AXES => SQUARED,
            _ => EXPANDED,
        };
        let origin = origin.to_vec();
        let n_rows = rows.len();
        let mut dense = Self { space: space.clone(), form, origin, n_rows, panels: Vec::new() };
        let point_len = dense.point_len();
        let mut panels = vec![Lanes::default(); n_rows.div_ceil(WIDTH) * point_len];
        let mut point = vec![0.0; point_len];
        for (position, row) in rows.enumerate() {
            dense.prepare(data.row(row), &mut point);
            for (axis, &value) in panels[position / WIDTH * point_len..].iter_mut().zip(&point) {
                axis.0[position % WIDTH] = value;
            }
        }
        dense.panels = panels;
        dense
    }

    pub fn space(&self) -> &Space {
        &self.space
    }

    /// The length of a prepared point.
    #[inline(always)]
    pub fn point_len(&self) -> usize {
        self.space.n_axes() + usize::from(self.form == EXPANDED)
    }

    /// The gaps from each of a few queries to all rows, in the order they were laid out.
    pub fn gaps_from<'a>(
        &self,
        level: Level,
        queries: Matrix,
        scratch: &'a mut DenseScratch,
    ) -> impl Iterator<Item = &'a mut [f64]> + use<'a> {
        let (point_len, n_rows) = (self.point_len(), self.n_rows);
        let points = room(&mut scratch.points, queries.n_rows() * point_len);
        for (row, point) in queries.rows().zip(points.chunks_exact_mut(point_len)) {
            self.prepare(row, point);
        }
        let n_panels = n_rows.div_ceil(WIDTH);
        let gaps = room(&mut scratch.gaps, queries.n_rows() * n_panels);
        self.gaps(level, points, 0..n_panels, gaps, n_panels);
        gaps.chunks_mut(n_panels.max(1))
            .map(move |gaps| &mut bytemuck::cast_slice_mut(gaps)[..n_rows])
    }

    /// Writes the values by which [`Self::gaps`] knows `row`.
    #[inline]
    pub fn prepare(&self, row: &[f64], point: &mut [f64]) {
        self.space.embed(row, point);
        let scaling = self.origin.iter().zip(self.space.axis_weights());
        for (value, (origin, weight)) in point.iter_mut().zip(scaling) {
            *value = (*value - origin) * weight;
        }
        if let (EXPANDED, [axes @ .., half_square]) = (self.form, point) {
            let mut sums = [0.0; 4];
            for values in axes.chunks(4) {
                sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value * value);
            }
            *half_square = sums.iter().sum::<f64>() / 2.0;
        }
    }

    /// Hands `take` the number of each of some panels, from 0, and its gaps from `N` prepared
    /// points. What the caller does with them then overlaps with measuring the next.
    #[inline(always)]
    pub fn each_panel<S: Simd, const N: usize>(
        &self,
        simd: S,
        points: &[f64],
        panels: Range<usize>,
        take: impl FnMut(usize, [f64x8<S>; N]),
    ) {
        let (weights, len) = (&self.space.axis_weights()[..self.space.n_axes()], self.point_len());
        let panels = &self.panels[panels.start * len..panels.end * len];
        match self.form {
            ABSOLUTE => tile::<S, ABSOLUTE, N>(simd, weights, points, panels, take),
            SQUARED => tile::<S, SQUARED, N>(simd, weights, points, panels, take),
            _ => tile::<S, EXPANDED, N>(simd, weights, points, panels, take),
        }
    }

    /// Measures prepared points against some panels. Each point's gaps start `stride` after the
    /// previous point's.
    pub fn gaps(
        &self,
        level: Level,
        points: &[f64],
        panels: Range<usize>,
        gaps: &mut [Lanes],
        stride: usize,
    ) {
        let (weights, len) = (&self.space.axis_weights()[..self.space.n_axes()], self.point_len());
        let panels = &self.panels[panels.start * len..panels.end * len];
        dispatch!(level, simd => match self.form {
            ABSOLUTE => sweep::<_, ABSOLUTE>(simd, weights, points, panels, gaps, stride),
            SQUARED => sweep::<_, SQUARED>(simd, weights, points, panels, gaps, stride),
            _ => sweep::<_, EXPANDED>(simd, weights, points, panels, gaps, stride),
        });
    }
}

/// A point among the bulk of the rows, whatever their offset and outliers. Absolute differences
/// need none.
pub(crate) fn origin(space: &Space, data: Matrix) -> Vec<f64> {
    if data.n_rows() == 0 || space.metric() == Metric::Manhattan {
        return Vec::new();
    }
    let n_axes = space.n_axes();
    let mut sample = vec![0.0; ORIGIN_SAMPLE * n_axes];
    for (draw, point) in sample.chunks_exact_mut(n_axes).enumerate() {
        space.embed(data.row(draw * data.n_rows() / ORIGIN_SAMPLE), point);
    }
    let median = |axis: usize| {
        let mut values: [f64; ORIGIN_SAMPLE] = std::array::from_fn(|i| sample[i * n_axes + axis]);
        *values.select_nth_unstable_by(ORIGIN_SAMPLE / 2, f64::total_cmp).1
    };
    (0..n_axes).map(median).collect()
}

#[inline(always)]
fn sweep<S: Simd, const FORM: u8>(
    simd: S,
    weights: &[f64],
    points: &[f64],
    panels: &[Lanes],
    gaps: &mut [Lanes],
    stride: usize,
) {
    /// Vectors of panel data that stay in the first-level cache while all points pass over them.
    const CACHED: usize = 256;
    let len = weights.len() + usize::from(FORM == EXPANDED);
    let block_len = (CACHED / len).max(1);
    for (block, panels) in panels.chunks(block_len * len).enumerate() {
        let (mut rest, mut start) = (points, block * block_len);
        macro_rules! run_tiles {
            ($count:expr) => {
                while let Some((points, later)) = rest.split_at_checked($count * len) {
                    let gaps = &mut gaps[start..];
                    tile::<S, FORM, { $count }>(
                        simd,
                        weights,
                        points,
                        panels,
                        #[inline(always)]
                        |column, sums| {
                            for point in 0..$count {
                                gaps[point * stride + column].store(sums[point]);
                            }
                        },
                    );
                    (rest, start) = (later, start + $count * stride);
                }
            };
        }
        run_tiles!(TILE);
        run_tiles!(1);
    }
}

/// Hands `take` the number of each panel, and its gaps from `N` points.
#[inline(always)]
fn tile<S: Simd, const FORM: u8, const N: usize>(
    simd: S,
    weights: &[f64],
    points: &[f64],
    mut panels: &[Lanes],
    mut take: impl FnMut(usize, [f64x8<S>; N]),
) {
    let len = weights.len() + usize::from(FORM == EXPANDED);
    let mut tile = [weights; N];
    for point in 0..N {
        tile[point] = &points[point * len..][..len];
    }
    let mut column = 0;
    // Two panels share each load of a point's value, where there are registers for their sums.
    while has_wide_registers(simd) && panels.len() >= 2 * len {
        let [first, second] =
            measure::<S, FORM, N, 2>(simd, weights, tile, [panels, &panels[len..]]);
        take(column, first);
        take(column + 1, second);
        (panels, column) = (&panels[2 * len..], column + 2);
    }
    while panels.len() >= len {
        take(column, measure::<S, FORM, N, 1>(simd, weights, tile, [panels])[0]);
        (panels, column) = (&panels[len..], column + 1);
    }
}

#[inline(always)]
fn measure<S: Simd, const FORM: u8, const N: usize, const M: usize>(
    simd: S,
    weights: &[f64],
    tile: [&[f64]; N],
    panels: [&[Lanes]; M],
) -> [[f64x8<S>; N]; M] {
    let (n_axes, zeros) = (weights.len(), [f64x8::splat(simd, 0.0); N]);
    let mut sums = [zeros; M];
    if FORM != EXPANDED {
        return accumulate::<S, FORM, N, M>(simd, weights, tile, panels, sums);
    }
    let mut limits = [0.0; N];
    for point in 0..N {
        limits[point] = 2.0 * CANCELLED * tile[point][n_axes];
        for panel in 0..M {
            sums[panel][point] = panels[panel][n_axes].load(simd) + tile[point][n_axes];
        }
    }
    sums = accumulate::<S, FORM, N, M>(simd, weights, tile, panels, sums);
    for panel in 0..M {
        let (sums, mut slack) = (&mut sums[panel], f64x8::splat(simd, 0.0));
        for point in 0..N {
            sums[point] += sums[point];
            slack = slack.min(sums[point] - limits[point]);
        }
        if slack.simd_lt(0.0).any_true() {
            let [exact] =
                accumulate::<S, SQUARED, N, 1>(simd, weights, tile, [panels[panel]], [zeros]);
            // Only the cancelled lanes change, so that no gap depends on the others in its tile.
            for point in 0..N {
                sums[point] = sums[point].simd_lt(limits[point]).select(exact[point], sums[point]);
            }
        }
    }
    sums
}

#[inline(always)]
fn accumulate<S: Simd, const FORM: u8, const N: usize, const M: usize>(
    simd: S,
    weights: &[f64],
    mut tile: [&[f64]; N],
    mut panels: [&[Lanes]; M],
    mut sums: [[f64x8<S>; N]; M],
) -> [[f64x8<S>; N]; M] {
    // Equal lengths let the compiler drop the bounds checks in the loop over axes.
    for point in 0..N {
        tile[point] = &tile[point][..weights.len()];
    }
    for panel in 0..M {
        panels[panel] = &panels[panel][..weights.len()];
    }
    for axis in 0..weights.len() {
        for panel in 0..M {
            let rows = panels[panel][axis].load(simd);
            for point in 0..N {
                let (value, sum) = (tile[point][axis], sums[panel][point]);
                sums[panel][point] = match FORM {
                    ABSOLUTE => (rows - value).abs().mul_add(weights[axis], sum),
                    SQUARED => (rows - value).mul_add(rows - value, sum),
                    _ => (-rows).mul_add(value, sum),
                };
            }
        }
    }
    sums
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::simd::levels;

    proptest! {
        #![proptest_config(crate::testing::seeded(64))]

        #[test]
        fn gaps_are_those_of_the_space(
            metric in prop::sample::select(&[Metric::Euclidean, Metric::Manhattan, Metric::Cosine]),
            weights in prop::collection::vec(0.0..3.0, 1..70),
            values in prop::collection::vec(-1.0..1.0, 700..3000),
            offset in prop::sample::select(&[0.0, 1e9]),
            n_queries in 1..10_usize,
            nudge in prop::sample::select(&[0.0, 1e-9, 1e-3, 1.0]),
        ) {
            let width = weights.len();
            let centre = vec![offset; width];
            let space = Space::new(metric, &centre, &centre, &weights)?;
            let n_rows = values.len() / width;
            let mut values: Vec<f64> = values[..n_rows * width].iter().map(|v| v + offset).collect();
            // The second row is near the first, where expanding the square would cancel.
            values.copy_within(..width, width);
            values[width] += nudge;
            let data = Matrix::new(&values, n_rows, width)?;
            let point = |row| {
                let mut point = vec![0.0; space.point_len()];
                space.embed(data.row(row), &mut point);
                point
            };
            let dense = Dense::new(&space, data, 0..n_rows);
            for (_, level) in levels() {
                let mut scratch = DenseScratch::default();
                let found: Vec<_> =
                    dense.gaps_from(level, data.slice(0..n_queries), &mut scratch).collect();
                prop_assert_eq!((found.len(), found[0].len()), (n_queries, n_rows));
                for (query, gaps) in found.iter().enumerate() {
                    for (row, gap) in gaps.iter().enumerate() {
                        let expected = space.gap(&point(query), &point(row));
                        prop_assert!((space.distance(*gap) - space.distance(expected)).abs() < 1e-12);
                    }
                }
            }
        }
    }
}
