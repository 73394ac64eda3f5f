//! Divides points into nested groups of near neighbors.
//!
//! A group is cut at the mean of its most varied column, as in a kd-tree. Where a slanted cut found
//! by two-means separates it much better, as it does for clusters in many columns, that is used.

use crate::distance::Rows;
use crate::runtime::Context;

/// The most points in a leaf of [`Partition::new`].
pub const MAX_LEAF: usize = 160;

/// A cut is chosen on about this many of a group's points.
const SAMPLE: usize = 64;

/// With fewer columns, cuts along the axes are always good enough.
const SLANTED_MIN_DIMS: usize = 5;

/// Groups with fewer values than this are not worth a second thread.
const PARALLEL_MIN_VALUES: usize = 1 << 12;

/// A node of the tree: a run of [`Partition::order`].
#[derive(Clone, Copy)]
pub struct Group {
    pub start: u32,
    pub end: u32,
    /// How many groups this one and all inside it make. A leaf has 1.
    pub descendants: u32,
}

pub struct Partition {
    /// The points' numbers, with those of each group together.
    pub order: Vec<u32>,
    /// Each group is followed by its first half, all inside that, and then its second half.
    pub groups: Vec<Group>,
}

impl Partition {
    /// `points` only steer the cuts, so they may be approximate.
    pub fn new(context: &Context, points: Rows<f32>) -> Self {
        // Bounds rule out less in many columns, so there fewer of them are worth testing.
        Self::with_leaves_of(context, points, (20 * points.columns()).clamp(40, MAX_LEAF))
    }

    /// No leaf has more than `leaf_len` points, unless the job is cancelled.
    pub fn with_leaves_of(context: &Context, points: Rows<f32>, leaf_len: usize) -> Self {
        let mut order: Vec<u32> = (0..points.count() as u32).collect();
        let mut groups = Vec::new();
        Cutter { context, points, leaf_len }.divide(&mut order, 0, &mut groups);
        Self { order, groups }
    }
}

struct Cutter<'a> {
    context: &'a Context,
    points: Rows<'a, f32>,
    leaf_len: usize,
}

/// The means of two sides of a sample, and the sum of squares between them.
struct Halves {
    means: [Vec<f32>; 2],
    separation: f32,
}

impl Cutter<'_> {
    fn divide(&self, members: &mut [u32], start: u32, groups: &mut Vec<Group>) {
        let at = groups.len();
        groups.push(Group { start, end: start + members.len() as u32, descendants: 1 });
        if members.len() <= self.leaf_len || self.context.check().is_err() {
            return;
        }
        let is_large = members.len() * self.points.columns() >= PARALLEL_MIN_VALUES;
        let middle = self.cut(members);
        let (first, second) = members.split_at_mut(middle);
        if is_large {
            let mut later = Vec::new();
            self.context.join(
                || self.divide(first, start, groups),
                || self.divide(second, start + middle as u32, &mut later),
            );
            groups.append(&mut later);
        } else {
            self.divide(first, start, groups);
            self.divide(second, start + middle as u32, groups);
        }
        groups[at].descendants = (groups.len() - at) as u32;
    }

    /// Reorders the members into two sides, and returns the size of the first.
    fn cut(&self, members: &mut [u32]) -> usize {
        let row = |member: u32| self.points.row(member as usize);
        let step = members.len().div_ceil(SAMPLE).max(2);
        let sample: Vec<&[f32]> = members.iter().step_by(step).map(|&m| row(m)).collect();
        let (axis, mean) = most_varied_column(&sample);
        match self.slanted_cut(&sample, axis, mean) {
            Some((normal, offset)) => split(members, offset, |member| dot(row(member), &normal)),
            None => split(members, mean, |member| row(member)[axis]),
        }
    }

    /// Improves the cut along an axis by two-means, and returns the plane if it is much better.
    fn slanted_cut(&self, sample: &[&[f32]], axis: usize, mean: f32) -> Option<(Vec<f32>, f32)> {
        if self.points.columns() < SLANTED_MIN_DIMS || sample.len() < SAMPLE / 2 {
            return None;
        }
        let mut halves = Halves::of(sample, |point| point[axis] >= mean)?;
        for _ in 0..2 {
            let (normal, offset) = halves.plane();
            halves = Halves::of(sample, |point| dot(point, &normal) >= offset)?;
        }
        // A cut along one axis can at best separate by that column's whole sum of squares.
        let along_axis: f32 = sample.iter().map(|point| (point[axis] - mean).powi(2)).sum();
        (halves.separation > 1.25 * along_axis).then(|| halves.plane())
    }
}

impl Halves {
    fn of(sample: &[&[f32]], is_second: impl Fn(&[f32]) -> bool) -> Option<Self> {
        let mut means = [0, 1].map(|_| vec![0.0; sample[0].len()]);
        let mut counts = [0.0f32; 2];
        for &point in sample {
            let side = usize::from(is_second(point));
            counts[side] += 1.0;
            means[side].iter_mut().zip(point).for_each(|(sum, value)| *sum += value);
        }
        if counts.contains(&0.0) {
            return None;
        }
        for (mean, count) in means.iter_mut().zip(counts) {
            mean.iter_mut().for_each(|sum| *sum /= count);
        }
        let gap: f32 = means[0].iter().zip(&means[1]).map(|(a, b)| (a - b).powi(2)).sum();
        Some(Self { means, separation: gap * counts[0] * counts[1] / sample.len() as f32 })
    }

    /// The plane halfway between the means, as a normal and an offset along it.
    fn plane(&self) -> (Vec<f32>, f32) {
        let [first, second] = &self.means;
        let normal: Vec<f32> = first.iter().zip(second).map(|(a, b)| b - a).collect();
        let offset = (dot(first, &normal) + dot(second, &normal)) / 2.0;
        (normal, offset)
    }
}

/// The column, and its mean.
fn most_varied_column(sample: &[&[f32]]) -> (usize, f32) {
    let first = sample[0];
    let (mut sums, mut squares) = (vec![0.0f32; first.len()], vec![0.0f32; first.len()]);
    for &point in sample {
        for ((sum, square), (value, origin)) in
            sums.iter_mut().zip(&mut squares).zip(point.iter().zip(first))
        {
            *sum += value - origin;
            *square += (value - origin).powi(2);
        }
    }
    let count = sample.len() as f32;
    let spread = |column: &usize| squares[*column] - sums[*column].powi(2) / count;
    let axis = (0..first.len()).max_by(|a, b| spread(a).total_cmp(&spread(b))).unwrap_or(0);
    (axis, first[axis] + sums[axis] / count)
}

/// Moves the members whose key is below `threshold` to the front, and counts them. A lopsided
/// result gives way to the median, which keeps the tree shallow.
fn split(members: &mut [u32], threshold: f32, key: impl Fn(u32) -> f32) -> usize {
    let mut below = 0;
    for at in 0..members.len() {
        let is_below = key(members[at]) < threshold;
        members.swap(at, below);
        below += usize::from(is_below);
    }
    if below.min(members.len() - below) > members.len() / 32 {
        return below;
    }
    let middle = members.len() / 2;
    members.select_nth_unstable_by(middle, |&a, &b| key(a).total_cmp(&key(b)));
    middle
}

/// Summed in eight parts, which the compiler turns into vector instructions.
#[inline(always)]
pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let mut sums = [0.0; 8];
    for (a, b) in a.iter().zip(b) {
        (0..8).for_each(|lane| sums[lane] += a[lane] * b[lane]);
    }
    sums.iter().sum::<f32>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f32>()
}
