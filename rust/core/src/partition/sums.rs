//! Each cluster's weighted sum, kept without rounding.
//!
//! A term is cut into three parts on fixed grids, so coarse that their sums fit a double (Demmel
//! and Nguyen's pre-rounding). A sum is then the same in whatever order, and on whatever thread,
//! points come and go, and only the points that change cluster need to be read.

use fearless_simd::{Simd, f64x8, prelude::*};

use super::points::{Centers, LANES, Points, normalizer};
use crate::distance::scaling::power_of_two;

const PARTS: usize = 3;

type Parts = [[f64; LANES]; PARTS];

/// A store across two cache lines is slow to read back.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Aligned(Parts);

#[derive(Clone)]
pub struct Sums {
    /// For each vector of columns and then for any weight: adding and subtracting one of these
    /// rounds a term to that part's grid.
    rounders: Vec<Parts>,
    /// Laid out like `rounders`, for each cluster.
    parts: Vec<Aligned>,
    counts: Vec<isize>,
    /// How many vectors the columns fill.
    vectors: usize,
}

impl Sums {
    pub fn new(points: Points, clusters: usize) -> Self {
        let headroom = points.count.next_power_of_two().ilog2() as i32 + 2;
        let rounders = |sizes: &[f64; LANES]| {
            let first = sizes.map(|size| 12.0 / normalizer(size * points.extent.weight));
            [0, 1, 2].map(|part| first.map(|first| first * power_of_two(part * (headroom - 53))))
        };
        let sizes = points.extent.sizes.iter().chain(points.is_weighted().then_some(&[1.0; LANES]));
        let rounders: Vec<Parts> = sizes.map(rounders).collect();
        let parts = vec![Aligned::default(); clusters * rounders.len()];
        Self { rounders, parts, counts: vec![0; clusters], vectors: points.extent.sizes.len() }
    }

    /// Adds a point to the cluster `to`, and takes it from the cluster `from` if there is one.
    #[inline(always)]
    pub fn transfer<S: Simd>(&mut self, simd: S, points: Points, point: usize, from: u32, to: u32) {
        let width = self.rounders.len();
        let (weight, vectors) = (f64x8::splat(simd, points.weight(point)), self.vectors);
        let leaves = (from as usize) < self.counts.len();
        let [gaining, losing] = [to as usize * width, from as usize * width];
        for (at, rounders) in self.rounders.iter().enumerate() {
            let mut rest =
                if at < vectors { weight * points.vector(simd, point, at) } else { weight };
            let mut terms = [rest; PARTS];
            for (term, &rounder) in terms.iter_mut().zip(rounders) {
                let rounder = f64x8::load_array(simd, rounder);
                *term = (rest + rounder) - rounder;
                rest -= *term;
            }
            for (sum, term) in self.parts[gaining + at].0.iter_mut().zip(terms) {
                *sum = (f64x8::load_array(simd, *sum) + term).to_array();
            }
            if leaves {
                for (sum, term) in self.parts[losing + at].0.iter_mut().zip(terms) {
                    *sum = (f64x8::load_array(simd, *sum) - term).to_array();
                }
            }
        }
        self.counts[to as usize] += 1;
        if leaves {
            self.counts[from as usize] -= 1;
        }
    }

    /// Adds the other's sums to these, and leaves it at zero.
    pub fn drain(&mut self, other: &mut Self) {
        for (to, from) in self.parts.iter_mut().zip(&mut other.parts) {
            let from = std::mem::take(from).0;
            to.0.as_flattened_mut()
                .iter_mut()
                .zip(from.as_flattened())
                .for_each(|(to, from)| *to += from);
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
        let is_weighted = self.rounders.len() > self.vectors;
        if is_weighted { self.total(cluster, self.vectors, 0) } else { self.counts[cluster] as f64 }
    }

    /// Puts a cluster's center at its mean.
    #[inline(always)]
    pub fn write_mean(&self, cluster: usize, centers: &mut Centers) {
        let weight = self.weight(cluster);
        for (column, mean) in centers.get_mut(cluster).iter_mut().enumerate() {
            *mean = self.total(cluster, column / LANES, column % LANES) / weight;
        }
    }

    #[inline(always)]
    fn total(&self, cluster: usize, vector: usize, lane: usize) -> f64 {
        let [coarse, middle, fine] = &self.parts[cluster * self.rounders.len() + vector].0;
        (coarse[lane] + middle[lane]) + fine[lane]
    }
}
