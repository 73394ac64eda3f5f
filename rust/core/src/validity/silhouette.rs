//! Silhouette widths (Rousseeuw 1987) in linear memory, measuring each pair once.
//!
//! Points are sorted by cluster and cut into pieces. Each piece in turn meets itself and all later
//! ones, so a point sees the clusters in order and needs only one running sum. Several partitions
//! have no common order, so they measure each pair twice, and share that.

use std::ops::Range;

use fearless_simd::{Simd, dispatch, f64x8, prelude::*};

use crate::distance::add_lanes;
use crate::partition::{Arranged, Measured};
use crate::runtime::Context;
use crate::{Error, Result};

/// The most points in a piece.
const PIECE: usize = 512;

/// So many rows of a piece are measured at once, which stays in the first-level cache.
const STRIP: usize = 8;

/// Partitions share their distances if there are so many, with at most so many clusters in all.
const FEWEST_TOGETHER: usize = 3;
const MOST_CLUSTERS_TOGETHER: usize = 512;

/// One row's silhouette.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Width {
    /// From -1 to 1. It is 0 for a row alone in its cluster, and NaN if there is one cluster.
    pub value: f64,
    /// The nearest other cluster.
    pub neighbor: u32,
}

#[derive(Clone, Copy)]
struct Tally {
    cluster: u32,
    /// The weighted sum of distances to its own cluster, and the distance to itself.
    own: f64,
    itself: f64,
    /// The sum so far for the cluster that it is meeting.
    running: f64,
    /// The least mean distance to another cluster, and that cluster.
    least: f64,
    neighbor: u32,
}

impl Tally {
    fn new(cluster: u32) -> Self {
        let least = f64::INFINITY;
        Self { cluster, own: 0.0, itself: 0.0, running: 0.0, least, neighbor: cluster }
    }

    /// For a row of this weight, in a cluster of this size.
    fn width(&self, weight: f64, size: f64) -> Result<Width> {
        if self.own == f64::INFINITY {
            return Err(Error::sum_overflow());
        }
        let itself = weight.min(1.0);
        let (within, between) = ((self.own - itself * self.itself) / (size - itself), self.least);
        let value = match size - itself > 1e-12 * size && within != between {
            _ if self.neighbor == self.cluster => f64::NAN,
            true => (between - within) / between.max(within),
            false => 0.0,
        };
        Ok(Width { value, neighbor: self.neighbor })
    }

    /// Takes its sum over a piece. The last piece of a cluster brings the cluster's size.
    fn add(&mut self, sum: f64, (cluster, size): (u32, Option<f64>)) {
        self.running += sum;
        let Some(size) = size else { return };
        let total = std::mem::take(&mut self.running);
        // An overflow is kept in `own`, where it is looked for at the end.
        if cluster == self.cluster || total == f64::INFINITY {
            self.own += total;
        } else if total / size < self.least {
            (self.least, self.neighbor) = (total / size, cluster);
        }
    }
}

struct Piece {
    points: Range<usize>,
    /// Its cluster, and the cluster's size if this is its last piece.
    end: (u32, Option<f64>),
    tallies: Vec<Tally>,
    /// For each point of the piece that is taking its turn, the sum over this piece.
    sums: Vec<f64>,
}

/// Each row's silhouette, in each of the partitions whose `labels` are laid end to end. A weight
/// counts a row that many times, and must be as in `measured`.
pub fn silhouette(
    context: &Context,
    measured: &Measured,
    labels: &[u32],
    weights: Option<&[f64]>,
) -> Result<Vec<Width>> {
    let count = measured.distinct.row_count();
    if !labels.len().is_multiple_of(count) || labels.iter().any(|&label| label as usize >= count) {
        return Err(Error::Input(
            "Each row needs a cluster number below the number of rows.".into(),
        ));
    }
    let (all, mut widths): (Vec<_>, _) = (labels.chunks(count).collect(), Vec::new());
    while widths.len() < labels.len() {
        let (done, mut clusters) = (widths.len() / count, 0);
        let fitting = all[done..].iter().take_while(|labels| {
            clusters += clusters_of(labels);
            clusters <= MOST_CLUSTERS_TOGETHER
        });
        let end = done + Some(fitting.count()).filter(|&it| it >= FEWEST_TOGETHER).unwrap_or(1);
        let share = |done: usize| done as f64 / all.len() as f64;
        let together = || widths_in(context, measured, &all[done..end], weights);
        widths.extend(context.phase(share(done)..share(end), together)?);
    }
    Ok(widths)
}

