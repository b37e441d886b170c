//! The fuzzy and fuzzy rough classifiers.

use numpy::{PyArray1, PyArray2};
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use rarekin_core::fuzzy::{Bags, Classifier, Evidence};

use crate::convert::filled;
use crate::runtime::run;
use crate::tree::Tree;

/// A class and its witnesses: bag, weight, similarity and matched instances.
type EvidenceTuple = (usize, Vec<(usize, f64, f64, Vec<(usize, usize, f64)>)>);

/// For each query, the evidence for its two likeliest classes. Few are ever looked at, so each
/// becomes Python objects only then.
#[pyclass(frozen, module = "rarekin._core")]
pub struct Contests(Vec<[Evidence; 2]>);

#[pymethods]
impl Contests {
    fn __len__(&self) -> usize {
        self.0.len()
    }

    fn __getitem__(&self, query: usize) -> PyResult<[EvidenceTuple; 2]> {
        let sides = self.0.get(query).ok_or_else(|| PyIndexError::new_err("no such query"))?;
        Ok(sides.each_ref().map(evidence_tuple))
    }
}

fn evidence_tuple(evidence: &Evidence) -> EvidenceTuple {
    let witnesses = evidence.witnesses.iter().map(|witness| {
        let matches = witness.matches.iter();
        let matches = matches.map(|m| (m.query_instance, m.training_instance, m.similarity));
        (witness.bag, witness.weight, witness.similarity, matches.collect())
    });
    (evidence.class, witnesses.collect())
}

#[pyclass(frozen, module = "rarekin._core")]
pub struct FuzzyClassifier {
    model: Classifier<'static>,
    /// The arrays that `model` reads. Sharing them with the state spares a second training set.
    _arrays: Vec<Py<PyAny>>,
}

impl FuzzyClassifier {
    /// # Safety
    ///
    /// `model` must borrow from nothing but the arrays of `source`.
    unsafe fn keeping(model: Classifier, source: &Tree) -> Self {
        let _arrays = if model.is_filtered() { source.arrays() } else { Vec::new() };
        // SAFETY: the arrays live as long as the model, since they are kept beside it and dropped
        // after it. NumPy moves no array's data while it is referenced, and these belong to a
        // fitted state, which nothing writes to.
        let model = unsafe { std::mem::transmute::<Classifier<'_>, Classifier<'static>>(model) };
        Self { model, _arrays }
    }
}

#[pymethods]
impl FuzzyClassifier {
    #[new]
    fn new(py: Python, state: Tree, threads: usize) -> PyResult<Self> {
        let fields = state.read()?;
        let model = run(py, threads, |executor| Classifier::restore(&fields, executor))?;
        // SAFETY: the model was built from `fields`, which borrow only the tree's arrays.
        Ok(unsafe { Self::keeping(model, &state) })
    }

    /// The classifier, with the table and the spread that it learned.
    #[staticmethod]
    fn fit<'py>(
        py: Python<'py>,
        settings: Tree,
        data: Tree,
        threads: usize,
    ) -> PyResult<(Self, Bound<'py, PyArray1<f64>>, f64)> {
        let (settings, fields) = (settings.read()?, data.read()?);
        let (model, table, spread) =
            run(py, threads, |executor| Classifier::fit(settings, &fields, executor))?;
        // SAFETY: as in `new`. The settings hold no references.
        let classifier = unsafe { Self::keeping(model, &data) };
        Ok((classifier, PyArray1::from_vec(py, table), spread))
    }

    /// Whether an integer filter finds the instances that matter.
    #[getter]
    fn is_filtered(&self) -> bool {
        self.model.is_filtered()
    }

    fn predict<'py>(
        &self,
        py: Python<'py>,
        queries: Tree,
        output: Tree,
        threads: usize,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let (queries, output): (Bags, _) = (queries.read()?, output.read()?);
        filled(py, [queries.n_bags(), self.model.n_classes()], |out| {
            run(py, threads, |executor| self.model.predict(queries, output, out, executor))
        })
    }

    fn similarities<'py>(
        &self,
        py: Python<'py>,
        queries: Tree,
        threads: usize,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let queries: Bags = queries.read()?;
        filled(py, [queries.n_bags(), self.model.n_units()], |out| {
            run(py, threads, |executor| self.model.similarities(queries, out, executor))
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
        let probabilities = filled(py, [queries.n_bags(), self.model.n_classes()], |out| {
            found = run(py, threads, |executor| {
                self.model.explain(training, queries, top, out, executor)
            })?;
            Ok(())
        })?;
        Ok((probabilities, Contests(found)))
    }
}
