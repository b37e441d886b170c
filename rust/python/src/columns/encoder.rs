//! Rows or columns of cells as a matrix of features.

use std::borrow::Cow;

use numpy::{PyArray2, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::exceptions::{PyKeyError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyTuple};
use rarekin_core::columns::{Cell, Features, Part, Reader};
use rarekin_core::matrix::are_in_range;

use super::description::Column;
use super::objects::with_cell;
use super::source::{Failure, Source};
use crate::convert::{OrRaise, matrix, slice, zeros};

/// A column that has unseen categories or no value at all: its position, its number of unseen
/// cells, the row of the first, and whether every cell is a gap.
type Finding = (usize, usize, usize, bool);
type Encoded<'py> = (Bound<'py, PyArray2<f64>>, Vec<Finding>);

#[pyclass(frozen, module = "rarekin._core")]
pub struct Encoder {
    readers: Vec<Reader>,
    features: Features,
}

#[pymethods]
impl Encoder {
    /// A column that is not among `described` holds plain numbers. Each feature has a source
    /// column, a code of `rarekin.model.columns.Part` and, if it is an indicator, a category.
    #[new]
    fn new(
        n_columns: usize,
        described: Vec<Column>,
        sources: PyReadonlyArray1<i64>,
        parts: PyReadonlyArray1<u8>,
        codes: PyReadonlyArray1<i64>,
    ) -> PyResult<Self> {
        let invalid = PyValueError::new_err;
        let (sources, parts, codes) = (slice(&sources)?, slice(&parts)?, slice(&codes)?);
        if parts.len() != sources.len() || codes.len() != sources.len() {
            return Err(invalid("the features' arrays differ in length"));
        }
        if n_columns > sources.len() + described.len() {
            return Err(invalid("a column of numbers has no feature"));
        }
        let mut readers: Vec<_> = (0..n_columns).map(|_| Reader::default()).collect();
        let mut column_at = vec![None; n_columns];
        for column in &described {
            let reader = readers.get_mut(column.position);
            *reader.ok_or_else(|| invalid("a column's position is out of range"))? =
                Reader::new(column.description()?);
            column_at[column.position] = Some(column);
        }
        let feature = |((&source, &part), &code): ((&i64, &u8), &i64)| {
            let (source, column) = (source as usize, *column_at.get(source as usize)?);
            let categorical = column.filter(|_| readers[source].has_categories());
            let part = match (part, categorical) {
                (0, None) => Part::Value,
                (0, Some(column)) => Part::Code { kept: column.categories.len() as f64 },
                (1, Some(_)) => Part::Zero,
                (2, Some(column)) => Part::Indicator {
                    code: code as f64,
                    neutral: *column.shares.get(code as usize)?,
                },
                (3, None) => Part::Weekday,
                (4, None) => Part::Month,
                (5, None) => Part::Hour,
                _ => return None,
            };
            Some((source, part))
        };
        let features = sources.iter().zip(parts).zip(codes).map(feature).collect::<Option<_>>();
        let features = features.ok_or_else(|| invalid("a feature does not suit its column"))?;
        Ok(Self { features: Features::new(features, n_columns).or_raise()?, readers })
    }

