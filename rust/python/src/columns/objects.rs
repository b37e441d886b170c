//! Python objects as cells, and back.

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyFloat, PyInt, PyString};
use rarekin_core::columns::{Cell, Zone};

/// The codes of `rarekin.model.columns._cells.Clock`. The next one marks a duration.
const ZONES: [Zone; 3] = [Zone::Naive, Zone::Utc, Zone::Local];

pub fn time_cell(micros: i64, clock: usize) -> Cell<&'static str> {
    ZONES.get(clock).map_or(Cell::Duration(micros), |&zone| Cell::Time(micros, zone))
}

/// Calls `take` with the cell that `object` is. An object that is no cell raises `TypeError`.
#[inline]
pub fn with_cell<T>(object: &Bound<PyAny>, take: impl FnOnce(Cell<&str>) -> T) -> PyResult<T> {
    static PLAIN_CELL: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    if let Some(cell) = builtin_cell(object)? {
        return Ok(take(cell));
    }
    let plain_cell =
        PLAIN_CELL.import(object.py(), "rarekin.model.columns._cells", "plain_cell")?;
    let plain = plain_cell.call1((object,))?;
    Ok(take(match builtin_cell(&plain)? {
        Some(cell) => cell,
        None => plain.extract().map(|(micros, clock)| time_cell(micros, clock))?,
    }))
}

#[inline(always)]
pub fn builtin_cell<'a>(object: &'a Bound<PyAny>) -> PyResult<Option<Cell<&'a str>>> {
    Ok(Some(if let Ok(text) = object.cast_exact::<PyString>() {
        Cell::Text(text.to_str()?)
    } else if let Ok(number) = object.cast_exact::<PyFloat>() {
        Cell::from_float(number.value())
    } else if object.is_exact_instance_of::<PyInt>() {
        let rounded = |_| Cell::Float(object.extract().unwrap_or(f64::INFINITY));
        object.extract().map_or_else(rounded, Cell::Int)
    } else if object.is_none() {
        Cell::Gap
    } else if let Ok(flag) = object.cast_exact::<PyBool>() {
        Cell::Bool(flag.is_true())
    } else if let Ok(number) = object.cast::<PyFloat>() {
        Cell::from_float(number.value())
    } else if let Ok(text) = object.cast::<PyString>() {
        Cell::Text(text.to_str()?)
    } else {
        return Ok(None);
    }))
}

/// A time becomes its microseconds and its clock.
pub fn to_object<'py>(py: Python<'py>, cell: Cell<&str>) -> PyResult<Bound<'py, PyAny>> {
    match cell {
        Cell::Gap => Ok(py.None().into_bound(py)),
        Cell::Bool(value) => value.into_bound_py_any(py),
        Cell::Int(value) => value.into_bound_py_any(py),
        Cell::Float(value) => value.into_bound_py_any(py),
        Cell::Text(text) => text.into_bound_py_any(py),
        Cell::Time(micros, zone) => (micros, zone as usize).into_bound_py_any(py),
        Cell::Duration(micros) => (micros, ZONES.len()).into_bound_py_any(py),
    }
}
