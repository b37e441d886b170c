//! The rows of ARFF and KEEL files.

use numpy::{IntoPyArray, PyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use rarekin_core::arff::{self, Attribute};

type Rows<'py> = (Bound<'py, PyArray1<f64>>, Vec<Vec<String>>, Bound<'py, PyArray1<usize>>);

/// Returns the rows' values, each attribute's distinct texts, and each row's line.
///
/// An attribute is its name, whether it is numeric, and its default in a sparse row.
/// A bad row raises `ValueError(message, line)`.
#[pyfunction]
pub fn parse_arff_rows<'py>(
    py: Python<'py>,
    text: &str,
    attributes: Vec<(String, bool, Option<String>)>,
    max_values: usize,
    percent_is_text: bool,
) -> PyResult<Rows<'py>> {
    let attributes: Vec<Attribute> = (attributes.into_iter())
        .map(|(name, numeric, default)| Attribute { name, numeric, default })
        .collect();
    let rows = py
        .detach(|| arff::parse_rows(text, &attributes, max_values, percent_is_text))
        .map_err(|error| PyValueError::new_err((error.message, error.line)))?;
    Ok((rows.values.into_pyarray(py), rows.texts, rows.lines.into_pyarray(py)))
}

/// Returns the values of a comma-separated list, which may stand in braces.
#[pyfunction]
pub fn split_arff_list(line: &str) -> PyResult<Vec<String>> {
    arff::split_list(line).map_err(PyValueError::new_err)
}
