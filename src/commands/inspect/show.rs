//! The local files of calls and checks: prompts, answers, transcripts and output.

use std::collections::BTreeSet;
use std::path::Path;

use fs_err as fs;
use itertools::Itertools;
use serde::Serialize;

use crate::error::{Explain, Result, anyhow, bad_input};
use crate::hint::Verb;
use crate::model::record::manifest::Call;
use crate::model::task::Task;
use crate::model::text::{did_you_mean, nearest};
use crate::view::runs::finished_runs;
use crate::workspace::Workspace;

/// A call has a prompt and the three parts after it; anything else has `output` alone.
#[derive(Serialize)]
pub struct CallFiles<'a> {
    pub id: String,
    /// Unset while its run has not ended.
    pub call: Option<&'a Call>,
    pub prompt: Option<String>,
    pub answer: Option<String>,
    /// What the CLI printed on stdout.
    pub transcript: Option<String>,
    pub stderr: Option<String>,
    pub output: Option<String>,
}

/// The ids of all that this clone has for the task.
pub fn local_ids(workspace: &Workspace, task: &Task) -> BTreeSet<String> {
    let any = workspace.store.local.output(&task.name, "any");
    let entries = any.parent().and_then(|folder| fs::read_dir(folder).ok()).into_iter().flatten();
    entries.flatten().filter_map(|entry| entry.file_name().into_string().ok()).collect()
}

/// `typed` is an id, or the start of only one.
pub fn files<'a>(workspace: &Workspace, task: &'a Task, typed: &str) -> Result<CallFiles<'a>> {
    let mut ids = local_ids(workspace, task);
    ids.extend(finished_runs(task).iter().flat_map(|run| run.outputs().cloned().collect_vec()));
    let start = typed.to_lowercase();
    let id = match ids.iter().filter(|id| id.starts_with(&start)).collect_vec()[..] {
        [only] => only.clone(),
        [] => {
            let guess = nearest(typed, ids.iter().map(String::as_str))
                .filter(|guess| strsim::levenshtein(guess, typed) <= 2);
            let message =
                format!("{} has no {typed} in this clone{}", task.name, did_you_mean(guess));
            return Err(bad_input!(message).hint(task.to(Verb::Show)));
        }
        ref several => {
            let message = format!("{} ids start with {typed}, so give more of it", several.len());
            return Err(bad_input!(message).hint(task.to(Verb::Show)));
        }
    };
    let path = workspace.store.local.output(&task.name, &id);
    if !path.exists() {
        return Err(anyhow!(
            "this clone has no files of {id}: prompts, transcripts and output stay where they were made"
        )
        .hint(task.to(Verb::Show)));
    }
    let text = |path: &Path| Some(String::from_utf8_lossy(&fs::read(path).ok()?).into_owned());
    let [prompt, answer, transcript, stderr] =
        ["prompt.md", "answer", "stdout", "stderr"].map(|name| text(&path.join(name)));
    let call = task.runs().calls().find(|call| call.id == id);
    Ok(CallFiles { id, call, prompt, answer, transcript, stderr, output: text(&path) })
}
