//! Single linkage, as a minimum spanning tree (Borůvka 1926), with no distance matrix.
//!
//! Each point lists its nearest points in other components. A component takes its cheapest edge
//! once no member's floor is below it. When too few can, the lists are made afresh: by the index,
//! for only the points that need it, or else by a pass over all pairs.

use super::forest::{Forest, Merge};
use super::nearest::{index_of, list_all_pairs};
use super::shortlist::{self, Entry, Shortlists};
use crate::Result;
use crate::distance::Source;
use crate::neighbors::{Index, Scope};
use crate::runtime::Context;

/// One in this many points searches first, to find bounds that make the others' searches short.
const SCOUT_EVERY: u32 = 32;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct Edge {
    cost: f64,
    /// Settles ties.
    order: u64,
    slots: [u32; 2],
}

const NO_EDGE: Edge = Edge { cost: f64::INFINITY, order: u64::MAX, slots: [0, 0] };

/// The merges in order. `points` has the number of each of the source's points.
pub fn merge_single(context: &Context, source: &Source, points: &[u32]) -> Result<Vec<Merge>> {
    let count = source.count();
    let (index, places) = index_of(context, source)?.unzip();
    let place = |slot: u32| places.as_ref().map_or(slot, |places| places[slot as usize]) as usize;
    let mut forest = Forest::new((0..count as u32).map(|slot| points[place(slot)]).collect());

    // In few columns a search is cheap, and little of it is worth keeping.
    let width = if index.as_ref().is_some_and(|index| index.dims() < 5) { 3 } else { 8 };
    let mut spanning = Spanning {
        forest: &forest,
        lists: Shortlists::new(count, width, 0.0),
        sets: DisjointSets::new(count),
        components: (0..count as u32).collect(),
        cheapest: vec![NO_EDGE; count],
        edges: Vec::with_capacity(count - 1),
    };
    while spanning.edges.len() < count - 1 {
        let done = (spanning.edges.len() as f64 / count as f64).powi(4);
        context.phase(done..(1.0 + done) / 2.0, || match &index {
            Some(index) => spanning.search(context, index),
            None => spanning.pass(context, source),
        })?;
        loop {
            let before = count - spanning.edges.len();
            if spanning.join_proven() * 8 < before || spanning.edges.len() == count - 1 {
                break;
            }
            context.check()?;
        }
    }

    let mut edges = spanning.edges;
    context.sort(&mut edges, |a, b| (a.cost.to_bits(), a.order).cmp(&(b.cost.to_bits(), b.order)));
    // The index measures in a space of its own, which only ranks pairs as the source does.
    let costs = context.map(edges.len(), 4096, |at| match (edges[at], &index) {
        (Edge { slots: [a, b], .. }, Some(_)) => source.distance(place(a), place(b)),
        (Edge { cost, .. }, None) => cost,
    })?;
    let mut sets = DisjointSets::new(count);
    for (edge, cost) in edges.iter().zip(costs) {
        let [kept, absorbed] = sets.join(edge.slots).expect("a spanning tree has no cycle");
        forest.merge(kept, absorbed, cost, None);
    }
    Ok(forest.merges)
}

struct Spanning<'a> {
    /// Only for the points' ranks: nothing merges in it yet.
    forest: &'a Forest,
    lists: Shortlists,
    sets: DisjointSets,
    /// The slot that stands for each slot's component.
    components: Vec<u32>,
    /// The cheapest edge known to leave each component.
    cheapest: Vec<Edge>,
    edges: Vec<Edge>,
}

