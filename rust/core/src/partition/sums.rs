//! Each cluster's weighted sum, kept without rounding.
//!
//! A term is cut into parts on fixed grids, so coarse that their sums fit a double (Demmel and
//! Nguyen's pre-rounding). A sum is then the same in whatever order, and on whatever thread, points
//! come and go, and only the points that change cluster need to be read. Three parts do for most
//! tables; an outlier of 1e30 takes more, or the other clusters' means would vanish beside it.

use fearless_simd::{Simd, f64x8, prelude::*};

use super::points::{Centers, LANES, Points, normalizer};
use crate::distance::scaling::power_of_two;

/// How many binary digits of the least value the finest grid keeps.
const DIGITS: u32 = 45;

/// Aligned, since a store across two cache lines is slow to read back.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Part([f64; LANES]);

#[derive(Clone)]
pub struct Sums {
    /// For each vector of columns and then for any weight, from coarse to fine: adding and
    /// subtracting one of these rounds a term to that part's grid.
    rounders: Vec<Part>,
    /// Laid out like `rounders`, for each cluster.
    parts: Vec<Part>,
    counts: Vec<isize>,
    /// How many vectors the columns fill, and how many parts each has.
    vectors: usize,
    grids: usize,
}

impl Sums {
    pub fn new(points: Points, clusters: usize) -> Self {
        let extent = points.extent;
        let step = 51 - points.count.next_power_of_two().ilog2();
        let headroom = (extent.weight as u64).ilog2() + 4;
        let grids = (headroom + extent.depth + DIGITS).saturating_sub(52).div_ceil(step).max(2)
            as usize
            + 1;
        let rounders = |sizes: &[f64; LANES]| {
            let first = Part(sizes.map(|size| 12.0 / normalizer(size * extent.weight)));
            let finer =
                move |last: &Part| Some(Part(last.0.map(|at| at * power_of_two(-(step as i32)))));
            std::iter::successors(Some(first), finer).take(grids)
        };
        let sizes = extent.sizes.iter().chain(points.is_weighted().then_some(&[1.0; LANES]));
        let rounders: Vec<Part> = sizes.flat_map(rounders).collect();
        let parts = vec![Part::default(); clusters * rounders.len()];
        Self { rounders, parts, counts: vec![0; clusters], vectors: extent.sizes.len(), grids }
    }

    /// Adds a point to the cluster `to`, and takes it from the cluster `from` if there is one.
    #[inline(always)]
    pub fn transfer<S: Simd>(&mut self, simd: S, points: Points, point: usize, from: u32, to: u32) {
        let (from, to, width) = (from as usize, to as usize, self.rounders.len());
        let (weight, is_leaving) =
            (f64x8::splat(simd, points.weight(point)), from < self.counts.len());
        let parts = &mut self.parts[..];
        for (vector, rounders) in self.rounders.chunks_exact(self.grids).enumerate() {
            let mut rest = if vector < self.vectors {
                weight * points.vector(simd, point, vector)
            } else {
                weight
            };
            for (rounder, at) in rounders.iter().zip(vector * self.grids..) {
                let rounder = f64x8::load_array(simd, rounder.0);
                let term = (rest + rounder) - rounder;
                rest -= term;
                let sum = &mut parts[to * width + at].0;
                *sum = (f64x8::load_array(simd, *sum) + term).to_array();
                if is_leaving {
                    let sum = &mut parts[from * width + at].0;
                    *sum = (f64x8::load_array(simd, *sum) - term).to_array();
                }
            }
        }
        self.counts[to] += 1;
        if is_leaving {
            self.counts[from] -= 1;
        }
    }

    /// Adds the other's sums to these, and leaves it at zero.
    pub fn drain(&mut self, other: &mut Self) {
        for (to, from) in self.parts.iter_mut().zip(&mut other.parts) {
            to.0.iter_mut().zip(std::mem::take(from).0).for_each(|(to, from)| *to += from);
        }
        for (to, from) in self.counts.iter_mut().zip(&mut other.counts) {
            *to += std::mem::take(from);
        }
    }

    /// How many points the cluster holds.
    #[inline(always)]
    pub fn count(&self, cluster: usize) -> usize {
        self.counts[cluster] as usize
    }

    #[inline(always)]
    pub fn weight(&self, cluster: usize) -> f64 {
        let is_weighted = self.rounders.len() > self.vectors * self.grids;
        if is_weighted { self.total(cluster, self.vectors)[0] } else { self.counts[cluster] as f64 }
    }

    /// Puts a cluster's center at its mean.
    #[inline(always)]
    pub fn write_mean(&self, cluster: usize, centers: &mut Centers) {
        let weight = self.weight(cluster);
        for (vector, means) in centers.get_mut(cluster).chunks_mut(LANES).enumerate() {
            means
                .iter_mut()
                .zip(self.total(cluster, vector))
                .for_each(|(mean, sum)| *mean = sum / weight);
        }
    }

    #[inline(always)]
    fn total(&self, cluster: usize, vector: usize) -> [f64; LANES] {
        let mut total = [0.0; LANES];
        for part in &self.parts[cluster * self.rounders.len() + vector * self.grids..][..self.grids]
        {
            total.iter_mut().zip(part.0).for_each(|(total, part)| *total += part);
        }
        total
    }
}
