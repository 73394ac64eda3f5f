//! NumPy tables, read in the type that they come in.

use cohortree_core::distance::{ColumnSummary, Number, Rows};
use numpy::{
    Element, IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods,
};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use crate::job::to_python_error;

pub type Vector<'py, T> = Bound<'py, PyArray1<T>>;

/// A row-major array of one of the types that need no conversion.
#[derive(FromPyObject)]
pub enum Table<'py> {
    Double(PyReadonlyArray2<'py, f64>),
    Single(PyReadonlyArray2<'py, f32>),
    Byte(PyReadonlyArray2<'py, u8>),
}

/// The rows of a [`Table`], which can be used without the GIL.
#[derive(Clone, Copy)]
pub enum AnyRows<'a> {
    Double(Rows<'a, f64>),
    Single(Rows<'a, f32>),
    Byte(Rows<'a, u8>),
}

macro_rules! with_rows {
    ($any:expr, $rows:ident => $body:expr) => {
        match $any {
            AnyRows::Double($rows) => $body,
            AnyRows::Single($rows) => $body,
            AnyRows::Byte($rows) => $body,
        }
    };
}
pub(crate) use with_rows;

impl Table<'_> {
    pub fn rows(&self) -> PyResult<AnyRows<'_>> {
        Ok(match self {
            Self::Double(array) => AnyRows::Double(rows_of(array)?),
            Self::Single(array) => AnyRows::Single(rows_of(array)?),
            Self::Byte(array) => AnyRows::Byte(rows_of(array)?),
        })
    }
}

pub fn rows_of<'a, T: Element + Number>(array: &'a PyReadonlyArray2<T>) -> PyResult<Rows<'a, T>> {
    if !array.is_c_contiguous() {
        return Err(PyTypeError::new_err("the array must be row-major"));
    }
    Rows::new(array.as_slice()?, array.shape()[1]).map_err(to_python_error)
}

impl AnyRows<'_> {
    pub fn shape(self) -> [usize; 2] {
        with_rows!(self, rows => [rows.count(), rows.columns()])
    }

    /// The arithmetic steps that comparing all pairs of rows would take.
    pub fn pair_steps(self) -> f64 {
        let [rows, columns] = self.shape();
        (rows as f64).powi(2) * (columns + 8) as f64 / 2.0
    }

    pub fn append_to(self, values: &mut Vec<f64>) {
        with_rows!(self, rows => values.extend(rows.iter().flatten().map(|&value| double(value))));
    }
}

pub fn double(value: impl Number) -> f64 {
    value.into()
}

/// CRC-32, several times quicker than Python's.
#[pyfunction]
pub fn checksum(bytes: PyReadonlyArray1<u8>) -> PyResult<u32> {
    let (py, bytes) = (bytes.py(), bytes.as_slice()?);
    Ok(py.detach(|| crc32fast::hash(bytes)))
}

/// Each column's least value, greatest value and variance.
#[pyfunction]
pub fn summarize_columns<'py>(
    py: Python<'py>,
    table: Table<'py>,
) -> PyResult<[Vector<'py, f64>; 3]> {
    let rows = table.rows()?;
    let summary = py.detach(|| with_rows!(rows, rows => ColumnSummary::of(rows)));
    Ok([summary.min, summary.max, summary.variance].map(|values| values.into_pyarray(py)))
}
