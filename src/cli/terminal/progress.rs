//! Draws a run: on a terminal, a live line for each worker and check; otherwise plain lines.

use std::collections::HashMap;
use std::io::IsTerminal;
use std::sync::LazyLock;
use std::time::Duration;

use console::style;
use indicatif::{HumanCount, MultiProgress, ProgressBar, ProgressStyle};
use itertools::Itertools;
use parking_lot::Mutex;

use super::keyboard::Muted;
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
use crate::view::table::duration;
use crate::workspace::Workspace;

const LABEL_COLUMNS: usize = 35;
const TICK: Duration = Duration::from_millis(120);

/// With more stages than this in one state, the footer only counts them.
const NAMED_STAGES: usize = 4;

/// The live lines. There is one screen, so there is one set of them.
static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// A remark from anywhere in the program, above the live lines if there are any.
pub fn interject(text: &str) {
    BARS.suspend(|| terminal::note(text));
}

/// Takes the live lines off the screen while a hook may use it, or brings them back.
pub fn hide(is_hidden: bool) {
    use indicatif::ProgressDrawTarget as Target;
    BARS.clear().ok();
    BARS.set_draw_target(if is_hidden { Target::hidden() } else { Target::stderr() });
}

pub struct Display<'a> {
    workspace: &'a Workspace,
    /// Whether each line must name its task.
    is_shared: bool,
    /// The line below the live ones. Unset if there can be none.
    footer: Option<ProgressBar>,
    state: Mutex<Drawing>,
}

#[derive(Default)]
struct Drawing {
    /// The label of each call or check in progress, and its live line.
    lines: HashMap<u64, (String, Option<ProgressBar>)>,
    spent: Usage,
    /// How far the stages or the tasks have come.
    headline: String,
}

/// Draws the progress of `work`. Then it clears the live lines, and says what was spent.
pub fn shown<T>(workspace: &Workspace, task: &TaskName, work: impl FnOnce(Observer) -> T) -> T {
    draw(workspace, false, |display| work(&|progress| display.show(task, progress)))
}

/// The same, for work on several tasks at once.
pub fn shown_for_several<T>(workspace: &Workspace, work: impl FnOnce(&Display) -> T) -> T {
    draw(workspace, true, work)
}

