//! Clusters with a matrix of their costs, which each merge updates in place.

use super::forest::Forest;
use super::method::{Cluster, Method};
use super::pooling::{Grouping, Pool};
use super::rounds::{Reducible, Searchable};
use super::shortlist::{self, Shortlists};
use crate::distance::{Source, condensed};
use crate::runtime::{Context, Doubles, check_memory};
use crate::{Error, Result};

/// Half of a cluster's costs lie in other rows, each a trip to memory. A thread takes this many.
const READS_PER_TASK: usize = 2048;

pub struct Matrix<'a> {
    context: &'a Context,
    method: Method,
    costs: Doubles,
    clusters: Vec<Cluster>,
    /// The slots that still hold a cluster, in rising order.
    live: Vec<u32>,
    /// The last merged cluster's cost to each of `live`.
    updated: Vec<f64>,
}

impl<'a> Matrix<'a> {
    /// Refuses a matrix of this many clusters if it would not fit.
    pub fn check_size(clusters: usize) -> Result<()> {
        let bytes = condensed::len(clusters) as f64 * size_of::<f64>() as f64;
        check_memory(bytes, PURPOSE).map_err(with_advice)
    }

    /// A slot for each group, with the groups' pooled distances as costs.
    pub fn pooled(
        context: &'a Context,
        source: &Source,
        method: Method,
        grouping: &Grouping,
        clusters: Vec<Cluster>,
    ) -> Result<Self> {
        let count = grouping.count();
        let mut costs = Doubles::zeros(condensed::len(count), PURPOSE).map_err(with_advice)?;
        grouping.pool(context, source, Pool::of(method), &mut costs)?;
        let live = (0..count as u32).collect();
        Ok(Self { context, method, costs, clusters, live, updated: Vec::new() })
    }

    /// Puts the source's point `order[slot]` in each slot, with `weights[slot]`.
    pub fn of_points(
        context: &'a Context,
        source: &Source,
        method: Method,
        order: &[u32],
        weights: &[f64],
    ) -> Result<Self> {
        let mut grouping = Grouping::default();
        order.iter().for_each(|&point| grouping.push([(point, 1.0)]));
        let clusters = weights.iter().map(|&weight| Cluster { weight, cost: 0.0 }).collect();
        let mut matrix = Self::pooled(context, source, method, &grouping, clusters)?;
        if method.weighs_points() && weights.iter().any(|&weight| weight != 1.0) {
            let sizes: Vec<f64> = weights.iter().map(|&weight| method.point_size(weight)).collect();
            matrix.adjust(|a, b, cost| cost * method.first_factor(sizes[a], sizes[b]))?;
        }
        Ok(matrix)
    }

    /// Replaces each cost by `adjusted(a, b, cost)`.
    pub fn adjust(&mut self, adjusted: impl Fn(usize, usize, f64) -> f64 + Sync) -> Result<()> {
        let mut rows = condensed::rows_mut(&mut self.costs, self.clusters.len());
        self.context.for_chunks(&mut rows, 16, |start, lines| {
            for (line, row) in lines.iter_mut().zip(start..) {
                line.iter_mut()
                    .zip(row + 1..)
                    .for_each(|(cost, at)| *cost = adjusted(row, at, *cost));
            }
        })
    }

    /// The slot's costs to every later slot, whether live or not.
    pub fn later(&self, slot: u32) -> &[f64] {
        &self.costs[condensed::row(self.clusters.len(), slot as usize)]
    }

    /// Each live slot, with its cost to the cluster that the last merge made.
    pub fn updated(&self) -> impl Iterator<Item = (u32, f64)> {
        self.live.iter().copied().zip(self.updated.iter().copied())
    }
}

const PURPOSE: &str = "This method's matrix of distances";

fn with_advice(error: Error) -> Error {
    Error::TooLarge(format!(
        "{error} Single linkage needs none, nor do Ward, centroid and median on Euclidean distance."
    ))
}

impl Reducible for Matrix<'_> {
    fn steps_per_cost(&self) -> usize {
        16
    }

    fn weight(&self, slot: u32) -> f64 {
        self.clusters[slot as usize].weight
    }

    #[inline]
    fn cost(&self, a: u32, b: u32) -> f64 {
        self.costs[condensed::index(self.clusters.len(), a as usize, b as usize)]
    }

    fn merged_floor(&self, [a, b]: [u32; 2], floors: [f64; 2], cost: f64) -> f64 {
        self.method.merged_floor([self.weight(a), self.weight(b)], floors, cost)
    }

    fn merge(&mut self, kept: u32, absorbed: u32, cost: f64) -> Result<()> {
        self.live.remove(self.live.partition_point(|&slot| slot < absorbed));
        let Self { method, clusters, live, updated, .. } = self;
        let (count, costs) = (clusters.len(), &mut *self.costs);
        let place = |a: u32, b: u32| condensed::index(count, a as usize, b as usize);
        let (a, b) = (clusters[kept as usize], clusters[absorbed as usize]);
        updated.resize(live.len(), 0.0);
        self.context.for_chunks(updated, READS_PER_TASK, |start, updated| {
            // Reading apart from computing keeps many reads in flight.
            let mut read = [[f64::INFINITY; 2]; 64];
            for (updated, slots) in updated.chunks_mut(64).zip(live[start..].chunks(64)) {
                for (read, &slot) in read.iter_mut().zip(slots).filter(|(_, slot)| **slot != kept) {
                    *read = [costs[place(slot, kept)], costs[place(slot, absorbed)]];
                }
                for ((updated, &slot), &read) in updated.iter_mut().zip(slots).zip(&read) {
                    *updated = method.update([a, b, clusters[slot as usize]], read, cost);
                }
            }
        })?;
        let mut all_finite = true;
        for (&slot, &updated) in live.iter().zip(&*updated).filter(|(slot, _)| **slot != kept) {
            costs[place(slot, kept)] = updated;
            all_finite &= updated.is_finite();
        }
        clusters[kept as usize] = Cluster { weight: a.weight + b.weight, cost };
        if all_finite { Ok(()) } else { Err(Error::overflow()) }
    }
}

impl Searchable for Matrix<'_> {
    fn search(
        &mut self,
        context: &Context,
        forest: &Forest,
        queries: &mut [u32],
        lists: &mut Shortlists,
    ) -> Result<()> {
        // Neighboring columns share their cache lines.
        queries.sort_unstable();
        let (width, per_task) = (lists.width, (8 * READS_PER_TASK).div_ceil(self.live.len()));
        let (count, costs) = (self.clusters.len(), &*self.costs);
        context.for_chunks(&mut lists.entries, per_task * width, |start, lists| {
            for (list, &query) in lists.chunks_exact_mut(width).zip(&queries[start / width..]) {
                let own = self.live.partition_point(|&slot| slot < query);
                for others in [&self.live[own + 1..], &self.live[..own]] {
                    for &other in others {
                        let cost = costs[condensed::index(count, query as usize, other as usize)];
                        shortlist::offer(list, forest, query, other, cost);
                    }
                }
            }
        })
    }
}
