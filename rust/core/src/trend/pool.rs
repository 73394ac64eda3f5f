//! Reduces parallel series to one, so that the same search serves them.
//!
//! Fit a free effect to every x, with an intercept for every series. A common trend then costs
//! that fit's residual, the `floor`, plus a quadratic form in its distance from the effects. The
//! form is at most the single-series cost of the effects under the summed weights, and at least
//! `tightness` times that cost. Tightness is 1 when the series' weights are proportional, and
//! close to 1 for counts. So the search runs on the effects with a slightly wider limit, and the
//! few placements under it are priced exactly from the Gram matrix of the hinges.

use super::cholesky::{backward, dot, factor, forward};
use super::design::Panel;
use super::settings::MAX_JOINPOINTS;

const MAX_COLUMNS: usize = MAX_JOINPOINTS + 1;
const LEAST_TIGHTNESS: f64 = 1e-9;

/// What the weights of a panel decide.
pub struct Pool {
    x: Vec<f64>,
    weights: Vec<f64>,
    /// How many cells share one intercept.
    block: usize,
    /// The weights summed over the series.
    pub totals: Vec<f64>,
    /// The Cholesky factor of the equations for the effects.
    equations: Vec<f64>,
    /// Products of the hinges at each pair of positions, net of the intercepts. Hinge 0 is x.
    gram: Vec<f64>,
    tightness: f64,
}

/// One data set, less its common straight line.
#[derive(Default)]
pub struct Pooled {
    pub effects: Vec<f64>,
    centered: Vec<f64>,
    /// Products of the data with each hinge.
    pulls: Vec<f64>,
    slope: f64,
    /// The cost of the straight line.
    pub squares: f64,
    floor: f64,
}

impl Pool {
    /// Gives `None` if the series overlap too little to be compared.
    pub fn new(panel: &Panel) -> Option<Self> {
        let (x, len, block) = (&panel.x, panel.x.len(), panel.block());
        let totals = by_position(&panel.weights, len);
        let total: f64 = totals.iter().sum();
        // What the intercepts explain of each pair of positions.
        let mut explained = vec![0.0; len * len];
        for weights in panel.weights.chunks(block).map(|cells| by_position(cells, len)) {
            let inverse = weights.iter().sum::<f64>().recip();
            for (row, own) in explained.chunks_mut(len).zip(&weights) {
                let share = own * inverse;
                row.iter_mut().zip(&weights).for_each(|(sum, weight)| *sum += share * weight);
            }
        }
        let (mut gram, mut equations) = (vec![0.0; len * len], vec![0.0; len * len]);
        let mut excesses = vec![0.0; len * len];
        for row in 0..len {
            for column in 0..len {
                let at = row * len + column;
                let diagonal = if row == column { totals[row] } else { 0.0 };
                let excess = explained[at] - totals[row] / total * totals[column];
                gram[at] = diagonal - explained[at];
                equations[at] = diagonal - excess;
                excesses[at] = excess;
            }
        }
        factor(&mut equations, len)?;
        let tightness = tightness(x, &totals, &excesses);
        gram.chunks_mut(len).for_each(|row| to_hinges(x, row));
        let mut gram: Vec<f64> =
            (0..len).flat_map(|column| gram[column..].iter().step_by(len).copied()).collect();
        gram.chunks_mut(len).for_each(|row| to_hinges(x, row));
        let (x, weights) = (x.iter().map(|value| value - x[0]).collect(), panel.weights.clone());
        Some(Self { x, weights, block, totals, equations, gram, tightness })
    }

    pub fn load(&self, values: &[f64], pooled: &mut Pooled) {
        let len = self.x.len();
        pooled.centered.clear();
        pooled.centered.extend(values);
        self.center(pooled);
        pooled.slope = dot(&pooled.effects, &self.x) / self.gram[0];
        for series in pooled.centered.chunks_mut(len) {
            series.iter_mut().zip(&self.x).for_each(|(value, x)| *value -= pooled.slope * x);
        }
        self.center(pooled);
        pooled.pulls.clone_from(&pooled.effects);
        to_hinges(&self.x, &mut pooled.pulls);
        forward(&self.equations, len, &mut pooled.effects);
        pooled.floor = pooled.squares - dot(&pooled.effects, &pooled.effects);
        backward(&self.equations, len, &mut pooled.effects);
    }

