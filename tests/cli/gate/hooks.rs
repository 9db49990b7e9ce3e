//! The real binary's hooks: beside the real hook tools, and with a person at an editor.

use std::path::Path;

use crate::gate::hook_install_tools::{HUSKY, LEFTHOOK, PRE_COMMIT, link_tools};
use crate::support::project::{FIXED, PLAN};
use crate::support::sandbox::{Sandbox, read, write};

#[test]
fn the_gates_and_each_tools_hooks_fire_in_the_checkout_and_in_a_stage() {
    for (tools, files, install) in [
        (&["husky", "node"][..], &HUSKY[..], "husky"),
        (&["lefthook"], &[("lefthook.yml", LEFTHOOK)], "lefthook install"),
        (&["pre-commit"], &[(".pre-commit-config.yaml", PRE_COMMIT)], "pre-commit install"),
    ] {
        for ours_first in [false, true] {
            let sandbox = Sandbox::new();
            if !link_tools(&sandbox, tools) {
                return;
            }
            files.iter().for_each(|(path, content)| write(sandbox.repo.join(path), content));
            write(
                sandbox.repo.join(".okstra/project.json"),
                format!(r#"{{"setup": ["{install}"]}}"#),
            );
            sandbox.git(&["add", "."]).ok();
            sandbox.add_project();
            let remote = sandbox.add_remote();
            sandbox.git(&["remote", "set-url", "origin", remote.to_str().unwrap()]).ok();
            sandbox.providers(&["ann", "bob"]);
            let (ann, log) = (sandbox.first_member(), sandbox.root.join("home/log"));
            let steps = if ours_first {
                ["git okstra init", install]
            } else {
                [install, "git okstra init"]
            };
            ann.sh(&steps.join("; ")).ok();
            ann.sh("git commit -qam Init --allow-empty; git push -q origin main").ok();
            ann.start("greet", PLAN);
            ann.approve("greet", "").ok();
            ann.okstra("run --executor manual").exits(3);

            let stage = sandbox.stage_worktree("greet", 1);
            sandbox.commit(&stage, "README.md", "Other\n").fails().says("outside the approved");
            sandbox.git_in(&stage, &["reset", "-q", "--hard"]).ok();
            write(&log, "");
            sandbox.commit(&stage, "greet.sh", FIXED).ok();
            assert_eq!(read(&log), "theirs pre-commit\n", "{install}");
            for place in [&stage, &sandbox.repo] {
                sandbox
                    .sh(place, "git push origin task/greet-s1")
                    .fails()
                    .says("no verdict or waiver covers");
            }
            ann.sh("git okstra run; git okstra handoff --no-pr").ok();
            ann.sh("git log -1 task/greet").says("Okstra-Task:");
            assert!(read(&log).contains("theirs pre-push"), "{install}");
        }
    }
}

#[test]
fn a_stages_large_files_reach_another_clone_through_sync() {
    let sandbox = Sandbox::project();
    if !link_tools(&sandbox, &["git-lfs"]) {
        return;
    }
    let ann = sandbox.first_member();
    ann.sh(r#"git remote set-url origin "file://$(cd ../remote.git; pwd)"; git lfs install --skip-repo
        git lfs track greet.sh; git add --renormalize .; git add .; git commit -qm Track; git push -q origin main"#)
        .ok();
    ann.verify_greet();
    ann.sync().ok();
    assert_eq!(sandbox.server().sh("find lfs/objects -type f | wc -l").text(), "2");
}

#[test]
fn from_git_2_54_a_push_is_gated_straight_after_a_tool_displaced_the_hook() {
    for displace in ["echo 'exit 0' >.git/hooks/pre-push", "git config core.hooksPath .hooks"] {
        let sandbox = Sandbox::project();
        let ann = sandbox.first_member();
        if ann.sh("git hook list --allow-unknown-hook-name x").code == Some(129) {
            return crate::support::sandbox::not_applicable("git is older than 2.54");
        }
        ann.unverified_greet();
        let refused = ann.sh("git push origin task/greet");
        assert_eq!(refused.fails().stderr.matches("gate is closed").count(), 1);
        ann.sh(&format!("{displace}; git push origin task/greet")).fails().says("gate is closed");
        ann.okstra("hooks status --json").ok().never_says("\"fires\": false");
    }
}

#[test]
fn a_message_from_an_editor_gets_its_trailers_once_and_an_empty_one_aborts() {
    let sandbox = Sandbox::with_approved(PLAN);
    let stage = sandbox.stage_worktree("greet", 1);
    sandbox.program("type-in", r#"{ echo Typed; cat "$1"; } >"$1.new"; mv "$1.new" "$1""#);
    sandbox.program("wipe", r#": >"$1""#);
    write(sandbox.root.join("home/template"), "Why:\n");
    let commit = |editor: &str, flags: &str| {
        sandbox
            .sh(&stage, &format!("echo '#' >>greet.sh; GIT_EDITOR={editor} git commit -qa {flags}"))
    };
    for flags in ["", "-v", "-s", "-t ~/template", "-m ''"] {
        commit("true", flags).fails().says("Aborting commit");
    }
    for flags in
        ["", "-v", "-s", "-t ~/template", "--amend", "-e -m Given", "--squash HEAD", "--no-verify"]
    {
        commit("type-in", flags).ok();
        assert_has_trailers(&sandbox, &stage, flags);
    }
    commit("wipe", "--amend").fails().says("Aborting commit");
    commit("true", "-m '#7 starts like a comment'").ok();
    assert_has_trailers(&sandbox, &stage, "a number sign");
    sandbox.sh(&stage, "git reset -q --soft main; GIT_EDITOR=type-in git commit -q").ok();
    assert_has_trailers(&sandbox, &stage, "a squash");
}

#[track_caller]
fn assert_has_trailers(sandbox: &Sandbox, worktree: &Path, case: &str) {
    let format = "--format=%(trailers:key=Okstra-Task,key=Okstra-Stage,valueonly)";
    let trailers = sandbox.git_in(worktree, &["log", "-1", format]).text();
    assert_eq!(trailers, "repo:general:greet\n1", "{case}");
}
