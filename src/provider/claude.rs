//! Claude Code.

use std::sync::LazyLock;

use serde_json::{Value, json};

use super::adapter::{Adapter, Event, Launch, answer, number, text};
use super::{Confinement, Request, prompt};
use crate::domain::worker::Tokens;
use crate::process;

pub const ADAPTER: Adapter = Adapter {
    name: "claude",
    program: "claude",
    install: "npm install -g @anthropic-ai/claude-code",
    login: "claude auth login",
    login_check: Some(&["auth", "status"]),
    key_variables: &[],
    default_model: Some("opus"),
    exit_statuses: &[],
    confinement,
    launch,
    events,
};

fn launch(request: &Request) -> Launch {
    let mut launch = Launch::reading(prompt::with_guides(request));
    launch.args(["-p", "--output-format", "stream-json", "--verbose", "--no-session-persistence"]);
    launch.args(["--setting-sources", "user", "--strict-mcp-config"]);
    launch.each("--model", request.model);
    launch.each("--add-dir", request.readable);
    if request.may_write() {
        launch.args(["--permission-mode", "acceptEdits", "--permission-prompts", "none"]);
        launch.args(["--tools", "Read,Grep,Glob,Edit,Write,Bash", "--allowedTools", "Bash"]);
        if confinement().is_confined() {
            let sandbox = json!({"sandbox": {
                "enabled": true, "failIfUnavailable": true, "allowUnsandboxedCommands": false,
            }});
            launch.args(["--settings", &sandbox.to_string()]);
        }
    } else {
        // Without `--restricted`, a user's own rule that allows Bash would let this role write.
        launch.args(["--permission-mode", "dontAsk", "--restricted"]);
        launch.args(["--tools", "Read,Grep,Glob,Bash"]);
    }
    launch.args(["--json-schema", &request.schema.to_string()]);
    // Else `@path` in a brief inlines that file.
    launch.set("CLAUDE_CODE_DISABLE_ATTACHMENTS", 1);
    if std::env::var_os("CLAUDE_CODE_MAX_RETRIES").is_none() {
        launch.set("CLAUDE_CODE_MAX_RETRIES", 3);
    }
    launch
}

fn confinement() -> Confinement {
    // Some systems have bubblewrap but deny it the namespaces, so it is tried.
    static SANDBOX_WORKS: LazyLock<bool> = LazyLock::new(|| {
        let mut trial = process::command("bwrap");
        trial.args("--ro-bind / / --unshare-net --unshare-pid --proc /proc true".split(' '));
        which::which("socat").is_ok()
            && process::output(&mut trial, &[]).is_ok_and(|output| output.status.success())
    });
    if cfg!(target_os = "macos") || *SANDBOX_WORKS {
        return Confinement::FULL;
    }
    let fix = Some("Claude Code's sandbox needs a working bubblewrap, and socat");
    Confinement { fix, ..Confinement::READ_ONLY }
}

fn events(line: &Value) -> Vec<Event> {
    match (text(&line["type"]), text(&line["subtype"])) {
        ("system", "init") => vec![Event::Model(text(&line["model"]).to_owned())],
        ("system", "model_fallback") => {
            vec![Event::Model(text(&line["fallback_model"]).to_owned()), Event::ModelSwapped]
        }
        ("system", "api_retry") => {
            vec![Event::Activity(format!("retrying: {}", text(&line["error"])))]
        }
        ("assistant", _) => (line["message"]["content"].as_array().into_iter().flatten())
            .filter(|block| block["type"] == "tool_use" && block["name"] != "StructuredOutput")
            .map(|block| Event::tool(&block["name"], &block["input"]))
            .collect(),
        ("result", _) => result_events(line),
        _ => Vec::new(),
    }
}

pub fn result_events(result: &Value) -> Vec<Event> {
    let mut events = vec![answer(&result["structured_output"], &result["result"]), Event::Finished];
    // An API error has the subtype `success`.
    if result["is_error"] == true {
        let error = &result["error"];
        let places =
            [&result["result"], &result["errors"][0], error, &error["message"], &result["message"]];
        let message = places.into_iter().find_map(Value::as_str).unwrap_or_default().to_owned();
        events.push(Event::Failed { status: result["api_error_status"].as_u64(), message });
    }
    let usage = &result["usage"];
    events.extend(usage.is_object().then(|| {
        Event::Tokens(Tokens {
            input: number(&usage["input_tokens"]),
            cache_read: number(&usage["cache_read_input_tokens"]),
            cache_write: number(&usage["cache_creation_input_tokens"]),
            output: number(&usage["output_tokens"]),
        })
    }));
    // For a model that it does not know, the CLI charges another's price.
    let mut models = result["modelUsage"].as_object().into_iter().flatten();
    let guessed = models.any(|(_, usage)| usage["costBasis"] == "unknown");
    events.extend(result["total_cost_usd"].as_f64().filter(|_| !guessed).map(Event::Cost));
    events
}
