//! The centres of lists of rows, on the fine grid.
//!
//! Everything here is integer arithmetic, so every machine ranks the centres alike.

use fearless_simd::{dispatch, i32x16, prelude::*};

use super::fine::{Fine, LeafGaps, ceiling_of_least, lanes_within};
use super::leaves::Leaves;
use super::packet::Packet;
use crate::geometry::kernels::LEAF;
use crate::memory::room;
use crate::simd::has_wide_registers;
use crate::{Result, zeros};

pub struct Centres {
    fine: Fine,
    len: usize,
}

/// The centres as one query sees them.
pub struct Ranking<'a> {
    pub gaps: &'a [i32],
    pub nearest: usize,
    /// The set of the nearest centres, with any that tie with the last, if some were asked for.
    pub probed: &'a [u64],
}

#[derive(Default)]
pub struct RankingBuffer {
    gaps: Vec<LeafGaps>,
    probed: Vec<u64>,
}

impl Centres {
    /// The mean of each of some lists, none empty, of positions in `leaves`.
    pub fn of_lists<List: ExactSizeIterator<Item = usize>>(
        leaves: &Leaves,
        lists: impl ExactSizeIterator<Item = List>,
    ) -> Result<Self> {
        let (len, cell_len) = (lists.len(), leaves.grid.cell_len());
        let mut fine = Fine::new(len.div_ceil(LEAF), cell_len / 2)?;
        let (mut cell, mut sums, mut lists) = (vec![0; cell_len], zeros::<i64>(cell_len)?, lists);
        for mut leaf in fine.leaves_mut() {
            for (lane, list) in lists.by_ref().take(LEAF).enumerate() {
                let size = list.len() as f64;
                sums.fill(0);
                for position in list {
                    leaves.fine.add_cell(position, &mut sums);
                }
                for (value, &sum) in cell.iter_mut().zip(&sums) {
                    *value = (sum as f64 / size).round() as i16;
                }
                let power = if leaves.grid.squared { 2 } else { 1 };
                leaf.write(
                    lane,
                    &cell,
                    cell.iter().map(|&value| i32::from(value).pow(power)).sum(),
                );
            }
        }
        Ok(Self { fine, len })
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// Shows `visit` the `n_probes` nearest centres of each query of the packet, in turn.
    pub fn rank(
        &self,
        packet: &Packet,
        n_probes: usize,
        buffer: &mut RankingBuffer,
        visit: &mut dyn FnMut(usize, &Ranking),
    ) {
        match packet.leaves.grid.squared {
            true => {
                dispatch!(packet.level, simd => self.rank_with::<_, true>(simd, packet, n_probes, buffer, visit))
            }
            false => {
                dispatch!(packet.level, simd => self.rank_with::<_, false>(simd, packet, n_probes, buffer, visit))
            }
        }
    }

    #[inline(always)]
    fn rank_with<S: Simd, const SQUARED: bool>(
        &self,
        simd: S,
        packet: &Packet,
        n_probes: usize,
        buffer: &mut RankingBuffer,
        visit: &mut dyn FnMut(usize, &Ranking),
    ) {
        let (n_leaves, mut first) = (self.len.div_ceil(LEAF), 0);
        let probed = room(&mut buffer.probed, n_leaves);
        let buffer = room(&mut buffer.gaps, packet.len().min(4) * n_leaves);
        while first < packet.len() {
            let mut minima = [i32x16::splat(simd, 0); 4];
            let count = match packet.len() - first {
                4.. if has_wide_registers(simd) => {
                    self.tile::<S, SQUARED, 4>(simd, packet, first, buffer, &mut minima)
                }
                2.. => self.tile::<S, SQUARED, 2>(simd, packet, first, buffer, &mut minima),
                _ => self.tile::<S, SQUARED, 1>(simd, packet, first, buffer, &mut minima),
            };
            for (slot, gaps) in buffer.chunks(n_leaves).take(count).enumerate() {
                if n_probes > 0 {
                    let ceiling = ceiling_of_least(simd, gaps, minima[slot], n_probes);
                    for (probed, gaps) in probed.iter_mut().zip(gaps) {
                        *probed = lanes_within(simd, gaps, ceiling);
                    }
                }
                let nearest = nearest(simd, gaps, minima[slot]);
                visit(
                    first + slot,
                    &Ranking { gaps: gaps.as_flattened().as_flattened(), nearest, probed },
                );
            }
            first += count;
        }
    }

    #[inline(always)]
    fn tile<S: Simd, const SQUARED: bool, const N: usize>(
        &self,
        simd: S,
        packet: &Packet,
        first: usize,
        gaps: &mut [LeafGaps],
        minima: &mut [i32x16<S>; 4],
    ) -> usize {
        let queries = std::array::from_fn(|slot| packet.on_fine(first + slot));
        minima[..N].copy_from_slice(&self.fine.gaps::<S, SQUARED, N>(
            simd,
            0..self.len,
            queries,
            gaps,
        ));
        N
    }
}

/// The first of the nearest centres.
#[inline(always)]
fn nearest<S: Simd>(simd: S, gaps: &[LeafGaps], lane_minima: i32x16<S>) -> usize {
    let least = lane_minima.reduce_min();
    for (leaf, gaps) in gaps.iter().enumerate() {
        let lanes = lanes_within(simd, gaps, least);
        if lanes != 0 {
            return leaf * LEAF + lanes.trailing_zeros() as usize;
        }
    }
    0
}
