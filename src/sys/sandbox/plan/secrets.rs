//! Where credentials are kept, and who may have which.

use std::env;
use std::path::{Path, PathBuf};

use crate::model::text::secret::is_secret_variable;
use crate::sys::sandbox::policy::matches;
use crate::sys::sandbox::{Policy, Runner};

/// From the home folder.
const STORES: &str = ".ssh .gnupg .aws .azure .kube .oci .docker/config.json .netrc .pgpass .my.cnf \
    .git-credentials .git-credential-cache .pypirc .gem/credentials .vault-token .password-store \
    .terraform.d/credentials.tfrc.json .cache/huggingface/token .local/share/keyrings .mozilla \
    .bash_history .zsh_history .config/gh .config/glab-cli .config/hub .config/gcloud .config/op \
    .config/git/credentials .config/rclone .config/sops .config/doctl .config/github-copilot \
    .config/containers/auth.json .config/google-chrome .config/chromium Library/Cookies";

/// Variables that lead to a program which acts with the user's rights, or to a file of keys.
const AGENTS: &str = "SSH_AUTH_SOCK SSH_AGENT_PID SSH_ASKPASS GIT_ASKPASS GPG_AGENT_INFO TMUX \
    KRB5CCNAME DBUS_SESSION_BUS_ADDRESS VSCODE_GIT_* VSCODE_IPC_* GOOGLE_APPLICATION_CREDENTIALS \
    AWS_ACCESS_KEY_ID AWS_CONTAINER_CREDENTIALS_* AWS_WEB_IDENTITY_TOKEN_FILE";

/// These may hold a password, but nothing reaches the network without them.
const PROXIES: &str = "HTTP_PROXY HTTPS_PROXY ALL_PROXY";

/// What logs in to one service.
struct Login {
    names: &'static str,
    files: &'static str,
    variables: &'static str,
}

const REGISTRIES: Login = Login {
    names: "",
    files: ".cargo/credentials .cargo/credentials.toml .config/pypoetry/auth.toml \
        .m2/settings-security.xml .composer/auth.json .config/composer/auth.json",
    variables: "NPM_* NODE_AUTH_TOKEN YARN_* PNPM_* BUN_* PIP_* UV_* POETRY_* CARGO_REGISTR* GOPROXY \
        BUNDLE_* COMPOSER_AUTH MAVEN_* ORG_GRADLE_PROJECT_* NUGET_*",
};

const PROVIDERS: [Login; 4] = [
    Login {
        names: "claude",
        files: ".claude .claude.json .claude.json.backup .config/anthropic",
        variables: "ANTHROPIC_* CLAUDE_*",
    },
    Login { names: "codex", files: ".codex", variables: "OPENAI_* CODEX_*" },
    Login { names: "gemini antigravity agy", files: ".gemini", variables: "GEMINI_* GOOGLE_*" },
    Login {
        names: "opencode",
        files: ".local/share/opencode .config/opencode",
        variables: "OPENCODE_*",
    },
];

/// Variables that move a store away from its place in the home folder.
const MOVED: [(&str, &str); 10] = [
    ("XDG_CONFIG_HOME", ".config"),
    ("XDG_DATA_HOME", ".local/share"),
    ("GNUPGHOME", ".gnupg"),
    ("GH_CONFIG_DIR", ".config/gh"),
    ("CARGO_HOME", ".cargo"),
    ("GRADLE_USER_HOME", ".gradle"),
    ("CONDA_PREFIX", ".venv"),
    ("VIRTUAL_ENV", ".venv"),
    ("CLAUDE_CONFIG_DIR", ".claude"),
    ("CODEX_HOME", ".codex"),
];

/// Keeps from `runner` every credential that is not its own. `passed` are the user's exceptions.
pub fn withhold(policy: &mut Policy, runner: Runner, home: &Path, passed: &[String]) {
    let is_own = |login: &&Login| match runner {
        Runner::Setup => login.names.is_empty(),
        Runner::Worker { provider, command } => {
            let words = command.unwrap_or_default().split([' ', '/']).chain([provider]);
            words.into_iter().any(|word| login.names.split_whitespace().any(|name| name == word))
        }
        Runner::Check | Runner::Hook => false,
    };
    let (own, foreign): (Vec<_>, Vec<_>) = PROVIDERS.iter().chain([&REGISTRIES]).partition(is_own);
    let stores = foreign.iter().map(|login| login.files).chain([STORES]);
    for store in stores.flat_map(str::split_whitespace) {
        places(home, store).for_each(|place| policy.hide(place));
    }

    let mut kept: Vec<_> = own.iter().map(|login| login.variables.to_owned()).collect();
    kept.extend(passed.iter().cloned().chain([PROXIES.to_owned()]));
    if let Runner::Worker { provider, .. } = runner {
        kept.push(format!("{}_*", provider.replace('-', "_")));
    }
    for (name, value) in env::vars_os() {
        let (name, value) = (name.to_string_lossy(), value.to_string_lossy());
        if (is_secret_variable(&name, &value) || matches(AGENTS, &name))
            && !kept.iter().any(|patterns| matches(patterns, &name))
        {
            policy.withheld.push(name.into_owned());
        }
    }
}

/// Where `store` is by default, and last where a variable has moved it to.
pub fn places(home: &Path, store: &str) -> impl Iterator<Item = PathBuf> {
    let moved = MOVED.iter().filter_map(move |(variable, folder)| {
        let rest = Path::new(store).strip_prefix(folder).ok()?;
        Some(PathBuf::from(env::var_os(variable).filter(|it| !it.is_empty())?).join(rest))
    });
    [home.join(store)].into_iter().chain(moved)
}
