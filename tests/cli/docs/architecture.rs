//! The code keeps to the map and the invariants in `docs/architecture.md`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use itertools::Itertools;
use petgraph::algo::tarjan_scc;
use petgraph::graphmap::DiGraphMap;
use regex::Regex;

use crate::support::sandbox::read;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// The names that lead from the crate to a module or an item.
type Route = Vec<String>;

/// The code of every module, without its comments and its tests.
struct Modules(BTreeMap<Route, String>);

impl Modules {
    fn read() -> Self {
        let src = Path::new(ROOT).join("src");
        let comment = Regex::new(r"(?m)^\s*//.*").unwrap();
        let files = walkdir::WalkDir::new(&src).into_iter().map(|entry| entry.unwrap().into_path());
        let modules = files.filter(|file| file.is_file()).filter_map(|file| {
            let path = file.strip_prefix(&src).unwrap().with_extension("");
            let mut route = path.iter().map(|name| name.to_str().unwrap().to_owned()).collect_vec();
            route.pop_if(|name| name == "mod");
            let text = read(&file);
            let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
            let is_part = |name: &String| {
                !["lib", "main", "tests", "properties", "builder"].contains(&&**name)
            };
            route.iter().all(is_part).then(|| (route, comment.replace_all(code, "").into_owned()))
        });
        Self(modules.collect())
    }

    /// For each module, the others that it uses. A name that a folder only passes on with
    /// `pub use` counts for the module that defines it.
    fn imports(&self) -> BTreeMap<&Route, BTreeSet<Route>> {
        let path =
            Regex::new(r"(pub(?:\(\w+\))? use )?\b((?:[a-z_0-9]+::)+)(\w+|\{[^}]*\})").unwrap();
        let (mut named, mut passed_on) = (Vec::new(), BTreeMap::new());
        for (module, code) in &self.0 {
            for found in path.captures_iter(code) {
                for name in found[3].trim_matches(['{', '}']).split(',') {
                    let Some(name) = name.split_whitespace().next() else { continue };
                    let written = format!("{}{name}", &found[2]);
                    let Some(route) = self.resolve(module, &written) else { continue };
                    if found.get(1).is_some() {
                        passed_on.insert([&module[..], &[name.to_owned()]].concat(), route.clone());
                    }
                    named.push((module, route));
                }
            }
        }
        let mut imports: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for (module, route) in named {
            let item = (1..=route.len()).find_map(|length| passed_on.get(&route[..length]));
            let mut used = item.unwrap_or(&route).clone();
            while !self.0.contains_key(&used) && used.pop().is_some() {}
            imports.entry(module).or_default().insert(used);
        }
        imports
    }

    /// `None` for a path into another crate.
    fn resolve(&self, module: &Route, written: &str) -> Option<Route> {
        let mut route = module.clone();
        for (position, name) in written.split("::").enumerate() {
            match name {
                "crate" => route.clear(),
                "super" => drop(route.pop()),
                "self" => {}
                _ => {
                    route.push(name.to_owned());
                    if position == 0 && !self.0.contains_key(&route) {
                        return None;
                    }
                }
            }
        }
        Some(route)
    }
}

/// Each top module's row in the map, from the top.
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

#[test]
fn a_module_uses_only_those_below_it() {
    let (modules, rows) = (Modules::read(), rows());
    let top = modules.0.keys().map(|module| &module[0]).dedup();
    assert_eq!(top.collect_vec(), rows.keys().collect_vec(), "the map names other modules");
    let mut faults = Vec::new();
    for (module, used) in modules.imports() {
        let others = used.iter().filter_map(|used| used.first()).filter(|top| **top != module[0]);
        let upward = others.filter(|top| rows[*top] <= rows[&module[0]]).dedup();
        faults.extend(upward.map(|top| format!("{} uses {top}", module.join("::"))));
    }
    assert_eq!(faults, Vec::<String>::new());
}

#[test]
fn the_modules_of_a_folder_use_each_other_in_no_circle() {
    let modules = Modules::read();
    let imports = modules.imports();
    let mut graph = DiGraphMap::<_, ()>::new();
    for (module, used) in &imports {
        for used in used {
            // They are siblings where their routes part. Those of a parent and its child never do.
            if let Some(fork) = module.iter().zip(used).position(|(ours, theirs)| ours != theirs) {
                graph.add_edge(&module[..=fork], &used[..=fork], ());
            }
        }
    }
    assert!(graph.edge_count() > modules.0.len(), "the imports were not found");
    let circles = tarjan_scc(&graph).into_iter().filter(|group| group.len() > 1);
    let circles = circles.map(|group| group.iter().map(|module| module.join("::")).join(", "));
    assert_eq!(circles.collect_vec(), Vec::<String>::new());
}

#[test]
fn errors_keep_their_causes_and_paths() {
    // `{error:#}` prints the causes too, and `fs_err` names the file.
    let lossy = Regex::new(r"\{error\}|std::fs(;|::\{self|::[a-z_]+\()").unwrap();
    let faults = Modules::read().0.into_iter().filter_map(|(module, code)| {
        Some(format!("{} has `{}`", module.join("::"), lossy.find(&code)?.as_str()))
    });
    assert_eq!(faults.collect_vec(), Vec::<String>::new());
}

#[test]
fn only_the_top_spells_a_command() {
    // `sys` names a command in the text of a pull request that it has cut short.
    let spells = |(module, code): &(Route, String)| {
        !["cli", "view", "sys"].contains(&&*module[0]) && code.contains("git okstra")
    };
    let faults = Modules::read().0.into_iter().filter(spells).map(|(module, _)| module.join("::"));
    assert_eq!(faults.collect_vec(), Vec::<String>::new());
}

#[test]
fn each_outside_effect_has_its_owners() {
    let rules = [
        (r"git2::", &["sys::git", "store"][..]),
        (r"dialoguer|indicatif|io::stdout|io::stderr|IsTerminal", &["cli", "sys::process"]),
    ];
    let rules = rules.map(|(pattern, owners)| (Regex::new(pattern).unwrap(), owners));
    let impure = Regex::new(r"std::(fs|process|env|thread)|fs_err|::now\(\)").unwrap();
    let mut faults = Vec::new();
    for (module, code) in Modules::read().0 {
        let name = module.join("::");
        let forbidden = rules
            .iter()
            .filter(|(_, owners)| !owners.iter().any(|owner| name.starts_with(owner)))
            .map(|(pattern, _)| pattern);
        let found = forbidden
            .chain((module[0] == "model").then_some(&impure))
            .filter_map(|pattern| pattern.find(&code));
        faults.extend(found.map(|found| format!("{name} has `{}`", found.as_str())));
    }
    assert_eq!(faults, Vec::<String>::new());
}
