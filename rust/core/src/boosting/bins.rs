//! Features rounded to bytes. Bin 0 is a missing value, and bin 1 + k a value above k edges.

use bytemuck::{Pod, Zeroable};
use fearless_simd::{dispatch, f32x16, i32x16, prelude::*};
use serde::Deserialize;

use crate::{Executor, Matrix, Result, ensure, zeros};

/// The rows that pass through a tree together.
pub const TILE: usize = 256;
/// Floats side by side in a vector.
pub(super) const WIDTH: usize = 16;
/// Bytes side by side in a vector.
pub const BYTES: usize = 64;
const MAX_EDGES: usize = 254;

/// One feature's bins for a tile of rows.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct BinTile(pub [[u8; BYTES]; TILE / BYTES]);

/// Which splits a feature allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FeatureKind {
    Number,
    /// A number with which the score must never fall.
    Rising,
    /// A number with which the score must never rise.
    Falling,
    /// Each bin is a category. A split takes a run of them, or sets one against the rest.
    Category,
}

/// The ascending values at which one feature's bins meet.
#[derive(Clone)]
pub struct Edges(Vec<f32>);

impl Edges {
    pub fn new(edges: &[f32]) -> Result<Self> {
        ensure!(
            edges.len() <= MAX_EDGES && edges.is_sorted() && !edges.iter().any(|e| e.is_nan()),
            "a feature needs at most {MAX_EDGES} edges, in ascending order"
        );
        Ok(Self(edges.into()))
    }

    pub fn n_bins(&self) -> usize {
        self.0.len() + 2
    }

    #[inline(always)]
    pub fn bin(&self, value: f32) -> u8 {
        if value.is_nan() { 0 } else { 1 + self.0.partition_point(|&edge| edge < value) as u8 }
    }

    /// Bins up to a tile of values. Any later values are ignored.
    #[inline(always)]
    pub fn bin_tile<S: Simd>(&self, simd: S, values: &[f32], tile: &mut BinTile) {
        for (bins, run) in tile.0.iter_mut().zip(values.chunks(BYTES)) {
            let mut lanes = [0.0; BYTES];
            lanes[..run.len()].copy_from_slice(run);
            *bins = self.bin_lanes(simd, &lanes);
        }
    }

    /// Counting the edges below a whole vector of values beats searching for each value.
    #[inline(always)]
    fn bin_lanes<S: Simd>(&self, simd: S, values: &[f32; BYTES]) -> [u8; BYTES] {
        let values: [[f32; WIDTH]; BYTES / WIDTH] = bytemuck::cast(*values);
        let mut bins = [i32x16::splat(simd, 1); BYTES / WIDTH];
        for &edge in &self.0 {
            for vector in 0..BYTES / WIDTH {
                let above = f32x16::simd_from(simd, values[vector]).simd_gt(edge);
                bins[vector] = above.select(bins[vector] + 1, bins[vector]);
            }
        }
        let mut bytes = [0; BYTES];
        for vector in 0..BYTES / WIDTH {
            let missing = f32x16::simd_from(simd, values[vector]).is_nan();
            let bins: [i32; WIDTH] = missing.select(i32x16::splat(simd, 0), bins[vector]).into();
            for lane in 0..WIDTH {
                bytes[vector * WIDTH + lane] = bins[lane] as u8;
            }
        }
        bytes
    }
}

pub(super) struct Feature {
    pub kind: FeatureKind,
    pub n_bins: usize,
    pub has_missing: bool,
}

/// The training rows. Each tile holds every feature, and the last tile is padded.
pub struct BinnedTable {
    pub(super) features: Vec<Feature>,
    bins: Vec<BinTile>,
    n_rows: usize,
}

impl BinnedTable {
    /// `values` has one row for each feature.
    pub fn new(
        values: Matrix<f32>,
        edges: &[Edges],
        kinds: &[FeatureKind],
        executor: &Executor,
    ) -> Result<Self> {
        let (n_features, n_rows, level) = (values.n_rows(), values.n_cols(), executor.level);
        ensure!(
            [edges.len(), kinds.len()] == [n_features; 2] && n_features > 0,
            "each feature needs its edges and its kind"
        );
        ensure!((1..1 << 30).contains(&n_rows), "the booster takes from 1 to 2^30 rows");
        let mut bins: Vec<BinTile> = zeros(n_rows.div_ceil(TILE) * n_features)?;
        executor.run(
            bins.chunks_mut(n_features).enumerate(),
            || (),
            |_, (tile, bins)| {
                dispatch!(level, simd => for feature in 0..n_features {
                    let values = &values.row(feature)[tile * TILE..];
                    edges[feature].bin_tile(simd, values, &mut bins[feature]);
                })
            },
        )?;
        let features = (0..n_features).map(|feature| Feature {
            kind: kinds[feature],
            n_bins: edges[feature].n_bins(),
            has_missing: values.row(feature).iter().fold(false, |any, value| any | value.is_nan()),
        });
        Ok(Self { features: features.collect(), bins, n_rows })
    }

    pub fn n_rows(&self) -> usize {
        self.n_rows
    }

    pub(super) fn n_padded_rows(&self) -> usize {
        self.n_rows.next_multiple_of(TILE)
    }

    pub(super) fn tiles(&self) -> std::slice::ChunksExact<'_, BinTile> {
        self.bins.chunks_exact(self.features.len())
    }
}
