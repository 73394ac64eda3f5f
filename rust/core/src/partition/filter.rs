//! The nearest of many centers, from rounded values and with bounds that hold despite it.
//!
//! The filter reads a copy of the table in [`coarse`] form, a quarter of its size, and transposes it
//! in registers to one point for each SIMD lane. A squared distance is `|x|² + |c|² - 2 x·c`. Its
//! error is a small multiple of `|x|² + |c|²`, and so of `|x|²` plus the squared distance itself,
//! whatever the center.

use fearless_simd::{Simd, dispatch, f64x8, prelude::*, u32x8};

use super::coarse::{self, Coarse, Frame, HALVES, TILE, slack};
use super::points::{Centers, LANES, Points, normalizer};
use crate::Result;
use crate::runtime::{Context, Doubles, prefetch_all};

/// How many points are measured at once.
pub const PANEL: usize = 32;

/// The side of the square that is transposed. It fits AVX2's sixteen registers.
const SIDE: usize = 8;

/// Above every real center's sum, and below the blank's.
const BELOW_BLANK: f32 = f32::MAX / 2.0;

/// Added to a squared distance, this covers underflow.
pub const LEAST_ERROR: f32 = 1e-30;

/// About how many points decide where the filter measures from.
const SAMPLE: usize = 31;

/// The points, measured from a median that no outlier can drag away. `outside` has any centers that
/// might lie beyond their extent.
pub fn coarsen(context: &Context, points: Points, outside: &Centers) -> Result<Coarse> {
    let (dims, mut column) = (points.dims, Vec::new());
    let mut origin = vec![[0.0; LANES]; dims.div_ceil(LANES)];
    for (at, origin) in origin.as_flattened_mut()[..dims].iter_mut().enumerate() {
        column.clear();
        column.extend(
            (0..points.count)
                .step_by(points.count.div_ceil(SAMPLE))
                .map(|point| points.get(point)[at]),
        );
        let middle = column.len() / 2;
        *origin = *column.select_nth_unstable_by(middle, f64::total_cmp).1;
    }
    let sizes = points.extent.sizes.as_flattened().iter();
    let places = (0..outside.count()).flat_map(|center| outside.get(center));
    let largest = sizes.chain(places).fold(0.0, |largest, size| size.abs().max(largest));
    let frame = Frame { dims, origin, factor: normalizer(largest) * f64::from(1u32 << 30) };

    let (stride, grain) = (frame.stride(), points.grain());
    let mut words =
        Doubles::zeros((points.count * stride + SIDE).div_ceil(2), "A copy of the table")?;
    let mut squares = vec![0.0; points.count];
    let rows = bytemuck::cast_slice_mut(&mut words[..]).chunks_mut(grain * stride);
    context.for_chunks(&mut Vec::from_iter(rows.zip(squares.chunks_mut(grain))), 1, |part, parts| {
        let ((rows, squares), mut scratch) = (&mut parts[0], vec![[0.0; LANES]; frame.origin.len()]);
        let rows = rows.chunks_exact_mut(stride).zip(&mut **squares).zip(part * grain..);
        dispatch!(context.level(), simd => for ((row, square), point) in rows {
            *square = frame.write(simd, #[inline(always)] |at| points.vector(simd, point, at), &mut scratch, row);
        });
    })?;
    Ok(Coarse { frame, words, squares })
}

/// Points and centers in one frame.
pub struct Filter<'a> {
    frame: &'a Frame,
    stride: usize,
    words: &'a [u32],
    squares: &'a [f32],
    /// Each center's words. The last center is a blank that pads a tile.
    centers: Vec<u32>,
    /// Each center's squared length, and its unit times -2.
    sizes: Vec<[f32; 2]>,
    /// The greatest of those squares.
    longest: f32,
}

/// Aligned, so that no vector lies across two cache lines.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Column([u32; PANEL]);

