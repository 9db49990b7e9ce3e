//! The structural rules that every plan must keep, whoever wrote it.

use std::collections::{BTreeSet, HashSet};

use itertools::Itertools;

pub use super::rewrites::rewrites_files;
use super::{Conformance, Plan, Regression, Stage};
use crate::model::brief::{Requirement, requirement_id};
use crate::model::id::StageNumber;
use crate::model::scope;
use crate::model::text::{count, excerpt, printable};

pub const MAX_STAGES: usize = 200;
pub const MAX_STEPS: usize = 6;

/// More shared files than this are not listed: they all have the same few remedies.
const MAX_SHARED_FILES: usize = 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Author {
    Person,
    /// Is asked for more: an approach, a rollback, test seams, variation points, exit contracts,
    /// and a check for each requirement.
    Agent,
}

pub struct Violation {
    /// The way to the entry in a plan's file, such as `stages/0/files`.
    pub at: String,
    pub text: String,
}

/// Brings `plan` to its one spelling, and returns all that is wrong with it, a sentence each.
pub fn check(plan: &mut Plan, requirements: &[Requirement], author: Author) -> Vec<String> {
    problems(plan, requirements, author).into_iter().map(|problem| problem.text).collect()
}

/// [`check`], with the place of each problem.
pub fn problems(plan: &mut Plan, requirements: &[Requirement], author: Author) -> Vec<Violation> {
    if plan.stages.len() > MAX_STAGES {
        let stages = plan.stages.len();
        return at(
            "stages",
            [format!("the plan has {stages} stages, and the limit is {MAX_STAGES}")],
        );
    }
    for stage in &mut plan.stages {
        normalise(stage, requirements);
    }
    for record in &mut plan.decision_records {
        record.path = normal_path(&record.path);
    }
    let mut problems = Vec::new();
    problems.extend(at("summary", text_fault("the summary", &plan.summary, true)));
    let is_agent = author == Author::Agent;
    problems.extend(at("approach", text_fault("the approach", &plan.approach, is_agent)));
    problems.extend(at("rollback", text_fault("the rollback", &plan.rollback, is_agent)));
    for (field, list, wanted) in [
        ("testSeams", &plan.test_seams, "where tests reach the change"),
        ("variationPoints", &plan.variation_points, "what may vary, or why nothing does"),
    ] {
        let is_missing = is_agent && list.iter().all(|entry| entry.trim().is_empty());
        problems.extend(at(field, is_missing.then(|| format!("`{field}` is empty; say {wanted}"))));
    }
    for (field, paths) in [
        ("tests", &mut plan.tests),
        ("changingTests", &mut plan.changing_tests),
        ("untested", &mut plan.untested),
    ] {
        paths.iter_mut().for_each(|path| *path = normal_path(path));
        problems.extend(at(field, paths.iter().flat_map(|path| path_faults(path))));
    }
    for Conformance { requirement, script } in &mut plan.conformance {
        *requirement = requirement_id(requirement).unwrap_or(requirement.clone());
        let fault = match requirements.iter().any(|known| known.id == *requirement) {
            false => Some("is for no requirement of the task"),
            true if script.trim().is_empty() => Some("is empty"),
            true => command_fault(script),
        };
        problems
            .extend(at("conformance", fault.map(|it| format!("the script of {requirement} {it}"))));
    }
    if plan.stages.is_empty() {
        problems.extend(at("stages", ["the plan has no stages".to_owned()]));
    }
    let known = requirements.iter().map(|requirement| requirement.id.as_str()).collect();
    for (number, stage) in plan.numbered() {
        let found =
            content_problems(stage, author).into_iter().chain(link_problems(plan, stage, &known));
        problems.extend(found.map(|Violation { at, text }| Violation {
            at: in_stage(number, &at),
            text: format!("stage {number}: {text}"),
        }));
    }
    problems.extend(order_problems(plan));
    problems.extend(at("stages", coverage_problems(plan, requirements, author)));
    problems.extend(attachment_problems(plan));
    problems
}

fn at(place: &str, texts: impl IntoIterator<Item = String>) -> Vec<Violation> {
    texts.into_iter().map(|text| Violation { at: place.to_owned(), text }).collect()
}

