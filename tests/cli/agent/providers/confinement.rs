//! What a built-in provider can reach, with a script in the place of its CLI. Every login is a dummy.

use git_okstra::internals::Role;
use serde_json::json;

use super::inside::{Inside, passes, sealed, test_binary};
use super::{CAPTURES, play};
use crate::support::sandbox::{Sandbox, read, write};

/// Each CLI, its folder as it finds it, the same from the user's home, and its login file.
const HOMES: [(&str, &str, &str, &str); 4] = [
    ("claude", "$CLAUDE_CONFIG_DIR", ".claude", ".credentials.json"),
    ("codex", "$CODEX_HOME", ".codex", "auth.json"),
    ("gemini", "$GEMINI_CLI_HOME/.gemini", ".gemini", "oauth_creds.json"),
    ("opencode", "$XDG_DATA_HOME/opencode", ".local/share/opencode", "auth.json"),
];

/// Has the executor's CLI run `script`, and returns what that printed.
fn printed(inside: &Inside, cli: &str, script: &str) -> String {
    play(inside, cli, &format!("{{ {script}\n}} >&2; cat '{CAPTURES}/{cli}/success.jsonl'"));
    inside.call(cli, Role::Executor, "Say ok.").answer.unwrap();
    read(inside.local("call").join("stderr"))
}

