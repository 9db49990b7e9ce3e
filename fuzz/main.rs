//! Feeds seeded mutations of sound input to each parser, and prints any that panics or is slow.
//!
//!     cargo run --example fuzz -- SECONDS [SEED]
#![expect(clippy::print_stdout, reason = "this is a program of its own")]

use std::path::Path;
use std::process::ExitCode;
use std::time::{Duration, Instant};
use std::{env, fs, panic};

use fastrand::Rng;
use git_okstra::internals::{
    Ending, Plan, Project, Provider, Settings, TaskName, brief, lenient, parse_pre_push,
    parse_pre_receive, plan, response, rules, secret,
};

const PIECES: &str = "\n¦\n\n¦\r¦\t¦ ¦    ¦- ¦# ¦> ¦**¦`¦```\n¦---\n¦|¦\n|a|b|\n|-|-|\n¦: ¦：¦,¦/¦//¦/*¦*/¦\\¦\"¦'¦“¦{¦}¦[¦]¦(¦\
    &a ¦*a¦!¦?¦null¦0¦-1¦1e999¦18446744073709551615¦é¦한¦İ¦•¦\u{a0}¦\u{feff}¦\0¦\x1b[¦<!--¦-->¦<h2>¦EB-1¦C-1¦token=";
const ANSWER: &str = r#"So: {"summary": "s", "stages": [{"title": "t", "dependsOn": [1], "files": ["a/{b,c}*"], "steps": ["a"]}]}"#;
const PROJECT: &str = r#"{"qaCommands": {"a": {"command": "sh -c 'a'", "timeout": "9m", "paths": ["*.[ch]"]}}, "commitMessage": "{title}"} // a"#;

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
    ]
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
    let settings = Settings::parse("", &|_| None).unwrap();
    for name in ["claude", "codex", "gemini", "opencode", "antigravity"] {
        let mut transcript = Provider::named(name, &settings).unwrap().transcript();
        _ = transcript.stdout(text.as_bytes(), &|_| {});
        transcript.stderr(text.as_bytes());
        transcript.reply(Ending::Exited(i32::from(text.len().is_multiple_of(3))));
    }
}

/// The code blocks of a page of the manual.
fn examples(page: &str) -> Vec<String> {
    let page = fs::read_to_string(format!("{}/docs/{page}.md", env!("CARGO_MANIFEST_DIR")));
    let page = page.unwrap();
    let blocks = page.split("```").skip(1).step_by(2);
    blocks.map(|block| block.split_once('\n').unwrap().1.to_owned()).collect()
}

/// The last lines of each capture, which have the answer and the usage.
fn captures() -> Vec<String> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/agent-clis/captures");
    let list = |folder: &Path| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = list(&folder).flat_map(|cli| list(&cli).collect::<Vec<_>>()).collect();
    files.retain(|file| file.extension().is_some_and(|ending| ending == "jsonl"));
    files.sort();
    let tail = |text: String| text.split_inclusive('\n').rev().take(3).collect();
    files.iter().map(|file| tail(fs::read_to_string(file).unwrap())).collect()
}

fn mutated(seed: &str, random: &mut Rng) -> String {
    let mut text = seed.to_owned();
    let most = 1 << random.u32(0..5);
    for _ in 0..random.u32(1..=most) {
        let start = text.floor_char_boundary(random.usize(0..=text.len()));
        let end = text.floor_char_boundary(start + random.usize(0..40));
        let piece = random.choice(PIECES.split('¦').collect::<Vec<_>>()).unwrap();
        match random.u8(0..8) {
            0 => text.replace_range(start..end, ""),
            1 => text.replace_range(start..end, piece),
            2 => text.insert_str(end, &text[start..end].repeat(random.usize(1..4))),
            3 => text = text.replacen(random.digit(10), piece, 3),
            4 => text.insert_str(text[..start].rfind('\n').map_or(0, |at| at + 1), piece),
            _ => text.insert_str(start, piece),
        }
    }
    text
}

fn main() -> ExitCode {
    let mut numbers = env::args().skip(1).map(|word| word.parse::<u64>().expect("a number"));
    let time = Duration::from_secs(numbers.next().unwrap_or(60));
    let mut random = Rng::with_seed(numbers.next().unwrap_or(0));
    let (targets, mut outcome) = (targets(), ExitCode::SUCCESS);
    for Target { name, seeds, run } in &targets {
        let (began, mut tried) = (Instant::now(), 0);
        while began.elapsed() < time / targets.len() as u32 {
            let text = mutated(random.choice(seeds).unwrap(), &mut random);
            let start = Instant::now();
            tried += 1;
            if panic::catch_unwind(|| run(&text)).is_err() || start.elapsed().as_secs() > 1 {
                println!("{name} fails on {text:?}");
                outcome = ExitCode::FAILURE;
                break;
            }
        }
        println!("{name}: {tried} inputs");
    }
    outcome
}
