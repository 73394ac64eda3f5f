//! The exact search for joinpoints: branch and bound, with bounds from smaller searches.
//!
//! Joinpoints are placed from right to left. The cost of all that lies right of the latest one is
//! a quadratic in the fitted value there, so one more segment takes O(1), and every position of
//! the next joinpoint is priced at once across SIMD lanes. What lies to the left costs at least
//! its own best fit, with its own joinpoints. That bound gives up continuity at a single point, so
//! it is tight, and it is found by the same search on shorter series with fewer joinpoints
//! (Russian doll search: Verfaillie, Lemaître and Schiex 1996).
//!
//! Memory is O(kn) beside the O(n²) tables of segments.

use fearless_simd::{Simd, dispatch, prelude::*};

use super::segments::{PADDING, Quadratic, Segments, Sums};
use super::settings::{MAX_JOINPOINTS, Spacing};
use crate::runtime::Context;

/// Costs within this share of the straight line's count as tied, and the first found stays.
pub const TIE: f64 = 1e-13;

/// Keeps a free end's value determined when its segment has too few observations.
const ANCHOR: f64 = 1e-14;

/// Up to this length, a search that only has a bound to beat takes so few branches that one more
/// level does without exact bounds.
const SHORT: usize = 64;

/// What a search is after.
pub trait Goal {
    /// Only placements that cost less than this are of interest.
    fn limit(&self) -> f64;

    /// Takes a placement that is under the limit.
    fn reach(&mut self, knots: &[usize], cost: f64);

    /// Whether to go on, now that the joinpoints from `first` onward are placed.
    fn worth_completing(&self, _knots: &[usize], _first: usize) -> bool {
        true
    }
}

/// Only the least cost, less the tolerance for ties.
struct LeastCost {
    limit: f64,
    tolerance: f64,
}

impl Goal for LeastCost {
    fn limit(&self) -> f64 {
        self.limit
    }

    fn reach(&mut self, _: &[usize], cost: f64) {
        self.limit = cost - self.tolerance;
    }
}

/// A quadratic for each position, stored by coefficient.
struct Quadratics(Quadratic<Vec<f64>>);

impl Quadratics {
    fn new(len: usize) -> Self {
        let zeros = || vec![0.0; len + PADDING];
        Self(Quadratic { curvature: zeros(), pull: zeros(), constant: zeros() })
    }

    #[inline(always)]
    fn get<V>(&self, at: usize, load: impl Fn(&[f64], usize) -> V) -> Quadratic<V> {
        let Quadratic { curvature, pull, constant } = &self.0;
        Quadratic {
            curvature: load(curvature, at),
            pull: load(pull, at),
            constant: load(constant, at),
        }
    }

    #[inline(always)]
    fn set<V>(&mut self, at: usize, value: Quadratic<V>, store: impl Fn(V, &mut [f64])) {
        store(value.curvature, &mut self.0.curvature[at..]);
        store(value.pull, &mut self.0.pull[at..]);
        store(value.constant, &mut self.0.constant[at..]);
    }
}

/// The working space for the joinpoint that has a given number of others before it.
struct Level {
    /// By position: a lower bound on the cost to the left. The first level's is exact.
    left: Quadratics,
    /// By position: the cost to the right, on the current branch.
    right: Quadratics,
    /// By position: the least of their sum.
    bounds: Vec<f64>,
}

/// Searches one data set after another, for models of up to a set number of joinpoints.
pub struct Search<'a> {
    context: &'a Context,
    segments: &'a Segments,
    spacing: Spacing,
    pub sums: Sums,
    levels: Vec<Level>,
    /// Whether the largest model is only held against a given cost, and never fitted.
    pub has_bound: bool,
    knots: [usize; MAX_JOINPOINTS],
}

impl<'a> Search<'a> {
    pub fn new(
        context: &'a Context,
        segments: &'a Segments,
        spacing: Spacing,
        most: usize,
    ) -> Self {
        let len = segments.len;
        let level = |_| Level {
            left: Quadratics::new(len),
            right: Quadratics::new(len),
            bounds: vec![0.0; len + PADDING],
        };
        let (sums, levels) = (segments.empty_sums(), (0..most).map(level).collect());
        Self {
            context,
            segments,
            spacing,
            sums,
            levels,
            has_bound: false,
            knots: [0; MAX_JOINPOINTS],
        }
    }

    /// Takes a data set, and works out its bounds from the first level up.
    pub fn load(&mut self, values: &[f64]) {
        let (segments, spacing, most) = (self.segments, self.spacing, self.levels.len());
        segments.load(values, &mut self.sums);
        let relaxed = if self.has_bound && segments.len <= SHORT { 3 } else { 2 };
        for level in 0..most {
            for end in spacing.lowest(level)..=spacing.highest(segments.len, 0) {
                let bound = if level == 0 {
                    segments.cost(&self.sums, 0, end).opening()
                } else {
                    let constant = self.bound(level, end, level + relaxed < most);
                    Quadratic { constant, ..Quadratic::default() }
                };
                self.levels[level].left.set(end, bound, |value, slot| slot[0] = value);
            }
        }
    }

