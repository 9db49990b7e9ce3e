//! Hooks that take over by themselves when husky, Git LFS or a hooks folder is first taken up.
//!
//! Holding `core.hooksPath` all along would do that too, but pre-commit then refuses to install.
//! Git skips an include whose path leads nowhere, so one that passes through `.husky` counts
//! from the moment that folder exists. The first hook to run here installs ours again.

use std::path::Path;

use fs_err as fs;
use fs_err::os::unix::fs::symlink;

use super::folder::{entries, exists, move_all, replace};
use super::git_config::{hooks_path_setting, main_checkout};
use super::shim::{Shim, is_ours};
use crate::error::Result;

/// The folders of a checkout that `core.hooksPath` is commonly pointed at.
pub const HOOK_FOLDERS: [&str; 6] =
    [".husky", ".githooks", ".git-hooks", ".hooks", "githooks", "git-hooks"];

/// For a config file in the `okstra` folder.
pub const INCLUDE: &[u8] = b"[include]\n\tpath = hooks/signs.config\n";

/// Git follows the link and arrives at [`FOLDER`]. Git LFS shortens the text to `hooks`, and so
/// writes its hooks where it would without us.
pub const HOOKS_PATH: &str = "okstra-standby/../hooks";
const LINK: &str = "okstra-standby";
const FOLDER: &str = "okstra/hooks";
const CONFIGS: [&str; 3] = ["signs.config", "main.config", "linked.config"];

/// Watches for each of the folders that is not there yet.
pub fn add(common: &Path, names: &[&str], shim: &Shim) -> Result<()> {
    let folder = common.join(FOLDER);
    fs::create_dir_all(&folder)?;
    if !exists(&common.join(LINK)) {
        symlink(FOLDER, common.join(LINK))?;
    }
    for name in names {
        replace(&folder.join(name), &shim.standby_text(name)?, 0o755)?;
    }

    let mut routes = Vec::from_iter(shim.awaits_lfs.then(|| "../../lfs/..".to_owned()));
    let absolute = hooks_path_setting(&common.join(HOOKS_PATH));
    let mut main = absolute.clone();
    if let Some(checkout) = main_checkout(common) {
        let awaited = HOOK_FOLDERS.iter().filter(|name| !exists(&checkout.join(name)));
        routes.extend(awaited.map(|name| format!("../../../{name}/../.git")));
        main = hooks_path_setting(&Path::new(".git").join(HOOKS_PATH));
        main.extend(b"[includeIf \"gitdir:**/.git/worktrees/*\"]\n\tpath = linked.config\n");
    }
    let sign = |route| format!("[include]\n\tpath = {route}/{FOLDER}/main.config\n");
    let signs: String = routes.iter().map(sign).collect();
    for (file, text) in CONFIGS.iter().zip([signs.into_bytes(), main, absolute]).rev() {
        replace(&folder.join(file), &text, 0o644)?;
    }
    Ok(())
}

/// Moves what another tool has installed here to where it would have gone without us.
pub fn hand_over(common: &Path, done: &mut Vec<String>) -> Result<()> {
    let folder = common.join(FOLDER);
    let is_own = |path: &Path| is_ours(path) || CONFIGS.iter().any(|name| path.ends_with(name));
    if entries(&folder)?.iter().all(|path| is_own(path)) {
        return Ok(());
    }
    remove(common, done)
}

pub fn remove(common: &Path, done: &mut Vec<String>) -> Result<()> {
    let folder = common.join(FOLDER);
    let hooks = entries(&folder)?.into_iter().filter(|path| is_ours(path));
    let configs = CONFIGS.iter().map(|name| folder.join(name));
    for path in configs.chain(hooks).chain([common.join(LINK)]).filter(|path| exists(path)) {
        fs::remove_file(path)?;
    }
    move_all(&folder, &common.join("hooks"), done)
}
