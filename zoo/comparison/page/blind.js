// Blind judging: a person picks the better of two translations without knowing whose they are.

let votes = [];
let questions = []; // Each is {line, left, right}. The last is on show.
let judge = null;

const identity = ({ line, left, right }) => [line, systems[left].id, systems[right].id];

// Shuffles the questions that the judge has not answered. One that was on show stays so, with the same sides.
function drawQuestions() {
  const choice = byId("blind-pair").selectedIndex;
  const judged = new Set(votes.map(topic));
  const shown = String(recall(`question ${judge}`));
  questions = (choice ? [allPairs[choice - 1]] : allPairs)
    .flatMap((pair) =>
      differing(pair).map((line) => {
        const sides = [0, 1].map((side) => ({ line, left: pair[side].number, right: pair[1 - side].number }));
        const resumed = sides.find((question) => String(identity(question)) === shown);
        return { ...(resumed ?? sides[Math.round(Math.random())]), place: resumed ? 1 : Math.random() };
      }),
    )
    .filter((question) => !judged.has(topic(question)))
    .sort((first, second) => first.place - second.place);
  ask();
}

function vote(side) {
  if (questions.length) {
    const { line, left, right } = questions.pop();
    votes.push(...keepVotes(judge, [{ line, left, right, winner: { left, right, tie: null }[side] }]));
    ask();
  }
  toQuestion();
}

function undo(event) {
  dropVote(votes.at(-1));
  questions.push(votes.pop());
  ask();
  if (event.detail || !votes.length) toQuestion(); // Whoever pressed it with a key may want to again.
}

// Brings the question's start into view, with the focus: Space would press whatever else kept that.
function toQuestion() {
  byId("question").focus({ preventScroll: true });
  byId("undo").scrollIntoView({ block: "nearest" });
}

function reveal(open) {
  byId("tally").hidden = !open;
  byId("reveal").setAttribute("aria-expanded", open);
  if (open) drawTally(votes);
  else show(byId("tally"));
}

function ask() {
  const question = questions.at(-1);
  remember(`question ${judge}`, question && identity(question));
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

// The name as the judges here already spell it, if one does.
function judgeNamed(typed) {
  const name = typed.normalize("NFC").trim().replace(/\s+/g, " ");
  const known = voteKeys().map(judgeAt);
  return known.includes(name) ? name : (known.find((other) => fold(other) === fold(name)) ?? name);
}

// Adds the votes in saved files to those of their judges, and says what became of each file's.
async function load(files) {
  const said = [];
  for (const file of files) {
    try {
      const saved = savedVotes(await file.text());
      const usable = saved.filter(([, vote]) => vote);
      for (const name of new Set(usable.map(([who]) => who))) {
        const judged = new Set(votesOf(judgeNamed(name))[0].map(topic));
        const fresh = usable.filter(([who, vote]) => who === name && !judged.has(topic(vote)));
        keepVotes(judgeNamed(name), fresh.map(([, vote]) => vote));
      }
      const share = `${figure(usable.length)} of ${counted(saved.length, "vote")}`;
      said.push(`${file.name}: ${share} loaded.${saved[usable.length] ? " The rest are on other translations." : ""}`);
    } catch {
      said.push(`${file.name} is no tally.json or votes.csv that a page like this saved.`);
    }
  }
  seat(null);
  show(byId("loaded"), said.join(" "));
}

// Starts or resumes the judging of the judge of this name. With null, it asks who is judging.
function seat(name) {
  remember("judge", (judge = name));
  byId("welcome").hidden = judge !== null;
  byId("judging").hidden = judge === null;
  if (judge !== null) return resume();
  const seating = (known) => html("button", { type: "button", onclick: () => seat(known) }, `Go on as ${known}`);
  show(byId("judges"), judges().map(seating));
  show(byId("loaded"));
  byId("welcome").reset();
  byId("judge-name").focus();
}

function resume() {
  const [own, elsewhere] = votesOf(judge);
  votes = own;
  show(byId("judge"), judge);
  const uncounted = `Kept, but not counted here: ${counted(elsewhere, "vote")} on translations that this page lacks.`;
  show(byId("elsewhere"), elsewhere > 0 && uncounted);
  setControls(recall(`controls ${judge}`) ?? recall(`controls ${judge}`, "localStorage"));
  followJudge();
  toQuestion();
}

// A judge's pair outlives the tab, as their votes do, and each tab keeps its own.
function followJudge() {
  for (const storage of ["sessionStorage", "localStorage"]) remember(`controls ${judge}`, controlsIn("judging"), storage);
  drawQuestions();
}

// The address says whether the page is blind, so that it stays so when it is loaded again.
function followAddress() {
  const blind = location.hash === "#blind" && allPairs.length > 0;
  byId("blind").hidden = !blind;
  byId("report").hidden = blind;
  if (blind) seat(recall("judge"));
  else remember("judge", (judge = null));
}

show(
  byId("blind-pair"),
  html("option", {}, "All pairs of systems"),
  allPairs.map((pair) => {
    const names = pair.map(({ name }) => name);
    return html("option", { value: JSON.stringify([...names].sort()) }, names.join(" against "));
  }),
);
byId("blind-pair").hidden = allPairs.length < 2;
byId("blind-pair").onchange = byId("blind-reference").onchange = followJudge;
byId("undo").onclick = undo;
byId("undo").onkeydown = (event) => !(event.repeat && event.key === "Enter"); // A held key would undo them all.
byId("reveal").onclick = () => reveal(byId("tally").hidden);
byId("save-json").onclick = () => saveJson(judge, votes);
byId("save-csv").onclick = () => saveCsv(judge, votes);
byId("load").onclick = () => byId("saved").click();
byId("saved").onchange = () => load([...byId("saved").files]);
byId("close-blind").onclick = () => (location.hash = "");
byId("open-blind").onclick = () => (location.hash = "blind");
byId("open-blind").hidden = !allPairs.length;
byId("change-judge").onclick = () => seat(null);
byId("welcome").onsubmit = (event) => {
  event.preventDefault();
  seat(judgeNamed(byId("judge-name").value));
};
// The second click of a double click would judge the next sentence unread, or press what has just come under the
// pointer. Only Undo is meant to be pressed in quick succession.
let lastClicked = null;
document.addEventListener(
  "click",
  (event) => {
    const again = event.target === byId("undo") && lastClicked === event.target;
    if (event.detail > 1 && !again && byId("blind").contains(event.target)) event.stopPropagation();
    else lastClicked = event.target;
  },
  true,
);
document.onkeydown = (event) => {
  const side = { 1: "left", 2: "right", 0: "tie" }[event.key];
  if (!side || judge === null || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  vote(side);
};
// The same judge has voted in another tab.
window.onstorage = ({ key }) => key?.startsWith(VOTES) && judgeAt(key) === judge && resume();
window.onhashchange = followAddress;
followAddress();
