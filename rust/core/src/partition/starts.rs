//! Ways to choose the first centers.

use fearless_simd::{dispatch, f64x8, prelude::*};

use super::points::{Centers, LANES, Points};
use crate::Result;
use crate::distance::add_lanes;
use crate::random::Random;
use crate::runtime::Context;

/// Points a column at a time, in runs of [`LANES`]. The padding has no weight.
pub struct Panels {
    columns: Vec<[f64; LANES]>,
    weights: Vec<[f64; LANES]>,
}

impl Panels {
    pub fn new(points: Points) -> Self {
        let count = points.count.div_ceil(LANES);
        let (mut columns, mut weights) =
            (vec![[0.0; LANES]; count * points.dims], vec![[0.0; LANES]; count]);
        for point in 0..points.count {
            let panel = columns[point / LANES * points.dims..].iter_mut();
            panel.zip(points.get(point)).for_each(|(column, &value)| column[point % LANES] = value);
            weights[point / LANES][point % LANES] = points.weight(point);
        }
        Self { columns, weights }
    }

    /// Greedy k-means++ (Arthur and Vassilvitskii 2007): each center is the best of a few points,
    /// drawn in proportion to their share of the loss so far. The first are those `kept`.
    pub fn spread(
        &self,
        context: &Context,
        points: Points,
        kept: &Centers,
        k: usize,
        random: &mut Random,
    ) -> Result<Centers> {
        let tries = 2 + (k.ilog2() as usize * 7).div_ceil(10);
        let mut losses = vec![[f64::INFINITY; LANES]; self.weights.len()];
        let mut tried = vec![losses.clone(); tries];
        let (mut centers, mut running) = (Centers::zeros(k, points.dims), Vec::new());
        for center in 0..k {
            context.check()?;
            let drawn = if center < kept.count() {
                vec![kept.get(center)]
            } else {
                let shares = if center == 0 { &self.weights } else { &losses };
                running.clear();
                running.extend(shares.iter().scan(0.0, |sum, &panel| {
                    *sum += add_lanes(panel);
                    Some(*sum)
                }));
                let draw = |_| {
                    let target = random.share() * running[running.len() - 1];
                    let panel =
                        running.partition_point(|&sum| sum <= target).min(running.len() - 1);
                    points.get(
                        (panel * LANES + random.weighted(&shares[panel])).min(points.count - 1),
                    )
                };
                (0..if center == 0 { 1 } else { tries }).map(draw).collect()
            };
            let totals = self.try_centers(context, &drawn, &losses, &mut tried);
            let best =
                (0..drawn.len()).min_by(|&a, &b| totals[a].total_cmp(&totals[b])).unwrap_or(0);
            std::mem::swap(&mut losses, &mut tried[best]);
            centers.get_mut(center).copy_from_slice(drawn[best]);
        }
        Ok(centers)
    }

    /// Writes what each point's loss would be with each of the drawn centers, and returns the sums.
    fn try_centers(
        &self,
        context: &Context,
        drawn: &[&[f64]],
        losses: &[[f64; LANES]],
        tried: &mut [Vec<[f64; LANES]>],
    ) -> Vec<f64> {
        let mut totals = vec![[0.0; LANES]; drawn.len()];
        dispatch!(context.level(), simd => for (at, columns) in self.columns.chunks_exact(drawn[0].len()).enumerate() {
            for ((&center, tried), total) in drawn.iter().zip(&mut *tried).zip(&mut totals) {
                let mut square = f64x8::splat(simd, 0.0);
                for (&column, &value) in columns.iter().zip(center) {
                    let gap = f64x8::load_array(simd, column) - value;
                    square += gap * gap;
                }
                let loss = (square * f64x8::load_array(simd, self.weights[at])).min(f64x8::load_array(simd, losses[at]));
                tried[at] = loss.to_array();
                *total = (f64x8::load_array(simd, *total) + loss).to_array();
            }
        });
        totals.into_iter().map(add_lanes).collect()
    }
}

