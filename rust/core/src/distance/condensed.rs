//! The layout of a symmetric matrix's upper triangle: pairs (0,1), (0,2), ..., (1,2), ...

use std::ops::Range;

/// How many pairs `points` points make.
#[inline]
pub fn len(points: usize) -> usize {
    points * points.saturating_sub(1) / 2
}

/// How many points make `len` pairs, if any number does.
pub fn points(len: usize) -> Option<usize> {
    let points = (2 * len).isqrt() + 1;
    (self::len(points) == len).then_some(points)
}

/// Where the pairs of `row` with every later point are.
#[inline]
pub fn row(points: usize, row: usize) -> Range<usize> {
    let start = row * (2 * points - row - 1) / 2;
    start..start + points - row - 1
}

/// Where the pair of two different points is.
#[inline]
pub fn index(points: usize, a: usize, b: usize) -> usize {
    let (low, high) = (a.min(b), a.max(b));
    row(points, low).start + high - low - 1
}

/// Each point's pairs with every later point, so that threads can fill them side by side.
pub fn rows_mut(mut values: &mut [f64], points: usize) -> Vec<&mut [f64]> {
    let next_row = |len| values.split_off_mut(..len).expect("a value for each pair");
    (0..points).rev().map(next_row).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn indexes_hold_where_32_bits_would_overflow() {
        for count in [2, 3, 46_342, 65_537, 92_683, 3_000_000] {
            assert_eq!(index(count, 0, 1), 0);
            assert_eq!(index(count, count - 1, count - 2) as u128 + 1, (1..count as u128).sum());
            assert_eq!(row(count, count / 2 - 1).end, row(count, count / 2).start);
            assert_eq!(points(len(count)), Some(count));
        }
        assert_eq!((points(0), points(2), points(7)), (Some(1), None, None));
    }
}
