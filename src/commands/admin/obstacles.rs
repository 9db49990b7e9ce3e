//! For `doctor`: what works in the user's checkout, and would not in a worktree or a clean room.

use itertools::Itertools;

use crate::config::suggest::missing_tool;
use crate::error::Result;
use crate::sys::git::Git;
use crate::workspace::Workspace;
use crate::worktree::included::named_outright;
use crate::worktree::room::{ROOMS, Room};
use crate::worktree::{INCLUDE_FILE, Neighbour, included};

/// An error if `HEAD` cannot even be checked out, as when a filter lacks its key.
pub fn obstacles(workspace: &Workspace) -> Result<Vec<String>> {
    if let Some(head) = workspace.repo.resolve_commit("HEAD") {
        let pool = workspace.worktrees_root()?.join(ROOMS);
        Room::open(&workspace.repo, &pool, "doctor", &head)?.furnish(&[])?;
    }
    let mut found = workspace.neighbours()?.iter().filter_map(Neighbour::fault).collect_vec();
    let project = &workspace.project;
    let commands = project.setup.iter().chain(project.qa_commands.values().map(|it| &it.command));
    let tools =
        commands.filter_map(|it| missing_tool(it)).filter(|_| workspace.settings.wrapper.is_none());
    found.extend(
        tools
            .unique()
            .map(|tool| format!("the project's commands need {tool}, which is not installed")),
    );

    let Some(checkout) = &workspace.checkout else { return Ok(found) };
    let copied = included(checkout)?;
    for name in named_outright(checkout)?.iter().filter(|name| checkout.join(name).exists()) {
        let tracked = Git::at(checkout).args(["--literal-pathspecs", "ls-files", "--"]).arg(name);
        if !copied.iter().any(|it| it.starts_with(name) || name.starts_with(it))
            && tracked.text()?.is_empty()
        {
            let name = name.display();
            found.push(format!(
                "{INCLUDE_FILE} names {name}, which is not copied unless git ignores it"
            ));
        }
    }
    Ok(found)
}
