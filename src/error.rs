//! Errors are `anyhow`'s. One that holds no [`Stop`] and no [`Silence`] is a fault of the tool.
//!
//! Print one with `{error:#}` or [`Explain::message`]. A plain `{error}` leaves out its causes.

use std::fmt::{self, Display};

pub use anyhow::{Context, Error, Result, anyhow, bail};
use serde::{Deserialize, Serialize};

use crate::hint::Hint;

/// The tool works as it should, and will not go on.
#[derive(Debug, thiserror::Error)]
pub enum Stop {
    #[error("{0}")]
    BadInput(String),
    /// A person is needed, or a gate is closed.
    #[error("{0}")]
    Refused(String),
}

/// A worker's fault: it gave no answer that can be used. A vote can do without that worker.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Silence(pub String);

/// [`Stop::BadInput`] as an error. It takes what `format!` takes, or one value.
macro_rules! bad_input {
    ($text:literal $(, $($values:tt)*)?) => {
        $crate::error::ErrorKind::BadInput.error(format!($text $(, $($values)*)?))
    };
    ($message:expr $(,)?) => { $crate::error::ErrorKind::BadInput.error($message) };
}

/// [`Stop::Refused`] as an error. It takes what `format!` takes, or one value.
macro_rules! refused {
    ($text:literal $(, $($values:tt)*)?) => {
        $crate::error::ErrorKind::Refused.error(format!($text $(, $($values)*)?))
    };
    ($message:expr $(,)?) => { $crate::error::ErrorKind::Refused.error($message) };
}

pub(crate) use {bad_input, refused};

/// The discriminant is the exit code.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    Failed = 1,
    BadInput = 2,
    Refused = 3,
}

impl ErrorKind {
    pub fn error(self, message: impl Display) -> Error {
        let message = format!("{message:#}");
        match self {
            Self::Failed => anyhow!(message),
            Self::BadInput => Stop::BadInput(message).into(),
            Self::Refused => Stop::Refused(message).into(),
        }
    }
}

/// What a person is told about an error. All of it survives `context`.
pub trait Explain: Sized {
    /// The typed error in it. Unlike `downcast_ref`, this also looks behind hints.
    fn find<T: std::error::Error + Send + Sync + 'static>(&self) -> Option<&T>;

    /// What was being done, then each cause, joined by `: `.
    fn message(&self) -> String;

    /// Replaces the hints.
    fn with_hints(self, hints: impl IntoIterator<Item = Hint>) -> Error;

    /// Replaces the message with one that the caller has made from it.
    fn reworded(self, message: String) -> Error;

    /// The ways on, best first.
    fn hints(&self) -> Vec<Hint> {
        self.find::<Explained>().map(|found| found.hints.clone()).unwrap_or_default()
    }

    /// Adds a way on, after those that it has.
    fn hint(self, hint: impl Into<Hint>) -> Error {
        let hints = self.hints().into_iter().chain([hint.into()]);
        self.with_hints(hints)
    }

    fn kind(&self) -> ErrorKind {
        match self.find() {
            Some(Stop::BadInput(_)) => ErrorKind::BadInput,
            Some(Stop::Refused(_)) => ErrorKind::Refused,
            None => ErrorKind::Failed,
        }
    }

    fn is_silence(&self) -> bool {
        self.find::<Silence>().is_some()
    }

    fn saved(&self) -> SavedError {
        SavedError { exit_code: self.kind() as u8, message: self.message(), hints: self.hints() }
    }
}

impl Explain for Error {
    fn find<T: std::error::Error + Send + Sync + 'static>(&self) -> Option<&T> {
        self.downcast_ref().or_else(|| self.downcast_ref::<Explained>()?.error.find())
    }

    fn message(&self) -> String {
        // Some libraries name a cause in their own message too.
        let add = |text: String, cause: String| match text.ends_with(&format!(": {cause}")) {
            true => text,
            false => format!("{text}: {cause}"),
        };
        self.chain().map(ToString::to_string).reduce(add).unwrap_or_default()
    }

    fn with_hints(self, hints: impl IntoIterator<Item = Hint>) -> Error {
        Explained { error: self, message: None, hints: hints.into_iter().collect() }.into()
    }

    fn reworded(self, message: String) -> Error {
        Explained { hints: self.hints(), error: self, message: Some(message) }.into()
    }
}

/// Reads as the error inside it, unless it has a message of its own.
#[derive(Debug)]
struct Explained {
    error: Error,
    message: Option<String>,
    hints: Vec<Hint>,
}

impl Display for Explained {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message.clone().unwrap_or_else(|| self.error.to_string()))
    }
}

impl std::error::Error for Explained {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.error.source().filter(|_| self.message.is_none())
    }
}

/// An error as plain data, for another thread or process to raise again.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SavedError {
    exit_code: u8,
    pub message: String,
    pub hints: Vec<Hint>,
}

impl SavedError {
    pub fn raise(self) -> Error {
        let mut stops = [ErrorKind::BadInput, ErrorKind::Refused].into_iter();
        let kind = stops.find(|kind| *kind as u8 == self.exit_code).unwrap_or(ErrorKind::Failed);
        kind.error(self.message).with_hints(self.hints)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kind_hints_and_causes_survive_every_wrapping() {
        let error = refused!("it is closed").hint("a").context("stage 1").hint("b").context("run");
        assert_eq!(format!("{error:#}"), "run: stage 1: it is closed");
        let message = format!("{}; nothing is lost", error.message());
        let error = error.reworded(message).context("task");
        for error in [error.saved().raise(), error] {
            assert_eq!(error.message(), "task: run: stage 1: it is closed; nothing is lost");
            assert_eq!(
                (error.kind(), error.hints()),
                (ErrorKind::Refused, vec!["a".into(), "b".into()])
            );
        }
    }

    #[test]
    fn only_a_workers_fault_is_silence() {
        let silence = Error::new(Silence("ann timed out".into())).hint("wait").context("review");
        let fault = Error::new(std::io::Error::other("the disk is full")).hint("make room");
        assert_eq!((silence.is_silence(), silence.kind()), (true, ErrorKind::Failed));
        assert_eq!((fault.is_silence(), fault.kind()), (false, ErrorKind::Failed));
        assert!(fault.find::<std::io::Error>().is_some());
    }
}
