//! Average, complete, weighted and Ward linkage from any distances, with a small matrix.
//!
//! Each point first lists its nearest neighbors. While clusters are small, a cost is quickly pooled
//! from their members' distances, and the lists prove which clusters are mutual neighbors. That
//! leaves about half of them, which become the points of the next stage. Their distances are pooled
//! as they are needed until a matrix of them is small, and every pass reads memory in order.
//!
//! The lists take a pass over all pairs, unless the rows are Euclidean. Then an index gives the first
//! stage's. Later lists hold [`Bounds`], and a cost is pooled only when it comes to a list's head.

use super::bounds::Bounds;
use super::forest::Forest;
use super::matrix::Matrix;
use super::method::Method;
use super::nearest::{index_of, list_all_pairs};
use super::pooling::{check_matrix_fits, pool_given, stored};
use super::rounds::{MAX_WIDTH, Reducible, merge_listed};
use super::shortlist::{self, Entry, Shortlists};
use crate::Result;
use crate::distance::{Member, Pool, Source, condensed};
use crate::neighbors::Index;
use crate::runtime::{Context, Doubles};

/// Pooling a cost takes the product of two sizes, so larger clusters wait for the next stage.
const MAX_MEMBERS: usize = 24;

/// Up to this many points are quickest to merge on their matrix.
pub const DIRECT_POINTS: usize = 1000;

/// Distances are stored once there are this many or fewer for each value in the table. Until then
/// another pass over the table costs about what fresh memory would.
const STORED_PER_VALUE: usize = 64;

/// If a stage leaves a larger share of its points, another would not pay.
const POOR_REDUCTION: f64 = 0.8;

/// The same for a stage with bounds, which grow weaker as the groups grow.
const WEAK_BOUNDS: f64 = 0.7;

/// With bounds, a point takes about as long as this many poolings of its size in a pass over all.
const POOLINGS_PER_POINT: usize = 256;

const LIST_WIDTH: usize = 16;

/// How a stage finds its merges. One that finds few hands over to the next of these.
#[derive(Clone, Copy, PartialEq)]
enum Way {
    Bounds,
    AllPairs,
    Matrix,
}

/// Merges all the source's points, which are in the forest's slots.
pub fn merge_in_groups(
    context: &Context,
    source: &Source,
    method: Method,
    weights: &[f64],
    forest: &mut Forest,
) -> Result<()> {
    let points: Vec<Mass> = weights.iter().map(|&weight| Mass { weight, variance: 0.0 }).collect();
    let (count, dims) = (points.len(), source.pairs().map_or(0, |pairs| pairs.dims()));
    // A smaller table only comes this way when forced to, and is then to go through its stages.
    let (direct, most_stored, most_within) = match count > DIRECT_POINTS {
        true => {
            (DIRECT_POINTS, STORED_PER_VALUE * count * dims, count * count / POOLINGS_PER_POINT)
        }
        false => (count / 4 + 1, count * dims, usize::MAX),
    };
    let stages = Stages { context, method, direct, most_stored, most_within };
    stages.merge(source, &points, forest, Way::Bounds)
}

/// What a stage knows of a cluster, beside its distances.
#[derive(Clone, Copy)]
struct Mass {
    weight: f64,
    /// For Ward: the mean squared distance from a row to the center.
    variance: f64,
}

impl Mass {
    /// The mean square between two clusters' rows is that between the centers plus both variances.
    #[inline(always)]
    fn between_centers(self, other: Self, mean_square: f64) -> f64 {
        (mean_square - (self.variance + other.variance)).max(0.0)
    }

    #[inline(always)]
    fn ward_cost(self, other: Self, mean_square: f64) -> f64 {
        self.between_centers(other, mean_square)
            * Method::Ward.first_factor(self.weight, other.weight)
    }
}

#[derive(Clone, Copy)]
struct Stages<'a> {
    context: &'a Context,
    method: Method,
    /// Up to this many points are merged on their matrix.
    direct: usize,
    most_stored: usize,
    /// Bounds are used while the squares of the points' numbers of rows add up to no more.
    most_within: usize,
}

