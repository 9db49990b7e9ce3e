//! A worktree, a clean room and a verifier's copy work wherever the user's checkout does.

use serde_json::json;

use crate::support::project::{PLAN, REQUEST};
use crate::support::sandbox::{Sandbox, left_out, read, write};
use crate::worktree::fixture::{Project, sealed};

/// Commits a file with CRLF, and then attributes under which git would store it with LF.
const CRLF: &str = r"printf 'a\r\nb\r\n' >run.bat; git add run.bat; git commit -qm Script
    echo '*.bat text eol=crlf' >.gitattributes; git add .gitattributes; git commit -qm Attributes";

impl Sandbox {
    /// The project after `script`, with an approved task whose stage also has to pass `check`.
    fn after(script: &str, check: &str) -> Self {
        let sandbox = Self::project();
        sandbox.start_after(script, check);
        sandbox
    }

    fn start_after(&self, script: &str, check: &str) {
        self.sh(&self.repo, script).ok();
        self.bob_verifies();
        self.okstra(&["new", "greet", REQUEST]).ok();
        self.plan_and_approve(
            "greet",
            &PLAN.replace("sh test.sh", &format!("sh test.sh, {}", json!(check))),
        );
    }

    /// The executor and the verifiers fail unless `script` passes where they work.
    fn agents_need(&self, script: &str) {
        self.script("all.executor", &format!("{script}\nfix; finished"));
        self.script("all.verifier", &format!("{script}\necho seen >>$HERE/seen; pass"));
    }

    fn is_seen_by_verifier(&self) -> bool {
        self.root.join("agents/seen").exists()
    }
}

#[test]
fn git_crypt_decrypts_everywhere_and_the_commit_stays_encrypted() {
    let sandbox = Sandbox::project();
    if !sandbox.allow("git-crypt") {
        return left_out("git-crypt is not on PATH");
    }
    let is_plain = "grep -q words vault.txt; touch vault.txt; git diff --exit-code vault.txt";
    let set_up =
        "git-crypt init; printf '%s filter=git-crypt\\n' vault.txt greet.sh >.gitattributes
        echo words >vault.txt; git add -A; git add --renormalize .; git commit -qm Vault";
    sandbox.start_after(set_up, &is_plain.replace(';', " &&"));
    sandbox.agents_need(is_plain);
    sandbox.with_users_hook("pre-commit", "echo '# Tidy' >>greet.sh; git add greet.sh");
    sandbox.okstra(&["run"]).ok();
    assert!(sandbox.is_seen_by_verifier());
    sandbox.git(&["cat-file", "blob", "task/greet:greet.sh"]).says("GITCRYPT").never_says("Tidy");
    sandbox.git(&["cat-file", "--filters", "task/greet:greet.sh"]).says("Tidy");
    sandbox.git(&["merge", "-q", "task/greet"]).ok();
    sandbox.okstra(&["clean", "--merged"]).ok();
    assert!(sandbox.repo.join(".git/git-crypt/keys/default").is_file());
}

#[test]
fn a_filter_that_lacks_its_key_is_named_before_any_call_and_an_included_key_will_do() {
    let filter = "echo x >.key; echo .key >.git/info/exclude; echo 'vault filter=rot' >.gitattributes
        for way in clean smudge; do git config filter.rot.$way 'cat .key >/dev/null && tr a-z n-za-m'; done
        git config filter.rot.required true; echo words >vault; git add -A; git commit -qm Vault";
    let sandbox = Sandbox::after(filter, "grep -q words vault");
    sandbox.okstra(&["doctor"]).fails().says(".key");
    sandbox.okstra(&["run"]).fails().says(".key");
    assert!(sandbox.calls().is_empty());
    write(sandbox.repo.join(".worktreeinclude"), ".key\n");
    sandbox.okstra(&["run"]).ok();
}

#[test]
fn a_file_that_git_always_shows_as_modified_is_nobodys_change() {
    let sandbox = Sandbox::after(CRLF, "touch run.bat");
    sandbox.agents_need("touch run.bat");
    sandbox.with_users_hook("pre-commit", "git add -A");
    sandbox.okstra(&["run"]).ok();
    assert_eq!((sandbox.changed().as_str(), sandbox.calls_to("executor")), ("greet.sh", 1));
}

