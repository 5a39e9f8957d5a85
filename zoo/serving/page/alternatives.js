// Other translations of one sentence, in a list under its line. They are asked for only when the list is opened.

import { newest, told, translate } from "./api.js";
import { painted, shading } from "./marks.js";
import { html, show } from "./shared/dom.js";
import { rareAmong } from "./shared/words.js";

const COUNT = 5;
const nextSignal = newest();
let open = null;

export function closeAlternatives() {
  if (!open) return;
  const { panel, element } = open;
  open = null;
  nextSignal();
  if (panel.contains(document.activeElement)) element.focus();
  element.setAttribute("aria-expanded", false);
  panel.remove();
}

// Opens or closes the list for a sentence's `element`. `asked` has the languages and the model that translated `line`.
export function toggleAlternatives(element, line, sentence, asked, choose) {
  const wasOpen = open?.element === element;
  closeAlternatives();
  if (wasOpen) return;
  const panel = html("div", { class: "alternatives", role: "group", "aria-label": "Other translations", onkeydown: step });
  const note = (text) => html("p", { class: "quiet", lang: "en", dir: "ltr" }, text);
  open = { panel, element };
  element.setAttribute("aria-expanded", true);
  element.closest(".line").after(panel);

  async function load() {
    show(panel, note("Looking for other translations…"));
    try {
      const search_options = { size: COUNT, margin: null }; // A margin, as under --fast, would drop the others.
      const request = { ...asked, search: "beam", search_options, n_best: COUNT, align: false };
      const { lines } = await translate(line.source, request, nextSignal());
      const found = lines[0].segments[sentence.index]?.hypotheses.map((each) => each.text) ?? [];
      const texts = [...new Set([sentence.best, ...found, sentence.written])].filter(Boolean);
      const option = (text) =>
        html(
          "button",
          { "aria-pressed": text === sentence.written, onclick: () => choose(text) },
          painted(text, shading(text, rareAmong([sentence.best, text]))),
        );
      show(panel, texts[1] ? [note("Choose a translation"), texts.map(option)] : note("The model found no other translation."));
      panel.scrollIntoView({ block: "nearest" });
      if (document.activeElement === element) panel.querySelector('[aria-pressed="true"]')?.focus({ preventScroll: true });
    } catch (error) {
      show(panel, told(error, load));
    }
  }
  load();
}

function step(event) {
  const next = { ArrowDown: event.target.nextElementSibling, ArrowUp: event.target.previousElementSibling }[event.key];
  if (next === undefined) return;
  event.preventDefault();
  next?.focus();
}

document.addEventListener("keydown", (event) => event.key === "Escape" && closeAlternatives());
document.addEventListener("click", (event) => {
  if (!event.composedPath().some((each) => each === open?.panel || each === open?.element)) closeAlternatives();
});
