//! One pass over the patterns: the log-likelihood, and the totals that the M step needs.

use std::f64::consts::LN_2;
use std::ops::Range;

use fearless_simd::{Simd, dispatch, f64x4, f64x8, prelude::*};

use super::items::{Items, LEAST, Quad};
use super::normals::Densities;
use super::patterns::{Patterns, TILE};
use super::total;
use crate::distance::power::{exp2, log2, split_float};
use crate::runtime::{Context, check_memory};
use crate::{Error, Result};

/// A long table is split among threads. The split is fixed, since the order of a sum counts.
const ROWS_IN_PART: usize = 1 << 14;
const MOST_PARTS: usize = 8;

/// The rows of numbers that are taken at a time.
const STRIP: usize = 32;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Strip([[f64; 8]; STRIP / 8]);

const ZEROS: Strip = Strip([[0.0; 8]; STRIP / 8]);

impl Strip {
    #[inline(always)]
    fn get<S: Simd>(&self, simd: S, at: usize) -> f64x8<S> {
        f64x8::load_array_ref(simd, &self.0[at])
    }
}

/// The work space of passes with one number of classes.
pub struct Pass<'a> {
    pub patterns: &'a Patterns,
    parts: Vec<Part<'a>>,
}

struct Part<'a> {
    patterns: &'a Patterns,
    rows: Range<usize>,
    items: Items<'a>,
    bits: f64,
    totals: Vec<f64>,
    weights: Vec<f64>,
    /// If they are wanted, each pattern's posteriors and then its log-likelihood.
    kept: Option<Vec<f64>>,
}

impl<'a> Pass<'a> {
    pub fn new(patterns: &'a Patterns, k: usize) -> Self {
        let count = patterns.count.div_ceil(ROWS_IN_PART).min(MOST_PARTS);
        let size = patterns.count.div_ceil(count).next_multiple_of(TILE);
        let part = |start: usize| Part {
            patterns,
            rows: start..patterns.count.min(start + size),
            items: Items::new(patterns, k),
            bits: 0.0,
            totals: vec![0.0; k * patterns.layout.len],
            weights: vec![0.0; k * patterns.layout.numbers],
            kept: None,
        };
        Self { patterns, parts: (0..patterns.count).step_by(size).map(part).collect() }
    }

    /// Refuses unless each thread can have a work space, and room for `points` models.
    pub fn check_memory(
        context: &Context,
        patterns: &Patterns,
        k: usize,
        points: usize,
    ) -> Result<()> {
        let parts = patterns.count.div_ceil(ROWS_IN_PART).min(MOST_PARTS) as f64;
        let (len, tables) = (patterns.layout.len as f64, 512.0 * patterns.blocks.len() as f64);
        let each = parts * (tables + 40.0 * len) + 50.0 * len;
        let doubles = (k + 4) as f64 * (each * context.threads() as f64 + len * points as f64);
        check_memory(8.0 * doubles, "The model")
    }

    /// The log-likelihood of the z-scores, which is minus infinity if the model is not valid.
    pub fn run(&mut self, context: &Context, point: &[f64]) -> Result<f64> {
        context.for_chunks(&mut self.parts, 1, |_, part| {
            let part = &mut part[0];
            part.totals.fill(0.0);
            part.weights.fill(0.0);
            let bits = if part.patterns.layout.numbers == 0 {
                dispatch!(context.level(), simd => part.of_items(simd, context, point))
            } else {
                dispatch!(context.level(), simd => part.of_numbers(simd, context, point))
            };
            part.bits = bits.filter(|bits| bits.is_finite()).unwrap_or(f64::NEG_INFINITY);
        })?;
        let (first, rest) = self.parts.split_first_mut().expect("a table has a row");
        for part in rest {
            first.bits += part.bits;
            first.totals.iter_mut().zip(&part.totals).for_each(|(sum, value)| *sum += value);
            first.weights.iter_mut().zip(&part.weights).for_each(|(sum, value)| *sum += value);
        }
        Ok(first.bits * LN_2)
    }

