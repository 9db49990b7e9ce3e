//! Providers, played by scripts and by output captured from the real CLIs.

mod confinement;
pub mod inside;
pub mod process;
mod versions;

use std::fs;
use std::path::Path;
use std::time::Duration;

use git_okstra::internals::{Explain, FaultKind, Provider, Reply, Role, Tokens, provider, spell};
use itertools::Itertools;
use serde_json::{Value, json};

use crate::agent::providers::inside::{Inside, sealed};
use crate::agent::providers::process::peak_megabytes;
use crate::support::sandbox::{read, write, write_script};

const CAPTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/agent-clis/captures");

/// Each capture under its outcome: an answer's first word, or a kind of fault.
const OUTCOMES: [(&str, &str); 7] = [
    (
        "json",
        "claude/permission_denied claude/read_only_denied claude/resumed claude/success \
         claude/tool_use codex/git_dir_read_only codex/read_only_denied codex/resumed \
         codex/success codex/tool_use gemini/plan_mode_writes gemini/read_only_denied \
         gemini/success gemini/tool_use opencode/read_only_denied opencode/success \
         opencode/tool_use",
    ),
    ("just prose", "claude/prose_instead_of_json codex/prose_instead_of_json"),
    (
        "Login",
        "claude/auth_failure claude/not_logged_in codex/auth_failure codex/no_key \
         gemini/auth_failure gemini/no_key opencode/auth_failure opencode/no_key",
    ),
    ("Quota", "claude/rate_limit codex/rate_limit gemini/rate_limit opencode/rate_limit"),
    (
        "Model",
        "claude/model_fallback claude/unknown_model codex/unknown_model gemini/unknown_model \
         opencode/unknown_model",
    ),
    ("Passing", "claude/overloaded claude/timeout codex/server_error"),
    (
        "Other",
        "claude/root_bypass_refused claude/schema_rejected claude/schema_retries_exhausted \
         codex/prompt_too_large gemini/untrusted opencode/permission_ends_run",
    ),
];

fn replay(inside: &Inside, capture: &str) -> Reply {
    let (cli, _) = capture.split_once('/').unwrap();
    let meta: Value = serde_json::from_str(&read(format!("{CAPTURES}/{capture}.meta"))).unwrap();
    write(inside.root.join("stderr"), meta["stderr"].as_str().unwrap());
    let script =
        format!("cat '{CAPTURES}/{capture}.jsonl'; cat ../stderr >&2; exit {}", meta["exit_code"]);
    play(inside, cli, &script);
    inside.call(cli, Role::Analyser, "Say ok.")
}

/// Before each call, codex is asked to run a command.
fn play(inside: &Inside, cli: &str, script: &str) {
    let script = format!("[ \"$1\" != sandbox ] || exit 0\n{script}");
    write_script(inside.root.join("bin").join(cli), &script);
}

fn custom(inside: &Inside, command: &str) -> Reply {
    inside.git(&["config", "okstra.provider.own.command", command]);
    inside.call("own", Role::PlanReviewer, "/Say @ok.")
}

#[test]
fn every_capture_parses_to_its_outcome() {
    sealed(|inside| {
        let mut replayed = 0;
        for (expected, captures) in OUTCOMES {
            for capture in captures.split(' ') {
                let outcome = match replay(&inside, capture).answer {
                    Ok(text) if text.replace(' ', "") == r#"{"verdict":"ok"}"# => "json".to_owned(),
                    Ok(text) => text,
                    Err(fault) => {
                        let fixable = matches!(expected, "Login" | "Quota" | "Model");
                        assert_eq!(fault.fix.is_some(), fixable, "{capture}: {fault:?}");
                        format!("{:?}", fault.kind)
                    }
                };
                assert_eq!(outcome, expected, "{capture}");
                replayed += 1;
            }
        }
        let list = |folder: &Path| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
        let files = list(Path::new(CAPTURES)).flat_map(|cli| list(&cli).collect_vec());
        assert_eq!(files.count(), replayed * 2);
    });
}

