//! Signs records as they are written, and finds which stored ones an allowed key has signed.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use super::Store;
use super::contents::{RECORDS, SIGNATURES, leaves, path_of, signed_record};
use crate::error::{Error, Explain, Result, anyhow, refused};
use crate::model::id::{Digest, ObjectId};
use crate::model::record::Event;
use crate::model::record::ledger::Ledger;
use crate::model::record::ledger::trust::Weight;
use crate::model::scope::ALLOWED_SIGNERS;
use crate::model::task::Task;
use crate::sys::git::Signers;

impl Store {
    /// The signers of tasks that were created for `target`. They are looked up once.
    pub fn signers(&self, target: Option<&str>) -> Result<Option<Arc<Signers>>> {
        let key = target.map(str::to_owned);
        if let Some(known) = self.signers.lock().get(&key) {
            return Ok(known.clone());
        }
        let signers = self.repo.signing().signers_for(target)?.map(Arc::new);
        self.signers.lock().insert(key, signers.clone());
        Ok(signers)
    }

    pub(super) fn signers_of(&self, task: &Task) -> Result<Option<Arc<Signers>>> {
        self.signers(task.origin().target.as_deref())
    }

    /// Whether the standing approval's commands may run here: this clone's user has read them,
    /// or an allowed key has signed them.
    pub fn may_run_commands(&self, task: &Task) -> Result<bool> {
        let Some(approval) =
            task.approval().filter(|approval| task.approvals().is_true(&approval.terms))
        else {
            return Ok(false);
        };
        if self.local.is_read(&approval.terms.digest) {
            return Ok(true);
        }
        let Some(signers) = self.signers_of(task)?.filter(|signers| signers.of_trunk) else {
            return Ok(false);
        };
        let wanted = HashSet::from([&approval.entry.id]);
        Ok(!self.signed(&self.existing_tip(&task.name)?, &wanted, &signers)?.is_empty())
    }

    /// Refuses work towards a verdict that could not be signed, before it is paid for.
    pub fn require_signing_key(&self, task: &Task) -> Result<()> {
        match self.signers_of(task)? {
            Some(signers) if signers.required && self.repo.signing().key().is_none() => {
                Err(cannot_sign("a verdict", &no_key()))
            }
            _ => Ok(()),
        }
    }

    /// `ledger`, where decisions count only if one of `signers` signed them, if that is required.
    pub fn under(
        &self,
        signers: Option<&Signers>,
        tip: &ObjectId,
        ledger: Ledger,
    ) -> Result<Ledger> {
        let Some(signers) = signers.filter(|signers| signers.required) else { return Ok(ledger) };
        let weighty = ledger.events().filter(|event| Weight::of(event, &ledger) != Weight::None);
        let signed = self.signed(tip, &weighty.map(|event| &event.entry.id).collect(), signers)?;
        Ok(ledger.signed_only(&signed))
    }

    fn signed(
        &self,
        tip: &ObjectId,
        wanted: &HashSet<&Digest>,
        signers: &Signers,
    ) -> Result<HashSet<Digest>> {
        let (raw, mut signed) = (self.repo.raw(), HashSet::new());
        let root = raw.find_commit(self.repo.oid(tip)?)?.tree()?;
        let Some(folder) = root.get_name(SIGNATURES) else { return Ok(signed) };
        for (path, signature, _) in leaves(&raw, &raw.find_tree(folder.id())?, 2, usize::MAX)? {
            let is_open = |id: &Digest| wanted.contains(id) && !signed.contains(id);
            let Some(record) = signed_record(&path).filter(is_open) else { continue };
            let bytes =
                raw.find_blob(root.get_path(Path::new(&path_of(RECORDS, &record)))?.id())?;
            if self.accepts(signers, bytes.content(), raw.find_blob(signature)?.content())? {
                signed.insert(record);
            }
        }
        Ok(signed)
    }

    /// Each check starts two programs, so a good signature is remembered.
    fn accepts(&self, signers: &Signers, record: &[u8], signature: &[u8]) -> Result<bool> {
        let key = Digest::of_value(&(signers.key(), Digest::of(record), Digest::of(signature)));
        if self.local.path("cache/signatures").join(key.as_str()).exists() {
            return Ok(true);
        }
        let accepted = signers.accept(record, signature)?;
        if accepted && let Ok(folder) = self.local.folder("cache/signatures") {
            fs_err::write(folder.join(key.as_str()), "").ok();
        }
        Ok(accepted)
    }

    /// The signature for a new record, if it has use for one. A decision that would be void is
    /// an error.
    pub(super) fn sign(
        &self,
        signers: &Signers,
        event: &Event,
        ledger: &Ledger,
        bytes: &[u8],
    ) -> Result<Option<Vec<u8>>> {
        let sign = || {
            let signature =
                self.repo.signing().sign(&self.repo.signing().key().ok_or_else(no_key)?, bytes)?;
            if self.accepts(signers, bytes, &signature)? {
                return Ok(signature);
            }
            Err(anyhow!("your key is not in the target branch's {ALLOWED_SIGNERS}")
                .hint("ask someone whose key is listed to do this, or to add yours"))
        };
        match (Weight::of(event, ledger), signers.required) {
            (Weight::Decision(what), true) => {
                sign().map(Some).map_err(|error| cannot_sign(what, &error))
            }
            (Weight::Evidence, true) => Ok(sign().ok()),
            _ if matches!(event, Event::Approved(_)) => Ok(sign().ok()),
            _ => Ok(None),
        }
    }
}

fn no_key() -> Error {
    anyhow!("git has no SSH signing key").hint("git config okstra.signingKey ~/.ssh/id_ed25519")
}

fn cannot_sign(what: &str, cause: &Error) -> Error {
    let message = format!("this project requires a signature on {what}, and {cause:#}");
    refused!(message).with_hints(cause.hints())
}
