// The user's own wordings. One that was chosen stays in this tab. One that was typed is a correction, and goes into the
// memory that the server has for this key, whose entries are listed here.

import { call, persistently, remove, save, unless } from "./api.js";
import { closer, h } from "./drawing.js";
import { nameOf, writing } from "./languages.js";
import { failure } from "./notices.js";
import { byId, counted, figure } from "./shared/dom.js";
import { revise, state, update } from "./state.js";
import { answerTo, offer, want } from "./wants.js";

const [MOST_WORDINGS, MOST_LISTED] = [500, 1000];
let queue = Promise.resolve(); // Changes reach the server in their order, also after it was away.

const wordingsBut = (isDropped) => Object.fromEntries(Object.entries(state.wordings).filter(([id]) => !isDropped(id)).slice(-MOST_WORDINGS));

// Gives a sentence a wording, or with null the server's again.
export const reword = (id, wording) => revise({ wordings: { ...wordingsBut((other) => other === id), ...(wording && { [id]: wording }) } });

// Does some `work` with the server. If it fails, the page says so under a `title`.
function perform(title, work) {
  const retry = () => perform(title, work);
  const report = (error) => update({ trouble: { title, error, retry } });
  update({ trouble: state.trouble?.error.passing ? state.trouble : null });
  queue = queue.then(() => persistently(work, report)).then(() => state.trouble?.retry === retry && update({ trouble: null }), report);
}

// Stores a correction. Until the server answers with it, it shows as the sentence's wording.
export function correct(id, { from, to, source }, text) {
  const sentence = JSON.stringify([from, to, source]).slice(0, -1); // How its ids begin.
  const wording = { text };
  revise({ wordings: { ...wordingsBut((other) => other.startsWith(sentence)), [id]: wording } });
  perform("The correction is not saved.", async () => {
    await call("memory", { json: { from, to, source, target: text } });
    const revision = state.revision + 1;
    update({ revision, wordings: { ...state.wordings, ...(state.wordings[id] === wording && { [id]: { text, until: revision } }) } });
  });
}

// Deletes an entry, or with none all of them.
export function forget(entry) {
  perform("Nothing is deleted.", async () => {
    await remove(entry ? `memory/${entry.id}` : "memory");
    update({ revision: state.revision + 1, clearing: false });
  });
}

// The {count, entries} that fit a filter. A caller who has no key, on a server that allows that, has none.
export function entriesWanted(name, filter) {
  return want(name, filter, (signal) => call(`memory?${new URLSearchParams(filter)}`, { signal }).catch(unless(401)));
}

export const memoryWanted = () => entriesWanted("memory", { limit: state.listed });

export function troubleView() {
  const { title, error, retry } = state.trouble ?? {};
  return failure(error, retry, { title, controls: !error?.passing && closer("Dismiss", () => update({ trouble: null })) });
}

function entryView(entry) {
  const onclick = () => (forget(entry), byId("corrections").focus());
  return h(
    "li",
    { key: entry.id },
    h("span", { class: "quiet" }, `${nameOf(entry.from)} → ${nameOf(entry.to)}`),
    h("p", { ...writing(entry.from), translate: "no" }, entry.source),
    h("p", { ...writing(entry.to), translate: "no" }, entry.target),
    closer("Delete this correction", onclick),
  );
}

export function memoryView() {
  const { count, entries } = answerTo(memoryWanted()).last ?? {};
  if (!count) return null;
  const button = (label, onclick, attributes) => h("button", { key: label, onclick, ...attributes }, label);
  const download = () => perform("The memory is not downloaded.", async () => save("memory.tmx", await call("memory.tmx", { as: "blob" })));
  const controls = state.clearing
    ? [
        button(`Delete ${counted(count, "correction")} for good`, () => forget(null), { class: "danger" }),
        button("Keep them", () => update({ clearing: false }).then(() => byId("corrections").focus()), { created: (keep) => keep.focus() }),
      ]
    : [button("Download as TMX", download), button("Delete all", () => update({ clearing: true }))];
  const lifetime = offer().memory.kept ? "The server keeps them." : "They last until the server stops. Download them to keep them.";
  const more = state.listed < MOST_LISTED ? button("Show more", () => update({ listed: Math.min(state.listed * 5, MOST_LISTED) })) : null;
  const rest = count > entries.length && h("div", { class: "bar start" }, h("p", { class: "quiet" }, `The newest ${figure(entries.length)}.`), more);
  const summary = h("summary", { id: "corrections" }, h("h2", {}, "Your memory"), ` ${counted(count, "correction")}`);
  const bar = h("div", { class: "bar start" }, controls, h("p", { class: "quiet" }, lifetime));
  return h("section", { id: "memory" }, h("details", {}, summary, bar, h("ul", { id: "entries" }, entries.map(entryView)), rest));
}
