use crate::cli::arguments::{decider, one_of, workspace};
use crate::cli::terminal;
use crate::commands::admin::skills::{Destination, Host, Installed, install};
use crate::error::{Explain, Result, bad_input};

/// Teach Claude Code and Codex to drive this tool
#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: SkillsCommand,
}

#[derive(clap::Subcommand)]
enum SkillsCommand {
    /// Write the skills, and set each host to ask before a deciding command; safe to repeat
    Install {
        /// Write them into your home folder, for every project, and not into this checkout
        #[arg(long)]
        user: bool,
        /// The hosts to set up
        #[arg(long, value_delimiter = ',', default_value = "claude,codex", value_parser = one_of::<Host>())]
        host: Vec<Host>,
    },
}

pub fn run(Arguments { action: SkillsCommand::Install { user, host } }: Arguments) -> Result<()> {
    decider()?;
    let place = if user {
        Destination::User(std::env::home_dir().ok_or_else(|| bad_input!("HOME is not set"))?)
    } else {
        Destination::Project(workspace()?.checkout.ok_or_else(|| {
            bad_input!("this repository has no checkout").hint("git okstra skills install --user")
        })?)
    };
    for (path, outcome) in install(&place, &host)? {
        let advice = if outcome == Installed::Kept {
            " (you have changed it; delete it to get ours)"
        } else {
            ""
        };
        terminal::out(format!("{outcome:<9} {}{advice}", path.display()));
    }
    if !user && host.contains(&Host::Codex) {
        terminal::note(
            "Codex reads a project's rules only once you have told it to trust the project.",
        );
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use regex::Regex;

    use crate::cli::help::command;
    use crate::commands::admin::skills::{DECIDING, SKILLS};

    #[test]
    fn every_command_that_a_skill_teaches_is_one_that_the_program_takes() {
        let taught = Regex::new(r"(?m)(?:`|^ *)git (okstra [^`\n]+)").unwrap();
        let skills =
            SKILLS.dirs().flat_map(|skill| skill.files()).filter_map(|file| file.contents_utf8());
        let lines: Vec<_> = skills
            .flat_map(|skill| taught.captures_iter(skill))
            .map(|found| found[1].to_owned())
            .collect();
        let is_refused =
            |line: &&String| command().try_get_matches_from(shlex::split(line).unwrap()).is_err();
        assert!(lines.len() > 25);
        assert_eq!(lines.iter().filter(is_refused).collect::<Vec<_>>(), [""; 0]);
    }

    #[test]
    fn every_rule_names_a_command_and_words_that_exist() {
        let mut root = command();
        for (name, words) in DECIDING {
            let help = root.find_subcommand_mut(name).expect(name).render_long_help().to_string();
            assert!(words.iter().all(|word| help.contains(word)), "{name} {words:?}");
        }
    }
}
