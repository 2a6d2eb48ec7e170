/* What the page looks at, and who wants to know when that changes. */
/* exported selection, FILTERS */

/* The keys that choose a part of the recording. `from` and `to` are seconds since the run began. */
const FILTERS = ["from", "to", "role", "thread", "rank", "span"];

const selection = {
  /* A key that is absent chooses everything. Any other key is a module's own, such as "search". */
  values: {},
  listeners: [],

  get(key) {
    return this.values[key] ?? null;
  },

  /* A value of null removes its key. */
  set(changes) {
    const changed = Object.keys(changes).filter((key) => changes[key] !== this.get(key));
    for (const key of changed) {
      if (changes[key] === null) delete this.values[key];
      else this.values[key] = changes[key];
    }
    for (const { keys, listener } of this.listeners)
      if (keys.some((key) => changed.includes(key))) listener();
  },

  /* Calls the listener now, and whenever one of the keys changes. */
  follow(keys, listener) {
    this.listeners.push({ keys, listener });
    listener();
  },
};
