// The text that the user writes, and the mirror behind it that shows marks.

import { pickerView } from "./documents.js";
import { h, remembered } from "./drawing.js";
import { choice, writing } from "./languages.js";
import { light, painted } from "./marks.js";
import { byId, figure } from "./shared/dom.js";
import { awaitKeys, revise, state, update } from "./state.js";
import { offer } from "./wants.js";

const [PAUSE, COMPOSING_PAUSE] = [200, 700]; // Milliseconds without a key, after which the text is translated.
const KEY = 4; // A change of more characters is no key but a paste or a cut, and is translated at once.
const JAMO = /[\u3131-\u318e]$/;

// The text to translate. A Korean keyboard leaves the last syllable open until the next key, so one that is being
// composed counts, but a lone letter of one does not.
export function typed() {
  const { text, composing } = state;
  return composing === null ? text : text.slice(0, composing).replace(JAMO, "") + text.slice(composing);
}

function oninput({ target, isComposing, data }) {
  update({ composing: isComposing ? target.selectionEnd : null });
  if (target.value === state.text) return;
  const atOnce = !isComposing && Math.max(data?.length ?? 0, Math.abs(target.value.length - state.text.length)) > KEY;
  // After an empty field, what was translated before it must not stand in for the new text's translation.
  if (!state.text.trim()) update({ answers: Object.fromEntries(Object.entries(state.answers).filter(([, { value }]) => !value?.lines)) });
  revise({ text: target.value, typing: false });
  if (!atOnce) awaitKeys(isComposing ? COMPOSING_PAUSE : PAUSE);
}

function clear() {
  byId("source").select();
  byId("source").focus();
  if (!document.execCommand("delete")) revise({ text: "" }); // The command can be undone, and setting the value cannot.
}

// Lights up the mirror's word at the caret.
function onkeyup({ target, key, isComposing }) {
  if (isComposing || !/^(Arrow|Home|End)/.test(key)) return;
  const lines = target.value.slice(0, target.selectionStart).split("\n");
  let [left, before] = [lines.at(-1).length, null];
  for (const node of byId("mirror").children[lines.length - 1].childNodes) {
    if (left < node.textContent.length) return light(node.dataset?.links || left ? node : before);
    [left, before] = [left - node.textContent.length, node];
  }
  light(before);
}

const markedLine = remembered(({ source, sourceMarks }) => h("div", {}, painted(source, sourceMarks)));

// The pane of the text. Each of the `lines`, which have a `source` and `sourceMarks`, shows while it reads like the text's.
export function editorView(lines) {
  const [size, most] = [[...state.text].length, offer().limits.max_text];
  const { lang, dir } = writing(choice().from);
  const prose = { class: "prose", lang, dir: dir === "rtl" ? dir : "auto" }; // Any paragraph may run from the right.
  const mirror = state.text.split("\n").map((text, n) => (lines[n]?.source === text ? markedLine(lines[n]) : h("div", {}, text)));
  const created = (field) => matchMedia("(hover: hover)").matches && field.focus(); // A phone's keyboard would cover the page.
  const words = { "aria-label": "Text to translate", placeholder: "Type or paste text, or drop a document." };
  const field = { id: "source", ...prose, ...words, spellcheck: "false", autocomplete: "off", rows: 1, value: state.text };
  return h(
    "div",
    { key: "editor", class: "pane" },
    h(
      "div",
      { id: "editor" },
      h("div", { id: "mirror", ...prose, "aria-hidden": true, translate: "no" }, mirror),
      h("textarea", { ...field, oninput, oncompositionend: oninput, onkeyup, created }),
    ),
    h(
      "div",
      { class: "tools" },
      pickerView(),
      h("span", { id: "size", class: size > most ? "quiet over" : "quiet" }, size > most / 2 && `${figure(size)} of ${figure(most)}`),
      h("button", { id: "clear", hidden: !size, onclick: clear }, "Clear"),
    ),
  );
}
