//! One thread pool per process and thread count.

use std::sync::{Arc, Mutex, PoisonError};

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::{Error, Result};

struct Cached {
    process: u32,
    threads: Option<usize>,
    pool: Arc<ThreadPool>,
}

/// A forked child inherits its parent's entries without their threads. They are never dropped,
/// since that would signal workers that are not there.
static POOLS: Mutex<Vec<Cached>> = Mutex::new(Vec::new());

pub fn shared(threads: Option<usize>) -> Result<Arc<ThreadPool>> {
    let process = std::process::id();
    let mut pools = POOLS.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(cached) = pools.iter().find(|c| (c.process, c.threads) == (process, threads)) {
        return Ok(cached.pool.clone());
    }
    let pool = ThreadPoolBuilder::new()
        .num_threads(threads.unwrap_or(0))
        .thread_name(|index| format!("cohortree-{index}"))
        .build()
        .map(Arc::new)
        .map_err(|error| Error::TooLarge(format!("Could not start the threads: {error}.")))?;
    pools.push(Cached { process, threads, pool: pool.clone() });
    Ok(pool)
}
