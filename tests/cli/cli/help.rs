//! Help, manual pages and completions.

use std::path::Path;

use crate::support::sandbox::{Ran, Sandbox, left_out, write};

#[test]
fn help_shows_the_everyday_commands_first_and_every_command_in_a_group() {
    let sandbox = Sandbox::new();
    let help = sandbox.okstra(&["-h"]).text();
    let listed: Vec<_> = help
        .lines()
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
        .filter(|name| !name.is_empty())
        .collect();
    let first_group = help.split("Everyday:\n").nth(1).unwrap().split("\n\n").next().unwrap();
    let everyday = &listed[..first_group.lines().filter(|line| !line.starts_with("   ")).count()];
    assert_eq!(everyday.join(" "), "do review fix status inbox list run approve handoff demo");
    let offered = sandbox.okstra(&["completions", "bash", "--", ""]).text();
    for command in offered.lines().filter(|command| *command != "help") {
        assert!(listed.contains(&command), "{command} is not in the help");
    }
}

#[test]
fn once_the_pages_are_installed_git_finds_them() {
    let sandbox = Sandbox::new();
    sandbox.okstra(&["man", "--install"]).ok();
    assert!(sandbox.root.join("share/man/man1/git-okstra-hooks-install.1").is_file());
    if has(&sandbox, "man") {
        for helper in ["nroff", "groff", "troff", "grotty", "tbl", "preconv", "col", "locale"] {
            sandbox.allow(helper);
        }
        sandbox.git(&["okstra", "--help"]).ok().says("git-okstra-approve(1)");
    }
}

#[test]
fn the_pages_in_the_repository_are_those_of_the_commands() {
    let sandbox = Sandbox::new();
    let kept = Path::new(env!("CARGO_MANIFEST_DIR")).join("man");
    let generate = |folder: &str| drop(sandbox.okstra(&["man", "--output", folder]).text());
    if std::env::var_os("OKSTRA_UPDATE").is_some() {
        std::fs::remove_dir_all(&kept).ok();
        generate(kept.to_str().unwrap());
    }
    generate("fresh");
    let diff = Ran::of(sandbox.command(&sandbox.repo, "diff").args(["-rq", "fresh"]).arg(&kept));
    assert_eq!(
        diff.code,
        Some(0),
        "{}regenerate them: OKSTRA_UPDATE=1 cargo test --test cli help",
        diff.stdout
    );
}

#[test]
fn completion_knows_commands_options_values_and_tasks() {
    let sandbox = Sandbox::with_task();
    for task in ["web/login", "api/login"] {
        sandbox.okstra(&["new", task, "Fix it"]).ok();
    }
    let complete = |line: &str| {
        let words: Vec<_> = "completions bash --".split(' ').chain(line.split(' ')).collect();
        sandbox.okstra(&words).text().replace('\n', " ")
    };
    assert_eq!(complete("appr"), "approve");
    assert_eq!(complete("hooks un"), "uninstall");
    assert_eq!(complete("help appr"), "approve");
    assert_eq!(complete("report --run 1 "), "api/login greet web/login");
    assert_eq!(complete("answer gr"), "greet");
    assert_eq!(complete("report greet "), "");
    assert_eq!(complete("new gr"), "");
    assert!(complete("list -").contains("--all"));
    assert_eq!(complete("report --ht"), "--html");
    assert_eq!(complete("report --language "), "en ko");
    assert_eq!(complete("report --language=k"), "--language=ko");
    let outside = sandbox.okstra_in(&sandbox.root, &["completions", "bash", "--", "run", ""]);
    assert_eq!((outside.text().as_str(), outside.stderr.as_str()), ("", ""));
}

/// Types each line and a tab into the shell, on a terminal of zsh's making, and then runs it.
const TYPIST: &str = r#"
zmodload zsh/zpty
zpty shell "$1"
zpty -w shell "$2"
shift 2
for line; do
    zpty -w shell "$line"$'\t'"; echo DONE\$((1+1))"
    zpty -r shell seen '*DONE2*'
    print -r -- "$seen"
done
"#;

#[test]
fn bash_and_zsh_complete_a_task_after_git_okstra() {
    let sandbox = Sandbox::with_task();
    let bash_completion = "/usr/share/bash-completion/bash_completion";
    if !has(&sandbox, "zsh") || !is_there(Path::new(bash_completion).exists(), "bash-completion") {
        return;
    }
    for (shell, file, start, setup) in [
        (
            "bash",
            ".local/share/bash-completion/completions/git-okstra",
            "bash --norc",
            format!(". {bash_completion}"),
        ),
        (
            "zsh",
            "functions/_git-okstra",
            "zsh -f",
            "fpath+=~/functions; autoload compinit; compinit -u".to_owned(),
        ),
    ] {
        write(sandbox.root.join("home").join(file), sandbox.okstra(&["completions", shell]).text());
        let mut zsh = sandbox.command(&sandbox.repo, "zsh");
        zsh.args(["-fc", TYPIST, "zsh", start, &setup]);
        zsh.args(["git okstra brief gre", "git -C . okstra brief gre", "git-okstra brief gre"]);
        let seen = Ran::of(&mut zsh).text();
        assert_eq!(seen.matches("An empty name must be refused").count(), 3, "{shell}: {seen}");
    }
}

#[test]
fn fish_completes_a_task_after_git_okstra() {
    let sandbox = Sandbox::with_task();
    if !has(&sandbox, "fish") {
        return;
    }
    let script = sandbox.okstra(&["completions", "fish"]).text();
    write(sandbox.root.join("home/.config/fish/conf.d/git-okstra.fish"), script);
    for line in ["git okstra status gre", "git okstra status ", "git-okstra status gre"] {
        let mut fish = sandbox.command(&sandbox.repo, "fish");
        assert_eq!(
            Ran::of(fish.args(["-c", &format!("complete -C '{line}'")])).text(),
            "greet\ttask"
        );
    }
}

fn has(sandbox: &Sandbox, program: &str) -> bool {
    is_there(sandbox.allow(program), program)
}

fn is_there(found: bool, name: &str) -> bool {
    if !found {
        left_out(&format!("{name} is not installed"));
    }
    found
}
