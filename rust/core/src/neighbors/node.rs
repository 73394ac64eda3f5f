//! A node of the index: bounds on the points below it and, in a leaf, the points themselves.

use std::ops::{Add, Mul};

use super::partition::dot;

/// How many points the search kernel compares with its queries at once.
pub const TILE: usize = 4;

/// With more columns than this a box rules out too little, and balls are used instead.
const BOX_MAX_DIMS: usize = 24;

pub const NONE: u32 = u32::MAX;

/// The relative error that a single-precision squared distance stays under. A sum of d products
/// errs by at most d half-epsilons of its terms' sizes; there are three such sums' worth, and a
/// few single roundings.
pub fn slack(dims: usize) -> f32 {
    (2 * dims + 16) as f32 * f32::EPSILON
}

/// The error in a squared distance that does not shrink with it, for a query of this squared
/// length. A query is held to 48 bits, and the constant covers underflow.
#[inline(always)]
pub fn blur<T: Mul<f32, Output = T> + Add<f32, Output = T>>(square: T) -> T {
    square * 1e-20 + 1e-30
}

/// What a point's costs depend on, beside its place.
#[derive(Clone, Copy)]
pub struct Body {
    pub inverse_weight: f32,
    /// Adds to its squared distances.
    pub variance: f32,
}

#[derive(Default)]
pub struct Node {
    pub parent: u32,
    /// Zero in a leaf.
    pub second_child: u32,
    /// At least the inverse weight of every point inside.
    pub inverse_weight: f32,
    /// Empty for an inner node that has a box.
    pub center: Vec<f32>,
    /// No point inside is farther from the center.
    pub radius: f32,
    /// Each column's least and greatest value. Empty if balls are used.
    pub bounds: Vec<[f32; 2]>,
    /// A leaf's slots, padded with `NONE` to whole tiles.
    pub padded_slots: Vec<u32>,
    len: usize,
    /// For each tile, `dims` rows of -2 times the offset from the center, a row of squared offsets
    /// plus variances, lowered by the slack, and a row of inverse weights. A padding's squared offset
    /// is infinite.
    pub tiles: Vec<[f32; TILE]>,
}

impl Node {
    /// A leaf of these slots. `points` has a row for each.
    pub fn leaf(slots: &[u32], points: &[f64], body: impl Fn(u32) -> Body) -> Self {
        let dims = points.len() / slots.len();
        let mut sums = vec![0.0; dims];
        for point in points.chunks_exact(dims) {
            sums.iter_mut().zip(point).for_each(|(sum, value)| *sum += value);
        }
        let tiles = slots.len().div_ceil(TILE);
        let box_dims = if dims <= BOX_MAX_DIMS { dims } else { 0 };
        let mut leaf = Self {
            center: sums.iter().map(|sum| (sum / slots.len() as f64) as f32).collect(),
            bounds: vec![[f32::INFINITY, f32::NEG_INFINITY]; box_dims],
            padded_slots: slots.iter().copied().chain([NONE; TILE]).take(tiles * TILE).collect(),
            len: slots.len(),
            tiles: vec![[0.0; TILE]; tiles * (dims + 2)],
            ..Self::default()
        };
        let mut scratch = vec![0.0; dims];
        for (place, (point, &slot)) in points.chunks_exact(dims).zip(slots).enumerate() {
            leaf.store(place, point, body(slot), &mut scratch);
            leaf.widen_box(point);
        }
        (slots.len()..tiles * TILE).for_each(|place| leaf.pad(place));
        leaf
    }

    /// The parent of `inside[0]` and `inside[second]`, given all the nodes below it.
    pub fn around(inside: &[Self], second: usize) -> Self {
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
            for leaf in inside.iter().filter(|below| below.is_leaf()) {
                let gap: Vec<f32> =
                    leaf.center.iter().zip(&node.center).map(|(a, b)| a - b).collect();
                node.radius = node.radius.max(dot(&gap, &gap).sqrt() + leaf.radius);
            }
        }
        node
    }

    pub fn is_leaf(&self) -> bool {
        self.second_child == 0
    }

    /// A leaf's slots. An inner node has none.
    pub fn slots(&self) -> &[u32] {
        &self.padded_slots[..self.len]
    }

    /// Writes a point into a leaf, and widens the leaf's ball to hold it.
    pub fn store(&mut self, place: usize, point: &[f64], body: Body, scratch: &mut [f32]) {
        let Body { inverse_weight, variance } = body;
        let square = (self.widen_ball(point, scratch) + variance) * (1.0 - slack(point.len()));
        self.inverse_weight = self.inverse_weight.max(inverse_weight);
        let (coordinates, rest) = self.tile(place).split_at_mut(point.len());
        let lane = place % TILE;
        coordinates.iter_mut().zip(scratch).for_each(|(row, offset)| row[lane] = -2.0 * *offset);
        (rest[0][lane], rest[1][lane]) = (square, inverse_weight);
    }

    /// Makes the bounds hold `point`, and says whether the parent's might have to grow too.
    pub fn enclose(&mut self, point: &[f64], scratch: &mut [f32]) -> bool {
        if self.bounds.is_empty() {
            self.widen_ball(point, scratch);
            return true;
        }
        self.widen_box(point)
    }

    /// Fills the place with the leaf's last point, and returns that slot if it had to move.
    pub fn remove(&mut self, place: usize) -> Option<u32> {
        self.len -= 1;
        let (last, rows) = (self.len, self.center.len() + 2);
        for row in 0..rows {
            self.tiles[place / TILE * rows + row][place % TILE] =
                self.tiles[last / TILE * rows + row][last % TILE];
        }
        self.padded_slots[place] = self.padded_slots[last];
        self.pad(last);
        self.padded_slots.truncate(last.next_multiple_of(TILE));
        (place != last).then(|| self.padded_slots[place])
    }

    fn tile(&mut self, place: usize) -> &mut [[f32; TILE]] {
        let rows = self.center.len() + 2;
        &mut self.tiles[place / TILE * rows..][..rows]
    }

    fn pad(&mut self, place: usize) {
        let dims = self.center.len();
        self.tile(place)[dims][place % TILE] = f32::INFINITY;
        self.padded_slots[place] = NONE;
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
}