fn clusters_of(labels: &[u32]) -> usize {
    labels.iter().max().map_or(0, |&last| last as usize + 1)
}

fn widths_in(
    context: &Context,
    measured: &Measured,
    partitions: &[&[u32]],
    weights: Option<&[f64]>,
) -> Result<Vec<Width>> {
    let distinct = &measured.distinct;
    let weight = |row: u32| weights.map_or(1.0, |weights| weights[row as usize]);
    let labels_of = |row: u32| partitions.iter().map(move |labels| labels[row as usize]);
    let mut rows: Vec<(u32, u32)> = (0..distinct.count())
        .flat_map(|point| distinct.members(point).iter().map(move |&row| (point as u32, row)))
        .collect();
    rows.sort_by(|a, b| labels_of(a.1).cmp(labels_of(b.1)));
    let copies: Vec<_> =
        rows.chunk_by(|a, b| a.0 == b.0 && labels_of(a.1).eq(labels_of(b.1))).collect();
    let pooled: Vec<f64> =
        copies.iter().map(|rows| rows.iter().map(|row| weight(row.1)).sum()).collect();
    let points = measured.arranged(&copies.iter().map(|rows| rows[0].0).collect::<Vec<_>>());
    let labels: Vec<u32> = copies.iter().flat_map(|rows| labels_of(rows[0].1)).collect();
    let mut sizes: Vec<_> = partitions.iter().map(|it| vec![0.0; clusters_of(it)]).collect();
    for (labels, weight) in labels.chunks(partitions.len()).zip(&pooled) {
        sizes.iter_mut().zip(labels).for_each(|(sizes, &label)| sizes[label as usize] += weight);
    }
    let tallies = match &sizes[..] {
        [sizes] => tally_one(context, &points, &pooled, &labels, sizes)?,
        _ => tally_several(context, &points, &pooled, &labels, &sizes)?,
    };
    let mut widths = vec![Width::default(); partitions.len() * rows.len()];
    for (tallies, copies) in tallies.chunks(partitions.len()).zip(copies) {
        for ((tally, sizes), widths) in
            tallies.iter().zip(&sizes).zip(widths.chunks_mut(rows.len()))
        {
            for &(_, row) in copies {
                widths[row as usize] = tally.width(weight(row), sizes[tally.cluster as usize])?;
            }
        }
    }
    Ok(widths)
}

/// `labels` and the result have an entry for each partition, point by point.
fn tally_several(
    context: &Context,
    points: &Arranged,
    weights: &[f64],
    labels: &[u32],
    sizes: &[Vec<f64>],
) -> Result<Vec<Tally>> {
    let (count, each) = (points.count(), sizes.len());
    let mut tallies: Vec<_> = labels.iter().map(|&label| Tally::new(label)).collect();
    let (labels, progress) = (labels.chunks(each).collect::<Vec<_>>(), context.counter(count));
    context.try_chunks(&mut tallies, PIECE / 4 * each, |start, tallies| {
        let (columns, width) = (start / each..(start + tallies.len()) / each, tallies.len() / each);
        let mut sums: Vec<_> = sizes.iter().map(|sizes| vec![0.0; sizes.len() * width]).collect();
        // The sums over a run of points that have all their clusters in common.
        let (mut run, mut buffer) = (vec![0.0; width], Vec::new());
        for first in (0..count).step_by(STRIP) {
            context.check()?;
            let lines = points.lines(first..count.min(first + STRIP), columns.clone(), &mut buffer)?;
            dispatch!(context.level(), _ => for (row, distances) in (first..).zip(lines) {
                if columns.contains(&row) {
                    let own = &mut tallies[(row - columns.start) * each..][..each];
                    own.iter_mut().for_each(|tally| tally.itself = distances[row - columns.start]);
                }
                let weight = weights[row];
                run.iter_mut().zip(&*distances).for_each(|(sum, distance)| *sum += distance * weight);
                if labels.get(row + 1) != Some(&labels[row]) {
                    for (sums, &label) in sums.iter_mut().zip(labels[row]) {
                        let sums = sums[label as usize * width..].iter_mut();
                        sums.zip(&run).for_each(|(sum, more)| *sum += more);
                    }
                    run.fill(0.0);
                }
            });
        }
        for (at, tally) in tallies.iter_mut().enumerate() {
            let clusters = sums[at % each].chunks(width).zip(&sizes[at % each]).zip(0..);
            for ((sums, &size), cluster) in clusters.filter(|((_, size), _)| **size > 0.0) {
                tally.add(sums[at / each], (cluster, Some(size)));
            }
        }
        progress.add(width);
        Ok(())
    })?;
    Ok(tallies)
}

