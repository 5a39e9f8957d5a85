// The tally of a judge's votes, and the files that they are saved to and loaded from.

const allPairs = pairsOf(systems);
const differing = ([first, second]) => everyLine.filter((line) => first.lines[line] !== second.lines[line]);

// The two-sided sign test: the chance that a fair coin splits the votes at least this unevenly.
function signTest(wins, losses) {
  let [logChance, tail] = [-(wins + losses) * Math.LN2, 0];
  for (let fewer = 0; fewer <= Math.min(wins, losses); fewer++) {
    tail += Math.exp(logChance);
    logChance += Math.log((wins + losses - fewer) / (fewer + 1));
  }
  return Math.min(2 * tail, 1);
}

function tally(votes) {
  return allPairs.map((pair) => {
    const numbers = pair.map((system) => system.number);
    const own = votes.filter(({ left, right }) => numbers.includes(left) && numbers.includes(right));
    const [first, second, ties] = [...numbers, null].map((who) => own.filter(({ winner }) => winner === who).length);
    const identical = data.lines - differing(pair).length;
    return { systems: pair.map(({ name }) => name), wins: [first, second], ties, identical, p: signTest(first, second) };
  });
}

function drawTally(votes) {
  const labels = ["Wins", "Ties", "Identical, not asked", "p (sign test)"];
  const rows = tally(votes).map(({ systems: names, wins, ties, identical, p }) => {
    const values = [wins.join(" : "), ties, identical, p < 0.001 ? "< 0.001" : figure(p, 3)];
    const cells = values.map((value, n) => html("td", { "data-label": labels[n] }, value));
    return html("tr", {}, html("th", { scope: "row" }, names.join(" : ")), cells);
  });
  const head = html("tr", {}, ["Systems", ...labels].map((label) => html("th", { scope: "col" }, label)));
  show(byId("tally"), html("thead", {}, head), html("tbody", {}, rows));
}

const VOTE_FIELDS = ["line", "source", "left", "left_text", "right", "right_text", "winner", "judge"];

function namedVotes(judge, votes) {
  return votes.map(({ line, left, right, winner }) => {
    const sides = [left, right].flatMap((number) => [systems[number].name, systems[number].lines[line]]);
    return [data.numbers[line], data.sources[line], ...sides, systems[winner]?.name ?? null, judge];
  });
}

// A spreadsheet runs a cell that starts with = + - or @, in quotes or not, unless an apostrophe comes first.
const FORMULA = /^\s*[=+\-@＝＋－＠]/;
function csvCell(value) {
  const text = String(value ?? "");
  return `"${FORMULA.test(text) ? "'" : ""}${text.replaceAll('"', '""')}"`;
}

function save(name, type, content) {
  const href = URL.createObjectURL(new Blob([content], { type }));
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function saveJson(judge, votes) {
  const named = namedVotes(judge, votes).map(byField(VOTE_FIELDS));
  const saved = { data: data.data, pair: data.pair, judge, tally: tally(votes), votes: named };
  save("tally.json", "application/json", `${JSON.stringify(saved, null, 2)}\n`);
}

function saveCsv(judge, votes) {
  // Where the decimal mark is a comma, spreadsheets part cells at semicolons, and would start one inside a sentence.
  const separator = (0.5).toLocaleString(navigator.language).includes(",") ? ";" : ",";
  const rows = [VOTE_FIELDS, ...namedVotes(judge, votes)].map((row) => `${row.map(csvCell).join(separator)}\r\n`);
  save("votes.csv", "text/csv", `\ufeff${rows.join("")}`); // Excel takes it for UTF-8 only with the mark.
}

const byField = (fields) => (row) => Object.fromEntries(fields.map((field, n) => [field, row[n]]));

// The rows of a `votes.csv`, also as a spreadsheet saves it again. No cell holds a line break.
function csvRows(text) {
  const separator = text.match(/[,;\t]/)[0];
  const cell = new RegExp(`(?:"((?:[^"]|"")*)"|([^${separator}]*))${separator}`, "g");
  const unguarded = (value) => (value[0] === "'" && FORMULA.test(value.slice(1)) ? value.slice(1) : value);
  const cells = (line) =>
    [...(line + separator).matchAll(cell)].map(([, quoted, bare]) => unguarded(bare ?? quoted.replaceAll('""', '"')));
  const [fields, ...rows] = text.trim().split(/\r?\n/).map(cells);
  return rows.map(byField(fields));
}

// The votes in a saved file as [judge, vote], where the vote is null if its texts are not on this page.
function savedVotes(text) {
  return (text.trim()[0] === "{" ? JSON.parse(text).votes : csvRows(text)).map((row) => {
    const [line, names] = [data.numbers.indexOf(Number(row.line)), [row.left, row.right]];
    const marks = [row.source, row.left_text, row.right_text].map(mark);
    return [row.judge, voteOf({ line, left: row.left, right: row.right, winner: row.winner || null, names, marks }, "")];
  });
}
