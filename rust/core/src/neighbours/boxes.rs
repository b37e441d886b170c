//! The guide of the exact search: a tree of bounding boxes, which a packet of queries walks together.

use std::ops::Range;

use fearless_simd::{dispatch, i32x16, prelude::*, u16x32};

use super::leaves::Leaves;
use super::packet::Packet;
use super::partition::Partition;
use super::scanner::{Scanner, Visit};
use crate::geometry::kernels::{AxisPair, LEAF, WIDTH, box_gaps, first_lanes, store};
use crate::simd::{low_bits, set_bits};

/// The queries that walk together: a set of them is one word.
pub const PACKET: usize = 64;
/// After a panel whose boxes pruned almost nothing, this many panels are read without asking.
const UNASKED: usize = 7;

/// One level of the tree: bounding boxes, sixteen to a panel. A panel is one box of the level above.
struct TreeLevel {
    n_boxes: usize,
    boxes: Vec<AxisPair>,
}

pub struct Boxes {
    /// The leaves' boxes first; the last level is one panel.
    levels: Vec<TreeLevel>,
    partition: Partition,
    n_pairs: usize,
    n_rows: usize,
    seed_leaves: usize,
}

/// Panels of boxes still to visit: height, panel and the queries that need it.
pub type Pending = Vec<(usize, usize, u64)>;

impl Boxes {
    pub fn new(leaves: &Leaves, partition: Partition) -> Self {
        let (n_pairs, n_rows) = (leaves.fine.n_pairs(), leaves.rows.len());
        let mut corners = vec![[0; 2]; leaves.filled.len() * 2 * n_pairs];
        for (first, corners) in (0..).step_by(LEAF).zip(corners.chunks_exact_mut(2 * n_pairs)) {
            for pair in 0..n_pairs {
                let values = leaves.fine.coordinates(first..n_rows.min(first + LEAF), pair);
                (corners[pair], corners[n_pairs + pair]) =
                    values.fold(([i16::MAX; 2], [i16::MIN; 2]), |(low, high), &[a, b]| {
                        ([low[0].min(a), low[1].min(b)], [high[0].max(a), high[1].max(b)])
                    });
            }
        }
        // Queries do not share the loads of their seeds, so long rows that miss the cache get less.
        let seed_leaves = match n_pairs {
            128.. => 1,
            32.. if n_rows > 2048 => 2,
            12.. if n_rows > 2048 => 4,
            _ => 8,
        };
        Self {
            levels: tree_levels(corners.into_flattened(), 2 * n_pairs),
            partition,
            n_pairs,
            n_rows,
            seed_leaves,
        }
    }

    /// The rows around each query of the packet: those of its own leaf, and of that leaf's siblings.
    pub fn seeds(&self, packet: &Packet, seeds: &mut Vec<Range<usize>>) {
        seeds.extend((0..packet.len()).map(|query| {
            let leaf = match self.levels[0].n_boxes > self.seed_leaves {
                true => self.partition.leaf_around(packet.cell(query).as_flattened()),
                false => 0,
            };
            let first = (leaf & !(self.seed_leaves - 1)) * LEAF;
            first..self.n_rows.min(first + self.seed_leaves * LEAF)
        }));
    }

    /// Has each query read every leaf, besides its seed, that could hold a neighbour.
    pub fn walk<const SQUARED: bool>(
        &self,
        scanner: &mut Scanner,
        seeds: &[Range<usize>],
        pending: &mut Pending,
    ) {
        if self.levels[0].n_boxes > self.seed_leaves {
            for first in (0..scanner.packet.len()).step_by(PACKET) {
                pending.push((self.levels.len() - 1, 0, low_bits(scanner.packet.len() - first)));
                self.walk_from::<SQUARED>(scanner, first, seeds, pending);
            }
        }
    }

    /// Walks with sets of the queries that are counted from `first`.
    fn walk_from<const SQUARED: bool>(
        &self,
        scanner: &mut Scanner,
        first: usize,
        seeds: &[Range<usize>],
        pending: &mut Pending,
    ) {
        let level = scanner.packet.level;
        let (mut visits, mut unasked) = ([Visit::default(); PACKET], 0);
        while let Some((height, panel, queries)) = pending.pop() {
            if height > 0 {
                dispatch!(level, simd => self.descend::<_, SQUARED>(simd, &scanner.packet, first, (height, panel, queries), pending));
                continue;
            }
            let all = low_bits((self.levels[0].n_boxes - panel * WIDTH).min(WIDTH));
            let (mut n_visits, mut n_pruned) = (0, 0);
            dispatch!(level, simd => for query in set_bits(queries).map(|query| first + query) {
                let mut near = all;
                if unasked == 0 {
                    near = self.near_boxes::<_, SQUARED>(simd, &scanner.packet, 0, panel, query);
                }
                n_pruned += WIDTH - near.count_ones() as usize;
                let seed = seeds[query].start / LEAF;
                near &= !((u64::from(seed / WIDTH == panel) * low_bits(self.seed_leaves)) << (seed % WIDTH));
                visits[n_visits] = Visit { query: query as u16, leaves: near as u16 };
                n_visits += usize::from(near != 0);
            });
            unasked = match unasked {
                0 if queries.count_ones() >= 8 && n_pruned <= 2 * queries.count_ones() as usize => {
                    UNASKED
                }
                _ => unasked.saturating_sub(1),
            };
            scanner.read::<SQUARED>(panel * WIDTH, &visits[..n_visits]);
        }
    }

