//! A spanning tree (Borůvka 1926) of any source, by lists of neighbors.
//!
//! Each point lists its nearest points in other components. A component takes its cheapest edge
//! once no member's floor is below it. When too few can, the lists are made afresh: by the index,
//! for only the points that need it, or else by a pass over all pairs.

use super::Edge;
use crate::Result;
use crate::distance::Source;
use crate::hierarchy::forest::Forest;
use crate::hierarchy::nearest::{index_of, list_all_pairs};
use crate::hierarchy::sets::DisjointSets;
use crate::hierarchy::shortlist::{self, Entry, Shortlists};
use crate::neighbors::{Index, Scope};
use crate::runtime::Context;

/// One in this many points searches first, to find bounds that make the others' searches short.
const SCOUT_EVERY: usize = 32;

const SLOTS_PER_TASK: usize = 8192;

/// What the lists of a component's points say of the ways out of it.
#[derive(Clone, Copy)]
struct Exit {
    cheapest: Edge,
    /// The slot that the cheapest edge leads to.
    target: u32,
    /// No edge costs less, listed or not.
    bound: f64,
}

impl Exit {
    const UNKNOWN: Self = Self { cheapest: Edge::NONE, target: 0, bound: f64::INFINITY };

    #[inline]
    fn note(&mut self, forest: &Forest, slot: u32, first: &Entry) {
        self.bound = self.bound.min(first.cost);
        if !first.is_floor() && first.cost <= self.cheapest.cost() {
            self.offer(
                Edge::new(first.cost, forest.rank(slot), forest.rank(first.slot)),
                first.slot,
            );
        }
    }

    #[inline]
    fn offer(&mut self, edge: Edge, target: u32) {
        if edge < self.cheapest {
            (self.cheapest, self.target) = (edge, target);
        }
    }
}

pub(super) fn span(context: &Context, source: &Source, points: &[u32]) -> Result<Vec<Edge>> {
    let count = source.count();
    let (index, places) = index_of(context, source, false)?.unzip();
    let forest = Forest::new(match places {
        Some(places) => places.iter().map(|&place| points[place as usize]).collect(),
        None => points.to_vec(),
    });
    // The index can search again for a few points, where a pass is for them all.
    let width = if index.is_some() { 4 } else { 8 };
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
    // The index measures in a space of its own, which only ranks pairs as the source does.
    if let Some((index, pairs)) = index.as_ref().zip(source.pairs()) {
        for edge in &mut spanning.edges {
            let [a, b] = edge.points();
            let square = edge.cost() * index.unit() * index.unit();
            *edge = Edge::new(pairs.at_squared_distance(square), a, b);
        }
    }
    Ok(spanning.edges)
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
            exit.offer(run.cheapest, run.target);
        }
        Ok(())
    }

    /// Adds each component's cheapest edge where it is proven. Says whether to do so again.
    fn join_proven(&mut self) -> Result<bool> {
        let before = self.exits.len();
        let is_proven = |exit: &Exit| exit.cheapest.cost() <= exit.bound && exit.bound.is_finite();
        let mut sets = DisjointSets::new(before);
        // Tied edges can close a cycle. Any of them will do, and the last is left out.
        for (exit, own) in self.exits.iter().zip(0..).filter(|(exit, _)| is_proven(exit)) {
            if sets.join([own, self.components[exit.target as usize]]).is_some() {
                self.edges.push(exit.cheapest);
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
        let measure =
            |slot, others: &[u32], costs: &mut [f64]| index.squared_distances(slot, others, costs);
        if self.edges.is_empty() {
            let slots: Vec<u32> = (0..count).collect();
            return self.lists.search(context, index, &Scope::All, forest, &slots, measure);
        }
        let mut sizes = vec![0; self.exits.len()];
        components.iter().for_each(|&component| sizes[component as usize] += 1);
        // A component of most of the points need not search, since the others will reach it.
        let idle = sizes.iter().position(|&size| 2 * size > count);
        let node_groups = index.node_groups(components);
        for every in [SCOUT_EVERY, 1] {
            let limit = |slot: u32| self.exits[components[slot as usize] as usize].cheapest.cost();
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
            found.search(context, index, &scope, forest, &queries, measure)?;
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
