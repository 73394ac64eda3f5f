//! Groups of points under a measure, so that their pooled distances need not be stored.
//!
//! Groups are laid out in runs of [`LANES`], one to a lane, with a panel for each member. Pooling is
//! then plain vector arithmetic. Little is lost to padding if the groups come in order of size.

use std::ops::Range;

use fearless_simd::{Level, Simd, dispatch, prelude::*};

use super::Pairs;
use super::kernel::{LANES, aligned};
use super::terms::Vector;
use crate::Result;

/// About how many vectors of distances wait to be pooled. They stay in the first-level cache.
const VECTORS_AT_ONCE: usize = 384;

/// A point, and its share in its group's mean.
pub type Member = (u32, f64);

/// How the distances between two groups' members become one.
#[derive(Clone, Copy, PartialEq)]
pub enum Pool {
    /// The sum of distances times both points' shares.
    Mean,
    Largest,
}

impl Pool {
    #[inline(always)]
    pub fn add(self, pooled: f64, distance: f64, share: f64) -> f64 {
        match self {
            Self::Mean => pooled + share * distance,
            Self::Largest if distance > pooled => distance,
            Self::Largest => pooled,
        }
    }

    #[inline(always)]
    fn add_lanes<S: Simd>(
        self,
        pooled: Vector<S>,
        distances: Vector<S>,
        shares: Vector<S>,
    ) -> Vector<S> {
        match self {
            Self::Mean => pooled + shares * distances,
            Self::Largest => pooled.max(distances),
        }
    }
}

pub struct Pooled {
    pub(super) pairs: Pairs,
    /// If set, members' distances are multiplied by this and then squared.
    pub(super) square_after: Option<f64>,
    pool: Pool,
    /// One for each of `pairs`. Padding repeats a member, with a share of zero.
    shares: Vec<f64>,
    sizes: Vec<u32>,
    /// The first panel of each run, and then their number.
    runs: Vec<usize>,
    level: Level,
}

impl Pooled {
    pub fn new(
        level: Level,
        pairs: &Pairs,
        square_after: Option<f64>,
        pool: Pool,
        groups: &[impl AsRef<[Member]>],
    ) -> Self {
        let (mut members, mut runs) = (Vec::new(), vec![0]);
        for run in groups.chunks(LANES) {
            for at in 0..run.iter().map(|group| group.as_ref().len()).max().unwrap_or(0) {
                members.extend((0..LANES).map(|lane| {
                    let group = run[lane.min(run.len() - 1)].as_ref();
                    group.get(at).copied().unwrap_or((group[0].0, 0.0))
                }));
            }
            runs.push(members.len() / LANES);
        }
        let (points, shares): (Vec<u32>, Vec<f64>) = members.into_iter().unzip();
        let sizes = groups.iter().map(|group| group.as_ref().len() as u32).collect();
        Self { pairs: pairs.reordered(&points), square_after, pool, shares, sizes, runs, level }
    }

    /// A group's members, numbered as in `pairs`.
    #[inline]
    pub fn members(&self, group: usize) -> impl ExactSizeIterator<Item = Member> {
        let first = self.runs[group / LANES] * LANES + group % LANES;
        (0..self.sizes[group] as usize)
            .map(move |at| first + at * LANES)
            .map(|at| (at as u32, self.shares[at]))
    }

    /// As [`super::Source::moments`].
    pub fn moments(&self) -> (Vec<f64>, Vec<f64>) {
        let (dims, row) = (self.pairs.dims(), |point: u32| self.pairs.coordinates(point as usize));
        let (mut centers, mut variances) =
            (vec![0.0; self.sizes.len() * dims], vec![0.0; self.sizes.len()]);
        for (group, (center, variance)) in
            centers.chunks_exact_mut(dims).zip(&mut variances).enumerate()
        {
            // Measuring from one of the rows keeps a common offset out of the sums.
            let first = row((self.runs[group / LANES] * LANES + group % LANES) as u32);
            for (point, share) in self.members(group) {
                (0..dims).for_each(|at| center[at] += share * (row(point)[at] - first[at]));
            }
            for (point, share) in self.members(group) {
                let gaps = (0..dims).map(|at| (row(point)[at] - first[at]) - center[at]);
                *variance += share * gaps.map(|gap| gap * gap).sum::<f64>();
            }
            center.iter_mut().zip(first).for_each(|(offset, first)| *offset += first);
        }
        (centers, variances)
    }

