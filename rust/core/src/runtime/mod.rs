//! Threads, cancellation, progress and the choice of SIMD level.
//!
//! Kernels take a [`Context`] and reach other threads only through it. Rayon's global pool is
//! never used, because its workers do not exist in a forked child.

mod context;
mod memory;
mod pool;
mod simd;

use std::sync::Arc;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use fearless_simd::Level;
use rayon::ThreadPool;

pub use context::{Context, Counter};
pub use memory::{Doubles, check_memory};
pub(crate) use memory::{prefetch_all, read_scattered};
pub use simd::{simd_level, simd_levels};

use crate::{Error, Result};

const POLL_INTERVAL: Duration = Duration::from_millis(25);

/// A job of fewer steps than this is over before the pool's threads would wake.
const SMALL_JOB_STEPS: f64 = 3e6;

/// Runs jobs on a thread pool, at one SIMD level.
pub struct Runner {
    pool: Arc<ThreadPool>,
    level: Level,
}

impl Runner {
    /// Uses every core if `threads` is `None`.
    ///
    /// This takes a process-wide lock for a moment, so call it where no other thread can fork:
    /// in Python, while holding the GIL.
    pub fn new(threads: Option<usize>, level: Level) -> Result<Self> {
        Ok(Self { pool: pool::shared(threads)?, level })
    }

    /// Runs `job`, which takes roughly `steps` arithmetic steps.
    ///
    /// Meanwhile the calling thread passes the share done to `keep_going`, 40 times a second, and
    /// cancels the job when that returns false. A small job runs on the calling thread instead.
    pub fn run<T: Send>(
        &self,
        steps: f64,
        job: impl FnOnce(&Context) -> Result<T> + Send,
        mut keep_going: impl FnMut(f64) -> bool,
    ) -> Result<T> {
        if steps < SMALL_JOB_STEPS {
            return job(&Context::serial(self.level));
        }
        let context = &Context::with_threads(self.level, self.pool.current_num_threads());
        let (sender, receiver) = channel();
        self.pool.in_place_scope(|scope| {
            // The receiver outlives the scope, so sending cannot fail.
            scope.spawn(move |_| drop(sender.send(job(context))));
            loop {
                match receiver.recv_timeout(POLL_INTERVAL) {
                    Ok(result) => return context.check().and(result),
                    // The job panicked, and the scope is about to pass that on.
                    Err(RecvTimeoutError::Disconnected) => return Err(Error::Cancelled),
                    Err(RecvTimeoutError::Timeout) => {
                        if context.check().is_ok() && !keep_going(context.progress()) {
                            context.cancel();
                        }
                    }
                }
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_reports_progress_and_stops_when_told() {
        let runner = Runner::new(Some(2), Level::new()).unwrap();
        let endless = |context: &Context| -> Result<()> {
            context.set_progress(0.5);
            loop {
                context.check()?;
            }
        };
        let result = runner.run(f64::INFINITY, endless, |done| done != 0.5);
        assert_eq!(result, Err(Error::Cancelled));
        assert_eq!(runner.run(f64::INFINITY, |_| Ok(7), |_| true), Ok(7));
    }

    #[test]
    fn a_small_job_stays_on_the_calling_thread() {
        let runner = Runner::new(Some(2), Level::new()).unwrap();
        let job = |context: &Context| context.map(100, 1, |_| Some(std::thread::current().id()));
        let threads = runner.run(1.0, job, |_| true).unwrap();
        assert_eq!(threads, vec![Some(std::thread::current().id()); 100]);
    }
}
