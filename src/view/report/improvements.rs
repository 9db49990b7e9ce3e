//! The report of improvement discovery.

use super::document::{BlockList, Text, Tone, code, label, tag, term, text};
use super::findings::{class, evidence};
use super::survey::level;
use crate::model::report::improvements::{Improvement, Improvements, ScanVerdict};
use crate::model::task::Task;
use crate::view::spelling::spell;

/// `task` is unset for a report that a later scan has replaced, whose ids now mean other things.
pub fn blocks(report: &Improvements, task: Option<&Task>) -> BlockList {
    let tone = match report.verdict {
        ScanVerdict::CandidatesReady => Tone::Good,
        ScanVerdict::NoCandidates => Tone::Neutral,
        ScanVerdict::Blocked => Tone::Bad,
    };
    let candidates =
        BlockList::new().then(report.candidates.iter().map(|each| candidate(each, task)));
    let empty = report.empty_lenses.iter().map(|each| [term(each.lens), text![&each.reason]]);
    BlockList::new()
        .facts([("Verdict", text![tag(report.verdict, tone), report.blocked.as_ref()])])
        .part(label("Candidates"), candidates)
        .table("Lenses without a candidate", ["Lens", "Reason"], empty)
}

fn candidate(candidate: &Improvement, task: Option<&Task>) -> BlockList {
    let facts = BlockList::new().facts([
        ("Problem", text![&candidate.problem]),
        ("Outcome", text![&candidate.outcome]),
        ("Lens", term(candidate.lens)),
        ("Severity", level(candidate.severity)),
        ("Effort", term(candidate.effort)),
        ("Consensus", text![candidate.consensus.map(class)]),
        ("Sources", Text::listed(candidate.sources.iter().map(code))),
        ("Evidence", evidence(&candidate.evidence)),
        ("Next phase", term(candidate.next_phase.phase())),
        (
            "Make it a task",
            text![task.map(|task| code(spell(&task.follow_up_command(&candidate.id))))],
        ),
    ]);
    BlockList::new().card(text![code(&candidate.id), &candidate.title], facts)
}
