//! Judging a partition.

use cohortree_core::partition;
use cohortree_core::validity::{self, Spread};
use numpy::IntoPyArray;
use pyo3::prelude::*;

use crate::distance::{Data, Measure};
use crate::hierarchy::{Floats, Indexes, slice_of};
use crate::job::Job;
use crate::partition::{measured, steps};
use crate::table::{AnyRows, Table, Vector, with_rows};

/// Each row's silhouette width, and its nearest other cluster.
#[pyfunction]
#[pyo3(signature = (job, values, measure, labels, weights=None))]
pub fn silhouette<'py>(
    job: &Job,
    values: &Bound<'py, PyAny>,
    measure: Option<&'py Measure>,
    labels: Indexes<'py>,
    weights: Option<Floats<'py>>,
) -> PyResult<(Vector<'py, f64>, Vector<'py, u32>)> {
    let (py, data) = (values.py(), Data::new(values, measure)?);
    let (view, labels, weights) = (data.view()?, labels.as_slice()?, slice_of(&weights)?);
    let widths = job.run(py, view.pair_steps(), |context| {
        validity::silhouette(context, &measured(context, view, weights, 0)?, labels, weights)
    })?;
    let (widths, neighbors): (Vec<_>, Vec<_>) =
        widths.iter().map(|width| (width.value, width.neighbor)).unzip();
    Ok((widths.into_pyarray(py), neighbors.into_pyarray(py)))
}

/// Each cluster's size, means, sums of squares and mean distance to its mean.
#[pyfunction]
#[pyo3(signature = (job, table, labels, k, weights=None))]
pub fn spread<'py>(
    job: &Bound<'py, Job>,
    table: Table<'py>,
    labels: Indexes<'py>,
    k: usize,
    weights: Option<Floats<'py>>,
) -> PyResult<[Vector<'py, f64>; 4]> {
    let (py, rows, labels, weights) =
        (job.py(), table.rows()?, labels.as_slice()?, slice_of(&weights)?);
    let Spread { sizes, means, squares, radii } = job.get().run(
        py,
        steps(rows, 2),
        |context| with_rows!(rows, rows => Spread::of(context, rows, labels, k, weights)),
    )?;
    Ok([sizes, means, squares, radii].map(|values| values.into_pyarray(py)))
}

/// About `size` distinct rows that stand for the table, and their weights.
#[pyfunction]
#[pyo3(signature = (job, table, size, weights=None, seed=0))]
pub fn sample_rows<'py>(
    job: &Bound<'py, Job>,
    table: Table<'py>,
    size: usize,
    weights: Option<Floats<'py>>,
    seed: u64,
) -> PyResult<(Vector<'py, u32>, Vector<'py, f64>)> {
    let (py, rows, weights) = (job.py(), table.rows()?, slice_of(&weights)?);
    let (chosen, weights) = job.get().run(py, steps(rows, 4), |context| {
        with_rows!(rows, rows => partition::sample_rows(context, rows, weights, size, seed))
    })?;
    Ok((chosen.into_pyarray(py), weights.into_pyarray(py)))
}