impl Spanning<'_> {
    /// Drops the slot's neighbors that are in its component, and notes the edge to the next.
    #[inline]
    fn note_edge(&mut self, slot: u32) {
        let (component, list) = (self.components[slot as usize], self.lists.of_mut(slot));
        while self.components.get(list[0].slot as usize) == Some(&component) {
            shortlist::remove_first(list);
        }
        let Entry { cost, slot: other, .. } = list[0];
        if !list[0].is_floor() && cost <= self.cheapest[component as usize].cost {
            let order = self.forest.priority(slot, other);
            let edge = Edge { cost, order, slots: [slot, other] };
            if edge < self.cheapest[component as usize] {
                self.cheapest[component as usize] = edge;
            }
        }
    }

    /// Whether the slot might have an edge cheaper than its component's cheapest.
    fn is_in_doubt(&self, slot: u32) -> bool {
        self.lists.first(slot).cost < self.cheapest[self.components[slot as usize] as usize].cost
    }

    /// Adds each component's cheapest edge where it is proven, and counts those added.
    fn join_proven(&mut self) -> usize {
        let slots = 0..self.components.len() as u32;
        for slot in slots.clone() {
            if self.is_in_doubt(slot) {
                self.cheapest[self.components[slot as usize] as usize] = NO_EDGE;
            }
        }
        let mut proven: Vec<Edge> =
            self.cheapest.iter().copied().filter(|edge| *edge != NO_EDGE).collect();
        // Tied edges can close a cycle, and this order says which one is left out.
        proven.sort_unstable_by_key(|edge| edge.order);
        let before = self.edges.len();
        self.edges.extend(proven.into_iter().filter(|edge| self.sets.join(edge.slots).is_some()));

        self.components.iter_mut().for_each(|component| *component = self.sets.find(*component));
        self.cheapest.fill(NO_EDGE);
        slots.for_each(|slot| self.note_edge(slot));
        self.edges.len() - before
    }

    fn pass(&mut self, context: &Context, source: &Source) -> Result<()> {
        let components = &self.components;
        self.lists = list_all_pairs(
            context,
            source,
            self.forest,
            self.lists.width,
            #[inline(always)]
            |row, first, costs| {
                for (cost, &other) in costs.iter_mut().zip(&components[first..]) {
                    *cost = if other == components[row] { f64::NAN } else { *cost };
                }
            },
        )?;
        (0..components.len() as u32).for_each(|slot| self.note_edge(slot));
        Ok(())
    }

    fn search(&mut self, context: &Context, index: &Index) -> Result<()> {
        let (count, width, is_first) =
            (self.components.len(), self.lists.width, self.edges.is_empty());
        // The largest component need not search, since the others will reach it.
        let roots = (0..count as u32).filter(|&slot| self.components[slot as usize] == slot);
        let largest = roots.map(|root| self.sets.size(root)).max().filter(|&size| 2 * size > count);
        let mut found = Shortlists::new(0, width, 0.0);
        for every in if is_first { &[1][..] } else { &[SCOUT_EVERY, 1] } {
            let is_wanted = |&slot: &u32| {
                self.is_in_doubt(slot)
                    && self.forest.rank(slot).is_multiple_of(*every)
                    && Some(self.sets.size(self.components[slot as usize])) != largest
            };
            let queries: Vec<u32> = (0..count as u32).filter(is_wanted).collect();
            let limit = |slot: u32| self.cheapest[self.components[slot as usize] as usize].cost;
            found.entries.clear();
            for &slot in &queries {
                found.entries.extend(std::iter::repeat_n(Entry::floor(limit(slot)), width));
            }
            let scope = if is_first { Scope::All } else { index.outside(&self.components, &limit) };
            index.search(
                context,
                &scope,
                &queries,
                width,
                &mut found.entries,
                #[inline(always)]
                |list, a, b| {
                    shortlist::offer(list, self.forest, a, b, index.squared_distance(a, b));
                },
            )?;
            self.lists.replace(&queries, &found);
            queries.into_iter().for_each(|slot| self.note_edge(slot));
        }
        Ok(())
    }
}

/// Union-find, by size and with path halving.
struct DisjointSets {
    parents: Vec<u32>,
    sizes: Vec<u32>,
}

impl DisjointSets {
    fn new(count: usize) -> Self {
        Self { parents: (0..count as u32).collect(), sizes: vec![1; count] }
    }

    fn size(&self, root: u32) -> usize {
        self.sizes[root as usize] as usize
    }

    fn find(&mut self, mut member: u32) -> u32 {
        while self.parents[member as usize] != member {
            let grandparent = self.parents[self.parents[member as usize] as usize];
            self.parents[member as usize] = grandparent;
            member = grandparent;
        }
        member
    }

    /// Returns the root that is kept and the one that is not, or nothing if they were one set.
    fn join(&mut self, [a, b]: [u32; 2]) -> Option<[u32; 2]> {
        let (a, b) = (self.find(a), self.find(b));
        let [kept, absorbed] = if self.size(a) >= self.size(b) { [a, b] } else { [b, a] };
        (a != b).then(|| {
            self.parents[absorbed as usize] = kept;
            self.sizes[kept as usize] += self.sizes[absorbed as usize];
            [kept, absorbed]
        })
    }
}
