//! Settings: the project file, git config and the environment.

mod settings;

pub use settings::{
    Price, ProviderSettings, Settings, home, parse_dollars, parse_duration, parse_workers,
};
pub mod input;
pub mod project;
pub mod suggest;

pub use project::Project;
