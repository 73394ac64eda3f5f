//! Agglomeration in rounds: every pair of mutual nearest neighbors merges at once.
//!
//! This gives the same tree as merging the cheapest pair step by step, for any linkage that is
//! reducible: no merge of mutual neighbors brings them closer to a third cluster than the nearer
//! of the two was (Bruynooghe 1977). Shortlists spare most searches, and the rest run in parallel.
//!
//! Chains and hubs allow few merges a round and unsettle many clusters with each. So a round
//! settles only as many clusters as the last one's merges pay for, plus the tip of one
//! nearest-neighbor chain. The chain grows or merges every round, so there are under 3n rounds and
//! O(n) searches on any input. Memory is linear.
//!
//! Every choice is made on exact costs and on the points' ranks, never on slot numbers or timing.

use super::shortlist::{self, Entry};
use super::{Merge, TIE_TOLERANCE};
use crate::Result;
use crate::runtime::Context;

const GONE: u32 = u32::MAX - 1;

/// Roughly how many arithmetic steps a thread takes on at a time.
const STEPS_PER_TASK: usize = 1 << 14;

/// Clusters in numbered slots, under a reducible linkage.
pub trait Reducible: Sync {
    /// How many entries a shortlist has, its floor included.
    fn shortlist_len(&self) -> usize;

    /// Roughly how many arithmetic steps one cost takes.
    fn steps_per_cost(&self) -> usize;

    fn weight(&self, slot: u32) -> f64;

    /// The cost of a merge, with the same bits in either order.
    fn cost(&self, a: u32, b: u32) -> f64;

    /// A lower bound on the cost from the union of `pair` to any cluster that costs at least
    /// `floors` from its parts. `cost` is the pair's own.
    fn merged_floor(&self, pair: [u32; 2], floors: [f64; 2], cost: f64) -> f64;

    fn merge(&mut self, kept: u32, absorbed: u32);

    /// Reorders `queries` as it likes, then calls `offer(list, query, other, cost)` with each
    /// query's share of `lists`, for at least enough of its cheapest partners to fill that share.
    fn search(
        &mut self,
        context: &Context,
        queries: &mut [u32],
        lists: &mut [Entry],
        offer: impl Fn(&mut [Entry], u32, u32, f64) + Sync,
    ) -> Result<()>;
}

/// Merges all the clusters. `points[slot]` is the point that starts in each slot, and that number
/// is also its rank in ties. Children come before their parents, but costs are not sorted.
pub fn agglomerate(
    context: &Context,
    clusters: &mut impl Reducible,
    points: &[u32],
) -> Result<Vec<Merge>> {
    let count = points.len();
    let width = clusters.shortlist_len();
    let mut rounds = Rounds {
        context,
        clusters,
        slots: Slots { nodes: points.to_vec(), ranks: points, owners: (0..count as u32).collect() },
        lists: Shortlists { entries: vec![Entry::floor(0.0); count * width], width },
        live: (0..count as u32).collect(),
        chain: Vec::new(),
        merges: Vec::with_capacity(count - 1),
        scratch: Vec::new(),
    };
    let pay = crate::knob("PAY", 8);
    let stats = crate::knob("STATS", 0) > 0;
    let mut n = 0;
    let mut t = [0.0; 5];
    let mut searched = 0;
    let mut refreshed = 0;
    let mut budget = count;
    while rounds.live.len() > 1 {
        let t0 = std::time::Instant::now();
        let mut unsettled = rounds.choose_unsettled(budget);
        let t1 = std::time::Instant::now();
        refreshed += unsettled.len();
        rounds.refresh(&mut unsettled)?;
        let t2 = std::time::Instant::now();
        searched += unsettled.len();
        rounds.search(&mut unsettled)?;
        let t3 = std::time::Instant::now();
        let merged = rounds.merge_mutual_neighbors();
        let t4 = std::time::Instant::now();
        rounds.combine_shortlists(&merged)?;
        let t5 = std::time::Instant::now();
        for (t, d) in t.iter_mut().zip([t1 - t0, t2 - t1, t3 - t2, t4 - t3, t5 - t4]) {
            *t += d.as_secs_f64() * 1e3;
        }
        n += 1;
        budget = pay * merged.len();
        context.set_progress(1.0 - (rounds.live.len() as f64 / count as f64).powi(2));
    }
    if stats {
        eprintln!(
            "n={count} rounds={n} refreshed={refreshed} searched={searched} choose/refresh/search/merge/combine {t:.1?}"
        );
    }
    Ok(rounds.merges)
}

/// Which cluster is where.
struct Slots<'a> {
    /// The node in each slot, or `GONE`.
    nodes: Vec<u32>,
    ranks: &'a [u32],
    /// The slot that absorbed each slot, or itself.
    owners: Vec<u32>,
}

