//! Checks, reviews and the verdict that follows from them.

mod clean_room;
mod notices;
mod objections;
mod stage_checks;
mod verdict_binding;