impl Stages<'_> {
    fn merge(self, source: &Source, points: &[Mass], forest: &mut Forest, way: Way) -> Result<()> {
        let (context, count) = (self.context, source.count());
        let way = if count <= self.direct { Way::Matrix } else { way };
        if source.is_given() && way == Way::Matrix {
            return self.merge_on_matrix(source, points, forest);
        }
        let is_small =
            condensed::len(count) <= self.most_stored && check_matrix_fits(count).is_ok();
        let pool = if self.method == Method::Complete { Pool::Largest } else { Pool::Mean };
        let within: usize = (0..count).map(|point| source.size(point).pow(2)).sum();
        let are_sharp = source.euclidean_rows().is_some_and(|rows| Bounds::are_sharp(rows, forest));
        let bounds_pay =
            source.pairs().is_some() || (!is_small && are_sharp && within <= self.most_within);
        let indexed = match way == Way::Bounds && bounds_pay {
            true => index_of(context, source, pool == Pool::Largest)?,
            false => None,
        };
        if !source.is_given() && (way == Way::Matrix || (is_small && indexed.is_none())) {
            let matrix = context.phase(0.0..0.6, || stored(context, source))?;
            return context.phase(0.6..1.0, || self.merge_stored(matrix, points, forest, way));
        }

        let (index, places) = indexed.unzip();
        let places = places.unwrap_or_else(|| (0..count as u32).collect());
        // Single rows move into the index's slots, where neighbors are close in memory.
        let moved = index.as_ref().and_then(|_| source.reordered(&places));
        let source = moved.as_ref().unwrap_or(source);
        let alone = |(slot, &point)| vec![(if moved.is_some() { slot } else { point }, 1.0)];
        let mut groups = Groups {
            source,
            method: self.method,
            pool,
            bounds: None,
            members: (0..).zip(&places).map(alone).collect(),
            masses: places.iter().map(|&point| points[point as usize]).collect(),
        };
        forest.rearrange(&places);
        let lists = context.phase(0.0..0.2, || self.first_lists(&mut groups, index, forest))?;
        context.phase(0.2..0.2, || merge_listed(context, &mut groups, forest, lists))?;
        let was_bounded = groups.bounds.take().is_some();

        let mut left: Vec<u32> = forest.live().collect();
        if !source.is_given() {
            let size = |&(point, _): &Member| source.size(point as usize);
            left.sort_by_cached_key(|&slot| {
                groups.members[slot as usize].iter().map(size).sum::<usize>()
            });
        }
        forest.rearrange(&left);
        let members: Vec<&[Member]> =
            left.iter().map(|&slot| &groups.members[slot as usize][..]).collect();
        let points: Vec<Mass> = left.iter().map(|&slot| groups.masses[slot as usize]).collect();
        let way = match left.len() as f64 / count as f64 {
            kept if kept > WEAK_BOUNDS && was_bounded => Way::AllPairs,
            kept if kept > POOR_REDUCTION => Way::Matrix,
            _ => way,
        };
        let merged = match source.pooled(pool, &members) {
            Some(pooled) => context.phase(0.2..1.0, || self.merge(&pooled, &points, forest, way)),
            None => {
                let matrix =
                    context.phase(0.2..0.7, || pool_given(context, source, pool, &members))?;
                context.phase(0.7..1.0, || self.merge_stored(matrix, &points, forest, way))
            }
        };
        merged.map_err(|error| error.renumbered(|at| places[left[at] as usize] as usize))
    }

    fn merge_stored(
        self,
        mut matrix: Doubles,
        points: &[Mass],
        forest: &mut Forest,
        way: Way,
    ) -> Result<()> {
        let mut points = points.to_vec();
        if points.iter().any(|point| point.variance > 0.0) {
            let rows = &mut condensed::rows_mut(&mut matrix, points.len());
            self.context.for_chunks(rows, 16, |start, lines| {
                for (line, row) in lines.iter_mut().zip(start..) {
                    for (square, &other) in line.iter_mut().zip(&points[row + 1..]) {
                        *square = points[row].between_centers(other, *square);
                    }
                }
            })?;
            points.iter_mut().for_each(|point| point.variance = 0.0);
        }
        self.merge(&Source::given(self.context.level(), &matrix)?, &points, forest, way)
    }

    /// The points' variances must be zero.
    fn merge_on_matrix(self, source: &Source, points: &[Mass], forest: &mut Forest) -> Result<()> {
        let weights: Vec<f64> = points.iter().map(|point| point.weight).collect();
        let matrix = Matrix::new(self.context, source, self.method, &weights)?;
        match points.len() <= self.direct {
            true => matrix.merge_stepwise(forest),
            false => matrix.merge_in_rounds(forest),
        }
    }

    fn first_lists(
        self,
        groups: &mut Groups,
        index: Option<Index>,
        forest: &Forest,
    ) -> Result<Shortlists> {
        let (context, source, masses) = (self.context, groups.source, &groups.masses);
        if let Some((index, rows)) = index.zip(source.euclidean_rows()) {
            if source.pairs().is_none() {
                // A group's nearest can be far down the list of its bounds.
                return groups
                    .bounds
                    .insert(Bounds::new(index, rows))
                    .lists(context, forest, MAX_WIDTH);
            }
            let measure = |slot, others: &[u32], costs: &mut [f64]| {
                groups.costs(slot, others, f64::INFINITY, costs)
            };
            return Shortlists::of_all(context, &index, forest, LIST_WIDTH, measure);
        }
        let is_weighted =
            self.method == Method::Ward && masses.iter().any(|point| point.weight != 1.0);
        list_all_pairs(
            context,
            source,
            forest,
            LIST_WIDTH,
            #[inline(always)]
            |row, first, costs| {
                if is_weighted {
                    for (cost, &other) in costs.iter_mut().zip(&masses[first..]) {
                        *cost = masses[row].ward_cost(other, *cost);
                    }
                }
            },
        )
    }
}

