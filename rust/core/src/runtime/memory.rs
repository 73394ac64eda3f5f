//! Large allocations, sized before they are taken.

use std::fs::read_to_string;
use std::ops::{Deref, DerefMut};
use std::path::Path;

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
    let groups = read_to_string("/proc/self/cgroup").unwrap_or_default();
    let container = free_in_groups(Path::new("/sys/fs/cgroup"), &groups);
    let free = system.available_memory().min(container.unwrap_or(u64::MAX)) as f64;
    if bytes > free {
        let (needed, free) = (bytes / 1e9, free / 1e9);
        return Err(Error::TooLarge(format!(
            "{purpose} needs {needed:.1} GB of memory, and {free:.1} GB is free."
        )));
    }
    Ok(())
}

/// The least room under the limits of the process's control groups and of all those above them.
/// sysinfo reads the root group, or else lists processes, which raises the limit on open files.
fn free_in_groups(mount: &Path, groups: &str) -> Option<u64> {
    let free_in_line = |line: &str| {
        let (controllers, own) = line.split_once(':')?.1.split_once(":/")?;
        let (limit, resident) = match controllers {
            "" => ("memory.max", "anon "),
            "memory" => ("memory.limit_in_bytes", "total_rss "),
            _ => return None,
        };
        let free_in = |group: &Path| {
            let read = |file| read_to_string(mount.join(controllers).join(group).join(file)).ok();
            let limit: u64 = read(limit)?.trim().parse().ok()?;
            // The file cache gives way on demand, so only resident memory counts as used.
            let used = read("memory.stat").and_then(|all| {
                all.lines().find_map(|line| line.strip_prefix(resident)?.parse().ok())
            });
            Some(limit.saturating_sub(used.unwrap_or(0)))
        };
        Path::new(own).ancestors().filter_map(free_in).min()
    };
    groups.lines().filter_map(free_in_line).min()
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

/// This many bytes are in the cache already, or near it.
const CACHED: usize = 2 << 20;

/// Asks for `values[at]` to be brought into the cache. Scattered reads are otherwise a long wait.
#[inline(always)]
fn prefetch<T>(values: &[T], at: usize) {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: every x86-64 CPU has this hint, and it cannot fault at any address.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(values.as_ptr().wrapping_add(at).cast()) }
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = (values, at);
}

/// Asks for every cache line of the values.
#[inline(always)]
pub fn prefetch_all<T>(values: &[T]) {
    let mut at = 0;
    while at + 1 < values.len() {
        prefetch(values, at);
        at += 64 / size_of::<T>();
    }
    prefetch(values, values.len().saturating_sub(1));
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
    if size_of_val(values) > CACHED {
        slots.iter().for_each(|&slot| prefetch(values, place(slot as usize)));
    }
    into.iter_mut().zip(slots).for_each(|(value, &slot)| *value = values[place(slot as usize)]);
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn the_tightest_group_on_the_way_to_the_root_counts() {
        let mount = std::env::temp_dir().join(format!("cohortree-groups-{}", std::process::id()));
        for (group, file, limit, stat) in [
            ("", "memory.max", "9000", "anon 1000"),
            ("job", "memory.max", "5000", "anon_thp 7\nanon 2000\nfile 2900"),
            ("job/step", "memory.max", "max", "anon 100"),
            ("job/step/task", "memory.max", "4000", "anon 100"),
            ("job/small", "memory.max", "600", "anon 100"),
            ("memory/job", "memory.limit_in_bytes", "800", "rss 1\ntotal_rss 100"),
        ] {
            fs::create_dir_all(mount.join(group)).unwrap();
            fs::write(mount.join(group).join(file), format!("{limit}\n")).unwrap();
            fs::write(mount.join(group).join("memory.stat"), stat).unwrap();
        }
        let free = |groups| free_in_groups(&mount, groups);
        assert_eq!(free("0::/\n"), Some(8000));
        assert_eq!(free("0::/job/step/task\n"), Some(3000));
        assert_eq!(free("0::/job/small\n"), Some(500));
        assert_eq!(free("0::/as/the/host/names/it\n"), Some(8000));
        assert_eq!(free("5:cpu:/job/small\n4:memory:/job/step\n0::/\n"), Some(700));
        assert_eq!(free(""), None);
        fs::remove_dir_all(mount).unwrap();
    }
}
