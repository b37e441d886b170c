//! A borrowed row-major matrix.

use std::ops::Range;

use fearless_simd::{Level, dispatch};

use crate::{Result, ensure};

/// The largest magnitude of a feature. Squared distances cannot overflow below it.
pub const MAX_MAGNITUDE: f64 = 1e100;

/// Whether no value is beyond [`MAX_MAGNITUDE`]. NaN passes.
pub fn are_in_range(values: &[f64]) -> bool {
    !any(values, |value| value.abs() > MAX_MAGNITUDE)
}

/// Checks run before any thread starts, so they are worth the widest vectors.
#[inline(always)]
fn any(values: &[f64], test: impl Fn(f64) -> bool) -> bool {
    dispatch!(Level::new(), _ => {
        let mut count = 0_u64;
        for &value in values {
            count += u64::from(test(value));
        }
        count > 0
    })
}

/// Rows of equal width in one buffer.
#[derive(Clone, Copy, Debug)]
pub struct Matrix<'a, T = f64> {
    values: &'a [T],
    n_rows: usize,
    n_cols: usize,
}

impl<'a, T: Copy> Matrix<'a, T> {
    pub fn new(values: &'a [T], n_rows: usize, n_cols: usize) -> Result<Self> {
        ensure!(
            n_rows.checked_mul(n_cols) == Some(values.len()),
            "{} values do not fill {n_rows} rows of {n_cols} columns",
            values.len()
        );
        Ok(Self { values, n_rows, n_cols })
    }

    pub fn of_row(row: &'a [T]) -> Self {
        Self { values: row, n_rows: 1, n_cols: row.len() }
    }

    pub fn n_rows(&self) -> usize {
        self.n_rows
    }

    pub fn n_cols(&self) -> usize {
        self.n_cols
    }

    pub fn values(&self) -> &'a [T] {
        self.values
    }

    #[inline]
    pub fn row(&self, row: usize) -> &'a [T] {
        &self.values[row * self.n_cols..][..self.n_cols]
    }

    pub fn rows(self) -> impl ExactSizeIterator<Item = &'a [T]> + Clone {
        (0..self.n_rows).map(move |row| self.row(row))
    }

    pub fn slice(&self, rows: Range<usize>) -> Self {
        Self {
            values: &self.values[rows.start * self.n_cols..rows.end * self.n_cols],
            n_rows: rows.len(),
            n_cols: self.n_cols,
        }
    }
}

impl Matrix<'_> {
    pub fn has_gaps(&self) -> bool {
        any(self.values, f64::is_nan)
    }

    /// Refuses the wrong width and values too large to measure. NaN passes.
    pub fn check_features(&self, n_features: usize) -> Result<()> {
        ensure!(
            self.n_cols == n_features,
            "X has {} features, but the model expects {n_features}",
            self.n_cols
        );
        ensure!(
            are_in_range(self.values),
            "X contains infinity or a value beyond {MAX_MAGNITUDE:e}; replace it, or mark it missing with NaN"
        );
        Ok(())
    }
}
