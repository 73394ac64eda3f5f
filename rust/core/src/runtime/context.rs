//! What a running kernel can ask of the runtime.

use std::cmp::Ordering;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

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
    cancelled: AtomicBool,
    progress_bits: AtomicU64,
}

impl Context {
    /// A context that runs everything on the calling thread.
    pub fn serial(level: Level) -> Self {
        Self::with_threads(level, 1)
    }

    /// With more than one thread, the context must only be used inside a pool.
    pub(super) fn with_threads(level: Level, threads: usize) -> Self {
        Self { level, threads, cancelled: false.into(), progress_bits: 0.into() }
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

    /// Records the share of the job that is done, from 0 to 1. It never goes down.
    pub fn set_progress(&self, done: f64) {
        // Floats that are not negative sort as their bits do.
        self.progress_bits.fetch_max(done.clamp(0.0, 1.0).abs().to_bits(), Relaxed);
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

    /// Calls `work(scratch, start, chunk)` on each run of `chunk_len` items, where `start` is the
    /// index of the run's first item. Cancellation is checked between runs.
    pub fn for_chunks<T: Send, Scratch>(
        &self,
        items: &mut [T],
        chunk_len: usize,
        new_scratch: impl Fn() -> Scratch + Sync,
        work: impl Fn(&mut Scratch, usize, &mut [T]) + Sync,
    ) -> Result<()> {
        let chunk_len = chunk_len.max(1);
        let step = |scratch: &mut Scratch, (index, chunk): (usize, &mut [T])| {
            self.check().map(|()| work(scratch, index * chunk_len, chunk))
        };
        if self.threads > 1 && items.len() > chunk_len {
            items.par_chunks_mut(chunk_len).enumerate().try_for_each_init(&new_scratch, step)?;
        } else {
            let mut scratch = new_scratch();
            items.chunks_mut(chunk_len).enumerate().try_for_each(|c| step(&mut scratch, c))?;
        }
        self.check()
    }

    /// Collects `work(0)` to `work(len - 1)`, handing a thread at least `grain` calls at a time.
    pub fn map<T: Send>(
        &self,
        len: usize,
        grain: usize,
        work: impl Fn(usize) -> T + Sync,
    ) -> Result<Vec<T>> {
        let step = |index| self.check().map(|()| work(index));
        if self.threads > 1 && len > grain {
            (0..len).into_par_iter().with_min_len(grain.max(1)).map(step).collect()
        } else {
            (0..len).map(step).collect()
        }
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
