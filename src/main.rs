fn main() -> std::process::ExitCode {
    git_okstra::process::supervisor::serve_if_asked();
    git_okstra::cli::main()
}
