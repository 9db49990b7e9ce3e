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

mod agent;
mod cli;
mod commands;
mod config;
mod discuss;
mod engine;
mod error;
mod evidence;
mod gate;
mod hint;
mod hooks;
mod input;
mod model;
mod store;
mod sys;
mod view;
mod workspace;
mod worktree;

pub use cli::main;
pub use sys::process::supervisor::serve_if_asked;

/// What the tool calls itself in prose, and as the author of its own commits.
const NAME: &str = "git okstra";

/// What the command tests and the fuzzer need. It is no interface for other programs, and may
/// change in any release.
#[doc(hidden)]
pub mod internals {
    pub use crate::agent::provider::{FaultKind, Provider, Reply, Request};
    pub use crate::commands::admin::skills::SKILLS;
    pub use crate::config::Settings;
    pub use crate::config::project::Project;
    pub use crate::engine::phases::schemas;
    pub use crate::error::{ErrorKind, Explain, Result};
    pub use crate::model::finding::citation::{Citation, CitationStatus};
    pub use crate::model::finding::{Analysis, Class, Finding};
    pub use crate::model::gate::{
        Cover, Ground, Known, Lookup, Push, Refusal, TaskBranch, Tasks, judge, parse_pre_push,
        parse_pre_receive, require_open,
    };
    pub use crate::model::id::{Digest, ObjectId, TaskName};
    pub use crate::model::phase::Phase;
    pub use crate::model::plan::Plan;
    pub use crate::model::plan::review::PlanResult;
    pub use crate::model::record::ledger::{Entry, Ledger};
    pub use crate::model::record::manifest::{Call, CallStatus, RunStatus};
    pub use crate::model::record::{Channel, Event, Record, Waived, Waiver};
    pub use crate::model::report::options::Ranking;
    pub use crate::model::report::{Body, Report};
    pub use crate::model::roster::setup::RunChoices;
    pub use crate::model::roster::worker::{Role, Tokens};
    pub use crate::model::task::{QuestionState, Task};
    pub use crate::model::verdict::split::read_change;
    pub use crate::store::Store;
    pub use crate::sys::forge::{
        Forge, HostedProject, OfferedBranch, Publication, Service, Wording, pull_request_template,
        read_issue,
    };
    pub use crate::sys::git::{Repo, staged_paths};
    pub use crate::sys::process::Ending;
    pub use crate::sys::process::program::use_program;
    pub use crate::sys::process::shell::Shell;
    pub use crate::view::spelling::spell;
    pub use crate::workspace::Workspace;
    pub use crate::worktree::{
        Committed, Maker, Merged, Owner, Remains, Worktree, Worktrees, free_branch_name,
        owner_here, user_checkout,
    };

    pub mod provider {
        pub use crate::agent::provider::default_roster;
    }

    pub mod hooks {
        pub use crate::hooks::{ensure_live, install, status, uninstall};
    }

    pub mod brief {
        pub use crate::input::brief::parse;
    }

    pub mod lenient {
        pub use crate::input::lenient::answer;
    }

    pub mod plan {
        pub use crate::input::plan::{parse, to_yaml};
    }

    pub mod response {
        pub use crate::input::response::parse;
    }

    pub mod rules {
        pub use crate::model::plan::rules::{Author, check};
    }

    pub mod secret {
        pub use crate::model::text::secret::mask;
    }

    pub mod interrupt {
        pub use crate::sys::process::interrupt::{install, requested, sleep};
    }
}