fn tally_one(
    context: &Context,
    points: &Arranged,
    weights: &[f64],
    labels: &[u32],
    sizes: &[f64],
) -> Result<Vec<Tally>> {
    let (mut pieces, mut start) = (Vec::new(), 0);
    for members in labels.chunk_by(u32::eq) {
        let (cluster, end) = (members[0], start + members.len());
        while start < end {
            let points = start..end.min((start + 1).next_multiple_of(PIECE));
            start = points.end;
            let tallies = vec![Tally::new(cluster); points.len()];
            let end = (cluster, (start == end).then_some(sizes[cluster as usize]));
            pieces.push(Piece { points, end, tallies, sums: Vec::new() });
        }
    }
    meet_all(context, points, weights, &mut pieces)?;
    Ok(pieces.into_iter().flat_map(|piece| piece.tallies).collect())
}

fn meet_all(
    context: &Context,
    points: &Arranged,
    weights: &[f64],
    pieces: &mut [Piece],
) -> Result<()> {
    let (count, progress) = (points.count(), context.counter(points.count().pow(2) / 2));
    for turn in 0..pieces.len() {
        let (rows, end, later) =
            (pieces[turn].points.clone(), pieces[turn].end, &mut pieces[turn..]);
        let grain = (later.len() << 16).div_ceil(rows.len() * (count - rows.start));
        context.try_chunks(later, grain, |_, pieces| {
            let (mut buffer, mut down) = (Vec::new(), Vec::new());
            for piece in pieces {
                let (columns, is_own) = (piece.points.clone(), piece.points == rows);
                piece.sums.clear();
                down.clear();
                down.resize(columns.len(), 0.0);
                for first in rows.clone().step_by(STRIP) {
                    context.check()?;
                    let strip = first..rows.end.min(first + STRIP);
                    let lines = points.lines(strip, columns.clone(), &mut buffer)?;
                    let across = &weights[columns.clone()];
                    dispatch!(context.level(), simd => for (row, distances) in (first..).zip(lines) {
                        if is_own {
                            piece.tallies[row - rows.start].itself = distances[row - rows.start];
                        }
                        piece.sums.push(add_line(simd, distances, across, weights[row], &mut down));
                    });
                }
                if !is_own {
                    piece.tallies.iter_mut().zip(&down).for_each(|(tally, &sum)| tally.add(sum, end));
                }
            }
            Ok(())
        })?;
        let mut tallies = std::mem::take(&mut later[0].tallies);
        for piece in &*later {
            tallies.iter_mut().zip(&piece.sums).for_each(|(tally, &sum)| tally.add(sum, piece.end));
        }
        later[0].tallies = tallies;
        progress.add(rows.len() * (count - rows.start));
    }
    Ok(())
}

/// Adds one row's distances, times its weight, to the sums `down` the columns. Returns their sum
/// under the weights `across`.
#[inline(always)]
fn add_line<S: Simd>(
    simd: S,
    distances: &[f64],
    across: &[f64],
    weight: f64,
    down: &mut [f64],
) -> f64 {
    let ((distances, last), (across, last_across)) = (distances.as_chunks(), across.as_chunks());
    let (down, last_down) = down.as_chunks_mut();
    let mut sum = f64x8::splat(simd, 0.0);
    for ((&distances, &weights), down) in distances.iter().zip(across).zip(down) {
        let distances = f64x8::load_array(simd, distances);
        sum += distances * f64x8::load_array(simd, weights);
        *down = (f64x8::load_array(simd, *down) + distances * weight).to_array();
    }
    last_down.iter_mut().zip(last).for_each(|(sum, distance)| *sum += distance * weight);
    last.iter()
        .zip(last_across)
        .fold(add_lanes(sum.to_array()), |sum, (d, weight)| sum + d * weight)
}
