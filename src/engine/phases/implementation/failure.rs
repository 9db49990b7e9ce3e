//! What a failed attempt passes on to the next: its cause, and a mark by which a repeat is known.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use crate::agent::dispatch::Run;
use crate::agent::places::listed;
use crate::error::Result;
use crate::evidence::probe::output_of;
use crate::model::id::Digest;
use crate::model::verdict::attempt::{Assessment, Problem};
use crate::worktree::Worktree;

/// What differs between two runs that fail alike: durations, times, addresses and temporary names.
const VARYING: &str = r"[0-9.]+ ?(ms|s|secs?|seconds)(?-u:\b)|duration_ms:? [0-9.]+|[0-9]+:[0-9]{2}:[0-9.]+|0x[0-9a-f]+|[0-9]+/room-[0-9a-f]+|okstra-[0-9A-Za-z]{6}";

/// Completes the assessment of an attempt that has problems.
pub(super) fn explain(run: &Run, worktree: &Worktree, assessment: &mut Assessment) -> Result<()> {
    let told = |problem: &Problem| {
        let command = if let Problem::Check(check) = problem { &check.command } else { "" };
        output_of(run, problem.output()).map(|output| format!("{problem}\n{command}\n{output}\n"))
    };
    let text: String = assessment.problems.iter().map(told).try_collect()?;
    assessment.failure = Some(signature(&text));
    if !assessment.problems.iter().any(|problem| matches!(problem, Problem::Check(_))) {
        return Ok(());
    }
    // The executor sees such a file in its worktree, and cannot guess why the check does not.
    let committed = run.session.workspace.repo.trees().files_at(&worktree.head()?)?;
    let inventory = worktree.authorship().inventory()?;
    let missed = inventory.executors().filter(|path| {
        // An import names a file without its ending.
        let name = path.with_extension("").to_string_lossy().into_owned();
        name.len() > 2 && text.contains(&name) && !committed.contains(path)
    });
    let missed = missed.filter(|path| worktree.path.join(path).exists()).cloned().collect_vec();
    if !missed.is_empty() {
        assessment.notices.push(format!(
            "Git ignores these new files, so the commit and the checks lack them: {}",
            listed(&missed)
        ));
    }
    Ok(())
}

fn signature(text: &str) -> Digest {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| Regex::new(VARYING).expect("it is valid"));
    Digest::of(PATTERN.replace_all(text, "").as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_is_the_same_whatever_time_it_took_but_not_with_another_value() {
        let first = signature("12:00:01 .rooms/1/room-0a1b2c3d/t.py: got 3\n1 failed in 0.12s");
        assert_eq!(first, signature("12:04:59 .rooms/2/room-99ff00aa/t.py: got 3\n1 failed in 2s"));
        assert_ne!(
            first,
            signature("12:00:01 .rooms/1/room-0a1b2c3d/t.py: got 5\n1 failed in 0.12s")
        );
    }
}
