//! Partitions, and the hierarchy built from the top.

use cohortree_core::distance::Rows;
use cohortree_core::partition::{
    self, Criterion, Division, Limits, Measured, Search, Start, Swapping, TwoStep, Variable,
    Variables,
};
use cohortree_core::runtime::{Context, Doubles};
use cohortree_core::{Error, Result};
use numpy::{IntoPyArray, PyReadonlyArray2};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::distance::{Data, DataView, Measure};
use crate::hierarchy::{Floats, slice_of, tree_fields};
use crate::job::{Job, to_python_error};
use crate::table::{AnyRows, Table, Vector, double, rows_of, with_rows};

/// The arithmetic steps of `passes` passes over the rows.
pub fn steps(rows: AnyRows, passes: usize) -> f64 {
    let [count, columns] = rows.shape();
    count as f64 * (columns + 8) as f64 * passes as f64
}

/// The first splits of the tree, with each row's leaf among them.
#[pyfunction]
#[pyo3(signature = (job, table, clusters, *, weights=None, column_weights=None, starts=None, seed=0))]
pub fn divide<'py>(
    job: &Bound<'py, Job>,
    table: Table<'py>,
    clusters: usize,
    weights: Option<Floats<'py>>,
    column_weights: Option<Floats<'py>>,
    starts: Option<usize>,
    seed: u64,
) -> PyResult<Bound<'py, PyDict>> {
    let (py, rows, starts) = (job.py(), table.rows()?, starts.unwrap_or(Division::STARTS));
    let (weights, column_weights) = (slice_of(&weights)?, slice_of(&column_weights)?);
    let division = Division { clusters, weights, column_weights, starts, seed };
    let top = job.get().run(
        py,
        steps(rows, starts),
        |context| with_rows!(rows, rows => partition::divide(context, rows, division)),
    )?;
    let fields = PyDict::new(py);
    fields.set_item("leaves", top.leaves.into_pyarray(py))?;
    fields.set_item("children", top.children.into_flattened().into_pyarray(py))?;
    fields.set_item("heights", top.heights.into_pyarray(py))?;
    fields.set_item("shares", top.shares.into_pyarray(py))?;
    fields.set_item("n_distinct", top.distinct_rows)?;
    Ok(fields)
}

/// The fields of the whole tree.
#[pyfunction]
#[pyo3(signature = (job, table, *, weights=None, column_weights=None, starts=None, seed=0))]
pub fn divide_fully<'py>(
    job: &Bound<'py, Job>,
    table: Table<'py>,
    weights: Option<Floats<'py>>,
    column_weights: Option<Floats<'py>>,
    starts: Option<usize>,
    seed: u64,
) -> PyResult<Bound<'py, PyDict>> {
    let (py, rows, starts) = (job.py(), table.rows()?, starts.unwrap_or(Division::STARTS));
    let (weights, column_weights) = (slice_of(&weights)?, slice_of(&column_weights)?);
    let division = Division { clusters: usize::MAX, weights, column_weights, starts, seed };
    let tree = job.get().run(
        py,
        steps(rows, starts),
        |context| with_rows!(rows, rows => partition::divide_fully(context, rows, division)),
    )?;
    tree_fields(py, tree)
}

/// Runs `work` on the rows as doubles, which takes a copy of any other type.
pub fn as_doubles<T>(
    context: &Context,
    rows: AnyRows,
    work: impl FnOnce(Rows<f64>) -> Result<T>,
) -> Result<T> {
    if let AnyRows::Double(rows) = rows {
        return work(rows);
    }
    let [count, columns] = rows.shape();
    let mut values = Doubles::zeros(count * columns, "A copy of the table")?;
    context.for_chunks(&mut values, 1 << 18, |start, chunk| {
        with_rows!(rows, rows => {
            chunk.iter_mut().zip(&rows.values()[start..]).for_each(|(to, &from)| *to = double(from));
        })
    })?;
    work(Rows::new(&values, columns)?)
}

