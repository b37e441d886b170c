//! Growing one tree on a sample: the leaf with the best split is always split next.

use std::ops::Range;

use fearless_simd::prelude::*;

use super::bins::{BinnedTable, FeatureKind};
use super::histogram::Histograms;
use super::sample::{PANEL, Sample};
use super::settings::Settings;
use super::split::{Candidate, PanelKinds, best_split};
use super::sums::Sums;
use super::tree::Split;
use crate::random::Random;

#[derive(Clone)]
struct Leaf {
    /// Its run of `Grower::rows`.
    rows: Range<usize>,
    slot: usize,
    depth: usize,
    total: Sums,
    /// The least and the greatest step that keep the tree monotonic.
    bounds: [f32; 2],
    best: Candidate,
    best_panel: usize,
}

/// The last tree grown, and the memory for the next.
#[derive(Default)]
pub(super) struct Grower {
    pub splits: Vec<Split>,
    /// How much each split lowered the loss.
    pub gains: Vec<f32>,
    leaves: Vec<Leaf>,
    histograms: Histograms,
    kinds: Vec<PanelKinds>,
    /// The sample's rows, sorted by leaf.
    rows: Vec<u32>,
    moved: Vec<u32>,
}

impl Grower {
    #[inline(always)]
    pub fn grow<S: Simd>(
        &mut self,
        simd: S,
        table: &BinnedTable,
        sample: &Sample,
        settings: &Settings,
        random: &mut Random,
    ) {
        self.start(table, sample, settings);
        // The leaf whose rows are summed, and its sibling, which gets what is left of their parent.
        let (mut summed, mut sibling) = (0, None);
        loop {
            self.examine(simd, summed, sibling, sample, settings, random);
            let mut leaf = 0;
            for other in 1..self.leaves.len() {
                if self.leaves[other].best.gain > self.leaves[leaf].best.gain {
                    leaf = other;
                }
            }
            if self.leaves[leaf].best.gain <= 0.0 {
                return;
            }
            self.split(leaf, table, sample, settings);
            let new = self.leaves.len() - 1;
            if new + 1 == settings.max_leaves {
                return;
            }
            let new_is_smaller = self.leaves[new].rows.len() <= self.leaves[leaf].rows.len();
            let (smaller, larger) = if new_is_smaller { (new, leaf) } else { (leaf, new) };
            self.leaves[smaller].slot = new;
            (summed, sibling) = (smaller, Some(larger));
        }
    }

    /// The range within which each leaf's step must lie.
    pub fn bounds(&self) -> impl ExactSizeIterator<Item = [f32; 2]> {
        self.leaves.iter().map(|leaf| leaf.bounds)
    }

    fn start(&mut self, table: &BinnedTable, sample: &Sample, settings: &Settings) {
        let n_rows = sample.sums.len();
        self.histograms.lay_out(table, sample, settings.max_leaves);
        self.kinds.clear();
        self.kinds.extend(sample.features.chunks(PANEL).map(|own| PanelKinds::new(table, own)));
        self.rows.clear();
        self.rows.extend(0..n_rows as u32);
        self.moved.resize(n_rows, 0);
        self.splits.clear();
        self.gains.clear();
        let mut total = Sums::default();
        sample.sums.iter().for_each(|&sums| total += sums);
        self.leaves.clear();
        self.leaves.push(Leaf {
            rows: 0..n_rows,
            slot: 0,
            depth: 0,
            total,
            bounds: [f32::NEG_INFINITY, f32::INFINITY],
            best: Candidate::default(),
            best_panel: 0,
        });
    }

