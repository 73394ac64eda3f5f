//! Each cluster's few cheapest partners, which spare it most searches.
//!
//! A shortlist is sorted by cost and ends in a floor: the least that a partner can cost if it is
//! not listed. An entry is stale once the cluster that it names has merged.

use fearless_simd::{Level, Simd, dispatch, f64x8, i64x8, prelude::*};

use super::TIE_TOLERANCE;
use super::forest::Forest;
use crate::Result;
use crate::neighbors::{Index, Scope};
use crate::runtime::Context;

const FLOOR: u32 = u32::MAX;

/// In place of a node: the cost is only a lower bound, so the entry starts out stale.
const UNMEASURED: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub struct Entry {
    pub cost: f64,
    pub slot: u32,
    /// The node that was in the slot when the cost was found.
    pub node: u32,
}

impl Entry {
    pub const fn floor(cost: f64) -> Self {
        Self { cost, slot: FLOOR, node: FLOOR }
    }

    /// The entry with a lower bound in place of its cost.
    pub fn at_least(self, cost: f64) -> Self {
        Self { cost, node: UNMEASURED, ..self }
    }

    pub fn is_floor(&self) -> bool {
        self.slot == FLOOR
    }

    /// Whether it names a cluster that has not changed since.
    #[inline]
    pub fn is_current(&self, forest: &Forest) -> bool {
        forest.holds(self.slot, self.node)
    }
}

/// Lists of equal length, end to end. Places after a floor repeat it, so the last always holds it.
pub struct Shortlists {
    pub entries: Vec<Entry>,
    pub width: usize,
}

impl Shortlists {
    /// Empty lists. `width` counts the floor.
    pub fn new(count: usize, width: usize, floor: f64) -> Self {
        Self { entries: vec![Entry::floor(floor); count * width], width }
    }

    /// Makes these `count` empty lists that accept any cost.
    pub fn reset(&mut self, count: usize) {
        self.entries.clear();
        self.entries.resize(count * self.width, Entry::floor(f64::INFINITY));
    }

    #[inline]
    pub fn of(&self, slot: u32) -> &[Entry] {
        &self.entries[slot as usize * self.width..][..self.width]
    }

    #[inline]
    pub fn of_mut(&mut self, slot: u32) -> &mut [Entry] {
        &mut self.entries[slot as usize * self.width..][..self.width]
    }

    #[inline]
    pub fn first(&self, slot: u32) -> &Entry {
        &self.entries[slot as usize * self.width]
    }

    pub fn floor(&self, slot: u32) -> f64 {
        self.of(slot)[self.width - 1].cost
    }

    /// The entries before the floor.
    pub fn listed(&self, slot: u32) -> impl Iterator<Item = &Entry> {
        self.of(slot).iter().take_while(|entry| !entry.is_floor())
    }

    /// Gives each of `slots` in turn the next list of `new`.
    pub fn replace(&mut self, slots: &[u32], new: &Self) {
        for (&slot, list) in slots.iter().zip(new.entries.chunks_exact(self.width)) {
            self.of_mut(slot).copy_from_slice(list);
        }
    }

    /// A list for every slot of the index, as [`Self::search`] fills them.
    pub fn of_all(
        context: &Context,
        index: &Index,
        forest: &Forest,
        width: usize,
        measure: impl Fn(u32, &[u32], &mut [f64]) + Sync,
    ) -> Result<Self> {
        let (mut lists, slots) = (
            Self::new(forest.slots(), width, f64::INFINITY),
            Vec::from_iter(0..forest.slots() as u32),
        );
        lists.search(context, index, &Scope::All, forest, &slots, measure).map(|()| lists)
    }