/// Clusters as lists of the source's points.
struct Groups<'a> {
    source: &'a Source<'a>,
    method: Method,
    pool: Pool,
    bounds: Option<Bounds<'a>>,
    members: Vec<Vec<Member>>,
    masses: Vec<Mass>,
}

impl Groups<'_> {
    fn costs(&self, slot: u32, others: &[u32], limit: f64, costs: &mut [f64]) {
        costs
            .iter_mut()
            .zip(others)
            .for_each(|(cost, &other)| *cost = self.cost(slot, other, limit));
    }
}

impl Reducible for Groups<'_> {
    fn steps_per_cost(&self) -> usize {
        8 * (self.source.pairs().map_or(0, |pairs| pairs.dims()) + 32)
    }

    fn weight(&self, slot: u32) -> f64 {
        self.masses[slot as usize].weight
    }

    fn cost(&self, a: u32, b: u32, limit: f64) -> f64 {
        let (a, b) = (a as usize, b as usize);
        let limit = if self.method == Method::Ward { f64::INFINITY } else { limit };
        let pooled = self.source.pool(self.pool, [&self.members[a], &self.members[b]], limit);
        match self.method {
            Method::Ward => self.masses[a].ward_cost(self.masses[b], pooled),
            _ => pooled,
        }
    }

    fn list(
        &self,
        context: &Context,
        forest: &Forest,
        slot: u32,
        others: &[u32],
        list: &mut [Entry],
    ) {
        let floor = list[0].cost;
        let measure = |others: &[u32], costs: &mut [f64]| match &self.bounds {
            Some(bounds) => bounds.write(slot, others, costs),
            None => self.costs(slot, others, floor, costs),
        };
        shortlist::fill(context.level(), list, forest, (slot, others), measure);
        if self.bounds.is_some() {
            list.iter_mut().for_each(|entry| *entry = entry.at_least(entry.cost));
        }
    }

    fn merged_floor(&self, [a, b]: [u32; 2], floors: [f64; 2], cost: f64) -> f64 {
        if self.members[a as usize].len() + self.members[b as usize].len() > MAX_MEMBERS {
            return 0.0;
        }
        self.method.merged_floor([self.weight(a), self.weight(b)], floors, cost)
    }

    fn merge(&mut self, kept: u32, absorbed: u32, cost: f64) -> Result<()> {
        let (kept, absorbed) = (kept as usize, absorbed as usize);
        let (a, b) = (self.masses[kept], self.masses[absorbed]);
        let shares = [self.method.share(b.weight, a.weight), self.method.share(a.weight, b.weight)];
        if let Some(bounds) = &mut self.bounds {
            bounds.merge(kept as u32, absorbed as u32, shares[1]);
        }
        let joining = std::mem::take(&mut self.members[absorbed]);
        let members = &mut self.members[kept];
        members.iter_mut().for_each(|member| member.1 *= shares[0]);
        members.extend(joining.into_iter().map(|(point, own)| (point, own * shares[1])));
        let weight = a.weight + b.weight;
        let variance = shares[0] * a.variance + shares[1] * b.variance + cost / (2.0 * weight);
        self.masses[kept] =
            Mass { weight, variance: if self.method == Method::Ward { variance } else { 0.0 } };
        Ok(())
    }
}
