//! Weighted points in Euclidean space, and centers among them.

use std::ops::Range;

use fearless_simd::{Simd, f64x8, prelude::*};

use super::coarse::Coarse;
use crate::distance::scaling::{factor_for, power_of_two};
use crate::distance::{Rows, add_lanes};
use crate::runtime::{Context, Doubles};
use crate::{Error, Result};

/// Doubles to a vector. It is the same on every CPU, since the order of a sum depends on it.
pub const LANES: usize = 8;

/// Roughly how many values a thread reads at a time.
const VALUES_PER_TASK: usize = 1 << 17;

/// Sizes from the inverse of this up to this can be squared, weighted and summed as they are.
const ORDINARY: f64 = power_of_two(100);

/// A column whose range is a smaller share of its size than this would lose digits in a mean.
const FAR_FROM_ZERO: f64 = power_of_two(-20);

/// The power of two that brings `size` to between 1 and 2, as far as one can.
pub fn normalizer(size: f64) -> f64 {
    let exponent = (size.to_bits() >> 52 & 0x7ff) as i32 - 1023;
    if size > 0.0 { power_of_two((-exponent).clamp(-1022, 1022)) } else { 1.0 }
}

/// A table, shifted and scaled without rounding if its values are too extreme to use as they are.
pub struct Space<'a> {
    rows: Rows<'a, f64>,
    moved: Option<Doubles>,
    weights: Option<Vec<f64>>,
    origin: Vec<f64>,
    factor: f64,
    weight_factor: f64,
    extent: Extent,
}

/// What holds for every subset of a space's points.
pub struct Extent {
    /// No value of each column is greater in size. Padded to whole vectors.
    pub sizes: Vec<[f64; LANES]>,
    /// The weights add up to no more.
    pub weight: f64,
    /// How many binary digits the least weighted value, zero aside, lies below its column's greatest.
    pub depth: u32,
    /// 1 for each column, and 0 for the padding.
    masks: Vec<[f64; LANES]>,
}

impl<'a> Space<'a> {
    pub fn new(context: &Context, rows: Rows<'a, f64>, weights: Option<&[f64]>) -> Result<Self> {
        Self::around(context, rows, weights, None)
    }

    /// A space that also has room for the `others`.
    pub fn around(
        context: &Context,
        rows: Rows<'a, f64>,
        weights: Option<&[f64]>,
        others: Option<Rows<f64>>,
    ) -> Result<Self> {
        let usable = |weight: &f64| weight.is_finite() && *weight > 0.0;
        if weights.is_some_and(|all| all.len() != rows.count() || !all.iter().all(usable)) {
            return Err(Error::Input("Each row needs a weight above zero.".into()));
        }
        let (dims, (mut ranges, finest)) = (rows.columns(), column_ranges(context, rows)?);
        for other in others.iter().flat_map(Rows::iter) {
            ranges
                .iter_mut()
                .zip(other)
                .for_each(|(range, x)| *range = [x.min(range[0]), x.max(range[1])]);
        }
        let is_far = |&[low, high]: &[f64; 2]| high - low < low.abs() * FAR_FROM_ZERO;
        let origin: Vec<f64> =
            ranges.iter().map(|range| if is_far(range) { range[0] } else { 0.0 }).collect();
        let sizes = ranges.iter().zip(&origin).map(|([low, high], at)| (high - at).max(at - low));
        let largest = sizes.clone().fold(0.0, f64::max);
        let is_ordinary = largest == 0.0 || (1.0 / ORDINARY..ORDINARY).contains(&largest);
        let factor = if is_ordinary { 1.0 } else { factor_for(largest) };

        let mut moved = None;
        if factor != 1.0 || origin.iter().any(|&at| at != 0.0) {
            let mut values = Doubles::zeros(rows.count() * dims, "A copy of the table")?;
            for (to, from) in values.chunks_exact_mut(dims).zip(rows.iter()) {
                (0..dims).for_each(|at| to[at] = (from[at] - origin[at]) * factor);
            }
            moved = Some(values);
        }
        let weights = weights.filter(|all| all.iter().any(|&weight| weight != 1.0));
        let weight_factor =
            weights.map_or(1.0, |all| normalizer(all.iter().copied().fold(0.0, f64::max)));
        let weights: Option<Vec<f64>> =
            weights.map(|all| all.iter().map(|weight| weight * weight_factor).collect());
        if weights.iter().flatten().any(|&weight| weight < power_of_two(-60)) {
            return Err(Error::Input("One weight is over 1e18 times another.".into()));
        }
        let lightest = weights.iter().flatten().copied().fold(1.0, f64::min);
        let digits = |(size, finest): (f64, f64)| size.max(finest).log2() - finest.log2();
        let depth = sizes.clone().zip(finest).map(digits).fold(0.0, f64::max) - lightest.log2();
        let extent = Extent {
            depth: depth.ceil() as u32,
            sizes: padded(sizes.map(|size| size * factor)),
            // A bound that, unlike the sum, cannot depend on the order of the rows.
            weight: rows.count() as f64 * if weights.is_some() { 2.0 } else { 1.0 },
            masks: padded(std::iter::repeat_n(1.0, dims)),
        };
        Ok(Self { rows, moved, weights, origin, factor, weight_factor, extent })
    }

