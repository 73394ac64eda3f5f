//! Cophenetic distances: the height at which two leaves first share a cluster.

use crate::distance::{Source, condensed};
use crate::runtime::Context;
use crate::{Error, Result};

/// A tree, read as distances between its leaves.
pub struct Cophenetic<'a> {
    /// Each leaf's place from left to right.
    places: Vec<u32>,
    /// The step that joins the leaf in each place with the one to its left.
    steps: Vec<u32>,
    heights: &'a [f64],
}

impl<'a> Cophenetic<'a> {
    /// Takes the `order` and `splits` of a [`super::Layout`], and each step's height.
    pub fn new(order: &[u32], splits: &[u32], heights: &'a [f64]) -> Result<Self> {
        let count = heights.len() + 1;
        let inverse = |values: &[u32]| {
            let mut positions = vec![0; count];
            for (&value, position) in values.iter().zip(0..) {
                *positions.get_mut(value as usize)? = position;
            }
            Some(positions)
        };
        match (inverse(order), inverse(splits)) {
            (Some(places), Some(steps)) if order.len() == count && splits.len() == count - 1 => {
                Ok(Self { places, steps, heights })
            }
            _ => Err(Error::Input("The order, splits and heights are not one tree's.".into())),
        }
    }

    /// The number of leaves.
    pub fn count(&self) -> usize {
        self.places.len()
    }

    /// Writes the distances from `leaf` to every later leaf. Two leaves meet at the last of the
    /// steps between them, which is not the highest if the tree has reversals.
    fn later(&self, leaf: usize, by_place: &mut Vec<u32>, distances: &mut [f64]) {
        let own = self.places[leaf] as usize;
        by_place.resize(self.count(), 0);
        let (left, right) = by_place.split_at_mut(own);
        let latest = |latest: u32, (to, &step): (&mut u32, &u32)| {
            *to = latest.max(step);
            *to
        };
        left.iter_mut().zip(&self.steps[1..=own]).rev().fold(0, latest);
        right[1..].iter_mut().zip(&self.steps[own + 1..]).fold(0, latest);
        for (distance, &place) in distances.iter_mut().zip(&self.places[leaf + 1..]) {
            *distance = self.heights[by_place[place as usize] as usize];
        }
    }

    /// Writes every distance to a condensed matrix.
    pub fn fill(&self, context: &Context, matrix: &mut [f64]) -> Result<()> {
        context.for_chunks(&mut condensed::rows_mut(matrix, self.count()), 16, |start, lines| {
            let mut by_place = Vec::new();
            lines
                .iter_mut()
                .zip(start..)
                .for_each(|(line, leaf)| self.later(leaf, &mut by_place, line));
        })
    }

    /// Pearson's r with the source's distances over all pairs, where a leaf of weight w is w rows.
    pub fn correlation(
        &self,
        context: &Context,
        source: &Source,
        weights: Option<&[f64]>,
    ) -> Result<f64> {
        let count = self.count();
        let weights = weights.map_or_else(|| vec![1.0; count], <[f64]>::to_vec);
        if source.count() != count || weights.len() != count {
            return Err(Error::Input("The tree is not of these rows.".into()));
        }
        let Some(&top) = self.heights.last() else { return Ok(f64::NAN) };
        // Sums of values near 0 and no larger than about 1 neither cancel nor overflow.
        let typical = [source.distance(0, count - 1), top];
        let largest = (1..count).map(|other| source.distance(0, other)).fold(0.0, f64::max);
        let scales = [largest, top].map(|size| if size > 0.0 { 1.0 / size } else { 1.0 });
        let add = |sums: &mut [f64; 6], weight: f64, distance: f64, height: f64| {
            let (x, y) = ((distance - typical[0]) * scales[0], (height - typical[1]) * scales[1]);
            let terms = [1.0, x, y, x * x, y * y, x * y];
            sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += weight * term);
        };

        let mut strips: Vec<_> = source.strips().map(|rows| (rows, [0.0; 6])).collect();
        let progress = context.counter(strips.len());
        context.try_chunks(&mut strips, 1, |_, strip| {
            let (rows, total) = &mut strip[0];
            let (mut heights, mut by_place) = (vec![0.0; rows.len() * count], Vec::new());
            for (line, row) in heights.chunks_exact_mut(count).zip(rows.clone()) {
                self.later(row, &mut by_place, &mut line[row + 1..]);
                add(total, (weights[row] * (weights[row] - 1.0) / 2.0).max(0.0), 0.0, 0.0);
            }
            progress.add(1);
            source.visit_later(context, rows.clone(), &mut Vec::new(), |row, first, distances| {
                let mut sums = [0.0; 6];
                let others =
                    heights[(row - rows.start) * count + first..].iter().zip(&weights[first..]);
                for (&distance, (&height, &weight)) in distances.iter().zip(others) {
                    add(&mut sums, weight, distance, height);
                }
                total.iter_mut().zip(sums).for_each(|(total, sum)| *total += weights[row] * sum);
            })
        })?;
        let [n, x, y, xx, yy, xy] =
            std::array::from_fn(|at| strips.iter().map(|(_, sums)| sums[at]).sum::<f64>());
        let variances = [xx - x * x / n, yy - y * y / n];
        if variances.iter().any(|&variance| variance <= 1e-24 * n) {
            return Ok(f64::NAN);
        }
        Ok(((xy - x * y / n) / (variances[0] * variances[1]).sqrt()).clamp(-1.0, 1.0))
    }
}
