//! Several tasks in one command: which ones are meant, and whose turn it is.

use std::collections::{HashMap, HashSet};
use std::sync::mpsc;
use std::time::Duration;

use itertools::Itertools;

use super::detach;
use super::update::update;
use crate::agent::dispatch::{Observer, Pool};
use crate::error::{Error, Explain, Result, refused};
use crate::gate::caller::refuse_worker;
use crate::hint::Verb;
use crate::model::id::TaskName;
use crate::model::next::overview::Overview;
use crate::model::next::schedule::{Schedulable, Scheduled, waves};
use crate::model::next::{Next, State};
use crate::model::phase::Phase;
use crate::model::task::Task;
use crate::sys::process::interrupt;
use crate::workspace::Workspace;

/// How soon a queue sees that one of its tasks is to stop.
const GLANCE: Duration = Duration::from_millis(100);

/// The tasks that a command is for, in the order of the schedule.
#[derive(Default)]
pub struct Chosen {
    pub tasks: Vec<Task>,
    /// Those that only other people have worked on, and that were not named.
    pub foreign: Vec<TaskName>,
    pub unreadable: Vec<Error>,
}

/// Where a task stands, and what stopped the queue's work on it.
pub struct Stand {
    pub task: Task,
    pub next: Next,
    pub failure: Option<Error>,
}

/// How far a queue has come.
pub struct Tally {
    pub waiting: usize,
    pub running: usize,
    pub ended: usize,
}

/// The tasks that `words` name, and the person's own open ones in the groups that they name.
/// No words mean all groups.
pub fn choose(workspace: &Workspace, words: &[String]) -> Result<Chosen> {
    let (mut groups, mut named) = (Vec::new(), Vec::new());
    for word in words {
        match workspace.group_name(word)? {
            Some(group) => groups.push(group),
            None => named.push(workspace.task_name(word)?),
        }
    }
    let mut all = workspace.overviews()?;
    all.sort_by_key(Overview::precedence);
    let mut chosen = Chosen::default();
    for Overview { name, state, phase, reviewed, .. } in all {
        let is_named = named.contains(&name);
        // A plain run would take an analysis or a discussion on to a plan, which nobody asked for.
        let is_aside = phase.is_some_and(Phase::is_side_track) && state != State::Ready;
        // No run has work in a review, but one that is verified can be handed off.
        let is_aside = is_aside || (reviewed.is_some() && state != State::Verified);
        let is_open = !is_aside && !state.is_over() && state != State::HandedOff;
        let is_within = words.is_empty() || groups.iter().any(|group| group == name.group());
        if is_named || (is_open && is_within) {
            match workspace.store.load(&name) {
                Ok(task) if is_named || workspace.is_own(&task) => chosen.tasks.push(task),
                Ok(_) => chosen.foreign.push(name),
                Err(error) if is_named => return Err(error),
                Err(error) => chosen.unreadable.push(error),
            }
        }
    }
    let places: HashMap<_, _> =
        schedule(&chosen.tasks).into_iter().map(|it| it.name).zip(0..).collect();
    chosen.tasks.sort_by_key(|task| places[&task.name]);
    Ok(chosen)
}

fn schedule<'a>(tasks: impl IntoIterator<Item = &'a Task>) -> Vec<Scheduled> {
    waves(&tasks.into_iter().map(Schedulable::of).collect_vec())
}

/// Those of `tasks` for which a run has something to do, and which nobody else has taken.
pub fn due<'a>(workspace: &Workspace, tasks: &'a [Task]) -> Vec<&'a Task> {
    let taken = workspace.store.locks().taken();
    // A fault in finding out comes up again in the task's run, and is told of there.
    let has_work = |task: &Task| workspace.next(task).map_or(true, |next| next.work.is_some());
    tasks.iter().filter(|task| !taken.contains(&task.name) && has_work(task)).collect()
}

