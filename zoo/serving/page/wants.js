// What the state wants of the server. After each update, `pursue` starts the requests that are missing, and aborts those
// that are no longer wanted. An answer is stored with the request that it answers, so none is ever taken for another's.

import { call, persistently } from "./api.js";
import { state, update } from "./state.js";

const running = new Map(); // By name: the {key, controller} of the request that is under way.

// A want: `load(signal)` gets the answer to `request`, which may be any JSON. There is one at a time of each name.
export const want = (name, request, load) => ({ name, key: JSON.stringify([request, state.revision]), load });

// What there is for a want: its `value` or its `refusal`, or else it is `pending`. Meanwhile there may be the `last`
// value of that name, and an `error` that is worth showing.
export function answerTo(wanted) {
  if (!wanted) return {};
  const { key, value: last, failed, error } = state.answers[wanted.name] ?? {};
  if (key === wanted.key) return { value: last, last };
  if (failed === wanted.key && !error.passing) return { refusal: error, error };
  const outdated = error && !error.passing; // A refusal took it off the screen, and it is not to come back.
  return { pending: true, last: outdated ? undefined : last, error: error?.passing || state.typing ? error : null };
}

function store(name, fields, change) {
  update({ answers: { ...state.answers, [name]: { ...state.answers[name], ...fields } }, ...change });
}

// Has a want asked for again.
export const renew = ({ name }) => store(name, { key: null, failed: null, error: null });

export function pursue(wants) {
  const wanted = new Map(wants.filter((one) => answerTo(one).pending).map((one) => [one.name, one]));
  for (const [name, { key, controller }] of running) {
    // While the user types, the answer for a slightly older text is still worth having.
    if (wanted.has(name) && (state.typing || wanted.get(name).key === key)) continue;
    controller.abort();
    running.delete(name);
  }
  for (const one of wanted.values()) if (!running.has(one.name) && !state.typing) obtain(one);
}

async function obtain({ name, key, load }) {
  const controller = new AbortController();
  running.set(name, { key, controller });
  let failure = null;
  const report = (error) => {
    // The server may have been started anew, with other models. So a failure has its offer fetched again.
    store(name, { failed: key, error }, failure || name === "offer" ? {} : { failures: state.failures + 1 });
    failure = error;
  };
  try {
    const value = await persistently(() => load(controller.signal), report, controller.signal);
    controller.signal.throwIfAborted();
    const wasAway = failure && failure.status !== 429;
    store(name, { key, value, failed: null, error: null }, wasAway ? { revision: state.revision + 1 } : {});
  } catch (error) {
    if (controller.signal.aborted) return;
    if (error.status === undefined) reportError(error);
    report(error);
  }
  running.delete(name);
}

// All that a request can choose from: the answer of GET /api/models. It grows when a model has been downloaded.
export const offer = () => state.answers.offer?.value;

export function offerWanted() {
  const used = Object.values(state.answers).flatMap(({ value }) => (offer()?.auto && value?.lines && value.models) || []);
  return want("offer", [state.failures, [...new Set(used)]], (signal) => call("models", { signal }));
}
