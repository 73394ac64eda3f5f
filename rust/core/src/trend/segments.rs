//! The cost of one straight segment, as a quadratic in the fitted values at its two ends.
//!
//! The segment from position `start` to `end` owns the whitened rows `start..end`. What depends on
//! the weights alone is tabled once and shared by every resample; the data enter through running
//! sums. Costs leave out the data's sum of squares, which is the same for every placement.
//!
//! A jump shifts all later values, but those are free anyway. So it only adds a parameter to the
//! one segment that spans it, and that parameter is eliminated from the segment's table entry.

use std::ops::{Add, Div, Mul, Sub};

use super::cholesky::dot;
use super::noise::Noise;

/// Spare entries after each array, so that the widest vector can be loaded anywhere in it.
pub const PADDING: usize = 8;

/// A number, or a vector of them. No multiply is fused, so every SIMD level gives the same bits.
pub trait Real:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
}
impl<V: Copy + Add<Output = V> + Sub<Output = V> + Mul<Output = V> + Div<Output = V>> Real for V {}

/// `curvature * v² - 2 * pull * v + constant`, in the fitted value `v` at one position.
#[derive(Debug, Clone, Copy, Default)]
pub struct Quadratic<V = f64> {
    pub curvature: V,
    pub pull: V,
    pub constant: V,
}

impl<V: Real> Quadratic<V> {
    #[inline(always)]
    pub fn plus(self, other: Self) -> Self {
        Self {
            curvature: self.curvature + other.curvature,
            pull: self.pull + other.pull,
            constant: self.constant + other.constant,
        }
    }

    #[inline(always)]
    pub fn minimum(self) -> V {
        self.constant - self.pull / self.curvature * self.pull
    }

    /// Eliminates this value, which is tied to another, `u`, by the term `2 * cross * u * v`.
    #[inline(always)]
    fn eliminated_into(self, other: Self, cross: V, one: V) -> Self {
        let inverse = one / self.curvature;
        let (ratio, best) = (cross * inverse, self.pull * inverse);
        Self {
            curvature: other.curvature - ratio * cross,
            pull: other.pull - ratio * self.pull,
            constant: other.constant + self.constant - best * self.pull,
        }
    }
}

/// The cost `left(u) + 2 * cross * u * v + right(v)` of a segment from value `u` to value `v`.
#[derive(Clone, Copy)]
pub struct Cost<V = f64> {
    left: Quadratic<V>,
    cross: V,
    right: Quadratic<V>,
    /// The data's product with the jump's column.
    jump_pull: V,
}

impl<V: Real> Cost<V> {
    /// The least cost of this segment and all `after` it, by the value at its left end.
    #[inline(always)]
    pub fn before(self, after: Quadratic<V>, one: V) -> Quadratic<V> {
        self.right.plus(after).eliminated_into(self.left, self.cross, one)
    }
}

impl Cost {
    /// The least cost of this segment alone, by the value at its right end.
    pub fn opening(self) -> Quadratic {
        self.left.eliminated_into(self.right, self.cross, 1.0)
    }
}

/// The jump's column in each segment: its products with the ends' columns over its own square.
struct JumpTable {
    last_before: usize,
    column: Vec<f64>,
    left: Vec<f64>,
    right: Vec<f64>,
    inverse_square: Vec<f64>,
}

/// Everything about the segments of a series that does not depend on its values.
pub struct Segments {
    pub len: usize,
    /// Measured from the weighted center, and padded with infinity.
    pub x: Vec<f64>,
    pub noise: Noise,
    /// The whitened columns of a straight line, which are orthogonal, and their squares.
    line: [(Vec<f64>, f64); 2],
    left: Vec<f64>,
    cross: Vec<f64>,
    right: Vec<f64>,
    inverse_span: Vec<f64>,
    jump: Option<JumpTable>,
}

