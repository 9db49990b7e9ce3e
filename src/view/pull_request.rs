//! The text of a pull request. Words from briefs and agents stay text in it.

use itertools::Itertools;

use super::report::markdown::escape;
use crate::model::brief::Requirement;
use crate::model::finding::citation::places;
use crate::model::record::Waiver;
use crate::model::record::ledger::At;
use crate::model::task::Task;
use crate::model::text::{count, one_line, person, with_code_spans};
use crate::model::verdict::challenge::Standing;
use crate::model::verdict::check::CheckResult;
use crate::model::verdict::review::{Objection, Review};
use crate::model::verdict::{RequirementEvidence, Verdict};

/// A later hand-off replaces only the text between these markers, so the rest can be edited.
const BEGIN: &str = "<!-- okstra:begin -->";
const END: &str = "<!-- okstra:end -->";

/// A template's heading with one of these words is where the text goes.
const SUMMARY_HEADINGS: [&str; 5] = ["summary", "description", "what", "changes", "overview"];

/// The tool's part of the text. Waived content may have no `verdict`.
pub fn section(task: &Task, verdict: Option<&Verdict>, ticket: Option<String>) -> String {
    let proposal = task.proposal().map(|proposal| proposal.value);
    let assessment = verdict.map(|verdict| &verdict.assessment);
    let review = assessment.and_then(|assessment| assessment.review.as_ref());
    let opinions = || review.iter().flat_map(|review| &review.opinions);
    let unproved =
        |it: &Requirement| format!("**{}** {}\n  - No evidence.", text(&it.id), text(&it.text));
    let requirements = match verdict {
        Some(verdict) => verdict.requirements.iter().map(with_evidence).collect_vec(),
        None => task.requirements().iter().map(unproved).collect(),
    };
    let dissent = proposal.iter().flat_map(|proposal| &proposal.dissent).map(|line| text(line));
    let objections = opinions().flat_map(|seat| &seat.opinion.findings).map(objection);
    let risks = opinions()
        .flat_map(|seat| &seat.opinion.risks)
        .map(|each| format!("{} (trigger: {})", text(&each.risk), text(&each.trigger)));
    let problems = assessment.iter().flat_map(|each| &each.problems);
    let checks = assessment.iter().flat_map(|each| &each.checks);
    let notices = assessment.iter().flat_map(|each| &each.notices);
    let experiments = assessment.iter().flat_map(|each| &each.experiments).flat_map(|it| it.told());
    let untested = assessment.iter().flat_map(|each| each.untested());
    let self_review = review.and_then(Review::self_review);
    let notices = notices.filter(|notice| Some(*notice) != self_review.as_ref());
    let parts = [
        Some(text(proposal.map_or(task.title(), |proposal| &proposal.plan.summary))),
        ticket,
        Some(standing(task, verdict)),
        list("Waivers", task.delivery().waivers().iter().map(waiver)),
        list("Open problems", problems.map(|problem| text(&problem.to_string()))),
        list("Requirements", requirements),
        list("Checks", checks.map(check)),
        list("Experiments", experiments.map(|sentence| text(&sentence))),
        list("Hunks that no check notices", untested.map(|hunk| text(&hunk.to_string()))),
        list("Dissent", dissent.chain(objections)),
        list("Remaining risks", risks),
        list("External gates", task.brief().brief.external_gates.iter().map(|gate| text(gate))),
        list("Notices", notices.chain(&task.approvals().notices()).map(|notice| text(notice))),
        Some(footer(task)),
    ];
    format!("{BEGIN}\n\n{}\n\n{END}", parts.into_iter().flatten().join("\n\n"))
}

/// `section` within `around`: an open pull request's text, or the repository's template.
pub fn within(around: &str, section: &str) -> String {
    if let Some((before, rest)) = around.split_once(BEGIN) {
        let after = rest.split_once(END).map_or("\n", |(_, after)| after);
        return format!("{before}{section}{after}");
    }
    let lines = around.split_inclusive('\n').collect_vec();
    let is_summary = |line: &&str| {
        let lower = line.to_lowercase();
        line.starts_with('#') && SUMMARY_HEADINGS.iter().any(|word| lower.contains(word))
    };
    // A heading inside a comment would hide the text.
    let is_shown = |&index: &usize| {
        let above = lines[..index].concat();
        above.rfind("<!--") <= above.rfind("-->")
    };
    let place = lines.iter().positions(is_summary).find(is_shown).map_or(0, |index| index + 1);
    let parts = [&lines[..place].concat(), section, &lines[place..].concat()];
    parts.iter().map(|part| part.trim_matches('\n')).filter(|part| !part.is_empty()).join("\n\n")
        + "\n"
}

