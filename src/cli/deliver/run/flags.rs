//! The flags of `run`, and the order that they add up to.

use std::path::PathBuf;

use itertools::Itertools;
use strum::VariantArray;

use crate::agent::dispatch::{Limits, Pool};
use crate::cli::arguments::{LimitArguments, SecretArgument, one_of, parsed};
use crate::commands::decide::rework::Request;
use crate::commands::deliver::run::Order;
use crate::config::parse_workers;
use crate::error::{Result, bad_input};
use crate::model::id::StageNumber;
use crate::model::next::Goal;
use crate::model::phase::{Phase, Route};
use crate::model::roster::setup::{Criterion, Executor, RunChoices};
use crate::model::roster::worker::Worker;
use crate::model::task::Task;
use crate::model::text::fold;
use crate::workspace::Workspace;

const DEFAULT_JOBS: usize = 8;

/// Work on a task, or on several, until it is verified or needs you
#[derive(clap::Args, Default)]
pub struct Arguments {
    /// Tasks, or groups of them [default: that of this worktree or branch, else the only open one]
    #[arg(value_name = "TASK")]
    pub tasks: Vec<String>,
    /// All your open tasks, in the order of the schedule, with one pool of jobs and one budget
    #[arg(long, conflicts_with = "tasks")]
    pub all: bool,
    #[command(flatten)]
    pub what: What,
    #[command(flatten)]
    who: Who,
    #[command(flatten)]
    how_far: HowFar,
    #[command(flatten)]
    pub how: Manner,
    /// What `fix` sends back.
    #[arg(skip)]
    pub rework: Option<Request>,
    /// For `do`: on a terminal, nothing is asked before the plan, and `do` itself tells of the verdict.
    #[arg(skip)]
    pub sees_it_through: bool,
    /// The command line of this `run`, if another command made it.
    #[arg(skip)]
    pub words: Option<Vec<String>>,
}