    /// How many leaves a query has to read, if its last neighbour is at this gap.
    pub fn count_within(&self, packet: &Packet, query: usize, gap: f64) -> usize {
        let (grid, cell, mut count) = (&packet.leaves.grid, packet.cell(query), 0);
        let ceiling = grid.ceiling(gap);
        dispatch!(packet.level, simd => for panel in 0..self.levels[0].n_boxes.div_ceil(WIDTH) {
            let gaps = match grid.squared {
                true => self.gaps::<_, true>(simd, 0, panel, cell),
                false => self.gaps::<_, false>(simd, 0, panel, cell),
            };
            count += gaps.simd_le(ceiling).to_bitmask().count_ones() as usize;
        });
        count
    }

    /// Queues each box of a panel that some query must enter, with those queries.
    #[inline(always)]
    fn descend<S: Simd, const SQUARED: bool>(
        &self,
        simd: S,
        packet: &Packet,
        first: usize,
        (height, panel, queries): (usize, usize, u64),
        pending: &mut Pending,
    ) {
        let (mut by_query, mut any) = ([[0_u16; PACKET / 2]; 2], 0);
        for query in set_bits(queries) {
            let near = self.near_boxes::<S, SQUARED>(simd, packet, height, panel, first + query);
            by_query.as_flattened_mut()[query] = near as u16;
            any |= near;
        }
        let (low, high) =
            (u16x32::simd_from(simd, by_query[0]), u16x32::simd_from(simd, by_query[1]));
        // The last one queued is visited first, and leaves are best read in the order of memory.
        for lane in set_bits(any.reverse_bits()).map(|bit| 63 - bit) {
            let bit = u16x32::splat(simd, 1 << lane);
            let visitors = (low & bit).simd_eq(bit).to_bitmask()
                | (high & bit).simd_eq(bit).to_bitmask() << (PACKET / 2);
            pending.push((height - 1, panel * WIDTH + lane, visitors));
        }
    }

    #[inline(always)]
    fn near_boxes<S: Simd, const SQUARED: bool>(
        &self,
        simd: S,
        packet: &Packet,
        height: usize,
        panel: usize,
        query: usize,
    ) -> u64 {
        let gaps = self.gaps::<S, SQUARED>(simd, height, panel, packet.cell(query));
        gaps.simd_le(packet.queries[query].ceiling).to_bitmask()
    }

    #[inline(always)]
    fn gaps<S: Simd, const SQUARED: bool>(
        &self,
        simd: S,
        height: usize,
        panel: usize,
        cell: &[[i16; 2]],
    ) -> i32x16<S> {
        let level = &self.levels[height];
        let gaps = box_gaps::<S, SQUARED>(
            simd,
            &level.boxes[panel * self.n_pairs..][..self.n_pairs],
            cell,
        );
        first_lanes(simd, gaps, level.n_boxes - panel * WIDTH)
    }
}

/// Grows a box, held as its low corner and then its high one, to hold another.
fn enclose(corners: &mut [i16], low: &[i16], high: &[i16], is_first: bool) {
    let (lows, highs) = corners.split_at_mut(low.len());
    for (corner, &value) in lows.iter_mut().zip(low) {
        *corner = if is_first { value } else { value.min(*corner) };
    }
    for (corner, &value) in highs.iter_mut().zip(high) {
        *corner = if is_first { value } else { value.max(*corner) };
    }
}

/// Builds the tree upward from the corners of the leaves.
fn tree_levels(mut corners: Vec<i16>, cell_len: usize) -> Vec<TreeLevel> {
    let (mut tree_levels, n_pairs) = (Vec::new(), cell_len / 2);
    loop {
        let n_boxes = corners.len() / (2 * cell_len);
        let mut boxes = vec![AxisPair::default(); n_boxes.div_ceil(WIDTH) * n_pairs];
        let mut above = vec![0; n_boxes.div_ceil(WIDTH) * 2 * cell_len];
        for (place, both) in corners.chunks_exact(2 * cell_len).enumerate() {
            let ((low, high), panel, lane) =
                (both.split_at(cell_len), place / WIDTH, place % WIDTH);
            store(&mut boxes[panel * n_pairs..], lane, low);
            store(&mut boxes[panel * n_pairs..], WIDTH + lane, high);
            enclose(&mut above[panel * 2 * cell_len..], low, high, lane == 0);
        }
        tree_levels.push(TreeLevel { n_boxes, boxes });
        if n_boxes <= WIDTH {
            return tree_levels;
        }
        corners = above;
    }
}
