//! States and queries from Python, as serde reads them.
//!
//! Python passes a tree of dictionaries, lists, scalars and arrays, as `rarekin.model` also writes
//! to a file. The core's structs declare what it must hold, so the binding restates no schema.

use numpy::{PyArrayDyn, PyArrayMethods, PyReadonlyArrayDyn, PyUntypedArrayMethods};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};
use rarekin_core::state::Element;
use serde::de::value::{Error, MapAccessDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{Error as _, IntoDeserializer, Visitor};
use serde::{Deserialize, Deserializer, forward_to_deserialize_any};

use crate::convert::slice;

/// It keeps its arrays borrowed for as long as it lives.
pub enum Tree<'py> {
    None,
    Bool(bool),
    Integer(i64),
    Float(f64),
    Text(String),
    List(Vec<Self>),
    Map(Vec<(String, Self)>),
    Bytes(Box<dyn Buffer + 'py>),
}

pub trait Buffer {
    fn bytes(&self) -> PyResult<&[u8]>;

    /// The array that owns the bytes.
    fn owner(&self) -> Py<PyAny>;
}

impl<T: Element + numpy::Element> Buffer for PyReadonlyArrayDyn<'_, T> {
    fn bytes(&self) -> PyResult<&[u8]> {
        slice(self).map(bytemuck::cast_slice)
    }

    fn owner(&self) -> Py<PyAny> {
        self.as_any().clone().unbind()
    }
}

impl<'py> Tree<'py> {
    pub fn read<'a, T: Deserialize<'a>>(&'a self) -> PyResult<T> {
        T::deserialize(self).map_err(|error| PyValueError::new_err(error.to_string()))
    }

    /// Every array in the tree.
    pub fn arrays(&self) -> Vec<Py<PyAny>> {
        match self {
            Self::List(items) => items.iter().flat_map(Self::arrays).collect(),
            Self::Map(map) => map.iter().flat_map(|(_, item)| item.arrays()).collect(),
            Self::Bytes(array) => vec![array.owner()],
            _ => Vec::new(),
        }
    }

    fn of(value: &Bound<'py, PyAny>) -> PyResult<Self> {
        Ok(if let Ok(map) = value.cast::<PyDict>() {
            let entries = map.iter().map(|(key, value)| Ok((key.extract()?, Self::of(&value)?)));
            Self::Map(entries.collect::<PyResult<_>>()?)
        } else if value.is_none() {
            Self::None
        } else if value.is_instance_of::<PyBool>() {
            Self::Bool(value.extract()?)
        } else if value.is_instance_of::<PyInt>() {
            Self::Integer(value.extract()?)
        } else if value.is_instance_of::<PyFloat>() {
            Self::Float(value.extract()?)
        } else if value.is_instance_of::<PyString>() {
            Self::Text(value.extract()?)
        } else if value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>() {
            Self::List(value.try_iter()?.map(|item| Self::of(&item?)).collect::<PyResult<_>>()?)
        } else {
            let readers =
                [array::<f64>, array::<i64>, array::<u16>, array::<i32>, array::<u8>, array::<f32>];
            let unknown = || PyTypeError::new_err(format!("the core cannot read {value:?}"));
            readers.iter().find_map(|read| read(value)).ok_or_else(unknown)??
        })
    }
}

/// An array of `T` in the form that [`rarekin_core::state`] expects, or `None` for anything else.
fn array<'py, T: Element + numpy::Element>(
    value: &Bound<'py, PyAny>,
) -> Option<PyResult<Tree<'py>>> {
    let array = value.cast::<PyArrayDyn<T>>().ok()?;
    let shape = array.shape().iter().map(|&side| Tree::Integer(side as i64)).collect();
    Some(array.try_readonly().map_err(PyErr::from).map(|values| {
        Tree::List(vec![
            Tree::Text(T::NAME.into()),
            Tree::List(shape),
            Tree::Bytes(Box::new(values)),
        ])
    }))
}

impl<'py> FromPyObject<'_, 'py> for Tree<'py> {
    type Error = PyErr;

    fn extract(value: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        Self::of(&value)
    }
}

impl<'a> IntoDeserializer<'a> for &'a Tree<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

fn entries<'a, 'py>(
    map: &'a [(String, Tree<'py>)],
) -> MapDeserializer<'a, impl Iterator<Item = (&'a str, &'a Tree<'py>)>, Error> {
    MapDeserializer::new(map.iter().map(|(key, value)| (key.as_str(), value)))
}

impl<'a> Deserializer<'a> for &'a Tree<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        match self {
            Tree::None => visitor.visit_unit(),
            Tree::Bool(value) => visitor.visit_bool(*value),
            Tree::Integer(value) => visitor.visit_i64(*value),
            Tree::Float(value) if value.is_finite() => visitor.visit_f64(*value),
            Tree::Float(_) => Err(Error::custom("a setting is not finite")),
            Tree::Text(text) => visitor.visit_borrowed_str(text),
            Tree::List(items) => SeqDeserializer::new(items.iter()).deserialize_any(visitor),
            Tree::Map(map) => entries(map).deserialize_any(visitor),
            Tree::Bytes(array) => {
                visitor.visit_borrowed_bytes(array.bytes().map_err(Error::custom)?)
            }
        }
    }

    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        if let Tree::None = self { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    /// A variant is its name, or a dictionary from its name to its fields.
    fn deserialize_enum<V: Visitor<'a>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        match self {
            Tree::Text(name) => visitor.visit_enum(name.as_str().into_deserializer()),
            Tree::Map(map) => visitor.visit_enum(MapAccessDeserializer::new(entries(map))),
            _ => self.deserialize_any(visitor),
        }
    }

    forward_to_deserialize_any! {
        <W: Visitor<'a>>
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct
        newtype_struct seq tuple tuple_struct map struct identifier ignored_any
    }
}
