//! Points on the 16-bit grid, laid out for `geometry::kernels`.

use std::cmp::Ordering;
use std::ops::Range;

use fearless_simd::{i32x16, prelude::*};

use crate::geometry::kernels::{AxisPair, LEAF, PANEL, WIDTH, first_lanes, partial_gaps, store};
use crate::memory::prefetch;
use crate::simd::low_bits;
use crate::{Result, zeros};

const PANELS: usize = LEAF / PANEL;

/// One number for each row of a leaf.
pub type LeafGaps = [[i32; WIDTH]; LEAF / WIDTH];
type OwnTerms = [[[i32; WIDTH]; 2]; PANELS];

pub struct Fine {
    n_pairs: usize,
    panels: Vec<AxisPair>,
    own_terms: Vec<OwnTerms>,
}

/// A leaf that is being written.
pub struct FineLeaf<'a> {
    panels: &'a mut [AxisPair],
    own_terms: &'a mut OwnTerms,
}

impl FineLeaf<'_> {
    #[inline(always)]
    pub fn write(&mut self, lane: usize, cell: &[i16], own_term: i32) {
        self.own_terms.as_flattened_mut().as_flattened_mut()[lane] = own_term;
        store(&mut self.panels[lane / PANEL * cell.len() / 2..], lane % PANEL, cell);
    }
}

/// A query as the kernel takes it.
#[derive(Clone, Copy)]
pub struct FineQuery<'a> {
    pub operands: &'a [[i16; 2]],
    pub own_term: i32,
}

impl Fine {
    pub fn new(n_leaves: usize, n_pairs: usize) -> Result<Self> {
        Ok(Self {
            n_pairs,
            panels: zeros(n_leaves * PANELS * n_pairs)?,
            own_terms: zeros(n_leaves)?,
        })
    }

    pub fn leaves_mut(&mut self) -> impl ExactSizeIterator<Item = FineLeaf<'_>> {
        (self.panels.chunks_mut(PANELS * self.n_pairs).zip(&mut self.own_terms))
            .map(|(panels, own_terms)| FineLeaf { panels, own_terms })
    }

    pub fn n_pairs(&self) -> usize {
        self.n_pairs
    }

    /// Adds the coordinates of one row to `sums`.
    pub fn add_cell(&self, position: usize, sums: &mut [i64]) {
        let (panel, lane) = (&self.panels[position / PANEL * self.n_pairs..], position % PANEL);
        for (sums, pair) in sums.as_chunks_mut::<2>().0.iter_mut().zip(panel) {
            let values = &pair.0.as_flattened()[2 * lane..];
            *sums = [sums[0] + i64::from(values[0]), sums[1] + i64::from(values[1])];
        }
    }

    /// Two coordinates of each of some rows, which start a leaf.
    pub fn coordinates(&self, rows: Range<usize>, pair: usize) -> impl Iterator<Item = &[i16; 2]> {
        rows.clone().step_by(PANEL).flat_map(move |first| {
            let values = self.panels[first / PANEL * self.n_pairs + pair].0.as_flattened();
            &values.as_chunks().0[..PANEL.min(rows.end - first)]
        })
    }

    #[inline(always)]
    pub fn bytes(&self, leaves: Range<usize>) -> &[u8] {
        let len = PANELS * self.n_pairs;
        bytemuck::cast_slice(&self.panels[leaves.start * len..leaves.end * len])
    }

    #[inline(always)]
    pub fn prefetch(&self, leaf: usize) {
        prefetch(&self.panels[leaf * PANELS * self.n_pairs..][..PANELS * self.n_pairs]);
        prefetch(&self.own_terms[leaf]);
    }

    /// Writes the gaps from `N` queries to some rows that start a leaf, and returns each query's
    /// least gap in every lane. Lanes without a row are beyond every ceiling.
    #[inline(always)]
    pub fn gaps<S: Simd, const SQUARED: bool, const N: usize>(
        &self,
        simd: S,
        rows: Range<usize>,
        queries: [FineQuery; N],
        gaps: &mut [LeafGaps],
    ) -> [i32x16<S>; N] {
        let (mut operands, mut minima) = ([&[][..]; N], [i32x16::splat(simd, i32::MAX); N]);
        for slot in 0..N {
            operands[slot] = queries[slot].operands;
        }
        let n_leaves = rows.len().div_ceil(LEAF);
        for place in 0..n_leaves {
            for panel in 0..PANELS {
                let partial =
                    self.partial::<S, SQUARED, N>(simd, rows.start / LEAF + place, panel, operands);
                for half in 0..2 {
                    let n_rows =
                        rows.len().saturating_sub(place * LEAF + panel * PANEL + half * WIDTH);
                    for slot in 0..N {
                        let own =
                            first_lanes(simd, partial[slot][half] + queries[slot].own_term, n_rows);
                        minima[slot] = minima[slot].min(own);
                        gaps[slot * n_leaves + place][2 * panel + half] = own.into();
                    }
                }
            }
        }
        minima
    }

    /// For each of `N` queries, the lanes of a leaf whose gap, less the query's own term, is within
    /// its limit.
    #[inline(always)]
    pub fn near_rows<S: Simd, const SQUARED: bool, const N: usize>(
        &self,
        simd: S,
        leaf: usize,
        operands: [&[[i16; 2]]; N],
        limits: [i32; N],
    ) -> [u64; N] {
        let mut near = [0; N];
        for panel in 0..PANELS {
            let partial = self.partial::<S, SQUARED, N>(simd, leaf, panel, operands);
            for slot in 0..N {
                let [low, high] = partial[slot];
                let far = low.simd_gt(limits[slot]).to_bitmask()
                    | high.simd_gt(limits[slot]).to_bitmask() << WIDTH;
                near[slot] |= (far ^ low_bits(PANEL)) << (panel * PANEL);
            }
        }
        near
    }

    #[inline(always)]
    fn partial<S: Simd, const SQUARED: bool, const N: usize>(
        &self,
        simd: S,
        leaf: usize,
        panel: usize,
        operands: [&[[i16; 2]]; N],
    ) -> [[i32x16<S>; 2]; N] {
        let rows = &self.panels[(leaf * PANELS + panel) * self.n_pairs..];
        partial_gaps::<S, SQUARED, N>(simd, rows, &self.own_terms[leaf][panel], operands)
    }
}