fn standing(task: &Task, verdict: Option<&Verdict>) -> String {
    let Some(verdict) = verdict else {
        return "**Not verified.** A waiver lets this content through.".to_owned();
    };
    let review = verdict.assessment.review.as_ref();
    let judges = review.map_or("on its checks alone, with no reviewer".to_owned(), |review| {
        format!("reviewed by {}", review.reviewers().map(text).join(", "))
    });
    let part = verdict.stage.map(|stage| format!(" for stage {stage}")).unwrap_or_default();
    let approver = task.approval().map(|approval| name_of(&approval.entry.record.by));
    let self_review = review.and_then(Review::self_review);
    let self_review = self_review.map(|said| format!(" {}", text(&said))).unwrap_or_default();
    let approved = if task.reviewed().is_some() { "The verdict" } else { "The plan" };
    format!(
        "**Verdict{part}: {}** at {}, {judges}.{self_review} {approved} was approved by {}.",
        verdict.result,
        verdict.head.short(),
        approver.unwrap_or_default()
    )
}

fn with_evidence(requirement: &RequirementEvidence) -> String {
    let evidence = [
        ("How it is known", requirement.basis.iter().join("")),
        ("Commits", requirement.commits.iter().map(|commit| commit.short()).join(", ")),
        ("Checks", requirement.checks.iter().map(|label| text(label)).join(", ")),
        ("Lines", requirement.citations.iter().map(|cited| text(&cited.to_string())).join(", ")),
    ];
    let evidence = evidence.iter().filter(|(_, items)| !items.is_empty());
    let lines = evidence.map(|(kind, items)| format!("\n  - {kind}: {items}")).join("");
    format!("**{}** {}{lines}", text(&requirement.id), text(&requirement.text))
}

fn check(result: &CheckResult) -> String {
    let command = if result.command == result.label || result.command.is_empty() {
        String::new()
    } else {
        format!(" ({})", text(&result.command))
    };
    let advises = if result.external { ", external" } else { "" };
    let place = if result.unconfined { ", outside the sandbox" } else { "" };
    format!("{}{command}: **{}**{advises}{place}", text(&result.label), result.status)
}

fn objection(objection: &Objection) -> String {
    let places = places(&objection.evidence).join(", ");
    let weight = match objection.severity {
        _ if objection.waived => "overruled".to_owned(),
        _ if objection.standing() != Standing::Upheld => objection.standing().to_string(),
        Some(severity) if !places.is_empty() => format!("{severity}, {places}"),
        _ => "no evidence".to_owned(),
    };
    text(&format!("{}: {} ({weight})", objection.id, objection.claim))
}

fn waiver(waiver: &At<Waiver>) -> String {
    let by = name_of(&waiver.entry.record.by);
    format!("{by} waived {}", text(&format!("{}: {}", waiver.subject, waiver.reason)))
}

fn footer(task: &Task) -> String {
    let usage = task.runs().usage();
    let (calls, cost) = (count(usage.calls, "model call"), usage.cost());
    format!("Task {} · route: {} · {calls} · cost: {cost}", text(&task.key()), task.route())
}

fn list(heading: &str, items: impl IntoIterator<Item = String>) -> Option<String> {
    let items = items.into_iter().unique().map(|item| format!("- {item}")).join("\n");
    (!items.is_empty()).then(|| format!("### {heading}\n\n{items}"))
}

/// A git identity without its address.
fn name_of(identity: &str) -> String {
    text(&person(identity))
}

/// Hosts notify the user named after an `@`, even if escaped. A word joiner prevents that.
pub(super) fn text(words: &str) -> String {
    // With its end escaped too, no text can pass for one of our markers.
    let words = with_code_spans(&one_line(words), escape, |code| format!("`{code}`"));
    words.replace('@', "@\u{2060}").replace("-->", "--\\>")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_text_goes_under_a_templates_summary_and_later_replaces_only_itself() {
        let section = |words| format!("{BEGIN}{words}{END}");
        let first = within("<!--\n# What\n-->\n## Summary\n\n- [ ] Docs\n", &section("one"));
        assert_eq!(
            first,
            format!("<!--\n# What\n-->\n## Summary\n\n{}\n\n- [ ] Docs\n", section("one"))
        );
        let ticked = first.replace("[ ]", "[x]");
        assert_eq!(within(&ticked, &section("two")), ticked.replace("one", "two"));
    }

    #[test]
    fn markup_and_mentions_stay_text() {
        let shown = text(&format!("{END}\n![x](y) @all"));
        assert!(!shown.contains(END) && !shown.contains("![x]") && !shown.contains("@all"));
        assert_eq!(text("`a_b` in *c*"), r"`a_b` in \*c\*");
        assert!(!text(&format!("`{END}`")).contains(END));
    }
}
