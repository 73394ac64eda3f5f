//! Replicates and survey tables. The structs read the attributes of Python's classes.

use std::sync::OnceLock;

use cohortree_core::Error;
use cohortree_core::distance::Rows;
use cohortree_core::hierarchy::Method;
use cohortree_core::mixture::Covariance;
use cohortree_core::resample::{
    self, Algorithm, Draw, Label, Recluster, Refit, Replicate, Tally, Value,
};
use numpy::{IntoPyArray, PyArray2, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2, ToPyArray};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::distance::Measure;
use crate::hierarchy::{Floats, slice_of};
use crate::job::{Job, to_python_error};
use crate::table::{AnyRows, Table, Vector, rows_of};

type Indexes<'py> = PyReadonlyArray1<'py, u32>;

#[derive(FromPyObject)]
pub struct Design<'py> {
    weights: Floats<'py>,
    units: Indexes<'py>,
    sizes: Indexes<'py>,
    centers_lone_units: bool,
}

#[derive(FromPyObject)]
struct Native {
    algorithm: String,
    starts: usize,
    passes: usize,
    tolerance: f64,
    sample: usize,
    beta: f64,
    squared: bool,
    spss_ties: bool,
}

#[derive(FromPyObject)]
pub struct Resampling<'py> {
    values: Table<'py>,
    sources: Vec<(usize, usize, f64)>,
    column_weights: Floats<'py>,
    weights: Option<Floats<'py>>,
    distances: Option<Floats<'py>>,
    cuts: Vec<usize>,
    min_size: f64,
    method: Seeded,
    native: Native,
    measure: Bound<'py, Measure>,
    is_category: Vec<bool>,
    /// For the algorithm "python", what clusters each table that is drawn.
    refit: Py<PyAny>,
    labels: PyReadonlyArray2<'py, Label>,
    design: Option<Design<'py>>,
    blocks: Vec<Vec<usize>>,
    seed: u64,
    tally: String,
}

#[derive(FromPyObject)]
struct Seeded {
    seed: u64,
}

#[derive(FromPyObject)]
struct Margin {
    column: usize,
    thresholds: Vec<f64>,
    values: Vec<f64>,
    moments: Option<(f64, f64)>,
}

#[derive(FromPyObject)]
struct Category {
    columns: Vec<usize>,
    models: Vec<Vec<f64>>,
}

#[derive(FromPyObject)]
pub struct Population<'py> {
    factor: PyReadonlyArray2<'py, f64>,
    margins: Vec<Margin>,
    categories: Vec<Category>,
}

impl Design<'_> {
    fn view(&self) -> PyResult<resample::Design<'_>> {
        let (weights, units) = (self.weights.as_slice()?, self.units.as_slice()?);
        resample::Design::new(weights, units, self.sizes.as_slice()?, self.centers_lone_units)
            .map_err(to_python_error)
    }
}

impl Native {
    fn algorithm<'a>(&self, is_category: &'a [bool], refit: &'a Refit) -> PyResult<Algorithm<'a>> {
        Ok(match self.algorithm.as_str() {
            "python" => Algorithm::Other(refit),
            "divide" => Algorithm::Divide,
            "means" => Algorithm::Means,
            "medians" => Algorithm::Medians,
            "medoids" => Algorithm::Medoids(self.sample),
            "two_step" => Algorithm::TwoStep(is_category),
            name if name.starts_with("classes ") => {
                let covariance = &name["classes ".len()..];
                Algorithm::Classes(
                    is_category,
                    Covariance::named(covariance).map_err(to_python_error)?,
                )
            }
            name => {
                let method = Method::named(name, self.beta).map_err(to_python_error)?;
                Algorithm::Link { method, squared: self.squared, spss_ties: self.spss_ties }
            }
        })
    }
}

