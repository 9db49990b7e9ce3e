//! Questions on a terminal. Callers make sure that there is one.

use std::fmt::Display;

use console::{Term, style};
use dialoguer::theme::ColorfulTheme;
use dialoguer::{Input, MultiSelect, Select};
use itertools::Itertools;
use nix::sys::termios::{FlushArg, tcflush};

use crate::domain::error::{Error, Result};
use crate::domain::text::excerpt;
use crate::process::interrupt;

/// The index of the chosen item, or `None` after Escape. The first is preselected.
pub fn choose(question: &str, items: &[impl Display]) -> Result<Option<usize>> {
    ask(|theme| {
        Select::with_theme(theme)
            .with_prompt(question)
            .items(fitted(items))
            .default(0)
            .interact_opt()
    })
}

/// The items that stay ticked. All are at first.
pub fn choose_any<T: Display>(question: &str, items: Vec<T>) -> Result<Vec<T>> {
    let ticked = fitted(&items).into_iter().map(|item| (item, true));
    let chosen = ask(|theme| {
        MultiSelect::with_theme(theme)
            .with_prompt(question)
            .items_checked(ticked)
            .report(false)
            .interact_opt()
    })?;
    let chosen = chosen.unwrap_or_default();
    Ok(items
        .into_iter()
        .enumerate()
        .filter(|(index, _)| chosen.contains(index))
        .map(|(_, item)| item)
        .collect())
}

/// A line of text, or `None` if it is left empty.
pub fn line(question: &str) -> Result<Option<String>> {
    let text: String = ask(|theme| {
        Input::with_theme(theme).with_prompt(question).allow_empty(true).interact_text()
    })?;
    Ok(Some(text).filter(|text| !text.trim().is_empty()))
}

/// Asks until `parse` takes the answer.
pub fn value<T>(
    question: &str,
    default: Option<&str>,
    parse: impl Fn(&str) -> Result<T>,
) -> Result<T> {
    let text: String = ask(|theme| {
        let input = Input::with_theme(theme)
            .with_prompt(question)
            .validate_with(|text: &String| parse(text).map(drop));
        default
            .into_iter()
            .fold(input, |input, default| input.default(default.to_owned()))
            .interact_text()
    })?;
    parse(&text)
}

/// Keys that were pressed while a run went on must decide nothing.
pub fn drop_type_ahead() {
    tcflush(std::io::stdin(), FlushArg::TCIFLUSH).ok();
}

fn ask<T>(prompt: impl FnOnce(&ColorfulTheme) -> dialoguer::Result<T>) -> Result<T> {
    // Without a handler, Ctrl-C would end the process with the cursor hidden.
    interrupt::install()?;
    let mark = |text: &str| style(text.to_owned()).for_stderr();
    let theme = ColorfulTheme {
        checked_item_prefix: mark("[x]").green(),
        unchecked_item_prefix: mark("[ ]"),
        ..ColorfulTheme::default()
    };
    prompt(&theme).map_err(|error| {
        Term::stderr().show_cursor().and_then(|()| Term::stderr().write_line("")).ok();
        if interrupt::requested() { Error::refused("interrupted") } else { error.into() }
    })
}

/// A menu is redrawn line by line, so no item may wrap.
fn fitted(items: &[impl Display]) -> Vec<String> {
    let columns = usize::from(Term::stderr().size().1).saturating_sub(6).max(20);
    items.iter().map(|item| excerpt(&item.to_string(), columns)).collect_vec()
}
