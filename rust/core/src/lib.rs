//! The arithmetic of cohortree, on slices. This crate knows nothing of Python.

mod error;
pub mod runtime;

pub use error::{Error, Result};
