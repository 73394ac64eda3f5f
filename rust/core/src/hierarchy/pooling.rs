//! The distances between groups of points, pooled in one pass with no matrix of the points.

use std::ops::Range;

use fearless_simd::dispatch;

use super::Method;
use crate::Result;
use crate::distance::{Source, condensed};
use crate::runtime::Context;

/// At least this many points' rows are computed together.
const POINTS_PER_TASK: usize = 16;

/// How many groups of a given matrix are pooled between two additions to the result.
const GROUPS_PER_BATCH: usize = 128;

#[derive(Clone, Copy, PartialEq)]
pub enum Pool {
    /// The sum of distances times both points' shares.
    Mean,
    Largest,
}

impl Pool {
    pub fn of(method: Method) -> Self {
        if method == Method::Complete { Self::Largest } else { Self::Mean }
    }

    #[inline(always)]
    pub fn add(self, pooled: f64, distance: f64, share: f64) -> f64 {
        match self {
            Self::Mean => pooled + share * distance,
            Self::Largest if distance > pooled => distance,
            Self::Largest => pooled,
        }
    }

    /// Adds each distance to its own place.
    #[inline(always)]
    fn add_all(self, pooled: &mut [f64], distances: &[f64], share: f64) {
        for (pooled, &distance) in pooled.iter_mut().zip(distances) {
            *pooled = self.add(*pooled, distance, share);
        }
    }
}

/// Every point of a source, divided into groups.
#[derive(Default)]
pub struct Grouping {
    /// The points, with those of each group together.
    points: Vec<u32>,
    /// The share of each of `points` in its group's mean.
    shares: Vec<f64>,
    /// The group of each of `points`.
    groups: Vec<u32>,
    /// Where each group is in `points`.
    spans: Vec<Range<usize>>,
}

impl Grouping {
    /// Adds a group of points with their shares.
    pub fn push(&mut self, members: impl IntoIterator<Item = (u32, f64)>) {
        let start = self.points.len();
        for (point, share) in members {
            self.points.push(point);
            self.shares.push(share);
            self.groups.push(self.spans.len() as u32);
        }
        self.spans.push(start..self.points.len());
    }

    pub fn count(&self) -> usize {
        self.spans.len()
    }

    /// Fills a condensed matrix of the groups, which must start at zero.
    pub fn pool(
        &self,
        context: &Context,
        source: &Source,
        pool: Pool,
        matrix: &mut [f64],
    ) -> Result<()> {
        let is_trivial = self.count() == self.points.len();
        if is_trivial && self.points.is_sorted() {
            return source.fill(context, matrix);
        }
        match source.reordered(&self.points) {
            Some(ordered) => {
                let rows = &mut condensed::rows_mut(matrix, self.count());
                let pooled = self.pool_ordered(context, &ordered, pool, rows);
                pooled.map_err(|error| error.renumbered(|at| self.points[at] as usize))
            }
            None => self.pool_scattered(context, source, pool, matrix),
        }
    }

    /// With the source in the order of `points`, a group's rows are pooled as whole vectors first.
    fn pool_ordered(
        &self,
        context: &Context,
        source: &Source,
        pool: Pool,
        rows: &mut [&mut [f64]],
    ) -> Result<()> {
        let per_task = (POINTS_PER_TASK * self.count()).div_ceil(self.points.len()) * 2;
        let progress = context.counter(condensed::len(self.count()));
        context.try_chunks(rows, per_task, |first_group, lines| {
            let strip =
                self.spans[first_group].start..self.spans[first_group + lines.len() - 1].end;
            let mut sums = vec![0.0; Source::CHUNK];
            source.visit_later(context, strip, &mut Vec::new(), |row, first, distances| {
                let group = self.groups[row] as usize;
                let own_end = self.spans[group].end;
                let columns = first.max(own_end)..first + distances.len();
                if columns.is_empty() {
                    return;
                }
                let sums = &mut sums[..columns.len()];
                let distances = &distances[columns.start - first..];
                dispatch!(context.level(), _ => pool.add_all(sums, distances, self.shares[row]));
                if row + 1 == own_end {
                    let line = &mut lines[group - first_group];
                    let others = self.groups[columns.clone()].iter().zip(&self.shares[columns]);
                    for (sum, (&other, &share)) in sums.iter_mut().zip(others) {
                        let cell = &mut line[other as usize - group - 1];
                        *cell = pool.add(*cell, std::mem::take(sum), share);
                    }
                }
            })?;
            progress.add(lines.iter().map(|line| line.len()).sum());
            Ok(())
        })
    }

    /// A given matrix is read along its rows, which hold each point's later points only. So a pair
    /// of groups gets one part from each side.
    fn pool_scattered(
        &self,
        context: &Context,
        source: &Source,
        pool: Pool,
        matrix: &mut [f64],
    ) -> Result<()> {
        let count = self.count();
        let mut homes = vec![(0, 0.0); self.points.len()];
        for (at, &point) in self.points.iter().enumerate() {
            homes[point as usize] = (self.groups[at], self.shares[at]);
        }
        let mut rows = condensed::rows_mut(matrix, count);
        let mut parts = vec![0.0; GROUPS_PER_BATCH.min(count) * count];
        for start in (0..count).step_by(GROUPS_PER_BATCH) {
            let batch = start..count.min(start + GROUPS_PER_BATCH);
            let parts = &mut parts[..batch.len() * count];
            context.try_chunks(parts, count, |offset, part| {
                part.fill(0.0);
                let mut buffer = Vec::new();
                for at in self.spans[start + offset / count].clone() {
                    let (point, share) = (self.points[at] as usize, self.shares[at]);
                    source.visit_later(
                        context,
                        point..point + 1,
                        &mut buffer,
                        |_, first, distances| {
                            for (&distance, &(group, other)) in
                                distances.iter().zip(&homes[first..])
                            {
                                let cell = &mut part[group as usize];
                                *cell = pool.add(*cell, distance, share * other);
                            }
                        },
                    )?;
                }
                Ok(())
            })?;
            context.for_chunks(&mut rows[..batch.end], 32, |first_row, lines| {
                for (line, row) in lines.iter_mut().zip(first_row..) {
                    for other in batch.start.max(row + 1)..batch.end {
                        let cell = &mut line[other - row - 1];
                        *cell = pool.add(*cell, parts[(other - start) * count + row], 1.0);
                    }
                    if batch.contains(&row) {
                        pool.add_all(line, &parts[(row - start) * count..][row + 1..count], 1.0);
                    }
                }
            })?;
            context.set_progress(batch.end as f64 / count as f64);
        }
        Ok(())
    }
}
