//! How well a partition describes its rows, and how far two partitions agree.

use super::Label;
use super::nested::{Nested, add};
use crate::distance::{Number, Rows};

/// For each cut, the share of the columns' weighted sum of squares that lies between its clusters.
/// Gaps are skipped.
pub(super) fn explained<T: Number>(
    rows: Rows<T>,
    column_weights: &[f64],
    weights: Option<&[f64]>,
    cuts: &Nested,
) -> Vec<f64> {
    let width = rows.columns();
    let weight = |row: usize| weights.map_or(1.0, |weights| weights[row]);
    // Any value of a column will do as the origin that keeps the squares from canceling.
    let origin = |column: usize| {
        rows.iter().map(|row| row[column].into()).find(|value: &f64| !value.is_nan())
    };
    let origins: Vec<f64> = (0..width).map(|column| origin(column).unwrap_or(0.0)).collect();
    // For each cluster, the columns' sums and then their weights.
    let (mut sums, mut squares) = (vec![0.0; cuts.groups * 2 * width], vec![0.0; width]);
    for (at, (row, &label)) in rows.iter().zip(cuts.labels).enumerate() {
        let (sums, held) = sums[usize::from(label) * 2 * width..].split_at_mut(width);
        let (own, terms) = (weight(at), sums.iter_mut().zip(held).zip(&mut squares));
        for (((sum, held), square), (&value, origin)) in terms.zip(row.iter().zip(&origins)) {
            let value = value.into() - origin;
            let (value, weight) = if value.is_nan() { (0.0, 0.0) } else { (value, own) };
            *sum += weight * value;
            *held += weight;
            *square += weight * value * value;
        }
    }
    let mut all = vec![0.0; 2 * width];
    sums.chunks(2 * width).for_each(|sums| add(&mut all, sums));
    let at_center = |sums: &[f64]| -> f64 {
        let filled = (0..width).filter(|column| sums[width + column] > 0.0);
        filled.map(|c| column_weights[c] * sums[c] * sums[c] / sums[width + c]).sum()
    };
    let total =
        squares.iter().zip(column_weights).map(|(s, w)| s * w).sum::<f64>() - at_center(&all);
    let share = |sums: Vec<f64>| {
        let between = sums.chunks(2 * width).map(at_center).sum::<f64>() - at_center(&all);
        if total > 0.0 { (between / total).clamp(0.0, 1.0) } else { 0.0 }
    };
    cuts.merged(&sums, 2 * width).map(share).collect()
}

/// How many rows each cluster of one partition shares with each cluster of another.
pub(super) struct Overlap {
    groups: usize,
    shared: Vec<u32>,
    sizes: [Vec<u32>; 2],
}

impl Overlap {
    /// Labels are below `groups`.
    pub(super) fn new(groups: usize, pairs: impl Iterator<Item = [Label; 2]>) -> Self {
        let (mut shared, mut sizes) = (vec![0; groups * groups], [0; 2].map(|_| vec![0; groups]));
        for [first, second] in pairs.map(|pair| pair.map(usize::from)) {
            shared[first * groups + second] += 1;
            sizes[0][first] += 1;
            sizes[1][second] += 1;
        }
        Self { groups, shared, sizes }
    }

    /// For each cluster of the first partition, its most similar in the second and their Jaccard
    /// index (Hennig 2007). That is NaN for a cluster with no rows.
    pub(super) fn best_matches(&self) -> Vec<(Label, f64)> {
        let best = |(shared, &size): (&[u32], &u32)| {
            let mut best = (0, if size == 0 { f64::NAN } else { 0.0 });
            for (label, (&both, &other)) in shared.iter().zip(&self.sizes[1]).enumerate() {
                let jaccard = f64::from(both) / f64::from(size + other - both);
                if jaccard > best.1 {
                    best = (label as Label, jaccard);
                }
            }
            best
        };
        self.shared.chunks(self.groups).zip(&self.sizes[0]).map(best).collect()
    }

    pub(super) fn adjusted_rand(&self) -> f64 {
        rand_indexes(&self.shared, &self.sizes[0], &self.sizes[1])[0]
    }
}

/// The adjusted Rand index (Hubert and Arabie 1985) and the Rand index of two partitions, from the
/// cells of their cross-table and its two margins.
pub fn rand_indexes<T: Copy + Into<f64>>(cells: &[T], first: &[T], second: &[T]) -> [f64; 2] {
    let pairs = |size: f64| size * (size - 1.0) / 2.0;
    let within = |sizes: &[T]| sizes.iter().map(|&size| pairs(size.into())).sum::<f64>();
    let filled = |sizes: &[T]| sizes.iter().filter(|&&size| size.into() > 0.0).count();
    if filled(cells) == filled(first) && filled(cells) == filled(second) {
        return [1.0; 2];
    }
    let everyone = pairs(first.iter().map(|&size| size.into()).sum());
    let [both, first, second] = [cells, first, second].map(within);
    let chance = first * second / everyone;
    [
        (both - chance) / ((first + second) / 2.0 - chance),
        1.0 - (first + second - 2.0 * both) / everyone,
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agreement_of_two_small_partitions() {
        let pairs = [[1, 1], [1, 1], [1, 2], [2, 2], [2, 3], [2, 3]];
        let overlap = Overlap::new(4, pairs.into_iter());
        assert!((overlap.adjusted_rand() - 8.0 / 33.0).abs() < 1e-15);
        assert_eq!(overlap.best_matches()[1..3], [(1, 2.0 / 3.0), (3, 2.0 / 3.0)]);
        assert!(overlap.best_matches()[0].1.is_nan());
    }

    #[test]
    fn explained_skips_gaps_and_weighs_columns() {
        let values = [0.0, 1.0, 0.0, f64::NAN, 2.0, 1.0, 2.0, 4.0];
        let rows = Rows::new(&values, 2).unwrap();
        let shares = explained(rows, &[2.0, 1.0], None, &Nested::alone(&[1, 1, 2, 2], 3));
        assert!((shares[0] - (8.0 + 1.5) / (8.0 + 6.0)).abs() < 1e-15);
    }
}
