//! Calls, tokens and cost, summed by task, phase and provider.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Serialize;

use super::table::{self, bold};
use crate::model::id::TaskName;
use crate::model::record::manifest::{Call, CallStatus, Usage};
use crate::model::roster::worker::Tokens;
use crate::model::task::Task;
use crate::model::text::{count, dollars, one_line};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Breakdown {
    #[serde(flatten)]
    pub total: Sum,
    pub by_task: BTreeMap<String, Sum>,
    pub by_phase: indexmap::IndexMap<String, Sum>,
    pub by_provider: BTreeMap<String, Sum>,
    /// How many tasks could not be read, and so are not counted.
    pub unreadable: usize,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Sum {
    pub calls: usize,
    /// Over the calls that reported them. Unset if none did.
    pub tokens: Option<Tokens>,
    pub calls_without_tokens: usize,
    pub cost_usd: Option<f64>,
    pub known_cost_usd: f64,
    pub unpriced_calls: usize,
    #[serde(skip)]
    cost: String,
}

impl Breakdown {
    pub fn of(tasks: &[Task], unreadable: usize) -> Self {
        let mut calls = Vec::new();
        for task in tasks {
            for run in task.runs().ends().map(|end| &end.value.manifest) {
                calls.extend(run.workers.iter().map(|call| (&task.name, run.phase, call)));
            }
        }
        // A call that a later run reuses belongs to the phase that paid for it.
        let made = calls.into_iter().filter(|(.., call)| call.status != CallStatus::NotRun);
        let calls = made.unique_by(|(.., call)| &call.id).collect_vec();
        let by = |key: fn(&(_, _, &Call)) -> String| {
            let groups = calls.iter().map(|entry| (key(entry), entry.2)).into_group_map();
            groups.into_iter().map(|(name, calls)| (name, Sum::of(&calls))).collect()
        };
        let by_phase = calls.iter().sorted_by_key(|entry| entry.1).chunk_by(|entry| entry.1);
        let by_phase = by_phase.into_iter().map(|(phase, calls)| {
            (phase.to_string(), Sum::of(&calls.map(|entry| entry.2).collect_vec()))
        });
        let mut total = Sum::of(&calls.iter().map(|entry| entry.2).collect_vec());
        if unreadable > 0 {
            (total.cost_usd, total.cost) = (None, at_least(total.known_cost_usd));
        }
        Self {
            total,
            by_task: by(|(task, ..): &(&TaskName, _, _)| task.to_string()),
            by_phase: by_phase.collect(),
            by_provider: by(|(.., call)| call.provider.clone()),
            unreadable,
        }
    }

    pub fn text(&self) -> String {
        let mut rows = Vec::new();
        let parts = [
            ("TASK", self.by_task.iter().collect_vec()),
            ("PHASE", self.by_phase.iter().collect()),
            ("PROVIDER", self.by_provider.iter().collect()),
        ];
        for (title, sums) in parts.into_iter().filter(|(_, sums)| !sums.is_empty()) {
            rows.push(table::header(&[title, "CALLS", "INPUT", "CACHED", "OUTPUT", "COST"]));
            rows.extend(sums.into_iter().map(|(name, sum)| sum.row(one_line(name))));
            rows.push(Vec::new());
        }
        rows.push(self.total.row(bold("total")));
        let mut lines = table::aligned(&rows, &[1, 2, 3, 4, 5]);
        if self.total.unpriced_calls > 0 {
            lines.push(format!(
                "\nThe cost of {} is unknown: no figure was reported, and the model has\n\
                 no price in okstra.model.<name>.price.",
                count(self.total.unpriced_calls, "call")
            ));
        }
        lines.join("\n")
    }
}

impl Sum {
    fn of(calls: &[&Call]) -> Self {
        let usage = Usage::of(calls.iter().copied());
        let without = calls.iter().filter(|call| call.tokens.is_none()).count();
        Self {
            calls: usage.calls,
            tokens: (without == 0 || without < usage.calls).then_some(usage.tokens),
            calls_without_tokens: without,
            cost_usd: usage.cost_usd,
            known_cost_usd: usage.known_cost_usd,
            unpriced_calls: usage.unpriced_calls,
            cost: usage.cost(),
        }
    }

    fn row(&self, name: String) -> table::Row {
        let more = if self.calls_without_tokens > 0 { "+" } else { "" };
        let tokens = |part: fn(Tokens) -> u64| {
            self.tokens.map_or("unknown".to_owned(), |tokens| format!("{}{more}", part(tokens)))
        };
        vec![
            name,
            self.calls.to_string(),
            tokens(|tokens| tokens.input.saturating_add(tokens.cache_write)),
            tokens(|tokens| tokens.cache_read),
            tokens(|tokens| tokens.output),
            self.cost.clone(),
        ]
    }
}

/// A cost of which only this much is known.
pub(super) fn at_least(known: f64) -> String {
    if known > 0.0 { dollars(known) + "+" } else { "unknown".to_owned() }
}
