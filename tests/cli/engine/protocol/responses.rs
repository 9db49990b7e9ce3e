//! A response file decides only what its writer had seen.

use super::Case;
use crate::support::project::{PLAN, REQUEST};

impl Case {
    /// The block with which the page, as it is now, begins the file that it saves.
    fn saved_from(&self, task: &str) -> String {
        let file = self.okstra(&["report", task, "--html", "--output", "../page.html"]).text();
        let page = crate::support::sandbox::read(self.repo.join(file));
        let [task, state] = ["data-task=\"", "data-state=\""]
            .map(|name| page.split_once(name).unwrap().1.split_once('"').unwrap().0.to_owned());
        format!("## SAVED FROM\n- Task: {task}\n- State: {state}\n\n")
    }

    fn approval_block(&self) -> String {
        format!(
            "## APPROVAL\n- Digest: {}\n",
            self.status("greet")["plan"]["digest"].as_str().unwrap()
        )
    }
}

#[test]
fn an_old_file_replaces_neither_a_later_answer_nor_a_later_direction() {
    let case = Case::asking("nothing");
    case.go(&[]).exits(3).says("needs-direction");
    let saved = case.saved_from("greet");
    let report = case.record().pipeline().ranking().unwrap().report.clone();
    let direction = format!("## DIRECTION SELECTION\n- Digest: {report}\n- Direction: 2\n");
    let answer = "## C-001\n- Value: Refuse it.\n";
    case.okstra(&["answer", "C-001", "Allow it."]).ok();
    case.refused(|| case.respond(&format!("{saved}{answer}"))).says("C-001 was answered otherwise");
    case.refused(|| case.respond(answer)).says("C-001 has another answer");

    case.okstra(&["select", "1"]).ok();
    case.go(&[]).exits(3).says("needs-approval");
    case.refused(|| case.respond(&format!("{saved}{direction}"))).says("direction 1 was selected");
    case.refused(|| case.respond(&direction)).says("okstra select");
}

#[test]
fn an_approval_file_outlasts_a_note_and_a_repeat_but_no_revocation() {
    let case = Case::new();
    case.plan("greet", PLAN).ok();
    let by_hand = case.approval_block();
    let saved = case.saved_from("greet") + &by_hand;
    case.okstra(&["note", "greet", "Read it twice"]).ok();
    case.respond(&saved).ok();
    case.respond(&saved).ok();
    case.okstra(&["revoke"]).ok();
    for file in [&saved, &by_hand] {
        case.refused(|| case.respond(file)).says("was revoked");
    }
    case.respond(&(case.saved_from("greet") + &by_hand)).ok();
    assert!(case.record().approval().is_some());
}

#[test]
fn a_file_of_another_task_answers_nothing() {
    let case = Case::asking("next-phase");
    case.go(&[]).exits(3);
    case.okstra(&["new", "other", REQUEST]).ok();
    let saved = case.saved_from("greet") + "## C-001\n- Value: Allow it.\n";
    let take = |text: &str| case.okstra(&["answer", "other", "--from", &case.file("r.md", text)]);
    case.refused(|| take(&saved)).says("answers the task general/greet, not general/other");
    case.refused(|| take(&saved.replace("general/greet", "other"))).says("never had here");
}
