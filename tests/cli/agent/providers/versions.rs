//! A CLI that is too old is named as the cause, by `doctor` and by a run.

use crate::support::sandbox::Sandbox;

#[test]
fn a_cli_older_than_the_oldest_that_works_fails_the_doctor_and_stops_a_run() {
    let sandbox = Sandbox::with_task();
    sandbox.okstra(&["hooks", "install"]).ok();
    sandbox.git(&["config", "okstra.workers", "claude"]).ok();
    let install = |version: &str| {
        let script = format!(
            "case $1 in --version) echo '{version} (Claude Code)';; auth) ;;
             *) echo \"error: unknown option '--restricted'\" >&2; exit 1;; esac"
        );
        sandbox.program("claude", &script);
    };
    install("2.1.240");
    let update = "update it: npm install -g @anthropic-ai/claude-code";
    sandbox.okstra(&["doctor"]).exits(1).says("2.1.240, but 2.1.259 or newer").says(update);
    let stopped = sandbox.okstra(&["run", "--quick"]);
    stopped.exits(3).says("its version is 2.1.240, and 2.1.259 or newer").says(update);
    for version in ["2.1.259", "2.10.0", "10.0.0-beta.1"] {
        install(version);
        sandbox.okstra(&["doctor"]).ok();
    }
    sandbox.program("gemini", "exit 9");
    sandbox.okstra(&["doctor"]).ok().says("`gemini --version` ended with 9");
}
