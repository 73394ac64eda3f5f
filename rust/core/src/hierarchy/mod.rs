//! Hierarchical clustering: the algorithms, and the tree that they all produce.
//!
//! [`link_rows`] and [`link_distances`] build a tree by one of the algorithms in [`Route`].

mod bounds;
mod centers;
mod centroid;
mod cophenetic;
mod cuts;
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
mod route;
mod sets;
mod shortlist;
mod single;
mod stepwise;

pub use cophenetic::Cophenetic;
pub use cuts::Cuts;
pub use dendrogram::Dendrogram;
pub use layout::Layout;
pub use leaf_order::{MAX_LEAVES, optimal_flips};
pub use link::{Linkage, link_distances, link_rows};
pub use method::Method;
pub use route::Route;

/// Costs within this relative gap are tied: only rounding tells them apart.
const TIE_TOLERANCE: f64 = 1e-13;
