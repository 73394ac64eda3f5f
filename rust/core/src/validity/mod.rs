//! How well a partition fits its rows.

mod silhouette;
mod spread;

pub use silhouette::{Width, silhouette};
pub use spread::Spread;
