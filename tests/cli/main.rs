//! Tests that use real git, real hooks and real processes. One binary, so that it links once.
#![allow(clippy::disallowed_methods, reason = "tests start their own processes")]

mod asking;
mod clean;
mod detached;
mod first_steps;
mod forge;
mod forge_stand_ins;
mod handoff;
mod hook_install;
mod hook_install_tools;
mod layers;
mod manual;
mod project;
mod protocol;
mod providers;
mod providers_inside;
mod providers_process;
mod push_rule;
mod push_rule_places;
mod push_rule_world;
mod real_clis;
mod routes;
mod sandbox;
mod stage_checks;
mod stage_stops;
mod stages;
mod terminal;
mod update;
mod worktree_changes;
mod worktree_crashes;
mod worktree_diffs;
mod worktree_fixture;
mod worktree_kinds;
mod worktree_life;
