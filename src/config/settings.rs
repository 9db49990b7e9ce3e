//! Personal settings: git config `okstra.*` and the environment, which beats it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use itertools::Itertools;

use crate::error::{Context, Error, Explain, Result, bad_input};
use crate::model::roster::price::Price;
use crate::model::roster::worker::Worker;
use crate::sys::git::{GitConfig, Repo};
use crate::sys::sandbox;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30 * 60);

#[derive(Debug, Clone)]
pub struct Settings {
    pub home: PathBuf,
    /// Empty for `none`.
    pub workers: Option<Vec<Worker>>,
    /// A worker, or `manual`.
    pub executor: Option<String>,
    pub writer: Option<Worker>,
    pub writer_model: Option<String>,
    pub timeout: Duration,
    /// For how long hunks are tried at least, however short the review is.
    pub experiment_time: Duration,
    pub jobs: Option<usize>,
    pub budget: Option<f64>,
    pub wrapper: Option<String>,
    pub sandbox: sandbox::SandboxSettings,
    pub notify: Option<String>,
    pub issue_command: Option<String>,
    pub providers: BTreeMap<String, ProviderSettings>,
    pub prices: BTreeMap<String, Price>,
    pub mcp_servers: BTreeMap<String, McpSettings>,
    /// Every key, also those that are not the tool's.
    pub git: GitConfig,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct ProviderSettings {
    pub command: Option<String>,
    /// Whether `command` starts an agent that speaks the Agent Client Protocol.
    pub speaks_acp: bool,
    pub model: Option<String>,
    /// The variable that gave `model`, when git config did not.
    pub model_variable: Option<String>,
    pub args: Vec<String>,
    pub fallback: Option<String>,
    /// The dollars that a budget counts for a call of unknown cost.
    pub estimate: Option<f64>,
}

#[derive(Debug, Clone)]
pub struct McpSettings {
    pub command: String,
    pub env: Vec<(String, String)>,
}

impl Settings {
    pub fn load(repo: &Repo) -> Result<Self> {
        Self::parse(repo.git().config()?, &|name| std::env::var_os(name))
    }

