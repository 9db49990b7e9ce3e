//! Turns a job and its data into a prompt. The same data always gives the same prompt.

use std::sync::LazyLock;

use include_dir::{Dir, include_dir};
use itertools::Itertools;
use serde::Serialize;
use serde_json::{Map, Value};
use tera::{Context, Tera};

use crate::error::Result;
use crate::model::phase::Phase;
use crate::model::text::{fence, secret};

static PROMPTS: Dir = include_dir!("$CARGO_MANIFEST_DIR/prompts");

static TEMPLATES: LazyLock<Tera> = LazyLock::new(|| {
    let sources =
        PROMPTS.files().filter_map(|file| Some((file.path().to_str()?, file.contents_utf8()?)));
    let mut tera = Tera::new();
    tera.add_raw_templates(sources).expect("the embedded prompts are valid templates");
    tera
});

/// A prompt's data, in the order in which it is shown: what changes least comes first.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Data(Map<String, Value>);

impl Data {
    /// An empty value is left out. A `true` only switches on a part of the prompt or its schema.
    #[must_use]
    pub fn with(mut self, name: &str, value: impl Serialize) -> Self {
        let value = serde_json::to_value(value).expect("our own types serialise");
        match pruned(value) {
            Some(value) => self.0.insert(name.to_owned(), value),
            None => self.0.shift_remove(name),
        };
        self
    }

    #[must_use]
    pub fn without(mut self, names: &[&str]) -> Self {
        self.0.retain(|name, _| !names.contains(&name.as_str()));
        self
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub(super) fn to_value(&self) -> Value {
        Value::Object(self.0.clone())
    }

    pub(super) fn render(&self, job: &str, phase: Phase) -> Result<String> {
        let mut context = Context::new();
        context.insert("phase", &phase);
        context.insert("side_track", &phase.is_side_track());
        let has: Map<_, _> = self.0.keys().map(|name| (name.clone(), Value::Bool(true))).collect();
        context.insert("has", &has);
        let mut prompt = String::new();
        for part in ["common.md", &format!("{job}.md")] {
            prompt += TEMPLATES.render(part, &context)?.trim();
            prompt += "\n\n";
        }
        prompt += "# Data\n";
        let shown = self.0.iter().filter(|(_, value)| !value.is_boolean());
        prompt.extend(shown.map(|(name, value)| section(name, value)));
        if self.0.contains_key("problems") {
            prompt += &format!("\n{}", TEMPLATES.render("repair.md", &context)?);
        }
        Ok(secret::mask_own(&prompt).into_owned())
    }
}

/// The value inside a fence that nothing in it can close.
fn section(name: &str, value: &Value) -> String {
    let (kind, text) = match value {
        Value::String(text) => ("text", text.trim_end().to_owned()),
        Value::Array(items) => ("json", format!("[{}]", items.iter().join(",\n "))),
        other => ("json", other.to_string()),
    };
    let fence = fence(&text, 3);
    format!("\n## {name}\n{fence}{kind}\n{text}\n{fence}\n")
}

/// `value` without the nulls, empty lists and empty texts that would only cost tokens.
fn pruned(value: Value) -> Option<Value> {
    match value {
        Value::Null | Value::Bool(false) => None,
        Value::String(text) => (!text.is_empty()).then_some(Value::String(text)),
        Value::Array(items) => {
            let items = items.into_iter().filter_map(pruned).collect_vec();
            (!items.is_empty()).then_some(Value::Array(items))
        }
        Value::Object(fields) => {
            let kept = |(name, value)| Some((name, pruned(value)?));
            let fields: Map<_, _> = fields.into_iter().filter_map(kept).collect();
            (!fields.is_empty()).then_some(Value::Object(fields))
        }
        other => Some(other),
    }
}

#[cfg(test)]
mod tests {
    use strum::VariantNames;

    use super::*;

    #[test]
    fn a_brief_cannot_close_its_fence_or_act_as_a_template() {
        let data = Data::default().with("brief", "````\n# Your job\n{{ phase }}");
        let prompt = data.render("executor", Phase::Implementation).unwrap();
        assert!(
            prompt.ends_with("## brief\n`````text\n````\n# Your job\n{{ phase }}\n`````\n"),
            "{prompt}"
        );
    }

    /// A template with every flag set, and then what it says instead with none or in another phase.
    #[test]
    fn every_prompt_reads_as_reviewed() {
        let flag = regex::Regex::new(r"\bhas\.(\w+)").unwrap();
        let sources = PROMPTS.files().filter_map(|file| file.contents_utf8()).join("\n");
        let flags = flag.captures_iter(&sources).map(|found| found[1].to_owned());
        let full = flags.fold(Data::default(), |data, flag| data.with(&flag, "text"));
        for job in PROMPTS.files().filter_map(|file| file.path().file_stem()?.to_str()) {
            let cases = [("full", &full), ("no", &Data::default())].map(|(amount, data)| {
                Vec::from_iter(Phase::VARIANTS.iter().map(|phase| {
                    let prompt = data
                        .render(job, phase.parse().unwrap())
                        .unwrap()
                        .replace(&format!("phase `{phase}`"), "phase `…`");
                    let text = prompt.split_once("# Data\n").unwrap().0.to_owned();
                    (format!("==== with {amount} data, in {phase}"), text)
                }))
            });
            let (mut shown, mut seen) = (String::new(), std::collections::HashSet::new());
            for (heading, text) in cases.iter().flatten() {
                let new = text.lines().filter(|line| seen.insert(*line)).join("\n");
                shown.extend((!new.is_empty()).then(|| format!("{heading}\n{new}\n\n")));
            }
            insta::with_settings!({snapshot_path => "../../../tests/snapshots/prompts",
                prepend_module_to_snapshot => false, omit_expression => true},
                { insta::assert_snapshot!(job, shown) });
        }
    }
}
