//! Small symmetric positive definite systems, on the lower triangle of a row-major square.

/// A pivot below this share of its diagonal entry is rounding noise.
pub const SINGULAR: f64 = 1e-13;

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// Replaces the matrix by its Cholesky factor, or gives `None` if it is singular.
pub fn factor(matrix: &mut [f64], size: usize) -> Option<()> {
    for row in 0..size {
        let (above, current) = matrix.split_at_mut(row * size);
        forward(above, size, &mut current[..row]);
        let pivot = current[row] - dot(&current[..row], &current[..row]);
        current[row] = (pivot > SINGULAR * current[row]).then(|| pivot.sqrt())?;
    }
    Some(())
}

/// Solves `L z = values` in place. The squares of `z` add up to `values' M⁻¹ values`.
pub fn forward(factor: &[f64], size: usize, values: &mut [f64]) {
    for (index, row) in factor.chunks(size).take(values.len()).enumerate() {
        values[index] = (values[index] - dot(&row[..index], values)) / row[index];
    }
}

/// Solves `L' z = values` in place, which after [`forward`] solves the whole system.
pub fn backward(factor: &[f64], size: usize, values: &mut [f64]) {
    for index in (0..size).rev() {
        let row = &factor[index * size..][..=index];
        values[index] /= row[index];
        let solved = values[index];
        values[..index].iter_mut().zip(row).for_each(|(value, entry)| *value -= entry * solved);
    }
}
