//! Cluster centers in double precision.

use fearless_simd::{Level, dispatch};

use crate::Result;
use crate::distance::scaling::Scaling;
use crate::distance::{Rows, add_lanes};
use crate::runtime::Context;

/// Sums of squares run in this many interleaved parts, on every CPU, so their bits never vary.
const LANES: usize = 8;

/// Points that can merge, each in a numbered slot.
///
/// A center is stored as one of its rows plus an offset. Differences between centers then keep
/// their digits however far the rows are from the origin.
pub struct Centroids {
    dims: usize,
    /// For each slot, the row and then the offset.
    values: Vec<f64>,
    unit: f64,
    level: Level,
}

impl Centroids {
    /// Puts point `order[slot]` in each slot.
    pub fn new(
        context: &Context,
        points: Rows<f64>,
        scaling: &Scaling,
        order: &[u32],
    ) -> Result<Self> {
        let dims = points.columns();
        let mut values = vec![0.0; order.len() * 2 * dims];
        let slots_per_task = (1usize << 14).div_ceil(dims);
        context.for_chunks(&mut values, slots_per_task * 2 * dims, |start, chunk| {
            for (slot, &point) in chunk.chunks_exact_mut(2 * dims).zip(&order[start / (2 * dims)..])
            {
                let scaled = scaling.apply(points.row(point as usize));
                slot.iter_mut().zip(scaled).for_each(|(to, from)| *to = from);
            }
        })?;
        Ok(Self { dims, values, unit: scaling.unit, level: context.level() })
    }

    /// What one unit of the stored coordinates is in the input's units.
    pub fn unit(&self) -> f64 {
        self.unit
    }

    #[inline]
    fn parts(&self, slot: u32) -> (&[f64], &[f64]) {
        self.values[slot as usize * 2 * self.dims..][..2 * self.dims].split_at(self.dims)
    }

    /// The center's coordinates, measured from `origin`.
    #[inline]
    pub fn center(&self, slot: u32, origin: &[f64]) -> impl Iterator<Item = f64> {
        let (row, offset) = self.parts(slot);
        row.iter().zip(offset).zip(origin).map(|((row, offset), origin)| (row - origin) + offset)
    }

    /// The same bits whichever slot comes first.
    #[inline(always)]
    pub fn squared_distance(&self, a: u32, b: u32) -> f64 {
        let (a, b) = (self.parts(a), self.parts(b));
        if self.dims < LANES {
            return differences(a, b).map(|gap| gap * gap).sum();
        }
        dispatch!(self.level, _ => wide_squared_distance(a, b))
    }

    /// Moves `kept` the given share of the way to `absorbed`.
    pub fn merge(&mut self, kept: u32, absorbed: u32, share: f64) {
        let span = |slot: u32| slot as usize * 2 * self.dims..(slot as usize + 1) * 2 * self.dims;
        let [to, from] =
            self.values.get_disjoint_mut([span(kept), span(absorbed)]).expect("two slots");
        let ((row, offset), other) = (to.split_at_mut(self.dims), from.split_at(self.dims));
        for ((offset, row), (other_row, other_offset)) in
            offset.iter_mut().zip(row).zip(other.0.iter().zip(other.1))
        {
            *offset += share * ((other_row - *row) + (other_offset - *offset));
        }
    }
}

type Parts<'a> = (&'a [f64], &'a [f64]);

#[inline(always)]
fn differences(a: Parts, b: Parts) -> impl Iterator<Item = f64> {
    a.0.iter().zip(b.0).zip(a.1.iter().zip(b.1)).map(|((a0, b0), (a1, b1))| (a0 - b0) + (a1 - b1))
}

#[inline(always)]
fn wide_squared_distance(a: Parts, b: Parts) -> f64 {
    let (a0, a1) = (a.0.as_chunks::<LANES>(), a.1.as_chunks::<LANES>());
    let (b0, b1) = (b.0.as_chunks::<LANES>(), b.1.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for ((a0, b0), (a1, b1)) in a0.0.iter().zip(b0.0).zip(a1.0.iter().zip(b1.0)) {
        for lane in 0..LANES {
            let gap = (a0[lane] - b0[lane]) + (a1[lane] - b1[lane]);
            sums[lane] += gap * gap;
        }
    }
    let rest: f64 = differences((a0.1, a1.1), (b0.1, b1.1)).map(|gap| gap * gap).sum();
    add_lanes(sums) + rest
}
