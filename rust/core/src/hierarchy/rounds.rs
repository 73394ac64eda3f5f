//! Agglomeration in rounds: every pair of mutual nearest neighbors merges at once.
//!
//! This gives a tree that merging the cheapest pair step by step could give, for any linkage that
//! is reducible: no merge of mutual neighbors brings them closer to a third cluster than the nearer
//! of the two was. For the same reason a shortlist's floor, and the cost in a stale entry, stay
//! lower bounds. A cluster is *settled* when the first entry of its list is current.
//!
//! Chains and hubs allow few merges a round and unsettle many clusters with each. So a round
//! settles only as many clusters as the last one's merges pay for, plus the tip of one
//! nearest-neighbor chain. That chain grows or merges at least every other round, so any input
//! takes O(n) searches. Memory is linear.
//!
//! Every choice is made on exact costs and on ranks, never on slot numbers or timing.

use super::forest::Forest;
use super::shortlist::{self, Entry, Shortlists};
use crate::runtime::Context;
use crate::{Error, Result};

/// How many clusters may be settled for each merge of the round before.
const SETTLED_PER_MERGE: usize = 8;

/// Fewer searches than this wait for company, as long as there are merges to make.
const MIN_SEARCHES: usize = 32;

/// Roughly how many arithmetic steps a thread takes on at a time.
const STEPS_PER_TASK: usize = 1 << 14;

/// Merging from lists alone stops after this many refreshes for each cluster, which a hub can cause.
const MAX_REFRESHES: usize = 12;

/// About how much of the time goes to the first search, of every cluster.
const FIRST_SEARCH_SHARE: f64 = 0.4;

/// No shortlist is wider.
pub const MAX_WIDTH: usize = 48;

const NONE: u32 = u32::MAX;

/// Clusters in numbered slots, under a reducible linkage.
pub trait Reducible: Sync {
    /// Roughly how many arithmetic steps one cost takes.
    fn steps_per_cost(&self) -> usize;

    fn weight(&self, slot: u32) -> f64;

    /// The cost of a merge. The order of the two may change its rounding, and no more. A cost
    /// over `limit` may be given as any number over it.
    fn cost(&self, a: u32, b: u32, limit: f64) -> f64;

    /// Offers `others`, which differ, to a list that holds only its floor.
    #[inline]
    fn list(&self, _: &Context, forest: &Forest, slot: u32, others: &[u32], list: &mut [Entry]) {
        for &other in others {
            shortlist::offer(list, forest, slot, other, self.cost(slot, other, f64::INFINITY));
        }
    }

    /// A lower bound on the cost from the union of `pair` to any cluster that costs at least
    /// `floors` from its parts. `cost` is the pair's own.
    fn merged_floor(&self, pair: [u32; 2], floors: [f64; 2], cost: f64) -> f64;

    fn merge(&mut self, kept: u32, absorbed: u32, cost: f64) -> Result<()>;
}

/// Clusters whose nearest neighbors can be found at any time.
pub trait Searchable: Reducible {
    /// Reorders `queries` as it likes, and offers each one's list its cheapest partners.
    fn search(
        &mut self,
        context: &Context,
        forest: &Forest,
        queries: &mut [u32],
        lists: &mut Shortlists,
    ) -> Result<()>;
}

/// Merges all the clusters. The lists may be empty. The merges are not sorted by cost.
pub fn agglomerate(
    context: &Context,
    clusters: &mut impl Searchable,
    forest: &mut Forest,
    lists: Shortlists,
) -> Result<()> {
    let (mut budget, mut merged) = (forest.slots(), 0);
    let mut rounds = Rounds::new(context, clusters, forest, lists);
    let mut queries = Vec::new();
    while rounds.forest.clusters() > 1 {
        let mut chosen = rounds.choose(budget, merged == 0);
        rounds.refresh(&mut chosen)?;
        queries.append(&mut chosen);
        if queries.len() >= MIN_SEARCHES || merged == 0 {
            queries.retain(|&slot| rounds.forest.is_live(slot));
            rounds.search(&mut queries)?;
            queries.clear();
        }
        merged = rounds.merge_mutual_neighbors()?;
        budget = if merged == 0 { MIN_SEARCHES / 2 } else { SETTLED_PER_MERGE * merged };
    }
    Ok(())
}

