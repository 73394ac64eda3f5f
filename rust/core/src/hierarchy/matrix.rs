//! Clusters over a matrix of their points' distances, which is only read.
//!
//! Writing down a column is what makes the usual matrix update slow. Here a merged cluster gets a
//! row of its own instead, with its cost to every cluster that exists then. So the cost of a pair is
//! in the row of its newer member or, for two points, in the matrix.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use fearless_simd::dispatch;

use super::TIE_TOLERANCE;
use super::forest::Forest;
use super::method::{Cluster, Method};
use super::nearest::list_all_pairs;
use super::pooling::matrix_of_zeros;
use super::rounds::{Reducible, Searchable, agglomerate};
use super::shortlist::{self, Entry, Shortlists};
use super::stepwise::{LIST_WIDTH, Stepwise, merge_stepwise};
use crate::distance::Source;
use crate::runtime::{Context, Doubles, read_scattered};
use crate::{Error, Result};

/// A thread takes at least this many costs at a time, many of them a trip to memory.
const COSTS_PER_TASK: usize = 1024;

/// How many costs are read before any is used, which keeps many reads in flight.
const BATCH: usize = 256;

pub struct Matrix<'a> {
    context: &'a Context,
    source: &'a Source<'a>,
    method: Method,
    clusters: Vec<Cluster>,
    /// Each point's [`Method::point_size`], if they change the costs.
    sizes: Option<Vec<f64>>,
    /// The slots of the points that are still alone, rising, and then of the others, oldest first.
    live: Vec<u32>,
    alone: usize,
    /// Which merge made each slot's cluster, counted from 1. A point has 0.
    births: Vec<u32>,
    rows: Doubles,
    /// Where each merged slot's row starts.
    starts: Vec<usize>,
    spare_starts: Vec<usize>,
    /// The newest cluster's cost to each of the others in `live`.
    newest: Vec<f64>,
}

impl<'a> Matrix<'a> {
    /// Puts each point of a given matrix in the slot of its number.
    pub fn new(
        context: &'a Context,
        source: &'a Source,
        method: Method,
        weights: &[f64],
    ) -> Result<Self> {
        let count = source.count();
        // An odd number of cache lines keeps a column from crowding into one set of the cache.
        let stride = (count.div_ceil(8) | 1) * 8;
        Ok(Self {
            context,
            source,
            method,
            clusters: weights.iter().map(|&weight| Cluster { weight, cost: 0.0 }).collect(),
            sizes: method.point_sizes(weights),
            live: (0..count as u32).collect(),
            alone: count,
            births: vec![0; count],
            rows: matrix_of_zeros(count / 2 * stride)?,
            starts: vec![0; count],
            spare_starts: (0..count / 2).rev().map(|row| row * stride).collect(),
            newest: Vec::new(),
        })
    }

    /// Merges all the points in rounds, which no input can make slow. For reducible linkages.
    pub fn merge_in_rounds(mut self, forest: &mut Forest) -> Result<()> {
        let (context, sizes) = (self.context, self.sizes.as_deref());
        let lists = context.phase(0.0..0.2, || {
            list_all_pairs(
                context,
                self.source,
                forest,
                LIST_WIDTH,
                #[inline(always)]
                |row, first, costs| self.method.weigh(sizes, row, first.., costs),
            )
        })?;
        context.phase(0.2..1.0, || agglomerate(context, &mut self, forest, lists))
    }

    /// Merges all the points, the cheapest pair first.
    pub fn merge_stepwise(mut self, forest: &mut Forest) -> Result<()> {
        let context = self.context;
        let lists = context.phase(0.0..0.2, || self.later_lists(forest))?;
        context.phase(0.2..1.0, || merge_stepwise(context, &mut self, forest, lists))
    }

