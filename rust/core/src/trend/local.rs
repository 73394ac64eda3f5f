//! Small regressions on stretches of a series: WBIC's weight and the standard errors.

use std::ops::Range;

use super::design::{Curve, Design};
use super::joined::Joined;

/// A pivot below this share of its column's square means that the column adds nothing.
const COLLINEAR: f64 = 1e-10;

// The columns of a local regression.
const ONE: usize = 0;
const X: usize = 1;
const STEP: usize = 2;
const Y: usize = 3;
const HINGE: usize = 4;

/// Sums of products of whitened columns, for the sweep operator (Goodnight 1979).
#[derive(Clone, Copy)]
struct Moments<const N: usize> {
    products: [[f64; N]; N],
    squares: [f64; N],
}

impl<const N: usize> Moments<N> {
    const EMPTY: Self = Self { products: [[0.0; N]; N], squares: [0.0; N] };

    #[inline(always)]
    fn add(&mut self, row: [f64; N]) {
        for (index, products) in self.products.iter_mut().enumerate() {
            products.iter_mut().zip(row).for_each(|(sum, other)| *sum += row[index] * other);
            self.squares[index] += row[index] * row[index];
        }
    }

    /// Regresses the other columns on one, unless it adds nothing. The swept block then holds
    /// minus the covariance of the coefficients.
    fn sweep(&mut self, pivot: usize) -> bool {
        let row = self.products[pivot];
        if row[pivot] <= COLLINEAR * self.squares[pivot] {
            return false;
        }
        let scaled = row.map(|value| value / row[pivot]);
        for (index, products) in self.products.iter_mut().enumerate() {
            products.iter_mut().zip(scaled).for_each(|(sum, other)| *sum -= row[index] * other);
            products[pivot] = scaled[index];
        }
        self.products[pivot] = scaled;
        self.products[pivot][pivot] = -row[pivot].recip();
        true
    }

    /// Sweeps out the intercept and makes room for the next series' own.
    fn close_intercept(&mut self) {
        self.sweep(ONE);
        self.products.iter_mut().for_each(|products| products[ONE] = 0.0);
        (self.products[ONE], self.squares[ONE]) = ([0.0; N], 0.0);
    }
}

fn mix<const N: usize>(own: f64, first: [f64; N], next: f64, second: [f64; N]) -> [f64; N] {
    std::array::from_fn(|column| own * first[column] + next * second[column])
}

/// The largest share of the variance about a line that one joinpoint explains, between its
/// neighbors (Kim et al. 2023).
pub fn sharpest_bend(design: &Design, curve: &Curve, residuals: &[f64]) -> f64 {
    let (x, noise, knots) = (&design.panel.x, design.noise(), &curve.knots);
    let explained = |(index, &knot): (usize, &usize)| {
        let first = if index == 0 { 0 } else { knots[index - 1] + 1 };
        let last = knots.get(index + 1).copied().unwrap_or(x.len() - 1);
        let change = curve.slopes[index + 1] - curve.slopes[index];
        let mut moments = Moments::<5>::EMPTY;
        for start in (0..residuals.len()).step_by(x.len()) {
            let columns = |at: usize| {
                let hinge = (x[at] - x[knot]).max(0.0);
                // The rest of the fit is in the span of the other columns.
                let y = residuals[start + at] + change * hinge;
                [1.0, x[at] - x[knot], design.step(at), y, hinge]
            };
            let mut following = columns(last);
            moments.add(following.map(|value| value * noise.root_weights[start + last]));
            for at in (first..last).rev() {
                let current = columns(at);
                moments.add(mix(noise.own[start + at], current, noise.next[start + at], following));
                following = current;
            }
            if (start + x.len()).is_multiple_of(design.panel.block()) {
                moments.close_intercept();
            }
        }
        moments.sweep(X);
        moments.sweep(STEP);
        let about_line = moments.products[Y][Y];
        moments.sweep(HINGE);
        1.0 - moments.products[Y][Y] / about_line
    };
    // `max` passes over the NaN of a stretch with no variance.
    knots.iter().enumerate().map(explained).fold(0.0, f64::max).min(1.0)
}

/// Standard errors of a single series' fit.
pub struct Errors {
    pub slopes: Vec<f64>,
    /// Of each segment's line at x = 0.
    pub intercepts: Vec<f64>,
    pub jump: f64,
    pub df: usize,
}

/// Standard errors from a fit of unjoined segments that leaves out the observations on joinpoints,
/// which allows for their having been searched (Hinkley 1971). Where that fit cannot tell a slope
/// or the jump, the joined fit stands in.
pub fn standard_errors(design: &Design, curve: &Curve, residuals: &[f64], step: bool) -> Errors {
    let (x, noise) = (&design.panel.x, design.noise());
    let mut variances = vec![f64::NAN; curve.slopes.len() + 1];
    let mut intercepts = vec![f64::NAN; curve.slopes.len()];
    let (mut sse, mut df) = (0.0, 0);
    for (segment, inside) in interiors(&curve.knots, x.len()).enumerate() {
        let origin = x[inside.start];
        let columns = |at: usize| {
            if !inside.contains(&at) {
                return [0.0; 4];
            }
            let step_column = design.step(at) - design.step(inside.start);
            let y = residuals[at] + curve.jump * step_column;
            [1.0, x[at] - origin, if step { step_column } else { 0.0 }, y]
        };
        let mut moments = Moments::<4>::EMPTY;
        // With autocorrelation this deletes the joinpoints from the inverse covariance.
        for at in inside.start.saturating_sub(1)..inside.end {
            moments.add(mix(noise.own[at], columns(at), noise.next[at], columns(at + 1)));
        }
        let swept = [ONE, X, STEP].map(|column| moments.sweep(column));
        let products = moments.products;
        sse += products[Y][Y].max(0.0);
        df += inside.len().saturating_sub(swept.iter().filter(|&&swept| swept).count());
        if swept[X] && (swept[STEP] || moments.squares[STEP] == 0.0) {
            variances[segment] = -products[X][X];
            intercepts[segment] =
                origin * (2.0 * products[ONE][X] - origin * products[X][X]) - products[ONE][ONE];
        }
        if swept[STEP] {
            variances[curve.slopes.len()] = -products[STEP][STEP];
        }
    }
    variances.truncate(curve.slopes.len() + usize::from(step && design.jump.is_some()));
    if variances.iter().any(|variance| variance.is_nan()) {
        let joined = Joined::fit(x, residuals, noise, &curve.knots, design.jump);
        let joined = joined.map(|fit| fit.variances()).unwrap_or_default();
        variances.iter_mut().zip(joined).filter(|(v, _)| v.is_nan()).for_each(|(v, j)| *v = j);
    }
    let scale = if df > 0 { sse / df as f64 } else { f64::NAN };
    variances.iter_mut().chain(&mut intercepts).for_each(|value| *value = (*value * scale).sqrt());
    let jump = variances.split_off(curve.slopes.len()).pop().unwrap_or(f64::NAN);
    Errors { slopes: variances, intercepts, jump, df }
}

/// Each segment's observations, without those on joinpoints.
fn interiors(knots: &[usize], len: usize) -> impl Iterator<Item = Range<usize>> {
    let starts = [0].into_iter().chain(knots.iter().map(|knot| knot + 1));
    starts.zip(knots.iter().copied().chain([len])).map(|(start, end)| start..end)
}
