use super::*;
use crate::error::Explain;

fn about(title: &str, project: Option<&str>) -> About {
    About { title: title.into(), project: project.map(str::to_owned), ..About::default() }
}

fn titles(entries: &[Entry]) -> Vec<&str> {
    entries.iter().map(|entry| entry.about.title.as_str()).collect()
}

#[test]
fn racing_writers_leave_one_entry_for_a_source_key() {
    let home = tempfile::tempdir().unwrap();
    let book = Book::at(home.path());
    let add = |writer| {
        let about = About { source_key: Some("talk:1".into()), ..about("true", None) };
        book.add(about, &format!("---\nwriter {writer}")).unwrap()
    };
    let added = std::thread::scope(|scope| {
        let writers = (0..8).map(|writer| scope.spawn(move || add(writer))).collect_vec();
        writers.into_iter().map(|writer| writer.join().unwrap()).collect_vec()
    });
    assert_eq!(added.iter().filter(|added| added.is_new).count(), 1);
    assert!(added.iter().map(|added| &added.entry).all_equal());
    assert_eq!(titles(&book.list().unwrap().entries), ["true"]);
}

#[test]
fn a_likely_secret_is_refused_without_being_repeated() {
    let home = tempfile::tempdir().unwrap();
    let book = Book::at(home.path());
    let error =
        book.add(about("Deploy", None), &format!("Use\nghp_{}", "a1B2".repeat(9))).unwrap_err();
    assert_eq!(error.message(), "nothing was saved: line 2 holds a likely secret (GitHub token)");
    assert!(book.list().unwrap().entries.is_empty());
}

#[test]
fn files_that_a_person_wrote_are_found_and_a_broken_one_hides_nothing() {
    let home = tempfile::tempdir().unwrap();
    let book = Book::at(home.path());
    book.add(about("Logging", None), "No session ids in logs.").unwrap();
    fs::write(book.path("mine"), "\u{feff}# Sessions\r\nThey last 30 minutes.").unwrap();
    fs::write(book.path("broken"), "---\ntitle: [\n---\n").unwrap();
    let found = book.search("SESSION").unwrap();
    assert_eq!((titles(&found.entries), found.unreadable.len()), (vec!["Sessions", "Logging"], 1));
    assert!(book.remove("../memory/mine").is_err());
    assert!(book.remove("mi").unwrap().exists());
    assert!(book.show("mine").is_err());
}

#[test]
fn a_run_gets_its_own_projects_entries_within_the_size() {
    let home = tempfile::tempdir().unwrap();
    let book = Book::at(home.path());
    book.add(about("Session timeout", Some("Shop")), "30 minutes.").unwrap();
    book.add(about("Session store", Some("blog")), "Cookies.").unwrap();
    book.add(about("Sessions", None), &"Long. ".repeat(100)).unwrap();
    book.add(about("Fonts", None), "The same for all.").unwrap();
    let matching =
        |bytes| book.matching("shop", "Fix the timeout for all sessions", bytes).unwrap();
    assert_eq!(titles(&matching(4096)), ["Session timeout", "Sessions"]);
    assert_eq!(titles(&matching(300)), ["Session timeout"]);
}
