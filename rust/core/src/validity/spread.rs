//! Each cluster's size, mean and spread, from which the classic indexes follow.

use crate::distance::{Number, Rows};
use crate::runtime::Context;
use crate::{Error, Result};

/// A table by cluster. A cluster with no rows has zeros.
#[derive(Debug, PartialEq)]
pub struct Spread {
    /// Each cluster's weight.
    pub sizes: Vec<f64>,
    /// Each cluster's mean of each column.
    pub means: Vec<f64>,
    /// Each cluster's sum of squares in each column.
    pub squares: Vec<f64>,
    /// Each cluster's mean Euclidean distance to its mean.
    pub radii: Vec<f64>,
}

impl Spread {
    /// `labels` are below `k`.
    pub fn of<T: Number>(
        context: &Context,
        rows: Rows<T>,
        labels: &[u32],
        k: usize,
        weights: Option<&[f64]>,
    ) -> Result<Self> {
        let (count, dims) = (rows.count(), rows.columns());
        if labels.len() != count
            || weights.is_some_and(|all| all.len() != count)
            || labels.iter().any(|&label| label as usize >= k)
        {
            return Err(Error::Input("Each row needs a cluster and a weight.".into()));
        }
        // For each cluster: the weighted sums of `term` of each column's gap from its origin, the
        // weight, and the weighted sum of the root of a row's terms.
        let totals = |origins: &[f64], term: fn(f64) -> f64| -> Result<Vec<f64>> {
            let (grain, width) = ((1 << 17) / dims + 8 * k, dims + 2);
            let parts = context.map(count.div_ceil(grain), 1, |part| {
                let mut sums = vec![0.0; k * width];
                for row in part * grain..count.min((part + 1) * grain) {
                    let (label, weight) =
                        (labels[row] as usize, weights.map_or(1.0, |all| all[row]));
                    let (sums, mut length) = (&mut sums[label * width..][..width], 0.0);
                    for ((sum, &value), origin) in
                        sums.iter_mut().zip(rows.row(row)).zip(&origins[label * dims..])
                    {
                        let term = term(value.into() - origin);
                        *sum += weight * term;
                        length += term;
                    }
                    sums[dims] += weight;
                    sums[dims + 1] += weight * length.abs().sqrt();
                }
                sums
            })?;
            Ok((0..k * width).map(|at| parts.iter().map(|part| part[at]).sum()).collect())
        };
        // Measuring from a member leaves a cluster of identical rows with no spread at all.
        let (mut means, mut is_seen) = (vec![0.0; k * dims], vec![false; k]);
        for (row, label) in labels.iter().map(|&label| label as usize).enumerate() {
            if !std::mem::replace(&mut is_seen[label], true) {
                means[label * dims..]
                    .iter_mut()
                    .zip(rows.row(row))
                    .for_each(|(to, &from)| *to = from.into());
            }
        }
        let per_weight =
            |sums: &[f64], at: usize| if sums[dims] > 0.0 { sums[at] / sums[dims] } else { 0.0 };
        for (sums, mean) in
            totals(&means, |gap| gap)?.chunks_exact(dims + 2).zip(means.chunks_exact_mut(dims))
        {
            mean.iter_mut().enumerate().for_each(|(at, mean)| *mean += per_weight(sums, at));
        }
        let sums = totals(&means, |gap| gap * gap)?;
        let clusters = || sums.chunks_exact(dims + 2);
        Ok(Self {
            sizes: clusters().map(|sums| sums[dims]).collect(),
            squares: clusters().flat_map(|sums| &sums[..dims]).copied().collect(),
            radii: clusters().map(|sums| per_weight(sums, dims + 1)).collect(),
            means,
        })
    }
}
