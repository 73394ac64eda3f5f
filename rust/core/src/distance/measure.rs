//! The choice of a distance between rows.

use super::BinaryMeasure;
use crate::{Error, Result};

/// A formula for the distance between rows x and y.
#[derive(Clone, Debug)]
pub enum Metric {
    /// The root of the sum of squared differences.
    Euclidean,
    /// The sum of squared differences.
    SquaredEuclidean,
    /// The sum of absolute differences.
    Cityblock,
    /// The largest absolute difference.
    Chebyshev,
    /// The r-th root of the sum of the differences' p-th powers.
    Power {
        /// The power of each difference.
        p: f64,
        /// The root of their sum.
        r: f64,
    },
    /// The sum of |x - y| / (|x| + |y|), where 0/0 adds nothing.
    Canberra,
    /// The sum of |x - y| over the sum of |x + y|, and 0 for equal rows.
    BrayCurtis,
    /// One minus the cosine of the angle between the rows.
    Cosine,
    /// One minus Pearson's r between the rows.
    Correlation,
    /// The share of columns that differ.
    Hamming,
    /// The root of Pearson's chi-square for the table of the two rows of counts.
    ChiSquare,
    /// The root of that chi-square over the table's total.
    PhiSquare,
    /// The mean of min(|x - y|, 1) over the columns that neither row misses (NaN).
    Gower {
        /// For each column, whether a pair of zeros is skipped too.
        asymmetric: Vec<bool>,
    },
    /// A formula over the counts of agreements, where any value but 0 is present.
    Binary(BinaryMeasure),
}

/// A metric, and how many times each column counts in it.
#[derive(Clone, Debug)]
pub struct Measure {
    pub(crate) metric: Metric,
    pub(crate) column_weights: Option<Vec<f64>>,
}

impl Metric {
    /// The metric of this name. `p` and `r` are for "power", and `asymmetric` is for "gower".
    pub fn named(name: &str, p: f64, r: f64, asymmetric: Vec<bool>) -> Result<Self> {
        Ok(match name {
            "euclidean" => Self::Euclidean,
            "sqeuclidean" => Self::SquaredEuclidean,
            "cityblock" => Self::Cityblock,
            "chebyshev" => Self::Chebyshev,
            "power" => match (p, r) {
                (1.0, 1.0) => Self::Cityblock,
                (2.0, 1.0) => Self::SquaredEuclidean,
                (2.0, 2.0) => Self::Euclidean,
                (f64::INFINITY, f64::INFINITY) => Self::Chebyshev,
                _ if is_positive(&p) && is_positive(&r) => Self::Power { p, r },
                _ => {
                    return Err(Error::Input(format!("p and r must be above 0, not {p} and {r}.")));
                }
            },
            "canberra" => Self::Canberra,
            "braycurtis" => Self::BrayCurtis,
            "cosine" => Self::Cosine,
            "correlation" => Self::Correlation,
            "hamming" => Self::Hamming,
            "chi_square" => Self::ChiSquare,
            "phi_square" => Self::PhiSquare,
            "gower" => Self::Gower { asymmetric },
            _ => Self::Binary(BinaryMeasure::named(name)?),
        })
    }
}

impl Measure {
    /// Without weights, every column counts once.
    pub fn new(metric: Metric, column_weights: Option<Vec<f64>>) -> Result<Self> {
        if !column_weights.iter().flatten().all(is_positive) {
            return Err(Error::Input("Each column needs a weight above zero.".into()));
        }
        let column_weights = column_weights.filter(|all| all.iter().any(|&weight| weight != 1.0));
        Ok(Self { metric, column_weights })
    }

    /// The weight of each of a table's columns.
    pub(crate) fn weights(&self, columns: usize) -> Result<Vec<f64>> {
        let weights = self.column_weights.clone().unwrap_or_else(|| vec![1.0; columns]);
        if weights.len() != columns {
            return Err(Error::Input(format!("{} weights for {columns} columns.", weights.len())));
        }
        Ok(weights)
    }
}

fn is_positive(value: &f64) -> bool {
    value.is_finite() && *value > 0.0
}
