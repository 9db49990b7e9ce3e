//! Lets libFuzzer drive each parser. An input's first byte picks the parser. `fuzz/run` starts it.
#![no_main]

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use git_okstra::internals::{
    Ending, Plan, Project, Provider, Settings, TaskName, brief, lenient, parse_pre_push,
    parse_pre_receive, plan, read_change, response, rules, secret,
};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
const ANSWER: &str = r#"So: {"summary": "s", "stages": [{"title": "t", "dependsOn": [1], "files": ["a/{b,c}*"], "steps": ["a"]}]}"#;
const PROJECT: &str = r#"{"qaCommands": {"a": {"command": "sh -c 'a'", "timeout": "9m", "paths": ["*.[ch]"]}}, "commitMessage": "{title}"} // a"#;

static TARGETS: LazyLock<Vec<Target>> = LazyLock::new(targets);

libfuzzer_sys::fuzz_target!(init: write_seeds(), |input: &[u8]| {
    if let Some((first, rest)) = input.split_first() {
        (TARGETS[usize::from(*first) % TARGETS.len()].run)(&String::from_utf8_lossy(rest));
    }
});

fn write_seeds() {
    let corpus = Path::new(ROOT).join("fuzz/corpus");
    fs::create_dir_all(&corpus).unwrap();
    for (first, Target { name, seeds, .. }) in (0u8..).zip(TARGETS.iter()) {
        for (number, seed) in seeds.iter().enumerate() {
            let input = [&[first][..], seed.as_bytes()].concat();
            fs::write(corpus.join(format!("{name}-{number}")), input).unwrap();
        }
    }
}

struct Target {
    name: &'static str,
    seeds: Vec<String>,
    run: fn(&str),
}

fn targets() -> Vec<Target> {
    let target = |name, seeds, run| Target { name, seeds, run };
    let id = "a".repeat(40);
    let ref_lines = vec![format!("HEAD {id} refs/heads/a {id}\n"), format!("{id} {id} refs/a\n")];
    vec![
        target("brief", examples("briefs"), |text| _ = (brief::parse(text), secret::mask(text))),
        target("plan", [examples("plans"), vec![ANSWER[4..].into()]].concat(), plan),
        target("project", vec![PROJECT.into()], |text| _ = Project::parse(text, "file")),
        target("response", examples("responses"), |text| _ = response::parse(text, "file")),
        target("task key", vec!["shop:Auth:세션-1".into(), "a/b.c".into()], task_key),
        target("hook input", ref_lines, |text| {
            _ = (parse_pre_push(text.as_bytes()), parse_pre_receive(text.as_bytes()));
        }),
        target("provider events", captures(), events),
        target("answer", vec![ANSWER.into()], |text| _ = lenient::answer::<Plan>(text)),
        target("source", sources(), source),
    ]
}

/// A path, and then the old and the new text of that file, with a form feed before each.
fn source(text: &str) {
    if let [path, old, new] = text.splitn(3, '\x0c').collect::<Vec<_>>()[..] {
        read_change(path, old, new);
    }
}

fn sources() -> Vec<String> {
    let python = "def test_a(b: int):\n  '''c'''\n  assert f('d') == 1  # e\n";
    let script = "it('a', () => {\n  /* b */ t.ok(/c[/]/.test(`d`) === 1); // e\n});\n";
    let rust = "fn a<'b>() -> u8 {\n  1\n}\n#[test]\nfn c() {\n  assert!(r#\"d\"# == 1);\n}\n";
    let shell = "# a\nb=1 # c\n";
    let files = [
        ("a.py", python),
        ("test_a.py", python),
        ("a.js", script),
        ("a.test.js", script),
        ("a.rs", rust),
        ("a.sh", shell),
    ];
    files.map(|(path, old)| format!("{path}\x0c{old}\x0c{}", old.replace('1', "2"))).into()
}

fn plan(text: &str) {
    let Ok(mut plan) = plan::parse(text, "file") else { return };
    rules::check(&mut plan, &[], rules::Author::Person);
    assert_eq!(plan::parse(&plan::to_yaml(&plan), "file").unwrap(), plan);
}

fn task_key(text: &str) {
    let Ok(name) = text.parse::<TaskName>() else { return };
    assert_eq!(name.as_str().parse().ok(), Some(name));
}

fn events(text: &str) {
    let settings = Settings::parse(Default::default(), &|_| None).unwrap();
    for name in ["claude", "codex", "gemini", "opencode", "antigravity"] {
        let mut transcript = Provider::named(name, &settings).unwrap().transcript();
        _ = transcript.stdout(text.as_bytes(), &|_| {});
        transcript.stderr(text.as_bytes());
        transcript.reply(Ending::Exited(i32::from(text.len().is_multiple_of(3))));
    }
}

/// The code blocks of a page of the manual.
fn examples(page: &str) -> Vec<String> {
    let page = fs::read_to_string(format!("{ROOT}/docs/{page}.md"));
    let page = page.unwrap();
    let blocks = page.split("```").skip(1).step_by(2);
    blocks.map(|block| block.split_once('\n').unwrap().1.to_owned()).collect()
}

/// The last lines of each capture, which have the answer and the usage.
fn captures() -> Vec<String> {
    let folder = Path::new(ROOT).join("tests/agent-clis/captures");
    let list = |folder: &Path| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = list(&folder).flat_map(|cli| list(&cli).collect::<Vec<_>>()).collect();
    files.retain(|file| file.extension().is_some_and(|ending| ending == "jsonl"));
    files.sort();
    let tail = |text: String| text.split_inclusive('\n').rev().take(3).collect();
    files.iter().map(|file| tail(fs::read_to_string(file).unwrap())).collect()
}
