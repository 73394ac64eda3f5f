//! A spanning tree of points in few columns (Borůvka 1926), by a tree of boxes.
//!
//! Here a search is so cheap that lists of neighbors would cost more to keep than they save. Each
//! round, a point that could still give its component's cheapest edge looks for its nearest point
//! outside. Threads share each component's bound, and skip only what is strictly beyond it. So the
//! least [`Edge`] is always found, and the tree does not depend on their timing.

use std::hint::select_unpredictable;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use fearless_simd::{Simd, dispatch, f64x8, prelude::*, u64x8};

use super::Edge;
use crate::Result;
use crate::distance::Rows;
use crate::hierarchy::sets::DisjointSets;
use crate::neighbors::{BoxTree, LEAF, NONE};
use crate::runtime::Context;

/// With more columns, boxes rule out too little.
pub const MAX_COLUMNS: usize = 5;

const VECTORS: usize = LEAF / 8;
const LEAVES_PER_TASK: usize = 32;

type Lanes<S> = [f64x8<S>; VECTORS];

/// What is known of each of a leaf's points.
struct Leaf {
    node: u32,
    /// No point of another component is at a lesser squared distance.
    reach: [f64; LEAF],
    /// The slot of the point that is at `reach`, for the lanes in `known`.
    nearest: [u32; LEAF],
    known: u32,
    /// The component of all its points, if they share one.
    component: u32,
}

/// The components of one round. They are numbered from 0, without gaps.
struct Components {
    /// As wide as the coordinates, so that one mask serves both. Padded as they are.
    of_slots: Vec<u64>,
    /// The component of all the points below each node, if they share one.
    of_nodes: Vec<u32>,
    /// The bits of the least squared distance yet found out of each.
    bounds: Vec<AtomicU64>,
    /// A component of most of the points need not search, since the others will reach it.
    idle: Option<u64>,
}

/// The edges, and the unit of their costs' square roots.
pub(super) fn span(context: &Context, points: Rows<f64>) -> Result<(Vec<Edge>, f64)> {
    let (tree, count) = (BoxTree::new(context, points)?, points.count());
    let new_leaf =
        |node| Leaf { node, reach: [0.0; LEAF], nearest: [0; LEAF], known: 0, component: NONE };
    let mut leaves: Vec<Leaf> = tree.leaves().map(new_leaf).collect();
    let mut components = Components {
        of_slots: (0..(count + LEAF) as u64).collect(),
        of_nodes: vec![NONE; tree.nodes.len()],
        bounds: (0..count).map(|_| AtomicU64::new(f64::MAX.to_bits())).collect(),
        idle: None,
    };
    let (mut edges, mut exits) = (Vec::with_capacity(count), Vec::new());
    while components.bounds.len() > 1 {
        context.for_chunks(&mut leaves, LEAVES_PER_TASK, |_, leaves| {
            dispatch!(context.level(), simd => {
                let mut search = Search::new(simd, &tree, &components);
                for leaf in leaves {
                    search.run(leaf);
                }
            });
        })?;
        let sets = components.join(&tree, &leaves, &mut exits, &mut edges);
        components.renumber(context, &tree, sets, &mut leaves)?;
        context.set_progress(1.0 - (components.bounds.len() as f64).log(count as f64));
    }
    Ok((edges, tree.unit))
}

/// The places of the bits that are set.
#[inline(always)]
fn ones(mut bits: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let at = (bits != 0).then_some(bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        at
    })
}

impl Components {
    #[inline(always)]
    fn bound(&self, slot: usize) -> f64 {
        f64::from_bits(self.bounds[self.of_slots[slot] as usize].load(Relaxed))
    }

    /// Returns the new bound. If two threads do this at once, it can stay higher than it might,
    /// which is harmless.
    #[inline(always)]
    fn tighten(&self, slot: usize, square: f64) -> f64 {
        let (bound, unshared) = (&self.bounds[self.of_slots[slot] as usize], &AtomicU64::new(0));
        let (old, new) = (bound.load(Relaxed), square.to_bits());
        // A needless write would take the cache line from the other threads.
        select_unpredictable(new < old, bound, unshared).store(new, Relaxed);
        f64::from_bits(old.min(new))
    }

    /// Joins each component to its nearest. `exits` is working space.
    fn join(
        &self,
        tree: &BoxTree,
        leaves: &[Leaf],
        exits: &mut Vec<(Edge, u32)>,
        edges: &mut Vec<Edge>,
    ) -> DisjointSets {
        exits.clear();
        exits.resize(self.bounds.len(), (Edge::NONE, NONE));
        for leaf in leaves {
            let start = tree.nodes[leaf.node as usize].start as usize;
            for lane in ones(leaf.known) {
                let (slot, other) = (start + lane, leaf.nearest[lane] as usize);
                let edge = Edge::new(leaf.reach[lane], tree.points[slot], tree.points[other]);
                let exit = &mut exits[self.of_slots[slot] as usize];
                let offer = (edge, self.of_slots[other] as u32);
                *exit = select_unpredictable(edge < exit.0, offer, *exit);
            }
        }
        let mut sets = DisjointSets::new(exits.len());
        for (&(edge, other), own) in exits.iter().zip(0..) {
            if self.idle != Some(own.into()) && sets.join([own, other]).is_some() {
                edges.push(edge);
            }
        }
        sets
    }

