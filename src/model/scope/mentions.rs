//! The paths by which a build file reaches out of its own folder, such as `../lib`.

use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use globset::{Glob, GlobSet};
use itertools::Itertools;
use regex::Regex;

use super::{MANIFESTS, PROJECT_FILE};

/// Files besides the manifests that may name another project, in any folder.
const BUILD_FILES: &str = ".cargo/config.toml Makefile justfile CMakeLists.txt meson.build \
    settings.gradle settings.gradle.kts tsconfig.json setup.cfg tox.ini requirements.txt \
    requirements-dev.txt compose.yaml compose.yml docker-compose.yml docker-compose.yaml \
    MODULE.bazel build.zig.zon cabal.project stack.yaml pubspec_overrides.yaml *.csproj *.sln";

/// A path may follow a variable, as in `$(CURDIR)/../lib`. In quotes it may hold spaces.
const FORMS: [&str; 2] = [
    r#"(?:^|[^./]|[)}]/|[^.]\./)(\.\./[^ \t\r\n"'`,;:()<>\[\]{}*$=&|]+)"#,
    r#"["'](?:[a-z]+:)?(\.\./[^"'\n]* [^"'\n]*)["']"#,
];

/// It is asked of every tracked file.
pub fn is_build_file(path: &Path) -> bool {
    static NAMES: LazyLock<GlobSet> = LazyLock::new(|| {
        let names = MANIFESTS.iter().map(|it| it.0).chain(BUILD_FILES.split_whitespace());
        let patterns = names.map(|name| format!("**/{name}")).chain([PROJECT_FILE.to_owned()]);
        let globs = patterns.map(|pattern| Glob::new(&pattern).expect("it is valid"));
        GlobSet::new(globs).expect("they are valid")
    });
    NAMES.is_match(path)
}

/// All in the `text` of `file` that looks like a path upwards. `file` and the results start at the
/// repository's root, so one that leaves the repository starts with `..`.
pub fn upward_paths(file: &Path, text: &str) -> Vec<PathBuf> {
    static PATTERNS: LazyLock<[Regex; 2]> =
        LazyLock::new(|| FORMS.map(|form| Regex::new(form).expect("it is valid")));
    let text = text.replace("\\\"", "\"").replace('\\', "/");
    if !text.contains("../") {
        return Vec::new();
    }
    // These two lie in a folder of settings, and speak for the folder above it.
    let is_settings = file.ends_with(PROJECT_FILE) || file.ends_with(".cargo/config.toml");
    let folder = file.ancestors().nth(1 + usize::from(is_settings)).unwrap_or(Path::new(""));
    let found = PATTERNS.iter().flat_map(|pattern| pattern.captures_iter(&text));
    found.map(|found| resolved(&folder.join(&found[1]))).unique().collect()
}

/// `path` with each `..` taken out that can be, without a look at the disk.
pub fn resolved(path: &Path) -> PathBuf {
    let mut parts = Vec::new();
    for part in path.components().filter(|part| *part != Component::CurDir) {
        match (part, parts.last()) {
            (Component::ParentDir, Some(Component::Normal(_))) => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_build_file_is_known_by_its_whole_name_in_any_folder() {
        let is = |path| is_build_file(Path::new(path));
        assert!(
            ["Makefile", "a/go.mod", "a/b.sln", "a/.cargo/config.toml", PROJECT_FILE]
                .into_iter()
                .all(is)
        );
        assert!(!["MyMakefile", "go.mod/a", "config.toml", "a/project.json"].into_iter().any(is));
    }

    #[test]
    fn a_path_is_found_in_each_ecosystems_spelling() {
        for (file, text, expected) in [
            ("go.mod", "replace example.com/lib => ../lib\r\n", "../lib"),
            ("crates/a/Cargo.toml", "b = { path = \"../../../b/core\" }", "../b/core"),
            ("web/package.json", r#"{"ui": "file:../ui"}"#, "ui"),
            ("package.json", r#"{"ui": "link:../my ui"}"#, "../my ui"),
            ("requirements.txt", "-e ./../lib[test]", "../lib"),
            ("Makefile", "CFLAGS = -I$(CURDIR)/../lib/include", "../lib/include"),
            ("a.csproj", r#"<ProjectReference Include="..\b\b.csproj" />"#, "../b/b.csproj"),
            (PROJECT_FILE, r#"{"setup": "make -C ../lib"}"#, "../lib"),
        ] {
            assert!(is_build_file(Path::new(file)), "{file}");
            assert!(upward_paths(Path::new(file), text).contains(&expected.into()), "{text}");
        }
        assert!(upward_paths(Path::new("Makefile"), "cat ~/../x a/../y; go test ./...").is_empty());
    }
}
