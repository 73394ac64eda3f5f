//! Centroid and median linkage from the rows, with no distance matrix.
//!
//! A merge can bring a cluster closer to others, so the order of merges matters and they are made
//! one at a time. A cluster's shortlist covers the clusters that existed when it was made. Each
//! pair is thus covered by its newer member, and a stale entry can simply be dropped.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::forest::{Forest, Merge};
use super::method::Method;
use super::shortlist::{self, Shortlists};
use crate::Result;
use crate::distance::Distinct;
use crate::neighbors::{Index, Scope};
use crate::runtime::Context;

const LIST_WIDTH: usize = 6;

/// The merges in order, and the unit of their costs' square roots.
pub fn merge_centroids(
    context: &Context,
    distinct: &Distinct,
    method: Method,
) -> Result<(Vec<Merge>, f64)> {
    let (mut index, points) = Index::new(context, distinct.points(), None)?;
    let mut weights: Vec<f64> =
        points.iter().map(|&point| distinct.weights()[point as usize]).collect();
    let count = points.len();
    let mut forest = Forest::new(points);
    let mut lists = Shortlists::new(count, LIST_WIDTH, f64::INFINITY);
    let search = |index: &Index, forest: &Forest, slots: &[u32], lists: &mut [_]| {
        index.search(
            context,
            &Scope::All,
            slots,
            LIST_WIDTH,
            lists,
            #[inline(always)]
            |list, a, b| {
                shortlist::offer(list, forest, a, b, index.squared_distance(a, b));
            },
        )
    };
    let slots: Vec<u32> = (0..count as u32).collect();
    context.phase(0.0..0.2, || search(&index, &forest, &slots, &mut lists.entries))?;

    let key = |lists: &Shortlists, forest: &Forest, slot: u32| {
        Reverse((lists.first(slot).cost.to_bits(), forest.rank(slot), slot, forest.node(slot)))
    };
    let mut queue: BinaryHeap<_> = slots.iter().map(|&slot| key(&lists, &forest, slot)).collect();
    while forest.clusters() > 1 {
        let Reverse((_, _, mut slot, node)) = queue.pop().expect("a bound for each cluster");
        if !forest.holds(slot, node) {
            continue;
        }
        let nearest = *lists.first(slot);
        if nearest.is_current(&forest) {
            let size = |slot: u32| (weights[slot as usize], forest.rank(slot));
            let (a, b) = (slot, nearest.slot);
            let [kept, absorbed] = if size(a) > size(b) { [a, b] } else { [b, a] };
            let rival = lists.rival(&forest, [kept, absorbed], nearest.cost);
            forest.merge(kept, absorbed, nearest.cost, rival);
            index.merge(
                kept,
                absorbed,
                method.share(weights[kept as usize], weights[absorbed as usize]),
            );
            weights[kept as usize] += weights[absorbed as usize];
            context.set_progress(1.0 - 0.8 * (forest.clusters() as f64 / count as f64).powi(2));
            slot = kept;
        }
        if nearest.is_floor() || forest.node(slot) != node {
            index.tidy(context)?;
            lists.of_mut(slot).fill(shortlist::Entry::floor(f64::INFINITY));
            search(&index, &forest, &[slot], lists.of_mut(slot))?;
        } else {
            shortlist::remove_first(lists.of_mut(slot));
        }
        queue.push(key(&lists, &forest, slot));
    }
    Ok((forest.merges, index.unit()))
}
