//! Each column's range and spread, in one pass.

use super::{Number, Rows};

/// One value per column in each field.
pub struct ColumnSummary {
    /// The least value.
    pub min: Vec<f64>,
    /// The greatest value.
    pub max: Vec<f64>,
    /// The variance, with divisor n. Not finite if any value is not, or if the squares overflow.
    /// Its last digits depend on the order of the rows, so it must not enter a result.
    pub variance: Vec<f64>,
}

impl ColumnSummary {
    /// Summarizes every column.
    pub fn of<T: Number>(rows: Rows<T>) -> Self {
        // Measuring from the first row keeps a large offset from swamping the spread.
        let first: Vec<f64> = rows.row(0).iter().map(|&value| value.into()).collect();
        let width = first.len();
        let (mut min, mut max) = (first.clone(), first.clone());
        let (mut sums, mut squares) = (vec![0.0; width], vec![0.0; width]);
        for row in rows.iter() {
            let (row, min, max) = (&row[..width], &mut min[..width], &mut max[..width]);
            for column in 0..width {
                let value: f64 = row[column].into();
                min[column] = if value < min[column] { value } else { min[column] };
                max[column] = if value > max[column] { value } else { max[column] };
                let offset = value - first[column];
                sums[column] += offset;
                squares[column] += offset * offset;
            }
        }
        let count = rows.count() as f64;
        let variance = |(sum, square): (&f64, &f64)| square / count - (sum / count).powi(2);
        Self { min, max, variance: sums.iter().zip(&squares).map(variance).collect() }
    }
}
