fn main() -> std::process::ExitCode {
    git_okstra::sys::process::supervisor::serve_if_asked();
    git_okstra::cli::main()
}
