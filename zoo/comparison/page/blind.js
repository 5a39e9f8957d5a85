// Blind judging: a person picks the better of two translations without knowing whose they are.

const allPairs = pairsOf(systems);
// A vote is {line, left, right, winner}, with systems by their numbers, and a winner of null for a tie.
let votes = [];
let questions = []; // Each is {line, left, right}. The last is on show.
let judge = null;

const topic = ({ line, left, right }) => `${line} ${Math.min(left, right)} ${Math.max(left, right)}`;
const differing = ([first, second]) => everyLine.filter((line) => first.lines[line] !== second.lines[line]);

function drawQuestions() {
  const choice = byId("blind-pair").value;
  const judged = new Set(votes.map(topic));
  questions = (choice === "all" ? allPairs : [allPairs[choice]])
    .flatMap((pair) =>
      differing(pair).map((line) => {
        const side = Math.round(Math.random());
        return { line, left: pair[side].number, right: pair[1 - side].number, place: Math.random() };
      }),
    )
    .filter((question) => !judged.has(topic(question)))
    .sort((first, second) => first.place - second.place);
  ask();
}

function vote(side) {
  if (!questions.length) return;
  const { line, left, right } = questions.pop();
  votes.push({ line, left, right, winner: { left, right, tie: null }[side] });
  keepVotes(judge, votes);
  ask();
}

function undo() {
  questions.push(votes.pop());
  keepVotes(judge, votes);
  ask();
}

function ask() {
  const question = questions.at(-1);
  // Space or Enter would press whatever kept the focus: Undo once more, or the way back to the systems' names.
  if (!document.activeElement.matches("select, input")) byId("question").focus({ preventScroll: true });
  reveal(!question); // A tally that moved with each vote would tell whose translation that was.
  show(byId("progress"), `${figure(votes.length)} judged, ${figure(questions.length)} to go`);
  for (const id of ["undo", "save-json", "save-csv"]) byId(id).disabled = !votes.length;
  if (!question) return show(byId("question"), "No sentence is left on which these systems differ.");
  const block = (label, text) => [html("p", { class: "quiet" }, label), html("p", { class: "text" }, text)];
  const choice = (side, key) =>
    html(
      "button",
      { class: side, onclick: () => vote(side) },
      html("span", { class: "quiet" }, `This one (${key})`),
      sentence(targetLanguage, systems[question[side]].lines[question.line]),
    );
  show(
    byId("question"),
    block("Source", sentence(sourceLanguage, data.sources[question.line], "source")),
    byId("blind-reference").checked &&
      data.references.map((lines) => block("Reference", sentence(targetLanguage, lines[question.line], "reference"))),
    html(
      "div",
      { class: "choices" },
      choice("left", 1),
      choice("right", 2),
      html("button", { class: "tie", onclick: () => vote("tie") }, "Equally good, or equally bad (0)"),
    ),
  );
}

// The two-sided sign test: the chance that a fair coin splits the votes at least this unevenly.
function signTest(wins, losses) {
  let [logChance, tail] = [-(wins + losses) * Math.LN2, 0];
  for (let fewer = 0; fewer <= Math.min(wins, losses); fewer++) {
    tail += Math.exp(logChance);
    logChance += Math.log((wins + losses - fewer) / (fewer + 1));
  }
  return Math.min(2 * tail, 1);
}

function tally() {
  return allPairs.map((pair) => {
    const numbers = pair.map((system) => system.number);
    const own = votes.filter(({ left, right }) => numbers.includes(left) && numbers.includes(right));
    const [first, second, ties] = [...numbers, null].map((who) => own.filter(({ winner }) => winner === who).length);
    const identical = data.lines - differing(pair).length;
    return { systems: pair.map(({ name }) => name), wins: [first, second], ties, identical, p: signTest(first, second) };
  });
}

function reveal(open) {
  byId("tally").hidden = !open;
  byId("reveal").setAttribute("aria-expanded", open);
  if (!open) return show(byId("tally"));
  const labels = ["Wins", "Ties", "Identical, not asked", "p (sign test)"];
  const rows = tally().map(({ systems: names, wins, ties, identical, p }) => {
    const values = [wins.join(" : "), ties, identical, p < 0.001 ? "< 0.001" : figure(p, 3)];
    const cells = values.map((value, n) => html("td", { "data-label": labels[n] }, value));
    return html("tr", {}, html("th", { scope: "row" }, names.join(" : ")), cells);
  });
  const head = html("tr", {}, ["Systems", ...labels].map((label) => html("th", { scope: "col" }, label)));
  show(byId("tally"), html("thead", {}, head), html("tbody", {}, rows));
}

