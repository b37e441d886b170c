//! From a table's numbers and category codes to bounded features.

use serde::Deserialize;

use super::tile::{PerRow, TILE, bounded};
use crate::state::{Vector, indices, runs};
use crate::{Executor, Matrix, Result, ensure};

/// Beyond this the squashed value is the bound itself in float32.
const SATURATED: f64 = 1e12;

/// Features that scale a column come first, then those that look its value up.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FeatureState<'a> {
    #[serde(borrow)]
    pub scaled_columns: Vector<'a, i64>,
    pub centres: Vector<'a>,
    pub factors: Vector<'a>,
    /// Scaled numbers are squashed into ±this, so that no outlier dominates a distance or a sum.
    pub bound: f64,
    pub lookup_columns: Vector<'a, i64>,
    pub table_offsets: Vector<'a, i64>,
    /// Each table holds the feature for a missing value, then for codes 0, 1 and so on.
    /// Its last entry stands for every later code.
    pub tables: Vector<'a>,
}

enum Recipe {
    Scale { centre: f64, factor: f64 },
    LookUp(Vec<f64>),
}

pub struct Features {
    n_columns: usize,
    bound: f64,
    recipes: Vec<(usize, Recipe)>,
}

impl Features {
    pub fn new(state: &FeatureState, n_columns: usize) -> Result<Self> {
        let FeatureState { centres, factors, bound, .. } = *state;
        ensure!((1.0..=100.0).contains(&bound), "the features' bound is out of range");
        let scaled = indices(&state.scaled_columns, n_columns, "a feature's column")?;
        let looked_up = indices(&state.lookup_columns, n_columns, "a feature's column")?;
        ensure!(
            [centres.len(), factors.len()] == [scaled.len(); 2]
                && centres.iter().all(|centre| centre.is_finite())
                && factors.iter().all(|factor| factor.is_normal()),
            "each scaled feature needs a finite centre and factor"
        );
        let tables = bounded(&state.tables, "a feature's table")?;
        let tables = runs(&state.table_offsets, looked_up.len(), tables.len())?
            .into_iter()
            .map(|run| Recipe::LookUp(tables[run].into()));
        let scales = centres
            .iter()
            .zip(factors.0)
            .map(|(&centre, &factor)| Recipe::Scale { centre, factor });
        let recipes: Vec<_> =
            scaled.into_iter().chain(looked_up).zip(scales.chain(tables)).collect();
        ensure!(!recipes.is_empty(), "a committee needs at least one feature");
        Ok(Self { n_columns, bound, recipes })
    }

    pub fn n_columns(&self) -> usize {
        self.n_columns
    }

    pub fn n_features(&self) -> usize {
        self.recipes.len()
    }

    /// Fills one entry of `tile` per feature from at most a tile of checked rows.
    #[inline(always)]
    pub(super) fn derive(&self, rows: Matrix, tile: &mut [PerRow<f32>]) {
        let mut values = [0.0; TILE];
        for ((column, recipe), features) in self.recipes.iter().zip(tile) {
            for lane in 0..rows.n_rows().min(TILE) {
                values[lane] = rows.values()[lane * self.n_columns + column];
            }
            match recipe {
                Recipe::Scale { centre, factor } => {
                    for lane in 0..TILE {
                        let value = values[lane];
                        let scaled = ((value - centre) * factor).clamp(-SATURATED, SATURATED);
                        let squashed = self.bound * scaled / (self.bound + scaled.abs());
                        features[lane] = if value.is_nan() { 0.0 } else { squashed as f32 };
                    }
                }
                Recipe::LookUp(table) => {
                    for lane in 0..rows.n_rows().min(TILE) {
                        let value = values[lane];
                        let entry = usize::from(!value.is_nan()) + value as u16 as usize;
                        features[lane] = table[entry.min(table.len() - 1)] as f32;
                    }
                }
            }
        }
    }

    /// Writes the features of any number of rows, row by row, for training.
    pub fn transform(&self, rows: Matrix, output: &mut [f32], executor: &Executor) -> Result<()> {
        rows.check_features(self.n_columns)?;
        let width = self.n_features();
        ensure!(
            rows.n_rows().checked_mul(width) == Some(output.len()),
            "the output has the wrong size"
        );
        let scratch = || vec![[0.0; TILE]; width];
        executor.run(
            output.chunks_mut(TILE * width).enumerate(),
            scratch,
            |tile, (task, output)| {
                self.derive(rows.slice(task * TILE..task * TILE + output.len() / width), tile);
                for (lane, row) in output.chunks_exact_mut(width).enumerate() {
                    row.iter_mut().zip(tile.iter()).for_each(|(out, feature)| *out = feature[lane]);
                }
            },
        )
    }
}
