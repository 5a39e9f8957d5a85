// The page's start: it asks what the server offers, and joins the text and the languages to the view that is on show.
// Every address is relative, so the page also works under a proxy's prefix.

import { call, told } from "./api.js";
import { startDocuments } from "./documents.js";
import * as editor from "./editor.js";
import { asked, startLanguages, writing } from "./languages.js";
import { startPointing } from "./marks.js";
import { byId, show } from "./shared/dom.js";
import * as systems from "./systems.js";
import * as translation from "./translation.js";

// A view can `run` on the text, `stop` that, `outdate` what it shows, and give its `current` translation.
let view = translation;
let beforeSwap = {};

function chooseView() {
  const comparing = location.hash === "#compare";
  view.stop();
  view = comparing ? systems : translation;
  byId("desk").classList.toggle("comparing", comparing);
  byId("result").hidden = byId("hint").hidden = comparing;
  byId("side-by-side").hidden = !comparing;
  for (const link of document.querySelectorAll("nav a")) {
    link.setAttribute("aria-current", (link.hash === "#compare") === comparing ? "page" : "false");
  }
  editor.mark([]);
}

function run() {
  editor.setWriting(writing(asked().from === "auto" ? null : asked().from));
  view.run();
}

// The translation becomes the text. To swap straight back brings back what was typed, and not a translation of it.
function swap(turnLanguages) {
  const [typed, written] = [editor.text(), view.current()];
  const next = typed === beforeSwap.next ? beforeSwap.typed : (written ?? typed);
  beforeSwap = { typed, next };
  turnLanguages();
  editor.setText(next);
}

async function start() {
  show(byId("trouble"));
  let offer;
  try {
    offer = await call("models");
  } catch (error) {
    return show(byId("trouble"), told(error, start));
  }
  byId("desk").hidden = false;
  startLanguages(offer, run, swap);
  systems.startSystems(offer);
  startDocuments(offer);
  startPointing();
  chooseView();
  editor.startEditor(offer.limits.max_text, () => view.outdate(), run);
  window.ononline = run;
  window.onhashchange = () => {
    chooseView();
    run();
  };
}

start();