/// Makes the merges that the given lists are enough to prove, with no search.
pub fn merge_listed(
    context: &Context,
    clusters: &mut impl Reducible,
    forest: &mut Forest,
    lists: Shortlists,
) -> Result<()> {
    let mut allowance = MAX_REFRESHES * forest.slots();
    let mut rounds = Rounds::new(context, clusters, forest, lists);
    while rounds.unsettled.len() <= allowance && !rounds.unsettled.is_empty() {
        allowance -= rounds.unsettled.len();
        let mut chosen = rounds.choose(usize::MAX, false);
        rounds.refresh(&mut chosen)?;
        // These have run out of neighbors, but a partner can still claim one and renew its list.
        chosen.into_iter().for_each(|slot| rounds.is_waiting[slot as usize] = false);
        rounds.merge_mutual_neighbors()?;
    }
    Ok(())
}

/// For each slot, a linked list of the clusters that have settled on it.
struct Followers {
    first: Vec<u32>,
    /// A follower, and the next link.
    links: Vec<(u32, u32)>,
}

struct Rounds<'a, C> {
    context: &'a Context,
    clusters: &'a mut C,
    forest: &'a mut Forest,
    lists: Shortlists,
    /// New shortlists, which threads fill side by side before they are copied into place.
    made: Shortlists,
    /// The clusters that wait to be settled. Some may have merged meanwhile.
    unsettled: Vec<u32>,
    is_waiting: Vec<bool>,
    /// All false, but while claims are being accepted.
    is_taken: Vec<bool>,
    /// The clusters settled since merges were last looked for.
    claimants: Vec<u32>,
    followers: Followers,
    /// Each slot's nearest neighbor is the next, as far as they are still settled.
    chain: Vec<u32>,
    /// Every slot, in the order of rank, for starting the chain.
    chain_starts: Vec<u32>,
}

impl<'a, C: Reducible> Rounds<'a, C> {
    fn new(
        context: &'a Context,
        clusters: &'a mut C,
        forest: &'a mut Forest,
        lists: Shortlists,
    ) -> Self {
        let count = forest.slots();
        Self {
            context,
            clusters,
            forest,
            made: Shortlists::new(0, lists.width, 0.0),
            lists,
            unsettled: (0..count as u32).collect(),
            is_waiting: vec![true; count],
            is_taken: vec![false; count],
            claimants: Vec::new(),
            followers: Followers { first: vec![NONE; count], links: Vec::with_capacity(2 * count) },
            chain: Vec::new(),
            chain_starts: Vec::new(),
        }
    }

    /// The share of the work that is done. What is left is about quadratic in the clusters left.
    fn done(&self) -> f64 {
        let left = self.forest.clusters() as f64 / self.forest.slots() as f64;
        if left == 1.0 { 0.0 } else { 1.0 - (1.0 - FIRST_SEARCH_SHARE) * left * left }
    }

    fn is_settled(&self, slot: u32) -> bool {
        self.lists.first(slot).is_current(self.forest)
    }

    /// Whether the cluster is settled, and its neighbor has no cheaper partner.
    fn can_merge(&self, slot: u32) -> bool {
        let nearest = self.lists.first(slot);
        nearest.is_current(self.forest) && nearest.cost <= self.lists.first(nearest.slot).cost
    }

    /// Takes the waiting clusters with the lowest bounds, up to the budget, and the chain's tip.
    fn choose(&mut self, budget: usize, is_stalled: bool) -> Vec<u32> {
        let mut waiting = std::mem::take(&mut self.unsettled);
        waiting.retain(|&slot| self.forest.is_live(slot));
        if waiting.len() > budget || (is_stalled && waiting.len() < self.forest.slots()) {
            let tip = self.extend_chain();
            if self.is_settled(tip) {
                self.claimants.push(tip);
            }
            if waiting.len() > budget {
                waiting.select_nth_unstable_by_key(budget, |&slot| {
                    (slot != tip, self.lists.first(slot).cost.to_bits(), self.forest.rank(slot))
                });
                self.unsettled = waiting;
                return self.unsettled.drain(..=budget).collect();
            }
        }
        waiting
    }

