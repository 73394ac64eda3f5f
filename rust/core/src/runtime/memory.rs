//! Large allocations, sized before they are taken.

use std::ops::{Deref, DerefMut};

use memmap2::MmapMut;
use sysinfo::{MemoryRefreshKind, System};

use crate::{Error, Result};

/// Anything smaller is not worth asking the system about.
const ALWAYS_FITS: f64 = 64e6;

/// From this size on, huge pages make the first touch several times quicker.
const HUGE_PAGE: usize = 2 << 20;

/// Refuses unless `bytes` more would fit in what the machine, or its container, has free.
/// The message reads "`purpose` needs ...".
pub fn check_memory(bytes: f64, purpose: &str) -> Result<()> {
    if bytes <= ALWAYS_FITS || !sysinfo::IS_SUPPORTED_SYSTEM {
        return Ok(());
    }
    let mut system = System::new();
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    // A container's file cache gives way on demand, so only its resident memory counts as used.
    let container =
        system.cgroup_limits().map(|limit| limit.total_memory.saturating_sub(limit.rss));
    let free = system.available_memory().min(container.unwrap_or(u64::MAX)) as f64;
    if bytes > free {
        let (needed, free) = (bytes / 1e9, free / 1e9);
        return Err(Error::TooLarge(format!(
            "{purpose} needs {needed:.1} GB of memory, and {free:.1} GB is free."
        )));
    }
    Ok(())
}

/// Doubles that start at zero, on huge pages if there are many.
pub enum Doubles {
    /// From the allocator.
    Small(Vec<f64>),
    /// Straight from the system.
    Large(MmapMut),
}

impl Doubles {
    /// Allocates, or says what would not fit, as [`check_memory`] does.
    pub fn zeros(len: usize, purpose: &str) -> Result<Self> {
        let bytes = len.saturating_mul(size_of::<f64>());
        if bytes < HUGE_PAGE {
            return Ok(Self::Small(vec![0.0; len]));
        }
        check_memory(bytes as f64, purpose)?;
        let map = MmapMut::map_anon(bytes).map_err(|_| {
            let needed = bytes as f64 / 1e9;
            Error::TooLarge(format!("{purpose} needs {needed:.1} GB of memory, which was refused."))
        })?;
        // Only a hint: without huge pages the result is the same.
        #[cfg(target_os = "linux")]
        drop(map.advise(memmap2::Advice::HugePage));
        Ok(Self::Large(map))
    }
}

impl Deref for Doubles {
    type Target = [f64];

    #[inline]
    fn deref(&self) -> &[f64] {
        match self {
            Self::Small(values) => values,
            Self::Large(map) => bytemuck::cast_slice(map),
        }
    }
}

impl DerefMut for Doubles {
    #[inline]
    fn deref_mut(&mut self) -> &mut [f64] {
        match self {
            Self::Small(values) => values,
            Self::Large(map) => bytemuck::cast_slice_mut(map),
        }
    }
}

/// Reads `values[place(slot)]` for each slot, where the places are far apart. Asking for them all
/// first keeps many more trips to memory in flight.
#[inline(always)]
pub fn read_scattered(
    values: &[f64],
    slots: &[u32],
    place: impl Fn(usize) -> usize,
    into: &mut [f64],
) {
    #[cfg(target_arch = "x86_64")]
    for &slot in slots {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        let address = values.as_ptr().wrapping_add(place(slot as usize));
        // SAFETY: every x86-64 CPU has this hint, and it cannot fault at any address.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) }
    }
    into.iter_mut().zip(slots).for_each(|(value, &slot)| *value = values[place(slot as usize)]);
}
