//! Reading leaves on the grids, to find the few rows that are worth measuring.
//!
//! A guide, `boxes` or `lists`, says which query reads which leaves.

use std::ops::Range;

use fearless_simd::{Level, dispatch, prelude::*, u64x8};

use super::fine::{LeafGaps, ceiling_of_least, lanes_within};
use super::leaves::Leaves;
use super::packet::Packet;
use super::shortlist::Shortlist;
use crate::geometry::kernels::{LEAF, WIDTH, kth_smallest};
use crate::memory::{prefetch_far, refill, room};
use crate::simd::{has_wide_registers, low_bits, set_bits};

/// The most leaves in one visit.
pub const RUN: usize = 16;
/// Every query reads this much of the fine grid before any moves on, so that it stays in the cache.
const CACHED_BYTES: usize = 64 << 10;
/// So few queries read a leaf faster than it arrives from memory.
const FEW_QUERIES: usize = 4;
/// Seeds are sifted once they have listed this many rows, while those are still in the cache.
const MOST_UNSIFTED: usize = 1024;

/// A query, and the leaves that it reads among [`RUN`] consecutive ones.
#[derive(Clone, Copy, Default)]
pub struct Visit {
    pub query: u16,
    pub leaves: u16,
}

pub struct Scanner<'a> {
    pub packet: Packet<'a>,
    shortlist: Shortlist,
    seed_gaps: Vec<LeafGaps>,
    /// For each query, the grid gap up to which the rows of its seed are listed.
    listed: Vec<i32>,
    /// The visits to the fine grid, and those to the coarse one.
    by_grid: [Vec<Visit>; 2],
}

impl<'a> Scanner<'a> {
    pub fn new(leaves: &'a Leaves, k: usize, level: Level) -> Self {
        Self {
            packet: Packet::new(leaves, k, level),
            shortlist: Shortlist::default(),
            seed_gaps: Vec::new(),
            listed: Vec::new(),
            by_grid: Default::default(),
        }
    }

    /// Reads each query's *seed*: a run of rows around it, from the start of a leaf, which gives the
    /// rest of the search a tight bound.
    pub fn read_seeds<const SQUARED: bool>(&mut self, seeds: &[Range<usize>]) {
        refill(&mut self.listed, seeds.len(), -1);
        // A second round is needed only where clamping made some rows look nearer than they are.
        for _round in 0..2 {
            let mut any = false;
            dispatch!(self.packet.level, simd => for (query, rows) in seeds.iter().enumerate() {
                if self.listed[query] < self.packet.queries[query].ceiling {
                    self.read_seed::<_, SQUARED>(simd, query, rows.clone());
                    any = true;
                }
                if self.shortlist.n_unsifted() > MOST_UNSIFTED {
                    self.shortlist.sift::<SQUARED>(&mut self.packet);
                }
            });
            if !any {
                return;
            } else if self.packet.leaves.single.is_some() {
                self.shortlist.sift::<SQUARED>(&mut self.packet);
            } else {
                self.finish();
                for query in 0..seeds.len() {
                    self.packet.tighten(query, self.packet.queries[query].nearest.worst_gap());
                }
            }
        }
    }

    /// All the grid gaps are found first, so that little more than the best `k` rows are listed.
    #[inline(always)]
    fn read_seed<S: Simd, const SQUARED: bool>(
        &mut self,
        simd: S,
        query: usize,
        rows: Range<usize>,
    ) {
        let (packet, gaps) = (&self.packet, room(&mut self.seed_gaps, rows.len().div_ceil(LEAF)));
        let (leaves, listed) = (packet.leaves, self.listed[query]);
        let [lane_minima] =
            leaves.fine.gaps::<S, SQUARED, 1>(simd, rows.clone(), [packet.on_fine(query)], gaps);
        let ceiling = if listed >= 0 {
            packet.queries[query].ceiling
        } else if packet.k <= WIDTH * 3 / 4 {
            // At least k rows are as near as the k-th smallest lane minimum, and seldom many more.
            leaves.grid.widen(kth_smallest(simd, lane_minima, packet.k))
        } else {
            leaves.grid.widen(ceiling_of_least(simd, gaps, lane_minima, packet.k))
        };
        for (leaf, gaps) in (rows.start / LEAF..).zip(gaps) {
            let old = if listed >= 0 { lanes_within(simd, gaps, listed) } else { 0 };
            self.shortlist.add(packet, query, leaf, lanes_within(simd, gaps, ceiling) & !old);
        }
        self.listed[query] = ceiling;
    }

