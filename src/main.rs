fn main() -> std::process::ExitCode {
    git_okstra::serve_if_asked();
    git_okstra::main()
}