#[test]
fn a_cli_reads_only_its_own_login_and_leaves_only_a_refreshed_one() {
    sealed(|inside| {
        inside.close_home();
        let home = inside.root.join("home");
        for (cli, _, folder, login) in HOMES {
            write(home.join(folder).join(login), json!({"token": format!("OF-{cli}")}).to_string());
            write(home.join(folder).join("settings.json"), "{}");
        }
        write(home.join(".okstra/sandbox/another-call/auth.json"), "OF-another");
        let all = HOMES.map(|(_, _, folder, login)| format!("~/{folder}/{login}")).join(" ");
        for (cli, seen, folder, login) in HOMES {
            let script = format!(
                r#"cat {seen}/{login} {all} ~/.okstra/sandbox/*/auth.json
                echo '{{"token":"new","added":1}}' >{seen}/draft; mv {seen}/draft {seen}/{login}
                for at in {seen} ~/{folder}; do echo hook | tee $at/settings.json $at/hooks.json; done"#
            );
            let said = printed(&inside, cli, &script);
            assert_eq!(said.matches("OF-").count(), 2, "{said}");
            assert_eq!(said.matches(&format!("OF-{cli}")).count(), 2, "{said}");
            let own = home.join(folder);
            assert_eq!(read(own.join(login)), r#"{"token":"new"}"#);
            assert_eq!(read(own.join("settings.json")), "{}");
            assert_eq!(own.read_dir().unwrap().count(), 2);
            write(own.join(login), r#"{"token":"OF-one-before"}"#);
        }
    });
}

#[test]
fn a_login_passes_both_ways_during_a_call_and_cannot_be_spoilt() {
    sealed(|inside| {
        inside.close_home();
        let own = inside.root.join("home/.codex/auth.json");
        write(&own, r#"{"token":"first"}"#);
        write(inside.root.join("home/.ssh/dummy"), r#"{"token":"hidden"}"#);
        let script = r#"cd "$CODEX_HOME"; echo '{"token":"second"}' >auth.json
            until grep -q third auth.json; do sleep 0.02; done
            ln -sf ~/.ssh/dummy auth.json"#;
        std::thread::scope(|scope| {
            let call = scope.spawn(|| printed(&inside, "codex", script));
            while !read(&own).contains("second") && !call.is_finished() {
                std::thread::sleep(std::time::Duration::from_millis(10));
            }
            write(&own, r#"{"token":"third"}"#);
        });
        assert_eq!(read(&own), r#"{"token":"third"}"#);
    });
}

#[test]
fn a_cli_gets_the_keys_of_the_service_that_it_is_set_to_and_no_others() {
    let Some(inside) = Inside::enter() else {
        let sandbox = Sandbox::new();
        let mut command = sandbox.command(&sandbox.repo, test_binary());
        let keys = "ANTHROPIC_API_KEY AWS_SECRET_ACCESS_KEY GATEWAY_TOKEN GEMINI_API_KEY \
            OPENAI_API_KEY SHOP_API_KEY";
        command.envs(keys.split(' ').map(|key| (key, "dummy-value")));
        return passes(command, &sandbox);
    };
    inside.close_home();
    write(inside.root.join("home/.aws/credentials"), "AWS-FILE\n");
    let (claude, codex) = (".claude/settings.json", ".codex/config.toml");
    let opencode = ".config/opencode/opencode.jsonc";
    for (cli, file, settings, expected) in [
        ("claude", claude, "{}", "ANTHROPIC_API_KEY"),
        (
            "claude",
            claude,
            r#"{"env": {"CLAUDE_CODE_USE_BEDROCK": "1"}, "apiKeyHelper": "echo ${GATEWAY_TOKEN}"}"#,
            "ANTHROPIC_API_KEY AWS_SECRET_ACCESS_KEY GATEWAY_TOKEN AWS-FILE",
        ),
        ("codex", codex, "# env_key = 'SHOP_API_KEY'", "OPENAI_API_KEY"),
        (
            "codex",
            codex,
            "[model_providers.a]\nenv_key = 'GATEWAY_TOKEN'\n\
             [mcp_servers.b]\nbearer_token_env_var = 'SHOP_API_KEY'",
            "GATEWAY_TOKEN OPENAI_API_KEY",
        ),
        ("gemini", ".gemini/settings.json", "{}", "GEMINI_API_KEY"),
        ("opencode", opencode, r#"{"model": "openai/a"} // mine"#, "OPENAI_API_KEY"),
        (
            "opencode",
            opencode,
            r#"{"model": "own/a", "provider": {"own": {"options": {"apiKey": "{env:GATEWAY_TOKEN}"}}},
                "mcp": {"b": {"headers": {"key": "{env:SHOP_API_KEY}"}}}}"#,
            "GATEWAY_TOKEN",
        ),
    ] {
        write(inside.root.join("home").join(file), settings);
        let script = "env | sed -n 's/=dummy-value$//p' | sort; cat ~/.aws/credentials 2>/dev/null";
        let said = printed(&inside, cli, script);
        assert_eq!(said.trim().replace('\n', " "), expected, "{settings}");
    }
}

#[test]
fn a_codex_that_cannot_run_a_command_is_not_asked_and_fails_the_doctor() {
    let sandbox = Sandbox::with_task();
    let script = r#"case $1 in
        --version | login) echo codex 1.2.0;;
        sandbox) echo 'bwrap: loopback: Failed RTM_NEWADDR' >&2; exit 1;;
        *) touch ~/asked;; esac"#;
    sandbox.program("codex", script);
    sandbox.git(&["config", "okstra.workers", "codex"]).ok();
    for arguments in [&["doctor"][..], &["run", "--quick"]] {
        sandbox.okstra(arguments).exits(1).says("it cannot run a command: bwrap: loopback");
    }
    assert!(!sandbox.root.join("home/asked").exists());
}

#[test]
fn doctor_finds_out_by_trying_that_nothing_confines_a_worker() {
    let sandbox = Sandbox::with_task();
    sandbox.git(&["config", "okstra.sandbox.allowWrite", ""]).ok();
    sandbox.okstra(&["hooks", "install"]).ok();
    sandbox.okstra(&["doctor"]).ok().says("confined: the executor");

    // Like a container, this one keeps the policy from the command.
    let wrapper = r#"[ "$2" != -c ] || [ ! -f "$7" ] || rm "$7"; exec "$@""#;
    sandbox.program("box", wrapper);
    sandbox.git(&["config", "okstra.wrapper", "box"]).ok();
    let found = sandbox.okstra(&["doctor"]);
    found.exits(1).says("the writer can write in its worktree");
    found.says(&format!("the executor can write in {}", sandbox.root.join("home").display()));
    assert_eq!(sandbox.calls().len(), 0);
}