#[test]
fn such_a_file_holds_up_no_merge_rebase_or_reset_and_a_real_edit_of_it_counts() {
    sealed(|| {
        let project = Project::with(CRLF);
        let (base, stage) = (project.commit_id("HEAD"), project.stage(1));
        let touch = || project.run(&stage.path, "touch -t 202001010000 run.bat; git status -s");
        let edited = project.change(&project.stage(2), r"printf 'c\r\n' >>run.bat");
        let other = project.change(&project.stage(3), "touch other");
        assert_eq!(touch(), "M run.bat");
        assert!(!stage.is_dirty().unwrap());
        project.change(&stage, "touch own");
        stage.combining().rebase(&base, &other).unwrap();
        touch();
        stage.combining().merge(&edited, "Merge").unwrap();
        assert_eq!(read(stage.path.join("run.bat")), "a\r\nb\r\nc\r\n");
        stage.reset_to("fix/t-s1", &base).unwrap();
        touch();
        stage.reset_to("fix/t-s1", &edited).unwrap();
        assert!(!project.run(&stage.path, "git ls-files -v").contains("h "));
        assert_eq!(stage.take_notices().unwrap(), [""; 0]);
    });
}

#[test]
fn a_dependency_beside_the_repository_is_found_read_only_and_named_in_the_verdict() {
    let beside = "mkdir ../lib ../util; echo 'replace u => ../util' >../lib/go.mod; touch ../util/u
        (cd ../lib; git init -q; git add .; git commit -qm Lib; touch new)
        echo 'replace l => ../lib' >go.mod; git add go.mod; git commit -qm Module";
    let is_there = "test -f ../lib/new && test -f ../util/u && if touch ../lib/x; then false; fi";
    let sandbox = Sandbox::after(beside, is_there);
    sandbox.agents_need(&format!("{is_there} || exit 1"));
    sandbox.okstra(&["run"]).ok();
    assert!(sandbox.is_seen_by_verifier());
    let notice = "could read ../lib, outside the repository, with its uncommitted changes";
    assert!(sandbox.status("greet").to_string().contains(notice));
    sandbox.git(&["merge", "-q", "task/greet"]).ok();
    sandbox.okstra(&["clean", "--merged"]).ok();
    assert!(sandbox.root.join("lib/new").exists());
    assert_eq!(
        sandbox.sh(&sandbox.root, "find home/.okstra/worktrees -name lib -path '*greet*'").text(),
        ""
    );
}

#[test]
fn a_path_that_no_link_can_stand_for_is_named_by_doctor_and_before_any_call() {
    let project = json!({"qaCommands": {"test": "test -f ../repo/greet.sh"}});
    let sandbox = Sandbox::with_project_file(project, PLAN);
    sandbox.okstra(&["doctor"]).says("../repo");
    sandbox.okstra(&["run"]).exits(3).says("leads back");
    assert!(sandbox.calls().is_empty());
}

#[test]
fn included_files_of_every_kind_arrive() {
    let kinds = "mkdir -p local/empty local/clone ../outer; echo o >../outer/file
        git init -q local/clone; echo c >local/clone/file; ln -s ../outer data; ln -s later/file dangling
        ln -s /dev/null null; printf '%s\\n' local data dangling null >.git/info/exclude
        printf '%s\\r\\n' local/empty/ local/clone/ data/ dangling null >.worktreeinclude";
    let arrived = "test -d local/empty && grep -q c local/clone/file && grep -q o data/file \
        && test ! -L data && test -c null && mkdir -p later && echo l >later/file && grep -q l dangling";
    let sandbox = Sandbox::after(kinds, arrived);
    sandbox.agents_need(&format!("{arrived} || exit 1; rm -r later"));
    sandbox.okstra(&["run"]).ok();
    assert!(sandbox.is_seen_by_verifier() && !sandbox.repo.join("later").exists());
    assert_eq!(sandbox.changed(), "greet.sh");
}

