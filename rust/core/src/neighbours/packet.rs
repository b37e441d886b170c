//! The queries of one search: their places on the grids, and how far each still has to look.

use fearless_simd::{Level, dispatch, f32x16, prelude::*};

use super::coarse::Coarse;
use super::fine::FineQuery;
use super::leaves::Leaves;
use super::nearest::Nearest;
use super::single::{Octet, Single};
use crate::geometry::kernels::{WIDTH, cross_operand};
use crate::memory::{refill, room};

/// A false positive is a row that the coarse grid lets through, and that proves too far. A query
/// goes back to the fine grid once those have cost more than the coarse grid has saved it, and this
/// many more.
const FREE_FALSE_POSITIVES: i32 = 64;

#[derive(Default)]
pub struct Query {
    pub nearest: Nearest,
    /// Rows at a larger gap are passed over.
    bound: f64,
    /// The bound in single precision.
    pub single_ceiling: f32,
    /// The bound on the fine grid.
    pub ceiling: i32,
    /// The bound on the coarse grid, while the query reads that.
    pub coarse_limit: Option<u16>,
    /// What the coarse grid has saved so far, in units of the time to read one axis of one leaf.
    pub saving: i32,
    own_term: i32,
    single_slack: f64,
    coarse_slack: f64,
}

pub struct Packet<'a> {
    pub leaves: &'a Leaves,
    pub coarse: Option<&'a Coarse>,
    pub level: Level,
    pub k: usize,
    len: usize,
    pub queries: Vec<Query>,
    points: Vec<f64>,
    /// For each query: its operands on the fine grid, its cell, and its operands on the coarse grid.
    cells: Vec<[i16; 2]>,
    stride: usize,
    false_positive_cost: i32,
    singles: Vec<Octet>,
    /// For each query, the least gaps in single precision so far, in order.
    least: Vec<[f32; WIDTH]>,
}

impl<'a> Packet<'a> {
    pub fn new(leaves: &'a Leaves, k: usize, level: Level) -> Self {
        let coarse = leaves.coarse.as_ref().filter(|_| Coarse::runs_on(level));
        Self {
            leaves,
            coarse,
            level,
            k,
            len: 0,
            queries: Vec::new(),
            points: Vec::new(),
            cells: Vec::new(),
            stride: 2 * leaves.fine.n_pairs() + coarse.map_or(0, Coarse::n_operands),
            false_positive_cost: 20 + 3 * leaves.fine.n_pairs().min(1 << 16) as i32 / 2,
            singles: Vec::new(),
            least: Vec::new(),
        }
    }

