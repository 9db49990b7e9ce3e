//! Takes in the commits that a person has added to the task's branch on a remote.

use super::steps::merge::Merger;
use crate::agent::dispatch::Session;
use crate::agent::places::clean_task_worktree;
use crate::error::{Explain, Result};
use crate::hint::Verb;
use crate::model::id::ObjectId;
use crate::model::id::refs::tracking_ref;
use crate::model::next::State;
use crate::model::record::Event;
use crate::model::task::Task;
use crate::model::text::{count, excerpt};
use crate::store::locks::Slot;
use crate::view::spelling::spell;
use crate::workspace::Replacing;

/// Asks no remote about a branch that was never pushed. One that is out of reach stops nothing.
pub fn adopt(session: &Session) -> Result<()> {
    let (workspace, task) = (session.workspace, session.task()?);
    let repo = &workspace.repo;
    let Some((remote, tip)) = remote_tip(session, &task)? else { return Ok(()) };
    let Some(head) = workspace.head(&task)? else { return Ok(()) };
    if workspace.replacing(&task, &tip, &head)? != Replacing::Unseen
        || workspace.next_when_idle(&task)?.state.is_over()
    {
        return Ok(());
    }
    let lock = workspace.store.locks().take(&task.name, Slot::Task)?;
    let worktree = clean_task_worktree(session, &task)?;
    let name = format!("{remote}/{}", task.branch());
    // Rebased on the host, with nothing new here: a merge would have each commit twice.
    if task.delivery().last_handoff(None).is_some_and(|last| last.head == head)
        && !repo.reaches(&tip, &head)?
    {
        worktree.reset_to(task.branch(), &tip)?;
        workspace.store.append(&task.name, Event::Integrated { stages: Vec::new(), head: tip })?;
        session
            .notify(format!("Adopted {name}, which was rewritten there; it was {}.", head.short()));
        return Ok(());
    }
    // What was pushed as a squash, or before a rebase, is here already under other ids. Saying so
    // leaves only the person's commits to be merged.
    if let Some(pushed) = task.delivery().last_handoff(None).map(|handoff| &handoff.value.head)
        && repo.reaches(&tip, pushed)?
        && !repo.reaches(&head, pushed)?
        && workspace.replacing(&task, pushed, &head)? == Replacing::LosesNothing
    {
        let message = format!("Merge what was handed off into {}", task.branch());
        let merge =
            repo.trees().compose_commit(&repo.tree_of(&head)?, &[&head, pushed], &message)?;
        worktree.combining().fast_forward(&merge)?;
    }
    let added = count(repo.commits_between(&worktree.head()?, &tip)?.len(), "commit");
    Merger { session, task: &task, worktree: &worktree, lock: &lock }.merge(&tip, &name)?;
    let adopted = Event::Integrated { stages: Vec::new(), head: worktree.head()? };
    workspace.store.append(&task.name, adopted)?;
    session.notify(format!("Adopted {added} from {name}."));
    Ok(())
}

fn remote_tip(session: &Session, task: &Task) -> Result<Option<(String, ObjectId)>> {
    let repo = &session.workspace.repo;
    let tracks = |remote: &String| {
        let tracking = repo.reference(&tracking_ref(remote, task.branch()));
        tracking.is_ok_and(|tip| tip.is_some())
    };
    let is_pushed =
        task.delivery().last_handoff(None).is_some() || repo.remotes().names()?.iter().any(tracks);
    if !is_pushed || task.is_closed() {
        return Ok(None);
    }
    let Some(remote) = session.workspace.remote_of(task)? else { return Ok(None) };
    match repo.remotes().fetch_pushed(&remote, task.branch()) {
        Ok(mut fetched) => {
            // The branch may have taken in a newer target, whose commits are not the task's.
            session.workspace.fetch_target(task).ok();
            let tip = fetched.tips.remove(task.branch());
            if tip.is_none() && session.workspace.next_when_idle(task)?.state == State::HandedOff {
                session.notify(format!(
                    "{remote} no longer has {}, and the target lacks this version of it. \
                     If it was merged with changes, or dropped: {}",
                    task.branch(),
                    spell(&task.to(Verb::Close))
                ));
            }
            Ok(tip.map(|tip| (remote, tip)))
        }
        Err(error) => {
            let reason = excerpt(&error.message(), 200);
            session.notify(format!("Going on without new commits: {reason}"));
            Ok(None)
        }
    }
}
