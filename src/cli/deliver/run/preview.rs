//! `run --render-only`.

use serde_json::json;

use crate::agent::dispatch::RenderedCall;
use crate::cli::terminal;
use crate::commands::deliver::run::{Order, preview};
use crate::error::Result;
use crate::model::task::Task;
use crate::model::text::count;
use crate::workspace::Workspace;

pub fn show(workspace: &Workspace, task: &Task, order: &Order, json: bool) -> Result<()> {
    let (calls, forecast) = preview(workspace, task, order)?;
    if json {
        return terminal::json(
            &json!({"calls": forecast.calls, "phases": forecast.phases, "prompts": calls}),
        );
    }
    for RenderedCall { seat, role, command_line, prompt } in calls {
        terminal::out(format!("=== {seat} ({role})\n$ {command_line}\n\n{prompt}\n"));
    }
    let calls = count(forecast.calls, "model call");
    terminal::out(format!("=== {calls}, if nothing is split, repaired or sent back"));
    for each in forecast.phases {
        terminal::out(format!("{:>5}  {}", each.calls, each.phase));
    }
    Ok(())
}
