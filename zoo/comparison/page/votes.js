// Where blind votes are kept: in the browser, under a test set's key and a judge's name.
//
// On the page, a vote is {line, left, right, winner}, with systems by their numbers and a winner of null for a tie. In
// its stored record a system is its `id`, a digest of all its translations. The record also has the two `names`, and
// `marks`: hashes of the source and of the two texts. So a vote counts in any page where those texts meet again.

const VOTES = "nmt-zoo votes ";
const STORE = `${VOTES}${data.key} `;
const unkept = new Map(); // The records by their keys, where the browser refuses to keep them.

// The 64-bit FNV-1a hash. Any local page can read the storage, so the texts themselves stay out of it.
function mark(text) {
  let hash = 0xcbf29ce484222325n;
  for (const sign of text) hash = BigInt.asUintN(64, (hash ^ BigInt(sign.codePointAt(0))) * 0x100000001b3n);
  return hash.toString(36);
}
const topic = ({ line, left, right }) => `${line} ${Math.min(left, right)} ${Math.max(left, right)}`;
let lineByMark = null;

function withStorage(action) {
  try {
    return action();
  } catch {
    show(byId("kept"), "This browser will not keep the votes. Save them before you close the page.");
  }
}

const records = (key) => unkept.get(key) ?? withStorage(() => JSON.parse(localStorage.getItem(key))) ?? [];
const judgeAt = (key) => key.slice(STORE.length); // All test sets' keys are equally long.

function store(key, all) {
  unkept.set(key, all);
  withStorage(() => {
    localStorage.setItem(key, JSON.stringify(all));
    unkept.delete(key);
  });
}

// The keys that hold votes, those of this test set last.
function voteKeys() {
  const keys = new Set([...(withStorage(() => Object.keys(localStorage)) ?? []), ...unkept.keys()]);
  return [...keys].filter((key) => key.startsWith(VOTES)).sort((a, b) => a.startsWith(STORE) - b.startsWith(STORE));
}

function recordOf({ line, left, right, winner }) {
  const pair = [systems[left], systems[right]];
  const marks = [data.sources[line], ...pair.map(({ lines }) => lines[line])].map(mark);
  const names = pair.map(({ name }) => name);
  return { line, left: pair[0].id, right: pair[1].id, winner: systems[winner]?.id ?? null, names, marks };
}

// The line of this page that a record is of. One without marks holds only for its own test set.
function lineOf({ line, marks }, key) {
  if (key.startsWith(STORE) || (marks && mark(data.sources[line] ?? "") === marks[0])) return line;
  return marks && (lineByMark ??= new Map(data.sources.map((source, n) => [mark(source), n]))).get(marks[0]);
}

// The vote that a record is on this page, or null. A side is the system of its id, or else of its name, or else any,
// and that system must still have the text that was judged.
function voteOf(record, key) {
  const [line, ids] = [lineOf(record, key), [record.left, record.right]];
  if (line === undefined) return null;
  const [left, right] = ids.map((id, side) => {
    const wrote = (system) => (record.marks ? mark(system.lines[line]) === record.marks[side + 1] : system.id === id);
    const others = systems.filter((system) => system.id !== ids[1 - side]);
    const namesake = others.find(({ name }) => name === record.names?.[side]);
    const system = others.find((other) => other.id === id) ?? namesake ?? others.find(wrote);
    return system && wrote(system) ? system.number : null;
  });
  if (left === null || right === null || left === right) return null;
  return { line, left, right, winner: record.winner === null ? null : record.winner === ids[0] ? left : right };
}

// A judge's votes on this page, each with the `key` and `record` that it is stored as, and how many more they cast on
// this test set. Of two on one question, that on these very systems counts, or else the later.
function votesOf(name) {
  const keys = voteKeys().filter((key) => judgeAt(key) === name);
  const stored = keys.flatMap((key) => records(key).map((record) => ({ key, record })));
  const exact = ({ record, left, right }) => record.left === systems[left].id && record.right === systems[right].id;
  const byTopic = new Map();
  let elsewhere = 0;
  for (const { key, record } of stored) {
    const vote = { ...voteOf(record, key), key, record };
    const rival = byTopic.get(topic(vote));
    if (vote.line === undefined) elsewhere += key.startsWith(STORE);
    else if (!rival || exact(vote) || !exact(rival)) byTopic.set(topic(vote), vote);
  }
  return [[...byTopic.values()], elsewhere];
}

// Stores a judge's new votes, and returns them as `votesOf` would.
function keepVotes(name, votes) {
  const kept = votes.map((vote) => ({ ...vote, key: STORE + name, record: recordOf(vote) }));
  store(STORE + name, [...records(STORE + name), ...kept.map(({ record }) => record)]);
  return kept;
}

function dropVote({ key, record }) {
  store(key, records(key).filter((other) => JSON.stringify(other) !== JSON.stringify(record)));
}

// The names of those who have votes on this page.
const judges = () => [...new Set(voteKeys().map(judgeAt))].filter((name) => votesOf(name)[0].length).sort();

// Records without marks get them while their systems are at hand, so that they too outlive a change.
for (const key of voteKeys()) {
  const withMarks = (record) => (record.marks || !voteOf(record, key) ? record : recordOf(voteOf(record, key)));
  if (key.startsWith(STORE) && records(key).some(({ marks }) => !marks)) store(key, records(key).map(withMarks));
}
