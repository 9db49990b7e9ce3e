//! A person's work is never lost, moved or folded into an agent's commit.

use std::path::Path;

use crate::commands::handoff::TWO_STAGES;
use crate::support::project::{FIXED, PLAN, UNCHECKED};
use crate::support::sandbox::{Ran, Sandbox, read, write};

const HANGS: &str = "if [ $N = 1 ]; then echo '# half' >>greet.sh; touch $HERE/at; sleep 60; fi";
const PAUSES: &str = "touch ~/at; until [ -f ~/go ]; do sleep 0.02; done";

fn interrupted(signal: &str, first: &str) -> Sandbox {
    let sandbox = Sandbox::with_approved(UNCHECKED);
    sandbox.turn_sandbox_off();
    sandbox.script("ann.executor", &format!("{first}; {HANGS}; fix; finished"));
    sandbox.signal(sandbox.start_run("at"), signal);
    sandbox.wait_until_idle();
    sandbox
}

/// Runs the task. When a check or a worker comes to [`PAUSES`], a person runs `script` in `folder`.
fn during_the_pause(sandbox: &Sandbox, folder: &Path, script: &str) -> Ran {
    let run = format!(
        "git okstra run greet & until [ -f ~/at ]; do kill -0 $!; sleep 0.02; done
        {script}; touch ~/go; wait $!"
    );
    sandbox.sh(folder, &run)
}

fn subjects(sandbox: &Sandbox) -> String {
    sandbox.git(&["log", "--format=%s", "main..task/greet"]).text()
}

#[test]
fn a_commit_after_a_killed_run_stays_the_persons() {
    let sandbox = interrupted("KILL", ":");
    let worktree = sandbox.stage_worktree("greet", 1);
    write(worktree.join("greet.sh"), FIXED);
    sandbox.git_in(&worktree, &["commit", "-qam", "Mine"]).ok();
    sandbox.okstra(&["run"]).ok();
    assert_eq!((subjects(&sandbox).as_str(), sandbox.calls_to("executor")), ("Mine", 1));
}

#[test]
fn a_killed_executors_own_commit_is_taken_back_and_its_edits_are_named() {
    let commits = "[ $N != 1 ] || { echo '#' >>greet.sh; git commit -qnam Agent; }";
    let sandbox = interrupted("KILL", commits);
    sandbox.okstra(&["run"]).ok().says("count as the executor's");
    assert_eq!(subjects(&sandbox), "Validate the name");
}

#[test]
#[cfg(target_os = "linux")]
fn a_commit_whose_run_was_killed_in_a_slow_hook_does_not_land_in_the_next_run() {
    let sandbox = Sandbox::with_approved(UNCHECKED);
    let first_waits = "cd ~/../agents; if [ -f at ]; then touch go; sleep 1; exit; fi
        touch at; until [ -f go ]; do sleep 0.02; done";
    sandbox.with_users_hook("pre-commit", first_waits);
    sandbox.signal(sandbox.start_run("at"), "KILL");
    sandbox.okstra(&["run"]).ok();
    assert_eq!(
        (subjects(&sandbox).as_str(), sandbox.calls_to("executor")),
        ("Validate the name", 1)
    );
}

#[test]
fn edits_that_a_fix_cycle_undoes_are_saved_and_not_put_down_to_a_kill() {
    let sandbox = Sandbox::with_approved(UNCHECKED);
    let strays =
        "git show HEAD:README.md >README.md; [ $N != 1 ] || echo more >>README.md; fix; finished";
    sandbox.script("ann.executor", strays);
    sandbox.okstra(&["run"]).ok().never_says("killed");
    let saved = sandbox.sh(&sandbox.repo, "git log --format=%s -Smore --glob=refs/okstra/saved");
    assert_eq!(saved.text(), "Edits outside the scope");
}

#[test]
fn edits_after_an_interruption_are_left_alone_until_they_are_handed_back() {
    let sandbox = interrupted("INT", ":");
    let worktree = sandbox.stage_worktree("greet", 1);
    write(worktree.join("thoughts.txt"), "mine\n");
    let stop = sandbox.okstra(&["run"]);
    stop.exits(3).says("uncommitted changes").says("--directive 'Finish the stage'");
    assert_eq!(read(worktree.join("thoughts.txt")), "mine\n");
    assert_eq!(sandbox.calls_to("executor"), 1);
    sandbox.okstra(&["run", "--directive", "Finish the stage"]).ok();
}

