//! The reports of the three analyses.

use super::document::{BlockList, Label, Text, Tone, tag, term, text};
use super::findings::evidence;
use crate::model::report::survey::{
    FeatureAnalysis, ImpactAnalysis, Level, Point, ProjectAnalysis,
};

const UNKNOWNS: Label = "What the code could not show";

pub fn project(report: &ProjectAnalysis) -> BlockList {
    BlockList::new()
        .then([
            points("Components", &report.components),
            points("Entry points", &report.entry_points),
            points("Build, test and release", &report.workflows),
            points("Conventions", &report.conventions),
            points("Risks", &report.risks),
        ])
        .list(UNKNOWNS, &report.unknowns)
}

pub fn feature(report: &FeatureAnalysis) -> BlockList {
    let flow = (1..).zip(&report.flow).map(|(number, step)| {
        [text![format!("{number}."), &step.title], text![&step.detail], evidence(&step.evidence)]
    });
    BlockList::new()
        .table("Flow", ["Step", "Detail", "Evidence"], flow)
        .then([
            points("Rules", &report.rules),
            points("Data", &report.data),
            points("When it fails", &report.failures),
            points("Tests", &report.tests),
        ])
        .list(UNKNOWNS, &report.unknowns)
}

pub fn impact(report: &ImpactAnalysis) -> BlockList {
    let impacts = report.impacts.iter().map(|each| {
        let Point { title, detail, evidence: cited } = &each.place;
        [text![title], text![detail], term(each.reach), level(each.risk), evidence(cited)]
    });
    BlockList::new()
        .table("What it touches", ["Place", "Detail", "Reach", "Risk", "Evidence"], impacts)
        .then([
            points("Compatibility", &report.compatibility),
            points("Tests", &report.tests),
            points("Not affected", &report.unaffected),
        ])
        .list(UNKNOWNS, &report.unknowns)
}

pub fn level(level: Level) -> Text {
    let tone = match level {
        Level::High => Tone::Bad,
        Level::Medium => Tone::Warning,
        Level::Low => Tone::Neutral,
    };
    tag(level, tone)
}

fn points(heading: Label, points: &[Point]) -> BlockList {
    let row = |each: &Point| [text![&each.title], text![&each.detail], evidence(&each.evidence)];
    BlockList::new().table(heading, ["Topic", "Detail", "Evidence"], points.iter().map(row))
}
