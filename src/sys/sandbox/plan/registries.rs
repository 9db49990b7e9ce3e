//! Package managers keep their logins in the file that also names their mirror. Only `setup` reads
//! that file. Other commands are led to a copy without the logins.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use fs_err as fs;
use fs_err::os::unix::fs::symlink;
use regex::{Captures, Regex};

use super::caches::add_java_property;
use super::secrets::places;
use crate::error::Result;
use crate::model::text::secret::is_secret_variable;
use crate::sys::files::entries;
use crate::sys::sandbox::Policy;

/// From the home folder. Of several for one tool, the last counts.
const FILES: [(&str, Tool); 15] = [
    (".npmrc", Tool::Reading("npm_config_userconfig")),
    (".pip/pip.conf", PIP),
    (".config/pip/pip.conf", PIP),
    ("Library/Application Support/pip/pip.conf", PIP),
    (".venv/pip.conf", PIP),
    (".m2/settings.xml", Tool::Maven),
    (".gradle/gradle.properties", Tool::Gradle),
    (".bundle/config", Tool::Reading("BUNDLE_USER_CONFIG")),
    (".yarnrc", Tool::Other),
    (".yarnrc.yml", Tool::Other),
    (".config/pnpm/rc", Tool::Other),
    (".bunfig.toml", Tool::Other),
    (".config/uv/uv.toml", Tool::Other),
    (".nuget/NuGet/NuGet.Config", Tool::NuGet),
    (".config/NuGet/NuGet.Config", Tool::NuGet),
];
const PIP: Tool = Tool::Reading("PIP_CONFIG_FILE");

