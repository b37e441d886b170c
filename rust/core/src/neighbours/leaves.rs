//! The rows to search, in leaves of 64: in float64, and on the grids that stand in for it.

use fearless_simd::dispatch;

use super::coarse::Coarse;
use super::fine::Fine;
use super::single::Single;
use crate::geometry::Space;
use crate::geometry::grid::{Grid, Survey};
use crate::geometry::kernels::LEAF;
use crate::memory::prefetch;
use crate::simd::low_bits;
use crate::{Executor, Matrix, Result, zeros};

/// Stands in the empty lanes of a leaf, which come after its rows.
pub const NO_ROW: u32 = u32::MAX;

pub struct Leaves {
    pub space: Space,
    pub grid: Grid,
    /// The caller's number for the row at each position. The arrays below are in this order.
    pub rows: Vec<u32>,
    pub points: Vec<f64>,
    pub fine: Fine,
    pub coarse: Option<Coarse>,
    pub single: Option<Single>,
    /// For each leaf, the lanes that hold a row.
    pub filled: Vec<u64>,
}

impl Leaves {
    pub fn new(
        space: &Space,
        data: Matrix,
        rows: Vec<u32>,
        survey: &Survey,
        grid: Grid,
        k: usize,
        executor: &Executor,
    ) -> Result<Self> {
        let (point_len, level) = (space.point_len(), executor.level);
        let n_rows = |leaf: &[u32]| leaf.partition_point(|&row| row != NO_ROW);
        let filled: Vec<u64> = rows.chunks(LEAF).map(|leaf| low_bits(n_rows(leaf))).collect();
        let mut points = zeros(rows.len() * point_len)?;
        let mut fine = Fine::new(filled.len(), grid.cell_len() / 2)?;
        executor.run(
            rows.chunks(LEAF).zip(points.chunks_mut(LEAF * point_len)).zip(fine.leaves_mut()),
            || vec![0; grid.cell_len()],
            |cell, ((rows, points), mut leaf)| {
                let rows = &rows[..n_rows(rows)];
                rows.iter().for_each(|&row| prefetch(data.row(row as usize)));
                let points = rows.iter().zip(points.chunks_exact_mut(point_len));
                dispatch!(level, _ => for (lane, (&row, point)) in points.enumerate() {
                    space.embed(data.row(row as usize), point);
                    let own_term = grid.round(point, cell);
                    leaf.write(lane, cell, own_term);
                });
            },
        )?;
        let coarse = Coarse::new(survey, &points, point_len, &filled, executor)?;
        let single = Single::new(survey, &points, point_len, k, executor)?;
        Ok(Self { space: space.clone(), grid, rows, points, fine, coarse, single, filled })
    }

    #[inline(always)]
    pub fn point(&self, position: usize) -> &[f64] {
        &self.points[position * self.space.point_len()..][..self.space.point_len()]
    }
}