    /// Fills these empty lists, one for each query, with its cheapest partners in scope.
    /// `measure(slot, others, costs)` must rank them as the index does.
    pub fn search(
        &mut self,
        context: &Context,
        index: &Index,
        scope: &Scope,
        forest: &Forest,
        queries: &[u32],
        measure: impl Fn(u32, &[u32], &mut [f64]) + Sync,
    ) -> Result<()> {
        index.search(
            context,
            scope,
            queries,
            self.width,
            &mut self.entries,
            |list, slot, others| {
                let measure = |others: &[u32], costs: &mut [f64]| measure(slot, others, costs);
                fill(context.level(), list, forest, (slot, others), measure)
            },
        )
    }

    /// A third node that either of the pair lists at the cost of their merge.
    pub fn rival(&self, forest: &Forest, [a, b]: [u32; 2], cost: f64) -> Option<u32> {
        let other_than = |slot: u32, partner: u32| {
            let tied = |entry: &&Entry| entry.cost <= cost * (1.0 + TIE_TOLERANCE);
            let is_third =
                |entry: &&Entry| ![forest.node(partner), UNMEASURED].contains(&entry.node);
            self.listed(slot).take_while(tied).find(is_third)
        };
        other_than(a, b).or_else(|| other_than(b, a)).map(|entry| entry.node)
    }
}

pub fn remove_first(list: &mut [Entry]) {
    list.copy_within(1.., 0);
}

/// Adds `other` to the list of `slot`, unless it is above the floor. If the list is full, its
/// costliest entry becomes the floor. The outcome does not depend on the order of the offers.
#[inline(always)]
pub fn offer(list: &mut [Entry], forest: &Forest, slot: u32, other: u32, cost: f64) {
    let precedes = |entry: &Entry| {
        let wins_tie = || forest.priority(slot, other) < forest.priority(slot, entry.slot);
        cost < entry.cost || (cost == entry.cost && (entry.is_floor() || wins_tie()))
    };
    let last = list.len() - 1;
    if !precedes(&list[last]) {
        return;
    }
    let mut at = last;
    while at > 0 && precedes(&list[at - 1]) {
        list[at] = list[at - 1];
        at -= 1;
    }
    list[at] = Entry { cost, slot: other, node: forest.node(other) };
    list[last] = Entry::floor(list[last].cost);
}

/// Offers `others`, which differ, to a list that holds only its floor. `measure` writes their costs.
#[inline]
pub fn fill(
    level: Level,
    list: &mut [Entry],
    forest: &Forest,
    (slot, others): (u32, &[u32]),
    measure: impl Fn(&[u32], &mut [f64]),
) {
    let (first, rest) =
        others.split_at(if others.len() > FEW { others.len().min(RANKED) } else { 0 });
    let mut costs = [0.0; RANKED];
    if !first.is_empty() {
        measure(first, &mut costs[..first.len()]);
        let mut priorities = [0; RANKED];
        for (priority, &other) in priorities.iter_mut().zip(first) {
            *priority = forest.priority(slot, other) as i64;
        }
        let order = sorted_places(level, &costs, &priorities, first.len());
        let (last, floor) = (list.len() - 1, list[0].cost);
        for (entry, &at) in list.iter_mut().zip(&order[..first.len()]) {
            let (cost, other) = (costs[at as usize], first[at as usize]);
            if cost <= floor {
                *entry = Entry { cost, slot: other, node: forest.node(other) };
            }
        }
        list[last] = Entry::floor(list[last].cost);
    }
    for others in rest.chunks(RANKED) {
        measure(others, &mut costs[..others.len()]);
        others
            .iter()
            .zip(&costs)
            .for_each(|(&other, &cost)| offer(list, forest, slot, other, cost));
    }
}

/// So few are quicker to offer one at a time.
const FEW: usize = 4;

/// The most costs that [`sorted_places`] takes.
const RANKED: usize = 64;

