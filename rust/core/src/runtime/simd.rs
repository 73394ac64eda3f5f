//! The SIMD levels that this CPU can run, by name.

use fearless_simd::{Level, Simd};

use crate::{Error, Result};

/// Every level available here, widest first.
pub fn simd_levels() -> Vec<(&'static str, Level)> {
    let widest = Level::new();
    let levels = [
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        ("avx512", widest.as_avx512().map(Simd::level)),
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        ("avx2", widest.as_avx2().map(Simd::level)),
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        ("sse4.2", widest.as_sse4_2().map(Simd::level)),
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        ("sse2", widest.as_sse2().map(Simd::level)),
        #[cfg(target_arch = "aarch64")]
        ("neon", widest.as_neon().map(Simd::level)),
        ("scalar", widest.is_fallback().then_some(widest)),
    ];
    levels.into_iter().filter_map(|(name, level)| Some((name, level?))).collect()
}

/// The level of this name, or the widest if there is no name.
pub fn simd_level(name: Option<&str>) -> Result<Level> {
    let Some(name) = name else { return Ok(Level::new()) };
    let levels = simd_levels();
    let found = levels.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
    found.map(|&(_, level)| level).ok_or_else(|| {
        let names: Vec<_> = levels.iter().map(|&(known, _)| known).collect();
        Error::Input(format!("This CPU has no SIMD level '{name}'. It has {}.", names.join(", ")))
    })
}