    /// Every point's cheapest partners among the later points. It checks the distances too.
    fn later_lists(&self, forest: &Forest) -> Result<Shortlists> {
        let (context, sizes) = (self.context, self.sizes.as_deref());
        let mut lists = Shortlists::new(self.live.len(), LIST_WIDTH, f64::INFINITY);
        let progress = context.counter(lists.entries.len());
        context.try_chunks(&mut lists.entries, 64 * LIST_WIDTH, |start, lists| {
            let rows = start / LIST_WIDTH..(start + lists.len()) / LIST_WIDTH;
            progress.add(lists.len());
            let mut buffer = Vec::new();
            rows.zip(lists.chunks_exact_mut(LIST_WIDTH)).try_for_each(|(row, list)| {
                self.source.visit_later(context, row..row + 1, &mut buffer, |_, first, costs| {
                    dispatch!(context.level(), simd => {
                        self.method.weigh(sizes, row, first.., costs);
                        shortlist::offer_all(simd, list, forest, row as u32, &self.live[first..], costs);
                    });
                })
            })
        })?;
        Ok(lists)
    }

    /// Where a slot is in `live`.
    fn place(&self, slot: u32) -> usize {
        let (points, merged) = self.live.split_at(self.alone);
        match self.births[slot as usize] {
            0 => points.partition_point(|&other| other < slot),
            birth => {
                self.alone + merged.partition_point(|&other| self.births[other as usize] < birth)
            }
        }
    }

    /// Reads the costs from `slot` to the clusters from place `first` on, none of them itself.
    #[inline(always)]
    fn read(&self, slot: u32, first: usize, costs: &mut [f64]) {
        let (others, birth) = (&self.live[first..][..costs.len()], self.births[slot as usize]);
        let older = others.partition_point(|&other| self.births[other as usize] <= birth);
        let (to_older, to_newer) = costs.split_at_mut(older);
        if birth == 0 {
            self.source.gather(slot as usize, &others[..older], to_older);
            let others = others.iter().map(|&other| other as usize);
            self.method.weigh(self.sizes.as_deref(), slot as usize, others, to_older);
        } else {
            let row = &self.rows[self.starts[slot as usize]..];
            to_older.iter_mut().zip(others).for_each(|(cost, &other)| *cost = row[other as usize]);
        }
        let column = &self.rows[slot as usize..];
        read_scattered(column, &others[older..], |other| self.starts[other], to_newer);
    }

    /// Offers the list of `slot` the clusters in these places.
    fn offer(&self, list: &mut [Entry], forest: &Forest, slot: u32, places: Range<usize>) {
        let mut costs = [0.0; BATCH];
        dispatch!(self.context.level(), simd => {
            for first in places.clone().step_by(BATCH) {
                let costs = &mut costs[..BATCH.min(places.end - first)];
                self.read(slot, first, costs);
                shortlist::offer_all(simd, list, forest, slot, &self.live[first..], costs);
            }
        });
    }

