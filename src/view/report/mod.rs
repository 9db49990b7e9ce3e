//! A task's report. Each kind of [`Body`] has one builder, which [`body`] calls; [`markdown`] and
//! [`html`] render what the builders describe.

mod assessment;
mod discovery;
pub(crate) mod document;
mod error_analysis;
pub(crate) mod findings;
mod history;
pub(crate) mod html;
mod improvements;
mod language;
pub(crate) mod markdown;
mod options;
mod planning;
mod research;
mod standing;
mod survey;

use crate::model::discussion::Revision;
use crate::model::id::{Digest, ObjectId};
use crate::model::next::{Next, StageState};
use crate::model::phase::Phase;
use crate::model::record::discussion::Edition;
use crate::model::record::{Conclusion, RunEnd};
use crate::model::report::{Body, Report};
use crate::model::task::Task;
use crate::model::verdict::Verdict;
use crate::sys::git::FileStat;
use document::{BlockList, Document, Text, Tone, bar, code, label, tag, text};
use itertools::Itertools;
pub use language::Language;

/// All that a report is made from.
pub struct Source<'a> {
    pub task: &'a Task,
    pub next: Next,
    pub stages: Vec<StageState>,
    /// The one on the task branch's present content.
    pub verdict: Option<&'a Verdict>,
    /// Set while the plan waits for an approval that can be given: its digest and its text.
    pub to_approve: Option<(Digest, String)>,
    /// Newest first.
    pub runs: Vec<Reported<'a>>,
    /// False if the reader asked for certain runs alone.
    pub is_whole: bool,
    pub change: Option<ShownDiff>,
    /// The newest of the task's discussion.
    pub revision: Option<(Edition, Revision)>,
}

pub struct Reported<'a> {
    pub end: &'a RunEnd,
    /// Unset if the run stopped before it had one.
    pub report: Option<Report>,
    /// Something that it builds on has changed since.
    pub is_outdated: bool,
}

pub struct ShownDiff {
    pub from: ObjectId,
    pub to: ObjectId,
    pub files: Vec<FileStat>,
    pub patch: String,
}

pub fn document(source: &Source) -> Document {
    let task = source.task;
    let of_whole = |build: fn(&Source) -> BlockList| {
        if source.is_whole { build(source) } else { BlockList::new() }
    };
    let manifests = if source.is_whole {
        task.runs().ends().map(|end| &end.value.manifest).collect_vec()
    } else {
        source.runs.iter().map(|run| &run.end.manifest).collect()
    };
    let needs = of_whole(standing::needs);
    // An analysis or a discussion takes no route, and its request is no requirement.
    let is_side_track = source.next.phase.is_side_track();
    let request = match is_side_track {
        true => (label("Request"), of_whole(|source| standing::words(source.task))),
        false => (label("Requirements"), of_whole(standing::requirements)),
    };
    let route = (!is_side_track).then(|| standing::route(task.route()));
    let top = [
        (label("Where it stands"), standing::summary(source, !needs.is_empty())),
        (label("Needed from you"), needs),
        research::standing(source),
        request,
        (label("Plan"), of_whole(standing::plan)),
    ];
    let runs =
        source.runs.iter().map(|each| (history::run_name(&each.end.manifest), run(each, source)));
    let bottom = [
        (label("Change"), BlockList::new().then(source.change.as_ref().map(change))),
        (label("Timeline"), of_whole(|source| history::timeline(source.task))),
        (label("Cost"), history::cost(&manifests)),
    ];
    Document {
        title: task.title().to_owned(),
        subtitle: Text::dotted([code(task.key()), code(task.work_branch()), route.into()]),
        sections: top
            .into_iter()
            .chain(runs)
            .chain(bottom)
            .filter(|(_, blocks)| !blocks.is_empty())
            .collect(),
    }
}

