//! The search for a cluster's best two-way split: Hartigan's method, one start to a SIMD lane.
//!
//! With points measured from their mean, let S be the weighted sum of one side, and A and B the two
//! sides' weights. The split lowers the sum of squares by `|S|² (A + B) / AB`, so one dot product
//! tells whether a point should change sides. Lanes never mix and nothing is fused, which gives the
//! same bits on every CPU.

use fearless_simd::{Simd, dispatch, f32x16, i32x16, mask32x16, prelude::*};

use super::points::{Centers, Points, normalizer};
use super::sample::{Sample, mean};
use crate::Result;
use crate::random::Random;
use crate::runtime::Context;

const WIDTH: usize = 16;

/// Vectors of starts that run together, so that one's wait is another's work.
const VECTORS: usize = 2;

const PACK: usize = WIDTH * VECTORS;

/// A larger cluster is searched on a sample of this size first.
const SAMPLE: usize = 4096;

/// Most starts have settled long before. The winner is finished in double precision anyway.
const SWEEPS: usize = 20;

/// Enough to rank the sample's best splits on all the points.
const SWEEPS_AFTER_SAMPLE: usize = 3;

/// Centers near those of the best split found from about `starts` starts.
pub fn bisect(
    context: &Context,
    points: Points,
    starts: usize,
    random: &mut Random,
) -> Result<Centers> {
    if points.count == 2 {
        return Ok(Centers::on(points, &[0, 1]));
    }
    let frame = Frame::new(context, points);
    let cloud = Cloud::new(context, points, &frame);
    let found = if points.count <= 2 * SAMPLE {
        cloud.search(context, starts, random)?
    } else {
        let sample = Sample::new(context, points, SAMPLE);
        let sample = sample.points(points);
        let inner = Frame::new(context, sample);
        let mut found = Cloud::new(context, sample, &inner).search(context, starts, random)?;
        found.dedup_by(|a, b| b.gain - a.gain <= 1e-5 * b.gain);
        let best = found.iter().take(PACK).map(|split| frame.import(&inner.export(split)));
        ranked(cloud.improve(context, &best.collect::<Vec<_>>(), SWEEPS_AFTER_SAMPLE)?)
    };
    Ok(frame.export(&found[0]))
}

fn ranked(mut splits: Vec<Split>) -> Vec<Split> {
    splits.sort_by(|a, b| b.gain.total_cmp(&a.gain));
    splits
}

/// The centers of two sides, within a [`Frame`].
struct Split {
    centers: [Vec<f32>; 2],
    gain: f32,
}

/// Puts the mean at zero, and brings values and weights near 1.
struct Frame {
    mean: Centers,
    factor: f64,
    weight_factor: f64,
}

impl Frame {
    fn new(context: &Context, points: Points) -> Self {
        let (mean, weight) = mean(context, points);
        let mut largest = 0.0;
        dispatch!(context.level(), simd => for point in 0..points.count {
            largest = points.blocks(simd, point, mean.vectors(0)).max(largest);
        });
        let weight_factor = normalizer(weight / points.count as f64);
        Self { mean, factor: normalizer(largest), weight_factor }
    }

    #[inline(always)]
    fn offsets(&self, place: &[f64]) -> impl Iterator<Item = f32> {
        place.iter().zip(self.mean.get(0)).map(|(x, mean)| ((x - mean) * self.factor) as f32)
    }

    fn import(&self, centers: &Centers) -> Split {
        Split { centers: [0, 1].map(|side| self.offsets(centers.get(side)).collect()), gain: 0.0 }
    }

    fn export(&self, split: &Split) -> Centers {
        let mean = self.mean.get(0);
        let mut centers = Centers::zeros(2, mean.len());
        for (side, offsets) in split.centers.iter().enumerate() {
            for ((to, &offset), mean) in centers.get_mut(side).iter_mut().zip(offsets).zip(mean) {
                *to = mean + f64::from(offset) / self.factor;
            }
        }
        centers
    }
}

/// Points within a [`Frame`]. Each is its values, its weight and its squared length.
struct Cloud {
    values: Vec<f32>,
    dims: usize,
    count: usize,
}

impl Cloud {
    fn new(context: &Context, points: Points, frame: &Frame) -> Self {
        let (dims, count) = (points.dims, points.count);
        let mut values = vec![0.0; count * (dims + 2)];
        dispatch!(context.level(), simd => for (point, line) in values.chunks_exact_mut(dims + 2).enumerate() {
            line.iter_mut().zip(frame.offsets(points.get(point))).for_each(|(to, from)| *to = from);
            let square = points.square(simd, point, frame.mean.vectors(0));
            line[dims] = (points.weight(point) * frame.weight_factor) as f32;
            line[dims + 1] = (square * frame.factor * frame.factor) as f32;
        });
        Self { values, dims, count }
    }

