//! One continuous population to draw null data from.
//!
//! Correlated normal traits lie behind the ordered columns, each cut into that column's values.
//! Unordered categories then follow from those columns by logistic models.

use super::Value;
use crate::distance::Rows;
use crate::random::Random;
use crate::{Error, Result};

/// How a normal trait becomes a column.
pub struct Margin {
    /// The column that it fills.
    pub column: usize,
    /// Where the trait steps from one value to the next, ascending.
    pub thresholds: Vec<f64>,
    /// One more than the thresholds.
    pub values: Vec<f64>,
    /// The mean and standard deviation that each drawn column is given, if any.
    pub moments: Option<(f64, f64)>,
}

/// 0/1 columns of which at most one holds. Each in turn is drawn unless an earlier one held.
pub struct Category {
    /// Its columns.
    pub columns: Vec<usize>,
    /// For each, the log-odds as a constant and then a slope on every column of the table.
    pub models: Vec<Vec<f64>>,
}

/// Everything that is needed to draw rows.
pub struct Population {
    /// The lower Cholesky factor of the traits' correlations, row by row.
    pub factor: Vec<f64>,
    /// One for each trait.
    pub margins: Vec<Margin>,
    /// Drawn in this order, after the margins.
    pub categories: Vec<Category>,
}

impl Population {
    pub(super) fn check(&self, columns: usize) -> Result<()> {
        let fits = |margin: &Margin| {
            margin.column < columns && margin.values.len() == margin.thresholds.len() + 1
        };
        let is_whole = |category: &Category| {
            category.columns.iter().all(|&column| column < columns)
                && category.models.iter().all(|model| model.len() == columns + 1)
        };
        let is_square = self.factor.len() == self.margins.len().pow(2);
        match is_square && self.margins.iter().all(fits) && self.categories.iter().all(is_whole) {
            true => Ok(()),
            false => Err(Error::Input("The population does not fit the table.".into())),
        }
    }

    /// A table of the same shape as `observed`, and with the same gaps.
    pub(super) fn draw<T: Value>(&self, observed: Rows<T>, random: &mut Random) -> Vec<T> {
        let (columns, traits) = (observed.columns(), self.margins.len());
        let mut table = vec![T::of(0.0); observed.count() * columns];
        // By columns, the traits' sums do not wait on each other.
        let loadings: Vec<Vec<f64>> = (0..traits)
            .map(|at| (at..traits).map(|to| self.factor[to * traits + at]).collect())
            .collect();
        let (mut noise, mut levels) = (vec![0.0; traits], vec![0.0; traits]);
        for row in table.chunks_exact_mut(columns) {
            noise.fill_with(|| random.normal());
            levels.fill(0.0);
            for (at, (loadings, noise)) in loadings.iter().zip(&noise).enumerate() {
                levels[at..].iter_mut().zip(loadings).for_each(|(level, by)| *level += by * noise);
            }
            for (margin, &level) in self.margins.iter().zip(&levels) {
                let step = margin.thresholds.partition_point(|&threshold| threshold < level);
                row[margin.column] = T::of(margin.values[step]);
            }
        }
        for margin in &self.margins {
            if let Some(moments) = margin.moments {
                standardize(&mut table[margin.column..], columns, moments);
            }
        }
        for (row, real) in table.chunks_exact_mut(columns).zip(observed.iter()) {
            for category in &self.categories {
                let holds = |model: &Vec<f64>| {
                    random.share() * (1.0 + (-model[0] - dot(&model[1..], row)).exp()) < 1.0
                };
                if let Some(&column) =
                    category.models.iter().position(holds).and_then(|at| category.columns.get(at))
                {
                    row[column] = T::of(1.0);
                }
            }
            for (value, &real) in row.iter_mut().zip(real) {
                if real.into().is_nan() {
                    *value = real;
                }
            }
        }
        table
    }
}

fn dot<T: Value>(weights: &[f64], values: &[T]) -> f64 {
    weights.iter().zip(values).map(|(weight, &value)| weight * value.into()).sum()
}

/// Gives every `stride`-th value this mean and standard deviation.
fn standardize<T: Value>(table: &mut [T], stride: usize, (mean, deviation): (f64, f64)) {
    let column = || table.iter().step_by(stride).map(|&value| -> f64 { value.into() });
    let count = column().len() as f64;
    let center = column().sum::<f64>() / count;
    let spread = (column().map(|value| (value - center).powi(2)).sum::<f64>() / count).sqrt();
    let stretch = if spread > 0.0 { deviation / spread } else { 0.0 };
    for value in table.iter_mut().step_by(stride) {
        *value = T::of(mean + ((*value).into() - center) * stretch);
    }
}
