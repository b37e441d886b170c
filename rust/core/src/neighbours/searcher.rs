//! The walk of a packet of queries through an index.

use fearless_simd::{Level, dispatch, i32x16, prelude::*, u16x32};

use super::coarse::{Coarse, CoarseQuery};
use super::index::Index;
use super::nearest::{Nearest, Neighbour};
use crate::geometry::kernels::{
    LEAF, PANEL, WIDTH, box_gaps, cross_operand, first_lanes, kth_smallest, partial_gaps,
};
use crate::memory::prefetch;
use crate::simd::{low_bits, set_bits};

/// The most queries in one search: a set of them is one word.
pub const PACKET: usize = 64;
/// The leaves around a query are its *seed*. They are read first, to start the walk with a tight
/// bound, and hold at most this many rows.
const SEED_ROWS: usize = 8 * LEAF;
const FEW_QUERIES: u32 = 4;
/// A false positive is a row that the coarse grid lets through, and that turns out to be too far.
/// A query goes back to the fine grid once those have cost more than the coarse grid has saved it,
/// and this many more.
const FREE_FALSE_POSITIVES: i32 = 64;

#[derive(Default)]
struct Query {
    nearest: Nearest,
    own_term: i32,
    /// Rows and boxes at a larger gap on the fine grid cannot matter.
    ceiling: i32,
    first_seed_leaf: usize,
    coarse: CoarseQuery,
    /// What the coarse grid has saved so far, in units of the time to read one axis of one leaf.
    saving: i32,
}

/// A row that the grids could not exclude.
#[derive(Clone, Copy)]
struct Candidate {
    query: usize,
    position: usize,
    found: Neighbour,
}

/// The working memory of one thread's searches in one index.
pub struct Searcher<'a> {
    index: &'a Index,
    coarse: Option<&'a Coarse>,
    level: Level,
    n_pairs: usize,
    seed_leaves: usize,
    false_positive_cost: i32,
    queries: Vec<Query>,
    points: Vec<f64>,
    /// For each query: its cell, its operands on the fine grid, and those on the coarse one.
    cells: Vec<[i16; 2]>,
    /// The queries that read the coarse grid.
    on_coarse: u64,
    /// Panels of boxes still to visit: height, panel and the queries that need it.
    pending: Vec<(usize, usize, u64)>,
    candidates: Vec<Candidate>,
    seed_gaps: [[i32; WIDTH]; SEED_ROWS / WIDTH],
}

impl<'a> Searcher<'a> {
    pub fn new(index: &'a Index, level: Level) -> Self {
        let n_pairs = index.grid.cell_len() / 2;
        Self {
            index,
            coarse: index.coarse.as_ref().filter(|_| Coarse::runs_on(level)),
            level,
            n_pairs,
            // Queries do not share the loads of their seeds, so long rows that miss the cache get less.
            seed_leaves: if n_pairs < 12 || index.rows.len() <= 2048 { 8 } else { 4 },
            false_positive_cost: 30 + 2 * n_pairs as i32,
            queries: Vec::new(),
            points: Vec::new(),
            cells: Vec::new(),
            on_coarse: 0,
            pending: Vec::new(),
            candidates: Vec::new(),
            seed_gaps: [[0; WIDTH]; _],
        }
    }

