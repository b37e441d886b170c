//! The neighbour search on its own.

use numpy::{PyArray2, PyArrayMethods, PyReadonlyArray2};
use pyo3::prelude::*;
use rarekin_core::neighbours::Index;

use crate::convert::{matrix, zeros};
use crate::runtime::run;
use crate::tree::Tree;

type RowsAndDistances<'py> = (Bound<'py, PyArray2<i64>>, Bound<'py, PyArray2<f64>>);

#[pyclass(frozen, module = "rarekin._core")]
pub struct NeighbourIndex(Index);

#[pymethods]
impl NeighbourIndex {
    #[new]
    fn new(
        py: Python,
        space: Tree,
        rows: PyReadonlyArray2<f64>,
        k: usize,
        threads: usize,
    ) -> PyResult<Self> {
        let (space, rows) = (space.read()?, matrix(&rows)?);
        run(py, threads, |executor| Index::new(&space, rows, k, executor)).map(Self)
    }

    /// The nearest rows of each query, and their distances.
    fn query<'py>(
        &self,
        py: Python<'py>,
        queries: PyReadonlyArray2<f64>,
        threads: usize,
    ) -> PyResult<RowsAndDistances<'py>> {
        let queries = matrix(&queries)?;
        let shape = [queries.n_rows(), self.0.k()];
        let found: RowsAndDistances = (zeros(py, shape)?, zeros(py, shape)?);
        let (mut rows, mut distances) = (found.0.readwrite(), found.1.readwrite());
        let (rows, distances) = (rows.as_slice_mut()?, distances.as_slice_mut()?);
        run(py, threads, |executor| self.0.query(queries, rows, distances, executor))?;
        Ok(found)
    }
}
