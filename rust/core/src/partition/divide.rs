//! A hierarchy built from the top on Ward's criterion.
//!
//! Each step makes the split that lowers the sum of squares most, among the best splits found for
//! the clusters so far. A cluster's split depends only on its points and the seed, so a deeper tree
//! begins with the same steps. Time is linear in the rows for each level, and memory is linear.

use std::collections::BinaryHeap;
use std::ops::Range;

use fearless_simd::dispatch;

use super::bisect::bisect;
use super::descent::{Limits, descend};
use super::points::{Centers, Points, Space};
use super::sample::mean;
use super::sums::Sums;
use crate::distance::{Distinct, Number, Rows};
use crate::hierarchy::Dendrogram;
use crate::random::Random;
use crate::runtime::Context;
use crate::{Error, Result};

const FINISH: Limits = Limits { passes: 1000, tolerance: 0.0, single_moves: true };

/// In a larger cluster with no clear split, the boundary can creep for hundreds of passes and gain
/// next to nothing, and no single row matters. So its descent stops once the centers barely move.
const FINISHED_POINTS: usize = 16_384;
const NEARLY: Limits = Limits { tolerance: 1e-3, ..FINISH };

/// How to divide a table.
#[derive(Clone, Copy)]
pub struct Division<'a> {
    /// The most clusters to form. There are fewer if there are fewer distinct rows.
    pub clusters: usize,
    /// How many times each row counts.
    pub weights: Option<&'a [f64]>,
    /// How many times each column counts.
    pub column_weights: Option<&'a [f64]>,
    /// How many starts to try for each split.
    pub starts: usize,
    /// Picks the starts and settles ties.
    pub seed: u64,
}

impl Division<'_> {
    /// The default number of starts.
    pub const STARTS: usize = 64;

    /// Without weights, and with the default number of starts.
    pub fn new(clusters: usize, seed: u64) -> Self {
        Self { clusters, weights: None, column_weights: None, starts: Self::STARTS, seed }
    }
}

/// The top of a tree. Its leaves are clusters, numbered from 0 left to right. At each split, the
/// side that holds the least row (by its first column, then its second, and so on) is on the left.
#[derive(Debug, Default, PartialEq)]
pub struct Divided {
    /// Each row's leaf.
    pub leaves: Vec<u32>,
    /// For each split in the order made, the first leaf of its right side.
    pub boundaries: Vec<u32>,
    /// The two nodes of each split, in the order made. With n leaves, the last split is node n, the
    /// one before it n + 1, and so on.
    pub children: Vec<[u32; 2]>,
    /// Each split's height on Ward's scale: the root of twice the fall in the sum of squares.
    pub heights: Vec<f64>,
    /// The share of the total sum of squares that each split removes.
    pub shares: Vec<f64>,
    /// How many different rows there are.
    pub distinct_rows: usize,
}

impl Divided {
    /// Each row's cluster, from 0, after the first `k - 1` splits or as many as there are.
    pub fn labels(&self, k: usize) -> Vec<u32> {
        let mut clusters = vec![0; self.boundaries.len() + 1];
        self.boundaries.iter().take(k.saturating_sub(1)).for_each(|&at| clusters[at as usize] = 1);
        (1..clusters.len()).for_each(|leaf| clusters[leaf] += clusters[leaf - 1]);
        self.leaves.iter().map(|&leaf| clusters[leaf as usize]).collect()
    }

    /// The share of the variance that lies between the clusters of [`Self::labels`].
    pub fn explained(&self, k: usize) -> f64 {
        self.shares.iter().take(k.saturating_sub(1)).sum()
    }
}

/// Divides the rows of a table.
pub fn divide<T: Number>(context: &Context, rows: Rows<T>, division: Division) -> Result<Divided> {
    let distinct = prepare(context, rows, division)?;
    let top = divide_points(context, &distinct, division)?;
    Ok(Divided { leaves: distinct.by_row(&top.leaves), ..top })
}

