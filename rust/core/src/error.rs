/// Why a computation gave no result.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    /// The caller asked for the job to stop.
    #[error("the job was cancelled")]
    Cancelled,
    /// The input cannot be used. The message is written for the user.
    #[error("{0}")]
    Input(String),
    /// The job is past a limit of size or memory. The message is written for the user.
    #[error("{0}")]
    TooLarge(String),
    /// The distance between these two rows is NaN, infinite or negative.
    #[error("rows {} and {} have no distance", .0[0], .0[1])]
    UndefinedDistance([usize; 2]),
}

impl Error {
    pub(crate) fn overflow() -> Self {
        Self::Input("The values are so large that a height overflows.".into())
    }

    pub(crate) fn sum_overflow() -> Self {
        Self::Input("The values are so large that a sum of distances overflows.".into())
    }

    /// The same error, with any points that it names given their numbers in an outer order.
    pub(crate) fn renumbered(self, outer: impl Fn(usize) -> usize) -> Self {
        match self {
            Self::UndefinedDistance(points) => Self::UndefinedDistance(points.map(outer)),
            other => other,
        }
    }
}

/// The result of a computation that can be refused or cancelled.
pub type Result<T> = std::result::Result<T, Error>;
