//! Identical rows collapsed into weighted points.
//!
//! Points are put in the order of a seeded hash of their content. Everything downstream settles
//! ties by that order, which is what frees a result from the order of the rows.

use std::cmp::Ordering;

use super::{Number, Rows};
use crate::runtime::Context;
use crate::{Error, Result};

/// Roughly how many values a thread hashes, compares or copies at a time.
const VALUES_PER_TASK: usize = 1 << 14;

/// The distinct rows of a table, in an order that depends only on their content and the seed.
pub struct Distinct {
    values: Vec<f64>,
    columns: usize,
    weights: Vec<f64>,
    /// Row numbers, with those of each point together.
    members: Vec<u32>,
    /// Where each point's rows begin in `members`, and then its length.
    starts: Vec<u32>,
}

impl Distinct {
    /// Collapses `rows`. A point's weight is the sum of its rows' weights, which default to 1.
    pub fn new<T: Number>(
        context: &Context,
        rows: Rows<T>,
        weights: Option<&[f64]>,
        seed: u64,
    ) -> Result<Self> {
        check_weights(rows, weights)?;
        let columns = rows.columns();
        let grain = VALUES_PER_TASK.div_ceil(columns);
        let (mut members, starts) = group(context, rows, seed, grain)?;

        let weights = starts.windows(2).map(|span| {
            let group = &mut members[span[0] as usize..span[1] as usize];
            let Some(weights) = weights else { return group.len() as f64 };
            // Adding in sorted order gives the same sum however the rows were shuffled.
            group.sort_by(|&a, &b| weights[a as usize].total_cmp(&weights[b as usize]));
            group.iter().map(|&row| weights[row as usize]).sum()
        });
        let weights: Vec<f64> = weights.collect();

        let mut values = vec![0.0; weights.len() * columns];
        context.for_chunks(&mut values, grain * columns, |start, chunk| {
            for (point, &first) in chunk.chunks_exact_mut(columns).zip(&starts[start / columns..]) {
                let row = rows.row(members[first as usize] as usize);
                point.iter_mut().zip(row).for_each(|(to, &from)| *to = canonical(from));
            }
        })?;
        Ok(Self { values, columns, weights, members, starts })
    }

    /// Keeps every row as a point of its own, in the table's order.
    pub fn in_order<T: Number>(rows: Rows<T>, weights: Option<&[f64]>) -> Result<Self> {
        check_weights(rows, weights)?;
        Ok(Self {
            values: rows.iter().flatten().map(|&value| canonical(value)).collect(),
            columns: rows.columns(),
            weights: weights.map_or_else(|| vec![1.0; rows.count()], <[f64]>::to_vec),
            members: (0..rows.count() as u32).collect(),
            starts: (0..=rows.count() as u32).collect(),
        })
    }

    /// Makes every row a point of its own again, still in hash order. `weights` are the rows'.
    pub fn into_rows(self, weights: Option<&[f64]>) -> Self {
        let copies =
            |point| std::iter::repeat_n(self.points().row(point), self.members(point).len());
        let weight = |&row: &u32| weights.map_or(1.0, |weights| weights[row as usize]);
        Self {
            values: (0..self.count()).flat_map(copies).flatten().copied().collect(),
            weights: self.members.iter().map(weight).collect(),
            starts: (0..=self.members.len() as u32).collect(),
            ..self
        }
    }

    /// Multiplies the differences in each column by its factor, which must be above zero.
    pub fn scale_columns(&mut self, factors: &[f64]) {
        let origins = super::scaling::origins(self.points());
        for point in self.values.chunks_exact_mut(self.columns) {
            point.iter_mut().zip(&origins).for_each(|(value, origin)| *value -= origin);
            point.iter_mut().zip(factors).for_each(|(value, factor)| *value *= factor);
        }
    }

    /// The number of distinct rows.
    pub fn count(&self) -> usize {
        self.weights.len()
    }

    /// The distinct rows.
    pub fn points(&self) -> Rows<'_, f64> {
        Rows::new(&self.values, self.columns).expect("a table has at least one distinct row")
    }

    /// Each point's weight.
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    /// The number of rows in the table.
    pub fn row_count(&self) -> usize {
        self.members.len()
    }

    /// The numbers of the rows that equal this point.
    pub fn members(&self, point: usize) -> &[u32] {
        &self.members[self.starts[point] as usize..self.starts[point + 1] as usize]
    }

    /// Gives each row its point's value.
    pub fn by_row<T: Copy + Default>(&self, by_point: &[T]) -> Vec<T> {
        let mut values = vec![T::default(); self.row_count()];
        for (point, &value) in by_point.iter().enumerate() {
            self.members(point).iter().for_each(|&row| values[row as usize] = value);
        }
        values
    }

    /// Orders two points by their first column, then their second, and so on.
    pub fn compare(&self, a: usize, b: usize) -> Ordering {
        let point = |index: usize| &self.values[index * self.columns..][..self.columns];
        compare_rows(point(a), point(b))
    }
}