    /// Makes the sets the components, and forgets the neighbors that now lie inside.
    fn renumber(
        &mut self,
        context: &Context,
        tree: &BoxTree,
        sets: DisjointSets,
        leaves: &mut [Leaf],
    ) -> Result<()> {
        let ((numbers, count), slots) = (sets.numbers(), tree.points.len());
        context.for_chunks(&mut self.of_slots[..slots], 1 << 14, |_, components| {
            components.iter_mut().for_each(|own| *own = numbers[*own as usize].into());
        })?;
        self.bounds.truncate(count);
        self.bounds.iter_mut().for_each(|bound| *bound.get_mut() = f64::MAX.to_bits());
        context.for_chunks(leaves, 16 * LEAVES_PER_TASK, |_, leaves| {
            for leaf in leaves {
                let slots = tree.nodes[leaf.node as usize].slots();
                let own = &self.of_slots[slots.clone()];
                for lane in ones(leaf.known) {
                    let is_inside = own[lane] == self.of_slots[leaf.nearest[lane] as usize];
                    leaf.known ^= u32::from(is_inside) << lane;
                }
                for lane in ones(leaf.known) {
                    self.tighten(slots.start + lane, leaf.reach[lane]);
                }
                if leaf.component != NONE || own.iter().all(|&other| other == own[0]) {
                    leaf.component = own[0] as u32;
                }
            }
        })?;
        leaves.iter().for_each(|leaf| self.of_nodes[leaf.node as usize] = leaf.component);
        for (at, node) in tree.nodes.iter().enumerate().rev().filter(|(_, node)| !node.is_leaf()) {
            let [first, second] = [at + 1, node.second_child as usize].map(|at| self.of_nodes[at]);
            self.of_nodes[at] = if first == second { first } else { NONE };
        }
        let mut sample: Vec<u64> =
            self.of_slots[..slots].iter().copied().step_by(slots.div_ceil(64)).collect();
        sample.sort_unstable();
        let is_most = |run: &&[u64]| 2 * run.len() > sample.len();
        self.idle = sample.chunk_by(u64::eq).find(is_most).map(|run| run[0]);
        Ok(())
    }
}

/// The search from one leaf's points, one to a lane, outward through the tree.
struct Search<'a, S: Simd> {
    simd: S,
    tree: &'a BoxTree,
    components: &'a Components,
    /// The leaf's first slot.
    start: usize,
    /// How far each lane still looks. Below zero if it does not.
    limits: [f64; LEAF],
    /// No limit is greater.
    farthest: f64,
    /// The lanes whose `nearest` is at their `reach`, though a nearer point may exist.
    found: u32,
    stack: Vec<u32>,
}

impl<'a, S: Simd> Search<'a, S> {
    #[inline(always)]
    fn new(simd: S, tree: &'a BoxTree, components: &'a Components) -> Self {
        let stack = Vec::with_capacity(64);
        Self {
            simd,
            tree,
            components,
            start: 0,
            limits: [0.0; LEAF],
            farthest: 0.0,
            found: 0,
            stack,
        }
    }

    #[inline(always)]
    fn run(&mut self, leaf: &mut Leaf) {
        let (tree, components) = (self.tree, self.components);
        let slots = tree.nodes[leaf.node as usize].slots();
        if components.idle == Some(leaf.component.into()) {
            return;
        }
        (self.start, self.limits, self.found) = (slots.start, [-1.0; LEAF], 0);
        let mut active = 0;
        for (lane, slot) in slots.enumerate() {
            let bound = components.bound(slot);
            let is_active = (leaf.known >> lane & 1 == 0)
                & (leaf.reach[lane] <= bound)
                & (components.idle != Some(components.of_slots[slot]));
            self.limits[lane] = select_unpredictable(is_active, bound, -1.0);
            active |= u32::from(is_active) << lane;
        }
        if active == 0 {
            return;
        }
        if leaf.component == NONE {
            self.scan(leaf, self.start, active);
        }
        let mut below = leaf.node;
        self.farthest = self.farthest_limit();
        while below != 0 {
            self.stack.push(tree.sibling(below));
            while let Some(at) = self.stack.pop() {
                let (node, lanes) = (&tree.nodes[at as usize], self.in_reach(leaf, at));
                if lanes == 0 {
                } else if node.is_leaf() {
                    self.scan(leaf, node.start as usize, lanes);
                    self.farthest = self.farthest_limit();
                } else {
                    self.stack.extend(tree.farther_child_first(at, leaf.node));
                }
            }
            below = tree.nodes[below as usize].parent;
        }
        for lane in ones(active) {
            let is_nearest =
                (self.found >> lane & 1 == 1) & (leaf.reach[lane] == self.limits[lane]);
            leaf.known |= u32::from(is_nearest) << lane;
            leaf.reach[lane] = self.limits[lane];
        }
    }

