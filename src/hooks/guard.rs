//! A `pre-push` hook in git's config, which no other tool displaces. Git runs it from 2.54 on,
//! before the hook file. Older versions ignore it, so it only stands in for a displaced gate.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::folder::replace;
use super::git_config::escaped;
use super::redirect::{edit, without};
use super::shim::find;
use super::standby;
use crate::error::Result;
use crate::sys::files::delete_file;

const FILE: &str = "okstra/guard.config";
const INCLUDE: &str =
    "\n# git-okstra guard\n[includeIf \"gitdir:/\"]\n\tpath = okstra/guard.config\n";

pub fn add(common: &Path, binary: &Path) -> Result<()> {
    let binary = shlex::bytes::try_quote(binary.as_os_str().as_bytes())?;
    // With the binary gone, the hook file says so.
    let command = [b"test ! -x ", &binary[..], b" || ", &binary[..], b" hook guard"].concat();
    let head = b"[hook \"okstra-guard\"]\n\tevent = pre-push\n\tcommand = \"";
    let text = [head, &escaped(&command)[..], b"\"\n", standby::INCLUDE].concat();
    replace(&common.join(FILE), &text, 0o644)?;
    edit(&common.join("config"), |text| match find(text, INCLUDE.as_bytes()) {
        Some(_) => text.to_vec(),
        None => [text, INCLUDE.as_bytes()].concat(),
    })
}

pub fn remove(common: &Path) -> Result<()> {
    edit(&common.join("config"), |text| without(text, INCLUDE))?;
    delete_file(common.join(FILE))
}
