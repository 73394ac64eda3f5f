//! The loops that apply a [`Term`]: to a block of pairs, and to one pair.

use std::ops::Range;

use fearless_simd::{Simd, prelude::*};

use super::terms::{Cell, Sums, Term, Vector};

/// Doubles to a vector. It is the same on every CPU, since the order of a sum depends on it.
pub const LANES: usize = 8;

/// Points in the two layouts that the loops read.
pub struct Packed {
    count: usize,
    dims: usize,
    /// Each point's values, padded with zeros to whole vectors.
    rows: Vec<[f64; LANES]>,
    /// For each run of `LANES` points, a vector for each column.
    panels: Vec<[f64; LANES]>,
    /// Padded like a row.
    weights: Vec<f64>,
    /// One for each point, padded to whole panels.
    totals: Vec<f64>,
}

impl Packed {
    /// `write(point, values)` fills in a point's values and returns its total.
    pub fn new(
        count: usize,
        weights: &[f64],
        mut write: impl FnMut(usize, &mut [f64]) -> f64,
    ) -> Self {
        let (dims, vectors) = (weights.len(), weights.len().div_ceil(LANES));
        let mut packed = Self {
            count,
            dims,
            rows: vec![[0.0; LANES]; count * vectors],
            panels: vec![[0.0; LANES]; count.div_ceil(LANES) * dims],
            weights: weights.iter().copied().chain([0.0; LANES]).take(vectors * LANES).collect(),
            totals: vec![0.0; count.next_multiple_of(LANES)],
        };
        for (point, row) in packed.rows.chunks_exact_mut(vectors).enumerate() {
            let values = &mut row.as_flattened_mut()[..dims];
            packed.totals[point] = write(point, values);
            let panel = &mut packed.panels[point / LANES * dims..][..dims];
            panel.iter_mut().zip(values).for_each(|(column, value)| column[point % LANES] = *value);
        }
        packed
    }

    /// The points `order[0]`, `order[1]` and so on.
    pub fn reordered(&self, order: &[u32]) -> Self {
        Self::new(order.len(), &self.weights[..self.dims], |at, values| {
            values.copy_from_slice(self.values(order[at] as usize));
            self.totals[order[at] as usize]
        })
    }

    pub fn count(&self) -> usize {
        self.count
    }

    pub fn dims(&self) -> usize {
        self.dims
    }

    pub fn totals(&self) -> &[f64] {
        &self.totals
    }

    #[inline(always)]
    pub fn values(&self, point: usize) -> &[f64] {
        &self.row(point).as_flattened()[..self.dims]
    }

    #[inline(always)]
    fn row(&self, point: usize) -> &[[f64; LANES]] {
        let vectors = self.dims.div_ceil(LANES);
        &self.rows[point * vectors..][..vectors]
    }

    /// Writes a line of `out` for each of `rows`, with a vector for each of `panels`. Each lane
    /// adds its columns in order, as a plain loop would.
    #[inline(always)]
    pub fn block<S: Simd, T: Term>(
        &self,
        simd: S,
        term: T,
        rows: Range<usize>,
        panels: Range<usize>,
        out: &mut [[f64; LANES]],
    ) {
        match rows.len() {
            1 => self.tiles::<S, T, 1>(simd, term, rows, panels, out),
            _ => self.tiles::<S, T, 4>(simd, term, rows, panels, out),
        }
    }

