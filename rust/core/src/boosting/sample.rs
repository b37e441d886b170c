//! The rows and features that one tree is grown on, copied into a compact form.
//!
//! A row is drawn with a chance in proportion to the size of its gradient and hessian, and is
//! weighted by the inverse of that chance. This is minimal variance sampling (Ibragimov and Gusev,
//! 2019). With a rare class, a small sample holds nearly every row that matters.

use fearless_simd::{f32x16, mask8x64, prelude::*, u8x64};

use super::bins::{BYTES, BinnedTable, TILE, WIDTH};
use super::settings::Settings;
use super::sums::{Sums, Units};
use crate::memory::refill;
use crate::random::{Random, uniform_lanes};

/// The features whose bins of one row lie side by side.
pub(super) const PANEL: usize = WIDTH;

/// Each padded row's derivatives of the loss, which are 0 for a row that is not trained on.
#[derive(Default)]
pub(super) struct Derivatives {
    pub gradients: Vec<f32>,
    pub hessians: Vec<f32>,
}

#[derive(Default)]
pub(super) struct Sample {
    /// The table's features, by falling number of bins. Each run of [`PANEL`] is a panel.
    pub features: Vec<u32>,
    /// Each sampled row's weighted derivatives.
    pub sums: Vec<Sums>,
    pub units: Units,
    /// A bit for each row of the table.
    drawn: Vec<u64>,
    gradients: Vec<f32>,
    hessians: Vec<f32>,
    /// The room for the rows of one column or panel.
    stride: usize,
    columns: Vec<u8>,
    panels: Vec<[u8; PANEL]>,
}

impl Sample {
    #[inline(always)]
    pub fn draw<S: Simd>(
        &mut self,
        simd: S,
        table: &BinnedTable,
        derivatives: &Derivatives,
        settings: &Settings,
        random: &mut Random,
    ) {
        self.draw_features(table, settings.feature_share, random);
        let n_rows = self.draw_rows(simd, derivatives, settings, random.next() as u32);
        self.round(simd, n_rows);
        self.copy_bins(simd, table);
    }

    /// The sampled rows' bins of the feature at `position` in `features`.
    pub fn column(&self, position: usize) -> &[u8] {
        &self.columns[position * self.stride..][..self.sums.len()]
    }

    /// Each sampled row's bins of one panel of features.
    pub fn panel(&self, panel: usize) -> &[[u8; PANEL]] {
        &self.panels[panel * self.stride..][..self.sums.len()]
    }

    fn draw_features(&mut self, table: &BinnedTable, share: f32, random: &mut Random) {
        let n_features = table.features.len();
        let count = ((n_features as f32 * share).ceil() as usize).clamp(1, n_features);
        self.features.clear();
        self.features.extend(0..n_features as u32);
        for place in 0..count {
            self.features.swap(place, place + random.below(n_features - place));
        }
        self.features.truncate(count);
        self.features.sort_unstable_by_key(|&feature| {
            (std::cmp::Reverse(table.features[feature as usize].n_bins), feature)
        });
    }

    /// Fills `drawn`, `gradients` and `hessians`, and returns the number of rows.
    #[inline(always)]
    fn draw_rows<S: Simd>(
        &mut self,
        simd: S,
        derivatives: &Derivatives,
        settings: &Settings,
        key: u32,
    ) -> usize {
        let gradients = derivatives.gradients.as_chunks::<WIDTH>().0;
        let hessians = derivatives.hessians.as_chunks::<WIDTH>().0;
        let mut total = f32x16::splat(simd, 0.0);
        for (&gradient, &hessian) in gradients.iter().zip(hessians) {
            total += f32x16::simd_from(simd, gradient).abs() + f32x16::simd_from(simd, hessian);
        }
        let scale = (settings.sample_size / sum_lanes(total)).min(f32::MAX);

        refill(&mut self.drawn, derivatives.gradients.len() / BYTES, 0);
        let mut n_rows = 0;
        for vector in 0..gradients.len() {
            if self.gradients.len() < n_rows + WIDTH {
                self.gradients.resize(2 * n_rows + TILE, 0.0);
                self.hessians.resize(2 * n_rows + TILE, 0.0);
            }
            let gradient = f32x16::simd_from(simd, gradients[vector]);
            let hessian = f32x16::simd_from(simd, hessians[vector]);
            let chance = ((gradient.abs() + hessian) * scale).min(settings.max_chance);
            let lots = uniform_lanes(simd, key.wrapping_add((vector * WIDTH) as u32));
            let drawn = lots.simd_lt(chance);
            let weight = f32x16::splat(simd, 1.0) / chance;
            (gradient * weight).compress(drawn).store_slice(&mut self.gradients[n_rows..][..WIDTH]);
            (hessian * weight).compress(drawn).store_slice(&mut self.hessians[n_rows..][..WIDTH]);
            let bits = drawn.to_bitmask();
            self.drawn[vector * WIDTH / BYTES] |= bits << (vector * WIDTH % BYTES);
            n_rows += bits.count_ones() as usize;
        }
        n_rows
    }

