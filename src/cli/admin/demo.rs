use console::style;

use crate::cli::terminal;
use crate::commands::admin::demo::Demo;
use crate::error::Result;
use crate::model::text::shell_path;

/// Watch a bug go from request to pushed fix, with no agent and no key
#[derive(clap::Args)]
pub struct Arguments {}

pub fn run(_: Arguments) -> Result<()> {
    let demo = Demo::build()?;
    let step = |line: &str, code: i32| show(&demo, line, code);
    say(
        "A scripted demo: two shell scripts stand in for the agents, and no model is called. The repository, the hooks, the checks and the refusals are real.",
    );

    say("1. A shop logs its customers out too early. We ask for a fix.");
    demo.expect("git okstra init --qa 'test=sh test.sh' && git add . && git commit -qm 'Set up okstra' && git push -q", 0)?;
    step("git okstra new timeout 'Sessions expire after 5 minutes, not 30'", 0)?;

    say("2. Two analysers work apart, then try to refute each other. One is wrong.");
    step("git okstra run", 3)?;

    say("3. You choose the direction, and get a plan.");
    step("git okstra select 1 && git okstra run", 3)?;

    say("4. Before your approval, git itself refuses a commit for this task.");
    step("cd \"$(git okstra path)\" && echo >>session.sh && git commit -qam 'Quick fix'", 1)?;
    demo.expect("git -C \"$(git okstra path)\" restore .", 0)?;

    say("5. You approve the plan, with its files and every command that will run.");
    let plan: serde_json::Value = serde_json::from_str(&demo.expect("git okstra plan --json", 0)?)?;
    step(
        &format!("git okstra approve --digest {:.12}", plan["digest"].as_str().unwrap_or_default()),
        0,
    )?;

    say("6. The executor edits. The tool commits and runs the checks itself.");
    step("git okstra run --stage 1", 0)?;

    say("7. Before the verdict, git refuses the push.");
    step("git push -q origin task/timeout-s1", 1)?;

    say("8. The verdict is for this very content. Now the push passes.");
    step("git okstra run", 0)?;
    step("git push origin task/timeout", 0)?;
    step("git diff -U0 main task/timeout -- session.sh | tail -n 2", 0)?;

    say("Look around. All of it is in one temporary folder, which you can delete:");
    terminal::out(format!("  . {}", shell_path(&demo.entrance())));
    terminal::out(
        "  git okstra list\n  git okstra report --html --open\n  git log --notes=okstra -1 task/timeout",
    );
    say("Then start on your own repository, in a new shell:");
    terminal::out("  git okstra init\n  git okstra new <task> '<what you want>'\n  git okstra run");
    Ok(())
}

fn say(text: &str) {
    terminal::out_styled(format!("\n{}", style(textwrap::fill(text, terminal::columns())).bold()));
}

/// Types a command and shows its output, less the line for each call and the hints.
fn show(demo: &Demo, line: &str, code: i32) -> Result<()> {
    terminal::out_styled(style(format!("$ {line}")).cyan().to_string());
    let output = demo.expect(line, code)?;
    let mut in_hints = false;
    for line in output.lines().filter(|line| !line.is_empty()) {
        in_hints = line.starts_with("next:") || (in_hints && line.starts_with("      "));
        let is_routine =
            line.contains("model call") || (line.contains("answered") && !line.contains(" s1 "));
        if !in_hints && !is_routine {
            let options = textwrap::Options::new(terminal::columns())
                .initial_indent("  ")
                .subsequent_indent("      ");
            let text = style(textwrap::fill(line, options));
            let stands_out =
                ["refuted", "refuse", "accepted"].iter().any(|word| line.contains(word));
            terminal::out_styled(if stands_out { text.yellow() } else { text }.to_string());
        }
    }
    Ok(())
}