const VOTE_FIELDS = ["line", "source", "left", "left_text", "right", "right_text", "winner", "judge"];

function namedVotes() {
  return votes.map(({ line, left, right, winner }) => {
    const sides = [left, right].flatMap((number) => [systems[number].name, systems[number].lines[line]]);
    return [data.numbers[line], data.sources[line], ...sides, systems[winner]?.name ?? null, judge];
  });
}

// A spreadsheet runs a cell that starts with = + - or @, in quotes or not, unless an apostrophe comes first.
function csvCell(value) {
  const text = String(value ?? "").replace(/^(?=\s*[=+\-@＝＋－＠])/, "'");
  return `"${text.replaceAll('"', '""')}"`;
}

function save(name, type, content) {
  const href = URL.createObjectURL(new Blob([content], { type }));
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

byId("save-json").onclick = () => {
  const named = namedVotes().map((row) => Object.fromEntries(VOTE_FIELDS.map((field, n) => [field, row[n]])));
  const saved = { data: data.data, pair: data.pair, judge, tally: tally(), votes: named };
  save("tally.json", "application/json", `${JSON.stringify(saved, null, 2)}\n`);
};
byId("save-csv").onclick = () => {
  // Where the decimal mark is a comma, spreadsheets part cells at semicolons, and would start one inside a sentence.
  const separator = (0.5).toLocaleString(navigator.language).includes(",") ? ";" : ",";
  const rows = [VOTE_FIELDS, ...namedVotes()].map((row) => `${row.map(csvCell).join(separator)}\r\n`);
  save("votes.csv", "text/csv", `\ufeff${rows.join("")}`); // Excel takes it for UTF-8 only with the mark.
};

// Starts or resumes the judging of the judge of this name. With null, it asks who is judging.
function seat(name) {
  sitting((judge = name));
  byId("welcome").hidden = judge !== null;
  byId("judging").hidden = judge === null;
  if (judge !== null) {
    show(byId("judge"), judge);
    votes = votesOf(judge);
    byId("question").focus({ preventScroll: true });
    return drawQuestions();
  }
  const resume = (each) => html("button", { type: "button", onclick: () => seat(each) }, `Go on as ${each}`);
  show(byId("judges"), judges().map(resume));
  byId("welcome").reset();
  byId("judge-name").focus();
}

// The address says whether the page is blind, so that it stays so when it is loaded again.
function followAddress() {
  const blind = location.hash === "#blind" && allPairs.length > 0;
  byId("blind").hidden = !blind;
  byId("report").hidden = blind;
  if (blind) seat(sitting());
  else sitting((judge = null));
}

show(
  byId("blind-pair"),
  html("option", { value: "all" }, "All pairs of systems"),
  allPairs.map(([first, second], value) => html("option", { value }, `${first.name} against ${second.name}`)),
);
byId("blind-pair").hidden = allPairs.length < 2;
byId("blind-pair").onchange = drawQuestions;
byId("blind-reference").onchange = ask;
byId("undo").onclick = undo;
byId("reveal").onclick = () => reveal(byId("tally").hidden);
byId("close-blind").onclick = () => (location.hash = "");
byId("open-blind").onclick = () => (location.hash = "blind");
byId("open-blind").hidden = !allPairs.length;
byId("change-judge").onclick = () => seat(null);
byId("welcome").onsubmit = (event) => {
  event.preventDefault();
  const name = byId("judge-name").value.normalize("NFC").trim().replace(/\s+/g, " ");
  seat(judges().find((each) => fold(each) === fold(name)) ?? name);
};
// The second click of a double click would judge the next sentence unread, undo another vote, or leave.
byId("blind").addEventListener("click", (event) => event.detail > 1 && event.stopPropagation(), true);
document.onkeydown = (event) => {
  const side = { 1: "left", 2: "right", 0: "tie" }[event.key];
  if (!side || judge === null || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  byId("question").focus({ preventScroll: true });
  vote(side);
};
// The same judge has voted in another tab. Without those votes, the next one here would overwrite them.
window.onstorage = ({ key }) => judge !== null && key === STORE + judge && seat(judge);
window.onhashchange = followAddress;
followAddress();
