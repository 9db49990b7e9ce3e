//! Enforces a policy on Linux. Landlock needs no namespace and no privilege.

use std::collections::BTreeSet;
use std::fs::DirEntry;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use caps::{CapSet, Capability};
use landlock::{
    ABI, Access, AccessFs, AccessNet, CompatLevel, Compatible, NetPort, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, RulesetError, Scope, path_beneath_rules,
};

use super::{Network, Policy};
use crate::error::{Context, Result};

/// Before this, no file can move from one folder to another.
const OLDEST: ABI = ABI::V2;
/// Before this, no connection can be stopped.
const WITH_NETWORK: ABI = ABI::V4;
/// A kernel enforces as much of this as it knows.
const NEWEST: ABI = ABI::V10;

/// A command opens its own new terminals in `/dev/pts`, and no rule can tell those from the user's.
const DEVICES: [&str; 8] = [
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/random",
    "/dev/urandom",
    "/dev/tty",
    "/dev/ptmx",
    "/dev/pts",
];

/// The C library asks these for the names of hosts and users.
const NAME_SERVICES: [&str; 5] = [
    "/run/nscd",
    "/run/systemd/resolve",
    "/run/systemd/userdb",
    "/run/avahi-daemon",
    "/var/lib/sss/pipes",
];

/// What root needs to build in a container. The others would reach past the rules, such as into
/// the environment of another process.
const KEPT_BY_ROOT: [Capability; 6] = [
    Capability::CAP_CHOWN,
    Capability::CAP_DAC_OVERRIDE,
    Capability::CAP_FOWNER,
    Capability::CAP_SETGID,
    Capability::CAP_SETUID,
    Capability::CAP_NET_BIND_SERVICE,
];

pub fn is_available() -> bool {
    required(false).and_then(Ruleset::create).is_ok()
}

pub fn can_close_network() -> bool {
    required(true).and_then(Ruleset::create).is_ok()
}

/// Makes the rules now. The child takes them on just before it starts its program.
#[expect(unsafe_code, reason = "std has no safe way to confine only the child")]
pub fn restrict(mut command: Command, policy: &Policy) -> Result<Command> {
    let rules = rules(policy).context("cannot make the sandbox's rules")?;
    // SAFETY: this allocates after the fork, which is sound since the process has only one thread.
    unsafe {
        command.pre_exec(move || {
            // Nothing but the system's error number reaches the parent.
            rules.try_clone()?.restrict_self().map_err(|_| io::Error::last_os_error())?;
            drop_capabilities().map_err(|_| io::Error::last_os_error())
        });
    }
    Ok(command)
}

fn required(closes_network: bool) -> Result<Ruleset, RulesetError> {
    let ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    let mut ruleset = ruleset.handle_access(AccessFs::from_all(OLDEST))?;
    if closes_network {
        ruleset = ruleset.handle_access(AccessNet::from_all(WITH_NETWORK))?;
    }
    Ok(ruleset.set_compatibility(CompatLevel::BestEffort))
}

fn rules(policy: &Policy) -> Result<RulesetCreated, RulesetError> {
    let all = AccessFs::from_all(NEWEST);
    let write = all & !(AccessFs::MakeChar | AccessFs::MakeBlock);
    let required = required(policy.network != Network::Open)?;
    let mut ruleset = required.handle_access(all)?.scope(Scope::from_all(NEWEST))?;
    let mut ports = 0..0;
    if let Network::Only(open) = &policy.network {
        ruleset = ruleset.handle_access(AccessNet::from_all(NEWEST))?;
        ports = open.clone();
    }
    let port = |port| Ok::<_, RulesetError>(NetPort::new(port, AccessNet::from_all(NEWEST)));
    ruleset
        .create()?
        .add_rules(path_beneath_rules(["/"], AccessFs::ReadDir))?
        .add_rules(path_beneath_rules(readable(policy), AccessFs::from_read(NEWEST)))?
        .add_rules(path_beneath_rules(&policy.writable, write))?
        .add_rules(path_beneath_rules(&policy.shared, write & !AccessFs::ResolveUnix))?
        .add_rules(path_beneath_rules(DEVICES, AccessFs::from_file(NEWEST)))?
        .add_rules(path_beneath_rules(NAME_SERVICES, AccessFs::ResolveUnix))?
        .add_rules(ports.map(port))
}

/// Landlock can only allow. So a path is hidden by allowing all that lies beside the way to it.
fn readable(policy: &Policy) -> Vec<PathBuf> {
    let hidden: BTreeSet<_> = policy.hidden.iter().map(|path| path.as_os_str()).collect();
    let above = policy.hidden.iter().flat_map(|path| path.ancestors().skip(1));
    let on_the_way: BTreeSet<_> = above.map(Path::as_os_str).collect();
    let (mut pending, mut allowed) = (policy.readable.clone(), Vec::new());
    pending.push("/".into());
    while let Some(path) = pending.pop() {
        if on_the_way.contains(path.as_os_str()) {
            // A rule for a link would be one for what it leads to.
            let is_no_link = |it: &DirEntry| it.file_type().is_ok_and(|kind| !kind.is_symlink());
            let entries = path.read_dir().into_iter().flatten().flatten().filter(is_no_link);
            pending
                .extend(entries.map(|it| it.path()).filter(|it| !hidden.contains(it.as_os_str())));
        } else {
            allowed.push(path);
        }
    }
    allowed
}

/// Landlock has set `no_new_privs`, so starting a program brings none of them back.
fn drop_capabilities() -> Result<(), caps::errors::CapsError> {
    for set in [CapSet::Effective, CapSet::Inheritable, CapSet::Permitted] {
        let mut held = caps::read(None, set)?;
        held.retain(|capability| KEPT_BY_ROOT.contains(capability));
        caps::set(None, set, &held)?;
    }
    Ok(())
}
