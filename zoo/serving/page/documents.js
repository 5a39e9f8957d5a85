// Documents that are dropped or picked: each is sent, followed until it is translated, and saved.
//
// A job's `stage` is "sending", "translating", "done", "failed" or "cancelled". Its id is made here and kept over a reload,
// so the page can always ask after it or cancel it. The server keeps nothing of a job once the page has its outcome.

import { Failure, call, pause, persistently, remove, save, unless } from "./api.js";
import { closer, h, select } from "./drawing.js";
import { AUTO, nameOf } from "./languages.js";
import { warningView } from "./marks.js";
import { failure, megabytes, reveal } from "./notices.js";
import { byId, counted } from "./shared/dom.js";
import { state, update } from "./state.js";
import { offer } from "./wants.js";

const ENCODINGS = [
  ["", "Choose how it was saved"],
  ["cp949", "Korean (CP949, EUC-KR)"],
  ["cp1252", "Western European (Windows-1252)"],
  ["cp1250", "Central European (Windows-1250)"],
  ["cp1251", "Cyrillic (Windows-1251)"],
  ["cp1256", "Arabic (Windows-1256)"],
  ["cp932", "Japanese (Shift JIS)"],
  ["gb18030", "Simplified Chinese (GB 18030)"],
  ["big5", "Traditional Chinese (Big5)"],
];
const UNREADABLE = "It cannot be read. If it is a folder, drop the files in it. If it has changed, drop it again.";
const LOST = "The server no longer has it, or never got all of it.";
const GRACE = 15; // Seconds that a reload may take.
const controllers = new Map(); // By a job's id.
let queue = Promise.resolve(); // Files go one at a time, so that a dropped dozen does not fill the server's queue.
let requestOnScreen = null;

const newId = () => Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("").toUpperCase();
const isUnfinished = ({ stage }) => stage === "sending" || stage === "translating";
const isDoubtful = ({ warnings }) => warnings.some(({ kind }) => kind === "unchanged" || kind === "language");
const change = (id, fields) => update({ jobs: state.jobs.map((job) => (job.id === id ? { ...job, ...fields } : job)) });
const drop = (id) => update({ jobs: state.jobs.filter((job) => job.id !== id) });

// Whether an upload is unanswered, as it is while its model is fetched.
export const isSending = () => state.jobs.some(({ stage }) => stage === "sending");

async function send({ id, file, request }, signal) {
  await call("documents/check", { json: { name: file.name, size: file.size }, signal });
  const content = await file.arrayBuffer().catch(() => Promise.reject(new Failure(UNREADABLE, 422)));
  const body = new FormData();
  for (const [name, value] of Object.entries({ ...request, id })) {
    if (value != null) body.append(name, typeof value === "object" ? JSON.stringify(value) : value);
  }
  body.append("file", new Blob([content]), file.name);
  await call("documents", { method: "POST", body, signal }).catch(unless(409)); // It did arrive, and the answer was lost.
}

async function follow(job, signal) {
  const [{ id }, path] = [job, `documents/${job.id}`];
  const ask = async (attempt) => {
    const answer = await persistently(attempt, (error) => change(id, { error }), signal);
    signal.throwIfAborted();
    return answer;
  };
  try {
    if (job.file) await ask(() => send(job, signal));
    let status;
    for (let wait = 100; ; wait = Math.min(wait * 1.5, 1000)) {
      status = await ask(() => call(path, { signal }));
      change(id, { stage: "translating", progress: status.progress, error: null });
      if (status.status !== "translating") break;
      await pause(wait, signal);
    }
    if (status.error) throw new Failure(status.error, 500);
    const blob = await ask(() => call(`${path}/result`, { as: "blob", signal }));
    change(id, { stage: "done", status, blob, error: null });
    if (!isDoubtful(status)) save(status.name, blob);
  } catch (error) {
    if (signal.aborted) return;
    change(id, { stage: "failed", error: error.status === 404 ? new Failure(job.file ? LOST : `${LOST} Drop it again.`, 404) : error });
  }
  remove(path).catch(() => null); // Failing that, it is deleted when its time is up.
}

function enqueue(job) {
  const controller = new AbortController();
  controllers.set(job.id, controller);
  queue = queue.then(() => follow(job, controller.signal)).finally(() => controllers.delete(job.id));
}

// Starts a job with what is on screen now, at the end of the list or in the place of an `old` one.
function add(file, old, encoding) {
  const job = { id: newId(), row: old?.row ?? newId(), name: file.name, file, request: { ...requestOnScreen(), encoding }, stage: "sending" };
  update({ jobs: old ? state.jobs.map((other) => (other.id === old.id ? job : other)) : [...state.jobs, job] });
  enqueue(job);
}

// A cancelled job stays in the state, unseen, until the server has heard of it.
function cancel({ id }) {
  controllers.get(id)?.abort();
  change(id, { stage: "cancelled" });
  persistently(() => remove(`documents/${id}`), () => null).catch(() => null).then(() => drop(id));
}