/// The places of the first `count` costs, by cost and then by priority. Counting how many precede
/// each takes no branch, where a sort would guess wrong at every other step.
fn sorted_places(
    level: Level,
    costs: &[f64; RANKED],
    priorities: &[i64; RANKED],
    count: usize,
) -> [u8; RANKED] {
    let mut order = [0; RANKED];
    dispatch!(level, simd => for first in (0..count).step_by(8) {
        // Costs sort as their bits do, with NaN last.
        let own_costs: i64x8<_> = f64x8::from_slice(simd, &costs[first..first + 8]).abs().bitcast();
        let own_priorities = i64x8::from_slice(simd, &priorities[first..first + 8]);
        let mut ranks = i64x8::splat(simd, 0);
        for (cost, &priority) in costs[..count].iter().zip(priorities) {
            // A mask is -1 where it is true.
            let bar = own_priorities.simd_gt(priority).to_vector() + cost.abs().to_bits() as i64;
            ranks -= own_costs.simd_gt(bar).to_vector();
        }
        for (at, rank) in (first..count).zip(ranks.to_array()) {
            order[rank as usize % RANKED] = at as u8;
        }
    });
    order
}

/// Offers `others` at their `costs`, ruling most of them out a vector at a time.
#[inline(always)]
pub fn offer_all<S: Simd>(
    simd: S,
    list: &mut [Entry],
    forest: &Forest,
    slot: u32,
    others: &[u32],
    costs: &[f64],
) {
    let is_open = list[list.len() - 1].cost == f64::INFINITY;
    let limit = if is_open { limit_on_least(simd, costs, list.len()) } else { f64::INFINITY };
    for (others, costs) in others.chunks(SIFTED).zip(costs.chunks(SIFTED)) {
        let floor = list[list.len() - 1].cost.min(limit);
        for at in sift(simd, costs, floor, None) {
            offer(list, forest, slot, others[at], costs[at]);
        }
    }
}

/// A cost that the `count` least do not exceed, and few others. Without it, an empty list would
/// take in many costs only to drop them again.
#[inline(always)]
fn limit_on_least<S: Simd>(simd: S, costs: &[f64], count: usize) -> f64 {
    let none = f64x8::splat(simd, f64::INFINITY);
    let (mut low, mut high) = (none, none);
    for run in costs.as_chunks::<16>().0 {
        low = low.min(f64x8::from_slice(simd, &run[..8]));
        high = high.min(f64x8::from_slice(simd, &run[8..]));
    }
    let (mut low_rank, mut high_rank) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, 0.0));
    for &least in [low.to_array(), high.to_array()].as_flattened() {
        low_rank = low.simd_ge(least).select(low_rank + 1.0, low_rank);
        high_rank = high.simd_ge(least).select(high_rank + 1.0, high_rank);
    }
    let low = low_rank.simd_ge(count as f64).select(low, none);
    low.min(high_rank.simd_ge(count as f64).select(high, none)).reduce_min()
}

/// The most costs that [`sift`] takes.
pub const SIFTED: usize = 32;

/// The places of the costs that are no more than `floor`, or than their own of `floors`.
#[inline(always)]
pub fn sift<S: Simd>(
    simd: S,
    costs: &[f64],
    floor: f64,
    floors: Option<&[f64]>,
) -> impl Iterator<Item = usize> + use<S> {
    let mut bits = 0;
    if let Some(costs) = costs.first_chunk::<SIFTED>() {
        for at in (0..SIFTED).step_by(8) {
            let mut limit = f64x8::splat(simd, floor);
            if let Some(floors) = floors {
                limit = limit.max(f64x8::from_slice(simd, &floors[..SIFTED][at..at + 8]));
            }
            bits |= f64x8::from_slice(simd, &costs[at..at + 8]).simd_le(limit).to_bitmask() << at;
        }
    } else {
        for (at, &cost) in costs.iter().enumerate() {
            bits |=
                u64::from((cost <= floor) | floors.is_some_and(|floors| cost <= floors[at])) << at;
        }
    }
    std::iter::from_fn(move || {
        let at = (bits != 0).then_some(bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        at
    })
}