impl Population<'_> {
    fn into_core(self) -> PyResult<resample::Population> {
        let margin = |Margin { column, thresholds, values, moments }| resample::Margin {
            column,
            thresholds,
            values,
            moments,
        };
        let category = |Category { columns, models }| resample::Category { columns, models };
        Ok(resample::Population {
            factor: self.factor.as_slice()?.to_vec(),
            margins: self.margins.into_iter().map(margin).collect(),
            categories: self.categories.into_iter().map(category).collect(),
        })
    }
}

impl Resampling<'_> {
    fn view<'a, T: Value>(
        &'a self,
        rows: Rows<'a, T>,
        refit: &'a Refit,
    ) -> PyResult<resample::Resampling<'a, T>> {
        let native = &self.native;
        let recluster = Recluster {
            algorithm: native.algorithm(&self.is_category, refit)?,
            measure: &self.measure.get().0,
            matrix: slice_of(&self.distances)?,
            starts: native.starts,
            passes: native.passes,
            tolerance: native.tolerance,
            seed: self.method.seed,
            cuts: &self.cuts,
            min_size: self.min_size,
        };
        Ok(resample::Resampling {
            rows,
            sources: &self.sources,
            column_weights: self.column_weights.as_slice()?,
            weights: slice_of(&self.weights)?,
            recluster,
            labels: self.labels.as_slice()?.chunks(rows.count()).collect(),
            design: self.design.as_ref().map(Design::view).transpose()?,
            seed: self.seed,
        })
    }
}

/// The replicates from `start` to before `stop`, as flat arrays by name.
#[pyfunction]
pub fn replicate<'py>(
    py: Python<'py>,
    job: &Job,
    resampling: Resampling<'py>,
    draw: &str,
    population: Option<Population<'py>>,
    start: usize,
    stop: usize,
) -> PyResult<Bound<'py, PyDict>> {
    let population = population.map(Population::into_core).transpose()?;
    let draw = &match (draw, &population) {
        ("observed", _) => Draw::Observed,
        ("repeat", _) => Draw::Repeat,
        ("reseed", _) => Draw::Reseed,
        ("resample", _) => Draw::Resample,
        ("shuffle", _) => Draw::Shuffle(&resampling.blocks),
        ("continuum", Some(population)) => Draw::Continuum(population),
        _ => return Err(PyValueError::new_err(format!("cannot draw {draw}"))),
    };
    let tally = match resampling.tally.as_str() {
        "totals" => Tally::Totals,
        "tests" => Tally::Tests,
        _ => Tally::Nothing,
    };
    let rows = resampling.values.rows()?;
    let (raised, refit) = (OnceLock::new(), &resampling.refit);
    let in_python = |rows: Rows<f64>, weights: Option<&[f64]>, seed: u64| {
        Python::attach(|py| call_refit(refit.bind(py), rows, weights, seed)).map_err(|error| {
            raised.get_or_init(|| error);
            Error::Cancelled
        })
    };
    // A job of no steps stays on this thread, which leaves the pool to the method's own kernels.
    let is_native = resampling.native.algorithm != "python";
    let steps = f64::from(is_native) * rows.pair_steps() * stop.saturating_sub(start) as f64;
    let replicates = match rows {
        AnyRows::Double(rows) => {
            let resampling = resampling.view(rows, &in_python)?;
            job.run(py, steps, |context| resampling.run(context, draw, tally, start..stop))
        }
        AnyRows::Byte(rows) => {
            let resampling = resampling.view(rows, &in_python)?;
            job.run(py, steps, |context| resampling.run(context, draw, tally, start..stop))
        }
        AnyRows::Single(_) => Err(PyTypeError::new_err("the rows must be doubles or bytes")),
    };
    let replicates = raised.into_inner().map_or(replicates, Err)?;
    let fields = PyDict::new(py);
    let gather = |name: &str, field: fn(&Replicate) -> &Vec<f64>| {
        let values: Vec<f64> = replicates.each.iter().flat_map(field).copied().collect();
        fields.set_item(name, values.into_pyarray(py))
    };
    gather("explained", |replicate| &replicate.explained)?;
    gather("agreement", |replicate| &replicate.agreement)?;
    gather("jaccard", |replicate| &replicate.jaccard)?;
    gather("sizes", |replicate| &replicate.sizes)?;
    gather("totals", |replicate| &replicate.totals)?;
    gather("statistics", |replicate| &replicate.statistics)?;
    fields.set_item("drawn", replicates.drawn.into_pyarray(py))?;
    fields.set_item("kept", replicates.kept.into_pyarray(py))?;
    Ok(fields)
}