#[test]
fn token_counts_never_overlap_whatever_the_clis_arithmetic() {
    sealed(|inside| {
        for (cli, cache_write, output) in
            [("claude", 30, 60), ("codex", 0, 75), ("gemini", 0, 75), ("opencode", 30, 60)]
        {
            let tokens = Tokens { input: 300, cache_read: 120, cache_write, output };
            assert_eq!(replay(&inside, &format!("{cli}/tool_use")).tokens, Some(tokens), "{cli}");
        }
        assert!(inside.activity.lock().contains(&"Run git log --format=%s".to_owned()));
    });
}

#[test]
fn cost_is_the_clis_figure_else_an_exact_models_price_else_unknown() {
    sealed(|inside| {
        inside.git(&["config", "okstra.model.claude-sonnet-5-6.price", "1/1/1"]);
        assert_eq!(replay(&inside, "claude/success").cost_usd, Some(0.000429));
        let unpriced = replay(&inside, "codex/success");
        assert_eq!((unpriced.cost_usd, unpriced.estimated_usd), (None, Some(0.00229)));
        assert_eq!(replay(&inside, "codex/rate_limit").estimated_usd, None);
        inside.git(&["config", "okstra.provider.codex.estimate", "0.25"]);
        assert_eq!(replay(&inside, "codex/success").estimated_usd, Some(0.25));
        for (model, cost) in [("gpt-5.5", Some(0.00127)), ("gpt-5.5-pro", None)] {
            inside.git(&["config", "okstra.provider.codex.model", model]);
            assert_eq!(replay(&inside, "codex/success").cost_usd, cost);
        }
        inside.git(&["config", "okstra.model.gemini-2.5-pro.price", "1/0.5/10"]);
        assert_eq!(replay(&inside, "gemini/success").cost_usd, Some(0.00037));
    });
}

#[test]
fn a_swapped_model_is_flagged_and_a_rejected_one_names_its_setting() {
    sealed(|inside| {
        assert!(!replay(&inside, "claude/success").model_swapped);
        let reply = replay(&inside, "claude/model_fallback");
        assert!(reply.model_swapped);
        assert_eq!(reply.model_reported.as_deref(), Some("claude-sonnet-5"));
        assert!(reply.answer.unwrap_err().fix.unwrap().contains("okstra.provider.claude.model"));
    });
}

#[test]
fn a_custom_command_gets_the_prompt_as_it_is_and_its_variables() {
    sealed(|inside| {
        let script = r#"cat - "$OKSTRA_INPUT"; grep -q verdict "$OKSTRA_SCHEMA" &&
            echo " $OKSTRA_WORKER $OKSTRA_ROLE $OKSTRA_TASK""#;
        let answer = custom(&inside, script).answer.unwrap();
        assert_eq!(answer, "/Say @ok.{\"stage\":1} own plan-reviewer p:g:t\n");
        assert_eq!(read(inside.local("call").join("stdout")), answer);
    });
}

