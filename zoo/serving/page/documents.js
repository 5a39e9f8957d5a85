// Documents that are dropped or picked: each is sent, followed until it is translated, and saved.

import { Failure, call, pause, told } from "./api.js";
import { asked, list } from "./languages.js";
import { warning } from "./marks.js";
import { byId, counted, figure, fill, html, show } from "./shared/dom.js";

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
let largest = 0;
let unfinished = 0;
let queue = Promise.resolve(); // Files go one at a time, so that a dropped dozen does not fill the server's queue.

const megabytes = (bytes) => `${Number((bytes / 1e6).toPrecision(3))} MB`;

// A file's final status and its translation. The server keeps nothing of it afterwards, however this ends.
async function translated(file, request, signal, report) {
  if (file.size > largest) {
    throw new Failure(`It has ${megabytes(file.size)}, and the server takes ${megabytes(largest)}. Split it.`, true);
  }
  const content = await file.arrayBuffer().catch(() => {
    throw new Failure("It cannot be read. If it is a folder, drop the files in it. If it has changed, drop it again.", true);
  });
  const body = new FormData();
  for (const [name, value] of Object.entries(request)) if (value) body.append(name, value);
  body.append("file", new Blob([content]), file.name);
  let status = await call("documents", { method: "POST", body, signal });
  const path = `documents/${status.id}`;
  try {
    for (let wait = 100; status.status === "translating"; wait = Math.min(wait * 1.5, 1000)) {
      report(status.progress);
      await pause(wait);
      status = await call(path, { signal });
    }
    if (status.error) throw new Failure(status.error);
    return [status, await call(`${path}/result`, { as: "blob", signal })];
  } finally {
    call(path, { method: "DELETE", as: "blob" }).catch(() => null); // Failing that, it is deleted when its time is up.
  }
}

function add(file) {
  const [row, controller] = [html("li", { "aria-live": "polite" }), new AbortController()];
  let [request, address] = [asked(), null];
  const remove = () => {
    controller.abort();
    URL.revokeObjectURL(address);
    row.remove();
    byId("documents").hidden = !byId("jobs").children.length;
    byId("pick").focus({ preventScroll: true });
  };
  const close = html("button", { class: "close", onclick: remove }, "✕");
  const say = (name, beside, below, closing = "Remove") => {
    fill(close, { "aria-label": closing, title: closing }, []);
    show(row, html("div", { class: "bar" }, html("strong", {}, html("bdi", {}, name)), beside, close), below);
  };

  function finish({ name, warnings }, blob) {
    // Without a type, the browser will never show the file as a page of this site.
    address = URL.createObjectURL(new Blob([blob], { type: "application/octet-stream" }));
    const save = () => html("a", { href: address, download: name }).click();
    const notes = warnings.map(({ line, message }) => warning(`Line ${figure(line)}: ${message}`));
    const check = notes.length > 0 && html("details", {}, html("summary", {}, `${counted(notes.length, "thing")} to check`), notes);
    say(name, html("button", { class: "primary", onclick: save }, "Download"), check);
    save();
  }

  function fail(error) {
    if (!error.final || !/\bencoding\b/.test(error.message)) return say(file.name, null, told(error, start));
    const select = html("select", { "aria-label": "Encoding", onchange: () => (again.disabled = !select.value) });
    const again = html("button", { disabled: "", onclick: () => start(select.value) }, "Try again");
    list(select, ENCODINGS);
    const failure = told(new Failure(`It is not saved as ${request.encoding ?? "UTF-8"}. Say how it was saved.`, true));
    failure.append(select, again);
    say(file.name, null, failure);
  }

  function start(encoding = request.encoding) {
    request = { ...request, encoding };
    const bar = html("progress", { "aria-label": "Progress" });
    say(file.name, bar, null, "Cancel");
    unfinished++;
    queue = queue
      .then(() => translated(file, request, controller.signal, (share) => share && (bar.value = share)))
      .then((result) => finish(...result), fail)
      .finally(() => unfinished--);
  }

  byId("documents").hidden = false;
  byId("jobs").append(row);
  start();
  row.scrollIntoView({ block: "nearest" });
}

export function startDocuments({ formats, limits }) {
  largest = limits.max_file;
  show(byId("formats"), `Documents of up to ${megabytes(largest)}: ${formats.join(" ")}`);
  byId("file").accept = formats.join();
  byId("pick").onclick = () => byId("file").click();
  byId("file").onchange = ({ target }) => {
    [...target.files].forEach(add);
    target.value = ""; // Or the same file could not be picked again.
  };
  let depth = 0; // Of the elements that a drag is inside. Text that is dragged is left to the browser.
  const onDrag = (name, action) =>
    addEventListener(name, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      action(event);
      byId("dropping").hidden = depth < 1;
    });
  onDrag("dragenter", () => depth++);
  onDrag("dragover", () => (depth ||= 1));
  onDrag("dragleave", () => (depth = Math.max(depth - 1, 0)));
  onDrag("drop", ({ dataTransfer }) => {
    depth = 0;
    [...dataTransfer.files].forEach(add);
  });
  addEventListener("beforeunload", (event) => unfinished && event.preventDefault());
}
