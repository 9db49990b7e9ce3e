//! A review: a task whose plan has no stages, and whose work lies on a branch that is not its own.
//!
//! Its own branch is only a name. So nothing that moves, gates or deletes a task's branch can
//! reach the reviewed one.

use std::path::Path;

use itertools::Itertools;

use super::Task;
use crate::error::{Explain, Result, refused};
use crate::hint::{Flag, Hint, Verb};
use crate::model::id::ObjectId;
use crate::model::plan::Plan;
use crate::model::record::ledger::events;
use crate::model::record::review::{Reviewed, Submission};
use crate::model::record::{Event, Terms, Waived, Waiver};
use crate::model::verdict::challenge::Standing;
use crate::model::verdict::review::{Objection, Review};

/// Files and folders, in lower case, from which agent CLIs take instructions or settings.
const AGENT_FILES: &str = "agents.md agents.override.md claude.md claude.local.md gemini.md \
    .agent .agents .claude .codex .gemini .geminiignore .opencode opencode.json opencode.jsonc \
    .mcp.json .ignore .rgignore";

impl Task {
    /// Set if the task is a review.
    pub fn reviewed(&self) -> Option<&Reviewed> {
        self.origin().value.reviewed.as_ref()
    }

    /// The version that was last put up for review.
    pub fn submission(&self) -> Option<&Submission> {
        self.reviewed()?;
        events!(self.ledger, Event::Submitted(it) => &**it).next_back().map(|it| it.value)
    }

    /// What a change is judged by: the approved plan, or in a review what was submitted.
    pub fn terms_of_work(&self) -> Option<(&Plan, &Terms)> {
        if self.reviewed().is_none() {
            return self.approved();
        }
        let (proposal, terms) = (self.proposal()?, &self.submission()?.terms);
        (terms.plan == proposal.entry.id && terms.brief == self.brief().source)
            .then_some((&proposal.value.plan, terms))
    }

    /// The branch that has the work, and that `handoff` pushes.
    pub fn work_branch(&self) -> &str {
        self.reviewed().and_then(Reviewed::branch).unwrap_or(self.branch())
    }

    /// A review quotes code that may never have been pushed, and no gate needs it until a person
    /// has approved or waived the work.
    pub fn is_private_review(&self) -> bool {
        let opens_gate = |event: &Event| {
            matches!(
                event,
                Event::Approved(_)
                    | Event::Waived(Waiver {
                        subject: Waived::Content { .. } | Waived::Commit { .. },
                        ..
                    })
            )
        };
        self.reviewed().is_some() && !self.ledger.events().any(|event| opens_gate(event.value))
    }

    /// `lacks` is what a review does not have, such as "worktree".
    pub fn refuse_if_review(&self, lacks: &str) -> Result<()> {
        let Some(reviewed) = self.reviewed() else { return Ok(()) };
        Err(refused!("{} only reviews {reviewed}, so it has no {lacks}", self.name)
            .hint(reviewed.again()))
    }

    /// What reviewers objected to in versions other than `tree`, newest first, each with its review.
    pub fn earlier_findings(&self, tree: &ObjectId) -> Vec<(&Review, &Objection)> {
        let delivery = self.delivery();
        let others = delivery.verdicts().rev().filter(|it| it.tree != *tree);
        let reviews = others.filter_map(|verdict| verdict.value.assessment.review.as_ref());
        let found = reviews.flat_map(|review| review.objections().map(move |it| (review, it)));
        let standing = found.filter(|(_, it)| {
            it.is_serious()
                && it.standing() != Standing::Withdrawn
                && !delivery.is_finding_waived(it)
        });
        standing.filter(|_| self.reviewed().is_some()).unique_by(|(_, it)| &it.claim).collect()
    }
}

impl Reviewed {
    /// Set if it is a branch of this clone, and so the user's to push.
    pub fn branch(&self) -> Option<&str> {
        if let Self::Branch(branch) = self { Some(branch) } else { None }
    }

    /// The command that reviews it.
    pub fn again(&self) -> Hint {
        match self {
            Self::Branch(name) | Self::Revision(name) => Verb::Review.bare().arg(name),
            Self::PullRequest(number) => Verb::Review.bare().with(Flag::Pr, number),
        }
    }
}

/// Whether a change to this file could tell its own reviewers what to do.
pub fn steers_agents(path: &Path) -> bool {
    path.iter().any(|part| AGENT_FILES.split_whitespace().any(|it| part.eq_ignore_ascii_case(it)))
}
