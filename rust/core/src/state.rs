//! The arrays of a fitted state, and the checks that every state needs.
//!
//! Each model declares its state as plain structs that derive `Deserialize` and deny unknown
//! fields. They mirror the dataclasses of `rarekin.model` field by field. An array is read as its
//! element type, its shape and its bytes, which are borrowed and never copied.

use std::ops::{Deref, Range};

use bytemuck::Pod;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

use crate::{Matrix, Result, ensure};

/// A type that an array may hold.
pub trait Element: Pod {
    /// NumPy's name for it.
    const NAME: &str;
}

macro_rules! elements {
    ($($element:ty = $name:literal),*) => {
        $(impl Element for $element { const NAME: &str = $name; })*
    };
}
elements!(f64 = "float64", f32 = "float32", i64 = "int64", i32 = "int32");
elements!(u16 = "uint16", u8 = "uint8");

/// A borrowed array of one dimension.
#[derive(Clone, Copy, Debug)]
pub struct Vector<'a, T = f64>(pub &'a [T]);

impl<T> Deref for Vector<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        self.0
    }
}

impl<'de: 'a, 'a, T: Element> Deserialize<'de> for Vector<'a, T> {
    fn deserialize<D: Deserializer<'de>>(source: D) -> std::result::Result<Self, D::Error> {
        read_array::<_, _, [usize; 1]>(source).map(|(_, values)| Self(values))
    }
}

impl<'de: 'a, 'a, T: Element> Deserialize<'de> for Matrix<'a, T> {
    fn deserialize<D: Deserializer<'de>>(source: D) -> std::result::Result<Self, D::Error> {
        let ([n_rows, n_cols], values): ([usize; 2], _) = read_array(source)?;
        Self::new(values, n_rows, n_cols).map_err(D::Error::custom)
    }
}

/// Reads an array of one dimension into a field that owns it.
pub(crate) fn owned<'de, D: Deserializer<'de>, T: Element>(
    source: D,
) -> std::result::Result<Vec<T>, D::Error> {
    Vector::deserialize(source).map(|values| values.to_vec())
}

fn read_array<'de, D: Deserializer<'de>, T: Element, Shape: Deserialize<'de>>(
    source: D,
) -> std::result::Result<(Shape, &'de [T]), D::Error> {
    let (element, shape, bytes): (&str, Shape, &[u8]) = Deserialize::deserialize(source)?;
    if element != T::NAME {
        return Err(D::Error::custom(format!("expected an array of {}, not {element}", T::NAME)));
    }
    Ok((shape, bytemuck::try_cast_slice(bytes).map_err(D::Error::custom)?))
}

/// Converts indices, each of which must be below `bound`.
pub(crate) fn indices(values: &[i64], bound: usize, what: &str) -> Result<Vec<usize>> {
    ensure!(
        values.iter().all(|&value| (0..bound as i64).contains(&value)),
        "{what} is out of range"
    );
    Ok(values.iter().map(|&value| value as usize).collect())
}

/// The `count` non-empty runs into which `offsets` cuts `0..total`.
pub(crate) fn runs(offsets: &[i64], count: usize, total: usize) -> Result<Vec<Range<usize>>> {
    ensure!(
        offsets.len() == count + 1
            && offsets[0] == 0
            && offsets[count] == total as i64
            && offsets.is_sorted_by(|a, b| a < b),
        "the members' offsets do not match their arrays"
    );
    Ok(offsets.windows(2).map(|pair| pair[0] as usize..pair[1] as usize).collect())
}