/// Goes on dividing down to the single rows, whatever number of clusters was asked for.
pub fn divide_fully<T: Number>(
    context: &Context,
    rows: Rows<T>,
    division: Division,
) -> Result<Dendrogram> {
    let distinct = prepare(context, rows, division)?;
    let count = distinct.count();
    let tree = divide_points(context, &distinct, Division { clusters: count, ..division })?;
    let mut nodes: Vec<u32> = (0..2 * count as u32).collect();
    tree.leaves.iter().zip(0..).for_each(|(&leaf, point)| nodes[leaf as usize] = point);
    let steps = tree.children.iter().zip(tree.heights).rev();
    Dendrogram::of_steps(
        context,
        &distinct,
        steps.map(|(pair, height)| (pair.map(|at| nodes[at as usize]), height)),
    )
}

fn prepare<T: Number>(context: &Context, rows: Rows<T>, division: Division) -> Result<Distinct> {
    let mut distinct = Distinct::new(context, rows, division.weights, division.seed)?;
    if let Some(weights) = division.column_weights {
        if weights.len() != rows.columns() || !weights.iter().all(|&weight| weight > 0.0) {
            return Err(Error::Input("Each column needs a weight above zero.".into()));
        }
        distinct.scale_columns(&weights.iter().map(|weight| weight.sqrt()).collect::<Vec<_>>());
    }
    Ok(distinct)
}

/// A cluster's best split.
struct Offer {
    gain: f64,
    /// Each point's side, where 0 is the left.
    sides: Vec<u32>,
}

/// As [`divide`], with a leaf for each distinct point.
fn divide_points(context: &Context, distinct: &Distinct, division: Division) -> Result<Divided> {
    let space = Space::new(context, distinct.points(), Some(distinct.weights()))?;
    let all = space.points();
    let clusters = division.clusters.clamp(1, all.count);
    let mut shelf = Shelf::new(all);
    let total = sum_of_squares(context, all);

    // Each cluster's places on the shelf, its offer, and the split that it went on to.
    let mut nodes: Vec<(Range<usize>, Option<Offer>, Option<usize>)> =
        vec![(0..all.count, None, None)];
    let (mut queue, mut gains, mut cuts) = (BinaryHeap::new(), Vec::new(), Vec::new());
    let progress = context.counter(all.count * (clusters.ilog2() as usize + 2));
    while gains.len() + 1 < clusters {
        let (points, newest) = (shelf.points(all), nodes.len().saturating_sub(2)..nodes.len());
        let size: usize = nodes[newest.clone()].iter().map(|node| node.0.len()).sum();
        context.try_chunks(
            &mut nodes[newest.clone()],
            if size < 32 { 2 } else { 1 },
            |_, nodes| {
                nodes.iter_mut().try_for_each(|(places, best, _)| {
                    let stream = (places.start as u64) << 32 | places.end as u64;
                    let random = &mut Random::new(division.seed, stream);
                    *best = offer(context, points.slice(places.clone()), division.starts, random)?;
                    Ok(())
                })
            },
        )?;
        progress.add(size);
        queue.extend(newest.filter_map(|at| Some((nodes[at].1.as_ref()?.gain.to_bits(), !at))));

        let Some((_, key)) = queue.pop() else { break };
        let (places, best, step) = &mut nodes[!key];
        let Offer { gain, sides } = best.take().expect("only clusters with an offer are queued");
        let (places, middle) = (places.clone(), shelf.separate(places.start, &sides));
        *step = Some(gains.len());
        nodes.extend([places.start..middle, middle..places.end].map(|part| (part, None, None)));
        gains.push(gain);
        cuts.push(middle);
    }

    let mut leaf_at = vec![0; all.count];
    cuts.iter().for_each(|&place| leaf_at[place] = 1);
    (1..all.count).for_each(|place| leaf_at[place] += leaf_at[place - 1]);
    let mut leaves = vec![0; all.count];
    shelf.order.iter().zip(&leaf_at).for_each(|(&point, &leaf)| leaves[point as usize] = leaf);
    let number = |at: usize| match &nodes[at] {
        (_, _, Some(step)) => (2 * gains.len() - step) as u32,
        (places, ..) => leaf_at[places.start],
    };
    let heights: Vec<f64> =
        gains.iter().map(|gain| space.length(space.weight(2.0 * gain).sqrt())).collect();
    if heights.iter().any(|height| !height.is_finite()) {
        return Err(Error::overflow());
    }
    Ok(Divided {
        leaves,
        boundaries: cuts.iter().map(|&place| leaf_at[place]).collect(),
        children: (0..gains.len()).map(|step| [1, 2].map(|side| number(2 * step + side))).collect(),
        heights,
        shares: gains.iter().map(|gain| gain / total).collect(),
        distinct_rows: all.count,
    })
}