fn in_stage(number: StageNumber, place: &str) -> String {
    format!("stages/{}/{place}", number - 1)
}

fn normalise(stage: &mut Stage, requirements: &[Requirement]) {
    let written = stage.covers.iter().flat_map(|ids| ids.split(',')).map(str::trim);
    let ids = written.filter(|id| !id.is_empty());
    stage.covers =
        ids.map(|id| requirement_id(id).unwrap_or_else(|| id.to_owned())).unique().collect();
    if let ([], [only]) = (&stage.covers[..], requirements) {
        stage.covers.push(only.id.clone());
    }
    stage.depends_on.sort_unstable();
    stage.depends_on.dedup();
    let lists = stage.steps.iter_mut().map(|step| &mut step.files);
    let lists = lists.chain(stage.regression.iter_mut().map(|regression| &mut regression.files));
    for files in lists.chain([&mut stage.files]) {
        *files = files.iter().map(|file| normal_path(file)).unique().collect();
    }
    for step in &mut stage.steps {
        step.command.take_if(|command| command.trim().is_empty());
        step.expected.take_if(|expected| expected.trim().is_empty());
    }
}

/// A faulty path stays as written, for the message about it.
fn normal_path(written: &str) -> String {
    let path = written.trim().trim_matches('`');
    // In a glob, a backslash before a bracket is an escape; anywhere else it is Windows' slash.
    let path = if path.contains("\\[") { path.to_owned() } else { path.replace('\\', "/") };
    if scope::fault(&path).is_some() { path } else { scope::normalise(&path) }
}

fn content_problems(stage: &Stage, author: Author) -> Vec<Violation> {
    let mut problems = at("title", text_fault("the title", &stage.title, true));
    let contract = text_fault("`exitContract`", &stage.exit_contract, author == Author::Agent);
    problems.extend(at("exitContract", contract));
    problems.extend(at("carriesIn", text_fault("`carriesIn`", &stage.carries_in, false)));
    if !(1..=MAX_STEPS).contains(&stage.steps.len()) {
        let steps = count(stage.steps.len(), "step");
        problems.extend(at("steps", [format!("it has {steps}, and needs 1 to {MAX_STEPS}")]));
    }
    for (number, step) in (1..).zip(&stage.steps) {
        let parts = step.command.iter().chain(&step.expected);
        let found =
            (text_fault(&format!("step {number}"), &step.action, true).into_iter())
                .chain(parts.filter_map(|text| {
                    text_fault(&format!("a part of step {number}"), text, false)
                }))
                .chain(step.files.iter().flat_map(|path| path_faults(path)));
        problems.extend(at(&format!("steps/{}", number - 1), found));
    }
    if stage.patterns().next().is_none() {
        problems.extend(at(
            "files",
            ["`files` is empty; list all that the stage may touch".to_owned()],
        ));
    }
    for (index, path) in stage.files.iter().enumerate() {
        problems.extend(at(&format!("files/{index}"), path_faults(path)));
    }
    for (index, command) in stage.checks.iter().enumerate() {
        problems.extend(at(&format!("checks/{index}"), check_faults(command)));
    }
    if let Some(Regression { command, files }) = &stage.regression {
        let mut found = check_faults(command);
        found.extend(files.iter().flat_map(|path| path_faults(path)));
        if files.is_empty() {
            found.push("`regression.files` is empty; list the test's own files".to_owned());
        }
        problems.extend(at("regression", found));
    }
    problems
}

fn path_faults(path: &str) -> Vec<String> {
    let shown = excerpt(path, 100);
    let mut faults =
        Vec::from_iter(scope::fault(path).map(|fault| format!("the path `{shown}` {fault}")));
    if path.contains(", ") && !path.contains('{') {
        faults.push(format!("`{shown}` looks like several paths; write them as [a, b]"));
    }
    if matches!(path, "TBD" | "..." | "…") || path.starts_with("path/to/") || is_blank_to_fill(path)
    {
        faults.push(format!("the path `{shown}` is placeholder text"));
    }
    faults
}

fn check_faults(command: &str) -> Vec<String> {
    let mut faults = Vec::from_iter(text_fault("a check", command, true));
    faults.extend(command_fault(command).map(|fault| format!("a check {fault}")));
    faults.extend(rewrites_files(command).map(|part| {
        let command = excerpt(command, 100);
        format!("the check `{command}` rewrites files (`{part}`); use a form that only reports")
    }));
    faults
}

