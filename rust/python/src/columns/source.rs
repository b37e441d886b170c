//! One column of cells, in any of the forms that `rarekin.model.columns._cells.Cells` lists.

use std::fmt::Display;

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{Array, ArrayRef};
use numpy::{PyArray1, PyArrayMethods, PyReadonlyArray1};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString, PyTuple};
use rarekin_core::columns::{Cell, Distinct, OwnedCell, Reader};

use super::arrow;
use super::objects::{time_cell, with_cell};
use crate::convert::slice;

pyo3::create_exception!(
    rarekin._core,
    CellProblem,
    PyValueError,
    "Its arguments are the problem, the row, the column, and whether the cell's type is at fault."
);

/// Why a column could not be read.
pub enum Failure {
    Cell { row: usize, problem: String, is_type: bool },
    Python(PyErr),
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self::Python(error)
    }
}

impl Failure {
    pub fn unreadable(row: usize, problem: String) -> Self {
        Self::Cell { row, problem, is_type: false }
    }

    pub fn unusable(row: usize, what: impl Display) -> Self {
        // scikit-learn's estimator checks look for the words of Python's own `float`.
        let problem = format!(
            "holds values that cannot be used ({what}). Each cell of the argument must be a \
             string, a number, a date or a gap. Convert the column, or drop it."
        );
        Self::Cell { row, problem, is_type: true }
    }

    /// The failure to turn the object in `row` into a cell.
    pub fn of_object(py: Python, row: usize, error: PyErr) -> Self {
        if error.is_instance_of::<PyTypeError>(py) || error.is_instance_of::<PyValueError>(py) {
            return Self::unusable(row, error.value(py));
        }
        Self::Python(error)
    }

    pub fn in_column(self, column: usize) -> PyErr {
        match self {
            Self::Cell { row, problem, is_type } => {
                CellProblem::new_err((problem, row, column, is_type))
            }
            Self::Python(error) => error,
        }
    }
}

pub type Visited = Result<(), Failure>;

/// What receives a column's cells, in order.
pub trait Sink {
    fn take(&mut self, cell: Cell<&str>) -> Visited;

    /// Takes the `values` at `codes`. A code that is no position is a gap.
    fn take_coded(&mut self, codes: &[i64], values: &[OwnedCell]) -> Visited {
        let cell = |code| values.get(code as usize).map_or(Cell::Gap, OwnedCell::borrowed);
        codes.iter().try_for_each(|&code| self.take(cell(code)))
    }
}

impl Sink for Vec<OwnedCell> {
    fn take(&mut self, cell: Cell<&str>) -> Visited {
        self.push(cell.owned());
        Ok(())
    }
}

