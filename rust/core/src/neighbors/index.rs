//! A tree of bounds over the live centroids, with their coordinates packed for the search.
//!
//! Points move and leave in place, and bounds only ever grow. That keeps updates cheap, and the
//! index is built afresh each time half of its points have left.

use super::centroids::{MAGNITUDE, power_of_two};
use super::partition::{Group, dot};
use super::{Centroids, Partition};
use crate::Result;
use crate::distance::Rows;
use crate::runtime::Context;

/// How many points the search kernel compares with its queries at once.
pub const TILE: usize = 4;

/// Brings coordinates below 2^21, so that squares times weights fit in single precision.
pub const SCALE: f64 = power_of_two(20 - MAGNITUDE);

/// With more columns than this a box rules out too little, and balls are used instead.
const BOX_MAX_DIMS: usize = 24;

const NONE: u32 = u32::MAX;

pub struct Index {
    pub(super) dims: usize,
    /// A typical point. Single precision is finest around it.
    pub(super) origin: Vec<f64>,
    /// In the order of [`Partition::groups`], so a node's first child comes right after it.
    pub(super) nodes: Vec<Node>,
    /// The leaf that holds each slot, and its place there. `NONE` once it has left.
    pub(super) homes: Vec<(u32, u32)>,
    live: usize,
    built_with: usize,
}

#[derive(Default)]
pub(super) struct Node {
    parent: u32,
    /// Zero in a leaf.
    pub second_child: u32,
    /// At least the inverse weight of every point inside.
    pub inverse_weight: f32,
    pub center: Vec<f32>,
    /// No point inside is farther from the center. Not kept for inner nodes that have a box.
    pub radius: f32,
    /// Each column's least and greatest value. Empty if balls are used.
    pub bounds: Vec<[f32; 2]>,
    /// A leaf's slots, padded with `NONE` to whole tiles.
    pub slots: Vec<u32>,
    len: usize,
    /// For each tile, `dims` rows of -2 times the offset from the center, a row of squared
    /// offsets, and a row of inverse weights. A padding's squared offset is infinite.
    pub tiles: Vec<[f32; TILE]>,
}

impl Index {
    /// Indexes every slot. The slots must already be in the partition's order.
    pub fn new(context: &Context, centroids: &Centroids, groups: &[Group]) -> Result<Self> {
        let slots: Vec<u32> = (0..centroids.slots() as u32).collect();
        let mut index = Self {
            dims: centroids.dims(),
            origin: typical_point(centroids),
            nodes: Vec::new(),
            homes: vec![(NONE, 0); slots.len()],
            live: slots.len(),
            built_with: 0,
        };
        index.fill(context, centroids, &slots, groups)?;
        Ok(index)
    }

    /// Builds the index again if half of its points have left.
    pub fn tidy(&mut self, context: &Context, centroids: &Centroids) -> Result<()> {
        if self.live * 100 > self.built_with * crate::knob("REBUILD", 50) || self.nodes.len() == 1 {
            return Ok(());
        }
        let slots: Vec<u32> =
            self.nodes.iter().flat_map(|node| &node.slots[..node.len]).copied().collect();
        let mut points = Vec::with_capacity(slots.len() * self.dims);
        for &slot in &slots {
            points.extend(self.position(centroids, slot).map(|value| value as f32));
        }
        let Partition { mut order, groups } =
            Partition::new(context, Rows::new(&points, self.dims)?);
        order.iter_mut().for_each(|at| *at = slots[*at as usize]);
        self.fill(context, centroids, &order, &groups)
    }

    /// Records that `absorbed` has left, and that `kept` has moved and gained weight.
    pub fn merge(&mut self, centroids: &Centroids, kept: u32, absorbed: u32) {
        let (leaf, place) = std::mem::replace(&mut self.homes[absorbed as usize], (NONE, 0));
        if let Some(moved) = self.nodes[leaf as usize].remove(place as usize) {
            self.homes[moved as usize].1 = place;
        }
        self.live -= 1;

        let (mut at, place) = self.homes[kept as usize];
        let point: Vec<f64> = self.position(centroids, kept).collect();
        let mut scratch = vec![0.0; self.dims];
        self.nodes[at as usize].store(place as usize, &point, centroids.weight(kept), &mut scratch);
        while at != NONE && self.nodes[at as usize].enclose(&point, &mut scratch) {
            at = self.nodes[at as usize].parent;
        }
    }

