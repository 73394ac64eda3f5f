//! k-means and k-medians: the starts, and the choice among their ends.

use fearless_simd::dispatch;

use super::assignment::Assignment;
use super::descent::{Limits, Optimum, Steps, alternate, descend, too_few_rows};
use super::medians::Medians;
use super::points::{Centers, Points, Space};
use super::sample::Sample;
use super::starts::{Panels, far_apart, random_groups, random_places, random_rows};
use crate::distance::{Distinct, Rows};
use crate::random::Random;
use crate::runtime::Context;
use crate::{Error, Result};

/// The starts of a table with over twice this many distinct rows are run on a sample this large.
const SAMPLE: usize = 1 << 14;
const SAMPLE_PER_CLUSTER: usize = 256;

/// How many of a sample's best ends are compared on all the rows, and after how many passes.
const FINALISTS: usize = 3;
const FINAL_PASSES: usize = 2;

/// A sample's own last few moves say nothing about the table.
const SAMPLE_PASSES: usize = 100;

/// What a cluster's center is, and what is summed as the loss.
#[derive(Clone, Copy, PartialEq)]
pub enum Criterion {
    /// Means, and squared Euclidean distances.
    Means,
    /// Medians, and city-block distances.
    Medians,
    /// Medians, and Euclidean distances, as in Stata.
    EuclideanMedians,
}

/// Where the centers start.
#[derive(Clone, Copy)]
pub enum Start<'a> {
    /// k-means++.
    Spread,
    /// Rows drawn at random.
    Rows,
    /// Places drawn evenly over the columns' ranges.
    Places,
    /// The means of a random partition.
    Groups,
    /// SPSS's rule, which goes by the order of the rows.
    FarApart,
    /// These centers.
    Given(Rows<'a, f64>),
}

/// How to look for a partition.
#[derive(Clone, Copy)]
pub struct Search<'a> {
    /// The number of clusters.
    pub k: usize,
    /// What is minimized.
    pub criterion: Criterion,
    /// Where to start.
    pub start: Start<'a>,
    /// How many times to draw a random start.
    pub starts: usize,
    /// When to stop.
    pub limits: Limits,
    /// How many times each row counts.
    pub weights: Option<&'a [f64]>,
    /// For random starts.
    pub seed: u64,
}

/// A partition around centers. After random starts, clusters are in the order of their centers.
#[derive(Debug, Default, PartialEq)]
pub struct Fit {
    /// Each row's cluster, from 0.
    pub labels: Vec<u32>,
    /// The centers, one after another.
    pub centers: Vec<f64>,
    /// Each cluster's weight.
    pub sizes: Vec<f64>,
    /// Each cluster's part of the loss.
    pub losses: Vec<f64>,
    /// The loss at which each start ended, on the sample if there was one.
    pub ends: Vec<f64>,
    /// The size of the sample that the starts were run on, if they were.
    pub sample: Option<usize>,
    /// The first centers, if they were not random.
    pub initial: Vec<f64>,
    /// Then also how far each center moved in each pass.
    pub history: Vec<f64>,
    /// How many passes the returned partition took.
    pub passes: usize,
    /// Whether it stopped before the limit on passes.
    pub converged: bool,
}

/// Partitions the rows of a table.
pub fn partition(context: &Context, rows: Rows<f64>, search: Search) -> Result<Fit> {
    if search.k == 0 || search.k > rows.count() {
        return Err(Error::Input(format!("k must be from 1 to {}.", rows.count())));
    }
    if !matches!(search.start, Start::Given(_) | Start::FarApart) {
        return from_random_starts(context, rows, search);
    }
    let space = Space::new(context, rows, search.weights)?;
    let start = match search.start {
        Start::Given(centers) => space.import(centers)?,
        _ => far_apart(context, space.points(), search.k)?,
    };
    let limits = Limits { single_moves: false, ..search.limits };
    let end = search.criterion.descend(context, space.points(), start.clone(), limits)?;
    let history = end.history.iter().map(|&length| space.length(length)).collect();
    Ok(Fit {
        initial: space.export(&start),
        history,
        ..search.criterion.report(context, &space, end)?
    })
}