/// A panel's points, a column at a time, and what was found for each.
pub struct Panel {
    columns: Vec<Column>,
    squares: [f32; PANEL],
    pub nearest: [u32; PANEL],
    /// The nearest center is no farther.
    pub upper: [f32; PANEL],
    /// No other of the candidates is nearer.
    pub lower: [f32; PANEL],
    /// For each candidate, the bits of `|c|² - 2 x·c`.
    sums: Vec<Column>,
    /// A candidate whose sum is over this is farther than `upper`.
    cutoffs: [f32; PANEL],
}

impl Panel {
    /// The candidates that could be nearest to a point, or tie with the nearest.
    #[inline(always)]
    pub fn contenders(&self, lane: usize, candidates: &[u32], found: &mut Vec<u32>) {
        let (mut count, cutoff) = (found.len(), self.cutoffs[lane]);
        found.resize(count + candidates.len(), 0);
        for (&center, sums) in candidates.iter().zip(&self.sums) {
            found[count] = center;
            count += usize::from(f32::from_bits(sums.0[lane]) <= cutoff);
        }
        found.truncate(count);
    }
}

impl<'a> Filter<'a> {
    pub fn new(Coarse { frame, words, squares }: &'a Coarse, count: usize) -> Self {
        let (stride, words) = (frame.stride(), bytemuck::cast_slice(words));
        let (centers, sizes) = (vec![0; (count + 1) * stride], vec![[f32::MAX, 0.0]; count + 1]);
        Self { frame, stride, words, squares, centers, sizes, longest: 0.0 }
    }

    /// Multiplies a length into the unit of the bounds.
    #[inline(always)]
    pub fn factor(&self) -> f64 {
        self.frame.factor
    }

    pub fn panel(&self) -> Panel {
        let columns = vec![Column([0; PANEL]); self.stride.next_multiple_of(SIDE)];
        let (sums, zeros) = (vec![Column([0; PANEL]); self.sizes.len() + TILE], [0.0; PANEL]);
        Panel {
            columns,
            squares: zeros,
            nearest: [0; PANEL],
            upper: zeros,
            lower: zeros,
            sums,
            cutoffs: zeros,
        }
    }

    pub fn set_centers(&mut self, context: &Context, centers: &Centers) {
        let mut scratch = vec![[0.0; LANES]; self.frame.origin.len()];
        let rows = self.centers.chunks_exact_mut(self.stride).zip(&mut self.sizes);
        dispatch!(context.level(), simd => for (center, (row, size)) in (0..centers.count()).zip(rows) {
            let vectors = centers.vectors(center);
            let square = self.frame.write(simd, #[inline(always)] |at| f64x8::load_array(simd, vectors[at]), &mut scratch, row);
            *size = [square, -2.0 * coarse::unit(square)];
        });
        self.longest = self.sizes[..centers.count()].iter().map(|size| size[0]).fold(0.0, f32::max);
    }

    /// Fills the panel with up to [`PANEL`] points.
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S, chosen: &[u32], panel: &mut Panel) {
        panel
            .squares
            .iter_mut()
            .zip(chosen)
            .for_each(|(square, &point)| *square = self.squares[point as usize]);
        for (part, chosen) in chosen.chunks(SIDE).enumerate() {
            let starts: [usize; SIDE] = std::array::from_fn(|lane| {
                chosen[lane.min(chosen.len() - 1)] as usize * self.stride
            });
            for (at, columns) in panel.columns.as_chunks_mut::<SIDE>().0.iter_mut().enumerate() {
                let mut lines = [u32x8::splat(simd, 0); SIDE];
                for (line, start) in lines.iter_mut().zip(starts) {
                    *line = u32x8::from_slice(simd, &self.words[start + at * SIDE..][..SIDE]);
                }
                for (at, line) in shuffled(shuffled(shuffled(lines))).iter().enumerate() {
                    line.store_slice(&mut columns[at].0[part * SIDE..][..SIDE]);
                }
            }
        }
    }

