//! Points made ready for one measure, so that any of their distances can be computed.

use std::ops::Range;
use std::sync::Arc;

use fearless_simd::{Level, dispatch};

use super::kernel::{LANES, Packed, aligned};
use super::scaling::{Scaling, halving, origins};
use super::source::squared;
use super::{BinaryMeasure, Measure, Member, Metric, Pool, Rows, terms};
use crate::Result;

/// Lists the terms once, for both the enum and the `match` that takes it apart.
macro_rules! any_term {
    ($($name:ident),*) => {
        #[derive(Clone, Copy)]
        enum AnyTerm { $($name(terms::$name)),* }

        macro_rules! with_term {
            ($any:expr, $term:ident => $body:expr) => {
                match $any { $(AnyTerm::$name($term) => $body),* }
            };
        }

        $(impl From<terms::$name> for AnyTerm {
            fn from(term: terms::$name) -> Self {
                Self::$name(term)
            }
        })*
    };
}

any_term!(
    Euclidean,
    Squares,
    Cityblock,
    Chebyshev,
    Power,
    Canberra,
    BrayCurtis,
    Hamming,
    ChiSquare,
    Gower,
    CompleteGower,
    SharedBits,
    SharedWeight
);

/// Points under a measure.
pub struct Pairs {
    packed: Arc<Packed>,
    term: AnyTerm,
    /// The formula that turns shared presences into a distance, and the weight of all columns.
    binary: Option<(BinaryMeasure, f64)>,
    /// The greatest sum of the squares of a point's values.
    greatest_square: f64,
    level: Level,
}

impl Pairs {
    /// Scales, normalizes or packs the points, as the measure needs.
    pub fn new(level: Level, points: Rows<f64>, measure: &Measure) -> Result<Self> {
        let weights = measure.weights(points.columns())?;
        let roots: Vec<f64> = weights.iter().map(|weight| weight.sqrt()).collect();
        let total_weight = weights.iter().sum();
        let count = points.count();
        let moved = moved_to_origins(points, measure);
        let points = moved.as_deref().map_or(Ok(points), |all| Rows::new(all, points.columns()))?;
        let times = |factors: &[f64]| {
            Packed::new(count, &weights, |point, values| {
                fill(values, points.row(point).iter().zip(factors).map(|(value, by)| value * by))
            })
        };
        let plain = |weights: &[f64]| {
            Packed::new(count, weights, |point, values| {
                fill(values, points.row(point).iter().copied())
            })
        };
        let (packed, term): (Packed, AnyTerm) = match &measure.metric {
            metric @ (Metric::Euclidean | Metric::SquaredEuclidean) => {
                let scaling = Scaling::of(points)?;
                let packed = Packed::new(count, &weights, |point, values| {
                    fill(values, scaling.apply(points.row(point)).zip(&roots).map(|(x, by)| x * by))
                });
                let (unit, most) = (scaling.unit, f64::INFINITY);
                match metric {
                    Metric::Euclidean => (packed, terms::Euclidean { unit }.into()),
                    _ => (packed, terms::Squares { factors: [unit, unit], most }.into()),
                }
            }
            // Half the squared distance between unit vectors is one minus their cosine, with none
            // of the cancellation, and is exactly zero for equal rows.
            metric @ (Metric::Cosine | Metric::Correlation) => {
                let packed = Packed::new(count, &weights, |point, values| {
                    values.copy_from_slice(points.row(point));
                    if matches!(metric, Metric::Correlation) {
                        center(values, &weights, total_weight);
                    }
                    values.iter_mut().zip(&roots).for_each(|(value, by)| *value *= by);
                    normalize(values)
                });
                (packed, terms::Squares { factors: [0.5, 1.0], most: 2.0 }.into())
            }
            Metric::Cityblock => (times(&weights), terms::Cityblock {}.into()),
            Metric::Chebyshev => (plain(&weights), terms::Chebyshev {}.into()),
            &Metric::Power { p, r } => (plain(&weights), terms::Power { p, r }.into()),
            Metric::Canberra => (times(&halving(points)), terms::Canberra {}.into()),
            Metric::BrayCurtis => (times(&weights), terms::BrayCurtis {}.into()),
            Metric::Hamming => (plain(&weights), terms::Hamming { total_weight }.into()),
            Metric::ChiSquare => (times(&weights), terms::ChiSquare { per_count: false }.into()),
            Metric::PhiSquare => (times(&weights), terms::ChiSquare { per_count: true }.into()),
            Metric::Gower { asymmetric } => {
                if asymmetric.contains(&true) || points.iter().flatten().any(|x| x.is_nan()) {
                    let mut signed = weights.clone();
                    signed
                        .iter_mut()
                        .zip(asymmetric)
                        .filter(|(_, is)| **is)
                        .for_each(|(w, _)| *w = -*w);
                    (plain(&signed), terms::Gower {}.into())
                } else {
                    (plain(&weights), terms::CompleteGower { total_weight }.into())
                }
            }
            Metric::Binary(_) if measure.column_weights.is_none() => {
                (pack_bits(points), terms::SharedBits {}.into())
            }
            Metric::Binary(_) => {
                let packed = Packed::new(count, &weights, |point, values| {
                    let present = points.row(point).iter().map(|&value| f64::from(value != 0.0));
                    fill(values, present.zip(&weights).map(|(present, weight)| present * weight))
                });
                (packed, terms::SharedWeight {}.into())
            }
        };
        let binary = match measure.metric {
            Metric::Binary(formula) => Some((formula, total_weight)),
            _ => None,
        };
        let square = |point: usize| packed.values(point).iter().map(|value| value * value).sum();
        let greatest_square = (0..count).map(square).fold(0.0, f64::max);
        Ok(Self { packed: packed.into(), term, binary, greatest_square, level })
    }

