//! Settings: the project file, git config and the environment.
