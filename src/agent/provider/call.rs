//! One attempt at one call, for any provider.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::Write;
use std::ops::ControlFlow;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use itertools::Itertools;
use tempfile::TempPath;

use super::acp::Conversation;
use super::adapter::{Launch, SCHEMA_FILE, StreamEvent};
use super::home::with_logins;
use super::transcript::Transcript;
use super::{Fault, FaultKind, Provider, Reply, Request, link, prompt};
use crate::error::{Context, Result};
use crate::model::text::{excerpt, shell_word};
use crate::sys::process::{ClippedLog, Ending, PipeIn, Stream, Supervised};
use crate::sys::sandbox::Policy;

const PROMPT_FILE: &str = "prompt.md";
const INPUT_FILE: &str = "input.json";
const KEPT_AT_EACH_END: usize = 2 * 1024 * 1024;
const ACTIVITY_COLUMNS: usize = 100;

/// For a CLI to start and say a first word. `npx` may have to download it, and a busy machine alone
/// can hold it up for half a minute.
pub(super) const GREETING_TIME: Duration = Duration::from_secs(120);

/// When Claude Code is what started the tool, these would tie a worker to that session.
const HOST_SESSION_VARIABLES: [&str; 8] = [
    "CLAUDECODE",
    "CLAUDE_PID",
    "CLAUDE_EFFORT",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CODE_CHILD_SESSION",
    "CLAUDE_CODE_MESSAGING_SOCKET",
    "CLAUDE_CODE_MESSAGING_TOKEN",
];

impl Provider {
    /// What [`call`](Self::call) would start, as shell text.
    pub fn command_line(&self, request: &Request) -> String {
        let quoted = |word: &OsStr| shell_word(&word.to_string_lossy()).into_owned();
        let policy = self.sandbox.enabled.then(Policy::default);
        let (words, launch) = self.launch(&Request { policy: policy.as_ref(), ..*request });
        // Pasted into a shell, such a line would start the CLI with nothing to hold it in.
        let lead =
            if self.sandbox.enabled && !self.is_custom() { "# in the sandbox: " } else { "" };
        let env = launch.env.iter().map(|(name, value)| format!("{name}={}", shell_word(value)));
        let words = env.chain(self.wrapper.clone()).chain(words.iter().map(|word| quoted(word)));
        let prompt = request.scratch.join(PROMPT_FILE);
        if self.speaks_acp() {
            return format!("# over ACP: {}", words.format(" "));
        }
        format!("{lead}{} < {}", words.format(" "), quoted(prompt.as_os_str()))
    }

    /// One attempt. An `Err` is the tool's own trouble; the worker's is in the reply.
    pub fn call(&self, request: &Request, progress: &(dyn Fn(&str) + Sync)) -> Result<Reply> {
        let Request { role, directory, .. } = *request;
        let (policy, mut homes) =
            self.confine(request.policy, role, self.model(request), directory)?;
        if let Err(fault) = self.require_commands(role, directory, policy.as_ref())? {
            let (model_reported, model_swapped, tokens, denied_edits) = Default::default();
            let (answer, cost_usd) = (Err(self.with_fix(request, fault)), Some(0.0));
            return Ok(Reply {
                answer,
                model_reported,
                model_swapped,
                tokens,
                cost_usd,
                estimated_usd: None,
                denied_edits,
            });
        }
        let request = Request { policy: policy.as_ref(), ..*request };
        with_logins(&mut homes, || self.run(&request, progress))
    }

    fn run(&self, request: &Request, progress: &(dyn Fn(&str) + Sync)) -> Result<Reply> {
        let (words, launch) = self.launch(request);
        let file = |name| request.scratch.join(name);
        let (own, tmp) = (self.worker_variables(request), launch.tmp_variables());
        let env = [request.env, &launch.env, &own, &tmp].concat();
        write_private(&file(PROMPT_FILE), &launch.stdin)?;
        write_private(&file(SCHEMA_FILE), &request.schema.to_string())?;
        write_private(&file(INPUT_FILE), &request.input.to_string())?;
        let mut removed_afterwards = Vec::new();
        for (path, content) in launch.files {
            write_private(&path, &content)?;
            removed_afterwards.push(TempPath::try_from_path(path)?);
        }

        let prompt = file(PROMPT_FILE);
        let child = Supervised {
            words: &words,
            wrapper: self.wrapper.as_deref(),
            policy: request.policy,
            directory: request.directory,
            env: &env,
            unset: &HOST_SESSION_VARIABLES,
            stdin: Some(&prompt),
            merge_outputs: false,
            timeout: request.timeout,
            lock: request.lock,
            cancel: request.cancel,
        };
        let mut stdout = ClippedLog::create(&file("stdout"), KEPT_AT_EACH_END)?;
        let mut stderr = ClippedLog::create(&file("stderr"), KEPT_AT_EACH_END)?;
        let root = format!("{}/", request.directory.display());
        let progress = |text: &str| progress(&excerpt(&text.replace(&root, ""), ACTIVITY_COLUMNS));
        let mut take = |transcript: &mut Transcript, stream, bytes: &[u8]| match stream {
            Stream::Stdout => stdout.append(bytes).map(|()| transcript.stdout(bytes, &progress)),
            Stream::Stderr => {
                transcript.stderr(bytes);
                stderr.append(bytes).map(ControlFlow::Continue)
            }
        };
        let (start, mut transcript) = (Instant::now(), self.transcript());
        let ending = if self.speaks_acp() {
            // A command that names the variable chooses the model by itself.
            let chooses = words.iter().any(|word| word.to_string_lossy().contains("OKSTRA_MODEL"));
            let model = self.model(request).filter(|_| !chooses);
            transcript.converse(Conversation::new(request, &launch.stdin, model));
            talk(child, &mut transcript, &mut take)?
        } else {
            child.run(&mut |stream, bytes| take(&mut transcript, stream, bytes))?
        };
        stdout.finish()?;
        stderr.finish()?;

        if let Some((adapter, policy)) = self.adapter.zip(request.policy) {
            transcript.extend((adapter.left_in_home)(policy));
        }
        let (effort, reply) = transcript.end(ending);
        let answer = reply.answer.map_err(|fault| self.with_fix(request, fault));
        Ok(self.priced(Reply { answer, ..reply }, self.model(request), effort, start.elapsed()))
    }

