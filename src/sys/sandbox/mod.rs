//! What confined code may reach, and how the system is made to enforce it.
//!
//! A [`Policy`] is a plain value. [`Blueprint`] makes one, `process` hands it to a child, and the child
//! [enters](enter) it before it becomes the command.

mod denial;
#[cfg(target_os = "linux")]
mod landlock;
mod pin;
mod plan;
mod policy;
#[cfg(any(test, not(target_os = "linux")))]
#[cfg_attr(target_os = "linux", expect(dead_code, reason = "Linux only tests the profile"))]
mod seatbelt;

use std::ffi::OsString;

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

/// Confines this process, and returns the command line that it must become in place of `words`.
#[cfg(target_os = "linux")]
pub fn enter(policy: &Policy, words: &[OsString]) -> Result<Vec<OsString>> {
    landlock::restrict(policy).map(|()| words.to_vec())
}

/// Returns the command line that this process must become to run `words` confined.
#[cfg(not(target_os = "linux"))]
pub fn enter(policy: &Policy, words: &[OsString]) -> Result<Vec<OsString>> {
    let start = [seatbelt::PROGRAM, "-p", &seatbelt::profile(policy), "--"].map(OsString::from);
    Ok([&start, words].concat())
}
