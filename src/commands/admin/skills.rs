//! Installs the skills, and the rules by which a host asks before a deciding command.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use fs_err as fs;
use include_dir::{Dir, include_dir};
use itertools::Itertools;
use serde_json::{Value, json};
use strum::{Display, EnumString, VariantNames};

use crate::error::{Explain, Result, bad_input};
use crate::input::file;
use crate::model::id::Digest;
use crate::sys::files::{Mode, save};
use crate::view::SKILL_SEAL;

pub static SKILLS: Dir = include_dir!("$CARGO_MANIFEST_DIR/skills");

/// The commands that record a person's decision, run their commands, or publish or remove their
/// work. Where words are listed, the command does so only with one of them.
pub const DECIDING: [(&str, &[&str]); 23] = [
    ("answer", &[]),
    ("select", &[]),
    ("approve", &[]),
    ("revise", &[]),
    ("fix", &[]),
    ("revoke", &[]),
    ("waive", &[]),
    ("close", &[]),
    ("reopen", &[]),
    ("after", &[]),
    ("try", &[]),
    ("handoff", &[]),
    ("discuss", &[]),
    ("init", &[]),
    ("do", &[]),
    ("run", &["--approve", "--clarification-response", "--qa-waiver", "--redo"]),
    ("review", &["--post", "--trust"]),
    ("plan", &["--from", "--edit"]),
    ("brief", &["--from", "--edit", "--allow-server"]),
    ("sync", &["--include-private", "--take-theirs"]),
    ("clean", &["--force"]),
    ("hooks", &["uninstall"]),
    ("memory", &["add", "remove"]),
];

#[derive(Clone, Copy, PartialEq, Eq, Hash, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum Host {
    Claude,
    Codex,
}

pub enum Destination {
    /// A checkout.
    Project(PathBuf),
    /// A home folder.
    User(PathBuf),
}

#[derive(Clone, Copy, PartialEq, Eq, Display)]
#[strum(serialize_all = "lowercase")]
pub enum Installed {
    Wrote,
    Unchanged,
    /// A person has changed it.
    Kept,
}

/// Every file is read before one is written, so that settings which cannot be merged stop it all.
pub fn install(place: &Destination, hosts: &[Host]) -> Result<Vec<(PathBuf, Installed)>> {
    let mut files = Vec::new();
    for host in hosts.iter().unique() {
        let skills = match host {
            Host::Claude => {
                let folder = place.folder(".claude", Some("CLAUDE_CONFIG_DIR"));
                files.push(claude_settings(folder.join("settings.json"))?);
                folder
            }
            Host::Codex => {
                let path = place.folder(".codex", Some("CODEX_HOME")).join("rules/okstra.rules");
                files.push(sealed(path, &codex_rules(), "#", "")?);
                place.folder(".agents", None)
            }
        };
        for skill in SKILLS.dirs().flat_map(Dir::files) {
            let text = String::from_utf8_lossy(skill.contents());
            files.push(sealed(skills.join("skills").join(skill.path()), &text, "<!--", " -->")?);
        }
    }
    for file in files.iter().filter(|file| file.outcome == Installed::Wrote) {
        // People keep these files as links into a repository of their settings.
        let target = file.path.canonicalize().unwrap_or_else(|_| file.path.clone());
        save(&target, file.text.as_bytes(), Mode::AsBefore)?;
    }
    Ok(files.into_iter().map(|file| (file.path, file.outcome)).collect())
}

impl Destination {
    /// `variable` is the one by which a host's user moves that folder.
    fn folder(&self, name: &str, variable: Option<&str>) -> PathBuf {
        let moved = variable.and_then(std::env::var_os).filter(|folder| !folder.is_empty());
        match (self, moved) {
            (Self::User(_), Some(folder)) => folder.into(),
            (Self::User(root) | Self::Project(root), _) => root.join(name),
        }
    }
}

struct Planned {
    path: PathBuf,
    text: String,
    outcome: Installed,
}

/// A last line with the digest of the rest tells an earlier version's file from an edited one.
fn sealed(path: PathBuf, body: &str, open: &str, close: &str) -> Result<Planned> {
    let seal =
        |body: &str| format!("{body}\n{open} {SKILL_SEAL} {}{close}\n", Digest::of(body).short());
    let is_ours = |old: &str| {
        old.rsplit_once(&format!("\n{open} {SKILL_SEAL}"))
            .is_some_and(|(body, _)| seal(body) == old)
    };
    let text = seal(body);
    let outcome = match existing(&path)? {
        Some(old) if old == text => Installed::Unchanged,
        Some(old) if !is_ours(&old) => Installed::Kept,
        _ => Installed::Wrote,
    };
    Ok(Planned { path, text, outcome })
}

/// An `ask` rule wins over any `allow` rule. The leading star takes in `git -C DIR okstra` and
/// `git-okstra` by any path.
fn claude_settings(path: PathBuf) -> Result<Planned> {
    let refusal = |cause: &dyn std::fmt::Display| {
        bad_input!("cannot add to {}: {cause}; nothing was written", path.display())
            .hint("put the file right, and repeat the command")
    };
    let mut settings: Value = match existing(&path)?.filter(|text| !text.trim().is_empty()) {
        Some(text) => serde_json::from_str(&text).map_err(|error| refusal(&error))?,
        None => json!({}),
    };
    let asked = settings
        .as_object_mut()
        .and_then(|settings| settings.entry("permissions").or_insert(json!({})).as_object_mut())
        .and_then(|permissions| permissions.entry("ask").or_insert(json!([])).as_array_mut())
        .ok_or_else(|| refusal(&"it has no place for a list at `permissions.ask`"))?;
    let rules = DECIDING.iter().flat_map(|(command, words)| match words {
        // The space spares `doctor`.
        [] if *command == "do" => vec!["Bash(*okstra do *)".to_owned()],
        [] => vec![format!("Bash(*okstra {command}*)")],
        words => words.iter().map(|word| format!("Bash(*okstra {command} *{word}*)")).collect(),
    });
    let missing = rules.map(Value::from).filter(|rule| !asked.contains(rule)).collect_vec();
    let outcome = if missing.is_empty() { Installed::Unchanged } else { Installed::Wrote };
    asked.extend(missing);
    Ok(Planned { text: serde_json::to_string_pretty(&settings)? + "\n", path, outcome })
}

/// Codex matches only the start of a command, so one that decides with some flag always asks.
fn codex_rules() -> String {
    let commands = json!(DECIDING.map(|(command, _)| command));
    let rule = |program: &str| {
        format!(
            "prefix_rule(\n    pattern = [{program}, {commands}],\n    decision = \"prompt\",\n    \
             justification = \"This can record a decision, and only a person decides.\",\n)\n"
        )
    };
    rule(r#""git", "okstra""#) + &rule(r#""git-okstra""#)
}

fn existing(path: &Path) -> Result<Option<String>> {
    match fs::symlink_metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        _ => Ok(Some(file::read(path)?.text)),
    }
}
