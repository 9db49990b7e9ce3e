//! One answer from one seat: out of the journal, or by a call with its retries and fallback.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use serde_json::Value;

use super::progress::in_words;
use super::roster::fallback;
use super::run::Rendered;
use super::{Ask, Run, interrupted};
use crate::agent::mcp;
use crate::agent::provider::{Fault, FaultKind, McpLink, Provider, Request};
use crate::error::{Error, Result};
use crate::model::id::{Digest, ObjectId};
use crate::model::record::manifest::{Call, CallStatus, Usage};
use crate::model::record::review::Submission;
use crate::model::roster::worker::{Role, Worker};
use crate::model::task::review::steers_agents;
use crate::model::text::{dollars, excerpt, secret};
use crate::store::journal::Finished;
use crate::sys::process::interrupt;
use crate::sys::sandbox::Policy;
use crate::worktree::room::{COPIES, ROOMS, Room, kept_checkouts};
use crate::worktree::{REFLOG_MARK, Workplace, Worktree};

/// The pauses before each retry of a passing fault. The CLI has made retries of its own by then.
const RETRIES: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_secs(1))
    .with_factor(5.0)
    .with_max_times(2);
const QUOTA_WAITS: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_secs(5))
    .with_max_delay(Duration::from_secs(900))
    .without_max_times();

/// All that a call needs, whoever takes it.
struct CallOrder<'a> {
    ask: &'a Ask<'a>,
    prompt: String,
    schema: &'a Value,
}

type Tried = std::result::Result<(Call, String), Fault>;