    pub fn parse(git: GitConfig, environment: &dyn Fn(&str) -> Option<OsString>) -> Result<Self> {
        let config = Config(&git);
        let variable = |name: &str| filled(environment(name)?.to_str()?).map(str::to_owned);

        let mut providers = BTreeMap::new();
        for name in config.subsections("okstra.provider.") {
            let key = |field| format!("okstra.provider.{name}.{field}");
            let (command, acp) = (config.text(&key("command")), config.text(&key("acp")));
            if command.is_some() && acp.is_some() {
                let both = bad_input!("git config sets both {} and {}", key("command"), key("acp"));
                return Err(both.hint("unset one of them, or set it to an empty value"));
            }
            let provider = ProviderSettings {
                speaks_acp: acp.is_some(),
                command: command.or(acp),
                model: config.text(&key("model")),
                model_variable: None,
                args: config.read(&key("args"), parse_words)?.unwrap_or_default(),
                fallback: config.text(&key("fallback")),
                estimate: config.read(&key("estimate"), parse_dollars)?,
            };
            providers.insert(name.to_owned(), provider);
        }
        for name in ["claude", "codex", "antigravity"] {
            let source = format!("OKSTRA_DEFAULT_{}_MODEL", name.to_uppercase());
            if let Some(model) = variable(&source) {
                let provider = providers.entry(name.to_owned()).or_default();
                (provider.model, provider.model_variable) = (Some(model), Some(source));
            }
        }
        let mut prices = BTreeMap::new();
        for name in config.subsections("okstra.model.") {
            let price = config.read(&format!("okstra.model.{name}.price"), Price::from_str)?;
            prices.extend(price.map(|price| (name.to_owned(), price)));
        }
        Ok(Self {
            home: home_in(environment)?,
            workers: config.read("okstra.workers", parse_workers)?,
            executor: variable("OKSTRA_DEFAULT_EXECUTOR").or(config.text("okstra.executor")),
            writer: config.read("okstra.writer", Worker::from_str)?,
            writer_model: variable("OKSTRA_DEFAULT_REPORT_WRITER_MODEL")
                .or(variable("OKSTRA_DEFAULT_LEAD_MODEL")),
            timeout: config.read("okstra.timeout", parse_duration)?.unwrap_or(DEFAULT_TIMEOUT),
            experiment_time: config
                .read("okstra.experimentTime", parse_duration)?
                .unwrap_or(Duration::from_secs(5)),
            jobs: config.read("okstra.jobs", parse_jobs)?,
            budget: config.read("okstra.budget", parse_dollars)?,
            wrapper: config.text("okstra.wrapper"),
            sandbox: sandbox_settings(&config, environment)?,
            notify: config.text("okstra.notify"),
            issue_command: config.text("okstra.issuecommand"),
            providers,
            prices,
            mcp_servers: mcp_servers(&config)?,
            git,
        })
    }
}

fn mcp_servers(config: &Config) -> Result<BTreeMap<String, McpSettings>> {
    // The error must not show the value, which may be a secret.
    let variable = |text: &str| match text.split_once('=') {
        Some((name, value)) if !name.is_empty() => Ok((name.trim().to_owned(), value.to_owned())),
        _ => Err(bad_input!("a value does not have the form NAME=VALUE")),
    };
    let mut servers = BTreeMap::new();
    for name in config.subsections("okstra.mcp.") {
        let Some(command) = config.text(&format!("okstra.mcp.{name}.command")) else { continue };
        let env = config.read_all(&format!("okstra.mcp.{name}.env"), variable)?;
        servers.insert(name.to_owned(), McpSettings { command, env });
    }
    Ok(servers)
}

fn sandbox_settings(
    config: &Config,
    environment: &dyn Fn(&str) -> Option<OsString>,
) -> Result<sandbox::SandboxSettings> {
    let path = |text: &str| match (Path::new(text).strip_prefix("~"), environment("HOME")) {
        (Ok(below), Some(home)) => Ok(Path::new(&home).join(below)),
        _ if text.starts_with('/') => Ok(PathBuf::from(text)),
        _ => Err(bad_input!("{text:?} is not a path that starts with / or ~/")),
    };
    Ok(sandbox::SandboxSettings {
        enabled: config.read("okstra.sandbox.enabled", parse_switch)?.unwrap_or(true),
        allow_write: config.read_all("okstra.sandbox.allowwrite", path)?,
        allow_read: config.read_all("okstra.sandbox.allowread", path)?,
        pass_env: config.read_all("okstra.sandbox.passenv", |name| Ok(name.to_owned()))?,
    })
}

/// Where worktrees and the memory live.
pub fn home() -> Result<PathBuf> {
    home_in(&|name| std::env::var_os(name))
}

fn home_in(environment: &dyn Fn(&str) -> Option<OsString>) -> Result<PathBuf> {
    let path = |name| environment(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let home = path("OKSTRA_HOME").unwrap_or_else(|| "~/.okstra".into());
    let Ok(below) = home.strip_prefix("~") else { return Ok(std::path::absolute(home)?) };
    let user_home = path("HOME").or_else(std::env::home_dir).ok_or_else(|| {
        bad_input!("HOME is not set").hint("name a folder: export OKSTRA_HOME=FOLDER")
    })?;
    Ok(std::path::absolute(user_home.join(below))?)
}

/// `90s`, `10m`, `1h 30m`, or a bare number of seconds.
pub fn parse_duration(text: &str) -> Result<Duration> {
    let duration = match text.trim().parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => humantime::parse_duration(&text.trim().to_lowercase()).ok(),
    };
    duration.filter(|duration| !duration.is_zero()).ok_or_else(|| {
        bad_input!("{text:?} is not a length of time above zero, such as 90s or 10m")
    })
}

/// `claude,codex:gpt-5.5`, or `none`.
pub fn parse_workers(text: &str) -> Result<Vec<Worker>> {
    let names = text.split(',').filter_map(filled).collect_vec();
    match (names.len(), names.iter().any(|name| name.eq_ignore_ascii_case("none"))) {
        (1, true) => Ok(Vec::new()),
        (1.., false) => names.into_iter().map(Worker::from_str).collect(),
        _ => {
            Err(bad_input!("{text:?} is neither a list of workers, such as claude,codex, nor none"))
        }
    }
}

fn parse_switch(text: &str) -> Result<bool> {
    match text.to_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Ok(true),
        "false" | "no" | "off" | "0" => Ok(false),
        _ => Err(bad_input!("{text:?} is neither true nor false")),
    }
}

fn parse_jobs(text: &str) -> Result<usize> {
    let jobs = text.parse().ok().filter(|&jobs| jobs > 0);
    jobs.ok_or_else(|| bad_input!("{text:?} is not a whole number above zero"))
}

/// `5`, `2.50` or `$2.50`.
pub fn parse_dollars(text: &str) -> Result<f64> {
    let amount = text.trim().trim_start_matches('$').parse::<f64>().ok();
    amount
        .filter(|amount| amount.is_finite() && *amount >= 0.0)
        .ok_or_else(|| bad_input!("{text:?} is not an amount of US dollars, such as 2.50"))
}

fn parse_words(text: &str) -> Result<Vec<String>> {
    shlex::split(text).ok_or_else(|| bad_input!("{text:?} has an unclosed quote"))
}

fn filled(text: &str) -> Option<&str> {
    Some(text.trim()).filter(|text| !text.is_empty())
}

impl FromStr for Price {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parts = text.split(['/', ',', ' ']).filter_map(filled).map(parse_dollars);
        match parts.collect::<Result<Vec<_>>>().as_deref() {
            Ok(&[input, cached, output]) => Ok(Self::new(input, cached, output, input)),
            Ok(&[input, cached, output, written]) => Ok(Self::new(input, cached, output, written)),
            _ => Err(bad_input!(
                "{text:?} is not INPUT/CACHED/OUTPUT in US dollars for a million tokens, such as 5/0.50/30"
            )),
        }
    }
}

