//! The forms. `templates/report/forms.js` turns them into a response file.

use super::Page;
use super::markup::{Html, element, escaped};
use crate::model::question::{Blocks, Question};
use crate::view::report::document::{Form, Label, Text, Tone, label, tag, text};

const RADIO: &str = "input type=radio";
const CHOSEN: &str = "input type=radio checked";

impl Page {
    pub(super) fn form(self, form: &Form) -> Html {
        match form {
            Form::Question { question, can_be_reframed } => {
                self.question(question, *can_be_reframed)
            }
            Form::Direction { digest, titles, suggested } => {
                let choices = (1..).zip(titles).map(|(rank, title): (usize, _)| {
                    let best = (rank == *suggested).then(|| tag("Recommended", Tone::Good));
                    self.choice(RADIO, &rank.to_string(), &text![format!("{rank}."), title, best])
                });
                let open = self.choice(CHOSEN, "", &label("Decide later"));
                let group = self.group("Direction", choices.chain([open]));
                element("form data-block=direction", [group]).with("data-digest", digest)
            }
            Form::Approval { digest } => {
                let words = label("I approve this plan and every command above");
                let consent = self.choice("input type=checkbox", "yes", &words);
                element("form data-block=approval", [consent]).with("data-digest", digest)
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
        let (recommended, later) =
            if question.blocks == Blocks::Verdict { (RADIO, CHOSEN) } else { (CHOSEN, RADIO) };
        let mut choices = vec![self.choice(recommended, &question.recommended, &advice)];
        let bare = |input, name: Label| self.choice(input, "", &label(name));
        choices.extend(question.alternatives.iter().map(|it| self.choice(RADIO, it, &it.into())));
        choices.push(bare("input type=radio data-words=answer", "In my own words"));
        if can_be_reframed {
            choices.push(bare("input type=radio data-words=reframe", "Ask for a better question"));
        }
        choices.push(bare(later, "Decide later"));
        let field =
            |start, name: Label, area| element(start, [self.label(name), element(area, [])]);
        let parts = [
            self.group("Answer", choices),
            field("label class=words", "Your words", "textarea name=words rows=3"),
            field("label class=rationale", "Why (optional)", "textarea name=rationale rows=1"),
        ];
        let form = element("form data-block=question", parts);
        form.with("data-id", &question.id).with("data-kind", question.kind)
    }

    fn group(self, name: Label, choices: impl IntoIterator<Item = Html>) -> Html {
        element("fieldset", [self.saying("legend class=unseen", name)].into_iter().chain(choices))
    }

    fn choice(self, input: &'static str, value: &str, text: &Text) -> Html {
        let input = element(input, []).with("name", "choice").with("value", value);
        element("label class=choice", [input, self.holding("span", text)])
    }

    fn save(self, task: &str, state: &str, file_stem: &str, command: &str) -> Html {
        let saved = [
            self.saying("p", "Nothing is recorded until you run this, with the folder that the file was saved in:"),
            element("pre", [escaped(command), element("span id=file", [])]),
        ];
        let preview = [self.saying("summary", "The response file"), element("pre id=response", [])];
        let button = self.saying("button id=save type=button", "Save the response file");
        let button =
            button.with("data-stem", file_stem).with("data-task", task).with("data-state", state);
        let warning = "p id=nothing class=callout data-tone=warning hidden";
        let nothing = self.saying(warning, "You have not decided anything yet.");
        let status = element("div role=status", [nothing, element("div id=saved hidden", saved)]);
        element("div class=save", [button, status, element("details", preview)])
    }
}
