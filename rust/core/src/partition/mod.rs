//! Partitions of the rows, and the hierarchy that repeated partitions make.

mod assignment;
mod bisect;
mod descent;
mod divide;
mod filter;
mod kmeans;
mod medians;
mod points;
mod sample;
mod starts;
mod sums;

pub use descent::Limits;
pub use divide::{Divided, Division, divide, divide_fully};
pub use kmeans::{Criterion, Fit, Search, Start, nearest, partition};