/// Reads the tool's own keys. An empty value, or none, unsets what a wider config file has set.
struct Config<'a>(&'a GitConfig);

impl<'a> Config<'a> {
    fn values(&self, key: &str) -> impl Iterator<Item = Option<&'a str>> {
        self.0.all(key).map(|it| filled(it.value).filter(|_| it.has_value))
    }

    fn text(&self, key: &str) -> Option<String> {
        self.values(key).last()?.map(str::to_owned)
    }

    fn read<T>(&self, key: &str, parse: impl Fn(&str) -> Result<T>) -> Result<Option<T>> {
        Self::blame(key, self.text(key).map(|text| parse(&text)).transpose())
    }

    /// For a key that may repeat. An empty value drops those before it.
    fn read_all<T>(&self, key: &str, parse: impl Fn(&str) -> Result<T>) -> Result<Vec<T>> {
        let values =
            self.values(key).collect_vec().into_iter().rev().map_while(|it| it).collect_vec();
        Self::blame(key, values.into_iter().rev().map(parse).collect())
    }

    fn blame<T>(key: &str, value: Result<T>) -> Result<T> {
        value.with_context(|| format!("git config {key}")).map_err(|error| {
            error.hint(format!("see where it is set: git config --show-origin {key}"))
        })
    }

    fn subsections(&self, prefix: &str) -> impl Iterator<Item = &str> {
        let names =
            self.0.settings().filter_map(move |it| it.key.strip_prefix(prefix)?.rsplit_once('.'));
        names.map(|(name, _)| name).unique()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings(listing: &str, variables: &[(&str, &str)]) -> Result<Settings> {
        let variables = variables.iter().chain(&[("HOME", "/home/me")]);
        Settings::parse(GitConfig::listed(listing), &|name| {
            variables.clone().find(|(key, _)| *key == name).map(|(_, value)| value.into())
        })
    }

    #[test]
    fn the_environment_beats_the_last_config_value() {
        let listing = "okstra.executor\na\0okstra.executor\nb\0okstra.provider.codex.model\nm\0";
        assert_eq!(settings(listing, &[]).unwrap().executor.unwrap(), "b");
        let variables = [("OKSTRA_DEFAULT_EXECUTOR", "c"), ("OKSTRA_DEFAULT_CODEX_MODEL", "n")];
        let settings = settings(listing, &variables).unwrap();
        assert_eq!(settings.executor.unwrap(), "c");
        assert_eq!(settings.providers["codex"].model.as_deref(), Some("n"));
    }

    #[test]
    fn a_bad_value_names_its_key() {
        for (key, value) in [
            ("okstra.timeout", "soon"),
            ("okstra.timeout", "0"),
            ("okstra.timeout", "-5"),
            ("okstra.jobs", "0"),
            ("okstra.sandbox.enabled", "maybe"),
            ("okstra.sandbox.allowwrite", "build"),
            ("okstra.budget", "NaN"),
            ("okstra.workers", "claude,none"),
            ("okstra.writer", ":opus"),
            ("okstra.provider.x.args", "'open"),
            ("okstra.model.gpt-5.5.price", "5/30"),
        ] {
            let error = settings(&format!("{key}\n{value}\0"), &[]).unwrap_err();
            assert!(error.message().contains(key) && error.message().contains(value), "{error:#}");
        }
    }

    #[test]
    fn values_are_read_as_people_type_them() {
        for text in ["600", "600s", " 10m ", "10M", "10 min"] {
            assert_eq!(parse_duration(text).unwrap().as_secs(), 600, "{text}");
        }
        let as_git_lists_it = settings("okstra.experimenttime\n40s\0", &[]).unwrap();
        assert_eq!(as_git_lists_it.experiment_time.as_secs(), 40);
        assert_eq!(parse_workers("None").unwrap(), []);
        assert_eq!(parse_workers("a, b:m,").unwrap().iter().join(" "), "a b:m");
        assert_eq!("$5 / 0.50 / 30".parse::<Price>().unwrap(), "5,.5,30".parse().unwrap());
    }

    #[test]
    fn a_wrapper_with_no_value_is_not_the_program_true() {
        let settings = settings("okstra.wrapper\0remote.Up.pushurl\nu\0", &[]).unwrap();
        assert_eq!(settings.wrapper, None);
        assert_eq!(settings.git.get("okstra.Wrapper"), Some("true"));
        assert_eq!(settings.git.get("Remote.Up.pushURL"), Some("u"));
        assert_eq!(settings.git.get("remote.up.pushurl"), None);
    }

    #[test]
    fn the_home_is_absolute() {
        let home = |value| settings("", &[("OKSTRA_HOME", value)]).unwrap().home;
        assert_eq!(home(""), PathBuf::from("/home/me/.okstra"));
        assert_eq!(home("~/work"), PathBuf::from("/home/me/work"));
        assert!(home("work").is_absolute());
    }
}
