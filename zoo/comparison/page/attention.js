// An attention map. It is a table of text and not a picture, so the browser's fonts draw its labels, in any script.

const everMapped = (system) => Object.keys(system.maps).length > 0;
const MORE_MAPS = `To draw every line's, run zoo compare with --maps ${data.lines}.`;

// A map that is wider than its place scrolls, and says so.
const overflows = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    target.previousSibling.hidden = target.scrollWidth <= target.clientWidth;
    if (!target.isConnected) overflows.unobserve(target);
  }
});

function attentionMap(system, line) {
  const map = system.maps[line];
  if (!map) return everMapped(system) && html("p", { class: "quiet" }, `No map. ${MORE_MAPS}`);
  // SentencePiece marks the start of a word. A piece that goes on with a word is marked here, as there are fewer.
  // Only scripts with letter case get the dot: above a Hangul syllable it would look like a tone mark.
  const label = (piece) => (piece.startsWith("▁") ? piece.slice(1) : /^\p{LC}/u.test(piece) ? `·${piece}` : piece);
  const [source, target] = [map.source.map(label), map.target.map(label)];
  const strongest = Math.max(...map.weights.flat(), 1); // Averaged heads are faint, so this one gets the full colour.
  const cell = (row) => (percent, column) =>
    html("td", {
      style: `background: color-mix(in srgb, ${system.color} ${(100 * percent) / strongest}%, transparent)`,
      title: `${target[row]} ← ${source[column]}: ${percent}%`,
    });
  const heads = source.map((piece) => html("th", { scope: "col" }, html("span", { lang: sourceLanguage }, piece)));
  const rows = map.weights.map((weights, row) =>
    html("tr", {}, html("th", { scope: "row", lang: targetLanguage }, target[row]), weights.map(cell(row))),
  );
  const table = html(
    "table",
    { "aria-label": `Attention of ${system.name}` },
    html("thead", {}, html("tr", {}, html("th"), heads)),
    html("tbody", {}, rows),
  );
  const holder = html("div", { class: "map", tabindex: 0 }, table);
  overflows.observe(holder);
  return [html("p", { class: "quiet", hidden: "" }, `Scroll sideways for all ${source.length} pieces →`), holder];
}
