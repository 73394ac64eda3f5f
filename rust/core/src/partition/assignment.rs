//! Which center each point belongs to, kept up to date as the centers move.
//!
//! A point is looked at only when its bounds fail to prove that it stays (Hamerly 2010). With many
//! centers, it then meets only those near its own (Phillips 2002). The [`Filter`] settles nearly all
//! of these, and double precision the rest. No shortcut changes a result.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use fearless_simd::{Simd, dispatch, mask32x8, prelude::*, u32x8};

use super::coarse::{Coarse, TILE};
use super::filter::{Filter, LEAST_ERROR, PANEL, Panel};
use super::places::{DOWN, Place, Places, RUN, Run, UP};
use super::points::{Centers, Points};
use super::sums::Sums;
use crate::Result;
use crate::runtime::{Context, prefetch_all};

const UNASSIGNED: u32 = u32::MAX;

/// A center twice as far from a point's own as the point is cannot win it. A little more than that
/// leaves room for the filter's error.
const REACH: f32 = 2.02;

/// A move must lower the loss by more than rounding could.
const WORTHWHILE: f64 = 1.0 - 1e-12;

/// A point that moves or might, which waits while its row is fetched.
struct Pending {
    point: usize,
    own: u32,
    /// Where the centers that could win it are in [`Worker::contenders`]. None if it is clear.
    contenders: Range<usize>,
    /// No other center than these is nearer.
    outside: f32,
}

/// What one thread needs, and what it has found.
struct Worker {
    panel: Panel,
    doubtful: Vec<u32>,
    sorted: Vec<u32>,
    pending: Vec<Pending>,
    contenders: Vec<u32>,
    changes: Sums,
    /// The points that moved, or that should.
    movers: usize,
    restless: Vec<u32>,
}

pub struct Assignment<'a> {
    points: Points<'a>,
    places: Vec<Run>,
    pub sums: Sums,
    /// The centers that the bounds are for.
    centers: Centers,
    filter: Filter<'a>,
    /// How far each center, and any other than it, moved last.
    drifts: Vec<[f32; 2]>,
    /// Every center once, in whole tiles.
    everyone: Vec<u32>,
    /// Like `everyone` for each center, nearest first, and their distances. Empty if it would not pay.
    neighbors: Vec<(Vec<u32>, Vec<f32>)>,
    workers: Mutex<Vec<Worker>>,
    is_fresh: bool,
}

impl<'a> Assignment<'a> {
    /// No point has a cluster until [`Self::reassign`] is called.
    pub fn new(points: Points<'a>, coarse: &'a Coarse, centers: &Centers) -> Self {
        let k = centers.count();
        Self {
            points,
            places: Run::repeat(Place::unbounded(UNASSIGNED), points.count),
            sums: Sums::new(points, k),
            centers: centers.clone(),
            filter: Filter::new(coarse, k),
            drifts: vec![[0.0; 2]; k],
            everyone: (0..k.next_multiple_of(TILE)).map(|center| center.min(k) as u32).collect(),
            neighbors: Vec::new(),
            workers: Mutex::default(),
            is_fresh: true,
        }
    }

    pub fn labels(&self) -> Vec<u32> {
        let mut labels: Vec<u32> = self.places.iter().flat_map(Run::clusters).collect();
        labels.truncate(self.points.count);
        labels
    }

    /// Gives each point to its nearest center, the first if several tie. Returns how many moved.
    pub fn reassign(&mut self, context: &Context, centers: &Centers) -> Result<usize> {
        self.pass(context, centers, false)?;
        let workers = self.workers.get_mut().unwrap_or_else(PoisonError::into_inner);
        workers.iter_mut().for_each(|worker| self.sums.drain(&mut worker.changes));
        Ok(workers.iter_mut().map(|worker| std::mem::take(&mut worker.movers)).sum())
    }

