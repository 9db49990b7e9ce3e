//! Picks a branch name that nobody has.

use std::collections::HashSet;

use crate::error::{Explain, Result, bad_input};
use crate::model::id::fold_name;
use crate::sys::git::{Repo, is_valid_branch_name};

/// `wanted`, or the nearest name that is free here, on every remote and for `taken`.
/// Letter case makes no difference, since some file systems ignore it.
pub fn free_branch_name(repo: &Repo, wanted: &str, taken: &dyn Fn(&str) -> bool) -> Result<String> {
    if !is_valid_branch_name(wanted) {
        return Err(bad_input!("{wanted:?} is not a name that git allows a branch")
            .hint("see the rules: git help check-ref-format"));
    }
    let branches: HashSet<String> =
        repo.checkouts().branch_names_anywhere()?.iter().map(|name| fold_name(name)).collect();
    let is_branch = |name: &str| branches.contains(&fold_name(name)) || taken(name);

    // A branch `fix` rules out every `fix/…`, whatever its suffix.
    let mut stem = String::new();
    for part in wanted.split('/') {
        if !stem.is_empty() {
            stem.push(if is_branch(&stem) { '-' } else { '/' });
        }
        stem.push_str(part);
    }
    let is_free = |name: &String| {
        let folder = fold_name(name) + "/";
        !is_branch(name) && !branches.iter().any(|branch| branch.starts_with(&folder))
    };
    Ok(numbered(&stem).find(is_free).expect("the numbers never end"))
}

/// `stem`, `stem-2`, `stem-3`…
pub(super) fn numbered(stem: &str) -> impl Iterator<Item = String> {
    std::iter::once(stem.to_owned()).chain((2..).map(move |number| format!("{stem}-{number}")))
}