/// Each row's nearest center, the first if several tie, and its distance.
pub fn nearest(
    context: &Context,
    rows: Rows<f64>,
    centers: Rows<f64>,
    cityblock: bool,
) -> Result<(Vec<u32>, Vec<f64>)> {
    let space = Space::around(context, rows, None, Some(centers))?;
    let (points, centers) = (space.points(), space.import(centers)?);
    let labels = if cityblock {
        let mut steps = Medians::new(points, &centers, true);
        steps.reassign(context, &centers).map(|_| steps.labels())?
    } else {
        let mut steps = Assignment::new(points, &centers);
        steps.reassign(context, &centers).map(|_| steps.labels())?
    };
    let criterion = if cityblock { Criterion::Medians } else { Criterion::EuclideanMedians };
    let mut distances = vec![0.0; points.count];
    context.for_chunks(&mut distances, points.grain(), |start, distances| {
        dispatch!(context.level(), simd => for (distance, point) in distances.iter_mut().zip(start..) {
            *distance = space.length(criterion.loss(simd, points, point, &centers, labels[point]));
        });
    })?;
    Ok((labels, distances))
}

fn from_random_starts(context: &Context, rows: Rows<f64>, search: Search) -> Result<Fit> {
    let Search { k, criterion, limits, .. } = search;
    let distinct = Distinct::new(context, rows, search.weights, search.seed)?;
    if distinct.count() < k {
        return Err(too_few_rows(distinct.count(), k));
    }
    let space = Space::new(context, distinct.points(), Some(distinct.weights()))?;
    let (points, size) = (space.points(), SAMPLE.max(SAMPLE_PER_CLUSTER * k));
    let is_sampled = points.count > 2 * size && matches!(search.start, Start::Spread);
    let sample = is_sampled.then(|| Sample::new(context, points, size));
    let searched = sample.as_ref().map_or(points, |sample| sample.points(points));

    let mut trial = search;
    if is_sampled {
        trial.limits =
            Limits { passes: limits.passes.min(SAMPLE_PASSES), single_moves: false, ..limits };
    }
    let share = if is_sampled { 0.5 } else { 1.0 };
    let mut ends = context.phase(0.0..share, || run_starts(context, searched, trial))?;
    let in_units = |end: &(f64, Optimum)| criterion.in_units(&space, end.0);
    let losses = ends.iter().map(in_units).collect();
    ends.sort_by(|a, b| a.0.total_cmp(&b.0));
    if is_sampled {
        ends.dedup_by(|a, b| a.0 - b.0 <= 1e-9 * b.0);
        ends.truncate(FINALISTS);
        let glance = Limits { passes: limits.passes.min(FINAL_PASSES), ..trial.limits };
        for end in &mut ends {
            *end = criterion.run(context, points, end.1.centers.clone(), glance)?;
        }
        ends.sort_by(|a, b| a.0.total_cmp(&b.0));
        ends[0].1 = criterion.descend(context, points, ends[0].1.centers.clone(), limits)?;
    }

    let mut best = ends.swap_remove(0).1;
    sort_clusters(&mut best);
    if criterion != Criterion::Means && best.converged {
        // Medians leave rows equally near two centers, and these must go to the first.
        let passes = best.passes;
        best = Optimum { passes, ..criterion.descend(context, points, best.centers, limits)? };
    }
    let fit = criterion.report(context, &space, best)?;
    let labels = distinct.by_row(&fit.labels);
    Ok(Fit { labels, ends: losses, sample: is_sampled.then_some(searched.count), ..fit })
}