#[derive(clap::Args, Default)]
#[command(next_help_heading = "What")]
pub struct What {
    /// Plan at once, with one planner and one reviewer
    #[arg(long, conflicts_with = "full")]
    quick: bool,
    /// Analyse and compare directions before planning (the default)
    #[arg(long)]
    full: bool,
    /// Run this phase alone, if its gate is open
    #[arg(long, value_name = "PHASE", value_parser = one_of::<Phase>(), ignore_case = true)]
    task_type: Option<Phase>,
    /// Run these stages alone
    #[arg(long, alias = "stages", value_name = "N[,M]", value_delimiter = ',')]
    stage: Vec<StageNumber>,
    /// Do this finished stage again
    #[arg(long, value_name = "N", conflicts_with_all = ["stage", "task_type", "render_only"])]
    pub redo: Option<StageNumber>,
    /// Validate this one direction, and propose no other
    #[arg(long, value_name = "TEXT")]
    direction: Option<String>,
    /// Give analysers, writer and executor an instruction, from their next call on
    #[arg(long, value_name = "TEXT")]
    directive: Option<String>,
    /// Take in this response file first
    #[arg(long, value_name = "FILE")]
    pub clarification_response: Option<PathBuf>,
    /// Excuse this check, as `waive --check` does
    #[arg(long, value_name = "LABEL[:REASON]")]
    pub qa_waiver: Vec<String>,
    /// Ask the models anew, and reuse no earlier answer
    #[arg(long)]
    fresh: bool,
}

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Who (these stay the task's roster)")]
struct Who {
    /// Analysers and verifiers, such as claude:sonnet,codex; or none
    #[arg(long, value_name = "A,B")]
    workers: Option<String>,
    /// Who writes the code: a provider, or manual
    #[arg(long, value_name = "NAME", value_parser = parsed(str::parse::<Executor>))]
    executor: Option<Executor>,
    /// Who writes reports and plans
    #[arg(long, value_name = "NAME", value_parser = parsed(str::parse::<Worker>))]
    report_writer_provider: Option<Worker>,
    /// Add a search for what everyone missed
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    critic: Option<bool>,
    /// The model for claude
    #[arg(long, value_name = "MODEL")]
    claude_model: Option<String>,
    /// The model for codex
    #[arg(long, value_name = "MODEL")]
    codex_model: Option<String>,
    /// The model for antigravity
    #[arg(long, value_name = "MODEL")]
    antigravity_model: Option<String>,
    /// The model for the writer
    #[arg(long, value_name = "MODEL")]
    report_writer_model: Option<String>,
    /// The writer's model, unless --report-writer-model names one
    #[arg(long, value_name = "MODEL")]
    lead_model: Option<String>,
}

#[derive(clap::Args, Default)]
#[command(next_help_heading = "How far")]
struct HowFar {
    /// How often a failed stage goes back to the executor [default: 2]
    #[arg(long, value_name = "N")]
    fix_cycle: Option<u16>,
    /// Rounds of cross-examination: the votes, then hearings of each split [default: 2]
    #[arg(long, value_name = "1..3", value_parser = clap::value_parser!(u8).range(1..=3))]
    max_rounds: Option<u8>,
    /// Weigh a criterion of option selection, such as reversibility=3
    #[arg(long, value_name = "CRITERION=N", value_parser = parsed(parse_weight))]
    weight: Vec<(Criterion, u32)>,
    /// Have nobody review the plan before you
    #[arg(long)]
    no_plan_verification: bool,
    /// The task is to make the project's checks pass, so go on although they fail at the base
    #[arg(long)]
    mend_checks: bool,
    /// Calls and stages at a time [default: 8]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    jobs: Option<u16>,
    #[command(flatten)]
    limits: LimitArguments,
    /// When a provider is out of quota, wait and try again
    #[arg(long)]
    wait_for_quota: bool,
}

#[derive(clap::Args, Default)]
#[command(next_help_heading = "How")]
pub struct Manner {
    /// Show the next prompts, their command lines and the number of calls; start and record nothing
    #[arg(long, visible_alias = "dry-run", conflicts_with_all = ["approve", "clarification_response", "qa_waiver"])]
    pub render_only: bool,
    /// Skip confirmations; this never decides for you
    #[arg(long, short)]
    pub yes: bool,
    /// Approve the plan that exists now, then run
    #[arg(long)]
    pub approve: bool,
    /// Go on in the background; `wait` and `stop` follow it
    #[arg(long, conflicts_with = "render_only")]
    pub detach: bool,
    /// This process is the one that --detach started
    #[arg(long, hide = true)]
    pub detached: bool,
    /// Print the task as `status --json` does, however the run ends; or what --render-only shows
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub secret: SecretArgument,
}

impl Arguments {
    /// A flag that is set, and that can only be meant for one task.
    pub fn flag_for_one_task(&self) -> Option<&'static str> {
        let what = &self.what;
        let flags = [
            ("--task-type", what.task_type.is_some()),
            ("--stage", !what.stage.is_empty()),
            ("--redo", what.redo.is_some()),
            ("--direction", what.direction.is_some()),
            ("--directive", what.directive.is_some()),
            ("--clarification-response", what.clarification_response.is_some()),
            ("--qa-waiver", !what.qa_waiver.is_empty()),
        ];
        flags.into_iter().find_map(|(flag, is_set)| is_set.then_some(flag))
    }

    pub fn pool(&self, workspace: &Workspace) -> Pool {
        let far = &self.how_far;
        let usual = far.limits.limits(workspace, DEFAULT_JOBS);
        let jobs = far.jobs.map_or(usual.jobs, usize::from);
        Pool::from(Limits { jobs, wait_for_quota: far.wait_for_quota, ..usual })
    }

    pub fn order(&self, workspace: &Workspace, task: &Task) -> Result<Order> {
        Ok(Order {
            goal: Goal { phase: self.what.task_type, stages: self.what.stage.clone() },
            setup: self.setup(workspace, task)?,
            directive: self.what.directive.clone().filter(|text| !text.trim().is_empty()),
            decisions: None,
            pool: self.pool(workspace),
            allow_secret: self.how.secret.allow_secret,
        })
    }

    fn setup(&self, workspace: &Workspace, task: &Task) -> Result<RunChoices> {
        let Self { what, who, how_far: far, .. } = self;
        let mut setup = task.setup();
        let flagged = what.quick.then_some(Route::Quick).or(what.full.then_some(Route::Full));
        let usual = workspace.project.route.as_deref().and_then(|route| route.parse().ok());
        setup.route = flagged.or(setup.route).or(usual);
        setup.direction =
            what.direction.clone().or(setup.direction).filter(|text| !text.trim().is_empty());
        setup.generation += u32::from(what.fresh);
        who.apply(&mut setup)?;
        setup.fix_cycles = far.fix_cycle.map(usize::from).or(setup.fix_cycles);
        setup.max_rounds = far.max_rounds.map(usize::from).or(setup.max_rounds);
        setup.weights.extend(far.weight.iter().copied());
        setup.mends_checks |= far.mend_checks;
        // It lasts across the gates on the way to a plan, and no further.
        setup.skip_plan_verification &= task.proposal().is_none();
        setup.skip_plan_verification |= far.no_plan_verification;
        Ok(setup)
    }
}

impl Who {
    /// What is named now beats what an earlier run named.
    fn apply(&self, setup: &mut RunChoices) -> Result<()> {
        for (provider, model) in [
            ("claude", &self.claude_model),
            ("codex", &self.codex_model),
            ("antigravity", &self.antigravity_model),
        ] {
            model.iter().for_each(|model| setup.choose_model(provider, model));
        }
        if let Some(workers) = &self.workers {
            setup.workers = Some(parse_workers(workers)?);
        }
        if let Some(writer) = &self.report_writer_provider {
            (setup.writer, setup.writer_model) = (Some(writer.clone()), None);
        }
        let writer_model = self.report_writer_model.clone().or(self.lead_model.clone());
        setup.writer_model = writer_model.or(setup.writer_model.take());
        setup.executor = self.executor.clone().or(setup.executor.take());
        setup.critic = self.critic.unwrap_or(setup.critic);
        Ok(())
    }
}

fn parse_weight(text: &str) -> Result<(Criterion, u32)> {
    let (name, weight) = text.split_once('=').unwrap_or((text, ""));

    let criterion =
        Criterion::VARIANTS.iter().find(|criterion| fold(&criterion.to_string()) == fold(name));
    let criterion = criterion
        .ok_or_else(|| bad_input!("the criteria are {}", Criterion::VARIANTS.iter().join(", ")))?;
    let weight = weight
        .trim()
        .parse()
        .map_err(|_| bad_input!("a weight is a whole number, such as reversibility=3"))?;
    Ok((*criterion, weight))
}
