//! NumPy arrays and errors, to and from the core's types.

use numpy::ndarray::{Dimension, IntoDimension};
use numpy::{
    Element, PyArray, PyArrayMethods, PyReadonlyArray, PyReadonlyArray2, PyUntypedArrayMethods,
};
use pyo3::exceptions::{PyKeyboardInterrupt, PyMemoryError, PyValueError};
use pyo3::prelude::*;
use rarekin_core::{Error, Matrix};

/// Lets `?` turn the core's errors into Python's.
pub trait OrRaise<T> {
    fn or_raise(self) -> PyResult<T>;
}

impl<T> OrRaise<T> for rarekin_core::Result<T> {
    fn or_raise(self) -> PyResult<T> {
        self.map_err(|error| match error {
            Error::Invalid(message) => PyValueError::new_err(message),
            Error::OutOfMemory(_) => PyMemoryError::new_err(error.to_string()),
            Error::Interrupted => PyKeyboardInterrupt::new_err(()),
        })
    }
}

/// The values of an aligned array in row-major order.
pub fn slice<'a, T: Element, D: Dimension>(array: &'a PyReadonlyArray<T, D>) -> PyResult<&'a [T]> {
    // `as_slice` alone would accept column-major order too.
    if !array.is_c_contiguous() {
        return Err(PyValueError::new_err("the array must be C-contiguous"));
    }
    Ok(array.as_slice()?)
}

pub fn matrix<'a, T: Element + Copy>(array: &'a PyReadonlyArray2<T>) -> PyResult<Matrix<'a, T>> {
    Matrix::new(slice(array)?, array.shape()[0], array.shape()[1]).or_raise()
}

/// A new array of zeros. Unlike `PyArray::zeros`, it raises `MemoryError` and does not panic.
pub fn zeros<'py, T: Element, S: IntoDimension>(
    py: Python<'py>,
    shape: S,
) -> PyResult<Bound<'py, PyArray<T, S::Dim>>> {
    static ZEROS: pyo3::sync::PyOnceLock<Py<PyAny>> = pyo3::sync::PyOnceLock::new();
    let shape = shape.into_dimension();
    let array = ZEROS.import(py, "numpy", "zeros")?.call1((shape.slice(), T::get_dtype(py)))?;
    Ok(array.cast_into()?)
}

/// A new array, whose zeros `fill` overwrites.
pub fn filled<'py, T: Element, S: IntoDimension>(
    py: Python<'py>,
    shape: S,
    fill: impl FnOnce(&mut [T]) -> PyResult<()>,
) -> PyResult<Bound<'py, PyArray<T, S::Dim>>> {
    let array = zeros(py, shape)?;
    fill(array.readwrite().as_slice_mut()?)?;
    Ok(array)
}
