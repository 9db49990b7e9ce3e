//! Stand-ins for `gh` and `glab`. They know only flags that those programs' manuals list, refuse
//! any other, log each call, and answer from files.

use std::path::{Path, PathBuf};

use crate::support::sandbox::{read, write, write_script};

/// A call's key is `pr-list`, `issue-view` and so on; for `api` it is the method and the
/// endpoint's last part, such as `GET-notes`. GitHub's `pulls` or `issues` goes between.
const SCRIPT: &str = r#"
state=$0.state
printf '%s\n' "$*" >> "$state/calls"
if [ "$1" = api ]; then key=api; shift; else key=$1-$2; shift 2; fi
case ${0##*/}:$key in
  *:auth-status) valued='--hostname' plain='' ;;
  *:api) valued='--hostname --method --header --input' plain='--paginate' ;;
  gh:issue-view) valued='--repo --json' plain='' ;;
  gh:pr-list) valued='--repo --head --base --state --limit --json' plain='' ;;
  gh:pr-create) valued='--repo --head --base --title --body-file' plain='--draft' ;;
  *) echo "unknown command $key" >&2; exit 1 ;;
esac
method=GET operand=
while [ $# -gt 0 ]; do
  case " $valued " in *" $1 "*)
    case $1:$2 in --method:*) method=$2 ;; --body-file:- | --input:-) cat > "$state/body" ;; esac
    shift 2; continue ;;
  esac
  case " $plain " in *" $1 "*) shift; continue ;; esac
  case $1 in -*) echo "unknown flag: $1" >&2; exit 1 ;; esac
  operand=${1%%\?*}; shift
done
if [ $key = api ]; then
  case $operand in */pulls/*) method=$method-pulls ;; repos/*) method=$method-issues ;; esac
  key=$method-${operand##*/}
fi
cat "$state/$key" 2>/dev/null || { echo "HTTP 404: nothing for $key" >&2; exit 1; }
"#;

pub struct StandIn {
    state: PathBuf,
}

impl StandIn {
    /// Puts a `gh` into `bin` that has no pull request yet, and opens number 7.
    pub fn gh(bin: &Path) -> Self {
        let gh = Self::install(bin, "gh");
        gh.answers("pr-list", "[]");
        gh.answers("pr-create", "https://github.com/acme/shop/pull/7\n");
        gh.answers("PATCH-pulls-7", "{}");
        gh
    }

    /// Likewise a `glab`.
    pub fn glab(bin: &Path) -> Self {
        let glab = Self::install(bin, "glab");
        let request = r#"{"iid": 7, "web_url": "https://gitlab.com/acme/shop/-/merge_requests/7",
            "title": "", "target_branch": "main", "target_project_id": 1}"#;
        glab.answers("GET-merge_requests", "[]");
        glab.answers("POST-merge_requests", request);
        glab.answers("PUT-7", request);
        glab
    }

    pub fn answers(&self, key: &str, answer: impl ToString) {
        write(self.state.join(key), answer.to_string());
    }

    pub fn last_call(&self) -> String {
        read(self.state.join("calls")).lines().last().unwrap_or_default().to_owned()
    }

    /// What came on stdin last; of a JSON object with a `body`, that alone.
    pub fn body(&self) -> String {
        let input = read(self.state.join("body"));
        let fields = serde_json::from_str::<serde_json::Value>(&input).unwrap_or_default();
        fields["body"].as_str().map_or(input, str::to_owned)
    }

    fn install(bin: &Path, program: &str) -> Self {
        write_script(bin.join(program), SCRIPT);
        let stand_in = Self { state: bin.join(format!("{program}.state")) };
        stand_in.answers("calls", "");
        stand_in
    }
}
