//! Two-step clustering of mixed data by the log-likelihood distance (Chiu and others 2001).
//!
//! The distance between two clusters is the log-likelihood lost by merging them. The first step
//! pools the rows into at most [`LEAVES`] groups by k-means, where SPSS uses a tree that depends on
//! the order of the rows. The second merges the closest groups. Time is linear in the rows.

use super::criterion::Criterion;
use super::descent::{Limits, too_few_rows};
use super::kmeans::{Search, Start, nearest, partition};
use super::likelihood::{Variables, describe};
use super::sample::systematic;
use crate::Result;
use crate::distance::{Distinct, Rows};
use crate::runtime::Context;

/// As many groups as SPSS's tree can hold by default.
const LEAVES: usize = 512;

/// The groups' centers are found on a sample of this size.
const SAMPLE: usize = 16 * LEAVES;

/// The last steps of the merging. Each list begins with one cluster, then two, and so on.
pub struct TwoStep {
    /// The columns, with the quantities' means and standard deviations.
    pub variables: Variables,
    /// The clusters' summaries, one after another in the order of their numbers.
    pub clusters: Vec<Vec<f64>>,
    /// Minus the log-likelihood. Its fall from one entry to the next is the distance of a merge.
    pub costs: Vec<f64>,
    /// How many groups the first step left.
    pub groups: usize,
}

impl TwoStep {
    /// Merges down to one cluster, and keeps the steps from `most` clusters on. `levels` has each
    /// column's number of codes, or 0 for a quantity.
    pub fn fit(
        context: &Context,
        rows: Rows<f64>,
        levels: &[usize],
        weights: Option<&[f64]>,
        most: usize,
        seed: u64,
    ) -> Result<Self> {
        let distinct = Distinct::new(context, rows, weights, seed)?;
        let variables = describe(&distinct, levels)?;
        let groups = context.phase(0.0..0.9, || pool_rows(context, &distinct, &variables, seed))?;
        let mut fit =
            Self { variables, clusters: Vec::new(), costs: Vec::new(), groups: groups.len() };
        fit.merge(context, groups, most).map(|()| fit)
    }

    /// Each row's closest of `k` clusters, from 0.
    pub fn labels(&self, context: &Context, rows: Rows<f64>, k: usize) -> Result<Vec<u32>> {
        let summaries =
            self.clusters.get(k.wrapping_sub(1)).ok_or_else(|| too_few_rows(self.groups, k))?;
        Ok(self.variables.assign(context, rows, summaries)?.iter().map(|found| found.0).collect())
    }

    fn merge(&mut self, context: &Context, mut groups: Vec<Vec<f64>>, most: usize) -> Result<()> {
        let (variables, width) = (&self.variables, self.variables.width());
        let mut costs: Vec<f64> = groups.iter().map(|group| variables.cost(group)).collect();
        let distances =
            |groups: &[Vec<f64>], costs: &[f64], from: usize, others: usize| -> Vec<f64> {
                let mut pooled = vec![0.0; width];
                let distance = |other: usize| {
                    variables.pool(&groups[from], &groups[other], &mut pooled);
                    variables.cost(&pooled) - costs[from] - costs[other]
                };
                (0..others).map(distance).collect()
            };
        // Each group's distances to those before it.
        let mut matrix =
            context.map(groups.len(), 16, |from| distances(&groups, &costs, from, from))?;
        loop {
            context.check()?;
            if groups.len() <= most {
                let mut sorted = groups.clone();
                sorted.sort_by(|a, b| {
                    variables
                        .sort_key(a)
                        .partial_cmp(&variables.sort_key(b))
                        .unwrap_or(std::cmp::Ordering::Equal)
                });
                self.clusters.insert(0, sorted.concat());
                self.costs.insert(0, costs.iter().sum());
            }
            if groups.len() == 1 {
                return Ok(());
            }
            let (mut least, mut kept, mut gone) = (f64::INFINITY, 0, 1);
            for (later, line) in matrix.iter().enumerate() {
                for (earlier, &distance) in line.iter().enumerate() {
                    if distance < least {
                        (least, kept, gone) = (distance, earlier, later);
                    }
                }
            }
            let mut pooled = vec![0.0; width];
            variables.pool(&groups[kept], &groups[gone], &mut pooled);
            (costs[kept], groups[kept]) = (variables.cost(&pooled), pooled);
            groups.remove(gone);
            costs.remove(gone);
            matrix.remove(gone);
            matrix[gone..].iter_mut().for_each(|line| _ = line.remove(gone));
            let fresh = distances(&groups, &costs, kept, groups.len());
            matrix[kept].copy_from_slice(&fresh[..kept]);
            (kept + 1..groups.len()).for_each(|later| matrix[later][kept] = fresh[later]);
        }
    }
}

/// The first step: the summaries of at most [`LEAVES`] groups.
fn pool_rows(
    context: &Context,
    distinct: &Distinct,
    variables: &Variables,
    seed: u64,
) -> Result<Vec<Vec<f64>>> {
    let (points, weights, count) = (distinct.points(), distinct.weights(), distinct.count());
    let mut labels: Vec<u32> = (0..count as u32).collect();
    if count > LEAVES {
        let chosen = systematic(weights, SAMPLE);
        let sample = variables.embed(points, chosen.iter().map(|&(point, _)| point));
        let dims = sample.len() / chosen.len();
        let sample = Rows::new(&sample, dims)?;
        let k = LEAVES.min(Distinct::new(context, sample, None, seed)?.count());
        let limits = Limits { passes: 5, tolerance: 0.0, single_moves: false };
        let search = Search {
            k,
            criterion: Criterion::Means,
            start: Start::Spread,
            starts: 1,
            limits,
            weights: None,
            seed,
        };
        let centers = context.phase(0.0..0.3, || partition(context, sample, search))?.centers;
        let (centers, progress) = (Rows::new(&centers, dims)?, context.counter(count));
        context.try_chunks(&mut labels, (1 << 18) / dims + LEAVES, |start, labels| {
            let values = variables.embed(points, start..start + labels.len());
            labels.copy_from_slice(&nearest(context, Rows::new(&values, dims)?, centers, false)?.0);
            progress.add(labels.len());
            Ok(())
        })?;
    }
    let mut groups = vec![vec![0.0; variables.width()]; count.min(LEAVES)];
    for ((row, &weight), label) in points.iter().zip(weights).zip(labels) {
        variables.add_row(&mut groups[label as usize], row, weight);
    }
    groups.retain(|group| group[0] > 0.0);
    Ok(groups)
}
