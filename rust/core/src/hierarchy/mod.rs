//! Hierarchical clustering: the algorithms, and the tree that they all produce.

mod dendrogram;
mod forest;
mod rounds;
mod shortlist;
mod ward;

pub use dendrogram::Dendrogram;
pub use ward::ward;

/// Costs within this relative gap are tied: only rounding tells them apart.
const TIE_TOLERANCE: f64 = 1e-13;
