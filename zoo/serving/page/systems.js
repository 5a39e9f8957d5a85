// The second view: several models or searches side by side on the same text, with their times.

import { translate } from "./api.js";
import { closer, h, remembered, select } from "./drawing.js";
import { typed } from "./editor.js";
import { choice, modelLabel, writing } from "./languages.js";
import { lineView, shading, stepLight, warningView } from "./marks.js";
import { failure } from "./notices.js";
import { placed } from "./placing.js";
import { byId, figure } from "./shared/dom.js";
import { rareAmong } from "./shared/words.js";
import { awaitKeys, revise, state, update } from "./state.js";
import { answerTo, offer, renew, want } from "./wants.js";

const [USUAL, MOST] = [3, 6]; // Systems on show.
const PAUSE = 500; // Milliseconds after a key in an option.
const SEED = { name: "seed", type: "int", choices: [], help: "Decides what sampling draws. The same seed gives the same translation." };

const duration = (seconds) => (seconds < 1 ? `${figure(Math.max(seconds * 1000, 1))} ms` : `${figure(seconds, 1)} s`);

// Systems in the order in which they are offered: first each model, then the other searches.
function suggestions() {
  const named = choice().choices.model.filter(Boolean);
  const models = named.length > 1 ? named : choice().choices.model.slice(0, 1);
  const searches = new Set([offer().defaults.search, ...offer().searches.map(({ name }) => name)]);
  const all = [...searches].flatMap((search) => models.map((model) => ({ model, search, options: {} })));
  return { all, usual: all.slice(0, models.length > 1 ? Math.min(models.length, MOST) : USUAL) };
}

// The systems on show, each with an `id`, a `model`, a `search` and the `options` as they were typed. One whose model does
// not know the languages has another, until they are changed back.
function systems() {
  const [{ model: models }, searches] = [choice().choices, offer().searches.map(({ name }) => name)];
  const fitted = (system) => ({ ...system, model: models.includes(system.model) ? system.model : models[0] });
  return wished().filter(({ search }) => searches.includes(search)).map(fitted);
}
const wished = () => state.systems ?? suggestions().usual.map((system, id) => ({ ...system, id }));

// The fields of a request for a system. A document goes to the first.
export function request(system = systems()[0]) {
  const { from, to } = choice();
  const given = Object.entries(system?.options ?? {}).map(([name, value]) => [name, value.trim()]);
  const { seed, ...search_options } = Object.fromEntries(given.filter(([, value]) => value));
  // What is no whole number goes as it is, for the server to refuse.
  return { from, to, model: system?.model, search: system?.search, search_options, seed: /^-?\d+$/.test(seed) ? Number(seed) : seed };
}

// As `outcome` of translation.js, for the first system that is not refused. `all` has each `system` with its own.
export function outcome() {
  const text = typed();
  const all = systems().map((system) => {
    const asked = { ...request(system), n_best: 1, align: true, memory: false };
    const load = async (signal) => ({ ...(await translate(text, asked, signal)), asked });
    const wanted = text.trim() ? want(`system ${system.id}`, [text, asked], load) : null;
    const answer = answerTo(wanted);
    const shown = answer.last?.asked.from === asked.from && answer.last.asked.to === asked.to ? answer.last : null;
    return { ...answer, system, wanted, shown };
  });
  const first = all.find(({ refusal }) => !refusal) ?? all[0] ?? {};
  const answers = all.map(({ value }) => value).filter(Boolean);
  const marks = (n) => answers.flatMap(({ lines }) => placed(lines[n], []).sourceMarks);
  const lines = answers[0]?.lines.map(({ source }, n) => ({ source, sourceMarks: marks(n) })) ?? [];
  const error = first.refusal ?? all.find(({ error }) => error?.passing)?.error;
  return { ...first, all, lines, error, busy: all.some(({ pending }) => pending), text: first.value?.translation };
}

// One system runs at a time, or each one's time would hold the wait for the others.
export const wants = ({ all }) => [all.find(({ pending }) => pending)?.wanted];

const change = (id, fields) => revise({ systems: wished().map((system) => (system.id === id ? { ...system, ...fields } : system)) });

