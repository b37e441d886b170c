//! The rows to search, laid out for the kernels.

use super::coarse::Coarse;
use super::copies::drop_surplus_copies;
use super::partition::in_leaf_order;
use crate::geometry::Space;
use crate::geometry::grid::{Grid, Survey};
use crate::geometry::kernels::{AxisPair, LEAF, PANEL, WIDTH, store};
use crate::memory::{prefetch, zeros};
use crate::{Executor, Matrix, Result, ensure};

/// Rows rounded per task.
const BLOCK: usize = 2048;

/// One level of the tree: bounding boxes, sixteen to a panel. A panel is one box of the level above.
pub(super) struct TreeLevel {
    pub n_boxes: usize,
    pub boxes: Vec<AxisPair>,
}

/// Finds the `k` nearest of a fixed set of rows. Ties go to the earlier row.
pub struct Index {
    pub(super) space: Space,
    pub(super) grid: Grid,
    pub(super) k: usize,
    /// The caller's number for the row at each position. The arrays below are in this order.
    pub(super) rows: Vec<u32>,
    pub(super) points: Vec<f64>,
    pub(super) panels: Vec<AxisPair>,
    pub(super) own_terms: Vec<[[i32; WIDTH]; 2]>,
    pub(super) coarse: Option<Coarse>,
    /// The leaves' boxes first; the last level is one panel.
    pub(super) tree_levels: Vec<TreeLevel>,
}

impl Index {
    /// Indexes every row of `data`. A `k` above their number means all of them.
    pub fn new(space: &Space, data: Matrix, k: usize, executor: &Executor) -> Result<Self> {
        Self::of_rows(space, data, 0..data.n_rows(), k, executor)
    }

    /// Indexes some rows of `data`, given in ascending order.
    pub fn of_rows(
        space: &Space,
        data: Matrix,
        rows: impl Iterator<Item = usize>,
        k: usize,
        executor: &Executor,
    ) -> Result<Self> {
        data.check_features(space.n_features())?;
        ensure!(data.n_rows() < u32::MAX as usize, "too many rows to index");
        let mut rows: Vec<u32> = rows.map(|row| row as u32).collect();
        ensure!(
            !rows.is_empty() && k > 0,
            "a neighbour search needs at least one row and one neighbour"
        );
        let k = k.min(rows.len());
        drop_surplus_copies(data, &mut rows, k);

        let survey = Survey::new(space, data, &rows);
        let grid = survey.fine_grid();
        let (point_len, cell_len) = (space.point_len(), grid.cell_len());
        let mut cells = zeros(rows.len() * cell_len)?;
        let blocks = rows.chunks(BLOCK).zip(cells.chunks_mut(BLOCK * cell_len));
        executor.run(
            blocks,
            || vec![0.0; point_len],
            |point, (rows, cells)| {
                for (&row, cell) in rows.iter().zip(cells.chunks_exact_mut(cell_len)) {
                    space.embed(data.row(row as usize), point);
                    grid.round(point, cell);
                }
            },
        )?;
        let rows = in_leaf_order(&rows, &cells, executor)?;
        drop(cells);

        let (n_leaves, panels_per_leaf) = (rows.len().div_ceil(LEAF), LEAF / PANEL);
        let mut points = zeros(rows.len() * point_len)?;
        let mut panels = zeros(n_leaves * panels_per_leaf * cell_len / 2)?;
        let mut own_terms = vec![[[0; WIDTH]; 2]; n_leaves * panels_per_leaf];
        let mut corners = vec![0; n_leaves * 2 * cell_len];
        let leaves = (rows.chunks(LEAF).zip(points.chunks_mut(LEAF * point_len)))
            .zip(panels.chunks_mut(panels_per_leaf * cell_len / 2))
            .zip(own_terms.chunks_mut(panels_per_leaf).zip(corners.chunks_mut(2 * cell_len)));
        executor.run(
            leaves,
            || vec![0; cell_len],
            |cell, (((rows, points), panels), (own_terms, corners))| {
                rows.iter().for_each(|&row| prefetch(data.row(row as usize)));
                for (lane, (&row, point)) in
                    rows.iter().zip(points.chunks_exact_mut(point_len)).enumerate()
                {
                    space.embed(data.row(row as usize), point);
                    own_terms.as_flattened_mut().as_flattened_mut()[lane] = grid.round(point, cell);
                    store(&mut panels[lane / PANEL * cell_len / 2..], lane % PANEL, cell);
                    enclose(corners, cell, cell, lane == 0);
                }
            },
        )?;
        Ok(Self {
            coarse: Coarse::new(&survey, &points, point_len, executor)?,
            space: space.clone(),
            k,
            rows,
            points,
            panels,
            own_terms,
            tree_levels: tree_levels(corners, cell_len),
            grid,
        })
    }

    pub fn space(&self) -> &Space {
        &self.space
    }

    /// The number of neighbours that a search returns.
    pub fn k(&self) -> usize {
        self.k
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
