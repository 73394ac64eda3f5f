//! Drawing data, clustering it again, and measuring the result.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::comparison::{Overlap, explained};
use super::design::resample_rows;
use super::{Algorithm, Design, Label, Nested, Population, Recluster, cross_tabulate};
use crate::distance::{Number, Rows};
use crate::random::Random;
use crate::runtime::Context;
use crate::{Error, Result};

/// Past these sizes, replicates take turns and share the threads, so that memory stays bounded
/// however many threads there are. The first is for the methods that may hold a matrix.
const MOST_ROWS_SIDE_BY_SIDE: usize = 10_000;
const MOST_VALUES_SIDE_BY_SIDE: usize = 50_000_000;

/// One null data set in this many is also resampled, to learn how stable null clusters are.
const NULLS_PER_RESAMPLE: usize = 5;
/// One resample of a small table often repeats its clusters exactly, which would put the null's
/// range at 1. So a null is resampled until about this many rows were drawn, up to so many times.
const ROWS_IN_NULL_RESAMPLES: usize = 2000;
const MOST_NULL_RESAMPLES: usize = 10;

/// A type that drawn tables are stored in.
pub trait Value: Number {
    /// The nearest value of this type.
    fn of(value: f64) -> Self;
}

impl Value for f64 {
    #[inline]
    fn of(value: f64) -> Self {
        value
    }
}

impl Value for u8 {
    #[inline]
    fn of(value: f64) -> Self {
        value as u8
    }
}

/// Where a replicate's data comes from.
pub enum Draw<'a> {
    /// The data with its own clusters: nothing is clustered.
    Observed,
    /// The data, clustered with the seed that gave its own clusters.
    Repeat,
    /// The data, clustered with another seed.
    Reseed,
    /// A bootstrap sample, by the design if there is one.
    Resample,
    /// Each block of columns shuffled on its own.
    Shuffle(&'a [Vec<usize>]),
    /// A sample from one population.
    Continuum(&'a Population),
}

/// What to count in each cluster.
#[derive(Clone, Copy, PartialEq)]
pub enum Tally {
    /// Nothing.
    Nothing,
    /// The weighted total of each column.
    Totals,
    /// Those, and the Rao-Scott statistic of each 0/1 column.
    Tests,
}

/// A table, its clusters, and how they were made.
pub struct Resampling<'a, T> {
    /// Unordered categories have a 0/1 column for each level.
    pub rows: Rows<'a, T>,
    /// For each column that is clustered: its position here, the column of the clustered table that
    /// it adds to, and its multiplier, which turns a level's 1 into that level's code.
    pub sources: &'a [(usize, usize, f64)],
    /// Each column's weight in the variance explained.
    pub column_weights: &'a [f64],
    /// How many times each row counts in the clustering.
    pub weights: Option<&'a [f64]>,
    /// How to cluster.
    pub recluster: Recluster<'a>,
    /// The table's own labels at each cut.
    pub labels: Vec<&'a [Label]>,
    /// The survey design, which shapes the resamples and weighs the totals.
    pub design: Option<Design<'a>>,
    /// Every replicate's random stream follows from this.
    pub seed: u64,
}

/// One replicate. What is by cluster runs through the cuts, from label 0 to k in each.
#[derive(Default)]
pub struct Replicate {
    /// The share of variance explained at each cut; NaN for a resample.
    pub explained: Vec<f64>,
    /// The adjusted Rand index at each cut, against the clusters that `jaccard` is of.
    pub agreement: Vec<f64>,
    /// How well each of the table's own clusters is found again. For null data, how well each null
    /// cluster is found again in resamples of that data, or NaN if none was drawn.
    pub jaccard: Vec<f64>,
    /// The number of rows in each of the replicate's clusters.
    pub sizes: Vec<f64>,
    /// For each of the replicate's clusters, the total of each column and then of the weights.
    pub totals: Vec<f64>,
    /// For each of the replicate's clusters, the statistic of each column.
    pub statistics: Vec<f64>,
}

