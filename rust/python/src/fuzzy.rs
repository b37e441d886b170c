//! The fuzzy and fuzzy rough classifiers.

use numpy::{PyArray1, PyArray2};
use pyo3::prelude::*;
use rarekin_core::fuzzy::{Bags, Classifier, Evidence};

use crate::convert::filled;
use crate::runtime::run;
use crate::tree::Tree;

/// A class and its witnesses: bag, weight, similarity and matched instances.
type EvidenceTuple = (usize, Vec<(usize, f64, f64, Vec<(usize, usize, f64)>)>);

type Contests = Vec<[EvidenceTuple; 2]>;

fn evidence_tuple(evidence: Evidence) -> EvidenceTuple {
    let witnesses = evidence.witnesses.into_iter().map(|witness| {
        let matches = witness.matches.iter();
        let matches = matches.map(|m| (m.query_instance, m.training_instance, m.similarity));
        (witness.bag, witness.weight, witness.similarity, matches.collect())
    });
    (evidence.class, witnesses.collect())
}

#[pyclass(frozen, module = "rarekin._core")]
pub struct FuzzyClassifier(Classifier);

#[pymethods]
impl FuzzyClassifier {
    #[new]
    fn new(py: Python, state: Tree, threads: usize) -> PyResult<Self> {
        let state = state.read()?;
        run(py, threads, |executor| Classifier::restore(&state, executor)).map(Self)
    }

    /// The classifier, with the table and the spread that it learned.
    #[staticmethod]
    fn fit<'py>(
        py: Python<'py>,
        settings: Tree,
        data: Tree,
        threads: usize,
    ) -> PyResult<(Self, Bound<'py, PyArray1<f64>>, f64)> {
        let (settings, data) = (settings.read()?, data.read()?);
        let (model, table, spread) =
            run(py, threads, |executor| Classifier::fit(settings, &data, executor))?;
        Ok((Self(model), PyArray1::from_vec(py, table), spread))
    }

    fn predict<'py>(
        &self,
        py: Python<'py>,
        queries: Tree,
        output: Tree,
        threads: usize,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let (queries, output): (Bags, _) = (queries.read()?, output.read()?);
        filled(py, [queries.n_bags(), self.0.n_classes()], |out| {
            run(py, threads, |executor| self.0.predict(queries, output, out, executor))
        })
    }

    fn similarities<'py>(
        &self,
        py: Python<'py>,
        queries: Tree,
        threads: usize,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let queries: Bags = queries.read()?;
        filled(py, [queries.n_bags(), self.0.n_units()], |out| {
            run(py, threads, |executor| self.0.similarities(queries, out, executor))
        })
    }

    /// The probabilities, and for each query the evidence for its two likeliest classes.
    fn explain<'py>(
        &self,
        py: Python<'py>,
        training: Tree,
        queries: Tree,
        top: usize,
        threads: usize,
    ) -> PyResult<(Bound<'py, PyArray2<f64>>, Contests)> {
        let (training, queries): (_, Bags) = (training.read()?, queries.read()?);
        let mut found = Vec::new();
        let probabilities = filled(py, [queries.n_bags(), self.0.n_classes()], |out| {
            found =
                run(py, threads, |executor| self.0.explain(training, queries, top, out, executor))?;
            Ok(())
        })?;
        Ok((probabilities, found.into_iter().map(|sides| sides.map(evidence_tuple)).collect()))
    }
}
