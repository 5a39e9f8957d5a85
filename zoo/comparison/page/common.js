// What the other scripts share. They are joined into one module, with this one first.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const { systems } = data;
const [sourceLanguage, targetLanguage] = data.languages;
const everyLine = data.sources.map((_, line) => line);

const COLORS = ["#2b74d9", "#e07b00", "#1b9e77", "#cc4f9b", "#8465d6", "#9a7b3c", "#1fa3c4", "#d64541"];
systems.forEach((system, number) => {
  system.number = number;
  system.color = COLORS[number] ?? `hsl(${(number * 137) % 360} 55% 50%)`;
});

// The only way that anything enters the page: a string among the children becomes a text node, never markup.
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element[name] = value;
    else element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child !== false && child != null) element.append(child);
  return element;
}
const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function show(element, ...children) {
  element.replaceChildren();
  fill(element, {}, children);
}

const figure = (value, digits = 0) =>
  value?.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits }) ?? "–";
const counted = (count, noun) => `${figure(count)} ${noun}${count === 1 ? "" : "s"}`;
const dot = (color) => html("span", { class: "dot", style: `background: ${color}` });
const sentence = (lang, content, kind = "") => html("span", { class: `text ${kind}`, lang, dir: "auto" }, content);
const pairsOf = (items) => items.flatMap((first, place) => items.slice(place + 1).map((second) => [first, second]));
