//! The reducible linkages whose costs follow from the clusters' centers, with no distance matrix.
//!
//! Under Ward's (Ward 1963), a merge costs twice the rise in the within-cluster sum of squares.
//! Under average and weighted linkage on a squared Euclidean distance, such as the cosine's, it
//! costs the square between the centers plus both clusters' variances. Memory is linear.

use super::Method;
use super::forest::{Forest, Merge};
use super::rounds::{Reducible, Searchable, agglomerate};
use super::shortlist::{self, Entry, Shortlists};
use crate::Result;
use crate::distance::Rows;
use crate::neighbors::{Bodies, Index, Scope};
use crate::runtime::Context;

/// Ward's merges, and the unit of their costs' square roots. No weight may be below 1.
pub fn merge_ward(
    context: &Context,
    points: Rows<f64>,
    weights: &[f64],
) -> Result<(Vec<Merge>, f64)> {
    let (index, points) = Index::new(context, points, Bodies::Weighted(weights))?;
    let unit = index.unit();
    Ok((merge_centers(context, Method::Ward, index, points, weights)?, unit))
}

/// The merges, at costs in the index's units. `points` has the point in each of its slots. For any
/// method but Ward's, the index must have variances.
pub fn merge_centers(
    context: &Context,
    method: Method,
    index: Index,
    points: Vec<u32>,
    weights: &[f64],
) -> Result<Vec<Merge>> {
    // The dearer a search, the more it pays to keep of its results.
    let width = match index.dims() {
        ..5 => 3,
        5..16 => 6,
        16..64 => 8,
        64..256 => 12,
        256.. => 24,
    };
    let lists = Shortlists::new(points.len(), width, 0.0);
    let weights = points.iter().map(|&point| weights[point as usize]).collect();
    let mut forest = Forest::new(points);
    agglomerate(context, &mut Centers { method, index, weights }, &mut forest, lists)?;
    Ok(forest.merges)
}

struct Centers {
    method: Method,
    index: Index,
    weights: Vec<f64>,
}

impl Centers {
    /// Writes the cost from `slot` to each of `others`.
    #[inline(always)]
    fn costs(&self, slot: u32, others: &[u32], costs: &mut [f64]) {
        self.index.mean_squares(slot, others, costs);
        if self.method == Method::Ward {
            for (cost, &other) in costs.iter_mut().zip(others) {
                *cost *= Method::Ward.first_factor(self.weight(slot), self.weight(other));
            }
        }
    }
}

impl Reducible for Centers {
    fn steps_per_cost(&self) -> usize {
        self.index.dims() + 32
    }

    fn weight(&self, slot: u32) -> f64 {
        self.weights[slot as usize]
    }

    #[inline(always)]
    fn cost(&self, a: u32, b: u32, _: f64) -> f64 {
        let mut cost = [0.0];
        self.costs(a, &[b], &mut cost);
        cost[0]
    }

    #[inline]
    fn list(
        &self,
        context: &Context,
        forest: &Forest,
        slot: u32,
        others: &[u32],
        list: &mut [Entry],
    ) {
        let measure = |others: &[u32], costs: &mut [f64]| self.costs(slot, others, costs);
        shortlist::fill(context.level(), list, forest, (slot, others), measure);
    }

    fn merged_floor(&self, [a, b]: [u32; 2], floors: [f64; 2], cost: f64) -> f64 {
        self.method.merged_floor([self.weight(a), self.weight(b)], floors, cost)
    }

    fn merge(&mut self, kept: u32, absorbed: u32, _: f64) -> Result<()> {
        let share = self.method.share(self.weight(kept), self.weight(absorbed));
        self.index.merge(kept, absorbed, share);
        self.weights[kept as usize] += self.weights[absorbed as usize];
        Ok(())
    }
}

impl Searchable for Centers {
    fn search(
        &mut self,
        context: &Context,
        forest: &Forest,
        queries: &mut [u32],
        lists: &mut Shortlists,
    ) -> Result<()> {
        self.index.tidy(context)?;
        self.index.arrange(queries);
        let measure = |slot, others: &[u32], costs: &mut [f64]| self.costs(slot, others, costs);
        lists.search(context, &self.index, &Scope::All, forest, queries, measure)
    }
}