    /// Encodes one record. `keys` has each column's key; a missing one raises `KeyError`.
    fn encode_record<'py>(
        &self,
        record: &Bound<'py, PyAny>,
        keys: &Bound<'py, PyTuple>,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let mut values = vec![f64::NAN; self.readers.len()];
        self.read_row(record, keys, 0, &mut values, |_| {})?;
        let out = PyArray2::zeros(record.py(), [1, self.features.count()], false);
        self.features.write_row(&values, out.try_readwrite()?.as_slice_mut()?);
        Ok(out)
    }

    /// Encodes records, or sequences if `keys` are positions.
    fn encode_rows<'py>(
        &self,
        rows: &Bound<'py, PyList>,
        keys: &Bound<'py, PyTuple>,
    ) -> PyResult<Encoded<'py>> {
        let out = zeros(rows.py(), [rows.len(), self.features.count()])?;
        let mut written = out.try_readwrite()?;
        let mut values = vec![f64::NAN; self.readers.len()];
        let mut findings: Vec<Finding> = (0..values.len()).map(|at| (at, 0, 0, true)).collect();
        let out_rows = written.as_slice_mut()?.chunks_exact_mut(self.features.count());
        for (row, (cells, features)) in rows.iter().zip(out_rows).enumerate() {
            self.read_row(&cells, keys, row, &mut values, |column| {
                let (at, unseen, first, _) = findings[column];
                findings[column] = (at, unseen + 1, if unseen == 0 { row } else { first }, false);
            })?;
            findings.iter_mut().zip(&values).for_each(|(found, value)| found.3 &= value.is_nan());
            self.features.write_row(&values, features);
        }
        findings.retain(|&(_, unseen, _, is_empty)| unseen > 0 || is_empty);
        drop(written);
        Ok((out, findings))
    }

    /// Encodes one `Cells` for each column.
    fn encode_columns<'py>(
        &self,
        py: Python<'py>,
        columns: Vec<Bound<'py, PyAny>>,
        n_rows: usize,
    ) -> PyResult<Encoded<'py>> {
        let sources = columns
            .iter()
            .enumerate()
            .map(|(column, cells)| Source::new(cells).map_err(|failure| failure.in_column(column)));
        let sources = sources.collect::<PyResult<Vec<_>>>()?;
        let (mut columns, mut findings) = (Vec::new(), Vec::new());
        for (column, (source, reader)) in sources.iter().zip(&self.readers).enumerate() {
            let (values, unseen) = match source.floats() {
                Some(floats) if reader.takes_floats() && are_in_range(floats) => {
                    (Cow::Borrowed(floats), Vec::new())
                }
                _ => (source.read(reader, n_rows))
                    .map(|read| (read.values.into(), read.unseen_rows))
                    .map_err(|failure| failure.in_column(column))?,
            };
            if let Some(&first) = unseen.first() {
                findings.push((column, unseen.len(), first, false));
            } else if values.iter().all(|value| value.is_nan()) {
                findings.push((column, 0, 0, true));
            }
            columns.push(values);
        }
        if columns.len() != self.readers.len() || columns.iter().any(|c| c.len() != n_rows) {
            return Err(PyValueError::new_err("the columns do not form a table"));
        }
        let columns: Vec<&[f64]> = columns.iter().map(|values| &**values).collect();
        let out = zeros(py, [n_rows, self.features.count()])?;
        let mut written = out.try_readwrite()?;
        let cells = written.as_slice_mut()?;
        py.detach(|| self.features.write_columns(&columns, cells));
        drop(written);
        Ok((out, findings))
    }

    /// Raises `CellProblem` for the first value that is out of range, with its feature as column.
    #[staticmethod]
    fn check_range(features: PyReadonlyArray2<f64>) -> PyResult<()> {
        let features = matrix(&features)?;
        if are_in_range(features.values()) {
            return Ok(());
        }
        let (reader, width) = (Reader::default(), features.n_cols());
        features.values().iter().enumerate().try_for_each(|(at, &value)| {
            (reader.read(Cell::from_float(value)).map(drop))
                .map_err(|problem| Failure::unreadable(at / width, problem).in_column(at % width))
        })
    }

    /// The columns of a matrix that hold only NaN. Most are ruled out by the first row.
    #[staticmethod]
    fn empty_columns(features: PyReadonlyArray2<f64>) -> PyResult<Vec<usize>> {
        let features = matrix(&features)?;
        let is_empty = |&column: &usize| features.rows().all(|row| row[column].is_nan());
        Ok((0..features.n_cols()).filter(is_empty).collect())
    }
}

impl Encoder {
    /// Fills `values` from a record or a sequence, and reports the columns of unseen categories.
    #[inline]
    fn read_row(
        &self,
        cells: &Bound<PyAny>,
        keys: &Bound<PyTuple>,
        row: usize,
        values: &mut [f64],
        mut on_unseen: impl FnMut(usize),
    ) -> PyResult<()> {
        let record = cells.cast::<PyDict>().ok();
        let columns = keys.iter_borrowed().zip(&self.readers).zip(values);
        for (column, ((key, reader), value)) in columns.enumerate() {
            let object = match record {
                // This lookup ignores a `defaultdict`'s factory, which would hide a missing key.
                Some(record) => {
                    record.get_item(key)?.ok_or_else(|| PyKeyError::new_err((row, column)))?
                }
                None => cells.get_item(key)?,
            };
            let reading = with_cell(&object, |cell| reader.read(cell))
                .map_err(|error| Failure::of_object(cells.py(), row, error))
                .and_then(|reading| reading.map_err(|problem| Failure::unreadable(row, problem)))
                .map_err(|failure| failure.in_column(column))?;
            *value = reading.unwrap_or_else(|| {
                on_unseen(column);
                f64::NAN
            });
        }
        Ok(())
    }
}
