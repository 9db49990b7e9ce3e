//! Runs `gh` or `glab`.

use std::path::PathBuf;

use super::Service;
use crate::error::{Context, Explain, Result, anyhow};
use crate::model::text::printable;
use crate::sys::process;
use serde::de::DeserializeOwned;

#[derive(Debug, Clone)]
pub(super) struct Client {
    pub kind: Service,
    pub directory: PathBuf,
}

impl Client {
    fn program(&self) -> &'static str {
        match self.kind {
            Service::GitHub => "gh",
            Service::GitLab => "glab",
        }
    }

    pub fn is_installed(&self) -> bool {
        which::which(self.program()).is_ok()
    }

    pub fn run(&self, arguments: &[&str], input: &str) -> Result<String> {
        let program = self.program();
        if !self.is_installed() {
            return Err(anyhow!("{program} is not installed")
                .hint(format!("install it, then log in: {program} auth login")));
        }
        let mut command = process::command(program);
        command.current_dir(&self.directory).args(arguments);
        // Either would put colour codes into the JSON.
        command.env_remove("CLICOLOR_FORCE").env_remove("GH_FORCE_TTY");
        let output = process::output(process::end_with_caller(&mut command), input.as_bytes())
            .with_context(|| format!("cannot run {program}"))?;
        if !output.status.success() {
            let reason = printable(&String::from_utf8_lossy(&output.stderr));
            return Err(anyhow!("{program} {} failed: {}", arguments[0], reason.trim())
                .hint(format!("see whether you are logged in: {program} auth status")));
        }
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    pub fn json<T: DeserializeOwned>(&self, arguments: &[&str], input: &str) -> Result<T> {
        serde_json::from_str(&self.run(arguments, input)?).with_context(|| self.unreadable())
    }

    pub fn unreadable(&self) -> String {
        format!("cannot read the answer of {}", self.program())
    }
}
