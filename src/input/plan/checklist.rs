//! Makes a plan of a `tasks.md`, as spec-kit and Kiro write it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use crate::error::{Explain, Result, bad_input};
use crate::input::outline::{Line, LineKind, add_line, pattern};
use crate::model::brief::{Requirement, requirement_id};
use crate::model::plan::rules::MAX_STEPS;
use crate::model::plan::{Plan, Stage, Step};
use crate::model::scope;
use crate::model::text::{excerpt, fold, one_line};

/// A stage's title becomes the subject of a commit.
const TITLE_COLUMNS: usize = 72;

/// What a list of tasks leaves unsaid.
pub struct Background<'a> {
    pub title: &'a str,
    pub requirements: &'a [Requirement],
    /// The repository's files, by which a bare `Makefile` or `src/ui` is known to be a path.
    pub files: &'a [PathBuf],
}

pub struct Checklist {
    title: Option<String>,
    groups: Vec<Group>,
}

/// The tasks that become one stage.
struct Group {
    title: String,
    /// That of the numbered task which it stands for, if it does not stand for a heading.
    number: Option<String>,
    line: usize,
    tasks: Vec<Entry>,
}

struct Entry {
    id: Option<String>,
    text: String,
    /// What is written below it, item by item.
    details: Vec<String>,
    is_done: bool,
    line: usize,
    depth: usize,
}

/// Kiro also has `[-]` and `[~]` for a task under way, and a star for an optional one.
static CHECKBOX: LazyLock<Regex> = pattern!(r"^\[([ xX✓~-]?)\](?:\\?\*)?\s+(.*)");
static TASK_ID: LazyLock<Regex> = pattern!(
    r"^[*\[]*(?i:task )?([A-Z]+-?[0-9]+[a-z]?|[0-9]+\.(?:[0-9]+\.?)*)[*\]:.]*\s+[–—-]?\s*(.*)"
);

impl Checklist {
    /// `None` if the text lists no task.
    pub fn find(lines: &[Line]) -> Option<Self> {
        let with_boxes = groups(lines, Entry::with_checkbox);
        let has_ids = |group: &Group| group.tasks.iter().any(|task| task.id.is_some());
        let mut found = with_boxes;
        if found.iter().any(has_ids) {
            // The other boxes are reviews of the list itself.
            found.retain(has_ids);
        } else {
            let mut seen = HashSet::new();
            let first_mention =
                |line: &Line| Entry::with_bare_id(line).filter(|task| seen.insert(task.id.clone()));
            found = Some(groups(lines, first_mention)).filter(|it| !it.is_empty()).unwrap_or(found);
        }
        let title = lines.iter().find(|line| line.role == LineKind::Heading(1));
        let title = title.and_then(|line| Some(line.text.split_once(':')?.1.trim().to_owned()));
        (!found.is_empty()).then_some(Self { title, groups: found })
    }

    /// The plan for the tasks that are still open, and the line of each of its stages.
    pub fn plan(self, origin: &str, background: &Background) -> Result<(Plan, Vec<usize>)> {
        let known_paths = background.files.iter().flat_map(|file| file.ancestors()).collect();
        let mut groups = self.groups;
        groups.iter_mut().for_each(Group::keep_open_tasks);
        groups.retain(|group| !group.tasks.is_empty() && !group.is_checkpoint());
        let groups = groups.into_iter().coalesce(Group::join_if_tests_come_first).collect_vec();
        if groups.is_empty() {
            return Err(bad_input!("every task in {origin} is ticked as done")
                .hint("untick those that are still to do"));
        }
        let stage = |(at, group): (usize, &Group)| Stage {
            depends_on: Vec::from_iter((at > 0).then_some(at)),
            ..group.stage(background.requirements, &known_paths)
        };
        let mut stages = groups.iter().enumerate().map(stage).collect_vec();
        cover_the_rest(&mut stages, background.requirements);
        let summary = self.title.filter(|it| !it.is_empty()).unwrap_or(background.title.into());
        // A list with no phases has no heading that says what its one stage does.
        if let ([only], [Group { number: None, .. }]) = (&mut stages[..], &groups[..])
            && (fold(&only.title) == "tasks" || groups[0].line == groups[0].tasks[0].line)
        {
            only.title = excerpt(&summary, TITLE_COLUMNS);
        }
        let lines = groups.iter().map(|group| group.line).collect();
        Ok((Plan { summary, stages, ..Plan::default() }, lines))
    }
}