    /// Follows nearest neighbors to a cluster that is unsettled or can merge.
    fn extend_chain(&mut self) -> u32 {
        if self.chain_starts.is_empty() {
            self.chain_starts.extend(self.forest.live());
            self.chain_starts.sort_unstable_by_key(|&slot| self.forest.rank(slot));
        }
        for stack in [&mut self.chain, &mut self.chain_starts] {
            while stack.pop_if(|slot| !self.forest.is_live(*slot)).is_some() {}
        }
        let mut tip = self.chain.pop().unwrap_or(self.chain_starts[self.chain_starts.len() - 1]);
        while self.is_settled(tip) && !self.can_merge(tip) {
            self.chain.push(tip);
            tip = self.lists.first(tip).slot;
        }
        self.chain.push(tip);
        tip
    }

    /// Files a cluster by the state of its new list, and says whether it is settled.
    fn file(&mut self, slot: u32) -> bool {
        let nearest = *self.lists.first(slot);
        if !nearest.is_floor() {
            let first = &mut self.followers.first[nearest.slot as usize];
            let next = std::mem::replace(first, self.followers.links.len() as u32);
            self.followers.links.push((slot, next));
            self.claimants.push(slot);
            self.is_waiting[slot as usize] = false;
        }
        !nearest.is_floor()
    }

    fn wait(&mut self, slot: u32) {
        if !std::mem::replace(&mut self.is_waiting[slot as usize], true) {
            self.unsettled.push(slot);
        }
    }

    /// Makes a new list for each of `slots` in parallel, each for about `costs` costs' work.
    fn remake_lists(
        &mut self,
        slots: &[u32],
        costs: usize,
        make: impl Fn(&Self, usize, &mut [Entry]) + Sync,
    ) -> Result<()> {
        let width = self.lists.width;
        let mut entries = std::mem::take(&mut self.made.entries);
        entries.resize(slots.len() * width, Entry::floor(0.0));
        let per_task = STEPS_PER_TASK.div_ceil(costs * self.clusters.steps_per_cost());
        self.context.for_chunks(&mut entries, per_task * width, |start, lists| {
            for (list, at) in lists.chunks_exact_mut(width).zip(start / width..) {
                make(self, at, list);
            }
        })?;
        self.made.entries = entries;
        self.lists.replace(slots, &self.made);
        Ok(())
    }

    /// Lists the cluster that now holds `former`, unless it is `slot` or is listed already.
    #[inline]
    fn relist(&self, list: &mut [Entry], slot: u32, former: u32) {
        let other = self.forest.owner(former);
        let node = self.forest.node(other);
        if !list.iter().fold(other == slot, |seen, entry| seen | (entry.node == node)) {
            let cost = self.clusters.cost(slot, other, list[list.len() - 1].cost);
            shortlist::offer(list, self.forest, slot, other, cost);
        }
    }

    /// Offers the empty list of a pair that has just merged all that either of the two had listed.
    #[inline]
    fn inherit(&self, list: &mut [Entry], pair: [u32; 2]) {
        let (mut owners, mut count) = ([pair[0]; 2 * MAX_WIDTH], 1);
        for entry in pair.into_iter().flat_map(|part| self.lists.listed(part)) {
            let other = self.forest.owner(entry.slot);
            let is_seen =
                owners[..count].iter().fold(false, |seen, &owner| seen | (owner == other));
            owners[count] = other;
            count += usize::from(!is_seen);
        }
        self.clusters.list(self.context, self.forest, pair[0], &owners[1..count], list);
    }

    /// Settles those that their shortlists can, and leaves the others in `chosen`.
    fn refresh(&mut self, chosen: &mut Vec<u32>) -> Result<()> {
        let stale: Vec<u32> =
            chosen.iter().copied().filter(|&slot| !self.lists.first(slot).is_floor()).collect();
        self.remake_lists(&stale, 3, |this, at, list| {
            list.copy_from_slice(this.lists.of(stale[at]));
            while !list[0].is_floor() && !list[0].is_current(this.forest) {
                let former = list[0].slot;
                shortlist::remove_first(list);
                this.relist(list, stale[at], former);
            }
        })?;
        chosen.retain(|&slot| !self.file(slot));
        Ok(())
    }

