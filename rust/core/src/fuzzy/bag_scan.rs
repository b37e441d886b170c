//! Distances from bags to the training bags.
//!
//! A query bag meets a group of eight training bags in a block of gaps, with a *row* for each of
//! its own instances and a *column* for each of the group's panels. Both directions of the
//! Hausdorff distance come from that one block, and no operation crosses lanes.

use std::ops::Range;

use fearless_simd::{dispatch, f64x8, prelude::*};

use super::bags::{Bags, runs};
use super::layout::Layout;
use super::owa::{self, Family};
use super::packed::{Group, PackedInstances};
use super::scan::{Distances, Scratch, Target};
use crate::geometry::dense::{Lanes, TILE, WIDTH};
use crate::memory::room;
use crate::{Executor, Result};

/// Bag distances held at once, in vectors.
const WAVE: usize = 1 << 17;
/// The most vectors that may be held to measure each pair of training bags only once.
const TRIANGLE: usize = 1 << 21;
/// Vectors of gaps in one task, and in one block that stays in the first-level cache.
const TASK: usize = 1 << 13;
const BLOCK: usize = 1 << 8;
/// A larger block is measured in pieces, once for each direction: so that no task is long, and
/// under softened extremes, which hold the whole block, so that memory stays small.
const MOST_STRICT_WORK: usize = 1 << 26;
const MOST_SOFT_GAPS: usize = 1 << 18;

#[derive(Clone, Copy)]
pub struct BagDistance {
    pub family: Family,
    pub average: bool,
}

pub struct BagScan<'a> {
    pub packed: &'a PackedInstances,
    pub layout: &'a Layout,
    pub distance: BagDistance,
}

/// Query bags, ready to be measured.
struct Probes {
    points: Vec<f64>,
    point_len: usize,
    starts: Vec<usize>,
}

impl Probes {
    fn new(
        packed: &PackedInstances,
        bags: Bags,
        chosen: impl Iterator<Item = usize>,
        executor: &Executor,
    ) -> Result<Self> {
        const ROWS_PER_TASK: usize = 256;
        let (mut rows, mut starts) = (Vec::new(), vec![0]);
        for bag in chosen {
            rows.extend(bags.rows(bag));
            starts.push(rows.len());
        }
        let point_len = packed.dense.point_len();
        let mut points = vec![0.0; rows.len() * point_len];
        executor.run(
            rows.chunks(ROWS_PER_TASK).zip(points.chunks_mut(ROWS_PER_TASK * point_len)),
            || vec![0.0; packed.space().n_features()],
            |pulled, (rows, points)| {
                for (&row, point) in rows.iter().zip(points.chunks_exact_mut(point_len)) {
                    packed.pull_in(bags.instances().row(row), pulled);
                    packed.dense.prepare(pulled, point);
                }
            },
        )?;
        Ok(Self { points, point_len, starts })
    }

    fn rows(&self, bags: Range<usize>) -> Range<usize> {
        self.starts[bags.start]..self.starts[bags.end]
    }

    fn points(&self, rows: Range<usize>) -> &[f64] {
        &self.points[rows.start * self.point_len..rows.end * self.point_len]
    }
}

/// A probe's distances to one group. Unlike [`Lanes`], a table of these is allocated as untouched
/// pages, which the threads that fill it then share the cost of.
type Entry = [f64; WIDTH];

#[derive(Default)]
struct Buffers {
    gaps: Vec<Lanes>,
    line: Vec<Lanes>,
    of_rows: Vec<Lanes>,
    of_columns: Vec<Lanes>,
}

