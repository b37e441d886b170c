//! Orders rows as the leaves of a k-d tree, which then leads a query to the leaf around it.

use std::ops::Range;

use fearless_simd::{Level, dispatch};

use crate::geometry::Space;
use crate::geometry::grid::Grid;
use crate::geometry::kernels::LEAF;
use crate::memory::refill;
use crate::{Executor, Matrix, Result, zeros};

/// Rows rounded per task.
const BLOCK: usize = 512;
/// Rows sampled to choose the axis of a split.
const SAMPLE: usize = 48;
/// A part this small is finished by one thread.
const PART: usize = 1 << 12;
/// Neither side of a split has less than one in this many of the leaves.
const MOST_UNEVEN: usize = 16;

#[derive(Clone, Copy, Default)]
struct Split {
    axis: u32,
    /// Points above this belong on the right.
    threshold: i16,
    left_leaves: u32,
}

/// The splits of a k-d tree. Each is followed by those on its left, and then those on its right.
pub struct Partition(Vec<Split>);

/// Some consecutive leaves. The low half of a key is a row's place among the cells, and the high
/// half its coordinate on the axis of the current split.
struct Part<'a> {
    first_leaf: usize,
    keys: &'a mut [u64],
    splits: &'a mut [Split],
}

struct Splitter<'a> {
    cells: Matrix<'a, i16>,
    level: Level,
    sums: Vec<f32>,
}

impl Partition {
    /// Also returns `rows` of `data` in the order of the leaves.
    pub fn new(
        space: &Space,
        data: Matrix,
        rows: &[u32],
        grid: &Grid,
        executor: &Executor,
    ) -> Result<(Self, Vec<u32>)> {
        let (cell_len, level) = (grid.cell_len(), executor.level);
        let mut cells = zeros(rows.len() * cell_len)?;
        executor.run(
            rows.chunks(BLOCK).zip(cells.chunks_mut(BLOCK * cell_len)),
            || vec![0.0; space.point_len()],
            |point, (rows, cells)| {
                let cells = rows.iter().zip(cells.chunks_exact_mut(cell_len));
                dispatch!(level, _ => for (&row, cell) in cells {
                    space.embed(data.row(row as usize), point);
                    grid.round(point, cell);
                });
            },
        )?;
        let cells = Matrix::new(&cells, rows.len(), cell_len)?;
        let splitter = || Splitter { cells, level, sums: Vec::new() };

        let mut keys: Vec<u64> = zeros(rows.len())?;
        keys.iter_mut().zip(0..).for_each(|(key, place)| *key = place);
        let mut splits = vec![Split::default(); rows.len().div_ceil(LEAF) - 1];
        let mut parts = vec![Part { first_leaf: 0, keys: &mut keys, splits: &mut splits }];
        while !parts.is_empty() {
            let mut halves: Vec<_> = parts.iter().map(|_| None).collect();
            let tasks = parts.into_iter().zip(&mut halves);
            executor.run_at_once(tasks, splitter, |splitter, (part, halves)| {
                match part.keys.len() > PART {
                    true => *halves = splitter.split(part),
                    false => splitter.finish(part),
                }
            })?;
            parts = halves.into_iter().flatten().flatten().collect();
        }
        Ok((Self(splits), keys.into_iter().map(|key| rows[key as u32 as usize]).collect()))
    }

    /// The leaf whose share of space holds a grid point.
    #[inline(always)]
    pub fn leaf_around(&self, cell: &[i16]) -> usize {
        let (mut node, mut first, mut n_leaves) = (0, 0, self.0.len() + 1);
        while n_leaves > 1 {
            let Split { axis, threshold, left_leaves } = self.0[node];
            let left = left_leaves as usize;
            (node, first, n_leaves) = std::hint::select_unpredictable(
                cell[axis as usize] > threshold,
                (node + left, first + left, n_leaves - left),
                (node + 1, first, left),
            );
        }
        first
    }
}

