//! Squared gaps in float64 between chosen pairs of points: what a filter leaves to be measured.

// Index loops over a few vectors unroll into registers; iterators over them often do not.
#![allow(clippy::needless_range_loop)]

use std::borrow::Cow;

use fearless_simd::{f64x8, prelude::*, u32x8};

use super::dense::{Lanes, WIDTH, origin};
use super::space::{Metric, Space};
use crate::Matrix;
use crate::memory::room;
use crate::simd::has_wide_registers;

pub const LANES: [u32; WIDTH] = [0, 1, 2, 3, 4, 5, 6, 7];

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
    pub fn fetch<'p, S: Simd>(
        &self,
        simd: S,
        row: usize,
        point: impl IntoIterator<Item = &'p mut Lanes>,
    ) {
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
    fn scale<'p, S: Simd>(
        &self,
        simd: S,
        values: &[f64],
        point: impl IntoIterator<Item = &'p mut Lanes>,
    ) {
        let vectors = values.as_chunks().0.iter().zip(&self.scaling);
        for (out, (values, [fill, origin, weight])) in point.into_iter().zip(vectors) {
            let values = f64x8::load_array_ref(simd, values);
            let filled = values.simd_eq(values).select(values, fill.load(simd));
            out.store((filled - origin.load(simd)) * weight.load(simd));
        }
    }
}

/// One vector of each of eight points. Points lie *side by side* in `point_len` of these.
pub type Abreast = [Lanes; WIDTH];

/// Eight of the points in a buffer, whose vectors are `STRIDE` apart.
#[derive(Clone, Copy)]
pub struct Eight<'a, const STRIDE: usize> {
    buffer: &'a [Lanes],
    /// From each, `len` vectors are in the buffer.
    starts: [u32; WIDTH],
    len: usize,
}

impl<'a> Eight<'a, 1> {
    /// The points with these `numbers`, of those that follow each other in `buffer`.
    #[inline(always)]
    pub fn among<S: Simd>(buffer: &'a [Lanes], len: usize, numbers: u32x8<S>) -> Self {
        Self::checked(buffer, len, numbers * len as u32)
    }

    /// One such point, eight times.
    #[inline(always)]
    pub fn repeating(buffer: &'a [Lanes], len: usize, number: usize) -> Self {
        Self { buffer: &buffer[number * len..][..len], starts: [0; WIDTH], len }
    }
}

impl<'a> Eight<'a, WIDTH> {
    /// The points that lie side by side at one position.
    #[inline(always)]
    pub fn abreast(buffer: &'a [Abreast], len: usize, position: usize) -> Self {
        Self { buffer: buffer[position * len..][..len].as_flattened(), starts: LANES, len }
    }

    /// The points at these `positions` and `lanes`.
    #[inline(always)]
    pub fn at<S: Simd>(
        buffer: &'a [Abreast],
        len: usize,
        positions: u32x8<S>,
        lanes: u32x8<S>,
    ) -> Self {
        Self::checked(buffer.as_flattened(), len, positions * (len * WIDTH) as u32 + lanes)
    }
}

impl<'a, const STRIDE: usize> Eight<'a, STRIDE> {
    /// One check for all eight: checking each took a third of the time.
    #[inline(always)]
    fn checked<S: Simd>(buffer: &'a [Lanes], len: usize, starts: u32x8<S>) -> Self {
        let reach = (len - 1) * STRIDE;
        assert!(
            len > 0
                && reach < buffer.len()
                && starts.simd_lt((buffer.len() - reach) as u32).all_true()
        );
        Self { buffer, starts: starts.into(), len }
    }

    /// The gap to the point in the same lane. It does not depend on the lane, or on the order.
    #[inline(always)]
    pub fn gaps<S: Simd, const OTHER: usize>(&self, simd: S, others: &Eight<OTHER>) -> f64x8<S> {
        let [a, b, c, d, e, f, g, h] = if has_wide_registers(simd) {
            self.sums::<S, OTHER, WIDTH>(simd, others, 0)
        } else {
            let [a, b, c, d] = self.sums(simd, others, 0);
            let [e, f, g, h] = self.sums(simd, others, WIDTH / 2);
            [a, b, c, d, e, f, g, h]
        };
        let low = fold::<S, 2>(fold::<S, 1>(a, b), fold::<S, 1>(c, d));
        fold::<S, 2>(low, fold::<S, 2>(fold::<S, 1>(e, f), fold::<S, 1>(g, h)))
    }

    /// The squared differences of `N` pairs from lane `first` on, summed over their vectors.
    #[inline(always)]
    fn sums<S: Simd, const OTHER: usize, const N: usize>(
        &self,
        simd: S,
        others: &Eight<OTHER>,
        first: usize,
    ) -> [f64x8<S>; N] {
        let (mut sums, mut pairs) = ([f64x8::splat(simd, 0.0); N], [(self.buffer, self.buffer); N]);
        for pair in 0..N {
            pairs[pair] = (self.point(first + pair), others.point(first + pair));
        }
        for vector in 0..self.len.min(others.len) {
            for pair in 0..N {
                let (own, other) = pairs[pair];
                // SAFETY: every constructor has checked that each point has `len` vectors.
                let (own, other) = unsafe {
                    (own.get_unchecked(vector * STRIDE), other.get_unchecked(vector * OTHER))
                };
                let difference = own.load(simd) - other.load(simd);
                sums[pair] = difference.mul_add(difference, sums[pair]);
            }
        }
        sums
    }

    /// The buffer from one lane's point on.
    #[inline(always)]
    fn point(&self, lane: usize) -> &'a [Lanes] {
        // SAFETY: every constructor has checked that each start is in the buffer.
        unsafe { self.buffer.get_unchecked(self.starts[lane] as usize..) }
    }
}

/// Adds up neighbouring runs of `RUN` lanes in two vectors. Sums of single lanes take turns between
/// `a` and `b`; those of longer runs come from `a` first. These are the shuffles that cost least.
#[inline(always)]
fn fold<S: Simd, const RUN: usize>(a: f64x8<S>, b: f64x8<S>) -> f64x8<S> {
    let (simd, both) = (a.simd, [a.to_array(), b.to_array()]);
    let [mut even, mut odd] = [[0.0; WIDTH]; 2];
    for lane in 0..WIDTH {
        let (source, place) = if RUN == 1 {
            (lane % 2, lane / 2 * 2)
        } else {
            (lane / 4, lane % 4 / 2 * 4 + lane % 2)
        };
        (even[lane], odd[lane]) = (both[source][place], both[source][place + RUN]);
    }
    f64x8::simd_from(simd, even) + f64x8::simd_from(simd, odd)
}