    /// The points `order[0]`, `order[1]` and so on.
    pub(crate) fn reordered(&self, order: &[u32]) -> Self {
        Self { packed: self.packed.reordered(order).into(), ..*self }
    }

    /// The number of points.
    pub fn count(&self) -> usize {
        self.packed.count()
    }

    /// How many values a distance reads of each point.
    pub(crate) fn dims(&self) -> usize {
        self.packed.dims()
    }

    /// Whether the Euclidean distance between [`Self::coordinates`] ranks pairs as the measure does.
    pub(super) fn is_euclidean(&self) -> bool {
        matches!(self.term, AnyTerm::Euclidean(_) | AnyTerm::Squares(_))
    }

    pub(super) fn coordinates(&self, point: usize) -> &[f64] {
        self.packed.values(point)
    }

    /// The greatest sum of the squares of a point's coordinates.
    pub(crate) fn greatest_square(&self) -> f64 {
        self.greatest_square
    }

    /// Whether no distance can be undefined or overflow, so that none need be checked.
    pub(crate) fn are_all_usable(&self) -> bool {
        let most = self.at_squared_distance(16.0 * self.greatest_square);
        matches!(self.term, AnyTerm::Euclidean(_)) && most.is_finite()
    }

    /// If a distance is a root times a unit: the points under the square alone, and that unit.
    pub(super) fn without_root(&self) -> Option<(Self, f64)> {
        let AnyTerm::Euclidean(terms::Euclidean { unit }) = self.term else { return None };
        let term = terms::Squares { factors: [1.0; 2], most: f64::INFINITY }.into();
        Some((Self { packed: self.packed.clone(), term, ..*self }, unit))
    }

    /// Whether the measure is a multiple of the squared distance in [`Self::coordinates`].
    pub(crate) fn is_squared_euclidean(&self) -> bool {
        matches!(self.term, AnyTerm::Squares(_))
    }

    /// The measure's value for a pair at this squared distance in [`Self::coordinates`].
    #[inline]
    pub(crate) fn at_squared_distance(&self, square: f64) -> f64 {
        match self.term {
            AnyTerm::Euclidean(terms::Euclidean { unit }) => square.sqrt() * unit,
            AnyTerm::Squares(terms::Squares { factors, most }) => {
                (square * factors[0] * factors[1]).min(most)
            }
            _ => f64::NAN,
        }
    }

    /// One distance, with the same bits in either order.
    #[inline]
    pub(crate) fn distance(&self, a: usize, b: usize) -> f64 {
        let mut value = [with_term!(self.term, term => {
            dispatch!(self.level, simd => self.packed.pair(simd, term, a, b))
        })];
        self.apply_binary(&mut value, a, b);
        value[0]
    }

