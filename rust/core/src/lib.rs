//! The arithmetic of cohortree, on slices. This crate knows nothing of Python.

pub mod distance;
mod error;
pub mod hierarchy;
mod neighbors;
pub mod partition;
mod random;
pub mod resample;
pub mod runtime;
pub mod trend;
pub mod validity;

pub use error::{Error, Result};

pub(crate) fn knob(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |v| v.parse().unwrap())
}
