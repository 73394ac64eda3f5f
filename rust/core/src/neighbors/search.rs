//! The search: a block of queries walks the index together, one to a SIMD lane.
//!
//! The cost of a pair is its squared distance over the sum of its inverse weights. Each query has a
//! limit on the costs that it wants, and enters only the nodes that could hold such a point. In many
//! columns even close queries need different leaves, so a leaf meets just those that entered it.

use fearless_simd::{Simd, dispatch, f32x8, f32x16, prelude::*, u32x16};

use super::candidates::{BLOCK, Candidates, Query};
use super::index::SCALE;
use super::node::{Node, PANEL, Row, blur, slack};
use super::partition::MAX_LEAF;
use super::{Index, Scope};
use crate::Result;
use crate::runtime::Context;

/// How many vectors of queries a block has.
const RUNS: usize = BLOCK / PANEL;

/// The most queries that meet a panel at once, at any SIMD level.
const MAX_TILE: usize = 8;

impl Index {
    /// Puts queries in the order that makes [`Self::search`] fastest: near ones together.
    pub fn arrange(&self, queries: &mut [u32]) {
        queries.sort_by_key(|&slot| self.leaf_of(slot));
    }

    /// Calls `offer(result, query, others)` with slots in scope that include the query's `keep`
    /// cheapest and all that tie with them. `results` has an equal share for each query.
    pub fn search<T: Send>(
        &self,
        context: &Context,
        scope: &Scope,
        queries: &[u32],
        keep: usize,
        results: &mut [T],
        offer: impl Fn(&mut [T], u32, &[u32]) + Sync,
    ) -> Result<()> {
        let share = results.len() / queries.len().max(1);
        // A few queries are spread over the threads even if that leaves lanes empty.
        let even = queries.len().div_ceil(2 * context.threads() - 1).next_multiple_of(PANEL);
        let per_task = even.min(BLOCK * (16 / self.dims()).clamp(1, 4));
        let progress = context.counter(queries.len());
        context.for_chunks(results, per_task * share, |start, results| {
            let queries = &queries[start / share..][..results.len() / share];
            let mut block = Block::new(self, scope, keep);
            for (queries, results) in queries.chunks(BLOCK).zip(results.chunks_mut(BLOCK * share)) {
                block.search(context, queries);
                let lanes = results.chunks_mut(share).zip(queries).zip(block.found.by_lane());
                lanes.for_each(|((result, &query), others)| offer(result, query, others));
            }
            progress.add(queries.len());
        })
    }
}

/// A bit for each lane of a block.
type Lanes = u64;

struct Block<'a> {
    index: &'a Index,
    scope: &'a Scope<'a>,
    slack: f32,
    /// For each run of queries, a row for each column. A coordinate is a rounded part and a
    /// remainder, so that offsets from a leaf's center are accurate even far from the origin.
    coarse: Vec<Row>,
    fine: Vec<Row>,
    /// No query's remainders are longer.
    remainders: [f32; BLOCK],
    /// Offsets from the center that was last measured from, and their squared lengths.
    offsets: Vec<Row>,
    squares: [f32; BLOCK],
    inverse_weights: [f32; BLOCK],
    /// Covers the error in a squared distance that does not shrink with the distance.
    blurs: [f32; BLOCK],
    slots: [u32; BLOCK],
    groups: [u32; BLOCK],
    homes: [u32; BLOCK],
    /// For each query of a tile, `|t|² - 2 q·t` for each point of the leaf.
    sums: [[Row; MAX_LEAF / PANEL]; MAX_TILE],
    found: Candidates,
}

impl<'a> Block<'a> {
    fn new(index: &'a Index, scope: &'a Scope, keep: usize) -> Self {
        let (rows, slack) = (vec![Row::default(); RUNS * index.dims()], slack(index.dims()));
        Self {
            index,
            scope,
            slack,
            coarse: rows.clone(),
            fine: rows.clone(),
            remainders: [0.0; BLOCK],
            offsets: rows,
            squares: [0.0; BLOCK],
            inverse_weights: [0.0; BLOCK],
            blurs: [0.0; BLOCK],
            slots: [0; BLOCK],
            groups: [0; BLOCK],
            homes: [0; BLOCK],
            sums: Default::default(),
            found: Candidates::new(keep, slack),
        }
    }

    fn search(&mut self, context: &Context, queries: &[u32]) {
        dispatch!(context.level(), simd => {
            self.load(queries);
            self.walk(simd, queries.len());
        });
    }