impl BagScan<'_> {
    pub fn run(
        &self,
        bags: Bags,
        range: Range<usize>,
        target: Target,
        executor: &Executor,
    ) -> Result<()> {
        let Target { out, width, sink } = target;
        let n_groups = self.packed.groups.len();
        let step = (WAVE / n_groups).max(TILE);
        let mut table = vec![Entry::default(); n_groups * step.min(range.len())];
        for (wave, out) in out.chunks_mut(step * width).enumerate() {
            let (first, count) = (wave * step, out.len() / width);
            let probes =
                Probes::new(self.packed, bags, range.clone().skip(first).take(count), executor)?;
            self.fill(&probes, &mut table, |_| count, executor)?;
            let target = Target { out, width, sink };
            self.deliver(first, target, executor, |probe, row| {
                for (group, lanes) in row.iter_mut().enumerate() {
                    lanes.0 = table[group * count + probe];
                }
            })?;
        }
        Ok(())
    }

    /// Measures the training bags against themselves, each pair once if the table is small.
    pub fn run_own(&self, bags: Bags, target: Target, executor: &Executor) -> Result<()> {
        // A group meets the slots up to its own.
        let start = |group: usize| group * (group + 1) / 2 * WIDTH;
        let size = start(self.packed.groups.len());
        if size > TRIANGLE {
            return self.run(bags, 0..bags.n_bags(), target, executor);
        }
        let probes = Probes::new(self.packed, bags, self.layout.units.iter().copied(), executor)?;
        let mut table = vec![Entry::default(); size];
        self.fill(&probes, &mut table, |group| (group + 1) * WIDTH, executor)?;
        self.deliver(0, target, executor, |bag, row| {
            let slot = self.layout.slots[bag];
            let (earlier, later) = row.split_at_mut(slot / WIDTH);
            let mirrored = &table[start(slot / WIDTH)..];
            for (value, lanes) in bytemuck::cast_slice_mut(earlier).iter_mut().zip(mirrored) {
                *value = lanes[slot % WIDTH];
            }
            for (group, lanes) in (slot / WIDTH..).zip(later) {
                lanes.0 = table[start(group) + slot];
            }
        })
    }

    /// Hands each probe's row of a filled table to the sink.
    fn deliver(
        &self,
        first_probe: usize,
        target: Target,
        executor: &Executor,
        read_row: impl Fn(usize, &mut [Lanes]) + Sync,
    ) -> Result<()> {
        let Target { out, width, sink } = target;
        let level = executor.level;
        executor.run(
            out.chunks_mut(WIDTH * width).enumerate(),
            || (Scratch::new(level), vec![Lanes::default(); self.packed.groups.len()]),
            |(scratch, row), (task, out)| {
                for (probe, out) in (task * WIDTH..).zip(out.chunks_mut(width)) {
                    read_row(probe, row);
                    let values = bytemuck::cast_slice_mut(row);
                    let distances = Distances { values, classes: &self.layout.classes };
                    sink(scratch, first_probe + probe, distances, out);
                }
            },
        )
    }

    /// Writes, group after group, the distances from the first `count(group)` probes.
    fn fill(
        &self,
        probes: &Probes,
        mut table: &mut [Entry],
        count: impl Fn(usize) -> usize,
        executor: &Executor,
    ) -> Result<()> {
        let mut most_gaps = MOST_STRICT_WORK / probes.point_len;
        if self.distance.family != Family::Strict {
            most_gaps = most_gaps.min(MOST_SOFT_GAPS);
        }
        let mut tasks = Vec::new();
        for (number, group) in self.packed.groups.iter().enumerate() {
            let n_columns = group.panels.len();
            for bags in runs(0..count(number), TASK / n_columns, |bag| probes.starts[bag]) {
                let out;
                (out, table) = table.split_at_mut(bags.len());
                let rows = probes.rows(bags.clone());
                if bags.len() == 1 && rows.len() * n_columns > most_gaps {
                    out[0] = self.measure_huge(probes, rows, group, executor)?;
                } else {
                    tasks.push((group, bags, out));
                }
            }
        }
        let level = executor.level;
        executor.run(tasks.into_iter(), Buffers::default, |own, (group, bags, out)| {
            if self.distance.family == Family::Strict {
                dispatch!(level, simd => self.measure_strict(simd, probes, bags, group, own, out));
            } else {
                dispatch!(level, simd => self.measure_soft(simd, probes, bags, group, own, out));
            }
        })
    }

    /// Strict minima need no whole block, so the rows of many bags stream through a small one.
    #[inline(always)]
    fn measure_strict<S: Simd>(
        &self,
        simd: S,
        probes: &Probes,
        bags: Range<usize>,
        group: &Group,
        own: &mut Buffers,
        out: &mut [Entry],
    ) {
        let PackedInstances { dense, normaliser, .. } = self.packed;
        let (n_columns, sizes) = (group.panels.len(), group.sizes.load(simd));
        let (zero, far) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, f64::INFINITY));
        let average = self.distance.average;
        let step = (BLOCK / n_columns).max(1).next_multiple_of(TILE);
        let gaps = room(&mut own.gaps, step * n_columns);
        let of_columns = room(&mut own.of_columns, n_columns);
        of_columns.fill(Lanes([f64::INFINITY; WIDTH]));
        let rows = probes.rows(bags.clone());
        let (mut bag, mut of_rows) = (bags.start, zero);
        for first in rows.clone().step_by(step) {
            let block = first..(first + step).min(rows.end);
            let points = probes.points(block.clone());
            dense.gaps(simd.level(), points, group.panels.clone(), gaps, n_columns);
            for (row, gaps) in block.zip(gaps.chunks_exact(n_columns)) {
                let mut least = far;
                for (gap, of_column) in gaps.iter().zip(of_columns.iter_mut()) {
                    least = least.min(gap.load(simd));
                    of_column.store(of_column.load(simd).min(gap.load(simd)));
                }
                of_rows = if average {
                    of_rows + normaliser.distances(least)
                } else {
                    of_rows.max(least)
                };
                if row + 1 < probes.starts[bag + 1] {
                    continue;
                }
                let (mut total, mut left) = (zero, sizes);
                for of_column in of_columns.iter_mut() {
                    let least = left.simd_gt(zero).select(of_column.load(simd), zero);
                    total = if average {
                        total + normaliser.distances(least)
                    } else {
                        total.max(least)
                    };
                    left -= 1.0;
                    of_column.store(far);
                }
                let distances = if average {
                    (of_rows + total) / (sizes + (row + 1 - probes.starts[bag]) as f64)
                } else {
                    normaliser.distances(of_rows.max(total))
                };
                out[bag - bags.start] = distances.into();
                (bag, of_rows) = (bag + 1, zero);
            }
        }
    }

    #[inline(always)]
    fn measure_soft<S: Simd>(
        &self,
        simd: S,
        probes: &Probes,
        bags: Range<usize>,
        group: &Group,
        own: &mut Buffers,
        out: &mut [Entry],
    ) {
        let n_columns = group.panels.len();
        for (bag, out) in bags.zip(out) {
            let rows = probes.rows(bag..bag + 1);
            let of_rows = room(&mut own.of_rows, rows.len());
            let of_columns = room(&mut own.of_columns, n_columns);
            let block = self.block(simd, probes.points(rows), group.panels.clone(), &mut own.gaps);
            self.reduce_columns(simd, block, &mut own.line, of_columns);
            self.reduce_rows(simd, block, group, of_rows);
            *out = self.join(simd, of_rows, of_columns, group).into();
        }
    }

    fn measure_huge(
        &self,
        probes: &Probes,
        rows: Range<usize>,
        group: &Group,
        executor: &Executor,
    ) -> Result<Entry> {
        let mut of_rows = vec![Lanes::default(); rows.len()];
        let mut of_columns = vec![Lanes::default(); group.panels.len()];
        let level = executor.level;
        let pieces = of_rows.chunks_mut(TILE).zip(rows.clone().step_by(TILE));
        executor.run(pieces, Vec::new, |gaps, (out, first)| {
            let points = probes.points(first..first + out.len());
            dispatch!(level, simd => {
                let block = self.block(simd, points, group.panels.clone(), gaps);
                self.reduce_rows(simd, block, group, out);
            });
        })?;
        let pieces = of_columns.chunks_mut(TILE).zip(group.panels.clone().step_by(TILE));
        executor.run(pieces, Buffers::default, |own, (out, first)| {
            let (points, panels) = (probes.points(rows.clone()), first..first + out.len());
            dispatch!(level, simd => {
                let block = self.block(simd, points, panels, &mut own.gaps);
                self.reduce_columns(simd, block, &mut own.line, out);
            });
        })?;
        Ok(dispatch!(level, simd => {
            self.join(simd, &mut of_rows, &mut of_columns, group).into()
        }))
    }

    /// The distances from some points to some panels, row after row.
    #[inline(always)]
    fn block<'b, S: Simd>(
        &self,
        simd: S,
        points: &[f64],
        panels: Range<usize>,
        buffer: &'b mut Vec<Lanes>,
    ) -> &'b mut [Lanes] {
        let block = room(buffer, points.len() / self.packed.dense.point_len() * panels.len());
        self.packed.dense.gaps(simd.level(), points, panels.clone(), block, panels.len());
        self.packed.normaliser.convert(simd, block);
        block
    }

    /// The distance from each query instance to the training bags. It overwrites the block.
    #[inline(always)]
    fn reduce_rows<S: Simd>(&self, simd: S, block: &mut [Lanes], group: &Group, out: &mut [Lanes]) {
        for (row, out) in block.chunks_exact_mut(group.panels.len()).zip(out) {
            out.store(owa::of_lanes(simd, self.distance.family, row, group.sizes.load(simd)));
        }
    }

    /// The distance from each training instance to the query bag.
    #[inline(always)]
    fn reduce_columns<S: Simd>(
        &self,
        simd: S,
        block: &[Lanes],
        line: &mut Vec<Lanes>,
        out: &mut [Lanes],
    ) {
        let n_columns = out.len();
        let line = room(line, block.len() / n_columns);
        let count = f64x8::splat(simd, line.len() as f64);
        for (column, out) in out.iter_mut().enumerate() {
            for (row, value) in line.iter_mut().enumerate() {
                *value = block[row * n_columns + column];
            }
            out.store(owa::of_lanes(simd, self.distance.family, line, count));
        }
    }

    /// The bag distance, from each side's distances to the other bag.
    #[inline(always)]
    fn join<S: Simd>(
        &self,
        simd: S,
        of_rows: &mut [Lanes],
        of_columns: &mut [Lanes],
        group: &Group,
    ) -> f64x8<S> {
        let (n_rows, sizes) = (f64x8::splat(simd, of_rows.len() as f64), group.sizes.load(simd));
        if self.distance.average {
            let forth = owa::of_lanes(simd, Family::Mean, of_rows, n_rows) * n_rows;
            let back = owa::of_lanes(simd, Family::Mean, of_columns, sizes) * sizes;
            return ((forth + back) / (n_rows + sizes)).min(1.0);
        }
        // A soft maximum is the soft minimum of the negatives.
        for value in of_rows.iter_mut().chain(of_columns.iter_mut()) {
            value.store(-value.load(simd));
        }
        let forth = owa::of_lanes(simd, self.distance.family, of_rows, n_rows);
        -forth.min(owa::of_lanes(simd, self.distance.family, of_columns, sizes))
    }
}
