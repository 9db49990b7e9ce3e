//! Checks and set-up commands.

use std::fs::File;
use std::ops::ControlFlow;
use std::path::Path;
use std::time::Duration;

use super::{CancellationToken, ClippedLog, Ending, Supervised};
use crate::error::Result;
use crate::sys::sandbox::Policy;

const KEPT_AT_EACH_END: usize = 512 * 1024;

/// A supervised `sh -c`, with stdin closed and both outputs in `log`.
pub struct Shell<'a> {
    pub command: &'a str,
    pub directory: &'a Path,
    pub env: &'a [(String, String)],
    pub wrapper: Option<&'a str>,
    pub policy: Option<&'a Policy>,
    pub timeout: Duration,
    pub log: &'a Path,
    pub lock: Option<&'a File>,
    pub cancel: Option<&'a CancellationToken>,
}

impl Shell<'_> {
    pub fn run(&self) -> Result<Ending> {
        let mut log = ClippedLog::create(self.log, KEPT_AT_EACH_END)?;
        let child = Supervised {
            words: &["sh".into(), "-c".into(), self.command.into()],
            wrapper: self.wrapper,
            policy: self.policy,
            directory: self.directory,
            env: self.env,
            unset: &[],
            stdin: None,
            merge_outputs: true,
            timeout: self.timeout,
            lock: self.lock,
            cancel: self.cancel,
        };
        let ending = child.run(&mut |_, bytes| log.append(bytes).map(ControlFlow::Continue))?;
        log.finish()?;
        Ok(ending)
    }
}
