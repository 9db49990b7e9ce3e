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
use crate::agent::dispatch::Progress;
use crate::cli::terminal;
use crate::model::finding::Class;
use crate::model::id::{StageNumber, TaskName};
use crate::model::next::{StageState, stage_states};
use crate::model::phase::Phase;
use crate::model::record::manifest::{RunStatus, Usage};
use crate::model::report::Report;
use crate::model::task::Task;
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

pub struct Display<'a> {
    workspace: &'a Workspace,
    task: TaskName,
    /// The live lines, and the footer below them.
    live: Option<(MultiProgress, ProgressBar)>,
    state: Mutex<Drawing>,
}

#[derive(Default)]
struct Drawing {
    /// The label of each call or check in progress, and its live line.
    lines: HashMap<u64, (String, Option<ProgressBar>)>,
    spent: Usage,
    stages: String,
}

impl<'a> Display<'a> {
    pub fn new(workspace: &'a Workspace, task: &Task) -> Self {
        let bars = BARS.clone();
        let live = (std::io::stderr().is_terminal() && !bars.is_hidden()).then(|| {
            let footer = bars.add(ProgressBar::new_spinner().with_style(template("{msg}")));
            (bars, footer)
        });
        Self { workspace, task: task.name.clone(), live, state: Mutex::default() }
    }

    pub fn show(&self, progress: Progress) {
        let state = &mut *self.state.lock();
        match progress {
            Progress::RunStarted { number, phase, stage } => {
                let title = style(format!(
                    "{}{}",
                    if self.live.is_some() { phase.title().to_owned() } else { phase.to_string() },
                    stage.map(|stage| format!(", stage {stage}")).unwrap_or_default()
                ));
                self.print(format!(
                    "{} {}",
                    title.for_stderr().bold(),
                    style(format!("(run {number})")).for_stderr().dim()
                ));
                self.follow_stages(state, phase);
            }
            Progress::RunFinished { number, phase, status, summary } => {
                self.findings(number).iter().for_each(|line| self.paragraph(line));
                // A run that stopped is told of once, as the command's error; a discussion's
                // summary heads its findings.
                if phase != Phase::Discussion
                    && matches!(
                        status,
                        RunStatus::Completed | RunStatus::Blocked | RunStatus::DirectionInvalidated
                    )
                {
                    self.paragraph(&summary);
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
                state
                    .lines
                    .get(&id)
                    .iter()
                    .flat_map(|(_, line)| line)
                    .for_each(|line| line.set_message(excerpt(&text, room)));
            }
            Progress::Ended { id, ok, outcome, millis, usage } => {
                let (label, line) = state.lines.remove(&id).unwrap_or_default();
                line.zip(self.live.as_ref()).iter().for_each(|(line, (bars, _))| {
                    line.finish_and_clear();
                    bars.remove(line);
                });
                let mark = if ok { style("✓").green() } else { style("✗").red() };
                let spent = usage.iter().flat_map(spending);
                let details = [one_line(&outcome)].into_iter().chain(spent).join(", ");
                let line = format!("  {} {label} {:>6}", mark.for_stderr(), duration(millis));
                let width = console::measure_text_width(&format!("{line}  {details}"));
                self.print(match self.live.is_some() && width > screen::width() {
                    true => format!("{line}\n{}", terminal::fitted(format!("    {details}"))),
                    false => format!("{line}  {details}"),
                });
                usage.iter().for_each(|usage| add(&mut state.spent, usage));
            }
            Progress::Notice(text) => self.paragraph(&text),
        }
        if let Some((_, footer)) = &self.live {
            footer.set_message(
                [&state.stages, &total(&state.spent)]
                    .into_iter()
                    .filter(|part| !part.is_empty())
                    .join("   "),
            );
        }
    }

    /// Clears the live lines, and says what this command spent.
    pub fn finish(self) {
        if let Some((bars, footer)) = &self.live {
            footer.finish_and_clear();
            bars.clear().ok();
            bars.remove(footer);
        }
        let total = total(&self.state.lock().spent);
        if !total.is_empty() {
            terminal::note_styled(total);
        }
    }

    fn start_line(&self, label: String) -> Option<ProgressBar> {
        let (bars, footer) = self.live.as_ref()?;
        let line = ProgressBar::new_spinner()
            .with_style(template("  {spinner:.cyan} {prefix} {elapsed:>6}  {msg:.dim}"));
        let line = bars.insert_before(footer, line.with_prefix(label));
        line.enable_steady_tick(TICK);
        Some(line)
    }

    fn print(&self, line: String) {
        match &self.live {
            Some((bars, _)) => bars.suspend(|| terminal::note_styled(line)),
            None => terminal::note_styled(line),
        }
    }

    fn paragraph(&self, text: &str) {
        self.print(terminal::fitted(format!("  {}", one_line(text))));
    }

    fn follow_stages(&self, state: &mut Drawing, phase: Phase) {
        if self.live.is_some() && phase == Phase::Implementation {
            state.stages = self.stage_graph().unwrap_or_default();
        }
    }

    /// `stages ✓1 ●2←1 ○3←1,2`: each with those that it waits for.
    fn stage_graph(&self) -> Option<String> {
        let task = self.workspace.store.load(&self.task).ok()?;
        let states = stage_states(&task, &self.workspace.facts(&task).ok()?);
        let done = states.iter().filter(|(_, state)| *state == StageState::Done).count();
        let drawn =
            states.iter().filter(|_| states.len() <= DRAWN_STAGES).map(|(progress, state)| {
                let after = progress.stage.depends_on.iter().join(",");
                let name = format!(
                    "{}{}{after}",
                    progress.number,
                    if after.is_empty() { "" } else { "←" }
                );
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
    fn findings(&self, number: usize) -> Vec<String> {
        let store = &self.workspace.store;
        let digest = store.load(&self.task).ok().and_then(|task| {
            task.runs().ends().rfind(|end| end.manifest.number == number)?.report.clone()
        });
        let Some(analysis) =
            digest.and_then(|digest| store.json::<Report>(&self.task, &digest).ok()?.analysis)
        else {
            return Vec::new();
        };
        let doubted = analysis
            .findings
            .iter()
            .filter(|finding| matches!(finding.class, Class::Refuted | Class::Contested));
        let mut lines = doubted
            .map(|finding| {
                format!("{}: {} \"{}\"", finding.class, finding.id, excerpt(&finding.claim, 200))
            })
            .collect_vec();
        let dropped = analysis.unsupported.len();
        lines.extend((dropped > 0).then(|| {
            format!("dropped: {} whose quotes are not in the code", count(dropped, "claim"))
        }));
        lines
    }
}

fn template(text: &str) -> ProgressStyle {
    ProgressStyle::with_template(text).expect("the templates here are valid")
}

fn label(stage: Option<StageNumber>, who: &str, what: &str) -> String {
    let label = one_line(&format!(
        "{}{who} {what}",
        stage.map(|stage| format!("s{stage} ")).unwrap_or_default()
    ));
    console::pad_str(
        &excerpt(&label, LABEL_COLUMNS * 2),
        LABEL_COLUMNS,
        console::Alignment::Left,
        None,
    )
    .into_owned()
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
    let text = [count(spent.calls, "model call")]
        .into_iter()
        .chain(spending(spent))
        .chain(unknown)
        .join(", ");
    style(text).for_stderr().dim().to_string()
}

fn add(spent: &mut Usage, more: &Usage) {
    spent.calls += more.calls;
    spent.tokens += more.tokens;
    spent.known_cost_usd += more.known_cost_usd;
    spent.unpriced_calls += more.unpriced_calls;
}
