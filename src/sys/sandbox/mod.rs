//! What confined code may reach, and how the system is made to enforce it.
//!
//! A [`Policy`] is a plain value. [`Blueprint`] makes one, and `process` turns it into a
//! confined [`command`].

mod denial;
#[cfg(target_os = "linux")]
mod landlock;
mod pin;
mod plan;
mod policy;
#[cfg(any(test, not(target_os = "linux")))]
#[cfg_attr(target_os = "linux", expect(dead_code, reason = "Linux only tests the profile"))]
mod seatbelt;

use std::ffi::OsStr;
use std::process::Command;

pub use denial::Denial;
pub use pin::GitPin;
pub use plan::{Blueprint, Runner, Sandbox, SandboxSettings};
pub use policy::{Network, Policy};

use crate::error::{Explain, Result, refused};

/// Fails where this system cannot confine a process.
pub fn require_available() -> Result<()> {
    #[cfg(target_os = "linux")]
    let lack = (!landlock::is_available())
        .then_some("it needs Linux 5.19 or later with Landlock, which a container must allow too");
    #[cfg(not(target_os = "linux"))]
    let lack = (!std::path::Path::new(seatbelt::PROGRAM).exists())
        .then_some("it needs Linux, or macOS with sandbox-exec");
    let Some(lack) = lack else { return Ok(()) };
    Err(refused!("the sandbox does not work on this system: {lack}").hint(
        "to let agents and their code run with all your rights: git config okstra.sandbox.enabled false",
    ))
}

impl SandboxSettings {
    /// Whether scripts that nobody has approved may run. They need the network closed.
    pub fn runs_scripts(&self) -> bool {
        #[cfg(target_os = "linux")]
        return self.enabled && landlock::can_close_network();
        #[cfg(not(target_os = "linux"))]
        self.enabled
    }
}

/// A command, made by `new`, that runs `program` confined. This process must have only one thread.
pub fn command(policy: &Policy, program: &OsStr, new: fn(&OsStr) -> Command) -> Result<Command> {
    #[cfg(target_os = "linux")]
    return landlock::restrict(new(program), policy);
    #[cfg(not(target_os = "linux"))]
    {
        let mut command = new(seatbelt::PROGRAM.as_ref());
        command.args(["-p", &seatbelt::profile(policy), "--"]).arg(program);
        Ok(command)
    }
}
