"use strict";

const forms = [...document.forms];
const byId = (id) => document.getElementById(id);
const chosen = (form) => form.querySelector("input:checked");

// Quoted, so that no line of a person's text can be read as a heading or a field.
const quoted = (name, text) => [`- ${name}:`, ...text.split(/\r\n?|\n/).map((line) => `  > ${line}`)];

function answer(form, choice) {
  const value = choice.dataset.words ? form.elements.words.value : choice.value;
  const rationale = form.elements.rationale.value;
  if (!value.trim()) return [];
  return [
    `## ${form.dataset.id}`,
    `- Kind: ${form.dataset.kind}`,
    ...(choice.dataset.words === "reframe" ? ["- Disposition: reframe"] : []),
    ...quoted("Value", value),
    ...(rationale.trim() ? quoted("Rationale", rationale) : []),
  ];
}

function block(form) {
  const choice = chosen(form);
  if (form.dataset.block === "question") return answer(form, choice);
  if (!choice?.value) return [];
  const digest = `- Digest: ${form.dataset.digest}`;
  return form.dataset.block === "direction"
    ? ["## DIRECTION SELECTION", digest, `- Direction: ${choice.value}`]
    : ["## APPROVAL", digest, "- Approved: yes"];
}

function response() {
  const blocks = forms.map(block).filter((lines) => lines.length);
  if (!blocks.length) return "";
  const { task, state } = byId("save").dataset;
  const origin = ["## SAVED FROM", `- Task: ${task}`, `- State: ${state}`];
  return [origin, ...blocks].map((lines) => `${lines.join("\n")}\n`).join("\n");
}

function refresh() {
  for (const form of forms.filter((form) => form.elements.words)) {
    const { words, rationale } = form.elements;
    words.required = Boolean(chosen(form).dataset.words);
    words.parentElement.hidden = !words.required;
    rationale.parentElement.hidden = !words.required && !chosen(form).value;
  }
  byId("response").textContent = response();
  byId("saved").hidden = byId("nothing").hidden = true;
}

function save() {
  if (!forms.every((form) => form.reportValidity())) return;
  const text = response();
  byId("nothing").hidden = Boolean(text);
  if (!text) return;
  // A browser renames a second file of the same name, and the command would then read the first.
  const name = `${byId("save").dataset.stem}-${Date.now().toString(36)}.md`;
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "text/markdown;charset=utf-8" }));
  link.download = name;
  link.click();
  byId("file").textContent = ` ~/Downloads/${name}`;
  byId("saved").hidden = false;
}

if (forms.length) {
  document.addEventListener("input", refresh);
  document.addEventListener("submit", (event) => event.preventDefault());
  // A browser restores what was typed after this script has run.
  window.addEventListener("pageshow", refresh);
  byId("save").addEventListener("click", save);
}

window.addEventListener("beforeprint", () => {
  for (const details of document.querySelectorAll("details")) details.open = true;
});
