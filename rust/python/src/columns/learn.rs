//! Learning what one training column holds.

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use rarekin_core::columns::{Cell, Distinct, Kind, Options, Part, Reader, Survey, infer};

use super::description::{date_order, decimal_mark, fields};
use super::objects::to_object;
use super::source::{Failure, Sink, Source, Visited};

impl Sink for Survey {
    #[inline]
    fn take(&mut self, cell: Cell<&str>) -> Visited {
        self.add(cell);
        Ok(())
    }
}

/// What `learn_column` finds.
#[derive(IntoPyObject)]
pub struct Learnt<'py> {
    fields: Bound<'py, PyDict>,
    /// The most frequent ones, up to the limit given.
    categories: Vec<Bound<'py, PyAny>>,
    /// The rows of every category, in order of frequency.
    counts: Bound<'py, PyArray1<usize>>,
    n_present: usize,
    /// Whether the weekday, the month and the hour vary.
    varying: [bool; 3],
    parsed: bool,
    guess: Option<&'static str>,
}

/// Decides a column's kind, and checks that every cell can be read so.
#[pyfunction]
pub fn learn_column<'py>(
    cells: &Bound<'py, PyAny>,
    categorical: bool,
    untyped: bool,
    named_as_code: bool,
    decimal: Option<&str>,
    day_first: Option<bool>,
    max_categories: usize,
) -> PyResult<Learnt<'py>> {
    let (decimal, order) = (decimal_mark(decimal)?, date_order(day_first));
    learn(cells, Options { categorical, untyped, named_as_code, decimal, order }, max_categories)
        .map_err(|failure| failure.in_column(0))
}

fn learn<'py>(
    cells: &Bound<'py, PyAny>,
    options: Options,
    max_categories: usize,
) -> Result<Learnt<'py>, Failure> {
    let (py, source) = (cells.py(), Source::new(cells)?);
    let mut survey = if options.categorical { Survey::complete() } else { Survey::default() };
    source.visit(&mut survey)?;
    if survey.is_insufficient() {
        survey = Survey::complete();
        source.visit(&mut survey)?;
    }
    let found = infer(&survey, options);
    let (kind, mut n_present) = (found.description.kind, found.counts.iter().sum());
    let mut varying = [false; 3];
    if kind != Kind::Category {
        let values = source.read(&Reader::new(found.description.clone()), 0)?.values;
        n_present = values.iter().filter(|value| !value.is_nan()).count();
        varying = [Part::Weekday, Part::Month, Part::Hour]
            .map(|part| kind == Kind::Date && part.varies(&values));
    }
    let categories = found.description.categories.iter().take(max_categories);
    Ok(Learnt {
        fields: fields(py, &found.description)?,
        categories: categories.map(|c| to_object(py, c.borrowed())).collect::<PyResult<_>>()?,
        counts: found.counts.into_pyarray(py),
        n_present,
        varying,
        parsed: found.parsed,
        guess: found.guess,
    })
}

#[derive(Default)]
struct Codes(Vec<i64>, Distinct);

impl Sink for Codes {
    fn take(&mut self, cell: Cell<&str>) -> Visited {
        self.0.push(self.1.add(cell, 1) as i64);
        Ok(())
    }
}

type Factors<'py> = (Bound<'py, PyArray1<i64>>, Vec<Bound<'py, PyAny>>);

/// Each cell's position among the distinct cells, and those cells.
#[pyfunction]
pub fn factorize<'py>(cells: &Bound<'py, PyAny>) -> PyResult<Factors<'py>> {
    let (py, mut codes) = (cells.py(), Codes::default());
    (Source::new(cells).and_then(|source| source.visit(&mut codes)))
        .map_err(|failure| failure.in_column(0))?;
    let distinct = codes.1.cells.iter().map(|(cell, _)| to_object(py, cell.borrowed()));
    Ok((codes.0.into_pyarray(py), distinct.collect::<PyResult<_>>()?))
}

struct Numbers(Vec<f64>);

impl Sink for Numbers {
    #[inline]
    fn take(&mut self, cell: Cell<&str>) -> Visited {
        self.0.push(match cell {
            Cell::Gap => f64::NAN,
            Cell::Bool(value) => value.into(),
            Cell::Int(value) if value.unsigned_abs() <= 1 << 53 => value as f64,
            Cell::Float(value) => value,
            _ => return Err(Failure::unreadable(self.0.len(), String::new())),
        });
        Ok(())
    }
}

/// The cells as floats, or `None` if any is text, a time or an integer that a float would round.
#[pyfunction]
pub fn plain_numbers<'py>(
    cells: &Bound<'py, PyAny>,
) -> PyResult<Option<Bound<'py, PyArray1<f64>>>> {
    let mut numbers = Numbers(Vec::new());
    match Source::new(cells).and_then(|source| source.visit(&mut numbers)) {
        Ok(()) => Ok(Some(numbers.0.into_pyarray(cells.py()))),
        Err(Failure::Cell { .. }) => Ok(None),
        Err(Failure::Python(error)) => Err(error),
    }
}