    /// The last pass's weighted total for each parameter, and the weight behind each mean.
    pub fn totals(&self) -> (&[f64], &[f64]) {
        (&self.parts[0].totals, &self.parts[0].weights)
    }
}

/// For each pattern, its posterior probability of each class and then its log-likelihood.
pub fn posterior(context: &Context, patterns: &Patterns, model: &[f64]) -> Result<Vec<f64>> {
    let point = patterns.inward(model)?;
    let k = point.len() / patterns.layout.len;
    Pass::check_memory(context, patterns, k, 0)?;
    check_memory(16.0 * patterns.count as f64 * (k + 1) as f64, "The posteriors")?;
    let mut pass = Pass::new(patterns, k);
    for part in &mut pass.parts {
        part.kept = Some(vec![0.0; part.rows.len() * (k + 1)]);
    }
    if !pass.run(context, &point)?.is_finite() {
        return Err(Error::Input("The model's variances cannot be right.".into()));
    }
    let mut all = pass.parts.into_iter().filter_map(|part| part.kept).collect::<Vec<_>>().concat();
    for (column, [_, scale]) in patterns.numbers.iter().zip(&patterns.units) {
        let (rows, shift) = (all.chunks_exact_mut(k + 1).zip(column), super::ln(*scale));
        rows.filter(|(_, x)| !x.is_nan()).for_each(|(row, _)| row[k] -= shift);
    }
    Ok(all)
}

