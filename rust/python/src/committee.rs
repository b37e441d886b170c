//! RarekinClassifier's committees.

use numpy::{PyArray1, PyArray2, PyReadonlyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use rarekin_core::committee::{Features, Model};

use crate::convert::{OrRaise, filled, matrix};
use crate::runtime::run;
use crate::tree::Tree;

type Flat<'py, T = f64> = Bound<'py, PyArray1<T>>;

/// The features on which a committee's members are trained.
#[pyfunction]
pub fn derive_features<'py>(
    py: Python<'py>,
    state: Tree,
    rows: PyReadonlyArray2<f64>,
) -> PyResult<Bound<'py, PyArray2<f32>>> {
    let rows = matrix(&rows)?;
    let features = Features::new(&state.read()?, rows.n_cols()).or_raise()?;
    filled(py, [rows.n_rows(), features.n_features()], |output| {
        run(py, 1, |executor| features.transform(rows, output, executor))
    })
}

#[pyclass(frozen, module = "rarekin._core")]
pub struct Committees(Model);

#[pymethods]
impl Committees {
    #[new]
    fn new(py: Python, state: Tree, threads: usize) -> PyResult<Self> {
        let state = state.read()?;
        run(py, threads, |executor| Model::new(&state, executor)).map(Self)
    }

    fn predict_proba<'py>(
        &self,
        py: Python<'py>,
        rows: PyReadonlyArray2<f64>,
        threads: usize,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let rows = matrix(&rows)?;
        filled(py, [rows.n_rows(), self.0.n_classes()], |output| {
            run(py, threads, |executor| self.0.predict_proba(rows, output, executor))
        })
    }

    /// One committee's member scores and weights, neighbours and distances, row after row.
    fn explain<'py>(
        &self,
        py: Python<'py>,
        committee: usize,
        rows: PyReadonlyArray2<f64>,
        threads: usize,
    ) -> PyResult<(Flat<'py>, Flat<'py>, Flat<'py, i64>, Flat<'py>)> {
        let rows = matrix(&rows)?;
        let committee = self
            .0
            .committees()
            .get(committee)
            .ok_or_else(|| PyValueError::new_err("no such committee"))?;
        let found = run(py, threads, |executor| committee.explain(rows, executor))?;
        Ok((
            PyArray1::from_vec(py, found.scores),
            PyArray1::from_vec(py, found.weights),
            PyArray1::from_vec(py, found.neighbours),
            PyArray1::from_vec(py, found.distances),
        ))
    }
}
