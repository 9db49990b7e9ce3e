//! Runs a child under a [supervisor](super::supervisor), and hands over its output as it comes.

use std::ffi::OsString;
use std::fs::File;
use std::io::{PipeReader, Read};
use std::net::Shutdown;
use std::ops::ControlFlow;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::pin::pin;
use std::process::Stdio;
use std::time::Duration;

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use parking_lot::Mutex;
use tempfile::NamedTempFile;
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;
use tokio::process::{Child, Command};
use tokio::runtime::Runtime;
use tokio_util::sync::CancellationToken;

use super::supervisor::HookRights;
use super::{interrupt, runtime, supervisor};
use crate::error::{Context, Result};
use crate::sys::sandbox::Policy;

const CHUNK: usize = 64 * 1024;

/// More than a pipe holds. It bounds the last reads, should a writer have got away.
const BYTES_AFTER_THE_END: u64 = 2 << 20;

/// A child of which no descendant outlives [`run`](Self::run), or this process.
pub struct Supervised<'a> {
    /// The program and its arguments.
    pub words: &'a [OsString],
    pub directory: &'a Path,
    pub env: &'a [(String, String)],
    pub unset: &'a [&'a str],
    /// The user's shell text, which goes before the command.
    pub wrapper: Option<&'a str>,
    /// `None` leaves the child all the user's rights. What `env` sets, a policy leaves alone.
    pub policy: Option<&'a Policy>,
    /// A file, so that no prompt is too large for a pipe and the child always meets its end. For
    /// a child that we talk with, the path of a [`PipeIn`](super::PipeIn).
    pub stdin: Option<&'a Path>,
    /// Sends stderr down stdout's pipe, which keeps their order.
    pub merge_outputs: bool,
    pub timeout: Duration,
    /// Stays locked until the last descendant is gone, even if this process is killed.
    pub lock: Option<&'a File>,
    /// Interrupts this child alone. Ctrl-C interrupts it with or without one.
    pub cancel: Option<&'a CancellationToken>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    /// Death by a signal is 128 plus its number.
    Exited(i32),
    TimedOut,
    Interrupted,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

/// Takes each piece of output. `Break` ends the child.
type Sink<'a> = dyn FnMut(Stream, &[u8]) -> Result<ControlFlow<()>> + 'a;

impl Supervised<'_> {
    pub fn run(&self, sink: &mut Sink) -> Result<Ending> {
        self.run_with(None, sink)
    }

    /// With `rights`, it returns once the child has ended, whatever jobs that has left.
    pub fn run_with(&self, rights: Option<&HookRights>, sink: &mut Sink) -> Result<Ending> {
        if interrupt::requested() || self.cancel.is_some_and(CancellationToken::is_cancelled) {
            return Ok(Ending::Interrupted);
        }
        let runtime = runtime::start()?;
        let policy = self.policy.map(|policy| self.save(policy.clone())).transpose()?;
        let mut running = runtime
            .block_on(async { self.start(policy.as_ref().map(NamedTempFile::path), rights) })
            .with_context(|| format!("cannot run in {}", self.directory.display()))?;
        let watched = running.watch(runtime, self.cut_short(), sink);
        if let Ok(Some(ending @ Ending::Exited(_))) = watched {
            return Ok(ending);
        }
        let code = runtime.block_on(running.finish())?;
        // In its first instant the supervisor is still in our group, where Ctrl-C kills it.
        let is_interrupted = code > 128 && interrupt::requested();
        Ok(watched?.unwrap_or(if is_interrupted {
            Ending::Interrupted
        } else {
            Ending::Exited(code)
        }))
    }

    /// Waits for a reason to end the child.
    async fn cut_short(&self) -> Ending {
        tokio::select! {
            () = interrupt::TOKEN.cancelled() => Ending::Interrupted,
            () = self.cancel.unwrap_or(&interrupt::TOKEN).cancelled() => Ending::Interrupted,
            () = tokio::time::sleep(self.timeout) => Ending::TimedOut,
        }
    }

    fn save(&self, mut policy: Policy) -> Result<NamedTempFile> {
        self.env.iter().for_each(|(name, _)| policy.pass(name));
        let file = NamedTempFile::new_in(&policy.folder)?;
        fs_err::write(file.path(), serde_json::to_vec(&policy)?)?;
        Ok(file)
    }

    fn start(&self, policy: Option<&Path>, rights: Option<&HookRights>) -> Result<Running> {
        // macOS marks a new pipe close-on-exec in a second step, which another spawn could precede.
        static STARTING: Mutex<()> = Mutex::new(());
        let _starting = STARTING.lock();

        let (lifeline, far_end) = UnixStream::pair()?;
        let (stdout, stdout_writer) = std::io::pipe()?;
        let (stderr, stderr_writer) = std::io::pipe()?;
        let receiver = |reader: PipeReader| pipe::Receiver::from_owned_fd(reader.into());
        let outputs = [Some(receiver(stdout)?), Some(receiver(stderr)?)];
        let lock = self.lock.map(|lock| (lock, lifeline.as_fd()));
        let command =
            supervisor::command(lock, self.stdin, policy, self.wrapper, rights, self.words)?;
        let mut command = Command::from(command);
        for name in self.unset {
            command.env_remove(name);
        }
        let supervisor = command
            .current_dir(self.directory)
            // Some programs trust the variable over their real working directory.
            .env("PWD", self.directory)
            .envs(self.env.iter().cloned())
            .stdin(OwnedFd::from(far_end))
            .stderr(if self.merge_outputs { stdout_writer.try_clone()? } else { stderr_writer })
            .stdout(stdout_writer)
            .spawn()?;
        let report = |_| {
            lifeline.set_nonblocking(true)?;
            tokio::net::UnixStream::from_std(lifeline.try_clone()?)
        };
        let report = rights.map(report).transpose()?;
        Ok(Running { supervisor, lifeline, report, outputs })
    }
}

