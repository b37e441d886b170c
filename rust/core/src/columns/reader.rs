//! One column's cells as values.

use super::categories::Categories;
use super::cell::seconds;
use super::date::{read_date, read_duration};
use super::number::{is_missing_word, read_boolean};
use super::{Cell, DateOrder, DecimalMark, OwnedCell, Zone, read_number};
use crate::matrix::MAX_MAGNITUDE;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    #[default]
    Number,
    Boolean,
    Category,
    Date,
    Duration,
}

/// All that decides how a column's cells are read.
#[derive(Clone, Debug, Default)]
pub struct Description {
    pub kind: Kind,
    /// A category's code is its position here.
    pub categories: Vec<OwnedCell>,
    pub decimal: Option<DecimalMark>,
    pub order: Option<DateOrder>,
    pub zone: Zone,
    /// Whether text that cannot be read counts as unseen, rather than as an error.
    pub lenient: bool,
}

/// Reads a cell as a number, a category's code or seconds. The default reads plain numbers.
#[derive(Default)]
pub struct Reader {
    kind: Kind,
    categories: Option<Box<Categories>>,
    decimal: Option<DecimalMark>,
    order: Option<DateOrder>,
    zone: Zone,
    lenient: bool,
}

/// A value, which is NaN for a gap, or `None` for an unseen category. An error is the rest of a
/// sentence that starts with the column's name.
type Reading = Result<Option<f64>, String>;

impl Reader {
    pub fn new(description: Description) -> Self {
        let Description { kind, categories, decimal, order, zone, lenient } = description;
        let categories = (kind == Kind::Category).then(|| Box::new(Categories::new(categories)));
        Self { kind, categories, decimal, order, zone, lenient }
    }

    pub fn has_categories(&self) -> bool {
        self.categories.is_some()
    }

    /// Whether a float is its own value.
    pub fn takes_floats(&self) -> bool {
        matches!(self.kind, Kind::Number | Kind::Boolean)
    }

    /// The value of a cell that needs no parsing or respelling.
    #[inline(always)]
    pub fn read_plain(&self, cell: Cell<&str>) -> Option<f64> {
        match (cell, &self.categories) {
            (Cell::Gap, _) => Some(f64::NAN),
            (_, Some(categories)) => categories.exact(cell).map(|code| code as f64),
            (Cell::Time(micros, zone), _) => {
                // Naive times count as UTC, so beside local times they would be hours off.
                let is_mixed = matches!(
                    (self.zone, zone),
                    (Zone::Naive, Zone::Local) | (Zone::Local, Zone::Naive)
                );
                (self.kind == Kind::Date && !is_mixed).then(|| seconds(micros))
            }
            (Cell::Duration(micros), _) => (self.kind == Kind::Duration).then(|| seconds(micros)),
            _ if !self.takes_floats() => None,
            (Cell::Float(value), _) => (value.abs() <= MAX_MAGNITUDE).then_some(value),
            (Cell::Int(value), _) => Some(value as f64),
            (Cell::Bool(value), _) => Some(value.into()),
            (Cell::Text(_), _) => None,
        }
    }

    #[inline]
    pub fn read(&self, cell: Cell<&str>) -> Reading {
        self.read_plain(cell).map_or_else(|| self.read_unusual(cell), |value| Ok(Some(value)))
    }

    fn read_unusual(&self, cell: Cell<&str>) -> Reading {
        if let Some(code) = self.categories.as_ref().and_then(|known| known.respelt(cell)) {
            return Ok(Some(code as f64));
        }
        let parsed = match cell {
            Cell::Text(text) => self.parse(text),
            _ => None,
        };
        match (parsed.and_then(|parsed| self.read_plain(parsed)), self.kind, cell) {
            (Some(value), ..) => Ok(Some(value)),
            (None, Kind::Category, _) => Ok(None),
            (None, Kind::Boolean, Cell::Text(_)) => Ok(None),
            (None, _, Cell::Text(_)) if self.lenient => Ok(None),
            _ => Err(self.problem(cell, parsed.unwrap_or(cell))),
        }
    }

    fn parse(&self, text: &str) -> Option<Cell<&'static str>> {
        let number = || read_number(text, self.decimal).or_else(|| read_boolean(text));
        let answer = || match text.trim().to_ascii_lowercase().as_str() {
            "yes" | "y" | "t" => Some(1.0),
            "no" | "n" | "f" => Some(0.0),
            _ => None,
        };
        let cell = match self.kind {
            Kind::Number => number().map(Cell::from_float),
            Kind::Boolean => number().or_else(answer).map(Cell::from_float),
            Kind::Date => read_date(text, self.order).map(|(time, zone)| Cell::Time(time, zone)),
            Kind::Duration => read_duration(text).map(Cell::Duration),
            Kind::Category => None,
        };
        cell.or_else(|| is_missing_word(text).then_some(Cell::Gap))
    }

    /// Why `cell`, which reads as `parsed`, has no value.
    #[cold]
    fn problem(&self, cell: Cell<&str>, parsed: Cell<&str>) -> String {
        let shown = cell.quoted();
        let marks = [DecimalMark::Point, DecimalMark::Comma];
        let orders = [DateOrder::DayFirst, DateOrder::MonthFirst];
        match (self.kind, parsed) {
            (Kind::Number | Kind::Boolean, Cell::Float(_)) => format!(
                "holds {shown}, which is infinity or beyond {MAX_MAGNITUDE:e}. \
                 Correct it, or make it a gap."
            ),
            (Kind::Number, Cell::Text(text))
                if marks.into_iter().any(|mark| read_number(text, Some(mark)).is_some()) =>
            {
                format!(
                    "holds {shown}, whose decimal mark is in doubt. Write every number in one \
                     way, and set the `decimal` option to '.' or ','."
                )
            }
            (Kind::Date, Cell::Text(text))
                if orders.into_iter().any(|order| read_date(text, Some(order)).is_some()) =>
            {
                format!(
                    "holds {shown}, in which day and month could be swapped. \
                     Write the dates as year-month-day, as in 2024-09-10."
                )
            }
            (Kind::Date, Cell::Time(_, zone)) => format!(
                "holds {shown} {} a time zone, unlike its other times in training. \
                 Give all of them a zone, or none.",
                if zone == Zone::Naive { "without" } else { "with" }
            ),
            (Kind::Date, _) => {
                format!(
                    "should hold dates such as 2024-09-10 or 2024-09-10T08:30, but holds {shown}."
                )
            }
            (Kind::Duration, _) => {
                format!(
                    "should hold durations or times of day such as 08:30:00, but holds {shown}."
                )
            }
            _ => format!("should hold numbers, but holds {shown}. Correct it, or make it a gap."),
        }
    }
}
