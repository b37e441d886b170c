//! An index: the rows to search, and the guide that says which of them a query reads.

use super::boxes::Boxes;
use super::copies::drop_surplus_copies;
use super::leaves::Leaves;
use super::partition::in_leaf_order;
use crate::geometry::Space;
use crate::geometry::grid::Survey;
use crate::{Executor, Matrix, Result, ensure};

pub(super) enum Guide {
    Boxes(Boxes),
}

/// Finds the `k` nearest of a fixed set of rows. Ties go to the earlier row.
pub struct Index {
    pub(super) k: usize,
    pub(super) leaves: Leaves,
    pub(super) guide: Guide,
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
        let rows = in_leaf_order(space, data, &rows, &grid, executor)?;
        let leaves = Leaves::new(space, data, rows, &survey, grid, executor)?;
        Ok(Self { k, guide: Guide::Boxes(Boxes::new(&leaves)), leaves })
    }

    pub fn space(&self) -> &Space {
        &self.leaves.space
    }

    /// The number of neighbours that a search returns.
    pub fn k(&self) -> usize {
        self.k
    }
}