    /// Starts a search for the neighbours of each of `rows`.
    pub fn load<'r>(&mut self, rows: impl ExactSizeIterator<Item = &'r [f64]>) {
        let space = &self.leaves.space;
        self.start(rows.len()).zip(rows).for_each(|(point, row)| space.embed(row, point));
        self.place_on_grids();
    }

    /// [`Self::load`] for rows that are points already.
    pub fn load_points<'r>(&mut self, points: impl ExactSizeIterator<Item = &'r [f64]>) {
        self.start(points.len()).zip(points).for_each(|(out, point)| out.copy_from_slice(point));
        self.place_on_grids();
    }

    /// Makes room for `len` queries, and returns their points to write.
    fn start(&mut self, len: usize) -> impl Iterator<Item = &mut [f64]> {
        self.len = len;
        if len > self.queries.len() {
            self.queries.resize_with(len, Query::default);
        }
        let point_len = self.leaves.space.point_len();
        room(&mut self.points, len * point_len).chunks_exact_mut(point_len)
    }

    fn place_on_grids(&mut self) {
        if let Some(single) = &self.leaves.single {
            refill(&mut self.least, self.len * self.k.div_ceil(WIDTH), [f32::INFINITY; _]);
            room(&mut self.singles, self.len * single.n_octets);
        }
        room(&mut self.cells, self.len * self.stride);
        dispatch!(self.level, simd => for query in 0..self.len {
            self.place(simd, query);
        });
    }

    #[inline(always)]
    fn place<S: Simd>(&mut self, simd: S, number: usize) {
        let (leaves, allowance) = (self.leaves, FREE_FALSE_POSITIVES * self.false_positive_cost);
        let (point_len, n_pairs) = (leaves.space.point_len(), leaves.fine.n_pairs());
        let (query, point) =
            (&mut self.queries[number], &self.points[number * point_len..][..point_len]);
        let (operands, rest) =
            self.cells[number * self.stride..][..self.stride].split_at_mut(n_pairs);
        let (cell, coarse_operands) = rest.split_at_mut(n_pairs);
        query.nearest.restart(self.k);
        (query.bound, query.single_ceiling, query.ceiling) =
            (f64::INFINITY, f32::INFINITY, i32::MAX - 1);
        (query.coarse_limit, query.saving) = (self.coarse.map(|_| u16::MAX), allowance);
        query.own_term = leaves.grid.round(point, cell.as_flattened_mut());
        for (operand, &value) in operands.as_flattened_mut().iter_mut().zip(cell.as_flattened()) {
            *operand = match leaves.grid.squared {
                true => cross_operand::<true>(value),
                false => cross_operand::<false>(value),
            };
        }
        if let Some(coarse) = self.coarse {
            query.coarse_slack = coarse.prepare(point, coarse_operands);
        }
        if let Some(single) = &leaves.single {
            let rounded = &mut self.singles[number * single.n_octets..][..single.n_octets];
            query.single_slack = single.prepare(simd, point, rounded);
        }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub fn point(&self, query: usize) -> &[f64] {
        let len = self.leaves.space.point_len();
        &self.points[query * len..][..len]
    }

    #[inline(always)]
    pub fn in_single(&self, single: &Single, query: usize) -> &[Octet] {
        &self.singles[query * single.n_octets..][..single.n_octets]
    }

    /// The query's point on the fine grid.
    #[inline(always)]
    pub fn cell(&self, query: usize) -> &[[i16; 2]] {
        let fine = &self.leaves.fine;
        &self.cells[query * self.stride + fine.n_pairs()..][..fine.n_pairs()]
    }

    #[inline(always)]
    pub fn on_fine(&self, query: usize) -> FineQuery<'_> {
        let operands = &self.cells[query * self.stride..][..self.leaves.fine.n_pairs()];
        FineQuery { operands, own_term: self.queries[query].own_term }
    }

    #[inline(always)]
    pub fn coarse_operands(&self, query: usize) -> &[[i16; 2]] {
        let fine = &self.leaves.fine;
        &self.cells[query * self.stride..][2 * fine.n_pairs()..self.stride]
    }

    /// Counts a row's gap in single precision among the query's least.
    #[inline(always)]
    pub fn note<S: Simd>(&mut self, simd: S, query: usize, gap: f32) {
        let (len, mut before) = (self.k.div_ceil(WIDTH), 0.0);
        for least in &mut self.least[query * len..][..len] {
            let gaps = f32x16::simd_from(simd, *least);
            let shifted = gaps.shift_elements_right::<1>(before);
            (before, *least) = (least[WIDTH - 1], gaps.min(shifted.max(gap)).into());
        }
    }

    /// Lowers the query's bound to what the gaps noted so far prove.
    #[inline(always)]
    pub fn tighten_by_least(&mut self, single: &Single, query: usize) {
        let kth = self.least.as_flattened()[query * self.k.next_multiple_of(WIDTH) + self.k - 1];
        self.tighten(query, single.bound(kth, self.queries[query].single_slack));
    }

    #[inline(always)]
    pub fn tighten(&mut self, query: usize, bound: f64) {
        let query = &mut self.queries[query];
        query.bound = if bound < query.bound { bound } else { query.bound };
        if let Some(single) = &self.leaves.single {
            query.single_ceiling = single.ceiling(query.bound, query.single_slack);
        }
        query.ceiling = self.leaves.grid.ceiling(query.bound);
        if let Some(coarse) = self.coarse {
            query.coarse_limit =
                query.coarse_limit.and(coarse.limit(query.bound, query.coarse_slack));
        }
    }

    /// Tells a query whether a row that it listed has proved too far.
    #[inline(always)]
    pub fn charge(&mut self, query: usize, is_false_positive: bool) {
        let cost = -i32::from(is_false_positive) & self.false_positive_cost;
        self.queries[query].saving = self.queries[query].saving.saturating_sub(cost);
    }
}