function failureView(job) {
  const { error, file, id, encoding = "", request } = job;
  if (error?.reason !== "encoding") {
    return failure(error, file && !["size", "format"].includes(error?.reason) && (() => add(file, job, request.encoding)), { created: reveal });
  }
  const controls = [
    select({ "aria-label": "Encoding", value: encoding, onchange: ({ target }) => change(id, { encoding: target.value }) }, ENCODINGS),
    h("button", { disabled: !encoding, onclick: () => add(file, job, encoding) }, "Try again"),
  ];
  const unread = new Failure(`It is not saved as ${request.encoding ?? "UTF-8"}. Say how it was saved.`, 400);
  return failure(unread, null, { controls, created: reveal });
}

// The warnings about a whole file stand open, and those about places in it are folded away.
function warningsView({ warnings }) {
  const [placed, whole] = [warnings.filter(({ line }) => line), warnings.filter(({ line }) => !line)];
  const more = whole.some(({ kind }) => kind === "more");
  const summary = h("summary", {}, `${more ? "The first " : ""}${counted(placed.length, "thing")} to check`);
  const doubts = whole.map(({ message }) => h("p", { class: "doubt", role: "alert", created: reveal }, message));
  return [doubts, placed.length > 0 && h("details", {}, summary, h("div", { class: "warnings" }, placed.map(warningView)))];
}

function jobView(job) {
  const { row, stage, name, request, progress, status, blob } = job;
  const onclose = () => (isUnfinished(job) ? cancel(job) : drop(job.id), byId("pick").focus({ preventScroll: true }));
  const doubted = status && isDoubtful(status);
  const download = { key: "download", class: !doubted && "primary", onclick: () => save(status.name, blob) };
  const from = request.from === AUTO ? "Detected language" : nameOf(request.from);
  const facts = [request.to && `${from} → ${nameOf(request.to)}`, request.model, request.search].filter(Boolean).join(" · ");
  return h(
    "li",
    { key: row, "aria-live": "polite", created: reveal },
    h(
      "div",
      { class: "bar" },
      h("p", {}, h("strong", {}, h("bdi", {}, status?.name ?? name)), h("span", { class: "quiet" }, facts)),
      isUnfinished(job) && h("progress", { key: !progress, "aria-label": "Progress", value: progress || undefined }),
      stage === "done" && h("button", download, doubted ? "Download anyway" : "Download"),
      closer(isUnfinished(job) ? "Cancel" : "Remove", onclose),
    ),
    failureView(job),
    stage === "done" && warningsView(status),
  );
}

export function documentsView() {
  const jobs = state.jobs.filter(({ stage }) => stage !== "cancelled");
  return h("section", { id: "documents", hidden: !jobs.length }, h("h2", {}, "Documents"), h("ul", { id: "jobs" }, jobs.map(jobView)));
}

export function pickerView() {
  const onchange = ({ target }) => {
    for (const file of target.files) add(file);
    target.value = ""; // Or the same file could not be picked again.
  };
  return [
    h("button", { id: "pick", onclick: () => byId("file").click() }, "Translate a document…"),
    h("input", { id: "file", type: "file", multiple: true, hidden: true, accept: offer().formats.join(), onchange }),
  ];
}

export function formatsView() {
  const kinds = `Word, PowerPoint, Excel, EPUB, subtitles and more, up to ${megabytes(offer().limits.max_file)}`;
  return h("details", { id: "formats" }, h("summary", {}, kinds), offer().formats.toSorted().join(" "));
}

export const droppingView = () => h("div", { id: "dropping", hidden: !state.dragging }, h("p", {}, "Drop it to have it translated"));

// Takes up the jobs from before a reload, whose files are gone, and listens for new ones. `request` gives a job's fields.
export function startDocuments(request) {
  requestOnScreen = request;
  const left = state.jobs.filter((job) => isUnfinished(job) || job.stage === "cancelled");
  update({ jobs: left.map((job) => ({ ...job, file: null, error: null })) });
  for (const job of state.jobs) isUnfinished(job) ? enqueue(job) : cancel(job);

  // Text that is dragged is left to the browser.
  const onDrag = (name, depth) =>
    addEventListener(name, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      update({ dragging: offer() ? depth(state.dragging) : 0 });
      if (name === "drop" && offer()) for (const file of event.dataTransfer.files) add(file);
    });
  onDrag("dragenter", (depth) => depth + 1);
  onDrag("dragover", (depth) => depth || 1);
  onDrag("dragleave", (depth) => Math.max(depth - 1, 0));
  onDrag("drop", () => 0);
  addEventListener("beforeunload", (event) => state.jobs.some(isUnfinished) && event.preventDefault());
  // If this is no reload, nobody asks after them again, and the server stops.
  addEventListener("pagehide", () => {
    for (const { id } of state.jobs.filter(isUnfinished)) call(`documents/${id}?after=${GRACE}`, { method: "DELETE", keepalive: true }).catch(() => null);
  });
}
