//! The subcommands of `discuss`.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Subcommand};

use crate::cli::arguments::{SecretArgument, TaskArgument, one_of, parsed};
use crate::cli::terminal::screen::Format;
use crate::config::{parse_dollars, parse_duration};
use crate::discuss::apply::Choice;
use crate::model::id::TaskName;
use crate::model::roster::worker::Worker;

/// Settle requirements and direction with several agents, before anything is planned
///
/// On a terminal this is a conversation that needs no subcommand. Elsewhere it begins the
/// discussion and prints the next question, with the subcommand that answers it.
#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Arguments {
    #[command(subcommand)]
    pub action: Option<DiscussCommand>,
    #[command(flatten)]
    pub task: TaskArgument,
    /// What to discuss; this makes the task
    pub subject: Option<String>,
    /// Who takes part, such as claude,codex [default: three from the roster]
    #[arg(long, value_name = "A,B")]
    pub workers: Option<String>,
    /// How many take part; further seats go to the same workers in turn
    #[arg(long, value_name = "1..5")]
    pub participants: Option<usize>,
    #[command(flatten)]
    pub spending: Spending,
    #[command(flatten)]
    pub secret: SecretArgument,
}

#[derive(Subcommand)]
pub enum DiscussCommand {
    /// Show where the discussion stands, and the one next question
    Status(Showing),
    /// Confirm what the discussion is about
    ConfirmSubject {
        #[command(flatten)]
        who: Speaking,
        /// The subject in your own words [default: the task's title]
        #[arg(long, value_name = "TEXT")]
        subject: Option<String>,
    },
    /// Have the participants study what has been said, unless they have already
    Research {
        #[command(flatten)]
        who: Speaking,
        #[command(flatten)]
        spending: Spending,
    },
    /// Put a question to all participants, who then check each other's answers
    Ask {
        #[command(flatten)]
        words: Saying,
        #[command(flatten)]
        spending: Spending,
    },
    /// Put a question to one participant; all see the answer
    Address {
        #[command(flatten)]
        words: Saying,
        /// The participant, as `status` names it
        #[arg(long, value_name = "NAME")]
        to: String,
        #[command(flatten)]
        spending: Spending,
    },
    /// Answer a question of the participants
    #[command(
        override_usage = "git okstra discuss answer [TASK] <QUESTION> <TEXT | --recommended>"
    )]
    Answer {
        /// The task, the question's id (such as Q-0001), and your answer
        #[arg(value_name = "WORDS", num_args = 1..=3, required = true)]
        words: Vec<String>,
        /// Take the recommended answer
        #[arg(long)]
        recommended: bool,
        #[command(flatten)]
        secret: SecretArgument,
    },
    /// Record a decision (D-NNNN)
    Decide {
        #[command(flatten)]
        words: Saying,
        /// Why you decide so
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
    },
    /// Give the participants a text to read (M-NNNN)
    AddMaterial {
        #[command(flatten)]
        who: Speaking,
        /// The text, or `-` for stdin
        #[arg(long, value_name = "FILE")]
        file: PathBuf,
        /// What it is [default: the file's name]
        #[arg(long, value_name = "TEXT")]
        title: Option<String>,
    },
    /// Say what must be true when the work is done (N-NNNN)
    AddRequirement {
        #[command(flatten)]
        words: Saying,
        /// The one follow-up task that it is for [default: all]
        #[arg(long, value_name = "NAME", value_parser = parsed(str::parse::<TaskName>))]
        follow_up: Option<TaskName>,
    },
    /// Say what is in scope, and what is not (B-NNNN)
    #[command(group = clap::ArgGroup::new("side").required(true).multiple(true))]
    AddScope {
        #[command(flatten)]
        who: Speaking,
        /// Something that is in scope
        #[arg(long = "in", value_name = "TEXT", group = "side")]
        inside: Vec<String>,
        /// Something that is out of scope
        #[arg(long = "out", value_name = "TEXT", group = "side")]
        outside: Vec<String>,
    },
    /// Take an item or a question out of the draft, by its id
    Withdraw(Saying),
    /// Show the draft and its version
    Draft(Showing),
    /// Show every step so far, and who took it
    Record(Showing),
    /// Go on after a participant has failed
    #[command(subcommand)]
    Recover(Recover),
    /// Publish the draft that you have read as a revision
    ConfirmCompletion {
        #[command(flatten)]
        who: Speaking,
        /// The version that `draft` showed you
        #[arg(long, value_name = "DIGEST")]
        version: String,
        /// The way to go, in your own words
        #[arg(long, value_name = "TEXT")]
        direction: String,
        /// A risk that you accept; may be repeated
        #[arg(long, value_name = "TEXT", required_unless_present = "no_risks")]
        accept_risk: Vec<String>,
        /// You see no risk to accept
        #[arg(long, conflicts_with = "accept_risk")]
        no_risks: bool,
    },
    /// Show a revision; with --json, its stored bytes
    RevisionShow {
        #[command(flatten)]
        showing: Showing,
        #[command(flatten)]
        which: Which,
    },
    /// Carry the last revision into a new draft
    Reopen {
        #[command(flatten)]
        who: Speaking,
        /// What has changed
        #[arg(long, value_name = "TEXT")]
        reason: String,
    },
    /// Make a task, by its name, that is pinned to a revision
    FollowUpBrief {
        #[command(flatten)]
        words: Saying,
        #[command(flatten)]
        which: Which,
        /// Make it in this other repository
        #[arg(long, value_name = "FOLDER")]
        project_root: Option<PathBuf>,
    },
    /// Show which revision each follow-up task builds on
    Links(Showing),
    /// Show what the newest revision changes for each follow-up task
    Impact(Showing),
    /// In a follow-up task, adopt the newest revision or keep the pinned one
    Apply {
        #[command(flatten)]
        who: Speaking,
        /// If the task has a plan, adopting takes an amended plan and your approval
        #[arg(long, value_parser = one_of::<Choice>(), ignore_case = true)]
        choice: Choice,
        /// The brief to go on with, where your edits of it conflict with the revision
        #[arg(long, value_name = "FILE")]
        from: Option<PathBuf>,
    },
    /// Try again to put a revision's summary into the memory
    MemorySync {
        #[command(flatten)]
        task: TaskArgument,
        #[command(flatten)]
        which: Which,
        /// Register this text in place of the revision's own summary
        #[arg(long, value_name = "FILE")]
        file: Option<PathBuf>,
    },
}

