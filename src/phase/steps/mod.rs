//! The steps that phases share.

pub mod assess;
pub mod ballots;
pub mod checks;
pub mod context;
pub mod evidence;
pub mod examination;
pub mod merge;
pub mod places;
pub mod plan_review;
pub mod protocol;
pub mod review;
pub mod screen;
pub mod shell;
pub mod trial;
pub mod write;

use crate::domain::error::{ErrorKind, Result};

/// Sets a worker's failure, which a vote can do without, apart from an error that stops the run.
fn or_silence<T>(outcome: Result<T>) -> Result<Result<T>> {
    match outcome {
        Err(error) if error.kind != ErrorKind::Failed => Err(error),
        outcome => Ok(outcome),
    }
}
