//! What agent CLIs, hook managers and language tools do in the ordinary course, played by scripts.

use serde_json::json;

use crate::support::project::{FIXED, PLAN, REQUEST, UNCHECKED};
use crate::support::sandbox::{Ran, Sandbox, read, write, write_script};

#[test]
fn backups_caches_and_placeholders_inside_the_scope_are_saved_and_not_committed() {
    let sandbox = Sandbox::with_approved(&UNCHECKED.replace("[greet.sh]", "['**', greet.sh.orig]"));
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
        let sandbox = Sandbox::with_approved(UNCHECKED);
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
fn checks_hooks_and_the_executor_find_their_own_code_and_not_the_checkouts() {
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
    let checks = format!("suite, '{}; pwd >~/room-$OKSTRA_STAGE'", record("check-$OKSTRA_STAGE"));
    sandbox.plan_and_approve("greet", &PLAN.replace("sh test.sh", &checks));
    sandbox.with_users_hook("pre-commit", &record("hook"));
    sandbox.script("ann.executor", &format!("{}; fix; finished", record("executor")));

    let path = [venv.join("bin"), repo.join("bin"), sandbox.root.join("bin")];
    let mut run = sandbox.command(repo, "git");
    run.args(["okstra", "run"]).env("PATH", std::env::join_paths(path).unwrap());
    Ran::of(run.env("PYTHONPATH", repo.join("lib")).env("CARGO_TARGET_DIR", "/shared")).ok();

    let (worktree, room) =
        (sandbox.stage_worktree("greet", 1), read(sandbox.root.join("home/room-1")));
    let (worktree, users) = (worktree.to_str().unwrap(), repo.display());
    for (who, own) in [("executor", worktree), ("hook", worktree), ("check-1", room.trim())] {
        let expected =
            format!("{own}/lib:{own}/src:{own}/flat:{users}/lib {own}/target {own}/target\n");
        assert_eq!(read(sandbox.root.join("home").join(who)), expected, "{who}");
    }
}

#[test]
fn clean_keeps_no_copy_of_coverage_reports_and_caches() {
    let sandbox = Sandbox::with_approved(UNCHECKED);
    write(sandbox.repo.join(".git/info/exclude"), "coverage\n.nyc_output\n.env\n");
    let reports = "mkdir coverage .nyc_output
        echo x | tee coverage/lcov.info coverage/index.html >.nyc_output/1.json";
    sandbox.script("ann.executor", &format!("{reports}; fix; finished"));
    sandbox.okstra(&["run"]).ok();
    let worktree = sandbox.stage_worktree("greet", 1);
    assert!(worktree.join("coverage/lcov.info").exists());
    write(worktree.join(".env"), "x\n");
    sandbox.git(&["merge", "-q", "task/greet"]).ok();
    sandbox.okstra(&["clean", "--merged"]).ok();
    let kept = sandbox.sh(&sandbox.repo, "ls -A .git/okstra-kept/general/greet/files");
    assert_eq!(kept.text(), ".env");
}