impl Slots<'_> {
    fn is_current(&self, entry: &Entry) -> bool {
        self.nodes.get(entry.slot as usize) == Some(&entry.node)
    }

    /// The heavier cluster keeps its slot, so these paths are logarithmic.
    fn owner(&self, mut slot: u32) -> u32 {
        while self.owners[slot as usize] != slot {
            slot = self.owners[slot as usize];
        }
        slot
    }

    /// Symmetric, so that tied clusters tend to choose each other.
    fn priority(&self, a: u32, b: u32) -> u32 {
        self.ranks[a as usize] ^ self.ranks[b as usize]
    }

    #[inline(always)]
    fn offer(&self, list: &mut [Entry], slot: u32, other: u32, cost: f64) {
        let entry = Entry { cost, slot: other, node: self.nodes[other as usize] };
        shortlist::insert(list, entry, |listed| self.priority(slot, listed));
    }

    /// Lists the cluster that now holds `former`, unless it is `slot` or is listed already.
    fn relist(&self, clusters: &impl Reducible, list: &mut [Entry], slot: u32, former: u32) {
        let other = self.owner(former);
        let node = self.nodes[other as usize];
        if other != slot && !list.iter().any(|entry| entry.node == node) {
            self.offer(list, slot, other, clusters.cost(slot, other));
        }
    }
}

struct Shortlists {
    entries: Vec<Entry>,
    width: usize,
}

impl Shortlists {
    fn of(&self, slot: u32) -> &[Entry] {
        &self.entries[slot as usize * self.width..][..self.width]
    }

    /// The nearest neighbor if the entry is current. Either way, its cost is a lower bound.
    fn first(&self, slot: u32) -> &Entry {
        &self.entries[slot as usize * self.width]
    }

    fn replace(&mut self, slots: impl Iterator<Item = u32>, lists: &[Entry]) {
        for (slot, list) in slots.zip(lists.chunks_exact(self.width)) {
            self.entries[slot as usize * self.width..][..self.width].copy_from_slice(list);
        }
    }
}

/// A merge of this round, whose shortlist is still to be made.
struct Merged {
    kept: u32,
    absorbed: u32,
    floor: f64,
}

struct Rounds<'a, C> {
    context: &'a Context,
    clusters: &'a mut C,
    slots: Slots<'a>,
    lists: Shortlists,
    live: Vec<u32>,
    /// Each slot's nearest neighbor is the next, as far as they are still settled.
    chain: Vec<u32>,
    merges: Vec<Merge>,
    /// New shortlists, which threads fill side by side before they are copied into place.
    scratch: Vec<Entry>,
}