    /// Finds the nearest of the `candidates` for the first `count` points of the panel.
    /// Meanwhile it fetches the points that are `coming`, a few at a time.
    #[inline(always)]
    pub fn scan<S: Simd>(
        &self,
        simd: S,
        coming: &[u32],
        candidates: &[[u32; TILE]],
        count: usize,
        panel: &mut Panel,
    ) {
        let (stride, width, slack) = (self.stride, S::f32s::LEN, slack(self.frame.dims));
        let columns = &panel.columns[..stride];
        let mut coming =
            coming.chunks(PANEL.div_ceil(candidates.len() * count.div_ceil(HALVES * width)));
        for first in (0..count.min(PANEL)).step_by(HALVES * width) {
            let first = first.min(PANEL - HALVES * width);
            let lanes = |half: usize| first + half * width..first + (half + 1) * width;
            let mut best = [S::f32s::splat(simd, f32::MAX); HALVES];
            let (mut second, mut nearest) = (best, [S::u32s::splat(simd, 0); HALVES]);
            let (mut squares, mut units) = (best, best);
            for half in 0..HALVES {
                squares[half] = S::f32s::from_slice(simd, &panel.squares[lanes(half)]);
                units[half] = coarse::units::<S>(squares[half]);
            }
            for (tile, sums) in candidates.iter().zip(panel.sums.as_chunks_mut::<TILE>().0) {
                for &point in coming.next().unwrap_or_default() {
                    prefetch_all(&self.words[point as usize * stride..][..stride]);
                }
                let row = |at: usize| &self.centers[tile[at] as usize * stride..][..stride];
                let rows = [row(0), row(1), row(2), row(3)];
                let products = coarse::products(
                    simd,
                    stride,
                    #[inline(always)]
                    |word, half| S::u32s::from_slice(simd, &columns[word].0[lanes(half)]),
                    #[inline(always)]
                    |word, at| rows[at][word],
                );
                for (at, &center) in tile.iter().enumerate() {
                    let [square, factor] = self.sizes[center as usize];
                    for half in 0..HALVES {
                        let sum = (products[half][at] * units[half]).mul_add(factor, square);
                        sum.to_bits().store_slice(&mut sums[at].0[lanes(half)]);
                    }
                }
            }
            // A loop of its own leaves both with registers enough.
            for (sums, &center) in panel.sums.iter().zip(candidates.as_flattened()) {
                for half in 0..HALVES {
                    let sum: S::f32s = S::u32s::from_slice(simd, &sums.0[lanes(half)]).bitcast();
                    nearest[half] =
                        sum.simd_lt(best[half]).select(S::u32s::splat(simd, center), nearest[half]);
                    second[half] = second[half].min(best[half].max(sum));
                    best[half] = best[half].min(sum);
                }
            }
            // |c|² is at most `longest`, and at most twice |x|² plus twice the squared distance.
            let kept = (1.0 - 2.0 * slack).max(0.0);
            for half in 0..HALVES {
                let (square, least, next) =
                    (squares[half], best[half] + squares[half], second[half] + squares[half]);
                let errors = [
                    (square + self.longest) * slack + LEAST_ERROR,
                    square * (3.0 * slack) + LEAST_ERROR,
                ];
                let upper =
                    (least.max(0.0) + errors[0]).min((least.max(0.0) + errors[1]) * (1.0 / kept));
                let lower = (next - errors[0]).max((next - errors[1]) * kept);
                let cutoff = (upper + errors[0]).min(upper * (1.0 / kept) + errors[1]) - square;
                cutoff.min(BELOW_BLANK).store_slice(&mut panel.cutoffs[lanes(half)]);
                nearest[half].store_slice(&mut panel.nearest[lanes(half)]);
                upper.sqrt().store_slice(&mut panel.upper[lanes(half)]);
                lower.max(0.0).sqrt().store_slice(&mut panel.lower[lanes(half)]);
            }
        }
    }
}

/// Three of these perfect shuffles transpose the square.
#[inline(always)]
fn shuffled<S: Simd>(lines: [u32x8<S>; SIDE]) -> [u32x8<S>; SIDE] {
    let mut result = lines;
    for at in 0..SIDE / 2 {
        (result[2 * at], result[2 * at + 1]) = lines[at].interleave(lines[at + SIDE / 2]);
    }
    result
}
