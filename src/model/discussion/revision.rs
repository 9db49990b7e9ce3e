//! A revision: the draft that a person confirmed, and what follow-up tasks take from it.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{Discussion, Draft, Item};
use crate::error::{Explain, Result, bad_input, refused};
use crate::hint::Verb;
use crate::model::finding::Class;
use crate::model::id::{Digest, TaskName};
use crate::model::record::discussion::{Kind, Side};
use crate::model::task::Task;
use crate::model::text::one_line;

/// Stored as a file that is named by its digest, and never written again.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Revision {
    /// The key of the discussion's task.
    pub discussion: String,
    pub number: usize,
    /// That of the draft, as the person saw it.
    pub version: Digest,
    pub direction: String,
    pub accepted_risks: Vec<String>,
    pub draft: Draft,
}

/// What a person says to complete a discussion.
pub struct Completion {
    /// Or the start of it.
    pub version: String,
    pub direction: String,
    pub accepted_risks: Vec<String>,
}

/// One thing that two revisions say differently.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Difference {
    pub id: String,
    pub before: Option<String>,
    pub after: Option<String>,
}

impl Discussion {
    /// The revision that `completion` publishes.
    pub fn complete(&self, task: &Task, completion: &Completion) -> Result<Revision> {
        let (gaps, draft) = (self.gaps(), self.draft());
        if let Some(first) = gaps.first() {
            let cause = format!("the discussion cannot be completed: {}", gaps.iter().join("; "));
            return Err(refused!(cause).with_hints(first.hints(task)));
        }
        // The present version is not named here: it is to be had only with the draft itself.
        if !draft.version().is_named_by(&completion.version) {
            let cause = format!(
                "{} is not the version of the present draft, so read that first",
                completion.version
            );
            return Err(refused!(cause).hint(task.to(Verb::DiscussDraft)));
        }
        let newest = self.editions.iter().map(|(edition, _)| edition.number).max().unwrap_or(0);
        Ok(Revision {
            discussion: task.key(),
            number: newest.saturating_add(usize::from(!self.is_complete)),
            version: draft.version(),
            direction: completion.direction.clone(),
            accepted_risks: completion.accepted_risks.clone(),
            draft,
        })
    }
}

impl Revision {
    pub fn subject(&self) -> String {
        one_line(self.draft.subject.as_deref().unwrap_or_default())
    }

    /// The brief of the follow-up task `name`. The person's words are put on one line behind a
    /// label, so that none of them can become a heading or a requirement.
    pub fn brief(&self, name: &TaskName) -> Result<String> {
        let is_requirement = |item: &&Item| matches!(item.content.kind, Kind::Requirement { .. });
        let mut requirements = self.items_for(Some(name)).filter(is_requirement).peekable();
        if requirements.peek().is_none() {
            return Err(bad_input!(
                "each requirement of revision {} is for another follow-up than {name}",
                self.number
            ));
        }
        let requirements = requirements.map(|item| {
            format!("- {}: {}\n", requirement_id(&item.id), one_line(&item.content.text))
        });
        let settled = self.settled(Some(name)).into_iter();
        let settled =
            settled.filter(|(id, _)| !matches!(id.split('-').next(), Some("N" | "M" | "Subject")));
        let materials =
            self.draft.items_where(|kind| matches!(kind, Kind::Material { .. })).map(|item| {
                let text = textwrap::indent(&item.content.text.replace('\r', ""), "    ");
                format!("\n({}) {}:\n\n{text}\n", item.id, one_line(&item.content.kind.to_string()))
            });
        let claims = self.draft.cycle.iter().flat_map(|cycle| &cycle.claims);
        let found = claims.filter(|claim| claim.class != Class::Refuted).map(|claim| {
            let (text, places) = (one_line(&claim.text), one_line(&claim.evidence.join(", ")));
            format!("- Finding, {}: {text} ({places})\n", claim.class)
        });
        Ok(format!(
            "# {}: {}\n\nThis task follows from revision {} of the discussion `{}`.\n\n\
             ## What was settled\n\n{}{}{}\n## Expected Behavior\n\n{}",
            name.id(),
            self.subject(),
            self.number,
            self.discussion,
            listed(settled),
            found.collect::<String>(),
            materials.collect::<String>(),
            requirements.collect::<String>(),
        ))
    }

