// What the other scripts share. They are joined into one module, after those in shared/ and this one.

const data = JSON.parse(byId("data").textContent);
const { systems } = data;
const [sourceLanguage, targetLanguage] = data.languages;
const everyLine = data.sources.map((_, line) => line);

systems.forEach((system, number) => (system.number = number));
// The systems that are ticked, and the state of the list of sentences.
const view = { systems, lines: [], drawn: 0, opened: new Set() };

byId("sentences").hidden = false;
byId("unscripted").remove();

const dot = (color) => html("span", { class: "dot", style: `background: ${color}` });
const sentence = (lang, content, kind = "") => html("span", { class: `text ${kind}`, lang, dir: "auto" }, content);
const pairsOf = (items) => items.flatMap((first, place) => items.slice(place + 1).map((second) => [first, second]));

// What the page remembers over a reload: by default for this tab alone. A browser may refuse, and the page then forgets.
const memoryKey = (name) => `nmt-zoo view ${location.pathname} ${name}`;
function remember(name, value, storage = "sessionStorage") {
  try {
    window[storage].setItem(memoryKey(name), JSON.stringify(value ?? null));
  } catch {}
}
function recall(name, storage = "sessionStorage") {
  try {
    return JSON.parse(window[storage].getItem(memoryKey(name)));
  } catch {
    return null;
  }
}

// The values of the controls in a part of the page, by their ids. Options and ids go by the systems' names, so
// `setControls` sets all that still apply in a page that was made again.
const valueKey = (control) => (control.type === "checkbox" ? "checked" : "value");
function controlsIn(id) {
  const controls = [...byId(id).querySelectorAll("input, select")];
  return Object.fromEntries(controls.map((control) => [control.id, control[valueKey(control)]]));
}
function setControls(values) {
  for (const [id, value] of Object.entries(values ?? {})) {
    const control = byId(id);
    const lacksOption = control?.options && ![...control.options].some((option) => option.value === value);
    if (control && !lacksOption) control[valueKey(control)] = value;
  }
}
