//! Replicates and survey tables. The structs read the attributes of `cohortree.evidence`'s classes.

use cohortree_core::distance::Rows;
use cohortree_core::hierarchy::Method;
use cohortree_core::resample::{self, Algorithm, Draw, Label, Outcome, Recluster, Tally, Value};
use numpy::{IntoPyArray, PyArray2, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2};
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
struct Procedure<'py> {
    method: String,
    measure: Bound<'py, Measure>,
    is_category: Vec<bool>,
    starts: usize,
    passes: usize,
    sample: usize,
    distances: Option<Floats<'py>>,
    beta: f64,
    squared: bool,
    cuts: Vec<usize>,
    min_size: f64,
}

#[derive(FromPyObject)]
pub struct Trial<'py> {
    values: Table<'py>,
    sources: Vec<(usize, usize, f64)>,
    column_weights: Floats<'py>,
    weights: Option<Floats<'py>>,
    procedure: Procedure<'py>,
    labels: PyReadonlyArray2<'py, Label>,
    design: Option<Design<'py>>,
    blocks: Vec<Vec<usize>>,
    seed: u64,
    tally: String,
}

#[derive(FromPyObject)]
struct Margin {
    column: usize,
    thresholds: Vec<f64>,
    values: Vec<f64>,
    moments: Option<(f64, f64)>,
}

#[derive(FromPyObject)]
struct Choice {
    columns: Vec<usize>,
    models: Vec<Vec<f64>>,
}

#[derive(FromPyObject)]
pub struct Population<'py> {
    factor: PyReadonlyArray2<'py, f64>,
    margins: Vec<Margin>,
    choices: Vec<Choice>,
}

impl Design<'_> {
    fn view(&self) -> PyResult<resample::Design<'_>> {
        let (weights, units) = (self.weights.as_slice()?, self.units.as_slice()?);
        resample::Design::new(weights, units, self.sizes.as_slice()?, self.centers_lone_units)
            .map_err(to_python_error)
    }
}

impl Procedure<'_> {
    fn view(&self) -> PyResult<Recluster<'_>> {
        let algorithm = match self.method.as_str() {
            "divisive" => Algorithm::Divide,
            "kmeans" => Algorithm::Means,
            "kmedians" => Algorithm::Medians,
            "kmedoids" => Algorithm::Medoids(self.sample),
            "twostep" => Algorithm::TwoStep(&self.is_category),
            name => {
                let method = Method::named(name, self.beta).map_err(to_python_error)?;
                Algorithm::Link { method, squared: self.squared }
            }
        };
        Ok(Recluster {
            algorithm,
            measure: &self.measure.get().0,
            matrix: slice_of(&self.distances)?,
            starts: self.starts,
            passes: self.passes,
            cuts: &self.cuts,
            min_size: self.min_size,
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
        let choice = |Choice { columns, models }| resample::Choice { columns, models };
        Ok(resample::Population {
            factor: self.factor.as_slice()?.to_vec(),
            margins: self.margins.into_iter().map(margin).collect(),
            choices: self.choices.into_iter().map(choice).collect(),
        })
    }
}

impl Trial<'_> {
    fn view<'a, T: Value>(&'a self, rows: Rows<'a, T>) -> PyResult<resample::Trial<'a, T>> {
        Ok(resample::Trial {
            rows,
            sources: &self.sources,
            column_weights: self.column_weights.as_slice()?,
            weights: slice_of(&self.weights)?,
            recluster: self.procedure.view()?,
            labels: self.labels.as_slice()?.chunks(rows.count()).collect(),
            design: self.design.as_ref().map(Design::view).transpose()?,
            seed: self.seed,
        })
    }
}

/// The outcomes of the replicates from `start` to before `stop`, as flat arrays by name.
#[pyfunction]
pub fn replicate<'py>(
    py: Python<'py>,
    job: &Job,
    trial: Trial<'py>,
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
        ("shuffle", _) => Draw::Shuffle(&trial.blocks),
        ("continuum", Some(population)) => Draw::Continuum(population),
        _ => return Err(PyValueError::new_err(format!("cannot draw {draw}"))),
    };
    let tally = match trial.tally.as_str() {
        "totals" => Tally::Totals,
        "tests" => Tally::Tests,
        _ => Tally::Nothing,
    };
    let rows = trial.values.rows()?;
    let steps = rows.pair_steps() * stop.saturating_sub(start) as f64;
    let outcomes = match rows {
        AnyRows::Double(rows) => {
            let trial = trial.view(rows)?;
            job.run(py, steps, |context| trial.run(context, draw, tally, start..stop))?
        }
        AnyRows::Byte(rows) => {
            let trial = trial.view(rows)?;
            job.run(py, steps, |context| trial.run(context, draw, tally, start..stop))?
        }
        AnyRows::Single(_) => {
            return Err(PyTypeError::new_err("the rows must be doubles or bytes"));
        }
    };

    let fields = PyDict::new(py);
    let gather = |name: &str, field: fn(&Outcome) -> &Vec<f64>| {
        let values: Vec<f64> = outcomes.each.iter().flat_map(field).copied().collect();
        fields.set_item(name, values.into_pyarray(py))
    };
    gather("explained", |outcome| &outcome.explained)?;
    gather("agreement", |outcome| &outcome.agreement)?;
    gather("jaccard", |outcome| &outcome.jaccard)?;
    gather("sizes", |outcome| &outcome.sizes)?;
    gather("totals", |outcome| &outcome.totals)?;
    gather("statistics", |outcome| &outcome.statistics)?;
    fields.set_item("drawn", outcomes.drawn.into_pyarray(py))?;
    fields.set_item("kept", outcomes.kept.into_pyarray(py))?;
    Ok(fields)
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
        Ok(resample::cross_tabulate(&design, rows, labels, groups))
    })?;
    let values = tables.iter().flat_map(|table| {
        table.totals.into_iter().chain(table.variances()).chain([table.rao_scott()])
    });
    values.collect::<Vec<_>>().into_pyarray(py).reshape([tables.len(), 8])
}

/// Sorted values, moved as little as can be so that their density has one peak.
#[pyfunction]
pub fn nearest_unimodal<'py>(sorted: Floats<'py>) -> PyResult<Vector<'py, f64>> {
    Ok(resample::nearest_unimodal(sorted.as_slice()?).into_pyarray(sorted.py()))
}