    /// Takes out the intercepts, and leaves the weighted sum at each position in `effects`.
    fn center(&self, pooled: &mut Pooled) {
        let len = self.x.len();
        let blocks = pooled.centered.chunks_mut(self.block).zip(self.weights.chunks(self.block));
        for (values, weights) in blocks {
            let mean = dot(values, weights) / weights.iter().sum::<f64>();
            values.iter_mut().for_each(|value| *value -= mean);
        }
        pooled.effects.clear();
        pooled.effects.resize(len, 0.0);
        pooled.squares = 0.0;
        for (values, weights) in pooled.centered.chunks(len).zip(self.weights.chunks(len)) {
            for ((sum, value), weight) in pooled.effects.iter_mut().zip(values).zip(weights) {
                *sum += weight * value;
                pooled.squares += weight * value * value;
            }
        }
    }

    /// The limit on the effects' cost that lets through every placement costing under `limit`.
    pub fn widened(&self, pooled: &Pooled, limit: f64) -> f64 {
        (limit - pooled.floor) / self.tightness
    }

    /// The exact cost of a placement, with its slopes if they are wanted.
    pub fn solve(&self, pooled: &Pooled, knots: &[usize], slopes: Option<&mut [f64]>) -> f64 {
        let size = knots.len() + 1;
        let hinges = || [0].iter().chain(knots).enumerate();
        let (mut gram, mut pulls) = ([0.0; MAX_COLUMNS * MAX_COLUMNS], [0.0; MAX_COLUMNS]);
        let pulls = &mut pulls[..size];
        for (row, &first) in hinges() {
            pulls[row] = pooled.pulls[first];
            for (column, &second) in hinges().take(row + 1) {
                gram[row * size + column] = self.gram[first * self.x.len() + second];
            }
        }
        if factor(&mut gram, size).is_none() {
            return f64::INFINITY;
        }
        forward(&gram, size, pulls);
        let cost = pooled.squares - dot(pulls, pulls);
        if let Some(slopes) = slopes {
            backward(&gram, size, pulls);
            let mut running = pooled.slope;
            for (slope, change) in slopes.iter_mut().zip(pulls) {
                running += *change;
                *slope = running;
            }
        }
        cost
    }
}

/// `excesses` is what the series' own intercepts explain beyond a common one. It is mostly the
/// weights drifting apart steadily, which cannot matter, since every model is free to tilt.
fn tightness(x: &[f64], totals: &[f64], excesses: &[f64]) -> f64 {
    let mean = dot(x, totals) / totals.iter().sum::<f64>();
    let x: Vec<f64> = x.iter().map(|value| value - mean).collect();
    let lines = || excesses.chunks(x.len()).enumerate();
    // Each of the two forms times x, and the inverse of its value there.
    let single: Vec<f64> = x.iter().zip(totals).map(|(x, total)| x * total).collect();
    let parallel: Vec<f64> = lines().map(|(row, line)| single[row] - dot(line, &x)).collect();
    let [of_single, of_parallel] = [&single, &parallel].map(|pulls| dot(pulls, &x).recip());
    let mut squares = 0.0;
    for (row, line) in lines() {
        for (column, excess) in line.iter().enumerate() {
            let excess = excess - single[row] * of_single * single[column]
                + parallel[row] * of_parallel * parallel[column];
            squares += excess / totals[row] * (excess / totals[column]);
        }
    }
    // The Frobenius norm bounds the largest eigenvalue.
    (1.0 - squares.sqrt()).max(LEAST_TIGHTNESS)
}

fn by_position(cells: &[f64], len: usize) -> Vec<f64> {
    let mut sums = vec![0.0; len];
    for series in cells.chunks(len) {
        sums.iter_mut().zip(series).for_each(|(sum, cell)| *sum += cell);
    }
    sums
}

/// Replaces entry `t` by the product of the vector with the hinge `max(x - x[t], 0)`.
fn to_hinges(x: &[f64], vector: &mut [f64]) {
    let (mut beyond, mut product) = (0.0, 0.0);
    for index in (0..x.len()).rev() {
        beyond += std::mem::replace(&mut vector[index], product);
        product += beyond * (x[index] - x[index.saturating_sub(1)]);
    }
}