#[test]
fn a_commit_while_the_executor_works_stays_the_persons() {
    let sandbox = Sandbox::with_approved(UNCHECKED);
    let waits = "touch $HERE/at; until [ -f $HERE/go ]; do sleep 0.02; done; finished";
    sandbox.script("ann.executor", waits);
    let mut run = sandbox.start_run("at");
    let worktree = sandbox.stage_worktree("greet", 1);
    write(worktree.join("greet.sh"), FIXED);
    sandbox.git_in(&worktree, &["commit", "-qam", "Mine"]).ok();
    write(sandbox.root.join("agents/go"), "");
    assert_eq!(run.wait().unwrap().code(), Some(3));
    sandbox.okstra(&["run"]).ok();
    assert_eq!(subjects(&sandbox), "Mine");
}

#[test]
fn a_file_that_changes_during_a_persons_check_is_not_put_back() {
    let plan = PLAN.replace("sh test.sh", &format!("'{PAUSES}; sh test.sh'"));
    let sandbox = Sandbox::with_approved(&plan);
    let worktree = sandbox.stage_worktree("greet", 1);
    sandbox.commit(&worktree, "greet.sh", FIXED).ok();
    during_the_pause(&sandbox, &worktree, "echo typed >README.md").ok();
    assert_eq!(read(worktree.join("README.md")), "typed\n");
}

#[test]
fn a_replanned_stage_waits_for_the_persons_edits_to_be_put_away() {
    let sandbox = Sandbox::with_approved(TWO_STAGES);
    sandbox.executor_writes_notes();
    let worktree = sandbox.stage_worktree("greet", 2);
    write(worktree.join("notes.md"), "mine\n");
    sandbox
        .plan_and_approve("greet", &TWO_STAGES.replace("the notes,", "the notes, dependsOn: [1],"));
    let stop = sandbox.okstra(&["run"]);
    assert_eq!(read(worktree.join("notes.md")), "mine\n");
    sandbox.follow(stop.exits(3).says("you have changes in notes.md")).ok();
    sandbox.okstra(&["run"]).ok().says("stay on task/greet-s2");
}

#[test]
fn clean_keeps_ignored_files_that_were_edited_and_sees_hidden_edits() {
    let sandbox = Sandbox::project();
    sandbox.commit(&sandbox.repo, ".gitignore", "*.env\nbuild/\ncache/\nlocal/\nnotes/\n").ok();
    let files = "mkdir local; echo a | tee same.env >local/keys; printf '*.env\\nlocal/\\n' >.worktreeinclude";
    sandbox.sh(&sandbox.repo, files).ok();
    sandbox.okstra(&["new", "greet", "Refuse it"]).ok();
    let worktree = sandbox.task_worktree("greet");
    let edits = "mkdir -p build cache notes/old
        echo b | tee $(seq -f build/%g 101) cache/CACHEDIR.TAG notes/old/idea.md new.env local/keys >greet.sh
        git update-index --assume-unchanged greet.sh";
    sandbox.sh(&worktree, edits).ok();
    sandbox.okstra(&["clean"]).exits(3).says("uncommitted changes");
    sandbox.git_in(&worktree, &["restore", "greet.sh"]).ok();
    sandbox.okstra(&["clean"]).ok().says(": build, cache, local, new.env, notes\n");
    let kept = sandbox.repo.join(".git/okstra-kept/general/greet/files");
    assert_eq!(read(kept.join("local/keys")) + &read(kept.join("new.env")), "b\nb\n");
}

#[test]
fn an_untracked_file_that_was_handed_back_is_neither_committed_nor_moved() {
    let sandbox = Sandbox::with_approved(&UNCHECKED.replace("[greet.sh]", "[greet.sh, '*.txt']"));
    let worktree = sandbox.stage_worktree("greet", 1);
    sandbox.sh(&worktree, "echo mine | tee thoughts.txt elsewhere.md").ok();
    sandbox.okstra(&["run"]).exits(3);
    sandbox.script("ann.executor", "fix; echo new >made.txt; echo more >>thoughts.txt; finished");
    let ran = sandbox.okstra(&["run", "--directive", "Finish the stage"]);
    ran.ok().says("not committed: elsewhere.md, thoughts.txt");
    assert_eq!(sandbox.changed(), "greet.sh\nmade.txt");
    assert_eq!(sandbox.sh(&worktree, "cat elsewhere.md thoughts.txt").text(), "mine\nmine\nmore");
}

#[test]
fn what_is_written_during_the_review_is_no_part_of_the_next_attempt() {
    for (file, exit, changed) in [("thoughts.txt", 0, "greet.sh"), ("README.md", 3, "")] {
        let plan = UNCHECKED.replace("[greet.sh]", "[greet.sh, '*.txt', README.md]");
        let sandbox = Sandbox::with_approved(&plan);
        let waits = "touch $HERE/at; until [ -f $HERE/go ]; do sleep 0.02; done";
        let objects = r#"echo "{\"verdict\":\"fail\",\"findings\":[$(finding 'It is wrong')]}""#;
        sandbox.script("ann.executor", "fix; echo \"# $N\" >>greet.sh; finished");
        sandbox.script(
            "bob.verifier",
            &format!("if [ -f $HERE/go ]; then pass; else {waits}; {objects}; fi"),
        );
        let mut run = sandbox.start_run("at");
        let worktree = sandbox.stage_worktree("greet", 1);
        write(worktree.join(file), "mine\n");
        write(sandbox.root.join("agents/go"), "");
        assert_eq!(run.wait().unwrap().code(), Some(exit));
        assert_eq!(
            (sandbox.changed().as_str(), read(worktree.join(file)).as_str()),
            (changed, "mine\n")
        );
    }
}

