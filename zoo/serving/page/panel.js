// The panel under a sentence: other translations of it, its match in the memory, and editing it in place.

import { translate } from "./api.js";
import { ENGLISH, h } from "./drawing.js";
import { writing } from "./languages.js";
import { painted, shading } from "./marks.js";
import { correct, entriesWanted, forget, reword } from "./memory.js";
import { failure, reveal } from "./notices.js";
import { inUnits } from "./placing.js";
import { rareAmong } from "./shared/words.js";
import { state, update } from "./state.js";
import { answerTo, renew, want } from "./wants.js";

const COUNT = 5;
const INSIDE = ".panel, #correction, .sentence[aria-expanded=true]";

// A similarity as it is shown. Only an exact match has 100%.
export const percent = ({ similarity }) => `${similarity < 1 ? Math.min(Math.round(similarity * 100), 99) : 100}%`;

// A line's translation with each segment's hypothesis of this rank, or its last.
function ranked({ translation, segments }, rank) {
  const inTarget = inUnits(translation);
  return segments.reduceRight((text, { target_range, hypotheses }) => {
    const [start, end] = inTarget(target_range);
    return rank && hypotheses[1] ? text.slice(0, start) + (hypotheses[rank] ?? hypotheses.at(-1)).text + text.slice(end) : text;
  }, translation);
}

function alternativesWanted({ source, from, to, model }) {
  const search_options = { size: COUNT, margin: null }; // A margin, as under --fast, would drop the others.
  const asked = { from, to, model, search: "beam", search_options, n_best: COUNT, align: false, memory: false };
  return want("alternatives", [source, asked], async (signal) => {
    const { lines } = await translate(source, asked, signal);
    return Array.from({ length: COUNT }, (_, rank) => ranked(lines[0], rank));
  });
}

// The user's own entry behind a sentence's match. A match from the server's --memory has none.
const entryWanted = ({ match, from, to }) => match && entriesWanted("entry", { from, to, source: match.source });

export const panelWants = (sentence) => [alternativesWanted(sentence), entryWanted(sentence)];

const focusSentence = () => document.querySelector('.sentence[tabindex="0"]')?.focus();

export const toggle = (id, place, isOpen) => update({ open: isOpen ? null : { id, place }, at: id });

const edit = ({ id, place, from, to, source, written }) => update({ open: { id, place, entry: { from, to, source }, written, draft: written }, at: id });

// Closes the panel, and saves the draft if there is one.
function save() {
  const { id, entry, draft } = state.open;
  const text = draft?.replace(/\s*\n\s*/g, " ").trim();
  if (text) correct(id, entry, text);
  return update({ open: null });
}

// To leave a sentence saves what was changed in it.
export const leave = () => (state.open?.draft === state.open?.written ? update({ open: null }) : save());
const finish = () => save().then(focusSentence);
const discard = () => update({ open: null }).then(focusSentence);

// The sentence as a field. The browser owns its content until the editing ends.
export function fieldView({ id }) {
  const created = (field) => {
    field.textContent = state.open.draft;
    field.focus();
    getSelection().collapse(field, field.childNodes.length);
  };
  const oninput = ({ target }) => update({ open: { ...state.open, draft: target.textContent } });
  // The Enter key of a phone has no `keydown` of its own, and that which ends a syllable must not end the editing.
  const onbeforeinput = (event) => /^insert(Paragraph|LineBreak)$/.test(event.inputType) && (event.preventDefault(), finish());
  const field = { contenteditable: "plaintext-only", role: "textbox", "aria-label": "Your translation", enterkeyhint: "done" };
  return h("span", { id: "correction", key: id, ...field, created, oninput, onbeforeinput });
}

const note = (text) => h("p", { class: "quiet", ...ENGLISH }, text);
const button = (label, onclick, attributes) => h("button", { key: label, onclick, ...attributes }, label);
const actions = (...children) => h("div", { key: "actions", class: "actions", ...ENGLISH }, children);

function alternativesView(sentence) {
  const wanted = alternativesWanted(sentence);
  const { value, error } = answerTo(wanted);
  if (error) return failure(error, () => renew(wanted), { created: reveal });
  if (!value) return note("Looking for other translations…");
  const texts = [...new Set([sentence.best, ...value, sentence.written])].filter(Boolean);
  if (texts.length < 2) return note("The model found no other translation.");
  const option = (text) => {
    const onclick = () => (reword(sentence.id, text === sentence.best ? null : { text }), discard());
    return h("button", { "aria-pressed": text === sentence.written, onclick }, painted(text, shading(text, rareAmong([sentence.best, text]))));
  };
  const created = (list) => {
    reveal(list.querySelector("button"));
    if (document.activeElement.matches(".sentence")) list.querySelector('[aria-pressed="true"]')?.focus({ preventScroll: true });
  };
  return h("div", { key: sentence.id, class: "alternatives", role: "group", "aria-label": "Other translations", created }, texts.map(option));
}

function matchView(sentence) {
  const { match, source, from, to } = sentence;
  const [entry] = answerTo(entryWanted(sentence)).value?.entries ?? [];
  const title = note(`${percent(match)} match, ${match.similarity < 1 ? "which guided the translation" : "taken from the memory"}`);
  return h(
    "div",
    { key: "match", class: "match" },
    actions(title, entry && button("Delete this correction", () => (forget(entry), discard()))),
    h("p", writing(from), painted(match.source, shading(match.source, rareAmong([source, match.source])))),
    h("p", writing(to), match.target),
  );
}

function step(event) {
  const [stops, by] = [[...event.currentTarget.querySelectorAll("button")], { ArrowDown: 1, ArrowUp: -1 }[event.key]];
  if (!by) return;
  event.preventDefault();
  stops[stops.indexOf(event.target) + by]?.focus();
}

export function panelView(sentence) {
  if (state.open.draft != null) {
    const controls = [button("Save", finish, { id: "save", class: "primary", disabled: !state.open.draft.trim() }), button("Cancel", discard)];
    const source = h("p", { class: "quiet", ...writing(sentence.from) }, sentence.source);
    return h("div", { key: "editing", class: "panel", created: reveal }, source, actions(note("It goes into your memory, for sentences like it too."), controls));
  }
  return h(
    "div",
    { key: "choosing", class: "panel", onkeydown: step, created: reveal },
    actions(note("Choose a translation, or write your own."), button("Edit", () => edit(sentence), { id: "edit" })),
    alternativesView(sentence),
    sentence.match && matchView(sentence),
  );
}

// A press elsewhere leaves the panel only with its click, since what is below would move from under the pointer.
let pressedInside = false;
addEventListener("pointerdown", ({ target }) => (pressedInside = !!target.closest(INSIDE)));
addEventListener("click", ({ target, detail }) => state.open && !target.closest(INSIDE) && !(detail && pressedInside) && leave(), true);
addEventListener("keyup", ({ target, key }) => state.open?.draft != null && key === "Tab" && !target.closest(INSIDE) && leave());
addEventListener("keydown", ({ key, isComposing }) => {
  if (key === "Escape" && state.open && !isComposing) document.activeElement.closest(INSIDE) ? discard() : leave();
});
