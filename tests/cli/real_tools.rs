//! What agent CLIs, hook managers and language tools do in the ordinary course, played by scripts.

use serde_json::json;

use crate::handoff::TWO_STAGES;
use crate::project::{FIXED, PLAN, REQUEST};
use crate::sandbox::{Ran, Sandbox, read, write, write_script};

/// Shell: `awaits NAME` returns once that file is in the home folder.
const AWAITS: &str = r#"awaits() {
    n=0; until [ -e "$HOME/$1" ]; do n=$((n + 1)); [ $n -lt 600 ] || exit 9; sleep 0.1; done
}"#;

#[test]
fn backups_caches_and_placeholders_inside_the_scope_are_saved_and_not_committed() {
    let sandbox = Sandbox::with_approved(&PLAN.replace("[greet.sh]", "['**', greet.sh.orig]"));
    let executor = "fix; mkdir -p a/__pycache__ build; : >.bashrc; chmod 444 .bashrc; : >a/__init__.py
        for name in greet.sh.bak greet.sh.tmp.12.34 greet.sh.orig a/__pycache__/m.pyc a/in a/in.orig \
            build/CACHEDIR.TAG build/x; do echo x >$name; done
        git add greet.sh.bak; finished";
    sandbox.script("ann.executor", executor);
    sandbox.okstra(&["run"]).ok().says("Scratch files of stage 1 are left out");
    assert_eq!(sandbox.changed(), "a/__init__.py\na/in\na/in.orig\ngreet.sh\ngreet.sh.orig");
    let saved = sandbox.git(&["for-each-ref", "--format=%(refname)", "refs/okstra/saved"]).text();
    assert_eq!(sandbox.git(&["show", &format!("{saved}:greet.sh.bak")]).text(), "x");
}

#[test]
fn a_formatter_among_the_hooks_costs_no_fix_cycle() {
    for ending in ["exit 1", "exit 0"] {
        let sandbox = Sandbox::with_approved(PLAN);
        let format = format!("grep -q Tidy greet.sh || {{ echo '# Tidy' >>greet.sh; {ending}; }}");
        sandbox.with_users_hook("pre-commit", &format!("echo x >hook.log; {format}"));
        sandbox.okstra(&["run"]).ok();
        assert_eq!(sandbox.calls_to("executor"), 1);
        assert_eq!(sandbox.changed(), "greet.sh");
        let committed = sandbox.git(&["show", "task/greet:greet.sh"]).stdout;
        assert_eq!(committed, format!("{FIXED}# Tidy\n"));
        assert_eq!(sandbox.git(&["rev-list", "--count", "main..task/greet"]).text(), "1");
    }
}

#[test]
fn a_hook_that_reinstalls_hooks_is_not_held_against_a_worker() {
    for hook in ["pre-commit", "post-checkout", "post-merge"] {
        let sandbox = Sandbox::with_approved(TWO_STAGES);
        let install =
            r#"echo "exit 0 # $$" >"$(git rev-parse --git-common-dir)/hooks/post-rewrite""#;
        sandbox.with_users_hook(hook, install);
        sandbox.executor_writes_notes();
        sandbox.okstra(&["run"]).ok();
        assert!(sandbox.repo.join(".git/hooks/post-rewrite").exists(), "{hook} did not run");
    }
}

#[test]
fn one_tasks_setup_is_not_held_against_another_tasks_worker_but_its_own_change_is() {
    for (own_change, code) in [("true", 0), ("git config core.pager planted", 3)] {
        let setup = r#"git config hooks.installedFrom "$OKSTRA_TASK""#;
        let sandbox = Sandbox::with_project_file(json!({"setup": [setup]}), PLAN);
        sandbox.okstra(&["new", "other", REQUEST]).ok();
        sandbox.plan("other", PLAN).ok();
        sandbox.approve("other").ok();
        let executor = format!(
            "{AWAITS}\n[ $N != 1 ] || {{ : >~/working; awaits other; {own_change}; }}; fix; finished"
        );
        sandbox.script("ann.executor", &executor);
        let both = format!(
            "{AWAITS}\n(awaits working; git okstra run other && : >~/other) &\ngit okstra run greet"
        );
        let ran = sandbox.sh(&sandbox.repo, &both);
        ran.exits(code).never_says("hooks.installedfrom was");
        assert_eq!(ran.stderr.contains("core.pager was added"), code == 3);
    }
}

