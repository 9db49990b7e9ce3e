fn main() -> std::process::ExitCode {
    git_okstra::process::supervisor::serve_if_asked(git_okstra::worktree::hold::seal_calls_of);
    git_okstra::cli::main()
}
