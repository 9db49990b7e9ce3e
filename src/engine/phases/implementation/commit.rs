//! The tool's commit of the executor's work, under the user's hooks.

use fs_err as fs;

use crate::agent::dispatch::Run;
use crate::error::Result;
use crate::evidence::change::approved;
use crate::model::gate::task_trailers;
use crate::model::id::StageNumber;
use crate::model::plan::commit_message;
use crate::model::task::trailers::for_commit;
use crate::model::text::references::disarmed;
use crate::model::text::{excerpt, one_line, secret};
use crate::model::verdict::attempt::Problem;
use crate::worktree::{Committed, Look, Worktree};

/// Returns why there is no commit, if there is none.
pub fn commit(
    run: &Run,
    worktree: &Worktree,
    look: Look,
    stage: StageNumber,
    summary: &str,
    amend: bool,
) -> Result<Option<Problem>> {
    let (mut first_refusal, mut look) = (None, Some(look));
    for message in messages(run, stage, summary)? {
        let committed = match look.take() {
            Some(look) => worktree.commit_seen(look, &message, amend),
            None => worktree.commit_all(&message, amend),
        };
        match committed? {
            Committed::Made(_) => return Ok(None),
            Committed::Refused(text) => {
                return Ok(Some(Problem::CommitRefused { output: log(run, &text)? }));
            }
            Committed::MessageRefused(text) => first_refusal.get_or_insert(text),
        };
    }
    Ok(Some(Problem::MessageRefused { output: log(run, &first_refusal.unwrap_or_default())? }))
}

/// Keeps the reason for a refusal as a local output, and returns that output's name.
fn log(run: &Run, text: &str) -> Result<String> {
    let (output, file) = run.session.workspace.store.local.new_output(&run.task.name, "commit")?;
    fs::write(file, text)?;
    if let Some(last) = text.lines().rfind(|line| !line.trim().is_empty()) {
        run.session
            .notify(format!("The commit was refused: {}", excerpt(&secret::mask(last), 200)));
    }
    Ok(output)
}

/// Best first. The executor has no say in the subject, so a refusal of it is ours to get past.
fn messages(run: &Run, stage: StageNumber, summary: &str) -> Result<Vec<String>> {
    let (task, mut plan) = (&run.task, approved(&run.task)?.0.clone());
    if let Some(rework) = task.progress_of(stage)?.reopened() {
        let title = &mut plan.stages[stage - 1].title;
        *title = rework.title(title);
    }
    let names = (&task.name, task.ticket().map(ToString::to_string));
    let template = run.session.workspace.project.commit_message.as_deref();
    let subjects = commit_message::subjects(template, names, task.category(), &plan, stage);
    // A path or an address stays whole.
    let lines = textwrap::Options::new(72)
        .word_separator(textwrap::WordSeparator::AsciiSpace)
        .word_splitter(textwrap::WordSplitter::NoHyphenation)
        .break_words(false);
    // An agent's words must not pass for a trailer, which would tie the commit to another task.
    let body = Some(textwrap::fill(&disarmed(&one_line(summary)), lines))
        .filter(|body| task_trailers(body).is_empty())
        .unwrap_or_default();
    Ok(commit_message::choices(&subjects, &body, &for_commit(task, Some(stage))))
}
