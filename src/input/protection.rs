//! What one version of the project file protects.

use globset::Glob;
use schemars::JsonSchema;
use serde::Deserialize;

use super::lenient::SourceFile;
use crate::model::id::refs::HEADS;
use crate::model::scope::is_glob;

/// Every other key is ignored, as that version may be older or newer than this program.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Protection {
    #[serde(rename = "protectedBranches")]
    patterns: Vec<String>,
    pub require_signature: bool,
}

impl Protection {
    pub fn read(project_file: &[u8]) -> Self {
        let (text, ..) = encoding_rs::UTF_8.decode(project_file);
        if text.is_empty() {
            return Self::default();
        }
        let read = SourceFile::parse(&text, "").and_then(|document| document.read_known_keys());
        read.unwrap_or_else(|_| {
            // If the file is malformed, the words after each key are taken as its value. A typo must
            // neither turn the protection off nor protect every branch.
            let after = |key| text.split_once(key).unwrap_or_default().1;
            let list = after("\"protectedBranches\"").split(']').next().unwrap_or_default();
            let mut words = after("\"requireSignature\"").split(|c: char| !c.is_alphanumeric());
            Self {
                patterns: list.split('"').skip(1).step_by(2).map(str::to_owned).collect(),
                require_signature: words
                    .find(|word| !word.is_empty())
                    .is_some_and(|word| word != "false"),
            }
        })
    }

    pub fn protects(&self, branch: &str) -> bool {
        self.patterns.iter().any(|pattern| {
            let pattern = pattern.strip_prefix(HEADS).unwrap_or(pattern);
            pattern == branch
                || is_glob(pattern)
                    && Glob::new(pattern).is_ok_and(|glob| glob.compile_matcher().is_match(branch))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_byte_order_mark_or_a_slip_changes_no_answer() {
        for file in [
            "\u{feff}{\"future\": 1, \"protectedBranches\": [\"main\", \"release/*\"]}",
            "{\"protectedBranches\": [\"main\", \"release/*\",], \"projectId\": \"topic\"",
        ] {
            let protection = Protection::read(file.as_bytes());
            let answers = ["main", "release/1", "topic"].map(|name| protection.protects(name));
            assert_eq!(answers, [true, true, false], "{file}");
        }
    }

    #[test]
    fn every_spelling_that_the_project_file_allows_requires_signatures() {
        for file in ["{\"require_signature\": true}", "{\"requireSignature\": true, \"share\": "] {
            assert!(Protection::read(file.as_bytes()).require_signature, "{file}");
        }
        assert!(!Protection::read(b"{\"requireSignature\": false, [").require_signature);
    }
}
