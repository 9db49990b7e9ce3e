//! Who may sign decisions, and SSH signatures as git makes them.
//!
//! The list comes from a branch that work is merged into, never from the work itself.

use fs_err as fs;

use super::Repo;
use crate::error::{Context, Result, bail};
use crate::input::lenient::unix_text;
use crate::model::id::refs::{branch_ref, tracking_ref};
use crate::model::id::{Digest, ObjectId};
use crate::model::scope::ALLOWED_SIGNERS;
use crate::sys::process;

/// Git's own, so that its signer lists and signing programs serve. A record is JSON, and so can
/// never pass for a commit or a tag.
const NAMESPACE: &str = "git";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Signers {
    pub required: bool,
    /// False where only the task's own record points at the branch that lists them. Such a list
    /// can close gates, but lets no command run.
    pub of_trunk: bool,
    list: String,
}

part! {
    /// Who may sign, and with which key this person does.
    Repo::signing() -> Signing { repo }
}

impl Signing<'_> {
    /// The signers of a task that is meant for `target`. Anyone can write a task that names any
    /// target, so the default branch's requirement yields only to a branch that it protects.
    pub fn signers_for(&self, target: Option<&str>) -> Result<Option<Signers>> {
        let (remote, default) = (self.repo.remotes().home()?, self.repo.trunk()?);
        let tips = |branch: Option<&str>| -> Result<Vec<ObjectId>> {
            let Some(branch) = branch.filter(|name| super::is_valid_branch_name(name)) else {
                return Ok(Vec::new());
            };
            let there = remote.iter().map(|remote| tracking_ref(remote, branch));
            let tips = there.chain([branch_ref(branch)]).map(|name| self.repo.reference(&name));
            let mut tips: Vec<_> = tips.filter_map(Result::transpose).collect::<Result<_>>()?;
            tips.dedup();
            Ok(tips)
        };
        let trunk_tips = tips(default.as_deref())?;
        let trunk = self.strictest(&trunk_tips)?;
        let Some(target) = target.filter(|target| Some(*target) != default.as_deref()) else {
            return Ok(trunk);
        };
        let Some(own) = self.strictest(&tips(Some(target))?)?.filter(|own| own.required) else {
            return Ok(trunk);
        };
        let protection =
            trunk_tips.first().map(|tip| self.repo.pushes().protection_at(tip)).transpose()?;
        let of_trunk = protection.is_some_and(|protection| protection.protects(target));
        let binding = trunk.filter(|trunk| trunk.required && !of_trunk);
        Ok(binding.or(Some(Signers { of_trunk, ..own })))
    }

    /// Those of the first commit that requires signatures, else of the first that lists signers.
    fn strictest(&self, commits: &[ObjectId]) -> Result<Option<Signers>> {
        let all = commits.iter().filter_map(|commit| self.signers_at(commit).transpose());
        Ok(all.collect::<Result<Vec<_>>>()?.into_iter().min_by_key(|signers| !signers.required))
    }

    /// `None` where the project makes no use of signatures.
    pub fn signers_at(&self, commit: &ObjectId) -> Result<Option<Signers>> {
        let required = self.repo.pushes().protection_at(commit)?.require_signature;
        let list = self.repo.pushes().policy_file(commit, ALLOWED_SIGNERS)?;
        let list = unix_text(&encoding_rs::UTF_8.decode(&list).0);
        Ok((required || !list.is_empty()).then_some(Signers { required, of_trunk: true, list }))
    }

    /// The user's SSH signing key: a file, or a public key whose private half an agent holds.
    pub fn key(&self) -> Option<String> {
        let is_ssh = || self.config_path("gpg.format").is_some_and(|format| format == "ssh");
        self.config_path("okstra.signingKey").or_else(|| {
            let key = self.config_path("user.signingKey");
            key.filter(|key| is_ssh() || key.contains('/') || key.contains(' '))
        })
    }

    pub fn sign(&self, key: &str, bytes: &[u8]) -> Result<Vec<u8>> {
        let folder = tempfile::tempdir()?;
        let (message, public) = (folder.path().join("record"), folder.path().join("key.pub"));
        fs::write(&message, bytes)?;
        let program = self.config_path("gpg.ssh.program").unwrap_or_else(|| "ssh-keygen".into());
        let mut command = process::command(&program);
        command.current_dir(self.repo.directory());
        command.args(["-Y", "sign", "-n", NAMESPACE, "-f"]);
        match key.strip_prefix("key::").or(key.starts_with("ssh-").then_some(key)) {
            Some(literal) => fs::write(&public, literal).map(|()| command.arg(&public))?,
            None => command.arg(key),
        };
        let output = process::output(command.arg(&message), &[])
            .with_context(|| format!("cannot run {program}"))?;
        if !output.status.success() {
            let reason = String::from_utf8_lossy(&output.stderr);
            bail!("{program} cannot sign: {}", reason.trim());
        }
        Ok(fs::read(message.with_extension("sig"))?)
    }

    fn config_path(&self, key: &str) -> Option<String> {
        let value = self.repo.git().args(["config", "--type=path", "--get", key]).text();
        value.ok().filter(|value| !value.is_empty())
    }
}

impl Signers {
    /// Equal for as long as the same signatures count.
    pub fn key(&self) -> Digest {
        let day = self.list.contains("valid-").then(|| chrono::Utc::now().date_naive());
        Digest::of_value(&(self.required, self.of_trunk, &self.list, day))
    }

    /// Whether `signature` is over `bytes`, and by one of these.
    pub fn accept(&self, bytes: &[u8], signature: &[u8]) -> Result<bool> {
        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join("signers"), &self.list)?;
        fs::write(folder.path().join("signature"), signature)?;
        let keygen = |arguments: &[&str], input: &[u8]| {
            let mut command = process::command("ssh-keygen");
            command.current_dir(&folder).args(arguments).args(["-f", "signers", "-s", "signature"]);
            process::output(&mut command, input).context("cannot run ssh-keygen")
        };
        let principals = keygen(&["-Y", "find-principals"], &[])?.stdout;
        for principal in String::from_utf8_lossy(&principals).lines() {
            if keygen(&["-Y", "verify", "-n", NAMESPACE, "-I", principal], bytes)?.status.success()
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
