//! A way on, as a value: some words, and the action that they lead up to.
//!
//! `view::spelling` turns one into a command line. Records store hints, so a variant of these
//! types is never renamed or removed.

use std::fmt::Display;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Hint {
    /// Advice with no action of this tool in it. Format 1 stored every hint so.
    Text(String),
    Line {
        /// What the line is for. A first hint has none, so that it can be pasted whole.
        #[serde(default, skip_serializing_if = "String::is_empty")]
        words: String,
        parts: Vec<Part>,
    },
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Part {
    Action(Action),
    /// Another program's command, or the shell syntax around an action.
    Shell(String),
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Action {
    pub verb: Verb,
    pub task: Option<String>,
    pub arguments: Vec<Argument>,
    /// Set if it is meant for another repository.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repository: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Argument {
    Flag(Flag),
    Value(String),
    /// Needs no quoting, such as a list of stages or a `<blank>` to fill in.
    Raw(String),
    /// Of what is approved. A person at a terminal is shown the plan and asked instead.
    Digest(String),
    /// The answer to a question that the discussion itself asks a person at a terminal.
    Asked,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Hash, Serialize, Deserialize)]
#[derive(strum::Display, strum::EnumIter)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[rustfmt::skip]
pub enum Verb {
    After, Answer, Approve, Brief, Clean, Close, Demo, Diff, Do, Doctor, Fix, Fsck, Gate, Handoff,
    HooksInstall, HooksStatus, HooksUninstall, Inbox, Init, List, MemoryList, New, Path, Plan,
    Reopen, Report, Review, Revise, Revoke, Rollup, Run, Select, Show, Status, Stop, Sync, Try, Update,
    Wait, Waive, Watch,
    // From here on, all belong to a discussion.
    Discuss, DiscussAddRequirement, DiscussAddScope, DiscussAnswer, DiscussApply,
    DiscussConfirmCompletion, DiscussConfirmSubject, DiscussDraft, DiscussFollowUpBrief,
    DiscussImpact, DiscussLinks, DiscussMemorySync, DiscussRecoverReduce, DiscussRecoverReplace,
    DiscussRecoverRetry, DiscussReopen, DiscussResearch, DiscussRevisionShow, DiscussStatus,
    DiscussWithdraw,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[derive(strum::Display, strum::EnumIter)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[rustfmt::skip]
pub enum Flag {
    AcceptRisk, All, AllowSecret, AllowServer, Attach, Base, Check, Choice, Commands, Commit, Direction,
    Directive, Edit,
    Everywhere, None, Executor, File, Finding, FixCycle, Force, Fresh, From, FromFollowUp, FromPr, Full, Html, In,
    IncludePrivate, MembersOnly, MendChecks, Merged, NoPlanVerification, NoPr, Out, Pr, Qa, Quick,
    Reason, Rebase, Recommended, Redo, Remote, Repair,
    ReportWriterModel, ReportWriterProvider, Revision, Scope, Stage, Subject, TakeTheirs, TaskBrief,
    TaskType, Timeout, Trust, Version, With, Workers, Long, Purge, Yes, Draft, Squash,
}

impl Verb {
    pub fn on(self, task: impl Display) -> Hint {
        self.bare().edit(|action| action.task = Some(task.to_string()))
    }

    /// With no task named.
    pub fn bare(self) -> Hint {
        let action = Action { verb: self, task: None, arguments: Vec::new(), repository: None };
        Hint::Line { words: String::new(), parts: vec![Part::Action(action)] }
    }
}

impl Hint {
    pub fn shell(command: impl Into<String>) -> Self {
        Self::Line { words: String::new(), parts: vec![Part::Shell(command.into())] }
    }

    /// Puts words before the command, such as "or ask anew".
    pub fn lead(self, words: impl Into<String>) -> Self {
        Self::Line { words: words.into(), parts: self.into_parts() }
    }

    /// Goes on with `rest` on the same line. Text is taken as shell syntax.
    pub fn and(self, rest: impl Into<Self>) -> Self {
        let parts = [self.into_parts(), rest.into().into_parts()].concat();
        Self::Line { words: String::new(), parts }
    }

    pub fn flag(self, flag: Flag) -> Self {
        self.push(Argument::Flag(flag))
    }

    pub fn flag_if(self, flag: Flag, is_set: bool) -> Self {
        if is_set { self.flag(flag) } else { self }
    }

    pub fn arg(self, value: impl Display) -> Self {
        self.push(Argument::Value(value.to_string()))
    }

    pub fn raw(self, text: impl Display) -> Self {
        self.push(Argument::Raw(text.to_string()))
    }

    pub fn with(self, flag: Flag, value: impl Display) -> Self {
        self.flag(flag).arg(value)
    }

    pub fn with_each(self, flag: Flag, values: impl IntoIterator<Item: Display>) -> Self {
        values.into_iter().fold(self, |hint, value| hint.with(flag, value))
    }

    pub fn push(self, argument: Argument) -> Self {
        self.edit(|action| action.arguments.push(argument))
    }

    pub fn edit(mut self, change: impl FnOnce(&mut Action)) -> Self {
        if let Self::Line { parts, .. } = &mut self
            && let Some(Part::Action(action)) = parts.last_mut()
        {
            change(action);
        }
        self
    }

    /// Makes each git command in it, ours or git's own, one for the repository at `folder`.
    pub fn in_repository(mut self, folder: &str) -> Self {
        let redirect = |text: &mut String| {
            let starts = text.rmatch_indices("git ").map(|(at, _)| at).filter(|&at| {
                let is_start =
                    at == 0 || [": ", "&& ", "$("].iter().any(|it| text[..at].ends_with(it));
                is_start && !text[at..].starts_with("git -C ")
            });
            let flag = format!("-C {} ", shlex::try_quote(folder).unwrap_or_default());
            Vec::from_iter(starts)
                .into_iter()
                .for_each(|at| text.insert_str(at + "git ".len(), &flag));
        };
        match &mut self {
            Self::Text(text) => redirect(text),
            Self::Line { parts, .. } => parts.iter_mut().for_each(|part| match part {
                Part::Shell(text) => redirect(text),
                Part::Action(action) => {
                    _ = action.repository.get_or_insert_with(|| folder.to_owned())
                }
            }),
        }
        self
    }

    /// The action in which it ends.
    pub fn action(&self) -> Option<&Action> {
        let Self::Line { parts, .. } = self else { return None };
        if let Part::Action(action) = parts.last()? { Some(action) } else { None }
    }

    pub fn is(&self, verb: Verb) -> bool {
        self.action().is_some_and(|action| action.verb == verb)
    }

    /// Rewrites all the text in it that a person or a program may have chosen.
    pub fn map_text(mut self, change: impl Fn(&str) -> String) -> Self {
        let (Self::Text(words) | Self::Line { words, .. }) = &mut self;
        *words = change(words);
        let Self::Line { parts, .. } = &mut self else { return self };
        for part in parts {
            match part {
                Part::Shell(text) => *text = change(text),
                Part::Action(action) => action.arguments.iter_mut().for_each(|argument| {
                    if let Argument::Value(text) | Argument::Raw(text) = argument {
                        *text = change(text);
                    }
                }),
            }
        }
        self
    }

    fn into_parts(self) -> Vec<Part> {
        match self {
            Self::Text(text) => vec![Part::Shell(text)],
            Self::Line { parts, .. } => parts,
        }
    }
}

impl<T: Into<String>> From<T> for Hint {
    fn from(text: T) -> Self {
        Self::Text(text.into())
    }
}
