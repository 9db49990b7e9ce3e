//! The forms. `templates/report/forms.js` turns them into a response file.

use super::Page;
use super::markup::{Html, element, element_with, escaped};
use crate::model::question::{Blocks, Question};
use crate::view::report::document::{Form, Label, Text, Tone, label, tag, text};

impl Page {
    pub(super) fn form(self, form: &Form) -> Html {
        match form {
            Form::Question { question, can_be_reframed } => {
                self.question(question, *can_be_reframed)
            }
            Form::Direction { digest, titles, suggested } => {
                let choices = (1..).zip(titles).map(|(rank, title): (usize, _)| {
                    let best = (rank == *suggested).then(|| tag("Recommended", Tone::Good));
                    self.choice(
                        "input type=radio",
                        &rank.to_string(),
                        &text![format!("{rank}."), title, best],
                    )
                });
                let open = self.choice("input type=radio checked", "", &label("Decide later"));
                element_with(
                    "form data-block=direction",
                    &[("data-digest", digest)],
                    [self.group("Direction", choices.chain([open]))],
                )
            }
            Form::Approval { digest } => {
                let consent = self.choice(
                    "input type=checkbox",
                    "yes",
                    &label("I approve this plan and every command above"),
                );
                element_with("form data-block=approval", &[("data-digest", digest)], [consent])
            }
            Form::Save { task, state, file_stem, command } => {
                self.save(task, state, file_stem, command)
            }
        }
    }

    fn question(self, question: &Question, can_be_reframed: bool) -> Html {
        let advice = Text::lines([
            text![&question.recommended, tag("Recommended", Tone::Good)],
            text![&question.reason],
        ]);
        // A page that is saved untouched must confirm nothing.
        let (recommended, later) = match question.blocks {
            Blocks::Verdict => ("input type=radio", "input type=radio checked"),
            _ => ("input type=radio checked", "input type=radio"),
        };
        let mut choices = vec![self.choice(recommended, &question.recommended, &advice)];
        choices.extend(
            question
                .alternatives
                .iter()
                .map(|each| self.choice("input type=radio", each, &each.into())),
        );
        choices.push(self.choice(
            "input type=radio data-words=answer",
            "",
            &label("In my own words"),
        ));
        choices.extend(can_be_reframed.then(|| {
            self.choice(
                "input type=radio data-words=reframe",
                "",
                &label("Ask for a better question"),
            )
        }));
        choices.push(self.choice(later, "", &label("Decide later")));
        let field =
            |start, name: Label, area| element(start, [self.label(name), element(area, [])]);
        element_with(
            "form data-block=question",
            &[("data-id", &question.id), ("data-kind", &question.kind)],
            [
                self.group("Answer", choices),
                field("label class=words", "Your words", "textarea name=words rows=3"),
                field("label class=rationale", "Why (optional)", "textarea name=rationale rows=1"),
            ],
        )
    }

    fn group(self, name: Label, choices: impl IntoIterator<Item = Html>) -> Html {
        element(
            "fieldset",
            [element("legend class=unseen", [self.label(name)])].into_iter().chain(choices),
        )
    }

    fn choice(self, input: &'static str, value: &str, text: &Text) -> Html {
        let input = element_with(input, &[("name", &"choice"), ("value", &value)], []);
        element("label class=choice", [input, element("span", [self.text(text)])])
    }

    fn save(self, task: &str, state: &str, file_stem: &str, command: &str) -> Html {
        let saved = [
            element("p", [self.label("Nothing is recorded until you run this, with the folder that the file was saved in:")]),
            element("pre", [escaped(command), element("span id=file", [])]),
        ];
        let preview =
            [element("summary", [self.label("The response file")]), element("pre id=response", [])];
        element(
            "div class=save",
            [
                element_with(
                    "button id=save type=button",
                    &[("data-stem", &file_stem), ("data-task", &task), ("data-state", &state)],
                    [self.label("Save the response file")],
                ),
                element(
                    "div role=status",
                    [
                        element(
                            "p id=nothing class=callout data-tone=warning hidden",
                            [self.label("You have not decided anything yet.")],
                        ),
                        element("div id=saved hidden", saved),
                    ],
                ),
                element("details", preview),
            ],
        )
    }
}
