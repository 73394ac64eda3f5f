//! The points that could be among a query's cheapest, given bounds on their costs.
//!
//! In a leaf, a squared distance is `|q|² + |t|² - 2 q·t`, with both points measured from the leaf's
//! center. Its rounding error is under `slack * (|q|² + |t|²)`, which gives each pair a lower and an
//! upper bound. A query keeps its few least upper bounds, and a point is a candidate if its lower
//! bound is no greater than the last of them.
//!
//! Which points pass cannot be foreseen, so they are gathered with few branches.

use std::hint::select_unpredictable;

use fearless_simd::{Simd, f32x8, f32x16, i32x16, prelude::*, u32x16};

use super::Scope;
use super::node::{PANEL, Panels, Row};
use super::partition::MAX_LEAF;

/// How many queries search together.
pub const BLOCK: usize = 64;

/// Above every cost, and still finite when multiplied by an inverse weight.
const UNBOUNDED: f32 = 1e37;

/// A query, as one leaf sees it.
#[derive(Clone, Copy)]
pub struct Query {
    pub lane: usize,
    pub slot: u32,
    pub group: u32,
    pub inverse_weight: f32,
    /// `|q|²`, and its part of the error.
    pub square: f32,
    pub error: f32,
}

impl Query {
    /// A point is within the limit if its sum, less the limit times its inverse weight, is no more.
    #[inline(always)]
    pub fn allowed(self, limit: f32) -> f32 {
        (limit * self.inverse_weight + self.error) - self.square
    }
}

#[derive(Clone, Copy, Default)]
struct Hit {
    lower_bound: f32,
    slot: u32,
    lane: u32,
}

/// What a block of queries has found.
pub struct Candidates {
    keep: usize,
    slack: f32,
    /// Each lane's least upper bounds, in rising order and padded to whole vectors.
    least: Vec<[f32; 8]>,
    /// The last that each lane keeps, raised by the slack.
    pub limits: [f32; BLOCK],
    /// The first `count` are hits, and the rest is room for more.
    hits: Vec<Hit>,
    count: usize,
    sorted: Vec<u32>,
}

impl Candidates {
    pub fn new(keep: usize, slack: f32) -> Self {
        let (least, hits) =
            (vec![[0.0; 8]; BLOCK * keep.div_ceil(8)], vec![Hit::default(); 3 * BLOCK * keep]);
        Self { keep, slack, least, limits: [0.0; BLOCK], hits, count: 0, sorted: Vec::new() }
    }

    /// Starts a lane afresh, for costs up to `limit`.
    #[inline(always)]
    pub fn open(&mut self, lane: usize, limit: f32) {
        self.limits[lane] = (limit * (1.0 + self.slack)).min(UNBOUNDED);
        let vectors = self.keep.div_ceil(8);
        self.least[lane * vectors..][..vectors].fill([self.limits[lane]; 8]);
    }

    /// Notes the leaf's points that are within the query's limit, and lowers the limit by them.
    /// `sums` has `|t|² - 2 q·t` for each.
    #[inline(always)]
    pub fn collect<S: Simd>(
        &mut self,
        simd: S,
        scope: &Scope,
        panels: Panels,
        query: Query,
        sums: &[Row],
    ) {
        let (mut limit, sums) = (self.limits[query.lane], &sums[..panels.slots.len()]);
        if limit >= UNBOUNDED {
            limit =
                limit.min(self.first_limit(simd, scope, panels, query, sums) * (1.0 + self.slack));
        }
        let (mut marks, allowed) = ([0u64; MAX_LEAF.div_ceil(64)], query.allowed(limit));
        for (at, (sums, weights)) in sums.iter().zip(panels.inverse_weights).enumerate() {
            let mut is_wanted =
                weights.load(simd).mul_add(-limit, sums.load(simd)).simd_le(allowed);
            if let Scope::Outside { .. } = scope {
                is_wanted &= groups(simd, scope, &panels.slots[at]).simd_ne(query.group);
            }
            marks[at * PANEL / 64] |= is_wanted.to_bitmask() << (at * PANEL % 64);
        }
        let total = marks.iter().map(|bits| bits.count_ones() as usize).sum::<usize>();
        if self.hits.len() < self.count + total {
            self.hits.resize(2 * (self.count + total), Hit::default());
        }

        let (vectors, slots) = (self.keep.div_ceil(8), panels.slots.as_flattened());
        let least = &mut self.least[query.lane * vectors..][..vectors];
        let flat = |rows| &bytemuck::cast_slice::<Row, f32>(rows)[..slots.len()];
        let (sums, squares, weights) =
            (flat(sums), flat(panels.squares), flat(panels.inverse_weights));
        let (mut low, mut high) = (u128::from(marks[0]) | u128::from(marks[1]) << 64, marks[2]);
        for hit in &mut self.hits[self.count..][..total] {
            let place = (low.trailing_zeros()
                + select_unpredictable(low == 0, high.trailing_zeros(), 0))
                as usize;
            (low, high) =
                (low & low.wrapping_sub(1), high & high.wrapping_sub(u64::from(low == 0)));
            let (slot, weight) = (slots[place], 1.0 / (query.inverse_weight + weights[place]));
            // A query that finds itself puts it out of reach.
            let square = sums[place]
                + f32::from_bits(select_unpredictable(
                    slot == query.slot,
                    f32::INFINITY.to_bits(),
                    query.square.to_bits(),
                ));
            *hit =
                Hit { lower_bound: (square - query.error) * weight, slot, lane: query.lane as u32 };
            insert(
                simd,
                least,
                (square + (query.error + squares[place] * (3.0 * self.slack))) * weight,
            );
        }
        self.count += total;
        self.limits[query.lane] =
            limit.min(least.as_flattened()[self.keep - 1] * (1.0 + self.slack));
    }