fn run(Reported { end, report, is_outdated }: &Reported, source: &Source) -> BlockList {
    let analysis =
        report.as_ref().and_then(|report| Some((report.analysis.as_ref()?, &report.dissent)));
    let analysis = analysis.filter(|(analysis, _)| !(analysis.is_carried && source.is_whole));
    let votes = match end.manifest.phase {
        Phase::OptionSelection => "Votes on whether each candidate can work",
        _ => "Findings and votes",
    };
    let hints = match &end.conclusion {
        Conclusion::Stopped { hints } => &hints[..],
        _ => &[],
    };
    let blocks = BlockList::new()
        .paragraph(report.as_ref().map_or(&end.summary, |report| &report.summary))
        .bullets(hints.iter().map(standing::hint))
        .then(analysis.map(|(analysis, _)| findings::caveats(analysis)))
        .then(report.as_ref().map(|report| body(&report.body, end, source)))
        .then(analysis.map(|(analysis, dissent)| findings::analysis(votes, analysis, dissent)))
        .then([history::mishaps(&end.manifest)]);
    let outdated = is_outdated.then(|| tag("Outdated", Tone::Warning));
    let head = BlockList::new().paragraph(text![
        history::run_number(&end.manifest),
        history::status(end.manifest.status),
        outdated
    ]);
    if *is_outdated && source.is_whole {
        return head.folded(label("What it said then"), blocks);
    }
    // Final verification says the same of all the finished stages together.
    let is_done = matches!(&end.conclusion, Conclusion::Attempted(attempt) if attempt.is_done() && attempt.assessment.notices.is_empty());
    if is_done && source.is_whole && source.verdict.is_some() {
        return head.folded(label("Checks and reviews"), blocks);
    }
    head.then([blocks])
}

fn body(body: &Body, end: &RunEnd, source: &Source) -> BlockList {
    let task = source.task;
    // Under another brief, the same ids named other requirements.
    let is_current = task
        .runs()
        .ends()
        .any(|each| each.start == end.start && task.pipeline().follows_brief(each.position));
    let requirements = if is_current { task.requirements() } else { Vec::new() };
    match body {
        Body::Discovery(report) => discovery::blocks(report, &requirements),
        Body::ErrorAnalysis(report) => error_analysis::blocks(report, &requirements),
        Body::Options(ranking) => {
            let ranked = task.pipeline().ranking().map(|ranked| ranked.report);
            let chosen = task.pipeline().chosen_rank().filter(|_| ranked == end.report.as_ref());
            options::blocks(ranking, &requirements, chosen)
        }
        Body::Planning(report) => {
            let shown = task.proposal().filter(|_| source.is_whole);
            planning::blocks(report, &requirements, shown.map(|proposal| &proposal.value.plan))
        }
        Body::Stage(attempt) => assessment::stage(attempt),
        Body::Verification(verdict) => assessment::verification(verdict),
        Body::ProjectAnalysis(report) => survey::project(report),
        Body::FeatureAnalysis(report) => survey::feature(report),
        Body::ImpactAnalysis(report) => survey::impact(report),
        Body::Improvements(report) => {
            let newest =
                task.runs().last_report(end.manifest.phase).filter(|last| last.start == end.start);
            improvements::blocks(report, newest.map(|_| task))
        }
        Body::Research(report) => research::cycle(report),
        Body::Reply(report) => research::reply(report),
        Body::Merge { conflicts } => BlockList::new().bullets(conflicts.iter().map(code)),
    }
}

fn change(ShownDiff { from, to, files, patch }: &ShownDiff) -> BlockList {
    let lines = |file: &FileStat| (file.added + file.removed) as f64;
    let most = files.iter().map(lines).fold(0.0, f64::max);
    let row = |file: &FileStat| {
        [
            code(&file.path),
            text![bar(0.0, lines(file), most), format!("+{}\u{a0}−{}", file.added, file.removed)],
        ]
    };
    BlockList::new()
        .paragraph(assessment::range(from, to))
        .rows(["File", "Lines"], files.iter().map(row))
        .patch(patch)
}
