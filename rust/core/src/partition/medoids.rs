//! k-medoids. Every point is a candidate for every swap, which takes quadratic time.
//!
//! Of too many points a sample is taken, and dealt out among the starts. The starts then go on in
//! [`STAGES`], ever fewer of them on ever more points, with only the central points as candidates.

use std::collections::BTreeMap;

use super::descent::too_few_rows;
use super::measured::Measured;
use super::nearest::Nearest;
use super::sample::{systematic, systematic_from};
use super::swaps::{Run, Weighted};
use super::sweeps::{End, Field, search};
use crate::Result;
use crate::random::Random;
use crate::runtime::{Context, check_memory};

/// Several numbers of clusters are searched together while their starts need no more than this.
const SHARED_BYTES: f64 = 3e8;

/// A sample is dealt into parts that have at least so many points, in all and for each medoid.
const SMALLEST_PART: usize = 2500;
const POINTS_A_MEDOID: usize = 100;

struct Stage {
    /// How many different ends go on, the best first.
    ends: usize,
    /// The points that they are judged on, as a multiple of the sample.
    points: f64,
    /// How many candidates each cluster of each end puts forward.
    candidates: usize,
}

const STAGES: [Stage; 3] = [
    Stage { ends: 8, points: 0.5, candidates: 4 },
    Stage { ends: 3, points: 1.0, candidates: 8 },
    Stage { ends: 1, points: 5.0, candidates: 16 },
];

/// Clusters shift with their medoids, so the last stage is repeated until it gains a lesser share.
const SETTLED: f64 = 1e-4;

/// With many clusters each puts fewer forward, so that there are about so many in all.
const MOST_CANDIDATES: usize = 1024;

/// How to look for medoids.
#[derive(Clone, Copy)]
pub struct Swapping {
    /// How many times to start.
    pub starts: usize,
    /// The most sweeps over the candidates.
    pub sweeps: usize,
    /// With more distinct points than this, the search begins on a sample of this size.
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

/// For each k of `counts`, finds the k points to which the others' distances add up least. Each
/// result is what that k would give alone.
pub fn medoids(
    context: &Context,
    measured: &Measured,
    counts: &[usize],
    swapping: Swapping,
) -> Result<Vec<Medoids>> {
    let (distinct, starts) = (&measured.distinct, swapping.starts.max(1));
    if let Some(&k) = counts.iter().find(|&&k| k == 0 || k > distinct.count()) {
        return Err(too_few_rows(distinct.count(), k));
    }
    let size = |k: usize| swapping.sample.max(2 * k).min(distinct.count());
    let is_sampled = |k: usize| size(k) < distinct.count();
    // How many parts the sample has, and their size.
    let dealt = |k: usize| {
        let most = if is_sampled(k) { starts } else { 1 };
        let parts = (size(k) / SMALLEST_PART.max(POINTS_A_MEDOID * k)).clamp(1, most);
        (parts, size(k) / parts)
    };
    let shares = match counts.iter().any(|&k| is_sampled(k)) {
        true => &Nearest::new(context, measured, &[0])?.importance()?,
        false => distinct.weights(),
    };
    let searcher = Searcher { measured, shares, swapping: Swapping { starts, ..swapping } };
    let mut found = Vec::new();
    while let Some((&k, later)) = counts[found.len()..].split_first() {
        let (parts, points) = dealt(k);
        let bytes_of = |k: usize| Run::bytes(points, k) * starts.div_ceil(parts) as f64;
        let mut bytes = bytes_of(k);
        check_memory(bytes, "k-medoids")?;
        let others = later.iter().take_while(|&&other| {
            bytes += bytes_of(other);
            dealt(other) == dealt(k) && bytes <= SHARED_BYTES
        });
        let (done, together) = (found.len(), &counts[found.len()..][..1 + others.count()]);
        let share = |done: usize| done as f64 / counts.len() as f64;
        context.phase(share(done)..share(done + together.len()), || -> Result<()> {
            let early = if parts > 1 { 0.3 } else { 1.0 };
            let all =
                context.phase(0.0..early, || searcher.begin(context, together, parts, points))?;
            let progress = context.counter(together.len());
            context.phase(early..1.0, || {
                for (mut ends, &k) in all.into_iter().zip(together) {
                    let sample = is_sampled(k).then_some(size(k));
                    if let Some(sample) = sample {
                        searcher.go_on(&context.nested(usize::MAX), &mut ends, sample, points)?;
                    }
                    found.push(Medoids { sample, ..best_of(context, measured, &ends)? });
                    progress.add(1);
                }
                Ok(())
            })
        })?;
    }
    Ok(found)
}

struct Searcher<'a> {
    measured: &'a Measured<'a>,
    /// Each point's claim to be in a sample.
    shares: &'a [f64],
    swapping: Swapping,
}

