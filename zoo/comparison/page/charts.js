// Two line charts: a metric by the length of the source, and the training curves.

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;

// An axis has a range, ticks as [value, ...lines of text], and a function that makes its scale even.
function linearAxis(values) {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const rough = (most - least || 1) / 5;
  const step = [1, 2, 5, 10].map((m) => m * 10 ** Math.floor(Math.log10(rough))).find((each) => each >= rough);
  const first = Math.floor(least / step);
  const count = Math.max(Math.ceil(most / step) - first, 1);
  const ticks = Array.from({ length: count + 1 }, (_, n) => (first + n) * step);
  return { range: [ticks[0], ticks.at(-1)], ticks: ticks.map((tick) => [tick, compact(tick)]), even: (value) => value };
}

function logAxis(values) {
  const range = [Math.min(...values) / 1.15, Math.max(...values) * 1.15];
  const [low, high] = range.map(Math.log10);
  const stride = Math.ceil((high - low) / 6);
  const ticks = [];
  for (let power = Math.floor(low); power <= high; power += stride) {
    ticks.push(...(high - low > 2.5 ? [1] : [1, 2, 5]).map((m) => m * 10 ** power));
  }
  const inside = (all) => all.filter((tick) => tick >= range[0] && tick <= range[1]);
  const chosen = inside(ticks).length > 2 ? ticks : linearAxis(range).ticks.map(([tick]) => tick);
  return { range, ticks: inside(chosen).map((tick) => [tick, compact(tick)]), even: Math.log };
}

// Each of the `lines` has a colour and points as [x, y, tooltip].
function drawChart(holder, x, y, lines, legend, caption) {
  const [width, height] = [holder.clientWidth, 210];
  const scale = ({ range, even }, from, to) => (value) =>
    from + ((to - from) * (even(value) - even(range[0]))) / (even(range[1]) - even(range[0]));
  const [across, up] = [scale(x, 40, width - 18), scale(y, height - 36, 8)];
  const line = ({ color, points, kind }) => [
    svg("polyline", {
      stroke: color,
      class: kind ?? "",
      points: points.map(([a, b]) => `${across(a)},${up(b)}`).join(" "),
    }),
    (kind !== "faint" || points.length === 1) &&
      points.map(([a, b, tip]) =>
        svg("circle", { cx: across(a), cy: up(b), r: points.length > 20 ? 2 : 3.2, fill: color }, svg("title", {}, tip)),
      ),
  ];
  const picture = svg(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": caption },
    y.ticks.map(([value, text]) => [
      svg("line", { x1: 40, x2: width - 18, y1: up(value), y2: up(value) }),
      svg("text", { x: 34, y: up(value) + 4, "text-anchor": "end" }, text),
    ]),
    x.ticks.map(([value, ...texts]) =>
      texts.map((text, n) => svg("text", { x: across(value), y: height - 20 + 13 * n, class: "tick" }, text)),
    ),
    lines.map(line),
  );
  const keys = legend.map(([color, name]) => html("span", {}, dot(color), name));
  show(holder, picture, html("div", { class: "legend" }, keys), html("p", { class: "quiet" }, caption));
  // Where the ticks' labels would touch, they shrink.
  const room = x.ticks[1] ? across(x.ticks[1][0]) - across(x.ticks[0][0]) - 4 : width;
  const labels = [...picture.querySelectorAll(".tick")];
  const widest = Math.max(...labels.map((label) => label.getComputedTextLength()));
  if (widest > room) for (const label of labels) label.style.fontSize = `${(11 * room) / widest}px`;
}

const lengthMetrics = data.metrics.filter((metric) => metric.byLength && data.lengths.groups.length > 1);

function drawByLength() {
  const { label, byLength, counted: counts } = lengthMetrics[byId("length-metric").selectedIndex];
  const { groups, unit } = data.lengths;
  const ticks = groups.map((group, n) => [n, group, `(${figure(counts[n])})`]);
  // A line breaks where a group has nothing to count.
  const lines = view.systems.flatMap(({ name, color, number }) => {
    const runs = [[]];
    for (const [n, score] of byLength[number].entries()) {
      if (score === null) runs.push([]);
      else runs.at(-1).push([n, score, `${name}, ${groups[n]} ${unit}: ${figure(score, 2)}`]);
    }
    return runs.filter((points) => points.length).map((points) => ({ color, points }));
  });
  drawChart(
    document.querySelector("#by-length .chart"),
    { range: [-0.4, groups.length - 0.6], ticks, even: (value) => value },
    linearAxis(lines.flatMap(({ points }) => points.map((point) => point[1]))),
    lines,
    view.systems.map((system) => [system.color, system.name]),
    `${label} by the ${unit} in the source. In brackets, the number of lines that it counts.`,
  );
}

// A model that runs under several searches was trained once.
const trainedAmong = (all) =>
  all.filter((system) => Object.keys(system.curves).length && all.find((each) => each.model === system.model) === system);

// A model's curves. Each stage of its training starts where the known ones before it end.
function curvesOf({ model, color, curves, earlier }, axis) {
  let start = 0;
  const line = (name, text, points, kind) => ({
    color,
    kind,
    points: points.map((point) => [
      (start + point[axis]) / (axis === "seconds" ? 60 : 1),
      point.perplexity,
      `${name}, step ${figure(point.step)}: ${text} perplexity ${figure(point.perplexity, 2)}`,
    ]),
  });
  const lines = [];
  for (const { name, length, validation } of earlier) {
    if (validation) lines.push(line(`${model}, earlier stage ${name}`, "validation", validation, "earlier"));
    start += length?.[axis] ?? 0;
  }
  const last = earlier.length ? `${model}, last stage` : model;
  const kinds = { training: "faint", validation: "" };
  return [...lines, ...Object.entries(curves).map(([text, points]) => line(last, text, points, kinds[text]))];
}

function stagesOf({ model, earlier }) {
  const stage = ({ name, length, validation }) => {
    const known = length && `${counted(length.step, "step")}, ${validation ? "dashed" : "no log"}`;
    return `“${name}” (${known ?? "of unknown length, not drawn"})`;
  };
  const stages = new Intl.ListFormat("en-GB").format(earlier.map(stage));
  return ` The solid line of ${model} is only its last stage, after ${stages}.`;
}

function drawCurves(trained) {
  const lines = trained.flatMap((system) => curvesOf(system, byId("curve-axis").value));
  const points = lines.flatMap((line) => line.points);
  drawChart(
    document.querySelector("#curves .chart"),
    linearAxis([0, ...points.map((point) => point[0])]),
    logAxis(points.map((point) => point[1])),
    lines,
    trained.map((system) => [system.color, system.model + (system.earlier.length ? " (trained in stages)" : "")]),
    "Perplexity on each run's own validation text (dots) and training text (thin line)." +
      trained.filter(({ earlier }) => earlier.length).map(stagesOf).join(""),
  );
}

function drawCharts() {
  if (byId("report").hidden) return;
  const trained = trainedAmong(view.systems);
  byId("by-length").hidden = !lengthMetrics.length || !view.systems.length;
  byId("curves").hidden = !trained.length;
  if (!byId("by-length").hidden) drawByLength();
  if (trained.length) drawCurves(trained);
}

show(
  byId("length-metric"),
  lengthMetrics.map(({ name, label }) => html("option", name === "bleu" ? { selected: "" } : {}, label)),
);
byId("length-metric").onchange = byId("curve-axis").onchange = drawCharts;
new ResizeObserver(drawCharts).observe(document.querySelector("header"));
