//! Partitions of the rows, and the hierarchy that repeated partitions make.

mod assignment;
mod bisect;
mod coarse;
mod criterion;
mod descent;
mod divide;
mod filter;
mod gaps;
mod kmeans;
mod likelihood;
mod measured;
mod medians;
mod medoids;
mod nearest;
mod places;
mod points;
mod sample;
mod starts;
mod sums;
mod swaps;
mod sweeps;
mod two_step;

pub use criterion::Criterion;
pub use descent::Limits;
pub use divide::{Divided, Division, divide, divide_fully};
pub use gaps::nearest_with_gaps;
pub use kmeans::{Fit, Search, Start, nearest, partition};
pub use likelihood::{Variable, Variables};
pub(crate) use measured::Arranged;
pub use measured::Measured;
pub use medoids::{Medoids, Swapping, medoids};
pub use sample::sample_rows;
pub use two_step::TwoStep;
