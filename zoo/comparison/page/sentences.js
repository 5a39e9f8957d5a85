// The sentences side by side: searching, sorting, and marking the words in which the systems differ.

const PAGE = 30;

const fold = (text) => text.normalize("NFC").toLowerCase();
const query = () => byId("query").value.normalize("NFC").trim().replace(/\s+/g, " ");
const hasMap = (line) => view.systems.some((system) => line in system.maps);

// From 0 for the same text to 1: the share of character triples that two translations do not have in common.
function wordingGap(line) {
  const triples = ({ lines }) => {
    const text = ` ${lines[line]} `;
    return new Set(Array.from({ length: text.length - 2 }, (_, start) => text.slice(start, start + 3)));
  };
  const gaps = pairsOf(view.systems.map(triples)).map(([first, second]) => {
    const shared = [...first].filter((triple) => second.has(triple)).length;
    return 1 - (2 * shared) / (first.size + second.size) || 0;
  });
  return gaps.reduce((sum, gap) => sum + gap, 0);
}

const chrfs = (line) => view.systems.map((system) => system.chrf[line]);
const lead = (system) => (line) => {
  const others = view.systems.filter((other) => other !== system).map((other) => other.chrf[line]);
  return system.chrf[line] - (others.length ? Math.max(...others) : 0);
};

// Each order is a name and a line's rank in it, the highest first.
const ORDERS = [
  ...(systems.length > 1
    ? [
        ["Scores differ most", (line) => Math.max(...chrfs(line)) - Math.min(...chrfs(line))],
        ["Wording differs most", wordingGap],
        ...systems.flatMap((system) => [
          [`${system.name} does worst`, (line) => -system.chrf[line]],
          [`${system.name} trails most`, (line) => -lead(system)(line)],
          [`${system.name} leads most`, lead(system)],
        ]),
      ]
    : []),
  ["In the test set's order", (line) => -line],
  ["Lowest scores", (line) => -Math.max(...chrfs(line))],
  ["Longest source", (line) => data.lengths.ofLine[line]],
];

// The text, with the matches of the search marked, and the words for which `differs` holds.
function marked(text, differs = () => false) {
  const pattern = query() && new RegExp(query().replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "giu");
  const found = new Uint8Array(text.length);
  if (pattern) for (const match of text.matchAll(pattern)) found.fill(1, match.index, match.index + match[0].length);
  let start = 0;
  return wordsOf(text).map((word) => {
    const runs = [...found.subarray(start, (start += word.length)).join("").matchAll(/0+|1+/g)];
    const parts = runs.map(({ 0: run, index }) => {
      const part = word.slice(index, index + run.length);
      return run[0] === "1" ? html("mark", {}, part) : part;
    });
    return differs(word) ? html("span", { class: "differs" }, parts) : parts;
  });
}

function article(line) {
  const open = view.opened.has(line);
  const differs = rareAmong(view.systems.map((system) => system.lines[line]));
  const toggle = () => {
    view.opened[open ? "delete" : "add"](line);
    const next = article(line);
    element.replaceWith(next);
    next.querySelector("button").focus();
    rememberView();
  };
  const head = html(
    "div",
    { class: "head" },
    html("span", { class: "quiet" }, `Line ${data.numbers[line]}`),
    sentence(sourceLanguage, marked(data.sources[line]), "source"),
    hasMap(line) && html("button", { class: "aside", onclick: toggle, "aria-expanded": open }, "Attention"),
    !hasMap(line) && view.systems.some(everMapped) && html("span", { class: "quiet aside", title: MORE_MAPS }, "no map"),
    data.references.map((lines) => [
      html("span", { class: "quiet" }, "Reference"),
      sentence(targetLanguage, marked(lines[line]), "reference"),
    ]),
  );
  const output = (system) =>
    html(
      "div",
      { class: "output", style: `border-color: ${system.color}` },
      html(
        "div",
        { class: "who quiet" },
        html("span", {}, system.name),
        html("span", {}, `chrF ${figure(system.chrf[line], 1)}`),
      ),
      sentence(targetLanguage, marked(system.lines[line], differs)),
      open && attentionMap(system, line),
    );
  const outputs = html("div", { class: "outputs" }, view.systems.map(output));
  const element = html("article", { "data-line": data.numbers[line] }, head, outputs);
  return element;
}

function rememberView() {
  remember("report", { controls: controlsIn("report"), drawn: view.drawn, opened: [...view.opened] });
}

function showMore(count) {
  fill(byId("lines"), {}, view.lines.slice(view.drawn, (view.drawn += count)).map(article));
  byId("more").hidden = view.drawn >= view.lines.length;
  rememberView();
}

function filterLines(count = PAGE) {
  const wanted = fold(query());
  const texts = [data.sources, ...data.references, ...view.systems.map((system) => system.lines)];
  view.lines = view.sorted.filter(
    (line) => (!byId("mapped").checked || hasMap(line)) && texts.some((lines) => fold(lines[line]).includes(wanted)),
  );
  view.drawn = 0;
  show(byId("count"), `${figure(view.lines.length)} of ${counted(data.lines, "line")}`);
  show(byId("lines"));
  showMore(count);
}

// Makes the list of sentences and the charts match the controls.
function followControls(count = PAGE) {
  const boxes = byId("shown").querySelectorAll("input");
  view.systems = systems.filter((system) => boxes[system.number].checked);
  byId("hint").hidden = view.systems.length < 2;
  byId("unmapped").hidden = !view.systems.some((system) => everMapped(system) || (system.model && !data.mapped));
  if (data.mapped >= data.lines) byId("unmapped").hidden = true;
  const ranks = everyLine.map(ORDERS[byId("order").selectedIndex][1]);
  view.sorted = [...everyLine].sort((first, second) => ranks[second] - ranks[first] || first - second);
  filterLines(count);
  drawCharts();
}

show(byId("order"), ORDERS.map(([name]) => html("option", {}, name)));
const tickBox = ({ name, color }) =>
  html("input", { id: `shown-${encodeURIComponent(name)}`, type: "checkbox", checked: "", style: `accent-color: ${color}` });
show(byId("shown"), systems.map((system) => html("label", {}, tickBox(system), " ", system.name)));
byId("mapped-label").hidden = !everyLine.some(hasMap);
byId("order").onchange = byId("shown").onchange = () => followControls();
byId("query").oninput = byId("mapped").onchange = () => filterLines();
byId("more").onclick = () => showMore(PAGE);
byId("report").addEventListener("change", rememberView);
// The browser's own way of putting controls back goes by their places, and fires no event.
for (const control of document.querySelectorAll("input, select")) control.autocomplete = "off";
const lastView = recall("report");
setControls(lastView?.controls);
view.opened = new Set(lastView?.opened);
followControls(lastView?.drawn);