/// k-means or k-medians.
#[pyfunction]
#[pyo3(signature = (job, table, k, *, criterion="means", start="spread", centers=None, starts=1, passes=10_000, tolerance=0.0, weights=None, seed=0))]
#[allow(clippy::too_many_arguments, reason = "they are Python's keywords")]
pub fn partition_rows<'py>(
    job: &Bound<'py, Job>,
    table: Table<'py>,
    k: usize,
    criterion: &str,
    start: &str,
    centers: Option<PyReadonlyArray2<'py, f64>>,
    starts: usize,
    passes: usize,
    tolerance: f64,
    weights: Option<Floats<'py>>,
    seed: u64,
) -> PyResult<Bound<'py, PyDict>> {
    let unknown = |name: &str| to_python_error(Error::Input(format!("There is no '{name}'.")));
    let criterion = match criterion {
        "means" => Criterion::Means,
        "medians" => Criterion::Medians,
        "euclidean_medians" => Criterion::EuclideanMedians,
        other => return Err(unknown(other)),
    };
    let start = match (&centers, start) {
        (Some(centers), _) => Start::Given(rows_of(centers)?),
        (_, "spread") => Start::Spread,
        (_, "rows") => Start::Rows,
        (_, "places") => Start::Places,
        (_, "groups") => Start::Groups,
        (_, "far_apart") => Start::FarApart,
        (_, other) => return Err(unknown(other)),
    };
    let (py, rows, weights) = (job.py(), table.rows()?, slice_of(&weights)?);
    let limits = Limits { passes, tolerance, single_moves: matches!(start, Start::Spread) };
    let search = Search { k, criterion, start, starts, limits, weights, seed };
    let fit = job.get().run(py, steps(rows, starts * (k + 16)), |context| {
        as_doubles(context, rows, |rows| partition::partition(context, rows, search))
    })?;
    let fields = PyDict::new(py);
    fields.set_item("labels", fit.labels.into_pyarray(py))?;
    for (name, values) in [
        ("centers", fit.centers),
        ("sizes", fit.sizes),
        ("losses", fit.losses),
        ("ends", fit.ends),
        ("initial", fit.initial),
        ("history", fit.history),
    ] {
        fields.set_item(name, values.into_pyarray(py))?;
    }
    fields.set_item("sample", fit.sample)?;
    fields.set_item("reached", fit.reached)?;
    fields.set_item("passes", fit.passes)?;
    fields.set_item("converged", fit.converged)?;
    Ok(fields)
}

/// Each row's nearest center, and its distance.
#[pyfunction]
#[pyo3(signature = (job, table, centers, *, cityblock=false))]
pub fn nearest_centers<'py>(
    job: &Bound<'py, Job>,
    table: Table<'py>,
    centers: PyReadonlyArray2<'py, f64>,
    cityblock: bool,
) -> PyResult<(Vector<'py, u32>, Vector<'py, f64>)> {
    let (py, rows, centers) = (job.py(), table.rows()?, rows_of(&centers)?);
    let (labels, distances) = job.get().run(py, steps(rows, centers.count()), |context| {
        as_doubles(context, rows, |rows| partition::nearest(context, rows, centers, cityblock))
    })?;
    Ok((labels.into_pyarray(py), distances.into_pyarray(py)))
}

/// Each row's nearest center, on the columns that the row has.
#[pyfunction]
pub fn nearest_with_gaps<'py>(
    job: &Bound<'py, Job>,
    table: PyReadonlyArray2<'py, f64>,
    centers: PyReadonlyArray2<'py, f64>,
    column_weights: Vec<f64>,
) -> PyResult<Vector<'py, u32>> {
    let (py, rows, centers) = (job.py(), rows_of(&table)?, rows_of(&centers)?);
    let labels = job.get().run(py, steps(AnyRows::Double(rows), centers.count()), |context| {
        partition::nearest_with_gaps(context, rows, centers, &column_weights)
    })?;
    Ok(labels.into_pyarray(py))
}

pub fn measured<'a>(
    context: &Context,
    view: DataView<'a>,
    weights: Option<&[f64]>,
    seed: u64,
) -> Result<Measured<'a>> {
    match view {
        DataView::Rows(rows, measure) => {
            with_rows!(rows, rows => Measured::rows(context, rows, measure, weights, seed))
        }
        DataView::Matrix(values) => Measured::matrix(context, values, weights, seed),
    }
}