pub enum Source<'py> {
    Floats(PyReadonlyArray1<'py, f64>),
    Integers(PyReadonlyArray1<'py, i64>),
    Booleans(PyReadonlyArray1<'py, bool>),
    List(Bound<'py, PyList>),
    Objects(PyReadonlyArray1<'py, Py<PyAny>>),
    Times(PyReadonlyArray1<'py, i64>, usize),
    Coded(PyReadonlyArray1<'py, i64>, Vec<OwnedCell>),
    Arrow(Vec<ArrayRef>),
}

impl<'py> Source<'py> {
    pub fn new(cells: &Bound<'py, PyAny>) -> Result<Self, Failure> {
        Ok(if let Ok(floats) = cells.cast::<PyArray1<f64>>() {
            Self::Floats(floats.try_readonly().map_err(PyErr::from)?)
        } else if let Ok(integers) = cells.cast::<PyArray1<i64>>() {
            Self::Integers(integers.try_readonly().map_err(PyErr::from)?)
        } else if let Ok(booleans) = cells.cast::<PyArray1<bool>>() {
            Self::Booleans(booleans.try_readonly().map_err(PyErr::from)?)
        } else if let Ok(objects) = cells.cast::<PyList>() {
            Self::List(objects.clone())
        } else if let Ok(objects) = cells.cast::<PyArray1<Py<PyAny>>>() {
            Self::Objects(objects.try_readonly().map_err(PyErr::from)?)
        } else if let Ok(pair) = cells.cast::<PyTuple>() {
            let integers = pair.get_item(0)?.extract()?;
            let second = pair.get_item(1)?;
            if second.is_instance_of::<PyList>() {
                let mut values = Vec::new();
                Self::new(&second)?.visit(&mut values)?;
                Self::Coded(integers, values)
            } else {
                Self::Times(integers, second.extract()?)
            }
        } else {
            Self::Arrow(arrow::import(cells)?)
        })
    }

    /// The column's own buffer, if it is one of floats with NaN for every gap.
    pub fn floats(&self) -> Option<&[f64]> {
        match self {
            Self::Floats(floats) => slice(floats).ok(),
            Self::Arrow(chunks) => match chunks.as_slice() {
                [only] if only.null_count() == 0 => {
                    Some(only.as_primitive_opt::<Float64Type>()?.values())
                }
                _ => None,
            },
            _ => None,
        }
    }

    pub fn visit(&self, sink: &mut impl Sink) -> Visited {
        match self {
            Self::Floats(cells) => {
                slice(cells)?.iter().try_for_each(|&value| sink.take(Cell::from_float(value)))
            }
            Self::Integers(cells) => {
                slice(cells)?.iter().try_for_each(|&v| sink.take(Cell::Int(v)))
            }
            Self::Booleans(cells) => {
                slice(cells)?.iter().try_for_each(|&v| sink.take(Cell::Bool(v)))
            }
            Self::List(cells) => (cells.iter().enumerate())
                .try_for_each(|(row, object)| take_object(sink, row, &object)),
            Self::Objects(cells) => (slice(cells)?.iter().enumerate())
                .try_for_each(|(row, object)| take_object(sink, row, object.bind(cells.py()))),
            Self::Times(cells, clock) => slice(cells)?.iter().try_for_each(|&micros| {
                // The least integer is NumPy's NaT.
                sink.take(if micros == i64::MIN { Cell::Gap } else { time_cell(micros, *clock) })
            }),
            Self::Coded(codes, values) => sink.take_coded(slice(codes)?, values),
            Self::Arrow(chunks) => chunks.iter().try_for_each(|chunk| arrow::visit(chunk, sink)),
        }
    }

    pub fn read<'a>(&self, reader: &'a Reader, n_rows: usize) -> Result<Values<'a>, Failure> {
        let mut values = Values::new(reader, n_rows);
        self.visit(&mut values)?;
        Ok(values)
    }
}

#[inline(always)]
fn take_object(sink: &mut impl Sink, row: usize, object: &Bound<PyAny>) -> Visited {
    // Columns of objects are mostly text, which is worth a path with nothing else in it.
    if let Ok(text) = object.cast_exact::<PyString>()
        && let Ok(text) = text.to_str()
    {
        return sink.take(Cell::Text(text));
    }
    with_cell(object, |cell| sink.take(cell))
        .map_err(|error| Failure::of_object(object.py(), row, error))?
}

/// A column's values, in which an unseen category is NaN like a gap.
pub struct Values<'a> {
    reader: &'a Reader,
    pub values: Vec<f64>,
    pub unseen_rows: Vec<usize>,
    /// Respelling is slow, and a batch repeats its spellings.
    respelt: Distinct,
    respelt_values: Vec<Option<f64>>,
}

impl<'a> Values<'a> {
    fn new(reader: &'a Reader, n_rows: usize) -> Self {
        let (values, respelt) = (Vec::with_capacity(n_rows), Default::default());
        Self { reader, values, unseen_rows: Vec::new(), respelt, respelt_values: Vec::new() }
    }

    fn read(&mut self, cell: Cell<&str>) -> Result<Option<f64>, Failure> {
        let row = self.values.len();
        let read = || self.reader.read(cell).map_err(|problem| Failure::unreadable(row, problem));
        if !self.reader.has_categories() {
            return read();
        }
        let position = self.respelt.add(cell, 1);
        if position == self.respelt_values.len() {
            self.respelt_values.push(read()?);
        }
        Ok(self.respelt_values[position])
    }

    #[inline]
    fn push(&mut self, value: Option<f64>) {
        if value.is_none() {
            self.unseen_rows.push(self.values.len());
        }
        self.values.push(value.unwrap_or(f64::NAN));
    }
}

impl Sink for Values<'_> {
    #[inline(always)]
    fn take(&mut self, cell: Cell<&str>) -> Visited {
        match self.reader.read_plain(cell) {
            Some(value) => self.values.push(value),
            None => self.read(cell).map(|value| self.push(value))?,
        }
        Ok(())
    }

    fn take_coded(&mut self, codes: &[i64], values: &[OwnedCell]) -> Visited {
        // A value is read when a row first uses it, since an unused one must not be an error.
        let mut readings = vec![None; values.len()];
        for &code in codes {
            let value = match readings.get_mut(code as usize) {
                None => Some(f64::NAN),
                Some(Some(value)) => *value,
                Some(unread) => {
                    let reading = self.reader.read(values[code as usize].borrowed());
                    *unread.insert(reading.map_err(|p| Failure::unreadable(self.values.len(), p))?)
                }
            };
            self.push(value);
        }
        Ok(())
    }
}
