//! Whether a package's script or a make target only reports, with all that it calls.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::{Captures, Regex};

use super::folder::Folder;
use crate::model::plan::rules::rewrites_files;
use crate::model::reach::reachable;

/// With one of these words, a command may run the scripts or targets of other folders.
const ELSEWHERE: &str = "cd --filter -F -r --recursive workspace workspaces --workspace \
    --workspaces -w -ws --prefix -C --cwd --dir --directory";
/// These do too, and may first build what a script needs.
const TASK_RUNNERS: &str = "turbo nx lerna rush moon wireit";

/// A project may name these as checks, but they are too likely to rewrite files, or never to end.
const DOUBTFUL: [&str; 10] = [
    "no test specified",
    "--watch",
    "--apply",
    "go generate",
    "pre-commit run",
    "lint-staged",
    "dprint fmt",
    "php-cs-fixer fix",
    "autoflake -i",
    "isort .",
];

#[derive(Clone, PartialEq, Eq, Hash)]
enum Step {
    Script(String),
    Target(String),
    File(String),
}

pub fn script_only_reports(all: &[Folder], folder: &Folder, name: &str) -> bool {
    only_reports(all, folder, Step::Script(name.to_owned()))
}

pub fn target_only_reports(all: &[Folder], folder: &Folder, name: &str) -> bool {
    only_reports(all, folder, Step::Target(name.to_owned()))
}

/// Whether the script does nothing but run the members' scripts of the same name.
pub fn only_passes_on(script: &str, name: &str) -> bool {
    mentions(script, ELSEWHERE)
        && mentions(script, name)
        && !mentions(script, TASK_RUNNERS)
        && !script.contains(['&', ';'])
}

/// Each word that could name a further step is followed, since a step too many costs only a suggestion.
fn only_reports<'a>(all: &[Folder<'a>], folder: &Folder<'a>, first: Step) -> bool {
    let further = |(folder, step): &(Folder<'a>, Step)| {
        let text = step.text(folder).unwrap_or_default();
        let goes_elsewhere = mentions(&text, ELSEWHERE) || mentions(&text, TASK_RUNNERS);
        let others = all.iter().filter(|it| goes_elsewhere && *it != folder);
        let named = |place: &Folder<'a>| {
            let steps = step.named_in(&text, place).into_iter();
            steps.map(|step| (place.clone(), step)).collect_vec()
        };
        [folder].into_iter().chain(others).flat_map(named).collect_vec()
    };
    let is_unfit = |text: String| {
        DOUBTFUL.iter().any(|words| text.contains(words)) || rewrites_files(&text).is_some()
    };
    let reached = || reachable([(folder.clone(), first.clone())], further).into_iter();
    first.text(folder).is_some() && !reached().filter_map(|(at, step)| step.text(&at)).any(is_unfit)
}

impl Step {
    /// `None` if `folder` has no such step.
    fn text(&self, folder: &Folder) -> Option<String> {
        match self {
            Self::Script(name) => {
                let scripts = &folder.package()["scripts"];
                let around = ["pre", "post"].map(|when| scripts[format!("{when}{name}")].as_str());
                Some(
                    [scripts[name].as_str()?]
                        .into_iter()
                        .chain(around.into_iter().flatten())
                        .join("\n"),
                )
            }
            Self::Target(name) => rule(&folder.text("Makefile"), name),
            Self::File(name) => folder.has(name).then(|| folder.text(name).replace("\\\n", " ")),
        }
    }

    /// The steps of `folder` that `text`, this step's own, may start.
    fn named_in(&self, text: &str, folder: &Folder) -> Vec<Self> {
        let package = folder.package();
        let scripts = package["scripts"].as_object().into_iter().flat_map(|all| all.keys());
        // As in `run-p lint:*`, `npm:lint` and `web#lint`.
        let names = |word: &str, script: &str| match word.split_once('*') {
            Some((start, _)) => !start.is_empty() && script.starts_with(start),
            None => word
                .strip_suffix(script)
                .is_some_and(|it| it.is_empty() || it.ends_with([':', '#'])),
        };
        let scripts = scripts.filter(|script| words(text).any(|word| names(word, script)));
        let may_make = matches!(self, Self::Target(_)) || mentions(text, "make");
        let makefile = if may_make { folder.text("Makefile") } else { String::new() };
        let targets = words(text).filter(|word| rule(&makefile, word).is_some());
        let is_shell =
            |word: &&str| word.ends_with(".sh") || word.contains('/') && !word[1..].contains('.');
        let files =
            words(text).filter(is_shell).filter(|word| !word.starts_with('/') && folder.has(word));
        (scripts.cloned().map(Self::Script))
            .chain(targets.map(|name| Self::Target(name.to_owned())))
            .chain(files.map(|name| Self::File(name.to_owned())))
            .collect()
    }
}

/// A target's prerequisites and then its recipe, with the Makefile's plain variables filled in.
fn rule(makefile: &str, name: &str) -> Option<String> {
    static VARIABLE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\$[({]([A-Za-z0-9_]+)[)}]").expect("it is valid"));
    let makefile = makefile.replace("\\\n", " ");
    let needed = |line: &'_ str| {
        let (targets, rest) = line.split_once(':').filter(|_| !line.starts_with('\t'))?;
        let is_rule = targets.split_whitespace().contains(&name) && !rest.starts_with('=');
        is_rule.then(|| rest.split('#').next().unwrap_or_default().to_owned())
    };
    let mut lines = makefile.lines();
    let needed = lines.find_map(needed)?;
    let recipe = lines.take_while(|line| line.starts_with(['\t', '#']) || line.trim().is_empty());
    let recipe = recipe
        .filter(|it| it.starts_with('\t'))
        .map(|it| it.trim_start_matches(['\t', '@', '-', '+']));
    let value = |found: &Captures| {
        let mut settings = makefile.lines().filter_map(|line| line.split_once('='));
        let setting = settings.find(|(key, _)| key.trim_end_matches([' ', ':', '?']) == &found[1]);
        setting.map_or(found[1].to_lowercase(), |(_, value)| value.trim().to_owned())
    };
    let text = format!("echo {needed}\n{}", { recipe }.join("\n"));
    // One variable is often made of others.
    Some((0..3).fold(text, |text, _| VARIABLE.replace_all(&text, value).into_owned()))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let parts = text.split(|c: char| c.is_whitespace() || "\"';&|()=,".contains(c));
    parts.filter(|word| word.is_ascii() && !word.is_empty())
}

fn mentions(text: &str, list: &str) -> bool {
    words(text).any(|word| list.split_whitespace().contains(&word))
}
