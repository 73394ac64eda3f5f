//! Average, complete, weighted and Ward linkage from any distances, with a small matrix.
//!
//! Each point first lists its nearest neighbors. While clusters are small, a cost is quickly pooled
//! from their members' distances, and the lists prove which clusters are mutual neighbors. That
//! leaves a fraction of the clusters, and only they need a matrix, which one more pass fills.

use super::forest::{Forest, Merge};
use super::matrix::Matrix;
use super::method::{Cluster, Method};
use super::nearest::{index_of, list_all_pairs};
use super::pooling::{Grouping, Pool};
use super::rounds::{Reducible, agglomerate, merge_listed};
use super::shortlist::{self, Shortlists};
use crate::Result;
use crate::distance::Source;
use crate::neighbors::Scope;
use crate::runtime::Context;

/// Pooling a cost takes the product of two sizes, so larger clusters wait for the matrix.
const MAX_MEMBERS: usize = 24;

/// Up to this many points, or this many for each column, go straight into a matrix: it is quicker,
/// or takes no more memory than a few copies of the table.
const DIRECT_POINTS: usize = 400;
const DIRECT_POINTS_PER_COLUMN: usize = 16;

/// About the best reduction that the lists achieve, for refusing a hopeless job at once.
const BEST_REDUCTION: usize = 8;

const MATRIX_LIST_WIDTH: usize = 5;

/// Merges all the points. `order[point]` is where each is in the source.
pub fn merge_in_groups(
    context: &Context,
    source: &Source,
    method: Method,
    order: &[u32],
    weights: &[f64],
) -> Result<Vec<Merge>> {
    let (count, dims) = (source.count(), source.pairs().map_or(1, |pairs| pairs.dims()));
    let (mut matrix, mut forest) = if count <= DIRECT_POINTS.max(DIRECT_POINTS_PER_COLUMN * dims) {
        let matrix = context
            .phase(0.0..0.7, || Matrix::of_points(context, source, method, order, weights))?;
        (matrix, Forest::new((0..count as u32).collect()))
    } else {
        Matrix::check_size(count / BEST_REDUCTION)?;
        reduce(context, source, method, order, weights)?
    };
    context
        .phase(0.8..1.0, || agglomerate(context, &mut matrix, &mut forest, MATRIX_LIST_WIDTH))?;
    Ok(forest.merges)
}

/// Makes the merges that the first lists allow, and pools a matrix of the clusters that are left.
fn reduce<'a>(
    context: &'a Context,
    source: &Source,
    method: Method,
    order: &[u32],
    weights: &[f64],
) -> Result<(Matrix<'a>, Forest)> {
    let count = source.count();
    let is_weighted = method == Method::Ward && weights.iter().any(|&weight| weight != 1.0);
    let index = if is_weighted { None } else { index_of(context, source)? };
    let mut points = vec![0; count];
    order.iter().zip(0..).for_each(|(&place, point)| points[place as usize] = point);

    // With an index, the points move into its slots, where neighbors are close in memory.
    let moved = index.as_ref().and_then(|(_, places)| source.reordered(places));
    if let Some((_, places)) = &index {
        points = places.iter().map(|&place| points[place as usize]).collect();
    }
    let weights: Vec<f64> = points.iter().map(|&point| weights[point as usize]).collect();
    let mut groups = Groups::new(moved.as_ref().unwrap_or(source), method, &weights);
    let mut forest = Forest::new(points);

    let width = crate::knob("GW", 16);
    let t0 = std::time::Instant::now();
    let lists = context.phase(0.0..0.3, || match &index {
        Some((index, _)) => {
            let mut lists = Shortlists::new(count, width, f64::INFINITY);
            let slots: Vec<u32> = (0..count as u32).collect();
            let offer =
                |list: &mut _, a, b| shortlist::offer(list, &forest, a, b, groups.cost(a, b));
            index.search(context, &Scope::All, &slots, width, &mut lists.entries, offer)?;
            Ok(lists)
        }
        None => list_all_pairs(
            context,
            source,
            &forest,
            width,
            #[inline(always)]
            |row, first, costs| {
                if is_weighted {
                    for (cost, &other) in costs.iter_mut().zip(&weights[first..]) {
                        *cost *= method.first_factor(weights[row], other);
                    }
                }
            },
        ),
    })?;
    let places = index.map(|(_, places)| places);
    let t1 = t0.elapsed();
    merge_listed(context, &mut groups, &mut forest, lists)?;
    let t2 = t0.elapsed();

    let survivors = forest.compact();
    let matrix = context.phase(0.3..0.8, || groups.into_matrix(context, &survivors));
    if crate::knob("STATS", 0) > 0 {
        eprintln!(
            "m={} lists {t1:.1?} merge {:.1?} pool {:.1?}",
            survivors.len(),
            t2 - t1,
            t0.elapsed() - t2
        );
    }
    let place = |slot: usize| places.as_ref().map_or(slot, |places| places[slot] as usize);
    Ok((matrix.map_err(|error| error.renumbered(place))?, forest))
}

