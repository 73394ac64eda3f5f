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

/// How many starts share a vector.
const WIDTH: usize = 16;

/// Starts are made in multiples of this, and so many of a sample's splits go on to all the points.
const STARTS_AT_ONCE: usize = 32;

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
        let best =
            found.iter().take(STARTS_AT_ONCE).map(|split| frame.import(&inner.export(split)));
        cloud.improve(context, &best.collect::<Vec<_>>(), SWEEPS_AFTER_SAMPLE)?
    };
    Ok(frame.export(&found[0]))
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
        let count = starts.min(4 * self.count).next_multiple_of(STARTS_AT_ONCE);
        self.improve(context, &self.starts(count, random), SWEEPS)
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

    /// Where these starts end, best first.
    fn improve(&self, context: &Context, starts: &[Split], sweeps: usize) -> Result<Vec<Split>> {
        let mut ends = Vec::new();
        dispatch!(context.level(), simd => {
            let mut packs: Vec<_> =
                (0..starts.len()).step_by(WIDTH).map(|first| Pack::new(simd, self, first)).collect();
            let grain = if self.values.len() < 1 << 14 { packs.len() } else { 1 };
            for sweep in 0..sweeps {
                context.try_chunks(&mut packs, grain, |_, packs| {
                    simd.vectorize(#[inline(always)] || {
                        for pack in packs {
                            if sweep == 0 {
                                pack.begin(self, starts);
                            }
                            pack.sweep(context, self)?;
                        }
                        Ok(())
                    })
                })?;
                packs.iter_mut().for_each(|pack| pack.retire(sweep + 1 == sweeps, &mut ends));
                close_ranks(&mut packs);
                if packs.is_empty() {
                    break;
                }
            }
            Result::Ok(())
        })?;
        ends.sort_by(|a, b| b.1.gain.total_cmp(&a.1.gain).then(a.0.cmp(&b.0)));
        Ok(ends.into_iter().map(|(_, split)| split).collect())
    }
}

/// Moves the starts that are still going into the lanes of those that have settled.
fn close_ranks<S: Simd>(packs: &mut Vec<Pack<S>>) {
    let going: usize = packs.iter().map(|pack| pack.starts.iter().flatten().count()).sum();
    for spare in packs.split_off(going.div_ceil(WIDTH)) {
        for from in (0..WIDTH).filter(|&lane| spare.starts[lane].is_some()) {
            let free = |pack: &Pack<S>| pack.starts.iter().position(Option::is_none);
            let mut places = packs.iter_mut().filter_map(|pack| Some((free(pack)?, pack)));
            let (to, pack) = places.next().expect("the packs that stay have room for all");
            pack.take(to, &spare, from);
        }
    }
}

/// The state of [`WIDTH`] splits.
struct Pack<S: Simd> {
    simd: S,
    /// The number of the start in each lane that is in use.
    starts: [Option<usize>; WIDTH],
    /// For each point, the lanes in which it is on the first side.
    sides: Vec<u16>,
    /// The first side's sum, by column.
    sums: Vec<f32x16<S>>,
    weights: [f32x16<S>; 2],
    /// How many points the first side has.
    counts: i32x16<S>,
    /// The lanes in which a point moved in the last sweep. The others will never change again.
    moved: u64,
}

impl<S: Simd> Pack<S> {
    /// For the starts from `first` on.
    fn new(simd: S, cloud: &Cloud, first: usize) -> Self {
        let zero = f32x16::splat(simd, 0.0);
        Self {
            simd,
            starts: std::array::from_fn(|lane| Some(first + lane)),
            sides: vec![0; cloud.count],
            sums: vec![zero; cloud.dims],
            weights: [zero; 2],
            counts: i32x16::splat(simd, 0),
            moved: 0,
        }
    }

    /// Gives each point to the nearer of each start's centers.
    #[inline(always)]
    fn begin(&mut self, cloud: &Cloud, starts: &[Split]) {
        let (simd, zero) = (self.simd, f32x16::splat(self.simd, 0.0));
        let (mut normals, mut thresholds) = (vec![zero; cloud.dims], zero);
        for (lane, start) in self.starts.iter_mut().enumerate() {
            *start = start.filter(|&start| start < starts.len());
            let Some([a, b]) = start.map(|start| &starts[start].centers) else { continue };
            for ((normal, a), b) in normals.iter_mut().zip(a).zip(b) {
                normal[lane] = a - b;
                thresholds[lane] += (a - b) * (a + b) / 2.0;
            }
        }
        let ([mut first, mut second], mut counts) = (self.weights, self.counts);
        for ((values, weight, _), sides) in cloud.iter().zip(&mut self.sides) {
            let is_first = dot(simd, values, &normals).simd_gt(thresholds);
            let added = is_first.select(f32x16::splat(simd, weight), zero);
            *sides = is_first.to_bitmask() as u16;
            first += added;
            second += f32x16::splat(simd, weight) - added;
            counts = is_first.select(counts + 1, counts);
            add(values, added, &mut self.sums);
        }
        (self.weights, self.counts) = ([first, second], counts);
    }