    fn model<'a>(&'a self, request: &Request<'a>) -> Option<&'a str> {
        request.model.or(self.default_model())
    }

    /// The program with its arguments, and the rest of what it needs.
    fn launch(&self, request: &Request) -> (Vec<OsString>, Launch) {
        let extra = &self.settings.args;
        let Some(adapter) = self.adapter else {
            let mut launch = Launch::reading(match self.speaks_acp() {
                true => prompt::with_guides_and_schema(request),
                false => request.prompt.to_owned(),
            });
            if !self.speaks_acp() && !request.servers.is_empty() {
                launch.set("OKSTRA_MCP", link::config(request.servers));
            }
            self.cli().iter().for_each(|cli| (cli.guard_acp)(request, &mut launch));
            let guards = launch.arguments.iter().map(|word| word.to_string_lossy().into_owned());
            let extra = guards.chain(extra.clone()).map(|word| shell_word(&word).into_owned());
            let script = self.settings.command.iter().cloned().chain(extra).join(" ");
            return (vec!["sh".into(), "-c".into(), script.into()], launch);
        };
        let launch = (adapter.launch)(&Request { model: self.model(request), ..*request });
        let mut words = vec![adapter.program.into()];
        words.extend(launch.arguments.iter().cloned().chain(extra.iter().map_into()));
        (words, launch)
    }

    fn worker_variables(&self, request: &Request) -> [(String, String); 5] {
        let file = |name| request.scratch.join(name).display().to_string();
        [
            ("OKSTRA_WORKER", self.name.clone()),
            ("OKSTRA_ROLE", request.role.to_string()),
            ("OKSTRA_MODEL", self.model(request).unwrap_or_default().to_owned()),
            ("OKSTRA_SCHEMA", file(SCHEMA_FILE)),
            ("OKSTRA_INPUT", file(INPUT_FILE)),
        ]
        .map(|(name, value)| (name.to_owned(), value))
    }

    fn with_fix(&self, request: &Request, mut fault: Fault) -> Fault {
        let key =
            |field| shell_word(&format!("okstra.provider.{}.{field}", self.name)).into_owned();
        fault.fix = match fault.kind {
            FaultKind::Login => self.login_fix().or(fault.fix.take()),
            FaultKind::Quota => Some(format!(
                "wait for the quota, or name a stand-in: git config {} PROVIDER",
                key("fallback")
            )),
            // A roster or a flag has named this one.
            FaultKind::Model if self.model(request) != self.default_model() => None,
            FaultKind::Model => Some(match &self.settings.model_variable {
                Some(variable) => format!("name another model: export {variable}=MODEL"),
                None => format!("name another model: git config {} MODEL", key("model")),
            }),
            FaultKind::Timeout => {
                let limit = humantime::format_duration(request.timeout);
                fault.message = format!("it gave no answer within {limit}");
                None
            }
            FaultKind::Other | FaultKind::Outdated => return self.explain_if_too_old(fault),
            FaultKind::Passing | FaultKind::Interrupted => None,
        };
        fault
    }
}

/// Runs a child whose stdin gets what the transcript's conversation has to say.
fn talk(
    child: Supervised,
    transcript: &mut Transcript,
    take: &mut impl FnMut(&mut Transcript, Stream, &[u8]) -> Result<ControlFlow<()>>,
) -> Result<Ending> {
    // Other workers can write in the shared temporary folder.
    let stdin =
        PipeIn::new_in(&child.policy.map_or_else(std::env::temp_dir, |it| it.folder.clone()))?;
    let outer = child.cancel.cloned().unwrap_or_default();
    let silence = &outer.child_token();
    let child = Supervised { stdin: Some(&stdin.path), cancel: Some(silence), ..child };
    let _has_room = stdin.send(transcript.outgoing());
    let ending = std::thread::scope(|scope| {
        let (waiting, greeted) = mpsc::channel::<()>();
        scope.spawn(move || {
            if greeted.recv_timeout(GREETING_TIME) == Err(RecvTimeoutError::Timeout) {
                silence.cancel();
            }
        });
        let mut waiting = Some(waiting);
        child.run(&mut |stream, bytes| {
            let flow = take(transcript, stream, bytes)?;
            waiting.take_if(|_| transcript.has_greeted());
            if stdin.send(transcript.outgoing()) {
                return Ok(flow);
            }
            let deaf = Fault::new(FaultKind::Other, "it does not read the replies to its requests");
            transcript.extend(vec![StreamEvent::Broke(deaf)]);
            Ok(ControlFlow::Break(()))
        })
    })?;
    Ok(if silence.is_cancelled() && !outer.is_cancelled() { Ending::TimedOut } else { ending })
}

fn write_private(path: &Path, content: &str) -> Result<()> {
    let file = File::options().write(true).create(true).truncate(true).mode(0o600).open(path);
    file.and_then(|mut file| file.write_all(content.as_bytes()))
        .with_context(|| format!("cannot write {}", path.display()))
}
