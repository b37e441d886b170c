//! Distances between bags, from every pair of their instances in float64.
//!
//! A query bag meets a group of eight training bags in a block of gaps, with a *row* for each of
//! its own instances and a *column* for each of the group's panels. Both directions of the
//! Hausdorff distance come from that one block, and no operation crosses lanes.

use std::ops::Range;

use fearless_simd::{dispatch, f64x8, prelude::*};

use super::bag_scan::{BagMeasure, Entry};
use super::bags::{Bags, runs};
use super::hausdorff::BagDistance;
use super::owa::{self, Family};
use super::packed::{Group, PackedInstances};
use super::ruler::Ruler;
use crate::geometry::dense::{Lanes, TILE};
use crate::memory::{refill, room};
use crate::{Executor, Result};

/// Vectors of gaps in one task.
const TASK: usize = 1 << 13;
/// A larger block is measured in pieces, once for each direction: so that no task is long, and
/// under softened extremes, which hold the whole block, so that memory stays small.
const MOST_STRICT_WORK: usize = 1 << 26;
const MOST_SOFT_GAPS: usize = 1 << 18;

pub struct DenseBags<'a> {
    pub ruler: &'a Ruler,
    pub packed: &'a PackedInstances,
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
        DenseBags { ruler, packed, .. }: &DenseBags,
        bags: Bags,
        chosen: &[usize],
        executor: &Executor,
    ) -> Result<Self> {
        const ROWS_PER_TASK: usize = 256;
        let rows: Vec<_> = chosen.iter().flat_map(|&bag| bags.rows(bag)).collect();
        let point_len = packed.dense.point_len();
        let mut points = vec![0.0; rows.len() * point_len];
        executor.run(
            rows.chunks(ROWS_PER_TASK).zip(points.chunks_mut(ROWS_PER_TASK * point_len)),
            || vec![0.0; ruler.space.n_features()],
            |pulled, (rows, points)| {
                for (&row, point) in rows.iter().zip(points.chunks_exact_mut(point_len)) {
                    ruler.pull_in(bags.instances().row(row), pulled);
                    packed.dense.prepare(pulled, point);
                }
            },
        )?;
        Ok(Self { points, point_len, starts: bags.starts_of(chosen) })
    }

    fn rows(&self, bags: Range<usize>) -> Range<usize> {
        self.starts[bags.start]..self.starts[bags.end]
    }

    fn points(&self, rows: Range<usize>) -> &[f64] {
        &self.points[rows.start * self.point_len..rows.end * self.point_len]
    }
}

#[derive(Default)]
struct Buffers {
    gaps: Vec<Lanes>,
    line: Vec<Lanes>,
    of_rows: Vec<Lanes>,
    of_columns: Vec<Lanes>,
}

impl BagMeasure for DenseBags<'_> {
    fn span(&self) -> usize {
        1
    }

    fn fill(
        &self,
        bags: Bags,
        chosen: &[usize],
        mut table: &mut [Entry],
        count: &dyn Fn(usize) -> usize,
        executor: &Executor,
    ) -> Result<()> {
        let probes = &Probes::new(self, bags, chosen, executor)?;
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
}

impl DenseBags<'_> {
    /// Strict minima need no block: they are taken as the gaps come.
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
        let (dense, normaliser) = (&self.packed.dense, self.ruler.normaliser);
        let (zero, far) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, f64::INFINITY));
        let (average, sizes) = (self.distance.average, group.sizes.load(simd));
        let of_columns = refill(&mut own.of_columns, group.panels.len(), Lanes(far.into()));
        for (bag, out) in bags.zip(out) {
            let (all_rows, mut of_rows) = (probes.rows(bag..bag + 1), zero);
            let mut rows = all_rows.clone();
            macro_rules! run_tiles {
                ($count:expr) => {
                    while rows.len() >= $count {
                        let points = probes.points(rows.start..rows.start + $count);
                        let mut least = [far; $count];
                        dense.each_panel::<S, { $count }>(
                            simd,
                            points,
                            group.panels.clone(),
                            #[inline(always)]
                            |column, gaps| {
                                let mut of_column = of_columns[column].load(simd);
                                for (least, gaps) in least.iter_mut().zip(gaps) {
                                    (*least, of_column) = (least.min(gaps), of_column.min(gaps));
                                }
                                of_columns[column].store(of_column);
                            },
                        );
                        for least in least {
                            of_rows = if average {
                                of_rows + normaliser.distances(least)
                            } else {
                                of_rows.max(least)
                            };
                        }
                        rows.start += $count;
                    }
                };
            }
            run_tiles!(TILE);
            run_tiles!(3);
            run_tiles!(2);
            run_tiles!(1);
            let (mut total, mut left) = (zero, sizes);
            for of_column in of_columns.iter_mut() {
                let least = left.simd_gt(zero).select(of_column.load(simd), zero);
                total =
                    if average { total + normaliser.distances(least) } else { total.max(least) };
                left -= 1.0;
                of_column.store(far);
            }
            let distances = if average {
                (of_rows + total) / (sizes + all_rows.len() as f64)
            } else {
                normaliser.distances(of_rows.max(total))
            };
            *out = distances.into();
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
            *out = self.distance.join(simd, of_rows, of_columns, group.sizes.load(simd)).into();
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
            self.distance.join(simd, &mut of_rows, &mut of_columns, group.sizes.load(simd)).into()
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
        self.ruler.normaliser.convert(simd, block);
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
}