/// Why a shell command would not do what it seems to, to follow the command in a sentence.
pub fn command_fault(command: &str) -> Option<&'static str> {
    if printable(command) != command {
        return Some("holds a control character, which approval cannot show");
    }
    (command.contains(" “") && !command.contains(['"', '\'']))
        .then_some("has curly quotes, which are no quotes to a shell; type straight ones")
}

fn commands(stage: &Stage) -> impl Iterator<Item = &String> {
    stage.checks.iter().chain(stage.regression.iter().map(|regression| &regression.command))
}

fn link_problems(plan: &Plan, stage: &Stage, requirements: &BTreeSet<&str>) -> Vec<Violation> {
    let mut problems = Vec::new();
    let known = || excerpt(&requirements.iter().join(", "), 200);
    if stage.covers.is_empty() {
        problems.push(format!("it covers no requirement; set `covers` to some of: {}", known()));
    }
    let unknown = stage.covers.iter().filter(|id| !requirements.contains(id.as_str())).join(", ");
    if !unknown.is_empty() {
        let unknown = excerpt(&unknown, 100);
        problems.push(format!("it covers {unknown}, but the requirements are: {}", known()));
    }
    let mut problems = at("covers", problems);
    for missing in stage.depends_on.iter().filter(|number| plan.stage(**number).is_none()) {
        let last = plan.stages.len();
        let text = format!("it depends on stage {missing}, but the stages are 1 to {last}");
        problems.extend(at("dependsOn", [text]));
    }
    problems
}

/// Cycles, and files shared by stages that may run side by side.
fn order_problems(plan: &Plan) -> Vec<Violation> {
    let ancestors = plan.numbered().map(|(number, _)| plan.ancestors(number)).collect_vec();
    let follows = |later: StageNumber, earlier| ancestors[later - 1].contains(&earlier);
    let numbers = || 1..=plan.stages.len();
    let cycles = numbers()
        .filter(|&stage| follows(stage, stage))
        .map(|stage| {
            numbers().filter(|&other| follows(stage, other) && follows(other, stage)).collect_vec()
        })
        .unique();
    let mut problems = cycles
        .map(|cycle| Violation {
            at: in_stage(cycle[0], "dependsOn"),
            text: match cycle[..] {
                [only] => format!("stage {only} depends on itself"),
                _ => format!("stages {} depend on each other in a cycle", cycle.iter().join(", ")),
            },
        })
        .collect_vec();

    let owned = plan
        .numbered()
        .flat_map(|(number, stage)| stage.patterns().unique().map(move |path| (number, path)));
    let owned = owned.filter(|(_, path)| scope::fault(path).is_none()).collect_vec();
    let side_by_side = |left: usize, right: usize| {
        let (left, right) = (owned[left].0, owned[right].0);
        left != right && !follows(left, right) && !follows(right, left)
    };
    let paths = owned.iter().map(|(_, path)| *path);
    if plan.stages.len() > 1 && !scope::are_comparable(paths.clone()) {
        let text = "there are too many wildcard patterns to compare; start each with its folder";
        problems.extend(at("stages", [text.to_owned()]));
        return problems;
    }
    for (left, right) in scope::overlapping_pairs(paths, side_by_side, MAX_SHARED_FILES) {
        let ((first, a), (second, b)) = (owned[left], owned[right]);
        let shared = if a == b { format!("`{a}`") } else { format!("files (`{a}` and `{b}`)") };
        let text = format!(
            "stages {first} and {second} share {shared}, and neither depends on the other; \
             add `dependsOn`, or give the files to one stage"
        );
        problems.extend(at(&in_stage(second, "files"), [text]));
    }
    problems
}

fn coverage_problems(plan: &Plan, requirements: &[Requirement], author: Author) -> Vec<String> {
    let covered: HashSet<_> = plan.stages.iter().flat_map(|stage| &stage.covers).collect();
    let with_checks = plan.stages.iter().filter(|stage| commands(stage).next().is_some());
    let checked: HashSet<_> = with_checks.flat_map(|stage| &stage.covers).collect();
    let problem = |Requirement { id, text }: &Requirement| {
        if !covered.contains(id) {
            Some(format!("no stage covers {id} ({})", excerpt(text, 60)))
        } else if author == Author::Agent && !checked.contains(id) {
            Some(format!("{id} leads to no check; give one to a stage that covers it"))
        } else {
            None
        }
    };
    requirements.iter().filter_map(problem).collect()
}