    /// Makes some visits to the run that starts at `first_leaf`.
    pub fn read<const SQUARED: bool>(&mut self, first_leaf: usize, visits: &[Visit]) {
        let leaf_bytes = LEAF * 4 * self.packet.leaves.fine.n_pairs();
        let (step, mut wanted) = ((CACHED_BYTES / leaf_bytes).max(1), union(visits) as u16);
        while wanted != 0 {
            let part = (low_bits(step) << wanted.trailing_zeros()) as u16;
            wanted &= !part;
            let [n_fine, n_coarse] = self.sort_by_grid(visits, part);
            if n_fine > 0 {
                dispatch!(self.packet.level, simd => self.read_grid::<_, SQUARED, false>(simd, first_leaf, n_fine));
            }
            if n_coarse > 0 {
                self.read_coarse(first_leaf, n_coarse);
            }
            // Waiting lets more cache misses overlap, at the price of a looser bound.
            if self.shortlist.n_unsifted() >= self.packet.len().clamp(4, 48) {
                self.shortlist.sift::<SQUARED>(&mut self.packet);
            }
        }
    }

    fn read_coarse(&mut self, first_leaf: usize, count: usize) {
        dispatch!(self.packet.level, simd => self.read_grid::<_, true, true>(simd, first_leaf, count));
    }

    /// Measures what is listed, and puts each query's neighbours in order.
    pub fn finish(&mut self) {
        self.shortlist.measure(&mut self.packet);
        let count = self.packet.len();
        self.packet.queries[..count].iter_mut().for_each(|query| query.nearest.settle());
    }

    /// Fills `by_grid` with the visits to a `part` of the run, and returns how many each grid has.
    fn sort_by_grid(&mut self, visits: &[Visit], part: u16) -> [usize; 2] {
        let [fine, coarse] = &mut self.by_grid;
        let (fine, coarse) = (room(fine, visits.len()), room(coarse, visits.len()));
        let (mut n_fine, mut n_coarse, n_axes) = (0, 0, 2 * self.packet.leaves.fine.n_pairs());
        for visit in visits {
            let visit = Visit { leaves: visit.leaves & part, ..*visit };
            let query = &mut self.packet.queries[usize::from(visit.query)];
            query.coarse_limit = query.coarse_limit.filter(|_| query.saving >= 0);
            query.saving =
                query.saving.saturating_add(visit.leaves.count_ones() as i32 * n_axes as i32);
            (fine[n_fine], coarse[n_coarse]) = (visit, visit);
            n_fine += usize::from((visit.leaves != 0) & query.coarse_limit.is_none());
            n_coarse += usize::from((visit.leaves != 0) & query.coarse_limit.is_some());
        }
        [n_fine, n_coarse]
    }

