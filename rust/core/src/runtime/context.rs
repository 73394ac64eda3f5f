//! What a running kernel can ask of the runtime.

use std::cmp::Ordering;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};

use fearless_simd::Level;
use rayon::prelude::*;

use crate::{Error, Result};

/// Below this length a sort is quicker on one thread.
const PARALLEL_SORT_MIN: usize = 4096;

/// A running job's threads, SIMD level, progress and cancellation flag.
///
/// Every method puts results in index order, so nothing depends on which thread ran what.
pub struct Context {
    level: Level,
    threads: usize,
    cancelled: Arc<AtomicBool>,
    progress_bits: AtomicU64,
    /// Where the current phase starts and ends, as shares of the whole job.
    phase_bits: [AtomicU64; 2],
}

/// Turns units of work done, on any thread, into progress.
pub struct Counter<'a> {
    context: &'a Context,
    done: AtomicUsize,
    total: usize,
}

impl Counter<'_> {
    /// Records that this many more units are done.
    pub fn add(&self, units: usize) {
        let done = self.done.fetch_add(units, Relaxed) + units;
        self.context.set_progress(done as f64 / self.total.max(1) as f64);
    }
}

impl Context {
    /// A context that runs everything on the calling thread.
    pub fn serial(level: Level) -> Self {
        Self::with_threads(level, 1)
    }

    /// With more than one thread, the context must only be used inside a pool.
    pub(super) fn with_threads(level: Level, threads: usize) -> Self {
        let phase_bits = [0.0, 1.0].map(|share: f64| share.to_bits().into());
        Self { level, threads, cancelled: Arc::default(), progress_bits: 0.into(), phase_bits }
    }

    /// A context for one of many whole jobs inside this one. It is cancelled with this one, keeps
    /// its progress to itself, and has at most `threads` of this one's threads.
    pub fn nested(&self, threads: usize) -> Self {
        let fresh = Self::with_threads(self.level, threads.min(self.threads));
        Self { cancelled: self.cancelled.clone(), ..fresh }
    }

    /// The SIMD level to dispatch on.
    pub fn level(&self) -> Level {
        self.level
    }

    /// How many threads share the work.
    pub fn threads(&self) -> usize {
        self.threads
    }

    /// Fails once the job is cancelled. A long loop calls this at least every few milliseconds.
    pub fn check(&self) -> Result<()> {
        if self.cancelled.load(Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }

    pub(super) fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    /// Records the share of the current phase that is done, from 0 to 1. It never goes down.
    pub fn set_progress(&self, done: f64) {
        // Floats that are not negative sort as their bits do.
        self.progress_bits.fetch_max(self.share_of_job(done).to_bits(), Relaxed);
    }

    /// A counter for a phase of `total` units of work.
    pub fn counter(&self, total: usize) -> Counter<'_> {
        Counter { context: self, done: 0.into(), total }
    }

    /// Runs `work` as the given part of the current phase. Phases must not run side by side.
    pub fn phase<T>(&self, part: Range<f64>, work: impl FnOnce() -> T) -> T {
        let inner = [part.start, part.end].map(|done| self.share_of_job(done).to_bits());
        let outer = [0, 1].map(|end| self.phase_bits[end].swap(inner[end], Relaxed));
        let result = work();
        self.set_progress(1.0);
        (0..2).for_each(|end| self.phase_bits[end].store(outer[end], Relaxed));
        result
    }

    fn share_of_job(&self, done: f64) -> f64 {
        let [start, end] =
            self.phase_bits.each_ref().map(|bits| f64::from_bits(bits.load(Relaxed)));
        start + (end - start) * done.clamp(0.0, 1.0)
    }

    pub(super) fn progress(&self) -> f64 {
        f64::from_bits(self.progress_bits.load(Relaxed))
    }

    /// Runs both closures, at the same time if a thread is free.
    pub fn join<A: Send, B: Send>(
        &self,
        first: impl FnOnce() -> A + Send,
        second: impl FnOnce() -> B + Send,
    ) -> (A, B) {
        if self.threads > 1 { rayon::join(first, second) } else { (first(), second()) }
    }

    /// Calls `work(start, chunk)` on each run of `chunk_len` items, where `start` is the index of
    /// the run's first item. Cancellation is checked between runs.
    pub fn for_chunks<T: Send>(
        &self,
        items: &mut [T],
        chunk_len: usize,
        work: impl Fn(usize, &mut [T]) + Sync,
    ) -> Result<()> {
        self.try_chunks(items, chunk_len, |start, chunk| {
            work(start, chunk);
            Ok(())
        })
    }

    /// As [`Self::for_chunks`], for work that can fail.
    pub fn try_chunks<T: Send>(
        &self,
        items: &mut [T],
        chunk_len: usize,
        work: impl Fn(usize, &mut [T]) -> Result<()> + Sync,
    ) -> Result<()> {
        let chunk_len = chunk_len.max(1);
        let step = |(index, chunk)| self.check().and_then(|()| work(index * chunk_len, chunk));
        if self.threads > 1 && items.len() > chunk_len {
            items.par_chunks_mut(chunk_len).enumerate().with_max_len(1).try_for_each(step)?;
        } else {
            items.chunks_mut(chunk_len).enumerate().try_for_each(step)?;
        }
        self.check()
    }

    /// Collects `work(0)` to `work(len - 1)`, handing a thread `grain` calls at a time.
    pub fn map<T: Send + Default>(
        &self,
        len: usize,
        grain: usize,
        work: impl Fn(usize) -> T + Sync,
    ) -> Result<Vec<T>> {
        let mut results: Vec<T> = std::iter::repeat_with(T::default).take(len).collect();
        self.for_chunks(&mut results, grain, |start, chunk| {
            chunk.iter_mut().zip(start..).for_each(|(result, index)| *result = work(index));
        })?;
        Ok(results)
    }

    /// Sorts by `compare`, which must leave no ties between items that differ.
    pub fn sort<T: Send>(&self, items: &mut [T], compare: impl Fn(&T, &T) -> Ordering + Sync) {
        if self.threads > 1 && items.len() >= PARALLEL_SORT_MIN {
            items.par_sort_unstable_by(compare);
        } else {
            items.sort_unstable_by(compare);
        }
    }
}
