//! Installs, chains and removes the git hooks.