    pub fn points(&self) -> Points<'_> {
        Points {
            values: self.moved.as_deref().unwrap_or(self.rows.values()),
            weights: self.weights.as_deref(),
            dims: self.rows.columns(),
            count: self.rows.count(),
            extent: &self.extent,
            coarse: None,
        }
    }

    /// Brings centers into this space from the table's units.
    pub fn import(&self, centers: Rows<f64>) -> Result<Centers> {
        if centers.columns() != self.origin.len() {
            return Err(Error::Input("The centers need a value for each column.".into()));
        }
        let mut inside = Centers::zeros(centers.count(), centers.columns());
        for (index, center) in centers.iter().enumerate() {
            for ((to, from), at) in inside.get_mut(index).iter_mut().zip(center).zip(&self.origin) {
                *to = (from - at) * self.factor;
                if to.is_nan() || to.abs() > power_of_two(480) {
                    return Err(Error::Input(
                        "A center is missing or too far from the rows.".into(),
                    ));
                }
            }
        }
        Ok(inside)
    }

    /// The centers in the table's units, one after another.
    pub fn export(&self, centers: &Centers) -> Vec<f64> {
        let outside = |index| centers.get(index).iter().zip(&self.origin);
        let restore = |(&x, at): (&f64, &f64)| (self.length(x) + at).clamp(f64::MIN, f64::MAX);
        (0..centers.count()).flat_map(outside).map(restore).collect()
    }

    /// A length in the table's units.
    pub fn length(&self, length: f64) -> f64 {
        length / self.factor
    }

    /// A weight in the table's units.
    pub fn weight(&self, weight: f64) -> f64 {
        weight / self.weight_factor
    }

    /// A weighted sum of squares in the table's units.
    pub fn squares(&self, sum: f64) -> f64 {
        self.length(self.length(self.weight(sum)))
    }
}

/// Each column's least and greatest value, and its least size above zero. Refuses a value that is
/// not finite.
fn column_ranges(context: &Context, rows: Rows<f64>) -> Result<(Vec<[f64; 2]>, Vec<f64>)> {
    // Several rows side by side fill whole vectors, however few the columns.
    let (values, dims) = (rows.values(), rows.columns());
    let width = dims * if dims < 64 { LANES } else { 1 };
    let task = VALUES_PER_TASK.next_multiple_of(width);
    let parts = context.map(values.len().div_ceil(task), 1, |part| {
        let (mut low, mut high) = (vec![f64::INFINITY; width], vec![f64::NEG_INFINITY; width]);
        let (mut finest, mut finite) = (vec![f64::MAX; width], true);
        fearless_simd::dispatch!(context.level(), _ => {
            for line in values[part * task..values.len().min((part + 1) * task)].chunks(width) {
                for (((&value, low), high), finest) in line.iter().zip(&mut low).zip(&mut high).zip(&mut finest) {
                    *finest = if (value.abs() < *finest) & (value != 0.0) { value.abs() } else { *finest };
                    *low = if value < *low { value } else { *low };
                    *high = if value > *high { value } else { *high };
                    finite &= value.is_finite();
                }
            }
        });
        (low, high, finest, finite)
    })?;
    let mut ranges = vec![[f64::INFINITY, f64::NEG_INFINITY]; dims];
    let mut least = vec![f64::MAX; dims];
    for (low, high, finest, finite) in parts {
        if !finite {
            return Err(Error::Input(
                "The table holds a value that is missing or infinite.".into(),
            ));
        }
        for at in 0..width {
            let range = &mut ranges[at % dims];
            *range = [range[0].min(low[at]), range[1].max(high[at])];
            least[at % dims] = least[at % dims].min(finest[at]);
        }
    }
    Ok((ranges, least))
}

fn padded(values: impl ExactSizeIterator<Item = f64>) -> Vec<[f64; LANES]> {
    let mut vectors = vec![[0.0; LANES]; values.len().div_ceil(LANES)];
    vectors.as_flattened_mut().iter_mut().zip(values).for_each(|(to, from)| *to = from);
    vectors
}

/// Some points of a [`Space`].
#[derive(Clone, Copy)]
pub struct Points<'a> {
    values: &'a [f64],
    weights: Option<&'a [f64]>,
    pub dims: usize,
    pub count: usize,
    pub extent: &'a Extent,
    /// The same points in coarse form, if many descents are to share it.
    pub coarse: Option<&'a Coarse>,
}

impl<'a> Points<'a> {
    /// Other points within the same extent.
    pub fn like(&self, values: &'a [f64], weights: Option<&'a [f64]>) -> Self {
        Self { values, weights, count: values.len() / self.dims, coarse: None, ..*self }
    }