fn draw<T>(workspace: &Workspace, is_shared: bool, work: impl FnOnce(&Display) -> T) -> T {
    let is_live = std::io::stderr().is_terminal() && !BARS.is_hidden();
    let _muted = is_live.then(Muted::new);
    let footer =
        is_live.then(|| BARS.add(ProgressBar::new_spinner().with_style(template("{msg}"))));
    let display = Display { workspace, is_shared, footer, state: Mutex::default() };
    let outcome = work(&display);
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
    pub fn show(&self, task: &TaskName, progress: Progress) {
        let state = &mut *self.state.lock();
        let whose = if self.is_shared { format!("{}: ", task.short()) } else { String::new() };
        let paragraph =
            |text: &str| print(terminal::fitted(format!("  {whose}{}", one_line(text))));
        match progress {
            // Among several tasks, a heading would stand above the lines of the others.
            Progress::RunStarted { .. } if self.is_shared => {}
            Progress::RunStarted { number, phase, stage } => {
                let name = if self.footer.is_some() {
                    phase.title().to_owned()
                } else {
                    phase.to_string()
                };
                let stage = stage.map(|stage| format!(", stage {stage}")).unwrap_or_default();
                let (title, run) = (style(name + &stage), style(format!("(run {number})")));
                print(format!("{} {}", title.for_stderr().bold(), run.for_stderr().dim()));
                self.follow_stages(state, task, phase);
            }
            Progress::RunFinished { number, phase, status, summary } => {
                self.findings(task, number).iter().flatten().for_each(|line| paragraph(line));
                // A run that stopped is told of once, as the command's error; a discussion's
                // summary heads its findings.
                use RunStatus::{Blocked, Completed, DirectionInvalidated};
                if phase != Phase::Discussion
                    && matches!(status, Completed | Blocked | DirectionInvalidated)
                {
                    paragraph(&summary);
                }
                self.follow_stages(state, task, phase);
            }
            Progress::Started { id, stage, who, what } => {
                let label = label(&whose, stage, &who, &what);
                state.lines.insert(id, (label.clone(), self.start_line(label)));
            }
            Progress::Doing { id, text } => {
                // A full line would wrap when the terminal echoes Ctrl-C, and stay on the screen.
                if let Some((label, Some(line))) = state.lines.get(&id) {
                    let taken = console::measure_text_width(label) + 16;
                    let room = screen::width().saturating_sub(taken).max(8);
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
                state.spent += usage.unwrap_or_default();
            }
            Progress::Notice(text) => paragraph(&text),
        }
        self.redraw_footer(state);
    }

    /// Says that the work on one of several tasks has ended, and how.
    pub fn stopped(&self, task: &TaskName, how: String) {
        let line =
            one_line(&format!("{}: {}", task.short(), how.lines().next().unwrap_or_default()));
        print(
            style(excerpt(&line, screen::width().max(LABEL_COLUMNS)))
                .for_stderr()
                .bold()
                .to_string(),
        );
    }

    pub fn headline(&self, text: String) {
        let state = &mut *self.state.lock();
        state.headline = text;
        self.redraw_footer(state);
    }

    fn redraw_footer(&self, state: &Drawing) {
        if let Some(footer) = &self.footer {
            let parts = [&state.headline, &total(&state.spent)];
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

    fn follow_stages(&self, state: &mut Drawing, task: &TaskName, phase: Phase) {
        if self.footer.is_some() && !self.is_shared && phase == Phase::Implementation {
            state.headline = self.stages(task).unwrap_or_default();
        }
    }

    /// `stage 1 done, stages 2+3 running, 7 stages waiting`
    fn stages(&self, task: &TaskName) -> Option<String> {
        let task = self.workspace.store.load(task).ok()?;
        let states = stage_states(&task, &self.workspace.facts(&task).ok()?);
        let group = |wanted: StageState| {
            let numbers = states.iter().filter(|(_, state)| *state == wanted);
            match &numbers.map(|(stage, _)| stage.number).collect_vec()[..] {
                [only] => format!("stage {only} {wanted}"),
                few if few.len() <= NAMED_STAGES => {
                    format!("stages {} {wanted}", few.iter().join("+"))
                }
                many => format!("{} stages {wanted}", many.len()),
            }
        };
        let kinds = states.iter().map(|(_, state)| *state).unique_by(ToString::to_string);
        Some(kinds.map(group).join(", "))
    }

    /// What cross-examination made of the findings of run `number`.
    fn findings(&self, name: &TaskName, number: usize) -> Option<Vec<String>> {
        let store = &self.workspace.store;
        let task = store.load(name).ok()?;
        let end = task.runs().ends().rfind(|end| end.manifest.number == number)?;
        let analysis = store.json::<Report>(name, end.report.as_ref()?).ok()?.analysis;
        let analysis = analysis.filter(|analysis| !analysis.is_carried)?;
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

fn template(text: &str) -> ProgressStyle {
    ProgressStyle::with_template(text).expect("the templates here are valid")
}

fn label(whose: &str, stage: Option<StageNumber>, who: &str, what: &str) -> String {
    let stage = stage.map(|stage| format!("s{stage} ")).unwrap_or_default();
    // A live line that wraps stays on the screen.
    let room = screen::width().saturating_sub(24).clamp(LABEL_COLUMNS, LABEL_COLUMNS * 2);
    let room = if std::io::stderr().is_terminal() { room } else { LABEL_COLUMNS * 2 };
    let label = excerpt(&one_line(&format!("{whose}{stage}{who} {what}")), room);
    let width = if whose.is_empty() { LABEL_COLUMNS } else { room.min(LABEL_COLUMNS + 10) };
    console::pad_str(&label, width, console::Alignment::Left, None).into_owned()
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
