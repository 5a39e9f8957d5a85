// The page. After each update of the state it asks the server for what is missing, and is drawn anew:
//
//     event ─ update ─ state ─┬─ wants ─ pursue ─ server ─ update
//                             └─ views ─ draw
//
// Every address is relative, so the page also works under a proxy's prefix.

import { documentsView, droppingView, formatsView, isSending, startDocuments } from "./documents.js";
import { draw, h } from "./drawing.js";
import { editorView } from "./editor.js";
import { AUTO, choice, languagesView } from "./languages.js";
import { memoryView, memoryWanted, troubleView } from "./memory.js";
import { failure, loadingView, unlockView, waitingWanted } from "./notices.js";
import { leave } from "./panel.js";
import { byId } from "./shared/dom.js";
import { start, state, update } from "./state.js";
import { advanceSwap, swapButton, swapNote } from "./swapping.js";
import * as systems from "./systems.js";
import * as translation from "./translation.js";
import { answerTo, offer, offerWanted, pursue, renew } from "./wants.js";

const LONG = 400; // Characters from which the type is smaller.

// A view has the `request` that it shows, the `outcome` of that, its `wants`, a `resultView` and a `belowView`.
const view = () => (state.comparing ? systems : translation);

function headerView() {
  const link = (href, label, current) => h("a", { href, "aria-current": current && "page" }, label);
  return h(
    "header",
    {},
    h("h1", {}, h("img", { src: "icon.svg", alt: "", width: 26, height: 26 }), "nmt-zoo"),
    h("nav", { "aria-label": "Views" }, link("#translate", "Translate", !state.comparing), link("#compare", "Side by side", state.comparing)),
  );
}

function mainView(outcome) {
  const { wanted, error, shown, lines } = outcome;
  const detected = choice().from === AUTO ? (shown ?? error)?.detected?.name : null;
  const kind = [state.comparing && "comparing", state.text.length > LONG && "long"].filter(Boolean).join(" ");
  return [
    h(
      "section",
      { id: "desk", class: kind, "aria-label": "Text" },
      languagesView(detected, swapButton(outcome)),
      swapNote(),
      editorView(lines),
      view().resultView(outcome),
    ),
    h(
      "div",
      { id: "notices" },
      h("div", { id: "failure" }, failure(error, [undefined, "download"].includes(error?.reason) && (() => renew(wanted)))),
      h("div", { id: "trouble" }, troubleView()),
      state.waiting?.loading.map(loadingView),
    ),
    view().belowView(outcome),
    documentsView(),
    memoryView(),
  ];
}

function follow() {
  const [offered, outcome] = [offerWanted(), offer() && view().outcome()];
  if (outcome && state.swapping) {
    advanceSwap(outcome);
    if (!state.swapping) return; // That was an update, which is followed in turn.
  }
  const waits = outcome && (outcome.pending || outcome.busy || isSending());
  pursue([offered, ...(outcome ? [...view().wants(outcome), memoryWanted(), waits && waitingWanted()] : [])]);
  const absent = () => h("div", { id: "trouble" }, failure(answerTo(offered).error, () => renew(offered)));
  draw(byId("page"), [
    headerView(),
    h("main", {}, unlockView(), outcome ? mainView(outcome) : absent()),
    h("footer", { class: "quiet" }, outcome && formatsView(), h("a", { href: "docs" }, "The API, for programs")),
    droppingView(),
  ]);
}

start(follow);
startDocuments(() => view().request());
addEventListener("hashchange", () => leave().then(() => update({ comparing: location.hash === "#compare", swapping: false })));
