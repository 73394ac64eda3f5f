//! Scaling by powers of two, which guards squares from overflow and loses no digits.

use super::{ColumnSummary, Rows};
use crate::{Error, Result};

/// Coordinates are scaled to below 2 to this power. Squared and weighted they still fit a double,
/// and differences 10^280 times smaller do not vanish.
pub const MAGNITUDE: i32 = 440;

/// Brings a table's values to a fixed size.
pub struct Scaling {
    /// What each column is multiplied by.
    pub factors: Vec<f64>,
    /// What 1 after scaling is in the table's own units.
    pub unit: f64,
}

impl Scaling {
    pub fn of(points: Rows<f64>) -> Result<Self> {
        if !points.iter().all(|row| row.iter().fold(true, |all, value| all & value.is_finite())) {
            return Err(Error::Input(
                "The table holds a value that is missing or infinite.".into(),
            ));
        }
        let ColumnSummary { min, max, .. } = ColumnSummary::of(points);
        // A constant column adds nothing to any difference, so its size must not set the scale.
        let sizes =
            min.iter().zip(&max).map(|(min, max)| if min < max { max.max(-min) } else { 0.0 });
        let factor = factor_for(sizes.clone().fold(0.0, f64::max));
        let factors = sizes.map(|size| if size > 0.0 { factor } else { 0.0 });
        Ok(Self { factors: factors.collect(), unit: 1.0 / factor })
    }

    /// Scales down further, if a length of this size would not fit.
    pub fn make_room(&mut self, size: f64) {
        let factor = factor_for(size);
        self.factors.iter_mut().for_each(|own| *own = own.min(factor));
        self.unit = self.unit.max(1.0 / factor);
    }

    #[inline]
    pub fn apply(&self, point: &[f64]) -> impl Iterator<Item = f64> {
        point.iter().zip(&self.factors).map(|(value, factor)| value * factor)
    }
}

/// What to take from each column before it is weighted, which rounds at the size of the values.
/// It is 0 unless they lie far from 0 for their range, and then subtracting it is exact.
pub fn origins(points: Rows<f64>) -> Vec<f64> {
    let ColumnSummary { min, max, .. } = ColumnSummary::of(points);
    let origin = |(min, max): (f64, f64)| if max - min < min.abs() / 1024.0 { min } else { 0.0 };
    min.into_iter().zip(max).map(origin).collect()
}

/// For each column, a factor that keeps the sum of two of its values from overflowing.
pub fn halving(points: Rows<f64>) -> Vec<f64> {
    let ColumnSummary { min, max, .. } = ColumnSummary::of(points);
    let factor = |(min, max): (f64, f64)| if max.max(-min) > f64::MAX / 2.0 { 0.5 } else { 1.0 };
    min.into_iter().zip(max).map(factor).collect()
}

/// The power of two that brings `largest` as near to 2^[`MAGNITUDE`] as it can, from below.
pub fn factor_for(largest: f64) -> f64 {
    let exponent = (largest.to_bits() >> 52 & 0x7ff) as i32 - 1023;
    power_of_two((MAGNITUDE - 1 - exponent).min(1000))
}

/// Exact, unlike `powi`, for exponents from -1022 to 1023.
pub const fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}
