// The second view: several models or searches side by side on the same text, with their times.

import { newest, told, translate } from "./api.js";
import * as editor from "./editor.js";
import { asked, detect, fittingModels, list, writing } from "./languages.js";
import { marksOf, painted, shading, warning } from "./marks.js";
import { placed } from "./placing.js";
import { byId, figure, html, show } from "./shared/dom.js";
import { rareAmong } from "./shared/words.js";

const [USUAL, MOST] = [3, 6]; // Systems on show.
const nextSignal = newest();
let offer = null;
let systems = [];
let arranged = false; // Whether the user has chosen the systems. Until then they follow the languages.

const duration = (seconds) => (seconds < 1 ? `${figure(Math.max(seconds * 1000, 1))} ms` : `${figure(seconds, 1)} s`);

// Pairs of a model and a search, in the order in which they are offered: first each model, then the other searches.
function suggestions() {
  const searches = new Set([offer.defaults.search, ...offer.searches.map((each) => each.name)]);
  return [...searches].flatMap((search) => fittingModels().map((model) => [model, search]));
}

// A labelled control for one option of a search. The server reads and checks what is typed.
function control({ name, type, choices, help, default: usual }) {
  let input = html("input", { type: "text", name, placeholder: usual ?? "", autocomplete: "off" });
  if (type === "bool" || choices.length) {
    input = html("select", { name });
    const values = type === "bool" ? ["true", "false"] : choices;
    list(input, [["", usual ?? ""], ...values.filter((each) => each !== String(usual)).map((each) => [each, each])]);
  }
  return html("label", {}, html("strong", {}, name.replaceAll("_", " ")), input, html("small", {}, help));
}

function system([modelName, searchName]) {
  const [model, search] = ["Model", "Search"].map((label) => html("select", { "aria-label": label }));
  list(model, offer.models.map(({ name }) => [name, name]), modelName);
  list(search, offer.searches.map(({ name }) => [name, name]), searchName);
  const options = html("details");
  const listOptions = () => {
    const own = offer.searches.find(({ name }) => name === search.value).options;
    show(options, html("summary", {}, "Options"), own.map(control));
    options.hidden = !own.length;
  };
  const remove = () => {
    arrange(systems.filter((each) => each !== made));
    byId("add").focus();
  };
  const onchange = ({ target }) => {
    if (target === search) listOptions();
    arranged = true;
    run();
  };
  const [output, time] = [html("div", { class: "prose", translate: "no" }), html("p", { class: "time quiet" })];
  const close = html("button", { class: "close", "aria-label": "Remove", title: "Remove", onclick: remove }, "✕");
  const head = [html("div", { class: "choice" }, model, search, close), html("div", { class: "facts" }, time, options)];
  const request = () => {
    const given = [...options.querySelectorAll("[name]")].map(({ name, value }) => [name, value.trim()]);
    const search_options = Object.fromEntries(given.filter(([, value]) => value));
    return { ...asked(), model: model.value, search: search.value, search_options, n_best: 1, align: false };
  };
  const made = { output, time, request, element: html("section", { class: "system", onchange }, head, output) };
  listOptions();
  return made;
}

function place(wanted) {
  systems = wanted;
  show(byId("systems"), systems.map((each) => each.element));
  byId("add").disabled = systems.length >= MOST;
}

function arrange(wanted) {
  arranged = true;
  place(wanted);
  run();
}

// Draws the answers that are of the same text as the newest, with the words shaded in which they differ.
function draw(typed) {
  const answered = systems.filter((each) => each.answer && each.typed === typed);
  const first = answered[0]?.answer;
  const differing = first?.lines.map((_, n) => rareAmong(answered.map(({ answer }) => answer.lines[n].translation)));
  for (const { answer, output, time } of answered) {
    const lines = answer.lines.map((line, n) => {
      const own = placed(line);
      const marks = [...marksOf(own, "target"), ...shading(own.text, differing[n])];
      return [html("div", { class: "line" }, painted(own.text, marks)), own.warnings.map(({ message }) => warning(message))];
    });
    show(output, html("div", writing(answer.to), lines));
    show(time, duration(answer.seconds));
  }
  detect(first?.from ?? null);
}

export function outdate() {
  for (const each of systems) each.output.classList.toggle("stale", each.typed !== editor.text());
}

export const stop = nextSignal;
export const current = () => systems.find((each) => each.answer && each.typed === editor.text())?.answer.translation;

// One system runs at a time, or each one's time would hold the wait for the others.
export async function run() {
  const [signal, typed] = [nextSignal(), editor.text()];
  const usual = suggestions().slice(0, fittingModels().length > 1 ? Math.min(fittingModels().length, MOST) : USUAL);
  const present = systems.map(({ request }) => [request().model, request().search]);
  if (!arranged && JSON.stringify(usual) !== JSON.stringify(present)) place(usual.map(system));
  const due = systems.filter((each) => each.typed !== typed || each.settings !== JSON.stringify(each.request()));
  for (const each of due) {
    Object.assign(each, { answer: null, typed: null });
    show(each.time, typed.trim() && "Translating…");
    if (!typed.trim()) show(each.output);
  }
  outdate();
  draw(typed);
  for (const each of typed.trim() ? due : []) {
    const request = each.request();
    try {
      Object.assign(each, { answer: await translate(typed, request, signal), typed, settings: JSON.stringify(request) });
    } catch (error) {
      if (signal.aborted) return;
      Object.assign(each, { typed, settings: null });
      show(each.output, told(error, run));
      show(each.time);
    }
    outdate();
    draw(typed);
  }
}

export function startSystems(given) {
  offer = given;
  byId("add").onclick = () => {
    const taken = systems.map(({ request }) => [request().model, request().search].join());
    arrange([...systems, system(suggestions().find((each) => !taken.includes(each.join())) ?? suggestions()[0])]);
    systems.at(-1).element.querySelector("select").focus();
  };
  byId("again").onclick = () => {
    for (const each of systems) each.settings = null;
    run();
  };
}