/// A run of replicates.
pub struct Replicates {
    /// In the order of their numbers.
    pub each: Vec<Replicate>,
    /// For resamples, how many hold each row.
    pub drawn: Vec<u32>,
    /// At each cut, in how many of those the row is in the cluster that best matches its own.
    pub kept: Vec<u32>,
}

/// Some rows of a table, clustered.
struct Fit {
    rows: Vec<u32>,
    /// At each cut, a label for each of `rows`.
    labels: Vec<Vec<Label>>,
    /// How many times each of `rows` counts.
    times: Option<Vec<f64>>,
}

impl<T: Value> Resampling<'_, T> {
    /// Runs the replicates with these numbers.
    pub fn run(
        &self,
        context: &Context,
        draw: &Draw,
        tally: Tally,
        numbers: Range<usize>,
    ) -> Result<Replicates> {
        self.check(draw)?;
        let count = if matches!(draw, Draw::Resample) { self.rows.count() } else { 0 };
        let votes: Vec<AtomicU32> =
            (0..count * (1 + self.labels.len())).map(|_| 0.into()).collect();
        let mut each: Vec<Replicate> = numbers.clone().map(|_| Replicate::default()).collect();
        let side_by_side = each.len() > 1 && self.fits_side_by_side(context.threads());
        let (chunk, threads) = if side_by_side { (1, 1) } else { (each.len(), context.threads()) };
        let done = context.counter(each.len());
        context.try_chunks(&mut each, chunk, |start, replicates| {
            for (replicate, number) in replicates.iter_mut().zip(numbers.start + start..) {
                context.check()?;
                *replicate =
                    self.replicate(&context.nested(threads), draw, tally, number, &votes)?;
                done.add(1);
            }
            Ok(())
        })?;
        let mut drawn: Vec<u32> = votes.into_iter().map(AtomicU32::into_inner).collect();
        let kept = drawn.split_off(count);
        Ok(Replicates { each, drawn, kept })
    }

    fn fits_side_by_side(&self, threads: usize) -> bool {
        let is_quadratic =
            matches!(self.recluster.algorithm, Algorithm::Link { .. } | Algorithm::Medoids(_));
        self.rows.values().len() * threads <= MOST_VALUES_SIDE_BY_SIDE
            && !(is_quadratic && self.rows.count() > MOST_ROWS_SIDE_BY_SIDE)
    }

    fn check(&self, draw: &Draw) -> Result<()> {
        let (count, columns) = (self.rows.count(), self.rows.columns());
        let blocks = match *draw {
            Draw::Shuffle(blocks) => blocks,
            Draw::Continuum(population) => population.check(columns).map(|()| &[][..])?,
            _ => &[],
        };
        let mut named = blocks.iter().flatten().chain(self.sources.iter().map(|source| &source.0));
        let fits = |(labels, &k): (&&[Label], &usize)| {
            labels.len() == count && labels.iter().all(|&label| usize::from(label) <= k)
        };
        let weights = [self.weights, self.design.as_ref().map(|design| design.weights)];
        let is_sound = named.all(|&column| column < columns)
            && self.column_weights.len() == columns
            && weights.iter().flatten().all(|weights| weights.len() == count)
            && self.labels.len() == self.recluster.cuts.len()
            && self.labels.iter().zip(self.recluster.cuts).all(fits);
        is_sound
            .then_some(())
            .ok_or_else(|| Error::Input("The resampling's parts do not fit.".into()))
    }

    fn replicate(
        &self,
        context: &Context,
        draw: &Draw,
        tally: Tally,
        number: usize,
        votes: &[AtomicU32],
    ) -> Result<Replicate> {
        let random = &mut Random::new(self.seed, draw.stream() << 32 | number as u64);
        let null = match *draw {
            Draw::Shuffle(blocks) => Some(self.shuffled(blocks, random)),
            Draw::Continuum(population) => Some(population.draw(self.rows, random)),
            _ => None,
        };
        let rows = null.as_ref().map_or(Ok(self.rows), |v| Rows::new(v, self.rows.columns()))?;
        let fit = match draw {
            Draw::Observed => Fit {
                rows: (0..rows.count() as u32).collect(),
                labels: self.labels.iter().map(|labels| labels.to_vec()).collect(),
                times: None,
            },
            Draw::Repeat => self.fit(context, rows, None, self.recluster.seed)?,
            Draw::Resample => {
                self.fit(context, rows, Some(self.resample(random)), random.bits())?
            }
            _ => self.fit(context, rows, None, random.bits())?,
        };
        let labels: Vec<&[Label]> = fit.labels.iter().map(Vec::as_slice).collect();

        let mut replicate = Replicate::default();
        if null.is_none() {
            self.compare(&self.labels, &fit, &mut replicate, votes);
        } else if number.is_multiple_of(NULLS_PER_RESAMPLE) {
            let times = (ROWS_IN_NULL_RESAMPLES / rows.count()).clamp(1, MOST_NULL_RESAMPLES);
            for _ in 0..times {
                let again = self.fit(context, rows, Some(self.resample(random)), random.bits())?;
                self.compare(&labels, &again, &mut replicate, &[]);
            }
            replicate.agreement = mean_of_runs(&replicate.agreement, times);
            replicate.jaccard = mean_of_runs(&replicate.jaccard, times);
        } else {
            replicate.agreement = vec![f64::NAN; labels.len()];
            replicate.jaccard = vec![f64::NAN; self.recluster.cuts.iter().map(|k| k + 1).sum()];
        }
        for cuts in &Nested::of(&labels, self.recluster.cuts) {
            if fit.times.is_none() {
                replicate.explained.extend(explained(
                    rows,
                    self.column_weights,
                    self.weights,
                    cuts,
                ));
            }
            self.count(rows, &fit, cuts, tally, &mut replicate);
        }
        replicate.explained.resize(labels.len(), f64::NAN);
        Ok(replicate)
    }

    fn shuffled(&self, blocks: &[Vec<usize>], random: &mut Random) -> Vec<T> {
        let columns = self.rows.columns();
        let mut table: Vec<T> = self.rows.iter().flatten().copied().collect();
        // One column at a time stays in the cache, as the whole table would not.
        let (mut partners, mut column) = (Vec::new(), Vec::new());
        for block in blocks {
            partners.clear();
            partners.extend((1..self.rows.count()).rev().map(|row| random.below(row + 1) as u32));
            for &at in block {
                column.clear();
                column.extend(table[at..].iter().step_by(columns).copied());
                let swaps = (1..column.len()).rev().zip(&partners);
                swaps.for_each(|(row, &other)| column.swap(row, other as usize));
                table[at..].iter_mut().step_by(columns).zip(&column).for_each(|(to, &it)| *to = it);
            }
        }
        table
    }

    fn resample(&self, random: &mut Random) -> Vec<f64> {
        loop {
            let times = match &self.design {
                Some(design) => design.resample(random),
                None => resample_rows(self.rows.count(), random),
            };
            // The units drawn may all be ones whose people were left out.
            if times.iter().any(|&times| times > 0.0) {
                return times;
            }
        }
    }

    /// Clusters the rows that count at all.
    fn fit(
        &self,
        context: &Context,
        rows: Rows<T>,
        times: Option<Vec<f64>>,
        seed: u64,
    ) -> Result<Fit> {
        let counts = |&row: &u32| times.as_ref().is_none_or(|times| times[row as usize] > 0.0);
        let chosen: Vec<u32> = (0..rows.count() as u32).filter(counts).collect();
        let times: Option<Vec<f64>> =
            times.map(|times| chosen.iter().map(|&row| times[row as usize]).collect());
        let weights = scaled(self.weights, &chosen, times.as_deref());

        let width = self.sources.iter().map(|source| source.1 + 1).max().unwrap_or(1);
        let mut table = vec![T::of(0.0); chosen.len() * width];
        let are_copies = self.sources.iter().zip(0..).all(|(it, at)| (it.1, it.2) == (at, 1.0));
        for (clustered, &row) in table.chunks_exact_mut(width).zip(&chosen) {
            let row = rows.row(row as usize);
            if are_copies {
                clustered.iter_mut().zip(self.sources).for_each(|(to, from)| *to = row[from.0]);
                continue;
            }
            for &(from, to, multiplier) in self.sources {
                clustered[to] = T::of(clustered[to].into() + multiplier * row[from].into());
            }
        }
        let table = Rows::new(&table, width)?;
        let labels = self.recluster.labels(context, table, weights.as_deref(), seed)?;
        Ok(Fit { rows: chosen, labels, times })
    }

    fn compare(&self, own: &[&[Label]], fit: &Fit, replicate: &mut Replicate, votes: &[AtomicU32]) {
        let mut votes = votes.chunks(self.rows.count());
        if let Some(drawn) = votes.next() {
            fit.rows.iter().for_each(|&row| _ = drawn[row as usize].fetch_add(1, Relaxed));
        }
        for ((own, found), k) in own.iter().zip(&fit.labels).zip(self.recluster.cuts) {
            let pairs = || fit.rows.iter().zip(found).map(|(&row, &to)| [own[row as usize], to]);
            let overlap = Overlap::new(k + 1, pairs());
            let matches = overlap.best_matches();
            replicate.agreement.push(overlap.adjusted_rand());
            replicate.jaccard.extend(matches.iter().map(|&(_, jaccard)| jaccard));
            let Some(kept) = votes.next() else { continue };
            for (&row, [from, to]) in fit.rows.iter().zip(pairs()) {
                if matches[usize::from(from)].0 == to {
                    kept[row as usize].fetch_add(1, Relaxed);
                }
            }
        }
    }

    fn count(&self, rows: Rows<T>, fit: &Fit, cuts: &Nested, tally: Tally, into: &mut Replicate) {
        let mut sizes = vec![0.0; cuts.groups];
        cuts.labels.iter().for_each(|&label| sizes[usize::from(label)] += 1.0);
        into.sizes.extend(cuts.merged(&sizes, 1).flatten());
        if tally == Tally::Nothing {
            return;
        }
        let survey_weights = self.design.as_ref().map(|design| design.weights);
        let weights = scaled(survey_weights, &fit.rows, fit.times.as_deref());
        let width = rows.columns() + 1;
        let mut totals = vec![0.0; cuts.groups * width];
        for (at, (&row, &label)) in fit.rows.iter().zip(cuts.labels).enumerate() {
            let weight = weights.as_ref().map_or(1.0, |weights| weights[at]);
            let sums = &mut totals[usize::from(label) * width..][..width];
            sums[width - 1] += weight;
            for (sum, &value) in sums.iter_mut().zip(rows.row(row as usize)) {
                *sum += weight * value.into();
            }
        }
        into.totals.extend(cuts.merged(&totals, width).flatten());
        if let (Tally::Tests, Some(design), None) = (tally, &self.design, &fit.times) {
            let tables = cross_tabulate(design, rows, cuts);
            into.statistics.extend(tables.iter().map(|table| table.rao_scott()));
        }
    }
}

/// The mean at each place of some equally long runs, laid end to end. NaN is skipped.
fn mean_of_runs(values: &[f64], runs: usize) -> Vec<f64> {
    let length = values.len() / runs;
    let known = |at: usize| values[at..].iter().step_by(length).filter(|value| !value.is_nan());
    (0..length).map(|at| known(at).sum::<f64>() / known(at).count() as f64).collect()
}

/// The weights of the chosen rows, each multiplied by the times that it counts.
fn scaled<'a>(
    weights: Option<&'a [f64]>,
    chosen: &[u32],
    times: Option<&'a [f64]>,
) -> Option<Cow<'a, [f64]>> {
    let (Some(weights), Some(times)) = (weights, times) else {
        return weights.or(times).map(Cow::Borrowed);
    };
    Some(chosen.iter().zip(times).map(|(&row, times)| weights[row as usize] * times).collect())
}

impl Draw<'_> {
    fn stream(&self) -> u64 {
        match self {
            Self::Observed | Self::Repeat | Self::Reseed => 1,
            Self::Resample => 2,
            Self::Shuffle(_) => 3,
            Self::Continuum(_) => 4,
        }
    }
}