/// Clusters as lists of points. Slots are numbered as the source's points are.
struct Groups<'a> {
    source: &'a Source<'a>,
    method: Method,
    groups: Vec<Group>,
}

struct Group {
    /// Each point, with its share in the group's mean distances.
    members: Vec<(u32, f64)>,
    weight: f64,
    /// For Ward: the mean squared distance from a member to the center.
    variance: f64,
}

impl<'a> Groups<'a> {
    fn new(source: &'a Source, method: Method, weights: &[f64]) -> Self {
        let alone = |(&weight, point)| Group { members: vec![(point, 1.0)], weight, variance: 0.0 };
        Self { source, method, groups: weights.iter().zip(0..).map(alone).collect() }
    }

    /// The cost between two groups, from their pooled distance.
    #[inline]
    fn cost_from(&self, pooled: f64, a: &Group, b: &Group) -> f64 {
        if self.method != Method::Ward {
            return pooled;
        }
        // The mean square between members is the square between centers plus both variances.
        let square = (pooled - (a.variance + b.variance)).max(0.0);
        square * self.method.first_factor(a.weight, b.weight)
    }

    fn into_matrix<'c>(self, context: &'c Context, slots: &[u32]) -> Result<Matrix<'c>> {
        let groups: Vec<&Group> = slots.iter().map(|&slot| &self.groups[slot as usize]).collect();
        let mut grouping = Grouping::default();
        groups.iter().for_each(|group| grouping.push(group.members.iter().copied()));
        let clusters = groups.iter().map(|group| Cluster { weight: group.weight, cost: 0.0 });
        let mut matrix =
            Matrix::pooled(context, self.source, self.method, &grouping, clusters.collect())?;
        if self.method == Method::Ward {
            matrix.adjust(|a, b, pooled| self.cost_from(pooled, groups[a], groups[b]))?;
        }
        Ok(matrix)
    }
}

impl Reducible for Groups<'_> {
    fn steps_per_cost(&self) -> usize {
        8 * (self.source.pairs().map_or(0, |pairs| pairs.dims()) + 32)
    }

    fn weight(&self, slot: u32) -> f64 {
        self.groups[slot as usize].weight
    }

    fn cost(&self, a: u32, b: u32) -> f64 {
        let (a, b) = (&self.groups[a as usize], &self.groups[b as usize]);
        let mut pooled = 0.0;
        let pool = Pool::of(self.method);
        for &(x, x_share) in &a.members {
            for &(y, y_share) in &b.members {
                pooled = pool.add(
                    pooled,
                    self.source.distance(x as usize, y as usize),
                    x_share * y_share,
                );
            }
        }
        self.cost_from(pooled, a, b)
    }

    fn merged_floor(&self, [a, b]: [u32; 2], floors: [f64; 2], cost: f64) -> f64 {
        let (a, b) = (&self.groups[a as usize], &self.groups[b as usize]);
        if a.members.len() + b.members.len() > MAX_MEMBERS {
            return 0.0;
        }
        self.method.merged_floor([a.weight, b.weight], floors, cost)
    }

    fn merge(&mut self, kept: u32, absorbed: u32, cost: f64) -> Result<()> {
        let slots = [kept as usize, absorbed as usize];
        let [kept, absorbed] = self.groups.get_disjoint_mut(slots).expect("two slots");
        let share = self.method.share(kept.weight, absorbed.weight);
        let kept_share = self.method.share(absorbed.weight, kept.weight);
        kept.members.iter_mut().for_each(|member| member.1 *= kept_share);
        let joining = std::mem::take(&mut absorbed.members);
        kept.members.extend(joining.into_iter().map(|(point, own)| (point, own * share)));
        kept.weight += absorbed.weight;
        kept.variance =
            kept_share * kept.variance + share * absorbed.variance + cost / (2.0 * kept.weight);
        Ok(())
    }
}
