//! `review --post`: writes a verdict's findings on the pull request, each of them once.

use itertools::Itertools;
use serde::Serialize;
use similar::{DiffTag, TextDiff};

use super::{Located, Submitted};
use crate::commands::deliver::hosting::Hosting;
use crate::error::{Explain, Result, bad_input, refused};
use crate::model::record::review::Reviewed;
use crate::model::text::shell_word;
use crate::sys::forge::{Forge, LineComment, Offer};
use crate::view::review::{Judged, Remark, comments};
use crate::workspace::Workspace;

/// How many unchanged lines a host shows around a change, and takes comments on.
const CONTEXT: usize = 3;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Posted {
    pub url: String,
    pub on_lines: usize,
    /// Those that have no line in the diff, and so stand in the general comment.
    pub in_general: usize,
    pub already_there: usize,
}

/// The pull request that offers exactly the submitted commit.
pub fn destination(workspace: &Workspace, submitted: &Submitted) -> Result<(Forge, Offer)> {
    let Submitted { task, located, .. } = submitted;
    let branch = match (&located.offer, &located.reviewed) {
        (Some(offer), _) => return Ok(offer.clone()),
        (None, Reviewed::Branch(branch)) => branch,
        (None, other) => {
            return Err(bad_input!("--post needs a pull request, and {other} is no local branch")
                .hint("name the pull request with --pr"));
        }
    };
    let hosting = Hosting::of(workspace, task, None)?;
    let Some(forge) = hosting.forge.clone() else {
        return Err(bad_input!(
            "no installed `gh` or `glab` serves the remote {}",
            hosting.upstream
        )
        .hint(located.reviewed.again().lead("review without --post")));
    };
    let Some(open) = forge.find(hosting.source(branch))? else {
        return Err(refused!("{branch} has no open pull request to post on")
            .hint(located.reviewed.again().lead("review without --post")));
    };
    let offer = forge.offer(open.number)?;
    if offer.head != located.head {
        let (theirs, ours) = (offer.head.short(), located.head.short());
        return Err(refused!("the pull request is at {theirs}, and {branch} at {ours}")
            .hint(format!("git push {} {}", shell_word(&hosting.remote), shell_word(branch)))
            .hint(Reviewed::PullRequest(open.number).again().lead("or review what it has")));
    }
    Ok((forge, offer))
}

pub fn post(
    workspace: &Workspace,
    (forge, offer): &(Forge, Offer),
    located: &Located,
    judged: &Judged,
) -> Result<Posted> {
    let said = forge.own_words(offer)?;
    let all = judged.findings.iter().filter(|it| it.is_for_the_author()).collect_vec();
    let new = all.iter().copied().filter(|it| !comments::has(&said, it)).collect_vec();
    let placed = new.iter().filter_map(|it| line_comment(workspace, located, it)).collect_vec();
    // The host has the last word on which lines it takes, so what it has is read again.
    let said = match placed.is_empty() {
        true => said,
        false => forge.comment_on_lines(offer, &placed).and_then(|()| forge.own_words(offer))?,
    };
    let rest = new.iter().copied().filter(|it| !comments::has(&said, it)).collect_vec();
    if !rest.is_empty() || !comments::has_verdict(&said, judged) {
        forge.comment_on_whole(offer, &comments::general(judged, &rest))?;
    }
    Ok(Posted {
        url: offer.url.clone(),
        on_lines: new.len() - rest.len(),
        in_general: rest.len(),
        already_there: all.len() - new.len(),
    })
}

/// `None` unless the finding is on a line that the diff shows.
fn line_comment(workspace: &Workspace, located: &Located, remark: &Remark) -> Option<LineComment> {
    let (path, line) = (remark.path.clone()?, remark.line.filter(|_| !remark.is_deleted)?);
    let text = |commit| {
        let bytes = workspace.repo.trees().file_at(commit, &path).ok().flatten();
        String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned()
    };
    let (old, new) = (text(&located.base), text(&located.head));
    let shown = TextDiff::from_lines(old.as_str(), new.as_str()).grouped_ops(CONTEXT);
    let index = line.checked_sub(1)?;
    let step = shown.into_iter().flatten().find(|step| step.new_range().contains(&index))?;
    let old_line = (step.tag() == DiffTag::Equal)
        .then(|| step.old_range().start + line - step.new_range().start);
    Some(LineComment { path, line, old_line, body: comments::on_line(remark) })
}
