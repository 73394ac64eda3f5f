//! Cluster centers in double precision.

use std::ops::Range;

use fearless_simd::{Level, Simd, dispatch, f64x8, prelude::*};

use crate::Result;
use crate::distance::scaling::Scaling;
use crate::distance::{Rows, add_lanes};
use crate::runtime::{Context, prefetch_all};

/// Sums of squares run in this many interleaved parts, on every CPU, so their bits never vary.
const LANES: usize = 8;

/// With this many columns, the processor does not look as far ahead as the next point.
const FETCHED_AHEAD: usize = 32;

/// Points that can merge, each in a numbered slot.
///
/// A center is stored as one of its rows plus an offset. Differences between centers then keep
/// their digits however far the rows are from the origin.
pub struct Centroids {
    /// The number of columns, made even.
    stride: usize,
    /// How many columns fill whole vectors.
    whole: usize,
    rows: Vec<f64>,
    /// The first is all zeros. The others are added as slots first merge, so fewer are read.
    offsets: Vec<f64>,
    /// Which of them each slot has.
    places: Vec<u32>,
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
        let stride = points.columns().next_multiple_of(2);
        let mut rows = vec![0.0; order.len() * stride];
        context.for_chunks(
            &mut rows,
            (1usize << 14).next_multiple_of(stride),
            |start, chunk| {
                for (row, &point) in chunk.chunks_exact_mut(stride).zip(&order[start / stride..]) {
                    let scaled = scaling.apply(points.row(point as usize));
                    row.iter_mut().zip(scaled).for_each(|(to, from)| *to = from);
                }
            },
        )?;
        let mut offsets = Vec::with_capacity(rows.len() / 2 + stride);
        offsets.resize(stride, 0.0);
        let (whole, places) = (points.columns() / LANES * LANES, vec![0; order.len()]);
        Ok(Self {
            stride,
            whole,
            rows,
            offsets,
            places,
            unit: scaling.unit,
            level: context.level(),
        })
    }

    /// What one unit of the stored coordinates is in the input's units.
    pub fn unit(&self) -> f64 {
        self.unit
    }

    pub fn level(&self) -> Level {
        self.level
    }

    #[inline(always)]
    fn parts(&self, slot: u32) -> Parts<'_> {
        let (stride, place) = (self.stride, self.places[slot as usize]);
        (
            &self.rows[slot as usize * stride..][..stride],
            &self.offsets[place as usize * stride..][..stride],
        )
    }

    /// The center's coordinates, measured from `origin`.
    #[inline(always)]
    pub fn center(&self, slot: u32, origin: &[f64]) -> impl Iterator<Item = f64> {
        let (row, offset) = self.parts(slot);
        row.iter().zip(offset).zip(origin).map(|((row, offset), origin)| (row - origin) + offset)
    }

    /// The same bits whichever slot comes first.
    #[inline]
    pub fn squared_distances(&self, slot: u32, others: &[u32], squares: &mut [f64]) {
        let own = self.parts(slot);
        if self.whole == 0 {
            let pairs = squares.iter_mut().zip(others);
            return pairs
                .for_each(|(square, &other)| *square = in_order(own, self.parts(other), 0));
        }
        dispatch!(self.level, simd => {
            for (at, (square, &other)) in squares.iter_mut().zip(others).enumerate() {
                if let (true, Some(&next)) = (self.stride >= FETCHED_AHEAD, others.get(at + 1)) {
                    let (row, offset) = self.parts(next);
                    [row, offset].into_iter().for_each(prefetch_all);
                }
                *square = squared_distance(simd, self.whole, own, self.parts(other));
            }
        })
    }

    /// Moves `kept` the given share of the way to `absorbed`.
    #[inline(always)]
    pub fn merge(&mut self, kept: u32, absorbed: u32, share: f64) {
        let (stride, slots) = (self.stride, [kept as usize, absorbed as usize]);
        if self.places[slots[0]] == 0 {
            self.places[slots[0]] = (self.offsets.len() / stride) as u32;
            self.offsets.resize(self.offsets.len() + stride, 0.0);
        }
        let span = |at: usize| at * stride..(at + 1) * stride;
        let spans = slots.map(|slot| span(self.places[slot] as usize));
        let [offsets, other_offsets] = self.offsets.get_disjoint_mut(spans).expect("two slots");
        let rows = self.rows[span(slots[0])].iter().zip(&self.rows[span(slots[1])]);
        for ((offset, other_offset), (row, other_row)) in
            offsets.iter_mut().zip(other_offsets).zip(rows)
        {
            *offset += share * ((other_row - row) + (*other_offset - *offset));
        }
    }
}

/// A row and its offset.
type Parts<'a> = (&'a [f64], &'a [f64]);

/// The first `whole` columns are summed in [`LANES`] parts, and the rest in order.
#[inline(always)]
fn squared_distance<S: Simd>(simd: S, whole: usize, a: Parts, b: Parts) -> f64 {
    let mut sums = f64x8::splat(simd, 0.0);
    for [a0, a1, b0, b1] in runs::<LANES>(a, b, 0..whole) {
        let load = |values: &[f64; LANES]| f64x8::load_array(simd, *values);
        let gaps = (load(a0) - load(b0)) + (load(a1) - load(b1));
        sums += gaps * gaps;
    }
    add_lanes(sums.to_array()) + in_order(a, b, whole)
}

/// The squared distance over the columns from `first` on.
#[inline(always)]
fn in_order(a: Parts, b: Parts, first: usize) -> f64 {
    runs::<2>(a, b, first..a.0.len()).fold(0.0, |sum, [a0, a1, b0, b1]| {
        let gaps = [0, 1].map(|at| (a0[at] - b0[at]) + (a1[at] - b1[at]));
        sum + gaps[0] * gaps[0] + gaps[1] * gaps[1]
    })
}

/// These columns of both rows and offsets, `N` at a time.
#[inline(always)]
fn runs<'a, const N: usize>(
    a: Parts<'a>,
    b: Parts<'a>,
    columns: Range<usize>,
) -> impl Iterator<Item = [&'a [f64; N]; 4]> {
    let runs = |values: &'a [f64]| values[columns.clone()].as_chunks::<N>().0.iter();
    runs(a.0)
        .zip(runs(a.1))
        .zip(runs(b.0).zip(runs(b.1)))
        .map(|((a0, a1), (b0, b1))| [a0, a1, b0, b1])
}
