//! Ward's minimum-variance linkage (Ward 1963), from the rows.
//!
//! A merge costs twice the rise in the within-cluster sum of squares, which needs only the two centers
//! and weights. So there is no distance matrix, and memory is linear.

use super::Method;
use super::forest::{Forest, Merge};
use super::rounds::{Reducible, Searchable, agglomerate};
use super::shortlist::{self, Shortlists};
use crate::Result;
use crate::distance::Rows;
use crate::neighbors::{Index, Scope};
use crate::runtime::Context;

/// The merges, and the unit of their costs' square roots. No weight may be below 1.
pub fn merge_ward(
    context: &Context,
    points: Rows<f64>,
    weights: &[f64],
) -> Result<(Vec<Merge>, f64)> {
    let (index, points) = Index::new(context, points, Some(weights))?;
    let unit = index.unit();
    // The dearer a search, the more it pays to keep of its results.
    let width = match index.dims() {
        ..5 => 3,
        5..16 => 6,
        16..64 => 8,
        64..256 => 12,
        256.. => 24,
    };
    let lists = Shortlists::new(points.len(), width, 0.0);
    let mut forest = Forest::new(points);
    agglomerate(context, &mut WardClusters { index }, &mut forest, lists)?;
    Ok((forest.merges, unit))
}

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
        Method::Ward.first_factor(self.weight(a), self.weight(b))
            * self.index.squared_distance(a, b)
    }

    fn merged_floor(&self, [a, b]: [u32; 2], floors: [f64; 2], cost: f64) -> f64 {
        Method::Ward.merged_floor([self.weight(a), self.weight(b)], floors, cost)
    }

    fn merge(&mut self, kept: u32, absorbed: u32, _: f64) -> Result<()> {
        self.index.merge(
            kept,
            absorbed,
            Method::Ward.share(self.weight(kept), self.weight(absorbed)),
        );
        Ok(())
    }
}

impl Searchable for WardClusters {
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
            &Scope::All,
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