/// Merges the centers whose merging costs least by Ward's criterion, until `k` are left.
pub fn thinned(mut centers: Centers, mut sizes: Vec<f64>, k: usize) -> Centers {
    let cost = |centers: &Centers, sizes: &[f64], [a, b]: [usize; 2]| {
        centers.square(a, centers, b) / (1.0 / sizes[a] + 1.0 / sizes[b])
    };
    let mut left: Vec<usize> = (0..centers.count()).collect();
    while left.len() > k {
        let pairs = left
            .iter()
            .enumerate()
            .flat_map(|(at, &a)| left[at + 1..].iter().map(move |&b| [a, b]));
        let costs = pairs.map(|pair| (cost(&centers, &sizes, pair), pair));
        let Some((_, [a, b])) = costs.min_by(|x, y| x.0.total_cmp(&y.0)) else { break };
        sizes[a] += sizes[b];
        let (share, gone) = (sizes[b] / sizes[a], centers.get(b).to_vec());
        centers.get_mut(a).iter_mut().zip(gone).for_each(|(kept, x)| *kept += (x - *kept) * share);
        left.retain(|&center| center != b);
    }
    centers.select(&left)
}

/// Different points, drawn in proportion to their weights.
pub fn random_rows(points: Points, k: usize, random: &mut Random) -> Centers {
    let mut weights: Vec<f64> = (0..points.count).map(|point| points.weight(point)).collect();
    let draw = |_| {
        let point = random.weighted(&weights);
        weights[point] = 0.0;
        point
    };
    Centers::on(points, &(0..k).map(draw).collect::<Vec<_>>())
}

/// Places drawn evenly over each column's range.
pub fn random_places(points: Points, k: usize, random: &mut Random) -> Centers {
    let mut centers = Centers::zeros(k, points.dims);
    for column in 0..points.dims {
        let values = (0..points.count).map(|point| points.get(point)[column]);
        let (low, high) =
            values.fold((f64::MAX, f64::MIN), |(low, high), x| (x.min(low), x.max(high)));
        (0..k).for_each(|center| {
            centers.get_mut(center)[column] = low + random.share() * (high - low)
        });
    }
    centers
}

/// The means of a random partition into groups of nearly equal count.
pub fn random_groups(points: Points, k: usize, random: &mut Random) -> Centers {
    let mut groups: Vec<usize> = (0..points.count).map(|point| point % k).collect();
    (1..points.count).for_each(|last| groups.swap(last, random.below(last + 1)));
    let (mut centers, mut sizes) = (Centers::zeros(k, points.dims), vec![0.0; k]);
    for (point, group) in groups.into_iter().enumerate() {
        sizes[group] += points.weight(point);
        let share = points.weight(point) / sizes[group];
        let center = centers.get_mut(group).iter_mut();
        center.zip(points.get(point)).for_each(|(mean, x)| *mean += (x - *mean) * share);
    }
    centers
}

/// SPSS's QUICK CLUSTER: the first k rows, which later rows replace if they lie farther apart.
pub fn far_apart(context: &Context, points: Points, k: usize) -> Result<Centers> {
    let mut centers = Centers::on(points, &(0..k).collect::<Vec<_>>());
    if k == 1 {
        return Ok(centers);
    }
    let (mut closest, mut squares) = (centers.closest_pair(), vec![0.0; k]);
    dispatch!(context.level(), simd => for point in k..points.count {
        if context.check().is_err() {
            break;
        }
        for (center, square) in squares.iter_mut().enumerate() {
            *square = points.square(simd, point, centers.vectors(center));
        }
        let nearest = (0..k).min_by(|&a, &b| squares[a].total_cmp(&squares[b])).unwrap_or(0);
        let others = (0..k).filter(|&center| center != nearest);
        let second = others.clone().map(|center| squares[center]).fold(f64::INFINITY, f64::min);
        let ([a, b], least) = closest;
        let replaced = if squares[nearest] > least {
            if squares[b] < squares[a] { b } else { a }
        } else if second > least && others.into_iter().any(|other| second > centers.square(nearest, &centers, other)) {
            nearest
        } else {
            continue;
        };
        centers.get_mut(replaced).copy_from_slice(points.get(point));
        closest = centers.closest_pair();
    });
    context.check().map(|()| centers)
}
