//! From a table's numbers and category codes to bounded features. NaN is a missing feature.

use foldhash::HashMap;
use serde::Deserialize;

use super::planes::bounded;
use crate::state::{Vector, indices, runs};
use crate::{Executor, Matrix, Result, ensure};

/// Beyond this the squashed value is the bound itself in float32.
const SATURATED: f64 = 1e12;

/// Features that scale a column come first, then those that look up one value, then two.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FeatureState<'a> {
    #[serde(borrow)]
    scaled_columns: Vector<'a, i64>,
    centres: Vector<'a>,
    factors: Vector<'a>,
    /// Scaled numbers are squashed into ±this, so that no outlier dominates a distance or a sum.
    bound: f64,
    lookup_columns: Vector<'a, i64>,
    table_offsets: Vector<'a, i64>,
    /// Each table holds the feature for a missing value, then for codes 0, 1 and so on.
    /// Its last entry stands for every later code.
    tables: Vector<'a>,
    pairs: Vec<PairState<'a>>,
}

/// A feature for each combination of two columns' values. Any other combination gets 0.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PairState<'a> {
    columns: [usize; 2],
    #[serde(borrow)]
    combinations: Matrix<'a, f32>,
    features: Vector<'a, f32>,
}

enum Recipe {
    Scale { centre: f64, factor: f64 },
    LookUp(Vec<f32>),
    Pair { second: usize, features: HashMap<u64, f32> },
}

pub struct Features {
    n_columns: usize,
    bound: f64,
    recipes: Vec<(usize, Recipe)>,
}

/// Equal values get equal keys, whatever the sign of a zero or the bits of a NaN.
#[inline(always)]
fn pair_key(values: [f32; 2]) -> u64 {
    let [first, second] = values.map(|v| if v.is_nan() { u32::MAX } else { (v + 0.0).to_bits() });
    (u64::from(first) << 32) | u64::from(second)
}

impl Features {
    pub fn new(state: &FeatureState, n_columns: usize) -> Result<Self> {
        let FeatureState { centres, factors, bound, tables, .. } = *state;
        let scaled = indices(&state.scaled_columns, n_columns, "a feature's column")?;
        let looked_up = indices(&state.lookup_columns, n_columns, "a feature's column")?;
        ensure!(
            [centres.len(), factors.len()] == [scaled.len(); 2]
                && centres.iter().all(|centre| centre.is_finite())
                && factors.iter().all(|factor| factor.is_normal())
                && (1.0..=100.0).contains(&bound),
            "each scaled feature needs a finite centre and factor"
        );
        let present: Vec<f64> = tables.iter().copied().filter(|entry| !entry.is_nan()).collect();
        bounded(&present, "a feature's table")?;
        let tables = runs(&state.table_offsets, looked_up.len(), tables.len())?
            .into_iter()
            .map(|run| Recipe::LookUp(tables[run].iter().map(|&entry| entry as f32).collect()));
        let scales = (centres.iter().zip(factors.iter()))
            .map(|(&centre, &factor)| Recipe::Scale { centre, factor });
        let mut recipes: Vec<_> =
            scaled.into_iter().chain(looked_up).zip(scales.chain(tables)).collect();
        for &PairState { columns: [first, second], combinations, features } in &state.pairs {
            ensure!(
                first.max(second) < n_columns
                    && [combinations.n_rows(), combinations.n_cols()] == [features.len(), 2]
                    && features.iter().all(|feature| feature.abs() <= 1e7),
                "a pair's columns or features are out of range"
            );
            let keys = combinations.values().as_chunks().0.iter().map(|&values| pair_key(values));
            let features = keys.zip(features.iter().copied()).collect();
            recipes.push((first, Recipe::Pair { second, features }));
        }
        ensure!(!recipes.is_empty(), "a committee needs at least one feature");
        Ok(Self { n_columns, bound, recipes })
    }

    pub fn n_columns(&self) -> usize {
        self.n_columns
    }

    pub fn n_features(&self) -> usize {
        self.recipes.len()
    }

    /// The two columns of a pair, or any other feature's column twice.
    pub(super) fn columns_of(&self, feature: usize) -> [usize; 2] {
        match self.recipes[feature] {
            (first, Recipe::Pair { second, .. }) => [first, second],
            (column, _) => [column; 2],
        }
    }

    /// Writes one feature of checked rows.
    #[inline(always)]
    pub(super) fn derive(&self, feature: usize, rows: Matrix, output: &mut [f32]) {
        let (column, recipe) = &self.recipes[feature];
        let values = |column: usize| rows.rows().map(move |row| row[column]);
        match recipe {
            Recipe::Scale { centre, factor } => {
                // Gathering first lets the division run on whole vectors.
                let mut run = [0.0; 64];
                for start in (0..rows.n_rows()).step_by(run.len()) {
                    let len = run.len().min(rows.n_rows() - start);
                    for lane in 0..len {
                        run[lane] = rows.values()[(start + lane) * self.n_columns + column];
                    }
                    for (out, value) in output[start..start + len].iter_mut().zip(&run) {
                        let scaled = ((value - centre) * factor).clamp(-SATURATED, SATURATED);
                        *out = (self.bound * scaled / (self.bound + scaled.abs())) as f32;
                    }
                }
            }
            Recipe::LookUp(table) => {
                for (out, value) in output.iter_mut().zip(values(*column)) {
                    let entry = usize::from(!value.is_nan()) + value as u16 as usize;
                    *out = table[entry.min(table.len() - 1)];
                }
            }
            Recipe::Pair { second, features } => {
                for (out, row) in output.iter_mut().zip(rows.rows()) {
                    let key = pair_key([row[*column] as f32, row[*second] as f32]);
                    *out = features.get(&key).copied().unwrap_or(0.0);
                }
            }
        }
    }

    /// Writes the features of any number of rows, one feature after another, for training.
    pub fn transform(&self, rows: Matrix, output: &mut [f32], executor: &Executor) -> Result<()> {
        rows.check_features(self.n_columns)?;
        ensure!(
            rows.n_rows().checked_mul(self.n_features()) == Some(output.len()),
            "the output has the wrong size"
        );
        let planes = output.chunks_mut(rows.n_rows().max(1)).enumerate();
        executor.run(planes, || (), |_, (feature, plane)| self.derive(feature, rows, plane))
    }
}
