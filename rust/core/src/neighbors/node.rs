//! A node of the index: bounds on the points below it and, in a leaf, the points themselves.

use bytemuck::{Pod, Zeroable};
use fearless_simd::{Simd, f32x16, prelude::*};

use super::partition::dot;

/// How many of a leaf's points a query meets at once, one to a SIMD lane.
pub const PANEL: usize = 16;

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
pub fn blur(square: f32) -> f32 {
    square * 1e-20 + 1e-30
}

/// What a point's costs depend on, beside its place.
#[derive(Clone, Copy)]
pub struct Body {
    pub inverse_weight: f32,
    /// Adds to its squared distances.
    pub variance: f32,
}

/// A value for each point of a panel, on one cache line.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Row(pub [f32; PANEL]);

impl Row {
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> f32x16<S> {
        f32x16::load_array(simd, self.0)
    }
}

/// A leaf's points, in panels.
#[derive(Clone, Copy)]
pub struct Panels<'a> {
    /// Their squared offsets plus variances, lowered by the slack. A padding's is infinite.
    pub squares: &'a [Row],
    pub inverse_weights: &'a [Row],
    /// For each panel, -2 times the offsets from the leaf's center, a column at a time.
    pub columns: &'a [Row],
    pub slots: &'a [[u32; PANEL]],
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
    /// A leaf's slots, padded with `NONE` to whole panels.
    padded_slots: Vec<u32>,
    len: usize,
    /// The rows of its [`Panels`], in the order of their fields, and how many it was made with.
    rows: Vec<Row>,
    room: usize,
}

impl Node {
    /// A leaf of these slots. `points` has a row for each.
    #[inline(always)]
    pub fn leaf(slots: &[u32], points: &[f64], body: impl Fn(u32) -> Body) -> Self {
        let dims = points.len() / slots.len();
        let mut sums = vec![0.0; dims];
        for point in points.chunks_exact(dims) {
            sums.iter_mut().zip(point).for_each(|(sum, value)| *sum += value);
        }
        let panels = slots.len().div_ceil(PANEL);
        let box_dims = if dims <= BOX_MAX_DIMS { dims } else { 0 };
        let mut leaf = Self {
            center: sums.iter().map(|sum| (sum / slots.len() as f64) as f32).collect(),
            bounds: vec![[f32::INFINITY, f32::NEG_INFINITY]; box_dims],
            padded_slots: slots.iter().copied().chain([NONE; PANEL]).take(panels * PANEL).collect(),
            len: slots.len(),
            rows: vec![Row::default(); panels * (dims + 2)],
            room: panels,
            ..Self::default()
        };
        let mut scratch = vec![0.0; dims];
        for (place, (point, &slot)) in points.chunks_exact(dims).zip(slots).enumerate() {
            leaf.store(place, point, body(slot), &mut scratch);
            leaf.widen_box(point);
        }
        (slots.len()..panels * PANEL).for_each(|place| leaf.pad(place));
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

    #[inline(always)]
    pub fn panels(&self) -> Panels<'_> {
        let slots = self.padded_slots.as_chunks().0;
        let (squares, inverse_weights) =
            (&self.rows[..slots.len()], &self.rows[self.room..][..slots.len()]);
        Panels { squares, inverse_weights, columns: &self.rows[2 * self.room..], slots }
    }

    /// Writes a point into a leaf, and widens the leaf's ball to hold it.
    #[inline(always)]
    pub fn store(&mut self, place: usize, point: &[f64], body: Body, scratch: &mut [f32]) {
        let Body { inverse_weight, variance } = body;
        let square = (self.widen_ball(point, scratch) + variance) * (1.0 - slack(point.len()));
        self.inverse_weight = self.inverse_weight.max(inverse_weight);
        let (panel, lane) = (place / PANEL, place % PANEL);
        let columns = &mut self.rows[2 * self.room + panel * point.len()..];
        columns.iter_mut().zip(scratch).for_each(|(row, offset)| row.0[lane] = -2.0 * *offset);
        self.rows[panel].0[lane] = square;
        self.rows[self.room + panel].0[lane] = inverse_weight;
    }

    /// Makes the bounds hold `point`, and says whether the parent's might have to grow too.
    #[inline(always)]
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
        let (last, dims, room) = (self.len, self.center.len(), self.room);
        let mut copy = |first: usize, stride: usize| {
            self.rows[first + place / PANEL * stride].0[place % PANEL] =
                self.rows[first + last / PANEL * stride].0[last % PANEL];
        };
        [0, room].into_iter().for_each(|first| copy(first, 1));
        (0..dims).for_each(|column| copy(2 * room + column, dims));
        self.padded_slots[place] = self.padded_slots[last];
        self.pad(last);
        self.padded_slots.truncate(last.next_multiple_of(PANEL));
        (place != last).then(|| self.padded_slots[place])
    }

    fn pad(&mut self, place: usize) {
        self.rows[place / PANEL].0[place % PANEL] = f32::INFINITY;
        self.padded_slots[place] = NONE;
    }

    /// Widens the ball to hold `point`. Leaves its offset in `offset`, and returns the square.
    #[inline(always)]
    fn widen_ball(&mut self, point: &[f64], offset: &mut [f32]) -> f32 {
        for (offset, (value, center)) in offset.iter_mut().zip(point.iter().zip(&self.center)) {
            *offset = (value - f64::from(*center)) as f32;
        }
        let square = dot(offset, offset);
        self.radius = self.radius.max(square.sqrt());
        square
    }

    /// Widens the box to hold `point`, with room for its rounding and a query's.
    #[inline(always)]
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