    #[inline(always)]
    fn iter(&self) -> impl Iterator<Item = (&[f32], f32, f32)> {
        let lines = self.values.chunks_exact(self.dims + 2);
        lines.map(|line| (&line[..self.dims], line[self.dims], line[self.dims + 1]))
    }

    fn point(&self, index: usize) -> Vec<f32> {
        self.values[index * (self.dims + 2)..][..self.dims].to_vec()
    }

    /// Where each start ends, best first.
    fn search(&self, context: &Context, starts: usize, random: &mut Random) -> Result<Vec<Split>> {
        // A few points have few splits.
        let starts = self.starts(starts.min(4 * self.count).next_multiple_of(PACK), random);
        let packs = starts.len() / PACK;
        let grain = if self.values.len() < 1024 { packs } else { 1 };
        let found = context.map(packs, grain, |pack| {
            self.improve(context, &starts[pack * PACK..][..PACK], SWEEPS).unwrap_or_default()
        })?;
        Ok(ranked(found.into_iter().flatten().collect()))
    }

    /// The farthest point against the mean, each of the widest columns cut at its mean, and then
    /// random pairs of points.
    fn starts(&self, count: usize, random: &mut Random) -> Vec<Split> {
        let (mut spreads, mut farthest) = (vec![0.0; self.dims], (0, 0.0));
        for (point, (values, weight, square)) in self.iter().enumerate() {
            spreads.iter_mut().zip(values).for_each(|(spread, x)| *spread += weight * x * x);
            if square > farthest.1 {
                farthest = (point, square);
            }
        }
        let mut columns: Vec<usize> = (0..self.dims).filter(|&at| spreads[at] > 1e-12).collect();
        columns.sort_by(|&a, &b| spreads[b].total_cmp(&spreads[a]));
        let axis =
            |at: usize, end: f32| (0..self.dims).map(|to| end * f32::from(to == at)).collect();
        let mut pairs = vec![[self.point(farthest.0), vec![0.0; self.dims]]];
        pairs.extend(columns.iter().take(count / 2).map(|&at| [axis(at, 1.0), axis(at, -1.0)]));
        while pairs.len() < count {
            let first = random.below(self.count);
            let second = (first + 1 + random.below(self.count - 1)) % self.count;
            pairs.push([self.point(first), self.point(second)]);
        }
        pairs.into_iter().map(|centers| Split { centers, gain: 0.0 }).collect()
    }

    /// Runs up to [`PACK`] starts.
    fn improve(&self, context: &Context, starts: &[Split], sweeps: usize) -> Result<Vec<Split>> {
        dispatch!(context.level(), simd => {
            let mut pack = Pack::new(simd, self, starts);
            for _ in 0..sweeps {
                if !pack.sweep(context, self)? {
                    break;
                }
            }
            Ok((0..starts.len()).map(|lane| pack.split(lane)).collect())
        })
    }
}

type Lanes<S> = [f32x16<S>; VECTORS];

/// The state of [`PACK`] splits.
struct Pack<S: Simd> {
    simd: S,
    /// For each point, the lanes in which it is on the first side.
    sides: Vec<[u16; VECTORS]>,
    /// The first side's sum, by column.
    sums: Vec<Lanes<S>>,
    weights: [Lanes<S>; 2],
    /// How many points the first side has.
    counts: [i32x16<S>; VECTORS],
}

impl<S: Simd> Pack<S> {
    /// Gives each point to the nearer of each start's centers.
    #[inline(always)]
    fn new(simd: S, cloud: &Cloud, starts: &[Split]) -> Self {
        let zero = f32x16::splat(simd, 0.0);
        let (mut normals, mut thresholds) = (vec![[zero; VECTORS]; cloud.dims], [zero; VECTORS]);
        for (at, Split { centers: [a, b], .. }) in starts.iter().enumerate() {
            for ((normal, a), b) in normals.iter_mut().zip(a).zip(b) {
                normal[at / WIDTH][at % WIDTH] = a - b;
                thresholds[at / WIDTH][at % WIDTH] += (a - b) * (a + b) / 2.0;
            }
        }
        let mut pack = Self {
            simd,
            sides: vec![[0; VECTORS]; cloud.count],
            sums: vec![[zero; VECTORS]; cloud.dims],
            weights: [[zero; VECTORS]; 2],
            counts: [i32x16::splat(simd, 0); VECTORS],
        };
        for ((values, weight, _), sides) in cloud.iter().zip(&mut pack.sides) {
            let (dots, mut added) = (dot(simd, values, &normals), [zero; VECTORS]);
            for at in 0..VECTORS {
                let is_first = dots[at].simd_gt(thresholds[at]);
                sides[at] = is_first.to_bitmask() as u16;
                added[at] = is_first.select(f32x16::splat(simd, weight), zero);
                pack.weights[0][at] += added[at];
                pack.weights[1][at] += f32x16::splat(simd, weight) - added[at];
                pack.counts[at] = is_first.select(pack.counts[at] + 1, pack.counts[at]);
            }
            add(values, added, &mut pack.sums);
        }
        pack
    }