// A labelled control for one option of a search. The server reads and checks what is typed.
function optionView(system, { name, type, choices, help, default: usual }) {
  const set = ({ target }) => change(system.id, { options: { ...system.options, [name]: target.value } });
  const [field, values] = [{ name, value: system.options[name] ?? "" }, type === "bool" ? ["true", "false"] : choices];
  const control = values.length
    ? select({ ...field, onchange: set }, [["", String(usual ?? "")], ...values.filter((one) => one !== String(usual)).map((one) => [one, one])])
    : h("input", { ...field, type: "text", placeholder: usual, autocomplete: "off", oninput: (event) => (set(event), awaitKeys(PAUSE)) });
  return h("label", { key: name }, h("strong", {}, name.replaceAll("_", " ")), control, h("small", {}, help));
}

// A line of a system, with the words shaded in which it differs from the `others`.
const paragraphView = remembered((line, others) => {
  const { text, targetMarks, warnings } = placed(line, []);
  return h("div", {}, lineView(text, [...targetMarks, ...(others.length > 1 ? shading(text, rareAmong(others)) : [])]), warnings.map(warningView));
});

function systemView({ system, wanted, value, shown, pending, refusal }, answers, isAlone) {
  const { id, model, search } = system;
  const remove = () => revise({ systems: wished().filter((other) => other.id !== id) }).then(() => byId("add").focus());
  const models = choice().choices.model.map((name) => [name ?? "", modelLabel(name)]);
  const { searches } = offer();
  const options = [...searches.find(({ name }) => name === search).options, SEED].map((option) => optionView(system, option));
  const others = (n) => (value ? answers.map(({ lines }) => lines[n].translation) : []);
  const onkeydown = (event) => stepLight(event.currentTarget, event.key) && event.preventDefault();
  const prose = { class: pending ? "prose stale" : "prose", role: "group", "aria-label": "Translation", translate: "no", onkeydown };
  const chooseModel = ({ target }) => change(id, { model: target.value || null });
  const chooseSearch = ({ target }) => change(id, { search: target.value, options: { seed: system.options.seed ?? "" } });
  return h(
    "section",
    { key: id, class: "system" },
    h(
      "div",
      { class: "choice" },
      select({ "aria-label": "Model", value: model ?? "", onchange: chooseModel }, models),
      select({ "aria-label": "Search", value: search, onchange: chooseSearch }, searches.map(({ name }) => [name, name])),
      !isAlone && closer("Remove", remove),
    ),
    h(
      "div",
      { class: "facts" },
      h("p", { class: "time quiet" }, value ? duration(value.seconds) : pending && "Translating…"),
      h("details", {}, h("summary", {}, "Options"), options),
    ),
    h(
      "div",
      { ...prose, ...writing(shown?.to), tabindex: shown && 0 },
      failure(refusal, () => renew(wanted)) ?? shown?.lines.map((line, n) => paragraphView(line, others(n))),
    ),
    !model && shown?.model && h("p", { class: "quiet" }, `by ${shown.models.join(" and ")}`),
  );
}

async function add() {
  const { all } = suggestions();
  const unused = all.find((one) => !systems().some(({ model, search }) => model === one.model && search === one.search));
  await update({ systems: [...wished(), { ...(unused ?? all[0]), id: Math.max(-1, ...wished().map(({ id }) => id)) + 1 }] });
  byId("systems").lastChild.querySelector("select").focus();
}

export const resultView = () => null;

export function belowView({ all }) {
  const answers = all.map(({ value }) => value).filter(Boolean);
  const legend = ": a word that at most half of them wrote. They run one after another, without the memory, and each time is the server's. A document goes to the first.";
  return h(
    "div",
    { id: "side-by-side" },
    h("div", { id: "systems" }, all.map((one) => systemView(one, answers, all.length === 1))),
    h(
      "div",
      { class: "bar start" },
      h("button", { id: "add", disabled: all.length >= MOST, onclick: add }, "Add another"),
      h("button", { id: "again", onclick: () => all.forEach(({ wanted }) => wanted && renew(wanted)) }, "Run again"),
      h("p", { class: "quiet" }, h("span", { class: "differs" }, "Shaded"), legend),
    ),
  );
}
