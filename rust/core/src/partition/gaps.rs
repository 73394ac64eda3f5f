//! The nearest center of a row that has gaps.

use fearless_simd::{dispatch, f64x8, prelude::*};

use crate::distance::Rows;
use crate::runtime::Context;
use crate::{Error, Result};

/// The centers that are measured at a time, in vectors of eight.
const VECTORS: usize = 4;
const GRAIN: usize = 256;

/// Each row's nearest center, by weighted squares on the columns in which the row is not NaN.
/// The first wins a tie.
pub fn nearest_with_gaps(
    context: &Context,
    rows: Rows<f64>,
    centers: Rows<f64>,
    column_weights: &[f64],
) -> Result<Vec<u32>> {
    let width = rows.columns();
    if centers.count() == 0 || centers.columns() != width || column_weights.len() != width {
        return Err(Error::Input("The rows and the centers differ in their columns.".into()));
    }
    // By panel of centers, then column. A lane without a center is infinitely far.
    let mut panels =
        vec![[[f64::INFINITY; 8]; VECTORS]; centers.count().div_ceil(8 * VECTORS) * width];
    for (at, center) in centers.iter().enumerate() {
        for (column, &value) in panels[at / (8 * VECTORS) * width..].iter_mut().zip(center) {
            column[at / 8 % VECTORS][at % 8] = value;
        }
    }
    context.map(rows.count(), GRAIN, |row| {
        dispatch!(context.level(), simd => {
            let (mut nearest, mut least) = (0, f64::INFINITY);
            for (panel, first) in panels.chunks_exact(width).zip((0..).step_by(8 * VECTORS)) {
                let mut sums = [f64x8::splat(simd, 0.0); VECTORS];
                for ((column, &value), &weight) in panel.iter().zip(rows.row(row)).zip(column_weights) {
                    if value.is_nan() {
                        continue;
                    }
                    for (sum, centers) in sums.iter_mut().zip(column) {
                        let difference = f64x8::load_array_ref(simd, centers) - value;
                        *sum += difference * difference * weight;
                    }
                }
                for (sums, first) in sums.iter().zip((first..).step_by(8)) {
                    for (&sum, at) in sums.to_array().iter().zip(first..) {
                        if sum < least {
                            (nearest, least) = (at, sum);
                        }
                    }
                }
            }
            nearest
        })
    })
}