    #[inline(always)]
    fn vectors(&self, values: &[f64]) -> Lanes<S> {
        let (values, mut vectors) = (&values[..LEAF], [f64x8::splat(self.simd, 0.0); VECTORS]);
        for (at, vector) in vectors.iter_mut().enumerate() {
            *vector = f64x8::from_slice(self.simd, &values[8 * at..][..8]);
        }
        vectors
    }

    /// The squares, with those of the slots in this component made infinite.
    #[inline(always)]
    fn outside(&self, mut squares: Lanes<S>, start: usize, component: u64) -> Lanes<S> {
        let components = &self.components.of_slots[start..][..LEAF];
        for (at, square) in squares.iter_mut().enumerate() {
            let is_own =
                u64x8::from_slice(self.simd, &components[8 * at..][..8]).simd_eq(component);
            *square = is_own.select(f64x8::splat(self.simd, f64::INFINITY), *square);
        }
        squares
    }

    #[inline(always)]
    fn at_most(squares: Lanes<S>, limits: Lanes<S>) -> u32 {
        let (simd, none) = (squares[0].simd, u64x8::splat(squares[0].simd, 0));
        let mut bits = none;
        for at in 0..VECTORS {
            let own = u64x8::from_fn(simd, |lane| 1 << (8 * at + lane));
            bits |= squares[at].simd_le(limits[at]).select(own, none);
        }
        bits.reduce_sum() as u32
    }

    #[inline(always)]
    fn farthest_limit(&self) -> f64 {
        let [a, b, c, d] = self.vectors(&self.limits);
        a.max(b).max(c.max(d)).reduce_max()
    }

    /// The lanes for which the node's box could hold a point of interest.
    #[inline(always)]
    fn in_reach(&self, leaf: &Leaf, node: u32) -> u32 {
        let component = self.components.of_nodes[node as usize];
        let is_own = (component != NONE) & (component == leaf.component);
        if is_own | (self.tree.square_between(leaf.node, node) > self.farthest) {
            return 0;
        }
        let mut squares = [f64x8::splat(self.simd, 0.0); VECTORS];
        for (column, &[low, high]) in self.tree.columns.iter().zip(self.tree.bounds(node)) {
            for (square, values) in squares.iter_mut().zip(self.vectors(&column[self.start..])) {
                let gap = values - values.max(low).min(high);
                *square += gap * gap;
            }
        }
        if component != NONE {
            squares = self.outside(squares, self.start, component.into());
        }
        Self::at_most(squares, self.vectors(&self.limits))
    }

    /// Offers these lanes the [`LEAF`] points from slot `first` on. Any past that leaf's end are
    /// points like the others, or padding at infinity.
    #[inline(always)]
    fn scan(&mut self, leaf: &mut Leaf, first: usize, lanes: u32) {
        let (tree, components) = (self.tree, self.components);
        for lane in ones(lanes) {
            let slot = self.start + lane;
            let mut squares = [f64x8::splat(self.simd, 0.0); VECTORS];
            for column in &tree.columns {
                for (square, values) in squares.iter_mut().zip(self.vectors(&column[first..])) {
                    let gap = values - column[slot];
                    *square += gap * gap;
                }
            }
            let squares @ [a, b, c, d] = self.outside(squares, first, components.of_slots[slot]);
            let least = a.min(b).min(c.min(d)).reduce_min();
            let ties = Self::at_most(squares, [f64x8::splat(self.simd, least); VECTORS]);
            let (mut nearest, earlier) = (first as u32 + ties.trailing_zeros(), leaf.nearest[lane]);
            let is_nearer = least <= self.limits[lane];
            let ties_earlier = (self.found >> lane & 1 == 1) & (leaf.reach[lane] == least);
            if is_nearer & ((ties_earlier & (earlier != nearest)) | (ties & (ties - 1) != 0)) {
                let edge =
                    |&other: &u32| Edge::new(least, tree.points[slot], tree.points[other as usize]);
                let tied =
                    ones(ties).map(|at| (first + at) as u32).chain(ties_earlier.then_some(earlier));
                nearest = tied.min_by_key(edge).unwrap_or(nearest);
            }
            // Without branches, the lanes' long waits for `least` overlap.
            leaf.nearest[lane] = select_unpredictable(is_nearer, nearest, earlier);
            leaf.reach[lane] = select_unpredictable(is_nearer, least, leaf.reach[lane]);
            self.found |= u32::from(is_nearer) << lane;
            let bound = components.tighten(slot, least);
            self.limits[lane] = f64::from_bits(self.limits[lane].to_bits().min(bound.to_bits()));
        }
    }
}
