//! One task of three stages, two of them side by side, for tests that vary all around it.

use crate::support::project::FIXED;
use crate::support::sandbox::Sandbox;

/// A name with a space, a quote and Hangul, in a folder that a sparse checkout may hold.
pub const ODD_FILE: &str = "docs/it's 한글.txt";

const STAGES: &str = r#"[
{"title":"Validate the name","covers":["EB-001"],"files":["greet.sh"],"exitContract":"Refused.","steps":[{"action":"Refuse it"}],
 "regression":{"command":"sh test.sh","files":["test.sh"]},"checks":["sh test.sh"]},
{"title":"Describe it","covers":["EB-001"],"files":["docs/"],"exitContract":"Described.","steps":[{"action":"Describe it"}],
 "checks":["grep -rq refused docs"]},
{"title":"Announce it","covers":["EB-001"],"dependsOn":[1,2],"files":["README.md"],"exitContract":"Announced.",
 "steps":[{"action":"Announce it"}],"checks":["sh test.sh && grep -rq refused docs"]}]"#;

impl Sandbox {
    /// Scripts the planner and the executor. The executor's first try at stage 1 is wrong, and
    /// it gives the same result however often it is called.
    pub fn script_three_stages(&self) {
        let stages = STAGES.replace(r#""files":["greet.sh"]"#, r#""files":["greet.sh","test.sh"]"#);
        let plan = format!(
            r#"{{"plan":{{"summary":"Reject empty names","approach":"Guard.","rollback":"Revert.","testSeams":["The script."],"variationPoints":["None."],"stages":{stages}}}}}"#
        );
        self.script("all.writer.implementation-planning", &format!("written '{plan}'"));
        let executor = format!(
            "case $OKSTRA_STAGE in
            1) if grep -q '^## failures' \"$PROMPT\"; then fix; else printf 'echo \"Hello, $1\"\\n' >greet.sh; fi ;;
            2) mkdir -p docs; echo 'Empty names are refused.' >\"{ODD_FILE}\" ;;
            3) printf '# Greeter\\n\\nIt needs a name.\\n' >README.md ;;
            esac; finished"
        );
        self.script("all.executor", &executor);
    }

    #[track_caller]
    pub fn assert_three_stages_are_in(&self, revision: &str) {
        let show = |path: &str| {
            self.git(&["cat-file", "blob", &format!("{revision}:{path}")]).ok().stdout.clone()
        };
        assert_eq!(show("greet.sh"), FIXED);
        assert_eq!(show(ODD_FILE), "Empty names are refused.\n");
        assert_eq!(show("README.md"), "# Greeter\n\nIt needs a name.\n");
    }

    #[track_caller]
    pub fn assert_sound(&self) {
        self.git(&["fsck", "--strict", "--no-dangling"]).ok();
        self.okstra(&["fsck"]).ok();
    }
}
