//! A borrowed table of numbers.

use crate::{Error, Result};

/// The most rows in one table, so that a tree's nodes can be numbered in 32 bits.
const MAX_ROWS: usize = 2_000_000_000;

/// A type that tables are read in, without a copy.
pub trait Number: Copy + Into<f64> + Send + Sync {}

impl<T: Copy + Into<f64> + Send + Sync> Number for T {}

/// A row-major table with at least one row and one column.
#[derive(Clone, Copy)]
pub struct Rows<'a, T> {
    values: &'a [T],
    columns: usize,
}

impl<'a, T: Number> Rows<'a, T> {
    /// Views `values` as rows of `columns` numbers.
    pub fn new(values: &'a [T], columns: usize) -> Result<Self> {
        if values.is_empty() || !values.len().is_multiple_of(columns) {
            return Err(Error::Input("The table has no rows or no columns.".into()));
        }
        if values.len() / columns > MAX_ROWS {
            return Err(Error::TooLarge(format!("A table can have {MAX_ROWS} rows at most.")));
        }
        Ok(Self { values, columns })
    }

    /// The number of rows.
    pub fn count(&self) -> usize {
        self.values.len() / self.columns
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// Every value, a row after another.
    pub fn values(&self) -> &'a [T] {
        self.values
    }

    /// One row.
    #[inline]
    pub fn row(&self, index: usize) -> &'a [T] {
        &self.values[index * self.columns..][..self.columns]
    }

    /// Every row, in order.
    pub fn iter(&self) -> impl Iterator<Item = &'a [T]> + use<'a, T> {
        self.values.chunks_exact(self.columns)
    }
}
