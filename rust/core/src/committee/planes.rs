//! The values of a tile of rows, and the range in which their sums are safe.

use crate::boosting::TILE;
use crate::{Result, ensure};

/// Rows side by side in a vector.
pub const WIDTH: usize = 16;

/// Planes of equal length, each with one quantity for every row and some padding.
#[derive(Clone, Copy)]
pub struct Planes<'a> {
    pub values: &'a [f32],
    pub len: usize,
}

impl<'a> Planes<'a> {
    #[inline(always)]
    pub fn get(self, plane: usize) -> &'a [f32] {
        &self.values[plane * self.len..][..self.len]
    }
}

/// The length of the planes for a call with `n_rows` rows. A few rows pay for one vector only.
pub fn plane_len(n_rows: usize) -> usize {
    n_rows.next_multiple_of(WIDTH).clamp(WIDTH, TILE)
}

/// Refuses fitted numbers that could make a score overflow.
pub fn bounded(values: &[f64], what: &str) -> Result<Vec<f64>> {
    ensure!(values.iter().all(|value| value.abs() <= 1e7), "{what} holds a value out of range");
    Ok(values.into())
}
