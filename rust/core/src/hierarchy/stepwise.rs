//! Merging the cheapest pair, step by step, for the linkages in which the order of merges matters.
//!
//! A heap holds a lower bound for each cluster (Müllner 2011). A shortlist need only cover the
//! clusters that are older than its own and, for a point, the points in later slots. Each pair is
//! then covered by one of its members, so a stale entry can simply be dropped.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::forest::Forest;
use super::shortlist::{self, Entry, Shortlists};
use crate::runtime::Context;
use crate::{Error, Result};

pub const LIST_WIDTH: usize = 6;

/// Clusters in numbered slots, under any linkage.
pub trait Stepwise {
    /// Whether `a`, rather than `b`, takes the cluster that the two make.
    fn keeps(&self, a: u32, b: u32) -> bool;

    /// Merges the pair into its first slot. It may name a slot that tied for the merge.
    fn merge(&mut self, pair: [u32; 2], cost: f64) -> Result<Option<u32>>;

    /// Offers an empty list the cheapest of the clusters that it must cover.
    fn list(&mut self, forest: &Forest, slot: u32, list: &mut [Entry]) -> Result<()>;
}

/// Merges all the clusters, in order. Of equal pairs, the lowest [`Forest::priority`] goes first.
pub fn merge_stepwise(
    context: &Context,
    clusters: &mut impl Stepwise,
    forest: &mut Forest,
    mut lists: Shortlists,
) -> Result<()> {
    let count = forest.slots();
    let key = |first: &Entry, forest: &Forest, slot: u32| {
        let priority = if first.is_floor() { 0 } else { forest.priority(slot, first.slot) };
        Reverse((first.cost.to_bits(), priority, forest.node(slot), slot))
    };
    let mut queue: BinaryHeap<_> =
        (0..count as u32).map(|slot| key(lists.first(slot), forest, slot)).collect();
    while forest.clusters() > 1 {
        context.check()?;
        let Reverse((_, _, node, mut slot)) = queue.pop().expect("a bound for each cluster");
        if !forest.holds(slot, node) {
            continue;
        }
        let nearest = *lists.first(slot);
        if !nearest.cost.is_finite() {
            return Err(Error::overflow());
        }
        if nearest.is_current(forest) {
            let other = nearest.slot;
            let pair = if clusters.keeps(slot, other) { [slot, other] } else { [other, slot] };
            let rival = clusters.merge(pair, nearest.cost)?.map(|slot| forest.node(slot));
            let rival = rival.or_else(|| lists.rival(forest, pair, nearest.cost));
            forest.merge(pair[0], pair[1], nearest.cost, rival);
            context.set_progress(1.0 - (forest.clusters() as f64 / count as f64).powi(2));
            slot = pair[0];
        }
        let list = lists.of_mut(slot);
        if nearest.is_floor() || forest.node(slot) != node {
            list.fill(Entry::floor(f64::INFINITY));
            clusters.list(forest, slot, list)?;
        }
        while !list[0].is_floor() && !list[0].is_current(forest) {
            shortlist::remove_first(list);
        }
        queue.push(key(&list[0], forest, slot));
    }
    Ok(())
}
