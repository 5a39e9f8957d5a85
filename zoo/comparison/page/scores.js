// The heading, the table of scores, and what must be known to read it.

function scoreCell(system, { name, lower, unranked }) {
  const own = system.scores[name];
  if (!own) return html("td", {}, "–");
  const all = systems.map((each) => each.scores[name]?.score).filter((score) => score != null);
  const best = !unranked && new Set(all).size > 1 && own.score === (lower ? Math.min : Math.max)(...all);
  const gain = (own.score - systems[0].scores[name]?.score) * (lower ? -1 : 1);
  const verdict = own.p != null && own.p < 0.05 ? (gain > 0 ? "better" : "worse") : "";
  return html(
    "td",
    { title: own.signature + (verdict && `\nSignificantly ${verdict} than the baseline`) },
    html("span", { class: best ? "best" : "" }, figure(own.score, 2)),
    own.margin != null && html("small", {}, ` ±${figure(own.margin, 1)}`),
    own.p != null && html("small", { class: `under ${verdict}` }, `p = ${figure(own.p, 3)}${verdict && "*"}`),
  );
}

function showScores() {
  const perplexities = systems.map((system) => system.scores.perplexity?.signature).filter(Boolean);
  const metrics = [...data.metrics];
  if (perplexities.length) {
    metrics.push({ name: "perplexity", label: "Perplexity", lower: true, unranked: new Set(perplexities).size > 1 });
  }
  const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
  const under = (text) => html("small", { class: "under" }, text);
  const facts = (system) =>
    system.parameters
      ? [
          [short.format(system.parameters), system.bytes != null && under(`${figure(system.bytes / 1e6, 1)} MB`)],
          figure(system.lines_per_second, system.lines_per_second < 10 ? 1 : 0),
        ]
      : ["–", "–"];
  const anyModel = systems.some((system) => system.parameters);
  const labels = metrics.map(({ label, lower }) => label + (lower ? " ↓" : ""));
  const heads = ["System", ...labels, ...(anyModel ? ["Parameters", "Lines/s"] : [])];
  const row = (system) =>
    html(
      "tr",
      {},
      html("th", { scope: "row" }, dot(system.color), system.name, !system.number && systems[1] && under("baseline")),
      metrics.map((metric) => scoreCell(system, metric)),
      anyModel && facts(system).map((fact) => html("td", {}, fact)),
    );
  show(
    byId("scores"),
    html("thead", {}, html("tr", {}, heads.map((head) => html("th", { scope: "col" }, head)))),
    html("tbody", {}, systems.map(row)),
  );
}

document.title = `${data.data}: translations compared`;
show(
  byId("subtitle"),
  [
    data.data,
    `${sourceLanguage} → ${targetLanguage}`,
    counted(data.lines, "line"),
    counted(data.references.length, "reference"),
  ].join(" · "),
);
const colorKey = systems[1] ? ["Bold is best, and green or red is significantly better or worse."] : [];
show(byId("notes"), [...colorKey, ...data.notes].join(" "));
show(byId("signatures"), data.signatures.map(([name, text]) => [html("dt", {}, name), html("dd", {}, text)]));
showScores();
