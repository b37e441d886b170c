//! The columns of the matrix that a model reads.

use chrono::{DateTime, Datelike, Timelike, Utc};

use crate::{Result, ensure};

/// What a feature takes from its column's value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Part {
    Value,
    /// The code of one of the `kept` most frequent categories, and NaN for any other.
    Code {
        kept: f64,
    },
    Zero,
    /// 1 for one category and 0 for the others. A gap or an unseen category gets `neutral`.
    Indicator {
        code: f64,
        neutral: f64,
    },
    /// 0 for Monday to 6 for Sunday.
    Weekday,
    Month,
    Hour,
}

impl Part {
    #[inline(always)]
    pub fn of(self, value: f64) -> f64 {
        match self {
            Self::Value => value,
            Self::Code { kept } if value < kept => value,
            Self::Code { .. } => f64::NAN,
            Self::Zero => 0.0,
            Self::Indicator { neutral, .. } if value.is_nan() => neutral,
            Self::Indicator { code, .. } => (value == code).into(),
            Self::Weekday => of_date(value, |date| date.weekday().num_days_from_monday()),
            Self::Month => of_date(value, |date| date.month()),
            Self::Hour => of_date(value, |date| date.hour()),
        }
    }

    /// Whether this part differs between any two of `values` that are no gaps.
    pub fn varies(self, values: &[f64]) -> bool {
        let mut parts = values.iter().map(|&value| self.of(value)).filter(|part| !part.is_nan());
        parts.next().is_some_and(|first| parts.any(|part| part != first))
    }
}

fn of_date(seconds: f64, part: fn(DateTime<Utc>) -> u32) -> f64 {
    let date = DateTime::from_timestamp(seconds.floor() as i64, 0).filter(|_| !seconds.is_nan());
    date.map_or(f64::NAN, |date| part(date).into())
}

/// Each feature's column and part.
pub struct Features(Vec<(usize, Part)>);

impl Features {
    pub fn new(features: Vec<(usize, Part)>, n_columns: usize) -> Result<Self> {
        ensure!(!features.is_empty(), "there are no features");
        ensure!(features.iter().all(|feature| feature.0 < n_columns), "a feature has no column");
        Ok(Self(features))
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// Writes the features of a row that has one value for each column.
    #[inline]
    pub fn write_row(&self, values: &[f64], row: &mut [f64]) {
        for (feature, &(column, part)) in row.iter_mut().zip(&self.0) {
            *feature = part.of(values[column]);
        }
    }

    /// Fills a row-major `matrix` from whole columns of values.
    pub fn write_columns(&self, columns: &[&[f64]], matrix: &mut [f64]) {
        // A block of rows stays in the cache while each feature passes over it.
        let (width, block_rows) = (self.count(), (2048 / self.count()).max(16));
        for (block, rows) in matrix.chunks_mut(block_rows * width).enumerate() {
            for (feature, &(column, part)) in self.0.iter().enumerate() {
                let cells =
                    rows.chunks_exact_mut(width).zip(&columns[column][block * block_rows..]);
                match part {
                    Part::Value => cells.for_each(|(row, &value)| row[feature] = value),
                    // These arms let the compiler take the choice of part out of the loop.
                    Part::Code { .. } => {
                        cells.for_each(|(row, &value)| row[feature] = part.of(value))
                    }
                    Part::Indicator { .. } => {
                        cells.for_each(|(row, &value)| row[feature] = part.of(value))
                    }
                    _ => cells.for_each(|(row, &value)| row[feature] = part.of(value)),
                }
            }
        }
    }
}