/// A numbered task with all below it is a group. Other tasks are grouped by their phase, or else
/// by the heading above them.
fn groups(lines: &[Line], mut entry_at: impl FnMut(&Line) -> Option<Entry>) -> Vec<Group> {
    static PHASE: LazyLock<Regex> = pattern!(r"(?i)^\W*(?:phase|task|stage) [\w.]+\s*[:.–—-]\s*");
    let (mut groups, mut is_in_task) = (Vec::<Group>::new(), false);
    let (mut heading, mut phase_level) = (None::<&Line>, None);
    for line in lines {
        let last = groups.last_mut().and_then(|group| group.tasks.last_mut());
        let last = last.filter(|_| is_in_task);
        let is_nested = last.as_ref().is_some_and(|last| line.depth > last.depth);
        let entry = entry_at(line).filter(|entry| entry.id.is_some() || !is_nested);
        let Some(entry) = entry else {
            match (line.role, last) {
                (LineKind::Heading(level), _) => {
                    is_in_task = false;
                    if phase_level.is_none_or(|phase| level <= phase) {
                        heading = Some(line).filter(|_| level > 1);
                        phase_level = heading.filter(|it| PHASE.is_match(&it.text)).map(|_| level);
                    }
                }
                (_, Some(last)) => is_in_task = last.take(line),
                (_, None) => {}
            }
            continue;
        };
        is_in_task = true;
        let number = entry.id.as_deref().filter(|id| id.starts_with(|it: char| it.is_numeric()));
        let (top, below) = number.map(|id| id.split_once('.').unwrap_or((id, ""))).unzip();
        let heading_line = heading.map_or(0, |it| it.number);
        let belongs = |group: &&mut Group| match &group.number {
            Some(own) => group.line > heading_line && top.is_none_or(|top| top == own),
            None => group.line >= heading_line && below != Some(""),
        };
        if let Some(group) = groups.last_mut().filter(belongs) {
            group.tasks.push(entry);
            continue;
        }
        let number = top.filter(|_| below == Some("")).map(str::to_owned);
        let (title, line) = match heading.filter(|_| number.is_none()) {
            Some(heading) => (PHASE.replace(&heading.text, "").into_owned(), heading.number),
            None => (entry.text.clone(), entry.line),
        };
        groups.push(Group { title, number, line, tasks: vec![entry] });
    }
    groups
}

impl Entry {
    fn with_checkbox(line: &Line) -> Option<Self> {
        let parts = CHECKBOX.captures(&line.text)?;
        Some(Self::new(line, &parts[2], matches!(&parts[1], "x" | "X" | "✓")))
    }

    /// `T001 …` with no box before it. A tick may follow.
    fn with_bare_id(line: &Line) -> Option<Self> {
        let entry = Self::new(line, &line.text, line.text.to_lowercase().contains("[x]"));
        entry.id.as_ref().is_some_and(|id| id.starts_with('T')).then_some(entry)
    }

    fn new(line: &Line, text: &str, is_done: bool) -> Self {
        let text = one_line(&text.replace("[P]", "").replace("**[", "[").replace("]**", "]"));
        let (id, text) = match TASK_ID.captures(&text) {
            Some(parts) => (Some(parts[1].trim_end_matches('.').to_owned()), parts[2].to_owned()),
            None => (None, text.clone()),
        };
        // Bold that began before the id has lost its opening.
        let is_unpaired = text.matches("**").count() == 1;
        let text = if is_unpaired { text.replace("** ", " ") } else { text };
        let text = if is_unpaired { text.trim_end_matches("**").to_owned() } else { text };
        Self { id, text, details: Vec::new(), is_done, line: line.number, depth: line.depth }
    }

    /// Whether `line` is still a part of this task.
    fn take(&mut self, line: &Line) -> bool {
        match line.role {
            LineKind::Continuation => {
                add_line(self.details.last_mut().unwrap_or(&mut self.text), line.role, &line.text);
            }
            LineKind::Item if line.depth <= self.depth => return false,
            _ if line.depth < self.depth => return false,
            LineKind::Item if line.depth > self.depth + 1 && !self.details.is_empty() => {
                self.details
                    .last_mut()
                    .into_iter()
                    .for_each(|it| add_line(it, line.role, &line.text));
            }
            _ => self.details.push(line.text.clone()),
        }
        true
    }

    fn texts(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.text).chain(&self.details)
    }

    fn action(&self) -> String {
        let mut action = self.id.iter().chain([&self.text]).join(" ");
        self.details.iter().for_each(|detail| add_line(&mut action, LineKind::Item, detail));
        action
    }
}

impl Group {
    /// A numbered task with subtasks is done when it is ticked, or when they all are.
    fn keep_open_tasks(&mut self) {
        if self.number.is_some() && self.tasks.len() > 1 {
            let (parent, subtasks) = (&self.tasks[0], &self.tasks[1..]);
            if subtasks.iter().all(|task| task.is_done) {
                self.tasks.clear();
            } else if parent.details.is_empty() {
                self.tasks.remove(0);
            }
        }
        self.tasks.retain(|task| !task.is_done);
    }

