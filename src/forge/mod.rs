//! Issues and pull requests, through `gh` and `glab`.
