// The first view: one translation that follows the text, with its sentences to choose and its words to point at.

import { translate } from "./api.js";
import { copyButton } from "./copying.js";
import { h, remembered } from "./drawing.js";
import { typed } from "./editor.js";
import { AUTO, choice, detectButton, modelView, nameOf, writing } from "./languages.js";
import { lineView, stepLight, warningView } from "./marks.js";
import { fieldView, leave, panelView, panelWants, percent, toggle } from "./panel.js";
import { placed, sentencesOf } from "./placing.js";
import { state, update } from "./state.js";
import { answerTo, want } from "./wants.js";

const LONG_WAIT = 15; // Seconds.

// The fields of a request, for a text or a document, as this view shows them.
export function request() {
  const { from, to, model } = choice();
  return { from, to, model };
}

function translationWanted() {
  const [text, asked, { revision }] = [typed(), request(), state];
  const load = async (signal) => {
    // Lines that have not changed are sent blank, so that the others keep their numbers. Detection needs them all.
    const last = state.answers.translation?.value;
    const known = asked.from !== AUTO && last?.revision === revision && String(Object.values(last.asked)) === String(Object.values(asked)) ? last.lines : [];
    const lines = text.split("\n").map((line, n) => (known[n]?.source === line ? null : line));
    const answer = await translate(lines.join("\n"), { ...asked, align: true, n_best: 1 }, signal);
    return { ...answer, asked, revision, lines: answer.lines.map((line, n) => (lines[n] === null ? known[n] : line)) };
  };
  return text.trim() ? want("translation", [text, asked], load) : null;
}

// An answer's lines with the user's wordings. A sentence's id holds wherever it moves in the text: it has its languages,
// its model, its source, and which it is of equal ones.
function worded({ from, to, model, revision, lines }) {
  const seen = new Map();
  return lines.map((line) => {
    const ids = sentencesOf(line).map(({ source }) => {
      seen.set(source, (seen.get(source) ?? 0) + 1);
      return JSON.stringify([from, to, source, model, seen.get(source)]);
    });
    // A correction stands in only `until` the server answers with it.
    const wordings = ids.map((id) => state.wordings[id]).map((wording) => (wording?.until <= revision ? null : wording?.text));
    return { ids, line: placed(line, wordings) };
  });
}

// What there is for the text: all that `answerTo` gives, and the `wanted` itself. `lines` are those to show, which may be
// of an older text, and `text` is the translation as the user has worded it, if it is of the present one.
export function outcome() {
  const [wanted, { from, to }] = [translationWanted(), request()];
  const answer = answerTo(wanted);
  const shown = answer.last?.asked.from === from && answer.last.asked.to === to ? answer.last : null;
  const rows = shown ? worded(shown) : [];
  const lines = rows.map(({ line }) => line);
  return { ...answer, wanted, shown, rows, lines, text: answer.value && lines.map(({ text }) => text).join("\n") };
}

// The sentence whose panel is open, with its `id` and `place`. One that has been typed on, as when a syllable is
// completed, is found by its place.
function opened({ rows, shown }) {
  if (!state.open) return null;
  const { id, place, draft } = state.open;
  const row = rows.findIndex(({ ids }) => ids.includes(id));
  const [n, index] = row >= 0 ? [row, rows[row].ids.indexOf(id)] : draft == null ? place : [];
  const sentence = rows[n]?.line.sentences[index];
  return sentence && { ...sentence, id: rows[n].ids[index], place: [n, index], from: shown.from, to: shown.to, model: shown.asked.model };
}

export function wants(result) {
  const sentence = opened(result);
  if (state.open && !sentence && (result.last || !result.pending)) leave(); // Its sentence is gone from the screen.
  return [result.wanted, ...(sentence ? panelWants(sentence) : [])];
}

