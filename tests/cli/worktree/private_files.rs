//! No commit of the tool's holds an included file, a copy of one, or a secret.

use crate::support::project::{REQUEST, UNCHECKED};
use crate::support::sandbox::{Sandbox, read, write};

/// No pattern would find it, and it is too plain to be masked.
const PRIVATE: &str = "CITY=Bergen\nPET=Otto\n";

fn with_included_env(executor: &str) -> Sandbox {
    let sandbox = Sandbox::prepared("included .env", || {
        let sandbox = Sandbox::project();
        sandbox.commit(&sandbox.repo, ".gitignore", ".env\n").ok();
        sandbox.commit(&sandbox.repo, ".worktreeinclude", ".env\n").ok();
        write(sandbox.repo.join("conf/.env"), PRIVATE);
        sandbox.okstra(&["new", "greet", REQUEST]).ok();
        let files = "[greet.sh, .gitignore, conf/, conf/.env, conf/sample, conf/longer]";
        sandbox.plan_and_approve("greet", &UNCHECKED.replace("[greet.sh]", files));
        sandbox
    });
    sandbox.script("ann.executor", &format!("fix; {executor}; finished"));
    sandbox
}

/// What the executor's second prompt gives as the reason for refusing `path`.
fn cause_told(sandbox: &Sandbox, path: &str) -> String {
    let told = sandbox.prompt("ann.executor.implementation.1", 2);
    assert!(!told.contains("Bergen"));
    let (_, rest) = told.split_once(&format!("{path}:1 seems to hold a secret (")).expect(&told);
    rest.split(')').next().unwrap().to_owned()
}

fn is_on_a_ref(sandbox: &Sandbox, text: &str) -> bool {
    sandbox.git(&["log", "--all", "-p"]).text().contains(text)
}

#[test]
fn an_included_file_and_its_exact_copies_are_left_out_at_no_fix_cycle() {
    let sandbox = with_included_env(
        "echo dist >.gitignore; git add -f conf/.env; git commit -qnm All
        cp conf/.env conf/old; echo NEW=1 >>conf/.env; cp conf/.env conf/new",
    );
    // Only an executor without a sandbox can stage and commit.
    sandbox.turn_sandbox_off();
    sandbox.okstra(&["run"]).ok().says("removed: conf/new, conf/old");
    assert_eq!(sandbox.changed(), ".gitignore\ngreet.sh");
    assert_eq!(sandbox.calls_to("executor"), 1);
    assert!(!is_on_a_ref(&sandbox, "Bergen"));
    assert_eq!(read(sandbox.repo.join("conf/.env")), PRIVATE);
}

#[test]
fn a_copy_that_the_plan_names_or_that_was_added_to_goes_back_to_the_executor() {
    let sandbox = with_included_env(
        "if [ $N = 1 ]; then cp conf/.env conf/sample; { echo A=1; cat conf/.env; } >conf/longer
        else echo CITY= | tee conf/sample >conf/longer; fi",
    );
    sandbox.okstra(&["run"]).ok();
    for path in ["conf/sample", "conf/longer"] {
        assert_eq!(cause_told(&sandbox, path), "copy of the included file conf/.env");
        assert_eq!(sandbox.git(&["show", &format!("task/greet:{path}")]).text(), "CITY=");
    }
    assert!(!sandbox.git(&["log", "-p", "task/greet"]).text().contains("Bergen"));
}

#[test]
fn a_hook_that_stages_everything_gets_no_included_file_committed() {
    let sandbox = with_included_env("echo .env >.gitignore; [ $N != 1 ] || echo dist >.gitignore");
    sandbox.with_users_hook("pre-commit", "git add -A");
    sandbox.okstra(&["run"]).ok();
    assert_eq!(
        (sandbox.changed().as_str(), sandbox.calls_to("executor")),
        (".gitignore\ngreet.sh", 1)
    );
    assert!(!is_on_a_ref(&sandbox, "Bergen"));
}

