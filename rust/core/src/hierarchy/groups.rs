//! Average, complete, weighted and Ward linkage from any distances, with a small matrix.
//!
//! Each point first lists its nearest neighbors. While clusters are small, a cost is quickly pooled
//! from their members' distances, and the lists prove which clusters are mutual neighbors. That
//! leaves about half of them, which become the points of the next stage. Their distances are pooled
//! as they are needed until a matrix of them is small, and every pass reads memory in order.

use super::forest::Forest;
use super::matrix::Matrix;
use super::method::Method;
use super::nearest::{index_of, list_all_pairs};
use super::pooling::{check_matrix_fits, pool_given, stored};
use super::rounds::{Reducible, merge_listed};
use super::shortlist::Shortlists;
use crate::Result;
use crate::distance::{Member, Pool, Source, condensed};
use crate::neighbors::{Index, Scope};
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

const LIST_WIDTH: usize = 16;

/// Merges all the source's points, which are in the forest's slots.
pub fn merge_in_groups(
    context: &Context,
    source: &Source,
    method: Method,
    weights: &[f64],
    forest: &mut Forest,
) -> Result<()> {
    let points: Vec<Mass> = weights.iter().map(|&weight| Mass { weight, variance: 0.0 }).collect();
    let values = source.pairs().map_or(0, |pairs| pairs.count() * pairs.dims());
    // A smaller table only comes this way when forced to, and is then to go through its stages.
    let direct = if points.len() > DIRECT_POINTS { DIRECT_POINTS } else { points.len() / 4 + 1 };
    let stages = Stages { context, method, direct, most_stored: STORED_PER_VALUE * values };
    stages.merge(source, &points, forest, false)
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
}

impl Stages<'_> {
    fn merge(
        self,
        source: &Source,
        points: &[Mass],
        forest: &mut Forest,
        is_stalled: bool,
    ) -> Result<()> {
        let (context, count) = (self.context, source.count());
        let is_last = is_stalled || count <= self.direct;
        if source.is_given() && is_last {
            return self.merge_on_matrix(source, points, forest);
        }
        let index =
            if is_last || self.is_weighted(points) { None } else { index_of(context, source)? };
        let is_small = index.is_none() && condensed::len(count) <= self.most_stored;
        if !source.is_given() && (is_last || (is_small && check_matrix_fits(count).is_ok())) {
            let matrix = context.phase(0.0..0.6, || stored(context, source))?;
            return context.phase(0.6..1.0, || self.merge_stored(matrix, points, forest, is_last));
        }

        let (index, places) = index.unzip();
        let places = places.unwrap_or_else(|| (0..count as u32).collect());
        // With an index, the points move into its slots, where neighbors are close in memory.
        let moved = index.as_ref().and_then(|_| source.reordered(&places));
        let source = moved.as_ref().unwrap_or(source);
        let mut groups =
            Groups::new(source, self.method, places.iter().map(|&at| points[at as usize]));
        forest.rearrange(&places);
        let lists = context.phase(0.0..0.3, || self.first_lists(&groups, index, forest))?;
        context.phase(0.3..0.3, || merge_listed(context, &mut groups, forest, lists))?;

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
        let is_stalled = left.len() as f64 > POOR_REDUCTION * count as f64;
        let merged = match source.pooled(groups.pool, &members) {
            Some(pooled) => {
                context.phase(0.3..1.0, || self.merge(&pooled, &points, forest, is_stalled))
            }
            None => {
                let matrix = context
                    .phase(0.3..0.7, || pool_given(context, source, groups.pool, &members))?;
                context.phase(0.7..1.0, || self.merge_stored(matrix, &points, forest, is_stalled))
            }
        };
        merged.map_err(|error| error.renumbered(|at| places[members[at][0].0 as usize] as usize))
    }

    fn merge_stored(
        self,
        mut matrix: Doubles,
        points: &[Mass],
        forest: &mut Forest,
        is_stalled: bool,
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
        self.merge(&Source::given(self.context.level(), &matrix)?, &points, forest, is_stalled)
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

    /// Whether the points' costs differ from their distances.
    fn is_weighted(self, points: &[Mass]) -> bool {
        self.method == Method::Ward && points.iter().any(|point| point.weight != 1.0)
    }

    fn first_lists(
        self,
        groups: &Groups,
        index: Option<Index>,
        forest: &Forest,
    ) -> Result<Shortlists> {
        let Groups { source, masses, .. } = groups;
        let Some(index) = index else {
            let is_weighted = self.is_weighted(masses);
            return list_all_pairs(
                self.context,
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
            );
        };
        let mut lists = Shortlists::new(masses.len(), LIST_WIDTH, f64::INFINITY);
        let slots: Vec<u32> = (0..masses.len() as u32).collect();
        let measure = |slot, others: &[u32], costs: &mut [f64]| groups.costs(slot, others, costs);
        lists.search(self.context, &index, &Scope::All, forest, &slots, measure)?;
        Ok(lists)
    }
}

/// Clusters as lists of points. Slots are numbered as the source's points are.
struct Groups<'a> {
    source: &'a Source<'a>,
    method: Method,
    pool: Pool,
    members: Vec<Vec<Member>>,
    masses: Vec<Mass>,
}

impl<'a> Groups<'a> {
    fn new(source: &'a Source, method: Method, points: impl Iterator<Item = Mass>) -> Self {
        Self {
            source,
            method,
            pool: if method == Method::Complete { Pool::Largest } else { Pool::Mean },
            members: (0..source.count() as u32).map(|point| vec![(point, 1.0)]).collect(),
            masses: points.collect(),
        }
    }
}

impl Reducible for Groups<'_> {
    fn steps_per_cost(&self) -> usize {
        8 * (self.source.pairs().map_or(0, |pairs| pairs.dims()) + 32)
    }

    fn weight(&self, slot: u32) -> f64 {
        self.masses[slot as usize].weight
    }

    fn cost(&self, a: u32, b: u32) -> f64 {
        let (a, b) = (a as usize, b as usize);
        let pooled = self.source.pool(self.pool, &self.members[a], &self.members[b]);
        match self.method {
            Method::Ward => self.masses[a].ward_cost(self.masses[b], pooled),
            _ => pooled,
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
