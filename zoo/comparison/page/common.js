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