impl Run<'_> {
    /// The answer, and its key in the journal. Once the seat is `replaced`, its fallback gives it.
    pub(super) fn answer(
        &self,
        ask: &Ask,
        schema: &Value,
        repair: usize,
        replaced: bool,
    ) -> Result<(Digest, Finished)> {
        let ask = &self.with_directives_so_far(ask)?;
        let ask =
            &Ask { data: ask.data.clone().with("mcpServers", self.server_names()), ..ask.clone() };
        let order = CallOrder { ask, prompt: ask.data.render(ask.job, self.phase)?, schema };
        let workspace = self.session.workspace;
        let tree = workspace.repo.tree_of(&ask.commits[0])?;
        let (seat, generation) = (ask.seat, self.task.setup().generation);
        let key = Digest::of_value(&(
            &seat.worker,
            &seat.name,
            ask.role,
            generation,
            ask.attempt,
            repair,
            &order.prompt,
            schema,
            tree,
        ));
        if let Some(mut finished) = workspace.store.journal().recall(&self.task.name, &key)? {
            finished.call.reused = true;
            self.reuse(ask, &finished)?;
            return Ok((key, finished));
        }
        if self.only_renders {
            return Err(self.render(&order)?);
        }
        self.session.task()?.refuse_if_closed().inspect_err(|it| self.session.meter.halt(it))?;
        let (call, answer) = self.call_with_fallback(&order, replaced)?;
        let left = self.worktree.filter(|_| ask.role == Role::Executor);
        let left = left.map(Worktree::snapshot).transpose()?;
        let finished = Finished { call, answer, left };
        workspace.store.journal().remember(&self.task.name, &key, &finished)?;
        Ok((key, finished))
    }

    fn reuse(&self, ask: &Ask, finished: &Finished) -> Result<()> {
        // A worktree that was lost since gets the executor's edits back.
        if let (Some(left), Some(worktree)) = (&finished.left, self.worktree)
            && worktree.changes()?.is_empty()
        {
            worktree.restore(left)?;
        }
        self.begin(&ask.seat.name, &ask.role.to_string()).end(true, "reused", None);
        self.calls.list(finished.call.clone())
    }

    /// Shows the call. The error ends the phase, whose further prompts hang on the answer.
    fn render(&self, order: &CallOrder) -> Result<Error> {
        let Ask { seat, role, .. } = *order.ask;
        let provider = Provider::named(&seat.worker.provider, &self.session.workspace.settings)?;
        let scratch = self.session.workspace.store.local.output(&self.task.name, "call");
        let command_line =
            self.with_request(order, &seat.worker, &scratch, (None, None), &[], |request| {
                provider.command_line(request)
            });
        self.calls.rendered.lock().push(super::RenderedCall {
            seat: seat.name.clone(),
            role: role.to_string(),
            command_line,
            prompt: order.prompt.clone(),
        });
        Ok(Rendered.into())
    }

    fn call_with_fallback(&self, order: &CallOrder, replaced: bool) -> Result<(Call, String)> {
        let seat = order.ask.seat;
        let mut tried = match replaced {
            true => Err(Fault::new(FaultKind::Other, "it gave no valid answer")),
            false => self.call_with_retries(order, &seat.worker)?,
        };
        let mut stand_in = None;
        if let Err(fault) = &tried
            && !matches!(fault.kind, FaultKind::Interrupted | FaultKind::Model)
            && let Some(worker) = fallback(&seat.worker, &self.session.workspace.settings)?
        {
            let name = &seat.name;
            self.session.notify(format!("{name} failed, so its fallback {worker} takes the call"));
            tried = self.call_with_retries(order, &worker)?;
            stand_in = Some(worker);
        }
        tried.map_err(|fault| self.failure(order.ask, stand_in.as_ref(), fault))
    }

    fn call_with_retries(&self, order: &CallOrder, worker: &Worker) -> Result<Tried> {
        let provider = &Provider::named(&worker.provider, &self.session.workspace.settings)?;
        let (mut retries, mut quota_waits) = (RETRIES.build(), QUOTA_WAITS.build());
        loop {
            let tried = self.call_once(order, provider, worker)?;
            let pause = match tried.as_ref().map_err(|fault| &fault.kind) {
                Err(FaultKind::Passing) => retries.next(),
                Err(FaultKind::Quota) if self.session.meter.limits.wait_for_quota => {
                    quota_waits.next().inspect(|&wait| {
                        let (who, wait) = (&worker.provider, humantime::format_duration(wait));
                        self.session
                            .notify(format!("{who} is out of quota; trying again in {wait}"));
                    })
                }
                _ => None,
            };
            match pause {
                None => return Ok(tried),
                Some(pause) if !interrupt::sleep_unless(&self.session.cancellation(), pause) => {
                    return Err(interrupted());
                }
                Some(_) => {}
            }
        }
    }

    fn call_once(&self, order: &CallOrder, provider: &Provider, worker: &Worker) -> Result<Tried> {
        let Ask { seat, role, .. } = *order.ask;
        let servers = self.servers().inspect_err(|it| self.session.meter.halt(it))?;
        let seen = &order.ask.commits[0];
        let needs_copy = role.has_a_copy() || *seen != self.commit || self.worktree.is_none();
        let copy = needs_copy.then(|| self.copy_of(seen)).transpose()?;
        let place = copy.as_ref().map(Room::place).or(self.worktree.map(Worktree::place));
        let directory = place.as_ref().map_or(&*self.directory, |place| place.path);
        let sandbox = self.session.workspace.sandbox(provider.runner(), directory);
        let sandbox = sandbox.inspect_err(|it| self.session.meter.halt(it))?;
        let policy = sandbox.as_ref().map(|sandbox| &sandbox.policy);
        let (id, scratch) =
            self.session.workspace.store.local.new_output(&self.task.name, "call")?;
        let mut call = Call {
            id,
            seat: seat.name.clone(),
            role,
            provider: worker.provider.clone(),
            fallback_for: (*worker != seat.worker).then(|| seat.worker.provider.clone()),
            model: worker.model.clone(),
            model_reported: None,
            model_swapped: false,
            prompt: Digest::of(&order.prompt),
            status: CallStatus::NotRun,
            error: None,
            reused: false,
            started: chrono::Utc::now(),
            millis: 0,
            tokens: None,
            cost_usd: None,
            estimated_usd: None,
        };
        // A command of the user's may edit without a word, and then fail as if it were turned away.
        let watched = self.worktree.filter(|_| role == Role::Executor && provider.is_custom());
        let files = || watched.and_then(|worktree| worktree.snapshot().ok());
        let files_before = files();
        let admitted = provider.require_installed().and_then(|()| self.session.meter.admit());
        let ticket = admitted.or_else(|error| self.calls.list(call.clone()).and(Err(error)))?;
        fs_err::create_dir(&scratch)?;
        let activity = self.begin(&seat.name, &role.to_string());
        call.started = chrono::Utc::now();
        // This stands if the tool is killed meanwhile: the call was made, at a cost unknown.
        let error = Some("the run ended before the call did".to_owned());
        let estimated_usd = Some(provider.estimate(None, Duration::ZERO, false));
        self.calls.list(Call {
            status: CallStatus::Error,
            error,
            estimated_usd,
            ..call.clone()
        })?;
        let keep = |server: &str, text: &str| self.keep_result(server, text);
        let mut reply = mcp::serving(&servers, policy, &keep, |policy, links| {
            self.with_request(order, worker, &scratch, (place.as_ref(), policy), links, |request| {
                provider.call(request, &|text| activity.doing(&in_words(text, directory)))
            })
        })?;
        if let Err(fault) = &mut reply.answer {
            fault.message = excerpt(&secret::mask(&fault.message), 400);
        }
        if role == Role::Executor && !reply.denied_edits.is_empty() {
            let paths = secret::mask(&reply.denied_edits.join(", ")).to_string();
            let cli = &worker.provider;
            self.session.notify(format!("{cli}'s own rules did not let it change {paths}"));
        }
        call.status = match reply.answer.as_ref().map_err(|fault| &fault.kind) {
            Ok(_) => CallStatus::Completed,
            Err(FaultKind::Timeout) => CallStatus::Timeout,
            Err(_) => CallStatus::Error,
        };
        call.error = reply.answer.as_ref().err().map(|fault| fault.message.clone());
        (call.model_reported, call.model_swapped) = (reply.model_reported, reply.model_swapped);
        (call.millis, call.tokens, call.cost_usd) =
            (activity.millis(), reply.tokens, reply.cost_usd);
        call.estimated_usd = reply.estimated_usd;
        if call.cost_usd.or(call.estimated_usd).is_none() && files() != files_before {
            call.estimated_usd = estimated_usd;
        }
        let usage = Usage::of([&call]);
        if ticket.charge(usage) {
            self.session.notify(format!(
                "the cost of {} is unknown, so the budget counts an estimate: {} for this call",
                worker.provider,
                dollars(usage.counted())
            ));
        }
        let outcome = call.error.as_deref().unwrap_or("answered");
        activity.end(call.error.is_none(), outcome, Some(usage));
        self.calls.list(call.clone())?;
        if let Ok(answer) = &reply.answer {
            fs_err::write(scratch.join("answer"), answer)?;
        }
        Ok(reply.answer.map(|answer| (call, answer)))
    }

    /// It holds the commit and the included files, and nothing that a person or a command has left.
    fn copy_of(&self, commit: &ObjectId) -> Result<Room<'_>> {
        let workspace = self.session.workspace;
        let pool = workspace.worktrees_root()?.join(COPIES);
        let commit = self.with_trusted_guides(commit)?;
        let mut copy = Room::open(&workspace.repo, &pool, self.task.branch(), &commit)?;
        workspace.furnish(&mut copy, &[]).map(|()| copy)
    }

    /// Where checkouts are large enough to be kept, makes the verifiers' copies ahead of their calls.
    pub fn prepare_copies(&self) -> Result<()> {
        let root = self.session.workspace.worktrees_root()?;
        let verifiers = self.session.roster.verifiers(self.task.route())?;
        let is_large = kept_checkouts(&root.join(ROOMS)) > 0;
        if is_large && kept_checkouts(&root.join(COPIES)) < verifiers.len() {
            // Held together, so that each takes a slot of its own.
            verifiers.iter().map(|_| self.copy_of(&self.commit)).collect::<Result<Vec<_>>>()?;
        }
        Ok(())
    }

    /// In a review, agents' notes and settings are the target's. The diff shows what became of them.
    fn with_trusted_guides(&self, commit: &ObjectId) -> Result<ObjectId> {
        let Some(Submission { base, .. }) = self.task.submission() else {
            return Ok(commit.clone());
        };
        let trees = self.session.workspace.repo.trees();
        let changed = trees.changed_paths(base, commit)?;
        let guides = changed.iter().filter(|path| steers_agents(path));
        match Vec::from_iter(guides.map(|path| (path.as_path(), None)))[..] {
            [] => Ok(commit.clone()),
            ref guides => trees.overlay(commit, base, guides),
        }
    }

    fn with_request<T>(
        &self,
        order: &CallOrder,
        worker: &Worker,
        scratch: &std::path::Path,
        (place, policy): (Option<&Workplace>, Option<&Policy>),
        servers: &[McpLink],
        use_it: impl FnOnce(&Request) -> T,
    ) -> T {
        let mut env = self.environment();
        let workspace = self.session.workspace;
        env.extend(place.map(|place| ("OKSTRA_PORT".to_owned(), place.port.to_string())));
        // These lead to files that an agent wrote, which a wrapper must not load.
        if let Some(place) = place.filter(|_| workspace.settings.wrapper.is_none()) {
            env.extend(place.own_environment(&workspace.repo).unwrap_or_default());
        }
        env.push((REFLOG_MARK.0.to_owned(), REFLOG_MARK.1.to_owned()));
        use_it(&Request {
            role: order.ask.role,
            model: worker.model.as_deref(),
            prompt: &order.prompt,
            schema: order.schema,
            input: &order.ask.data.to_value(),
            directory: place.map_or(&self.directory, |place| place.path),
            scratch,
            readable: &Vec::from_iter(Some(self.attachments()).filter(|folder| folder.exists())),
            env: &env,
            timeout: self.session.timeout,
            lock: self.lock,
            cancel: self.cancel.as_ref(),
            policy,
            servers,
        })
    }
}
