//! A member of boosted trees: it bins its inputs, and passes them to a [`Forest`].

use fearless_simd::prelude::*;
use serde::Deserialize;

use super::planes::Planes;
use crate::bitmap::Bitmap;
use crate::boosting::{AtPoints, BYTES, BinTile, Edges, Forest, ForestState, TILE};
use crate::state::{Vector, indices};
use crate::{Result, ensure};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TreeState<'a> {
    /// The input behind each of the forest's features.
    #[serde(borrow)]
    inputs: Vector<'a, i64>,
    edge_counts: Vector<'a, u8>,
    edges: Vector<'a, f32>,
    forest: ForestState,
}

pub struct TreeMember {
    features: Vec<(usize, Edges)>,
    forest: Forest,
}

/// One thread's memory, which grows to what the call needs.
#[derive(Default)]
pub struct TreeWorkspace {
    tile: Vec<BinTile>,
    moved: Vec<Bitmap>,
    tile_scores: Vec<[f32; TILE]>,
    row: Vec<[u8; BYTES]>,
    row_scores: Vec<f32>,
    bins: Vec<u8>,
    sums: Vec<AtPoints>,
    shapley_values: Vec<f64>,
}

impl TreeMember {
    pub fn new(state: &TreeState, n_inputs: usize) -> Result<Self> {
        let inputs = indices(&state.inputs, n_inputs, "a tree's input")?;
        let counts = state.edge_counts.iter().map(|&count| usize::from(count));
        ensure!(
            counts.len() == inputs.len() && counts.clone().sum::<usize>() == state.edges.len(),
            "the trees' edges do not match their inputs"
        );
        let (mut features, mut start) = (Vec::new(), 0);
        for (input, count) in inputs.into_iter().zip(counts) {
            features.push((input, Edges::new(&state.edges[start..start + count])?));
            start += count;
        }
        Ok(Self { forest: Forest::new(&state.forest, features.len())?, features })
    }

    pub fn n_outputs(&self) -> usize {
        self.forest.n_outputs()
    }

    /// Reports the Shapley values of one row, each with its input and output.
    #[inline(always)]
    pub fn attribute<S: Simd>(
        &self,
        simd: S,
        value_of: impl Fn(usize) -> f32,
        work: &mut TreeWorkspace,
        mut report: impl FnMut(usize, usize, f64),
    ) {
        work.bins.clear();
        work.bins.extend(self.features.iter().map(|(input, edges)| edges.bin(value_of(*input))));
        work.shapley_values.resize(self.features.len() * self.n_outputs(), 0.0);
        self.forest.shap().explain(simd, &work.bins, &mut work.sums, &mut work.shapley_values);
        let by_feature = work.shapley_values.chunks_exact(self.n_outputs());
        for ((input, _), values) in self.features.iter().zip(by_feature) {
            values.iter().enumerate().for_each(|(output, &value)| report(*input, output, value));
        }
    }

    #[inline(always)]
    pub fn score<S: Simd>(
        &self,
        simd: S,
        inputs: Planes,
        n_rows: usize,
        outputs: &mut [f32],
        work: &mut TreeWorkspace,
    ) {
        if self.forest.is_faster_by_row(n_rows) {
            work.row.resize(self.features.len().div_ceil(BYTES), [0; BYTES]);
            work.row_scores.resize(self.n_outputs(), 0.0);
            for row in 0..n_rows {
                let bins = work.row.as_flattened_mut();
                for (bin, (input, edges)) in bins.iter_mut().zip(&self.features) {
                    *bin = edges.bin(inputs.get(*input)[row]);
                }
                self.forest.score_row(simd, &work.row, &mut work.row_scores);
                for (plane, &score) in outputs.chunks_mut(inputs.len).zip(&work.row_scores) {
                    plane[row] = score;
                }
            }
            return;
        }
        work.tile.resize(self.features.len(), bytemuck::Zeroable::zeroed());
        work.tile_scores.resize(self.n_outputs(), [0.0; TILE]);
        for (bins, (input, edges)) in work.tile.iter_mut().zip(&self.features) {
            edges.bin_tile(simd, &inputs.get(*input)[..n_rows], bins.0.as_flattened_mut());
        }
        self.forest.score_tile(simd, &work.tile, &mut work.moved, &mut work.tile_scores);
        for (plane, scores) in outputs.chunks_mut(inputs.len).zip(&work.tile_scores) {
            plane.copy_from_slice(&scores[..inputs.len]);
        }
    }
}
