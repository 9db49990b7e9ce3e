//! Tasks that are pinned to a revision. Each end of a link is read anew, and neither is cached.

use std::path::Path;

use serde::Serialize;

use super::Table;
use super::publish::revision;
use crate::commands::decide::new::{Created, NewTask, create};
use crate::error::{Explain, Result, bad_input};
use crate::hint::{Hint, Verb};
use crate::input::file::Input;
use crate::model::discussion::{Difference, Discussion, Link, LinkState};
use crate::model::id::TaskName;
use crate::model::record::discussion::{Edition, Pin, Place, Step};
use crate::model::task::Task;
use crate::sys::git::Repo;
use crate::workspace::Workspace;

/// How a follow-up task compares with its discussion. An unset field means "unknown".
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Standing {
    pub follow_up: Place,
    pub state: LinkState,
    pub pinned: Option<Edition>,
    pub newest: Option<Edition>,
    pub differences: Option<Vec<Difference>>,
    /// The titles of its plan's stages that cover a requirement which differs.
    pub stages: Option<Vec<String>>,
    /// Why it is unknown.
    pub problem: Option<String>,
}

/// The task's own link, if it is a follow-up, and those of its discussion's follow-ups.
pub fn standings(workspace: &Workspace, task: &Task) -> Result<Vec<Standing>> {
    let own = Link::of(task).map(|_| Place { task: task.name.clone(), root: None });
    let others = match Discussion::of(task) {
        Err(error) if own.is_none() => return Err(error),
        discussion => discussion.map(|discussion| discussion.follow_ups).unwrap_or_default(),
    };
    let own = own.map(|place| standing(workspace, place, None));
    let others = others.into_iter().map(|place| standing(workspace, place, Some(task)));
    Ok(own.into_iter().chain(others).collect())
}

/// `source` is the discussion's task, if that is at hand.
fn standing(workspace: &Workspace, follow_up: Place, source: Option<&Task>) -> Standing {
    let mut standing = Standing {
        follow_up,
        state: LinkState::Unknown,
        pinned: None,
        newest: None,
        differences: None,
        stages: None,
        problem: None,
    };
    standing.problem = standing.read(workspace, source).err().map(|error| error.message());
    standing
}

impl Standing {
    fn read(&mut self, workspace: &Workspace, source: Option<&Task>) -> Result<()> {
        let task = at(workspace, &self.follow_up, |_, task| Ok(task.clone()))?;
        let link = link_of(&task)?;
        self.pinned = Some(link.pin.revision.clone());
        let compare = |there: &Workspace, source: &Task| {
            let newest = newest_after(source, &link)?;
            let [old, new] =
                [&link.pin.revision, &newest].map(|each| revision(there, &source.name, each));
            Ok((newest, old?.differences(&new?, &task.name)))
        };
        let (newest, differences) = match source {
            Some(source) => compare(workspace, source),
            None => at(workspace, &link.pin.discussion, compare),
        }?;
        let changed: Vec<_> = differences.iter().filter_map(Difference::requirement).collect();
        let stages = task.proposal().into_iter().flat_map(|proposal| &proposal.value.plan.stages);
        let touched = stages.filter(|stage| stage.covers.iter().any(|id| changed.contains(id)));
        self.stages = Some(touched.map(|stage| stage.title.clone()).collect());
        self.state = link.state(Some(&newest));
        (self.newest, self.differences) = (Some(newest), Some(differences));
        Ok(())
    }
}

impl Place {
    /// `git okstra <verb> <task>`, ready to paste in the repository that names this place.
    pub fn to(&self, verb: Verb) -> Hint {
        verb.on(&self.task).edit(|action| action.repository.clone_from(&self.root))
    }
}

impl Table<'_> {
    /// Makes the task `name`, unless it exists and follows from this discussion already.
    pub fn follow_up(
        &mut self,
        name: &TaskName,
        wanted: Option<&str>,
        root: Option<&Path>,
    ) -> Result<(Place, Created)> {
        let here = self.workspace;
        let edition = self.discussion()?.edition(&self.task, wanted)?.clone();
        let other = root.map(|root| open(here, root)).transpose()?;
        let other = other.filter(|other| other.repo.common_dir() != here.repo.common_dir());
        let there = other.as_ref().unwrap_or(here);
        let place = |task: &TaskName, workspace: &Workspace| Place {
            task: task.clone(),
            root: other.is_some().then(|| workspace.directory().to_string_lossy().into_owned()),
        };
        let pin = Pin { discussion: place(&self.task.name, here), revision: edition };
        let made = there.store.load(name).ok().filter(|task| {
            Link::of(task).is_some_and(|link| link.pin.discussion == pin.discussion)
        });
        let created = match made {
            Some(task) => Created { task, notices: Vec::new() },
            None => {
                let text = revision(here, &self.task.name, &pin.revision)?.brief(name)?;
                let new = NewTask {
                    related: Vec::from_iter(other.is_none().then(|| self.task.name.clone())),
                    allow_secret: self.decider.allow_secret,
                    more: vec![Step::Pinned(pin).event(Some(self.decider.channel()))],
                    ..NewTask::new(name.clone(), Input::from_bytes(text, "the follow-up's brief")?)
                };
                create(there, new)?
            }
        };
        let place = place(name, there);
        self.task = here.store.update(&self.task.name, |task| {
            let is_new = !Discussion::of(task)?.follow_ups.contains(&place);
            Ok(is_new.then(|| Step::FollowedUp(place.clone()).event(None)))
        })?;
        Ok((place, created))
    }
}

pub(super) fn link_of(task: &Task) -> Result<Link> {
    Link::of(task).ok_or_else(|| {
        bad_input!("{} follows from no discussion", task.name).hint(task.to(Verb::DiscussLinks))
    })
}

/// The newest revision of `source`, which must be the discussion that the link was made to.
pub(super) fn newest_after(source: &Task, link: &Link) -> Result<Edition> {
    let discussion = Discussion::of(source)?;
    discussion.edition(source, Some(link.pin.revision.digest.as_str()))?;
    discussion.edition(source, None).cloned()
}

pub(super) fn at<T>(
    here: &Workspace,
    place: &Place,
    read: impl FnOnce(&Workspace, &Task) -> Result<T>,
) -> Result<T> {
    let other = place.root.as_ref().map(|root| open(here, Path::new(root))).transpose()?;
    let there = other.as_ref().unwrap_or(here);
    read(there, &there.store.load(&place.task)?)
}

fn open(here: &Workspace, root: &Path) -> Result<Workspace> {
    let repo = Repo::open(root).map_err(|error| bad_input!(error))?;
    Workspace::of(repo, here.terminal)
}
