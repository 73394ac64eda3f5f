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
}

/// The result of a computation that can be refused or cancelled.
pub type Result<T> = std::result::Result<T, Error>;
