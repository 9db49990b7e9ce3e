//! Reads and answers the comments on a pull request.

use super::{Comment, Forge, Service, github, gitlab};
use crate::error::Result;

impl Forge {
    /// The open threads, reviews and comments of a pull request that may ask for something, oldest
    /// first.
    pub fn comments(&self, number: u64) -> Result<Vec<Comment>> {
        let mut comments = match self.kind() {
            Service::GitHub => github::comments(self, number)?,
            Service::GitLab => gitlab::comments(self, number)?,
        };
        comments.retain(|comment| !comment.is_courtesy());
        comments.sort_by(|left, right| left.written.cmp(&right.written));
        Ok(comments)
    }

    pub fn reply(&self, number: u64, thread: &str, text: &str) -> Result<()> {
        match self.kind() {
            Service::GitHub => github::reply(self, thread, text),
            Service::GitLab => gitlab::reply(self, number, thread, text),
        }
    }

    pub fn resolve(&self, number: u64, thread: &str) -> Result<()> {
        match self.kind() {
            Service::GitHub => github::resolve(self, thread),
            Service::GitLab => gitlab::resolve(self, number, thread),
        }
    }
}