    /// Offers each point the other side. Returns whether any took it.
    #[inline(always)]
    fn sweep(&mut self, context: &Context, cloud: &Cloud) -> Result<bool> {
        let (simd, mut any) = (self.simd, false);
        let (zero, one) = (f32x16::splat(simd, 0.0), i32x16::splat(simd, 1));
        let mut squares = [zero; VECTORS];
        for sums in &self.sums {
            for at in 0..VECTORS {
                squares[at] += sums[at] * sums[at];
            }
        }
        let ([mut first, mut second], mut counts) = (self.weights, self.counts);
        for ((values, weight, square), sides) in cloud.iter().zip(&mut self.sides) {
            let dots = dot(simd, values, &self.sums);
            let (mut added, mut moved) = ([zero; VECTORS], 0);
            let (mut rises, mut steps) = (added, [one; VECTORS]);
            let mut moves = [mask32x16::splat(simd, false); VECTORS];
            for at in 0..VECTORS {
                let is_first = mask32x16::from_bitmask(simd, sides[at].into());
                added[at] =
                    is_first.select(f32x16::splat(simd, -weight), f32x16::splat(simd, weight));
                steps[at] = is_first.select(-one, one);
                // What the move would add to |S|² and to AB. The margin ends cycles among ties.
                rises[at] = dots[at] * (added[at] + added[at]) + weight * weight * square;
                let growth = (second[at] - first[at] - added[at]) * added[at];
                let lowers = ((rises[at] - 1e-4 * weight * weight * square)
                    * (first[at] * second[at]))
                    .simd_gt(squares[at] * growth);
                let after = counts[at] + steps[at];
                moves[at] = lowers & after.simd_gt(0) & after.simd_lt(cloud.count as i32);
                moved |= moves[at].to_bitmask();
            }
            if moved != 0 {
                context.check()?;
                for at in 0..VECTORS {
                    added[at] = moves[at].select(added[at], zero);
                    squares[at] = moves[at].select(squares[at] + rises[at], squares[at]);
                    counts[at] = moves[at].select(counts[at] + steps[at], counts[at]);
                    first[at] += added[at];
                    second[at] -= added[at];
                    sides[at] ^= moves[at].to_bitmask() as u16;
                }
                add(values, added, &mut self.sums);
                any = true;
            }
        }
        (self.weights, self.counts) = ([first, second], counts);
        Ok(any)
    }

    #[inline(always)]
    fn split(&self, start: usize) -> Split {
        let lane = |lanes: &Lanes<S>| lanes[start / WIDTH][start % WIDTH];
        let [first, second] = [lane(&self.weights[0]), lane(&self.weights[1])];
        let sums = self.sums.iter().map(lane);
        let gain = sums.clone().map(|sum| sum * sum).sum::<f32>() / (first * second);
        let is_split = first > 0.0 && second > 0.0 && gain.is_finite();
        let center =
            |weight: f32| sums.clone().map(move |sum| if is_split { sum / weight } else { 0.0 });
        let centers = [center(first).collect(), center(-second).collect()];
        Split { centers, gain: if is_split { gain } else { 0.0 } }
    }
}

#[inline(always)]
fn dot<S: Simd>(simd: S, values: &[f32], lanes: &[Lanes<S>]) -> Lanes<S> {
    let mut sums = [[f32x16::splat(simd, 0.0); VECTORS]; 2];
    let ((pairs, last), (lane_pairs, last_lanes)) =
        (values.as_chunks::<2>(), lanes.as_chunks::<2>());
    for (values, lanes) in pairs.iter().zip(lane_pairs) {
        for at in 0..VECTORS {
            sums[0][at] += lanes[0][at] * values[0];
            sums[1][at] += lanes[1][at] * values[1];
        }
    }
    let [mut even, odd] = sums;
    for at in 0..VECTORS {
        if let ([value], [lanes]) = (last, last_lanes) {
            even[at] += lanes[at] * *value;
        }
        even[at] += odd[at];
    }
    even
}

#[inline(always)]
fn add<S: Simd>(values: &[f32], times: Lanes<S>, sums: &mut [Lanes<S>]) {
    for (sums, &value) in sums.iter_mut().zip(values) {
        for at in 0..VECTORS {
            sums[at] += times[at] * value;
        }
    }
}
