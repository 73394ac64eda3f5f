//! Lower bounds on the pooled distances between groups of Euclidean points.
//!
//! A mean distance is at least the distance between the centers (Jensen's inequality). The greatest
//! is at least the root mean square, which adds both variances. So an index of the centers names the
//! few groups whose distances are worth pooling.

use super::forest::Forest;
use super::shortlist::Shortlists;
use crate::Result;
use crate::distance::Pairs;
use crate::neighbors::Index;
use crate::runtime::Context;

/// A square is lowered by this share, far more than the rounding of a pooled distance.
const MARGIN: f64 = 1e-9;

/// A center is rounded at the size of its coordinates. With the margin, this share of their
/// squares covers that.
const BLUR: f64 = 1e-20;

pub struct Bounds<'a> {
    index: Index,
    pairs: &'a Pairs,
    blur: f64,
}

impl<'a> Bounds<'a> {
    /// The index holds the centers of groups of these rows, with their variances if the greatest
    /// distance is to be bounded.
    pub fn new(index: Index, pairs: &'a Pairs) -> Self {
        Self { index, pairs, blur: BLUR * pairs.greatest_square() }
    }

    /// Whether far rows leave the centers sharp enough to bound costs like those merged so far.
    pub fn are_sharp(pairs: &Pairs, forest: &Forest) -> bool {
        let blur = pairs.at_squared_distance(BLUR * pairs.greatest_square());
        2 * forest.merges.iter().filter(|merge| merge.cost > blur).count() > forest.merges.len()
    }

    /// For every slot, the others with the lowest bounds.
    pub fn lists(&self, context: &Context, forest: &Forest, width: usize) -> Result<Shortlists> {
        let measure = |slot, others: &[u32], squares: &mut [f64]| {
            self.index.mean_squares(slot, others, squares)
        };
        let mut lists = Shortlists::of_all(context, &self.index, forest, width, measure)?;
        context.for_chunks(&mut lists.entries, 1 << 14, |_, entries| {
            entries.iter_mut().for_each(|entry| *entry = entry.at_least(self.bound(entry.cost)));
        })?;
        Ok(lists)
    }

    /// Writes the bound from `slot` to each of `others`.
    pub fn write(&self, slot: u32, others: &[u32], bounds: &mut [f64]) {
        self.index.mean_squares(slot, others, bounds);
        bounds.iter_mut().for_each(|square| *square = self.bound(*square));
    }

    /// Moves `kept` the given share of the way to `absorbed`.
    pub fn merge(&mut self, kept: u32, absorbed: u32, share: f64) {
        self.index.merge(kept, absorbed, share);
    }

    #[inline]
    fn bound(&self, square: f64) -> f64 {
        let unit = self.index.unit();
        self.pairs.at_squared_distance((square * unit * unit * (1.0 - MARGIN) - self.blur).max(0.0))
    }
}
