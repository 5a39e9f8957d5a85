// Building a page's elements and writing its numbers, for the comparison page and the server's page alike.

export const byId = (id) => document.getElementById(id);

// The only way that anything enters a page: a string among the children becomes a text node, never markup.
export function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element[name] = value;
    else element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child !== false && child != null) element.append(child);
  return element;
}
export const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export function show(element, ...children) {
  element.replaceChildren();
  fill(element, {}, children);
}

export const figure = (value, digits = 0) =>
  value?.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits }) ?? "–";
export const counted = (count, noun) => `${figure(count)} ${noun}${count === 1 ? "" : "s"}`;
