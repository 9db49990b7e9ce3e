//! opencode.

use serde_json::{Value, json};

use super::adapter::{Adapter, Event, Launch, number, text};
use super::{Confinement, Request, prompt};
use crate::domain::worker::Tokens;

pub const ADAPTER: Adapter = Adapter {
    name: "opencode",
    program: "opencode",
    install: "npm install -g opencode-ai",
    login: "opencode auth login",
    login_check: || None,
    key_variables: &[],
    default_model: None,
    exit_statuses: &[],
    confinement: || Confinement::READ_ONLY,
    launch,
    events,
};

fn launch(request: &Request) -> Launch {
    let mut launch = Launch::reading(prompt::with_guides_and_schema(request));
    // Without a title it pays for a request to make one up.
    launch.args(["run", "--format", "json", "--pure", "--title", "okstra"]);
    launch.each("--dir", [request.directory]);
    launch.each("-m", request.model);
    // `--pure` alone still starts the repository's MCP servers.
    launch.set("OPENCODE_DISABLE_PROJECT_CONFIG", 1);

    // A question that nobody answers ends the run; after a denial the model goes on.
    let mut permission = json!({"external_directory": {"*": "deny"}});
    for folder in request.readable {
        permission["external_directory"][format!("{}/*", folder.display())] = "allow".into();
    }
    if !request.may_write() {
        for tool in ["edit", "bash", "task", "webfetch"] {
            permission[tool] = "deny".into();
        }
    }
    launch.set("OPENCODE_PERMISSION", permission);
    launch
}

fn events(line: &Value) -> Vec<Event> {
    let part = &line["part"];
    match text(&line["type"]) {
        "text" => vec![Event::Answer(text(&part["text"]).to_owned())],
        "tool_use" => vec![Event::tool(&part["tool"], &part["state"]["input"])],
        "step_finish" => {
            let tokens = &part["tokens"];
            let mut events = vec![Event::Tokens(Tokens {
                input: number(&tokens["input"]),
                cache_read: number(&tokens["cache"]["read"]),
                cache_write: number(&tokens["cache"]["write"]),
                output: number(&tokens["output"]).saturating_add(number(&tokens["reasoning"])),
            })];
            events.extend(part["cost"].as_f64().map(Event::Cost));
            events.extend((part["reason"] == "stop").then_some(Event::Finished));
            events
        }
        "error" => {
            let (name, data) = (text(&line["error"]["name"]), &line["error"]["data"]);
            let message = text(&data["message"]);
            let (status, message) = match name {
                "ProviderAuthError" => (Some(401), message.to_owned()),
                // This is all that it says of a model that it does not know.
                "UnknownError" if message.starts_with("Unexpected server error") => {
                    (Some(404), format!("it may not know the model (`opencode models`): {message}"))
                }
                _ => (data["statusCode"].as_u64(), format!("{name}: {message}")),
            };
            vec![Event::Failed { status, message }]
        }
        _ => Vec::new(),
    }
}
