//! Distances from bags to the training bags: a table of them is filled, and read row by row.

use std::ops::Range;

use super::bags::{Bags, runs};
use super::layout::Layout;
use super::scan::{Distances, Scratch, Target};
use crate::geometry::dense::{Lanes, WIDTH};
use crate::{Executor, Result};

/// Entries held at once, and the values of query instances.
const WAVE: usize = 1 << 17;
const WAVE_VALUES: usize = 1 << 20;
/// The most entries that may be held to measure each pair of training bags only once.
const TRIANGLE: usize = 1 << 21;

/// A probe's distances to eight slots. Unlike [`Lanes`], a table of these is allocated as untouched
/// pages, which the threads that fill it then share the cost of.
pub type Entry = [f64; WIDTH];

/// A way to measure query bags against *groups* of consecutive slots.
pub trait BagMeasure: Sync {
    /// The entries that a probe has for one group.
    fn span(&self) -> usize;

    /// Writes, group after group, the distances from the first `count(group)` of the `chosen` bags.
    fn fill(
        &self,
        bags: Bags,
        chosen: &[usize],
        table: &mut [Entry],
        count: &dyn Fn(usize) -> usize,
        executor: &Executor,
    ) -> Result<()>;
}

pub struct BagScan<'a> {
    pub measure: &'a dyn BagMeasure,
    pub layout: &'a Layout,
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
        let (span, row_len) = (self.measure.span(), self.measure.span() * self.n_groups());
        let (step, most_rows) = ((WAVE / row_len).max(4), WAVE_VALUES / bags.instances().n_cols());
        let mut table = vec![Entry::default(); row_len * step.min(range.len())];
        let parts = range.clone().step_by(step).map(|first| first..range.end.min(first + step));
        for wave in parts.flat_map(|part| runs(part, most_rows, |bag| bags.start(bag))) {
            let (first, count) = (wave.start - range.start, wave.len());
            self.measure.fill(bags, &Vec::from_iter(wave), &mut table, &|_| count, executor)?;
            let target = Target { out: &mut out[first * width..][..count * width], width, sink };
            self.deliver(first, target, executor, |probe, row| {
                for (group, row) in row.chunks_exact_mut(span).enumerate() {
                    let entries = &table[(group * count + probe) * span..];
                    row.iter_mut().zip(entries).for_each(|(lanes, entry)| lanes.0 = *entry);
                }
            })?;
        }
        Ok(())
    }

    /// Measures the training bags against themselves, each pair once if the table is small.
    pub fn run_own(&self, bags: Bags, target: Target, executor: &Executor) -> Result<()> {
        let (span, units) = (self.measure.span(), &self.layout.units);
        // A group meets the slots up to its own.
        let n_lanes = span * WIDTH;
        let start = |group: usize| group * (group + 1) / 2 * n_lanes * span;
        let size = start(self.n_groups());
        if size > TRIANGLE {
            return self.run(bags, 0..bags.n_bags(), target, executor);
        }
        let mut table = vec![Entry::default(); size];
        let count = |group: usize| ((group + 1) * n_lanes).min(units.len());
        self.measure.fill(bags, units, &mut table, &count, executor)?;
        // Neighbouring slots are mirrored from the same entries, so they are read together.
        let (width, mut by_slot) = (target.width, vec![0.0; units.len() * target.width]);
        let sink = &|scratch: &mut Scratch, slot: usize, distances: Distances, out: &mut [f64]| {
            (target.sink)(scratch, units[slot], distances, out);
        };
        self.deliver(0, Target { out: &mut by_slot, width, sink }, executor, |slot, row| {
            let (own_group, lane) = (slot / n_lanes, slot % n_lanes);
            let (earlier, later) = row.split_at_mut(own_group * span);
            let mirrored = table[start(own_group)..].as_flattened().chunks_exact(n_lanes);
            for (value, lanes) in bytemuck::cast_slice_mut(earlier).iter_mut().zip(mirrored) {
                *value = lanes[lane];
            }
            for (group, row) in (own_group..).zip(later.chunks_exact_mut(span)) {
                let entries = &table[start(group) + slot * span..];
                row.iter_mut().zip(entries).for_each(|(lanes, entry)| lanes.0 = *entry);
            }
        })?;
        for (out, slot) in target.out.chunks_mut(width).zip(&self.layout.slots) {
            out.copy_from_slice(&by_slot[slot * width..][..width]);
        }
        Ok(())
    }

    fn n_groups(&self) -> usize {
        self.layout.units.len().div_ceil(self.measure.span() * WIDTH)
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
            || (Scratch::new(level), vec![Lanes::default(); self.n_groups() * self.measure.span()]),
            |(scratch, row), (task, out)| {
                for (probe, out) in (task * WIDTH..).zip(out.chunks_mut(width)) {
                    read_row(probe, row);
                    let values = bytemuck::cast_slice_mut(row);
                    let distances =
                        Distances { values, classes: &self.layout.classes, slots: None };
                    sink(scratch, first_probe + probe, distances, out);
                }
            },
        )
    }
}
