//! A file as people save or type it reads like the clean one, or is refused with a line and a cause.

use itertools::Itertools;

use super::file::Input;
use super::{brief, plan, response};
use crate::error::{ErrorKind, Explain, Result};
use crate::model::brief::Requirement;
use crate::model::plan::{Plan, rules};

const BRIEF: &str = "# 세션 timeout

## Expected Behavior
- EB-001: Sessions last 30 minutes
- Idle ones end

## Preserved Behavior
- Logout works

## Open Questions
- intent-check: How long?
";
const PLAN: &str = "summary: 빈 이름을 거부
stages:
  - title: Validate the name
    files: [greet.sh]
    steps:
      - Refuse it
    checks: [sh test.sh]
";
const RESPONSE: &str = "## C-001\n- Value:\n  > 30분\n  > at most\n- Rationale: As before.\n";

/// The clean text first, then what editors and chats make of it, then the typed forms.
pub fn forms(clean: &str, typed: &[String]) -> Vec<String> {
    let marked = format!("\u{feff}{clean}").replace('\n', "\r\n");
    let wide = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let saved = [
        clean.to_owned(),
        marked,
        format!("\u{200b}\n\n{clean}\n\n"),
        clean.replace(' ', "\u{a0}"),
        clean.lines().map(|line| format!("    {line}\n")).collect(),
        format!("````\n{clean}````"),
        format!("Here it is:\n\n```markdown\n{clean}```\n\nAnything else?\n"),
    ];
    let files = saved.iter().chain(typed).map(|text| text.as_bytes().to_vec()).chain([wide]);
    files.map(|bytes| Input::from_bytes(bytes, "given").unwrap().text).collect()
}

/// A person's plan for a brief with one requirement, and its problems.
fn read_plan(text: &str) -> Result<(Plan, Vec<String>)> {
    let requirements = &[Requirement { id: "EB-001".to_owned(), text: "Refuse it".to_owned() }];
    let background = plan::Background { title: "Refuse it", requirements, files: &[] };
    let (mut plan, source) = plan::read(text, "given", &background)?;
    let problems = rules::problems(&mut plan, requirements, rules::Author::Person);
    Ok((plan, source.with_lines(&problems)))
}

#[test]
fn a_brief_keeps_its_title_requirements_and_questions() {
    let headings = |form: fn(&str) -> String| {
        let lines = BRIEF.lines().map(|line| line.strip_prefix("## ").map_or(line.into(), form));
        lines.map(|line| line + "\n").collect::<String>()
    };
    let typed = [
        headings(|name| format!("**{}**", name.to_uppercase().replace("IOR", "IOUR"))),
        headings(|name| format!("<h3>{name}</h3>\n")),
        headings(|name| format!("h2. {name}")),
        headings(|name| format!("## 항목 ({name})")),
        BRIEF.replace("Expected Behavior", "기대 동작").replace("Open Questions", "미해결 질문"),
        BRIEF.replace("Behavior", "Behavoir"),
        BRIEF.replace("- EB-001:", "- [x] **eb-1**").replace("- ", "-\t"),
        BRIEF.replace("\n- ", "\n☐ "),
        BRIEF.replace("\n- ", "\n\\- "),
        BRIEF.replace("- EB", "-EB").replace("- Idle", "-Idle"),
    ];
    for form in forms(BRIEF, &typed) {
        let brief = brief::parse(&form).unwrap();
        assert_eq!(brief.title, "세션 timeout", "{form}");
        assert_eq!(
            brief.requirements.iter().map(|it| &it.text).collect_vec(),
            ["Sessions last 30 minutes", "Idle ones end", "Logout works"],
            "{form}"
        );
        let questions = brief.open_questions.iter().map(|it| &it.text);
        assert_eq!(questions.collect_vec(), ["How long?"], "{form}");
    }
}

#[test]
fn a_plan_stays_the_same_plan() {
    let typed = [
        format!("My plan\n\n{PLAN}"),
        PLAN.replace("files:", "Files:").replace("[sh test.sh]", "sh test.sh # all"),
        r#"// Mine
        {"$schema": "x", "summary": "빈 이름을 거부", "stages": [{"title": "Validate the name", /* one
        file */ "files": ["greet.sh",], "steps": ["Refuse it"], "checks": ["sh test.sh", // all
        ]}]}"#
            .to_owned(),
    ];
    let (clean, _) = read_plan(PLAN).unwrap();
    assert_eq!(clean.stages[0].checks, ["sh test.sh"]);
    for form in forms(PLAN, &typed) {
        assert_eq!(read_plan(&form).unwrap(), (clean.clone(), Vec::new()), "{form}");
    }
}

#[test]
fn a_faulty_plan_is_refused_with_the_line_and_the_cause() {
    for (clean, typed, line, cause) in [
        ("[greet.sh]", "[“greet.sh”]", 4, "curly quotes"),
        ("sh test.sh", "sh “test.sh”", 7, "curly quotes"),
        ("Refuse it", "Refuse it, as #12 asks", 6, "start of a comment"),
        ("Refuse it", "Test: refuse it", 6, "goes in quotes"),
        ("  - title", "\t- title", 3, "indent with spaces"),
        ("    files", "    dependsOn: [-1]\n    files", 4, "found \"-1\""),
        ("    files", "    dependsOn: [7]\n    files", 4, "stage 1: it depends on stage 7"),
        ("    files", "    dependsOn: [1]\n    files", 4, "depends on itself"),
        ("    files", "    covers: EB-9\n    files", 4, "it covers EB-009"),
        ("[greet.sh]", "[/greet.sh]", 4, "is absolute"),
        ("Refuse it", "Refuse it\n      - TBD", 7, "step 2 is placeholder"),
        ("sh test.sh", "cargo fmt", 7, "rewrites files"),
        (
            "test.sh]\n",
            "test.sh]\n  - {title: b, files: greet.sh, steps: c}",
            8,
            "share `greet.sh`",
        ),
    ] {
        let told = match read_plan(&PLAN.replace(clean, typed)) {
            Ok((_, problems)) => problems.join("\n"),
            Err(error) => {
                assert_eq!(error.kind(), ErrorKind::BadInput);
                assert!(error.message().contains("given"), "{error:#}");
                format!("{} {:?}", error.message(), error.hints())
            }
        };
        assert!(
            told.contains(&format!("line {line}: ")) && told.contains(cause),
            "{typed}: {told}"
        );
    }
}

#[test]
fn a_response_keeps_its_words() {
    let typed = [
        format!("My answers\n\n{}", RESPONSE.replace("## C-001", "#### **c-1**")),
        RESPONSE.replace("## C-001", "C-001\n-----"),
        RESPONSE.replace("- ", "• ").replace("Value:", "__value__："),
        RESPONSE.replace("- Value", "1. [x] Value").replace("- Rat", "2. Rat"),
        RESPONSE.replace("- Rationale", "\x1b[32m- Rationale\x1b[0m"),
    ];
    let clean = response::parse(RESPONSE, "given").unwrap();
    assert_eq!(clean.answers[0].value, "30분\nat most");
    for form in forms(RESPONSE, &typed) {
        assert_eq!(response::parse(&form, "given").unwrap(), clean, "{form}");
    }
}
