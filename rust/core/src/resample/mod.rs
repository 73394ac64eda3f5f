//! Clustering again, many times: on null data, on resamples, and with other seeds.
//!
//! Replicate `i` of a kind draws from a random stream of its own, so its result is the same on
//! any thread, in any batch and on any machine.

mod comparison;
mod cutting;
mod design;
mod fourfold;
mod population;
mod recluster;
mod trial;
mod unimodal;

pub use design::Design;
pub use fourfold::{Fourfold, cross_tabulate};
pub use population::{Choice, Margin, Population};
pub use recluster::{Algorithm, Label, Recluster};
pub use trial::{Draw, Outcome, Outcomes, Tally, Trial, Value};
pub use unimodal::nearest_unimodal;