    /// Merges two clusters, and returns a third that either could have joined at the same cost.
    fn join(&mut self, pair @ [kept, absorbed]: [u32; 2], cost: f64) -> Result<Option<u32>> {
        for slot in pair {
            self.live.remove(self.place(slot));
            self.alone -= usize::from(self.births[slot as usize] == 0);
        }
        let [a, b] = pair.map(|slot| self.clusters[slot as usize]);
        let (mut newest, limit) = (std::mem::take(&mut self.newest), cost * (1.0 + TIE_TOLERANCE));
        newest.resize(self.live.len(), 0.0);
        let rival_place = AtomicUsize::new(usize::MAX);
        self.context.try_chunks(&mut newest, COSTS_PER_TASK, |start, costs| {
            let (mut to_b, mut all_finite) = ([0.0; BATCH], true);
            dispatch!(self.context.level(), _ => {
                for (to_a, first) in costs.chunks_mut(BATCH).zip((start..).step_by(BATCH)) {
                    let to_b = &mut to_b[..to_a.len()];
                    self.read(kept, first, to_a);
                    self.read(absorbed, first, to_b);
                    let ties = || to_a.iter().zip(&*to_b).map(|(&a, &b)| (a <= limit) | (b <= limit));
                    if ties().fold(false, |any, is_tied| any | is_tied) {
                        let place = first + ties().take_while(|is_tied| !is_tied).count();
                        rival_place.fetch_min(place, Relaxed);
                    }
                    let other = |at: usize| self.clusters[self.live[first + at] as usize];
                    self.method.update_all([a, b], other, to_a, to_b, cost);
                    all_finite &= to_a.iter().fold(true, |all, &cost| all & (cost < f64::INFINITY));
                }
            });
            if all_finite { Ok(()) } else { Err(Error::overflow()) }
        })?;

        for slot in [absorbed, kept].into_iter().filter(|&slot| self.births[slot as usize] > 0) {
            self.spare_starts.push(self.starts[slot as usize]);
        }
        let start = self.spare_starts.pop().expect("a merged cluster has at least two points");
        let row = &mut self.rows[start..];
        self.live.iter().zip(&newest).for_each(|(&other, &cost)| row[other as usize] = cost);
        let rival = self.live.get(rival_place.into_inner()).copied();
        self.live.push(kept);
        self.births[kept as usize] = (self.births.len() - self.live.len()) as u32;
        self.clusters[kept as usize] = Cluster { weight: a.weight + b.weight, cost };
        (self.starts[kept as usize], self.newest) = (start, newest);
        Ok(rival)
    }
}

impl Stepwise for Matrix<'_> {
    /// SPSS's rule for ties needs the later slot.
    fn keeps(&self, a: u32, b: u32) -> bool {
        a > b
    }

    fn merge(&mut self, pair: [u32; 2], cost: f64) -> Result<Option<u32>> {
        self.join(pair, cost)
    }

    fn list(&mut self, forest: &Forest, slot: u32, list: &mut [Entry]) -> Result<()> {
        let place = self.place(slot);
        if place < self.alone {
            self.offer(list, forest, slot, place + 1..self.alone);
        } else if place + 1 == self.live.len() {
            dispatch!(self.context.level(), simd => shortlist::offer_all(simd, list, forest, slot, &self.live, &self.newest));
        } else {
            self.offer(list, forest, slot, 0..place);
        }
        Ok(())
    }
}

impl Reducible for Matrix<'_> {
    fn steps_per_cost(&self) -> usize {
        16
    }

    fn weight(&self, slot: u32) -> f64 {
        self.clusters[slot as usize].weight
    }

    #[inline]
    fn cost(&self, a: u32, b: u32, _: f64) -> f64 {
        let (a, b) = (a as usize, b as usize);
        let (older, newer) = if self.births[a] < self.births[b] { (a, b) } else { (b, a) };
        if self.births[newer] > 0 {
            return self.rows[self.starts[newer] + older];
        }
        let mut cost = [self.source.distance(a, b)];
        self.method.weigh(self.sizes.as_deref(), a, [b], &mut cost);
        cost[0]
    }

    fn merged_floor(&self, [a, b]: [u32; 2], floors: [f64; 2], cost: f64) -> f64 {
        self.method.merged_floor([self.weight(a), self.weight(b)], floors, cost)
    }

    fn merge(&mut self, kept: u32, absorbed: u32, cost: f64) -> Result<()> {
        self.join([kept, absorbed], cost).map(drop)
    }
}

impl Searchable for Matrix<'_> {
    fn search(
        &mut self,
        context: &Context,
        forest: &Forest,
        queries: &mut [u32],
        lists: &mut Shortlists,
    ) -> Result<()> {
        // Neighboring columns share their cache lines.
        queries.sort_unstable();
        let (width, per_task) = (lists.width, (8 * COSTS_PER_TASK).div_ceil(self.live.len()));
        context.for_chunks(&mut lists.entries, per_task * width, |start, lists| {
            for (list, &query) in lists.chunks_exact_mut(width).zip(&queries[start / width..]) {
                let place = self.place(query);
                self.offer(list, forest, query, place + 1..self.live.len());
                self.offer(list, forest, query, 0..place);
            }
        })
    }
}