#[test]
fn a_file_that_is_included_or_changed_later_arrives_unless_its_copy_was_edited() {
    let sandbox = Sandbox::after("echo '*.env' >.git/info/exclude", "true");
    let worktree = sandbox.task_worktree("greet");
    let copies = |script: &str| {
        sandbox.sh(&sandbox.repo, script).ok();
        sandbox.sh(&sandbox.task_worktree("greet"), "cat a.env b.env").text()
    };
    assert_eq!(copies("echo 1 | tee a.env >b.env; echo '*.env' >.worktreeinclude"), "1\n1");
    write(worktree.join("b.env"), "mine\n");
    assert_eq!(copies("echo 2 | tee a.env >b.env; touch -t 209901010000 a.env b.env"), "2\nmine");
}

#[test]
fn no_two_worktrees_or_rooms_share_a_folder_name_or_a_compose_project() {
    let record = r#"test "$COMPOSE_PROJECT_NAME" = "${PWD##*/}" && echo "${PWD##*/}" >>~/names"#;
    let names = [(); 2].map(|()| {
        let sandbox = Sandbox::after(":", record);
        sandbox.agents_need(record);
        sandbox.okstra(&["run"]).ok();
        sandbox.okstra(&["new", "other", REQUEST]).ok();
        let own =
            ["greet", "other"].map(|it| sandbox.task_worktree(it).file_name().unwrap().to_owned());
        assert_ne!(own[0], own[1]);
        format!("{}{}", read(sandbox.root.join("home/names")), own[0].display())
    });
    assert!(names[0].lines().count() >= 4);
    assert!(names[0].lines().all(|name| !names[1].contains(name)), "{names:?}");
}

#[test]
#[cfg(target_os = "linux")]
fn setup_runs_again_in_a_worktree_only_when_a_file_that_it_reads_has_changed() {
    let sandbox = Sandbox::project();
    let project = json!({"setup": "echo >>~/runs; cat schema/* >made"}).to_string();
    sandbox.commit(&sandbox.repo, ".okstra/project.json", &project).ok();
    sandbox.commit(&sandbox.repo, "schema/a", "1\n").ok();
    sandbox.start_after(":", "true");
    let worktree = sandbox.stage_worktree("greet", 1);
    for (edit, runs, made) in [
        ("echo >>greet.sh; touch new", 1, "1\n"),
        ("echo 2 >schema/a", 2, "2\n"),
        ("echo 3 >schema/b", 3, "2\n3\n"),
    ] {
        sandbox.sh(&worktree, edit).ok();
        sandbox.stage_worktree("greet", 1);
        let found = (read(sandbox.root.join("home/runs")).len(), read(worktree.join("made")));
        assert_eq!(found, (runs, made.to_owned()), "{edit}");
    }
}

#[test]
fn a_bare_repository_with_config_for_each_worktree_gets_a_usable_one() {
    sealed(|| {
        let project = Project::made_by(
            "git init -q ../source; git -C ../source commit -q --allow-empty -m Root
            git clone -q --bare ../source ../bare; git -C ../bare worktree add -q ../repo main
            git config extensions.worktreeConfig true; git config --worktree core.bare false",
        );
        assert_eq!(project.run(&project.stage(1).path, "touch a; git status -s"), "?? a");
    });
}

#[test]
fn a_submodule_at_an_unpushed_commit_is_there_and_one_that_the_user_cannot_reach_is_left_out() {
    let submodules = "for name in closed lib; do git init -q ../$name
            git -C ../$name commit -q --allow-empty -m Root; git submodule -q add ../$name $name; done
        touch lib/new; git -C lib add new; git -C lib commit -qm Unpushed; git add lib; git commit -qm Both
        git submodule -q deinit -f closed; rm -rf ../closed .git/modules/closed";
    let sandbox = Sandbox::after(submodules, "test -f lib/new");
    sandbox.agents_need("test -f lib/new");
    sandbox.okstra(&["run"]).ok();
    assert_eq!(sandbox.changed(), "greet.sh");
}

#[test]
fn a_dependency_two_folders_up_may_have_the_name_of_the_task() {
    let mut sandbox = Sandbox::project();
    sandbox.sh(&sandbox.root, "mkdir apps greet; touch greet/lib; mv repo apps").ok();
    sandbox.repo = sandbox.root.join("apps/repo");
    sandbox
        .start_after("ln -s ../../greet/lib lib; git add lib; git commit -qm Link", "test -f lib");
    sandbox.agents_need("test -f lib");
    sandbox.okstra(&["run"]).ok();
    assert_eq!(sandbox.sh(&sandbox.root, "ls -A greet").text(), "lib");
}