    /// One round of Hartigan's method: moves single points while that lowers the sum of squares,
    /// and keeps `means` the means. Returns how many moved.
    pub fn move_singly(&mut self, context: &Context, means: &mut Centers) -> Result<usize> {
        self.pass(context, means, true)?;
        let workers = self.workers.get_mut().unwrap_or_else(PoisonError::into_inner);
        let mut restless: Vec<u32> =
            workers.iter_mut().flat_map(|worker| worker.restless.drain(..)).collect();
        restless.sort_unstable();
        let mut moved = 0;
        for some in restless.chunks(256) {
            context.check()?;
            dispatch!(context.level(), simd => for &point in some {
                let (point, from) = (point as usize, self.all_places().get(point as usize).cluster);
                if let Some(to) = self.better_cluster(simd, means, point, from) {
                    self.sums.transfer(simd, self.points, point, from, to);
                    self.sums.write_mean(from as usize, means);
                    self.sums.write_mean(to as usize, means);
                    self.all_places().set(point, Place::unbounded(to));
                    moved += 1;
                }
            });
        }
        Ok(moved)
    }

    fn all_places(&mut self) -> Places<'_> {
        Places { start: 0, runs: &mut self.places }
    }

    /// The cluster to which moving the point would lower the sum of squares most, if any would.
    #[inline(always)]
    fn better_cluster<S: Simd>(
        &self,
        simd: S,
        means: &Centers,
        point: usize,
        own: u32,
    ) -> Option<u32> {
        let (own, weight) = (own as usize, self.points.weight(point));
        let size = self.sums.weight(own);
        if self.sums.count(own) == 1 || size <= weight {
            return None;
        }
        let square = self.points.square(simd, point, means.vectors(own));
        let (mut least, mut best) = (square * size / (size - weight) * WORTHWHILE, None);
        for other in (0..means.count()).filter(|&other| other != own) {
            let size = self.sums.weight(other);
            let cost =
                self.points.square(simd, point, means.vectors(other)) * size / (size + weight);
            if cost < least {
                (least, best) = (cost, Some(other as u32));
            }
        }
        best
    }

    fn pass(&mut self, context: &Context, centers: &Centers, singly: bool) -> Result<()> {
        self.follow(context, centers)?;
        let k = centers.count();
        // Past the nearest center, only a point that is light beside the clusters is sure to stay.
        let lightest =
            (0..k).map(|cluster| self.sums.weight(cluster)).fold(f64::INFINITY, f64::min);
        let pass = Pass { lightest: singly.then_some(lightest) };
        let grain = self.points.grain().max(if self.neighbors.is_empty() { 0 } else { 128 * k });
        let mut places = std::mem::take(&mut self.places);
        let workers = || self.workers.lock().unwrap_or_else(PoisonError::into_inner);
        let done = context.try_chunks(&mut places, grain.div_ceil(RUN), |first, runs| {
            let idle = workers().pop();
            let mut worker = idle.unwrap_or_else(|| Worker {
                panel: self.filter.panel(),
                doubtful: Vec::new(),
                sorted: Vec::new(),
                pending: Vec::new(),
                contenders: Vec::new(),
                changes: Sums::new(self.points, k),
                movers: 0,
                restless: Vec::new(),
            });
            let done = dispatch!(context.level(), simd => {
                self.visit(simd, context, pass, &mut Places { start: first * RUN, runs }, &mut worker)
            });
            workers().push(worker);
            done
        });
        (self.places, self.is_fresh) = (places, false);
        done
    }

    /// Takes up new centers.
    fn follow(&mut self, context: &Context, centers: &Centers) -> Result<()> {
        let (k, factor) = (centers.count(), self.filter.factor());
        let mut farthest = [0.0; 2];
        for (center, drift) in self.drifts.iter_mut().enumerate() {
            drift[0] = (centers.square(center, &self.centers, center).sqrt() * factor) as f32 * UP;
            farthest = [drift[0].max(farthest[0]), drift[0].min(farthest[0]).max(farthest[1])];
            self.centers.get_mut(center).copy_from_slice(centers.get(center));
        }
        self.filter.set_centers(context, centers);
        for drift in &mut self.drifts {
            drift[1] = farthest[usize::from(drift[0] == farthest[0])];
        }
        let lists_pay = k * self.points.dims >= 512 && (16..=2048).contains(&k);
        if lists_pay && !self.is_fresh && self.points.count >= 64 * k {
            self.neighbors = context.map(k, 16, |center| {
                let key = |other: usize| {
                    let length = (centers.square(center, centers, other).sqrt() * factor) as f32;
                    u64::from((length * DOWN).to_bits()) << 32 | other as u64
                };
                let mut keys: Vec<u64> = (0..k).map(key).collect();
                keys.sort_unstable();
                keys.resize(
                    k.next_multiple_of(TILE),
                    u64::from(f32::MAX.to_bits()) << 32 | k as u64,
                );
                keys.iter().map(|&key| (key as u32, f32::from_bits((key >> 32) as u32))).unzip()
            })?;
        }
        Ok(())
    }

    /// Whether the bounds prove that the point stays.
    #[inline(always)]
    fn is_settled(&self, pass: Pass, point: usize, place: Place) -> bool {
        let Some(lightest) = pass.lightest else { return place.upper < place.lower };
        let (weight, size) = (self.points.weight(point), self.sums.weight(place.cluster as usize));
        let (upper, lower) = (f64::from(place.upper), f64::from(place.lower.max(0.0)));
        upper * upper * size * (lightest + weight) < lower * lower * lightest * (size - weight)
    }

    /// Widens the bounds by the centers' moves, lists the points now in doubt, and counts them.
    #[inline(always)]
    fn loosen<S: Simd>(
        &self,
        simd: S,
        pass: Pass,
        places: &mut Places,
        doubtful: &mut [u32],
    ) -> usize {
        let end = self.points.count.min(places.start + RUN * places.runs.len());
        let mut count = 0;
        if !self.is_fresh {
            let mut points = u32x8::from_fn(simd, |lane| (places.start + lane) as u32);
            for run in &mut *places.runs {
                let bits = run.loosen(simd, &self.drifts);
                points
                    .compress(mask32x8::from_bitmask(simd, bits))
                    .store_slice(&mut doubtful[count..][..RUN]);
                (count, points) = (count + bits.count_ones() as usize, points + RUN as u32);
            }
            if pass.lightest.is_none() {
                return count;
            }
        }
        count = 0;
        for point in places.start..end {
            doubtful[count] = point as u32;
            count += usize::from(self.is_fresh || !self.is_settled(pass, point, places.get(point)));
        }
        count
    }

    #[inline(always)]
    fn visit<S: Simd>(
        &self,
        simd: S,
        context: &Context,
        pass: Pass,
        places: &mut Places,
        worker: &mut Worker,
    ) -> Result<()> {
        let mut doubtful = std::mem::take(&mut worker.doubtful);
        doubtful.resize(doubtful.len().max(RUN * places.runs.len()), 0);
        let count = self.loosen(simd, pass, places, &mut doubtful);
        let is_grouped = !self.neighbors.is_empty();
        let mut ends = Vec::new();
        if is_grouped {
            let cluster = |point: u32| places.get(point as usize).cluster as usize;
            ends = sort_by_counting(
                &doubtful[..count],
                self.drifts.len(),
                cluster,
                &mut worker.sorted,
            );
            doubtful[..count].copy_from_slice(&worker.sorted);
        }

        let mut rest = &doubtful[..count];
        while let Some(&first) = rest.first() {
            context.check()?;
            let mut chosen = &rest[..rest.len().min(PANEL)];
            let (mut candidates, mut beyond) = (&self.everyone[..], f32::INFINITY);
            if is_grouped {
                let place = |point: &u32| places.get(*point as usize);
                let own = place(&first).cluster;
                chosen = &chosen[..chosen.len().min(ends[own as usize] - (count - rest.len()))];
                let reach =
                    REACH * chosen.iter().map(|point| place(point).upper).fold(0.0, f32::max);
                let (neighbors, lengths) = &self.neighbors[own as usize];
                let near =
                    lengths.partition_point(|&length| length <= reach).next_multiple_of(TILE);
                candidates = &neighbors[..near];
                beyond = lengths.get(near).copied().unwrap_or(beyond);
            }
            rest = &rest[chosen.len()..];
            self.filter.load(simd, chosen, &mut worker.panel);
            let (coming, tiles) = (&rest[..rest.len().min(PANEL)], candidates.as_chunks().0);
            self.filter.scan(simd, coming, tiles, chosen.len(), &mut worker.panel);
            self.settle(context, places, worker);
            for (lane, &point) in chosen.iter().enumerate() {
                let (point, panel) = (point as usize, &worker.panel);
                let (old, cluster, upper) =
                    (places.get(point), panel.nearest[lane], panel.upper[lane]);
                let own = old.cluster;
                let outside =
                    if beyond < f32::INFINITY { (beyond - old.upper) * DOWN } else { beyond };
                let is_stray = pass.lightest.is_some() && cluster != own;
                let found = Place { cluster, upper, lower: panel.lower[lane].min(outside) };
                let place = if is_stray { Place::unbounded(own) } else { found };
                places.set(point, place);
                if pass.lightest.is_some() {
                    if !self.is_settled(pass, point, place)
                        && self.better_cluster(simd, &self.centers, point, own).is_some()
                    {
                        worker.restless.push(point as u32);
                    }
                    continue;
                }
                let is_clear = place.upper < place.lower;
                if cluster != own || !is_clear {
                    let first = worker.contenders.len();
                    if !is_clear {
                        panel.contenders(lane, candidates, &mut worker.contenders);
                    }
                    let (contenders, outside) =
                        (first..worker.contenders.len(), outside.min(upper));
                    worker.pending.push(Pending { point, own, contenders, outside });
                    prefetch_all(self.points.get(point));
                }
            }
        }
        self.settle(context, places, worker);
        worker.doubtful = doubtful;
        Ok(())
    }

    /// Decides on the pending points in double precision, and moves those that change cluster.
    fn settle(&self, context: &Context, places: &mut Places, worker: &mut Worker) {
        let (points, centers) = (self.points, &self.centers);
        dispatch!(context.level(), simd => for Pending { point, own, contenders, outside } in worker.pending.drain(..) {
            if !contenders.is_empty() {
                let (mut least, mut second) = ((f64::INFINITY, 0), f64::INFINITY);
                for &center in &worker.contenders[contenders] {
                    let square = points.square(simd, point, centers.vectors(center as usize));
                    second = second.min(square.max(least.0));
                    least = if (square, center) < least { (square, center) } else { least };
                }
                let [upper, lower] = [least.0, second].map(|square| (square.sqrt() * self.filter.factor()) as f32);
                let error = LEAST_ERROR.sqrt();
                let (upper, lower) = ((upper + error) * UP, (lower.min(outside) - error) * DOWN);
                places.set(point, Place { cluster: least.1, upper, lower });
            }
            let cluster = places.get(point).cluster;
            if cluster != own {
                worker.changes.transfer(simd, points, point, own, cluster);
                worker.movers += 1;
            }
        });
        worker.contenders.clear();
    }
}

#[derive(Clone, Copy)]
struct Pass {
    /// In a round of single moves, the weight of the lightest cluster.
    lightest: Option<f64>,
}

/// Returns where each key's items end.
fn sort_by_counting(
    items: &[u32],
    keys: usize,
    key: impl Fn(u32) -> usize,
    sorted: &mut Vec<u32>,
) -> Vec<usize> {
    let mut next = vec![0; keys + 1];
    items.iter().for_each(|&item| next[key(item) + 1] += 1);
    (1..keys).for_each(|at| next[at] += next[at - 1]);
    sorted.resize(items.len(), 0);
    for &item in items {
        let place = &mut next[key(item)];
        sorted[*place] = item;
        *place += 1;
    }
    next
}