#[test]
fn commits_of_stages_take_turns_and_lint_stageds_backup_is_not_missed() {
    let sandbox = Sandbox::with_approved(TWO_STAGES);
    let hook = "mkdir ~/busy || exit 1; sleep 1; rmdir ~/busy";
    sandbox.with_users_hook("pre-commit", hook);
    write(sandbox.repo.join("README.md"), "Edited\n");
    sandbox
        .sh(&sandbox.repo, "git stash store -m 'lint-staged automatic backup' $(git stash create)")
        .ok();
    let executor = "if [ $OKSTRA_STAGE = 1 ]; then git stash drop -q; fix; else echo n >notes.md; fi; finished";
    sandbox.script("ann.executor", executor);
    sandbox.okstra(&["run", "--fix-cycle", "0"]).ok().never_says("left your stash");
}

#[test]
fn checks_hooks_and_the_executor_find_the_worktrees_code_and_not_the_checkouts() {
    let record =
        |who| format!(r#"echo "$PYTHONPATH $CARGO_TARGET_DIR $CARGO_BUILD_BUILD_DIR" >~/{who}"#);
    let sandbox = Sandbox::project();
    let (repo, venv) = (&sandbox.repo, sandbox.root.join("venv"));
    for path in ["src/a.py", "flat/b.py", "lib/c.py", "copied/d.py"] {
        sandbox.commit(repo, path, "").ok();
    }
    write_script(repo.join("bin/suite"), r#"cd "${0%/*}/.." && sh test.sh"#);
    sandbox.git(&["add", "bin"]).ok();
    sandbox.commit(repo, ".gitignore", "/target/\n").ok();
    write(sandbox.root.join("home/.cargo/config.toml"), "[build]\nbuild-dir = 'shared'\n");
    let site = venv.join("lib/python3.12/site-packages");
    write(site.join("a.pth"), format!("import x\n{}/src\n", repo.display()));
    for (name, editable) in [("flat", true), ("copied", false)] {
        let url = format!("file://{}/{name}", repo.display());
        let origin = json!({"url": url, "dir_info": {"editable": editable}});
        write(site.join(format!("{name}-1.dist-info/direct_url.json")), origin.to_string());
    }
    sandbox.okstra(&["new", "greet", REQUEST]).ok();
    let checks = format!("suite, '{}'", record("check-$OKSTRA_STAGE"));
    sandbox.plan("greet", &PLAN.replace("sh test.sh", &checks)).ok();
    sandbox.approve("greet").ok();
    sandbox.with_users_hook("pre-commit", &record("hook"));
    sandbox.script("ann.executor", &format!("{}; fix; finished", record("executor")));

    let path = [venv.join("bin"), repo.join("bin"), sandbox.root.join("bin")];
    let mut run = sandbox.command(repo, "git");
    run.args(["okstra", "run"]).env("PATH", std::env::join_paths(path).unwrap());
    Ran::of(run.env("PYTHONPATH", repo.join("lib")).env("CARGO_TARGET_DIR", "/shared")).ok();

    let (own, users) = (sandbox.stage_worktree("greet", 1), repo.display());
    let own = own.display();
    for who in ["executor", "hook", "check-1"] {
        let expected =
            format!("{own}/lib:{own}/src:{own}/flat:{users}/lib {own}/target {own}/target\n");
        assert_eq!(read(sandbox.root.join("home").join(who)), expected, "{who}");
    }
}

#[test]
fn clean_keeps_no_copy_of_coverage_reports_and_caches() {
    let sandbox = Sandbox::with_verified(PLAN);
    write(sandbox.repo.join(".git/info/exclude"), "coverage\n.nyc_output\n.env\n");
    let worktree = sandbox.task_worktree("greet");
    for path in ["coverage/lcov.info", "coverage/index.html", ".nyc_output/1.json", ".env"] {
        write(worktree.join(path), "x\n");
    }
    sandbox.git(&["merge", "-q", "task/greet"]).ok();
    sandbox.okstra(&["clean", "--merged"]).ok();
    let kept = sandbox.sh(&sandbox.repo, "ls -A .git/okstra-kept/general/greet/files");
    assert_eq!(kept.text(), ".env");
}
