// The languages and the model: what comes of the user's wishes with this server, and the controls to choose them.

import { closer, h, icon, remembered, select } from "./drawing.js";
import { byId } from "./shared/dom.js";
import { awaitKeys, revise, state, update } from "./state.js";
import { offer } from "./wants.js";

export const AUTO = "auto";
const MANY = 12; // Languages from which a list gets a search.
const RECENT = 6;
const PAUSE = 400; // Milliseconds. The keys pass other languages on their way through a list, and each would be downloaded.
const SIDES = { from: "From", to: "Into" };

const byCode = remembered(({ languages }) => new Map(languages.toSorted((a, b) => a.name.localeCompare(b.name)).map((one) => [one.code, one])));
const language = (code) => byCode(offer()).get(code);
export const nameOf = (code) => (code === AUTO ? "Detect language" : (language(code)?.name ?? code));

// The attributes of an element that holds text in a language. An unknown one takes its direction from the text.
export const writing = (code) => (language(code) ? { lang: code, dir: language(code).rtl ? "rtl" : "ltr" } : { lang: "", dir: "auto" });

// The languages that the server translates from, and those that it translates one of them into, by their names.
const sourcesIn = remembered((offered) => {
  const codes = [...byCode(offered).values()].filter(({ targets }) => targets?.length !== 0).map(({ code }) => code);
  return codes.length > 1 ? [AUTO, ...codes] : codes;
});
const targetsIn = remembered((offered, source) => {
  const readers = source === AUTO ? offered.languages : offered.languages.filter(({ code }) => code === source);
  const targets = new Set([...new Set(readers.map(({ targets }) => targets ?? offered.usual_targets))].flat());
  return [...byCode(offered).keys()].filter((code) => targets.has(code) && code !== source);
});
export const translates = (source, target) => targetsIn(offer(), source).includes(target);

// The request's {from, to, model}, as they are on screen. With them come the `choices` for each of the three.
export function choice() {
  const { defaults, models, auto } = offer();
  const first = (values, ...wishes) => wishes.find((wish) => values.includes(wish)) ?? values[0] ?? null;
  const sources = sourcesIn(offer());
  const from = first(sources, state.from, defaults.from);
  const targets = targetsIn(offer(), from);
  const to = first(targets, state.to, ...state.recent, defaults.to, "en");
  const knows = (codes, code) => !code || code === AUTO || codes.includes(code);
  const fitting = models.filter((one) => knows(one.sources, from) && knows(one.targets, to)).map(({ name }) => name);
  const names = auto || from === AUTO ? [null, ...fitting] : fitting; // With null, the server chooses.
  return { from, to, model: first(names, state.model), choices: { from: sources, to: targets, model: names } };
}

export const modelLabel = (name) => name ?? (offer().auto ? "Best model" : "Any model");

// The change of state that makes these the languages.
export function turnedTo(from, to) {
  const recent = [...new Set([from, to, ...state.recent])].filter((code) => code && code !== AUTO).slice(0, RECENT);
  return { from, to, recent, finder: null };
}

function choose(side, code) {
  const { from, to } = choice();
  if (code === { from, to }[side]) return update({ finder: null });
  // To choose the target language as the source is to turn round, so the old source is the next best target.
  const change = side === "to" ? turnedTo(from, code) : turnedTo(code, code === to ? from : to);
  return revise({ ...change, model: code === AUTO ? null : state.model });
}

const listView = remembered((_, side, value, codes, detected) => {
  const onchange = ({ target }) => {
    choose(side, target.value);
    if (codes.length > MANY) awaitKeys(PAUSE);
  };
  const label = (code) => (code === AUTO && detected ? `${detected} (detected)` : nameOf(code));
  return select({ id: side, "aria-label": SIDES[side], value, onchange }, codes.map((code) => [code, label(code)]));
});

// The bar of languages. `detected` names the language that the server took the text to be in.
export function languagesView(detected, swapButton) {
  const { choices, ...chosen } = choice();
  const side = (name) => {
    const [codes, open] = [choices[name], state.finder?.side === name];
    const label = `Search the ${name === "from" ? "source" : "target"} languages`;
    const onclick = () => update({ finder: open ? null : { side: name, query: "" } });
    const search = h("button", { id: `find-${name}`, class: "round", "aria-label": label, title: label, "aria-expanded": open, onclick }, icon(LENS));
    return h("div", { class: "side" }, listView(codes, name, chosen[name], codes, detected), codes.length > MANY && search);
  };
  const many = Math.max(choices.from.length, choices.to.length) > MANY;
  return [
    h("div", { id: "languages", class: many && "many", hidden: !choices.from.length }, side("from"), swapButton, side("to")),
    state.finder && finderView(state.finder, choices[state.finder.side], chosen[state.finder.side]),
  ];
}

