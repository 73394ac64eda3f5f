//! The search kernel: a packet of queries, one to a SIMD lane, walks the index together.
//!
//! The cost of a pair is its squared distance over the sum of its inverse weights. In a leaf, the
//! squared distance is `|q|² + |t|² - 2 q·t`, with both points measured from the leaf's center. Its
//! rounding error is under `slack * (|q|² + |t|²)`, which gives each pair a lower and an upper
//! bound. Each lane keeps its few least upper bounds, and a point is a candidate if its lower bound
//! is no greater than the last of them.

use fearless_simd::{Simd, dispatch, prelude::*};

use super::index::SCALE;
use super::node::{Node, TILE, blur, slack};
use super::{Index, Scope};
use crate::Result;
use crate::runtime::Context;

/// A packet is two vectors wide: with four points to a tile, that keeps eight sums in flight.
const HALVES: usize = 2;

/// The widest packet of any SIMD level.
const MAX_LANES: usize = 32;

/// Above every cost, and still finite when multiplied by an inverse weight.
const UNBOUNDED: f32 = 1e37;

type Lanes<S> = [<S as Simd>::f32s; HALVES];
type TileSums<S> = [[<S as Simd>::f32s; TILE]; HALVES];

impl Index {
    /// Puts queries in the order that makes [`Self::search`] fastest: near ones together.
    pub fn arrange(&self, queries: &mut [u32]) {
        queries.sort_by_key(|&slot| self.leaf_of(slot));
    }

    /// Calls `offer(result, query, other)` for a set of slots in scope that includes each query's
    /// `keep` cheapest and all that tie with them. `results` has an equal share for each query.
    pub fn search<T: Send>(
        &self,
        context: &Context,
        scope: &Scope,
        queries: &[u32],
        keep: usize,
        results: &mut [T],
        offer: impl Fn(&mut [T], u32, u32) + Sync,
    ) -> Result<()> {
        let share = results.len() / queries.len().max(1);
        // A few queries are spread over the threads even if that leaves lanes empty.
        let per_thread = queries.len().div_ceil(context.threads()).next_multiple_of(MAX_LANES / 2);
        let progress = context.counter(queries.len());
        let per_task = per_thread.min(MAX_LANES * (16 / self.dims()).clamp(1, 4));
        context.for_chunks(results, per_task * share, |start, results| {
            let queries = &queries[start / share..][..results.len() / share];
            dispatch!(context.level(), simd => {
                let mut packet = Packet::new(simd, self, scope, keep);
                let lanes = packet.lanes();
                for (queries, results) in queries.chunks(lanes).zip(results.chunks_mut(lanes * share)) {
                    packet.load(queries);
                    packet.walk(queries);
                    packet.candidates(#[inline(always)] |lane, other| {
                        if lane < queries.len() {
                            offer(&mut results[lane * share..][..share], queries[lane], other);
                        }
                    });
                }
            });
            progress.add(queries.len());
        })
    }
}

/// A tile in which some lane of one half had a possible candidate.
struct Hit<S: Simd> {
    lower_bounds: [S::f32s; TILE],
    slots: [u32; TILE],
    half: usize,
}

struct Packet<'a, S: Simd> {
    simd: S,
    index: &'a Index,
    scope: &'a Scope<'a>,
    slack: f32,
    /// The queries' coordinates as a rounded part and a remainder, so that their offsets from a
    /// leaf's center are accurate even far from the origin.
    coarse: Vec<Lanes<S>>,
    fine: Vec<Lanes<S>>,
    /// Offsets from the center that was last measured from.
    offsets: Vec<Lanes<S>>,
    inverse_weight: Lanes<S>,
    groups: [S::u32s; HALVES],
    /// Covers the error in a squared distance that does not shrink with the distance.
    blur: Lanes<S>,
    /// The least upper bounds so far, in rising order.
    least: Vec<Lanes<S>>,
    /// The last of `least`, raised by the slack.
    limit: Lanes<S>,
    hits: Vec<Hit<S>>,
    stack: Vec<u32>,
    home_leaves: Vec<u32>,
}

impl<'a, S: Simd> Packet<'a, S> {
    #[inline(always)]
    fn new(simd: S, index: &'a Index, scope: &'a Scope, keep: usize) -> Self {
        let zero = [S::f32s::splat(simd, 0.0); HALVES];
        Self {
            simd,
            index,
            scope,
            slack: slack(index.dims()),
            coarse: vec![zero; index.dims()],
            fine: vec![zero; index.dims()],
            offsets: vec![zero; index.dims()],
            inverse_weight: zero,
            groups: [S::u32s::splat(simd, 0); HALVES],
            blur: zero,
            least: vec![zero; keep],
            limit: zero,
            hits: Vec::with_capacity(128),
            stack: Vec::with_capacity(32),
            home_leaves: Vec::with_capacity(MAX_LANES),
        }
    }

