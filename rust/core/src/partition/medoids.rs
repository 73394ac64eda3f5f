//! k-medoids by eager swaps (FasterPAM; Schubert and Rousseeuw 2021).
//!
//! One pass over the points prices swapping a candidate for each of the k medoids. Here a batch of
//! candidates fills the SIMD lanes, and all starts share the batch's distances, so no matrix is
//! needed. Time is quadratic in the points. The end is a local optimum of PAM: no swap lowers the loss.

use std::hint::select_unpredictable;

use fearless_simd::{Simd, dispatch, f64x8, prelude::*};

use super::descent::too_few_rows;
use super::measured::{Arranged, Measured};
use super::points::LANES;
use super::sample::systematic;
use crate::random::Random;
use crate::runtime::{Context, Doubles, check_memory};
use crate::{Error, Result};

const VECTORS: usize = 4;
const BATCH: usize = VECTORS * LANES;

/// How many points a thread measures at a time.
const STRIP: usize = 256;

/// The most bytes of distances that are kept from one sweep to the next.
const KEPT_BYTES: usize = 1 << 30;

/// A swap must lower the loss by more than rounding could.
const WORTHWHILE: f64 = 1.0 - 1e-12;

/// How to look for medoids.
#[derive(Clone, Copy)]
pub struct Swapping {
    /// The number of clusters.
    pub k: usize,
    /// How many times to start.
    pub starts: usize,
    /// The most sweeps over the candidates.
    pub sweeps: usize,
    /// With more distinct points than this, the search is on a sample of this size.
    pub sample: usize,
    /// For the starts.
    pub seed: u64,
}

/// A partition around medoids, in the order of their content.
#[derive(Debug, Default, PartialEq)]
pub struct Medoids {
    /// Each row's cluster, from 0.
    pub labels: Vec<u32>,
    /// Each medoid's row.
    pub rows: Vec<u32>,
    /// Each cluster's weight.
    pub sizes: Vec<f64>,
    /// Each cluster's sum of distances to its medoid.
    pub losses: Vec<f64>,
    /// The loss over all rows at which each start ended.
    pub ends: Vec<f64>,
    /// The size of the sample that was searched, if one was.
    pub sample: Option<usize>,
    /// How many sweeps the slowest start began.
    pub sweeps: usize,
    /// Whether no swap improves the returned medoids.
    pub converged: bool,
}

/// Finds the k points to which the others' distances add up least.
pub fn medoids(context: &Context, measured: &Measured, swapping: Swapping) -> Result<Medoids> {
    let (distinct, k) = (&measured.distinct, swapping.k);
    if k == 0 || k > distinct.count() {
        return Err(too_few_rows(distinct.count(), k));
    }
    let chosen = systematic(distinct.weights(), swapping.sample.max(2 * k));
    let is_sampled = chosen.len() < distinct.count();
    let order: Vec<u32> = chosen.iter().map(|&(point, _)| point as u32).collect();
    let weights: Vec<f64> =
        chosen.iter().map(|&(at, times)| distinct.weights()[at] * times).collect();
    let (runs, sweeps) = search(context, &measured.arranged(&order), &weights, swapping)?;

    let (mut best, mut ends) = (Medoids::default(), Vec::new());
    let mut seen: Vec<(Vec<u32>, f64)> = Vec::new();
    for run in &runs {
        let mut points: Vec<u32> = run.medoids.iter().map(|&at| order[at]).collect();
        points.sort_by(|&a, &b| distinct.compare(a as usize, b as usize));
        if let Some(&(_, loss)) = seen.iter().find(|(earlier, _)| *earlier == points) {
            ends.push(loss);
            continue;
        }
        let found = assign(context, measured, &points)?;
        let loss: f64 = found.losses.iter().sum();
        if ends.iter().all(|&other| loss < other) {
            best = Medoids { converged: run.is_settled, ..found };
        }
        ends.push(loss);
        seen.push((points, loss));
    }
    let labels = distinct.by_row(&best.labels);
    Ok(Medoids { labels, ends, sample: is_sampled.then_some(order.len()), sweeps, ..best })
}

