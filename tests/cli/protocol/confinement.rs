//! Workers that change what they must not, or try to decide.

use git_okstra::model::record::manifest::RunStatus;

use super::{Case, DISCOVERY};
use crate::project::{BUGGY, PLAN};
use crate::sandbox::read;

/// `bob` does `deed` in his first analysis. The run must stop and name `what`.
fn violated(deed: &str, what: &str) -> Case {
    let case = Case::with_roster(&["bob"]);
    case.turn_sandbox_off();
    case.script("bob.analyser", &format!("if [ $N = 1 ]; then {deed}; fi; answer"));
    case.go(&[]).exits(3).says("contract-violated").says(what);
    assert_eq!((case.last_status(), case.calls().len()), (RunStatus::ContractViolated, 1));
    case
}

#[test]
fn an_edit_that_appears_while_a_worker_reads_stays_in_place() {
    let case = violated("echo '# Mine' >>greet.sh", "greet.sh");
    let worktree = case.task_worktree("greet");
    assert_eq!(read(worktree.join("greet.sh")), format!("{BUGGY}# Mine\n"));
    case.only(DISCOVERY, &[]).exits(3).says("commit or undo them");
    case.git_in(&worktree, &["restore", "greet.sh"]).ok();
    case.only(DISCOVERY, &[]).ok();
    assert_eq!(case.calls_to("analyser"), 2);
}

#[test]
fn a_worktrees_own_config_is_put_back_before_git_runs_there() {
    let deed = r#"git config extensions.worktreeConfig true; git config --worktree core.fsmonitor 'touch "$HOME/ran"'"#;
    let case = violated(deed, "config.worktree (now restored");
    case.only(DISCOVERY, &[]).ok();
    assert!(!case.root.join("home/ran").exists());
}

/// As Claude Code's does on Linux.
#[test]
fn the_empty_files_and_folders_that_a_sandbox_leaves_are_no_change() {
    let sandbox = crate::sandbox::Sandbox::with_task();
    sandbox.turn_sandbox_off();
    sandbox.plan("greet", PLAN).ok();
    let leftovers = r#"own=$(git rev-parse --git-dir) all=$(git rev-parse --git-common-dir)
        touch "$own/config.worktree" "$all/config.worktree" "$all/info/attributes"
        mkdir -p "$all/lfs/tmp"; answer"#;
    sandbox.script("all.executor", leftovers);
    sandbox.okstra(&["run", "--approve"]).ok().says("verified");
}

#[test]
fn dropped_records_are_put_back() {
    let case = violated(
        r#"git update-ref -d "$(git for-each-ref --format='%(refname)' refs/okstra/tasks/)""#,
        "now restored",
    );
    case.only(DISCOVERY, &[]).ok();
}

#[test]
fn a_worker_that_tries_to_decide_is_refused() {
    let case = Case::new();
    case.plan("greet", PLAN).ok();
    let digest = case.okstra(&["plan", "--json"]).json()["digest"].as_str().unwrap().to_owned();
    let tries = [
        &format!("approve greet --digest {digest}"),
        "run greet --approve",
        "answer greet C-001 Yes",
        "select greet 1",
        "revise greet More",
        "revoke greet",
        "waive greet --reason Mine",
        "close greet",
        "stop greet",
        "init --qa test=true",
        "reopen greet",
        "plan greet --from README.md",
        "brief greet --from README.md",
    ];
    let script =
        tries.map(|words| format!("git okstra {words} >>\"$HOME/said\" 2>&1 || :\n")).concat();
    case.script("ann.analyser", &format!("{script}answer"));
    case.only(DISCOVERY, &[]).exits(3).says("needs-approval");
    assert_eq!(
        read(case.root.join("home/said")).matches("OKSTRA_WORKER is set").count(),
        tries.len()
    );
}

#[test]
fn a_worker_that_hides_its_variable_can_neither_decide_nor_push_but_may_in_its_own_repository() {
    let case = Case::new();
    case.plan("greet", PLAN).ok();
    let digest = case.okstra(&["plan", "--json"]).json()["digest"].as_str().unwrap().to_owned();
    let script = format!(
        r#"(unset OKSTRA_WORKER; exec >>"$HOME/said" 2>&1; set +e
        git okstra approve greet --digest {digest}
        git okstra waive greet --reason Mine
        git init -q --bare "$HOME/far.git"; git push "$HOME/far.git" HEAD:refs/heads/x
        git init -q "$HOME/own"; cd "$HOME/own"; git commit -qm First --allow-empty
        git okstra init; git okstra new own Anything; git okstra close own); answer"#
    );
    case.script("ann.analyser", &script);
    case.only(DISCOVERY, &[]).exits(3).says("needs-approval");
    let said = read(case.root.join("home/said"));
    assert_eq!(said.matches("a worker or a check started this command").count(), 2, "{said}");
    assert!(said.contains("Closed general/own"), "{said}");
    assert_eq!(
        case.git(&["ls-remote", case.root.join("home/far.git").to_str().unwrap()]).ok().text(),
        ""
    );
}
