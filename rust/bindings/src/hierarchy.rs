//! Trees.

use cohortree_core::hierarchy::{self, Dendrogram};
use numpy::{IntoPyArray, PyArrayMethods, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::job::Job;
use crate::table::Table;

/// Ward's tree of the rows, after each column is multiplied by its factor.
#[pyfunction]
pub fn ward<'py>(
    py: Python<'py>,
    job: &Job,
    table: Table<'py>,
    weights: Option<PyReadonlyArray1<'py, f64>>,
    column_factors: Option<Vec<f64>>,
    seed: u64,
) -> PyResult<Bound<'py, PyDict>> {
    let rows = table.rows()?;
    let weights = weights.as_ref().map(|weights| weights.as_slice()).transpose()?;
    let (tree, distinct) = job.run(py, rows.pair_steps(), |context| {
        let mut distinct = rows.distinct(context, weights, seed)?;
        column_factors.inspect(|factors| distinct.scale_columns(factors));
        Ok((hierarchy::ward(context, &distinct)?, distinct.count()))
    })?;
    tree_fields(py, tree, distinct)
}

fn tree_fields(py: Python<'_>, tree: Dendrogram, distinct: usize) -> PyResult<Bound<'_, PyDict>> {
    let pairs = |pairs: Vec<[u32; 2]>| {
        let count = pairs.len();
        pairs.into_flattened().into_pyarray(py).reshape([count, 2])
    };
    let fields = PyDict::new(py);
    fields.set_item("children", pairs(tree.children)?)?;
    fields.set_item("heights", tree.heights.into_pyarray(py))?;
    fields.set_item("sizes", tree.sizes.into_pyarray(py))?;
    fields.set_item("order", tree.order.into_pyarray(py))?;
    fields.set_item("splits", tree.splits.into_pyarray(py))?;
    fields.set_item("ties", pairs(tree.ties)?)?;
    fields.set_item("n_distinct", distinct)?;
    Ok(fields)
}