/// One data set, less its straight line, as running sums of products with the whitened columns.
pub struct Sums {
    rows: Vec<f64>,
    ones: Vec<f64>,
    x: Vec<f64>,
    steps: Vec<f64>,
    slope: f64,
    /// The last row, which no segment owns, with the whole sum of squares as its constant.
    pub closing: Quadratic,
}

#[inline(always)]
fn entry(start: usize, end: usize) -> usize {
    end * (end - 1) / 2 + start
}

impl Segments {
    /// `jump` is the position of the last observation before the jump.
    pub fn new(x: &[f64], noise: Noise, jump: Option<usize>) -> Self {
        let len = x.len();
        let whitened = |values: Vec<f64>| noise.whiten(&values).collect::<Vec<f64>>();
        let shifted = |origin: f64| x.iter().map(|x| x - origin).collect::<Vec<f64>>();
        let ones = whitened(vec![1.0; len]);
        let offset = dot(&ones, &whitened(shifted(x[0]))) / dot(&ones, &ones);
        let mut x: Vec<f64> = shifted(x[0]).iter().map(|x| x - offset).collect();
        let line = [ones, whitened(x.clone())].map(|column| {
            let square = dot(&column, &column);
            (column, square)
        });
        x.resize(len + PADDING, f64::INFINITY);
        let table = || vec![0.0; entry(0, len) + PADDING];
        let jump = jump.map(|last_before| JumpTable {
            last_before,
            column: whitened((0..len).map(|index| f64::from(index > last_before)).collect()),
            left: table(),
            right: table(),
            inverse_square: table(),
        });
        let (left, cross, right, inverse_span) = (table(), table(), table(), table());
        let mut segments = Self { len, x, noise, line, left, cross, right, inverse_span, jump };
        (1..len).for_each(|end| segments.fill(end));
        segments
    }

    /// Tables the segments that stop at `end`, from the shortest to the longest.
    fn fill(&mut self, end: usize) {
        let [mut ones, mut mixed, mut distances] = [0.0; 3];
        let [mut step_ones, mut step_distances, mut steps] = [0.0; 3];
        for start in (0..end).rev() {
            let one = self.line[0].0[start];
            let distance = self.x[end] * one - self.line[1].0[start];
            ones += one * one;
            mixed += one * distance;
            distances += distance * distance;
            let (at, inverse_span) = (entry(start, end), (self.x[end] - self.x[start]).recip());
            let mut left = distances * inverse_span * inverse_span;
            let mut cross = mixed * inverse_span - left;
            let mut right = ones - 2.0 * cross - left;
            if let Some(jump) = self.jump.as_mut().filter(|jump| jump.last_before < end) {
                let step = jump.column[start];
                step_ones += step * one;
                step_distances += step * distance;
                steps += step * step;
                if start <= jump.last_before && end - start > 1 {
                    let step_right = step_ones - step_distances * inverse_span;
                    let with_left = step_distances * inverse_span - cross;
                    let with_right = step_right - right;
                    let inverse = (steps - 2.0 * step_right + right).recip();
                    jump.left[at] = with_left * inverse;
                    jump.right[at] = with_right * inverse;
                    jump.inverse_square[at] = inverse;
                    left -= jump.left[at] * with_left;
                    cross -= jump.left[at] * with_right;
                    right -= jump.right[at] * with_right;
                }
            }
            (self.left[at], self.cross[at], self.right[at]) = (left, cross, right);
            self.inverse_span[at] = inverse_span;
        }
    }

    pub fn empty_sums(&self) -> Sums {
        let running = || vec![0.0; self.len + PADDING];
        let (ones, x, steps) = (running(), running(), running());
        Sums { rows: Vec::new(), ones, x, steps, slope: 0.0, closing: Quadratic::default() }
    }

