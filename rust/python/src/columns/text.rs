//! The core's answers about single texts, for the readers of files.

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use rarekin_core::columns::{DecimalMark, Description, Reader, read_number, spelling_key};

use super::description::decimal_mark;
use super::source::Source;

/// For each text, the sum of 1 if it is a number with a decimal point and 2 if it is one with a
/// decimal comma; or 4 if it stands for a gap.
#[pyfunction]
pub fn number_marks(py: Python<'_>, texts: Vec<PyBackedStr>) -> Bound<'_, PyArray1<u8>> {
    let marks = texts.iter().map(|text| {
        match [DecimalMark::Point, DecimalMark::Comma].map(|mark| read_number(text, Some(mark))) {
            [Some(number), _] if number.is_nan() => 4,
            [point, comma] => u8::from(point.is_some()) + 2 * u8::from(comma.is_some()),
        }
    });
    PyArray1::from_iter(py, marks)
}

/// A column of cells as numbers, with NaN for gaps. Any other cell raises `CellProblem`.
#[pyfunction]
pub fn read_numbers<'py>(
    cells: &Bound<'py, PyAny>,
    decimal: Option<&str>,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let reader = Reader::new(Description { decimal: decimal_mark(decimal)?, ..Default::default() });
    let read = Source::new(cells).and_then(|source| source.read(&reader, 0));
    Ok(read.map_err(|failure| failure.in_column(0))?.values.into_pyarray(cells.py()))
}

/// Texts with equal keys are spellings of one category.
#[pyfunction]
pub fn spelling_keys(texts: Vec<PyBackedStr>) -> Vec<String> {
    texts.iter().map(|text| spelling_key(text)).collect()
}
