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

#[derive(Clone)]
pub struct Sums {
    /// For each vector of columns and then for the weight: adding and subtracting one of these
    /// rounds a term to that part's grid.
    rounders: Vec<Parts>,
    /// Laid out like `rounders`, for each cluster.
    parts: Vec<Parts>,
    counts: Vec<isize>,
}

impl Sums {
    pub fn new(points: Points, clusters: usize) -> Self {
        let headroom = points.count.next_power_of_two().ilog2() as i32 + 2;
        let rounders = |sizes: &[f64; LANES]| {
            let first = sizes.map(|size| 12.0 / normalizer(size * points.extent.weight));
            [0, 1, 2].map(|part| first.map(|first| first * power_of_two(part * (headroom - 53))))
        };
        let sizes = points.extent.sizes.iter().chain([&[1.0; LANES]]);
        let rounders: Vec<Parts> = sizes.map(rounders).collect();
        let parts = vec![[[0.0; LANES]; PARTS]; clusters * rounders.len()];
        Self { rounders, parts, counts: vec![0; clusters] }
    }

    /// Adds a point to the cluster `to`, and takes it from the cluster `from` if there is one.
    #[inline(always)]
    pub fn transfer<S: Simd>(&mut self, simd: S, points: Points, point: usize, from: u32, to: u32) {
        let (from, to, width) = (from as usize, to as usize, self.rounders.len());
        let leaves = from < self.counts.len();
        let weight = f64x8::splat(simd, points.weight(point));
        for (at, rounders) in self.rounders.iter().enumerate() {
            let mut rest = weight;
            if at + 1 < width {
                rest *= points.vector(simd, point, at);
            }
            for (part, &rounder) in rounders.iter().enumerate() {
                let rounder = f64x8::load_array(simd, rounder);
                let term = (rest + rounder) - rounder;
                rest -= term;
                let sum = &mut self.parts[to * width + at][part];
                *sum = (f64x8::load_array(simd, *sum) + term).to_array();
                if leaves {
                    let sum = &mut self.parts[from * width + at][part];
                    *sum = (f64x8::load_array(simd, *sum) - term).to_array();
                }
            }
        }
        self.counts[to] += 1;
        if leaves {
            self.counts[from] -= 1;
        }
    }

    /// Adds the other's sums to these, and leaves it at zero.
    pub fn drain(&mut self, other: &mut Self) {
        let from = other.parts.as_flattened_mut().as_flattened_mut();
        for (to, from) in self.parts.as_flattened_mut().as_flattened_mut().iter_mut().zip(from) {
            *to += std::mem::take(from);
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
        self.total(cluster, self.rounders.len() - 1, 0)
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
        let [coarse, middle, fine] = &self.parts[cluster * self.rounders.len() + vector];
        (coarse[lane] + middle[lane]) + fine[lane]
    }
}
