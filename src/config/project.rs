//! The project file: settings that a team tracks in its repository.

use std::path::Path;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::parse_duration;
use crate::error::{Context, Explain, Result, refused};
use crate::input::file::{self, Input};
use crate::input::lenient::SourceFile;
use crate::model::plan::commit_message;
use crate::model::plan::rules::{self, rewrites_files};
use crate::model::scope::{self, PROJECT_FILE, Scope};
use crate::model::text::fold;
use crate::model::verdict::check::{Check, ProjectCommands};
use crate::sys::files::{self, Mode};

/// From the root of a checkout.
pub const PATH: &str = PROJECT_FILE;

const DEFAULT_DB_PATHS: [&str; 2] = ["migrations/", "*.sql"];

#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Project {
    pub project_id: Option<String>,
    #[schemars(with = "std::collections::BTreeMap<String, QaCommand>")]
    pub qa_commands: IndexMap<String, QaCommand>,
    pub setup: Vec<String>,
    /// Builds and starts the project for `try`, on the port in `$PORT`.
    pub preview: Option<Preview>,
    /// Ignored folders, such as `target`, that one clean room hands on to the next.
    pub keep: Vec<String>,
    /// Paths that every stage may touch, such as those that a commit hook writes.
    pub always_in_scope: Vec<String>,
    pub commit_message: Option<String>,
    /// `full` or `quick`.
    #[schemars(extend("enum" = ["full", "quick"]))]
    pub route: Option<String>,
    /// An empty list turns the default off.
    pub db_paths: Option<Vec<String>>,
    pub protected_branches: Vec<String>,
    pub share: bool,
    pub require_signature: bool,
    pub language: Option<String>,
}

/// In the file, the command alone will do.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize, JsonSchema)]
pub struct QaCommand {
    pub command: String,
    #[serde(default)]
    pub paths: Vec<String>,
    /// Seconds, or a duration such as `10m`.
    pub timeout: Option<String>,
    #[schemars(extend("enum" = ["always", "final"]))]
    pub when: Option<String>,
    #[serde(default)]
    pub external: bool,
    /// With `false` it runs outside the sandbox, with all your rights.
    pub sandbox: Option<bool>,
}

/// In the file, the command alone will do.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize, JsonSchema)]
pub struct Preview {
    pub command: String,
    /// With `false` it runs outside the sandbox, with all your rights.
    pub sandbox: Option<bool>,
}

impl Project {
    /// None if the checkout at `root` has no project file.
    pub fn load(root: &Path) -> Result<Option<Self>> {
        saved(root)?.map(|input| Self::parse(&input.text, PATH)).transpose()
    }

    pub fn parse(text: &str, origin: &str) -> Result<Self> {
        let document = SourceFile::parse(text, origin)?;
        let mut project: Self = document.read()?;
        project.project_id = project.project_id.map(|id| id.trim().to_owned());
        for (label, check) in &project.qa_commands {
            if let Some(cause) = check.fault(label) {
                return Err(document.fault(&["qaCommands", label], cause));
            }
        }
        let is_no_name =
            |id: &str| id.is_empty() || id.contains(|c: char| c == ':' || c.is_control());
        if project.project_id.as_deref().is_some_and(is_no_name) {
            return Err(document.fault(&["projectId"], "must be a name on one line, without `:`"));
        }
        for (key, fault) in [
            ("commitMessage", project.commit_message.as_deref().and_then(commit_message::fault)),
            ("setup", project.setup.iter().find_map(|command| command_fault(command))),
            ("preview", project.preview.as_ref().and_then(|it| command_fault(&it.command))),
            ("keep", project.keep.iter().find_map(|folder| keep_fault(folder))),
        ] {
            fault.map_or(Ok(()), |cause| Err(document.fault(&[key], cause)))?;
        }
        Scope::new(&project.always_in_scope)
            .map_err(|error| document.fault(&["alwaysInScope"], error))?;
        Scope::filter(project.db_paths.iter().flatten())
            .map_err(|error| document.fault(&["dbPaths"], error))?;
        Ok(project)
    }

