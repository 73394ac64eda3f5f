//! One start's medoids, and the swaps that improve them.
//!
//! A batch of candidates is screened in single precision, which bounds what each could gain. The few
//! that might gain are priced in double precision, so the screen never changes a result.

use std::hint::select_unpredictable;
use std::ops::Range;

use fearless_simd::{Simd, dispatch, f32x16, prelude::*};

use super::descent::too_few_rows;
use super::measured::Arranged;
use crate::runtime::Context;
use crate::{Error, Result};

const VECTORS: usize = 2;

/// How many candidates are screened at once.
pub const BATCH: usize = VECTORS * 16;

/// One point's [`Weighted::rough`] distances to a batch of candidates.
pub type Line = [f32; BATCH];

/// A swap must lower the loss by more than rounding could.
const WORTHWHILE: f64 = 1.0 - 1e-12;

/// The points that are searched.
#[derive(Clone, Copy)]
pub struct Weighted<'a> {
    pub context: &'a Context,
    pub points: &'a Arranged<'a>,
    pub weights: &'a [f64],
    /// Brings every run's loss within the range of single precision.
    pub factor: f64,
}

impl Weighted<'_> {
    /// A share of the loss, in the screen's unit.
    #[inline(always)]
    pub fn rough(self, weight: f64, distance: f64) -> f32 {
        (weight * distance * self.factor) as f32
    }

    fn distances_to(self, point: usize, buffer: &mut Vec<f64>) -> Result<&[f64]> {
        self.context.check()?;
        let mut lines = self.points.lines(point..point + 1, 0..self.weights.len(), buffer)?;
        let distances = lines.next().expect("one row has one line");
        distances[point] = 0.0;
        Ok(distances)
    }
}

/// A point's nearest medoid and the next, and its distances to them.
#[derive(Clone, Copy)]
struct Near {
    medoid: u32,
    next: u32,
    first: f64,
    second: f64,
}

impl Near {
    const NONE: Self = Self { medoid: 0, next: 0, first: f64::INFINITY, second: f64::INFINITY };

    #[inline]
    fn meet(self, medoid: usize, distance: f64) -> Self {
        let (is_first, is_second) = (distance < self.first, distance < self.second);
        let next = select_unpredictable(is_second, medoid as u32, self.next);
        let farther = if is_first { self.first } else { distance };
        Self {
            medoid: select_unpredictable(is_first, medoid as u32, self.medoid),
            next: select_unpredictable(is_first, self.medoid, next),
            first: if is_first { distance } else { self.first },
            second: if farther < self.second { farther } else { self.second },
        }
    }
}

/// What the screen reads of a [`Near`].
#[derive(Clone, Copy)]
struct Rough {
    medoid: u32,
    first: f32,
    /// How much farther the next medoid is.
    gap: f32,
}

/// One start's state.
#[derive(Default)]
pub struct Run {
    pub medoids: Vec<usize>,
    pub loss: f64,
    /// Each point's distance to each medoid.
    distances: Vec<f64>,
    near: Vec<Near>,
    /// Empty when it is out of date.
    rough: Vec<Rough>,
}

impl Run {
    /// The memory that it takes.
    pub fn bytes(points: usize, k: usize) -> f64 {
        points as f64 * (k * size_of::<f64>() + size_of::<Near>() + size_of::<Rough>()) as f64
    }

    /// `pick` gives each medoid, from its number and the points' shares of the loss so far.
    pub fn new(
        weighted: Weighted,
        k: usize,
        mut pick: impl FnMut(usize, &[f64]) -> usize,
    ) -> Result<Self> {
        let (count, weights) = (weighted.weights.len(), weighted.weights);
        let mut run = Self {
            distances: vec![0.0; count * k],
            near: vec![Near::NONE; count],
            ..Self::default()
        };
        let (mut shares, mut buffer) = (weights.to_vec(), Vec::new());
        for medoid in 0..k {
            if shares.iter().all(|&share| share == 0.0) {
                return Err(too_few_rows(medoid, k));
            }
            let point = pick(medoid, &shares);
            run.medoids.push(point);
            for (at, &distance) in weighted.distances_to(point, &mut buffer)?.iter().enumerate() {
                run.distances[at * k + medoid] = distance;
                run.near[at] = run.near[at].meet(medoid, distance);
                shares[at] = weights[at] * run.near[at].first;
            }
        }
        run.loss = shares.iter().sum();
        if run.loss.is_finite() {
            Ok(run)
        } else {
            Err(Error::Input("The distances are so large that their sum overflows.".into()))
        }
    }

    /// Whether both have the same medoids, in any order.
    pub fn equals(&self, other: &Self) -> bool {
        self.loss == other.loss && self.medoids.iter().all(|point| other.medoids.contains(point))
    }