    /// A cost that the `keep` cheapest do not exceed, and few others in the leaf: the least bounds
    /// at each place of a panel belong to different points.
    #[inline(always)]
    fn first_limit<S: Simd>(
        &self,
        simd: S,
        scope: &Scope,
        panels: Panels,
        query: Query,
        sums: &[Row],
    ) -> f32 {
        let none = f32x16::splat(simd, f32::INFINITY);
        let mut least = none;
        for (at, sums) in sums.iter().enumerate() {
            // The stored square is already lowered by its slack, so this undoes that and adds it.
            let error = panels.squares[at].load(simd).mul_add(3.0 * self.slack, query.error);
            let weights = panels.inverse_weights[at].load(simd) + query.inverse_weight;
            let is_own = groups(simd, scope, &panels.slots[at]).simd_eq(query.group);
            least =
                least.min(is_own.select(none, (sums.load(simd) + query.square + error) / weights));
        }
        let mut ranks = i32x16::splat(simd, 0);
        for other in least.to_array() {
            ranks -= least.simd_ge(other).to_vector();
        }
        ranks.simd_ge(self.keep as i32).select(least, none).reduce_min()
    }

    /// Each lane's points that are within its final limit. It leaves room for the next block.
    pub fn by_lane(&mut self) -> impl Iterator<Item = &[u32]> {
        let (mut starts, mut count) = ([0u32; BLOCK + 1], 0);
        let hits = &mut self.hits[..std::mem::take(&mut self.count)];
        for at in 0..hits.len() {
            let hit = hits[at];
            hits[count] = hit;
            count += usize::from(hit.lower_bound <= self.limits[hit.lane as usize % BLOCK]);
        }
        hits[..count].iter().for_each(|hit| starts[hit.lane as usize % BLOCK] += 1);
        (1..=BLOCK).for_each(|lane| starts[lane] += starts[lane - 1]);
        self.sorted.resize(count, 0);
        for hit in &hits[..count] {
            let start = &mut starts[hit.lane as usize % BLOCK];
            *start -= 1;
            self.sorted[*start as usize] = hit.slot;
        }
        let sorted = &self.sorted;
        (0..BLOCK).map(move |lane| &sorted[starts[lane] as usize..starts[lane + 1] as usize])
    }
}

#[inline(always)]
fn groups<S: Simd>(simd: S, scope: &Scope, slots: &[u32; PANEL]) -> u32x16<S> {
    match scope {
        Scope::All => u32x16::load_array(simd, *slots),
        _ => u32x16::load_array(simd, slots.map(|slot| scope.group(slot))),
    }
}

/// Puts a value in its place among sorted ones, and drops the greatest.
#[inline(always)]
fn insert<S: Simd>(simd: S, sorted: &mut [[f32; 8]], value: f32) {
    let mut before = f32x8::splat(simd, f32::NEG_INFINITY);
    for values in sorted {
        let old = f32x8::load_array(simd, *values);
        *values = old.min(before.slide::<7>(old).max(value)).to_array();
        before = old;
    }
}