#[derive(Subcommand)]
pub enum Recover {
    /// Make the missing calls again
    Retry(Recovering),
    /// Put another worker in the place of those who failed
    Replace {
        #[command(flatten)]
        how: Recovering,
        /// A provider, or PROVIDER:MODEL
        #[arg(long, value_name = "WORKER", value_parser = parsed(str::parse::<Worker>))]
        with: Worker,
    },
    /// Go on without those who failed
    Reduce(Recovering),
}

#[derive(Args)]
pub struct Recovering {
    #[command(flatten)]
    pub who: Speaking,
    /// The participant to replace or leave out [default: all who failed]
    #[arg(long, value_name = "NAME")]
    pub participant: Option<String>,
    #[command(flatten)]
    pub spending: Spending,
}

#[derive(Args)]
pub struct Showing {
    #[command(flatten)]
    pub task: TaskArgument,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Args)]
pub struct Speaking {
    #[command(flatten)]
    pub task: TaskArgument,
    #[command(flatten)]
    pub secret: SecretArgument,
}

#[derive(Args)]
pub struct Saying {
    #[command(flatten)]
    pub who: Speaking,
    /// Your words, or the id or name that the command asks for
    pub text: Option<String>,
}

#[derive(Args)]
pub struct Which {
    /// The revision's number or digest [default: the newest]
    #[arg(long, value_name = "N")]
    pub revision: Option<String>,
}

#[derive(Args)]
pub struct Spending {
    /// Start no call once a step has spent so many dollars
    #[arg(long, value_name = "USD", value_parser = parsed(parse_dollars))]
    pub budget: Option<f64>,
    /// Start no more calls in a step than this
    #[arg(long, value_name = "N")]
    pub max_calls: Option<usize>,
    /// The longest that one call may take, such as 90s or 10m [default: 30m]
    #[arg(long, value_name = "TIME", value_parser = parsed(parse_duration))]
    pub timeout: Option<Duration>,
}
