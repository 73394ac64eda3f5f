//! Hierarchical clustering: the algorithms, and the tree that they all produce.

mod dendrogram;
mod rounds;
mod shortlist;
mod ward;

pub use dendrogram::Dendrogram;
pub use ward::ward;

/// Heights within this relative gap are tied: only rounding tells them apart.
const TIE_TOLERANCE: f64 = 1e-13;

/// One step of an agglomeration. Points are nodes 0 to n - 1, and step i makes node n + i.
#[derive(Clone, Copy, Debug)]
struct Merge {
    nodes: [u32; 2],
    cost: f64,
    /// Another node that one of the two could have joined at the same cost.
    rival: Option<u32>,
}
