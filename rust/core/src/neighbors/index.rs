//! A tree of bounds over the live centroids, with their coordinates packed for the search.
//!
//! Points move and leave in place, and bounds only ever grow. That keeps updates cheap, and the
//! index is built afresh each time half of its points have left.

use fearless_simd::dispatch;

use super::centroids::Centroids;
use super::node::{Body, NONE, Node};
use super::partition::{Group, Partition};
use crate::Result;
use crate::distance::Rows;
use crate::distance::scaling::{MAGNITUDE, Scaling, power_of_two};
use crate::runtime::Context;

/// Brings coordinates below 2^21, so that squares times weights fit in single precision.
pub(super) const SCALE: f64 = power_of_two(20 - MAGNITUDE);

/// What the points' costs depend on, beside their squared distances.
#[derive(Clone, Copy)]
pub enum Bodies<'a> {
    /// Nothing.
    Points,
    /// A square is divided by the sum of the inverses of these weights, which are at least 1.
    Weighted(&'a [f64]),
    /// Both of these variances are added, which gives the mean square between two clusters' rows.
    Spread(&'a [f64]),
}

/// Points in numbered slots, ready to be searched.
pub struct Index {
    centroids: Centroids,
    /// Each slot's weight, at least 1. Without them, a cost ranks pairs as their distance does.
    weights: Option<Vec<f64>>,
    /// Each slot's mean square from its center to its rows, if that adds to its squared distances.
    variances: Option<Vec<f64>>,
    /// A typical point. Single precision is finest around it.
    origin: Vec<f64>,
    /// In the order of [`Partition::groups`], so a node's first child comes right after it.
    pub(super) nodes: Vec<Node>,
    /// The leaf that holds each slot, and its place there.
    homes: Vec<(u32, u32)>,
    live: usize,
    built_with: usize,
    scratch: (Vec<f64>, Vec<f32>),
}

impl Index {
    /// Indexes the points, and returns the point that it put in each slot. Slots follow the
    /// partition, so that neighbors in space are neighbors in memory.
    pub fn new(context: &Context, points: Rows<f64>, bodies: Bodies) -> Result<(Self, Vec<u32>)> {
        let dims = points.columns();
        let mut scaling = Scaling::of(points)?;
        if let Bodies::Spread(variances) = bodies {
            scaling.make_room(variances.iter().copied().fold(0.0, f64::max).sqrt());
        }
        let (rough, origin) = rough_points(points, &scaling);
        let Partition { order, groups } = Partition::new(context, Rows::new(&rough, dims)?);
        drop(rough);

        let by_slot = |all: &[f64], factor: f64| {
            Some(order.iter().map(|&point| all[point as usize] * factor * factor).collect())
        };
        let (weights, variances) = match bodies {
            Bodies::Points => (None, None),
            Bodies::Weighted(weights) => (by_slot(weights, 1.0), None),
            Bodies::Spread(variances) => (None, by_slot(variances, 1.0 / scaling.unit)),
        };
        let mut index = Self {
            centroids: Centroids::new(context, points, &scaling, &order)?,
            weights,
            variances,
            origin,
            nodes: Vec::new(),
            homes: vec![(NONE, 0); order.len()],
            live: order.len(),
            built_with: 0,
            scratch: (vec![0.0; dims], vec![0.0; dims]),
        };
        index.fill(context, &(0..order.len() as u32).collect::<Vec<_>>(), &groups)?;
        Ok((index, order))
    }

    #[inline]
    fn variance(&self, slot: u32) -> f64 {
        self.variances.as_ref().map_or(0.0, |variances| variances[slot as usize])
    }

    pub fn dims(&self) -> usize {
        self.origin.len()
    }

    /// What a distance of 1 here is in the input's units.
    pub fn unit(&self) -> f64 {
        self.centroids.unit()
    }

    #[inline]
    fn weight(&self, slot: u32) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[slot as usize])
    }

    /// The same bits on every CPU, whichever slot comes first.
    #[inline(always)]
    pub fn squared_distance(&self, a: u32, b: u32) -> f64 {
        let mut square = [0.0];
        self.squared_distances(a, &[b], &mut square);
        square[0]
    }

    /// Writes the [`Self::squared_distance`] from `slot` to each of `others`.
    #[inline(always)]
    pub fn squared_distances(&self, slot: u32, others: &[u32], squares: &mut [f64]) {
        self.centroids.squared_distances(slot, others, squares);
    }

    /// The same with both variances added, if there are any.
    #[inline(always)]
    pub fn mean_squares(&self, slot: u32, others: &[u32], squares: &mut [f64]) {
        self.squared_distances(slot, others, squares);
        if let Some(variances) = &self.variances {
            for (square, &other) in squares.iter_mut().zip(others) {
                *square += variances[slot as usize] + variances[other as usize];
            }
        }
    }

    /// Builds the index again if half of its points have left.
    pub fn tidy(&mut self, context: &Context) -> Result<()> {
        if 2 * self.live > self.built_with || self.nodes.len() == 1 {
            return Ok(());
        }
        let slots: Vec<u32> = self.nodes.iter().flat_map(Node::slots).copied().collect();
        let mut rough = Vec::with_capacity(slots.len() * self.dims());
        slots.iter().for_each(|&slot| rough.extend(self.position(slot).map(|value| value as f32)));
        let Partition { mut order, groups } =
            Partition::new(context, Rows::new(&rough, self.dims())?);
        order.iter_mut().for_each(|at| *at = slots[*at as usize]);
        self.fill(context, &order, &groups)
    }

    /// Moves `kept` the given share of the way to `absorbed`, which leaves it its weight.
    pub fn merge(&mut self, kept: u32, absorbed: u32, share: f64) {
        dispatch!(self.centroids.level(), _ => self.merge_here(kept, absorbed, share));
    }

    #[inline(always)]
    fn merge_here(&mut self, kept: u32, absorbed: u32, share: f64) {
        let square = self.variances.as_ref().map(|_| self.squared_distance(kept, absorbed));
        if let Some((variances, square)) = self.variances.as_mut().zip(square) {
            let between = (1.0 - share) * square;
            let [own, joining] = [kept, absorbed].map(|slot| variances[slot as usize]);
            variances[kept as usize] = (1.0 - share) * own + share * (joining + between);
        }
        self.centroids.merge(kept, absorbed, share);
        if let Some(weights) = &mut self.weights {
            weights[kept as usize] += weights[absorbed as usize];
        }
        let (leaf, place) = self.homes[absorbed as usize];
        if let Some(moved) = self.nodes[leaf as usize].remove(place as usize) {
            self.homes[moved as usize].1 = place;
        }
        self.live -= 1;

        let (mut point, mut offset) = std::mem::take(&mut self.scratch);
        self.write_position(kept, &mut point);
        let ((mut at, place), body) = (self.homes[kept as usize], self.body(kept));
        self.nodes[at as usize].store(place as usize, &point, body, &mut offset);
        while at != NONE && self.nodes[at as usize].enclose(&point, &mut offset) {
            at = self.nodes[at as usize].parent;
        }
        self.scratch = (point, offset);
    }

    /// A slot's center in the search's coordinates.
    #[inline(always)]
    pub(super) fn position(&self, slot: u32) -> impl Iterator<Item = f64> {
        self.centroids.center(slot, &self.origin).map(|value| value * SCALE)
    }

    #[inline(always)]
    fn write_position(&self, slot: u32, point: &mut [f64]) {
        point.iter_mut().zip(self.position(slot)).for_each(|(to, from)| *to = from);
    }

    #[inline]
    pub(super) fn inverse_weight(&self, slot: u32) -> f32 {
        1.0 / self.weight(slot) as f32
    }

    #[inline]
    fn body(&self, slot: u32) -> Body {
        let variance = (self.variance(slot) * SCALE * SCALE) as f32;
        Body { inverse_weight: self.inverse_weight(slot), variance }
    }

    #[inline]
    pub(super) fn leaf_of(&self, slot: u32) -> u32 {
        self.homes[slot as usize].0
    }

    fn fill(&mut self, context: &Context, order: &[u32], groups: &[Group]) -> Result<()> {
        context.check()?;
        let mut nodes = context.map(groups.len(), 256usize.div_ceil(self.dims()), |at| {
            let Group { start, end, descendants: 1 } = groups[at] else { return Node::default() };
            let slots = &order[start as usize..end as usize];
            let mut points = vec![0.0; slots.len() * self.dims()];
            dispatch!(context.level(), _ => {
                for (point, &slot) in points.chunks_exact_mut(self.dims()).zip(slots) {
                    self.write_position(slot, point);
                }
                Node::leaf(slots, &points, |slot| self.body(slot))
            })
        })?;
        for (at, group) in groups.iter().enumerate().rev() {
            if group.descendants > 1 {
                let second = groups[at + 1].descendants as usize;
                nodes[at] = Node::around(&nodes[at + 1..at + group.descendants as usize], second);
                nodes[at].second_child = (at + 1 + second) as u32;
                (nodes[at + 1].parent, nodes[at + 1 + second].parent) = (at as u32, at as u32);
            }
            for (place, &slot) in nodes[at].slots().iter().enumerate() {
                self.homes[slot as usize] = (at as u32, place as u32);
            }
        }
        nodes[0].parent = NONE;
        (self.nodes, self.built_with) = (nodes, order.len());
        Ok(())
    }
}

/// The points in the search's coordinates, and the origin of these.
pub(super) fn rough_points(points: Rows<f64>, scaling: &Scaling) -> (Vec<f32>, Vec<f64>) {
    let origin = typical_point(points, scaling);
    let mut rough = vec![0.0; points.values().len()];
    for (rough, point) in rough.chunks_exact_mut(origin.len()).zip(points.iter()) {
        for (rough, (value, origin)) in rough.iter_mut().zip(scaling.apply(point).zip(&origin)) {
            *rough = ((value - origin) * SCALE) as f32;
        }
    }
    (rough, origin)
}

/// Each column's median over a sample, which outliers cannot drag away.
fn typical_point(points: Rows<f64>, scaling: &Scaling) -> Vec<f64> {
    let sample: Vec<&[f64]> = points.iter().step_by(points.count().div_ceil(15)).collect();
    let mut values = Vec::new();
    let median = |column: usize| {
        values.clear();
        values.extend(sample.iter().map(|point| point[column]));
        *values.select_nth_unstable_by(sample.len() / 2, f64::total_cmp).1
    };
    scaling.apply(&(0..points.columns()).map(median).collect::<Vec<_>>()).collect()
}
