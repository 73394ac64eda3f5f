//! Ward's minimum-variance linkage (Ward 1963), from the rows.
//!
//! A merge costs the rise in the within-cluster sum of squares, which needs only the two centers
//! and weights. So there is no distance matrix, and memory is linear.

use super::Dendrogram;
use super::forest::Forest;
use super::rounds::{Reducible, agglomerate};
use super::shortlist::{self, Shortlists};
use crate::distance::Distinct;
use crate::neighbors::Index;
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
    let weights: Vec<f64> = distinct.weights().iter().map(|weight| weight / lightest).collect();
    let (index, points) = Index::new(context, distinct.points(), Some(&weights))?;
    let (weight_unit, unit) = (lightest.sqrt(), index.unit());
    // The dearer a search, the more it pays to keep of its results.
    let width = crate::knob(
        "WIDTH",
        match index.dims() {
            ..5 => 3,
            5..16 => 6,
            16..64 => 8,
            64..256 => 12,
            256.. => 24,
        },
    );
    let mut forest = Forest::new(points);
    agglomerate(context, &mut WardClusters { index }, &mut forest, width)?;
    let height = |cost: f64| (2.0 * cost).sqrt() * weight_unit * unit;
    Dendrogram::sorted(context, distinct, forest.merges, height)
}

/// Weights are in units of the lightest point's.
struct WardClusters {
    index: Index,
}

impl Reducible for WardClusters {
    fn steps_per_cost(&self) -> usize {
        self.index.dims() + 32
    }

    fn weight(&self, slot: u32) -> f64 {
        self.index.weight(slot)
    }

    #[inline(always)]
    fn cost(&self, a: u32, b: u32) -> f64 {
        let (x, y) = (self.weight(a), self.weight(b));
        x * y / (x + y) * self.index.squared_distance(a, b)
    }

    /// The Lance-Williams formula, which is least for a third cluster of the least weight.
    fn merged_floor(&self, pair: [u32; 2], floors: [f64; 2], cost: f64) -> f64 {
        let [x, y] = pair.map(|slot| self.weight(slot));
        let total = x + y + 1.0;
        (x + 1.0) / total * floors[0] + (y + 1.0) / total * floors[1] - cost / total
    }

    fn merge(&mut self, kept: u32, absorbed: u32, _: f64) {
        let share = self.weight(absorbed) / (self.weight(kept) + self.weight(absorbed));
        self.index.merge(kept, absorbed, share);
    }

    fn search(
        &mut self,
        context: &Context,
        forest: &Forest,
        queries: &mut [u32],
        lists: &mut Shortlists,
    ) -> Result<()> {
        self.index.tidy(context)?;
        self.index.arrange(queries);
        self.index.search(
            context,
            queries,
            lists.width,
            &mut lists.entries,
            #[inline(always)]
            |list, query, other| {
                shortlist::offer(list, forest, query, other, self.cost(query, other))
            },
        )
    }
}