    /// A slot's center in the index's own coordinates.
    #[inline]
    pub(super) fn position(&self, centroids: &Centroids, slot: u32) -> impl Iterator<Item = f64> {
        centroids.center(slot, &self.origin).map(|value| value * SCALE)
    }

    fn fill(
        &mut self,
        context: &Context,
        centroids: &Centroids,
        order: &[u32],
        groups: &[Group],
    ) -> Result<()> {
        context.check()?;
        let mut nodes = context.map(groups.len(), 512usize.div_ceil(self.dims), |at| {
            let Group { start, end, descendants } = groups[at];
            let slots = &order[start as usize..end as usize];
            if descendants == 1 { self.leaf(centroids, slots) } else { Node::default() }
        })?;
        for (at, group) in groups.iter().enumerate().rev() {
            if group.descendants > 1 {
                let second = groups[at + 1].descendants as usize;
                nodes[at] = Node::around(&nodes[at + 1..at + group.descendants as usize], second);
                nodes[at].second_child = (at + 1 + second) as u32;
                (nodes[at + 1].parent, nodes[at + 1 + second].parent) = (at as u32, at as u32);
            }
            for (place, &slot) in nodes[at].slots[..nodes[at].len].iter().enumerate() {
                self.homes[slot as usize] = (at as u32, place as u32);
            }
        }
        nodes[0].parent = NONE;
        (self.nodes, self.built_with) = (nodes, order.len());
        Ok(())
    }

    fn leaf(&self, centroids: &Centroids, slots: &[u32]) -> Node {
        let mut points = Vec::with_capacity(slots.len() * self.dims);
        slots.iter().for_each(|&slot| points.extend(self.position(centroids, slot)));
        let mut sums = vec![0.0; self.dims];
        for point in points.chunks_exact(self.dims) {
            sums.iter_mut().zip(point).for_each(|(sum, value)| *sum += value);
        }
        let tiles = slots.len().div_ceil(TILE);
        let box_dims = if self.dims <= BOX_MAX_DIMS { self.dims } else { 0 };
        let mut leaf = Node {
            center: sums.iter().map(|sum| (sum / slots.len() as f64) as f32).collect(),
            bounds: vec![[f32::INFINITY, f32::NEG_INFINITY]; box_dims],
            slots: slots.iter().copied().chain([NONE; TILE]).take(tiles * TILE).collect(),
            len: slots.len(),
            tiles: vec![[0.0; TILE]; tiles * (self.dims + 2)],
            ..Node::default()
        };
        let mut scratch = vec![0.0; self.dims];
        for (place, (point, &slot)) in points.chunks_exact(self.dims).zip(slots).enumerate() {
            leaf.store(place, point, centroids.weight(slot), &mut scratch);
            leaf.widen_box(point);
        }
        (slots.len()..tiles * TILE).for_each(|place| leaf.pad(place));
        leaf
    }
}

impl Node {
    /// The parent of `inside[0]` and `inside[second]`, given all the nodes below it.
    fn around(inside: &[Node], second: usize) -> Self {
        let (a, b) = (&inside[0], &inside[second]);
        let join = |(a, b): (&[f32; 2], &[f32; 2])| [a[0].min(b[0]), a[1].max(b[1])];
        let mut node = Self {
            inverse_weight: a.inverse_weight.max(b.inverse_weight),
            bounds: a.bounds.iter().zip(&b.bounds).map(join).collect(),
            ..Self::default()
        };
        if node.bounds.is_empty() {
            let share = (inside.len() - second) as f32 / inside.len() as f32;
            node.center =
                a.center.iter().zip(&b.center).map(|(a, b)| a + share * (b - a)).collect();
            for leaf in inside.iter().filter(|below| below.second_child == 0) {
                let gap: Vec<f32> =
                    leaf.center.iter().zip(&node.center).map(|(a, b)| a - b).collect();
                node.radius = node.radius.max(dot(&gap, &gap).sqrt() + leaf.radius);
            }
        }
        node
    }

