// Swapping the languages. The translation on screen becomes the text, so a swap waits for one that is still to come.
// To swap straight back brings back what was typed, and not a translation of it.

import { h, icon } from "./drawing.js";
import { AUTO, choice, nameOf, translates, turnedTo } from "./languages.js";
import { revise, state, update } from "./state.js";

// Why the languages cannot be swapped, if so. `outcome` is the view's: see `outcome` in translation.js.
function obstacle({ value, pending }) {
  const { from, to } = choice();
  const source = from === AUTO ? value?.detected?.language && value.from : from;
  if (!source) return pending ? null : "Type some text or choose its language first.";
  if (source === to) return `The text is in ${nameOf(to)} already. Choose another language to translate it into.`;
  if (!translates(to, source)) return `No model here translates ${nameOf(to)} into ${nameOf(source)}.`;
  return null;
}

// Carries out a swap that was asked for, as soon as it can be.
export function advanceSwap(outcome) {
  const { from, to } = choice();
  const text = state.unswapped ?? outcome.text;
  const note = obstacle(outcome) ?? (outcome.refusal && text == null ? "There is no translation to swap with." : null);
  if (note) update({ swapping: false, note });
  else if (text != null || !outcome.pending) {
    const unswapped = state.unswapped === null && text != null ? state.text : null;
    revise({ ...turnedTo(to, from === AUTO ? outcome.value.from : from), text: text ?? state.text, composing: null, unswapped });
  }
}

export function swapButton(outcome) {
  const label = "Swap the languages";
  const onclick = () => update({ swapping: !state.swapping, note: null, typing: false }); // A second swap undoes the first.
  const attributes = { id: "swap", class: "round", "aria-label": label, title: label, "aria-disabled": !!obstacle(outcome), onclick };
  return h("button", { ...attributes, "aria-busy": state.swapping }, icon("M3 7h13l-3.5-3.5M17 13H4l3.5 3.5"));
}

export const swapNote = () =>
  h("p", { id: "no-swap", class: "quiet", role: "status" }, state.swapping ? state.waiting && "Swapping as soon as the translation is here…" : state.note);
