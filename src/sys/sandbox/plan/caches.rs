//! Gives build tools caches of their own, since the user's later builds trust what is in theirs.

use std::env;
use std::path::Path;

use fs_err as fs;
use fs_err::os::unix::fs::symlink;
use itertools::Itertools;

use super::secrets::places;
use crate::error::Result;
use crate::sys::files::if_present;
use crate::sys::sandbox::{Blueprint, Policy};

/// Each variable, and its folder among the caches.
const CACHES: [(&str, &str); 26] = [
    ("XDG_CACHE_HOME", "other"),
    ("XDG_STATE_HOME", "other/state"),
    ("CARGO_HOME", "cargo"),
    ("GOCACHE", "other/go-build"),
    ("GOPATH", "other/go"),
    ("GOMODCACHE", "other/go/pkg/mod"),
    ("npm_config_cache", "other/npm"),
    ("PNPM_HOME", "other/pnpm-home"),
    ("YARN_GLOBAL_FOLDER", "other/yarn-global"),
    ("COREPACK_HOME", "other/corepack"),
    ("BUN_INSTALL_CACHE_DIR", "other/bun"),
    ("DENO_DIR", "other/deno"),
    ("PIP_CACHE_DIR", "other/pip"),
    ("UV_CACHE_DIR", "other/uv"),
    ("UV_TOOL_DIR", "other/uv-tools"),
    ("POETRY_CACHE_DIR", "other/poetry"),
    ("PRE_COMMIT_HOME", "other/pre-commit"),
    ("GRADLE_USER_HOME", "gradle"),
    ("MAVEN_USER_HOME", "other/maven"),
    ("CCACHE_DIR", "other/ccache"),
    ("NUGET_PACKAGES", "other/nuget"),
    ("DOTNET_CLI_HOME", "other/dotnet"),
    ("COMPOSER_CACHE_DIR", "other/composer"),
    ("BUNDLE_USER_CACHE", "other/bundler"),
    ("PUB_CACHE", "other/pub"),
    ("HEX_HOME", "other/hex"),
];

/// A tool that keeps its settings beside its cache finds the user's through links.
const SETTINGS: [(&str, &str); 2] = [
    ("cargo", "config config.toml credentials credentials.toml"),
    ("gradle", "gradle.properties init.gradle init.gradle.kts init.d"),
];

pub fn provide(policy: &mut Policy, plan: &Blueprint, home: &Path, tmp: &Path) -> Result<()> {
    // Only what is in these is writable, so none can be swapped for a link that we would follow.
    for name in ["other", "cargo", "gradle"] {
        let folder = plan.caches.join(name);
        fs::create_dir_all(&folder)?;
        policy.allow_write(folder);
    }
    for (variable, folder) in CACHES {
        policy.set(variable, plan.caches.join(folder));
    }
    // npm reads its variables in either case.
    policy.withheld.push("NPM_CONFIG_CACHE".to_owned());
    if !places(home, ".local/share/uv/python").any(|pythons| pythons.exists()) {
        policy.set("UV_PYTHON_INSTALL_DIR", plan.caches.join("other/uv-python"));
    }
    add_java_property(policy, "MAVEN_OPTS", "maven.repo.local", &plan.caches.join("other/m2"));
    link_settings(plan, home)?;

    for variable in ["TMPDIR", "TMP", "TEMP", "XDG_RUNTIME_DIR"] {
        policy.set(variable, tmp);
    }
    policy.set("TMPPREFIX", tmp.join("zsh"));
    // Java does not read `TMPDIR`.
    if cfg!(target_os = "linux") && !policy.may_write(Path::new("/tmp")) {
        add_java_property(policy, "JAVA_TOOL_OPTIONS", "java.io.tmpdir", tmp);
    }
    Ok(())
}

pub fn add_java_property(policy: &mut Policy, variable: &str, property: &str, folder: &Path) {
    let option = format!("-D{property}={}", folder.display());
    // The options are split at spaces.
    if !option.contains(char::is_whitespace) {
        let set = policy.variables.iter().find(|(name, _)| name == variable);
        let earlier = set.map(|(_, value)| value.clone()).or(env::var(variable).ok());
        policy.set(variable, earlier.into_iter().chain([option]).join(" "));
    }
}

fn link_settings(plan: &Blueprint, home: &Path) -> Result<()> {
    for (tool, names) in SETTINGS {
        let theirs = places(home, &format!(".{tool}")).last().unwrap_or_default();
        // Cargo also reads the config of each folder above it, and would add up lists twice.
        let is_above = theirs.ends_with(".cargo")
            && theirs.parent().is_some_and(|parent| plan.directory.starts_with(parent));
        for name in names.split(' ') {
            let wanted = Some(theirs.join(name))
                .filter(|file| file.exists() && !(is_above && name.starts_with("config")));
            let link = plan.caches.join(tool).join(name);
            if fs::read_link(&link).ok() != wanted || (wanted.is_none() && link.exists()) {
                if_present(fs::remove_file(&link))
                    .or_else(|_| fs::remove_dir_all(&link).map(Some))?;
                // A command that starts at the same time may have made it first.
                wanted.map(|file| symlink(file, link));
            }
        }
    }
    Ok(())
}
