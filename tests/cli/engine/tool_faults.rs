//! A fault of the tool stops the run and names its cause. It never passes for a worker's silence.

use std::fs;
use std::path::PathBuf;

use crate::engine::stage_stops::until;
use crate::support::project::{PLAN, UNCHECKED};
use crate::support::sandbox::{Sandbox, write};

const REJECTS: &str = r#"echo "{\"verdict\":\"fail\",\"findings\":[$(finding 'It is rude')]}""#;

fn task_folder(sandbox: &Sandbox) -> PathBuf {
    sandbox.repo.join(".git/okstra/tasks/general/greet")
}

#[test]
fn a_fail_is_not_lost_when_the_journal_cannot_be_written() {
    let sandbox = Sandbox::with_approved(PLAN).with_both_verifiers();
    let wait = "until [ -e $HERE/broken ]; do sleep 0.05; done";
    sandbox.script("ann.verifier", &format!("touch $HERE/reviewing; {wait}; {REJECTS}"));
    let journal = task_folder(&sandbox).join("journal");
    let aside = journal.with_extension("aside");
    let stopped = std::thread::scope(|scope| {
        scope.spawn(|| {
            // The executor's answer and the other verifier's pass are saved by then.
            let saved = || fs::read_dir(&journal).into_iter().flatten().flatten();
            until(|| saved().filter(|file| file.file_name().len() == 64).count() == 2);
            until(|| sandbox.root.join("agents/reviewing").exists());
            fs::rename(&journal, &aside).unwrap();
            write(&journal, "no folder");
            write(sandbox.root.join("agents/broken"), "");
        });
        sandbox.okstra(&["run"])
    });
    stopped.exits(1).says("greet/journal").says("File exists");
    assert_eq!(sandbox.git(&["rev-list", "--count", "main..task/greet"]).text(), "0");

    fs::remove_file(&journal).unwrap();
    fs::rename(&aside, &journal).unwrap();
    sandbox.okstra(&["run", "--fix-cycle", "0"]).exits(3).says("It is rude");
}

#[test]
fn a_damaged_note_of_paid_calls_is_named_before_another_is_paid() {
    let sandbox = Sandbox::with_approved(UNCHECKED);
    sandbox.okstra(&["run", "--max-calls", "1"]).exits(3);
    let folder = task_folder(&sandbox);
    write(folder.join("calls-1.json"), "[");
    let stopped = sandbox.okstra(&["run"]);
    stopped.exits(1).says("calls-1.json is damaged").says("EOF while parsing").says("rm ");
    assert_eq!(sandbox.calls().len(), 1);
    fs::remove_file(folder.join("calls-1.json")).unwrap();
    sandbox.okstra(&["run"]).ok();
}