    fn search(&mut self, queries: &mut [u32]) -> Result<()>
    where
        C: Searchable,
    {
        if queries.is_empty() {
            return Ok(());
        }
        self.made.reset(queries.len());
        let done = self.done();
        let search = || self.clusters.search(self.context, self.forest, queries, &mut self.made);
        self.context.phase(done..if done == 0.0 { FIRST_SEARCH_SHARE } else { done }, search)?;
        self.lists.replace(queries, &self.made);
        for &slot in &*queries {
            // Only a cost that is not a number can leave a search empty-handed.
            if !self.file(slot) {
                return Err(Error::overflow());
            }
        }
        Ok(())
    }

    /// The newly settled clusters that can merge with their nearest neighbors, each cluster in one
    /// pair at most. Under ties several can claim one partner, and the priority says who gets it.
    fn accept_claims(&mut self) -> Vec<u32> {
        let mut claims = Vec::with_capacity(self.claimants.len());
        for &slot in self.claimants.iter().filter(|&&slot| self.can_merge(slot)) {
            let other = self.lists.first(slot).slot;
            claims.push((self.forest.priority(slot, other), [slot, other]));
        }
        self.claimants.clear();
        self.context.sort(&mut claims, Ord::cmp);
        claims.retain(|(_, pair)| {
            let is_free = pair.iter().all(|&slot| !self.is_taken[slot as usize]);
            pair.iter().for_each(|&slot| self.is_taken[slot as usize] |= is_free);
            is_free
        });
        claims
            .iter()
            .flat_map(|(_, pair)| pair)
            .for_each(|&slot| self.is_taken[slot as usize] = false);
        claims.into_iter().map(|(_, [slot, _])| slot).collect()
    }

    /// Makes every merge that the newly settled clusters allow, and counts them.
    fn merge_mutual_neighbors(&mut self) -> Result<usize> {
        // The work goes in the order of the slots, which is that of memory. Only the record of the
        // merges must follow their priority.
        let mut turns: Vec<(u32, u32)> = self.accept_claims().into_iter().zip(0..).collect();
        self.context.sort(&mut turns, Ord::cmp);
        let mut records = vec![([0; 2], 0.0, None); turns.len()];
        let mut parts = Vec::with_capacity(turns.len());
        for (slot, turn) in turns {
            let Entry { cost, slot: other, .. } = *self.lists.first(slot);
            let size = |slot: u32| (self.clusters.weight(slot), self.forest.rank(slot));
            let pair = if size(slot) > size(other) { [slot, other] } else { [other, slot] };
            let floors = [self.lists.floor(pair[0]), self.lists.floor(pair[1])];
            parts.push((pair, self.clusters.merged_floor(pair, floors, cost)));
            records[turn as usize] = (pair, cost, self.lists.rival(self.forest, pair, cost));
            self.clusters.merge(pair[0], pair[1], cost)?;
        }
        let first_new = self.forest.next_node();
        for ([kept, absorbed], cost, rival) in records {
            self.forest.merge(kept, absorbed, cost, rival);
        }

        let kept: Vec<u32> = parts.iter().map(|(pair, _)| pair[0]).collect();
        for slot in parts.iter().flat_map(|(pair, _)| *pair) {
            let mut link = std::mem::replace(&mut self.followers.first[slot as usize], NONE);
            while let Some(&(follower, next)) = self.followers.links.get(link as usize) {
                if self.forest.node(follower) < first_new && !self.is_settled(follower) {
                    self.wait(follower);
                }
                link = next;
            }
        }
        self.remake_lists(&kept, 2 * self.lists.width, |this, at, list| {
            let (pair, floor) = parts[at];
            list.fill(Entry::floor(floor));
            this.inherit(list, pair);
        })?;
        kept.iter().for_each(|&slot| self.wait(slot));
        Ok(kept.len())
    }
}
