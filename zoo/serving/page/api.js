// Calling the server: its API key, waiting while it is busy, and failures in words that say what to do.

import { kept } from "./kept.js";
import { byId, html, show } from "./shared/dom.js";

const PATIENCE = 3; // How often to ask again of a busy server.
const ADVICE = {
  413: "That is more than the server takes at once. Send it in smaller parts.",
  429: "The server is busy. Wait a moment, and try again.",
  other: "The server is not answering properly. Try again, and tell whoever runs it if that does not help.",
  unreached: "The server cannot be reached. Check your connection, and that it is still running.",
};

const keptKey = kept("sessionStorage", "key");
let key = keptKey.get();
let unlocking = null;

// Its message is for the user. It is `final` if the same request would fail again.
export class Failure extends Error {
  constructor(message, final = false) {
    super(message);
    this.final = final;
  }
}

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

// Asks for a key, and resolves when one is given. All requests that need it wait for the same answer.
function unlocked(why) {
  unlocking ??= new Promise((resolve) => {
    show(byId("why-key"), why);
    byId("unlock").hidden = false;
    byId("key").select();
    byId("unlock").onsubmit = (event) => {
      event.preventDefault();
      keptKey.set((key = byId("key").value.trim()));
      byId("unlock").hidden = true;
      resolve((unlocking = null));
    };
  });
  return unlocking;
}

// The body of the answer to a request for api/`path`, as "json" or "blob". It throws a Failure, unless it is aborted.
export async function call(path, { as = "json", headers, ...request } = {}) {
  const unreached = (error) => {
    request.signal?.throwIfAborted();
    throw new Failure(error instanceof SyntaxError ? ADVICE.other : ADVICE.unreached);
  };
  for (let waits = 0; ; ) {
    const signed = { ...headers, ...(key && { Authorization: `Bearer ${key}` }) };
    const response = await fetch(`api/${path}`, { ...request, headers: signed }).catch(unreached);
    if (response.ok) return response[as]().catch(unreached);
    const { status } = response;
    const said = (await response.json().catch(() => null))?.error; // A proxy's answer has none.
    request.signal?.throwIfAborted();
    if (status === 401 && said) await unlocked(said);
    else if (status === 429 && waits++ < PATIENCE) await pause(500 * waits);
    else if (status === 429) throw new Failure(ADVICE[status]);
    else throw new Failure(said ?? ADVICE[status] ?? ADVICE.other, [400, 413, 422].includes(status));
  }
}

// The server's answer for a plain text. `asked` has the request's other fields.
export const translate = (text, asked, signal) =>
  call("translate", {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ ...asked, text, markup: "none" }),
    signal,
  });

// An element that tells of an error, with a button for `retry` if that could help. Null for an aborted request.
export function told(error, retry) {
  if (error.name === "AbortError") return null;
  if (!(error instanceof Failure)) reportError(error);
  const message = error instanceof Failure ? error.message : "Something went wrong in this page. Load it again.";
  const onclick = () => {
    button.disabled = true;
    retry();
  };
  const button = !error.final && html("button", { onclick }, "Try again");
  return html("div", { class: "failure", role: "alert", lang: "en", dir: "ltr" }, html("p", {}, message), button);
}

// Each call of the function that this returns aborts the signal of the call before, and gives a new one.
// An aborted request never answers, so a slow answer cannot replace a newer one, and the server stops work on it.
export function newest() {
  let controller = null;
  return () => {
    controller?.abort();
    return (controller = new AbortController()).signal;
  };
}