#[derive(Clone, Copy, PartialEq)]
enum Tool {
    /// It reads the file that this variable names, in place of the usual one.
    Reading(&'static str),
    Maven,
    Gradle,
    /// These cannot be led to a copy.
    NuGet,
    Other,
}

pub fn withhold_logins(policy: &mut Policy, home: &Path, caches: &Path, tmp: &Path) -> Result<()> {
    for (number, (name, tool)) in FILES.into_iter().enumerate() {
        let moved = env::vars_os().filter(|(variable, _)| match tool {
            Tool::Reading(own) => variable.eq_ignore_ascii_case(own),
            _ => false,
        });
        let (variables, moved): (Vec<_>, Vec<_>) = moved.unzip();
        let files = places(home, name).chain(moved.into_iter().map(PathBuf::from));
        // Each is hidden, and the last is the one in use.
        let mut copy = None;
        for file in files {
            copy = hide_logins(policy, &file, tool);
        }
        let Some(text) = copy else { continue };
        let folder = tmp.join(format!(".settings-{number}"));
        let file = folder.join(name);
        let beside = file.parent().unwrap_or(&folder);
        fs::create_dir_all(beside)?;
        fs::write(&file, text)?;
        let link_all = |from: &Path| {
            let others = entries(from).flat_map(|it| Some((beside.join(it.file_name()?), it)));
            others.filter(|(link, _)| *link != file).try_for_each(|(link, it)| symlink(it, link))
        };
        match tool {
            Tool::Reading(variable) => {
                policy.withheld.extend(variables.iter().map(|it| it.display().to_string()));
                policy.set(variable, &file);
            }
            Tool::Maven => {
                link_all(&home.join(".m2"))?;
                add_java_property(policy, "MAVEN_OPTS", "user.home", &folder);
                // Else `mavenLocal()` looks this up in the hidden file.
                let local = home.join(".m2/repository");
                add_java_property(policy, "GRADLE_OPTS", "maven.repo.local", &local);
            }
            Tool::Gradle => {
                for downloads in ["caches", "wrapper", "jdks"] {
                    fs::create_dir(caches.join("gradle").join(downloads)).ok();
                }
                link_all(&caches.join("gradle"))?;
                policy.set("GRADLE_USER_HOME", beside);
            }
            Tool::NuGet | Tool::Other => {}
        }
    }
    Ok(())
}

/// The file's text without its logins, if it has any that the user has not allowed to be read.
fn hide_logins(policy: &mut Policy, file: &Path, tool: Tool) -> Option<String> {
    static VARIABLE: LazyLock<Regex> = LazyLock::new(|| compile(r"\$\{[^}]*\}"));
    let file = file.canonicalize().ok().filter(|file| file.is_file())?;
    let text = String::from_utf8_lossy(&fs::read(&file).ok()?).into_owned();
    let clean = match tool {
        Tool::Maven => without_servers,
        Tool::NuGet => without_credentials,
        Tool::Gradle => without_secret_properties,
        Tool::Reading(_) | Tool::Other => without_logins,
    };
    let copy = Some(clean(&text)).filter(|copy| *copy != text)?;
    policy.hide(&file);
    let is_allowed = policy.may_read(&file);
    // A file that only names variables gives nothing away, though its copy must do without them.
    let literal = VARIABLE.replace_all(&text, "");
    if clean(&literal) == literal {
        policy.hidden.pop();
    }
    (!is_allowed).then_some(copy)
}

/// For INI, TOML and YAML.
fn without_logins(text: &str) -> String {
    static SETTING: LazyLock<Regex> =
        LazyLock::new(|| compile(r#"(?m)^(?:(.*?)(=|: |" ))?((?:.*\\\r?\n)*.*)"#));
    with_public_values(&SETTING, text)
}

/// In Java's properties, a colon or a space may stand for `=`.
fn without_secret_properties(text: &str) -> String {
    static SETTING: LazyLock<Regex> =
        LazyLock::new(|| compile(r"(?m)^([#! \t]*[^\s=:]*)([ \t]*[=:]|[ \t]+)?((?:.*\\\r?\n)*.*)"));
    with_public_values(&SETTING, text)
}

/// `pattern` finds a name, a separator and a value. A secret is left empty, since a build may fail
/// if its name is missing.
fn with_public_values(pattern: &Regex, text: &str) -> String {
    let setting = |found: &Captures| {
        let [name, separator] = [1, 2].map(|at| found.get(at).map_or("", |it| it.as_str()));
        // npm puts a registry's address before the name.
        let value = public_part(name.rsplit(':').next().unwrap_or_default(), &found[3]);
        format!("{name}{separator}{value}")
    };
    pattern.replace_all(text, setting).into_owned()
}

/// For NuGet.
fn without_credentials(text: &str) -> String {
    static SECTION: LazyLock<Regex> =
        LazyLock::new(|| compile(r"(?is)<(packageSourceCredentials|apikeys)>.*"));
    SECTION.replace(text, "").into_owned()
}

/// For Maven, whose `servers` hold nothing but what logs in. Comments may hold old passwords.
fn without_servers(text: &str) -> String {
    static PART: LazyLock<Regex> = LazyLock::new(|| {
        let element = r"<([\w.-]+)>([^<]+|\s*<!\[CDATA\[.*?\]\]>\s*)</[\w.-]+>";
        compile(&format!(
            "(?s)<!--.*?-->|<servers>.*?</servers>|(<proxies>.*?</proxies>)|{element}"
        ))
    });
    let part = |found: &Captures| match found.get(2).map(|name| name.as_str()) {
        Some(name) => format!("<{name}>{}</{name}>", public_part(name, &found[3])),
        None => found.get(1).map_or("", |proxies| proxies.as_str()).to_owned(),
    };
    PART.replace_all(text, part).into_owned()
}

/// A proxy keeps its password, since nothing reaches the network without it.
fn public_part(name: &str, value: &str) -> String {
    static LOGIN: LazyLock<Regex> = LazyLock::new(|| compile(r"(https?://)[^/\s]*@"));
    static HUMP: LazyLock<Regex> = LazyLock::new(|| compile("([a-z])([A-Z])"));
    static PROXY: LazyLock<Regex> =
        LazyLock::new(|| compile(r"(?i)^(systemProp\.)?(https?|socks)?[._-]?proxy"));
    // Bundler keeps a login under the name of its host, with `__` for each dot.
    static HOST: LazyLock<Regex> = LazyLock::new(|| compile("^BUNDLE_(.*?)__"));
    let (name, bare) = (name.trim(), value.trim().trim_matches(['"', '\'']));
    if PROXY.is_match(name) {
        return value.to_owned();
    }
    let is_host = |it: Captures| !["MIRROR", "BUILD", "GEM", "LOCAL"].contains(&&it[1]);
    let is_header = ["Bearer ", "Basic "].iter().any(|scheme| bare.starts_with(scheme));
    if is_header || HOST.captures(name).is_some_and(is_host) {
        return String::new();
    }
    let value = LOGIN.replace_all(value, "$1");
    let words = HUMP.replace_all(name, "${1}_$2");
    let is_secret = is_secret_variable(&words, value.trim().trim_matches(['"', '\'']));
    if is_secret { String::new() } else { value.into_owned() }
}

fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What stands between two `§` is to go.
    fn loses_the_marked_parts(clean: fn(&str) -> String, marked: &str) {
        let kept: String = marked.split('§').step_by(2).collect();
        assert_eq!(clean(&marked.replace('§', "")), kept);
        assert_eq!(clean(&kept), kept);
    }

    #[test]
    fn settings_lose_their_logins_and_keep_their_mirrors() {
        for marked in [
            "@auth:registry=https://m.test/\n//m.test/:_authToken=§dummy§\nalways-auth=true\n",
            "; _auth =§ ZHVtbXk=§\nproxy=http://ann:dummy-1@p.test\n",
            "[global]\r\nindex-url = https://§ann:a@b@§m.test\r\nfind-links =\n  https://§pat@§m.test\n",
            "BUNDLE_MIRROR__ALL: \"https://m.test\"\nBUNDLE_GEMS__M__TEST: §\"ann:dummy\"§\n",
            "npmRegistryServer: \"https://m.test\"\nnpmAuthIdent: §ann:dummy§\n",
            "\"//m.test/:_authToken\" §\"dummy\"§\n",
        ] {
            loses_the_marked_parts(without_logins, marked);
        }
        loses_the_marked_parts(
            without_secret_properties,
            "mirror=https://m.test\nnexusPass=§dummy§\nsigningKey=§a\\\n  b§\njvmargs=-Xmx2g\n\
            aPassword:§dummy§\naToken §dummy=§\nmyProxyRepoPassword=§dummy§\n\
            # oldToken=§dummy§\nauthHeader=§Bearer dummy§\nsystemProp.http.proxyPassword=dummy",
        );
        loses_the_marked_parts(without_credentials, "<a/>§<packageSourceCredentials><m/>§");
        loses_the_marked_parts(
            without_servers,
            "§<!-- <servers> -->§<mirror><url>https://§ann:dummy@§m.test</url></mirror>\
            §<servers>\n<server><password>dummy</password></server></servers>§\
            <proxies><password>dummy</password></proxies><sonar.token>§<![CDATA[a<b]]>§</sonar.token>",
        );
    }
}
