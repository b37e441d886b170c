//! Points rounded to a 16-bit grid that fills a ball.
//!
//! Telling the nearest of a bag's instances from the second takes every step that 32 bits allow. So
//! unlike the grids of `grid`, this one halves its gaps and keeps them unsigned, and it measures
//! what each point loses rather than assume the worst.
//!
//! A point outside the ball is first moved to its surface, which never lengthens a difference. So
//! the grid distance of two points is at most their true distance in steps plus the slack of their
//! rounding, and at least that distance less the slack and how far they were moved.

// Index loops over a few vectors unroll into registers; iterators over them often do not.
#![allow(clippy::needless_range_loop)]

use std::ops::Range;

use fearless_simd::{dispatch, f64x8, prelude::*, u32x16};

use super::dense::{self, Lanes};
use super::grid::ROUNDER;
use super::kernels::{self, AxisPair, PANEL, WIDTH};
use super::points::Points;
use crate::memory::room;
use crate::{Executor, Result, zeros};

/// The radius in steps. A coordinate fits 16 bits, and half of a squared gap 31.
const RADIUS: f64 = 32_000.0;
/// With more axes, rounding could carry a point too far beyond the radius.
pub const MAX_AXES: usize = 1 << 20;
/// Rows sampled to find the radius.
const SAMPLE: usize = 256;
/// The own term of an empty lane: beyond any half gap, with room for a probe's term.
const EMPTY: u32 = 3 << 30;

/// Rows on the grid, in panels for [`kernels::partial_gaps`].
pub struct Ball<'a> {
    pub points: Points<'a>,
    /// Steps per unit of distance.
    pub steps: f64,
    /// For each panel, the lanes whose rows lay outside the ball.
    pub strays: Vec<u32>,
    /// The farthest that rounding moved a row, in steps.
    error: f64,
    n_pairs: usize,
    panels: Vec<AxisPair>,
    own_terms: Vec<[[i32; WIDTH]; 2]>,
}

/// Queries, both exact and on the grid.
#[derive(Default)]
pub struct Probes {
    pub points: Vec<Lanes>,
    /// How far each was moved to reach the ball, in steps.
    pub excursions: Vec<f64>,
    /// The farthest that rounding moved one of them.
    error: f64,
    operands: Vec<[i16; 2]>,
    own_terms: Vec<u32>,
    embedded: Vec<f64>,
    cell: Vec<i16>,
}

impl Probes {
    /// Whether most of these lay outside the ball, where the grid bounds too loosely to be of use.
    pub fn are_astray(&self, rows: Range<usize>) -> bool {
        2 * self.excursions[rows.clone()].iter().filter(|&&steps| steps > 0.0).count() > rows.len()
    }
}

impl<'a> Ball<'a> {
    /// `lanes` fills whole panels with rows of `points`, or with nothing.
    pub fn new(points: Points<'a>, lanes: &[Option<usize>], executor: &Executor) -> Result<Self> {
        const PANELS_PER_TASK: usize = 8;
        let (level, n_axes, n_panels) = (executor.level, points.n_axes(), lanes.len() / PANEL);
        let steps = RADIUS / dispatch!(level, simd => radius(simd, &points));
        let n_pairs = n_axes.div_ceil(2);
        let mut panels: Vec<AxisPair> = zeros(n_panels * n_pairs)?;
        let mut own_terms = vec![[[EMPTY as i32; WIDTH]; 2]; n_panels];
        let (mut strays, mut errors) =
            (vec![0; n_panels], vec![0.0; n_panels.div_ceil(PANELS_PER_TASK)]);
        let tasks = (lanes.chunks(PANELS_PER_TASK * PANEL))
            .zip(panels.chunks_mut(PANELS_PER_TASK * n_pairs).zip(&mut errors))
            .zip(own_terms.chunks_mut(PANELS_PER_TASK).zip(strays.chunks_mut(PANELS_PER_TASK)));
        let len = points.point_len();
        executor.run(
            tasks,
            || (vec![Lanes::default(); len], vec![0; len * dense::WIDTH]),
            |(point, cell), ((lanes, (panels, error)), (own_terms, strays))| {
                dispatch!(level, simd => for (place, row) in lanes.iter().enumerate() {
                    let (panel, lane, Some(row)) = (place / PANEL, place % PANEL, *row) else {
                        continue;
                    };
                    points.fetch(simd, row, point.iter_mut());
                    let rounded = round(simd, point, steps, cell);
                    kernels::store(&mut panels[panel * n_pairs..][..n_pairs], lane, cell);
                    own_terms[panel].as_flattened_mut()[lane] = rounded.own_term as i32;
                    strays[panel] |= u32::from(rounded.excursion > 0.0) << lane;
                    *error = rounded.error.max(*error);
                });
            },
        )?;
        let error = errors.into_iter().fold(0.0, f64::max);
        Ok(Self { points, steps, strays, error, n_pairs, panels, own_terms })
    }

