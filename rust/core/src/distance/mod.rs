//! Tables of rows, and the distances between them.

mod distinct;
mod rows;
mod summary;

pub use distinct::Distinct;
pub use rows::{Number, Rows};
pub use summary::ColumnSummary;
