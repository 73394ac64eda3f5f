//! Dot products of vectors that are rounded to 16-bit integers, which go twice as fast as floats.
//!
//! A vector is stored as whole multiples of a unit that is a fixed share of its length, two values
//! to a word. So the error of `2 a·b` is under `slack * (|a|² + |b|²)`, as it is in floating point.
//! These products only rule candidates out. No result is made of them.

use fearless_simd::{Simd, f32x8, f64x8, prelude::*, u32x4};

use crate::runtime::Doubles;

/// How many vectors meet a packet at once.
pub const TILE: usize = 4;

/// A packet is two SIMD vectors wide: with a tile, that keeps eight sums in flight.
pub const HALVES: usize = 2;

/// How many units long a vector is. Every value then fits 16 bits, and every dot product 32.
const UNITS: f32 = 32_000.0;

/// A shorter vector counts as this long, squared, so that its unit cannot underflow.
const LEAST_SQUARE: f32 = 1e-34;

/// Adding this to a small number leaves the nearest integer in the low bits.
const ROUNDER: f32 = 12_582_912.0;

/// A table in coarse form.
pub struct Coarse {
    pub frame: Frame,
    /// The rows' words, and room to read a whole vector at the last.
    pub words: Doubles,
    pub squares: Vec<f32>,
}

/// Where places are measured from, and in what unit.
pub struct Frame {
    pub dims: usize,
    pub origin: Vec<[f64; 8]>,
    /// Multiplies a length into that unit.
    pub factor: f64,
}

impl Frame {
    /// How many words a row takes.
    pub fn stride(&self) -> usize {
        self.dims.div_ceil(2)
    }

    /// Writes the row of a place, which `vector` gives in parts that are padded with zeros. Returns
    /// its squared length.
    #[inline(always)]
    pub fn write<S: Simd>(
        &self,
        simd: S,
        vector: impl Fn(usize) -> f64x8<S>,
        scratch: &mut [[f32; 8]],
        row: &mut [u32],
    ) -> f32 {
        let mut squares = f32x8::splat(simd, 0.0);
        for (at, (offsets, &origin)) in scratch.iter_mut().zip(&self.origin).enumerate() {
            let (low, high) =
                ((vector(at) - f64x8::load_array(simd, origin)) * self.factor).split();
            let narrowed = low.narrow(high);
            (*offsets, squares) = (narrowed.to_array(), narrowed.mul_add(narrowed, squares));
        }
        let square = squares.reduce_sum();
        let unit = unit(square);
        for (&offsets, words) in scratch.iter().zip(row.chunks_mut(4)) {
            let rounded = round(f32x8::load_array(simd, offsets), 1.0 / unit);
            // A copy of unknown length would be a call.
            match words {
                [a] => [*a, ..] = rounded,
                [a, b] => [*a, *b, ..] = rounded,
                [a, b, c] => [*a, *b, *c, _] = rounded,
                _ => words.copy_from_slice(&rounded),
            }
        }
        square
    }
}

/// The relative error that a squared distance `|a|² + |b|² - 2 a·b` stays under.
pub fn slack(dims: usize) -> f32 {
    // Each value errs by half a unit, and a little more for the product that is rounded.
    let rounding = 0.51 * (dims as f32).sqrt() / UNITS;
    // A sum of d squares errs by at most d half-epsilons, and there are a few single roundings.
    rounding * (2.0 + rounding) + (dims + 16) as f32 * f32::EPSILON
}

/// The unit of a vector of this squared length.
#[inline(always)]
pub fn unit(square: f32) -> f32 {
    square.max(LEAST_SQUARE).sqrt() * (1.0 / UNITS)
}

/// [`unit`], for a vector in each lane.
#[inline(always)]
pub fn units<S: Simd>(squares: S::f32s) -> S::f32s {
    squares.max(LEAST_SQUARE).sqrt() * (1.0 / UNITS)
}

/// The words of eight values, given the inverse of their unit.
#[inline(always)]
fn round<S: Simd>(values: f32x8<S>, factor: f32) -> [u32; 4] {
    let (low, high) = values.mul_add(factor, ROUNDER).to_bits().split();
    low.narrow(high).bitcast::<u32x4<S>>().to_array()
}

/// The dot products of a packet with a tile, in the product of their units. `packet(word, half)`
/// and `tile(word, vector)` read them.
#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "iterators would move the sums to memory")]
pub fn products<S: Simd>(
    simd: S,
    words: usize,
    packet: impl Fn(usize, usize) -> S::u32s,
    tile: impl Fn(usize, usize) -> u32,
) -> [[S::f32s; TILE]; HALVES] {
    let mut sums = [[S::i32s::splat(simd, 0); TILE]; HALVES];
    for word in 0..words {
        let packet: [S::i16s; HALVES] = [packet(word, 0).bitcast(), packet(word, 1).bitcast()];
        for at in 0..TILE {
            let pair: S::i16s = S::u32s::splat(simd, tile(word, at)).bitcast();
            for half in 0..HALVES {
                sums[half][at] += packet[half].pairwise_dot_product(pair);
            }
        }
    }
    let mut products = [[S::f32s::splat(simd, 0.0); TILE]; HALVES];
    for half in 0..HALVES {
        for at in 0..TILE {
            products[half][at] = sums[half][at].to_float();
        }
    }
    products
}