// For a text that the model cannot read.
export function detectButton() {
  const { from, choices } = choice();
  const onclick = () => choose("from", AUTO).then(() => byId("from").focus());
  return from !== AUTO && choices.from.includes(AUTO) && h("button", { id: "detect", onclick }, `Not ${nameOf(from)}? Detect its language`);
}

export function modelView() {
  const { model, choices } = choice();
  const onchange = ({ target }) => update({ model: target.value || null });
  const options = choices.model.map((name) => [name ?? "", modelLabel(name)]);
  return select({ id: "model", "aria-label": "Model", value: model ?? "", hidden: options.length < 2, onchange }, options);
}

const LENS = "M8.5 3a5.5 5.5 0 1 0 0 11 5.5 5.5 0 0 0 0-11zM12.5 12.5 17 17";
const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().trim();

// What a language is called in another, as far as the browser knows.
function nameIn(speaker, code) {
  try {
    return Intl.DisplayNames.supportedLocalesOf(speaker).length ? new Intl.DisplayNames(speaker, { type: "language", fallback: "none" }).of(code) : null;
  } catch {
    return null; // A model's own tag need not be a valid one.
  }
}

// A language's own name, and all the names to find it by: the English one, its own and that in the user's language.
const namesOf = remembered(({ code, name }) => {
  const own = nameIn(code, code);
  return { own: own !== name && own, all: [name, own, nameIn(navigator.language, code)].filter(Boolean).map(folded) };
});

// The languages that fit a search: first by their code, then by the start of a name, then by any part of one.
function found(codes, query) {
  const names = (code) => (language(code) ? namesOf(language(code)).all : [folded(nameOf(code))]);
  const tests = [
    (code) => names(code).includes(query) || code.toLowerCase() === query,
    (code) => names(code).some((name) => name.startsWith(query)),
    (code) => names(code).some((name) => name.includes(query)),
  ];
  return [...new Set(tests.flatMap((test) => codes.filter(test)))];
}

function finderView({ side, query }, codes, chosen) {
  const recent = [AUTO, ...state.recent].filter((code) => codes.includes(code));
  const shown = folded(query) ? found(codes, folded(query)) : [...new Set([...recent, ...codes])];
  const pick = (code) => choose(side, code).then(() => byId(side).focus());
  const close = () => update({ finder: null }).then(() => byId(`find-${side}`).focus());
  const onkeydown = (event) => {
    const stops = [byId("query"), ...byId("found").children];
    const [at, columns] = [stops.indexOf(event.target), getComputedStyle(byId("found")).gridTemplateColumns.split(" ").length];
    const step = (at > 0 ? { ArrowDown: columns, ArrowUp: -columns, ArrowRight: 1, ArrowLeft: -1 } : { ArrowDown: 1 })[event.key];
    if (event.isComposing) return;
    if (step) stops[Math.max(at + step, 0)]?.focus();
    else if (event.key === "Escape") close();
    else if (event.key === "Enter" && event.target === stops[0] && shown.length) pick(shown[0]);
    else return;
    event.preventDefault();
  };
  const option = (code, n) => {
    const own = language(code) && namesOf(language(code)).own;
    const kind = !folded(query) && recent.includes(code) && "recent";
    const attributes = { key: code, class: kind, tabindex: n ? -1 : 0, "aria-pressed": code === chosen, onclick: () => pick(code) };
    return h("button", attributes, nameOf(code), own && [" ", h("bdi", { class: "quiet", lang: code }, own)]);
  };
  const label = `Search ${codes.filter(language).length} languages by name or code`;
  const oninput = ({ target }) => update({ finder: { side, query: target.value } });
  const field = { id: "query", type: "search", value: query, placeholder: "Name or code", "aria-label": label, autocomplete: "off", oninput };
  return h(
    "div",
    { id: "finder", key: side, role: "group", "aria-label": `${SIDES[side]} which language`, onkeydown },
    h("div", { class: "bar" }, h("input", { ...field, created: (input) => input.focus() }), closer("Close", close)),
    h("div", { id: "found" }, shown.map(option)),
    h("p", { class: "quiet", role: "status" }, !shown.length && "No language here has that name."),
  );
}