fn offer(
    context: &Context,
    points: Points,
    starts: usize,
    random: &mut Random,
) -> Result<Option<Offer>> {
    if points.count < 2 {
        return Ok(None);
    }
    let start = bisect(context, points, starts.max(1), random)?;
    let limits = if points.count <= FINISHED_POINTS { FINISH } else { NEARLY };
    let (mut sides, mut centers) = match descend(context, points, start, limits) {
        Ok(end) => (end.labels, end.centers),
        // The points differ by so little that the squares of their distances vanish.
        Err(Error::Input(_)) => {
            let sides = (0..points.count).map(|point| u32::from(2 * point >= points.count));
            (sides.collect(), Centers::zeros(2, points.dims))
        }
        Err(error) => return Err(error),
    };
    let (mut weights, mut least) = ([0.0; 2], 0);
    for (point, &side) in sides.iter().enumerate() {
        weights[side as usize] += points.weight(point);
        if points.get(point) < points.get(least) {
            least = point;
        }
    }
    if points.count > FINISHED_POINTS {
        let mut sums = Sums::new(points, 2);
        dispatch!(context.level(), simd => for (point, &side) in sides.iter().enumerate() {
            sums.transfer(simd, points, point, u32::MAX, side);
        });
        (0..2).for_each(|side| sums.write_mean(side, &mut centers));
    }
    let left = sides[least];
    sides.iter_mut().for_each(|side| *side ^= left);
    let gain = centers.square(0, &centers, 1) * weights[0] * weights[1] / (weights[0] + weights[1]);
    Ok(Some(Offer { gain, sides }))
}

fn sum_of_squares(context: &Context, points: Points) -> f64 {
    let (mean, mut sum) = (mean(context, points).0, 0.0);
    dispatch!(context.level(), simd => for point in 0..points.count {
        sum += points.weight(point) * points.square(simd, point, mean.vectors(0));
    });
    sum
}

/// The points, moved about so that each cluster's are together and still in hash order.
struct Shelf {
    values: Vec<f64>,
    weights: Vec<f64>,
    order: Vec<u32>,
    dims: usize,
    spare: Vec<f64>,
}

impl Shelf {
    fn new(points: Points) -> Self {
        Self {
            values: points.values().to_vec(),
            weights: (0..points.count).map(|point| points.weight(point)).collect(),
            order: (0..points.count as u32).collect(),
            dims: points.dims,
            spare: Vec::new(),
        }
    }

    fn points<'a>(&'a self, all: Points<'a>) -> Points<'a> {
        all.like(&self.values, Some(&self.weights))
    }

    /// Brings the left side's points forward, and returns where the right side's begin.
    fn separate(&mut self, start: usize, sides: &[u32]) -> usize {
        separate(&mut self.values[start * self.dims..], self.dims, sides, &mut self.spare);
        separate(&mut self.weights[start..], 1, sides, &mut self.spare);
        start + separate(&mut self.order[start..], 1, sides, &mut Vec::new())
    }
}

#[inline(always)]
fn separate<T: Copy>(items: &mut [T], width: usize, sides: &[u32], spare: &mut Vec<T>) -> usize {
    let mut kept = 0;
    spare.clear();
    for (at, &side) in sides.iter().enumerate() {
        let item = at * width..(at + 1) * width;
        if side == 0 {
            items.copy_within(item, kept * width);
            kept += 1;
        } else {
            spare.extend_from_slice(&items[item]);
        }
    }
    items[kept * width..][..spare.len()].copy_from_slice(spare);
    kept
}