#[test]
fn a_secret_is_named_by_its_place_and_only_a_person_lets_it_through() {
    let token = format!("ghp_{}", "q7Zr2Lm9Xc".repeat(4));
    let sandbox = Sandbox::with_approved(UNCHECKED);
    sandbox.script("ann.executor", &format!("fix; echo '# {token}' >>greet.sh; finished"));
    let stop = sandbox.okstra(&["run", "--fix-cycle", "1"]);
    stop.exits(3).says("seems to hold a secret (GitHub token)").never_says(&token);
    let told = sandbox.prompt("ann.executor.implementation.1", 2);
    assert!(told.contains("GitHub token") && !told.contains(&token));
    assert!(!sandbox.git(&["log", "-p", "--branches"]).text().contains(&token));

    let (_, waive) = stop.stderr.split_once("git okstra waive").unwrap();
    sandbox.sh(&sandbox.repo, &format!("git okstra waive{}", waive.lines().next().unwrap())).ok();
    sandbox.okstra(&["run"]).ok();
    assert!(sandbox.git(&["show", "task/greet:greet.sh"]).text().contains(&token));
    assert_eq!(sandbox.calls_to("executor"), 2);
}

#[test]
fn a_copy_of_an_ignored_file_that_is_not_included_goes_back_to_the_executor() {
    let files = "[greet.sh, exact, longer, one-line, library]";
    let sandbox = Sandbox::with_approved(&UNCHECKED.replace("[greet.sh]", files));
    write(sandbox.repo.join(".git/info/exclude"), "local/\npin\nnode_modules/\n");
    write(sandbox.repo.join("local/deep/mine"), PRIVATE);
    write(sandbox.repo.join("new/pin"), "Bergen by night");
    write(sandbox.repo.join("new/untracked"), "");
    write(sandbox.repo.join("node_modules/lib/index.js"), "a public library\n");
    let executor = format!(
        "fix; R='{}'; cp $R/node_modules/lib/index.js library
        cat $R/local/deep/mine >exact; echo '# Mine' | cat - exact >longer; cat $R/new/pin >one-line
        [ $N = 1 ] || echo CITY= | tee exact longer >one-line; finished",
        sandbox.repo.display()
    );
    sandbox.script("ann.executor", &executor);
    // Only an executor without a sandbox can read them.
    sandbox.turn_sandbox_off();
    sandbox.okstra(&["run"]).ok();
    for path in ["exact", "longer", "one-line"] {
        assert!(cause_told(&sandbox, path).contains("ignored file"), "{path}");
    }
    assert_eq!(sandbox.git(&["show", "task/greet:library"]).text(), "a public library");
    assert!(!sandbox.git(&["log", "-p", "--branches"]).text().contains("Bergen"));
}

#[test]
fn a_secret_in_the_name_of_a_file_is_not_committed_or_shown() {
    let token = format!("ghp_{}", "q7Zr2Lm9Xc".repeat(4));
    let sandbox = Sandbox::with_approved(&UNCHECKED.replace("[greet.sh]", "[greet.sh, conf/]"));
    sandbox
        .script("ann.executor", &format!("fix; mkdir -p conf; echo 1 >conf/{token}.txt; finished"));
    let stop = sandbox.okstra(&["run", "--fix-cycle", "0"]);
    stop.exits(3).says("GitHub token in the file's name").never_says(&token);
    assert!(!sandbox.git(&["log", "-p", "--branches"]).text().contains(&token));

    let (_, waive) = stop.stderr.split_once("git okstra waive").unwrap();
    sandbox.sh(&sandbox.repo, &format!("git okstra waive{}", waive.lines().next().unwrap())).ok();
    sandbox.okstra(&["run"]).ok();
    assert!(sandbox.git(&["log", "-p", "--branches"]).text().contains(&token));
}
