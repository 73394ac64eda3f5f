//! Centroid and median linkage from the rows, with no distance matrix.

use super::forest::{Forest, Merge};
use super::method::Method;
use super::shortlist::{self, Entry, Shortlists};
use super::stepwise::{LIST_WIDTH, Stepwise, merge_stepwise};
use crate::Result;
use crate::distance::Distinct;
use crate::neighbors::{Bodies, Index};
use crate::runtime::Context;

/// The merges in order, and the unit of their costs' square roots.
pub fn merge_centroids(
    context: &Context,
    distinct: &Distinct,
    method: Method,
) -> Result<(Vec<Merge>, f64)> {
    let (index, points) = Index::new(context, distinct.points(), Bodies::Points)?;
    let weights = points.iter().map(|&point| distinct.weights()[point as usize]).collect();
    let mut forest = Forest::new(points);
    let measure =
        |slot, others: &[u32], costs: &mut [f64]| index.squared_distances(slot, others, costs);
    let lists = context
        .phase(0.0..0.2, || Shortlists::of_all(context, &index, &forest, LIST_WIDTH, measure))?;
    let mut centers = Centers { context, method, index, weights };
    context.phase(0.2..1.0, || merge_stepwise(context, &mut centers, &mut forest, lists))?;
    Ok((forest.merges, centers.index.unit()))
}

struct Centers<'a> {
    context: &'a Context,
    method: Method,
    index: Index,
    weights: Vec<f64>,
}

impl Stepwise for Centers<'_> {
    /// The heavier center moves less, which keeps the index tight.
    fn keeps(&self, a: u32, b: u32) -> bool {
        (self.weights[a as usize], a) > (self.weights[b as usize], b)
    }

    fn merge(&mut self, [kept, absorbed]: [u32; 2], _: f64) -> Result<Option<u32>> {
        let weights = [kept, absorbed].map(|slot| self.weights[slot as usize]);
        self.index.merge(kept, absorbed, self.method.share(weights[0], weights[1]));
        self.weights[kept as usize] += weights[1];
        Ok(None)
    }

    fn list(&mut self, forest: &Forest, slot: u32, list: &mut [Entry]) -> Result<()> {
        self.index.tidy(self.context)?;
        self.index.search_alone(
            self.context,
            slot,
            #[inline(always)]
            |other| {
                shortlist::offer(
                    list,
                    forest,
                    slot,
                    other,
                    self.index.squared_distance(slot, other),
                );
                list[list.len() - 1].cost
            },
        );
        Ok(())
    }
}
