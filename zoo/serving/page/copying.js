// Copying a translation, by the button or by Ctrl+C. Either gives its lines as they are, with none of the page's notes.

import { h } from "./drawing.js";
import { byId } from "./shared/dom.js";
import { state, update } from "./state.js";

const paneOf = (node) => (node?.closest ? node : node?.parentElement)?.closest("#translation, .system .prose");

// The selected text of the lines of a translation. Empty if the selection is of something else.
function selected() {
  const selection = getSelection();
  if (selection.isCollapsed || document.activeElement.matches("textarea, input, #correction")) return "";
  // Firefox breaks a selection into several ranges, round what cannot be selected.
  const [first, last, whole] = [selection.getRangeAt(0), selection.getRangeAt(selection.rangeCount - 1), new Range()];
  whole.setStart(first.startContainer, first.startOffset);
  whole.setEnd(last.endContainer, last.endOffset);
  const pane = paneOf(whole.startContainer) ?? paneOf(whole.endContainer);
  const lines = [...(pane?.querySelectorAll(".line") ?? [])].filter((line) => whole.intersectsNode(line));
  const part = (line) => {
    const range = whole.cloneRange();
    if (!line.contains(whole.startContainer)) range.setStart(line, 0);
    if (!line.contains(whole.endContainer)) range.setEnd(line, line.childNodes.length);
    return range.toString();
  };
  return lines.map(part).join("\n");
}

addEventListener("copy", (event) => {
  const text = selected();
  if (!text) return;
  event.clipboardData.setData("text/plain", text);
  event.preventDefault();
});

// In a translation, Ctrl+A selects that alone.
addEventListener("keydown", (event) => {
  const pane = !event.target.isContentEditable && paneOf(event.target);
  if (!pane || !(event.ctrlKey || event.metaKey) || event.keyCode !== 65) return; // `key` is ㅁ on a Korean keyboard.
  event.preventDefault();
  getSelection().selectAllChildren(pane);
});

async function copy(text) {
  let copied = true;
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    // Browsers give `navigator.clipboard` only to HTTPS and to this machine, and an office's server is often neither.
    byId("copy").focus();
    getSelection().selectAllChildren(byId("translation"));
    if ((copied = document.execCommand("copy"))) getSelection().removeAllRanges();
  }
  update({ copied });
  setTimeout(() => update({ copied: null }), copied ? 1500 : 6000);
}

// `text` is a function that gives the translation, if it is that of the present text.
export const copyButton = (text) =>
  h("button", { id: "copy", "aria-live": "polite", disabled: !text(), onclick: () => copy(text()) }, state.copied ? "Copied" : "Copy");