// A paragraph of the translation. `stop` is the id of the Tab key's sentence, and `open` the sentence with a panel.
function paragraphView(line, n, ids, to, stop, open) {
  const holders = line.sentences.map(({ range, chosen, match }, index) => {
    const id = ids[index];
    const matched = match && !chosen && percent(match);
    const attributes = {
      key: index,
      class: ["sentence", chosen && "chosen", matched && "matched"].filter(Boolean).join(" "),
      "data-match": matched,
      role: "button",
      tabindex: id === stop ? 0 : -1,
      "aria-expanded": id === open?.id,
      onfocus: () => state.at === id || update({ at: id }),
      // A click that ends a selection is for copying.
      onclick: ({ detail }) => (!detail || getSelection().isCollapsed) && toggle(id, [n, index], id === open?.id),
    };
    return { range, holder: (nodes) => (id === open?.id && state.open.draft != null ? fieldView(open) : h("span", attributes, nodes)) };
  });
  return h("div", writing(to), lineView(line.text, [...holders, ...line.targetMarks]), open && panelView(open), line.warnings.map(warningView));
}
const closedParagraphView = remembered(paragraphView);

// The translation is one stop for the Tab key. Within it, arrows move by sentence and by word.
function onkeydown(event) {
  const { target, key } = event;
  if (!target.matches(".sentence") || event.ctrlKey || event.metaKey || event.altKey || event.shiftKey) return;
  const [sentences, step] = [[...event.currentTarget.querySelectorAll(".sentence")], { ArrowDown: 1, ArrowUp: -1 }[key]];
  if (step) sentences[sentences.indexOf(target) + step]?.focus();
  else if (key === "Enter" || key === " ") target.click();
  else if (!stepLight(target, key)) return;
  event.preventDefault();
}

function status({ pending, error, shown }) {
  if (state.copied === false) return "The browser would not copy it. Copy the selected text yourself.";
  if (pending && state.waiting && !error) {
    return state.waiting.seconds < LONG_WAIT || state.waiting.loading.length ? "Translating…" : "Still translating. A shorter text is quicker.";
  }
  if (shown && !shown.model) return `The text is in ${nameOf(shown.to)} already.`;
  const { model, choices } = choice();
  const isCopy = shown?.asked.from === AUTO && !shown.detected?.language; // It has no words.
  return shown && !isCopy && (!model || choices.model.length < 2) && `by ${shown.models.join(" and ")}`;
}

// The pane of the translation.
export function resultView(result) {
  const { rows, shown, value, wanted } = result;
  const [open, ids] = [opened(result), rows.flatMap((row) => row.ids)];
  const stop = open?.id ?? (ids.includes(state.at) ? state.at : ids[0]);
  const paragraphs = rows.map(({ line, ids }, n) =>
    open?.place[0] === n ? paragraphView(line, n, ids, shown.to, stop, open) : closedParagraphView(line, n, ids, shown.to, ids.includes(stop) && stop),
  );
  const region = { role: "region", "aria-label": "Translation", "aria-describedby": "hint", "aria-live": open ? "off" : "polite" };
  const kind = !wanted ? "prose idle" : value ? "prose" : "prose stale";
  return h(
    "div",
    { id: "result", class: "pane" },
    h("div", { id: "translation", class: kind, ...region, translate: "no", tabindex: -1, onkeydown }, paragraphs),
    value?.lines.some(({ warnings }) => warnings.some(({ kind }) => kind === "unreadable")) && detectButton(),
    h("div", { class: "tools" }, modelView(), h("span", { id: "status", class: "quiet" }, status(result)), copyButton(() => outcome().text)),
  );
}

export const belowView = () =>
  h(
    "p",
    { id: "hint", class: "quiet" },
    "Point at a word to see its counterpart. Choose a sentence to edit it, or for other translations of it. ",
    h("span", { class: "keys" }, "By keyboard: Tab to the translation, then ← → for words, ↑ ↓ for sentences, and Enter."),
  );
