//! Single linkage, as a minimum spanning tree (Borůvka 1926), with no distance matrix.
//!
//! Each point lists its nearest points in other components. A component takes its cheapest edge
//! once no member's floor is below it. When too few can, the lists are made afresh: by the index,
//! for only the points that need it, or else by a pass over all pairs.

use super::forest::{Forest, Merge};
use super::nearest::{index_of, list_all_pairs};
use super::sets::DisjointSets;
use super::shortlist::{self, Entry, Shortlists};
use crate::Result;
use crate::distance::Source;
use crate::neighbors::{Index, Scope};
use crate::runtime::Context;

/// One in this many points searches first, to find bounds that make the others' searches short.
const SCOUT_EVERY: usize = 32;

const SLOTS_PER_TASK: usize = 8192;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct Edge {
    cost: f64,
    /// Settles ties.
    order: u64,
    slots: [u32; 2],
}

/// What the lists of a component's points say of the ways out of it.
#[derive(Clone, Copy)]
struct Exit {
    cheapest: Edge,
    /// No edge costs less, listed or not.
    bound: f64,
}

impl Exit {
    const UNKNOWN: Self = Self {
        cheapest: Edge { cost: f64::INFINITY, order: u64::MAX, slots: [0, 0] },
        bound: f64::INFINITY,
    };

    #[inline]
    fn note(&mut self, forest: &Forest, slot: u32, first: &Entry) {
        self.bound = self.bound.min(first.cost);
        if !first.is_floor() && first.cost <= self.cheapest.cost {
            let order = forest.priority(slot, first.slot);
            self.offer(Edge { cost: first.cost, order, slots: [slot, first.slot] });
        }
    }

    #[inline]
    fn offer(&mut self, edge: Edge) {
        if edge < self.cheapest {
            self.cheapest = edge;
        }
    }
}

/// The merges in order. `points` has the number of each of the source's points.
pub fn merge_single(context: &Context, source: &Source, points: &[u32]) -> Result<Vec<Merge>> {
    let count = source.count();
    let (index, places) = index_of(context, source)?.unzip();
    let mut forest = Forest::new(match places {
        Some(places) => places.iter().map(|&place| points[place as usize]).collect(),
        None => points.to_vec(),
    });
    // In few columns a search is cheap, and little of it is worth keeping.
    let width = if index.as_ref().is_some_and(|index| index.dims() < 5) { 4 } else { 8 };
    let mut spanning = Spanning {
        context,
        forest: &forest,
        lists: Shortlists::new(count, width, f64::INFINITY),
        components: (0..count as u32).collect(),
        exits: vec![Exit::UNKNOWN; count],
        edges: Vec::with_capacity(count - 1),
    };
    while spanning.exits.len() > 1 {
        let done = (spanning.edges.len() as f64 / count as f64).powi(4);
        context.phase(done..(1.0 + done) / 2.0, || match &index {
            Some(index) => spanning.search(index),
            None => spanning.pass(source),
        })?;
        spanning.find_exits()?;
        while spanning.join_proven()? {}
    }

    let mut edges = spanning.edges;
    context.sort(&mut edges, |a, b| (a.cost.to_bits(), a.order).cmp(&(b.cost.to_bits(), b.order)));
    let mut sets = DisjointSets::new(count);
    for Edge { cost, slots, .. } in edges {
        let [kept, absorbed] = sets.join(slots).expect("a spanning tree has no cycle");
        // The index measures in a space of its own, which only ranks pairs as the source does.
        let cost = index.as_ref().zip(source.pairs()).map_or(cost, |(index, pairs)| {
            pairs.at_squared_distance(cost * index.unit() * index.unit())
        });
        forest.merge(kept, absorbed, cost, None);
    }
    Ok(forest.merges)
}

struct Spanning<'a> {
    context: &'a Context,
    /// Only for the points' ranks: nothing merges in it yet.
    forest: &'a Forest,
    lists: Shortlists,
    /// Each slot's component. They are numbered from 0, without gaps.
    components: Vec<u32>,
    /// One for each component.
    exits: Vec<Exit>,
    edges: Vec<Edge>,
}