    /// The members of a union of groups, each of which has a share in it.
    pub fn rows_of(&self, groups: &[Member]) -> Vec<Member> {
        let mut rows = Vec::with_capacity(
            groups.iter().map(|&(group, _)| self.sizes[group as usize] as usize).sum(),
        );
        for &(group, outer) in groups {
            rows.extend(self.members(group as usize).map(|(point, share)| (point, outer * share)));
        }
        rows
    }

    /// The distance between two unions of groups, as [`Pairs::pool`] gives it.
    pub fn between(&self, unions: [&[Member]; 2], limit: f64) -> f64 {
        let [first, second] = unions.map(|groups| self.rows_of(groups));
        self.pairs.pool(self.pool, self.square_after, [&first, &second], limit)
    }

    /// As [`Pairs::block`], for groups.
    pub fn block(
        &self,
        rows: Range<usize>,
        columns: Range<usize>,
        buffer: &mut Vec<f64>,
        mut visit: impl FnMut(usize, &mut [f64]) -> Result<()>,
    ) -> Result<()> {
        let runs = columns.start / LANES..columns.end.div_ceil(LANES);
        let width = runs.len() * LANES;
        let (lines, mut distances) = (aligned(buffer, LANES * width), Vec::new());
        // The greatest root is the root of the greatest square.
        let is_largest = self.pool == Pool::Largest && self.square_after.is_none();
        let (squares, unit) = self.pairs.without_root().filter(|_| is_largest).unzip();
        let pairs = squares.as_ref().unwrap_or(&self.pairs);
        for own in rows.start / LANES..rows.end.div_ceil(LANES) {
            let points = self.runs[own] * LANES..self.runs[own + 1] * LANES;
            let mut first = runs.start;
            while first < runs.end {
                let last_panel = self.runs[first] + VECTORS_AT_ONCE / points.len();
                let more =
                    self.runs[first + 2..=runs.end].iter().take_while(|&&end| end <= last_panel);
                let piece = first..first + 1 + more.count();
                let panels = self.runs[piece.start]..self.runs[piece.end];
                let distances = pairs.panels(points.clone(), panels, &mut distances);
                if let Some(factor) = self.square_after {
                    dispatch!(self.level, _ => distances.iter_mut().for_each(|value| *value = (*value * factor).powi(2)));
                }
                let out = &mut lines.as_chunks_mut().0[first - runs.start..];
                let (distances, piece) =
                    (distances.as_chunks().0, &self.runs[piece.start..=piece.end]);
                dispatch!(self.level, simd => match self.pool {
                    Pool::Mean => self.fold(simd, Pool::Mean, points.clone(), piece, distances, out, runs.len()),
                    Pool::Largest => self.fold(simd, Pool::Largest, points.clone(), piece, distances, out, runs.len()),
                });
                first += piece.len() - 1;
            }
            if let Some(unit) = unit {
                dispatch!(self.level, _ => lines.iter_mut().for_each(|square| *square = square.sqrt() * unit));
            }
            for (row, line) in (own * LANES..).zip(lines.chunks_exact_mut(width)) {
                if rows.contains(&row) {
                    visit(row, &mut line[columns.start % LANES..][..columns.len()])?;
                }
            }
        }
        Ok(())
    }

    /// Pools the `distances` from one run's `points` to the runs with these `bounds`, into a line
    /// of `out` for each lane.
    #[inline(always)]
    #[allow(clippy::too_many_arguments, reason = "a kernel, inlined in one place")]
    fn fold<S: Simd>(
        &self,
        simd: S,
        pool: Pool,
        points: Range<usize>,
        bounds: &[usize],
        distances: &[[f64; LANES]],
        out: &mut [[f64; LANES]],
        stride: usize,
    ) {
        let (shares, width) = (self.shares.as_chunks::<LANES>().0, distances.len() / points.len());
        let own_shares = &shares[points.start / LANES..points.end / LANES];
        for (run, panels) in bounds.windows(2).enumerate() {
            let mut pooled = [Vector::splat(simd, 0.0); LANES];
            for panel in panels[0]..panels[1] {
                let their_shares = Vector::load_array(simd, shares[panel]);
                for (member, own_shares) in own_shares.iter().enumerate() {
                    let column = &distances[member * LANES * width + panel - bounds[0]..];
                    for lane in 0..LANES {
                        let distances = Vector::load_array(simd, column[lane * width]);
                        pooled[lane] = pool.add_lanes(
                            pooled[lane],
                            distances,
                            their_shares * own_shares[lane],
                        );
                    }
                }
            }
            for lane in 0..LANES {
                out[lane * stride + run] = pooled[lane].to_array();
            }
        }
    }
}