    /// Offers each point the other side.
    #[inline(always)]
    fn sweep(&mut self, context: &Context, cloud: &Cloud) -> Result<()> {
        let simd = self.simd;
        let (zero, one) = (f32x16::splat(simd, 0.0), i32x16::splat(simd, 1));
        let (mut squares, mut moved) = (zero, 0);
        for &sums in &self.sums {
            squares += sums * sums;
        }
        let in_use = self.starts.iter().rfold(0, |bits, it| bits << 1 | u64::from(it.is_some()));
        let ([mut first, mut second], mut counts) = (self.weights, self.counts);
        for ((values, weight, square), sides) in cloud.iter().zip(&mut self.sides) {
            let is_first = mask32x16::from_bitmask(simd, (*sides).into());
            let added = is_first.select(f32x16::splat(simd, -weight), f32x16::splat(simd, weight));
            // What the move would add to |S|² and to AB. The margin ends cycles among ties.
            let rises = dot(simd, values, &self.sums) * (added + added) + weight * weight * square;
            let growth = (second - first - added) * added;
            let lowers = ((rises - 1e-4 * weight * weight * square) * (first * second))
                .simd_gt(squares * growth);
            if lowers.to_bitmask() & in_use != 0 {
                context.check()?;
                let after = counts + is_first.select(-one, one);
                let moves = lowers & after.simd_gt(0) & after.simd_lt(cloud.count as i32);
                let added = moves.select(added, zero);
                squares = moves.select(squares + rises, squares);
                counts = moves.select(after, counts);
                first += added;
                second -= added;
                *sides ^= moves.to_bitmask() as u16;
                moved |= moves.to_bitmask();
                add(values, added, &mut self.sums);
            }
        }
        (self.weights, self.counts, self.moved) = ([first, second], counts, moved);
        Ok(())
    }

    /// Hands over the splits that have settled, or else `all`, with the numbers of their starts.
    fn retire(&mut self, all: bool, ends: &mut Vec<(usize, Split)>) {
        for lane in 0..WIDTH {
            if all || self.moved >> lane & 1 == 0 {
                ends.extend(self.starts[lane].take().map(|start| (start, self.split(lane))));
            }
        }
    }

    /// Copies a lane of another pack.
    fn take(&mut self, to: usize, other: &Self, from: usize) {
        (self.starts[to], self.counts[to]) = (other.starts[from], other.counts[from]);
        let theirs = other.sums.iter().chain(&other.weights);
        for (own, theirs) in self.sums.iter_mut().chain(&mut self.weights).zip(theirs) {
            own[to] = theirs[from];
        }
        for (own, theirs) in self.sides.iter_mut().zip(&other.sides) {
            *own = *own & !(1 << to) | (theirs >> from & 1) << to;
        }
    }

    fn split(&self, lane: usize) -> Split {
        let [first, second] = self.weights.map(|weights| weights[lane]);
        let sums = self.sums.iter().map(|sums| sums[lane]);
        let gain = sums.clone().map(|sum| sum * sum).sum::<f32>() / (first * second);
        let is_split = first > 0.0 && second > 0.0 && gain.is_finite();
        let center =
            |weight: f32| sums.clone().map(move |sum| if is_split { sum / weight } else { 0.0 });
        let centers = [center(first).collect(), center(-second).collect()];
        Split { centers, gain: if is_split { gain } else { 0.0 } }
    }
}

#[inline(always)]
fn dot<S: Simd>(simd: S, values: &[f32], lanes: &[f32x16<S>]) -> f32x16<S> {
    let [mut even, mut odd] = [f32x16::splat(simd, 0.0); 2];
    let ((pairs, last), (lane_pairs, last_lanes)) =
        (values.as_chunks::<2>(), lanes.as_chunks::<2>());
    for (values, lanes) in pairs.iter().zip(lane_pairs) {
        even += lanes[0] * values[0];
        odd += lanes[1] * values[1];
    }
    if let ([value], [lanes]) = (last, last_lanes) {
        even += *lanes * *value;
    }
    even + odd
}

#[inline(always)]
fn add<S: Simd>(values: &[f32], times: f32x16<S>, sums: &mut [f32x16<S>]) {
    for (sums, &value) in sums.iter_mut().zip(values) {
        *sums += times * value;
    }
}
