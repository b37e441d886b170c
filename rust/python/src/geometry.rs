//! What a scaling is fitted from.

use numpy::{PyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use rarekin_core::geometry;

use crate::convert::matrix;

/// Each column's least and greatest value, its mean less the least, and its variance.
#[pyfunction]
pub fn column_moments<'py>(
    py: Python<'py>,
    rows: PyReadonlyArray2<f64>,
) -> PyResult<[Bound<'py, PyArray1<f64>>; 4]> {
    let rows = matrix(&rows)?;
    Ok(py.detach(|| geometry::column_moments(rows)).map(|values| PyArray1::from_vec(py, values)))
}
