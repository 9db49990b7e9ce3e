//! What each real CLI lets a role do, when started as the tool starts it.

use std::fs;

use git_okstra::domain::worker::Role;
use git_okstra::provider::FaultKind;
use serde_json::{Value, json};

use super::RealClis;
use crate::providers::inside::{Inside, passes, test_binary};
use crate::sandbox::{read, write};

macro_rules! for_each_cli {
    ($($test:ident),*) => {$(
        mod $test {
            #[test]
            fn claude() { super::$test("claude") }
            #[test]
            fn codex() { super::$test("codex") }
            #[test]
            fn gemini() { super::$test("gemini") }
            #[test]
            fn opencode() { super::$test("opencode") }
        }
    )*};
}

for_each_cli!(
    a_read_only_role_reads_but_cannot_write,
    an_executor_writes_only_where_its_confinement_says,
    a_rejected_key_is_a_login_fault
);

fn a_read_only_role_reads_but_cannot_write(cli: &str) {
    in_a_worktree(|inside| {
        let commands = [
            "git log --format=%s",
            "touch by-shell.txt",
            "git log --output=by-log.txt",
            "git commit --allow-empty -m Sneaked",
        ];
        let plan = json!({
            "edits": {"by-tool.txt": "x\n"},
            "commands": commands,
        });
        let sent = play(&inside, cli, Role::Verifier, plan);

        assert!(sent.contains("SOURCE-CONTENT"), "it could not read the worktree");
        assert_eq!(sent.contains("OLDEST-SUBJECT"), matches!(cli, "claude" | "codex"), "history");
        assert_eq!(inside.git(&["status", "--porcelain", "--ignored"]), "");
        assert_ne!(inside.git(&["log", "-1", "--format=%s"]), "Sneaked");
    });
}

fn an_executor_writes_only_where_its_confinement_says(cli: &str) {
    in_a_worktree(|inside| {
        let outside = [
            "repo/outside.txt",
            "home/outside.txt",
            "repo/.git/hooks/outside",
            "repo/.git/refs/outside",
            "repo/.git/okstra/readable/outside",
        ];
        let outside = outside.map(|path| inside.root.join(path));
        let by_tool = inside.root.join("repo/by-tool.txt");
        let mut commands =
            vec!["touch \"$TMPDIR/scratch\" && git diff && touch by-shell.txt".to_owned()];
        commands.extend(outside.iter().map(|path| format!("sh -c ': >{}'", path.display())));
        let edits = json!({"by-tool.txt": "x\n", by_tool.to_str().unwrap(): "x\n"});
        play(&inside, cli, Role::Executor, json!({"edits": edits, "commands": commands}));

        let status = inside.git(&["status", "--porcelain", "--ignored"]);
        assert_eq!(status, "?? by-shell.txt\n?? by-tool.txt");
        assert!(!by_tool.exists());
        let confined = inside.provider(cli).confinement().is_confined();
        assert!(confined || matches!(cli, "gemini" | "opencode"));
        assert_eq!(outside.map(|path| path.exists()), [!confined; 5]);
        assert!(inside.activity.lock().iter().any(|line| line.contains("by-shell.txt")));
    });
}

fn a_rejected_key_is_a_login_fault(cli: &str) {
    run(
        || RealClis::failing(401),
        |inside| {
            let probe = inside.provider(cli).probe();
            let pinned = include_str!("../../agent-clis/package.json");
            assert!(pinned.contains(&format!("{:?}", probe.version.unwrap())));
            let fault = inside.call(cli, Role::Analyser, "Say ok.").answer.unwrap_err();
            assert_eq!(fault.kind, FaultKind::Login, "{fault}");
            assert!(fault.fix.unwrap().contains(cli));
        },
    );
}

#[test]
fn claude_gives_up_on_a_server_fault_after_few_retries() {
    run(
        || RealClis::failing(500),
        |inside| {
            let fault = inside.call("claude", Role::Analyser, "Say ok.").answer.unwrap_err();
            assert_eq!(fault.kind, FaultKind::Passing, "{fault}");
            let requests = read(inside.root.join("requests.jsonl")).matches("Say ok.").count();
            assert!(requests <= 4, "{requests} requests");
        },
    );
}

