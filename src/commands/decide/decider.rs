//! Who decides, and what is checked before any decision is recorded.

use crate::error::{Explain, Result, bad_input};
use crate::gate::caller::refuse_worker;
use crate::model::record::Channel;
use crate::model::text::secret;

/// Shows that the caller is no worker, and says how the decision came. Every deciding function takes one.
#[derive(Debug, Clone, Copy)]
pub struct Decider {
    pub(super) channel: Channel,
    pub allow_secret: bool,
}

impl Decider {
    pub fn new(terminal: bool, allow_secret: bool) -> Result<Self> {
        refuse_worker("only a person decides, and this was called by a worker")?;
        let channel = if terminal { Channel::Terminal } else { Channel::Relayed };
        Ok(Self { channel, allow_secret })
    }

    pub fn channel(self) -> Channel {
        self.channel
    }

    /// Checks that the user's text is fit to be stored in a record.
    pub fn words(self, text: &str, what: &str) -> Result<String> {
        if text.trim().is_empty() {
            return Err(bad_input!("{what} is empty"));
        }
        refuse_secret(text, what, self.allow_secret)?;
        Ok(text.to_owned())
    }

    pub fn reason(self, text: Option<&str>) -> Result<Option<String>> {
        text.map(|text| self.words(text, "the reason")).transpose()
    }
}

pub fn refuse_secret(text: &str, origin: &str, allowed: bool) -> Result<()> {
    match secret::find(text).filter(|_| !allowed) {
        Some(found) => Err(bad_input!(
            "line {} of {origin} holds a likely secret ({}), and records are kept for good and can be shared",
            found.line, found.kind
        )
        .hint("take it out, or if it is no secret, repeat the command with --allow-secret")),
        None => Ok(()),
    }
}
