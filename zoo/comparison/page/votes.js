// Where blind votes are kept: in the browser, for each test set and judge. A system is stored as its `id`, a digest of
// its translations, so votes hold in any page of that test set, whatever the systems' order, names and company.

const STORE = `nmt-zoo votes ${data.key} `;
const numberOf = new Map([[null, null], ...systems.map(({ id, number }) => [id, number])]);
const unkept = new Map(); // Each judge's votes, where the browser refuses to keep them.

function withStorage(action) {
  try {
    return action();
  } catch {
    show(byId("kept"), "This browser will not keep the votes. Save them before you close the page.");
  }
}

const stored = (name) => unkept.get(name) ?? withStorage(() => JSON.parse(localStorage.getItem(STORE + name))) ?? [];
const onThisPage = ({ left, right }) => numberOf.has(left) && numberOf.has(right);
const renamed = (to) => ({ line, left, right, winner }) => ({ line, left: to(left), right: to(right), winner: to(winner) });

// A judge's votes between the systems of this page.
const votesOf = (name) => stored(name).filter(onThisPage).map(renamed((id) => numberOf.get(id)));

function keepVotes(name, votes) {
  const others = stored(name).filter((vote) => !onThisPage(vote));
  unkept.set(name, [...others, ...votes.map(renamed((number) => systems[number]?.id ?? null))]);
  withStorage(() => {
    localStorage.setItem(STORE + name, JSON.stringify(unkept.get(name)));
    unkept.delete(name);
  });
}

// The names of those who have votes on this page.
function judges() {
  const keys = (withStorage(() => Object.keys(localStorage)) ?? []).filter((key) => key.startsWith(STORE));
  const names = new Set([...keys.map((key) => key.slice(STORE.length)), ...unkept.keys()]);
  return [...names].filter((name) => votesOf(name).length).sort();
}

// The name of whoever is judging in this tab, or null. With an argument, it sets the name first.
function sitting(name) {
  const kept = withStorage(() => {
    if (name !== undefined) sessionStorage.setItem(STORE, JSON.stringify(name));
    return JSON.parse(sessionStorage.getItem(STORE));
  });
  return kept ?? null;
}