    pub fn with_coarse(self, coarse: Option<&'a Coarse>) -> Self {
        Self { coarse, ..self }
    }

    pub fn values(&self) -> &'a [f64] {
        self.values
    }

    pub fn slice(&self, range: Range<usize>) -> Self {
        let values = &self.values[range.start * self.dims..range.end * self.dims];
        self.like(values, self.weights.map(|weights| &weights[range]))
    }

    #[inline(always)]
    pub fn get(&self, point: usize) -> &'a [f64] {
        &self.values[point * self.dims..][..self.dims]
    }

    #[inline(always)]
    pub fn weight(&self, point: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[point])
    }

    pub fn is_weighted(&self) -> bool {
        self.weights.is_some()
    }

    /// How many points make a good share of work for one thread.
    pub fn grain(&self) -> usize {
        VALUES_PER_TASK / (self.dims + LANES) + 1
    }

    /// One vector of a point, padded with zeros.
    #[inline(always)]
    pub fn vector<S: Simd>(&self, simd: S, point: usize, vector: usize) -> f64x8<S> {
        // It reads on into the next point, if there is one.
        let rest = &self.values[point * self.dims + vector * LANES..];
        let values = match rest.first_chunk() {
            Some(&values) => f64x8::load_array(simd, values),
            None => f64x8::from_fn(simd, |at| rest.get(at).copied().unwrap_or(0.0)),
        };
        values * f64x8::load_array(simd, self.extent.masks[vector])
    }

    /// The squared distance that settles every decision. It has the same bits on every CPU.
    #[inline(always)]
    pub fn square<S: Simd>(&self, simd: S, point: usize, center: &[[f64; LANES]]) -> f64 {
        let mut sum = f64x8::splat(simd, 0.0);
        for (vector, &center) in center.iter().enumerate() {
            let gap = self.vector(simd, point, vector) - f64x8::load_array(simd, center);
            sum += gap * gap;
        }
        add_lanes(sum.to_array())
    }

    /// The sum of the absolute differences.
    #[inline(always)]
    pub fn blocks<S: Simd>(&self, simd: S, point: usize, center: &[[f64; LANES]]) -> f64 {
        let mut sum = f64x8::splat(simd, 0.0);
        for (vector, &center) in center.iter().enumerate() {
            sum += (self.vector(simd, point, vector) - f64x8::load_array(simd, center)).abs();
        }
        add_lanes(sum.to_array())
    }
}

/// Places in a [`Space`], each padded with zeros to whole vectors.
#[derive(Clone, Default, PartialEq)]
pub struct Centers {
    values: Vec<[f64; LANES]>,
    dims: usize,
    count: usize,
}

impl Centers {
    pub fn zeros(count: usize, dims: usize) -> Self {
        Self { values: vec![[0.0; LANES]; count * dims.div_ceil(LANES)], dims, count }
    }

    /// Centers on the chosen points.
    pub fn on(points: Points, chosen: &[usize]) -> Self {
        let mut centers = Self::zeros(chosen.len(), points.dims);
        for (index, &point) in chosen.iter().enumerate() {
            centers.get_mut(index).copy_from_slice(points.get(point));
        }
        centers
    }

    /// The centers `chosen[0]`, `chosen[1]` and so on.
    pub fn select(&self, chosen: &[usize]) -> Self {
        let values = chosen.iter().flat_map(|&index| self.vectors(index)).copied().collect();
        Self { values, count: chosen.len(), ..*self }
    }

    #[inline(always)]
    pub fn count(&self) -> usize {
        self.count
    }

    #[inline(always)]
    pub fn vectors(&self, index: usize) -> &[[f64; LANES]] {
        let vectors = self.dims.div_ceil(LANES);
        &self.values[index * vectors..][..vectors]
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> &[f64] {
        &self.vectors(index).as_flattened()[..self.dims]
    }

    #[inline(always)]
    pub fn get_mut(&mut self, index: usize) -> &mut [f64] {
        &mut self.values[index * self.dims.div_ceil(LANES)..].as_flattened_mut()[..self.dims]
    }

    /// The squared distance from one of these to one of `others`.
    #[inline(always)]
    pub fn square(&self, index: usize, others: &Self, other: usize) -> f64 {
        let mut sums = [0.0; LANES];
        for (a, b) in self.vectors(index).iter().zip(others.vectors(other)) {
            (0..LANES).for_each(|lane| sums[lane] += (a[lane] - b[lane]) * (a[lane] - b[lane]));
        }
        add_lanes(sums)
    }

    /// The two closest centers, the first such pair if several tie, and their squared distance.
    pub fn closest_pair(&self) -> ([usize; 2], f64) {
        let pairs = (0..self.count).flat_map(|a| (a + 1..self.count).map(move |b| [a, b]));
        let squares = pairs.map(|[a, b]| ([a, b], self.square(a, self, b)));
        squares.min_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or(([0, 0], 0.0))
    }
}
