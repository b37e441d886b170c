//! Sums of gradients and hessians by bin.
//!
//! Sixteen features form a panel, whose sums for one bin lie side by side. A row is added to all
//! of them in one pass, and `split` then scans them all in one vector.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::bins::BinnedTable;
use super::sample::{PANEL, Sample};
use super::sums::Sums;

const MAX_BINS: usize = 256;

/// One bin of every feature of a panel.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub(super) struct PanelBin(pub [Sums; PANEL]);

/// The histograms of one tree's leaves, each in a slot.
#[derive(Default)]
pub(super) struct Histograms {
    bins: Vec<PanelBin>,
    /// Where each panel lies in a slot.
    panels: Vec<Range<usize>>,
    slot_len: usize,
}

impl Histograms {
    pub fn lay_out(&mut self, table: &BinnedTable, sample: &Sample, n_slots: usize) {
        self.panels.clear();
        self.slot_len = 0;
        for features in sample.features.chunks(PANEL) {
            let n_bins = table.features[features[0] as usize].n_bins;
            self.panels.push(self.slot_len..self.slot_len + n_bins);
            self.slot_len += n_bins;
        }
        // With the spare bins, any byte is a valid index into any panel.
        let len = n_slots * self.slot_len + MAX_BINS;
        if self.bins.len() < len {
            self.bins.resize(len, PanelBin::zeroed());
        }
    }

    pub fn panel(&self, slot: usize, panel: usize) -> &[PanelBin] {
        &self.bins[slot * self.slot_len..][self.panels[panel].clone()]
    }

    /// Sums some rows of the sample into `slot`.
    #[inline(always)]
    pub fn fill(&mut self, slot: usize, panel: usize, sample: &Sample, rows: &[u32]) {
        let bins = &mut self.bins[slot * self.slot_len + self.panels[panel].start..];
        bins[..self.panels[panel].len()].fill(PanelBin::zeroed());
        let Some(bins) = bins.first_chunk_mut() else { return };
        let add_rows = match sample.features.len() - panel * PANEL {
            ..=4 => add_rows::<4>,
            5..=8 => add_rows::<8>,
            9..=12 => add_rows::<12>,
            _ => add_rows::<PANEL>,
        };
        add_rows(bins, sample.panel(panel), &sample.sums, rows);
    }

    /// Turns a parent's histogram into that of one child, given the other's in a later slot.
    #[inline(always)]
    pub fn subtract(&mut self, parent: usize, child: usize, panel: usize) {
        let (before, after) = self.bins.split_at_mut(child * self.slot_len);
        let parents = &mut before[parent * self.slot_len..][self.panels[panel].clone()];
        let parents: &mut [Sums] = bytemuck::cast_slice_mut(parents);
        let children: &[Sums] = bytemuck::cast_slice(&after[self.panels[panel].clone()]);
        for (parent, &child) in parents.iter_mut().zip(children) {
            *parent = *parent - child;
        }
    }
}

/// Most of training is this loop. Lanes past the last feature collect sums that nobody reads.
#[inline(never)]
fn add_rows<const LANES: usize>(
    bins: &mut [PanelBin; MAX_BINS],
    panel: &[[u8; PANEL]],
    sums: &[Sums],
    rows: &[u32],
) {
    let panel = &panel[..sums.len()];
    for &row in rows {
        let (own_bins, own_sums) = (&panel[row as usize], sums[row as usize]);
        for lane in 0..LANES {
            bins[usize::from(own_bins[lane])].0[lane] += own_sums;
        }
    }
}