    /// Pools the distances from each of one group's members to each of the other's. If
    /// `square_after` is set, they are first multiplied by it and squared. It stops once it is over
    /// `limit`.
    pub(super) fn pool(
        &self,
        pool: Pool,
        square_after: Option<f64>,
        [first, second]: [&[Member]; 2],
        limit: f64,
    ) -> f64 {
        let mut pooled = 0.0;
        with_term!(self.term, term => dispatch!(self.level, simd => for &(a, a_share) in first {
            for &(b, b_share) in second {
                let mut value = [self.packed.pair(simd, term, a as usize, b as usize)];
                self.apply_binary(&mut value, a as usize, b as usize);
                pooled = pool.add(pooled, squared(value[0], square_after), a_share * b_share);
            }
            if pooled > limit {
                break;
            }
        }));
        pooled
    }

    /// Calls `visit(row, distances)` for each of `rows` in turn, with its distances to `columns`.
    pub(super) fn block(
        &self,
        rows: Range<usize>,
        columns: Range<usize>,
        buffer: &mut Vec<f64>,
        mut visit: impl FnMut(usize, &mut [f64]) -> Result<()>,
    ) -> Result<()> {
        let panels = columns.start / LANES..columns.end.div_ceil(LANES);
        let width = panels.len() * LANES;
        let lines = self.panels(rows.clone(), panels, buffer).chunks_exact_mut(width);
        rows.zip(lines).try_for_each(|(row, line)| {
            visit(row, &mut line[columns.start % LANES..][..columns.len()])
        })
    }

    /// A line for each of `rows`, with its distances to the points of `panels`.
    pub(crate) fn panels<'a>(
        &self,
        rows: Range<usize>,
        panels: Range<usize>,
        buffer: &'a mut Vec<f64>,
    ) -> &'a mut [f64] {
        let (first, width) = (panels.start * LANES, panels.len() * LANES);
        let lines = aligned(buffer, rows.len() * width);
        with_term!(self.term, term => {
            dispatch!(self.level, simd => self.packed.block(simd, term, rows.clone(), panels, lines.as_chunks_mut().0))
        });
        if self.binary.is_some() {
            rows.zip(lines.chunks_exact_mut(width))
                .for_each(|(row, line)| self.apply_binary(line, row, first));
        }
        lines
    }

    #[inline]
    fn apply_binary(&self, shared: &mut [f64], row: usize, first_column: usize) {
        if let Some((formula, p)) = &self.binary {
            let totals = self.packed.totals();
            formula.apply(self.level, shared, totals[row], &totals[first_column..], *p);
        }
    }
}

/// The values less their [`origins`], if weighted differences would otherwise lose digits.
fn moved_to_origins(points: Rows<f64>, measure: &Measure) -> Option<Vec<f64>> {
    let is_of_differences =
        matches!(measure.metric, Metric::Euclidean | Metric::SquaredEuclidean | Metric::Cityblock);
    let origins =
        (is_of_differences && measure.column_weights.is_some()).then(|| origins(points))?;
    let moved = points.values().iter().zip(origins.iter().cycle()).map(|(x, origin)| x - origin);
    origins.iter().any(|&origin| origin != 0.0).then(|| moved.collect())
}

/// Writes the values, and returns their sum.
fn fill(values: &mut [f64], from: impl Iterator<Item = f64>) -> f64 {
    values.iter_mut().zip(from).for_each(|(to, from)| *to = from);
    values.iter().sum()
}

fn center(values: &mut [f64], weights: &[f64], total_weight: f64) {
    // Measuring from the first value leaves a constant row exactly zero.
    let first = values[0];
    values.iter_mut().for_each(|value| *value -= first);
    let mean = values.iter().zip(weights).map(|(x, weight)| x * weight).sum::<f64>() / total_weight;
    values.iter_mut().for_each(|value| *value -= mean);
}

/// Scales to length 1, and returns the length that it had. A row of zeros becomes NaN.
fn normalize(values: &mut [f64]) -> f64 {
    let largest = values.iter().fold(0.0, |largest, value| value.abs().max(largest));
    values.iter_mut().for_each(|value| *value /= largest);
    let length = values.iter().map(|value| value * value).sum::<f64>().sqrt();
    values.iter_mut().for_each(|value| *value /= length);
    largest * length
}

fn pack_bits(points: Rows<f64>) -> Packed {
    let unweighted = vec![1.0; points.columns().div_ceil(64)];
    Packed::new(points.count(), &unweighted, |point, words| {
        let mut present = 0;
        for (word, values) in words.iter_mut().zip(points.row(point).chunks(64)) {
            let bits = values.iter().fold(0, |bits, &value| bits << 1 | u64::from(value != 0.0));
            *word = f64::from_bits(bits);
            present += bits.count_ones();
        }
        f64::from(present)
    })
}
