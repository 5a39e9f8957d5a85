// The first view: one translation that follows the text, with its sentences to choose and its words to point at.

import { closeAlternatives, toggleAlternatives } from "./alternatives.js";
import { newest, told, translate } from "./api.js";
import * as editor from "./editor.js";
import { asked, detect, writing } from "./languages.js";
import { light, marksOf, painted, patch, warning } from "./marks.js";
import { placed } from "./placing.js";
import { byId, html, show } from "./shared/dom.js";

// What is said of a wait, after how many milliseconds.
const WAITS = [[600, "Translating…"], [15_000, "Still translating. A shorter text is quicker."]];
const output = byId("translation");
const nextSignal = newest();
const choices = new Map(); // The alternatives that the user chose, which outlast edits to other sentences.
const drawings = new WeakMap(); // For a line of an answer, what `drawn` made of it.
let shown = null; // The answer on show, with the text that was `typed`, the `settings` asked, and its `text` as chosen.

const sentences = () => [...output.querySelectorAll(".sentence")];
const isCurrent = () => shown?.typed === editor.text() && shown.settings === JSON.stringify(asked());

// The translation of what is typed now, with the user's choices. Null if it has not come yet.
export const current = () => (isCurrent() ? shown.text : null);

// Dims a translation that is no longer that of the text.
export function outdate() {
  output.classList.toggle("stale", shown !== null && !isCurrent());
  byId("copy").disabled = !current();
}

export function stop() {
  nextSignal();
  closeAlternatives();
}

export async function run() {
  const [signal, typed, request] = [nextSignal(), editor.text(), asked()];
  const settings = JSON.stringify(request);
  outdate();
  if (!typed.trim()) return display(null);
  if (isCurrent()) return display(shown);
  // Lines that have not changed are sent blank, so that the others keep their numbers. Detection needs them all.
  const known = shown?.settings === settings && request.from !== "auto" ? shown.lines : [];
  const lines = typed.split("\n");
  const unchanged = (n) => known[n]?.source === lines[n];
  const timers = WAITS.map(([wait, words]) => setTimeout(() => signal.aborted || show(byId("status"), words), wait));
  try {
    const wanted = lines.map((line, n) => (unchanged(n) ? "" : line)).join("\n");
    const answer = await translate(wanted, { ...request, align: true, n_best: 1 }, signal);
    display({ ...answer, typed, settings, lines: answer.lines.map((line, n) => (unchanged(n) ? known[n] : line)) });
  } catch (error) {
    if (signal.aborted) return;
    show(byId("failure"), told(error, run));
    show(byId("status"));
  } finally {
    timers.forEach(clearTimeout);
  }
}

function display(answer) {
  closeAlternatives();
  const focused = sentences().indexOf(document.activeElement);
  const seen = new Map();
  const keyOf = ({ source, hypotheses }) => {
    const sentence = JSON.stringify([answer.settings, source, hypotheses[0].text]);
    seen.set(sentence, (seen.get(sentence) ?? 0) + 1);
    return `${seen.get(sentence)} ${sentence}`;
  };
  const lines = (answer?.lines ?? []).map((line) => {
    const keys = line.segments.map(keyOf);
    const state = JSON.stringify(keys.map((key) => [key, choices.get(key)]));
    if (drawings.get(line)?.state !== state) drawings.set(line, { state, ...drawn(line, keys, answer) });
    return drawings.get(line);
  });
  shown = answer && { ...answer, text: lines.map((each) => each.text).join("\n") };
  if (!answer) choices.clear();

  patch(output, lines.map((each) => each.target));
  editor.mark(lines.map((each) => each.source));
  sentences()[focused]?.focus();
  if (!output.querySelector('[tabindex="0"]')) sentences()[0]?.setAttribute("tabindex", 0);
  detect(answer?.from ?? null);
  if (answer) editor.setWriting(writing(answer.from));
  show(byId("failure"));
  show(byId("status"), answer && !asked().model && `by ${answer.model}`);
  outdate();
}

// A line's translation as `text`, and the elements of its `source` and `target`. `keys` are its sentences' in `choices`.
function drawn(line, keys, { from, to, model }) {
  const own = placed(line, keys.map((key) => choices.get(key)));
  const holders = own.sentences.map((sentence) => {
    const choose = (text) => {
      choices.set(keys[sentence.index], text);
      holder.focus();
      display(shown);
    };
    // A click that ends a selection is for copying.
    const onclick = (event) =>
      (!event.detail || getSelection().isCollapsed) &&
      toggleAlternatives(holder, line, sentence, { from, to, model }, choose);
    const kind = sentence.written === sentence.best ? "sentence" : "sentence chosen";
    const holder = html("span", { class: kind, role: "button", tabindex: -1, "aria-expanded": false, onclick });
    return { range: sentence.target, holder };
  });
  const changed = own.sentences.some(({ written, best }) => written !== best);
  const target = html(
    "div",
    writing(to),
    html("div", { class: "line" }, painted(own.text, [...holders, ...marksOf(own, "target")])),
    own.warnings.map(({ message }) => warning(changed ? `Before your choice: ${message}` : message)),
  );
  return { text: own.text, target, source: html("div", {}, painted(line.source, marksOf(own, "source"))) };
}

// The translation is one stop for the Tab key. Within it, arrows move by sentence and by word.
output.onkeydown = (event) => {
  const { target, key } = event;
  if (!target.matches(".sentence") || event.ctrlKey || event.metaKey || event.altKey || event.shiftKey) return;
  const forward = getComputedStyle(target).direction === "rtl" ? -1 : 1;
  const [byWord, bySentence] = [{ ArrowRight: forward, ArrowLeft: -forward }[key], { ArrowDown: 1, ArrowUp: -1 }[key]];
  if (byWord) {
    const words = [...target.querySelectorAll(".word")];
    const at = words.findIndex((word) => word.matches(".pointed.lit"));
    const next = words.at(at < 0 ? Math.min(byWord, 0) : (at + byWord) % words.length);
    for (const word of words) word.classList.toggle("pointed", word === next);
    light(next);
  } else if (bySentence) sentences()[sentences().indexOf(target) + bySentence]?.focus();
  else if (key === "Enter" || key === " ") target.click();
  else return;
  event.preventDefault();
};
output.addEventListener("focusin", ({ target }) => {
  if (!target.matches(".sentence")) return;
  output.querySelector('.sentence[tabindex="0"]')?.setAttribute("tabindex", -1);
  target.setAttribute("tabindex", 0);
});

// Browsers give `navigator.clipboard` only to HTTPS and to this machine, and an office's server is often neither.
function copyByCommand(text) {
  const put = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  };
  getSelection().selectAllChildren(output);
  document.addEventListener("copy", put);
  const copied = document.execCommand("copy");
  document.removeEventListener("copy", put);
  if (copied) getSelection().removeAllRanges();
  return copied;
}

byId("copy").onclick = async () => {
  const { text } = shown;
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    if (!copyByCommand(text)) return show(byId("status"), "The browser would not copy it. Copy the selected text yourself.");
  }
  show(byId("copy"), "Copied");
  setTimeout(() => show(byId("copy"), "Copy"), 1500);
};