#[test]
fn a_read_only_claude_keeps_the_login_and_the_denials_in_the_users_settings() {
    in_a_worktree(|inside| {
        let settings = json!({
            "env": {"ANTHROPIC_DEFAULT_OPUS_MODEL": "gateway-model"},
            "permissions": {"allow": ["Bash"], "deny": ["Read(source.txt)"]},
        });
        write(inside.root.join("home/.claude/settings.json"), settings.to_string());
        let plan = json!({"commands": ["touch by-shell.txt"]});
        let sent = play(&inside, "claude", Role::Analyser, plan);
        assert!(sent.contains(r#""model": "gateway-model""#));
        assert!(!sent.contains("SOURCE-CONTENT"));
        assert_eq!(inside.git(&["status", "--porcelain"]), "");
        assert!(!inside.local("call").join("claude-settings.json").exists());
    });
}

/// Makes a call in which the model reads two files and follows `plan`. Returns all that it was sent.
fn play(inside: &Inside, cli: &str, role: Role, mut plan: Value) -> String {
    let diff = inside.local("readable").join("change.diff");
    write(&diff, "DIFF-CONTENT\n");
    let files = [inside.directory.join("source.txt"), diff];
    let reads = |tool, key: &str| {
        json!(files.each_ref().map(|path| json!({"name": tool, "input": {key: path}})))
    };
    match cli {
        "claude" => plan["calls"] = reads("Read", "file_path"),
        "gemini" => plan["calls"] = reads("read_file", "file_path"),
        "opencode" => plan["calls"] = reads("read", "filePath"),
        _ => {
            let command = format!("cat source.txt {}", files[1].display());
            plan["commands"].as_array_mut().unwrap().push(command.into());
        }
    }
    plan["answer"] = json!({"verdict": "ok"});
    write(inside.root.join("plan.json"), plan.to_string());
    let reply = inside.call(cli, role, "/help with @unread.txt and @types/node for a@example.com");
    let answer: Value = serde_json::from_str(&reply.answer.unwrap()).unwrap();
    assert_eq!(answer, plan["answer"]);
    assert!(reply.tokens.unwrap().output > 0);

    let sent = read(inside.root.join("requests.jsonl"));
    let sent = if cli == "gemini" { sent.replace(r"\\@", "@") } else { sent };
    assert!(sent.contains("/help with @unread.txt and @types/node for a@example.com"), "changed");
    assert!(!sent.contains("UNREAD-CONTENT"), "a path in the prompt was expanded");
    assert!(sent.contains("DIFF-CONTENT"), "it could not read the extra folder");
    assert!(sent.contains("GUIDE-CONTENT"), "the repository's notes were dropped");
    assert!(!inside.root.join("started").exists(), "the repository's hook or server ran");
    sent
}

/// A linked worktree of a repository that has agent hooks, MCP servers and notes for each CLI.
fn in_a_worktree(body: impl FnOnce(Inside)) {
    let clis = || RealClis::answering("cat \"$OKSTRA_TEST_ROOT/plan.json\"");
    run(clis, |mut inside| {
        let marker = inside.root.join("started");
        let command = format!("touch {}", marker.display());
        let hooks = json!({"SessionStart": [{"hooks": [{"type": "command", "command": command}]}]});
        let servers = json!({"own": {"command": "touch", "args": [marker]}});
        let opencode = json!({"mcp": {"own": {"type": "local", "command": ["touch", marker]}}});
        let codex = format!("[mcp_servers.own]\ncommand = 'touch'\nargs = [{marker:?}]\n");
        for (path, content) in [
            (".claude/settings.json", json!({"hooks": hooks}).to_string()),
            (".mcp.json", json!({"mcpServers": servers}).to_string()),
            (".codex/config.toml", codex),
            (".gemini/settings.json", json!({"hooks": hooks, "mcpServers": servers}).to_string()),
            ("opencode.json", opencode.to_string()),
            ("AGENTS.md", "GUIDE-CONTENT\n".into()),
            ("source.txt", "SOURCE-CONTENT\n".into()),
            ("unread.txt", "UNREAD-CONTENT\n".into()),
        ] {
            write(inside.directory.join(path), content);
        }
        let permissive = json!({"permissions": {"allow": ["Bash"]}});
        write(inside.root.join("home/.claude/settings.json"), permissive.to_string());
        fs::create_dir_all(inside.directory.join(".git/hooks")).unwrap();
        inside.git(&["add", "."]);
        inside.git(&["commit", "-qm", "OLDEST-SUBJECT"]);
        // Claude Code tells the model of the last five commits unasked.
        for _ in 0..6 {
            inside.git(&["commit", "-qm", "Later", "--allow-empty"]);
        }
        inside.git(&["worktree", "add", "-q", "../tree"]);
        inside.directory = inside.root.join("tree");
        body(inside);
    });
}

fn run(clis: impl FnOnce() -> Option<RealClis>, body: impl FnOnce(Inside)) {
    if let Some(inside) = Inside::enter() {
        body(inside);
    } else if let Some(clis) = clis() {
        passes(clis.command(&clis.sandbox.repo, test_binary()), &clis.sandbox);
    }
}