    #[inline(always)]
    fn lanes(&self) -> usize {
        HALVES * S::f32s::LEN
    }

    #[inline(always)]
    fn splat(&self, value: f32) -> S::f32s {
        S::f32s::splat(self.simd, value)
    }

    /// Spare lanes repeat the last query.
    #[inline(always)]
    fn load(&mut self, queries: &[u32]) {
        for lane in 0..self.lanes() {
            let slot = queries[lane.min(queries.len() - 1)];
            let (half, lane) = (lane / S::f32s::LEN, lane % S::f32s::LEN);
            let parts = self.coarse.iter_mut().zip(&mut self.fine);
            for ((coarse, fine), value) in parts.zip(self.index.position(slot)) {
                coarse[half][lane] = value as f32;
                fine[half][lane] = (value - f64::from(value as f32)) as f32;
            }
            self.inverse_weight[half][lane] = self.index.inverse_weight(slot);
            self.groups[half][lane] = self.scope.group(slot);
            // Limits are for points of weight 1, whose cost is half their squared distance.
            let limit = (self.scope.limit(slot) * SCALE * SCALE / 2.0) as f32;
            self.limit[half][lane] = (limit * (1.0 + self.slack)).min(UNBOUNDED);
        }
        for half in 0..HALVES {
            let mut square = self.splat(0.0);
            for coarse in &self.coarse {
                square = coarse[half].mul_add(coarse[half], square);
            }
            self.blur[half] = blur(square);
        }
        self.least.fill(self.limit);
        self.hits.clear();
    }

    /// Scans the queries' own leaves, which sets tight limits, and then every leaf in reach.
    #[inline(always)]
    fn walk(&mut self, queries: &[u32]) {
        let index = self.index;
        self.home_leaves.clear();
        self.home_leaves.extend(queries.iter().map(|&slot| index.leaf_of(slot)));
        self.home_leaves.dedup();
        let middle = self.home_leaves[self.home_leaves.len() / 2];

        self.stack.push(0);
        self.stack.extend(&self.home_leaves);
        let mut homes_left = self.home_leaves.len();
        while let Some(at) = self.stack.pop() {
            let node = &index.nodes[at as usize];
            let is_leaf = node.is_leaf();
            if homes_left > 0 {
                homes_left -= 1;
            } else if !self.box_in_reach(at) || (is_leaf && self.home_leaves.contains(&at)) {
                continue;
            }
            if is_leaf || node.bounds.is_empty() {
                let squares = self.measure_from(&node.center);
                if !self.ball_in_reach(at, squares) {
                    continue;
                }
                if is_leaf {
                    self.scan(node, squares);
                    continue;
                }
            }
            let (first, second) = (at + 1, node.second_child);
            self.stack.extend(if middle < second { [second, first] } else { [first, second] });
        }
    }

    /// Whether a point of the node at these squared distances could be a candidate for any lane.
    #[inline(always)]
    fn in_reach(&self, at: u32, squares: Lanes<S>) -> bool {
        let (node, group) = (&self.index.nodes[at as usize], self.scope.node_group(at));
        let mut any = false;
        for (half, square) in squares.into_iter().enumerate() {
            let weights = self.inverse_weight[half] + node.inverse_weight;
            let is_near = square.simd_le(self.limit[half].mul_add(weights, self.blur[half]));
            any |= (is_near & self.groups[half].simd_ne(group)).any_true();
        }
        any
    }

    #[inline(always)]
    fn box_in_reach(&self, at: u32) -> bool {
        let node = &self.index.nodes[at as usize];
        let mut squares = [self.splat(0.0); HALVES];
        for (query, &[low, high]) in self.coarse.iter().zip(&node.bounds) {
            for half in 0..HALVES {
                let gap = query[half] - query[half].max(low).min(high);
                squares[half] = gap.mul_add(gap, squares[half]);
            }
        }
        self.in_reach(at, squares)
    }

    #[inline(always)]
    fn ball_in_reach(&self, at: u32, mut squares: Lanes<S>) -> bool {
        let node = &self.index.nodes[at as usize];
        for square in &mut squares {
            let gap = square.sqrt() * (1.0 - self.slack) - node.radius * (1.0 + self.slack);
            *square = gap.max(0.0) * gap;
        }
        self.in_reach(at, squares)
    }

    /// Sets `offsets`, and returns their squared lengths.
    #[inline(always)]
    fn measure_from(&mut self, center: &[f32]) -> Lanes<S> {
        let mut squares = [self.splat(0.0); HALVES];
        let queries = self.coarse.iter().zip(&self.fine);
        for ((offset, (coarse, fine)), &center) in self.offsets.iter_mut().zip(queries).zip(center)
        {
            for half in 0..HALVES {
                offset[half] = (coarse[half] - center) + fine[half];
                squares[half] = offset[half].mul_add(offset[half], squares[half]);
            }
        }
        squares
    }

