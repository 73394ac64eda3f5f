//! Distances among points, whether they are computed from rows or were given as a matrix.

use std::ops::Range;

use fearless_simd::{Level, dispatch};

use super::kernel::{are_usable, is_usable};
use super::pooled::Pooled;
use super::scaling::factor_for;
use super::{Member, Pairs, Pool, condensed};
use crate::runtime::{Context, read_scattered};
use crate::{Error, Result};

/// A strip of this many rows by [`Source::CHUNK`] columns stays in the second-level cache.
const STRIP: usize = 16;

enum Origin<'a> {
    Computed(Pairs),
    Pooled(Pooled),
    Given(&'a [f64]),
}

/// The distances among some points. Any that is NaN, infinite or negative is an error.
pub struct Source<'a> {
    origin: Origin<'a>,
    count: usize,
    /// If set, distances are multiplied by this and then squared.
    square_after: Option<f64>,
    level: Level,
}

impl<'a> Source<'a> {
    /// The most distances of one row that are handed over at once.
    pub(crate) const CHUNK: usize = 1024;

    /// Distances that are computed as they are needed.
    pub fn computed(level: Level, pairs: Pairs) -> Self {
        Self { count: pairs.count(), origin: Origin::Computed(pairs), square_after: None, level }
    }

    /// Distances in a [`condensed`] matrix.
    pub fn given(level: Level, values: &'a [f64]) -> Result<Self> {
        let count = condensed::points(values.len()).ok_or_else(|| {
            Error::Input(format!("No number of rows has {} pairs.", values.len()))
        })?;
        Ok(Self { origin: Origin::Given(values), count, square_after: None, level })
    }

    /// The number of points.
    pub fn count(&self) -> usize {
        self.count
    }

    pub(crate) fn pairs(&self) -> Option<&Pairs> {
        match &self.origin {
            Origin::Computed(pairs) => Some(pairs),
            _ => None,
        }
    }

    /// The rows behind the points, if their distance is Euclidean in some space and is not squared.
    pub(crate) fn euclidean_rows(&self) -> Option<&Pairs> {
        let (pairs, square_after) = match &self.origin {
            Origin::Computed(pairs) => (pairs, self.square_after),
            Origin::Pooled(pooled) => (&pooled.pairs, pooled.square_after),
            Origin::Given(_) => return None,
        };
        (pairs.is_euclidean() && square_after.is_none()).then_some(pairs)
    }

    /// Each point's center among the [`Self::euclidean_rows`], and its rows' mean square from it.
    pub(crate) fn moments(&self) -> (Vec<f64>, Vec<f64>) {
        match &self.origin {
            Origin::Computed(pairs) => {
                let centers = (0..self.count).flat_map(|point| pairs.coordinates(point)).copied();
                (centers.collect(), vec![0.0; self.count])
            }
            Origin::Pooled(pooled) => pooled.moments(),
            Origin::Given(_) => Default::default(),
        }
    }

    pub(crate) fn is_given(&self) -> bool {
        matches!(self.origin, Origin::Given(_))
    }

    /// The distances between these groups of the points, unless the points are a given matrix's.
    pub(crate) fn pooled(&self, pool: Pool, groups: &[&[Member]]) -> Option<Self> {
        let pooled = match &self.origin {
            Origin::Computed(pairs) => {
                Pooled::new(self.level, pairs, self.square_after, pool, groups)
            }
            Origin::Pooled(inner) => {
                let groups: Vec<Vec<Member>> =
                    groups.iter().map(|group| inner.rows_of(group)).collect();
                Pooled::new(self.level, &inner.pairs, inner.square_after, pool, &groups)
            }
            Origin::Given(_) => return None,
        };
        Some(Self {
            origin: Origin::Pooled(pooled),
            count: groups.len(),
            square_after: None,
            ..*self
        })
    }

    /// How many rows a point stands for in the arithmetic.
    pub(crate) fn size(&self, point: usize) -> usize {
        match &self.origin {
            Origin::Pooled(pooled) => pooled.members(point).len(),
            _ => 1,
        }
    }

    /// The points `order[0]`, `order[1]` and so on, if they can be moved.
    pub(crate) fn reordered(&self, order: &[u32]) -> Option<Self> {
        Some(Self { origin: Origin::Computed(self.pairs()?.reordered(order)), ..*self })
    }

