//! All the points, each with its nearest medoid.

use std::hint::select_unpredictable;

use super::measured::Measured;
use super::medoids::Medoids;
use super::sample::systematic;
use crate::runtime::Context;
use crate::{Error, Result};

/// How many points are measured at a time.
const STRIP: usize = 256;

/// A cluster's central points are sought in this share of it, that nearest to its medoid.
const ONE_CANDIDATE_IN: usize = 4;

/// They are first compared on so many of its members. Each round then has `NARROWING` times as many
/// members, and as many times fewer candidates.
const FIRST_MEMBERS: usize = 32;
const NARROWING: usize = 8;

/// A distance or a sum of them, and the point or the cluster that it is to.
type Apart = (f64, u32);

pub struct Nearest<'a> {
    measured: &'a Measured<'a>,
    medoids: &'a [u32],
    found: Vec<Apart>,
}

impl<'a> Nearest<'a> {
    /// Gives each distinct point to its nearest medoid, the first if several tie.
    pub fn new(context: &Context, measured: &'a Measured, medoids: &'a [u32]) -> Result<Self> {
        let points = measured.all();
        let mut found = vec![(f64::INFINITY, 0); points.count()];
        context.try_chunks(&mut found, STRIP, |start, found| {
            let (strip, mut buffer) = (start..start + found.len(), Vec::new());
            for (medoid, cluster) in medoids.iter().map(|&medoid| medoid as usize).zip(0..) {
                for line in points.lines(medoid..medoid + 1, strip.clone(), &mut buffer)? {
                    for (found, &distance) in found.iter_mut().zip(&*line) {
                        found.1 = select_unpredictable(distance < found.0, cluster, found.1);
                        found.0 = if distance < found.0 { distance } else { found.0 };
                    }
                }
            }
            Ok(())
        })?;
        medoids.iter().zip(0..).for_each(|(&at, cluster)| found[at as usize] = (0.0, cluster));
        Ok(Self { measured, medoids, found })
    }

    /// The clusters, with a label for each distinct point.
    pub fn partition(&self) -> Medoids {
        let distinct = &self.measured.distinct;
        let [mut sizes, mut losses] = [0; 2].map(|_| vec![0.0; self.medoids.len()]);
        for (&(distance, cluster), weight) in self.found.iter().zip(distinct.weights()) {
            sizes[cluster as usize] += weight;
            losses[cluster as usize] += weight * distance;
        }
        let row = |&point: &u32| distinct.members(point as usize).iter().min().map_or(0, |&it| it);
        let labels = self.found.iter().map(|found| found.1).collect();
        let rows = self.medoids.iter().map(row).collect();
        Medoids { labels, rows, sizes, losses, ..Medoids::default() }
    }

    /// Each point's claim to be in a sample. Half goes by weight and half by share of the loss, so
    /// that a small, far group is not missed.
    pub fn importance(&self) -> Result<Vec<f64>> {
        let weights = self.measured.distinct.weights();
        let losses = self.found.iter().zip(weights).map(|(found, weight)| found.0 * weight);
        let (loss, total) = (losses.clone().sum::<f64>(), weights.iter().sum::<f64>());
        let share = |(own, weight): (f64, &f64)| own / loss.max(f64::MIN_POSITIVE) + weight / total;
        loss.is_finite()
            .then(|| losses.zip(weights).map(share).collect())
            .ok_or_else(Error::sum_overflow)
    }

    /// So many members of each cluster, to which its distances add up to about the least.
    pub fn central(&self, context: &Context, count: usize) -> Result<Vec<u32>> {
        let mut clusters = vec![Vec::new(); self.medoids.len()];
        for (&(distance, cluster), point) in self.found.iter().zip(0..) {
            clusters[cluster as usize].push((distance, point));
        }
        context.try_chunks(&mut clusters, 1, |_, members| {
            middle(context, self.measured, &members[0], count).map(|few| members[0] = few)
        })?;
        Ok(clusters.iter().flatten().map(|member| member.1).collect())
    }
}

/// Successive halving (Baharav and Tse 2019): ever fewer candidates are compared on ever more
/// members, until `count` are left.
fn middle(
    context: &Context,
    measured: &Measured,
    members: &[Apart],
    count: usize,
) -> Result<Vec<Apart>> {
    let all = measured.distinct.weights();
    let weights: Vec<f64> = members.iter().map(|member| all[member.1 as usize]).collect();
    let (mut ranked, mut kept, mut size) =
        (members.to_vec(), (members.len() / ONE_CANDIDATE_IN).max(count), FIRST_MEMBERS);
    loop {
        if kept < ranked.len() {
            ranked.select_nth_unstable_by(kept, |a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
            ranked.truncate(kept);
        }
        if ranked.len() <= count {
            return Ok(ranked);
        }
        let candidates: Vec<u32> = ranked.iter().map(|candidate| candidate.1).collect();
        let chosen = systematic(&weights, size).into_iter();
        let (points, weights) =
            measured.weighted(chosen.map(|(at, times)| (members[at].1 as usize, times)));
        let sums = sums_to(context, measured, &candidates, &points, &weights)?;
        ranked = sums.into_iter().zip(candidates).collect();
        (kept, size) = ((kept / NARROWING).max(count), size * NARROWING);
    }
}

/// For each candidate, the weighted sum of the points' distances to it.
fn sums_to(
    context: &Context,
    measured: &Measured,
    candidates: &[u32],
    points: &[u32],
    weights: &[f64],
) -> Result<Vec<f64>> {
    let (mut sums, mut buffer) = (vec![0.0; candidates.len()], Vec::new());
    for (points, weights) in points.chunks(STRIP).zip(weights.chunks(STRIP)) {
        for (candidates, sums) in candidates.chunks(STRIP).zip(sums.chunks_mut(STRIP)) {
            context.check()?;
            let (both, count) = (measured.arranged(&[candidates, points].concat()), sums.len());
            let lines = both.lines(count..both.count(), 0..count, &mut buffer)?;
            for ((line, point), weight) in lines.zip(points).zip(weights) {
                for ((sum, distance), candidate) in sums.iter_mut().zip(&*line).zip(candidates) {
                    *sum += if candidate == point { 0.0 } else { weight * distance };
                }
            }
        }
    }
    Ok(sums)
}