impl Spanning<'_> {
    /// Drops the neighbors that are in a slot's own component, and sums up what is left.
    fn find_exits(&mut self) -> Result<()> {
        let (forest, components, width) = (self.forest, &self.components, self.lists.width);
        let chunks = self.lists.entries.chunks_mut(SLOTS_PER_TASK * width);
        let mut tasks: Vec<_> = chunks.map(|lists| (lists, Vec::new())).collect();
        self.context.for_chunks(&mut tasks, 1, |at, task| {
            let (lists, runs) = &mut task[0];
            // Neighboring slots are often in one component.
            for (list, slot) in lists.chunks_exact_mut(width).zip(at * SLOTS_PER_TASK..) {
                let component = components[slot];
                while components.get(list[0].slot as usize) == Some(&component) {
                    shortlist::remove_first(list);
                }
                if runs.last().is_none_or(|&(last, _)| last != component) {
                    runs.push((component, Exit::UNKNOWN));
                }
                let last = runs.len() - 1;
                runs[last].1.note(forest, slot as u32, &list[0]);
            }
        })?;
        self.exits.fill(Exit::UNKNOWN);
        for (component, run) in tasks.into_iter().flat_map(|(_, runs)| runs) {
            let exit = &mut self.exits[component as usize];
            exit.bound = exit.bound.min(run.bound);
            exit.offer(run.cheapest);
        }
        Ok(())
    }

    /// Adds each component's cheapest edge where it is proven. Says whether to do so again.
    fn join_proven(&mut self) -> Result<bool> {
        let before = self.exits.len();
        let is_proven = |exit: &&Exit| exit.cheapest.cost <= exit.bound && exit.bound.is_finite();
        let mut sets = DisjointSets::new(before);
        // Tied edges can close a cycle. Any of them will do, and the last is left out.
        for edge in self.exits.iter().filter(is_proven).map(|exit| exit.cheapest) {
            if sets.join(edge.slots.map(|slot| self.components[slot as usize])).is_some() {
                self.edges.push(edge);
            }
        }
        let (numbers, after) = sets.numbers();
        self.components.iter_mut().for_each(|component| *component = numbers[*component as usize]);
        self.exits.truncate(after);
        self.find_exits()?;
        Ok(after > 1 && 4 * (before - after) > before)
    }

    fn pass(&mut self, source: &Source) -> Result<()> {
        let (components, width) = (&self.components, self.lists.width);
        self.lists = list_all_pairs(
            self.context,
            source,
            self.forest,
            width,
            #[inline(always)]
            |row, first, costs| {
                let own = components[row];
                for (cost, &other) in costs.iter_mut().zip(&components[first..]) {
                    *cost = if other == own { f64::NAN } else { *cost };
                }
            },
        )?;
        Ok(())
    }

    fn search(&mut self, index: &Index) -> Result<()> {
        let (context, forest, components) = (self.context, self.forest, &self.components);
        let (count, width) = (components.len() as u32, self.lists.width);
        let offer =
            |list: &mut _, a, b| shortlist::offer(list, forest, a, b, index.squared_distance(a, b));
        if self.edges.is_empty() {
            let slots: Vec<u32> = (0..count).collect();
            return index.search(
                context,
                &Scope::All,
                &slots,
                width,
                &mut self.lists.entries,
                offer,
            );
        }
        let mut sizes = vec![0; self.exits.len()];
        components.iter().for_each(|&component| sizes[component as usize] += 1);
        // A component of most of the points need not search, since the others will reach it.
        let idle = sizes.iter().position(|&size| 2 * size > count);
        let node_groups = index.node_groups(components);
        for every in [SCOUT_EVERY, 1] {
            let limit = |slot: u32| self.exits[components[slot as usize] as usize].cheapest.cost;
            let is_in_doubt = |&slot: &u32| {
                self.lists.first(slot).cost < limit(slot)
                    && Some(components[slot as usize] as usize) != idle
            };
            let queries: Vec<u32> = (0..count).step_by(every).filter(is_in_doubt).collect();
            let floors = queries
                .iter()
                .flat_map(|&slot| std::iter::repeat_n(Entry::floor(limit(slot)), width));
            let mut found = Shortlists { entries: floors.collect(), width };
            let scope =
                Scope::Outside { groups: components, node_groups: &node_groups, limit: &limit };
            index.search(context, &scope, &queries, width, &mut found.entries, offer)?;
            self.lists.replace(&queries, &found);
            for slot in queries {
                self.exits[components[slot as usize] as usize].note(
                    forest,
                    slot,
                    self.lists.first(slot),
                );
            }
        }
        Ok(())
    }
}
