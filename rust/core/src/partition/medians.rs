//! The two steps of k-medians.

use fearless_simd::{Simd, dispatch};

use super::descent::Steps;
use super::points::{Centers, Points};
use crate::Result;
use crate::runtime::Context;

/// More than rounding can add to a distance or to a sum of weights, as a share of it.
const SLACK: f64 = 1e-12;

#[derive(Clone, Copy)]
struct Place {
    cluster: u32,
    previous: u32,
    /// Every other center is at least this much farther than its own.
    lead: f64,
}

pub struct Medians<'a> {
    points: Points<'a>,
    cityblock: bool,
    places: Vec<Place>,
    /// The centers that the leads are for.
    centers: Centers,
    counts: Vec<usize>,
    /// Which clusters have gained or lost a point since their medians were taken.
    changed: Vec<bool>,
}

impl<'a> Medians<'a> {
    /// Points go to the nearest center by the city-block distance, or else by the Euclidean.
    pub fn new(points: Points<'a>, centers: &Centers, cityblock: bool) -> Self {
        let (k, places) =
            (centers.count(), vec![Place { cluster: 0, previous: 0, lead: 0.0 }; points.count]);
        Self {
            points,
            cityblock,
            places,
            centers: centers.clone(),
            counts: vec![0; k],
            changed: vec![true; k],
        }
    }

    #[inline(always)]
    fn distance<S: Simd>(&self, simd: S, point: usize, centers: &Centers, center: usize) -> f64 {
        match self.cityblock {
            true => self.points.blocks(simd, point, centers.vectors(center)),
            false => self.points.square(simd, point, centers.vectors(center)).sqrt(),
        }
    }
}

impl Steps for Medians<'_> {
    fn reassign(&mut self, context: &Context, centers: &Centers) -> Result<usize> {
        // No Euclidean move is longer than the city-block one.
        let drift = |center: usize| {
            let gaps = centers.get(center).iter().zip(self.centers.get(center));
            gaps.map(|(new, old)| (new - old).abs()).sum::<f64>() * (1.0 + SLACK)
        };
        let drifts: Vec<f64> = (0..centers.count()).map(drift).collect();
        let farthest = drifts.iter().copied().fold(0.0, f64::max);
        let mut places = std::mem::take(&mut self.places);
        let grain = (8 * self.points.grain()).div_ceil(centers.count());
        context.for_chunks(&mut places, grain, |start, places| {
            dispatch!(context.level(), simd => for (place, point) in places.iter_mut().zip(start..) {
                place.previous = place.cluster;
                place.lead -= drifts[place.cluster as usize] + farthest;
                if place.lead > 0.0 {
                    continue;
                }
                let (mut least, mut second) = (f64::INFINITY, f64::INFINITY);
                for center in 0..centers.count() {
                    let distance = self.distance(simd, point, centers, center);
                    place.cluster = if distance < least { center as u32 } else { place.cluster };
                    (least, second) = (least.min(distance), second.min(least.max(distance)));
                }
                place.lead = second * (1.0 - SLACK) - least;
            });
        })?;
        let mut moved = 0;
        self.counts.fill(0);
        for place in &places {
            self.counts[place.cluster as usize] += 1;
            if place.cluster != place.previous {
                self.changed[place.cluster as usize] = true;
                self.changed[place.previous as usize] = true;
                moved += 1;
            }
        }
        (self.places, self.centers) = (places, centers.clone());
        Ok(moved)
    }

    fn is_empty(&self, cluster: usize) -> bool {
        self.counts[cluster] == 0
    }

    fn recenter(&mut self, context: &Context, centers: &mut Centers) -> Result<()> {
        let (points, mut members) = (self.points, vec![Vec::new(); centers.count()]);
        for (point, place) in self.places.iter().enumerate() {
            if self.changed[place.cluster as usize] {
                members[place.cluster as usize].push(point);
            }
        }
        let grain = if points.count < points.grain() { members.len() } else { 1 };
        let medians = context.map(members.len(), grain, |cluster| {
            let mut values = Vec::new();
            let columns =
                (0..points.dims).take_while(|_| self.changed[cluster] && context.check().is_ok());
            let column_median = |column: usize| {
                values.clear();
                values.extend(
                    members[cluster].iter().map(|&at| (points.get(at)[column], points.weight(at))),
                );
                median(&mut values)
            };
            columns.map(column_median).collect::<Vec<f64>>()
        })?;
        for (cluster, median) in medians.iter().enumerate().filter(|(_, median)| !median.is_empty())
        {
            centers.get_mut(cluster).copy_from_slice(median);
        }
        self.changed.fill(false);
        Ok(())
    }

    fn labels(&self) -> Vec<u32> {
        self.places.iter().map(|place| place.cluster).collect()
    }
}

/// The median of values with weights. Where exactly half the weight is on each side of a gap, it is
/// the middle of the gap, as for repeated values.
fn median(mut values: &mut [(f64, f64)]) -> f64 {
    let weight = |values: &[(f64, f64)]| values.iter().map(|value| value.1).sum::<f64>();
    let total = weight(values);
    let (mut wanted, slack, mut above) = (total / 2.0, total * SLACK, f64::INFINITY);
    loop {
        let middle = (values.len() - 1) / 2;
        let (lower, &mut (value, own), upper) =
            values.select_nth_unstable_by(middle, |a, b| a.0.total_cmp(&b.0));
        let below = weight(lower);
        if below >= wanted - slack && !lower.is_empty() {
            (values, above) = (lower, value);
        } else if below + own < wanted - slack && !upper.is_empty() {
            (values, wanted) = (upper, wanted - below - own);
        } else if below + own > wanted + slack {
            return value;
        } else {
            return value.midpoint(upper.iter().fold(above, |next, value| value.0.min(next)));
        }
    }
}
