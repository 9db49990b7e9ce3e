//! What a person approves: requirements, stages, scope, every command, and any dissent.

use std::fmt::Write;

use itertools::Itertools;
use similar::TextDiff;

use crate::model::id::StageNumber;
use crate::model::plan::{Plan, Stage};
use crate::model::record::Terms;
use crate::model::task::Task;
use crate::model::text::{one_line, printable};
use crate::model::verdict::check::Check;

/// The whole of it, then what differs from the approval before.
pub fn for_approval(
    task: &Task,
    terms: &Terms,
    executor: Option<&str>,
    dropped: &[String],
) -> String {
    let Some(proposal) = task.proposal() else { return String::new() };
    let now = binding(&proposal.plan, terms);
    let author = if proposal.by_person {
        "written by a person".to_owned()
    } else {
        format!("{} route", proposal.route)
    };
    let mut text = format!("Plan for {} ({author})\n{now}", task.name);
    if let Some(review) = &proposal.review {
        section(&mut text, "Plan verification", [review.result.to_string()]);
    }
    let at_base = proposal.plan.conformance.iter().zip(&proposal.conformance_at_base);
    let at_base = at_base
        .map(|(test, tried)| tried.misfit(test).unwrap_or(format!("{} {tried}", test.label())));
    section(&mut text, "Conformance scripts at the base", at_base.map(|line| one_line(&line)));
    section(&mut text, "Dissent", proposal.dissent.iter().map(|line| one_line(line)));
    let assumed =
        task.questions().into_iter().filter(|asked| asked.is_open()).map(|asked| asked.question);
    section(
        &mut text,
        "Open questions",
        assumed.map(|each| {
            one_line(&format!("{}: {} Recommended: {}", each.id, each.text, each.recommended))
        }),
    );
    section(
        &mut text,
        "External gates",
        task.brief().brief.external_gates.iter().map(|gate| one_line(gate)),
    );
    section(&mut text, "Executor", executor.map(str::to_owned));
    if let Some((approval, plan)) = task
        .approvals()
        .last_approved()
        .filter(|(approval, _)| approval.terms.digest != terms.digest)
    {
        let before = binding(plan, &approval.terms);
        let difference =
            TextDiff::from_lines(&before, &now).unified_diff().context_radius(1).to_string();
        let rebriefed =
            (approval.terms.brief != terms.brief).then(|| "The brief was replaced.".to_owned());
        let lines = difference.lines().filter(|line| !line.starts_with("@@")).map(str::to_owned);
        section(&mut text, "Changed since the last approval", rebriefed.into_iter().chain(lines));
    }
    section(
        &mut text,
        "Project checks that this approval drops",
        dropped.iter().map(|label| one_line(label)),
    );
    text + &format!("\nDigest {}\n", terms.digest.short())
}

fn binding(plan: &Plan, terms: &Terms) -> String {
    let mut text = format!("  {}\n", one_line(&plan.summary));
    section(
        &mut text,
        "Requirements",
        terms.requirements.iter().map(|each| format!("{}  {}", each.id, one_line(&each.text))),
    );
    section(&mut text, "Approach", prose(&plan.approach));
    for (number, stage) in plan.numbered() {
        section(
            &mut text,
            &format!("Stage {number}: {}", one_line(&stage.title)),
            stage_lines(plan, terms, number, stage),
        );
    }
    section(
        &mut text,
        "Setup, in each worktree and clean room",
        terms.commands.setup.iter().map(|line| command(line)),
    );
    section(
        &mut text,
        "Kept from one clean room to the next",
        terms.commands.keep.iter().map(|folder| one_line(folder)),
    );
    section(&mut text, "Project checks", terms.commands.checks.iter().map(project_check));
    for test in &plan.conformance {
        section(
            &mut text,
            &format!("Conformance script of {}", one_line(&test.requirement)),
            [command(&test.script)],
        );
    }
    for (heading, paths) in [
        ("Counted as tests", &plan.tests),
        ("Existing tests that may change", &plan.changing_tests),
        ("Code that no check reaches", &plan.untested),
    ] {
        section(&mut text, heading, paths.iter().map(|path| one_line(path)));
    }
    section(&mut text, "Risks", plan.risks.iter().map(|risk| one_line(risk)));
    section(
        &mut text,
        "Decision records",
        plan.decision_records.iter().map(|record| one_line(&record.path)),
    );
    section(&mut text, "Rollback", prose(&plan.rollback));
    text
}

fn stage_lines(plan: &Plan, terms: &Terms, number: StageNumber, stage: &Stage) -> Vec<String> {
    let row = |label: &str, value: String| format!("{label:<11} {value}");
    let mut lines = vec![row("covers", stage.covers.join(", "))];
    lines.extend(
        (!stage.depends_on.is_empty())
            .then(|| row("after", format!("stage {}", stage.depends_on.iter().join(", ")))),
    );
    lines.push(row(
        "files",
        one_line(&terms.patterns(plan, |each| each == number).iter().join(", ")),
    ));
    for (index, step) in (1..).zip(&stage.steps) {
        lines.push(row(&format!("step {index}"), one_line(&step.action)));
        lines.extend(step.command.iter().map(|line| row("", command(line))));
    }
    lines.extend(stage.checks.iter().map(|line| row("check", command(line))));
    lines.extend(stage.regression.iter().map(|test| row("regression", command(&test.command))));
    lines.extend(prose(&stage.exit_contract).map(|text| row("done when", text)));
    lines
}

fn project_check(check: &Check) -> String {
    let paths = (!check.paths.is_empty())
        .then(|| format!("if {} changes", one_line(&check.paths.join(", "))));
    let timeout = check.timeout_seconds.map(|seconds| format!("at most {seconds} s"));
    let notes = [
        check.final_only.then(|| "final only".to_owned()),
        check.external.then(|| "external".to_owned()),
        check.unconfined.then(|| "outside the sandbox".to_owned()),
        paths,
        timeout,
    ];
    let notes = notes.into_iter().flatten().map(|note| format!(" ({note})")).join("");
    format!("{}{notes}: {}", one_line(&check.label), command(&check.command))
}

/// Every line of it, so that none can hide.
fn command(text: &str) -> String {
    format!("$ {}", printable(text.trim_end()).replace('\n', "\n              > "))
}

fn prose(text: &str) -> Option<String> {
    Some(one_line(text)).filter(|text| !text.is_empty())
}

pub fn section(text: &mut String, heading: &str, lines: impl IntoIterator<Item = String>) {
    let body = lines.into_iter().map(|line| format!("  {line}\n")).join("");
    if !body.is_empty() {
        write!(text, "\n{heading}\n{body}").expect("a string takes any text");
    }
}
