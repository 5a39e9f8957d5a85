// What the browser keeps for this page. Where it refuses to keep anything, the page starts afresh each time.

// A value under a name in "localStorage" or, for this tab only, "sessionStorage".
export function kept(storage, name) {
  const attempt = (action) => {
    try {
      return action(window[storage], `nmt-zoo ${location.pathname} ${name}`);
    } catch {
      return null;
    }
  };
  return {
    get: () => attempt((store, key) => JSON.parse(store.getItem(key))),
    set: (value) => attempt((store, key) => store.setItem(key, JSON.stringify(value))),
  };
}
