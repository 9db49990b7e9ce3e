//! The library behind `git okstra`. A module uses only those below it: see `docs/architecture.md`.

/// Declares a part of a large type: a borrowed view that holds the methods of one subject, and the
/// method that leads to it. `Store::journal() -> Journal { store }` makes `store.journal()` give a
/// `Journal`, whose methods reach the whole as `self.store`.
macro_rules! part {
    ($(#[$doc:meta])* $whole:ident::$method:ident() -> $part:ident { $field:ident }) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub struct $part<'a> {
            pub(super) $field: &'a $whole,
        }

        impl $whole {
            pub fn $method(&self) -> $part<'_> {
                $part { $field: self }
            }
        }
    };
}

pub mod agent;
pub mod cli;
pub mod commands;
pub mod config;
pub mod discuss;
pub mod engine;
pub mod error;
pub mod evidence;
pub mod gate;
pub mod hint;
pub mod input;
pub mod model;
pub mod store;
pub mod sys;
pub mod view;
pub mod workspace;
pub mod worktree;

/// What the tool calls itself in prose, and as the author of its own commits.
const NAME: &str = "git okstra";