    /// Checks are in the file's order.
    pub fn commands(&self) -> ProjectCommands {
        let checks = self.qa_commands.iter().map(|(label, check)| Check {
            label: label.clone(),
            command: check.command.clone(),
            paths: check.paths.clone(),
            timeout_seconds: check.timeout.as_deref().and_then(seconds),
            final_only: check.when.as_deref() == Some("final"),
            external: check.external,
            unapproved: false,
            unconfined: check.sandbox == Some(false),
        });
        let default_db_paths = || DEFAULT_DB_PATHS.map(str::to_owned).into();
        ProjectCommands {
            checks: checks.collect(),
            setup: self.setup.clone(),
            keep: self.keep.iter().map(|folder| scope::normalise(folder)).collect(),
            always_in_scope: self.always_in_scope.iter().map(|it| scope::normalise(it)).collect(),
            db_paths: self.db_paths.clone().unwrap_or_else(default_db_paths),
        }
    }
}

impl QaCommand {
    fn fault(&self, label: &str) -> Option<String> {
        if label.trim().is_empty() {
            return Some("a check needs a label".to_owned());
        }
        if let Some(cause) = command_fault(&self.command) {
            return Some(cause);
        }
        if let Some(part) = rewrites_files(&self.command) {
            return Some(format!(
                "this rewrites files (`{part}`); use a form that only reports, or move it to `setup`"
            ));
        }
        if self.timeout.as_deref().is_some_and(|timeout| seconds(timeout).is_none()) {
            return Some("`timeout` must be a second or more, such as 90 or \"10m\"".to_owned());
        }
        Scope::filter(&self.paths).err().map(|error| error.message())
    }
}

fn command_fault(command: &str) -> Option<String> {
    let fault = if command.trim().is_empty() { "is empty" } else { rules::command_fault(command)? };
    Some(format!("a command {fault}"))
}

fn keep_fault(folder: &str) -> Option<String> {
    let is_one_folder = !folder.contains(['*', '?']) && scope::normalise(folder) != ".";
    let fault = scope::fault(folder).or_else(|| {
        (!is_one_folder).then(|| "must name one folder, such as `target`".to_owned())
    })?;
    Some(format!("`{folder}` {fault}"))
}

fn seconds(timeout: &str) -> Option<u64> {
    Some(parse_duration(timeout).ok()?.as_secs()).filter(|seconds| *seconds > 0)
}

fn saved(root: &Path) -> Result<Option<Input>> {
    let path = root.join(PATH);
    let exists = path.try_exists().with_context(|| format!("cannot read {PATH}"))?;
    exists.then(|| file::read(&path)).transpose()
}

/// Sets the keys of the object `changes` in the project file, which is made if need be. An object
/// is merged into the one that is there, and all else keeps its value and its place.
///
/// Returns whether the file changed. A change that would make it invalid, or lose a comment,
/// is refused.
pub fn edit(root: &Path, changes: &Value) -> Result<bool> {
    let mut has_comments = false;
    let before = saved(root)?.map(|input| match serde_json::from_str(&input.text) {
        Ok(value) => Project::parse(&input.text, PATH).map(|_| value),
        Err(_) => {
            let document = SourceFile::parse(&input.text, PATH)?;
            has_comments = document.has_comments;
            document.clean::<Project>()
        }
    });
    let before = before.transpose()?;
    let mut after = before.clone().unwrap_or_else(|| json!({}));
    for (key, change) in changes.as_object().into_iter().flatten() {
        let mut written = after.as_object().into_iter().flat_map(|entries| entries.keys());
        let key = written.find(|written| fold(written) == fold(key)).unwrap_or(key).clone();
        merge(&mut after[key], change);
    }
    if before.as_ref() == Some(&after) {
        return Ok(false);
    }
    if has_comments {
        return Err(refused!("{PATH} has comments, which writing it would lose")
            .hint(format!("set this in it by hand: {changes}")));
    }
    let text = serde_json::to_string_pretty(&after)? + "\n";
    Project::parse(&text, PATH)?;
    files::save(&root.join(PATH), text.as_bytes(), Mode::AsBefore)?;
    Ok(true)
}

