//! Hierarchical clustering: the algorithms, and the tree that they all produce.
//!
//! [`link_rows`] and [`link_distances`] choose among the algorithms:
//!
//! | Linkage | Algorithm | Memory |
//! |---|---|---|
//! | Ward, from rows; average and weighted on squares | `rounds`, over `centers` | linear |
//! | centroid and median, from rows | `stepwise`, over centroids (`centroid`) | linear |
//! | single | `single` | linear |
//! | average, complete, weighted, other Ward | `rounds`, over `groups`, then a `matrix` | a small matrix |
//! | the rest, and SPSS's tie rule | `stepwise`, over a `matrix` | a matrix |
//! | DIANA | `diana` | a matrix |
//!
//! Small tables go straight to a matrix.

mod centers;
mod centroid;
mod cophenetic;
mod dendrogram;
mod diana;
mod forest;
mod groups;
mod layout;
mod leaf_order;
mod link;
mod matrix;
mod method;
mod nearest;
mod pooling;
mod rounds;
mod sets;
mod shortlist;
mod single;
mod stepwise;

pub use cophenetic::Cophenetic;
pub use dendrogram::Dendrogram;
pub use layout::Layout;
pub use leaf_order::{MAX_LEAVES, optimal_flips};
pub use link::{Linkage, link_distances, link_rows};
pub use method::Method;

/// Costs within this relative gap are tied: only rounding tells them apart.
const TIE_TOLERANCE: f64 = 1e-13;