    /// [`Self::block`], where `ROWS` rows meet a panel at once. A tile's rows are finished between
    /// the next tile's columns, so that the slow roots and divisions overlap the sums.
    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "iterators would move the sums to memory")]
    fn tiles<S: Simd, T: Term, const ROWS: usize>(
        &self,
        simd: S,
        term: T,
        rows: Range<usize>,
        panels: Range<usize>,
        out: &mut [[f64; LANES]],
    ) {
        let (dims, zero) = (self.dims, Vector::splat(simd, 0.0));
        let (weights, width) = (&self.weights[..dims], panels.len());
        let (all, totals) = (&self.panels[..], &self.totals[..]);
        // If the compiler could see this value, it would undo its use below.
        let minus_one = Vector::splat(simd, std::hint::black_box(-1.0));
        let mut waiting = [Summed { place: usize::MAX, sums: [zero; 2], totals: [zero; 2] }; ROWS];
        for at in 0..width {
            let panel = panels.start + at;
            let columns = &all[panel * dims..][..dims];
            let column_totals = Vector::from_slice(simd, &totals[panel * LANES..][..LANES]);
            for tile in rows.start / ROWS..rows.end.div_ceil(ROWS) {
                let first = tile * ROWS;
                let lane = first % LANES / ROWS * ROWS;
                let queries = &all[first / LANES * dims..][..dims];
                let row_totals = &totals[first..][..ROWS];
                let tile = Tile {
                    simd,
                    queries,
                    lane,
                    columns,
                    weights,
                    row_totals,
                    column_totals,
                    minus_one,
                };
                let mut sums: [Sums<S>; ROWS] = [[zero; 2]; ROWS];
                if T::NEEDS_LARGEST_GAP {
                    for column in 0..dims {
                        for row in 0..ROWS {
                            sums[row][1] = sums[row][1].max(tile.cell(column, row).gap());
                        }
                    }
                }
                for part in 0..ROWS {
                    waiting[part].finish(simd, term, out);
                    for column in part * dims / ROWS..((part + 1) * dims / ROWS).min(dims) {
                        for row in 0..ROWS {
                            term.add(&mut sums[row], tile.cell(column, row));
                        }
                    }
                }
                for row in 0..ROWS {
                    let line = (first + row).wrapping_sub(rows.start);
                    let place = if line < rows.len() { line * width + at } else { usize::MAX };
                    let totals = [Vector::splat(simd, row_totals[row]), column_totals];
                    waiting[row] = Summed { place, sums: sums[row], totals };
                }
            }
        }
        for summed in waiting {
            summed.finish(simd, term, out);
        }
    }

    /// One pair, with the columns across the lanes. It can differ from [`Self::block`] by rounding.
    #[inline(always)]
    pub fn pair<S: Simd, T: Term>(&self, simd: S, term: T, a: usize, b: usize) -> f64 {
        let totals = [Vector::splat(simd, self.totals[a]), Vector::splat(simd, self.totals[b])];
        let columns = || self.row(a).iter().zip(self.row(b)).zip(self.weights.as_chunks().0);
        let cell = |((x, y), weight): ((&[f64; LANES], &[f64; LANES]), &[f64; LANES])| Cell {
            simd,
            x: Vector::load_array(simd, *x),
            y: Vector::load_array(simd, *y),
            difference: Vector::load_array(simd, *x) - Vector::load_array(simd, *y),
            weight: Vector::load_array(simd, *weight),
            totals,
        };
        let mut sums: Sums<S> = [Vector::splat(simd, 0.0); 2];
        if T::NEEDS_LARGEST_GAP {
            for column in columns() {
                sums[1] = sums[1].max(cell(column).gap());
            }
            sums[1] = Vector::splat(simd, sums[1].reduce_max());
        }
        for column in columns() {
            term.add(&mut sums, cell(column));
        }
        for sum in &mut sums[..if T::NEEDS_LARGEST_GAP { 1 } else { 2 }] {
            *sum = Vector::splat(simd, add_lanes(sum.to_array()));
        }
        term.finish(simd, sums, totals)[0]
    }
}

/// Some rows and a panel.
struct Tile<'a, S: Simd> {
    simd: S,
    /// The rows are those of this panel, from `lane` on.
    queries: &'a [[f64; LANES]],
    lane: usize,
    columns: &'a [[f64; LANES]],
    weights: &'a [f64],
    row_totals: &'a [f64],
    column_totals: Vector<S>,
    minus_one: Vector<S>,
}

impl<S: Simd> Tile<'_, S> {
    /// Not a closure, which the compiler may leave as a call without the SIMD level's instructions.
    #[inline(always)]
    fn cell(&self, column: usize, row: usize) -> Cell<S> {
        let simd = self.simd;
        let x = Vector::splat(simd, self.queries[column][self.lane + row]);
        let y = Vector::load_array(simd, self.columns[column]);
        // The same bits either way, but the multipliers take some of the adders' work.
        let is_fused = row % 2 == 1 && S::f64s::LEN >= 4;
        Cell {
            simd,
            x,
            y,
            difference: if is_fused { y.mul_add(self.minus_one, x) } else { x - y },
            weight: Vector::splat(simd, self.weights[column]),
            totals: [Vector::splat(simd, self.row_totals[row]), self.column_totals],
        }
    }
}

/// One row's sums with a panel, and their place in a block. A row outside it has none.
#[derive(Clone, Copy)]
struct Summed<S: Simd> {
    place: usize,
    sums: Sums<S>,
    totals: [Vector<S>; 2],
}

impl<S: Simd> Summed<S> {
    #[inline(always)]
    fn finish(self, simd: S, term: impl Term, out: &mut [[f64; LANES]]) {
        if let Some(place) = out.get_mut(self.place) {
            *place = term.finish(simd, self.sums, self.totals).to_array();
        }
    }
}

/// Whether all are finite and not negative. It also takes the sign off any negative zero, so that
/// distances sort as their bits.
#[inline(always)]
pub fn are_usable<S: Simd>(simd: S, distances: &mut [f64]) -> bool {
    let (vectors, rest) = distances.as_chunks_mut::<LANES>();
    let mut usable = Vector::splat(simd, 0.0).simd_eq(0.0);
    for values in vectors {
        let vector = Vector::load_array(simd, *values) + 0.0;
        usable &= vector.simd_ge(0.0) & vector.simd_le(f64::MAX);
        *values = vector.to_array();
    }
    rest.iter_mut().for_each(|distance| *distance += 0.0);
    usable.all_true() && rest.iter().all(is_usable)
}

pub fn is_usable(distance: &f64) -> bool {
    (0.0..=f64::MAX).contains(distance)
}

/// The sum, in an order that is the same on every CPU.
#[inline(always)]
pub fn add_lanes([a, b, c, d, e, f, g, h]: [f64; LANES]) -> f64 {
    ((a + e) + (c + g)) + ((b + f) + (d + h))
}

/// `len` values of the buffer that start on a cache line, so that no vector straddles two.
pub fn aligned(buffer: &mut Vec<f64>, len: usize) -> &mut [f64] {
    buffer.resize(buffer.len().max(len + LANES), 0.0);
    let skipped = buffer.as_ptr().align_offset(64).min(LANES);
    &mut buffer[skipped..][..len]
}
