//! A row's nearest training rows inside and outside the committee's class.
//!
//! Each side gives equally many, so the rare side is never crowded out.

use serde::Deserialize;

use crate::geometry::{Metric, Space};
use crate::neighbours::{Index, Neighbour, Searcher};
use crate::simd::Level;
use crate::state::Vector;
use crate::{Executor, Matrix, Result, ensure};

const MAX_DEPTH: usize = 100;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RegionState<'a> {
    /// The training rows outside the class, then those inside it.
    #[serde(borrow)]
    pub points: Matrix<'a>,
    pub n_outside: usize,
    /// Each member's out-of-bag loss on each row, in [0, 1].
    pub losses: Matrix<'a>,
    /// The OWA weights of one side's neighbours, nearest first.
    pub owa_weights: Vector<'a>,
    /// Added to every distance, so that a duplicate row is strong evidence but not proof.
    pub floor: f64,
}

pub struct Region {
    sides: [Index; 2],
    losses: Vec<f64>,
    n_members: usize,
    owa_weights: Vec<f64>,
    floor: f64,
}

impl Region {
    pub fn new(state: &RegionState, executor: &Executor) -> Result<Self> {
        let RegionState { points, n_outside, losses, owa_weights: Vector(owa_weights), floor } =
            *state;
        let in_unit_range = |values: &[f64]| values.iter().all(|value| (0.0..=1.0).contains(value));
        ensure!(
            losses.n_rows() == points.n_rows() && in_unit_range(losses.values()),
            "each row of the selection set needs losses in [0, 1]"
        );
        let depth = owa_weights.len();
        ensure!(
            (1..=MAX_DEPTH.min(n_outside).min(points.n_rows().saturating_sub(n_outside)))
                .contains(&depth)
                && in_unit_range(owa_weights)
                && (1e-9..=1.0).contains(&floor),
            "the region's size, weights or floor are out of range"
        );
        let space = Space::unscaled(Metric::Euclidean, points.n_cols())?;
        let side = |rows| Index::of_rows(&space, points, rows, depth, executor);
        Ok(Self {
            sides: [side(0..n_outside)?, side(n_outside..points.n_rows())?],
            losses: losses.values().into(),
            n_members: losses.n_cols(),
            owa_weights: owa_weights.into(),
            floor,
        })
    }

    pub(super) fn n_axes(&self) -> usize {
        self.sides[0].space().n_features()
    }

    pub(super) fn n_members(&self) -> usize {
        self.n_members
    }

    pub(super) fn searchers(&self, level: Level) -> [Searcher<'_>; 2] {
        self.sides.each_ref().map(|index| Searcher::new(index, level))
    }

    /// Writes each member's mean loss over the region, in which nearer rows count more, and
    /// returns the log ratio of the two sides' lower approximations.
    ///
    /// A side's lower approximation is a soft minimum of the distances to the other side, over the
    /// constant that turns distances into similarities. That constant cancels in the ratio.
    #[inline(always)]
    pub(super) fn weigh(&self, sides: [&[Neighbour]; 2], losses: &mut [f64]) -> f64 {
        let (mut distances, mut total) = ([self.floor; 2], 0.0);
        losses.fill(0.0);
        for (side, soft_minimum) in sides.into_iter().zip(&mut distances) {
            for (neighbour, owa_weight) in side.iter().zip(&self.owa_weights) {
                let distance = neighbour.gap.sqrt();
                *soft_minimum += owa_weight * distance;
                let closeness = (distance + self.floor).powi(2).recip();
                total += closeness;
                let own = &self.losses[neighbour.row as usize * self.n_members..];
                losses.iter_mut().zip(own).for_each(|(loss, own)| *loss += closeness * own);
            }
        }
        losses.iter_mut().for_each(|loss| *loss /= total);
        (distances[0] / distances[1]).ln()
    }
}