/// Gives each task one `run`, as soon as those before it in the schedule have had theirs. One
/// that fails holds up only the tasks that are stacked on it.
pub fn work(
    workspace: &Workspace,
    tasks: &[&Task],
    pool: &Pool,
    run: impl Fn(&Task, &Pool) -> Result<()> + Sync,
    tell: impl Fn(Tally),
) -> Result<()> {
    refuse_worker("a worker may not start a run")?;
    interrupt::install()?;
    let mut names = tasks.iter().map(|task| task.name.clone()).collect_vec();
    let lock = workspace.store.locks().enqueue(&mut names)?;
    let mut waiting = schedule(tasks.iter().copied().filter(|task| names.contains(&task.name)));
    let pools: HashMap<_, _> = names.iter().map(|name| (name, pool.for_one_task())).collect();
    let take_turn = |name: &TaskName| {
        let start = || {
            let pool = &pools[name];
            let task = workspace.store.load(name)?;
            pool.require_room().and_then(|()| require_parent(workspace, &task))?;
            run(&task, pool)
        };
        detach::record_ending(workspace, name, &start()).and(lock.release(name))
    };
    // While one task commits or runs its checks, another can use its turn at a call.
    let most_tasks = pool.limits.jobs.saturating_add(pool.limits.jobs / 2);
    let (finished, endings) = mpsc::channel();
    let (mut ended, mut running, mut outcome) = (HashSet::new(), 0, Ok(()));
    std::thread::scope(|scope| {
        loop {
            let stopped = lock.asked_to_stop();
            stopped.iter().filter_map(|name| pools.get(name)).for_each(Pool::interrupt);
            // Their turn ends as it begins.
            for slot in waiting.extract_if(.., |slot| stopped.contains(&slot.name)) {
                outcome = outcome.and(take_turn(&slot.name));
                ended.insert(slot.name);
            }
            let is_free = |slot: &mut Scheduled| slot.follows.iter().all(|it| ended.contains(it));
            for slot in waiting.extract_if(.., is_free).take(most_tasks - running) {
                let (finished, take_turn) = (finished.clone(), &take_turn);
                scope.spawn(move || {
                    let ending = take_turn(&slot.name);
                    finished.send((slot.name, ending)).ok();
                });
                running += 1;
            }
            tell(Tally { waiting: waiting.len(), running, ended: ended.len() });
            if running == 0 {
                return outcome;
            }
            let Ok((name, ending)) = endings.recv_timeout(GLANCE) else { continue };
            outcome = outcome.and(ending);
            ended.insert(name);
            running -= 1;
        }
    })
}

/// A stacked task is planned and built on its parent's code, so that must be there first.
fn require_parent(workspace: &Workspace, task: &Task) -> Result<()> {
    let Some(parent) = task.progress().stacked_on() else { return Ok(()) };
    match workspace.overview(parent)?.state.lets_others_go_on() {
        true => Ok(()),
        false => Err(refused!("it waits for {parent}, on which it is stacked")
            .hint(task.to(Verb::Run).lead("or run it all the same"))),
    }
}

/// Moves a stacked task that has no code yet onto its parent's newest commit.
pub fn follow_parent(workspace: &Workspace, task: &Task, observer: Observer) -> Result<Task> {
    let has_begun = task.stages().iter().any(|stage| stage.opening.is_some());
    if let Some(parent) = task.progress().stacked_on().filter(|_| !has_begun)
        && workspace.head(task)?.as_ref() == Some(task.base())
        && let Some(head) = workspace.head(&workspace.store.load(parent)?)?
        && !workspace.repo.reaches(task.base(), &head)?
    {
        update(workspace, task, false, observer)?;
    }
    workspace.store.load(&task.name)
}

impl Stand {
    pub fn of(workspace: &Workspace, name: &TaskName) -> Result<Self> {
        let task = workspace.store.load(name)?;
        let next = workspace.next(&task)?;
        let mut stand = Self { task, next, failure: None };
        if stand.next.work.is_some() {
            stand.failure = detach::ending(workspace, name);
        }
        Ok(stand)
    }

    pub fn needs_person(&self) -> bool {
        self.next.state.waits_for_person() && self.next.state != State::Verified
    }
}
