//! RarekinClassifier's committees.

use numpy::{PyArray1, PyArray2, PyArray3, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use rarekin_core::committee::{Attribution, Features, Model, Region, Sums};

use crate::convert::{OrRaise, filled, matrix, slice};
use crate::runtime::run;
use crate::tree::Tree;

type Flat<'py, T = f64> = Bound<'py, PyArray1<T>>;

/// The features on which a committee's members are trained, with a row for each feature.
#[pyfunction]
pub fn derive_features<'py>(
    py: Python<'py>,
    state: Tree,
    rows: PyReadonlyArray2<f64>,
    threads: usize,
) -> PyResult<Bound<'py, PyArray2<f32>>> {
    let rows = matrix(&rows)?;
    let features = Features::new(&state.read()?, rows.n_cols()).or_raise()?;
    filled(py, [features.n_features(), rows.n_rows()], |output| {
        run(py, threads, |executor| features.transform(rows, output, executor))
    })
}

/// Weighted sums of such features, with a row for each sum.
#[pyfunction]
pub fn weighted_sums<'py>(
    py: Python<'py>,
    state: Tree,
    features: PyReadonlyArray2<f32>,
) -> PyResult<Bound<'py, PyArray2<f32>>> {
    let features = matrix(&features)?;
    let sums = Sums::new(&state.read()?, features.n_rows()).or_raise()?;
    filled(py, [sums.n_outputs(), features.n_cols()], |output| {
        py.detach(|| sums.transform(features, output));
        Ok(())
    })
}

#[pyclass(frozen, name = "Region", module = "rarekin._core")]
pub struct PyRegion(Region);

#[pymethods]
impl PyRegion {
    #[new]
    fn new(py: Python, state: Tree, n_outputs: usize, threads: usize) -> PyResult<Self> {
        let state = state.read()?;
        run(py, threads, |executor| Region::new(&state, n_outputs, true, executor)).map(Self)
    }

    /// The evidence by point, kind and output. Each point leaves out the region's point `own`.
    #[pyo3(signature = (points, threads, own=None))]
    fn evidence<'py>(
        &self,
        py: Python<'py>,
        points: PyReadonlyArray2<f64>,
        threads: usize,
        own: Option<PyReadonlyArray1<i64>>,
    ) -> PyResult<Bound<'py, PyArray3<f64>>> {
        let (points, own) = (matrix(&points)?, own.as_ref().map(slice).transpose()?);
        filled(py, [points.n_rows(), self.0.n_kinds(), self.0.n_outputs()], |output| {
            run(py, threads, |executor| self.0.evidence(points, own, output, executor))
        })
    }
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

    /// The contributions by row, owner and output, then the bases and probabilities row after row.
    fn contributions<'py>(
        &self,
        py: Python<'py>,
        rows: PyReadonlyArray2<f64>,
        owners: PyReadonlyArray1<i64>,
        n_owners: usize,
        feature_means: PyReadonlyArray1<f64>,
        threads: usize,
    ) -> PyResult<(Bound<'py, PyArray3<f64>>, Flat<'py>, Flat<'py>)> {
        let (rows, n_outputs) = (matrix(&rows)?, self.0.committees()[0].n_outputs());
        let (owners, feature_means) = (slice(&owners)?, slice(&feature_means)?);
        let attribution = Attribution { owners, n_owners, feature_means };
        let mut bases = vec![0.0; rows.n_rows() * n_outputs];
        let mut probabilities = vec![0.0; rows.n_rows() * self.0.n_classes()];
        let values = filled(py, [rows.n_rows(), n_owners, n_outputs], |values| {
            let outputs = [values, &mut bases, &mut probabilities];
            run(py, threads, |executor| self.0.contributions(rows, &attribution, outputs, executor))
        })?;
        Ok((values, PyArray1::from_vec(py, bases), PyArray1::from_vec(py, probabilities)))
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
