//! Draws a run: on a terminal, a live line for each worker and check; otherwise plain lines.

use std::collections::HashMap;
use std::io::IsTerminal;
use std::sync::LazyLock;
use std::time::Duration;

use console::style;
use indicatif::{HumanCount, MultiProgress, ProgressBar, ProgressStyle};
use itertools::Itertools;
use parking_lot::Mutex;

use super::screen;
use crate::agent::dispatch::{Observer, Progress};
use crate::cli::terminal;
use crate::model::finding::{Class, Finding};
use crate::model::id::{StageNumber, TaskName};
use crate::model::next::{StageState, stage_states};
use crate::model::phase::Phase;
use crate::model::record::manifest::{RunStatus, Usage};
use crate::model::report::Report;
use crate::model::text::{count, excerpt, one_line};
use crate::workspace::Workspace;

const LABEL_COLUMNS: usize = 35;
const TICK: Duration = Duration::from_millis(120);

/// With more stages than this, the footer only counts them.
const DRAWN_STAGES: usize = 12;

/// The live lines. There is one screen, so there is one set of them.
static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// A remark from anywhere in the program, above the live lines if there are any.
pub fn interject(text: &str) {
    BARS.suspend(|| terminal::note(text));
}

struct Display<'a> {
    workspace: &'a Workspace,
    task: &'a TaskName,
    /// The line below the live ones. Unset if there can be none.
    footer: Option<ProgressBar>,
    state: Mutex<Drawing>,
}

#[derive(Default)]
struct Drawing {
    /// The label of each call or check in progress, and its live line.
    lines: HashMap<u64, (String, Option<ProgressBar>)>,
    spent: Usage,
    stages: String,
}

/// Draws the progress of `work`. Then it clears the live lines, and says what was spent.
pub fn shown<T>(workspace: &Workspace, task: &TaskName, work: impl FnOnce(Observer) -> T) -> T {
    let is_live = std::io::stderr().is_terminal() && !BARS.is_hidden();
    let footer =
        is_live.then(|| BARS.add(ProgressBar::new_spinner().with_style(template("{msg}"))));
    let display = Display { workspace, task, footer, state: Mutex::default() };
    let outcome = work(&|progress| display.show(progress));
    if let Some(footer) = &display.footer {
        footer.finish_and_clear();
        BARS.clear().ok();
        BARS.remove(footer);
    }
    let total = total(&display.state.lock().spent);
    if !total.is_empty() {
        terminal::note_styled(total);
    }
    outcome
}