    /// Queries go through the leaves in tiles, which share each load.
    #[inline(always)]
    fn read_grid<S: Simd, const SQUARED: bool, const COARSE: bool>(
        &mut self,
        simd: S,
        first_leaf: usize,
        count: usize,
    ) {
        let (packet, shortlist) = (&self.packet, &mut self.shortlist);
        let mut visits = &self.by_grid[usize::from(COARSE)][..count];
        let all = union(visits);
        if count <= FEW_QUERIES {
            for leaf in set_bits(all) {
                match packet.coarse {
                    Some(coarse) if COARSE => coarse.prefetch(first_leaf + leaf),
                    _ => packet.leaves.fine.prefetch(first_leaf + leaf),
                }
            }
        }
        // Many queries leave the time to fetch the leaves that follow, which are likely to be next.
        let mut following = &[][..];
        let (end, n_leaves) = (all.ilog2() as usize + 1, all.count_ones() as usize);
        if count > 2 * FEW_QUERIES && all == low_bits(n_leaves) << (end - n_leaves) {
            let leaves =
                first_leaf + end..packet.leaves.filled.len().min(first_leaf + end + n_leaves);
            following = match packet.coarse {
                Some(coarse) if COARSE => coarse.bytes(leaves),
                _ => packet.leaves.fine.bytes(leaves),
            };
        }
        let share = following.len() / count + 1;
        loop {
            let due = following.len().saturating_sub(share * visits.len().saturating_sub(4));
            prefetch_far(following.split_off(..due).unwrap_or_default());
            visits = if let Some((tile, rest)) = visits.split_first_chunk::<4>()
                && has_wide_registers(simd)
                && is_alike(tile)
            {
                read_tile::<S, SQUARED, COARSE, 4>(simd, packet, first_leaf, tile, shortlist);
                rest
            } else if let Some((tile, rest)) = visits.split_first_chunk::<2>()
                && is_alike(tile)
            {
                read_tile::<S, SQUARED, COARSE, 2>(simd, packet, first_leaf, tile, shortlist);
                rest
            } else if let Some((tile, rest)) = visits.split_first_chunk::<1>() {
                read_tile::<S, SQUARED, COARSE, 1>(simd, packet, first_leaf, tile, shortlist);
                rest
            } else {
                return;
            };
        }
    }
}

#[inline(always)]
fn union(visits: &[Visit]) -> u64 {
    visits.iter().fold(0, |all, visit| all | u64::from(visit.leaves))
}

/// Whether a tile that reads every leaf of any of these visits would waste less than it saves.
#[inline(always)]
fn is_alike(visits: &[Visit]) -> bool {
    let apart: u32 = visits.iter().map(|visit| visit.leaves.count_ones()).sum();
    2 * union(visits).count_ones() * visits.len() as u32 <= 3 * apart
}

#[inline(always)]
fn read_tile<S: Simd, const SQUARED: bool, const COARSE: bool, const N: usize>(
    simd: S,
    packet: &Packet,
    first_leaf: usize,
    tile: &[Visit; N],
    shortlist: &mut Shortlist,
) {
    let (mut operands, mut limits, mut coarse_limits) = ([&[][..]; N], [0; N], [0; N]);
    for slot in 0..N {
        let number = usize::from(tile[slot].query);
        let (query, fine) = (&packet.queries[number], packet.on_fine(number));
        operands[slot] = if COARSE { packet.coarse_operands(number) } else { fine.operands };
        limits[slot] = query.ceiling.saturating_sub(fine.own_term);
        coarse_limits[slot] = query.coarse_limit.unwrap_or(u16::MAX);
    }
    let mut near = [[0; RUN]; N];
    for place in set_bits(union(tile)) {
        let leaf = first_leaf + place;
        let lanes = match packet.coarse {
            Some(coarse) if COARSE => coarse.near_rows(simd, leaf, operands, coarse_limits),
            None if COARSE => return,
            _ => packet.leaves.fine.near_rows::<S, SQUARED, N>(simd, leaf, operands, limits),
        };
        for slot in 0..N {
            near[slot][place % RUN] = lanes[slot];
        }
    }
    // Few leaves have a row to list, and the loop above stays free of branches that ask.
    let mut hits = 0;
    for slot in 0..N {
        let [low, high] = [&near[slot][..RUN / 2], &near[slot][RUN / 2..]];
        let misses = u64x8::from_slice(simd, low).simd_eq(0).to_bitmask()
            | u64x8::from_slice(simd, high).simd_eq(0).to_bitmask() << (RUN / 2);
        hits |= (!misses & u64::from(tile[slot].leaves)) << (slot * RUN);
    }
    for hit in set_bits(hits) {
        let (slot, leaf) = (hit / RUN, first_leaf + hit % RUN);
        let lanes = near.as_flattened()[hit] & packet.leaves.filled[leaf];
        shortlist.add(packet, tile[slot].query.into(), leaf, lanes);
    }
}
