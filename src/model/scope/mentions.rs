//! The paths by which a build file reaches out of its own folder, such as `../lib`.

use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::{MANIFESTS, PROJECT_FILE};

/// Files besides the manifests that may name another project, by the ends of their paths.
const BUILD_FILES: &str = ".cargo/config.toml /Makefile /justfile /CMakeLists.txt /meson.build \
    /settings.gradle /settings.gradle.kts /tsconfig.json /setup.cfg /tox.ini /requirements.txt \
    /requirements-dev.txt /compose.yaml /compose.yml /docker-compose.yml /docker-compose.yaml \
    /MODULE.bazel /build.zig.zon /cabal.project /stack.yaml /pubspec_overrides.yaml .csproj .sln";

/// A path may follow a variable, as in `$(CURDIR)/../lib`. In quotes it may hold spaces.
const FORMS: [&str; 2] = [
    r#"(?:^|[^./]|[)}]/|[^.]\./)(\.\./[^ \t\r\n"'`,;:()<>\[\]{}*$=&|]+)"#,
    r#"["'](?:[a-z]+:)?(\.\./[^"'\n]* [^"'\n]*)["']"#,
];

pub fn is_build_file(path: &Path) -> bool {
    let text = format!("/{}", path.display());
    path == Path::new(PROJECT_FILE)
        || MANIFESTS.iter().any(|(manifest, _)| path.ends_with(manifest))
        || BUILD_FILES.split_whitespace().any(|end| text.ends_with(end))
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
