// Drawing the state: a view describes elements with `h`, and `draw` changes only what differs from the last description.
// So focus, selection and a half-composed syllable survive every redrawing. A string is always text, never markup.

const SVG = "http://www.w3.org/2000/svg";
const described = new WeakMap(); // For each node, what it was last drawn from.

// An element's description. Among the attributes, `key` or `id` tells it from its siblings, `value` is a field's,
// `onclick` and its like are listeners, and `created` gets the new element once it is in the page.
export const h = (tag, attributes = {}, ...children) => ({ tag, attributes, children: children.flat(Infinity).filter(Boolean) });

export function draw(parent, children) {
  const created = [];
  drawChildren(parent, h("", {}, children).children, created);
  for (const element of created) described.get(element).attributes.created(element);
}

// Descriptions by keys that are unique among them.
function keyed(descriptions) {
  const seen = new Map();
  return descriptions.map(({ tag, attributes }) => {
    const kind = `${tag} ${attributes?.key ?? attributes?.id}`;
    seen.set(kind, (seen.get(kind) ?? 0) + 1);
    return `${seen.get(kind)} ${kind}`;
  });
}

function drawChildren(parent, children, created) {
  const [nodes, keys] = [[...parent.childNodes].filter((node) => described.has(node)), keyed(children)];
  const present = new Map(keyed(nodes.map((node) => described.get(node))).map((key, n) => [key, nodes[n]]));
  const wanted = new Set(keys);
  for (const [key, node] of present) if (!wanted.has(key)) node.remove();
  let next = nodes.find((node) => node.parentNode) ?? null;
  children.forEach((child, n) => {
    const node = present.get(keys[n]) ?? make(child, parent, created);
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
    drawNode(node, child, created);
  });
}

function make({ tag, attributes }, parent, created) {
  if (!tag) return document.createTextNode("");
  const element = document.createElementNS(tag === "svg" ? SVG : parent.namespaceURI, tag);
  if (attributes.created) created.push(element);
  return element;
}

function drawNode(node, description, created) {
  const before = described.get(node);
  if (before === description) return;
  described.set(node, description);
  if (!description.tag) return void (node.data = description);
  const [old, { key, created: _, value, ...attributes }] = [before?.attributes ?? {}, description.attributes];
  for (const name in old) if (!(name in description.attributes)) node.removeAttribute(name);
  for (const [name, given] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), listen);
    else if (given === old[name]) continue;
    else if (given == null || (given === false && !name.startsWith("aria-"))) node.removeAttribute(name);
    else node.setAttribute(name, given === true && !name.startsWith("aria-") ? "" : given);
  }
  drawChildren(node, description.children, created);
  if (value !== old.value && (value !== node.value || description.tag === "option")) node.value = value;
}

function listen(event) {
  described.get(this).attributes[`on${event.type}`]?.(event);
}

// Returns `make`, but remembering for each first argument its last result, for as long as the others are equal.
// A remembered description is not compared again, so a long text costs little at each key.
export function remembered(make) {
  const results = new WeakMap();
  return (owner, ...others) => {
    const key = JSON.stringify(others);
    if (results.get(owner)?.key !== key) results.set(owner, { key, result: make(owner, ...others) });
    return results.get(owner).result;
  };
}

// A select of [value, label] pairs.
export const select = (attributes, options) =>
  h("select", { autocomplete: "off", ...attributes }, options.map(([value, label]) => h("option", { value, key: value }, label)));

export const icon = (path) => h("svg", { viewBox: "0 0 20 20", "aria-hidden": true }, h("path", { d: path }));
export const closer = (label, onclick) => h("button", { key: "close", class: "close", "aria-label": label, title: label, onclick }, "✕");
export const ENGLISH = { lang: "en", dir: "ltr" }; // For the page's own words amid the user's.
