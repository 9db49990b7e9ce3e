//! `run --render-only`.

use parking_lot::Mutex;
use serde::Serialize;
use serde_json::json;

use crate::agent::dispatch::Progress;
use crate::cli::terminal;
use crate::commands::deliver::run::{Order, preview};
use crate::error::Result;
use crate::model::task::Task;
use crate::model::text::count;
use crate::workspace::Workspace;

#[derive(Serialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "camelCase")]
struct Rendered {
    seat: String,
    role: String,
    command_line: String,
    prompt: String,
}

pub fn show(workspace: &Workspace, task: &Task, order: &Order, json: bool) -> Result<()> {
    let calls = Mutex::new(Vec::new());
    let collect = |progress| {
        if let Progress::Rendered { seat, role, command_line, prompt } = progress {
            calls.lock().push(Rendered { seat, role: role.to_string(), command_line, prompt });
        }
    };
    let forecast = preview(workspace, task, order, &collect)?;
    let mut calls = calls.into_inner();
    calls.sort();
    if json {
        return terminal::json(
            &json!({"calls": forecast.calls, "phases": forecast.phases, "prompts": calls}),
        );
    }
    for Rendered { seat, role, command_line, prompt } in calls {
        terminal::out(format!("=== {seat} ({role})\n$ {command_line}\n\n{prompt}\n"));
    }
    terminal::out(format!(
        "=== {}, if nothing is split, repaired or sent back",
        count(forecast.calls, "model call")
    ));
    forecast
        .phases
        .iter()
        .for_each(|each| terminal::out(format!("{:>5}  {}", each.calls, each.phase)));
    Ok(())
}