/// k-medoids of some rows, or of a condensed matrix.
#[pyfunction]
#[pyo3(signature = (job, values, measure, counts, *, starts, sweeps, sample, weights=None, seed=0))]
#[allow(clippy::too_many_arguments, reason = "they are Python's keywords")]
pub fn medoids<'py>(
    job: &Job,
    values: &Bound<'py, PyAny>,
    measure: Option<&'py Measure>,
    counts: Vec<usize>,
    starts: usize,
    sweeps: usize,
    sample: usize,
    weights: Option<Floats<'py>>,
    seed: u64,
) -> PyResult<Vec<Bound<'py, PyDict>>> {
    let (py, data) = (values.py(), Data::new(values, measure)?);
    let (view, weights) = (data.view()?, slice_of(&weights)?);
    let swapping = Swapping { starts, sweeps, sample, seed };
    let fits = job.run(py, view.pair_steps() * (starts * counts.len()) as f64, |context| {
        partition::medoids(context, &measured(context, view, weights, seed)?, &counts, swapping)
    })?;
    fits.into_iter().map(|fit| medoid_fields(py, fit)).collect()
}

fn medoid_fields(py: Python<'_>, fit: partition::Medoids) -> PyResult<Bound<'_, PyDict>> {
    let fields = PyDict::new(py);
    fields.set_item("labels", fit.labels.into_pyarray(py))?;
    fields.set_item("rows", fit.rows.into_pyarray(py))?;
    for (name, values) in [("sizes", fit.sizes), ("losses", fit.losses), ("ends", fit.ends)] {
        fields.set_item(name, values.into_pyarray(py))?;
    }
    fields.set_item("sample", fit.sample)?;
    fields.set_item("passes", fit.sweeps)?;
    fields.set_item("converged", fit.converged)?;
    Ok(fields)
}

/// A [`Variable`] as its number of codes, or else 0 and its mean and standard deviation.
type PlainVariable = (usize, f64, f64);

/// The last steps of two-step clustering.
#[pyfunction]
#[pyo3(signature = (job, table, levels, most, *, weights=None, seed=0))]
pub fn two_step<'py>(
    job: &Bound<'py, Job>,
    table: PyReadonlyArray2<'py, f64>,
    levels: Vec<usize>,
    most: usize,
    weights: Option<Floats<'py>>,
    seed: u64,
) -> PyResult<Bound<'py, PyDict>> {
    let (py, rows, weights) = (job.py(), rows_of(&table)?, slice_of(&weights)?);
    let fit = job.get().run(py, steps(AnyRows::Double(rows), 512), |context| {
        TwoStep::fit(context, rows, &levels, weights, most, seed)
    })?;
    let plain = |variable: &Variable| match *variable {
        Variable::Quantity { mean, sd } => (0, mean, sd),
        Variable::Category(levels) => (levels, 0.0, 0.0),
    };
    let clusters = fit.clusters.into_iter().map(|summaries| summaries.into_pyarray(py));
    let fields = PyDict::new(py);
    fields
        .set_item("variables", fit.variables.0.iter().map(plain).collect::<Vec<PlainVariable>>())?;
    fields.set_item("clusters", clusters.collect::<Vec<_>>())?;
    fields.set_item("costs", fit.costs.into_pyarray(py))?;
    fields.set_item("groups", fit.groups)?;
    Ok(fields)
}

/// Each row's closest cluster by the log-likelihood distance, and that distance.
#[pyfunction]
pub fn likeliest_clusters<'py>(
    job: &Bound<'py, Job>,
    table: PyReadonlyArray2<'py, f64>,
    variables: Vec<PlainVariable>,
    summaries: PyReadonlyArray2<'py, f64>,
) -> PyResult<(Vector<'py, u32>, Vector<'py, f64>)> {
    let (py, rows, summaries) = (job.py(), rows_of(&table)?, rows_of(&summaries)?);
    let variable = |(levels, mean, sd)| match levels {
        0 => Variable::Quantity { mean, sd },
        _ => Variable::Category(levels),
    };
    let variables = Variables(variables.into_iter().map(variable).collect());
    let found = job.get().run(py, steps(AnyRows::Double(rows), summaries.count()), |context| {
        variables.assign(context, rows, summaries.values())
    })?;
    let (labels, distances): (Vec<_>, Vec<_>) = found.into_iter().unzip();
    Ok((labels.into_pyarray(py), distances.into_pyarray(py)))
}