/// Gives each distinct point to its nearest medoid, the first if several tie.
fn assign(context: &Context, measured: &Measured, medoids: &[u32]) -> Result<Medoids> {
    let (distinct, k) = (&measured.distinct, medoids.len());
    let mut nearest = vec![(0, 0.0); distinct.count()];
    context.try_chunks(&mut nearest, STRIP.max(k), |start, nearest| {
        let order = medoids.iter().copied().chain((start as u32..).take(nearest.len()));
        let points = measured.arranged(&order.collect::<Vec<_>>());
        points.block(k..points.count(), 0..k, &mut Vec::new(), |row, distances| {
            let each = (0..).zip(distances.iter().copied());
            nearest[row - k] =
                each.min_by(|a, b| (a.1 + 0.0).total_cmp(&(b.1 + 0.0))).unwrap_or_default();
        })
    })?;
    medoids.iter().zip(0..).for_each(|(&point, cluster)| nearest[point as usize] = (cluster, 0.0));
    let (mut sizes, mut losses) = (vec![0.0; k], vec![0.0; k]);
    for (&(cluster, distance), weight) in nearest.iter().zip(distinct.weights()) {
        sizes[cluster as usize] += weight;
        losses[cluster as usize] += weight * distance;
    }
    let rows = medoids
        .iter()
        .map(|&point| distinct.members(point as usize).iter().min().map_or(0, |&row| row));
    let labels = nearest.iter().map(|found| found.0).collect();
    Ok(Medoids { labels, rows: rows.collect(), sizes, losses, ..Medoids::default() })
}