struct Running {
    supervisor: Child,
    /// The supervisor writes the child's process group to it, and ends everything once it closes.
    lifeline: UnixStream,
    /// The same, for a hook. After the group comes its exit code, if it has left jobs running.
    report: Option<tokio::net::UnixStream>,
    /// By [`Stream`]. `None` once it is closed.
    outputs: [Option<pipe::Receiver>; 2],
}

enum Event {
    Output(Stream, std::io::Result<usize>),
    CutShort(Ending),
    LeftJobs(i32),
    Done,
}

impl Running {
    /// Hands over output until the supervisor is done. Returns the reason if we cut the child short,
    /// or a hook's exit code if the supervisor stays for its jobs.
    /// `sink` is called outside the runtime, so it may block, run git or wait for a lock.
    fn watch(
        &mut self,
        runtime: &Runtime,
        cut_short: impl Future<Output = Ending>,
        sink: &mut Sink,
    ) -> Result<Option<Ending>> {
        let (mut cut_short, mut reason) = (pin!(cut_short), None);
        let mut buffers = [vec![0; CHUNK], vec![0; CHUNK]];
        let mut left_jobs = pin!(code_before_jobs(self.report.take()));
        loop {
            let ([stdout, stderr], [out, err]) = (&mut self.outputs, &mut buffers);
            let event = runtime.block_on(async {
                tokio::select! {
                    Some(read) = read(stdout, out) => Event::Output(Stream::Stdout, read),
                    Some(read) = read(stderr, err) => Event::Output(Stream::Stderr, read),
                    ending = &mut cut_short, if reason.is_none() => Event::CutShort(ending),
                    code = &mut left_jobs, if reason.is_none() => Event::LeftJobs(code),
                    _ = self.supervisor.wait() => Event::Done,
                }
            });
            match event {
                Event::Output(stream, read) => {
                    let bytes = &buffers[stream as usize][..read?];
                    if bytes.is_empty() {
                        self.outputs[stream as usize] = None;
                    } else if sink(stream, bytes)?.is_break() {
                        self.outputs[stream as usize] = None;
                        self.stop();
                    }
                }
                Event::CutShort(ending) => {
                    reason = Some(ending);
                    self.stop();
                }
                Event::LeftJobs(code) => {
                    let pipes =
                        self.outputs.iter().flatten().map(|it| it.as_fd().try_clone_to_owned());
                    let pipes: Vec<_> = pipes.collect::<std::io::Result<_>>()?;
                    self.drain(sink)?;
                    pipes.into_iter().try_for_each(discard_the_rest)?;
                    return Ok(Some(Ending::Exited(code)));
                }
                Event::Done => return self.drain(sink).map(|()| reason),
            }
        }
    }

    /// Hands over what the pipes still hold, without waiting for them to close.
    fn drain(&mut self, sink: &mut Sink) -> Result<()> {
        for stream in [Stream::Stdout, Stream::Stderr] {
            let Some(output) = self.outputs[stream as usize].take() else { continue };
            let (output, mut rest) = (File::from(output.into_nonblocking_fd()?), Vec::new());
            // This fails when a pipe that is still open is empty.
            let _ = output.take(BYTES_AFTER_THE_END).read_to_end(&mut rest);
            if !rest.is_empty() {
                let _already_ended = sink(stream, &rest)?;
            }
        }
        Ok(())
    }

    fn stop(&self) {
        // It fails only when the supervisor has already gone.
        let _ = self.lifeline.shutdown(Shutdown::Write);
    }

    async fn finish(&mut self) -> Result<i32> {
        self.stop();
        self.outputs = [None, None];
        let (status, mut group) = (self.supervisor.wait().await?, [0; 4]);
        if status.signal().is_some() && self.lifeline.read_exact(&mut group).is_ok() {
            // The supervisor itself was killed, and the group is all that can still be found.
            let _ = killpg(Pid::from_raw(i32::from_ne_bytes(group)), Signal::SIGKILL);
        }
        Ok(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or_default()))
    }
}

/// Never ends unless a hook has left jobs running.
async fn code_before_jobs(report: Option<tokio::net::UnixStream>) -> i32 {
    let (mut group, mut code) = ([0; 4], [0; 4]);
    if let Some(mut report) = report
        && report.read_exact(&mut group).await.is_ok()
        && report.read_exact(&mut code).await.is_ok()
    {
        return i32::from_ne_bytes(code);
    }
    std::future::pending().await
}

/// A job that printed to a pipe with no reader would be killed.
fn discard_the_rest(pipe: OwnedFd) -> Result<()> {
    fcntl(&pipe, FcntlArg::F_SETFL(OFlag::empty()))?;
    let mut reader = super::command("cat");
    reader.current_dir("/").stdin(pipe).stdout(Stdio::null()).stderr(Stdio::null());
    Ok(reader.process_group(0).spawn().map(drop)?)
}

async fn read(
    output: &mut Option<pipe::Receiver>,
    buffer: &mut [u8],
) -> Option<std::io::Result<usize>> {
    Some(output.as_mut()?.read(buffer).await)
}