    /// It only asks for the tests to be run, which happens after each stage anyway.
    fn is_checkpoint(&self) -> bool {
        static CHECKPOINT: LazyLock<Regex> = pattern!(r"(?i)^\W*(final )?checkpoint\s*($|[:–—-])");
        self.number.is_some() && self.tasks.len() == 1 && CHECKPOINT.is_match(&self.title)
    }

    /// Tests that are meant to fail cannot be a stage alone, since its checks have to pass.
    #[expect(clippy::result_large_err, reason = "this is the signature that `coalesce` takes")]
    fn join_if_tests_come_first(mut self, next: Self) -> std::result::Result<Self, (Self, Self)> {
        let title = fold(&self.title);
        if !["testsfirst", "tdd", "mustfail", "expectfail"].iter().any(|it| title.contains(it)) {
            return Err((self, next));
        }
        self.tasks.extend(next.tasks);
        Ok(Self { title: next.title, ..self })
    }

    fn stage(&self, requirements: &[Requirement], known_paths: &HashSet<&Path>) -> Stage {
        let paths_of = |task: &Entry| {
            let named = task.texts().flat_map(|text| paths(text, known_paths)).collect_vec();
            if named.is_empty() { vec!["**".to_owned()] } else { named }
        };
        let named: HashSet<_> =
            self.tasks.iter().flat_map(Entry::texts).flat_map(|text| references(text)).collect();
        let is_named = |id: &&String| {
            named.contains(*id) || id.split_once('.').is_some_and(|it| named.contains(it.0))
        };
        let step = |tasks: &[Entry]| Step {
            action: tasks.iter().map(Entry::action).join(" | "),
            ..Step::default()
        };
        let title = self.title.split(" (Priority").next().unwrap_or_default();
        Stage {
            title: excerpt(title.trim(), TITLE_COLUMNS),
            covers: requirements.iter().map(|it| &it.id).filter(is_named).cloned().collect(),
            files: self.tasks.iter().flat_map(paths_of).unique().collect(),
            steps: self.tasks.chunks(self.tasks.len().div_ceil(MAX_STEPS)).map(step).collect(),
            ..Stage::default()
        }
    }
}

/// The words of `text` that name a file or a folder.
fn paths(text: &str, known: &HashSet<&Path>) -> Vec<String> {
    static WORD: LazyLock<Regex> = pattern!(r"(?:[\w.@$*/:\[\]-]|\{[\w,.-]+\}|/\([\w-]+\))+");
    static FILE: LazyLock<Regex> = pattern!(r"/[^/]*\.[a-z][a-z0-9]*$|\w/$");
    let path = |word: &str| {
        let word = word.split(':').next()?.trim_end_matches('.');
        let is_path = FILE.is_match(word) || known.contains(Path::new(word));
        // `docs` and `test` are words more often than folders.
        let is_word = word.chars().all(char::is_lowercase);
        (is_path && !is_word && scope::fault(word).is_none()).then(|| word.to_owned())
    };
    WORD.find_iter(text).filter_map(|word| path(word.as_str())).collect()
}

/// The ids in `text`: `FR-001` anywhere, and `1.2` or `3` after `Requirements:`.
fn references(text: &str) -> Vec<String> {
    static ID: LazyLock<Regex> = pattern!(r"\b[A-Z]{2,3}-[0-9]+(?:\.[0-9]+)*[a-z]?");
    static NUMBERS: LazyLock<Regex> = pattern!(
        r"(?i:requirements?|要件|需求|요구\s?사항)[*:：\s]+[0-9][0-9.,\s]*|\bR[0-9][0-9.]*"
    );
    static NUMBER: LazyLock<Regex> = pattern!(r"[0-9]+(?:\.[0-9]+)*");
    let numbers = NUMBERS.find_iter(text).flat_map(|list| NUMBER.find_iter(list.as_str()));
    let ids = ID.find_iter(text).filter_map(|id| requirement_id(id.as_str()));
    ids.chain(numbers.map(|number| number.as_str().to_owned())).collect()
}

/// A stage that names no requirement may serve any. The last stage answers for those that no
/// open task names.
fn cover_the_rest(stages: &mut [Stage], requirements: &[Requirement]) {
    let ids = || requirements.iter().map(|requirement| requirement.id.clone());
    let named: HashSet<_> = stages.iter().flat_map(|stage| stage.covers.clone()).collect();
    let last = stages.len() - 1;
    for (at, stage) in stages.iter_mut().enumerate() {
        if stage.covers.is_empty() {
            stage.covers.extend(ids());
        } else if at == last {
            stage.covers.extend(ids().filter(|id| !named.contains(id)));
        }
    }
}
