// The choice of languages and of a model, among those that the server offers.

import { kept } from "./kept.js";
import { byId, html, show } from "./shared/dom.js";

const AUTO = "auto";
const [from, to, model] = ["from", "to", "model"].map(byId);
const last = kept("localStorage", "languages");
let offer = null;
let detected = null;

const language = (code) => offer.languages.find((each) => each.code === code);
const nameOf = (code) => language(code)?.name ?? code;
const sources = () => offer.languages.filter((each) => each.targets.length).map((each) => each.code);
const targetsOf = (code) => [...new Set((code === AUTO ? sources() : [code]).flatMap((each) => language(each)?.targets ?? []))];
const source = () => (from.value === AUTO ? detected : from.value);
const canSwap = () => targetsOf(to.value).includes(source());

// The attributes of an element that holds text in a language. An unknown one takes its direction from the text.
export const writing = (code) => ({ lang: code ?? "", dir: language(code) ? (language(code).rtl ? "rtl" : "ltr") : "auto" });

// The fields of a request that the user has chosen.
export const asked = () => ({ from: from.value || null, to: to.value || null, model: model.value || null });

// The names of the models that know the chosen languages.
export function fittingModels() {
  const knows = (codes, code) => !code || code === AUTO || codes.includes(code);
  return offer.models.filter((each) => knows(each.sources, from.value) && knows(each.targets, to.value)).map((each) => each.name);
}

// Fills a select with [value, label] pairs, and chooses the first of the `wanted` values that is among them.
export function list(select, options, ...wanted) {
  show(select, options.map(([value, label]) => html("option", { value }, label)));
  select.value = wanted.find((each) => options.some(([value]) => value === each)) ?? options[0]?.[0];
}

// Shows the language that the server took the text to be in. Null is none yet.
export function detect(code) {
  detected = from.value === AUTO ? code : null;
  const option = from.querySelector(`[value="${AUTO}"]`);
  if (option) show(option, detected ? `${nameOf(detected)} (detected)` : "Detect language");
  byId("swap").setAttribute("aria-disabled", !canSwap());
}

// Each argument lists values for one select, the most wanted first.
function choose(froms, tos, models) {
  const named = (codes) => codes.map((code) => [code, nameOf(code)]).sort((a, b) => a[1].localeCompare(b[1]));
  list(from, [...(sources().length > 1 ? [[AUTO, ""]] : []), ...named(sources())], ...froms);
  list(to, named(targetsOf(from.value)), ...tos);
  const fitting = fittingModels();
  // Which model reads a text of unknown language is for the server to say.
  list(model, [...(from.value === AUTO ? [["", "Any model"]] : []), ...fitting.map((name) => [name, name])], ...models);
  model.hidden = fitting.length < 2;
  if (model.hidden) model.value = "";
  detect(null);
  show(byId("no-swap"));
  last.set(asked());
}

// Calls `changed` after each choice. A swap is left to `swap`, which gets the function that turns the languages round.
export function startLanguages(given, changed, swap) {
  offer = given;
  const [before, usual] = [last.get() ?? {}, offer.defaults];
  choose([before.from, usual.from], [before.to, usual.to], [before.model]);
  byId("languages").hidden = !sources().length;
  let previous = asked();
  from.onchange = to.onchange = model.onchange = ({ target }) => {
    // To choose the target language as the source is to turn round, so the old source is the next best target.
    const keepsModel = target === model || from.value !== AUTO;
    choose([from.value], [to.value, previous.from, usual.to], keepsModel ? [model.value] : []);
    previous = asked();
    changed();
  };
  byId("swap").onclick = () => {
    if (!source()) return show(byId("no-swap"), "Type some text or choose its language first.");
    if (!canSwap()) return show(byId("no-swap"), `No model here translates ${nameOf(to.value)} into ${nameOf(source())}.`);
    swap(() => {
      choose([to.value], [source()], [model.value]);
      previous = asked();
    });
  };
}
