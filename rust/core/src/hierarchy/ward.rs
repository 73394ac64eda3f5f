//! Ward's minimum-variance linkage (Ward 1963), from the rows.
//!
//! A merge costs the rise in the within-cluster sum of squares, which needs only the two centers
//! and weights. So there is no distance matrix, and memory is linear.

use super::Dendrogram;
use super::rounds::{Reducible, agglomerate};
use super::shortlist::Entry;
use crate::distance::{Distinct, Rows};
use crate::neighbors::{Centroids, Index, Partition};
use crate::runtime::Context;
use crate::{Error, Result};

/// The search's single-precision costs would overflow past this.
const MAX_WEIGHT_RATIO: f64 = 1e18;

/// Clusters the points. A height is the square root of twice the rise in the sum of squares.
pub fn ward(context: &Context, distinct: &Distinct) -> Result<Dendrogram> {
    let lightest = distinct.weights().iter().copied().fold(f64::INFINITY, f64::min);
    if distinct.weights().iter().sum::<f64>() / lightest > MAX_WEIGHT_RATIO {
        return Err(Error::Input(format!(
            "The weights add up to over {MAX_WEIGHT_RATIO:e} times the smallest of them."
        )));
    }
    let t0 = std::time::Instant::now();
    // Slots follow the partition, so that neighbors in space are neighbors in memory.
    let points = distinct.points();
    let first = points.row(0);
    let mut rough: Vec<f32> = Vec::with_capacity(points.count() * points.columns());
    for row in points.iter() {
        rough.extend(row.iter().zip(first).map(|(x, o)| (x - o) as f32));
    }
    let Partition { order, groups } = Partition::new(context, Rows::new(&rough, points.columns())?);
    let t1 = t0.elapsed();
    let weights = order.iter().map(|&point| distinct.weights()[point as usize] / lightest);
    let centroids = Centroids::new(context, points, &order, weights.collect())?;
    let t2 = t0.elapsed();
    let index = Index::new(context, &centroids, &groups)?;
    let t3 = t0.elapsed();

    let mut clusters = WardClusters { centroids, index };
    let merges = agglomerate(context, &mut clusters, &order)?;
    let t4 = t0.elapsed();
    let (weight_unit, unit) = (lightest.sqrt(), clusters.centroids.unit());
    let r = Dendrogram::sorted(context, distinct, merges, |cost| {
        (2.0 * cost).sqrt() * weight_unit * unit
    });
    if crate::knob("STATS", 0) > 0 {
        eprintln!(
            "partition {t1:.1?} centroids {:.1?} index {:.1?} rounds {:.1?} tree {:.1?}",
            t2 - t1,
            t3 - t2,
            t4 - t3,
            t0.elapsed() - t4
        );
    }
    r
}

/// Weights are in units of the lightest point's.
struct WardClusters {
    centroids: Centroids,
    index: Index,
}

impl Reducible for WardClusters {
    fn shortlist_len(&self) -> usize {
        crate::knob("WIDTH", if self.centroids.dims() < 5 { 4 } else { 8 })
    }

    fn steps_per_cost(&self) -> usize {
        self.centroids.dims() + 32
    }

    fn weight(&self, slot: u32) -> f64 {
        self.centroids.weight(slot)
    }

    #[inline(always)]
    fn cost(&self, a: u32, b: u32) -> f64 {
        let (x, y) = (self.weight(a), self.weight(b));
        x * y / (x + y) * self.centroids.squared_distance(a, b)
    }

    /// The Lance-Williams formula, which is least for a third cluster of the least weight.
    fn merged_floor(&self, pair: [u32; 2], floors: [f64; 2], cost: f64) -> f64 {
        let [x, y] = pair.map(|slot| self.weight(slot));
        let total = x + y + 1.0;
        (x + 1.0) / total * floors[0] + (y + 1.0) / total * floors[1] - cost / total
    }

    fn merge(&mut self, kept: u32, absorbed: u32) {
        let share = self.weight(absorbed) / (self.weight(kept) + self.weight(absorbed));
        self.centroids.merge(kept, absorbed, share);
        self.index.merge(&self.centroids, kept, absorbed);
    }

    fn search(
        &mut self,
        context: &Context,
        queries: &mut [u32],
        lists: &mut [Entry],
        offer: impl Fn(&mut [Entry], u32, u32, f64) + Sync,
    ) -> Result<()> {
        self.index.tidy(context, &self.centroids)?;
        self.index.arrange(queries);
        let keep = lists.len() / queries.len();
        self.index.search(
            context,
            &self.centroids,
            queries,
            keep,
            lists,
            #[inline(always)]
            |list, query, other| offer(list, query, other, self.cost(query, other)),
        )
    }
}
