//! What people and bots have said on a pull request or an issue.

use itertools::Itertools;

use crate::model::text::{one_line, printable, secret};

/// A comment made of these words alone asks for nothing.
const COURTESIES: &str = "thanks thank you thx ty a lot very much so many for the this it fix pr mr \
    lgtm looks look good great nice cool awesome perfect to me work job well done approved 1";

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Comment {
    pub id: String,
    /// Set if it is part of a thread, which can be answered and resolved.
    pub thread: Option<String>,
    pub author: String,
    pub voice: Voice,
    /// RFC 3339, as the host gives it.
    pub written: String,
    pub path: Option<String>,
    pub line: Option<u64>,
    pub body: String,
}

/// Who an author is to the project.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Voice {
    Member,
    #[default]
    Outsider,
    Bot,
}

impl Comment {
    /// Its author, and its words as a quotation that is safe to show and to keep.
    pub fn quoted(&self) -> String {
        let body = printable(&self.body);
        let lines = secret::mask(&body).lines().map(|line| format!("> {line}")).join("\n");
        format!("{} at {}:\n{lines}", one_line(&self.author), one_line(&self.written))
    }

    /// A bot that reviews writes in threads. Elsewhere, bots report on coverage, previews and the like.
    pub fn is_status_report(&self) -> bool {
        self.voice == Voice::Bot && self.thread.is_none()
    }

    /// Such as "Thanks!", "LGTM" or "+1". A question, and the verb in "fix this", ask for something.
    pub(super) fn is_courtesy(&self) -> bool {
        let text = self.body.to_lowercase();
        let words = || text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        let is_polite = |word| COURTESIES.split_whitespace().any(|known| known == word);
        let is_order = words().any(|word| word == "fix") && !text.contains("for the fix");
        words().all(is_polite) && !is_order && !text.contains(['?', '`', '-', '👎'])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_asks_for_nothing_is_a_courtesy() {
        let is_courtesy =
            |body: &str| Comment { body: body.into(), ..Comment::default() }.is_courtesy();
        for body in
            ["", " 👍 ", "+1", "LGTM, thanks!", "Thank you for the fix.", "Looks good to me"]
        {
            assert!(is_courtesy(body), "{body}");
        }
        for body in ["Fix this", "Thanks, but why", "good?", "-1", "이름을 바꿔 주세요", "Not good"]
        {
            assert!(!is_courtesy(body), "{body}");
        }
    }
}