fn merge(value: &mut Value, change: &Value) {
    match change {
        Value::Object(changes) if value.is_object() => {
            changes.iter().for_each(|(key, change)| merge(&mut value[key], change));
        }
        // A new command for a check keeps the check's other settings.
        Value::String(_) if value["command"].is_string() => value["command"] = change.clone(),
        _ => *value = change.clone(),
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn error(text: &str) -> String {
        Project::parse(text, "p.json").unwrap_err().message()
    }

    #[test]
    fn checks_keep_their_order_and_either_form() {
        let text = "\u{feff}{\r\n\t\"QA_Commands\": {\"test\": \"cargo test\", \"e2e\": {\"command\": \"make e2e\",
            \"timeout\": \"2m\", \"when\": \"Final\", \"paths\": \"web\"}, \"a\": {\"command\": true, \"timeout\": 5}},
            \"setup\": \"npm ci\", \"route\": \"Quick\", \"share\": true, \"language\": \"\\ud83d\\ude00\"}";
        let project = Project::parse(text, "p.json").unwrap();
        let ProjectCommands { checks, setup, db_paths, .. } = project.commands();
        assert_eq!(
            checks.iter().map(|check| &check.command).collect::<Vec<_>>(),
            ["cargo test", "make e2e", "true"]
        );
        assert_eq!((checks[1].timeout_seconds, checks[1].final_only), (Some(120), true));
        assert_eq!(checks[2].timeout_seconds, Some(5));
        assert_eq!((setup, db_paths.len()), (vec!["npm ci".to_owned()], 2));
        assert_eq!((project.route.as_deref(), project.share), (Some("quick"), true));
        assert_eq!(project.language.as_deref(), Some("😀"));
    }

    #[test]
    fn a_file_as_people_save_or_type_it_keeps_its_commands() {
        let clean = r#"{
  "qaCommands": {"test": "sh test.sh"},
  "setup": ["curl https://a/*b*/"],
  "share": false
}
"#;
        let typed = [
            format!("// Ours\n{}", clean.replace("\"],", "\", // first\n], /* off */")),
            clean.replace("  ", "\t").replace("qaCommands", "QA_Commands"),
        ];
        for form in crate::input::tests::forms(clean, &typed) {
            let commands = Project::parse(&form, "p.json").unwrap().commands();
            assert_eq!(commands.setup, ["curl https://a/*b*/"], "{form}");
            assert_eq!(commands.checks[0].command, "sh test.sh", "{form}");
        }
    }

    #[test]
    fn faults_name_the_file_the_line_and_the_cause() {
        assert!(error(r#"{"qaCommands": {"test": null}}"#).contains("`qaCommands.test`: expected"));
        assert!(error(r#"{"setup": "a\u001b[8mb"}"#).contains("control character"));
        assert_eq!(
            error("{\n\"qaComands\": {}}"),
            "p.json, line 2: `qaComands`: unknown key; did you mean `qaCommands`?"
        );
        assert!(error("{\"route\": \"fast\"}").contains("one of \"full\", \"quick\""));
        assert!(
            error("{\"qaCommands\": {\n\n\"l\": \"eslint --fix\"}}")
                .contains("line 3: `qaCommands.l`: this rewrites")
        );
        assert!(error("{\"commitMessage\": \"{titel}\"}").contains("{title}"));
        assert!(
            error("{\"share\": true,\n\"share\": false}")
                .contains("line 2: `share` is given twice")
        );
    }

    #[test]
    fn an_edit_keeps_the_other_keys_and_their_order() {
        let root = tempfile::tempdir().unwrap();
        let root = root.path();
        assert_eq!(Project::load(root).unwrap(), None);
        let first = json!({"share": true, "qa_commands": {"b": {"command": "x", "timeout": 5}}});
        assert!(edit(root, &first).unwrap());
        let second = json!({"projectId": "shop", "qaCommands": {"a": "y", "b": "z"}});
        assert!(edit(root, &second).unwrap());
        assert!(!edit(root, &second).unwrap());
        assert!(edit(root, &json!({"qaCommands": {"c": "cargo update"}})).is_err());
        let saved: Value = serde_json::from_slice(&fs::read(root.join(PATH)).unwrap()).unwrap();
        let expected = r#"{"share":true,"qa_commands":{"b":{"command":"z","timeout":5},"a":"y"},"projectId":"shop"}"#;
        assert_eq!(saved.to_string(), expected);
    }
}
