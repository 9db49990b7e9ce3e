//! `hooks uninstall --purge`.

use super::man;
use crate::cli::deliver::clean;
use crate::cli::terminal::{self, prompts, screen};
use crate::commands::deliver::purge::{Belongings, Purged, has_other_users, purge, survey};
use crate::config::project;
use crate::error::{Explain, Result, refused};
use crate::hint::{Flag, Verb};
use crate::model::text::count;
use crate::sys::files::delete_file;
use crate::view::terms::section;
use crate::workspace::Workspace;
use crate::worktree::INCLUDE_FILE;

pub fn run(yes: bool) -> Result<()> {
    let workspace = screen::workspace()?;
    let found = survey(&workspace)?;
    let pages = if has_other_users(&workspace)? { Vec::new() } else { man::installed_pages() };
    let folder = pages.first().and_then(|page| page.parent());
    let manual = folder
        .map(|folder| format!("{} in {}", count(pages.len(), "manual page"), folder.display()));
    terminal::page(text(&workspace, &found, manual));
    let is_agreed = yes || (workspace.terminal && prompts::confirm("Remove all this?", false)?);
    if !is_agreed {
        let again = Verb::HooksUninstall.bare().flag(Flag::Purge).flag(Flag::Yes);
        return Err(refused!("nothing was removed").hint(again));
    }
    let mut purged = Purged::default();
    let outcome = purge(&workspace, &mut purged);
    purged.cleaned.iter().flat_map(clean::lines).chain(purged.hooks).for_each(terminal::out);
    outcome?;
    // A package manager's pages are not ours to delete.
    screen::warn(&pages.iter().try_for_each(delete_file).err());
    terminal::out("Removed the records, the notes and the tool's folders");
    let left =
        purged.left.iter().flat_map(|it| [format!("- {}", it.what), format!("  $ {}", it.restore)]);
    if !purged.left.is_empty() {
        terminal::page(section("Left for you to keep or delete", left));
    }
    Ok(())
}

fn text(workspace: &Workspace, found: &Belongings, manual: Option<String>) -> String {
    let place = |path: &std::path::Path| screen::screen().path(&path.to_string_lossy());
    let mut going = vec!["the hooks; your own are put back as they were".to_owned()];
    going.extend(found.worktrees.iter().map(|(worktree, has_work)| {
        let remark = if *has_work { ", once its uncommitted work is saved" } else { "" };
        format!("the worktree {}{remark}", place(&worktree.path))
    }));
    going.extend(found.branches.iter().map(|branch| format!("the branch {branch}")));
    going.extend((found.refs > 0).then(|| {
        let (tasks, refs) = (count(found.tasks, "task"), count(found.refs, "ref"));
        format!("the records of {tasks} ({refs}), once they are copied to one file")
    }));
    going.extend(found.folders.iter().map(|folder| format!("the folder {}", place(folder))));
    going.extend(manual);

    let unmerged = |branch| format!("the branch {branch}, whose work is neither merged nor pushed");
    let mut staying = Vec::from_iter(found.staying_branches.iter().map(unmerged));
    let files = [project::PATH, INCLUDE_FILE].into_iter();
    let files = files.filter(|file| workspace.directory().join(file).exists());
    staying.extend(files.map(|file| format!("{file}, which is part of your project")));
    staying.push(
        "work that was saved earlier, your git config, and all that is on a remote".to_owned(),
    );
    let list =
        |heading, items: Vec<String>| section(heading, items.iter().map(|it| format!("- {it}")));
    format!("{}{}", list("This removes", going).trim_start(), list("This stays", staying))
}