    /// For the memory.
    pub fn summary(&self) -> String {
        format!(
            "Revision {} of the discussion `{}`. It replaces earlier revisions, except for a task \
             whose brief follows from one of those.\n\n{}",
            self.number,
            self.discussion,
            listed(self.settled(None))
        )
    }

    /// What `newer` changes for the follow-up task `name`.
    pub fn differences(&self, newer: &Self, name: &TaskName) -> Vec<Difference> {
        let (old, new) = (self.settled(Some(name)), newer.settled(Some(name)));
        let text = |side: &[(String, String)], id: &String| {
            side.iter().find(|(own, _)| own == id).map(|(_, text)| text.clone())
        };
        let ids = old.iter().chain(&new).map(|(id, _)| id).unique();
        ids.map(|id| Difference { id: id.clone(), before: text(&old, id), after: text(&new, id) })
            .filter(|each| each.before != each.after)
            .collect()
    }

    /// The person's own words, each under a name that stays the same in later revisions.
    fn settled(&self, name: Option<&TaskName>) -> Vec<(String, String)> {
        let mut settled = vec![
            ("Subject".to_owned(), self.subject()),
            ("Direction".to_owned(), self.direction.clone()),
        ];
        if !self.accepted_risks.is_empty() {
            settled.push(("Accepted risks".to_owned(), self.accepted_risks.join("; ")));
        }
        for Item { id, content, .. } in self.items_for(name) {
            let text = match &content.kind {
                Kind::Inquiry { .. } => continue,
                Kind::Material { .. } if name.is_none() => continue,
                kind => format!("{kind}: {}", content.text),
            };
            settled.push((id.clone(), text));
        }
        settled.extend(self.draft.questions.iter().filter_map(|asked| {
            let text = format!("{} Answer: {}", asked.question.text, asked.answer.as_ref()?);
            Some((asked.question.id.clone(), text))
        }));
        settled.into_iter().map(|(id, text)| (id, one_line(&text))).collect()
    }

    fn items_for(&self, name: Option<&TaskName>) -> impl Iterator<Item = &Item> {
        self.draft.items_where(move |kind| match (kind, name) {
            (Kind::Requirement { follow_up: Some(only) }, Some(name)) => only == name,
            _ => true,
        })
    }
}

impl Difference {
    /// The requirement of a follow-up's brief that it concerns.
    pub fn requirement(&self) -> Option<String> {
        self.id.starts_with("N-").then(|| requirement_id(&self.id))
    }
}

/// `N-0002` is `EB-002` in every follow-up and every revision, so that a plan's coverage lasts.
fn requirement_id(id: &str) -> String {
    format!("EB-{:0>3}", id.trim_start_matches("N-").trim_start_matches('0'))
}

fn listed(settled: impl IntoIterator<Item = (String, String)>) -> String {
    settled.into_iter().map(|(id, text)| format!("- ({id}) {text}\n")).collect()
}

impl std::fmt::Display for Kind {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&match self {
            Self::Requirement { follow_up: None } => "Requirement".to_owned(),
            Self::Requirement { follow_up: Some(name) } => format!("Requirement for {name}"),
            Self::Scope { side: Side::In } => "In scope".to_owned(),
            Self::Scope { side: Side::Out } => "Out of scope".to_owned(),
            Self::Decision { reason: None } => "Decision".to_owned(),
            Self::Decision { reason: Some(reason) } => format!("Decision (reason: {reason})"),
            Self::Material { title } => format!("Material ({title})"),
            Self::Inquiry { to } => format!("Question to {}", to.as_deref().unwrap_or("all")),
        })
    }
}
