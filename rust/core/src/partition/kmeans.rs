//! k-means and k-medians: the starts, and the choice among their ends.

use fearless_simd::dispatch;

use super::assignment::Assignment;
use super::criterion::Criterion;
use super::descent::{Limits, Optimum, Steps, too_few_rows};
use super::filter::coarsen;
use super::medians::Medians;
use super::points::{Centers, Points, Space};
use super::sample::Sample;
use super::starts::{Panels, far_apart, random_groups, random_places, random_rows, thinned};
use crate::distance::{Distinct, Rows};
use crate::random::Random;
use crate::runtime::{Context, check_memory};
use crate::{Error, Result};

/// The starts of a table with over twice this many distinct rows are run on a sample this large.
const SAMPLE: usize = 1 << 14;
const SAMPLE_PER_CLUSTER: usize = 256;

/// How many of a sample's best ends are compared on all the rows, and after how many passes.
const FINALISTS: usize = 3;
const FINAL_PASSES: usize = 2;

/// How many centers each trial of a round of [`relocate`] adds, and how long they get to settle.
const ADDED: [usize; 4] = [1, 2, 4, 8];
const SETTLING_PASSES: usize = 10;

/// The rounds end after this many, or after two that lower the loss by less than this share.
const ROUNDS: usize = 12;
const PROGRESS: f64 = 3e-4;

/// Only the best start is run for more passes than this. Where there are no clusters, hundreds more
/// can follow that barely change which start is best.
const TRIAL_PASSES: usize = 40;
const SAMPLE_PASSES: usize = 100;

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
    /// How many of them ended at the best, which is none if moving centers then did better.
    pub reached: usize,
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
        ..report(search.criterion, context, &space, end)?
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
        let coarse = coarsen(context, points, &centers)?;
        let mut steps = Assignment::new(points, &coarse, &centers);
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
    let shared = |points| {
        (criterion == Criterion::Means)
            .then(|| coarsen(context, points, &Centers::default()))
            .transpose()
    };
    let sampled = sample.as_ref().map(|sample| sample.points(points));
    let (coarse, coarse_sample) = (shared(points)?, sampled.map(shared).transpose()?.flatten());
    let points = points.with_coarse(coarse.as_ref());
    let searched = sampled.map_or(points, |sampled| sampled.with_coarse(coarse_sample.as_ref()));

    let mut trial = search;
    if matches!(search.start, Start::Spread) {
        // A tolerance ends a start early anyway, and is measured against its first centers.
        if limits.tolerance == 0.0 {
            let most = if is_sampled { SAMPLE_PASSES } else { TRIAL_PASSES };
            trial.limits.passes = limits.passes.min(most);
        }
        // A sample's own last few moves say nothing about the table.
        trial.limits.single_moves &= !is_sampled;
    }
    let share = if is_sampled { 0.5 } else { 1.0 };
    let panels = matches!(search.start, Start::Spread).then(|| Panels::new(searched));
    let mut ends = context
        .phase(0.0..share / 2.0, || run_starts(context, searched, panels.as_ref(), trial))?;
    let in_units = |end: &(f64, Optimum)| criterion.in_units(&space, end.0);
    let losses = ends.iter().map(in_units).collect();
    ends.sort_by(|a, b| a.0.total_cmp(&b.0));
    let least = ends[0].0;
    let mut reached = ends.iter().filter(|end| is_same(end.0, least)).count();
    if let Some(panels) = panels.filter(|_| reached < ends.len() && k < searched.count) {
        context
            .phase(share / 2.0..share, || relocate(context, searched, &panels, trial, &mut ends))?;
        reached *= usize::from(is_same(least, ends[0].0));
    }
    if is_sampled {
        ends.dedup_by(|a, b| is_same(a.0, b.0));
        ends.truncate(FINALISTS);
        let glance = Limits { passes: limits.passes.min(FINAL_PASSES), ..trial.limits };
        for end in &mut ends {
            *end = criterion.run(context, points, end.1.centers.clone(), glance)?;
        }
        ends.sort_by(|a, b| a.0.total_cmp(&b.0));
    }

    let mut best = ends.swap_remove(0).1;
    if is_sampled {
        best = criterion.descend(context, points, best.centers, limits)?;
    } else if !best.converged && best.passes < limits.passes {
        let rest = Limits { passes: limits.passes - best.passes, ..limits };
        let end = criterion.descend(context, points, best.centers, rest)?;
        best = Optimum { passes: best.passes + end.passes, ..end };
    }
    sort_clusters(&mut best);
    if criterion != Criterion::Means && best.converged {
        // Medians leave rows equally near two centers, and these must go to the first.
        let passes = best.passes;
        best = Optimum { passes, ..criterion.descend(context, points, best.centers, limits)? };
    }
    let fit = report(criterion, context, &space, best)?;
    let labels = distinct.by_row(&fit.labels);
    Ok(Fit { labels, ends: losses, reached, sample: is_sampled.then_some(searched.count), ..fit })
}

