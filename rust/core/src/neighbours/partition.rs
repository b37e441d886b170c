//! Orders grid points as the leaves of a k-d tree.

use fearless_simd::dispatch;

use crate::geometry::Space;
use crate::geometry::grid::Grid;
use crate::geometry::kernels::LEAF;
use crate::{Executor, Matrix, Result};

/// Rows rounded per task.
const BLOCK: usize = 512;
/// Rows sampled to choose the axis of a split.
const SAMPLE: usize = 48;
/// A part this small is finished by one thread.
const PART: usize = 1 << 12;

/// `rows` of `data`, ordered so that every aligned run of `LEAF` × 2^j is compact on the grid.
pub fn in_leaf_order(
    space: &Space,
    data: Matrix,
    rows: &[u32],
    grid: &Grid,
    executor: &Executor,
) -> Result<Vec<u32>> {
    let (cell_len, level) = (grid.cell_len(), executor.level);
    let mut cells = crate::zeros(rows.len() * cell_len)?;
    executor.run(
        rows.chunks(BLOCK).zip(cells.chunks_mut(BLOCK * cell_len)),
        || vec![0.0; space.point_len()],
        |point, (rows, cells)| {
            dispatch!(level, _ => for (&row, cell) in rows.iter().zip(cells.chunks_exact_mut(cell_len)) {
                space.embed(data.row(row as usize), point);
                grid.round(point, cell);
            });
        },
    )?;
    let cells = cells.as_slice();
    // The low half of a key is a position, the high half its coordinate on the current axis.
    let mut keys: Vec<u64> = crate::zeros(rows.len())?;
    keys.iter_mut().zip(0..).for_each(|(key, position)| *key = position);
    let mut run = keys.len().next_power_of_two();
    while run > PART {
        executor.run_long(keys.chunks_mut(run), |keys| split(keys, run / 2, cells, cell_len))?;
        run /= 2;
    }
    executor.run_long(keys.chunks_mut(run), |keys| {
        let mut run = run;
        while run > LEAF {
            keys.chunks_mut(run).for_each(|keys| split(keys, run / 2, cells, cell_len));
            run /= 2;
        }
    })?;
    Ok(keys.into_iter().map(|key| rows[key as u32 as usize]).collect())
}

/// Moves the `left` lowest points along the most varied axis to the front.
fn split(keys: &mut [u64], left: usize, cells: &[i16], cell_len: usize) {
    if keys.len() <= left {
        return;
    }
    let cell = |key: u64| &cells[key as u32 as usize * cell_len..][..cell_len];
    let sample = keys.iter().step_by(keys.len().div_ceil(SAMPLE));
    let count = sample.len() as f32;
    let (mut sums, mut squares) = (vec![0.0; cell_len], vec![0.0; cell_len]);
    let first = cell(keys[0]);
    for &key in sample {
        for (((sum, square), value), first) in
            sums.iter_mut().zip(&mut squares).zip(cell(key)).zip(first)
        {
            let offset = f32::from(value - first);
            *sum += offset;
            *square += offset * offset;
        }
    }
    let spread = |axis: usize| squares[axis] - sums[axis] * sums[axis] / count;
    let axis = (0..cell_len).max_by(|&a, &b| spread(a).total_cmp(&spread(b))).unwrap_or(0);
    for key in keys.iter_mut() {
        let coordinate = cell(*key)[axis].abs_diff(i16::MIN);
        *key = u64::from(coordinate) << 32 | u64::from(*key as u32);
    }
    keys.select_nth_unstable(left);
}
