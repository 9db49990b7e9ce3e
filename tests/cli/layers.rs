//! The code keeps to the map and the invariants in `docs/architecture.md`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::sandbox::read;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Each module's row in the map, from the top.
fn rows() -> BTreeMap<String, usize> {
    let page = read(Path::new(ROOT).join("docs/architecture.md"));
    let table = page.lines().skip_while(|line| !line.starts_with("| Module")).skip(2);
    let first_cells = table.map_while(|line| line.split('|').nth(1)).enumerate();
    first_cells
        .flat_map(|(row, cell)| {
            cell.split(',').map(move |name| (name.trim().replace('`', ""), row))
        })
        .collect()
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect()
}

/// Every source file of a module, with the module's name and the file's text.
fn sources() -> Vec<(String, PathBuf, String)> {
    let src = Path::new(ROOT).join("src");
    let with_module = |path: PathBuf| {
        let module = path.strip_prefix(&src).ok()?.parent()?.iter().next()?.to_str()?.to_owned();
        let text = read(&path);
        Some((module, path, text))
    };
    files_in(&src).into_iter().filter_map(with_module).collect()
}

#[test]
fn a_module_uses_only_those_below_it() {
    let (rows, uses) = (rows(), Regex::new(r"crate::(\{[a-z_, ]+\}|\w+)").unwrap());
    let mut faults = Vec::new();
    for (module, path, text) in sources() {
        let row = rows.get(&module).unwrap_or_else(|| panic!("`{module}` is not in the map"));
        let named = uses
            .captures_iter(&text)
            .flat_map(|found| found.get(1).unwrap().as_str().split(['{', '}', ',', ' ']));
        let upward = named
            .filter(|used| *used != module && rows.get(*used).is_some_and(|other| other <= row));
        faults.extend(upward.map(|used| format!("{} uses `{used}`", path.display())));
    }
    assert_eq!(faults, Vec::<String>::new());
}

#[test]
fn each_outside_effect_has_its_owners() {
    let rules = [
        (r"git2::", &["git", "store"][..]),
        (r"dialoguer|indicatif|io::stdout|io::stderr|IsTerminal", &["cli", "process"]),
    ];
    let rules = rules.map(|(pattern, owners)| (Regex::new(pattern).unwrap(), owners));
    let impure = Regex::new(r"std::(fs|process|env|thread)|::now\(\)").unwrap();
    let mut faults = Vec::new();
    for (module, path, text) in sources() {
        let product = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        let forbidden = rules
            .iter()
            .filter(|(_, owners)| !owners.contains(&module.as_str()))
            .map(|(pattern, _)| pattern);
        let found = forbidden
            .chain((module == "domain").then_some(&impure))
            .filter_map(|pattern| pattern.find(product));
        faults.extend(found.map(|found| format!("{} has `{}`", path.display(), found.as_str())));
    }
    assert_eq!(faults, Vec::<String>::new());
}