impl Part<'_> {
    #[inline(always)]
    fn of_items<S: Simd>(&mut self, simd: S, context: &Context, point: &[f64]) -> Option<f64> {
        let (items, k) = (&mut self.items, point.len() / self.patterns.layout.len);
        let mut bits = f64x8::splat(simd, 0.0);
        items.fill(simd, point);
        for start in self.rows.clone().step_by(TILE) {
            context.check().ok()?;
            let real = TILE.min(self.rows.end - start);
            let rows = real.next_multiple_of(8);
            let weights = &self.patterns.weights[start..start + rows];
            items.gather(simd, start, rows);
            if let Some(kept) = &mut self.kept {
                let kept = &mut kept[(start - self.rows.start) * (k + 1)..][..real * (k + 1)];
                let (sums, removed) = (items.sums.map(|sum| sum.max(LEAST)), items.removed);
                for class in 0..k {
                    for ((joint, sum), row) in
                        items.column(class).zip(sums).zip(kept.chunks_mut(k + 1))
                    {
                        row[class] = *joint / sum;
                    }
                }
                for (at, row) in kept.chunks_mut(k + 1).enumerate() {
                    row[k] = super::ln(sums[at]) + removed[at] * LN_2;
                }
                continue;
            }
            // The weights are sorted. Where they are all one, the mantissas can be multiplied.
            let is_even = weights[0] == weights[rows - 1];
            let (mut product, mut exponents) = (f64x8::splat(simd, 1.0), f64x8::splat(simd, 0.0));
            for (sums, weights) in
                items.sums.as_chunks_mut::<8>().0.iter_mut().zip(weights.as_chunks::<8>().0)
            {
                let sum = f64x8::load_array_ref(simd, sums).max(LEAST);
                let weight = f64x8::load_array_ref(simd, weights);
                if is_even {
                    let (mantissa, exponent) = split_float(sum);
                    (product, exponents) = (product * mantissa, exponents + exponent);
                } else {
                    bits += weight * log2(simd, sum);
                }
                *sums = (weight / sum).to_array();
            }
            if is_even {
                bits += (exponents + log2(simd, product)) * weights[0];
            }
            if items.rescales() {
                for (removed, weights) in items.removed.chunks_exact(8).zip(weights.chunks_exact(8))
                {
                    bits += f64x8::from_slice(simd, removed) * f64x8::from_slice(simd, weights);
                }
            }
            items.scatter(simd, start, rows);
        }
        items.fold(simd, &mut self.totals);
        Some(total(bits.to_array()))
    }

    #[inline(always)]
    fn of_numbers<S: Simd>(&mut self, simd: S, context: &Context, point: &[f64]) -> Option<f64> {
        let (patterns, layout) = (self.patterns, &self.patterns.layout);
        let (k, d, has_items) =
            (point.len() / layout.len, layout.numbers, !layout.items.is_empty());
        let (mut densities, mut bits) = (Densities::default(), f64x8::splat(simd, 0.0));
        let (mut terms, mut shares) = (vec![ZEROS; 1 + 2 * d], vec![ZEROS; k]);
        let (mut products, mut sums) = (Vec::new(), Vec::new());
        terms[0].0.fill([1.0; 8]);
        self.items.fill(simd, point);
        for run in &patterns.runs {
            let run = run.start.max(self.rows.start)..run.end.min(self.rows.end);
            if run.is_empty() {
                continue;
            }
            densities.set(patterns, point, run.start)?;
            let (count, own) = (densities.pairs.len(), densities.own);
            products.resize(count, ZEROS);
            sums.clear();
            sums.resize(k * count, Quad::default());
            for start in run.clone().step_by(STRIP) {
                context.check().ok()?;
                let (real, mut weights) = (STRIP.min(run.end - start), ZEROS);
                weights.0.as_flattened_mut()[..real]
                    .copy_from_slice(&patterns.weights[start..][..real]);
                read_terms(simd, patterns, start, &mut terms);
                for (product, &[a, b]) in products.iter_mut().zip(&densities.pairs) {
                    let (a, b) = (&terms[a], &terms[b]);
                    for at in 0..STRIP / 8 {
                        product.0[at] = (a.get(simd, at) * b.get(simd, at)).to_array();
                    }
                }
                for (share, slopes) in
                    shares.iter_mut().zip(densities.coefficients.chunks_exact(count))
                {
                    *share = combine(simd, &slopes[..own], &products);
                }
                let mut logs = combine(simd, &densities.coefficients[own..count], &products[own..]);
                exponentiate(simd, &mut shares, &mut logs);
                if has_items {
                    self.items.gather(simd, start, STRIP);
                    for (class, share) in shares.iter_mut().enumerate() {
                        let both =
                            share.0.as_flattened_mut().iter_mut().zip(self.items.column(class));
                        for (share, joint) in both {
                            *share *= *joint;
                            *joint = *share;
                        }
                    }
                }
                for at in 0..STRIP / 8 {
                    let mut sum = f64x8::splat(simd, LEAST);
                    for share in &shares {
                        sum += share.get(simd, at);
                    }
                    let removed = f64x8::from_slice(simd, &self.items.removed[8 * at..][..8]);
                    let log = logs.get(simd, at) + log2(simd, sum) + removed;
                    bits += weights.get(simd, at) * log;
                    logs.0[at] = log.to_array();
                    let factor = if self.kept.is_some() {
                        f64x8::splat(simd, 1.0)
                    } else {
                        weights.get(simd, at)
                    } / sum;
                    factor.store_slice(&mut self.items.sums[8 * at..][..8]);
                    for share in &mut shares {
                        share.0[at] = (share.get(simd, at) * factor).to_array();
                    }
                }
                if let Some(kept) = &mut self.kept {
                    let rows = kept[(start - self.rows.start) * (k + 1)..].chunks_mut(k + 1);
                    for (at, row) in rows.take(real).enumerate() {
                        (0..k).for_each(|class| row[class] = shares[class].0[at / 8][at % 8]);
                        row[k] = logs.0[at / 8][at % 8] * LN_2;
                    }
                    continue;
                }
                if has_items {
                    self.items.scatter(simd, start, STRIP);
                }
                for (share, sums) in shares.iter().zip(sums.chunks_exact_mut(count)) {
                    accumulate(simd, share, &products[..own], sums);
                }
                // Only the total over classes matters for the rest, so the first class takes it all.
                accumulate(simd, &weights, &products[own..], &mut sums[own..]);
            }
            for (class, sums) in sums.chunks_exact(count).enumerate() {
                let sums: Vec<f64> =
                    sums.iter().map(|Quad([a, b, c, d])| (a + b) + (c + d)).collect();
                let row = class * layout.len..(class + 1) * layout.len;
                self.totals[row.start] += sums[0];
                let weights = &mut self.weights[class * d..];
                densities.add(
                    patterns,
                    class,
                    &point[row.clone()],
                    &sums,
                    &mut self.totals[row],
                    weights,
                );
            }
        }
        self.items.fold(simd, &mut self.totals);
        Some(total(bits.to_array()))
    }
}

