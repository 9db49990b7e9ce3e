//! Anyone can comment on a public issue or pull request, so a person reads the words of outsiders
//! and bots before an agent does.

use itertools::Itertools;

use super::terminal::{self, prompts};
use crate::commands::decide::request::Request;
use crate::commands::deliver::feedback::Feedback;
use crate::error::{Explain, Result, refused};
use crate::hint::{Argument, Flag, Hint};
use crate::input::file::Input;
use crate::model::id::Digest;
use crate::model::record::rework::Remark;
use crate::workspace::Workspace;

#[derive(clap::Args, Default)]
pub struct OutsiderArguments {
    /// Leave out what people outside the project, and bots, wrote
    #[arg(long, requires = "from_pr", conflicts_with = "digest")]
    members_only: bool,
    /// Without a terminal: take in the outsiders' words that were shown with this digest
    #[arg(long, value_name = "DIGEST", requires = "from_pr")]
    digest: Option<String>,
}

impl OutsiderArguments {
    /// The new comments that an agent may read. `command` is the one that asks for them.
    pub fn comments(
        &self,
        workspace: &Workspace,
        feedback: &Feedback,
        command: Hint,
    ) -> Result<Vec<Remark>> {
        let remarks = feedback.comments(!self.members_only, &|it| terminal::note(it))?;
        let foreign = remarks.iter().filter(|remark| remark.is_by_outsider()).collect_vec();
        // A thread's line moves with the branch.
        let digest = Digest::of_value(&foreign.iter().map(|it| (&it.text, &it.path)).collect_vec());
        let is_seen = self.digest.as_deref().is_some_and(|seen| digest.is_named_by(seen));
        if foreign.is_empty() || is_seen {
            return Ok(remarks);
        }
        if are_let_in(workspace, foreign.iter().map(|it| it.placed()))? {
            return Ok(remarks);
        }
        if workspace.terminal {
            return feedback.comments(false, &|_| {});
        }
        let again = command.flag(Flag::FromPr);
        Err(refused!("a person has to read these words before an agent does")
            .hint(again.clone().push(Argument::Digest(digest.short().to_owned())))
            .hint(again.flag(Flag::MembersOnly).lead("or leave them out")))
    }
}

/// The request's brief, with the comments of outsiders only if a person says so.
pub fn brief_of(workspace: &Workspace, request: Request) -> Result<Input> {
    let Some((words, whole)) = request.with_outsiders else { return Ok(request.brief) };
    if are_let_in(workspace, words.into_iter())? {
        return Ok(whole);
    }
    terminal::note("These comments are left out. To pass one on, add it to the task's brief.");
    Ok(request.brief)
}

/// Shows the words, and on a terminal asks.
fn are_let_in(workspace: &Workspace, words: impl Iterator<Item = String>) -> Result<bool> {
    let shown = words.map(|it| textwrap::indent(&it, "  ")).join("\n\n");
    terminal::page_note(format!("From outside the project, or from a bot\n{shown}\n "));
    if !workspace.terminal {
        return Ok(false);
    }
    prompts::drop_type_ahead();
    prompts::confirm("Give these words to the agents too?", false)
}
