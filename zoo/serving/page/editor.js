// The text that the user writes: when it is worth translating, and the mirror behind it that shows marks.

import { kept } from "./kept.js";
import { patch } from "./marks.js";
import { byId, figure, fill, html, show } from "./shared/dom.js";

// In milliseconds: the pause that starts a translation, that while a syllable is being composed, and the longest wait
// for someone who never pauses.
const [PAUSE, COMPOSING_PAUSE, LONGEST_WAIT] = [200, 700, 1200];
const LONG = 400; // Characters from which the type is smaller.
const JAMO = /[\u3131-\u318e]$/;

const [source, mirror] = ["source", "mirror"].map(byId);
const draft = kept("sessionStorage", "text");
let marked = []; // An element with marks for each line that was last translated.
let composing = false;
let [timer, since] = [0, null];
let edited, settled, most;

// The text to translate. A Korean keyboard leaves the last syllable open until the next key, so one that is being
// composed counts, but a lone letter of one does not.
export function text() {
  const end = source.selectionEnd;
  return composing ? source.value.slice(0, end).replace(JAMO, "") + source.value.slice(end) : source.value;
}

export function setText(value) {
  source.value = value;
  changed(0);
}

export function setWriting(attributes) {
  // A script that runs from left to right does not rule out a paragraph in one that does not.
  const wanted = { ...attributes, dir: attributes.dir === "rtl" ? "rtl" : "auto" };
  if (!composing) for (const element of [source, mirror]) fill(element, wanted, []);
}

// Puts these elements behind the text. Each shows for as long as it reads like the line in its place.
export function mark(elements) {
  const present = [...mirror.children].map((element, n) => (element === marked[n] ? null : element));
  const line = (text, n) => [elements[n], present[n]].find((each) => each?.textContent === text) ?? html("div", {}, text);
  marked = elements;
  patch(mirror, source.value.split("\n").map(line));
}

function changed(wait) {
  const size = [...source.value].length;
  mark(marked);
  draft.set(source.value);
  show(byId("size"), size > most / 2 && `${figure(size)} of ${figure(most)}`);
  byId("size").classList.toggle("over", size > most);
  byId("desk").classList.toggle("long", size > LONG);
  byId("clear").hidden = !size;
  edited();
  clearTimeout(timer);
  since ??= performance.now();
  const settle = () => {
    since = null;
    settled();
  };
  if (!wait || !source.value.trim()) settle();
  else timer = setTimeout(settle, composing ? wait : Math.min(wait, since + LONGEST_WAIT - performance.now()));
}

// Calls `onEdit` at every change of the text, and `onSettle` when it is time to translate.
export function startEditor(limit, onEdit, onSettle) {
  [most, edited, settled] = [limit, onEdit, onSettle];
  source.oninput = (event) => {
    composing = event.isComposing;
    changed(composing ? COMPOSING_PAUSE : PAUSE);
  };
  source.addEventListener("compositionend", () => {
    composing = false;
    changed(PAUSE);
  });
  byId("clear").onclick = () => {
    source.select();
    source.focus();
    if (!document.execCommand("delete")) setText(""); // The command can be undone, and setting the value cannot.
  };
  setText(draft.get() ?? "");
  if (matchMedia("(hover: hover)").matches) source.focus(); // A phone's keyboard would cover the page.
}