    /// Turns the derivatives into integers, in units so large that no sum of them overflows.
    #[inline(always)]
    fn round<S: Simd>(&mut self, simd: S, n_rows: usize) {
        let (gradients, hessians) = (&self.gradients[..n_rows], &self.hessians[..n_rows]);
        self.units = Units::new(sum_sizes(simd, gradients), sum_sizes(simd, hessians), n_rows);
        self.sums.resize(n_rows, Sums::default());
        for ((sums, &gradient), &hessian) in self.sums.iter_mut().zip(gradients).zip(hessians) {
            *sums = self.units.round(gradient, hessian);
        }
    }

    #[inline(always)]
    fn copy_bins<S: Simd>(&mut self, simd: S, table: &BinnedTable) {
        let (n_rows, n_panels) = (self.sums.len(), self.features.len().div_ceil(PANEL));
        // An odd number of cache lines keeps the columns from evicting each other.
        let stride = ((n_rows.div_ceil(BYTES) + 1) | 1) * BYTES;
        self.stride = stride;
        if self.panels.len() < n_panels * stride {
            self.columns.resize(n_panels * PANEL * stride, 0);
            self.panels.resize(n_panels * stride, [0; PANEL]);
        }
        let mut filled = 0;
        for (tile, drawn) in table.tiles().zip(self.drawn.as_chunks::<{ TILE / BYTES }>().0) {
            for (column, &feature) in self.columns.chunks_exact_mut(stride).zip(&self.features) {
                let (bins, mut end) = (&tile[feature as usize].0, filled);
                for vector in 0..TILE / BYTES {
                    u8x64::simd_from(simd, bins[vector])
                        .compress(mask8x64::from_bitmask(simd, drawn[vector]))
                        .store_slice(&mut column[end..][..BYTES]);
                    end += drawn[vector].count_ones() as usize;
                }
            }
            filled += drawn.iter().map(|bits| bits.count_ones() as usize).sum::<usize>();
        }
        for panel in 0..n_panels {
            let columns = &self.columns[panel * PANEL * stride..];
            let rows = self.panels[panel * stride..].as_flattened_mut();
            for start in (0..n_rows).step_by(BYTES) {
                transpose(simd, &columns[start..], stride, &mut rows[start * PANEL..]);
            }
        }
    }
}

/// Turns a vector of each of a panel's columns into as many rows, by four perfect shuffles.
#[inline(always)]
fn transpose<S: Simd>(simd: S, columns: &[u8], stride: usize, rows: &mut [u8]) {
    let mut vectors = [u8x64::splat(simd, 0); PANEL];
    for column in 0..PANEL {
        vectors[column] = u8x64::from_slice(simd, &columns[column * stride..][..BYTES]);
    }
    for _ in 0..PANEL.ilog2() {
        let before = vectors;
        for pair in 0..PANEL / 2 {
            (vectors[2 * pair], vectors[2 * pair + 1]) =
                before[pair].interleave(before[pair + PANEL / 2]);
        }
    }
    for vector in 0..PANEL {
        vectors[vector].store_slice(&mut rows[vector * BYTES..][..BYTES]);
    }
}

#[inline(always)]
fn sum_sizes<S: Simd>(simd: S, values: &[f32]) -> f32 {
    let (vectors, rest) = values.as_chunks::<WIDTH>();
    let mut total = f32x16::splat(simd, 0.0);
    for &vector in vectors {
        total += f32x16::simd_from(simd, vector).abs();
    }
    sum_lanes(total) + rest.iter().map(|value| value.abs()).sum::<f32>()
}

/// Adds in the same order on every instruction set.
#[inline(always)]
fn sum_lanes<S: Simd>(lanes: f32x16<S>) -> f32 {
    <[f32; WIDTH]>::from(lanes).iter().sum()
}