    /// Finds the neighbours of up to [`PACKET`] rows, which have the width of the indexed ones.
    pub fn search<'r>(&mut self, rows: impl ExactSizeIterator<Item = &'r [f64]>) {
        let (index, count) = (self.index, rows.len());
        debug_assert!(count <= PACKET);
        let point_len = index.space.point_len();
        if count > self.queries.len() {
            self.queries.resize_with(count, Query::default);
            self.points.resize(count * point_len, 0.0);
            self.cells.resize(count * 3 * self.n_pairs, [0; 2]);
        }
        for (row, point) in rows.zip(self.points.chunks_exact_mut(point_len)) {
            index.space.embed(row, point);
        }
        self.search_embedded(count);
    }

    /// The neighbours of one row of the last search, nearest first.
    pub fn found(&self, query: usize) -> &[Neighbour] {
        self.queries[query].nearest.found()
    }

    fn search_embedded(&mut self, count: usize) {
        if self.index.grid.squared { self.walk::<true>(count) } else { self.walk::<false>(count) }
    }

    fn walk<const SQUARED: bool>(&mut self, count: usize) {
        self.on_coarse = if self.coarse.is_some() { low_bits(count) } else { 0 };
        dispatch!(self.level, simd => for query in 0..count {
            self.prepare::<SQUARED>(query);
            self.read_seed::<_, SQUARED>(simd, query);
        });
        let tree_levels = &self.index.tree_levels;
        if tree_levels[0].n_boxes > self.seed_leaves {
            self.pending.push((tree_levels.len() - 1, 0, low_bits(count)));
        }
        while let Some((height, panel, queries)) = self.pending.pop() {
            let (near, visitors) = dispatch!(self.level, simd => self.near_boxes::<_, SQUARED>(simd, height, panel, queries));
            let boxes = set_bits(near).map(|lane| (panel * WIDTH + lane, visitors[lane]));
            if height > 0 {
                self.pending.extend(boxes.map(|(below, queries)| (height - 1, below, queries)));
            } else if near != 0 {
                // A leaf that few queries enter is read faster than it arrives from memory.
                if queries.count_ones() <= FEW_QUERIES {
                    let len = LEAF / PANEL * self.n_pairs;
                    boxes.clone().for_each(|(leaf, _)| {
                        prefetch(&self.index.panels[leaf * len..][..len]);
                        prefetch(&self.index.own_terms[leaf * (LEAF / PANEL)..][..LEAF / PANEL]);
                    });
                }
                dispatch!(self.level, simd => for (leaf, queries) in boxes {
                    self.read_coarse(simd, leaf, queries & self.on_coarse);
                    self.read_fine::<_, SQUARED>(simd, leaf, queries & !self.on_coarse);
                    if self.candidates.len() >= PACKET {
                        self.measure_all();
                    }
                });
                self.measure_all();
            }
        }
        self.queries[..count].iter_mut().for_each(|query| query.nearest.settle());
    }

    #[inline(always)]
    fn prepare<const SQUARED: bool>(&mut self, number: usize) {
        let (index, query) = (self.index, &mut self.queries[number]);
        let point = &self.points[number * index.space.point_len()..][..index.space.point_len()];
        let (cell, rest) =
            self.cells[number * 3 * self.n_pairs..][..3 * self.n_pairs].split_at_mut(self.n_pairs);
        let (fine, coarse_operands) = rest.split_at_mut(self.n_pairs);
        query.nearest.restart(index.k);
        query.own_term = index.grid.round(point, cell.as_flattened_mut());
        for (operand, pair) in fine.iter_mut().zip(cell) {
            *operand = pair.map(cross_operand::<SQUARED>);
        }
        if let Some(coarse) = self.coarse {
            coarse.prepare(point, coarse_operands, &mut query.coarse);
            query.saving = FREE_FALSE_POSITIVES * self.false_positive_cost;
        }
    }

    /// One of a query's three runs in `cells`.
    #[inline(always)]
    fn run(&self, query: usize, run: usize) -> &[[i16; 2]] {
        &self.cells[(3 * query + run) * self.n_pairs..][..self.n_pairs]
    }

    #[inline(always)]
    fn box_gaps<S: Simd, const SQUARED: bool>(
        &self,
        simd: S,
        height: usize,
        panel: usize,
        query: usize,
    ) -> i32x16<S> {
        let level = &self.index.tree_levels[height];
        let gaps =
            box_gaps::<S, SQUARED>(simd, &level.boxes[panel * self.n_pairs..], self.run(query, 0));
        first_lanes(simd, gaps, level.n_boxes - panel * WIDTH)
    }

    /// The boxes of a panel that some query must enter, and for each box those queries.
    #[inline(always)]
    fn near_boxes<S: Simd, const SQUARED: bool>(
        &mut self,
        simd: S,
        height: usize,
        panel: usize,
        queries: u64,
    ) -> (u64, [u64; WIDTH]) {
        let (mut by_query, mut any) = ([[0_u16; PACKET / 2]; 2], 0);
        for number in set_bits(queries) {
            let gaps = self.box_gaps::<S, SQUARED>(simd, height, panel, number);
            let query = &mut self.queries[number];
            let mut near = gaps.simd_le(query.ceiling).to_bitmask();
            if height == 0 {
                let seed =
                    u64::from(query.first_seed_leaf / WIDTH == panel) * low_bits(self.seed_leaves);
                near &= !(seed << (query.first_seed_leaf % WIDTH));
                query.saving = query
                    .saving
                    .saturating_add((near.count_ones() as usize * 2 * self.n_pairs) as i32);
            }
            by_query.as_flattened_mut()[number] = near as u16;
            any |= near;
        }
        let (low, high) =
            (u16x32::simd_from(simd, by_query[0]), u16x32::simd_from(simd, by_query[1]));
        let mut visitors = [0; WIDTH];
        for lane in set_bits(any) {
            let bit = u16x32::splat(simd, 1 << lane);
            visitors[lane] = (low & bit).simd_eq(bit).to_bitmask()
                | (high & bit).simd_eq(bit).to_bitmask() << (PACKET / 2);
        }
        (any, visitors)
    }

    /// Reads the leaves around a query. All their grid gaps are found first, so that little more
    /// than the best `k` rows need measuring.
    #[inline(always)]
    fn read_seed<S: Simd, const SQUARED: bool>(&mut self, simd: S, query: usize) {
        let (index, n_pairs) = (self.index, self.n_pairs);
        let mut leaf = 0;
        if index.tree_levels[0].n_boxes > self.seed_leaves {
            for height in (0..index.tree_levels.len()).rev() {
                let gaps = self.box_gaps::<S, SQUARED>(simd, height, leaf, query);
                leaf = leaf * WIDTH
                    + gaps.simd_eq(gaps.reduce_min()).to_bitmask().trailing_zeros() as usize;
            }
        }
        self.queries[query].first_seed_leaf = leaf - leaf % self.seed_leaves;
        let first = (leaf - leaf % self.seed_leaves) * LEAF;
        let n_rows = (index.rows.len() - first).min(self.seed_leaves * LEAF);
        let seed = &mut self.seed_gaps[..n_rows.next_multiple_of(LEAF) / WIDTH];

        let (own_term, operands) =
            (self.queries[query].own_term, &self.cells[(3 * query + 1) * n_pairs..][..n_pairs]);
        let mut lane_minima = i32x16::splat(simd, i32::MAX);
        for (place, out) in seed.as_chunks_mut::<2>().0.iter_mut().enumerate() {
            let panel = first / PANEL + place;
            let [gaps] = partial_gaps::<S, SQUARED, 1>(
                simd,
                &index.panels[panel * n_pairs..],
                &index.own_terms[panel],
                [operands],
            );
            for half in 0..2 {
                let gaps = first_lanes(
                    simd,
                    gaps[half] + own_term,
                    n_rows.saturating_sub(place * PANEL + half * WIDTH),
                );
                lane_minima = lane_minima.min(gaps);
                out[half] = gaps.into();
            }
        }

        // At least k rows are as near as the k-th smallest lane minimum, and seldom many more.
        let enough = if index.k <= WIDTH * 3 / 4 {
            kth_smallest(simd, lane_minima, index.k)
        } else {
            let mut gaps = self.seed_gaps;
            *gaps.as_flattened_mut()[..n_rows].select_nth_unstable(index.k.min(n_rows) - 1).1
        };
        // A second round is needed only if clamping made some rows look nearer than they are.
        let (mut measured, mut ceiling) = (-1, index.grid.widen(enough));
        while measured < ceiling {
            for leaf in 0..n_rows.div_ceil(LEAF) {
                let mut near = 0;
                for (place, &gaps) in
                    self.seed_gaps.as_chunks::<{ LEAF / WIDTH }>().0[leaf].iter().enumerate()
                {
                    let gaps = i32x16::simd_from(simd, gaps);
                    near |= (gaps.simd_le(ceiling) & gaps.simd_gt(measured)).to_bitmask()
                        << (place * WIDTH);
                }
                self.shortlist(query, first / LEAF + leaf, near);
            }
            self.measure(simd);
            self.queries[query].nearest.settle();
            self.tighten(query);
            (measured, ceiling) = (ceiling, self.queries[query].ceiling);
        }
    }

    #[inline(always)]
    fn read_coarse<S: Simd>(&mut self, simd: S, leaf: usize, queries: u64) {
        let Some(coarse) = self.coarse else { return };
        let rows = coarse.leaf(leaf);
        let mut waiting = set_bits(queries);
        while let Some(first) = waiting.next() {
            let second = waiting.next().unwrap_or(first);
            let pair = [&self.queries[first].coarse, &self.queries[second].coarse];
            let near =
                coarse.near_rows(simd, &rows, pair, [self.run(first, 2), self.run(second, 2)]);
            if near != [0; 2] {
                self.shortlist(first, leaf, near[0]);
                self.shortlist(second, leaf, if second == first { 0 } else { near[1] });
            }
        }
    }

    #[inline(always)]
    fn read_fine<S: Simd, const SQUARED: bool>(&mut self, simd: S, leaf: usize, queries: u64) {
        let mut waiting = set_bits(queries);
        while let Some(first) = waiting.next() {
            match waiting.next() {
                Some(second) => self.read_tile::<S, SQUARED, 2>(simd, leaf, [first, second]),
                None => self.read_tile::<S, SQUARED, 1>(simd, leaf, [first]),
            }
        }
    }

    #[inline(always)]
    fn read_tile<S: Simd, const SQUARED: bool, const N: usize>(
        &mut self,
        simd: S,
        leaf: usize,
        tile: [usize; N],
    ) {
        let (mut limits, mut operands, mut near) = ([0; N], [&[][..]; N], [0_u64; N]);
        for slot in 0..N {
            let query = &self.queries[tile[slot]];
            (limits[slot], operands[slot]) =
                (query.ceiling.saturating_sub(query.own_term), self.run(tile[slot], 1));
        }
        for place in 0..LEAF / PANEL {
            let panel = leaf * (LEAF / PANEL) + place;
            let rows = &self.index.panels[panel * self.n_pairs..];
            let gaps =
                partial_gaps::<S, SQUARED, N>(simd, rows, &self.index.own_terms[panel], operands);
            for slot in 0..N {
                let [low, high] = gaps[slot];
                let far = low.simd_gt(limits[slot]).to_bitmask()
                    | high.simd_gt(limits[slot]).to_bitmask() << WIDTH;
                near[slot] |= (far ^ low_bits(PANEL)) << (place * PANEL);
            }
        }
        if near != [0; N] {
            for slot in 0..N {
                self.shortlist(tile[slot], leaf, near[slot]);
            }
        }
    }

    #[inline(always)]
    fn shortlist(&mut self, query: usize, leaf: usize, lanes: u64) {
        for lane in set_bits(lanes & low_bits(self.index.rows.len() - leaf * LEAF)) {
            let len = self.index.space.point_len();
            prefetch(&self.index.points[(leaf * LEAF + lane) * len..][..len]);
            prefetch(&self.index.rows[leaf * LEAF + lane..][..1]);
            self.candidates.push(Candidate {
                query,
                position: leaf * LEAF + lane,
                found: Neighbour { gap: 0.0, row: 0 },
            });
        }
    }

    /// Not inlined, so that the loops that read leaves keep their registers.
    #[inline(never)]
    fn measure_all(&mut self) {
        dispatch!(self.level, simd => self.measure(simd));
    }

    /// Measures the candidates in float64, and keeps those that are near enough.
    #[inline(always)]
    fn measure<S: Simd>(&mut self, simd: S) {
        let index = self.index;
        let len = index.space.point_len();
        // A pass of its own, free of the mispredicted branches of sorting.
        for Candidate { query, position, found } in &mut self.candidates {
            let gap = index.space.gap_with(
                simd,
                &self.points[*query * len..][..len],
                &index.points[*position * len..][..len],
            );
            *found = Neighbour { gap, row: index.rows[*position] };
            let query = &mut self.queries[*query];
            query.saving = query.saving.saturating_sub(
                i32::from(gap > query.nearest.worst_gap()) * self.false_positive_cost,
            );
        }
        let mut touched = 0;
        for candidate in self.candidates.drain(..) {
            self.queries[candidate.query].nearest.offer(candidate.found);
            touched |= 1 << candidate.query;
        }
        for query in set_bits(touched) {
            self.tighten(query);
        }
    }

    #[inline(always)]
    fn tighten(&mut self, number: usize) {
        let query = &mut self.queries[number];
        query.ceiling = self.index.grid.ceiling(query.nearest.worst_gap());
        if let Some(coarse) = self.coarse {
            let fine_enough = coarse.tighten(&mut query.coarse, query.nearest.worst_gap());
            self.on_coarse &= !(u64::from(query.saving < 0 || !fine_enough) << number);
        }
    }
}
