use super::*;
use crate::model::record::discussion::Side;

fn content(kind: Kind, text: &str) -> Content {
    Content { kind, text: text.to_owned() }
}

fn requirement(text: &str) -> Content {
    content(Kind::Requirement { follow_up: None }, text)
}

fn after(steps: impl IntoIterator<Item = Step>) -> Discussion {
    let mut discussion = Discussion::default();
    steps.into_iter().for_each(|step| discussion.take(&step));
    discussion
}

fn subject(text: &str) -> Step {
    Step::SubjectConfirmed { text: text.to_owned() }
}

fn researched() -> Step {
    Step::Researched(Cycle {
        input: Digest::of("input"),
        commit: "a".repeat(40).parse().unwrap(),
        summary: "Found".to_owned(),
        claims: Vec::new(),
        alternatives: Vec::new(),
        questions: Vec::new(),
        caveats: Vec::new(),
    })
}

#[test]
fn an_id_is_never_given_to_other_words_and_returns_with_its_own() {
    let added = |text| Step::Added(requirement(text));
    let mut discussion =
        after([added("a"), Step::Withdrawn { key: requirement("a").key() }, added("b")]);
    let ids = |discussion: &Discussion| {
        discussion.draft().items.into_iter().map(|item| item.id).collect_vec()
    };
    assert_eq!(ids(&discussion), ["N-0002"]);
    discussion.take(&added("a"));
    assert_eq!(ids(&discussion), ["N-0001", "N-0002"]);
}

#[test]
fn each_missing_part_is_a_gap_and_changes_the_version_once_it_is_there() {
    let scope = |side| Step::Added(content(Kind::Scope { side }, "a"));
    let mut discussion = Discussion::default();
    for (gap, step) in [
        (Gap::Subject, subject("a")),
        (Gap::Cycle, researched()),
        (Gap::Requirement, Step::Added(requirement("a"))),
        (Gap::Scope(Side::In), scope(Side::In)),
        (Gap::Scope(Side::Out), scope(Side::Out)),
    ] {
        assert_eq!(discussion.gaps()[0], gap);
        let version = discussion.draft().version();
        discussion.take(&step);
        assert_ne!(discussion.draft().version(), version);
    }
    assert_eq!(discussion.gaps(), []);
}

#[test]
fn research_counts_only_for_the_subject_that_it_studied() {
    let lacks_cycle =
        |then| after([subject("a"), researched(), subject(then)]).gaps().contains(&Gap::Cycle);
    assert_eq!((lacks_cycle("a"), lacks_cycle("b")), (false, true));
}

#[test]
fn the_same_revision_from_two_clones_is_one() {
    let published = || Step::Published(Edition { number: 1, digest: Digest::of("revision") });
    assert_eq!(after([published(), published()]).editions.len(), 1);
}
