// Calling the server: the API key, failures in words that say what to do, and asking again until it is back.

import { state, update } from "./state.js";

const UNREACHED = "The server cannot be reached. Check your connection, and that it is still running.";
const IMPROPER = "The server is not answering properly. If that lasts, tell whoever runs it.";
const ADVICE = { 413: "That is more than the server takes at once.", 429: "The server is busy." }; // A proxy gives none.
const PASSING = [0, 401, 408, 429, 502, 503, 504];
const LONGEST_PAUSE = 3000;
const alarm = new EventTarget();

// A request's failure. Its message is for the user, and its `status` is 0 if no answer came. It has the other fields
// of the server's refusal too, such as `reason`.
export class Failure extends Error {
  constructor(message, status, fields = {}) {
    super(message);
    Object.assign(this, fields, { status, passing: PASSING.includes(status) });
  }
}

// The body of the answer to a request for api/`path`, as "json" or "blob". It throws a Failure, unless it is aborted.
export async function call(path, { as = "json", json, ...request } = {}) {
  const unreached = (error) => {
    request.signal?.throwIfAborted();
    throw new Failure(error instanceof SyntaxError ? IMPROPER : UNREACHED, 0);
  };
  const headers = { ...(state.key && { Authorization: `Bearer ${state.key}` }), ...(json && { "Content-Type": "application/json" }) };
  const posting = json && { method: "POST", body: JSON.stringify(json) };
  const response = await fetch(`api/${path}`, { cache: "no-store", ...posting, ...request, headers }).catch(unreached);
  if (response.ok) return response[response.status === 204 ? "text" : as]().catch(unreached);
  const { error, ...fields } = (await response.json().catch(() => null)) ?? {};
  request.signal?.throwIfAborted();
  throw new Failure(error ?? ADVICE[response.status] ?? IMPROPER, response.status, fields);
}

// Deletes something, unless it is gone already.
export const remove = (path) => call(path, { method: "DELETE" }).catch(unless(404));

// A handler of errors that gives null for these statuses.
export const unless = (...statuses) => (error) => (statuses.includes(error.status) ? null : Promise.reject(error));

// The server's answer for a plain text. `asked` has the request's other fields.
export const translate = (text, asked, signal) => call("translate", { json: { ...asked, text, markup: "none" }, signal });

// Resolves after some milliseconds, or at `wake`. It throws if the signal was aborted meanwhile.
export async function pause(milliseconds, signal) {
  await new Promise((resolve) => {
    const end = () => resolve(alarm.removeEventListener("wake", end));
    alarm.addEventListener("wake", end);
    if (milliseconds < Infinity) setTimeout(end, milliseconds);
  });
  signal?.throwIfAborted();
}

export const wake = () => alarm.dispatchEvent(new Event("wake"));
addEventListener("online", wake);

// The result of `attempt`, which is repeated for as long as it fails in a way that passes. `report` gets each such
// failure, but for a missing key, which the page asks for.
export async function persistently(attempt, report, signal) {
  for (let wait = 400; ; wait = Math.min(wait * 2, LONGEST_PAUSE)) {
    const key = state.key;
    try {
      return await attempt();
    } catch (error) {
      if (!error.passing) throw error;
      if (error.status !== 401) report(error);
      else if (key !== state.key) continue;
      else update({ locked: error.message });
      await pause(error.status === 401 ? Infinity : wait, signal);
    }
  }
}

// Has the browser save a file. Without a type, it is never shown as a page of this site.
export function save(name, blob) {
  const href = URL.createObjectURL(new Blob([blob], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
