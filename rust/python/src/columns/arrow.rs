//! Arrow columns as cells. They arrive through the C stream interface, so pyarrow is not needed.

use std::fmt::Display;

use arrow_array::cast::AsArray;
use arrow_array::ffi_stream::ArrayStreamReader;
use arrow_array::types::*;
use arrow_array::{Array, ArrayRef, downcast_integer_array};
use arrow_schema::{DataType, TimeUnit};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use rarekin_core::columns::{Cell, Zone};

use super::source::{Failure, Sink, Visited};

/// The chunks of a column that has `__arrow_c_stream__`.
pub fn import(column: &Bound<PyAny>) -> Result<Vec<ArrayRef>, Failure> {
    let capsule = column.call_method0(pyo3::intern!(column.py(), "__arrow_c_stream__"))?;
    let capsule = capsule.cast_into::<PyCapsule>().map_err(PyErr::from)?;
    let stream = capsule.pointer_checked(Some(c"arrow_array_stream"))?;
    // SAFETY: By the Arrow PyCapsule interface, a capsule of this name holds a valid
    // `ArrowArrayStream`. `from_raw` moves it out and leaves a released one for the capsule.
    let reader = unsafe { ArrayStreamReader::from_raw(stream.as_ptr().cast()) };
    reader.and_then(Iterator::collect).map_err(|error| Failure::unusable(0, error))
}

pub fn visit(array: &dyn Array, sink: &mut impl Sink) -> Visited {
    macro_rules! each {
        ($cells:expr, $convert:expr) => {
            $cells.iter().try_for_each(|cell| sink.take(cell.map_or(Cell::Gap, $convert)))
        };
    }
    macro_rules! primitive {
        ($type:ty, $convert:expr) => {
            each!(array.as_primitive::<$type>(), $convert)
        };
    }
    macro_rules! by_unit {
        ($unit:expr, $s:ty, $ms:ty, $us:ty, $ns:ty, $convert:expr) => {
            match $unit {
                TimeUnit::Second => primitive!($s, |count| $convert(scaled(count, 1_000_000))),
                TimeUnit::Millisecond => primitive!($ms, |count| $convert(scaled(count, 1000))),
                TimeUnit::Microsecond => primitive!($us, $convert),
                TimeUnit::Nanosecond => primitive!($ns, |count| $convert(count.div_euclid(1000))),
            }
        };
    }
    let naive = |micros| Cell::Time(micros, Zone::Naive);
    match array.data_type() {
        DataType::Null => (0..array.len()).try_for_each(|_| sink.take(Cell::Gap)),
        DataType::Boolean => each!(array.as_boolean(), Cell::Bool),
        DataType::Utf8 => each!(array.as_string::<i32>(), Cell::Text),
        DataType::LargeUtf8 => each!(array.as_string::<i64>(), Cell::Text),
        DataType::Utf8View => each!(array.as_string_view(), Cell::Text),
        DataType::Float16 => primitive!(Float16Type, |value| Cell::from_float(value.into())),
        DataType::Float32 => primitive!(Float32Type, |value| Cell::from_float(value.into())),
        DataType::Float64 => primitive!(Float64Type, Cell::from_float),
        DataType::Decimal32(_, scale) => primitive!(Decimal32Type, |v| decimal(v, *scale)),
        DataType::Decimal64(_, scale) => primitive!(Decimal64Type, |v| decimal(v, *scale)),
        DataType::Decimal128(_, scale) => primitive!(Decimal128Type, |v| decimal(v, *scale)),
        DataType::Decimal256(_, scale) => primitive!(Decimal256Type, |v| decimal(v, *scale)),
        DataType::Date32 => primitive!(Date32Type, |days| naive(scaled(days, 86_400_000_000))),
        DataType::Date64 => primitive!(Date64Type, |millis| naive(scaled(millis, 1000))),
        DataType::Timestamp(unit, zone) => {
            let zone = zone.as_deref().map_or(Zone::Naive, zone_named);
            by_unit!(
                unit,
                TimestampSecondType,
                TimestampMillisecondType,
                TimestampMicrosecondType,
                TimestampNanosecondType,
                |micros| Cell::Time(micros, zone)
            )
        }
        DataType::Duration(unit) => by_unit!(
            unit,
            DurationSecondType,
            DurationMillisecondType,
            DurationMicrosecondType,
            DurationNanosecondType,
            Cell::Duration
        ),
        DataType::Time32(unit) | DataType::Time64(unit) => by_unit!(
            unit,
            Time32SecondType,
            Time32MillisecondType,
            Time64MicrosecondType,
            Time64NanosecondType,
            Cell::Duration
        ),
        DataType::Dictionary(..) => {
            let array = array.as_any_dictionary();
            let (mut values, keys) = (Vec::new(), array.keys());
            visit(array.values(), &mut values)?;
            let codes: Vec<i64> = downcast_integer_array!(
                keys => keys.iter().map(|key| key.map_or(-1, |key| integer(key).unwrap_or(-1))).collect(),
                other => return Err(Failure::unusable(0, other)),
            );
            sink.take_coded(&codes, &values)
        }
        other => downcast_integer_array!(
            array => each!(array, |value| integer(value).map_or_else(|| decimal(value, 0), Cell::Int)),
            _ => Err(Failure::unusable(0, other)),
        ),
    }
}

fn integer(value: impl TryInto<i64>) -> Option<i64> {
    value.try_into().ok()
}

fn scaled(count: impl Into<i64>, factor: i64) -> i64 {
    count.into().saturating_mul(factor)
}

/// Going through text rounds once, as Python's `float` does for a `Decimal`.
fn decimal(digits: impl Display, scale: i8) -> Cell<&'static str> {
    format!("{digits}e{}", -i32::from(scale)).parse().map_or(Cell::Gap, Cell::Float)
}

fn zone_named(name: &str) -> Zone {
    let is_utc =
        ["UTC", "Etc/UTC", "GMT", "Z", "+00:00"].iter().any(|utc| name.eq_ignore_ascii_case(utc));
    if is_utc { Zone::Utc } else { Zone::Local }
}