/// Preparations and decision records.
fn attachment_problems(plan: &Plan) -> Vec<Violation> {
    let mut placed = Vec::new();
    for (number, preparation) in (1..).zip(&plan.preparations) {
        let mut problems = Vec::new();
        if plan.stage(preparation.stage).is_none() {
            let stage = preparation.stage;
            problems
                .push(format!("preparation {number} is for stage {stage}, which does not exist"));
        }
        for (part, text) in [
            ("question", &preparation.question),
            ("recommended answer", &preparation.recommended),
            ("reason", &preparation.reason),
        ] {
            problems.extend(text_fault(&format!("the {part} of preparation {number}"), text, true));
        }
        placed.extend(at(&format!("preparations/{}", number - 1), problems));
    }
    let steps = plan.stages.iter().flat_map(|stage| &stage.steps);
    let written: HashSet<_> = steps.flat_map(|step| &step.files).collect();
    for (index, record) in plan.decision_records.iter().enumerate() {
        let mut problems = Vec::new();
        let path = excerpt(&record.path, 100);
        if !is_decision_path(&record.path) {
            problems.push(format!("the decision record `{path}` must be named .okstra/decisions/NNNN-slug.md, with a number for NNNN"));
        }
        if !written.contains(&record.path) {
            problems.push(format!("no step lists the decision record `{path}` in its `files`"));
        }
        problems.extend(text_fault(&format!("the draft of `{path}`"), &record.draft, true));
        placed.extend(at(&format!("decisionRecords/{index}"), problems));
    }
    for (key, texts) in [
        ("risks", &plan.risks),
        ("testSeams", &plan.test_seams),
        ("variationPoints", &plan.variation_points),
    ] {
        let fault = |text: &String| text_fault("a risk, test seam or variation point", text, false);
        placed.extend(at(key, texts.iter().filter_map(fault)));
    }
    placed
}

fn is_decision_path(path: &str) -> bool {
    let name = path.strip_prefix(".okstra/decisions/").and_then(|name| name.strip_suffix(".md"));
    name.and_then(|name| name.split_once('-')).is_some_and(|(number, slug)| {
        number.len() == 4 && number.bytes().all(|digit| digit.is_ascii_digit()) && !slug.is_empty()
    })
}

fn text_fault(what: &str, text: &str, is_required: bool) -> Option<String> {
    if text.trim().is_empty() {
        return is_required.then(|| format!("{what} is empty"));
    }
    is_placeholder(text).then(|| format!("{what} is placeholder text: `{}`", excerpt(text, 60)))
}

/// True for text that is only a placeholder, and not for text that mentions one.
fn is_placeholder(text: &str) -> bool {
    const MARKERS: [&str; 5] = ["todo", "tbd", "tbc", "fixme", "xxx"];
    const PHRASES: [&str; 8] = [
        "placeholder",
        "to be determined",
        "to be decided",
        "to be defined",
        "fill in",
        "fill in later",
        "fill me in",
        "implement later",
    ];
    let text = text.trim().to_lowercase();
    let bare = text.trim_matches(|c: char| !c.is_alphanumeric());
    let announces = |marker: &&str| {
        text.strip_prefix(marker)
            .is_some_and(|rest| rest.starts_with(": ") || rest.starts_with(" - "))
    };
    MARKERS.contains(&bare)
        || PHRASES.contains(&bare)
        || MARKERS[..4].iter().any(announces)
        || bare.ends_with(": tbd")
        || bare.starts_with("lorem ipsum")
        || matches!(text.as_str(), "..." | "…" | "???")
        || is_blank_to_fill(&text)
}

/// `<file name>`, as templates have it.
fn is_blank_to_fill(text: &str) -> bool {
    let inner = text.strip_prefix('<').and_then(|rest| rest.strip_suffix('>'));
    inner.is_some_and(|inner| !inner.contains(['<', '>']))
}
