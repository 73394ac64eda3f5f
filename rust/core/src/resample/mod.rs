//! Clustering again, many times: on null data, on resamples, and with other seeds.
//!
//! Replicate `i` of a kind draws from a random stream of its own, so its result is the same on
//! any thread, in any batch and on any machine.

mod cells;
mod comparison;
mod design;
mod fourfold;
mod nested;
mod population;
mod rao_scott;
mod recluster;
mod replicates;
mod unimodal;

pub use cells::tabulate;
pub use comparison::rand_indexes;
pub use design::Design;
pub use fourfold::{Fourfold, cross_tabulate};
pub use nested::Nested;
pub use population::{Category, Margin, Population};
pub use rao_scott::rao_scott;
pub use recluster::{Algorithm, Label, Recluster, Refit};
pub use replicates::{Draw, Replicate, Replicates, Resampling, Tally, Value};
pub use unimodal::nearest_unimodal;
