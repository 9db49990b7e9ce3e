fn main() {
    git_okstra::process::supervisor::serve_if_asked();
}