    /// A lower bound on the cost of the rows before `end`, with this many joinpoints among them.
    /// The top levels serve too few branches to repay an exact one.
    fn bound(&mut self, joinpoints: usize, end: usize, exact: bool) -> f64 {
        let curvature = ANCHOR * self.segments.noise.own[end].powi(2);
        let free = Quadratic { curvature, ..Quadratic::default() };
        let highest = end - self.spacing.stride();
        if !exact || joinpoints == 1 {
            return self.price(joinpoints - 1, highest, end, free);
        }
        let tolerance = TIE * self.sums.closing.constant;
        let mut goal = LeastCost { limit: f64::INFINITY, tolerance };
        self.branch(joinpoints - 1, highest, end, free, &mut goal);
        goal.limit + tolerance
    }

    /// Offers `goal` every placement of this many joinpoints that is under its limit. It stops
    /// early if the job is cancelled, so check the context afterwards.
    pub fn run(&mut self, joinpoints: usize, goal: &mut impl Goal) {
        let (len, closing) = (self.segments.len, self.sums.closing);
        if joinpoints > 0 {
            self.branch(joinpoints - 1, self.spacing.highest(len, 0), len - 1, closing, goal);
            return;
        }
        let cost = self.segments.cost(&self.sums, 0, len - 1).before(closing, 1.0).minimum();
        if cost < goal.limit() {
            goal.reach(&self.knots, cost);
        }
    }

    /// Tries the joinpoint of this level at each position up to `highest`, the likeliest first.
    fn branch(
        &mut self,
        level: usize,
        highest: usize,
        end: usize,
        after: Quadratic,
        goal: &mut impl Goal,
    ) {
        dispatch!(self.context.level(), simd => {
            let (lowest, sums) = (self.spacing.lowest(level), &self.sums);
            let least = self.levels[level].price(simd, self.segments, sums, (lowest, highest), end, after);
            if least >= goal.limit() || self.context.check().is_err() {
                return;
            }
            let likeliest = self.levels[level].first_below(simd, (lowest, highest), least.next_up());
            let (mut next, mut from) = (likeliest, lowest);
            while let Some(at) = next {
                self.knots[level] = at;
                if level == 0 {
                    goal.reach(&self.knots, self.levels[0].bounds[at]);
                } else if goal.worth_completing(&self.knots, level) {
                    let right = self.levels[level].right.get(at, |values, at| values[at]);
                    self.branch(level - 1, at - self.spacing.stride(), at, right, goal);
                }
                if least >= goal.limit() {
                    return;
                }
                self.levels[level].bounds[at] = f64::INFINITY;
                next = self.levels[level].first_below(simd, (from, highest), goal.limit());
                from = next.unwrap_or(from);
            }
        })
    }

    /// Fills a level's `right` and `bounds` for a segment to `end`, and gives the least bound.
    fn price(&mut self, level: usize, highest: usize, end: usize, after: Quadratic) -> f64 {
        let lowest = self.spacing.lowest(level);
        let (segments, sums, level) = (self.segments, &self.sums, &mut self.levels[level]);
        dispatch!(self.context.level(), simd => {
            level.price(simd, segments, sums, (lowest, highest), end, after)
        })
    }
}

impl Level {
    /// The first of these positions whose bound is below the limit.
    #[inline(always)]
    fn first_below<S: Simd>(
        &self,
        simd: S,
        (lowest, highest): (usize, usize),
        limit: f64,
    ) -> Option<usize> {
        // Many positions at a time, since it is the loop's unforeseeable end that costs.
        for first in (lowest..=highest).step_by(64) {
            let mut bits = 0;
            for at in (first..=highest.min(first + 63)).step_by(S::f64s::LEN) {
                let bounds = S::f64s::from_slice(simd, &self.bounds[at..at + S::f64s::LEN]);
                bits |= bounds.simd_lt(limit).to_bitmask() << (at - first);
            }
            if bits != 0 {
                return Some(first + bits.trailing_zeros() as usize).filter(|&at| at <= highest);
            }
        }
        None
    }

    #[inline(always)]
    fn price<S: Simd>(
        &mut self,
        simd: S,
        segments: &Segments,
        sums: &Sums,
        (lowest, highest): (usize, usize),
        end: usize,
        after: Quadratic,
    ) -> f64 {
        let lanes = S::f64s::LEN;
        let splat = |value| S::f64s::splat(simd, value);
        let load = |values: &[f64], at: usize| S::f64s::from_slice(simd, &values[at..at + lanes]);
        let store = |value: S::f64s, slots: &mut [f64]| value.store_slice(&mut slots[..lanes]);
        let after = Quadratic {
            curvature: splat(after.curvature),
            pull: splat(after.pull),
            constant: splat(after.constant),
        };
        let mut least = splat(f64::INFINITY);
        let mut start = lowest;
        while start <= highest {
            let right = segments.costs(sums, (start, end), load, splat).before(after, splat(1.0));
            let bounds = right.plus(self.left.get(start, load)).minimum();
            self.right.set(start, right, store);
            store(bounds, &mut self.bounds[start..]);
            let allowed = load(&segments.x, start).simd_le(segments.x[highest]);
            least = (allowed & bounds.simd_lt(least)).select(bounds, least);
            start += lanes;
        }
        least.reduce_min()
    }
}