    /// Makes every distance its square, in a unit that keeps it from overflowing. Returns the unit
    /// of the roots.
    pub(crate) fn square(&mut self) -> f64 {
        // For a metric, no distance is over twice the first point's largest.
        let largest = (1..self.count).map(|other| self.distance(0, other)).fold(0.0, f64::max);
        let factor = if largest > 0.0 { factor_for(largest) / 2f64.powi(200) } else { 1.0 };
        self.square_after = Some(factor);
        1.0 / factor
    }

    /// The distance between two different points, unchecked.
    #[inline]
    pub(crate) fn distance(&self, a: usize, b: usize) -> f64 {
        let distance = match &self.origin {
            Origin::Computed(pairs) => pairs.distance(a, b),
            Origin::Pooled(pooled) => {
                pooled.between([&[(a as u32, 1.0)], &[(b as u32, 1.0)]], f64::INFINITY)
            }
            Origin::Given(values) => values[condensed::index(self.count, a, b)] + 0.0,
        };
        squared(distance, self.square_after)
    }

    /// The distance between two groups of the points, unchecked. The pooling may stop once it is
    /// over `limit`.
    #[inline]
    pub(crate) fn pool(
        &self,
        pool: Pool,
        groups @ [first, second]: [&[Member]; 2],
        limit: f64,
    ) -> f64 {
        match &self.origin {
            Origin::Computed(pairs) => return pairs.pool(pool, self.square_after, groups, limit),
            Origin::Pooled(pooled) => return pooled.between(groups, limit),
            Origin::Given(_) => {}
        }
        let mut pooled = 0.0;
        for &(a, a_share) in first {
            for &(b, b_share) in second {
                pooled = pool.add(pooled, self.distance(a as usize, b as usize), a_share * b_share);
            }
        }
        pooled
    }

    /// Writes the distances from `point` to `others`, which rise and do not include it, unchecked.
    #[inline(always)]
    pub(crate) fn gather(&self, point: usize, others: &[u32], distances: &mut [f64]) {
        let Origin::Given(values) = self.origin else {
            let pairs = distances.iter_mut().zip(others);
            return pairs.for_each(|(to, &other)| *to = self.distance(point, other as usize));
        };
        let (earlier, later) = others.split_at(others.partition_point(|&at| (at as usize) < point));
        let (to_earlier, to_later) = distances.split_at_mut(earlier.len());
        let place = |other: usize| condensed::row(self.count, other).start + point - other - 1;
        read_scattered(values, earlier, place, to_earlier);
        let row = &values[condensed::row(self.count, point)];
        for (distance, &other) in to_later.iter_mut().zip(later) {
            *distance = row[other as usize - point - 1];
        }
        match self.square_after {
            Some(factor) => {
                distances.iter_mut().for_each(|value| *value = (*value * factor).powi(2))
            }
            None => distances.iter_mut().for_each(|value| *value += 0.0),
        }
    }

    /// Strips of rows that cover the points. Each is a good share of work for one thread.
    pub(crate) fn strips(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let count = self.count;
        (0..count).step_by(STRIP).map(move |start| start..count.min(start + STRIP))
    }

    /// Calls `visit(row, first, distances)` with the distances from each of `rows` to every later
    /// point, a chunk at a time. All the rows see one chunk, in order, before any sees the next.
    pub(crate) fn visit_later(
        &self,
        context: &Context,
        rows: Range<usize>,
        buffer: &mut Vec<f64>,
        mut visit: impl FnMut(usize, usize, &mut [f64]),
    ) -> Result<()> {
        let first_chunk = (rows.start + 1) / Self::CHUNK;
        for chunk in scattered(self.count.div_ceil(Self::CHUNK) - first_chunk) {
            context.check()?;
            let start = (first_chunk + chunk) * Self::CHUNK;
            let columns = start.max(rows.start + 1)..self.count.min(start + Self::CHUNK);
            let rows = rows.start..rows.end.min(columns.end - 1);
            let mut pass_on = |row: usize, first: usize, distances: &mut [f64]| {
                self.check_and_square(row, first, distances).map(|()| visit(row, first, distances))
            };
            let trim = |row: usize, all: &mut [f64]| {
                let first = columns.start.max(row + 1);
                pass_on(row, first, &mut all[first - columns.start..])
            };
            match &self.origin {
                _ if columns.is_empty() => {}
                Origin::Computed(pairs) => pairs.block(rows, columns.clone(), buffer, trim)?,
                Origin::Pooled(pooled) => pooled.block(rows, columns.clone(), buffer, trim)?,
                Origin::Given(values) => {
                    for row in rows {
                        let first = columns.start.max(row + 1);
                        let start = condensed::index(self.count, row, first);
                        buffer.clear();
                        buffer.extend_from_slice(&values[start..][..columns.end - first]);
                        pass_on(row, first, buffer)?;
                    }
                }
            }
        }
        Ok(())
    }