fn check_weights<T: Number>(rows: Rows<T>, weights: Option<&[f64]>) -> Result<()> {
    let usable = |weight: &f64| weight.is_finite() && *weight > 0.0;
    if weights.is_some_and(|all| all.len() != rows.count() || !all.iter().all(usable)) {
        return Err(Error::Input("Each row needs a weight above zero.".into()));
    }
    Ok(())
}

/// The row numbers in hash order, and the place where each run of identical rows starts.
fn group<T: Number>(
    context: &Context,
    rows: Rows<T>,
    seed: u64,
    grain: usize,
) -> Result<(Vec<u32>, Vec<u32>)> {
    // The hash fills the high half and the row number the low half, so one integer sort does.
    let seed = scramble(seed);
    let mut keys =
        context.map(rows.count(), grain, |row| hash(rows.row(row), seed) << 32 | row as u64)?;
    context.sort(&mut keys, u64::cmp);

    let same_hash = |a: &u64, b: &u64| a >> 32 == b >> 32;
    let row = |key: u64| rows.row(key as u32 as usize);
    let is_new = |keys: &[u64], at: usize| {
        at == 0 || !same_hash(&keys[at - 1], &keys[at]) || differ(row(keys[at - 1]), row(keys[at]))
    };
    let mut starts_run = context.map(keys.len(), grain, |at| is_new(&keys, at))?;

    // Different rows can share a hash. Sorting such a run by content brings equal rows together.
    let mut start = 0;
    for run in keys.chunk_by_mut(same_hash) {
        let flags = &mut starts_run[start..start + run.len()];
        if flags[1..].contains(&true) {
            run.sort_by(|&a, &b| compare_rows(row(a), row(b)));
            flags.iter_mut().enumerate().for_each(|(at, flag)| *flag = is_new(run, at));
        }
        start += run.len();
    }
    let starts = (0..=keys.len()).filter(|&at| at == keys.len() || starts_run[at]);
    Ok((keys.iter().map(|&key| key as u32).collect(), starts.map(|at| at as u32).collect()))
}

/// The value as a double, with one zero instead of two and one NaN instead of many.
#[inline]
fn canonical<T: Number>(value: T) -> f64 {
    let value: f64 = value.into();
    if value.is_nan() { f64::NAN } else { value + 0.0 }
}

fn differ<T: Number>(a: &[T], b: &[T]) -> bool {
    let bits = |value: T| canonical(value).to_bits();
    a.iter().zip(b).fold(false, |differ, (&x, &y)| differ | (bits(x) != bits(y)))
}

fn compare_rows<T: Number>(a: &[T], b: &[T]) -> Ordering {
    let mut orders = a.iter().zip(b).map(|(&x, &y)| canonical(x).total_cmp(&canonical(y)));
    orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}

/// Written here, and not taken from a library, because users' trees depend on every bit of it:
/// it must not change with a dependency's version or with the platform.
fn hash<T: Number>(row: &[T], seed: u64) -> u64 {
    // Terms that do not wait on each other let the multiplications overlap.
    let mut salt = seed;
    let sum = row.iter().fold(seed, |sum, &value| {
        salt = salt.wrapping_add(GOLDEN);
        sum.wrapping_add(folded_product(
            canonical(value).to_bits() ^ salt,
            salt.rotate_left(29) | 1,
        ))
    });
    scramble(sum)
}

const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;

fn folded_product(a: u64, b: u64) -> u64 {
    let product = u128::from(a) * u128::from(b);
    product as u64 ^ (product >> 64) as u64
}

fn scramble(value: u64) -> u64 {
    folded_product(folded_product(value ^ GOLDEN.rotate_left(17), GOLDEN), GOLDEN)
}

#[cfg(test)]
mod tests {
    use fearless_simd::Level;

    use super::*;

    fn distinct(values: &[f64], columns: usize, weights: Option<&[f64]>) -> Distinct {
        let rows = Rows::new(values, columns).unwrap();
        Distinct::new(&Context::serial(Level::new()), rows, weights, 0).unwrap()
    }

    #[test]
    fn identical_rows_pool_their_weights_and_zero_has_no_sign() {
        let points = distinct(&[0.0, 1.0, 2.0, 3.0, -0.0, 1.0], 2, Some(&[0.5, 7.0, 2.0]));
        let pooled = usize::from(points.members(0).len() == 1);
        assert_eq!(points.count(), 2);
        assert_eq!(points.members(pooled), [0, 2]);
        assert_eq!(points.weights()[pooled], 2.5);
    }

    #[test]
    fn rows_that_share_a_hash_stay_apart_in_any_order() {
        // So many values that some must share 32 bits of hash. Each appears twice.
        let count = 300_000;
        let mut hashes: Vec<u32> = (0..count).map(|v| hash(&[v], scramble(0)) as u32).collect();
        hashes.sort_unstable();
        assert!(hashes.windows(2).any(|pair| pair[0] == pair[1]));

        let mut values: Vec<f64> = (0..count).chain(0..count).map(f64::from).collect();
        let forward = distinct(&values, 1, None);
        values.reverse();
        assert_eq!(forward.weights(), vec![2.0; count as usize]);
        assert_eq!(forward.values, distinct(&values, 1, None).values);
    }
}