impl Splitter<'_> {
    fn finish(&mut self, part: Part) {
        self.split(part).into_iter().flatten().for_each(|half| self.finish(half));
    }

    /// Halves a part of more than one leaf.
    fn split<'a>(&mut self, Part { first_leaf, keys, splits }: Part<'a>) -> Option<[Part<'a>; 2]> {
        let (split, splits) = splits.split_first_mut()?;
        let axis = dispatch!(self.level, _ => self.most_spread_axis(keys));
        for key in keys.iter_mut() {
            let coordinate = self.cells.row(*key as u32 as usize)[axis].abs_diff(i16::MIN);
            *key = u64::from(coordinate) << 32 | u64::from(*key as u32);
        }
        let (left_leaves, threshold) = dispatch!(self.level, _ => cut(keys, first_leaf));
        let (left, right) = keys.split_at_mut(left_leaves * LEAF);
        let (left_splits, right_splits) = splits.split_at_mut(left_leaves - 1);
        *split = Split { axis: axis as u32, threshold, left_leaves: left_leaves as u32 };
        Some([
            Part { first_leaf, keys: left, splits: left_splits },
            Part { first_leaf: first_leaf + left_leaves, keys: right, splits: right_splits },
        ])
    }

    /// Spread is the mean absolute deviation. The variance would favour axes that set a few rows far
    /// apart, such as rare categories, and leave the others together.
    #[inline(always)]
    fn most_spread_axis(&mut self, keys: &[u64]) -> usize {
        let (cells, cell_len) = (self.cells, self.cells.n_cols());
        let (sums, spreads) = refill(&mut self.sums, 2 * cell_len, 0.0).split_at_mut(cell_len);
        let sample = keys.iter().step_by(keys.len().div_ceil(SAMPLE));
        let share = 1.0 / sample.len() as f32;
        for &key in sample.clone() {
            for (sum, &value) in sums.iter_mut().zip(cells.row(key as u32 as usize)) {
                *sum += f32::from(value);
            }
        }
        for &key in sample {
            for ((spread, sum), &value) in
                spreads.iter_mut().zip(&*sums).zip(cells.row(key as u32 as usize))
            {
                *spread += (f32::from(value) - sum * share).abs();
            }
        }
        (0..cell_len).max_by_key(|&axis| spreads[axis].to_bits()).unwrap_or(0)
    }
}

/// Moves the lower keys to the front. Returns how many leaves they fill, and the threshold.
#[inline(always)]
fn cut(keys: &mut [u64], first_leaf: usize) -> (usize, i16) {
    // Boxes group the leaves by powers of two, so the roundest boundary near the middle is best.
    let n_leaves = keys.len().div_ceil(LEAF);
    let (low, high) =
        (first_leaf + (n_leaves - 1) / 4, first_leaf + n_leaves - 1 - (n_leaves - 1) / 4);
    let round = (high & !((1 << (low ^ high).ilog2()) - 1)) - first_leaf;
    let (mut value, mut ties) = select(keys, round * LEAF);

    // But rows of one value belong on one side, or neither side's box excludes their neighbours.
    let fewest = n_leaves.div_ceil(MOST_UNEVEN);
    let boundaries = [ties.start, ties.end].map(|end| (end + LEAF / 2) / LEAF).into_iter();
    let even_enough = boundaries.filter(|left| (fewest..=n_leaves - fewest).contains(left));
    let left_leaves = even_enough.min_by_key(|left| left.abs_diff(round)).unwrap_or(round);
    if left_leaves != round {
        (value, ties) = select(keys, left_leaves * LEAF);
    }
    // A value that both sides have leads to the side with more of it.
    (left_leaves, value - i16::from(ties.start + ties.end >= 2 * left_leaves * LEAF))
}

/// Moves the `rank` lowest keys to the front. Returns the next one's coordinate, and the ranks of
/// all the keys that share it.
#[inline(always)]
fn select(keys: &mut [u64], rank: usize) -> (i16, Range<usize>) {
    let (value, mut ties) = (*keys.select_nth_unstable(rank).1 >> 32, 0..0);
    for key in keys {
        ties.start += usize::from(*key >> 32 < value);
        ties.end += usize::from(*key >> 32 <= value);
    }
    (i16::MIN.wrapping_add_unsigned(value as u16), ties)
}
