//! Asks `ssh` which machine a name in its configuration stands for.

use std::collections::BTreeMap;

use parking_lot::Mutex;

use crate::sys::process;

/// `ssh -G` only prints the configuration, and connects to nothing.
pub(super) fn host_name(alias: &str) -> Option<String> {
    static KNOWN: Mutex<BTreeMap<String, Option<String>>> = Mutex::new(BTreeMap::new());
    let ask = || {
        let output =
            process::output(process::command("ssh").args(["-G", "--", alias]), b"").ok()?;
        let settings = String::from_utf8(output.stdout).ok()?;
        settings.lines().find_map(|line| line.strip_prefix("hostname ")).map(str::to_lowercase)
    };
    KNOWN.lock().entry(alias.to_owned()).or_insert_with(ask).clone()
}
