//! Settings: the project file, git config and the environment.

pub mod project;
mod settings;
pub mod suggest;

pub use settings::{
    Price, ProviderSettings, Settings, home, parse_dollars, parse_duration, parse_workers,
};

pub use project::Project;