impl Searcher<'_> {
    /// For each count, where the starts end when they are shared among samples of `size` points.
    fn begin(
        &self,
        context: &Context,
        counts: &[usize],
        parts: usize,
        size: usize,
    ) -> Result<Vec<Vec<End>>> {
        let (measured, Swapping { starts, sweeps, seed, .. }) = (self.measured, self.swapping);
        let (mut ends, share) = (vec![Vec::new(); counts.len()], |part: f64| part / parts as f64);
        for part in 0..parts {
            let chosen = systematic_from(self.shares, size, share(part as f64 + 0.5));
            let (order, weights) = &measured.weighted(chosen.into_iter());
            let field = Field { measured, order, weights, candidates: order.len() };
            let numbers = part * starts / parts..(part + 1) * starts / parts;
            let seeded = |weighted: Weighted, count: usize, start: usize| {
                let mut random = Random::new(seed, (numbers.start + start) as u64);
                Run::new(weighted, counts[count], |_, shares| random.weighted(shares))
            };
            let found = context.phase(share(part as f64)..share(part as f64 + 1.0), || {
                search(context, field, [counts.len(), numbers.len()], sweeps, seeded)
            })?;
            for (ends, more) in ends.iter_mut().zip(found.chunks(numbers.len())) {
                ends.extend_from_slice(more);
            }
        }
        Ok(ends)
    }

    /// Takes the ends through the stages that have more points than they have `searched`.
    fn go_on(
        &self,
        context: &Context,
        mut ends: &mut [End],
        sample: usize,
        searched: usize,
    ) -> Result<()> {
        let mut last = f64::INFINITY;
        for step in 0..STAGES.len() + self.swapping.sweeps {
            let stage = &STAGES[step.min(STAGES.len() - 1)];
            let size = (stage.points * sample as f64) as usize;
            if size <= searched {
                continue;
            }
            ends.sort_by(|a, b| a.loss.total_cmp(&b.loss).then(a.medoids.cmp(&b.medoids)));
            let alike: Vec<_> =
                ends.chunk_by(|a, b| a.medoids == b.medoids).take(stage.ends).collect();
            let leaders: Vec<&[u32]> = alike.iter().map(|ends| &ends[0].medoids[..]).collect();
            let refined = self.refined(context, &leaders, size, stage.candidates)?;
            let each =
                refined.into_iter().zip(alike).flat_map(|(end, alike)| vec![end; alike.len()]);
            let refined: Vec<End> = each.collect();
            ends = &mut ends[..refined.len()];
            let has_moved = ends[0].medoids != refined[0].medoids;
            ends.clone_from_slice(&refined);
            if step + 1 >= STAGES.len() {
                if !has_moved || ends[0].loss > last * (1.0 - SETTLED) {
                    break;
                }
                last = ends[0].loss;
            }
        }
        Ok(())
    }

    /// Goes on from these sets of medoids on `size` points. Each may take any other's candidates.
    fn refined(
        &self,
        context: &Context,
        sets: &[&[u32]],
        size: usize,
        candidates: usize,
    ) -> Result<Vec<End>> {
        let (measured, k) = (self.measured, sets[0].len());
        let each = candidates.min(MOST_CANDIDATES.div_ceil(k * sets.len()));
        // How many times each candidate counts: not at all, unless it is also in the sample.
        let mut pool = BTreeMap::new();
        for medoids in sets {
            let central = Nearest::new(context, measured, medoids)?.central(context, each)?;
            pool.extend(central.iter().chain(*medoids).map(|&point| (point as usize, 0.0)));
        }
        let (mut rest, candidates) = (systematic(self.shares, size), pool.len());
        rest.retain(|(point, times)| pool.get_mut(point).map(|own| *own = *times).is_none());
        let (order, weights) = &measured.weighted(pool.into_iter().chain(rest));
        check_memory(Run::bytes(order.len(), k) * sets.len() as f64, "k-medoids")?;
        let given = |weighted: Weighted, _, set: usize| {
            Run::new(weighted, k, |at, _| {
                order[..candidates].partition_point(|&it| it < sets[set][at])
            })
        };
        let field = Field { measured, order, weights, candidates };
        search(context, field, [1, sets.len()], self.swapping.sweeps, given)
    }
}

/// Compares the starts on all rows.
fn best_of(context: &Context, measured: &Measured, ends: &[End]) -> Result<Medoids> {
    let (mut best, mut losses) = (Medoids::default(), Vec::new());
    for (at, end) in ends.iter().enumerate() {
        if let Some(same) = ends[..at].iter().position(|other| other.medoids == end.medoids) {
            losses.push(losses[same]);
            continue;
        }
        let found = Nearest::new(context, measured, &end.medoids)?.partition();
        let loss: f64 = found.losses.iter().sum();
        if losses.iter().all(|&other| loss < other) {
            best = Medoids { converged: end.is_settled, ..found };
        }
        losses.push(loss);
    }
    let sweeps = ends.iter().map(|end| end.sweeps).max().unwrap_or(0);
    Ok(Medoids { labels: measured.distinct.by_row(&best.labels), ends: losses, sweeps, ..best })
}
