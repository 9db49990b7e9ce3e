//! A log file of bounded size, however much is written to it.

use std::collections::VecDeque;

use std::io::Write;
use std::path::Path;

use fs_err::File;

use crate::error::Result;

/// Keeps the first and the last `keep` bytes, with a line between them on what was left out.
pub struct ClippedLog {
    file: File,
    keep: usize,
    head_room: usize,
    tail: VecDeque<u8>,
    left_out: u64,
}

impl ClippedLog {
    pub fn create(path: &Path, keep: usize) -> Result<Self> {
        let file = File::create(path)?;
        Ok(Self { file, keep, head_room: keep, tail: VecDeque::new(), left_out: 0 })
    }

    pub fn append(&mut self, bytes: &[u8]) -> Result<()> {
        let (head, rest) = bytes.split_at(bytes.len().min(self.head_room));
        self.file.write_all(head)?;
        self.head_room -= head.len();
        self.tail.write_all(rest)?;
        let excess = self.tail.len().saturating_sub(self.keep);
        self.tail.drain(..excess);
        self.left_out += excess as u64;
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        if self.left_out > 0 {
            writeln!(self.file, "\n[... {} bytes left out ...]", self.left_out)?;
        }
        Ok(self.file.write_all(self.tail.make_contiguous())?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_middle_is_left_out_however_the_bytes_arrive() {
        let clipped = "abcd\n[... 1 bytes left out ...]\nfghi";
        for (written, kept) in [("ab", "ab"), ("abcdefgh", "abcdefgh"), ("abcdefghi", clipped)] {
            for size in 1..10 {
                let file = tempfile::NamedTempFile::new().unwrap();
                let mut log = ClippedLog::create(file.path(), 4).unwrap();
                written.as_bytes().chunks(size).for_each(|chunk| log.append(chunk).unwrap());
                log.finish().unwrap();
                assert_eq!(std::fs::read_to_string(file.path()).unwrap(), kept);
            }
        }
    }
}
