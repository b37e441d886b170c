//! Squared gaps in float64 between chosen pairs of points: what a filter leaves to be measured.

// Index loops over a few vectors unroll into registers; iterators over them often do not.
#![allow(clippy::needless_range_loop)]

use std::borrow::Cow;

use fearless_simd::{f64x8, prelude::*, u32x8};

use super::dense::{Lanes, WIDTH, origin};
use super::space::{Metric, Space};
use crate::Matrix;
use crate::memory::room;

/// Rows that are scaled each time they are fetched, so that large ones are held only once.
///
/// A point is a few vectors along the axes, and their padding is zero.
pub struct Points<'a> {
    space: Space,
    /// The rows themselves, unless the cosine has them normalised.
    values: Cow<'a, [f64]>,
    /// For each vector of a point: what stands for NaN, the origin and the weights.
    scaling: Vec<[Lanes; 3]>,
}

impl<'a> Points<'a> {
    /// `data` has passed `check_features`, and the metric is not Manhattan.
    pub fn new(space: &Space, data: Matrix<'a>) -> Self {
        let n_axes = space.n_axes();
        let mut values = Cow::Borrowed(data.values());
        let mut fill = vec![0.0; n_axes];
        if space.metric() == Metric::Cosine {
            let mut units = vec![0.0; data.n_rows() * n_axes];
            for (row, unit) in data.rows().zip(units.chunks_exact_mut(n_axes)) {
                space.embed(row, unit);
            }
            values = Cow::Owned(units);
        } else {
            space.embed(&vec![f64::NAN; n_axes], &mut fill);
        }
        let mut scaling = vec![[Lanes::default(); 3]; n_axes.div_ceil(WIDTH)];
        let parts = [&fill, &origin(space, data), &space.axis_weights()[..n_axes]];
        for (part, values) in parts.into_iter().enumerate() {
            for (axis, &value) in values.iter().enumerate() {
                scaling[axis / WIDTH][part].0[axis % WIDTH] = value;
            }
        }
        Self { space: space.clone(), values, scaling }
    }

    pub fn n_rows(&self) -> usize {
        self.values.len() / self.n_axes()
    }

    #[inline(always)]
    pub fn n_axes(&self) -> usize {
        self.space.n_axes()
    }

    /// The number of vectors in a point.
    #[inline(always)]
    pub fn point_len(&self) -> usize {
        self.scaling.len()
    }

    /// Writes the point of one of the rows.
    #[inline(always)]
    pub fn fetch<S: Simd>(&self, simd: S, row: usize, point: &mut [Lanes]) {
        // The last vector reaches into the next row, whose values get no weight.
        let values = &self.values[row * self.n_axes()..];
        if values.len() >= self.point_len() * WIDTH {
            return self.scale(simd, values, point);
        }
        let mut padded = values.to_vec();
        padded.resize(self.point_len() * WIDTH, 0.0);
        self.scale(simd, &padded, point);
    }

    /// Writes the point of any other row.
    #[inline(always)]
    pub fn place_query<S: Simd>(
        &self,
        simd: S,
        row: &[f64],
        buffer: &mut Vec<f64>,
        point: &mut [Lanes],
    ) {
        let embedded = room(buffer, self.point_len() * WIDTH);
        self.space.embed(row, embedded);
        self.scale(simd, embedded, point);
    }

    #[inline(always)]
    fn scale<S: Simd>(&self, simd: S, values: &[f64], point: &mut [Lanes]) {
        let vectors = values.as_chunks().0.iter().zip(&self.scaling);
        for (out, (values, [fill, origin, weight])) in point.iter_mut().zip(vectors) {
            let values = f64x8::load_array_ref(simd, values);
            let filled = values.simd_eq(values).select(values, fill.load(simd));
            out.store((filled - origin.load(simd)) * weight.load(simd));
        }
    }
}

/// Eight of the points in a buffer.
#[derive(Clone, Copy)]
pub struct Eight<'a> {
    buffer: &'a [Lanes],
    /// Each is at least `len` before the end of the buffer.
    starts: [u32; WIDTH],
    len: usize,
}

impl<'a> Eight<'a> {
    /// The points with these `numbers` in a buffer of points of `len` vectors.
    #[inline(always)]
    pub fn new<S: Simd>(buffer: &'a [Lanes], len: usize, numbers: u32x8<S>) -> Self {
        let starts = numbers * len as u32;
        // One check for all eight: checking each took a third of the time.
        assert!(len <= buffer.len() && starts.simd_le((buffer.len() - len) as u32).all_true());
        Self { buffer, starts: starts.into(), len }
    }

    /// One point, eight times.
    #[inline(always)]
    pub fn repeating(buffer: &'a [Lanes], len: usize, number: usize) -> Self {
        Self { buffer: &buffer[number * len..][..len], starts: [0; WIDTH], len }
    }

    /// The points from `first` on, with `last` in place of any beyond it.
    #[inline(always)]
    pub fn run<S: Simd>(
        simd: S,
        buffer: &'a [Lanes],
        len: usize,
        first: usize,
        last: usize,
    ) -> Self {
        let lanes = u32x8::simd_from(simd, [0, 1, 2, 3, 4, 5, 6, 7]);
        Self::new(buffer, len, (lanes + first as u32).min(last as u32))
    }

    #[inline(always)]
    fn point(&self, lane: usize) -> &'a [Lanes] {
        let start = self.starts[lane] as usize;
        // SAFETY: every constructor has checked that this range is in the buffer.
        unsafe { self.buffer.get_unchecked(start..start + self.len) }
    }

    /// The gap to the point in the same lane. It does not depend on the lane, or on the order.
    #[inline(always)]
    pub fn gaps<S: Simd>(&self, simd: S, others: &Self) -> f64x8<S> {
        assert!(self.len == others.len);
        let mut halves = [f64x8::splat(simd, 0.0); 2];
        for half in 0..2 {
            let (mut pairs, mut sums) =
                ([(self.buffer, self.buffer); 4], [f64x8::splat(simd, 0.0); 4]);
            for pair in 0..4 {
                pairs[pair] = (self.point(4 * half + pair), others.point(4 * half + pair));
            }
            for vector in 0..self.len {
                for pair in 0..4 {
                    let difference =
                        pairs[pair].0[vector].load(simd) - pairs[pair].1[vector].load(simd);
                    sums[pair] = difference.mul_add(difference, sums[pair]);
                }
            }
            halves[half] =
                add_neighbours(add_neighbours(sums[0], sums[1]), add_neighbours(sums[2], sums[3]));
        }
        add_neighbours(halves[0], halves[1])
    }
}

/// The sums of adjacent lanes: of `a`, and then of `b`.
#[inline(always)]
fn add_neighbours<S: Simd>(a: f64x8<S>, b: f64x8<S>) -> f64x8<S> {
    a.unzip_low(b) + a.unzip_high(b)
}
