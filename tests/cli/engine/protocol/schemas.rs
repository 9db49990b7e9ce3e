//! The files in `schemas/` are those that workers are given.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::support::sandbox::{read, write};

#[test]
fn the_schema_files_are_those_of_the_answer_types() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("schemas");
    let wanted: BTreeMap<_, _> = git_okstra::internals::schemas()
        .into_iter()
        .map(|(name, schema)| (folder.join(format!("{name}.json")), format!("{schema:#}\n")))
        .collect();
    let files = || fs::read_dir(&folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    if std::env::var_os("OKSTRA_UPDATE").is_some() {
        files().for_each(|path| fs::remove_file(path).unwrap());
        wanted.iter().for_each(|(path, text)| write(path, text));
    }
    let present: BTreeMap<_, _> = files().map(|path| (path.clone(), read(path))).collect();
    let stale = wanted.keys().chain(present.keys()).find(|&at| wanted.get(at) != present.get(at));
    assert_eq!(stale, None, "regenerate it: OKSTRA_UPDATE=1 cargo test --test cli schemas");
}

#[test]
fn no_schema_has_an_enum_that_may_be_null_which_anthropics_strict_mode_refuses() {
    fn check(node: &Value) {
        if let Some(words) = node["enum"].as_array() {
            assert!(node["type"] == "string" && words.iter().all(Value::is_string), "{node}");
        }
        node.as_object().into_iter().flat_map(|fields| fields.values()).for_each(check);
        node.as_array().into_iter().flatten().for_each(check);
    }
    git_okstra::internals::schemas().values().for_each(check);
}