#[inline(always)]
fn read_terms<S: Simd>(simd: S, patterns: &Patterns, start: usize, terms: &mut [Strip]) {
    let (zero, one, d) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, 1.0), patterns.numbers.len());
    for (number, column) in patterns.numbers.iter().enumerate() {
        for (at, values) in column[start..start + STRIP].chunks_exact(8).enumerate() {
            let mut values = f64x8::from_slice(simd, values);
            if patterns.has_gaps[number] {
                let is_given = values.simd_eq(values);
                terms[1 + d + number].0[at] = is_given.select(one, zero).to_array();
                values = is_given.select(values, zero);
            }
            terms[1 + number].0[at] = values.to_array();
        }
    }
}

#[inline(always)]
fn combine<S: Simd>(simd: S, slopes: &[f64], products: &[Strip]) -> Strip {
    let [mut a, mut b, mut c, mut d] = [f64x8::splat(simd, 0.0); 4];
    for (&slope, product) in slopes.iter().zip(products) {
        a += product.get(simd, 0) * slope;
        b += product.get(simd, 1) * slope;
        c += product.get(simd, 2) * slope;
        d += product.get(simd, 3) * slope;
    }
    Strip([a.to_array(), b.to_array(), c.to_array(), d.to_array()])
}

/// Turns log densities into densities over each row's greatest, whose logarithm `logs` gains.
#[inline(always)]
fn exponentiate<S: Simd>(simd: S, shares: &mut [Strip], logs: &mut Strip) {
    let mut tops = shares[0];
    for at in 0..STRIP / 8 {
        let mut top = tops.get(simd, at);
        for share in &shares[1..] {
            top = top.max(share.get(simd, at));
        }
        (tops.0[at], logs.0[at]) = (top.to_array(), (logs.get(simd, at) + top).to_array());
    }
    for share in shares {
        // The bound keeps later products clear of subnormal numbers, which are slow.
        let mut below = [f64x8::splat(simd, -700.0); STRIP / 8];
        for (at, below) in below.iter_mut().enumerate() {
            *below = (share.get(simd, at) - tops.get(simd, at)).max(*below);
        }
        for (share, power) in share.0.iter_mut().zip(&exp2(simd, below)) {
            *share = power.to_array();
        }
    }
}

#[inline(always)]
fn accumulate<S: Simd>(simd: S, share: &Strip, products: &[Strip], sums: &mut [Quad]) {
    let [a, b, c, d] =
        [share.get(simd, 0), share.get(simd, 1), share.get(simd, 2), share.get(simd, 3)];
    for (sum, product) in sums.iter_mut().zip(products) {
        let first = a * product.get(simd, 0) + b * product.get(simd, 1);
        let (low, high) = (first + (c * product.get(simd, 2) + d * product.get(simd, 3))).split();
        sum.0 = (f64x4::load_array_ref(simd, &sum.0) + (low + high)).to_array();
    }
}
