//! Runs a child under a [supervisor](super::supervisor), and hands over its output as it comes.

use std::ffi::OsString;
use std::fs::File;
use std::io::{PipeReader, Read};
use std::net::Shutdown;
use std::ops::ControlFlow;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Child;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use parking_lot::Mutex;
use tempfile::NamedTempFile;

use super::{Stir, confined, interrupt, supervisor};
use crate::error::{Context, Result};
use crate::sys::sandbox::Policy;

const CHUNK: usize = 64 * 1024;

/// More than a pipe holds. It bounds the last reads, should a writer have got away.
const CHUNKS_AFTER_THE_END: usize = 32;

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
    /// A file, so that no prompt is too large for a pipe and the child always meets its end.
    pub stdin: Option<&'a Path>,
    /// Sends stderr down stdout's pipe, which keeps their order.
    pub merge_outputs: bool,
    pub timeout: Duration,
    /// Stays locked until the last descendant is gone, even if this process is killed.
    pub lock: Option<&'a File>,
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
        if interrupt::requested() {
            return Ok(Ending::Interrupted);
        }
        let _stir = Stir::begin();
        let policy = self.policy.map(|policy| self.save(policy.clone())).transpose()?;
        let mut running = self
            .start(policy.as_ref().map(NamedTempFile::path))
            .with_context(|| format!("cannot run in {}", self.directory.display()))?;
        let watched = running.watch(self.timeout, sink);
        let code = running.finish()?;
        Ok(watched?.unwrap_or(Ending::Exited(code)))
    }

    fn save(&self, mut policy: Policy) -> Result<NamedTempFile> {
        self.env.iter().for_each(|(name, _)| policy.pass(name));
        let file = NamedTempFile::new_in(&policy.folder)?;
        fs_err::write(file.path(), serde_json::to_vec(&policy)?)?;
        Ok(file)
    }

    fn start(&self, policy: Option<&Path>) -> Result<Running> {
        // macOS marks a new pipe close-on-exec in a second step, which another spawn could precede.
        static STARTING: Mutex<()> = Mutex::new(());
        let _starting = STARTING.lock();

        let (lifeline, far_end) = UnixStream::pair()?;
        let (stdout, stdout_writer) = std::io::pipe()?;
        let (stderr, stderr_writer) = std::io::pipe()?;
        let words = confined::around(self.wrapper, policy, self.words)?;
        let mut command = supervisor::command(self.lock, self.stdin, policy, &words)?;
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
        Ok(Running { supervisor, lifeline, outputs: [Some(stdout), Some(stderr)], group: None })
    }
}

struct Running {
    supervisor: Child,
    /// Closing it tells the supervisor to end everything; it closes when the supervisor is done.
    lifeline: UnixStream,
    outputs: [Option<PipeReader>; 2],
    /// The child's process group, as the supervisor reported it.
    group: Option<Pid>,
}

impl Running {
    /// Pumps output until the supervisor is done. Returns the reason if we cut the child short.
    fn watch(&mut self, timeout: Duration, sink: &mut Sink) -> Result<Option<Ending>> {
        let start = Instant::now();
        let mut buffer = vec![0; CHUNK];
        let mut cut_short = None;
        loop {
            let (alarm, limit) = match cut_short {
                None => (interrupt::alarm(), timeout.saturating_sub(start.elapsed())),
                Some(_) => (None, Duration::MAX),
            };
            let [stdout, stderr] = self.sources();
            let [stdout, stderr, lifeline, _] =
                interrupt::readable(&[stdout, stderr, Some(self.lifeline.as_fd()), alarm], limit)?;
            self.pump([stdout, stderr], &mut buffer, sink)?;
            if lifeline && !self.hear() {
                break;
            }
            if cut_short.is_none() && (interrupt::requested() || start.elapsed() >= timeout) {
                let interrupted = interrupt::requested();
                cut_short = Some(if interrupted { Ending::Interrupted } else { Ending::TimedOut });
                self.stop();
            }
        }
        for _ in 0..CHUNKS_AFTER_THE_END {
            let ready = interrupt::readable(&self.sources(), Duration::ZERO)?;
            self.pump(ready, &mut buffer, sink)?;
        }
        Ok(cut_short)
    }

    fn sources(&self) -> [Option<std::os::fd::BorrowedFd<'_>>; 2] {
        self.outputs.each_ref().map(|output| output.as_ref().map(AsFd::as_fd))
    }

    fn pump(&mut self, ready: [bool; 2], buffer: &mut [u8], sink: &mut Sink) -> Result<()> {
        for (index, stream) in [Stream::Stdout, Stream::Stderr].into_iter().enumerate() {
            let Some(output) = self.outputs[index].as_mut().filter(|_| ready[index]) else {
                continue;
            };
            let length = output.read(buffer)?;
            if length == 0 {
                self.outputs[index] = None;
            } else if sink(stream, &buffer[..length])?.is_break() {
                self.outputs[index] = None;
                self.stop();
            }
        }
        Ok(())
    }

    /// Reads the supervisor's one message. False once it has hung up.
    fn hear(&mut self) -> bool {
        let mut message = [0; 4];
        let heard = self.lifeline.read_exact(&mut message).is_ok();
        if heard {
            self.group = Some(Pid::from_raw(i32::from_ne_bytes(message)));
        }
        heard
    }

    fn stop(&self) {
        // It fails only when the supervisor has already gone.
        let _ = self.lifeline.shutdown(Shutdown::Write);
    }

    fn finish(&mut self) -> Result<i32> {
        self.stop();
        self.outputs = [None, None];
        let status = self.supervisor.wait()?;
        if let (Some(_), Some(group)) = (status.signal(), self.group) {
            // The supervisor itself was killed, and the group is all that can still be found.
            let _ = killpg(group, Signal::SIGKILL);
        }
        Ok(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or_default()))
    }
}
