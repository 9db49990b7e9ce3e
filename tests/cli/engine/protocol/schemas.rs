//! The files in `schemas/` are those that workers are given.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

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