#[test]
fn a_custom_command_fails_by_status_flag_silence_or_time() {
    sealed(|mut inside| {
        for (command, kind, says) in [
            ("echo '{}'; echo broken >&2; exit 4", FaultKind::Other, "status 4: broken"),
            (r#"echo '{"is_error":true,"result":"Rate limit"}'"#, FaultKind::Quota, "Rate limit"),
            (r#"echo start; echo '{"is_error":true}'"#, FaultKind::Other, "an error"),
            ("echo 'HTTP 503' >&2; false", FaultKind::Passing, "503"),
            ("echo", FaultKind::Other, "no answer"),
            ("no-such-program", FaultKind::Other, "no-such-program"),
        ] {
            let fault = custom(&inside, command).answer.unwrap_err();
            assert!(fault.kind == kind && fault.message.contains(says), "{command}: {fault:?}");
        }
        inside.timeout = Duration::from_millis(50);
        assert_eq!(custom(&inside, "sleep 60").answer.unwrap_err().kind, FaultKind::Timeout);
    });
}

#[test]
fn a_custom_command_can_report_its_cost() {
    sealed(|inside| {
        let result = json!({"type": "result", "structured_output": {"a": 1}, "total_cost_usd": 2});
        let reply = custom(&inside, &format!("echo '{result}'"));
        assert_eq!((reply.answer.unwrap().as_str(), reply.cost_usd), (r#"{"a":1}"#, Some(2.0)));
    });
}

#[test]
fn endless_output_is_refused_in_little_memory() {
    sealed(|inside| {
        // After a failed call, the CLI is also asked for its version.
        play(&inside, "codex", "cat /dev/zero");
        let lines = "yes This is one more line of an answer that has no end, and says nothing new.";
        for reply in [custom(&inside, lines), inside.call("codex", Role::Critic, "Say ok.")] {
            assert!(reply.answer.unwrap_err().message.contains("16 MiB"));
        }
        assert!(custom(&inside, "head -c 200000000 /dev/zero >&2; echo {}").answer.is_ok());
        assert!(fs::metadata(inside.local("call").join("stderr")).unwrap().len() < 5 << 20);
        assert!(peak_megabytes() < 80, "{} MB", peak_megabytes());
    });
}

#[test]
fn notes_for_agents_are_passed_on_once_and_never_from_outside_the_worktree() {
    sealed(|inside| {
        write(inside.directory.join("AGENTS.md"), "Use tabs.\n");
        write(inside.root.join("private"), "PRIVATE");
        std::os::unix::fs::symlink("AGENTS.md", inside.directory.join("CLAUDE.md")).unwrap();
        std::os::unix::fs::symlink("../private", inside.directory.join("GEMINI.md")).unwrap();
        replay(&inside, "claude/success");
        let prompt = read(inside.local("call").join("prompt.md"));
        assert_eq!((prompt.matches("Use tabs.").count(), prompt.contains("PRIVATE")), (1, false));
    });
}

#[test]
fn antigravity_speaks_its_documented_protocol() {
    sealed(|inside| {
        let result = json!({"event": "result", "result": {
            "status": "SUCCESS", "response": "Done.", "structured_output": {"verdict": "ok"},
        }});
        write_script(
            inside.root.join("bin/agy"),
            &format!("cat >sent; echo \"$@\" >words; echo '{result}'"),
        );
        let reply = inside.call("antigravity", Role::Executor, "Say\nok.");
        assert_eq!(reply.answer.unwrap(), r#"{"verdict":"ok"}"#);
        let sent = read(inside.directory.join("sent"));
        assert_eq!(sent, "{\"event\":\"user\",\"message\":{\"content\":\"Say\\nok.\"}}\n");
        let workspace = format!("--add-dir {} ", inside.directory.display());
        assert!(read(inside.directory.join("words")).contains(&workspace));

        let denied = json!({"event": "result", "status": "SUCCESS", "denied_actions": ["command"]});
        write_script(inside.root.join("bin/agy"), &format!("echo '{denied}'"));
        let fault = inside.call("antigravity", Role::Writer, "Say ok.").answer.unwrap_err();
        assert_eq!(fault.message, r#"it stopped when it was denied ["command"]"#);
    });
}

#[test]
fn the_default_roster_is_the_best_of_what_is_installed() {
    sealed(|inside| {
        let roster = || provider::default_roster(&inside.settings()).iter().join(",");
        assert_eq!(roster(), "");
        assert!(
            spell(&inside.provider("codex").require_installed().unwrap_err().hints()[0])
                .contains("npm")
        );
        assert!(!inside.provider("codex").probe().found);
        inside.git(&["config", "okstra.provider.own.command", "true"]);
        assert_eq!(roster(), "own");
        for (cli, expected) in
            [("gemini", "gemini"), ("codex", "codex"), ("claude", "claude,codex")]
        {
            write_script(inside.root.join("bin").join(cli), "[ $1 = --version ] && echo cli 1.2");
            assert_eq!(roster(), expected);
        }
        let probe = inside.provider("codex").probe();
        assert_eq!((probe.version.as_deref(), probe.logged_in), (Some("1.2"), Some(false)));
        let gateway = "model_provider = 'own'\n[model_providers.own]\n";
        crate::support::sandbox::write(inside.root.join("home/.codex/config.toml"), gateway);
        assert_eq!(inside.provider("codex").probe().logged_in, None);
        let error = Provider::named("cladue", &inside.settings()).unwrap_err();
        assert!(error.message().contains("did you mean claude?"));
    });
}
