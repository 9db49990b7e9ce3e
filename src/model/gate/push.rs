//! The gate's input, and the lines in which git hands a push to a hook.

use crate::error::{Result, bad_input};
use crate::model::id::ObjectId;
use crate::model::text::excerpt;

#[derive(Debug, Clone, Default)]
pub struct Push {
    pub updates: Vec<Update>,
    /// The tips of every remote's default and protected branches: what has landed.
    pub landed: Vec<ObjectId>,
    pub by_worker: bool,
}

#[derive(Debug, Clone)]
pub struct Update {
    /// The full name of the ref that is written.
    pub destination: String,
    /// What the pusher named, where that is known.
    pub source: Option<String>,
    /// Nothing for a deletion, or for an object that leads to no commit.
    pub tip: Option<ObjectId>,
    /// Other commits, besides `landed`, whose ancestors do not count as new in this push.
    pub published: Vec<ObjectId>,
    pub protected: bool,
    /// A default or protected branch's tip before the push. Its list of signers applies too.
    pub trunk: Option<ObjectId>,
}

/// Notes and records are no work on the project's files.
pub fn is_exempt(reference: &str) -> bool {
    reference.starts_with("refs/notes/") || reference.starts_with("refs/okstra/")
}

/// One line of a hook's input. The all-zero id is read as nothing.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RefLine {
    pub source: Option<String>,
    pub destination: String,
    pub old: Option<ObjectId>,
    pub new: Option<ObjectId>,
}

/// Reads lines of `<source> <new> <destination> <old>`.
pub fn parse_pre_push(input: &[u8]) -> Result<Vec<RefLine>> {
    parse(input, |line| {
        // The source is as the user typed it, and `HEAD@{1 day ago}` holds spaces.
        let [old, destination, new, source] = line.rsplitn(4, ' ').collect::<Vec<_>>()[..] else {
            return None;
        };
        ref_line(Some(source), destination, old, new)
    })
}

/// Reads lines of `<old> <new> <destination>`.
pub fn parse_pre_receive(input: &[u8]) -> Result<Vec<RefLine>> {
    parse(input, |line| {
        let [old, new, destination] = line.split(' ').collect::<Vec<_>>()[..] else { return None };
        ref_line(None, destination, old, new)
    })
}

fn parse(input: &[u8], read: impl Fn(&str) -> Option<RefLine>) -> Result<Vec<RefLine>> {
    let unreadable =
        |line| bad_input!("git writes no such line to this hook: {}", excerpt(line, 120));
    String::from_utf8_lossy(input)
        .lines()
        .filter(|line| !line.trim().is_empty())
        .map(|line| read(line).ok_or_else(|| unreadable(line)))
        .collect()
}

fn ref_line(source: Option<&str>, destination: &str, old: &str, new: &str) -> Option<RefLine> {
    let object = |text: &str| text.parse().ok().map(|id: ObjectId| (!id.is_zero()).then_some(id));
    Some(RefLine {
        source: source.map(str::to_owned),
        destination: destination.to_owned(),
        old: object(old)?,
        new: object(new)?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_source_may_hold_spaces() {
        let (new, zero) = ("a".repeat(64), "0".repeat(64));
        let input = format!("HEAD@{{1 day ago}} {new} refs/heads/x {zero}\n\n");
        let expected = RefLine {
            source: Some("HEAD@{1 day ago}".into()),
            destination: "refs/heads/x".into(),
            old: None,
            new: new.parse().ok(),
        };
        assert_eq!(parse_pre_push(input.as_bytes()).unwrap(), [expected]);
    }

    #[test]
    fn a_damaged_line_is_an_error_and_never_skipped() {
        let id = "a".repeat(40);
        let line = format!("refs/heads/한 {id} refs/heads/한 {id}");
        for length in 1..line.len() {
            assert!(parse_pre_push(&line.as_bytes()[..length]).is_err(), "{length}");
            assert!(parse_pre_receive(&line.as_bytes()[..length]).is_err(), "{length}");
        }
    }
}