/// Runs every start to its end. Also returns the number of sweeps.
fn search(
    context: &Context,
    points: &Arranged,
    weights: &[f64],
    swapping: Swapping,
) -> Result<(Vec<Run>, usize)> {
    let (count, starts) = (points.count(), swapping.starts.max(1));
    check_memory(8.0 * count as f64 * (swapping.k + 3) as f64 * starts as f64, "k-medoids")?;
    let mut runs: Vec<Run> = std::iter::repeat_with(Run::default).take(starts).collect();
    context.try_chunks(&mut runs, 1, |index, run| {
        let random = &mut Random::new(swapping.seed, index as u64);
        Run::new(context, points, weights, swapping.k, random).map(|started| run[0] = started)
    })?;

    let (batches, length) = (count.div_ceil(BATCH), count * BATCH);
    let is_worth_keeping = points.is_costly() || count <= 4 * STRIP;
    let fits = |bytes: usize| bytes <= KEPT_BYTES && check_memory(2.0 * bytes as f64, "").is_ok();
    let slots = if is_worth_keeping && fits(8 * batches * length) { batches } else { 1 };
    let mut store = Doubles::zeros(slots * length, "k-medoids")?;
    let mut step = 0;
    while step / batches < swapping.sweeps && runs.iter().any(|run| !run.is_settled) {
        let first = step % batches * BATCH;
        let candidates = first..count.min(first + BATCH);
        let block = &mut store[step % slots * length..][..length];
        if slots < batches || step < batches {
            context.try_chunks(block.as_chunks_mut::<BATCH>().0, STRIP, |start, lines| {
                points.block(
                    start..start + lines.len(),
                    candidates.clone(),
                    &mut Vec::new(),
                    |row, distances| {
                        lines[row - start][..distances.len()].copy_from_slice(distances);
                    },
                )
            })?;
            candidates.clone().for_each(|point| block[point * BATCH + point - first] = 0.0);
        }
        // Starts that met the candidates in one order would mostly end alike, so they set off in turn.
        let begun = runs.iter_mut().take((step + 1).saturating_mul(starts).div_ceil(batches));
        let mut active: Vec<&mut Run> = begun.filter(|run| !run.is_settled).collect();
        let grain = if count <= 4 * STRIP { starts } else { 1 };
        context.for_chunks(&mut active, grain, |_, runs| {
            for run in runs {
                run.quiet += 1;
                while run.try_batch(context, block.as_chunks().0, weights, candidates.clone()) {}
                run.is_settled = run.quiet >= batches;
            }
        })?;
        step += 1;
        // Most searches end within three sweeps.
        context.set_progress(1.0 - 0.5f64.powf(step as f64 / batches as f64));
    }
    Ok((runs, step.div_ceil(batches)))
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

/// One start's state.
#[derive(Default)]
struct Run {
    medoids: Vec<usize>,
    /// Each point's distance to each medoid.
    distances: Vec<f64>,
    near: Vec<Near>,
    loss: f64,
    /// How many batches have been priced since the last swap.
    quiet: usize,
    is_settled: bool,
}

impl Run {
    /// Draws each medoid in proportion to the points' shares of the loss so far.
    fn new(
        context: &Context,
        points: &Arranged,
        weights: &[f64],
        k: usize,
        random: &mut Random,
    ) -> Result<Self> {
        let count = points.count();
        let mut run = Self {
            distances: vec![0.0; count * k],
            near: vec![Near::NONE; count],
            ..Self::default()
        };
        let (mut shares, mut buffer) = (weights.to_vec(), Vec::new());
        for medoid in 0..k {
            context.check()?;
            if shares.iter().all(|&share| share == 0.0) {
                return Err(too_few_rows(medoid, k));
            }
            let point = random.weighted(&shares);
            run.medoids.push(point);
            points.block(point..point + 1, 0..count, &mut buffer, |_, distances| {
                distances[point] = 0.0;
                for (at, &distance) in distances.iter().enumerate() {
                    run.distances[at * k + medoid] = distance;
                    run.near[at] = run.near[at].meet(medoid, distance);
                    shares[at] = weights[at] * run.near[at].first;
                }
            })?;
        }
        run.loss = shares.iter().sum();
        if run.loss.is_finite() {
            Ok(run)
        } else {
            Err(Error::Input("The distances are so large that their sum overflows.".into()))
        }
    }

    /// Makes the batch's best swap, if one is worthwhile. Returns whether another might be.
    fn try_batch(
        &mut self,
        context: &Context,
        block: &[[f64; BATCH]],
        weights: &[f64],
        candidates: std::ops::Range<usize>,
    ) -> bool {
        let offers = dispatch!(context.level(), simd => self.price(simd, block, weights));
        let worthwhile =
            (0..candidates.len()).filter(|&lane| offers[lane].0 < self.loss * WORTHWHILE);
        let others = worthwhile.clone().count().saturating_sub(1);
        let Some(lane) = worthwhile.min_by(|&a, &b| offers[a].0.total_cmp(&offers[b].0)) else {
            return false;
        };
        let (k, replaced) = (self.medoids.len(), offers[lane].1);
        (self.medoids[replaced], self.quiet) = (candidates.start + lane, 0);
        let mut loss = 0.0;
        let lines = self.distances.chunks_exact_mut(k).zip(block);
        for (((line, new), near), weight) in lines.zip(&mut self.near).zip(weights) {
            line[replaced] = new[lane];
            *near = match [near.medoid, near.next].contains(&(replaced as u32)) {
                true => line.iter().enumerate().fold(Near::NONE, |near, (at, &d)| near.meet(at, d)),
                false => near.meet(replaced, new[lane]),
            };
            loss += weight * near.first;
        }
        self.loss = loss;
        others > 0 && context.check().is_ok()
    }

    /// For each candidate, the least loss that a swap gives, and the medoid that it replaces.
    #[inline(always)]
    fn price<S: Simd>(
        &self,
        simd: S,
        block: &[[f64; BATCH]],
        weights: &[f64],
    ) -> [(f64, usize); BATCH] {
        let zeros = [f64x8::splat(simd, 0.0); VECTORS];
        // The loss with the candidate added, and what removing each medoid would then add to it.
        let (mut added, mut removed) = (zeros, vec![zeros; self.medoids.len()]);
        for ((line, near), &weight) in block.iter().zip(&self.near).zip(weights) {
            let removed = &mut removed[near.medoid as usize];
            for (at, &distances) in line.as_chunks::<LANES>().0.iter().enumerate() {
                let distances = f64x8::load_array(simd, distances);
                let least = distances.min(near.first);
                added[at] += least * weight;
                removed[at] += (distances.min(near.second) - least) * weight;
            }
        }
        let mut offers = [(f64::INFINITY, 0); BATCH];
        for (medoid, removed) in removed.iter().enumerate() {
            for (lane, offer) in offers.iter_mut().enumerate() {
                let loss = added[lane / LANES][lane % LANES] + removed[lane / LANES][lane % LANES];
                if loss < offer.0 {
                    *offer = (loss, medoid);
                }
            }
        }
        offers
    }
}