impl<C: Reducible> Rounds<'_, C> {
    /// Whether the cluster's nearest neighbor is known.
    fn is_settled(&self, slot: u32) -> bool {
        self.slots.is_current(self.lists.first(slot))
    }

    /// The unsettled clusters with the lowest bounds, up to the budget, and the chain's tip.
    fn choose_unsettled(&mut self, budget: usize) -> Vec<u32> {
        let mut chosen = self.live.clone();
        retain(&mut chosen, |slot| !self.is_settled(slot));
        if chosen.len() > budget {
            let key = |&slot: &u32| {
                (self.lists.first(slot).cost.to_bits(), self.slots.ranks[slot as usize])
            };
            chosen.select_nth_unstable_by_key(budget, key);
            chosen.truncate(budget);
            if let Some(tip) = self.extend_chain().filter(|tip| !chosen.contains(tip)) {
                chosen.push(tip);
            }
        }
        chosen
    }

    /// Follows nearest neighbors to the first unsettled cluster, unless a merge is due first.
    fn extend_chain(&mut self) -> Option<u32> {
        while self.chain.last().is_some_and(|&tip| self.slots.nodes[tip as usize] == GONE) {
            self.chain.pop();
        }
        if self.chain.is_empty() {
            let key = |&&slot: &&u32| {
                (self.lists.first(slot).cost.to_bits(), self.slots.ranks[slot as usize])
            };
            self.chain.extend(self.live.iter().min_by_key(key));
        }
        loop {
            let tip = *self.chain.last()?;
            if !self.is_settled(tip) {
                return Some(tip);
            }
            if self.can_merge(tip) {
                return None;
            }
            self.chain.push(self.lists.first(tip).slot);
        }
    }

    /// Whether the cluster is settled, and its neighbor has no cheaper partner.
    fn can_merge(&self, slot: u32) -> bool {
        let nearest = self.lists.first(slot);
        self.slots.is_current(nearest) && nearest.cost <= self.lists.first(nearest.slot).cost
    }

    /// Writes `count` new shortlists to the scratch space, each for about `costs` costs' work.
    fn make_lists(
        &mut self,
        count: usize,
        costs: usize,
        make: impl Fn(&Self, usize, &mut [Entry]) + Sync,
    ) -> Result<()> {
        let width = self.lists.width;
        let mut scratch = std::mem::take(&mut self.scratch);
        scratch.resize(count * width, Entry::floor(0.0));
        let per_task = STEPS_PER_TASK.div_ceil(costs * self.clusters.steps_per_cost());
        self.context.for_chunks(&mut scratch, per_task * width, |start, lists| {
            for (list, at) in lists.chunks_exact_mut(width).zip(start / width..) {
                make(self, at, list);
            }
        })?;
        self.scratch = scratch;
        Ok(())
    }

    /// Settles those that their shortlists can, and leaves the others in `unsettled`.
    fn refresh(&mut self, unsettled: &mut Vec<u32>) -> Result<()> {
        let mut stale = unsettled.clone();
        retain(&mut stale, |slot| !self.lists.first(slot).is_floor());
        self.make_lists(stale.len(), 3, |this, at, list| {
            list.copy_from_slice(this.lists.of(stale[at]));
            while !list[0].is_floor() && !this.slots.is_current(&list[0]) {
                let former = list[0].slot;
                shortlist::remove_first(list);
                this.slots.relist(this.clusters, list, stale[at], former);
            }
        })?;
        self.lists.replace(stale.into_iter(), &self.scratch);
        retain(unsettled, |slot| self.lists.first(slot).is_floor());
        Ok(())
    }

    fn search(&mut self, queries: &mut [u32]) -> Result<()> {
        if queries.is_empty() {
            return Ok(());
        }
        self.scratch.clear();
        self.scratch.resize(queries.len() * self.lists.width, Entry::floor(f64::INFINITY));
        let slots = &self.slots;
        self.clusters.search(
            self.context,
            queries,
            &mut self.scratch,
            #[inline(always)]
            |list, query, other, cost| slots.offer(list, query, other, cost),
        )?;
        self.lists.replace(queries.iter().copied(), &self.scratch);
        Ok(())
    }

    fn merge_mutual_neighbors(&mut self) -> Vec<Merged> {
        let mut ready = self.live.clone();
        retain(&mut ready, |slot| self.can_merge(slot));
        // Under ties several clusters can claim one partner. The order says who gets it.
        let mut claims: Vec<(u64, u32)> = Vec::with_capacity(ready.len());
        for slot in ready {
            let other = self.lists.first(slot).slot;
            let [rank, other_rank] = [slot, other].map(|slot| self.slots.ranks[slot as usize]);
            if rank < other_rank || self.lists.first(other).slot != slot || !self.can_merge(other) {
                claims.push((u64::from(rank ^ other_rank) << 32 | u64::from(rank), slot));
            }
        }
        claims.sort_unstable_by_key(|claim| claim.0);

        let mut merged = Vec::with_capacity(claims.len());
        let first_new = (self.slots.nodes.len() + self.merges.len()) as u32;
        for (_, slot) in claims {
            if self.slots.nodes[slot as usize] < first_new && self.is_settled(slot) {
                merged.push(self.merge(slot));
            }
        }
        retain(&mut self.live, |slot| self.slots.nodes[slot as usize] != GONE);
        merged
    }

    /// Merges a cluster with its nearest neighbor.
    fn merge(&mut self, slot: u32) -> Merged {
        let Entry { cost, slot: other, .. } = *self.lists.first(slot);
        let size = |slot: u32| (self.clusters.weight(slot), self.slots.ranks[slot as usize]);
        let pair = if size(slot) > size(other) { [slot, other] } else { [other, slot] };
        let [kept, absorbed] = pair;
        let floors = pair.map(|slot| shortlist::floor(self.lists.of(slot)));
        let floor = self.clusters.merged_floor(pair, floors, cost);

        let nodes = pair.map(|slot| self.slots.nodes[slot as usize]);
        let rival = self.rival(kept, absorbed, cost).or_else(|| self.rival(absorbed, kept, cost));
        self.slots.nodes[kept as usize] = (self.slots.nodes.len() + self.merges.len()) as u32;
        self.slots.nodes[absorbed as usize] = GONE;
        self.slots.owners[absorbed as usize] = kept;
        self.merges.push(Merge { nodes, cost, rival });
        self.clusters.merge(kept, absorbed);
        Merged { kept, absorbed, floor }
    }

    /// A listed node, other than the partner, that was just as cheap when it was listed.
    fn rival(&self, slot: u32, partner: u32, cost: f64) -> Option<u32> {
        let partner = self.slots.nodes[partner as usize];
        shortlist::listed(self.lists.of(slot))
            .take_while(|entry| entry.cost <= cost * (1.0 + TIE_TOLERANCE))
            .find(|entry| entry.node != partner)
            .map(|entry| entry.node)
    }

    /// Gives each new cluster a shortlist made from those of its parts.
    fn combine_shortlists(&mut self, merged: &[Merged]) -> Result<()> {
        self.make_lists(merged.len(), 2 * self.lists.width, |this, at, list| {
            let Merged { kept, absorbed, floor } = merged[at];
            list.fill(Entry::floor(floor));
            for part in [kept, absorbed] {
                for entry in shortlist::listed(this.lists.of(part)) {
                    this.slots.relist(this.clusters, list, kept, entry.slot);
                }
            }
        })?;
        self.lists.replace(merged.iter().map(|merged| merged.kept), &self.scratch);
        Ok(())
    }
}

/// `Vec::retain` without a branch, for conditions that hold about half of the time.
#[inline]
fn retain(slots: &mut Vec<u32>, keep: impl Fn(u32) -> bool) {
    let mut kept = 0;
    for at in 0..slots.len() {
        let slot = slots[at];
        slots[kept] = slot;
        kept += usize::from(keep(slot));
    }
    slots.truncate(kept);
}
