//! Compiled pools, and the selection pipeline.

use numpy::{IntoPyArray, PyArray1, PyArray2, PyArray3, PyArrayMethods};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use rarekin_core::Matrix;
use rarekin_core::members::{self, Class, Ramps};
use rarekin_core::selection::{self, Queries};

use crate::convert::{OrRaise, filled, zeros};
use crate::runtime::run;
use crate::tree::Tree;

type Plan<'py> = (Bound<'py, PyArray1<i32>>, Vec<u32>);
type VotesAndProbabilities<'py> = (Bound<'py, PyArray2<Class>>, Bound<'py, PyArray3<f64>>);

#[pyclass(frozen, module = "rarekin._core")]
pub struct Pool(members::Pool);

#[pymethods]
impl Pool {
    #[new]
    fn new(state: Tree) -> PyResult<Self> {
        members::Pool::new(&state.read()?).or_raise().map(Self)
    }

    /// Votes by row and member, and probabilities by row, class and member (no classes if unwanted).
    fn outputs<'py>(
        &self,
        py: Python<'py>,
        queries: Tree,
        probabilities: bool,
        threads: usize,
    ) -> PyResult<VotesAndProbabilities<'py>> {
        let (input, shape) = (queries.read::<Queries>()?.members(), self.0.shape());
        let (n_rows, n_classes) =
            (input.rows.n_rows(), usize::from(probabilities) * shape.n_classes);
        let outputs: VotesAndProbabilities = (
            zeros(py, [n_rows, shape.n_members])?,
            zeros(py, [n_rows, n_classes, shape.n_members])?,
        );
        let (mut votes, mut probabilities) = (outputs.0.readwrite(), outputs.1.readwrite());
        let (votes, probabilities) = (votes.as_slice_mut()?, probabilities.as_slice_mut()?);
        run(py, threads, |executor| self.0.outputs(&input, votes, probabilities, executor))?;
        Ok(outputs)
    }
}

/// The rows as the members behind these ramps read them.
#[pyfunction]
pub fn apply_ramps<'py>(
    py: Python<'py>,
    state: Tree,
    rows: Tree,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let rows: Matrix = rows.read()?;
    let ramps = Ramps::new(&state.read()?, rows.n_cols()).or_raise()?;
    filled(py, [rows.n_rows(), ramps.width()], |output| {
        run(py, 1, |executor| {
            ramps.apply(executor.level, rows, output);
            Ok(())
        })
    })
}

#[pyclass(frozen, module = "rarekin._core")]
pub struct Selector(selection::Selector);

#[pymethods]
impl Selector {
    #[new]
    #[pyo3(signature = (state, threads, leave_one_out = false))]
    fn new(py: Python, state: Tree, threads: usize, leave_one_out: bool) -> PyResult<Self> {
        let state = state.read()?;
        run(py, threads, |executor| selection::Selector::new(&state, leave_one_out, executor))
            .map(Self)
    }

    fn predict_proba<'py>(
        &self,
        py: Python<'py>,
        queries: Tree,
        threads: usize,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let queries: Queries = queries.read()?;
        filled(py, [queries.rows.n_rows(), self.0.pool().shape().n_classes], |output| {
            run(py, threads, |executor| self.0.predict(&queries, output, executor))
        })
    }

    /// The `row_lists` and `n_probes` of an approximate search in feature space, and of one among
    /// output profiles. Each is `None` where it would not pay.
    fn plan_lists<'py>(
        &self,
        py: Python<'py>,
        rare: Vec<bool>,
        recall: f64,
        threads: usize,
    ) -> PyResult<[Option<Plan<'py>>; 2]> {
        let plans = run(py, threads, |executor| self.0.plan_lists(&rare, recall, executor))?;
        Ok(plans.map(|plan| plan.map(|plan| (plan.row_lists.into_pyarray(py), plan.n_probes))))
    }

    /// The fields of an explanation, each as one flat array.
    fn explain<'py>(
        &self,
        py: Python<'py>,
        queries: Tree,
        threads: usize,
    ) -> PyResult<Bound<'py, PyDict>> {
        let queries = queries.read()?;
        let found = run(py, threads, |executor| self.0.explain(&queries, executor))?;
        let fields = PyDict::new(py);
        fields.set_item("neighbors", found.neighbours.into_pyarray(py))?;
        fields.set_item("distances", found.distances.into_pyarray(py))?;
        fields.set_item("kept", found.kept.into_pyarray(py))?;
        fields.set_item("votes", found.votes.into_pyarray(py))?;
        fields.set_item("member_probabilities", found.member_probabilities.into_pyarray(py))?;
        fields.set_item("competence", found.competence.into_pyarray(py))?;
        fields.set_item("weights", found.weights.into_pyarray(py))?;
        fields.set_item("by_neighbors", found.by_neighbours.into_pyarray(py))?;
        fields.set_item("probabilities", found.probabilities.into_pyarray(py))?;
        Ok(fields)
    }

    /// Levels from 0 to 10 by row, meta-feature and member.
    fn meta_features<'py>(
        &self,
        py: Python<'py>,
        queries: Tree,
        threads: usize,
    ) -> PyResult<Bound<'py, PyArray3<u8>>> {
        let (queries, n_members): (Queries, _) = (queries.read()?, self.0.pool().shape().n_members);
        filled(py, [queries.rows.n_rows(), self.0.n_meta_features(), n_members], |levels| {
            run(py, threads, |executor| self.0.meta_features(&queries, levels, executor))
        })
    }
}