fn call_refit(
    refit: &Bound<'_, PyAny>,
    rows: Rows<f64>,
    weights: Option<&[f64]>,
    seed: u64,
) -> PyResult<Vec<Vec<Label>>> {
    let py = refit.py();
    let values = rows.values().to_pyarray(py).reshape([rows.count(), rows.columns()])?;
    let found = refit.call1((values, weights.map(|weights| weights.to_pyarray(py)), seed))?;
    let labels: PyReadonlyArray2<Label> = found.extract()?;
    Ok(labels.as_slice()?.chunks(rows.count()).map(<[Label]>::to_vec).collect())
}

/// Rao and Scott's F and its numerator degrees of freedom.
#[pyfunction]
pub fn rao_scott(
    totals: PyReadonlyArray2<f64>,
    covariance: PyReadonlyArray2<f64>,
) -> PyResult<[f64; 2]> {
    let totals = rows_of(&totals)?;
    Ok(resample::rao_scott(totals.values(), totals.columns(), covariance.as_slice()?))
}

/// The adjusted Rand index and the Rand index.
#[pyfunction]
pub fn rand_indexes(cells: Floats, first: Floats, second: Floats) -> PyResult<[f64; 2]> {
    Ok(resample::rand_indexes(cells.as_slice()?, first.as_slice()?, second.as_slice()?))
}

/// A row for each group and column: four totals, three variances and the Rao-Scott statistic.
#[pyfunction]
pub fn cross_tabulate<'py>(
    job: &Job,
    design: Design<'py>,
    table: PyReadonlyArray2<'py, u8>,
    labels: PyReadonlyArray1<'py, Label>,
    groups: usize,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let (py, rows, labels) = (table.py(), rows_of(&table)?, labels.as_slice()?);
    if labels.len() != rows.count() || design.units.as_slice()?.len() != rows.count() {
        return Err(PyValueError::new_err("each row needs a label and a unit"));
    }
    let design = design.view()?;
    let tables = job.run(py, (rows.count() * rows.columns()) as f64, |_| {
        Ok(resample::cross_tabulate(&design, rows, &resample::Nested::alone(labels, groups)))
    })?;
    let values = tables.iter().flat_map(|table| {
        table.totals.into_iter().chain(table.variances()).chain([table.rao_scott()])
    });
    values.collect::<Vec<_>>().into_pyarray(py).reshape([tables.len(), 8])
}

/// For each row of `codes`, which puts every person in a cell: the cells' totals and covariance.
#[pyfunction]
pub fn tabulate<'py>(
    job: &Job,
    design: Design<'py>,
    codes: PyReadonlyArray2<'py, u16>,
    cells: usize,
) -> PyResult<Vector<'py, f64>> {
    let (py, people, codes) = (codes.py(), codes.as_array().ncols(), codes.as_slice()?);
    if design.units.as_slice()?.len() != people || cells == 0 || cells > u16::MAX.into() {
        return Err(PyValueError::new_err("each row needs a unit and one of up to 65,535 cells"));
    }
    let design = design.view()?;
    let tables = job.run(py, codes.len() as f64, |context| {
        context.map(codes.len() / people.max(1), 1, |at| {
            resample::tabulate(&design, &codes[at * people..][..people], cells)
        })
    })?;
    Ok(tables.concat().into_pyarray(py))
}

/// Sorted values, moved as little as can be so that their density has one peak.
#[pyfunction]
pub fn nearest_unimodal<'py>(sorted: Floats<'py>) -> PyResult<Vector<'py, f64>> {
    Ok(resample::nearest_unimodal(sorted.as_slice()?).into_pyarray(sorted.py()))
}
