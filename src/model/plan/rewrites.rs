//! Recognises commands that exist to rewrite files, and so cannot be checks.

use itertools::Itertools;

/// Words that only start another program.
const LAUNCHERS: &str = "env time sudo nice timeout command exec xargs npx bunx uvx uv poetry pdm \
    pipenv bundle python python3 run dlx x npm pnpm yarn bun cross-env then do else if ! {";

/// Programs whose arguments are text to print or to look for, whatever it looks like.
const TEXT_PROGRAMS: &str = "grep egrep fgrep rg ag echo printf test [ [[ git";

const REWRITING_FLAGS: &str = "--fix --fix-only --write --snapshot-update --update-snapshots \
    --update-snapshot --updateSnapshot --test-update-snapshots --bless --autocorrect \
    --autocorrect-all --auto-correct --in-place";

/// With one of these, a formatter or installer only reports.
const REPORTING_FLAGS: &str = "--check --check-only --diff -diff --dry-run --verify-no-changes \
    --frozen-lockfile --immutable --frozen --locked --no-save --help --version";

/// These name a folder or a package, and may come before the subcommand.
const PLACE_FLAGS: &str = "-w --workspace --prefix -C --dir --directory --cwd --filter --project";

/// Programs, and the short flags or subcommands with which they rewrite.
const REWRITING_WORDS: &[(&str, &str)] = &[
    ("prettier gofmt goimports gofumpt shfmt codespell typos", "-w"),
    ("jest vitest playwright ava test", "-u"),
    ("vitest", "--update"),
    ("clang-format autopep8 yapf sed", "-i"),
    ("rubocop", "-a -A"),
    ("ktlint", "-F"),
];

/// Commands that rewrite unless they are told only to report.
const REWRITING_COMMANDS: &[(&str, &[&str])] = &[
    ("cargo", &["update", "fmt", "fix", "add", "insta accept", "insta review"]),
    ("npm", &["install", "i", "update", "audit fix"]),
    ("pnpm", &["install", "i", "update", "add"]),
    ("yarn", &["install", "upgrade", "add"]),
    ("bun", &["install", "update", "add"]),
    ("go", &["fmt", "get", "mod tidy"]),
    ("ruff", &["format"]),
    ("deno", &["fmt"]),
    ("dotnet", &["format"]),
    ("poetry", &["update", "add"]),
    ("uv", &["lock", "add"]),
    ("bundle", &["update"]),
    ("black", &[""]),
    ("rustfmt", &[""]),
];

/// The part of a shell command that makes it rewrite files, such as `--fix` or `cargo update`.
pub fn rewrites_files(command: &str) -> Option<String> {
    simple_commands(command).into_iter().find_map(|simple| rewrites(&shlex::split(simple)?))
}

fn among(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|each| each == word)
}

/// Splits at the operators that stand outside quotes.
fn simple_commands(command: &str) -> Vec<&str> {
    let (mut quote, mut escaped) = (None, false);
    let is_operator = |c: char| {
        match (c, quote) {
            _ if escaped => escaped = false,
            ('\\', None | Some('"')) => escaped = true,
            ('\'' | '"', None) => quote = Some(c),
            (_, Some(open)) if c == open => quote = None,
            (';' | '&' | '|' | '(' | ')' | '\n', None) => return true,
            _ => {}
        }
        false
    };
    command.split(is_operator).collect()
}

fn rewrites(words: &[String]) -> Option<String> {
    for (at, word) in words.iter().enumerate().take(32) {
        if let Some(mode) = word.strip_prefix("INSTA_UPDATE=") {
            if mode != "no" {
                return Some(word.clone());
            }
        } else if !(word.contains('=')
            || word.starts_with(|c: char| c == '-' || c.is_ascii_digit()))
        {
            let program = word.rsplit('/').next().unwrap_or(word);
            let arguments = words[at + 1..].iter().map(String::as_str).collect_vec();
            if let Some(found) = program_rewrites(program, &arguments) {
                return Some(found);
            }
            if !among(LAUNCHERS, program) && program != "export" {
                return None;
            }
        }
    }
    None
}

fn program_rewrites(program: &str, arguments: &[&str]) -> Option<String> {
    if let ("sh" | "bash" | "zsh", [flags, script, ..]) = (program, arguments)
        && flags.starts_with('-')
        && flags.ends_with('c')
    {
        return rewrites_files(script);
    }
    let is_launcher = among(LAUNCHERS, program);
    // `npm test -- -u` reaches this as the program `test`, which is not the shell's.
    let is_script = program == "test" && arguments.last() == Some(&"-u");
    if !is_script && among(TEXT_PROGRAMS, program) {
        return None;
    }
    let flag = arguments.iter().find(|argument| {
        let name = argument.strip_suffix("=true").unwrap_or(argument);
        among(REWRITING_FLAGS, name)
            || name.starts_with("--update-snapshots=") && !name.ends_with("none")
    });
    if let Some(flag) = flag.filter(|_| !is_launcher || among("npm pnpm yarn bun", program)) {
        return Some((*flag).to_owned());
    }
    let words = REWRITING_WORDS.iter().filter(|(programs, _)| among(programs, program));
    if let Some((_, flag)) =
        words.cartesian_product(arguments).find(|((_, flags), flag)| among(flags, flag))
    {
        return Some(if is_script { (*flag).to_owned() } else { format!("{program} {flag}") });
    }
    if arguments.iter().any(|argument| among(REPORTING_FLAGS, argument)) {
        return None;
    }
    let after_flag = std::iter::once(&"").chain(arguments).zip(arguments);
    let operands = after_flag
        .filter(|(before, word)| !among(PLACE_FLAGS, before) && !word.starts_with(['-', '+']))
        .map(|(_, word)| *word)
        .collect_vec();
    let (_, subcommands) = REWRITING_COMMANDS.iter().find(|(name, _)| *name == program)?;
    let found = subcommands
        .iter()
        .find(|words| operands.starts_with(&words.split_whitespace().collect_vec()))?;
    Some(format!("{program} {found}").trim_end().to_owned())
}
