//! Nearest-neighbor search among weighted points that move and merge, with no distance matrix.
//!
//! The search runs in single precision and only filters: it names a few candidates that provably
//! include the nearest, and the caller decides among them in double precision. So no result
//! depends on the SIMD level, or on how the points happened to be partitioned.

mod box_tree;
mod candidates;
mod centroids;
mod index;
mod lone;
mod node;
mod partition;
mod scope;
mod search;

pub use box_tree::{BoxTree, LEAF};
pub use index::{Bodies, Index};
pub use node::NONE;
pub use scope::Scope;