/// Each start's loss and end.
fn run_starts(
    context: &Context,
    points: Points,
    panels: Option<&Panels>,
    search: Search,
) -> Result<Vec<(f64, Optimum)>> {
    check_memory(4.0 * points.count as f64 * search.starts as f64, "The end of every start")?;
    let mut ends = vec![(0.0, Optimum::default()); search.starts.max(1)];
    let progress = context.counter(ends.len());
    context.try_chunks(&mut ends, 1, |index, end| {
        let random = &mut Random::new(search.seed, index as u64);
        let start = match (panels, search.start) {
            (Some(panels), _) => {
                panels.spread(context, points, &Centers::default(), search.k, random)?
            }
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

fn is_same(greater: f64, lesser: f64) -> bool {
    greater <= lesser * (1.0 + 1e-9)
}

/// Moves centers from where they do least to where they do most, which no descent can: adds a few,
/// lets all settle, and merges as many away again (after Fritzke 2020). `ends` stays sorted.
fn relocate(
    context: &Context,
    points: Points,
    panels: &Panels,
    search: Search,
    ends: &mut Vec<(f64, Optimum)>,
) -> Result<()> {
    let Search { k, criterion, limits, .. } = search;
    let settling = Limits { passes: SETTLING_PASSES, tolerance: 0.0, single_moves: false };
    let mut idle_rounds = 0;
    for round in 0..ROUNDS {
        let (least, best) = (ends[0].0, &ends[0].1.centers);
        let mut trials = vec![(f64::INFINITY, Optimum::default()); ADDED.len()];
        context.try_chunks(&mut trials, 1, |index, trial| {
            let random = &mut Random::new(!search.seed, (round * ADDED.len() + index) as u64);
            let more = (k + ADDED[index].min(k)).min(points.count);
            let start = panels.spread(context, points, best, more, random)?;
            let crowded = match criterion.descend(context, points, start, settling) {
                // Some points are too close together to tell apart.
                Err(Error::Input(_)) => return Ok(()),
                other => other?,
            };
            let sizes = criterion
                .totals(context, points, &crowded)?
                .iter()
                .map(|[size, _]| *size)
                .collect();
            trial[0] =
                criterion.run(context, points, thinned(crowded.centers, sizes, k), limits)?;
            Ok(())
        })?;
        ends.extend(trials.into_iter().filter(|trial| trial.0.is_finite()));
        ends.sort_by(|a, b| a.0.total_cmp(&b.0));
        context.set_progress((round + 1) as f64 / ROUNDS as f64);
        idle_rounds = if ends[0].0 < least * (1.0 - PROGRESS) { 0 } else { idle_rounds + 1 };
        if idle_rounds == 2 {
            break;
        }
    }
    Ok(())
}

/// Numbers the clusters by their centers' first column, then their second, and so on.
fn sort_clusters(end: &mut Optimum) {
    let (old, mut order) = (&end.centers, Vec::from_iter(0..end.centers.count()));
    order.sort_by(|&a, &b| old.get(a).partial_cmp(old.get(b)).unwrap_or(a.cmp(&b)));
    let mut numbers = vec![0; order.len()];
    order.iter().zip(0..).for_each(|(&cluster, number)| numbers[cluster] = number);
    end.centers = old.select(&order);
    end.labels.iter_mut().for_each(|label| *label = numbers[*label as usize]);
}

fn report(criterion: Criterion, context: &Context, space: &Space, end: Optimum) -> Result<Fit> {
    let totals = criterion.totals(context, space.points(), &end)?;
    Ok(Fit {
        centers: space.export(&end.centers),
        sizes: totals.iter().map(|&[size, _]| space.weight(size)).collect(),
        losses: totals.iter().map(|&[_, loss]| criterion.in_units(space, loss)).collect(),
        labels: end.labels,
        passes: end.passes,
        converged: end.converged,
        ..Fit::default()
    })
}
