//! Each point's cluster, with bounds on its distances that follow the centers as they move.

use fearless_simd::{Simd, f32x8, f32x16, prelude::*};

/// Factors that keep a bound true through the rounding of a step.
pub const UP: f32 = 1.0 + 4.0 * f32::EPSILON;
pub const DOWN: f32 = 1.0 - 4.0 * f32::EPSILON;

/// How many points a [`Run`] has.
pub const RUN: usize = 8;

#[derive(Clone, Copy)]
pub struct Place {
    pub cluster: u32,
    /// Its center is no farther.
    pub upper: f32,
    /// No other center is nearer.
    pub lower: f32,
}

impl Place {
    pub fn unbounded(cluster: u32) -> Self {
        Self { cluster, upper: f32::INFINITY, lower: 0.0 }
    }
}

/// The places of some points in a row, one to a SIMD lane.
#[derive(Clone, Copy)]
pub struct Run {
    clusters: [u32; RUN],
    upper: [f32; RUN],
    lower: [f32; RUN],
}

impl Run {
    /// Runs for `count` points at this place. Spare lanes are never in doubt.
    pub fn repeat(place: Place, count: usize) -> Vec<Self> {
        let Place { cluster, upper, lower } = place;
        let run = Self { clusters: [cluster; RUN], upper: [upper; RUN], lower: [lower; RUN] };
        let mut runs = vec![run; count.div_ceil(RUN)];
        let spare = Place { cluster: 0, upper: 0.0, lower: f32::INFINITY };
        let mut places = Places { start: 0, runs: &mut runs };
        (count..count.next_multiple_of(RUN)).for_each(|point| places.set(point, spare));
        runs
    }

    pub fn clusters(&self) -> [u32; RUN] {
        self.clusters
    }

    /// Widens the bounds by how far each center, and any other than it, has moved. Returns a bit for
    /// each point that another center might now be as near to.
    #[inline(always)]
    pub fn loosen<S: Simd>(&mut self, simd: S, drifts: &[[f32; 2]]) -> u64 {
        let mut pairs = [[0.0; 2]; RUN];
        for (pair, &cluster) in pairs.iter_mut().zip(&self.clusters) {
            *pair = drifts[cluster as usize];
        }
        let (first, second) = f32x16::from_slice(simd, pairs.as_flattened()).split();
        let (own, others) = first.deinterleave(second);
        let upper = (f32x8::load_array(simd, self.upper) + own) * UP;
        let lower = (f32x8::load_array(simd, self.lower) - others) * DOWN;
        (self.upper, self.lower) = (upper.to_array(), lower.to_array());
        (!upper.simd_lt(lower)).to_bitmask()
    }
}

/// The places of the points from `start` on.
pub struct Places<'a> {
    pub start: usize,
    pub runs: &'a mut [Run],
}

impl Places<'_> {
    #[inline(always)]
    pub fn get(&self, point: usize) -> Place {
        let (run, lane) = (&self.runs[(point - self.start) / RUN], point % RUN);
        Place { cluster: run.clusters[lane], upper: run.upper[lane], lower: run.lower[lane] }
    }

    #[inline(always)]
    pub fn set(&mut self, point: usize, place: Place) {
        let (run, lane) = (&mut self.runs[(point - self.start) / RUN], point % RUN);
        (run.clusters[lane], run.upper[lane], run.lower[lane]) =
            (place.cluster, place.upper, place.lower);
    }
}
