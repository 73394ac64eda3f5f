//! Distinct points under any measure, or the points of a matrix, read a block at a time.

use std::ops::Range;

use fearless_simd::{Level, dispatch};

use crate::distance::{Distinct, Measure, Number, Pairs, Rows, Source};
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

    /// Whether a distance takes longer to get again than to read back from memory.
    pub fn is_costly(&self) -> bool {
        self.pairs.as_ref().is_none_or(|pairs| pairs.dims() > 16)
    }

    /// Calls `visit(row, distances)` for each of `rows` in turn, with its distances to `columns`.
    /// They are finite and not negative. That of a point to itself can be above zero.
    pub fn block(
        &self,
        rows: Range<usize>,
        columns: Range<usize>,
        buffer: &mut Vec<f64>,
        mut visit: impl FnMut(usize, &mut [f64]),
    ) -> Result<()> {
        let others = &self.rows[columns.clone()];
        let mut checked = |row: usize, distances: &mut [f64]| {
            let is_usable = |distance: &f64| (*distance >= 0.0) & (*distance < f64::INFINITY);
            if !dispatch!(self.level, _ => distances.iter().fold(true, |all, d| all & is_usable(d)))
            {
                for (distance, &other) in
                    distances.iter_mut().zip(others).filter(|(d, _)| !is_usable(d))
                {
                    if other != self.rows[row] {
                        return Err(Error::UndefinedDistance([
                            self.rows[row] as usize,
                            other as usize,
                        ]));
                    }
                    *distance = 0.0;
                }
            }
            visit(row, distances);
            Ok(())
        };
        if let Some(pairs) = &self.pairs {
            return pairs.block(rows, columns, buffer, checked);
        }
        rows.into_iter().try_for_each(|row| {
            let own = self.rows[row] as usize;
            let distance = |&other: &u32| match other as usize {
                other if other == own => 0.0,
                other => self.source.distance(own, other),
            };
            buffer.clear();
            buffer.extend(others.iter().map(distance));
            checked(row, buffer)
        })
    }
}