    /// Makes the histograms of new leaves and finds their best splits, a panel at a time, while
    /// that panel is in the cache.
    #[inline(always)]
    fn examine<S: Simd>(
        &mut self,
        simd: S,
        summed: usize,
        sibling: Option<usize>,
        sample: &Sample,
        settings: &Settings,
        random: &mut Random,
    ) {
        let Leaf { slot, depth, .. } = self.leaves[summed];
        if depth >= settings.max_depth {
            return;
        }
        for panel in 0..self.kinds.len() {
            let rows = &self.rows[self.leaves[summed].rows.clone()];
            self.histograms.fill(slot, panel, sample, rows);
            if let Some(sibling) = sibling {
                self.histograms.subtract(self.leaves[sibling].slot, slot, panel);
            }
            for leaf in [Some(summed), sibling].into_iter().flatten() {
                let leaf = &mut self.leaves[leaf];
                if sample.units.read(leaf.total).1 < 2.0 * settings.min_hessian {
                    continue;
                }
                let (bins, kinds) = (self.histograms.panel(leaf.slot, panel), &self.kinds[panel]);
                let (total, key) = ((leaf.total, sample.units), random.next() as u32);
                let found = best_split(simd, bins, kinds, total, settings, key);
                if found.gain > leaf.best.gain {
                    (leaf.best, leaf.best_panel) = (found, panel);
                }
            }
        }
    }

    fn split(&mut self, leaf: usize, table: &BinnedTable, sample: &Sample, settings: &Settings) {
        let Leaf { rows, slot, depth, total, bounds, best, best_panel } = self.leaves[leaf].clone();
        let Candidate { lane, mut low, mut high, gain } = best;
        let (position, bins) = (best_panel * PANEL + lane, self.histograms.panel(slot, best_panel));
        let feature = sample.features[position];
        let mut stay = Sums::default();
        bins[low..=high].iter().for_each(|bin| stay += bin.0[lane]);
        let (stay_sums, go_sums) = (sample.units.read(stay), sample.units.read(total - stay));

        if table.features[feature as usize].kind != FeatureKind::Category && high > 0 {
            // The threshold goes half way across empty bins, for the widest margin.
            let empty = bins[high + 1..].iter().position(|bin| !bin.0[lane].is_empty());
            if !settings.random_thresholds {
                high += empty.unwrap_or(0) / 2;
            }
            // Missing values that the leaf has never seen join the heavier side.
            if bins[0].0[lane].is_empty() {
                low = usize::from(stay_sums.1 < go_sums.1);
            } else if empty.is_none() && low == 1 {
                high = usize::from(u8::MAX);
            }
        }
        let split = Split { feature, leaf: leaf as u8, low: low as u8, span: (high - low) as u8 };
        let column = sample.column(position);
        let middle =
            rows.start + partition(&mut self.rows[rows.clone()], &mut self.moved, column, split);

        let (mut stay_bounds, mut go_bounds) = (bounds, bounds);
        let direction = self.kinds[best_panel].directions[lane];
        if direction != 0.0 {
            let step = |(g, h)| settings.step(g, h).clamp(bounds[0], bounds[1]);
            let between = step(stay_sums).midpoint(step(go_sums));
            stay_bounds[usize::from(direction > 0.0)] = between;
            go_bounds[usize::from(direction < 0.0)] = between;
        }
        let child = |rows, total, bounds| {
            let best = Candidate::default();
            Leaf { rows, slot, depth: depth + 1, total, bounds, best, best_panel: 0 }
        };
        self.leaves[leaf] = child(rows.start..middle, stay, stay_bounds);
        self.leaves.push(child(middle..rows.end, total - stay, go_bounds));
        self.splits.push(split);
        self.gains.push(gain);
    }
}

/// Puts the rows that stay before those that move, and returns their number.
fn partition(rows: &mut [u32], moved: &mut [u32], column: &[u8], split: Split) -> usize {
    let mut n_staying = 0;
    for place in 0..rows.len() {
        let row = rows[place];
        (rows[n_staying], moved[place - n_staying]) = (row, row);
        n_staying += usize::from(!split.moves(column[row as usize]));
    }
    let n_moved = rows.len() - n_staying;
    rows[n_staying..].copy_from_slice(&moved[..n_moved]);
    n_staying
}