    /// Fails if any distance is undefined.
    pub(crate) fn check(&self, context: &Context) -> Result<()> {
        self.visit_later(context, 0..self.count, &mut Vec::new(), |_, _, _| ())
    }

    /// Writes every distance to a [`condensed`] matrix.
    pub fn fill(&self, context: &Context, matrix: &mut [f64]) -> Result<()> {
        let mut rows = condensed::rows_mut(matrix, self.count);
        let progress = context.counter(condensed::len(self.count));
        context.try_chunks(&mut rows, STRIP, |start, lines| {
            let strip = start..start + lines.len();
            self.visit_later(context, strip, &mut Vec::new(), |row, first, distances| {
                lines[row - start][first - row - 1..][..distances.len()].copy_from_slice(distances);
            })?;
            progress.add(lines.iter().map(|line| line.len()).sum());
            Ok(())
        })
    }

    /// Writes a row of `matrix` for each of the first `split` points, with its distances to the
    /// other points. A given matrix has no use for this, and is refused.
    pub fn fill_across(&self, context: &Context, split: usize, matrix: &mut [f64]) -> Result<()> {
        let pairs = self.pairs().ok_or_else(|| Error::Input("This needs rows.".into()))?;
        let (width, progress) = (self.count - split, context.counter(matrix.len()));
        context.try_chunks(matrix, STRIP * width, |start, lines| {
            let (rows, mut buffer) = (start / width..(start + lines.len()) / width, Vec::new());
            for first in (split..self.count).step_by(Self::CHUNK) {
                context.check()?;
                let columns = first..self.count.min(first + Self::CHUNK);
                pairs.block(rows.clone(), columns, &mut buffer, |row, distances| {
                    self.check_and_square(row, first, distances)?;
                    let line = &mut lines[row * width - start + first - split..];
                    line[..distances.len()].copy_from_slice(distances);
                    Ok(())
                })?;
            }
            progress.add(lines.len());
            Ok(())
        })
    }

    fn check_and_square(&self, row: usize, first: usize, distances: &mut [f64]) -> Result<()> {
        if self.square_after.is_none() && self.euclidean_rows().is_some_and(Pairs::are_all_usable) {
            return Ok(());
        }
        let all_usable = dispatch!(self.level, simd => {
            let mut all = are_usable(simd, distances);
            if let (true, Some(factor)) = (all, self.square_after) {
                distances.iter_mut().for_each(|distance| *distance = (*distance * factor).powi(2));
                all = are_usable(simd, distances);
            }
            all
        });
        match all_usable {
            true => Ok(()),
            false => {
                let at = distances.iter().take_while(|distance| is_usable(distance)).count();
                Err(Error::UndefinedDistance([row, first + at]))
            }
        }
    }
}

/// The square of the distance times the factor, or the distance itself if there is none.
#[inline(always)]
pub(super) fn squared(distance: f64, factor: Option<f64>) -> f64 {
    factor.map_or(distance, |factor| (distance * factor).powi(2))
}

/// The numbers below `count`, in an order that jumps about. In sorted data, a plain order would
/// offer a point ever nearer neighbors, each of which would have to be listed.
pub(crate) fn scattered(count: usize) -> impl Iterator<Item = usize> {
    let bits = count.next_power_of_two().ilog2();
    let reversed = move |number: usize| number.reverse_bits().unbounded_shr(usize::BITS - bits);
    (0..1 << bits).map(reversed).filter(move |&number| number < count)
}
