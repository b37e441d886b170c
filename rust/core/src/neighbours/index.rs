//! An index: the rows to search, and the guide that says which of them a query reads.

use super::boxes::{self, Boxes};
use super::copies::drop_surplus_copies;
use super::leaves::Leaves;
use super::lists::{self, Lists, group, in_list_order};
use super::partition::Partition;
use crate::geometry::Space;
use crate::geometry::grid::Survey;
use crate::{Executor, Matrix, Result, ensure};

pub(super) enum Guide {
    Boxes(Boxes),
    Lists(Lists),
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
        check(space, data, k)?;
        let mut rows: Vec<u32> = rows.map(|row| row as u32).collect();
        ensure!(!rows.is_empty(), "a neighbour search needs at least one row");
        let k = k.min(rows.len());
        drop_surplus_copies(data, &mut rows, k);

        let survey = Survey::new(space, data, &rows);
        let grid = survey.fine_grid();
        let (partition, rows) = Partition::new(space, data, &rows, &grid, executor)?;
        let leaves = Leaves::new(space, data, rows, &survey, grid, k, executor)?;
        Ok(Self { k, guide: Guide::Boxes(Boxes::new(&leaves, partition)), leaves })
    }

    /// An approximate index of some `rows` of `data`, given in ascending order. `row_lists` has
    /// the list of every row of `data`.
    pub(super) fn of_lists(
        space: &Space,
        data: Matrix,
        rows: impl Iterator<Item = usize>,
        (row_lists, n_probes): (&[i32], usize),
        k: usize,
        executor: &Executor,
    ) -> Result<Self> {
        check(space, data, k)?;
        let lists = group(rows, row_lists, k)?;
        // In this order the rows give the grid on which the lists were made.
        let mut listed = lists.concat();
        listed.sort_unstable();
        let survey = Survey::new(space, data, &listed);
        let leaves = Leaves::new(
            space,
            data,
            in_list_order(&lists),
            &survey,
            survey.fine_grid(),
            k,
            executor,
        )?;
        let guide = Guide::Lists(Lists::new(&leaves, &lists, n_probes)?);
        Ok(Self { k, leaves, guide })
    }

    /// How many queries are best searched for together.
    pub fn packet(&self) -> usize {
        match self.guide {
            Guide::Boxes(_) => boxes::PACKET,
            Guide::Lists(_) => lists::PACKET,
        }
    }

    pub fn space(&self) -> &Space {
        &self.leaves.space
    }

    /// The number of neighbours that a search returns.
    pub fn k(&self) -> usize {
        self.k
    }
}

fn check(space: &Space, data: Matrix, k: usize) -> Result<()> {
    // Padding can triple the positions, which are counted in 32 bits.
    ensure!(data.n_rows() < 1 << 30, "too many rows to index");
    ensure!(k > 0, "a neighbour search needs at least one neighbour");
    data.check_features(space.n_features())
}
