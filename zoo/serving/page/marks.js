// Text with marks on it, and lighting up a word together with its counterparts.

import { ENGLISH, h } from "./drawing.js";
import { wordsOf } from "./shared/words.js";

// A text as descriptions of nodes. Each mark has a `range`, and gives what lies in it a class (`kind`), a `link` that it
// shares with its counterparts, or a `holder`, which is a function from those nodes to an element round them.
export function painted(text, marks) {
  const edges = [...new Set([0, text.length, ...marks.flatMap((mark) => mark.range)])].sort((a, b) => a - b);
  const place = new Map(edges.map((edge, n) => [edge, n]));
  const pieces = edges.slice(1).map(() => []);
  for (const mark of marks) for (let n = place.get(mark.range[0]); n < place.get(mark.range[1]); n++) pieces[n].push(mark);
  const runs = [];
  pieces.forEach((over, n) => {
    const all = (name) => [...new Set(over.map((mark) => mark[name]).filter(Boolean))];
    const [kinds, [holder], piece] = [all("kind"), all("holder"), text.slice(edges[n], edges[n + 1])];
    if (!runs.length || runs.at(-1).holder !== holder) runs.push({ holder, nodes: [] });
    runs.at(-1).nodes.push(kinds.length ? h("span", { class: kinds.join(" "), "data-links": all("link").join(" ") || null }, piece) : piece);
  });
  return runs.map(({ holder, nodes }) => holder?.(nodes) ?? nodes);
}

// A line of a translation. An empty one has a break, or it would have no height.
export const lineView = (text, marks) => h("div", { class: "line" }, text ? painted(text, marks) : h("br"));

// The marks that shade those words of a text for which `differs` holds.
export function shading(text, differs) {
  let start = 0;
  const all = wordsOf(text).map((word) => ({ range: [start, (start += word.length)], kind: "differs", word }));
  return all.filter(({ word }) => differs(word));
}

// A warning. Its `place` stands before it, and the `quote` below it.
export function warningView({ message, place, quote }) {
  const quotation = quote && h("q", { dir: "auto", lang: "", translate: "no" }, quote);
  return h("p", { class: "warning", role: "note", ...ENGLISH }, place && h("b", {}, `${place}: `), message, quotation);
}

// Lights up a word and its counterparts in the other panes. Anything but a word's element puts the light out.
// Like `:hover`, the light is the pointer's, and no part of the state.
export function light(element) {
  for (const word of document.querySelectorAll(".lit")) word.classList.remove("lit");
  const links = element?.dataset?.links?.split(" ");
  if (!links) return;
  const linked = document.querySelectorAll(links.map((link) => `[data-links~="${link}"]`).join());
  for (const word of linked) if (word === element || word.closest(".prose") !== element.closest(".prose")) word.classList.add("lit");
}

// Moves the light through the words of an element, if the key is ← or →. Returns whether it was.
export function stepLight(element, key) {
  const step = { ArrowRight: 1, ArrowLeft: -1 }[key] * (getComputedStyle(element).direction === "rtl" ? -1 : 1);
  const words = [...element.querySelectorAll(".word")];
  const at = words.findIndex((word) => word.matches(".lit"));
  if (step) light(words.at(at < 0 ? Math.min(step, 0) : (at + step) % words.length));
  return !!step;
}

// The mirror's words lie under the textarea, so no event has them as its target.
const point = ({ clientX, clientY }) => light(document.elementsFromPoint(clientX, clientY).find((element) => element.matches(".word")));
addEventListener("pointermove", point);
addEventListener("pointerdown", point);
addEventListener("input", () => light(null));
