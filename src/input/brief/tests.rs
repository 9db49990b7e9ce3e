use super::parse;
use crate::error::Explain;
use crate::model::brief::*;

const CLEAN: &str = "# Session timeout

## Expected Behavior
- EB-001: Sessions last 30 minutes
- EB-002: `__init__` keeps <T> and a*b*c

## Preserved Behavior
- PB-001: Logout works

## External Gates
- Security review

## Open Questions
- terminology: session
";

fn listed(text: &str) -> Vec<String> {
    let requirements = parse(text).unwrap().requirements;
    requirements.iter().map(|each| format!("{} {}", each.id, each.text)).collect()
}

#[test]
fn the_clean_brief_has_its_items_in_the_writers_characters() {
    let brief = parse(CLEAN).unwrap();
    assert_eq!(
        listed(CLEAN),
        [
            "EB-001 Sessions last 30 minutes",
            "EB-002 `__init__` keeps <T> and a*b*c",
            "PB-001 Logout works"
        ]
    );
    assert_eq!(
        (brief.title.as_str(), brief.external_gates),
        ("Session timeout", vec!["Security review".to_owned()])
    );
    assert_eq!(
        brief.open_questions,
        [OpenQuestion { kind: OpenQuestionKind::Terminology, text: "session".into() }]
    );
}

#[test]
fn a_brief_as_people_type_it_reads_like_the_clean_one() {
    let sections = |form: fn(&str) -> String| {
        CLEAN
            .lines()
            .map(|line| line.strip_prefix("## ").map_or(line.to_owned(), form) + "\n")
            .collect::<String>()
    };
    for text in [
        format!("\u{feff}\n---\nauthor: a\n---\n{CLEAN}").replace('\n', "\r\n"),
        sections(|name| format!("#### 1. {} ##", name.to_uppercase().replace("IOR", "IOURS"))),
        sections(|name| format!("**{name}:**")),
        sections(|name| format!("{name}:")).replace("\n\n", "\n"),
        sections(|name| format!("{name}\n---\n<!-- say what -->")),
        CLEAN
            .replace("- EB-001:", "- [x] **eb-1**")
            .replace("- EB-002:", "- [ ] **EB-002:**")
            .replace("terminology:", "**Terminology**:"),
        CLEAN
            .replace("- EB-001: ", "1. ")
            .replace("- EB-002: ", "2. ")
            .replace("last 30", "last\n   30"),
        CLEAN.replace("- PB-001: Logout works", "| What | Id |\n|-|-|\n| Logout works | PB-001 |"),
        CLEAN.replace("- PB-001: Logout works", "### PB-001\n\nLogout works"),
        CLEAN.replace("- EB-001", "After the change, all of this holds:\n- EB-001"),
        CLEAN.replace("- EB", "EB"),
        format!("\x1b[1m{CLEAN}").replace(' ', "\u{a0}"),
        CLEAN.replace("- ", "• "),
        CLEAN.replace("- ", "    - "),
        format!(
            "{CLEAN}\n## Expected Outcome\nN/A\n\n## Notes\n- EB-001: see above\n```\n## Expected Behavior\n- no\n```"
        ),
    ] {
        assert_eq!(parse(&text).unwrap(), parse(CLEAN).unwrap(), "{text}");
    }
}

#[test]
fn items_without_ids_are_numbered_round_those_that_have_one() {
    let text = "Expected behaviour:\n- first\n  - detail\n  - EB-001: own\n- last\n\nActual behaviour:\n- wrong";
    assert_eq!(listed(text), ["EB-002 first; detail", "EB-001 own", "EB-003 last"]);
    assert_eq!(listed("Expected behavior: no crash"), ["EB-001 no crash"]);
    assert_eq!(
        listed("## Expected behavior\n- Errors name:\n  - the file\n  - the line"),
        ["EB-001 Errors name: the file; the line"]
    );
}

#[test]
fn any_text_is_a_brief_but_an_id_is_used_once() {
    assert_eq!(parse("Fix it\nnow").unwrap(), Brief { title: "Fix it".into(), ..Brief::default() });
    assert_eq!(
        parse(&CLEAN.replace("EB-002", "eb-1")).unwrap_err().message(),
        "line 5: EB-001 is already used on line 4"
    );
}

#[test]
fn front_matter_sets_up_a_scan() {
    let with = |matter: &str| parse(&format!("---\nscope: Codebase\n{matter}\n---\n# Scan"));
    let scan =
        with("priority_lenses: Security, tests\nscan-scope: src\nowner: me").unwrap().scan.unwrap();
    assert_eq!(
        (scan.priority_lenses, scan.scan_scope, scan.candidate_cap),
        (vec![Lens::Security, Lens::Tests], vec!["src".to_owned()], 8)
    );
    for fault in ["candidate-cap: 13", "out-of-scope: ../a", "scan-scop: src"] {
        let error = with(&format!("priority-lenses: tests\n{fault}")).unwrap_err();
        assert!(error.message().starts_with("the front matter, line 4: "), "{error:#}");
    }
    assert!(with("").unwrap_err().message().contains("1 to 4 lenses"));
}

#[test]
fn nothing_in_a_section_is_lost_for_looking_like_a_label() {
    for (text, expected) in [
        ("Expected behavior:\n- Environment: is read", &["EB-001 Environment: is read"][..]),
        ("Expected behavior:\nIt reads the\nenvironment", &["EB-001 It reads the environment"]),
        ("## Expected behavior\n**No crash**\n## Notes\nx", &["EB-001 **No crash**"]),
        ("## Expected behavior\nIt prints:\n\n```\nhi\n```", &["EB-001 It prints: `hi`"]),
        ("## Expected behavior\n```\nhi\n```", &["EB-001 `hi`"]),
        ("## Expected behavior\n### No crash\n### Web\n- a", &["EB-001 No crash", "EB-002 a"]),
        ("- Expected behavior:\n  - a\n- Version: 3", &["EB-001 a"]),
    ] {
        assert_eq!(listed(text), expected, "{text}");
    }
}
