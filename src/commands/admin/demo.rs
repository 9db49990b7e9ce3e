//! The demo's stage: a small repository with a real bug, sealed off in a temporary folder.
//!
//! The demo only types commands. What they do is the ordinary program, with a custom provider.

use std::path::PathBuf;

use fs_err as fs;
use fs_err::os::unix::fs::symlink;
use include_dir::{Dir, include_dir};

use crate::error::{Context, Explain, Result, anyhow};
use crate::hint::Verb;
use crate::model::text::shell_word;
use crate::sys::process;

static FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/templates/demo");

pub struct Demo {
    pub folder: PathBuf,
}

impl Demo {
    /// The folder is left in place, to be looked at.
    pub fn build() -> Result<Self> {
        let folder = tempfile::TempDir::with_prefix("okstra-demo-");
        let folder = folder.context("cannot make a temporary folder")?.keep();
        let demo = Self { folder: fs::canonicalize(&folder)? };
        FILES.extract(&demo.folder)?;
        fs::create_dir(demo.folder.join("bin"))?;
        symlink(std::env::current_exe()?, demo.folder.join("bin/git-okstra"))?;
        let here = demo.folder.to_string_lossy();
        let here = shell_word(&here);
        fs::write(
            demo.entrance(),
            format!("export PATH={here}/bin:\"$PATH\" OKSTRA_HOME={here}/okstra\ncd {here}/shop\n"),
        )?;
        let provider = |name: &str| {
            let command = format!("sh {here}/provider.sh {name}");
            format!("git config okstra.provider.{name}.command {}", shell_word(&command))
        };
        let script = [
            "git init -q --bare -b main ../origin.git && git init -q -b main && git remote add origin ../origin.git",
            "git config user.name Demo && git config user.email demo@example.com",
            &provider("scripted-a"),
            &provider("scripted-b"),
            "git config okstra.workers scripted-a,scripted-b",
            "git add . && git commit -qm 'Expire idle sessions' && git push -qu origin main",
        ];
        demo.expect(&script.join(" && "), 0)?;
        Ok(demo)
    }

    /// A file to source in a shell, which then stands in the demo's repository.
    pub fn entrance(&self) -> PathBuf {
        self.folder.join("enter")
    }

    /// Runs a command line in the repository. Any other exit code than `code` is an error.
    pub fn expect(&self, line: &str, code: i32) -> Result<String> {
        let mut shell = process::command("sh");
        shell.args(["-c", &format!("exec 2>&1; . ./enter; {line}")]).current_dir(&self.folder);
        shell.env_clear().env("GIT_CONFIG_NOSYSTEM", "1");
        shell.env("PATH", std::env::var_os("PATH").unwrap_or_default());
        shell.env("HOME", &self.folder).env("TMPDIR", &self.folder);
        let ended = process::output(&mut shell, b"")?;
        let output = String::from_utf8_lossy(&ended.stdout).into_owned();
        if ended.status.code() == Some(code) {
            return Ok(output);
        }
        Err(anyhow!("the demo's `{line}` ended with {}, not {code}:\n{output}", ended.status)
            .hint(Verb::Doctor.bare()))
    }
}