    /// Taking out the straight line first keeps rounding small beside the costs that are compared.
    pub fn load(&self, values: &[f64], sums: &mut Sums) {
        sums.rows.clear();
        sums.rows.extend(self.noise.whiten(values));
        let [(ones, ones_square), (x, x_square)] = &self.line;
        let level = dot(&sums.rows, ones) / ones_square;
        sums.slope = dot(&sums.rows, x) / x_square;
        let [mut by_one, mut by_x, mut by_step, mut squares] = [0.0; 4];
        for (index, row) in sums.rows.iter_mut().enumerate() {
            (sums.ones[index], sums.x[index], sums.steps[index]) = (by_one, by_x, by_step);
            *row -= level * ones[index] + sums.slope * x[index];
            by_one += *row * ones[index];
            by_x += *row * x[index];
            by_step += self.jump.as_ref().map_or(0.0, |jump| *row * jump.column[index]);
            squares += *row * *row;
        }
        let (own, row) = (self.noise.own[self.len - 1], sums.rows[self.len - 1]);
        sums.closing = Quadratic { curvature: own * own, pull: own * row, constant: squares };
    }

    /// The costs of the segments to `end` from `start` and on, as many as `load` takes.
    #[inline(always)]
    pub fn costs<V: Real>(
        &self,
        sums: &Sums,
        (start, end): (usize, usize),
        load: impl Fn(&[f64], usize) -> V,
        splat: impl Fn(f64) -> V,
    ) -> Cost<V> {
        let at = entry(start, end);
        let total = splat(sums.ones[end]) - load(&sums.ones, start);
        let moment = splat(sums.x[end]) - load(&sums.x, start);
        let pull = (moment - load(&self.x, start) * total) * load(&self.inverse_span, at);
        let zero = splat(0.0);
        let mut cost = Cost {
            left: Quadratic { curvature: load(&self.left, at), pull: total - pull, constant: zero },
            cross: load(&self.cross, at),
            right: Quadratic { curvature: load(&self.right, at), pull, constant: zero },
            jump_pull: zero,
        };
        if let Some(jump) = &self.jump {
            let jump_pull = splat(sums.steps[end]) - load(&sums.steps, start) - pull;
            cost.left.pull = cost.left.pull - load(&jump.left, at) * jump_pull;
            cost.right.pull = cost.right.pull - load(&jump.right, at) * jump_pull;
            cost.left.constant = zero - load(&jump.inverse_square, at) * jump_pull * jump_pull;
            cost.jump_pull = jump_pull;
        }
        cost
    }

    #[inline(always)]
    pub fn cost(&self, sums: &Sums, start: usize, end: usize) -> Cost {
        self.costs(sums, (start, end), |values, index| values[index], |value| value)
    }

    /// Writes the least-squares slopes for these joinpoints, and gives the jump.
    pub fn solve(&self, sums: &Sums, knots: &[usize], slopes: &mut [f64]) -> f64 {
        let mut jump = 0.0;
        self.solve_back(sums, knots, self.len - 1, sums.closing, slopes, &mut jump);
        jump
    }

    /// Eliminates values from `end` leftward, substitutes back, and gives the value at `end`.
    fn solve_back(
        &self,
        sums: &Sums,
        knots: &[usize],
        end: usize,
        after: Quadratic,
        slopes: &mut [f64],
        jump: &mut f64,
    ) -> f64 {
        let start = knots.last().copied().unwrap_or(0);
        let (cost, at) = (self.cost(sums, start, end), entry(start, end));
        let from_start = cost.before(after, 1.0);
        let left = match knots.split_last() {
            Some((_, earlier)) => self.solve_back(sums, earlier, start, from_start, slopes, jump),
            None => from_start.pull / from_start.curvature,
        };
        let at_end = cost.right.plus(after);
        let right = (at_end.pull - cost.cross * left) / at_end.curvature;
        let step = self.jump.as_ref().map_or(0.0, |table| {
            cost.jump_pull * table.inverse_square[at]
                - table.left[at] * left
                - table.right[at] * right
        });
        *jump += step;
        slopes[knots.len()] = sums.slope + (right - step - left) * self.inverse_span[at];
        right
    }
}
