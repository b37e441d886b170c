//! The rows that are evaluated together, and the range in which their sums are safe.

use crate::{Result, ensure};

/// The rows that are evaluated together.
pub const TILE: usize = crate::neighbours::PACKET;
/// Rows side by side in a vector.
pub const WIDTH: usize = 16;
pub const VECTORS: usize = TILE / WIDTH;

/// One value for each row of a tile.
pub type PerRow<T> = [T; TILE];

/// Refuses fitted numbers that could make a score overflow.
pub fn bounded(values: &[f64], what: &str) -> Result<Vec<f64>> {
    ensure!(values.iter().all(|value| value.abs() <= 1e7), "{what} holds a value out of range");
    Ok(values.into())
}
