use super::*;
use crate::error::Explain;

fn about(title: &str, project: Option<&str>) -> About {
    About { title: title.into(), project: project.map(str::to_owned), ..About::default() }
}

fn titles(entries: &[MemoryEntry]) -> Vec<&str> {
    entries.iter().map(|entry| entry.about.title.as_str()).collect()
}

#[test]
fn racing_writers_leave_one_entry_for_a_source_key() {
    let home = tempfile::tempdir().unwrap();
    let memory = Memory::at(home.path());
    let add = |writer| {
        let about = About { source_key: Some("talk:1".into()), ..about("true", None) };
        memory.add(about, &format!("---\nwriter {writer}")).unwrap()
    };
    let added = std::thread::scope(|scope| {
        let writers = (0..8).map(|writer| scope.spawn(move || add(writer))).collect_vec();
        writers.into_iter().map(|writer| writer.join().unwrap()).collect_vec()
    });
    assert_eq!(added.iter().filter(|added| added.is_new).count(), 1);
    assert!(added.iter().map(|added| &added.entry).all_equal());
    assert_eq!(titles(&memory.list().unwrap().entries), ["true"]);
}

#[test]
fn a_likely_secret_is_refused_without_being_repeated() {
    let home = tempfile::tempdir().unwrap();
    let memory = Memory::at(home.path());
    let error =
        memory.add(about("Deploy", None), &format!("Use\nghp_{}", "a1B2".repeat(9))).unwrap_err();
    assert_eq!(error.message(), "nothing was saved: line 2 holds a likely secret (GitHub token)");
    assert!(memory.list().unwrap().entries.is_empty());
}

#[test]
fn files_that_a_person_wrote_are_found_and_a_broken_one_hides_nothing() {
    let home = tempfile::tempdir().unwrap();
    let memory = Memory::at(home.path());
    memory.add(about("Logging", None), "No session ids in logs.").unwrap();
    fs::write(memory.path("mine"), "\u{feff}# Sessions\r\nThey last 30 minutes.").unwrap();
    fs::write(memory.path("broken"), "---\ntitle: [\n---\n").unwrap();
    let found = memory.search("SESSION").unwrap();
    assert_eq!((titles(&found.entries), found.unreadable.len()), (vec!["Sessions", "Logging"], 1));
    assert!(memory.remove("../memory/mine").is_err());
    assert!(memory.remove("mi").unwrap().exists());
    assert!(memory.show("mine").is_err());
}

#[test]
fn a_run_gets_its_own_projects_entries_within_the_size() {
    let home = tempfile::tempdir().unwrap();
    let memory = Memory::at(home.path());
    memory.add(about("Session timeout", Some("Shop")), "30 minutes.").unwrap();
    memory.add(about("Session store", Some("blog")), "Cookies.").unwrap();
    memory.add(about("Sessions", None), &"Long. ".repeat(100)).unwrap();
    memory.add(about("Fonts", None), "The same for all.").unwrap();
    let matching =
        |bytes| memory.matching("shop", "Fix the timeout for all sessions", bytes).unwrap();
    assert_eq!(titles(&matching(4096)), ["Session timeout", "Sessions"]);
    assert_eq!(titles(&matching(300)), ["Session timeout"]);
}
