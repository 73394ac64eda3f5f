//! Each column's range and spread, in one pass.

use fearless_simd::{Level, dispatch};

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
        let columns = rows.columns();
        // Several rows side by side fill whole vectors, however few the columns.
        let width = columns * if columns < 64 && rows.count() > 256 { 16 } else { 1 };
        let first: Vec<f64> = rows.row(0).iter().cycle().take(width).map(|&x| x.into()).collect();
        let (mut min, mut max) = (first.clone(), first.clone());
        let (mut sums, mut squares) = (vec![0.0; width], vec![0.0; width]);
        dispatch!(Level::new(), _ => for line in rows.values().chunks(width) {
            let (min, max) = (&mut min[..line.len()], &mut max[..line.len()]);
            let (sums, squares) = (&mut sums[..line.len()], &mut squares[..line.len()]);
            for (at, (&value, first)) in line.iter().zip(&first[..line.len()]).enumerate() {
                let value: f64 = value.into();
                min[at] = if value < min[at] { value } else { min[at] };
                max[at] = if value > max[at] { value } else { max[at] };
                sums[at] += value - first;
                squares[at] += (value - first) * (value - first);
            }
        });
        for at in columns..width {
            let column = at % columns;
            (min[column], max[column]) = (min[column].min(min[at]), max[column].max(max[at]));
            sums[column] += sums[at];
            squares[column] += squares[at];
        }
        [&mut min, &mut max, &mut sums].into_iter().for_each(|values| values.truncate(columns));
        let count = rows.count() as f64;
        let variance = |(sum, square): (&f64, &f64)| square / count - (sum / count).powi(2);
        Self { min, max, variance: sums.iter().zip(&squares).map(variance).collect() }
    }
}