/// Each start's loss and end.
fn run_starts(context: &Context, points: Points, search: Search) -> Result<Vec<(f64, Optimum)>> {
    let panels = matches!(search.start, Start::Spread).then(|| Panels::new(points));
    let mut ends = vec![(0.0, Optimum::default()); search.starts.max(1)];
    let progress = context.counter(ends.len());
    context.try_chunks(&mut ends, 1, |index, end| {
        let random = &mut Random::new(search.seed, index as u64);
        let start = match (&panels, search.start) {
            (Some(panels), _) => panels.spread(context, points, search.k, random)?,
            (_, Start::Places) => random_places(points, search.k, random),
            (_, Start::Groups) => random_groups(points, search.k, random),
            _ => random_rows(points, search.k, random),
        };
        end[0] = search.criterion.run(context, points, start, search.limits)?;
        progress.add(1);
        Ok(())
    })?;
    Ok(ends)
}

/// Numbers the clusters by their centers' first column, then their second, and so on.
fn sort_clusters(end: &mut Optimum) {
    let (old, mut order) = (end.centers.clone(), Vec::from_iter(0..end.centers.count()));
    order.sort_by(|&a, &b| old.get(a).partial_cmp(old.get(b)).unwrap_or(a.cmp(&b)));
    let mut numbers = vec![0; order.len()];
    for (number, &cluster) in order.iter().enumerate() {
        numbers[cluster] = number as u32;
        end.centers.get_mut(number).copy_from_slice(old.get(cluster));
    }
    end.labels.iter_mut().for_each(|label| *label = numbers[*label as usize]);
}

impl Criterion {
    fn descend(
        self,
        context: &Context,
        points: Points,
        start: Centers,
        limits: Limits,
    ) -> Result<Optimum> {
        if self == Self::Means {
            return descend(context, points, start, limits);
        }
        let mut steps = Medians::new(points, &start, self == Self::Medians);
        let end = alternate(context, points, &mut steps, start, limits)?;
        Ok(Optimum { labels: steps.labels(), ..end })
    }

    /// A descent's loss and end.
    fn run(
        self,
        context: &Context,
        points: Points,
        start: Centers,
        limits: Limits,
    ) -> Result<(f64, Optimum)> {
        let end = self.descend(context, points, start, limits)?;
        Ok((self.totals(context, points, &end)?.iter().map(|[_, loss]| loss).sum(), end))
    }

    #[inline(always)]
    fn loss<S: fearless_simd::Simd>(
        self,
        simd: S,
        points: Points,
        point: usize,
        centers: &Centers,
        label: u32,
    ) -> f64 {
        let center = centers.vectors(label as usize);
        match self {
            Self::Means => points.square(simd, point, center),
            Self::Medians => points.blocks(simd, point, center),
            Self::EuclideanMedians => points.square(simd, point, center).sqrt(),
        }
    }

    fn in_units(self, space: &Space, loss: f64) -> f64 {
        if self == Self::Means { space.squares(loss) } else { space.length(space.weight(loss)) }
    }

    /// Each cluster's weight and loss.
    fn totals(self, context: &Context, points: Points, end: &Optimum) -> Result<Vec<[f64; 2]>> {
        let (k, grain) = (end.centers.count(), points.grain().max(end.centers.count()));
        let parts = context.map(points.count.div_ceil(grain), 1, |part| {
            let mut totals = vec![[0.0; 2]; k];
            dispatch!(context.level(), simd => for point in part * grain..points.count.min((part + 1) * grain) {
                let (label, weight) = (end.labels[point], points.weight(point));
                let [size, loss] = &mut totals[label as usize];
                *size += weight;
                *loss += weight * self.loss(simd, points, point, &end.centers, label);
            });
            totals
        })?;
        let total =
            |cluster: usize| [0, 1].map(|at| parts.iter().map(|part| part[cluster][at]).sum());
        Ok((0..k).map(total).collect())
    }

    fn report(self, context: &Context, space: &Space, end: Optimum) -> Result<Fit> {
        let totals = self.totals(context, space.points(), &end)?;
        Ok(Fit {
            centers: space.export(&end.centers),
            sizes: totals.iter().map(|&[size, _]| space.weight(size)).collect(),
            losses: totals.iter().map(|&[_, loss]| self.in_units(space, loss)).collect(),
            labels: end.labels,
            passes: end.passes,
            converged: end.converged,
            ..Fit::default()
        })
    }
}
