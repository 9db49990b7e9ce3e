//! Our hooks beside the real husky, lefthook, pre-commit and Git LFS.
//!
//! `.ci/install-hook-tools` installs them; `OKSTRA_TEST_HOOK_TOOLS` names its `bin` folder.

use std::os::unix::fs::symlink;
use std::path::Path;

use crate::gate::hook_install::{Hooked, WORK};
use crate::support::sandbox::{Sandbox, tool_folder, write, write_script};

fn with_tools(tools: &[&str]) -> Option<Hooked> {
    Some(Hooked::new()).filter(|hooked| link_tools(&hooked.sandbox, tools))
}

/// False, with a notice, where the tools are not installed.
pub fn link_tools(sandbox: &Sandbox, tools: &[&str]) -> bool {
    let Some(folder) = tool_folder("OKSTRA_TEST_HOOK_TOOLS") else {
        return false;
    };
    for tool in tools {
        let program = Path::new(&folder).join(tool).canonicalize().unwrap();
        symlink(program, sandbox.root.join("bin").join(tool)).unwrap();
    }
    true
}

/// Installs the tool before and after ours, and again in both worktrees as `npm install` would.
fn lives_with(tools: &[&str], files: &[(&str, &str)], install: &str) {
    for ours_first in [false, true] {
        let Some(hooked) = with_tools(tools) else { return };
        let repo = &hooked.sandbox.repo;
        for (path, content) in files {
            write(repo.join(path), content);
        }
        hooked.sh("git add .; git commit -qm Configure").ok();
        if ours_first {
            hooked.install();
        } else {
            hooked.sh(install).ok();
            let before = hooked.snapshot();
            hooked.install();
            hooked.uninstall();
            assert_eq!(hooked.snapshot(), before);
            hooked.install();
            hooked.assert_all_fire(repo);
        }
        hooked.sh(install).ok();
        hooked.assert_all_fire(repo);

        let worktree = hooked.worktree();
        hooked.assert_all_fire(&worktree);
        hooked.sandbox.sh(&worktree, install).ok();
        hooked.call(&worktree, "ensure").ok();
        hooked.call(&worktree, "status").never_says("\"fires\":false");
        hooked.assert_all_fire(&worktree);

        hooked.uninstall();
        assert_eq!(hooked.calls(repo, WORK), ["theirs pre-commit", "theirs pre-push"]);
        assert_eq!(
            hooked.sh("git status --porcelain; ls .git | grep -E 'okstra|chained' || true").text(),
            ""
        );
    }
}

pub const HUSKY: [(&str, &str); 2] = [
    (".husky/pre-commit", "echo theirs pre-commit >>~/log\n"),
    (".husky/pre-push", "echo theirs pre-push >>~/log\n"),
];

pub const LEFTHOOK: &str = "\
pre-commit: {jobs: [{run: 'echo theirs pre-commit >>~/log'}]}
pre-push: {jobs: [{run: 'echo theirs pre-push >>~/log'}]}
";

pub const PRE_COMMIT: &str = "\
default_install_hook_types: [pre-commit, pre-push]
repos:
- repo: local
  hooks:
  - {id: a, name: a, language: system, always_run: true, stages: [pre-commit], entry: sh -c 'echo theirs pre-commit >>~/log'}
  - {id: b, name: b, language: system, always_run: true, stages: [pre-push], entry: sh -c 'echo theirs pre-push >>~/log'}
";

#[test]
fn husky_and_our_hooks_both_fire() {
    lives_with(&["husky", "node"], &HUSKY, "husky");
}

#[test]
fn lefthook_and_our_hooks_both_fire() {
    lives_with(&["lefthook"], &[("lefthook.yml", LEFTHOOK)], "lefthook install");
}

#[test]
fn pre_commit_and_our_hooks_both_fire() {
    lives_with(&["pre-commit"], &[(".pre-commit-config.yaml", PRE_COMMIT)], "pre-commit install");
}

#[test]
fn a_project_may_take_up_any_of_the_tools_later() {
    for (tools, files, install) in [
        (&["husky", "node"][..], &HUSKY[..], "husky"),
        (&["lefthook"], &[("lefthook.yml", LEFTHOOK)], "lefthook install"),
        (&["pre-commit"], &[(".pre-commit-config.yaml", PRE_COMMIT)], "pre-commit install"),
        (&["lefthook"], &[("lefthook.yml", LEFTHOOK), (".hooks/a", "")], "lefthook install"),
    ] {
        let Some(hooked) = with_tools(tools) else { return };
        let repo = &hooked.sandbox.repo;
        write(repo.join("package.json"), "{}");
        hooked.install();
        for (path, content) in files {
            write(repo.join(path), content);
        }
        for _ in 0..2 {
            hooked.sh(install).ok();
            hooked.assert_all_fire(repo);
        }
    }
}

#[test]
fn a_hook_that_pre_commit_had_set_aside_outlives_its_next_install() {
    let Some(hooked) = with_tools(&["pre-commit"]) else { return };
    let repo = &hooked.sandbox.repo;
    write(repo.join(".pre-commit-config.yaml"), "repos: []\n");
    write_script(repo.join(".git/hooks/pre-commit"), "echo theirs old >>~/log");
    hooked.sh("git add .; pre-commit install").ok();
    hooked.install();
    let calls = hooked.calls(repo, "pre-commit install; git commit -m Add");
    assert_eq!(calls, ["theirs old", "ours pre-commit", "ours prepare-commit-msg"]);
}

#[test]
fn large_files_are_uploaded_whichever_came_first() {
    for (before, after) in [
        ("git lfs install", "git lfs install"),
        ("true", "git lfs install"),
        ("true", "git lfs install --skip-repo"),
        ("true", "git lfs install --force"),
    ] {
        let Some(hooked) = with_tools(&["git-lfs"]) else { return };
        hooked.sh(r#"git remote set-url origin "file://$(cd ../remote.git; pwd)""#).ok();
        hooked.sh(before).ok();
        hooked.install();
        hooked.sh(after).ok();
        hooked.sh("git lfs track work; git add .; git commit -m Track").ok();
        for (directory, uploads) in [(hooked.sandbox.repo.clone(), "1"), (hooked.worktree(), "2")] {
            let calls = hooked.calls(&directory, &format!("pwd >work; {WORK}"));
            assert_eq!(calls, ["ours pre-commit", "ours prepare-commit-msg", "ours pre-push"]);
            assert_eq!(hooked.sh("find ../remote.git/lfs/objects -type f | wc -l").text(), uploads);
        }
    }
}

#[test]
fn git_lfs_installs_again_and_again_and_the_next_push_is_gated() {
    for before in
        ["true", "git lfs install", "git config core.hooksPath .githooks; git lfs install"]
    {
        for after in ["git lfs install", "git lfs track '*.bin'; git lfs install"] {
            let Some(hooked) = with_tools(&["git-lfs"]) else { return };
            hooked.sh(before).ok();
            hooked.install();
            for _ in 0..2 {
                let calls = hooked.calls(&hooked.sandbox.repo, &format!("{after}; git push -q"));
                assert_eq!(calls, ["ours pre-push"], "{before}; {after}");
            }
        }
    }
}
