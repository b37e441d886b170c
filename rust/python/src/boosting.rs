//! Training boosted trees.

use std::sync::OnceLock;

use numpy::PyArray1;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use rarekin_core::boosting::{
    BinnedTable, Boosted, Edges, FeatureKind, ForestState, Problem, Settings, train,
};
use rarekin_core::state::Vector;
use rarekin_core::{Error, Matrix};
use serde::Deserialize;

use crate::runtime::run;
use crate::tree::Tree;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Request<'a> {
    #[serde(borrow)]
    features: Matrix<'a, f32>,
    edges: Vec<Vector<'a, f32>>,
    kinds: Vec<FeatureKind>,
    labels: Vector<'a, u16>,
    n_classes: usize,
    weights: Vector<'a, f32>,
    folds: Vector<'a, u8>,
    n_folds: usize,
    settings: Vec<Settings>,
}

/// The forest, the held-out scores and each feature's gain.
type Member<'py> = (Bound<'py, PyDict>, Bound<'py, PyArray1<f32>>, Bound<'py, PyArray1<f64>>);

/// Trains a member for each of the settings. An exception from `report` stops it and is raised.
#[pyfunction]
pub fn boost<'py>(
    py: Python<'py>,
    problem: Tree,
    report: Option<Py<PyAny>>,
    threads: usize,
) -> PyResult<Vec<Member<'py>>> {
    let (request, raised) = (problem.read::<Request>()?, OnceLock::new());
    let Request { labels: Vector(labels), weights: Vector(weights), folds: Vector(folds), .. } =
        request;
    let report = |rounds: usize| {
        let call = |report: &Py<PyAny>| Python::try_attach(|py| report.call1(py, (rounds,)).err());
        let Some(error) = report.as_ref().and_then(call).flatten() else { return Ok(()) };
        let _ = raised.set(error);
        Err(Error::Interrupted)
    };
    let members = run(py, threads, |executor| {
        let edges = request.edges.iter().map(|own| Edges::new(own));
        let edges = edges.collect::<Result<Vec<_>, _>>()?;
        let table = &BinnedTable::new(request.features, &edges, &request.kinds, executor)?;
        let Request { n_classes, n_folds, .. } = request;
        let problem = Problem { table, labels, n_classes, weights, folds, n_folds };
        train(&problem, &request.settings, executor, &report)
    });
    let members = raised.into_inner().map_or(members, Err)?;
    let export = |Boosted { forest, held_out, gains }| {
        Ok((fields(py, forest)?, PyArray1::from_vec(py, held_out), PyArray1::from_vec(py, gains)))
    };
    members.into_iter().map(export).collect()
}

fn fields(py: Python, forest: ForestState) -> PyResult<Bound<PyDict>> {
    let fields = PyDict::new(py);
    fields.set_item("base", PyArray1::from_vec(py, forest.base))?;
    fields.set_item("leaf_counts", PyArray1::from_vec(py, forest.leaf_counts))?;
    fields.set_item("split_leaves", PyArray1::from_vec(py, forest.split_leaves))?;
    fields.set_item("split_features", PyArray1::from_vec(py, forest.split_features))?;
    fields.set_item("split_lows", PyArray1::from_vec(py, forest.split_lows))?;
    fields.set_item("split_spans", PyArray1::from_vec(py, forest.split_spans))?;
    fields.set_item("leaf_values", PyArray1::from_vec(py, forest.leaf_values))?;
    fields.set_item("leaf_covers", PyArray1::from_vec(py, forest.leaf_covers))?;
    Ok(fields)
}
