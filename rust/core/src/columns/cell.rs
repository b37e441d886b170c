//! One value of a table, whichever container it came from.

use std::fmt;

use chrono::{DateTime, NaiveTime};

/// What a point in time says of its time zone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Zone {
    #[default]
    Naive,
    Utc,
    Local,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cell<T> {
    Gap,
    Bool(bool),
    Int(i64),
    /// Never NaN, which is a gap.
    Float(f64),
    Text(T),
    /// Microseconds since 1970 began in UTC. A naive time counts as UTC.
    Time(i64, Zone),
    /// Microseconds. A time of day is the duration since midnight.
    Duration(i64),
}

pub type OwnedCell = Cell<Box<str>>;

impl<T> Cell<T> {
    #[inline]
    pub fn from_float(value: f64) -> Self {
        if value.is_nan() { Self::Gap } else { Self::Float(value) }
    }

    #[inline]
    fn map_text<'a, U>(&'a self, convert: impl FnOnce(&'a T) -> U) -> Cell<U> {
        match *self {
            Self::Gap => Cell::Gap,
            Self::Bool(value) => Cell::Bool(value),
            Self::Int(value) => Cell::Int(value),
            Self::Float(value) => Cell::Float(value),
            Self::Text(ref text) => Cell::Text(convert(text)),
            Self::Time(micros, zone) => Cell::Time(micros, zone),
            Self::Duration(micros) => Cell::Duration(micros),
        }
    }
}

impl OwnedCell {
    pub fn borrowed(&self) -> Cell<&str> {
        self.map_text(|text| &**text)
    }
}

impl Cell<&str> {
    pub fn owned(self) -> OwnedCell {
        self.map_text(|&text| text.into())
    }

    /// A whole float as an integer, since one gap turns a column of integers into floats.
    #[inline]
    pub(super) fn whole(self) -> Self {
        match self {
            Self::Float(value) if value.abs() < 9e18 && value as i64 as f64 == value => {
                Self::Int(value as i64)
            }
            other => other,
        }
    }

    /// The cell for a message: text is quoted, escaped and cut short.
    pub(super) fn quoted(self) -> String {
        match self {
            Self::Text(text) => {
                format!("'{}'", text.chars().take(60).collect::<String>().escape_debug())
            }
            other => other.to_string(),
        }
    }
}

/// Numbers and booleans are written as Python writes them, and times as in ISO 8601.
impl fmt::Display for Cell<&str> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Gap => Ok(()),
            Self::Bool(value) => out.write_str(if value { "True" } else { "False" }),
            Self::Int(value) => write!(out, "{value}"),
            Self::Float(value) => write!(out, "{value:?}"),
            Self::Text(text) => out.write_str(text),
            Self::Time(micros, _) => match DateTime::from_timestamp_micros(micros) {
                Some(time) if time.time() == NaiveTime::MIN => write!(out, "{}", time.date_naive()),
                Some(time) => write!(out, "{}", time.naive_utc()),
                None => write!(out, "{} seconds after 1970", seconds(micros)),
            },
            Self::Duration(micros) => write!(out, "{} seconds", seconds(micros)),
        }
    }
}

pub(super) fn seconds(micros: i64) -> f64 {
    micros as f64 / 1e6
}
