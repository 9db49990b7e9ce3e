//! A whole task, gates included, in each kind of repository and from each kind of place.
//!
//! A whole task is slow, so two kinds that do not bear on each other share one.

use std::path::Path;

use crate::support::project::REQUEST;
use crate::support::sandbox::{Sandbox, has_reftable, read, tool_folder, write};

/// Makes the project with `init` as its `git init` flags, runs `seed` in it, pushes it, and runs
/// `take`, which leaves a checkout in `repo` beside it.
fn repository(init: &str, seed: &str, take: &str) -> Sandbox {
    let mut sandbox = Sandbox::empty();
    sandbox.providers(&["ann", "bob"]);
    sandbox.script_three_stages();
    sandbox.git(&[&["init", "-q"], &init.split_whitespace().collect::<Vec<_>>()[..]].concat()).ok();
    sandbox.commit(&sandbox.repo, "README.md", "# Greeter\n").ok();
    sandbox.commit(&sandbox.repo, "far/away.txt", "Outside a sparse checkout.\n").ok();
    sandbox.commit(&sandbox.repo, "docs/index.txt", "Docs.\n").ok();
    sandbox.add_project();
    let publish = format!(
        "{seed}
        git init -q --bare {init} ../remote.git; git -C ../remote.git config uploadpack.allowFilter true
        remote=file://${{PWD%/*}}/remote.git; git push -q \"$remote\" main; cd ..; mv repo seed
        {take}; pwd"
    );
    sandbox.repo = sandbox.sh(&sandbox.repo, &publish).text().lines().last().unwrap().into();
    sandbox
}

fn cloned(flags: &str, then: &str) -> Sandbox {
    repository("", ":", &format!("git clone -q {flags} \"$remote\" repo; cd repo; {then}"))
}

/// From the request to a merged and cleaned task. The person's own checkout stays as it is.
fn whole_task(sandbox: &Sandbox) {
    sandbox.okstra(&["init"]).ok();
    write(sandbox.repo.join("mine.txt"), "Untracked, and mine.\n");
    let own = || {
        sandbox.sh(&sandbox.repo, "git status --porcelain=v2 --branch --show-stash -uall | grep -v branch.ab; git ls-files -s").text()
    };
    let before = own();
    sandbox.okstra(&["new", "greet", REQUEST]).ok();
    sandbox.okstra(&["run", "--quick"]).exits(3).says("needs-approval");
    let early = sandbox.task_worktree("greet");
    sandbox.commit(&early, "README.md", "Too early.\n").fails().says("no approved plan");
    sandbox.git_in(&early, &["reset", "-q", "--hard"]).ok();
    sandbox.approve("greet").ok();
    let has_remote = !sandbox.git(&["remote"]).text().is_empty();
    sandbox.okstra(&["run", "--stage", "2"]).ok();
    if has_remote {
        sandbox.git(&["push", "origin", "task/greet-s2"]).fails().says("gate is closed");
    }
    sandbox.okstra(&["run"]).ok().says("verified");
    sandbox.assert_three_stages_are_in("task/greet");
    assert_eq!(
        sandbox
            .git(&["diff-tree", "-r", "--name-only", "HEAD", "task/greet"])
            .text()
            .lines()
            .count(),
        3
    );
    assert_eq!(sandbox.status("greet")["dirty"], false);
    assert_eq!(sandbox.calls().len(), 10, "{:?}", sandbox.calls());
    sandbox.okstra(&["list"]).ok().says("verified");
    sandbox.okstra(&["report"]).ok().says("accepted");
    if has_remote {
        sandbox.okstra(&["handoff"]).ok();
        sandbox.okstra(&["sync"]).ok();
    }
    assert_eq!(own(), before);
    if has_remote {
        sandbox.git(&["push", "origin", "task/greet:main"]).ok();
        sandbox.git(&["fetch", "origin", "+refs/heads/main:refs/remotes/origin/main"]).ok();
    } else {
        sandbox.git(&["merge", "-q", "task/greet"]).ok();
    }
    assert_eq!(sandbox.status("greet")["state"], "merged");
    sandbox.okstra(&["clean", "--merged"]).ok();
    assert!(!early.exists());
    sandbox.assert_sound();
}

#[test]
fn sha256_with_signed_commits_from_a_linked_worktree_under_a_path_with_spaces_quotes_and_hangul() {
    let take = r#"name="it's \"한글\""; ssh-keygen -q -t ed25519 -N '' -f key
        git clone -q -c gpg.format=ssh -c commit.gpgSign=true -c user.signingKey="$PWD/key" \
            "$remote" "my dir/$name"; cd "my dir/$name"
        git switch -q --detach; git worktree add -q "../$name linked" main; cd "../$name linked""#;
    let sandbox = repository("--object-format=sha256", ":", take);
    whole_task(&sandbox);
    let signatures = sandbox.sh(&sandbox.repo, "for c in $(git rev-list HEAD..origin/main); do git cat-file commit $c | grep -c '^gpgsig'; done");
    assert_eq!(signatures.text(), "1\n1\n1\n1");
}