    /// Makes the batch's best swap, if any is worthwhile. Counts the worthwhile ones, as far as two.
    pub fn swap_best(
        &mut self,
        weighted: Weighted,
        block: &[Line],
        candidates: Range<usize>,
    ) -> Result<usize> {
        if self.rough.is_empty() {
            self.rough.extend(self.near.iter().zip(weighted.weights).map(|(near, &weight)| {
                Rough {
                    medoid: near.medoid,
                    first: weighted.rough(weight, near.first),
                    gap: weighted.rough(weight, near.second - near.first),
                }
            }));
        }
        let changes = dispatch!(weighted.context.level(), simd => self.screen(simd, block));
        // Rounding each point's share costs a few epsilons of the loss, and underflow the rest.
        let floor = self.loss * (1.0 - 4.0 * f64::from(f32::EPSILON));
        let underflow = block.len() as f64 * f64::from(f32::MIN_POSITIVE);
        let bound = |change: f32| floor + (f64::from(change) - underflow) / weighted.factor;
        let limit = self.loss * WORTHWHILE;
        let mut hopeful: Vec<(f64, usize)> = (changes.into_iter().zip(candidates))
            .map(|(change, point)| (bound(change).max(0.0), point))
            .filter(|(bound, point)| *bound < limit && !self.medoids.contains(point))
            .collect();
        hopeful.sort_by(|a, b| a.0.total_cmp(&b.0));

        let (mut best, mut buffer, mut kept) = (None, Vec::new(), Vec::new());
        let (mut least, mut worthwhile) = (limit, 0);
        for (bound, point) in hopeful {
            if bound > least && worthwhile > 1 {
                break;
            }
            let distances = weighted.distances_to(point, &mut buffer)?;
            let (loss, replaced) = self.price(distances, weighted.weights);
            worthwhile += usize::from(loss < limit);
            if loss < least || (loss == least && best.is_some_and(|(other, _)| point < other)) {
                (least, best) = (loss, Some((point, replaced)));
                distances.clone_into(&mut kept);
            }
        }
        if let Some((point, replaced)) = best {
            self.medoids[replaced] = point;
            self.follow(replaced, &kept, weighted.weights);
        }
        Ok(worthwhile.min(2))
    }

    /// For each candidate, no more than the least change in the rough shares that a swap makes.
    #[inline(always)]
    fn screen<S: Simd>(&self, simd: S, block: &[Line]) -> Line {
        let zeros = [f32x16::splat(simd, 0.0); VECTORS];
        // The change with the candidate added, and what removing each medoid would add to that.
        let (mut added, mut removed) = (zeros, vec![zeros; self.medoids.len()]);
        for (line, &near) in block.iter().zip(&self.rough) {
            let removed = &mut removed[near.medoid as usize];
            for (at, &shares) in line.as_chunks().0.iter().enumerate() {
                let change = f32x16::load_array(simd, shares) - near.first;
                added[at] += change.min(0.0);
                removed[at] += change.max(0.0).min(near.gap);
            }
        }
        // Each sum's terms have one sign, so its error is relative.
        let slack = ((block.len() + 8) as f32 * f32::EPSILON).min(0.99);
        let mut changes = [0.0; BATCH];
        for (at, changes) in changes.as_chunks_mut().0.iter_mut().enumerate() {
            let mut least = removed[0][at];
            for removed in &removed {
                least = least.min(removed[at]);
            }
            *changes = (added[at] * (1.0 + slack) + least * (1.0 - slack)).to_array();
        }
        changes
    }

    /// The least loss that swapping in a point at these distances gives, and the medoid it replaces.
    fn price(&self, distances: &[f64], weights: &[f64]) -> (f64, usize) {
        let lesser = |a: f64, b: f64| if a < b { a } else { b };
        let (mut added, mut removed) = (0.0, vec![0.0; self.medoids.len()]);
        for ((&distance, near), weight) in distances.iter().zip(&self.near).zip(weights) {
            let least = lesser(distance, near.first);
            added += least * weight;
            removed[near.medoid as usize] += (lesser(distance, near.second) - least) * weight;
        }
        let losses = removed.iter().map(|removed| added + removed).zip(0..);
        losses.min_by(|a, b| a.0.total_cmp(&b.0)).expect("there is a medoid")
    }

    /// Takes up the distances to a medoid that has been replaced.
    fn follow(&mut self, replaced: usize, distances: &[f64], weights: &[f64]) {
        let mut loss = 0.0;
        let lines = self.distances.chunks_exact_mut(self.medoids.len()).zip(distances);
        for (((line, &new), near), weight) in lines.zip(&mut self.near).zip(weights) {
            line[replaced] = new;
            *near = match [near.medoid, near.next].contains(&(replaced as u32)) {
                true => line.iter().enumerate().fold(Near::NONE, |near, (at, &d)| near.meet(at, d)),
                false => near.meet(replaced, new),
            };
            loss += weight * near.first;
        }
        self.loss = loss;
        self.rough.clear();
    }
}
