//! A few weighted points that stand for many.

use fearless_simd::{dispatch, f64x8, prelude::*};

use super::points::{Centers, LANES, Points};
use crate::Result;
use crate::distance::{Distinct, Number, Rows};
use crate::runtime::Context;

/// The points' weighted mean, as the only center, and their weight.
pub fn mean(context: &Context, points: Points) -> (Centers, f64) {
    let (mut sums, mut total) = (vec![[0.0; LANES]; points.dims.div_ceil(LANES)], 0.0);
    dispatch!(context.level(), simd => for point in 0..points.count {
        let weight = points.weight(point);
        for (at, sum) in sums.iter_mut().enumerate() {
            *sum = (f64x8::load_array(simd, *sum) + points.vector(simd, point, at) * weight).to_array();
        }
        total += weight;
    });
    let mut mean = Centers::zeros(1, points.dims);
    mean.get_mut(0).iter_mut().zip(sums.as_flattened()).for_each(|(to, sum)| *to = sum / total);
    (mean, total)
}

/// Takes about `size` evenly spaced points, each with a chance in proportion to its `share`, and
/// gives each its inverse chance. Points in hash order make this a random sample.
pub fn systematic(shares: &[f64], size: usize) -> Vec<(usize, f64)> {
    systematic_from(shares, size, 0.5)
}

/// As [`systematic`]. Each `offset` between 0 and 1 gives another sample.
pub fn systematic_from(shares: &[f64], size: usize, offset: f64) -> Vec<(usize, f64)> {
    if shares.len() <= size {
        return (0..shares.len()).map(|point| (point, 1.0)).collect();
    }
    // Points that are certain to be taken must not use up the chances of the rest.
    let mut step = shares.iter().sum::<f64>() / size as f64;
    for _ in 0..8 {
        let (certain, rest) = shares.iter().fold((0, 0.0), |(certain, rest), &share| {
            if share >= step { (certain + 1, rest) } else { (certain, rest + share) }
        });
        if certain == 0 || certain >= size || rest == 0.0 {
            break;
        }
        step = rest / (size - certain) as f64;
    }
    let (mut chosen, mut due) = (Vec::with_capacity(size + 1), offset);
    for (point, share) in shares.iter().enumerate() {
        let chance = (share / step).min(1.0);
        due += chance;
        if due >= 1.0 {
            due -= 1.0;
            chosen.push((point, 1.0 / chance));
        }
    }
    chosen
}

/// About `size` distinct rows, whatever their order, and the weight that each stands for.
pub fn sample_rows<T: Number>(
    context: &Context,
    rows: Rows<T>,
    weights: Option<&[f64]>,
    size: usize,
    seed: u64,
) -> Result<(Vec<u32>, Vec<f64>)> {
    let distinct = Distinct::new(context, rows, weights, seed)?;
    let chosen = systematic(distinct.weights(), size.max(1)).into_iter();
    Ok(chosen.map(|(at, times)| (distinct.members(at)[0], distinct.weights()[at] * times)).unzip())
}

/// A lightweight coreset (Bachem, Lucic and Krause 2018): half of it goes by weight, and half by
/// share of the sum of squares, so that a small, far group is not missed.
pub struct Sample {
    values: Vec<f64>,
    weights: Vec<f64>,
}

impl Sample {
    pub fn new(context: &Context, points: Points, size: usize) -> Self {
        let (mean, weight) = mean(context, points);
        let mut shares = vec![0.0; points.count];
        dispatch!(context.level(), simd => for (point, share) in shares.iter_mut().enumerate() {
            *share = points.weight(point) * points.square(simd, point, mean.vectors(0));
        });
        let variance = shares.iter().sum::<f64>() / weight + f64::MIN_POSITIVE;
        for (point, share) in shares.iter_mut().enumerate() {
            *share = *share / variance + points.weight(point);
        }
        let chosen = systematic(&shares, size);
        let mut weights: Vec<f64> =
            chosen.iter().map(|&(point, times)| points.weight(point) * times).collect();
        // The space's extent bounds the total weight.
        let excess = weights.iter().sum::<f64>() / weight;
        weights.iter_mut().for_each(|weight| *weight /= excess);
        let values = chosen.iter().flat_map(|&(point, _)| points.get(point)).copied().collect();
        Self { values, weights }
    }

    /// `whole` is what the sample was taken from.
    pub fn points<'a>(&'a self, whole: Points<'a>) -> Points<'a> {
        whole.like(&self.values, Some(&self.weights))
    }
}
