//! Which branches a project file protects.

use globset::Glob;
use serde::Deserialize;

/// The `protectedBranches` of one version of the project file. Every other key is ignored, as
/// that version may be older or newer than this program.
#[derive(Debug, Default, Deserialize)]
pub struct Protection {
    #[serde(default, rename = "protectedBranches")]
    patterns: Vec<String>,
}

impl Protection {
    pub fn read(project_file: &[u8]) -> Self {
        let (text, ..) = encoding_rs::UTF_8.decode(project_file);
        serde_json::from_str(&text).unwrap_or_else(|_| {
            // A slip in the file must neither lift the protection nor lock every branch, so
            // the strings after the key stand in for the list.
            let rest = text.split_once("\"protectedBranches\"").unwrap_or_default().1;
            let list = rest.split(']').next().unwrap_or_default();
            Self { patterns: list.split('"').skip(1).step_by(2).map(str::to_owned).collect() }
        })
    }

    pub fn protects(&self, branch: &str) -> bool {
        self.patterns.iter().any(|pattern| {
            let pattern = pattern.strip_prefix("refs/heads/").unwrap_or(pattern);
            pattern == branch
                || pattern.contains(['*', '?', '[', '{'])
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
}
