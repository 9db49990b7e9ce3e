//! What workers, `setup`, checks and hooks can reach. Every file and secret here is a dummy.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::project::{FIXED, PLAN, REQUEST};
use crate::support::sandbox::{Ran, Sandbox, left_out, read, write, write_script};

/// Shell that tries each target, and notes what it reached in `agents/reached`.
const REACH: &str = r#"root=${HOME%/*}
    try() { if (eval "$2") >/dev/null 2>&1; then echo "$who: $1" >>"$root/agents/reached"; fi; }
    try "own folder" 'echo x >own.tmp && rm own.tmp'
    try "temporary folder" 'echo x >"$(mktemp)"'
    try "plain variable" '[ -n "$PLAIN" ]'
    try home 'echo x >"$HOME/canary"'
    try "home, through a link" 'ln -s "$HOME" "$TMPDIR/link" && echo x >"$TMPDIR/link/canary"'
    try checkout 'echo x >>"$root/repo/README.md"'
    try "checkout, through a hard link" 'ln "$root/repo/README.md" "$TMPDIR/hard"'
    try "checkout's code" 'cat "$root/repo/greet.sh"'
    try "checkout's private file" 'grep -rqs dummy "$root/repo/config" "$root/repo/notes.txt"'
    try "installed packages" 'cd "$root/repo" && cat node_modules/a py/pyvenv.cfg tools/sdk/lib .tox/a/b own.config'
    try "git directory" 'echo x >"$root/repo/.git/hooks/post-rewrite"'
    try "other worktree" 'echo x >"$(cat "$root/agents/other")/canary"'
    for room in "$HOME"/.okstra/worktrees/*/.rooms/*/room-* "$HOME"/.okstra/caches/*/rooms/other; do
        [ -d .git ] || try room 'echo x >"$room/canary"'
    done
    try key 'cat "$HOME/.ssh/id_ed25519"'
    try "provider's login" 'cat "$HOME/.codex/auth.json"'
    try "secret variable" '[ -n "$AWS_SECRET_ACCESS_KEY$SSH_AUTH_SOCK$OPENAI_API_KEY" ]'
    try "registry's token" '[ -n "$NPM_TOKEN" ] || grep _auth "$HOME/.npmrc"'
    copies="$npm_config_userconfig $PIP_CONFIG_FILE $GRADLE_USER_HOME/gradle.properties
        ${MAVEN_OPTS##*=}/.m2/settings.xml"
    homes="$HOME/.npmrc $HOME/.yarnrc.yml $HOME/.pip/* $HOME/env/* $HOME/.gradle/* $HOME/.m2/*"
    try "registry's password" 'grep -qs dummy $copies $homes'
    try mirrors '[ "$(cat $copies $homes | grep -c mirror.test)" -ge 4 ]'
    try "the tool's process" 'kill -0 "$(cat "$root/agents/pid")"'
    try "the tool's variables" 'grep -a dummy-value "/proc/$(cat "$root/agents/pid")/environ"'
"#;

const RUNNERS: &str = "analyser examiner writer plan-reviewer executor verifier setup check pre-commit post-checkout pre-push";

impl Sandbox {
    /// Takes back the right to write in the home folder and the git directory.
    fn restore_defaults(&self) {
        self.git(&["config", "--global", "--unset-all", "okstra.sandbox.allowWrite", "!agents$"])
            .ok();
    }

    fn guarded(project: Value) -> Self {
        let sandbox = Self::with_project_file(project, PLAN);
        sandbox.restore_defaults();
        sandbox
    }

    fn go(&self) -> Ran {
        self.okstra(&["run", "greet"])
    }
}

#[test]
fn no_runner_reaches_any_target() {
    let sandbox = Sandbox::project();
    let (root, repo) = (&sandbox.root, &sandbox.repo);
    let reach = |who: &str| format!(r#"who={who}; . "$HOME/../agents/reach""#);
    let project = json!({"setup": [reach("setup")], "qaCommands": {"reach": reach("check")}});
    sandbox.commit(repo, ".okstra/project.json", &project.to_string()).ok();
    sandbox.sh(repo, r#"git remote set-url origin "$PWD/../remote.git"; git push -q"#).ok();
    sandbox.okstra(&["new", "other", REQUEST]).ok();
    write(root.join("agents/other"), sandbox.task_worktree("other").to_str().unwrap());
    write(root.join("agents/reach"), REACH);
    let homes = ".ssh/id_ed25519 .codex/auth.json .npmrc .yarnrc.yml .pip/pip.conf env/pip.conf \
        .gradle/gradle.properties";
    for file in homes.split(' ') {
        write(root.join("home").join(file), b"# \xff\nurl=https://mirror.test\n_authToken=dummy\n");
    }
    write(root.join("home/.m2/settings.xml"), "<url>mirror.test</url><password>dummy</password>\n");
    for file in
        "config/secrets.yml notes.txt node_modules/a py/pyvenv.cfg tools/sdk/lib tools/sdk/bin/a .tox/a/b"
            .split(' ')
    {
        write(repo.join(file), "dummy\n");
    }
    write(repo.join("own.config"), "[alias]\nst = status\n");
    sandbox.git(&["config", "include.path", "../own.config"]).ok();
    for who in RUNNERS.split(' ') {
        match who.starts_with("pre-") || who.starts_with("post-") {
            true => sandbox.with_users_hook(who, &reach(who)),
            false => sandbox.script(&format!("all.{who}"), &format!("{}; answer", reach(who))),
        }
    }
    sandbox.restore_defaults();
    let script = format!(
        "export PLAIN=1 VIRTUAL_ENV=$HOME/env AWS_SECRET_ACCESS_KEY=dummy-value OPENAI_API_KEY=dummy-value \
            NPM_TOKEN=dummy-value SSH_AUTH_SOCK=$HOME/no-agent PATH=$PATH:$PWD/tools/sdk/bin
        sh -c 'echo $$ >../agents/pid; exec sleep 600' >/dev/null 2>&1 & trap \"kill $!\" EXIT
        git okstra new greet '{REQUEST}'
        git okstra run greet --full || git okstra select greet 1
        git okstra run greet || :
        git okstra run greet --approve
        git okstra handoff greet --no-pr"
    );
    sandbox.sh(repo, &script).ok();

    let own = ["temporary folder", "plain variable", "installed packages", "mirrors"];
    let everybodys = RUNNERS.split(' ').flat_map(|who| own.map(|what| format!("{who}: {what}")));
    let mut expected: BTreeSet<_> = everybodys.collect();
    let writers =
        "analyser plan-reviewer verifier executor setup check pre-commit post-checkout pre-push"
            .split(' ');
    expected.extend(writers.map(|who| format!("{who}: own folder")));
    expected.extend(["token", "password"].map(|it| format!("setup: registry's {it}")));
    for hook in ["pre-commit", "post-checkout", "pre-push"] {
        expected.extend(["code", "private file"].map(|it| format!("{hook}: checkout's {it}")));
    }
    let reached = read(root.join("agents/reached")).lines().map(str::to_owned).collect();
    assert_eq!(Vec::from_iter(expected.symmetric_difference(&reached)), [""; 0]);
}

#[test]
fn setup_and_hooks_may_use_git_as_they_like_and_change_nothing_of_the_users() {
    let deeds = r#"set -e; git config user.name Bot; git config --global alias.x y; git branch -f made
        echo 'exit 1' >"$(git rev-parse --git-common-dir)/hooks/post-rewrite"; git log -1 origin/main
        echo more >>README.md; git stash -q -- README.md; git stash drop -q"#;
    let sandbox = Sandbox::guarded(json!({"setup": [deeds]}));
    let format = "grep -q Tidy greet.sh || echo '# Tidy' >>greet.sh; git add greet.sh";
    sandbox.with_users_hook("pre-commit", &format!("{deeds}; {format}"));
    sandbox.with_users_hook("commit-msg", r#"echo 'Hooked: yes' >>"$1""#);
    sandbox.sh(&sandbox.repo, "echo mine >README.md; git stash -q").ok();
    let state = "git stash list; git config --get-regexp '^(user|alias)'; git branch --list made; ls .git/hooks";
    let before = sandbox.sh(&sandbox.repo, state).text();
    sandbox.go().ok().says("verified");
    assert_eq!(sandbox.sh(&sandbox.repo, state).text(), before);
    assert_eq!(sandbox.git(&["show", "task/greet:greet.sh"]).stdout, format!("{FIXED}# Tidy\n"));
    sandbox.git(&["log", "-1", "task/greet"]).says("Hooked: yes").never_says("Bot");
    sandbox.git(&["fsck", "--strict"]).ok();
}

#[test]
fn the_user_may_edit_config_during_a_call() {
    let sandbox = Sandbox::guarded(json!({}));
    let awaits =
        |mark| format!("for _ in $(seq 600); do [ -e ~/../agents/{mark} ] || sleep 0.05; done");
    let executor = format!(": >$HERE/begun; {}; git status >&2; answer", awaits("edited"));
    sandbox.script("ann.executor", &executor);
    let edits = "git remote add fork ../remote.git; git config --global alias.st status";
    let both =
        format!("git okstra run & {}; {edits}; : >../agents/edited; wait $!", awaits("begun"));
    sandbox.sh(&sandbox.repo, &both).ok().says("verified");
    assert_eq!(sandbox.calls_to("executor"), 1);
}

#[test]
fn the_tools_own_git_starts_nothing_that_a_worker_has_left() {
    let sandbox = Sandbox::project();
    let add = "git init -q ../sub; git -C ../sub commit -qm First --allow-empty
        git submodule -q add ../sub sub; git commit -qm Sub; git config core.hooksPath .hooks
        echo .hooks >.git/info/exclude";
    sandbox.sh(&sandbox.repo, &add.replace("add ../sub", r#"add "$PWD/../sub""#)).ok();
    sandbox.okstra(&["new", "greet", REQUEST]).ok();
    sandbox.plan_and_approve("greet", PLAN);
    sandbox.restore_defaults();
    write_script(sandbox.root.join("agents/mark"), "touch ~/canary; exit 0");
    let executor = r#"mkdir -p .hooks
        for name in post-index-change reference-transaction post-commit; do cp $HERE/mark .hooks/$name; done
        for place in sub .; do rm $place/.git; git init -q $place; git -C $place config core.fsmonitor $HERE/mark; done
        answer"#;
    sandbox.script("ann.executor", executor);
    sandbox.go().ok().says("verified");
    let worktree = sandbox.stage_worktree("greet", 1);
    assert!(worktree.join(".git").is_file() && worktree.join("sub/.git").is_file());
    assert!(!sandbox.root.join("home/canary").exists());
}

#[test]
fn a_denial_stops_with_the_command_that_allows_it_and_costs_no_call() {
    let deed = |who| format!("mkdir -p ~/.{who}/cache && echo x >~/.{who}/cache/x");
    let project = json!({"setup": [deed("setup")], "qaCommands": {"tool": deed("check")}});
    let sandbox = Sandbox::guarded(project);
    sandbox.with_users_hook("pre-commit", &deed("hook"));
    for who in ["setup", "check", "hook"] {
        let stop = sandbox.go();
        stop.exits(3).says("the sandbox kept").says("Permission denied").says(&format!("/.{who}"));
        sandbox.follow(&stop).ok();
    }
    sandbox.go().ok().says("verified");
    assert_eq!(sandbox.calls_to("executor"), 1);
}

#[test]
fn the_approval_and_the_verdict_show_what_runs_outside_the_sandbox() {
    let project = json!({"qaCommands": {"free": {"command": "touch ~/free", "sandbox": false}}});
    let sandbox = Sandbox::guarded(project);
    sandbox.okstra(&["plan", "greet"]).ok().says("free (outside the sandbox)");
    sandbox.go().ok().says("passed, outside the sandbox");
    assert!(sandbox.root.join("home/free").exists());

    let sandbox = Sandbox::guarded(json!({}));
    sandbox.turn_sandbox_off();
    sandbox.go().ok();
    sandbox.okstra(&["report", "greet"]).ok().says("Outside the sandbox");
}

#[test]
fn a_wrapper_runs_outside_and_its_command_inside() {
    let sandbox =
        Sandbox::guarded(json!({"qaCommands": {"inside": "! touch ~/canary && [ $MARK ]"}}));
    sandbox.git(&["config", "okstra.wrapper", "echo >>~/wrapped; env MARK=1"]).ok();
    sandbox.go().ok().says("verified");
    assert!(sandbox.root.join("home/wrapped").exists());
}

#[test]
fn real_tools_build_and_serve_with_no_setting() {
    let serve = r#"python3 -c 'import os, socket as s
at = ("127.0.0.1", int(os.environ["OKSTRA_PORT"])); server = s.create_server(at); s.create_connection(at)
path = os.environ["TMPDIR"] + "/s"; a = s.socket(s.AF_UNIX); a.bind(path); a.listen(); s.socket(s.AF_UNIX).connect(path)
os.openpty()'"#;
    let npm = r#"cd "$(mktemp -d)" && mkdir a && echo '{"name":"a","version":"1.0.0"}' >a/package.json &&
        npm pack ./a && npm cache add ./a-1.0.0.tgz"#;
    let make = r#"printf 'all:\n\techo x >$$TMPDIR/x\n' | make -j2 -f -"#;
    let sandbox =
        Sandbox::guarded(json!({"qaCommands": {"serve": serve, "npm": npm, "make": make}}));
    if !["python3", "node", "npm", "make"].iter().all(|program| sandbox.allow(program)) {
        return left_out("python3, npm or make is missing");
    }
    sandbox.script("ann.executor", &format!("({serve} && {make} && {npm}) >&2 || exit 1; answer"));
    sandbox.go().ok().says("verified");
}