impl Display<'_> {
    fn show(&self, progress: Progress) {
        let state = &mut *self.state.lock();
        match progress {
            Progress::RunStarted { number, phase, stage } => {
                let name = if self.footer.is_some() {
                    phase.title().to_owned()
                } else {
                    phase.to_string()
                };
                let stage = stage.map(|stage| format!(", stage {stage}")).unwrap_or_default();
                let (title, run) = (style(name + &stage), style(format!("(run {number})")));
                print(format!("{} {}", title.for_stderr().bold(), run.for_stderr().dim()));
                self.follow_stages(state, phase);
            }
            Progress::RunFinished { number, phase, status, summary } => {
                self.findings(number).iter().flatten().for_each(|line| paragraph(line));
                // A run that stopped is told of once, as the command's error; a discussion's
                // summary heads its findings.
                use RunStatus::{Blocked, Completed, DirectionInvalidated};
                if phase != Phase::Discussion
                    && matches!(status, Completed | Blocked | DirectionInvalidated)
                {
                    paragraph(&summary);
                }
                self.follow_stages(state, phase);
            }
            Progress::Started { id, stage, who, what } => {
                let label = label(stage, &who, &what);
                state.lines.insert(id, (label.clone(), self.start_line(label)));
            }
            Progress::Doing { id, text } => {
                // A full line would wrap when the terminal echoes Ctrl-C, and stay on the screen.
                let room = terminal::columns().saturating_sub(LABEL_COLUMNS + 16).max(8);
                if let Some((_, Some(line))) = state.lines.get(&id) {
                    line.set_message(excerpt(&text, room));
                }
            }
            Progress::Ended { id, ok, outcome, millis, usage } => {
                let (label, line) = state.lines.remove(&id).unwrap_or_default();
                if let Some(line) = line {
                    line.finish_and_clear();
                    BARS.remove(&line);
                }
                let mark = if ok { style("✓").green() } else { style("✗").red() };
                let spent = usage.iter().flat_map(spending);
                let details = [one_line(&outcome)].into_iter().chain(spent).join(", ");
                let line = format!("  {} {label} {:>6}", mark.for_stderr(), duration(millis));
                let width = console::measure_text_width(&format!("{line}  {details}"));
                print(match self.footer.is_some() && width > screen::width() {
                    true => format!("{line}\n{}", terminal::fitted(format!("    {details}"))),
                    false => format!("{line}  {details}"),
                });
                usage.iter().for_each(|usage| add(&mut state.spent, usage));
            }
            Progress::Notice(text) => paragraph(&text),
        }
        if let Some(footer) = &self.footer {
            let parts = [&state.stages, &total(&state.spent)];
            footer.set_message(parts.into_iter().filter(|part| !part.is_empty()).join("   "));
        }
    }

    fn start_line(&self, label: String) -> Option<ProgressBar> {
        let line = ProgressBar::new_spinner()
            .with_style(template("  {spinner:.cyan} {prefix} {elapsed:>6}  {msg:.dim}"));
        let line = BARS.insert_before(self.footer.as_ref()?, line.with_prefix(label));
        line.enable_steady_tick(TICK);
        Some(line)
    }

    fn follow_stages(&self, state: &mut Drawing, phase: Phase) {
        if self.footer.is_some() && phase == Phase::Implementation {
            state.stages = self.stage_graph().unwrap_or_default();
        }
    }

    /// `stages ✓1 ●2←1 ○3←1,2`: each with those that it waits for.
    fn stage_graph(&self) -> Option<String> {
        let task = self.workspace.store.load(self.task).ok()?;
        let states = stage_states(&task, &self.workspace.facts(&task).ok()?);
        let done = states.iter().filter(|(_, state)| *state == StageState::Done).count();
        let drawn =
            states.iter().filter(|_| states.len() <= DRAWN_STAGES).map(|(progress, state)| {
                let after = progress.stage.depends_on.iter().join(",");
                let arrow = if after.is_empty() { "" } else { "←" };
                let name = format!("{}{arrow}{after}", progress.number);
                let drawn = match state {
                    StageState::Done => style(format!("✓{name}")).green(),
                    StageState::Running => style(format!("●{name}")).cyan(),
                    StageState::Blocked | StageState::NeedsWork => style(format!("✗{name}")).red(),
                    StageState::Waiting | StageState::Ready => style(format!("○{name}")).dim(),
                };
                format!(" {}", drawn.for_stderr())
            });
        Some(format!("stages {done}/{}{}", states.len(), drawn.collect::<String>()))
    }

    /// What cross-examination made of the findings of run `number`.
    fn findings(&self, number: usize) -> Option<Vec<String>> {
        let store = &self.workspace.store;
        let task = store.load(self.task).ok()?;
        let end = task.runs().ends().rfind(|end| end.manifest.number == number)?;
        let analysis = store.json::<Report>(self.task, end.report.as_ref()?).ok()?.analysis?;
        let mut lines = Vec::new();
        for Finding { class, id, claim, .. } in &analysis.findings {
            if matches!(class, Class::Refuted | Class::Contested) {
                lines.push(format!("{class}: {id} \"{}\"", excerpt(claim, 200)));
            }
        }
        if !analysis.unsupported.is_empty() {
            let claims = count(analysis.unsupported.len(), "claim");
            lines.push(format!("dropped: {claims} whose quotes are not in the code"));
        }
        Some(lines)
    }
}

fn print(line: String) {
    BARS.suspend(|| terminal::note_styled(line));
}

fn paragraph(text: &str) {
    print(terminal::fitted(format!("  {}", one_line(text))));
}

fn template(text: &str) -> ProgressStyle {
    ProgressStyle::with_template(text).expect("the templates here are valid")
}

fn label(stage: Option<StageNumber>, who: &str, what: &str) -> String {
    let stage = stage.map(|stage| format!("s{stage} ")).unwrap_or_default();
    let label = excerpt(&one_line(&format!("{stage}{who} {what}")), LABEL_COLUMNS * 2);
    console::pad_str(&label, LABEL_COLUMNS, console::Alignment::Left, None).into_owned()
}

fn duration(millis: u64) -> String {
    match millis / 1000 {
        0..60 => format!("{:.1}s", millis as f64 / 1000.0),
        seconds => format!("{}m{:02}s", seconds / 60, seconds % 60),
    }
}

/// Tokens and cost, as far as they are known.
fn spending(usage: &Usage) -> impl Iterator<Item = String> {
    let tokens =
        (usage.tokens.total() > 0).then(|| format!("{} tokens", HumanCount(usage.tokens.total())));
    tokens.into_iter().chain((usage.unpriced_calls < usage.calls).then(|| usage.cost()))
}

fn total(spent: &Usage) -> String {
    if spent.calls == 0 {
        return String::new();
    }
    let unknown = (spent.unpriced_calls == spent.calls).then(|| "cost unknown".to_owned());
    let mut parts =
        [count(spent.calls, "model call")].into_iter().chain(spending(spent)).chain(unknown);
    style(parts.join(", ")).for_stderr().dim().to_string()
}

fn add(spent: &mut Usage, more: &Usage) {
    spent.calls += more.calls;
    spent.tokens += more.tokens;
    spent.known_cost_usd += more.known_cost_usd;
    spent.unpriced_calls += more.unpriced_calls;
}
