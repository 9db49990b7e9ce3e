//! Phases and stages, and going on after a stop.

mod crashes;
pub mod protocol;
mod routes;
mod side_tracks;
pub mod stage_stops;
mod stages;
mod tool_faults;
mod wasted_calls;
