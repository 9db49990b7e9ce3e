//! The last stop for secrets, in records that the tool writes from what programs have said.
//!
//! A person's words are checked where they are given, and are never changed.

use serde_json::Value;

use super::Addition;
use crate::error::Result;
use crate::model::id::{Digest, ObjectId};
use crate::model::record::Event;
use crate::model::record::ledger::Ledger;
use crate::model::text::secret;

pub(super) fn redact(change: &mut Addition, ledger: &Ledger) -> Result<()> {
    for event in &mut change.events {
        if !matches!(event, Event::RunFinished(_) | Event::Verdict(_) | Event::HandedOff(_)) {
            continue;
        }
        if let Some(json) = masked(&serde_json::to_vec(event)?, ledger)? {
            *event = serde_json::from_slice(&json)?;
        }
        if let Event::RunFinished(end) = event
            && let Some(named) = &mut end.report
            && let Some(file) = change.files.iter_mut().find(|file| Digest::of(file) == *named)
            && let Some(report) = masked(file, ledger)?
        {
            *file = report;
            *named = Digest::of(file);
        }
    }
    Ok(())
}

/// `None` if `json` holds no secret.
fn masked(json: &[u8], ledger: &Ledger) -> Result<Option<Vec<u8>>> {
    let mut value = serde_json::from_slice(json)?;
    Ok(mask(&mut value, ledger).then(|| serde_json::to_vec(&value)).transpose()?)
}

/// Returns whether anything was masked.
fn mask(value: &mut Value, ledger: &Ledger) -> bool {
    let any = |masked, value| mask(value, ledger) | masked;
    match value {
        Value::Array(items) => items.iter_mut().fold(false, any),
        Value::Object(fields) => fields.values_mut().fold(false, any),
        // An included file may name a commit, and a record must go on naming it too.
        Value::String(text) if text.parse::<ObjectId>().is_ok() => false,
        Value::String(text) if secret::find(text).is_some() && !is_recorded(text, ledger) => {
            *text = secret::mask(text).into_owned();
            true
        }
        _ => false,
    }
}

/// A person has allowed such a text, and later steps compare it with its copies.
fn is_recorded(text: &str, ledger: &Ledger) -> bool {
    let quoted = Value::from(text).to_string();
    ledger
        .events()
        .any(|event| serde_json::to_string(event.value).is_ok_and(|json| json.contains(&quoted)))
}