/// The lanes whose gap is at most `ceiling`.
#[inline(always)]
pub fn lanes_within<S: Simd>(simd: S, gaps: &LeafGaps, ceiling: i32) -> u64 {
    let mut lanes = 0;
    for (place, &gaps) in gaps.iter().enumerate() {
        lanes |= i32x16::simd_from(simd, gaps).simd_gt(ceiling).to_bitmask() << (place * WIDTH);
    }
    !lanes
}

/// A ceiling that the `count` least of `gaps` are within, and no others unless they tie.
/// `lane_minima` are those of `gaps`.
#[inline(always)]
pub fn ceiling_of_least<S: Simd>(
    simd: S,
    gaps: &[LeafGaps],
    lane_minima: i32x16<S>,
    count: usize,
) -> i32 {
    let (mut too_low, mut enough) = (lane_minima.reduce_min() - 1, i32::MAX - 1);
    // Trials climb from the lanes' minima in growing steps, and bisect once one is high enough.
    let mut step = lane_minima.reduce_max().saturating_sub(too_low);
    while too_low < enough - 1 {
        let trial =
            too_low.saturating_add(step).min(too_low + (enough.abs_diff(too_low) / 2) as i32);
        let mut beyond = [i32x16::splat(simd, 0); LEAF / WIDTH];
        for leaf in gaps {
            for (beyond, &gaps) in beyond.iter_mut().zip(leaf) {
                *beyond += (i32x16::splat(simd, trial) - i32x16::simd_from(simd, gaps)) >> 31;
            }
        }
        let beyond = -((beyond[0] + beyond[1]) + (beyond[2] + beyond[3])).reduce_sum();
        match (gaps.len() * LEAF - beyond as usize).cmp(&count) {
            Ordering::Equal => return trial,
            Ordering::Less => (too_low, step) = (trial, step.saturating_mul(2)),
            Ordering::Greater => enough = trial,
        }
    }
    enough
}
