//! The training rows, with each feature rounded to a byte.

use bytemuck::{Pod, Zeroable};
use fearless_simd::dispatch;
use serde::Deserialize;

use super::edges::Edges;
use crate::{Executor, Matrix, Result, ensure, zeros};

/// The rows that pass through a tree together.
pub const TILE: usize = crate::bitmap::ROWS;
/// Floats side by side in a vector.
pub(super) const WIDTH: usize = 16;
/// Bytes side by side in a vector.
pub const BYTES: usize = 64;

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
                    edges[feature].bin_tile(simd, values, bins[feature].0.as_flattened_mut());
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