    fn tile(&mut self, place: usize) -> &mut [[f32; TILE]] {
        let rows = self.center.len() + 2;
        &mut self.tiles[place / TILE * rows..][..rows]
    }

    /// Widens the ball to hold `point`. Leaves its offset in `offset`, and returns the square.
    fn widen_ball(&mut self, point: &[f64], offset: &mut [f32]) -> f32 {
        for (offset, (value, center)) in offset.iter_mut().zip(point.iter().zip(&self.center)) {
            *offset = (value - f64::from(*center)) as f32;
        }
        let square = dot(offset, offset);
        self.radius = self.radius.max(square.sqrt());
        square
    }

    /// Widens the box to hold `point`, with room for its rounding and a query's.
    fn widen_box(&mut self, point: &[f64]) -> bool {
        let mut grew = false;
        for (bound, &value) in self.bounds.iter_mut().zip(point) {
            let room = (value as f32).abs() * (2.0 * f32::EPSILON);
            let (low, high) = (value as f32 - room, value as f32 + room);
            grew |= (low < bound[0]) | (high > bound[1]);
            bound[0] = if low < bound[0] { low } else { bound[0] };
            bound[1] = if high > bound[1] { high } else { bound[1] };
        }
        grew
    }

    /// Makes the bounds hold `point`, and says whether the parent's might have to grow too.
    fn enclose(&mut self, point: &[f64], scratch: &mut [f32]) -> bool {
        if self.bounds.is_empty() {
            self.widen_ball(point, scratch);
            return true;
        }
        self.widen_box(point)
    }

    fn store(&mut self, place: usize, point: &[f64], weight: f64, scratch: &mut [f32]) {
        let square = self.widen_ball(point, scratch);
        let inverse_weight = 1.0 / weight as f32;
        self.inverse_weight = self.inverse_weight.max(inverse_weight);
        let (coordinates, rest) = self.tile(place).split_at_mut(point.len());
        let lane = place % TILE;
        coordinates.iter_mut().zip(scratch).for_each(|(row, offset)| row[lane] = -2.0 * *offset);
        (rest[0][lane], rest[1][lane]) = (square, inverse_weight);
    }

    fn pad(&mut self, place: usize) {
        let dims = self.center.len();
        self.tile(place)[dims][place % TILE] = f32::INFINITY;
        self.slots[place] = NONE;
    }

    /// Fills the place with the leaf's last point, and returns that slot if it had to move.
    fn remove(&mut self, place: usize) -> Option<u32> {
        self.len -= 1;
        let (last, rows) = (self.len, self.center.len() + 2);
        for row in 0..rows {
            self.tiles[place / TILE * rows + row][place % TILE] =
                self.tiles[last / TILE * rows + row][last % TILE];
        }
        self.slots[place] = self.slots[last];
        self.pad(last);
        self.slots.truncate(last.next_multiple_of(TILE));
        (place != last).then(|| self.slots[place])
    }
}

/// Each column's median over a sample, which outliers cannot drag away.
fn typical_point(centroids: &Centroids) -> Vec<f64> {
    let zero = vec![0.0; centroids.dims()];
    let sampled = (0..centroids.slots() as u32).step_by(centroids.slots().div_ceil(15));
    let sample: Vec<f64> = sampled.flat_map(|slot| centroids.center(slot, &zero)).collect();
    let median = |column: usize| {
        let mut values: Vec<f64> = sample[column..].iter().step_by(zero.len()).copied().collect();
        let middle = values.len() / 2;
        *values.select_nth_unstable_by(middle, f64::total_cmp).1
    };
    (0..zero.len()).map(median).collect()
}