    #[inline(always)]
    fn load(&mut self, queries: &[u32]) {
        let dims = self.index.dims();
        self.slots[..queries.len()].copy_from_slice(queries);
        for (lane, &slot) in queries.iter().enumerate() {
            let (first, mut square) = (lane / PANEL * dims, 0.0);
            let parts = self.coarse[first..].iter_mut().zip(&mut self.fine[first..]);
            for ((coarse, fine), value) in parts.zip(self.index.position(slot)) {
                let rounded = value as f32;
                coarse.0[lane % PANEL] = rounded;
                fine.0[lane % PANEL] = (value - f64::from(rounded)) as f32;
                square += rounded * rounded;
            }
            (self.blurs[lane], self.remainders[lane]) =
                (blur(square), square.sqrt() * f32::EPSILON);
            self.inverse_weights[lane] = self.index.inverse_weight(slot);
            (self.groups[lane], self.homes[lane]) =
                (self.scope.group(slot), self.index.leaf_of(slot));
            // Limits are for points of weight 1, whose cost is half their squared distance.
            self.found.open(lane, (self.scope.limit(slot) * SCALE * SCALE / 2.0) as f32);
        }
    }

    /// Scans each query's own leaf, which sets a tight limit, and then every other in its reach.
    #[inline(always)]
    fn walk<S: Simd>(&mut self, simd: S, count: usize) {
        let (index, first) = (self.index, |count: usize| Lanes::MAX >> (BLOCK - count));
        let mut stack = Vec::with_capacity(2 * BLOCK);
        stack.push((0, first(count), false));
        let mut start = 0;
        for mates in self.homes[..count].chunk_by(u32::eq) {
            stack.push((mates[0], first(mates.len()) << start, true));
            start += mates.len();
        }
        while let Some((at, mut lanes, is_home)) = stack.pop() {
            let node = &index.nodes[at as usize];
            if !is_home {
                lanes = self.enter(simd, at, lanes);
            }
            if lanes == 0 {
                continue;
            }
            if node.is_leaf() {
                self.measure_from(simd, &node.center, lanes);
                // Eight sums are kept in flight.
                match S::f32s::LEN {
                    16 => self.scan::<S, MAX_TILE>(simd, node, lanes),
                    8 => self.scan::<S, 4>(simd, node, lanes),
                    _ => self.scan::<S, 2>(simd, node, lanes),
                }
                continue;
            }
            let middle = self.homes[(lanes.trailing_zeros() + lanes.ilog2()) as usize / 2];
            let (first, second) = (at + 1, node.second_child);
            let order = if middle < second { [second, first] } else { [first, second] };
            stack.extend(order.map(|child| (child, lanes, false)));
        }
    }

    /// The lanes of a run that want a point of the node at these squared distances, and that have
    /// not scanned it already.
    #[inline(always)]
    fn in_reach<S: Simd>(&self, simd: S, at: u32, run: usize, squares: f32x16<S>) -> Lanes {
        let floats = |values: &[f32; BLOCK]| f32x16::load_array(simd, values.as_chunks().0[run]);
        let whole = |values: &[u32; BLOCK]| u32x16::load_array(simd, values.as_chunks().0[run]);
        let weights = floats(&self.inverse_weights) + self.index.nodes[at as usize].inverse_weight;
        let is_near =
            squares.simd_le(floats(&self.found.limits).mul_add(weights, floats(&self.blurs)));
        let is_own =
            whole(&self.groups).simd_eq(self.scope.node_group(at)) | whole(&self.homes).simd_eq(at);
        (is_near & !is_own).to_bitmask() << (run * PANEL)
    }

    /// Those of the lanes that reach the node's box, or its ball if it has none.
    #[inline(always)]
    fn enter<S: Simd>(&self, simd: S, at: u32, lanes: Lanes) -> Lanes {
        let (node, mut near) = (&self.index.nodes[at as usize], 0);
        for run in runs(lanes) {
            let (queries, mut squares) =
                (&self.coarse[run * self.index.dims()..], f32x16::splat(simd, 0.0));
            for (query, &[low, high]) in queries.iter().zip(&node.bounds) {
                let gap = query.load(simd) - query.load(simd).max(low).min(high);
                squares = gap.mul_add(gap, squares);
            }
            if node.bounds.is_empty() {
                let (mut parts, (center, rest)) = ([squares; 4], node.center.as_chunks::<4>());
                for (queries, center) in queries.as_chunks::<4>().0.iter().zip(center) {
                    for part in 0..4 {
                        let gap = queries[part].load(simd) - center[part];
                        parts[part] = gap.mul_add(gap, parts[part]);
                    }
                }
                for (query, &center) in queries[4 * center.len()..].iter().zip(rest) {
                    let gap = query.load(simd) - center;
                    squares = gap.mul_add(gap, squares);
                }
                let length = (squares + (parts[0] + parts[1]) + (parts[2] + parts[3])).sqrt();
                let remainders = f32x16::load_array(simd, self.remainders.as_chunks().0[run]);
                let gap =
                    length * (1.0 - self.slack) - (remainders + node.radius) * (1.0 + self.slack);
                squares = gap.max(0.0) * gap;
            }
            near |= self.in_reach(simd, at, run, squares);
        }
        lanes & near
    }