    /// What rounding can add to, or take from, the distance of a row and one of `probes`, in steps.
    #[inline(always)]
    pub fn slack(&self, probes: &Probes) -> f32 {
        /// Covers the rounding of such a distance in float32.
        const MARGIN: f64 = 0.05;
        (self.error + probes.error + MARGIN) as f32
    }

    /// Appends `row` to the first `count` of `probes`.
    #[inline(always)]
    pub fn add_probe<S: Simd>(&self, simd: S, row: &[f64], count: usize, probes: &mut Probes) {
        let len = self.points.point_len();
        let point = &mut room(&mut probes.points, (count + 1) * len)[count * len..];
        self.points.place_query(simd, row, &mut probes.embedded, point);
        // The grid is symmetric, so the cell of the opposite point is the kernel's operand.
        let cell = room(&mut probes.cell, len * dense::WIDTH);
        let Rounded { own_term, error, excursion } = round(simd, point, -self.steps, cell);
        probes.error = if count == 0 { error } else { probes.error.max(error) };
        room(&mut probes.operands, (count + 1) * self.n_pairs)[count * self.n_pairs..]
            .copy_from_slice(&cell.as_chunks().0[..self.n_pairs]);
        room(&mut probes.own_terms, count + 1)[count] = own_term;
        room(&mut probes.excursions, count + 1)[count] = excursion;
    }

    /// Half the squared grid gaps, rounded up, from `N` probes to the lanes of a panel.
    #[inline(always)]
    pub fn half_gaps<S: Simd, const N: usize>(
        &self,
        simd: S,
        panel: usize,
        probes: &Probes,
        first: usize,
    ) -> [[u32x16<S>; 2]; N] {
        let n_pairs = self.n_pairs;
        let (all, mut operands) = (&probes.operands[first * n_pairs..], [&[][..]; N]);
        for probe in 0..N {
            operands[probe] = &all[probe * n_pairs..][..n_pairs];
        }
        let pairs = &self.panels[panel * n_pairs..][..n_pairs];
        let sums =
            kernels::partial_gaps::<S, true, N>(simd, pairs, &self.own_terms[panel], operands);
        let (own_terms, mut gaps) =
            (&probes.own_terms[first..][..N], [[u32x16::splat(simd, 0); 2]; N]);
        for probe in 0..N {
            for half in 0..2 {
                gaps[probe][half] = sums[probe][half].bitcast::<u32x16<S>>() + own_terms[probe];
            }
        }
        gaps
    }
}

/// Well beyond nearly all points, so that a few extreme ones do not coarsen the grid.
#[inline(always)]
fn radius<S: Simd>(simd: S, points: &Points) -> f64 {
    let (mut point, mut squares) = (vec![Lanes::default(); points.point_len()], [0.0; SAMPLE]);
    for (draw, square) in squares.iter_mut().enumerate() {
        points.fetch(simd, draw * points.n_rows() / SAMPLE, &mut point);
        *square = squared_length(simd, &point);
    }
    squares.sort_unstable_by(f64::total_cmp);
    let (bulk, full) = (squares[SAMPLE - 1 - SAMPLE / 50], squares[SAMPLE - 1]);
    (1.5 * if bulk > 0.0 { bulk } else { full }.sqrt()).max(1e-100)
}

#[inline(always)]
fn squared_length<S: Simd>(simd: S, point: &[Lanes]) -> f64 {
    let mut sums = f64x8::splat(simd, 0.0);
    for values in point {
        sums += values.load(simd) * values.load(simd);
    }
    sums.reduce_sum()
}

struct Rounded {
    /// Half the cell's squared length, rounded up so that no gap falls below zero.
    own_term: u32,
    /// How far the point was moved to reach the ball, and then by rounding.
    excursion: f64,
    error: f64,
}

/// Writes the cell of `steps` times `point`.
#[inline(always)]
fn round<S: Simd>(simd: S, point: &[Lanes], steps: f64, cell: &mut [i16]) -> Rounded {
    let length = squared_length(simd, point).sqrt() * steps.abs();
    let factor = if length > RADIUS { steps * (RADIUS / length) } else { steps };
    let [mut squares, mut errors] = [f64x8::splat(simd, 0.0); 2];
    for (values, out) in point.iter().zip(cell.as_chunks_mut::<{ dense::WIDTH }>().0) {
        let exact = values.load(simd) * factor;
        let shifted = exact + ROUNDER;
        let whole = shifted - ROUNDER;
        squares += whole * whole;
        errors += (exact - whole) * (exact - whole);
        for lane in 0..dense::WIDTH {
            out[lane] = shifted[lane].to_bits() as i16;
        }
    }
    Rounded {
        own_term: (squares.reduce_sum() as u32).div_ceil(2),
        excursion: (length - RADIUS).max(0.0),
        error: errors.reduce_sum().sqrt(),
    }
}
