//! The fields of `rarekin.model.columns.Column` that decide how its cells are read.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use rarekin_core::columns::{DateOrder, DecimalMark, Description, Kind, Zone};

use super::objects::builtin_cell;

const KINDS: [(&str, Kind); 4] = [
    ("number", Kind::Number),
    ("boolean", Kind::Boolean),
    ("category", Kind::Category),
    ("date", Kind::Date),
];
const MARKS: [(&str, DecimalMark); 2] = [(".", DecimalMark::Point), (",", DecimalMark::Comma)];
const ZONES: [(&str, Zone); 3] =
    [("naive", Zone::Naive), ("utc", Zone::Utc), ("local", Zone::Local)];

fn named<T: Copy>(choices: &[(&str, T)], name: &str) -> PyResult<T> {
    choices.iter().find(|choice| choice.0 == name).map(|choice| choice.1).ok_or_else(|| {
        let names: Vec<_> = choices.iter().map(|choice| choice.0).collect();
        PyValueError::new_err(format!("{name:?} is not one of {names:?}"))
    })
}

fn name_of<T: PartialEq>(choices: &[(&'static str, T)], value: T) -> Option<&'static str> {
    choices.iter().find(|choice| choice.1 == value).map(|choice| choice.0)
}

pub fn decimal_mark(name: Option<&str>) -> PyResult<Option<DecimalMark>> {
    name.map(|name| named(&MARKS, name)).transpose()
}

pub fn date_order(day_first: Option<bool>) -> Option<DateOrder> {
    day_first.map(|day_first| if day_first { DateOrder::DayFirst } else { DateOrder::MonthFirst })
}

#[derive(FromPyObject)]
pub struct Column<'py> {
    pub position: usize,
    kind: String,
    pub categories: Vec<Bound<'py, PyAny>>,
    rare_categories: Vec<Bound<'py, PyAny>>,
    pub shares: Vec<f64>,
    is_duration: bool,
    decimal: Option<String>,
    day_first: Option<bool>,
    zone: String,
    lenient: bool,
}

impl Column<'_> {
    pub fn description(&self) -> PyResult<Description> {
        let categories = self.categories.iter().chain(&self.rare_categories).map(|category| {
            let refusal =
                || PyValueError::new_err("a category must be text, a number or a boolean");
            Ok(builtin_cell(category)?.ok_or_else(refusal)?.owned())
        });
        Ok(Description {
            kind: if self.is_duration { Kind::Duration } else { named(&KINDS, &self.kind)? },
            categories: categories.collect::<PyResult<_>>()?,
            decimal: decimal_mark(self.decimal.as_deref())?,
            order: date_order(self.day_first),
            zone: named(&ZONES, &self.zone)?,
            lenient: self.lenient,
        })
    }
}

/// The fields of a `Column`, other than its categories, that `description` decides.
pub fn fields<'py>(py: Python<'py>, description: &Description) -> PyResult<Bound<'py, PyDict>> {
    let fields = PyDict::new(py);
    fields.set_item("kind", name_of(&KINDS, description.kind).unwrap_or("number"))?;
    fields.set_item("is_duration", description.kind == Kind::Duration)?;
    fields.set_item("decimal", description.decimal.and_then(|mark| name_of(&MARKS, mark)))?;
    fields.set_item("day_first", description.order.map(|order| order == DateOrder::DayFirst))?;
    fields.set_item("zone", name_of(&ZONES, description.zone))?;
    Ok(fields)
}
