//! Measures, and matrices of distances.

use cohortree_core::Result;
use cohortree_core::distance::{self, BinaryMeasure, Metric, Pairs, Rows, Source, condensed};
use cohortree_core::runtime::{self, Context};
use numpy::{PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray1};
use pyo3::exceptions::PyMemoryError;
use pyo3::prelude::*;

use crate::job::{Job, TooLargeError, to_python_error};
use crate::table::{AnyRows, Table, Vector};

/// A metric with its parameters and column weights.
#[pyclass(frozen, module = "cohortree._core")]
pub struct Measure(pub distance::Measure);

#[pymethods]
impl Measure {
    #[new]
    #[pyo3(signature = (name, *, p=2.0, r=2.0, column_weights=None, asymmetric=None))]
    fn new(
        name: &str,
        p: f64,
        r: f64,
        column_weights: Option<Vec<f64>>,
        asymmetric: Option<Vec<bool>>,
    ) -> PyResult<Self> {
        let metric = Metric::named(name, p, r, asymmetric.unwrap_or_default());
        let measure = metric.and_then(|metric| distance::Measure::new(metric, column_weights));
        measure.map(Self).map_err(to_python_error)
    }
}

/// What a tree is of: rows under a measure, or a condensed matrix.
pub enum Data<'py> {
    Rows(Table<'py>, &'py Measure),
    Matrix(PyReadonlyArray1<'py, f64>),
}

/// [`Data`] that can be used without the GIL.
#[derive(Clone, Copy)]
pub enum DataView<'a> {
    Rows(AnyRows<'a>, &'a distance::Measure),
    Matrix(&'a [f64]),
}

impl<'py> Data<'py> {
    pub fn new(values: &Bound<'py, PyAny>, measure: Option<&'py Measure>) -> PyResult<Self> {
        Ok(match measure {
            Some(measure) => Self::Rows(values.extract()?, measure),
            None => Self::Matrix(values.extract()?),
        })
    }

    pub fn view(&self) -> PyResult<DataView<'_>> {
        Ok(match self {
            Self::Rows(table, measure) => DataView::Rows(table.rows()?, &measure.0),
            Self::Matrix(values) => DataView::Matrix(values.as_slice()?),
        })
    }
}

impl<'a> DataView<'a> {
    /// The arithmetic steps that a look at every pair takes.
    pub fn pair_steps(self) -> f64 {
        match self {
            Self::Rows(rows, _) => rows.pair_steps(),
            Self::Matrix(values) => 16.0 * values.len() as f64,
        }
    }

    pub fn source(self, context: &Context) -> Result<Source<'a>> {
        match self {
            Self::Rows(rows, measure) => computed(context, &[rows], measure),
            Self::Matrix(values) => Source::given(context.level(), values),
        }
    }
}

/// The distances among the rows of all the tables, taken in turn.
fn computed<'a>(
    context: &Context,
    tables: &[AnyRows],
    measure: &distance::Measure,
) -> Result<Source<'a>> {
    let mut values = Vec::new();
    tables.iter().for_each(|rows| rows.append_to(&mut values));
    let pairs = Pairs::new(context.level(), Rows::new(&values, tables[0].shape()[1])?, measure)?;
    Ok(Source::computed(context.level(), pairs))
}

/// Sizes a result, has NumPy allocate it, and runs the kernel that fills it.
pub fn filled<'py>(
    py: Python<'py>,
    job: &Job,
    (len, steps): (usize, f64),
    fill: impl FnOnce(&Context, &mut [f64]) -> Result<()> + Send,
) -> PyResult<Vector<'py, f64>> {
    let (bytes, purpose) = (len as f64 * size_of::<f64>() as f64, "The matrix of distances");
    check_memory(bytes, purpose)?;
    let array = py.import("numpy")?.call_method1("empty", (len,)).map_err(|error| {
        let refusal =
            format!("{purpose} needs {:.1} GB of memory, which was refused.", bytes / 1e9);
        if error.is_instance_of::<PyMemoryError>(py) {
            TooLargeError::new_err(refusal)
        } else {
            error
        }
    })?;
    let array = array.cast_into::<PyArray1<f64>>()?;
    let mut writable = array.readwrite();
    let values = writable.as_slice_mut()?;
    job.run(py, steps, |context| fill(context, values))?;
    drop(writable);
    Ok(array)
}

/// The condensed matrix of the rows' distances.
#[pyfunction]
pub fn distances<'py>(
    py: Python<'py>,
    job: &Job,
    table: Table<'py>,
    measure: &Measure,
) -> PyResult<Vector<'py, f64>> {
    let rows = table.rows()?;
    filled(py, job, (condensed::len(rows.shape()[0]), rows.pair_steps()), |context, matrix| {
        computed(context, &[rows], &measure.0)?.fill(context, matrix)
    })
}

/// The distance from each row of `table` to each row of `other`.
#[pyfunction]
pub fn cross_distances<'py>(
    py: Python<'py>,
    job: &Job,
    table: Table<'py>,
    other: Table<'py>,
    measure: &Measure,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let tables = [table.rows()?, other.rows()?];
    let [[rows, columns], [others, other_columns]] = tables.map(AnyRows::shape);
    if columns != other_columns {
        let message = format!("The tables have {columns} and {other_columns} columns.");
        return Err(to_python_error(cohortree_core::Error::Input(message)));
    }
    let steps = rows as f64 * others as f64 * (columns + 8) as f64;
    let matrix = filled(py, job, (rows * others, steps), |context, matrix| {
        computed(context, &tables, &measure.0)?.fill_across(context, rows, matrix)
    })?;
    matrix.reshape([rows, others])
}

/// The names of the measures for present/absent data.
#[pyfunction]
pub fn binary_measures() -> Vec<&'static str> {
    BinaryMeasure::names().collect()
}

/// What a binary similarity is subtracted from to give its distance.
#[pyfunction]
pub fn similarity_ceiling(name: &str, columns: f64) -> Option<f64> {
    BinaryMeasure::named(name).ok()?.ceiling(columns)
}

/// Refuses unless this many more bytes would fit.
#[pyfunction]
pub fn check_memory(size: f64, purpose: &str) -> PyResult<()> {
    runtime::check_memory(size, purpose).map_err(to_python_error)
}
