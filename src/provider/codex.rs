//! OpenAI's Codex CLI.

use std::path::PathBuf;

use serde_json::Value;

use super::adapter::{Adapter, Event, Launch, SCHEMA_FILE, number, text};
use super::{Confinement, Request, prompt};
use crate::domain::worker::Tokens;

pub const ADAPTER: Adapter = Adapter {
    name: "codex",
    program: "codex",
    install: "npm install -g @openai/codex",
    login: "codex login",
    login_check,
    key_variables: &["CODEX_API_KEY"],
    default_model: None,
    exit_statuses: &[],
    confinement: || Confinement::FULL,
    launch,
    events,
};

/// `login status` knows only of OpenAI's own service, and not of a gateway, Azure or a local model.
fn login_check() -> Option<&'static [&'static str]> {
    let chosen = std::env::var_os("CODEX_HOME").map(PathBuf::from);
    let folder = chosen.or_else(|| Some(std::env::home_dir()?.join(".codex")));
    let config = folder.and_then(|folder| std::fs::read_to_string(folder.join("config.toml")).ok());
    let has_other_service = config.is_some_and(|config| config.contains("[model_providers"));
    (!has_other_service).then_some(&["login", "status"])
}

/// With no prompt among its arguments, codex reads stdin. Both sandboxes may read everywhere.
fn launch(request: &Request) -> Launch {
    let mut launch = Launch::reading(prompt::with_guides(request));
    launch.args(["exec", "--json", "--ephemeral", "-c", "approval_policy=never"]);
    // A worktree inherits its checkout's trust, and with it the repository's MCP servers.
    let directory = request.directory.canonicalize().unwrap_or_else(|_| request.directory.into());
    let directory = Value::from(directory.to_string_lossy());
    launch.args(["-c", &format!("projects={{{directory}={{trust_level=\"untrusted\"}}}}")]);
    launch.each("-m", request.model);
    launch.each("--output-schema", [request.scratch.join(SCHEMA_FILE)]);
    if request.may_write() {
        // The shared temporary folder can hold other people's work, even the repository.
        launch.args(["-s", "workspace-write"]);
        launch.args(["-c", "sandbox_workspace_write.exclude_slash_tmp=true"]);
        launch.private_tmp = true;
    } else {
        launch.args(["-s", "read-only"]);
    }
    launch
}

fn events(line: &Value) -> Vec<Event> {
    let (item, usage) = (&line["item"], &line["usage"]);
    match (text(&line["type"]), text(&item["type"])) {
        ("item.started", "command_execution") => {
            let command = text(&item["command"]);
            let words = shlex::split(command).unwrap_or_default();
            let script = words.get(2).filter(|_| matches!(&*words[1], "-lc" | "-c"));
            vec![Event::Activity(format!("Run {}", script.map_or(command, String::as_str)))]
        }
        ("item.started", "file_change") => {
            vec![Event::Activity(format!("Edit {}", text(&item["changes"][0]["path"])))]
        }
        ("item.completed", "agent_message") => vec![Event::Answer(text(&item["text"]).to_owned())],
        // Only `turn.failed` is fatal.
        ("error", _) => vec![Event::Activity(text(&line["message"]).to_owned())],
        ("turn.failed", _) => {
            vec![Event::Failed {
                status: None,
                message: text(&line["error"]["message"]).to_owned(),
            }]
        }
        ("turn.completed", _) if usage.is_object() => {
            let cache_read = number(&usage["cached_input_tokens"]);
            let cache_write = number(&usage["cache_write_input_tokens"]);
            let cached = cache_read.saturating_add(cache_write);
            let input = number(&usage["input_tokens"]).saturating_sub(cached);
            let output = number(&usage["output_tokens"]);
            vec![Event::Tokens(Tokens { input, cache_read, cache_write, output }), Event::Finished]
        }
        ("turn.completed", _) => vec![Event::Finished],
        _ => Vec::new(),
    }
}