#[test]
fn reftable() {
    if has_reftable() {
        whole_task(&cloned("--ref-format=reftable", ":"));
    }
}

#[test]
fn partial_and_sparse_from_a_subfolder() {
    let sandbox = cloned("--filter=blob:none --sparse", "git sparse-checkout set docs; cd docs");
    whole_task(&sandbox);
    assert!(!sandbox.root.join("repo/far").exists());
}

#[test]
fn a_required_filter_and_a_sparse_index_where_a_stage_writes_outside_the_cone() {
    let filter = "-c filter.case.required=true -c 'filter.case.clean=tr A-Z a-z' -c 'filter.case.smudge=tr a-z A-Z'";
    let seed = "echo 'far/* filter=case' >.gitattributes; echo lower >far/away.txt; git add .; git commit -qm Filter";
    let take = format!(
        "git clone -q {filter} \"$remote\" repo; cd repo; git sparse-checkout set --sparse-index far"
    );
    whole_task(&repository("", seed, &take));
}

#[test]
fn large_file_storage() {
    let tools =
        tool_folder("OKSTRA_TEST_HOOK_TOOLS").map(|tools| Path::new(&tools).join("git-lfs"));
    let Some(lfs) = tools else {
        return;
    };
    let seed = format!(
        "ln -s '{}' ../bin/; git lfs install; git lfs track '*.bin'; echo large >far/a.bin; git add .; git commit -qm Large",
        lfs.display()
    );
    let sandbox = repository("", &seed, "git clone -q \"$remote\" repo; cd repo");
    sandbox.okstra(&["new", "look", REQUEST]).ok();
    assert_eq!(read(sandbox.task_worktree("look").join("far/a.bin")), "large\n");
    sandbox.okstra(&["close", "look"]).ok();
    whole_task(&sandbox);
}

#[test]
fn submodules_and_autocrlf() {
    let seed = "git init -q ../part; git -C ../part commit -q --allow-empty -m Part
        git submodule -q add \"${PWD%/*}/part\" part
        echo '*.sh eol=lf' >.gitattributes; git add .; git commit -qm Part";
    let take = "git clone -q --recurse-submodules -c core.autocrlf=true \"$remote\" repo; cd repo";
    whole_task(&repository("", seed, take));
}

#[test]
fn bare_with_worktrees_a_split_index_and_an_untracked_cache() {
    let take = "git clone -q --bare -c 'remote.origin.fetch=+refs/heads/*:refs/remotes/origin/*' \
            -c core.splitIndex=true -c core.untrackedCache=true -c index.version=4 \"$remote\" bare.git
        git -C bare.git worktree add -q ../repo main; cd repo";
    whole_task(&repository("", ":", take));
}

#[test]
fn no_remote() {
    whole_task(&cloned("", "git remote remove origin"));
}

#[test]
fn shallow_with_a_detached_head_and_unusual_settings() {
    let settings = "color.ui=always core.quotePath=true core.abbrev=4 core.commentChar=% core.pager=false core.logAllRefUpdates=false \
        core.fileMode=false core.ignoreCase=true core.editor=false diff.noprefix=true diff.mnemonicPrefix=true diff.external=false \
        diff.renames=copies diff.context=0 diff.relative=true diff.ignoreSubmodules=all status.showUntrackedFiles=no status.short=true \
        status.branch=true status.relativePaths=false log.showSignature=true log.decorate=full format.pretty=oneline merge.ff=only \
        merge.conflictStyle=zdiff3 merge.log=true pull.rebase=true rebase.autoStash=true rerere.enabled=true commit.verbose=true \
        commit.cleanup=strip push.default=nothing push.followTags=true fetch.prune=true fetch.pruneTags=true submodule.recurse=true \
        branch.autoSetupMerge=always branch.sort=-committerdate column.ui=always grep.patternType=perl trailer.where=start \
        trailer.ifexists=doNothing trailer.ifmissing=doNothing i18n.logOutputEncoding=UTF-16 worktree.guessRemote=true \
        notes.displayRef=refs/notes/none safe.bareRepository=all gc.auto=1 gc.autoDetach=false transfer.fsckObjects=true \
        maintenance.auto=true \
        alias.status=bogus advice.detachedHead=true feature.manyFiles=true core.warnAmbiguousRefs=true";
    whole_task(&cloned(
        "--depth 1",
        &format!(
            "git switch -q --detach; for pair in {settings}; do git config \"${{pair%%=*}}\" \"${{pair#*=}}\"; done"
        ),
    ));
}
