//! Distinct points under any measure, or the points of a matrix, read a block at a time.

use std::ops::Range;

use fearless_simd::{Level, dispatch};

use crate::distance::{
    Distinct, LANES, Measure, Number, Pairs, Rows, Source, are_usable, is_usable,
};
use crate::runtime::Context;
use crate::{Error, Result};

/// Weighted points in hash order, and their distances.
pub struct Measured<'a> {
    pub(crate) distinct: Distinct,
    source: Source<'a>,
    level: Level,
}

impl<'a> Measured<'a> {
    /// The distinct rows of a table.
    pub fn rows<T: Number>(
        context: &Context,
        rows: Rows<T>,
        measure: &Measure,
        weights: Option<&[f64]>,
        seed: u64,
    ) -> Result<Self> {
        let (distinct, level) = (Distinct::new(context, rows, weights, seed)?, context.level());
        let source = Source::computed(level, Pairs::new(level, distinct.points(), measure)?);
        Ok(Self { distinct, source, level })
    }

    /// The points of a condensed matrix. With no content, it is their numbers that are hashed.
    pub fn matrix(
        context: &Context,
        condensed: &'a [f64],
        weights: Option<&[f64]>,
        seed: u64,
    ) -> Result<Self> {
        let source = Source::given(context.level(), condensed)?;
        let numbers: Vec<u32> = (0..source.count() as u32).collect();
        let distinct = Distinct::new(context, Rows::new(&numbers, 1)?, weights, seed)?;
        Ok(Self { distinct, source, level: context.level() })
    }

    /// The points of a sample, and their weights when each counts so many times.
    pub(super) fn weighted(
        &self,
        chosen: impl Iterator<Item = (usize, f64)>,
    ) -> (Vec<u32>, Vec<f64>) {
        chosen.map(|(at, times)| (at as u32, self.distinct.weights()[at] * times)).unzip()
    }

    /// All the points in their own order, which takes no copy of them.
    pub(super) fn all(&self) -> Arranged<'_> {
        let rows = (0..self.distinct.count()).map(|point| self.distinct.members(point)[0]);
        Arranged { pairs: None, rows: rows.collect(), source: &self.source, level: self.level }
    }

    /// The points `order[0]`, `order[1]` and so on. A point may come more than once.
    pub(crate) fn arranged(&self, order: &[u32]) -> Arranged<'_> {
        Arranged {
            pairs: self.source.pairs().map(|pairs| pairs.reordered(order)),
            rows: order.iter().map(|&point| self.distinct.members(point as usize)[0]).collect(),
            source: &self.source,
            level: self.level,
        }
    }
}

/// Some of the points of a [`Measured`], in an order of their own.
pub(crate) struct Arranged<'a> {
    /// In place of the source's, if it has any and the order is not theirs.
    pairs: Option<Pairs>,
    /// A row of the table or matrix for each.
    rows: Vec<u32>,
    source: &'a Source<'a>,
    level: Level,
}

impl Arranged<'_> {
    pub fn count(&self) -> usize {
        self.rows.len()
    }

    fn pairs(&self) -> Option<&Pairs> {
        self.pairs.as_ref().or(self.source.pairs())
    }

    /// Whether a distance takes longer to get again than to read back from memory.
    pub fn is_costly(&self) -> bool {
        self.pairs().is_none_or(|pairs| pairs.dims() > 16)
    }

    /// A line for each of `rows`, with its distances to `columns`. They are finite and not
    /// negative. That of a point to itself can be above zero.
    pub fn lines<'b>(
        &self,
        rows: Range<usize>,
        columns: Range<usize>,
        buffer: &'b mut Vec<f64>,
    ) -> Result<impl Iterator<Item = &'b mut [f64]> + use<'b>> {
        let (owns, others) = (&self.rows[rows.clone()], &self.rows[columns.clone()]);
        let (values, skipped) = if let Some(pairs) = self.pairs() {
            let panels = columns.start / LANES..columns.end.div_ceil(LANES);
            (pairs.panels(rows, panels, buffer), columns.start % LANES)
        } else {
            buffer.clear();
            for &own in owns {
                buffer.extend(others.iter().map(|&other| match other == own {
                    true => 0.0,
                    false => self.source.distance(own as usize, other as usize),
                }));
            }
            (&mut buffer[..], 0)
        };
        let width = values.len().checked_div(owns.len()).unwrap_or(1);
        if !self.pairs().is_some_and(Pairs::are_all_usable)
            && !dispatch!(self.level, simd => are_usable(simd, values))
        {
            for (line, &own) in values.chunks_exact_mut(width).zip(owns) {
                let pairs = line[skipped..].iter_mut().zip(others);
                for (distance, &other) in pairs.filter(|(distance, _)| !is_usable(distance)) {
                    if other != own {
                        return Err(Error::UndefinedDistance([own as usize, other as usize]));
                    }
                    *distance = 0.0;
                }
            }
        }
        Ok(values.chunks_exact_mut(width).map(move |line| &mut line[skipped..][..columns.len()]))
    }
}
