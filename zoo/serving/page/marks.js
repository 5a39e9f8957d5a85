// Text with marks on it, and lighting up a word together with its counterparts.

import { byId, html } from "./shared/dom.js";
import { wordsOf } from "./shared/words.js";

// For each element of an aligned word: its links. A link has the `elements` of both words.
const words = new WeakMap();
let lit = [];

// A text as nodes. Each mark has a `range`, and gives what lies in it a class (`kind`), a `link` or a `holder`.
export function painted(text, marks) {
  const edges = [...new Set([0, text.length, ...marks.flatMap((mark) => mark.range)])].sort((a, b) => a - b);
  const place = new Map(edges.map((edge, n) => [edge, n]));
  const pieces = edges.slice(1).map(() => []);
  for (const mark of marks) for (let n = place.get(mark.range[0]); n < place.get(mark.range[1]); n++) pieces[n].push(mark);
  const nodes = [];
  pieces.forEach((over, n) => {
    const all = (name) => over.map((mark) => mark[name]).filter(Boolean);
    const [links, [holder], piece] = [all("link"), all("holder"), text.slice(edges[n], edges[n + 1])];
    const kinds = [...new Set(all("kind")), ...(links.length ? ["word"] : [])];
    const node = kinds.length ? html("span", { class: kinds.join(" ") }, piece) : piece;
    for (const link of links) (link.elements ??= []).push(node);
    if (links.length) words.set(node, links);
    holder?.append(node);
    if (!holder || nodes.at(-1) !== holder) nodes.push(holder ?? node);
  });
  return nodes;
}

// Gives an element these children, touching only those that differ. A long text is then not laid out anew at each key.
export function patch(parent, children) {
  const present = [...parent.children];
  children.forEach((child, n) => child === present[n] || (present[n] ? present[n].replaceWith(child) : parent.append(child)));
  for (const extra of present.slice(children.length)) extra.remove();
}

// The marks of a placed line's links and warnings, on its "source" or "target" side.
export const marksOf = ({ links, warnings }, side) => [
  ...links.map((link) => ({ range: link[side], link })),
  ...warnings.flatMap((warning) => warning[side].map((range) => ({ range, kind: "warned" }))),
];

// The marks that shade those words of a text for which `differs` holds.
export function shading(text, differs) {
  let start = 0;
  const all = wordsOf(text).map((word) => ({ range: [start, (start += word.length)], kind: "differs", word }));
  return all.filter(({ word }) => differs(word));
}

// A warning's element. Its message may end in a flag of the command, for which the page has a list to choose from.
export function warning(message) {
  const worded = message.replace(/--model\.$/, "the model.").replace(/--to\.$/, "the list of languages.");
  return html("p", { class: "warning", role: "note", lang: "en", dir: "ltr" }, worded);
}

// Lights up a word and its counterparts, and nothing else. Anything but a word's element puts the light out.
export function light(element) {
  for (const each of lit) each.classList.remove("lit");
  lit = words.get(element)?.flatMap((link) => link.elements) ?? [];
  for (const each of lit) each.classList.add("lit");
}

// The mirror's word at the caret.
function atCaret() {
  const lines = byId("source").value.slice(0, byId("source").selectionStart).split("\n");
  let [left, before] = [lines.at(-1).length, null];
  for (const node of byId("mirror").children[lines.length - 1].childNodes) {
    if (left < node.textContent.length) return words.has(node) || left ? node : before;
    [left, before] = [left - node.textContent.length, node];
  }
  return before;
}

export function startPointing() {
  // The mirror's words lie under the textarea, so no event has them as its target.
  const point = ({ clientX, clientY }) => light(document.elementsFromPoint(clientX, clientY).find((each) => words.has(each)));
  byId("desk").onpointermove = byId("desk").onpointerdown = point;
  byId("desk").onpointerleave = ({ pointerType }) => pointerType === "mouse" && light(null);
  byId("source").onkeyup = (event) => /^(Arrow|Home|End)/.test(event.key) && !event.isComposing && light(atCaret());
}