    #[inline(always)]
    fn scan(&mut self, leaf: &Node, squares: Lanes<S>) {
        let mut errors = squares;
        for half in 0..HALVES {
            errors[half] = squares[half].mul_add(self.slack, self.blur[half]);
        }
        let (mut tiles, mut slots) = (&leaf.tiles[..], leaf.padded_slots.as_chunks().0);
        let rows = self.offsets.len() + 2;
        while let Some((skipped, sums, halves)) = self.next_hit(tiles, slots.len(), squares, errors)
        {
            let tail = [tiles[(skipped + 1) * rows - 2], tiles[(skipped + 1) * rows - 1]];
            for half in 0..HALVES {
                if halves[half] {
                    self.record(
                        half,
                        sums[half],
                        squares[half],
                        errors[half],
                        tail,
                        slots[skipped],
                    );
                }
            }
            (tiles, slots) = (&tiles[(skipped + 1) * rows..], &slots[skipped + 1..]);
        }
    }

    /// The hot loop, apart from the bookkeeping so that its sums stay in registers. Returns the
    /// first tile within some lane's limit, its `|t|² - 2 q·t`, and which halves it was for.
    #[inline(always)]
    fn next_hit(
        &self,
        mut tiles: &[[f32; TILE]],
        count: usize,
        squares: Lanes<S>,
        errors: Lanes<S>,
    ) -> Option<(usize, TileSums<S>, [bool; HALVES])> {
        let (limit, dims) = (self.limit, self.offsets.len());
        let mut allowed = limit;
        for half in 0..HALVES {
            allowed[half] =
                limit[half].mul_add(self.inverse_weight[half], errors[half]) - squares[half];
        }
        for at in 0..count {
            let (tile, rest) = tiles.split_at(dims + 2);
            tiles = rest;
            let mut sums = [[limit[0]; TILE]; HALVES];
            for point in 0..TILE {
                for sums in &mut sums {
                    sums[point] = self.splat(tile[dims][point]);
                }
            }
            for (offset, row) in self.offsets.iter().zip(&tile[..dims]) {
                for point in 0..TILE {
                    for half in 0..HALVES {
                        sums[half][point] = offset[half].mul_add(row[point], sums[half][point]);
                    }
                }
            }
            let mut halves = [false; HALVES];
            for half in 0..HALVES {
                let mut excess = sums[half];
                for point in 0..TILE {
                    excess[point] = (-limit[half]).mul_add(tile[dims + 1][point], excess[point]);
                }
                let least = excess[0].min(excess[1]).min(excess[2].min(excess[3]));
                halves[half] = least.simd_le(allowed[half]).any_true();
            }
            if halves[0] | halves[1] {
                return Some((at, sums, halves));
            }
        }
        None
    }

    /// Notes a tile's lower bounds, and passes its upper bounds through each lane's least.
    #[inline(always)]
    fn record(
        &mut self,
        half: usize,
        sums: [S::f32s; TILE],
        square: S::f32s,
        error: S::f32s,
        [tile_squares, inverse_weights]: [[f32; TILE]; 2],
        slots: [u32; TILE],
    ) {
        let (mut lower_bounds, mut upper_bounds) = (sums, sums);
        for point in 0..TILE {
            let weight = self.splat(1.0) / (self.inverse_weight[half] + inverse_weights[point]);
            let is_own = self.groups[half].simd_eq(self.scope.group(slots[point]));
            let sum = is_own.select(self.splat(f32::INFINITY), sums[point]);
            lower_bounds[point] = (sum + (square - error)) * weight;
            // The stored square is already lowered by its slack, so this undoes that and adds it.
            let raised = self.splat(tile_squares[point]).mul_add(3.0 * self.slack, square + error);
            upper_bounds[point] = (sum + raised) * weight;
        }
        self.hits.push(Hit { lower_bounds, slots, half });
        let mut last = error;
        for least in &mut self.least {
            last = least[half];
            for bound in &mut upper_bounds {
                (last, *bound) = (last.min(*bound), last.max(*bound));
            }
            least[half] = last;
        }
        self.limit[half] = last * (1.0 + self.slack);
    }

    /// Calls `found(lane, slot)` for each recorded point that is within the final limit.
    #[inline(always)]
    fn candidates(&self, mut found: impl FnMut(usize, u32)) {
        let width = S::f32s::LEN;
        for hit in &self.hits {
            let mut bits = 0;
            for (point, bound) in hit.lower_bounds.iter().enumerate() {
                bits |= bound.simd_le(self.limit[hit.half]).to_bitmask() << (point * width);
            }
            while bits != 0 {
                let bit = bits.trailing_zeros() as usize;
                found(hit.half * width + bit % width, hit.slots[bit / width % TILE]);
                bits &= bits - 1;
            }
        }
    }
}