#[test]
fn a_colleagues_revert_is_adopted_and_never_pushed_over() {
    let sandbox =
        Sandbox::with_verified(&TWO_STAGES.replace("the notes,", "the notes, dependsOn: [1],"));
    sandbox.okstra(&["handoff"]).ok();
    sandbox.as_colleague("git switch -q task/greet; git revert --no-edit HEAD; git push -q");
    sandbox.okstra(&["handoff"]).exits(3).says("commits that are not here");
    sandbox.okstra(&["run"]).says("Adopted 1 commit");
}

#[test]
fn a_branch_that_was_rebased_on_the_host_is_taken_as_it_is() {
    let sandbox = Sandbox::with_verified(PLAN);
    sandbox.okstra(&["handoff"]).ok();
    sandbox.as_colleague(
        "echo x >x; git add x; git commit -qm X; git push -q
        git switch -q task/greet; git rebase -q main; git push -qf",
    );
    let calls = sandbox.calls().len();
    sandbox.okstra(&["run"]).ok().says("rewritten there");
    assert_eq!(
        (subjects(&sandbox).as_str(), sandbox.calls().len()),
        ("Validate the name\nX", calls)
    );
}

#[test]
fn a_commit_on_the_task_branch_during_final_verification_stays() {
    let pauses = |who| {
        format!(
            "[ $OKSTRA_PHASE != final-verification ] || [ ! -f ~/slow-{who} ] || {{ {PAUSES}; }}"
        )
    };
    let stages_done = || {
        let project = serde_json::json!({"qaCommands": {"slow": pauses("check")}});
        let sandbox = Sandbox::with_project_file(project, TWO_STAGES);
        sandbox.executor_writes_notes();
        sandbox.okstra(&["run", "--stage", "1,2"]).ok();
        sandbox
    };
    for who in ["check", "verifier"] {
        let sandbox = Sandbox::prepared("two stages and a check that can pause", stages_done);
        sandbox.script("bob.verifier", &format!("{}; pass", pauses("verifier")));
        write(sandbox.root.join(format!("home/slow-{who}")), "");
        let mine = "echo '# Mine' >>greet.sh; git commit -qnam Mine";
        during_the_pause(&sandbox, &sandbox.task_worktree("greet"), mine).exits(3);
        sandbox.okstra(&["run"]).ok();
        assert!(subjects(&sandbox).starts_with("Mine\n"));
    }
}

#[test]
fn what_the_executor_deletes_or_overwrites_of_a_persons_files_is_kept() {
    let sandbox = Sandbox::with_approved(UNCHECKED);
    let worktree = sandbox.stage_worktree("greet", 1);
    sandbox.sh(&sandbox.repo, "mkdir -p .git/info; echo '*.db' >>.git/info/exclude").ok();
    sandbox.sh(&worktree, "echo mine | tee a.db b.db c.db >>greet.sh").ok();
    sandbox.okstra(&["run"]).exits(3);
    sandbox.script("ann.executor", "rm a.db; echo new >b.db; touch c.db; fix; finished");
    sandbox.okstra(&["run", "--directive", "Finish the stage"]).ok().says(": a.db, b.db\n");
    let kept = "cat .git/okstra-kept/general/greet/files/*
        git grep -h mine $(git for-each-ref --format='%(refname)' refs/okstra/saved)";
    assert_eq!(sandbox.sh(&sandbox.repo, kept).text(), "mine\nmine\nmine");
}

#[test]
fn a_commit_or_stash_that_would_vanish_with_a_hooks_git_directory_is_refused() {
    let sandbox = Sandbox::with_approved(UNCHECKED);
    let waits = "git tag own; cd ~/../agents; touch at; until [ -f go ]; do sleep 0.02; done";
    sandbox.with_users_hook("pre-commit", &format!("set -e; {waits}"));
    let worktree = sandbox.stage_worktree("greet", 1);
    let mut run = sandbox.start_run("at");
    let tries = ["git commit -qm Mine", "git stash"].map(|it| sandbox.sh(&worktree, it));
    write(sandbox.root.join("agents/go"), "");
    assert_eq!(run.wait().unwrap().code(), Some(0));
    for refused in tries {
        refused.says("Try again when it ends");
    }
}
