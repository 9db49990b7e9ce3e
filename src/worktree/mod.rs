//! Worktrees, branches and the checks that run in them.
