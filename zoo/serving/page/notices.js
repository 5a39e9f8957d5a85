// What the page says of itself: failures, the request for a key, and how far the server is with fetching a model.

import { call, pause, wake } from "./api.js";
import { ENGLISH, h } from "./drawing.js";
import { nameOf } from "./languages.js";
import { figure } from "./shared/dom.js";
import { state, update } from "./state.js";
import { offer, want } from "./wants.js";

const POLL = 500; // Milliseconds. A quicker answer is awaited in silence.

export const megabytes = (bytes) => `${Number((bytes / 1e6).toPrecision(3))} MB`;
export const reveal = (element) => element.scrollIntoView({ block: "nearest" });

// An error, with a button for `retry` if that could help, and any further `controls`.
export function failure(error, retry, { title, controls, created } = {}) {
  if (!error) return null;
  const message = error.status === undefined ? "Something went wrong in this page. Load it again." : error.message;
  const again = error.passing ? wake : ![413, 422].includes(error.status) && retry;
  return h(
    "div",
    { key: "failure", class: "failure", role: "alert", ...ENGLISH, created },
    h("p", {}, title && `${title} `, message, error.passing && " The page keeps trying."),
    again && h("button", { key: "again", onclick: () => again() }, "Try again"),
    controls,
  );
}

export function unlockView() {
  const onsubmit = (event) => {
    event.preventDefault();
    update({ key: event.target.elements.key.value.trim(), locked: null, revision: state.revision + 1 }).then(wake);
  };
  const field = { id: "key", type: "password", required: true, placeholder: "API key", "aria-label": "API key" };
  const rule = { pattern: "\\s*[!-~]+\\s*", title: "Latin letters, digits and signs, with no spaces" };
  const controls = [
    h("input", { type: "text", value: "nmt-zoo", autocomplete: "username", hidden: true }), // For password managers.
    h("input", { ...field, ...rule, autocomplete: "current-password", created: (input) => input.focus() }),
    h("button", { class: "primary" }, "Go on"),
  ];
  const why = h("p", { id: "why-key", role: "alert" }, state.locked);
  return state.locked && h("form", { id: "unlock", onsubmit }, h("section", {}, why, h("div", { class: "bar start" }, controls)));
}

// Wanted while a request waits for its answer. It keeps `state.waiting` up to date, and never ends by itself.
export const waitingWanted = () =>
  want("waiting", null, async (signal) => {
    signal.onabort = () => update({ waiting: null });
    for (const started = performance.now(); ; ) {
      await pause(POLL, signal);
      const answer = offer().auto && (await call("loading", { signal }).catch(() => null));
      signal.throwIfAborted();
      update({ waiting: { seconds: (performance.now() - started) / 1000, loading: answer?.loading ?? [] } });
    }
  });

// A model that the server is fetching. One that is only being read from its disk has no languages.
export function loadingView({ from, to, model, stage, done, total }) {
  const downloads = stage === "downloading";
  const what = `${downloads ? "Downloading" : "Loading"} ${model ?? "a model"}${from ? ` for ${nameOf(from)} into ${nameOf(to)}` : ""}…`;
  const amount = downloads && done > 0 && (total ? `${figure(done / 1e6)} of ${megabytes(total)}` : megabytes(done));
  const share = downloads && total ? { key: "share", value: Math.min(done / total, 1) } : {};
  return h(
    "div",
    { key: `${from} ${to}`, class: "loading" },
    h("p", { role: "status" }, what),
    h("progress", { "aria-label": "The model's download", ...share }),
    amount && h("span", { class: "quiet" }, amount),
  );
}