    /// Sets `offsets` and `squares`, at least for these lanes.
    #[inline(always)]
    fn measure_from<S: Simd>(&mut self, simd: S, center: &[f32], lanes: Lanes) {
        for run in runs(lanes) {
            let (first, mut squares) = (run * center.len(), f32x16::splat(simd, 0.0));
            let queries = self.coarse[first..].iter().zip(&self.fine[first..]);
            for ((row, (coarse, fine)), &center) in
                self.offsets[first..].iter_mut().zip(queries).zip(center)
            {
                let offset = (coarse.load(simd) - center) + fine.load(simd);
                (row.0, squares) = (offset.to_array(), offset.mul_add(offset, squares));
            }
            self.squares.as_chunks_mut().0[run] = squares.to_array();
        }
    }

    /// Meets the leaf's points with `TILE` queries at a time.
    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "iterators would move the sums to memory")]
    fn scan<S: Simd, const TILE: usize>(&mut self, simd: S, leaf: &Node, mut lanes: Lanes) {
        let (dims, panels) = (leaf.center.len(), leaf.panels());
        let mut allowed = [0.0; BLOCK];
        for (lane, allowed) in allowed.iter_mut().enumerate() {
            *allowed = self.query(lane).allowed(self.found.limits[lane]);
        }
        while lanes != 0 {
            // A short tile is padded with the first lane, whose results are ignored.
            let (count, mut tile) = (lanes.count_ones().min(TILE as u32), [0; TILE]);
            let mut offsets = [&self.offsets[..dims]; TILE];
            for at in 0..TILE {
                tile[at] = lanes.trailing_zeros() as usize % BLOCK;
                lanes &= lanes.wrapping_sub(1);
                offsets[at] = &self.offsets[tile[at] / PANEL * dims..][..dims];
            }
            let (mut least, mut rest) = ([f32x8::splat(simd, f32::INFINITY); TILE], panels.columns);
            for panel in 0..panels.slots.len().min(MAX_LEAF / PANEL) {
                let columns;
                (columns, rest) = rest.split_at(dims);
                let mut sums = [panels.squares[panel].load(simd); TILE];
                for column in 0..dims {
                    let points = columns[column].load(simd);
                    for at in 0..TILE {
                        sums[at] =
                            points.mul_add(offsets[at][column].0[tile[at] % PANEL], sums[at]);
                    }
                }
                let weights = -panels.inverse_weights[panel].load(simd);
                for at in 0..TILE {
                    self.sums[at][panel].0 = sums[at].to_array();
                    let (low, high) =
                        weights.mul_add(self.found.limits[tile[at]], sums[at]).split();
                    least[at] = least[at].min(low.min(high));
                }
            }
            let mut passed = 0u32;
            for at in 0..TILE {
                passed |= u32::from(least[at].simd_le(allowed[tile[at]]).any_true()) << at;
            }
            passed &= (1 << count) - 1;
            while passed != 0 {
                let at = passed.trailing_zeros() as usize % TILE;
                self.found.collect(simd, self.scope, panels, self.query(tile[at]), &self.sums[at]);
                passed &= passed - 1;
            }
        }
    }

    #[inline(always)]
    fn query(&self, lane: usize) -> Query {
        let square = self.squares[lane];
        let (inverse_weight, group) = (self.inverse_weights[lane], self.groups[lane]);
        Query {
            lane,
            slot: self.slots[lane],
            group,
            inverse_weight,
            square,
            error: square * self.slack + self.blurs[lane],
        }
    }
}

/// The runs that have any of these lanes.
#[inline(always)]
fn runs(lanes: Lanes) -> impl Iterator<Item = usize> {
    (0..RUNS).filter(move |run| (lanes >> (run * PANEL)) as u16 != 0)
}
