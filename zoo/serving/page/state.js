// The page's one state. An event only calls `update`. What is drawn, and what is asked of the server, follow from it.

export const state = {
  // What the user wishes for. `choice` in languages.js says what comes of that with this server.
  from: null,
  to: null,
  model: null,
  recent: [], // Languages, the last used first.

  text: "",
  typing: false, // Whether more keys are expected, so that no request starts yet.
  composing: null, // The caret's place while an input method composes a syllable.
  wordings: {}, // By a sentence's id: the {text} to show in place of the model's.
  unswapped: null, // The text from before a swap, until anything else is changed.
  swapping: false, // Whether a swap waits for the translation.
  note: null, // Why there was no swap.

  comparing: location.hash === "#compare",
  systems: null, // Those side by side, once the user has chosen any. Until then they follow the languages.
  finder: null, // The search for a language: its {side, query}.
  at: null, // The id of the sentence that the Tab key leads to.
  open: null, // The sentence whose panel is open, with a `draft` while it is edited.
  copied: null, // Whether the last copying worked, for a moment.
  listed: 20, // How many corrections are listed.
  clearing: false, // Whether deleting them all awaits a yes.
  jobs: [], // Documents.
  dragging: 0, // The depth of the elements that a dragged file is inside.

  key: null,
  locked: null, // Why the server wants another key.
  answers: {}, // By a want's name: see wants.js.
  revision: 0, // Rises whenever the server may answer otherwise than before.
  failures: 0,
  trouble: null, // A change to the memory that failed: its {title, error, retry}.
  waiting: null, // Of a slow request: the {seconds} so far, and the models that the server is `loading`.
};

// What outlasts a reload. A new tab gets the first part alone.
const LANGUAGES = ["from", "to", "model", "recent"];
const KEPT = {
  localStorage: LANGUAGES,
  sessionStorage: [...LANGUAGES, "text", "wordings", "unswapped", "open", "systems", "jobs", "key", "revision"],
};
let follow = null;
let due = false;

// Runs an action for each part that is kept. Where the browser refuses to keep one, the page starts without it.
function forKept(action) {
  for (const [storage, names] of Object.entries(KEPT)) {
    for (const name of names) {
      try {
        action(window[storage], `nmt-zoo ${location.pathname} ${name}`, name);
      } catch {}
    }
  }
}

// Changes the state. The promise resolves when the page shows the change.
export function update(change) {
  Object.assign(state, change);
  forKept((storage, key, name) => name in change && storage.setItem(key, JSON.stringify(state[name])));
  if (!due) queueMicrotask(() => ((due = false), follow()));
  due = true;
  return Promise.resolve();
}

// A change to what is translated, or to its translation. It ends whatever a swap had begun.
export const revise = (change) => update({ unswapped: null, swapping: false, note: null, ...change });

// Restores what was kept, and calls `onChange` now and after every update.
export function start(onChange) {
  forKept((storage, key, name) => (state[name] = JSON.parse(storage.getItem(key)) ?? state[name]));
  follow = onChange;
  update({ ...state });
}

const LONGEST_WAIT = 1200; // Milliseconds, for someone who never pauses.
let [timer, since] = [0, null];

// Holds requests back until no key has been pressed for `pause` milliseconds.
export function awaitKeys(pause) {
  clearTimeout(timer);
  since ??= performance.now();
  const settle = () => {
    since = null;
    update({ typing: false });
  };
  timer = setTimeout(settle, Math.min(pause, since + LONGEST_WAIT - performance.now()));
  update({ typing: true });
}
